"""lingam's edge selection: an adaptive lasso tuned by BIC, then least squares on its support.

The lasso path is computed by least angle regression on the correlation matrix. Its stopping rules
are those of scikit-learn's LassoLarsIC, which lingam calls.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from rootscreen_plugin.core.arrays import Floats, Indices, Mask, take_submatrix
from rootscreen_plugin.core.graph import LinearModel
from rootscreen_plugin.numerics import regression
from rootscreen_plugin.numerics.jit import compile_inner, compile_kernel
from rootscreen_plugin.numerics.regression import IncrementalRegression, create_regression
from rootscreen_plugin.numerics.triangular import fit_least_squares, regress_on_predecessors
from rootscreen_plugin.numerics.vectors import VARIANCE_EPSILON, add_multiple, compute_dot
from rootscreen_plugin.search.problem import Ordering, Problem

_MIN_ALPHA = float(np.finfo(np.float32).eps)  # where scikit-learn's path ends
_MAX_STEPS = 500  # scikit-learn's max_iter
# The path ends once even a perfect fit with this many fewer predictors could not lower the BIC.
_MAX_LATE_REMOVALS = 5
_TYPICAL_ACTIVE_FRACTION = 0.15  # of the variables on a path; only for load balancing


class _PathState(NamedTuple):
    """A point on one variable's lasso path."""

    coefficients: Floats
    covariance: Floats  # of each variable with the residual
    slope: Floats  # the rate at which `covariance` decreases along `direction`
    direction: Floats  # in the regression's orthonormal basis
    can_enter: Mask


def select_edges_by_lasso(problem: Problem, ordering: Ordering, group: int) -> LinearModel:
    """Select one group's edges, and fit their standardised coefficients."""
    assert ordering.r_factors is not None
    r_factor, n_samples = ordering.r_factors[group], problem.group_sizes[group]
    constraints = problem.constraints.select_variables(ordering.order)
    correlations = take_submatrix(problem.correlations[group], ordering.order)
    candidates = np.tril(constraints.allowed, -1)
    weights, noise_variances = _fit_full_regressions(r_factor, candidates)
    noise_variances *= n_samples / (n_samples - candidates.sum(axis=1) - 1)
    parents = np.zeros(candidates.shape, bool)

    def trace_paths(effects: Indices) -> None:
        for effect in effects:
            size = effect + 1
            _trace_path(
                create_regression(correlations[:size, :size].copy(), min(effect, _MAX_STEPS)),
                weights[effect, :size],
                noise_variances[effect],
                n_samples,
                _PathState(
                    coefficients=np.zeros(size),
                    covariance=np.zeros(size),
                    slope=np.zeros(size),
                    direction=np.zeros(size),
                    can_enter=np.zeros(size, bool),
                ),
                parents[effect, :size],
            )

    operation_count = problem.n_variables * (_TYPICAL_ACTIVE_FRACTION * problem.n_variables) ** 2
    effects = np.flatnonzero(candidates.any(axis=1))
    problem.workers.run_batches(trace_paths, effects, operation_count)
    parents |= np.tril(constraints.required, -1)
    coefficients = fit_least_squares(r_factor, parents, n_samples, problem.workers).coefficients
    rank = np.argsort(ordering.order)
    return LinearModel(take_submatrix(parents, rank), take_submatrix(coefficients, rank))


def _fit_full_regressions(r_factor: Floats, candidates: Mask) -> tuple[Floats, Floats]:
    """Return the absolute coefficients on all `candidates`, and the residual variances."""
    std = r_factor.diagonal().copy()
    weights = np.abs(np.tril(regress_on_predecessors(r_factor), -1) * std[:, None], order="C")
    for effect in np.flatnonzero(candidates.sum(axis=1) < np.arange(len(r_factor))):
        causes = np.flatnonzero(candidates[effect])
        subset_r = qr(r_factor[: effect + 1, [*causes, effect]], mode="r")[0][: len(causes) + 1]
        std[effect], weights[effect] = subset_r[-1, -1], 0
        weights[effect, causes] = np.abs(regress_on_predecessors(subset_r)[-1, :-1] * std[effect])
    return weights, std**2 + VARIANCE_EPSILON


@compile_inner
def _update_direction(fit: IncrementalRegression, weights: Floats, path: _PathState) -> None:
    """Set the direction along which each active weighted covariance decreases at rate 1."""
    direction = path.direction[: fit.state.n_predictors]
    direction[:] = 0.0
    path.slope[:] = 0.0
    for slot in range(direction.size):
        j = fit.predictors[slot]
        add_multiple(direction, math.copysign(1 / weights[j], path.covariance[j]), fit.dual[slot])
    for slot in range(direction.size):
        add_multiple(path.slope, direction[slot], fit.coordinates[slot])


@compile_inner
def _find_next_entry(
    weights: Floats, path: _PathState, alpha: float, last_removed: int
) -> tuple[float, int]:
    """Return the decrease in `alpha` at which a variable enters, and that variable or -1.

    A variable enters when its weighted covariance reaches `alpha`. That of `last_removed` starts
    at `alpha`, so it can enter only with the opposite sign.
    """
    step, entering = alpha, -1
    for j in range(weights.size - 1):
        if path.can_enter[j]:
            for sign in (1.0, -1.0):
                rate = 1 - sign * weights[j] * path.slope[j]
                gap = alpha - sign * weights[j] * path.covariance[j]
                if 0 < gap < step * rate and (j != last_removed or sign * path.covariance[j] < 0):
                    step, entering = gap / rate, j
    return step, entering


@compile_kernel
def _trace_path(
    fit: IncrementalRegression,
    weights: Floats,
    noise_variance: float,
    n_samples: int,
    path: _PathState,
    support: Mask,
) -> None:
    """Follow the last variable's path, and write the support with the lowest BIC to `support`.

    `weights` are the adaptive weights, 0 for an excluded variable. The BIC is
    n·(residual variance) / noise_variance + log n·(predictors). Its first term is never below that
    of the full regression, `min_deviance`.
    """
    target, coefficients, covariance = weights.size - 1, path.coefficients, path.covariance
    regression.reset_regression(fit, target, support[:0])
    entering, alpha = -1, 0.0
    for j in range(target):
        covariance[j], path.can_enter[j] = fit.covariance[j], weights[j] > 0
        if abs(covariance[j]) * weights[j] > alpha:
            entering, alpha = j, abs(covariance[j]) * weights[j]
    penalty = math.log(n_samples)
    best_bic, last_removed = n_samples / noise_variance, -1
    min_deviance = n_samples - 1.0 - target
    for _ in range(_MAX_STEPS):
        min_bic = min_deviance + penalty * (fit.state.n_predictors - _MAX_LATE_REMOVALS)
        if alpha <= _MIN_ALPHA or min_bic > best_bic:
            return
        if entering >= 0:
            path.can_enter[entering] = False
            if regression.can_add_predictor(fit, entering):
                regression.add_predictor(fit, entering)
        _update_direction(fit, weights, path)
        step, entering = _find_next_entry(weights, path, alpha, last_removed)
        leaving_slot = -1
        direction, rates = path.direction[: fit.state.n_predictors], fit.slot_scratch
        for slot in range(direction.size):
            rates[slot] = compute_dot(direction, fit.dual[slot])
            step_to_zero = -coefficients[fit.predictors[slot]] / rates[slot]
            if 0 < step_to_zero < step:
                step, entering, leaving_slot = step_to_zero, -1, slot
        for slot in range(direction.size):
            coefficients[fit.predictors[slot]] += step * rates[slot]
        add_multiple(covariance, -step, path.slope)
        alpha -= step
        variance = fit.variance[target] + alpha * alpha * compute_dot(direction, direction)
        last_removed = fit.predictors[leaving_slot] if leaving_slot >= 0 else -1
        if leaving_slot >= 0:
            coefficients[last_removed], path.can_enter[last_removed] = 0.0, True
            regression.remove_predictor(fit, leaving_slot)
        bic = n_samples * variance / noise_variance + penalty * fit.state.n_predictors
        if bic < best_bic:
            best_bic = bic
            for j in range(target):
                support[j] = coefficients[j] != 0
