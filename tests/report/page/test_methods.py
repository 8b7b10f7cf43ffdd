"""The methods paragraph and the command that repeats a run."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers import analyses
from helpers.datasets import make_chain, sequence_reads
from helpers.paths import STORED_RESULTS
from rootscreen_plugin import Note, analyse, load_analysis
from rootscreen_plugin.report.drawing.scene import build_analysis_scene
from rootscreen_plugin.report.html import render_report
from rootscreen_plugin.report.page.command import format_command
from rootscreen_plugin.report.page.methods import write_methods


def get_paragraph(result):
    return write_methods(result, build_analysis_scene(result))


def test_methods_and_command_repeat_joined_study(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, logs = np.random.default_rng(0), analyses.simulate_table(8, 200)
    ids = pd.Index([f"S{k}" for k in range(200)], name="sample_id")
    metabolites = np.exp(2 * logs.iloc[:, :5] + rng.uniform(-2, 2, (200, 5))).add_prefix("m")
    sequence_reads(logs).set_axis(ids).to_csv("my taxa.csv")
    metabolites.set_axis(ids).to_csv("metabolites.csv")
    pd.DataFrame({"age": rng.uniform(20, 70, 200)}, ids).to_csv("metadata.csv")
    options = {"with_tables": "metabolites.csv", "metadata": "metadata.csv", "covariates": "age"}
    result = analyses.run_analysis("my taxa.csv", counts=True, scale="log", seed=3, **options)
    paragraph = get_paragraph(result)
    for expected in (
        "We joined my taxa, metabolites on their 200 shared samples.",
        "logarithms of 5 variables of metabolites",
        "Poisson log-normal",
        "Associations with age and between the tables",
        "95% confidence intervals",
    ):
        assert expected in paragraph
    assert not any(text in paragraph for text in ("measurements", " 0 samples", "--", "spline"))
    cli(*shlex.split(format_command(result))[1:], "--jobs", 1)
    pd.testing.assert_frame_equal(load_analysis("out").edges(), result.edges())


def test_methods_name_subjects_and_groups():
    paragraph = get_paragraph(analyses.analyse_grouped_visits())
    assert "800 samples come from 40 subjects" in paragraph
    assert "arm, ill (380 samples) and well (380 samples)" in paragraph
    assert "tested once; the tests include 1 autoregressive effect" in paragraph


def test_methods_describe_curves_confounders_and_stability():
    paragraph = get_paragraph(analyses.analyse_mixed_edges())
    for expected in "cubic spline", "1 bidirected, 1 nonlinear", "logistic regression", "(1 − f)²":
        assert expected in paragraph
    assert not any(text in paragraph for text in ("Poisson", "Gibbs", "intervention"))


def test_methods_describe_observation_model():
    table = make_chain()
    errors = np.random.default_rng(1).uniform(-2, 2, (3, len(table)))
    table = table.assign(
        a=table["a"].mask(np.arange(len(table)) % 10 == 0),
        b=table["b"].clip(lower=table["b"].quantile(0.2)),
        c=table["c"].clip(upper=table["c"].quantile(0.8)),
        **{
            name: pd.qcut(table["d"] + noise, 5, labels=False)
            for name, noise in zip("def", errors, strict=True)
        },
    )
    paragraph = get_paragraph(analyses.run_analysis(table))
    for expected in (
        "missing at random",
        "left-censored in b",
        "right-censored in c",
        "ordinal scores of d, e and f",
        "Gibbs sampling",
    ):
        assert expected in paragraph


def test_methods_describe_interventions():
    table = make_chain()
    is_perturbed = np.arange(len(table)) < 60
    table = table.assign(d=table["d"] - 5 * is_perturbed, target=np.where(is_perturbed, "d", ""))
    paragraph = get_paragraph(analyse(table, interventions="target", bootstrap=0, n_jobs=1))
    assert "We used interventions on 1 variable" in paragraph
    assert "left out of its target's own equation" in paragraph


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        (Note("Left out 3 rows. --keep keeps them.", code="future"), " We left out 3 rows. Abund"),
        (Note("A new step ran.", warning=True, code="future"), " A new step ran. "),
        (Note("Modelled excess zeros, in 4%.", code="excess-zeros"), "We modelled excess zeros"),
    ],
)
def test_methods_quote_steps_without_own_sentence(note, expected):
    assert expected in get_paragraph(replace(analyses.analyse_cohort(), notes=[note]))


@pytest.mark.parametrize("path", sorted(STORED_RESULTS.glob("result_v[12]*.json")))
def test_stored_formats_claim_no_later_method(path):
    result = load_analysis(path)
    assert not any(text in get_paragraph(result) for text in ("sandwich", "Associations", "Gibbs"))
    assert 'id="command"' not in render_report(result)
