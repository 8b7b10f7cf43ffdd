"""Outlier rows and cells."""

import numpy as np
import pandas as pd
import pytest

from helpers.datasets import make_chain
from rootscreen_plugin import RootScreenLiNGAM, evaluate, simulate, simulate_study
from rootscreen_plugin.corrections.outliers import clean_outliers


def make_independent_values(n_samples, n_variables):
    return np.random.default_rng(0).uniform(30, 70, (n_samples, n_variables))


@pytest.mark.parametrize("corrupt", [lambda rows: rows * 10, lambda rows: rows * 0 - 999])
def test_fit_reports_outlier_rows_by_id(corrupt):
    data = pd.DataFrame(make_independent_values(200, 12), [f"M{k}" for k in range(200)])
    data.iloc[[3, 50, 77]] = corrupt(data.iloc[[3, 50, 77]])
    model = RootScreenLiNGAM().fit(data)
    assert model.edges().empty
    assert model.summary_.set_aside == ["M3", "M50", "M77"]
    assert "M3, M50, M77" in model.graph_.notes[0]


def test_clean_outliers_imputes_only_extreme_values_that_do_not_propagate():
    values = np.hstack([make_chain().to_numpy(), make_independent_values(1000, 60)])
    values[0, :4] += 30 * 0.8 ** np.arange(4)[::-1]
    values[1, 3] = 30
    result = clean_outliers(values)
    np.testing.assert_array_equal(np.argwhere(result.values != values), [[1, 3]])
    assert abs(result.values[1, 3]) < 2
    assert not result.outlier_rows.any()


@pytest.mark.parametrize(("n_samples", "expected_rows"), [(20, [3]), (19, [])])
def test_clean_outliers_needs_twenty_samples(n_samples, expected_rows):
    values = make_independent_values(n_samples, 12)
    values[3] *= 10
    result = clean_outliers(values)
    assert np.flatnonzero(result.outlier_rows).tolist() == expected_rows


def test_fit_tolerates_sentinel_values_in_scattered_cells():
    truth = simulate_study(seed=1)
    data = truth.data.mask(np.random.default_rng(0).random(truth.data.shape) < 0.01, -999)
    assert evaluate(truth, RootScreenLiNGAM().fit(data)).shd <= 2


def test_fit_excludes_the_row_of_an_outlier_cell_in_a_nearly_singular_table():
    truth = simulate("random", 100, 1500, edge_probability=0.5, seed=0)
    corrupted = truth.data.copy()
    corrupted.iloc[5, truth.causal_order_[0]] = 200
    model = RootScreenLiNGAM().fit(corrupted)
    assert (model.summary_.set_aside, model.summary_.wild_cells) == (["5"], 0)
    assert evaluate(RootScreenLiNGAM().fit(truth.data.drop(5)), model).shd == 0
