import tracemalloc

import numpy as np
import pandas as pd
import pytest

from helpers.datasets import make_chain
from rootscreen_plugin import RootScreenLiNGAM, simulate


def fit_and_diagnose(data):
    return RootScreenLiNGAM().fit(data).diagnose(data)


def collect_edges_with_truth(n_seeds, **options):
    frames = []
    for seed in range(n_seeds):
        truth = simulate(
            "random", 40, 300, edge_probability=0.08, weights=(0.2, 0.9), seed=seed, **options
        )
        edges = fit_and_diagnose(truth.data).edges
        causes, effects = (edges[end].str[1:].astype(int) for end in ("source", "target"))
        true_matrix = truth.adjacency_matrix_
        frames.append(
            edges.assign(
                true=true_matrix[effects, causes], reversed=true_matrix[causes, effects] != 0
            )
        )
    return pd.concat(frames).query("true != 0 or reversed")


def test_direction_support_is_high_only_for_correct_directions():
    edges = collect_edges_with_truth(30, errors="mixed")
    high, low = edges.query("direction_support >= 0.9"), edges.query("direction_support < 0.3")
    assert len(high) > 300
    assert high["reversed"].mean() < 0.01 < low["reversed"].mean()


def test_direction_support_is_low_on_gaussian_data():
    support = collect_edges_with_truth(10, errors="gaussian")["direction_support"]
    assert support.mean() < 0.1
    assert support.max() < 0.9


def test_std_errors_cover_true_coefficients():
    edges = collect_edges_with_truth(20, errors="mixed").query("abs(true) > 0.4")
    assert (
        0.92 < ((edges["weight"] - edges["true"]).abs() < 1.96 * edges["std_error"]).mean() < 0.97
    )


def test_gaussian_p_value_tests_residuals():
    data = make_chain(5000)
    data["e"] = 5 * data["a"] + np.random.default_rng(0).normal(size=5000)
    p_values = fit_and_diagnose(data.assign(flat=1)).variables.set_index("variable")[
        "gaussian_p_value"
    ]
    assert p_values[list("abcd")].max() < 1e-9 < 0.01 < p_values["e"]
    assert np.isnan(p_values["flat"])


@pytest.mark.parametrize("violation", ["latent", "nonlinear"])
def test_dependent_errors_detects_violation(violation):
    u, v, latent = np.random.default_rng(1).uniform(-1, 1, (3, 3000))
    extra = (
        {"u": latent + 0.5 * u, "v": latent + 0.5 * v}
        if violation == "latent"
        else {"u": u, "v": u**2 + v}
    )
    pairs = fit_and_diagnose(make_chain(3000).assign(**extra)).dependent_errors
    assert pairs[["first", "second"]].to_numpy().tolist() == [["u", "v"]]


@pytest.mark.parametrize("errors", ["uniform", "mixed"])
def test_dependent_errors_has_few_false_positives(errors):
    truths = (simulate("hub-causes", 140, 1000, errors=errors, seed=seed) for seed in range(10))
    assert sum(len(fit_and_diagnose(truth.data).dependent_errors) for truth in truths) <= 2


@pytest.mark.parametrize("method_name", ["diagnose", "get_error_independence_p_values"])
def test_independence_test_memory_is_linear_in_samples(method_name):
    data = make_chain(10_000)
    run = getattr(RootScreenLiNGAM().fit(data), method_name)
    run(data)
    tracemalloc.start()
    run(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(data) ** 2 / 15
