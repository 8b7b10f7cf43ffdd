"""Graph metrics, and the alignment of the graphs that they compare."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from helpers.datasets import CHAIN_EDGES, make_chain
from rootscreen_plugin import (
    CausalGraph,
    MixedGraph,
    RootScreenLiNGAM,
    evaluate,
    simulate,
    simulate_study,
)


def test_evaluate_matches_manual_calculation():
    truth = [("a", "b", 1.0), ("b", "c", 1.0), ("c", "d", 1.0)]
    scores = evaluate(truth, [("a", "b", 2.0), ("c", "b", 1.0), ("a", "d", 1.0), ("a", "c", 1.0)])
    assert (scores.shd, scores.precision, scores.recall, scores.f1) == (4, 1 / 4, 1 / 3, 2 / 7)
    assert (scores.skeleton_precision, scores.skeleton_recall, scores.mse) == (2 / 4, 2 / 3, 6 / 16)
    assert (scores.root_precision, scores.root_recall) == (1, 1)
    empty = evaluate(truth, [])
    assert (empty.shd, empty.recall, empty.root_precision) == (3, 0, 1 / 4)
    assert np.isnan(empty.precision)


def test_evaluate_with_lags_and_groups():
    columns = ["source", "target", "lag"]
    truth = pd.DataFrame([("a", "b", 0), ("a", "a", 1), ("b", "a", 1)], columns=columns)
    estimate = pd.DataFrame(
        [("a", "b", 0), ("a", "a", 1), ("a", "b", 1), ("b", "b", 2)], None, columns
    )
    scores = evaluate(truth, estimate.assign(directed=False))
    assert (scores.shd, scores.precision, scores.recall) == (3, 2 / 4, 2 / 3)
    assert (scores.skeleton_recall, scores.root_precision) == (2 / 3, 1)
    assert evaluate([("a", "b")], estimate).shd == 0
    assert evaluate(truth, [("a", "b")]).shd == 2
    groups = pd.concat([truth.assign(group="ill"), estimate.assign(group="well")])
    assert (evaluate(truth, groups).shd, evaluate(truth, groups).recall) == (3, 5 / 6)
    assert evaluate(groups, groups.iloc[::-1]).shd == 0
    with pytest.raises(ValueError, match="no group in common"):
        evaluate(groups, truth.assign(group="other"))


def test_evaluate_accepts_every_graph_type_and_matches_by_name():
    model = RootScreenLiNGAM().fit(make_chain())
    labelled = pd.DataFrame(model.adjacency_matrix_, list("dcba"), list("dcba"))
    graphs = [
        model,
        model.edges(),
        model.to_networkx(),
        CHAIN_EDGES,
        labelled.iloc[::-1],
        RootScreenLiNGAM().fit(make_chain()[list("abcd")]),
    ]
    assert {evaluate(first, second).shd for first in graphs for second in graphs} == {0}
    assert evaluate(model.adjacency_matrix_, model).mse == 0
    assert evaluate(model.adjacency_matrix_, [(3, 2), (2, 1), (1, 0)]).shd == 0
    assert evaluate(nx.DiGraph([(3, 2), (2, 1), (1, 0)]), model).shd == 0
    assert evaluate(model, nx.Graph(list(CHAIN_EDGES))).shd == 3
    assert evaluate(model, [("X4", "X3"), ("X3", "X2"), ("X2", "X1")]).shd == 0
    assert np.isnan(evaluate(model, CHAIN_EDGES).mse)


@pytest.mark.parametrize(
    "other", [[("a", "z")], np.zeros((3, 3)), nx.DiGraph([("a", "b")]), np.zeros((4, 2)), "graph"]
)
def test_evaluate_rejects_incompatible_graphs(other):
    with pytest.raises(ValueError, match="different variables|square matrix|Cannot read"):
        evaluate(RootScreenLiNGAM().fit(make_chain()), other)


def test_evaluate_counts_fitted_edge_with_zero_coefficient():
    structure = MixedGraph.from_parents(np.eye(2, k=-1, dtype=bool))
    graph = CausalGraph(["a", "b"], structure, np.zeros((2, 2)), [0, 1])
    assert evaluate([("a", "b")], graph).shd == 0


def test_evaluate_ignores_edge_list_rows_with_zero_weight():
    assert evaluate([("a", "b", 1), ("b", "c", 0)], [("a", "b")]).shd == 0


def test_bidirected_edges_count_only_in_their_own_metrics():
    columns = ["source", "target", "weight", "edge_type"]
    causal = [("a", "b", 1.0, "directed"), ("c", "d", 1.0, "directed")]
    truth = [*causal, ("a", "b", np.nan, "bidirected"), ("b", "c", np.nan, "bidirected")]
    estimate = [*causal, ("b", "a", np.nan, "bidirected")]
    scores = evaluate(*(pd.DataFrame(rows, columns=columns) for rows in (truth, estimate)))
    assert (scores.shd, scores.f1, scores.skeleton_f1, scores.mse) == (0, 1, 1, 0)
    assert (scores.bidirected_precision, scores.bidirected_recall) == (1, 1 / 2)


def test_simulation_and_its_edge_list_have_the_same_bidirected_edges():
    truth = simulate_study("confounded", 15, 20, seed=0)
    scores = evaluate(truth, truth.edges())
    assert (scores.shd, scores.bidirected_precision, scores.bidirected_recall) == (0, 1, 1)
    assert evaluate(truth, truth.graph_.edges()).bidirected_recall == 0
    assert evaluate(truth, simulate(truth.edges(), n_samples=5, seed=0)).shd == 0
