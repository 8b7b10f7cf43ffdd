"""An approximate order for high-dimensional tables, from the ratios of strongly correlated pairs.

Each pairwise likelihood ratio suggests that its effect lies one level below its cause. The depths d
minimise Σ w (d_effect − d_cause − 1)², a sparse least-squares problem (Massey's ranking).
"""

import math

import numpy as np
from scipy.sparse import coo_matrix, identity
from scipy.sparse.csgraph import laplacian
from scipy.sparse.linalg import cg

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.numerics.gram_schmidt import GramSchmidtState, create_gram_schmidt_state
from rootscreen_plugin.numerics.jit import compile_kernel
from rootscreen_plugin.numerics.ratios import compute_pooled_ratio
from rootscreen_plugin.numerics.workers import ENTROPY_OPERATION_COUNT
from rootscreen_plugin.search.problem import Ordering, Problem

_MAX_COMPARATORS = 16  # per variable; 8 and 24 were equally accurate
_EVIDENCE_SCALE = 8.0  # the log likelihood ratio at which the weight of a pair saturates
# Shrinks each depth towards -J. That orders uncompared variables, as roots are the least Gaussian.
_RIDGE_PENALTY = 1e-4
_N_REFINEMENTS = 3  # Each gains five digits, so that column order cannot affect close depths.


def rank_by_pairwise_ratios(problem: Problem) -> Ordering:
    """Order the variables by their least-squares depths."""
    n_variables, n_samples = problem.values.shape
    state = create_gram_schmidt_state(problem.values, problem.bounds, problem.workers)
    first, second, dependence = _find_correlated_pairs(problem)
    evidence = np.zeros(len(first))
    problem.workers.run_batches(
        lambda chunk: _fill_pair_evidence(state, first, second, chunk, evidence),
        np.arange(len(first)),
        2 * ENTROPY_OPERATION_COUNT * n_samples,
    )
    steps = np.tanh(evidence / _EVIDENCE_SCALE) * dependence / n_samples
    weights = coo_matrix((np.abs(steps), (first, second)), (n_variables, n_variables))
    system = laplacian(weights + weights.T) + _RIDGE_PENALTY * identity(n_variables)
    net_steps = np.bincount(second, steps, n_variables) - np.bincount(first, steps, n_variables)
    targets = net_steps - _RIDGE_PENALTY * state.negentropy.mean(axis=0)
    depths = np.zeros(n_variables)
    for _ in range(_N_REFINEMENTS):
        depths += cg(system, targets - system @ depths, atol=0)[0]
    return Ordering(problem.constraints.enforce_precedence(np.argsort(depths, kind="stable")))


def _find_correlated_pairs(problem: Problem) -> tuple[Indices, Indices, Floats]:
    """Return each variable's most significant pairs: the variable, the comparator and n·r²."""
    threshold, pairs = 2 * (math.log(problem.n_variables) + problem.n_groups), []
    for i in range(problem.n_variables):
        dependence = np.dot(
            problem.group_sizes, [matrix[i] ** 2 for matrix in problem.correlations]
        )
        dependence[i] = 0
        significant = np.flatnonzero(dependence > threshold)
        comparators = significant[np.argsort(-dependence[significant])[:_MAX_COMPARATORS]]
        pairs.append((np.full(len(comparators), i), comparators, dependence[comparators]))
    first, second, dependence = map(np.concatenate, zip(*pairs, strict=True))
    return first, second, dependence


@compile_kernel
def _fill_pair_evidence(
    state: GramSchmidtState, first: Indices, second: Indices, pairs: Indices, evidence: Floats
) -> None:
    for k in pairs:
        evidence[k] = compute_pooled_ratio(state, first[k], second[k], False)
