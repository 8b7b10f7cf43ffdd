"""Problems and orderings for the tests of single search stages."""

import numpy as np

from rootscreen_plugin.core.arrays import take_submatrix
from rootscreen_plugin.numerics.triangular import compute_r_factor
from rootscreen_plugin.search.problem import Ordering


def count_backward_edges(truth, order):
    return np.count_nonzero(np.triu(take_submatrix(truth.adjacency_matrix_, order)))


def create_true_ordering(problem, truth):
    order = np.array(truth.causal_order_)
    return Ordering(order, [compute_r_factor(problem.values, problem.correlations[0], order)])
