"""Bidirected edges: power, null tables, and the estimated fraction of false edges."""

import numpy as np
import pandas as pd
import pytest

from helpers.analyses import run_analysis
from helpers.datasets import get_skeleton
from rootscreen_plugin import Knowledge, evaluate, simulate, simulate_study
from rootscreen_plugin.inference.independence import measure_edge_dependence


def make_confounded_pair():
    """a and b share a hidden cause, and c -> d is an ordinary edge."""
    hidden, a, b, c, d = np.random.default_rng(0).exponential(size=(5, 1000)) - 1
    return pd.DataFrame({"a": hidden + a, "b": hidden + b, "c": c, "d": 0.8 * c + d})


def get_pairs(result, *edge_types):
    edges = result.edges()
    return get_skeleton(edges[edges["edge_type"].isin(edge_types)])


def test_confounded_pair_is_bidirected_and_has_no_coefficient():
    result = run_analysis(make_confounded_pair(), bootstrap=6)
    assert get_pairs(result, "bidirected") == {frozenset("ab")}
    assert get_pairs(result, "directed", "undirected") == {frozenset("cd")}
    assert np.count_nonzero(result.graph_.adjacency_matrix) == 1


def test_required_edge_stays_directed():
    result = run_analysis(make_confounded_pair(), knowledge=Knowledge(required=[("a", "b")]))
    assert get_pairs(result, "directed") == {frozenset("ab"), frozenset("cd")}


def test_directlingam_has_no_bidirected_edges():
    assert not get_pairs(run_analysis(make_confounded_pair(), method="directlingam"), "bidirected")


@pytest.mark.parametrize("kind", [None, "heavy-tails", "uneven"])
def test_unconfounded_studies_have_almost_no_bidirected_edges(kind):
    results = (run_analysis(simulate_study(kind, 30, seed=seed).data) for seed in range(4))
    assert sum(len(get_pairs(result, "bidirected")) for result in results) <= 1


def test_confounded_study_marks_pairs_and_estimates_false_edges():
    truth = simulate_study("confounded", 60, 1000, seed=0)
    result = run_analysis(truth.data, bootstrap=10)
    scores = evaluate(truth, result)
    assert scores.bidirected_recall > 0.6
    assert scores.bidirected_precision > 0.8
    assert scores.skeleton_recall > 0.93
    false_rate = 1 - scores.skeleton_precision
    assert result.networks[0].false_link_share == pytest.approx(false_rate, abs=0.07)


def test_edge_dependence_is_at_most_chi_squared_for_true_edges():
    causes, effects = np.random.default_rng(0).exponential(size=(2, 500, 400))
    causes, effects = (rows - rows.mean(axis=1, keepdims=True) for rows in (causes, effects))
    statistics = measure_edge_dependence(causes, effects, np.full(500, 0.7))
    assert 2 < statistics.mean() < 5.5


def make_regulator_table(measurement_noise):
    """Ten targets saturate in a regulator, at different levels."""
    rng = np.random.default_rng(0)
    regulator = rng.uniform(-1, 1, 500)
    targets = np.tanh(2 * (regulator[:, None] - np.linspace(-0.5, 0.5, 10)))
    table = pd.DataFrame(targets + rng.normal(0, 0.15, targets.shape)).add_prefix("target")
    return table.assign(regulator=regulator + rng.normal(0, measurement_noise, 500))


def test_targets_of_a_noisy_regulator_are_bidirected():
    result = run_analysis(make_regulator_table(0.25), bootstrap=10)
    assert len(get_pairs(result, "bidirected")) > 2 * len(result.graph_.edges())


def test_targets_of_an_exact_regulator_stay_its_children():
    edges = run_analysis(make_regulator_table(0), bootstrap=10).edges()
    assert edges["source"].tolist() == ["regulator"] * 10


def test_strongly_correlated_linear_graph_has_no_proxies():
    truth = simulate("random", 60, 1000, seed=0)
    assert evaluate(truth, run_analysis(truth.data)).shd == 0
