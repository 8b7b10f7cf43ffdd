import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from helpers.kernel_inputs import SEEDS
from rootscreen_plugin import simulate
from rootscreen_plugin.core import paths


@given(SEEDS, st.integers(1, 30))
def test_orders_and_ancestors_match_networkx(seed, n_variables):
    parents = simulate("random", n_variables, 5, seed=seed).adjacency_matrix_ != 0
    graph = nx.DiGraph(parents.T)
    closure = nx.to_numpy_array(nx.transitive_closure_dag(graph), range(n_variables), dtype=bool).T
    for order in paths.sort_topologically(parents), paths.sort_depth_first(parents):
        assert sorted(order) == list(range(n_variables))
        assert not np.triu(parents[np.ix_(order, order)]).any()
        np.testing.assert_array_equal(paths.compute_ancestor_matrix(parents, order), closure)
    reduction = parents & ~paths.compute_indirect_ancestors(parents, order)
    assert set(nx.DiGraph(reduction.T).edges) == set(nx.transitive_reduction(graph).edges)
