"""Forward-backward selection of each variable's parents, on the correlation matrix.

With r² the squared partial correlation of an edge given the effect's k other parents, the edge is
kept if its likelihood ratio statistic, -(n - k - 2.5) log(1 - r²), exceeds the penalty. Only
selected parents enter a regression, so there may be more variables than samples.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.numerics import regression
from rootscreen_plugin.numerics.jit import compile_inline, compile_inner, compile_kernel
from rootscreen_plugin.numerics.regression import MIN_VARIANCE, IncrementalRegression
from rootscreen_plugin.numerics.vectors import compute_dot, find_argmax
from rootscreen_plugin.numerics.workers import Workers

# Makes the statistic chi-squared in small samples: 1 for the mean, and 3/2 for a pair of variables.
_BARTLETT_CORRECTION = 2.5
# Every iteration lowers the penalised cost, so only rounding error could cause a cycle.
_MAX_ITERATIONS = 50
# The typical number of parents tried beyond the initial ones; for the operation count.
_EXPECTED_ADDITIONS = 4


class ParentSelection(NamedTuple):
    """The current parents in one group of samples. Matrices are indexed [effect, cause]."""

    correlations: Floats
    n_samples: int
    allowed: Mask
    required: Mask
    rank: Indices  # each variable's index in the causal order
    parents: Mask
    coefficients: Floats
    partial_r2: Floats  # squared partial correlation given the effect's other parents


def create_selection(
    correlations: Floats,
    n_samples: int,
    allowed: Mask,
    required: Mask,
    rank: Indices,
    initial_parents: Mask,
) -> ParentSelection:
    """Create a selection from the `initial_parents` that the constraints and `rank` permit."""
    is_predecessor = rank[:, None] > rank
    return ParentSelection(
        correlations,
        n_samples,
        allowed,
        required,
        rank,
        parents=np.ascontiguousarray((initial_parents & allowed | required) & is_predecessor),
        coefficients=np.zeros(initial_parents.shape),
        partial_r2=np.zeros(initial_parents.shape),
    )


def create_workspace(
    selection: ParentSelection, max_parents: int | None = None
) -> IncrementalRegression:
    """Allocate a regression for as many parents as the sample size supports, up to `max_parents`.

    With many candidates the capacity is below n / 2, because so many parents can fit any target.
    """
    n_variables, n_samples = len(selection.rank), selection.n_samples
    capacity = min(n_variables - 1, int(n_samples - _BARTLETT_CORRECTION))
    if 2 * n_variables > n_samples:
        capacity = min(capacity, n_samples // 2 - 1)
    return regression.create_regression(
        selection.correlations, max(0, min(capacity, max_parents or capacity))
    )


def select_parents(
    selection: ParentSelection, penalty: float, workers: Workers, effects: Indices | None = None
) -> None:
    """Update the parents of `effects`, by default all variables, to a local optimum."""
    n_variables = len(selection.rank)
    expected_sizes = _EXPECTED_ADDITIONS + selection.parents.sum(axis=1)
    workers.run_batches(
        lambda chunk: _select_each(selection, create_workspace(selection), chunk, penalty),
        np.arange(n_variables) if effects is None else effects,
        n_variables * float(np.mean(expected_sizes**2)),
    )


def _select_neighbours(
    correlations: Floats,
    n_samples: int,
    penalty: float,
    variables: Iterable[int],
    max_neighbours: int | None = None,
) -> ParentSelection:
    """Select predictors for each of `variables` among all others, with no causal order."""
    no_edges, rank = np.zeros(correlations.shape, bool), np.zeros(len(correlations), np.int64)
    selection = create_selection(correlations, n_samples, ~no_edges, no_edges, rank, no_edges)
    fit = create_workspace(selection, max_neighbours)
    for variable in variables:
        rank[variable] = 1
        _select_each(selection, fit, np.array([variable]), penalty)
        rank[variable] = 0
    return selection


def regress_on_neighbours(
    correlations: Floats,
    n_samples: int,
    penalty: float,
    variables: Iterable[int] | None = None,
    max_neighbours: int | None = None,
) -> Floats:
    """Regress each of `variables`, by default all, on a selection of the other variables.

    Returns the sparse coefficients, indexed [target, predictor].
    """
    targets = range(len(correlations)) if variables is None else variables
    return _select_neighbours(
        correlations, n_samples, penalty, targets, max_neighbours
    ).coefficients


def select_parents_of_last(correlations: Floats, n_samples: int, penalty: float) -> Mask:
    """Return the mask (n_variables - 1,) of the parents selected for the last variable."""
    last = len(correlations) - 1
    return _select_neighbours(correlations, n_samples, penalty, [last]).parents[last, :last]


def compute_edge_statistics(
    selection: ParentSelection, pairs: Mask, min_statistic: float
) -> tuple[Indices, Indices, Floats]:
    """Return effects, causes and likelihood ratio statistics of the `pairs` [effect, cause].

    Pairs whose partial correlation is too small to reach `min_statistic` are omitted.
    """
    min_r2 = 1 - math.exp(-min_statistic / selection.n_samples)
    effects, causes = np.nonzero(pairs & (selection.partial_r2 > min_r2))
    n_other_parents = selection.parents.sum(axis=1)[effects] - 1
    partial_r2 = np.minimum(selection.partial_r2[effects, causes], 1 - MIN_VARIANCE)
    dof = selection.n_samples - n_other_parents - _BARTLETT_CORRECTION
    return effects, causes, -dof * np.log1p(-partial_r2)


@compile_kernel
def _select_each(
    selection: ParentSelection, fit: IncrementalRegression, effects: Indices, penalty: float
) -> None:
    for effect in effects:
        regression.reset_regression(fit, effect, selection.parents[effect])
        select_stepwise(selection, fit, penalty)
        store_parents(selection, fit)


@compile_inner
def compute_residual_dof(n_samples: int, n_other_parents: int) -> float:
    """Compute the multiplier of -log(1 - r²) in an edge's statistic, clipped to be positive."""
    return max(n_samples - n_other_parents - _BARTLETT_CORRECTION, 0.5)


@compile_inner
def compute_r2_threshold(n_samples: int, n_other_parents: int, penalty: float) -> float:
    """Compute the partial r² at which an edge's statistic equals `penalty`."""
    return 1 - math.exp(-penalty / compute_residual_dof(n_samples, n_other_parents))


@compile_inner
def select_stepwise(selection: ParentSelection, fit: IncrementalRegression, penalty: float) -> None:
    """Alternate forward and backward selection on `fit` until neither lowers the cost."""
    for _ in range(_MAX_ITERATIONS):
        _add_strong_parents(selection, fit, penalty)
        n_before_removal = fit.state.n_predictors
        remove_weak_parents(fit, selection.required[fit.state.target], selection.n_samples, penalty)
        if fit.state.n_predictors == n_before_removal:
            return


@compile_inline
def _add_strong_parents(
    selection: ParentSelection, fit: IncrementalRegression, penalty: float
) -> None:
    """Add the best allowed predecessor while its statistic exceeds `penalty`."""
    effect, partial_r2 = fit.state.target, fit.variable_scratch
    rank, allowed, effect_rank = selection.rank, selection.allowed[effect], selection.rank[effect]
    while fit.state.n_predictors < fit.predictors.size:
        _compute_candidate_r2(fit, partial_r2)
        for j in range(partial_r2.size):
            partial_r2[j] *= allowed[j] & (rank[j] < effect_rank)
        best = find_argmax(partial_r2)
        if partial_r2[best] <= compute_r2_threshold(
            selection.n_samples, fit.state.n_predictors, penalty
        ):
            return
        regression.add_predictor(fit, best)


@compile_inner
def remove_weak_parents(
    fit: IncrementalRegression, required: Mask, n_samples: int, penalty: float
) -> None:
    """Remove the weakest parent that is not `required` while its statistic is below `penalty`."""
    while fit.state.n_predictors > 0:
        size, residual_variance = fit.state.n_predictors, regression.get_residual_variance(fit)
        weakest, min_r2 = -1, compute_r2_threshold(n_samples, size - 1, penalty)
        for slot in range(size):
            r2 = _compute_predictor_r2(fit.dual[slot, :size], fit.projection, residual_variance)
            if r2 < min_r2 and not required[fit.predictors[slot]]:
                weakest, min_r2 = slot, r2
        if weakest < 0:
            return
        regression.remove_predictor(fit, weakest)


@compile_inner
def _compute_candidate_r2(fit: IncrementalRegression, out: Floats) -> None:
    """Write each variable's partial r² with the target, or 0 if the predictors determine it."""
    variance, covariance = fit.variance, fit.covariance
    residual_variance = regression.get_residual_variance(fit)
    for j in range(out.size):
        r2 = covariance[j] * covariance[j] / (max(variance[j], MIN_VARIANCE) * residual_variance)
        out[j] = r2 if variance[j] > MIN_VARIANCE else 0.0


@compile_inner
def _compute_predictor_r2(dual_row: Floats, projection: Floats, residual_variance: float) -> float:
    """Compute the partial r² of the predictor with this row of `dual`, given the others."""
    coefficient = compute_dot(dual_row, projection)
    variance_increase = coefficient * coefficient / compute_dot(dual_row, dual_row)
    return variance_increase / (variance_increase + residual_variance)


@compile_inner
def store_parents(selection: ParentSelection, fit: IncrementalRegression) -> None:
    """Write the target's parents, coefficients and partial r² into `selection`."""
    effect, size = fit.state.target, fit.state.n_predictors
    parents, coefficients = selection.parents[effect], selection.coefficients[effect]
    r2, residual_variance = selection.partial_r2[effect], regression.get_residual_variance(fit)
    _compute_candidate_r2(fit, r2)
    for j in range(parents.size):
        parents[j], coefficients[j] = False, 0.0
    for slot in range(size):
        cause = fit.predictors[slot]
        parents[cause], coefficients[cause] = True, regression.get_coefficient(fit, slot)
        r2[cause] = _compute_predictor_r2(fit.dual[slot, :size], fit.projection, residual_variance)
