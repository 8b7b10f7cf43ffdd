import numpy as np

from rootscreen_plugin import simulate
from rootscreen_plugin.search.order.ranking import rank_by_pairwise_ratios


def test_rank_by_pairwise_ratios_orients_most_edges_of_wide_table(make_problem):
    truth = simulate("random", 400, 300, edge_probability=0.008, errors="mixed", seed=0)
    rank = np.argsort(rank_by_pairwise_ratios(make_problem(truth.data)).order)
    effects, causes = truth.graph_.get_edge_indices()
    assert np.mean(rank[effects] > rank[causes]) > 0.85
