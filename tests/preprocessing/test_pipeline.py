import re

import numpy as np
import pandas as pd

from helpers.datasets import get_skeleton
from helpers.designs import make_noise, make_series
from helpers.observations import fit_once, make_pair_reads, make_pairs, preprocess
from rootscreen_plugin import draw_reads, load_analysis
from rootscreen_plugin.core.config import FitConfig
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.preprocessing.pipeline import preprocess_table


def test_pipeline_combines_all_design_options(cli, tmp_path):
    rng, table = np.random.default_rng(0), make_series(24, 25)
    table.index = pd.Index([f"S{k}" for k in range(len(table))], name="sample_id")
    taxa = table[list("abcd")].join(make_noise(len(table), list("efghijkl")).set_axis(table.index))
    draw_reads(taxa, seed=0).to_csv(tmp_path / "reads.csv")
    (table[["c"]].add_prefix("acid_") + rng.laplace(0, 0.3, (600, 1))).to_csv(tmp_path / "acid.csv")
    table[["subject", "day"]].assign(
        arm=table["subject"] % 2, plate=rng.integers(3, size=600), age=20 + table["subject"] ** 1.3
    ).to_csv(tmp_path / "metadata.csv")
    output_directory = tmp_path / "out"
    cli(
        *("fit", tmp_path / "reads.csv", "--counts", "--metadata", tmp_path / "metadata.csv"),
        *("--with", tmp_path / "acid.csv", "--bootstrap", 6, "--out", output_directory),
        *("--subject", "subject", "--time", "day", "--lags", 1, "--group", "arm"),
        *("--batch", "plate", "--covariate", "age"),
    )
    edges = pd.read_csv(output_directory / "edges.csv")
    assert len(edges.query("source == 'a' and target == 'b' and lag == 1")) == 2
    assert frozenset(("c", "acid_c")) in get_skeleton(edges)
    assert len(load_analysis(output_directory).edges()) == len(edges)
    cli("plot", output_directory, "--out", tmp_path / "figure.svg")


def test_preprocess_table_exempts_kept_taxa_from_prevalence_filter():
    counts = np.random.default_rng(0).poisson(300, (100, 8))
    counts[10:, :2], counts[:, 2] = 0, 0
    table = Table.from_array(counts, "abcdefgh").update_variables(range(8), kind="abundance")
    result = preprocess_table(table, Options(), FitConfig(), keep={"a", "c", "unknown"})
    assert result.names == list("adefgh")


def test_every_sample_is_fitted_or_counted():
    reads = make_pair_reads()
    reads.iloc[:4] //= 2000
    subjects = np.append(np.arange(290) // 10, 100 + np.arange(10))
    age = np.where(np.arange(300) % 100 == 50, np.nan, 20 + subjects / 3)
    table = reads.assign(person=subjects, age=age)
    result = fit_once(table, counts=True, subject="person", covariates="age")
    matches = (re.match(r"Left (?:out )?(\d+) (?:of \d+ )?samples", note) for note in result.notes)
    assert [int(match[1]) for match in matches if match] == [3, 4, 10]
    assert result.settings["samples"] == len(result.get_modelled_data()) == 283


def test_metadata_note_omits_named_columns():
    table = make_pairs(100).assign(site=["a", "b"] * 50, remark=["x"] * 50 + ["y"] * 50)
    notes = preprocess(table, batches="site").notes
    assert "Not variables, unless an option names them: remark." in notes
