"""Root screening as published (score all variables, cut at the largest jump), then verification.

Verification uses two properties of a root under the model. It is uncorrelated with the other roots,
and its pairwise likelihood ratio m is positive against every variable, or linear combination of
variables, with which it is correlated. Dependence is measured by n·r², which is chi-squared under
the null, and the evidence for a direction by n·m, a log likelihood ratio.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask, take_submatrix
from rootscreen_plugin.core.progress import ignore_progress
from rootscreen_plugin.numerics.entropy import FLOAT32, compute_negentropy
from rootscreen_plugin.numerics.jit import compile_kernel
from rootscreen_plugin.numerics.pairs import compute_residual_negentropies, correlate_vectors
from rootscreen_plugin.numerics.regression import MIN_VARIANCE
from rootscreen_plugin.numerics.stepwise import regress_on_neighbours
from rootscreen_plugin.numerics.vectors import compute_rms
from rootscreen_plugin.numerics.workers import ENTROPY_OPERATION_COUNT
from rootscreen_plugin.scores.penalty import compute_search_penalty
from rootscreen_plugin.search.edges.ebic import select_edges_by_ebic
from rootscreen_plugin.search.order.exact import complete_exact_order
from rootscreen_plugin.search.order.initial import find_initial_order
from rootscreen_plugin.search.order.root_scores import compute_root_scores, largest_jump
from rootscreen_plugin.search.problem import Ordering, Problem
from rootscreen_plugin.search.refine.descent import run_descent

_SIGNIFICANT_EVIDENCE = 4.0  # A log likelihood ratio this large has the wrong sign once in e⁴.
_NOISE_FRACTION = 0.05  # Negative evidence up to this fraction of all positive evidence is noise.
_FAMILYWISE_ERROR_RATE = 1e-4  # the probability of declaring any two roots correlated
_JOINT_Z_THRESHOLD = 3  # standard deviations of a sum of chi-squared statistics
_MAX_NEIGHBOURS = 10  # enough for a few parents, besides children and their other parents
# The minimum over many predictions is biased downwards, most for weakly correlated ones, so n·m
# against a prediction is increased by this times 1 - r². No true root needed more in simulations.
_SELECTION_BIAS_OFFSET = 16.0


class ScreeningResult(NamedTuple):
    """The result of screening a table once."""

    scores: Floats
    proposed: Indices  # the variables below the cut, unverified
    roots: Indices  # verified, by ascending score


def find_roots(problem: Problem) -> ScreeningResult:
    """Screen for roots, and verify them against single variables and against predictions."""
    scores, proposed, roots = _screen_pairwise(problem)
    if len(roots) > 1:
        evidence, below_cut = _compute_neighbour_evidence(problem, roots), np.isin(roots, proposed)
        accepted = evidence >= -_SIGNIFICANT_EVIDENCE * below_cut
        accepted[0] |= not accepted.any()
        uncertain = ~below_cut | (evidence < _SIGNIFICANT_EVIDENCE)
        roots = _remove_colliders(problem, roots[accepted], uncertain[accepted])
    return ScreeningResult(scores, proposed, roots)


def screen_once(problem: Problem) -> Ordering:
    """Order the verified roots first, and the other variables by DirectLiNGAM."""
    roots = find_roots(problem).roots
    return complete_exact_order(problem, roots[~problem.constraints.after[roots].any(axis=1)])


def _screen_pairwise(problem: Problem) -> ScreeningResult:
    """Test the variables on both sides of the cut pairwise, by ascending score.

    A variable above the cut has no noise tolerance, and must also be jointly uncorrelated with the
    accepted roots: for d of them, the sum of n·r² has mean d and variance 2d.
    """
    scores, evidence = compute_root_scores(problem)
    proposed = np.array(largest_jump(scores) if problem.n_variables > 1 else [0])
    below_cut = np.isin(np.arange(problem.n_variables), proposed)
    dependence = np.zeros(evidence.shape)
    for n_samples, correlations in zip(problem.group_sizes, problem.correlations, strict=True):
        dependence += n_samples * correlations**2
    threshold = _compute_dependence_threshold(problem, problem.n_variables)
    evidence *= dependence > threshold
    tolerance = _NOISE_FRACTION * np.maximum(evidence, 0).sum(axis=1) * below_cut
    rejected = -evidence.min(axis=1) > _SIGNIFICANT_EVIDENCE + tolerance
    ranking = np.argsort(scores, kind="stable")
    roots: list[int] = []
    for index, candidate in enumerate(ranking):
        statistics = dependence[candidate, roots]
        pair_threshold = _compute_dependence_threshold(problem, len(roots) + 1)
        if rejected[candidate] or (statistics > pair_threshold).any():
            continue
        dof = len(roots) * problem.n_groups
        is_dependent = statistics.sum() > dof + _JOINT_Z_THRESHOLD * math.sqrt(2 * dof) + threshold
        loses_to_earlier = (evidence[candidate, ranking[:index]] < 0).any()
        if below_cut[candidate] or not (is_dependent or loses_to_earlier):
            roots.append(candidate)
    return ScreeningResult(scores, proposed, np.array(roots or ranking[:1], np.int64))


def _compute_dependence_threshold(problem: Problem, n_variables: int) -> float:
    """Return the Bonferroni threshold of n·r² for all pairs of `n_variables` independent variables.

    One pair exceeds x with probability about exp(-x/2) / √(πx/2), and the denominator is near e^1.5
    for the relevant x. Each group adds 2, and r² = 1/2 always counts as correlated.
    """
    log_denominator = 1.5
    bonferroni = 2 * (math.log(n_variables**2 / 2 / _FAMILYWISE_ERROR_RATE) - log_denominator)
    return min(bonferroni, int(problem.bounds[-1]) / 2) + 2 * problem.n_groups


def _compute_neighbour_evidence(problem: Problem, roots: Indices) -> Floats:
    """Return each root's lowest n·m against a prediction from its neighbours.

    If paths cancel, or its parents have common causes, a descendant can pass every pairwise test.
    It fails against the prediction from its parents, which are among its best predictors.
    """
    n_samples = sum(problem.effective_sample_sizes)
    pooled = np.average(problem.correlations, axis=0, weights=problem.group_sizes)
    penalty = compute_search_penalty(n_samples, problem.n_variables)
    neighbours = regress_on_neighbours(pooled, n_samples, penalty, roots, _MAX_NEIGHBOURS) != 0
    evidence = np.zeros(problem.n_variables)

    def fill_evidence(chunk: Indices) -> None:
        for root in chunk:
            evidence[root] = _minimise_evidence(problem, root, np.flatnonzero(neighbours[root]))

    operation_count = _MAX_NEIGHBOURS**2 * 2 * ENTROPY_OPERATION_COUNT * problem.bounds[-1]
    problem.workers.run_batches(fill_evidence, roots, operation_count)
    return evidence[roots]


def _remove_colliders(problem: Problem, roots: Indices, uncertain: Mask) -> Indices:
    """Remove the `uncertain` roots, except the first, that have parents in a sparse graph.

    A variable that its parents nearly determine has m near 0 against their prediction, so only
    sparsity identifies the direction. If the correlations cannot support a graph, none is removed.
    """
    uncertain[0] = False
    if not uncertain.any() or 2 * problem.n_variables > min(problem.distinct_row_counts):
        return roots
    problem = replace(problem, progress=ignore_progress)
    if not (ordering := find_initial_order(problem)):
        return roots
    ordering = run_descent(problem, ordering)
    parents = [select_edges_by_ebic(problem, ordering, g).parents for g in range(problem.n_groups)]
    has_parents = np.any(parents, axis=(0, 2))[roots]
    return np.asarray(roots[~(uncertain & has_parents)])


def _minimise_evidence(problem: Problem, root: int, neighbours: Indices) -> float:
    """Remove `neighbours` greedily while n·m decreases, since children bias the prediction."""
    subsets, min_evidence = np.ones((1, len(neighbours)), bool), np.inf
    while subsets[0].sum() > 1:
        by_group = [
            _compute_subset_evidence(problem, group, root, neighbours, subsets)
            for group in range(problem.n_groups)
        ]
        evidence = np.sum(by_group, axis=0)
        if evidence.min() >= min_evidence:
            break
        min_evidence, kept = float(evidence.min()), subsets[np.argmin(evidence)]
        subsets = kept & ~np.eye(len(kept), dtype=bool)[kept]
    return min_evidence


def _compute_subset_evidence(
    problem: Problem, group: int, root: int, neighbours: Indices, subsets: Mask
) -> Floats:
    """Return the bias-corrected n·m of `root` against its prediction from each row of `subsets`."""
    correlations, values = problem.correlations[group], problem.get_group_values(group)
    gram = take_submatrix(correlations, neighbours) * subsets[:, None] * subsets[:, :, None]
    gram += MIN_VARIANCE * np.eye(len(neighbours))
    root_correlations = correlations[root, neighbours]
    coefficients = np.linalg.solve(gram, (root_correlations * subsets)[..., None])[..., 0]
    evidence = np.empty(len(subsets))
    _fill_direction_evidence(values[root], coefficients @ values[neighbours], evidence)
    return np.asarray(evidence + _SELECTION_BIAS_OFFSET * (1 - coefficients @ root_correlations))


@compile_kernel
def _fill_direction_evidence(x: Floats, comparators: Floats, evidence: Floats) -> None:
    """Write n·m of the standardised `x` against each centred row of `comparators`."""
    x_negentropy = compute_negentropy(x, 1.0, x, 0.0, FLOAT32)
    for k in range(evidence.size):
        y = comparators[k]
        scale = 1 / compute_rms(y)
        correlation = correlate_vectors(x, 1.0, y, scale)
        x_given_y, y_given_x = compute_residual_negentropies(
            x, 1.0, y, scale, correlation, 0.0, FLOAT32
        )
        evidence[k] = x.size * (
            x_negentropy + y_given_x - compute_negentropy(y, scale, y, 0.0, FLOAT32) - x_given_y
        )
