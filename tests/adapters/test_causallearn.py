"""Graphs and metrics against the installed causal-learn."""

import networkx as nx
import numpy as np
import pytest

from helpers.datasets import CHAIN_EDGES, get_edge_set, make_chain
from helpers.mixed_results import make_mixed_table
from rootscreen_plugin import RootScreenLiNGAM, evaluate, simulate

pytest.importorskip("causallearn", reason="requires the extra rootscreen[causal-learn]")
from causallearn.graph.AdjacencyConfusion import AdjacencyConfusion  # noqa: E402
from causallearn.graph.ArrowConfusion import ArrowConfusion  # noqa: E402
from causallearn.graph.Edge import Edge  # noqa: E402
from causallearn.graph.Endpoint import Endpoint  # noqa: E402
from causallearn.graph.GeneralGraph import GeneralGraph  # noqa: E402
from causallearn.graph.GraphNode import GraphNode  # noqa: E402
from causallearn.graph.SHD import SHD  # noqa: E402
from causallearn.search.ConstraintBased.PC import pc  # noqa: E402
from causallearn.utils.DAG2CPDAG import dag2cpdag  # noqa: E402
from causallearn.utils.GraphUtils import GraphUtils  # noqa: E402
from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge  # noqa: E402

from rootscreen_adapters.causallearn import discover, from_graph, to_graph  # noqa: E402


def draw_matrix(seed, n_variables=12):
    return simulate("random", n_variables, 5, edge_probability=0.3, seed=seed).adjacency_matrix_


def test_discover_returns_same_type_as_pc():
    X = make_chain().to_numpy()
    actual, reference = discover(X), pc(X, show_progress=False)
    assert (type(actual), type(actual.G)) == (type(reference), type(reference.G))
    assert actual.G.get_node_names() == reference.G.get_node_names()
    assert sorted(actual.find_fully_directed()) == [(1, 0), (2, 1), (3, 2)]
    actual.to_nx_graph()
    assert len(actual.nx_graph.edges) == len(GraphUtils.to_pydot(actual.G).get_edges()) == 3
    assert discover(make_chain()).G.get_node_names() == list("dcba")


@pytest.mark.parametrize("seed", range(4))
def test_to_graph_round_trips_and_sets_ancestors(seed):
    B = draw_matrix(seed, 25)
    graph, network = to_graph(B), nx.DiGraph(B.T)
    np.testing.assert_array_equal(from_graph(graph)[0], B != 0)
    assert from_graph(graph)[1][:2] == ["X1", "X2"]
    for i, a in enumerate(graph.get_nodes()):
        for j, b in enumerate(graph.get_nodes()):
            assert graph.is_ancestor_of(a, b) == nx.has_path(network, i, j)
            assert graph.is_parent_of(a, b) == network.has_edge(i, j)


@pytest.mark.parametrize("cpdag", ["neither", "estimate", "both"])
@pytest.mark.parametrize("seed", range(4))
def test_evaluate_matches_host_metrics(seed, cpdag):
    permutation = np.random.default_rng(seed).permutation(12)
    truth = to_graph(draw_matrix(seed))
    estimate = to_graph(draw_matrix(seed + 9), [f"X{k + 1}" for k in permutation])
    estimate = estimate if cpdag == "neither" else dag2cpdag(estimate)
    truth = dag2cpdag(truth) if cpdag == "both" else truth
    actual, arrows, adjacency = (
        evaluate(truth, estimate),
        ArrowConfusion(truth, estimate),
        AdjacencyConfusion(truth, estimate),
    )
    assert actual.shd == SHD(truth, estimate).get_shd()
    assert (actual.precision, actual.recall) == (
        arrows.get_arrows_precision(),
        arrows.get_arrows_recall(),
    )
    assert (actual.skeleton_precision, actual.skeleton_recall) == (
        adjacency.get_adj_precision(),
        adjacency.get_adj_recall(),
    )


def test_graph_conversion_rejects_invalid_graphs():
    with pytest.raises(ValueError, match="cycle among X1, X2"):
        to_graph([[0, 1], [1, 0]])
    with pytest.raises(ValueError, match="no single direction: X1 - X2"):
        from_graph(dag2cpdag(to_graph([[0, 0], [1, 0]])))
    with pytest.raises(ValueError, match="1 names for 2"):
        to_graph(np.zeros((2, 2)), ["a"])


def test_fit_obeys_background_knowledge():
    a, b, c, d = map(GraphNode, "abcd")
    knowledge = (
        BackgroundKnowledge()
        .add_node_to_tier(b, 0)
        .add_node_to_tier(a, 1)
        .add_required_by_node(a, d)
    )
    edges = get_edge_set(
        RootScreenLiNGAM(prior_knowledge=knowledge.add_forbidden_by_pattern("c", "d")).fit(
            make_chain()
        )
    )
    assert edges >= {("b", "a"), ("a", "d")}
    assert not edges & {("a", "b"), ("c", "d")}
    assert (
        get_edge_set(RootScreenLiNGAM(prior_knowledge=BackgroundKnowledge()).fit(make_chain()))
        == CHAIN_EDGES
    )
    unnamed_knowledge = BackgroundKnowledge().add_forbidden_by_node(
        GraphNode("X4"), GraphNode("X3")
    )
    assert (3, 2) not in discover(
        make_chain().to_numpy(), background_knowledge=unnamed_knowledge
    ).find_fully_directed()
    with pytest.raises(ValueError, match="unknown variables: z"):
        discover(
            make_chain(),
            background_knowledge=BackgroundKnowledge().add_node_to_tier(GraphNode("z"), 0),
        )


def test_discover_matches_pc_on_gaussian_chain():
    X = make_chain(noise="normal").to_numpy()
    actual, reference = discover(X), pc(X, 0.001, show_progress=False)
    np.testing.assert_array_equal(actual.G.graph, reference.G.graph)
    assert len(actual.find_undirected()) == 6
    assert actual.sepset.shape == reference.sepset.shape
    assert (actual.sepset[0, 1], actual.sepset[0, 2]) == (None, [(1,)])


def test_discover_uses_host_notation_for_each_edge_type():
    table = make_mixed_table().drop(columns="curve")
    truth = GeneralGraph([GraphNode(name) for name in table])
    for first, second, *endpoints in (
        ("dose", "line", Endpoint.TAIL, Endpoint.ARROW),
        ("left", "right", Endpoint.ARROW, Endpoint.ARROW),
        ("first", "second", Endpoint.TAIL, Endpoint.TAIL),
    ):
        truth.add_edge(Edge(truth.get_node(first), truth.get_node(second), *endpoints))
    graph = discover(table).G
    np.testing.assert_array_equal(graph.graph, truth.graph)
    assert SHD(truth, graph).get_shd() == 0
    assert ArrowConfusion(truth, graph).get_arrows_tp() == 3
    assert AdjacencyConfusion(truth, graph).get_adj_tp() == 3


def test_pattern_on_host_names_applies_to_frame():
    knowledge = BackgroundKnowledge().add_forbidden_by_pattern("X4", "X3")
    assert ("a", "b") not in get_edge_set(
        RootScreenLiNGAM(prior_knowledge=knowledge).fit(make_chain())
    )
    with pytest.raises(ValueError, match="match no pair of variables"):
        discover(make_chain(), background_knowledge=knowledge.add_forbidden_by_pattern("y", "z"))


def test_required_edge_overrides_forbidding_pattern():
    knowledge = BackgroundKnowledge().add_forbidden_by_pattern(".*", "X3")
    knowledge.add_required_by_node(GraphNode("X4"), GraphNode("X3"))
    result = discover(make_chain().to_numpy(), background_knowledge=knowledge)
    assert sorted(result.find_fully_directed()) == [(1, 0), (2, 1), (3, 2)]
