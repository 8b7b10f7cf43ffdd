import numpy as np
import pytest

from rootscreen_plugin import RootScreenLiNGAM, evaluate, simulate


def compute_mean_shd(n_seeds, model=None, **design):
    truths = (simulate(seed=seed, **design) for seed in range(500, 500 + n_seeds))
    return np.mean([evaluate(t, (model or RootScreenLiNGAM()).fit(t.data)).shd for t in truths])


def test_default_method_on_nearly_singular_grid():
    assert compute_mean_shd(1, n_features=500, n_samples=10_000) <= 1


def test_default_method_on_nearly_singular_grid_with_few_samples():
    assert compute_mean_shd(3, n_features=300, n_samples=1000, errors="mixed") <= 8


def test_default_method_corrects_variable_screened_too_early():
    """Screening alone orders a variable 157 positions before a parent, and reverses 1,982 edges."""
    truth = simulate("random", 500, 2000, errors="mixed", seed=6)
    assert evaluate(truth, RootScreenLiNGAM().fit(truth.data)).shd <= 10


@pytest.mark.parametrize(
    ("design", "max_shd"),
    [
        ({}, 18),
        ({"standardise": True}, 50),
        ({"weights": (0.1, 0.5)}, 175),
        ({"graph": "hub-effects"}, 3),
        ({"graph": "hub-causes"}, 3),
        ({"root_fraction": 0.05, "edge_probability": 0.04}, 3),
    ],
)
def test_default_method_with_300_samples(design, max_shd):
    assert compute_mean_shd(4, n_samples=300, errors="mixed", **design) <= max_shd


def test_default_method_is_more_accurate_than_directlingam():
    exact = RootScreenLiNGAM("directlingam", pruning="ebic")
    design = {"n_samples": 300, "errors": "mixed"}
    assert 50 * compute_mean_shd(3, **design) < compute_mean_shd(3, exact, **design)


@pytest.mark.parametrize(("graph", "max_shd"), [("hub-effects", 24), ("hub-causes", 8)])
def test_default_method_with_more_variables_than_samples(graph, max_shd):
    assert (
        compute_mean_shd(3, graph=graph, n_features=300, n_samples=200, errors="mixed") <= max_shd
    )


@pytest.mark.parametrize("n_samples", [40, 300, 1000])
def test_default_method_on_independent_columns(n_samples):
    assert compute_mean_shd(20, root_fraction=1, n_samples=n_samples, errors="mixed") < 1


def test_default_method_on_skewed_independent_columns():
    tables = np.random.default_rng(0).lognormal(0, 1, (10, 100, 60))
    assert np.mean([len(RootScreenLiNGAM().fit(X).edges()) for X in tables]) < 1
