"""The effective sample size under dependent rows and lack of fit."""

import numpy as np
import pandas as pd
import pytest

from helpers.datasets import get_edge_set, get_skeleton
from rootscreen_plugin import RootScreenLiNGAM
from rootscreen_plugin.corrections.sample_size import apply_genomic_control


@pytest.mark.parametrize(("inflation", "expected"), [(0, 1000), (0.5, 1000), (4, 250)])
def test_apply_genomic_control_divides_by_inflation_above_one(inflation, expected):
    correlations = np.random.default_rng(0).normal(0, np.sqrt(inflation / 1000), 50_000)
    assert apply_genomic_control(correlations, 1000) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("n_variables", [3, 8, 40])
def test_effective_sample_size_counts_duplicate_rows_once(n_variables):
    tables = [np.random.default_rng(seed).uniform(30, 70, (100, n_variables)) for seed in range(5)]
    models = [RootScreenLiNGAM().fit(np.repeat(table, 3, axis=0)) for table in tables]
    assert sum(len(model.edges()) for model in models) <= 1
    assert all(60 < model.summary_.effective_samples <= 100 for model in models)


def test_effective_sample_size_counts_chance_duplicates_in_full():
    values = np.random.default_rng(0).integers(6, size=(2000, 3))
    assert RootScreenLiNGAM().fit(values).summary_.effective_samples == 2000


@pytest.mark.parametrize("n_samples", [1000, 100_000])
def test_fit_finds_no_false_edges_under_nonlinear_effects(n_samples):
    rng = np.random.default_rng(0)
    cause = rng.uniform(0, 3, n_samples)
    effects = {f"y{k}": cause + 0.1 * cause**2 + rng.uniform(-1, 1, n_samples) for k in range(8)}
    model = RootScreenLiNGAM().fit(pd.DataFrame({"x": cause, **effects}))
    assert get_edge_set(model) == {("x", name) for name in effects}


def test_fit_keeps_a_weak_edge_outside_the_nonlinear_component():
    u, v, w, z = np.random.default_rng(0).uniform(-1, 1, (4, 2000))
    data = pd.DataFrame({"u": u, "v": np.exp(2 * u) + v / 4, "w": w, "z": z + 0.15 * w})
    assert get_skeleton(RootScreenLiNGAM().fit(data)) == {frozenset("uv"), frozenset("wz")}


@pytest.mark.parametrize("weight", [0, 0.3, 1])
def test_effective_sample_size_counts_skewed_scores_in_full(weight):
    latent = np.random.default_rng(0).laplace(size=(5000, 20)) / np.sqrt(2)
    latent[:, 1::2] += weight * latent[:, ::2]
    model = RootScreenLiNGAM().fit(np.digitize(latent, [1, 1.5, 2, 2.5]))
    assert model.summary_.effective_samples == 5000
    pairs = {frozenset((f"x{2 * k}", f"x{2 * k + 1}")) for k in range(10 if weight else 0)}
    assert get_skeleton(model) == pairs
