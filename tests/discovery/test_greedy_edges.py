import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rootscreen_plugin.discovery.greedy_edges import add_edges_greedily


@given(st.integers(0, 10**6))
def test_add_edges_greedily_skips_only_edges_that_complete_forbidden_paths(seed):
    rng = np.random.default_rng(seed)
    effects, causes = np.nonzero(np.tril(rng.random((8, 8)) < 0.5, -1))
    forbidden_paths = rng.random((8, 8)) < 0.15
    expected = nx.empty_graph(8, nx.DiGraph)
    for effect, cause in zip(effects, causes, strict=True):
        expected.add_edge(cause, effect)
        if any(forbidden_paths[b, a] for a, b in nx.transitive_closure_dag(expected).edges):
            expected.remove_edge(cause, effect)
    parents = add_edges_greedily(effects, causes, 8, forbidden_paths)
    np.testing.assert_array_equal(parents, nx.to_numpy_array(expected).T)
