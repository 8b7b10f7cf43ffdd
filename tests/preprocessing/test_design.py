import numpy as np
import pandas as pd
import pytest

from helpers.datasets import get_edge_set, make_chain
from helpers.designs import make_noise, make_study
from rootscreen_plugin import analyse, load_analysis


def test_subject_column_is_detected_unless_disabled():
    table = make_study("subjects")[1].drop(columns="time")
    table["subject"] = "P" + table["subject"].astype(str)
    result = analyse(table, bootstrap=0)
    assert result.settings["subject"] == "subject"
    assert any(note.code == "detected-subject" for note in result.notes)
    assert analyse(table, subject="", bootstrap=0).settings["subject"] == ""


def test_time_invariant_covariate_is_tested_between_subjects():
    table, rng = make_study("subjects")[1], np.random.default_rng(1)
    unrelated, treated = rng.integers(2, size=(2, 40))[:, table["subject"]]
    response = 4 * treated + make_noise(400, ["y"])["y"]
    table = table.assign(unrelated=unrelated, treated=treated, y=response)
    covariates = ["unrelated", "treated"]
    edges = get_edge_set(analyse(table, subject="subject", time="time", covariates=covariates))
    assert {edge for edge in edges if edge[0] in covariates} == {("treated", "y")}


def test_group_difference_is_detected_and_saved(tmp_path):
    ill = make_chain(150, seed=1)
    ill["d"] -= 0.8 * ill["c"]
    table = pd.concat(
        [make_chain(450).assign(arm="well"), ill.assign(arm="ill")], ignore_index=True
    )
    analyse(table, group="arm").save(tmp_path)
    result = load_analysis(tmp_path)
    assert result.edges().groupby("group").size().to_dict() == {"ill": 2, "well": 3}
    for differences in result.differences(), pd.read_csv(tmp_path / "differences.csv"):
        (row,) = differences.query("q_value <= 0.1").itertuples()
        assert (row.source, row.target) == ("c", "d")
        assert (row.weight_well, row.weight_ill) == pytest.approx((0.8, 0), abs=0.15)


def test_group_difference_is_calibrated_under_random_subject_slopes():
    n_false_positives = 0
    for seed in range(30):
        table, subjects = make_noise(600, list("abcd"), seed), np.arange(600) // 30
        slopes = np.random.default_rng(seed).normal(1, 0.4, (2, 20))[:, subjects]
        table[["b", "d"]] += slopes.T * table[["a", "c"]].to_numpy()
        table = table.assign(subject=subjects, arm=subjects % 2)
        differences = analyse(table, subject="subject", group="arm", bootstrap=0).differences()
        assert len(differences) >= 2
        n_false_positives += (differences["q_value"] <= 0.1).any()
    assert n_false_positives <= 6  # 3 are expected; a test that ignored subjects would give 20.


def test_random_walks_without_a_time_column_get_only_true_edges():
    steps = np.random.default_rng(0).laplace(size=(300, 10))
    steps[:, 1] += steps[:, 0]
    result = analyse(steps.cumsum(axis=0), bootstrap=0)
    assert get_edge_set(result.edges()) == {("x0", "x1")}
    assert "row-order-as-time" in {note.code for note in result.notes}


def test_table_sorted_by_its_cause_is_no_series():
    rng = np.random.default_rng(0)
    cause = np.sort(rng.uniform(-10, 10, (300, 1)), axis=0)
    result = analyse(np.hstack([cause, cause + rng.laplace(size=(300, 5))]), bootstrap=0)
    assert get_edge_set(result.edges()) == {("x0", f"x{k}") for k in range(1, 6)}
    assert "row-order-as-time" not in {note.code for note in result.notes}
