from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.datasets import get_edge_set
from helpers.designs import make_noise, make_study
from rootscreen_plugin import Table, analyse, evaluate
from rootscreen_plugin.core.config import ROBUST_CONFIG, FitConfig
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.preprocessing import projection
from rootscreen_plugin.preprocessing.adjustment import adjust_for_design, compute_design_residuals
from rootscreen_plugin.preprocessing.pipeline import preprocess_table


@given(st.integers(0, 10**6))
def test_design_residuals_match_least_squares_on_dummies(seed):
    rng = np.random.default_rng(seed)
    metadata = pd.DataFrame({"subject": np.arange(60) // 5, "plate": rng.integers(4, size=60)})
    table = Table.from_array(rng.normal(size=(60, 3)), "abc").assign_sample_columns(metadata)
    options = Options(subject="subject", batches="plate")
    actual = compute_design_residuals(preprocess_table(table, options, ROBUST_CONFIG))
    dummies = pd.get_dummies(metadata.astype(str)).to_numpy(float)
    expected = table.values - dummies @ np.linalg.lstsq(dummies, table.values)[0]
    np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("violation", "design"),
    [("subjects", {"subject": "subject", "time": "time"}), ("batches", {"batches": ["batch"]})],
)
def test_adjustment_recovers_graph_in_any_row_order(violation, design):
    truth, table = make_study(violation)
    result = analyse(table, **design)
    assert result.graph_.names == list(truth.data)
    assert evaluate(truth, result).shd <= 1
    shuffled = table.sample(frac=1, random_state=0)
    assert get_edge_set(analyse(shuffled, **design)) == get_edge_set(result)


@pytest.mark.parametrize("lags", [0, 1])
def test_adjustment_leaves_no_edges_between_independent_random_walks(lags):
    walks = make_noise(400, list("abcdefgh")).cumsum().assign(day=range(400))
    edges = analyse(walks, time="day", lags=lags).edges()
    assert (edges["source"] == edges["target"]).all()


@pytest.mark.parametrize("column", [np.ones(40), np.maximum(np.sin(np.arange(40)), 0)])
def test_adjustment_accepts_single_constant_or_censored_variable(column):
    table = pd.DataFrame({"a": column, "subject": np.arange(40) // 4})
    assert analyse(table, subject="subject").edges().empty


@pytest.mark.parametrize("layout", ["crossed", "nested", "chained"])
@pytest.mark.parametrize("time", ["day", ""])
def test_iterative_projection_matches_dense_projection(monkeypatch, layout, time):
    rng, rows = np.random.default_rng(0), np.arange(600)
    plates = {
        "crossed": rng.integers(60, size=600),
        "nested": rows // 20,
        "chained": (rows + 2) // 5,
    }
    metadata = {"subject": rows // 5, "day": rng.random(600), "plate": plates[layout]}
    values = rng.normal(size=(600, 3)).cumsum(axis=0) * [1, 1e-8, 1e8]
    table = Table.from_array(values, "abc").assign_sample_columns(metadata)
    options = Options(subject="subject", batches="plate", time=time)
    table = preprocess_table(table, options, FitConfig())
    table = replace(table, design=replace(table.design, within_subjects=True))
    expected = adjust_for_design(table)
    monkeypatch.setattr(projection, "_MAX_DENSE_REGRESSORS", 0)
    actual = adjust_for_design(table)
    assert actual.adjustment_dof == expected.adjustment_dof
    std = expected.values.std(axis=0)
    np.testing.assert_allclose(actual.values / std, expected.values / std, atol=1e-6)


def test_many_batches_keep_between_subject_effect():
    rng, table = np.random.default_rng(0), make_noise(3000, list("abc"))
    subjects, plates = np.arange(3000) // 5, rng.integers(450, size=3000)
    table += rng.normal(0, 2, (450, 1))[plates]
    table["a"] += subjects % 2
    table = table.assign(subject=subjects, plate=plates, treated=subjects % 2)
    options = {"subject": "subject", "batches": "plate", "covariates": "treated"}
    (edge,) = analyse(table, bootstrap=0, **options).edges().itertuples()
    assert (edge.source, edge.target, edge.weight) == ("treated", "a", pytest.approx(1, abs=0.2))
