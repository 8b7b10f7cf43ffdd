"""Associations and the edges at declared variables, through `analyse`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from helpers.datasets import get_edge_set, make_chain
from helpers.designs import make_independent_counts, make_noise, make_series
from rootscreen_plugin import Knowledge, analyse, load_analysis


def get_notes(result, code):
    return [note for note in result.notes if note.code == code]


def test_associations_are_empty_with_nothing_to_test():
    associations = analyse(make_chain(100), bootstrap=0).get_associations()
    assert associations.empty
    assert {"source", "target", "level", "q_value", "direct", "via"} <= set(associations)


def test_associations_name_mediators_and_survive_saving(tmp_path):
    result = analyse(make_chain(400), covariates="a", outcomes="d", bootstrap=0)
    associations = result.get_associations().set_index(["source", "target"])
    assert set(associations.query("direct").index) == {("a", "b"), ("c", "d")}
    assert associations.query("not direct")["via"].to_dict() == {
        ("a", "c"): "b",
        ("a", "d"): "b; c",
        ("b", "d"): "c",
    }
    result.save(tmp_path)
    pd.testing.assert_frame_equal(
        load_analysis(tmp_path).get_associations(), result.get_associations()
    )


def test_associations_name_common_cause_for_categorical_outcome():
    data = make_noise(600, ["cause", "sibling", "other", "noise"])
    data["sibling"] += data["cause"]
    stage = np.where(
        data["cause"] + data.pop("noise") > 1, "late", np.where(data.index % 2, "early", "base")
    )
    result = analyse(data.assign(stage=stage), outcomes="stage", bootstrap=0)
    late = result.get_associations().query("level == 'stage=late'").set_index("source")
    assert (late["target"] == "stage").all()
    assert late["direct"].to_dict() == {"cause": True, "sibling": False, "other": False}
    assert late.loc["sibling", "via"] == "cause"


def test_associations_separate_direct_from_indirect_group_effects():
    data = make_noise(400, list("abc"))
    data["arm"] = np.where(data.index % 2, "treated", "control")
    data["a"] += 1.5 * (data["arm"] == "treated")
    data["b"] += 0.8 * data["a"]
    found = analyse(data, group="arm", bootstrap=0).get_associations().query("q_value <= 0.05")
    assert found[["source", "target", "direct", "via"]].to_numpy().tolist() == [
        ["arm=treated", "a", True, ""],
        ["arm=treated", "b", False, "a"],
    ]


def test_outcome_keeps_edge_of_correlated_causes_and_names_them():
    data = make_noise(300, ["hidden", "first", "second", "third", "x", "y", "z"])
    hidden = data.pop("hidden")
    data.iloc[:, :3] = 0.1 * data.iloc[:, :3] + hidden.to_numpy()[:, None]
    data["ill"] = (np.random.default_rng(0).random(300) < expit(0.6 * hidden)).astype(int)
    result = analyse(data, outcomes="ill", bootstrap=10)
    edges = result.edges().query("target == 'ill'")
    assert len(edges) == 1
    assert edges["directed"].all()
    (note,) = get_notes(result, "indistinguishable-causes")
    assert all(name in note for name in ("first", "second", "third", "ill"))


def test_correlated_covariates_are_named():
    data = make_noise(200, ["weight", "bmi", "a", "b"])
    data["bmi"] = data["weight"] + 0.05 * data["bmi"]
    data["a"] += 0.3 * (data["weight"] + data["bmi"])
    result = analyse(data, covariates=["weight", "bmi"], bootstrap=0)
    (note,) = get_notes(result, "indistinguishable-causes")
    assert "weight from bmi as a cause of a," in note


def test_outcome_gets_weak_causes_unless_forbidden():
    causes = list("abcdefgh")
    data = make_noise(300, [*causes, *"ijklmnop", "score"], seed=3)
    data["score"] += 0.22 * data[causes].sum(axis=1)
    knowledge = Knowledge(forbidden=[("a", "score")])
    result = analyse(data, outcomes="score", knowledge=knowledge, bootstrap=0)
    edges = result.edges().query("target == 'score'")
    assert len(edges) >= 6 > len(analyse(data, bootstrap=0).edges())
    assert set(edges["source"]) <= set(causes[1:])
    np.testing.assert_allclose(edges["weight"], 0.22, atol=0.15)


@pytest.mark.parametrize("min_prevalence", [0.2, 0.25])
def test_rare_taxon_enters_network_only_under_default_filter(min_prevalence):
    counts, rng = make_independent_counts(20, 300), np.random.default_rng(0)
    is_case = np.arange(300) % 2
    counts["taxon20"] = rng.poisson(30, 300) * (rng.random(300) < 0.01 + 0.25 * is_case)
    counts["taxon21"] = rng.poisson(30, 300) * (rng.random(300) < 0.1)
    result = analyse(
        counts.assign(case=is_case),
        counts=True,
        outcomes="case",
        min_prevalence=min_prevalence,
        bootstrap=0,
    )
    associations = result.get_associations().set_index("source")
    assert (
        associations.loc["taxon20", "q_value"]
        < 1e-4
        < 0.05
        < associations.loc["taxon21", "q_value"]
    )
    assert "taxon21" not in result.graph_.names
    assert (("taxon20", "case") in get_edge_set(result.edges())) == (min_prevalence == 0.2)


def test_false_edge_rate_and_count_omit_own_lags(cli, tmp_path):
    make_series(12, 12).to_csv(tmp_path / "series.csv", index=False)
    options = ["--subject", "subject", "--time", "day", "--lags", 1, "--bootstrap", 10]
    output = cli("fit", tmp_path / "series.csv", *options, "--out", tmp_path / "out")
    result = load_analysis(tmp_path / "out")
    edges = result.edges()
    between = edges.query("source != target")
    assert 0 < len(between) < len(edges)
    assert f"{len(between)} edges among" in output
    false_rates = (1 - edges["presence"]) ** 2
    assert false_rates[between.index].mean() != pytest.approx(false_rates.mean())
    assert result.networks[0].false_link_share == pytest.approx(false_rates[between.index].mean())


def test_fit_prints_associations(cli, tmp_path):
    data = make_chain(300).assign(sex=np.arange(300) % 2).set_axis([f"s{k}" for k in range(300)])
    data[["a", "b", "d", "sex"]].to_csv(tmp_path / "main.csv")
    data[["c"]].assign(e=np.random.default_rng(2).random(300)).to_csv(tmp_path / "other.csv")
    options = ["--covariate", "a", "--covariate", "sex", "--outcome", "d", "--bootstrap", 0]
    output = cli(
        "fit",
        tmp_path / "main.csv",
        "--with",
        tmp_path / "other.csv",
        *options,
        "--out",
        tmp_path / "out",
    )
    assert "  a: 3 in 4 tests, 1 direct. Strongest: b (+0.8" in output
    assert "  sex: none in 4 tests." in output
    assert "  d: 2 in 3 tests, 1 direct. Strongest: c (+0." in output
    assert "  Between tables: 1 in 2 tests, 1 direct. Strongest: b with c" in output
    assert len(pd.read_csv(tmp_path / "out" / "associations.csv")) == 13
