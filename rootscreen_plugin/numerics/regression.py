"""A least-squares regression with cheap addition and removal of predictors.

It maintains an orthonormal basis q of the predictors, so each update costs predictors × variables,
and the effect of adding or removing any one variable is always available. With target y:

    variance[j]                  = 1 - Σ (q·x_j)²
    covariance[j]                = x_j·y - Σ (q·x_j)(q·y)
    coefficient of a             = dual[a]·projection
    variance increase without a  = coefficient² / |dual[a]|²
"""

import math
from typing import Any, NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.numerics.jit import compile_inner
from rootscreen_plugin.numerics.vectors import (
    add_multiple,
    add_rows,
    compute_dot,
    scale_in_place,
    set_multiple,
)

# A correlation matrix cannot resolve a smaller fraction of a variable's variance.
MIN_VARIANCE = 1e-13

_STATE_DTYPE = np.dtype((np.record, [("target", np.int64), ("n_predictors", np.int64)]))


class IncrementalRegression(NamedTuple):
    """The regression of one target. Kernels update it in place."""

    correlations: Floats
    state: Any  # a mutable record of `target` and `n_predictors`; tuple fields are immutable
    predictors: Indices  # [slot]: the predictor's variable index
    slots: Indices  # arange(capacity), because kernels cannot allocate it
    coordinates: Floats  # [basis vector, variable]
    dual: Floats  # [slot, basis vector]: the inverse of the predictors' coordinates
    projection: Floats  # [basis vector]: the target's coordinates
    variance: Floats  # of each variable, given the predictors
    covariance: Floats  # of each variable with the target, given the predictors
    slot_scratch: Floats  # [slot]; an update overwrites it
    variable_scratch: Floats  # [variable]; an update overwrites it


def create_regression(correlations: Floats, capacity: int) -> IncrementalRegression:
    """Allocate a regression for up to `capacity` predictors."""
    n_variables = len(correlations)
    return IncrementalRegression(
        correlations,
        state=np.zeros(1, _STATE_DTYPE)[0],
        predictors=np.empty(capacity, np.int64),
        slots=np.arange(capacity),
        coordinates=np.empty((capacity, n_variables)),
        dual=np.empty((capacity, capacity)),
        projection=np.empty(capacity),
        variance=np.empty(n_variables),
        covariance=np.empty(n_variables),
        slot_scratch=np.empty(capacity),
        variable_scratch=np.empty(n_variables),
    )


@compile_inner
def reset_regression(fit: IncrementalRegression, target: int, predictors: Mask) -> None:
    """Regress `target` on `predictors`, skipping those that earlier predictors determine."""
    fit.state.target, fit.state.n_predictors = target, 0
    for j in range(fit.variance.size):
        fit.variance[j] = 1.0
    set_multiple(fit.covariance, 1.0, fit.correlations[target])
    for j in range(predictors.size):
        if predictors[j] and can_add_predictor(fit, j):
            add_predictor(fit, j)


@compile_inner
def load_coordinates(fit: IncrementalRegression, lower: Floats, predictors: Indices) -> None:
    """Initialise `fit` from the lower triangular coordinates of `predictors`, then the target.

    `fit` must have one variable, the target, so predictors can be removed but not added. The
    target is scaled to a residual variance of 1, so that MIN_VARIANCE never clips it.
    """
    size = predictors.size
    fit.state.target, fit.state.n_predictors = 0, size
    fit.variance[0] = fit.covariance[0] = 1.0
    for b in range(size):
        for a in range(b):
            fit.dual[a, b] = -compute_dot(lower[b, a:b], fit.dual[a, a:b]) / lower[b, b]
            fit.dual[b, a] = 0.0
        fit.dual[b, b], fit.predictors[b] = 1 / lower[b, b], predictors[b]
        fit.projection[b] = fit.coordinates[b, 0] = lower[size, b] / lower[size, size]


@compile_inner
def can_add_predictor(fit: IncrementalRegression, variable: int) -> bool:
    """Return whether `fit` has spare capacity and its predictors do not determine `variable`."""
    return bool(
        fit.variance[variable] > MIN_VARIANCE and fit.state.n_predictors < fit.predictors.size
    )


@compile_inner
def _update_moments(fit: IncrementalRegression, row: Floats, sign: float) -> None:
    """Update variances and covariances for an added (`sign` -1) or removed (+1) basis vector."""
    variance, covariance = fit.variance, fit.covariance
    target_coordinate = sign * row[fit.state.target]
    for j in range(row.size):
        variance[j] += sign * row[j] * row[j]
        covariance[j] += target_coordinate * row[j]


@compile_inner
def add_predictor(fit: IncrementalRegression, variable: int) -> None:
    """Extend the basis by the standardised residual of `variable`: one Cholesky step."""
    size = fit.state.n_predictors
    row, multipliers = fit.coordinates[size], fit.slot_scratch[:size]
    scale = 1 / math.sqrt(fit.variance[variable])
    set_multiple(row, scale, fit.correlations[variable])
    for a in range(size):
        multipliers[a] = -scale * fit.coordinates[a, variable]
    add_rows(row, multipliers, fit.coordinates, fit.slots[:size])
    for a in range(size):
        fit.dual[a, size] = compute_dot(multipliers, fit.dual[a])
        fit.dual[size, a] = 0.0
    fit.dual[size, size] = scale
    fit.projection[size] = row[fit.state.target]
    fit.predictors[size] = variable
    fit.state.n_predictors = size + 1
    _update_moments(fit, row, -1.0)
    fit.variance[variable] = 0.0


@compile_inner
def remove_predictor(fit: IncrementalRegression, slot: int) -> None:
    """Remove the predictor in `slot`, and move the last predictor into that slot.

    A Householder reflection, I - v·vᵀ, makes the last basis vector orthogonal to all other
    predictors. That vector is then dropped.
    """
    size = fit.state.n_predictors
    last, dual, v, v_coordinates = size - 1, fit.dual, fit.slot_scratch[:size], fit.variable_scratch
    set_multiple(v, 1.0, dual[slot])
    v[last] += math.copysign(math.sqrt(compute_dot(v, v)), v[last])
    scale_in_place(v, math.sqrt(2 / compute_dot(v, v)))
    set_multiple(dual[slot, :size], 1.0, dual[last])
    for a in range(last):
        add_multiple(dual[a, :size], -compute_dot(v, dual[a]), v)
    add_multiple(fit.projection[:size], -compute_dot(v, fit.projection), v)
    set_multiple(v_coordinates, v[0], fit.coordinates[0])
    add_rows(v_coordinates, v[1:], fit.coordinates, fit.slots[1:size])
    for a in range(size):
        add_multiple(fit.coordinates[a], -v[a], v_coordinates)
    fit.predictors[slot] = fit.predictors[last]
    fit.state.n_predictors = last
    _update_moments(fit, fit.coordinates[last], 1.0)


@compile_inner
def get_coefficient(fit: IncrementalRegression, slot: int) -> float:
    """Return the least-squares coefficient of the predictor in `slot`."""
    return compute_dot(fit.dual[slot, : fit.state.n_predictors], fit.projection)


@compile_inner
def get_residual_variance(fit: IncrementalRegression) -> float:
    """Return the target's residual variance, clipped at MIN_VARIANCE."""
    return float(max(fit.variance[fit.state.target], MIN_VARIANCE))
