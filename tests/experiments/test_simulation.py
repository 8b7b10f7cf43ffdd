"""Simulated graphs and data."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis

from rootscreen_plugin import simulate
from rootscreen_plugin.experiments.simulation import NOISE_SAMPLERS


def compute_residuals(truth):
    X = truth.data.to_numpy()
    return X - X @ truth.adjacency_matrix_.T


def test_simulate_defaults_match_published_generator():
    truth = simulate("random", 100, 20_000, root_fraction=0.3, seed=0)
    magnitudes, residuals = np.abs(truth.graph_.edges()["weight"]), compute_residuals(truth)
    assert len(truth.roots_) == 30
    assert len(magnitudes) == pytest.approx(0.15 * (4950 - 435), rel=0.1)
    assert magnitudes.between(0.5, 1.5).all()
    assert np.all(np.abs(residuals.var(axis=0) - 2) < 1.1)
    np.testing.assert_allclose(kurtosis(residuals), -1.2, atol=0.05)
    assert truth.causal_order_ != sorted(truth.causal_order_)
    pd.testing.assert_frame_equal(
        truth.data, simulate("random", 100, 20_000, root_fraction=0.3, seed=0).data
    )


@pytest.mark.parametrize(("graph", "axis"), [("hub-causes", 0), ("hub-effects", 1)])
def test_simulate_hub_graphs_have_expected_degrees(graph, axis):
    edges = simulate(graph, 200, 5, seed=0).graph_.structure.parents
    assert edges.sum(axis=axis).max() > 15
    assert edges.sum(axis=1 - axis).max() == 2


@pytest.mark.parametrize("family", NOISE_SAMPLERS)
def test_noise_samplers_have_mean_0_and_variance_1(family):
    draws = NOISE_SAMPLERS[family](np.random.default_rng(0), 200_000)
    assert [draws.mean(), draws.var()] == pytest.approx([0, 1], abs=0.02)


def test_simulate_standardised_coefficients_match_data():
    truth = simulate("random", 30, 20_000, standardise=True, errors="mixed", seed=0)
    np.testing.assert_allclose(truth.data.std(ddof=0), 1)
    np.testing.assert_allclose(np.corrcoef(compute_residuals(truth).T), np.eye(30), atol=0.04)


def test_simulate_from_edge_list():
    edges = pd.DataFrame({"source": ["a"], "target": ["b"], "weight": [2.0]})
    truth = simulate(
        edges, n_samples=50_000, error_sd=pd.Series({"a": 1, "b": 0.5, "isolated": 3}), seed=0
    )
    assert truth.data.var()[["a", "b", "isolated"]].tolist() == pytest.approx(
        [1, 4.25, 9], rel=0.03
    )
    with pytest.raises(ValueError, match="cycle through a, b"):
        simulate(pd.DataFrame({"source": ["a", "b"], "target": ["b", "a"]}))
