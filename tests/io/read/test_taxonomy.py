"""Assigning lineages from a taxonomy."""

import hashlib

import numpy as np
import pandas as pd
import pytest

from helpers.tables import (
    GENERA,
    GENUS_SUMS,
    HIGHER_TAXA,
    NOTATIONS,
    OTUS,
    assert_table_equal,
    load_study,
    make_lineages,
    read_content,
    write_artifact,
    write_file,
)
from rootscreen_plugin import analyse

RANKS = ["Kingdom", "Phylum", "Class", "Order", "Family", "Genus"]


def format_qiime_taxonomy():
    annotations = pd.DataFrame(
        {"Taxon": make_lineages("greengenes"), "Confidence": 0.9}, OTUS.columns
    )
    header, body = annotations[::-1].to_csv(sep="\t", index_label="Feature ID").split("\n", 1)
    return f"{header}\n#q2:types\tcategorical\tnumeric\n{body}"


def make_rank_frame(ids=OTUS.columns):
    return pd.DataFrame([[*HIGHER_TAXA, genus] for genus in GENERA], ids, RANKS)


TAXONOMIES = {
    "qiime": lambda directory: write_file(directory, format_qiime_taxonomy(), "taxonomy.tsv"),
    "artifact": lambda directory: write_artifact(
        directory / "taxonomy.qza", "FeatureData[Taxonomy]", "taxonomy.tsv", format_qiime_taxonomy()
    ),
    "no header": lambda directory: write_file(
        directory, format_qiime_taxonomy().split("\n", 2)[2], "taxonomy.txt"
    ),
    "dada2": lambda directory: write_file(
        directory, make_rank_frame().to_csv(na_rep="NA"), "taxa.csv"
    ),
    "write.table": lambda directory: write_file(
        directory, make_rank_frame().to_csv(sep="\t", na_rep="NA", index_label=False), "taxa.txt"
    ),
    "frame": lambda _: make_rank_frame(),
    "mapping": lambda _: dict(zip(OTUS.columns, make_lineages("unprefixed"), strict=True)),
}


@pytest.mark.parametrize("variant", TAXONOMIES)
def test_apply_taxonomy_is_equal_across_formats(tmp_path, variant):
    taxonomy = TAXONOMIES[variant](tmp_path)
    table = load_study(OTUS.assign(age=np.arange(80)), taxonomy=taxonomy, rank="genus")
    assert_table_equal(table, GENUS_SUMS)
    assert list(table.samples) == ["age"]
    assert load_study(OTUS, taxonomy=taxonomy).names[::8] == [
        "Blautia (OTU_0)",
        "Lachnospiraceae (OTU_8)",
    ]


def test_feature_names_replace_sequences_with_hashes(tmp_path):
    sequences = ["ACGT" * 20 + "A" * k for k in range(12)]
    text = OTUS.set_axis(sequences, axis=1).to_csv()
    names = read_content(tmp_path, text, taxonomy=make_rank_frame(sequences)[:-1]).names
    first, last = (hashlib.md5(sequences[k].encode()).hexdigest()[:6] for k in (0, -1))
    assert (names[0], names[-1]) == (f"Blautia ({first})", f"unclassified ({last})")


def test_apply_taxonomy_error_names_cause(tmp_path):
    with pytest.raises(ValueError, match="none of the table's features"):
        load_study(OTUS, taxonomy=make_rank_frame(list("abcdefghijkl")))
    with pytest.raises(ValueError, match="needs a column of lineages"):
        load_study(OTUS, taxonomy=OTUS.T)
    with pytest.raises(ValueError, match="--taxonomy"):
        load_study(OTUS, rank="genus")
    with pytest.raises(ValueError, match=r"holds FeatureData\[Taxonomy\], not a feature table"):
        load_study(TAXONOMIES["artifact"](tmp_path))


def test_analyse_on_mothur_files_finds_causal_genus(tmp_path):
    rng = np.random.default_rng(0)
    logs = rng.uniform(-1.5, 1.5, (300, 24))
    has_disease = rng.random(300) < 1 / (1 + np.exp(-3 * logs[:, 0]))
    otus = pd.DataFrame(rng.poisson(200 * np.exp(logs).repeat(2, axis=1)))
    otus.columns = [f"Otu{k + 1:02}" for k in otus]
    ids = [f"DA{k}" for k in range(300)]
    shared = pd.DataFrame({"label": 0.03, "Group": ids, "numOtus": 48}).join(otus)
    taxa = [NOTATIONS["mothur"]([*HIGHER_TAXA, f"Genus{k // 2}"]) for k in range(48)]
    taxonomy = pd.DataFrame(
        {"OTU": [f"Otu{k + 1:04}" for k in range(48)], "Size": 9, "Taxonomy": taxa}
    )
    metadata = pd.DataFrame(
        {"sample_id": ids, "kit": "Soil®", "disease": np.where(has_disease, "yes", "no")}
    )
    table, taxonomy, metadata = (
        write_file(tmp_path, frame.to_csv(sep="\t", index=False).encode("cp1252"), name)
        for name, frame in (
            ("a.shared", shared),
            ("a.cons.taxonomy", taxonomy),
            ("a.tsv", metadata),
        )
    )
    edges = analyse(
        table, taxonomy=taxonomy, rank="genus", metadata=metadata, outcomes="disease", bootstrap=0
    ).edges()
    assert edges.loc[edges["target"].str.startswith("disease"), "source"].tolist() == ["Genus0"]
