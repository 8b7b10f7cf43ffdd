"""One table of counts, in each supported file format."""

import bz2
import csv
import gzip
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from helpers.tables import (
    COUNTS,
    TAXA,
    write_artifact,
    write_biom,
)


def format_qiime(*, taxonomy):
    table = COUNTS.T.assign(**{"taxonomy": "k__Bacteria; p__Firmicutes"} if taxonomy else {})
    return "# Constructed from biom file\n" + table.to_csv(sep="\t", index_label="#OTU ID")


def format_metaphlan(version):
    rows = COUNTS.T.set_axis([f"k__Bacteria|g__G|s__{name}" for name in TAXA])
    higher_ranks = pd.DataFrame(
        [rows.sum()] * 3, ["UNCLASSIFIED", "k__Bacteria", "k__Bacteria|g__G"]
    )
    table = pd.concat([higher_ranks, rows, rows.rename(lambda name: f"{name}|t__SGB1")])
    if version == 3:
        table.insert(0, "NCBI_tax_id", "2|1239")
    header, body = table.to_csv(sep="\t", index_label="ID" if version == 2 else "clade_name").split(
        "\n", 1
    )
    if version == 2:
        return f"{header}\n#SampleID" + "\tMetaphlan2_Analysis" * 80 + f"\n{body}"
    return f"#mpa_v{version}0_CHOCOPhlAn\n{header}\n{body}"


def format_mothur():
    id_columns = pd.DataFrame({"label": 0.03, "Group": COUNTS.index, "numOtus": 12}, COUNTS.index)
    return id_columns.join(COUNTS).to_csv(sep="\t", index=False)


def format_bracken():
    columns = {"taxonomy_id": range(500, 512), "taxonomy_lvl": "S"}
    for sample, reads in COUNTS.iterrows():
        columns |= {f"{sample}.bracken_num": reads, f"{sample}.bracken_frac": reads / reads.sum()}
    return pd.DataFrame(columns, TAXA).to_csv(sep="\t", index_label="name")


def format_humann():
    totals = COUNTS.T.add_suffix("_Abundance-RPKs")
    parts = [totals.add_suffix(end, axis=0) / 2 for end in ("|g__A.s__A_b", "|unclassified")]
    unassigned = pd.DataFrame(
        1e5, ["UNMAPPED", "UNINTEGRATED", "UNINTEGRATED|unclassified"], totals.columns
    )
    return pd.concat([unassigned, totals, *parts]).to_csv(
        sep="\t", index_label="# Gene Family HUMAnN v4.0.0.alpha.1 RPKs"
    )


def format_mothur_with_two_labels(n_otus):
    rows = [["0.05", sample, n_otus, *range(n_otus)] for sample in COUNTS.index]
    return format_mothur() + pd.DataFrame(rows).to_csv(sep="\t", index=False, header=False)


def write_qza(path):
    write_biom(path, hdf5=True)
    write_artifact(path, "FeatureTable[Frequency]", "feature-table.biom", path.read_bytes())


def make_anndata():
    anndata = pytest.importorskip("anndata", reason="needs the anndata extra")
    obs = pd.DataFrame({"age": np.arange(80) + 20}, COUNTS.index.astype(object))
    var = pd.DataFrame({"Genus": pd.Categorical(["A", "B"] * 6)}, pd.Index(TAXA, dtype=object))
    return anndata.AnnData(sparse.csr_matrix(COUNTS.to_numpy()), obs, var)


def write_h5ad(path):
    # Older releases of anndata cannot write the strings of pandas 3.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The 'future.infer_string' option")
        with pd.option_context("future.infer_string", False):
            make_anndata().write_h5ad(path)


TEXT_FORMATS = {
    "plain.csv": lambda: COUNTS.to_csv(index_label="sample"),
    "plain.tsv": lambda: COUNTS.to_csv(index_label="#SampleID", sep="\t"),
    "transposed.csv": lambda: COUNTS.T.to_csv(),
    "write_csv.csv": lambda: COUNTS.to_csv(quoting=csv.QUOTE_NONNUMERIC),
    "write_table.txt": lambda: COUNTS.to_csv(
        sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC
    ),
    "write_table.tsv": lambda: COUNTS.to_csv(sep="\t", index_label=False),
    "row_numbers.csv": lambda: COUNTS.rename_axis("Sample_ID").reset_index().to_csv(),
    "totals.csv": lambda: COUNTS.assign(Total=COUNTS.sum(axis=1), site="gut").to_csv(
        index_label="sample"
    ),
    "qiime.tsv": lambda: format_qiime(taxonomy=False),
    "biom.tsv": lambda: format_qiime(taxonomy=True),
    "otus.shared": format_mothur,
    "fewer_otus_below.shared": lambda: format_mothur_with_two_labels(7),
    "more_otus_below.shared": lambda: format_mothur_with_two_labels(15),
    "bracken.tsv": format_bracken,
    "humann.tsv": format_humann,
    "classic.biom": lambda: format_qiime(taxonomy=True),
    **{
        f"metaphlan{version}.txt": lambda version=version: format_metaphlan(version)
        for version in (2, 3, 4)
    },
}
BINARY_FORMATS = {
    "table.xlsx": lambda path: COUNTS.to_excel(path, startrow=2, startcol=1, index_label="sample"),
    "table.parquet": COUNTS.to_parquet,
    "table.csv.gz": lambda path: path.write_bytes(gzip.compress(COUNTS.to_csv().encode())),
    "table.tsv.bz2": lambda path: path.write_bytes(
        bz2.compress(format_qiime(taxonomy=True).encode())
    ),
    "table.qza": write_qza,
    "table.h5ad": write_h5ad,
    "json.biom": lambda path: write_biom(path, hdf5=False),
    "hdf5.biom": lambda path: write_biom(path, hdf5=True),
}


def write_format(directory, name):
    path = directory / name
    if name in BINARY_FORMATS:
        BINARY_FORMATS[name](path)
    else:
        path.write_text(TEXT_FORMATS[name]())
    return path
