"""Stepwise edge selection by an extended BIC whose penalty adapts to the data."""

import math

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask, take_submatrix
from rootscreen_plugin.core.graph import LinearModel
from rootscreen_plugin.numerics.stepwise import (
    ParentSelection,
    compute_edge_statistics,
    create_selection,
    select_parents,
    select_parents_of_last,
)
from rootscreen_plugin.numerics.triangular import (
    fit_least_squares,
    is_well_conditioned,
    screen_parents,
)
from rootscreen_plugin.numerics.vectors import VARIANCE_EPSILON
from rootscreen_plugin.scores.penalty import (
    MIN_PENALTY,
    compute_adaptive_penalty,
    compute_ebic_penalty,
    compute_search_penalty,
    correct_for_tails,
)
from rootscreen_plugin.search.problem import Ordering, Problem

# An iteration on the R factor resolves 13 digits of variance, so two or three usually suffice.
_MAX_ITERATIONS = 12
_SCREENING_THRESHOLD = 4.0  # a squared t statistic, which one null predecessor in 20 exceeds
_UNDERFIT_Z_THRESHOLD = 4.0  # standard deviations of a chi-squared statistic


def create_parent_selection(problem: Problem, ordering: Ordering, group: int) -> ParentSelection:
    """Create one group's stepwise selection, starting from the parents that `ordering` suggests.

    From an empty start, forward selection would miss parents that mask each other.
    """
    n_samples, rank = problem.effective_sample_sizes[group], np.argsort(ordering.order)
    if ordering.parents:
        parents = ordering.parents[group]
    elif ordering.r_factors:
        # The maximum of p null statistics is about 2 log p, so a few per effect exceed this.
        relaxed_maximum = 2 * math.log(problem.n_variables) - _SCREENING_THRESHOLD
        threshold = max(_SCREENING_THRESHOLD, relaxed_maximum)
        screened = screen_parents(ordering.r_factors[group], n_samples, threshold)
        parents = take_submatrix(screened, rank)
    else:
        parents = np.zeros((problem.n_variables, problem.n_variables), bool)
    allowed, required = problem.constraints.allowed, problem.constraints.required
    correlations = problem.correlations[group]
    return create_selection(correlations, n_samples, allowed, required, rank, parents)


def select_search_parents(problem: Problem, ordering: Ordering, group: int) -> ParentSelection:
    """Select one group's parents at the search penalty."""
    selection = create_parent_selection(problem, ordering, group)
    penalty = compute_search_penalty(selection.n_samples, problem.n_variables)
    select_parents(selection, penalty, problem.workers)
    return selection


def select_edges_by_ebic(problem: Problem, ordering: Ordering, group: int) -> LinearModel:
    """Select one group's edges, and fit their standardised coefficients."""
    if ordering.r_factors and not is_well_conditioned(ordering.r_factors[group]):
        return _select_edges_on_r_factor(problem, ordering.order, ordering.r_factors[group], group)
    selection = select_search_parents(problem, ordering, group)
    penalty = compute_ebic_penalty(selection.n_samples, problem.n_variables)

    def compute_statistics(pairs: Mask, min_statistic: float) -> tuple[Indices, Indices, Floats]:
        effects, causes, statistics = compute_edge_statistics(selection, pairs, min_statistic)
        tail_products = problem.tail_index[group, effects] * problem.tail_index[group, causes]
        return effects, causes, correct_for_tails(statistics, tail_products, selection.n_samples)

    if not problem.is_wide:  # On wide tables, the order search itself inflates weak statistics.
        candidates = selection.allowed & (selection.rank[:, None] > selection.rank)
        _, _, statistics = compute_statistics(candidates, MIN_PENALTY)
        penalty = compute_adaptive_penalty(statistics, int(np.count_nonzero(candidates)), penalty)
    select_parents(selection, penalty, problem.workers)
    effects, causes, statistics = compute_statistics(selection.parents & ~selection.required, 0)
    if (spurious := statistics < penalty).any():  # A few extreme samples could explain these.
        selection.parents[effects[spurious], causes[spurious]] = False
        restricted = selection._replace(allowed=selection.parents.copy())
        select_parents(restricted, penalty, problem.workers, np.unique(effects[spurious]))
    return LinearModel(selection.parents, selection.coefficients)


def _select_edges_on_r_factor(
    problem: Problem, order: Indices, r_factor: Floats, group: int
) -> LinearModel:
    """Select the edges of a nearly singular table, working in positions of `order`.

    Backward steps use the R factor, and forward steps use explicit partial correlations.
    """
    n_samples = problem.effective_sample_sizes[group]
    constraints = problem.constraints.select_variables(order)
    penalty = compute_ebic_penalty(n_samples, problem.n_variables)
    screened = screen_parents(r_factor, n_samples, _SCREENING_THRESHOLD)
    proposed = screened & constraints.allowed | constraints.required
    parents, coefficients = np.zeros_like(proposed), np.zeros(proposed.shape)
    pending = np.ones(problem.n_variables, bool)
    for _ in range(_MAX_ITERATIONS):
        fit = fit_least_squares(
            r_factor, proposed, n_samples, problem.workers, penalty, constraints.required
        )
        parents[pending] = fit.std_errors[pending] > 0  # Only retained parents have one.
        coefficients[pending] = fit.coefficients[pending]
        underfitted = _find_underfitted(
            r_factor, parents, fit.residual_variances, n_samples, penalty
        )
        proposed = np.zeros_like(parents)
        for effect in np.flatnonzero(pending & underfitted):
            candidates = np.flatnonzero((constraints.allowed[effect] & ~parents[effect])[:effect])
            correlations = _compute_partial_correlations(
                r_factor, np.append(candidates, effect), parents[effect]
            )
            proposed[effect, candidates] = select_parents_of_last(correlations, n_samples, penalty)
        pending = np.asarray(proposed.any(axis=1))
        if not pending.any():
            break
        proposed[pending] |= parents[pending]
    rank = np.argsort(order)
    return LinearModel(take_submatrix(parents, rank), take_submatrix(coefficients, rank))


def _find_underfitted(
    r_factor: Floats, parents: Mask, residual_variances: Floats, n_samples: int, penalty: float
) -> Mask:
    """Flag the variables whose omitted predecessors explain more than noise plus one edge.

    If d of k predecessors are omitted and none of them is a parent, then
    (n - k)(variance given the parents / variance given all - 1) is chi-squared, with mean d and
    variance 2d.
    """
    n_predecessors = np.arange(len(r_factor))
    n_omitted = n_predecessors - np.count_nonzero(parents, axis=1)
    excess_variance = residual_variances / (r_factor.diagonal() ** 2 + VARIANCE_EPSILON) - 1
    statistics = np.maximum(n_samples - n_predecessors, 1) * excess_variance
    thresholds = n_omitted + _UNDERFIT_Z_THRESHOLD * np.sqrt(2 * n_omitted) + penalty
    return np.asarray(statistics > thresholds)


def _compute_partial_correlations(r_factor: Floats, variables: Indices, given: Mask) -> Floats:
    """Correlate the residuals of the ascending `variables` on `given`, which precede the last."""
    rows = r_factor[: variables[-1] + 1]
    basis, residuals = np.linalg.qr(rows[:, given])[0], rows[:, variables]
    for _ in range(2):  # The second pass removes the rounding error of the first.
        residuals -= basis @ (basis.T @ residuals)
    residuals /= np.sqrt(np.einsum("ij,ij->j", residuals, residuals) + VARIANCE_EPSILON)
    return np.asarray(residuals.T @ residuals)
