"""Least squares on a triangular factor R, which keeps the precision that a Gram matrix loses.

All arrays are indexed by position in the causal order.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr

from rootscreen_plugin.core.arrays import Floats, Indices, Mask, allocate_aligned, take_submatrix
from rootscreen_plugin.numerics.jit import compile_inline, compile_inner, compile_kernel
from rootscreen_plugin.numerics.regression import (
    IncrementalRegression,
    create_regression,
    load_coordinates,
)
from rootscreen_plugin.numerics.stepwise import remove_weak_parents
from rootscreen_plugin.numerics.vectors import (
    VARIANCE_EPSILON,
    add_multiple,
    compute_dot,
    round_up,
    scale_in_place,
    set_multiple,
)
from rootscreen_plugin.numerics.workers import Workers

# The smallest residual std, relative to its variable's, that a correlation matrix resolves.
MIN_RESOLVED_STD = 1e-5
_SIMD_STEP = 32  # elements per SIMD iteration; zero padding costs less than a scalar remainder


def is_well_conditioned(r_factor: Floats) -> bool:
    """Return whether the correlation matrix resolves every variable's residual."""
    return bool(np.abs(r_factor.diagonal()).min() > MIN_RESOLVED_STD)


def compute_numerical_rank(correlations: Floats, min_variance: float = -1) -> int:
    """Count the pivoted Cholesky steps whose residual variance exceeds `min_variance`.

    A negative `min_variance` selects LAPACK's tolerance for rounding error.
    """
    return int(lapack.dpstrf(correlations.T, tol=min_variance)[2])


def compute_r_factor(values: Floats, correlations: Floats, order: Indices) -> Floats:
    """Compute the upper triangular R with RᵀR the correlations in `order`.

    If they are ill-conditioned, R comes from a QR decomposition of `values` [variable, sample],
    and has min(n_samples, n_variables) rows.
    """
    r_factor, failed = lapack.dpotrf(take_submatrix(correlations, order).T)
    if not failed and r_factor.diagonal().min() ** 2 > MIN_RESOLVED_STD:
        return np.asarray(r_factor)
    r_factor = qr(values[order].T, mode="raw", overwrite_a=True, check_finite=False)[1]
    return np.asarray(r_factor / math.sqrt(values.shape[1]))


def regress_on_predecessors(r_factor: Floats) -> Floats:
    """Compute R⁻ᵀ, whose row k maps the variables to the k-th standardised residual."""
    regularised, pivots = np.array(r_factor, order="F"), r_factor.diagonal()
    np.fill_diagonal(
        regularised, np.where(pivots**2 > VARIANCE_EPSILON, pivots, math.sqrt(VARIANCE_EPSILON))
    )
    return np.asarray(lapack.dtrtri(regularised, overwrite_c=1)[0].T)


def screen_parents(r_factor: Floats, n_samples: int, min_statistic: float) -> Mask:
    """Mask the predecessors whose t², in a regression on all of them, exceeds `min_statistic`.

    With W from `regress_on_predecessors`, t² = (n - k - 1) W[k, j]² / Σ over i < k of W[i, j]².
    """
    squares = regress_on_predecessors(r_factor) ** 2
    thresholds = np.cumsum(squares[:-1], axis=0)
    thresholds *= min_statistic / np.maximum(n_samples - np.arange(2, len(squares) + 1)[:, None], 1)
    candidates = np.zeros(r_factor.shape, bool)
    candidates[1:] = squares[1:] > thresholds
    return np.tril(candidates, -1)


class LeastSquaresFit(NamedTuple):
    """The regression of each variable on its parents. Matrices are indexed [effect, cause]."""

    coefficients: Floats
    std_errors: Floats
    residual_variances: Floats
    parents: Mask  # those that backward elimination retained


def fit_least_squares(
    r_factor: Floats,
    parents: Mask,
    n_samples: int,
    workers: Workers,
    penalty: float = 0.0,
    required: Mask | None = None,
) -> LeastSquaresFit:
    """Regress each variable on its parents, after backward elimination.

    Parameters
    ----------
    r_factor : ndarray of shape (n_rows, n_variables)
        Upper triangular, as from `compute_r_factor`.
    parents : ndarray of bool, of shape (n_variables, n_variables)
        Strictly lower triangular, indexed [effect, cause].
    n_samples : int
    workers : Workers
    penalty : float
        The likelihood ratio statistic below which a parent is removed.
    required : ndarray of bool, of shape (n_variables, n_variables), optional
        Parents that are never removed.

    Returns
    -------
    LeastSquaresFit
    """
    n_rows = len(r_factor)
    columns = np.ascontiguousarray(r_factor.T)
    result = LeastSquaresFit(
        coefficients=np.zeros(parents.shape),
        std_errors=np.zeros(parents.shape),
        residual_variances=np.ones(len(parents)),
        parents=np.zeros(parents.shape, bool),
    )
    parents = np.ascontiguousarray(parents)
    required = np.zeros_like(parents) if required is None else np.ascontiguousarray(required)
    parent_counts = parents.sum(axis=1)
    capacity = int(parent_counts.max()) + 1

    def fit_chunk(effects: Indices) -> None:
        workspace = _Workspace(
            fit=create_regression(np.ones((1, 1)), capacity),
            causes=np.empty(capacity, np.int64),
            retained=np.empty(capacity, np.int64),
            basis=allocate_aligned(capacity, round_up(max(n_rows, capacity), _SIMD_STEP)),
            coordinates=np.empty((capacity, capacity)),
            retained_coordinates=np.empty((capacity, capacity)),
        )
        _fit_each(columns, parents, required, effects, n_samples, penalty, workspace, result)

    # Gram-Schmidt visits half of the column pairs, over half of the rows on average.
    operation_count = n_rows * float(np.mean((parent_counts + 1) ** 2)) / 4
    workers.run_batches(fit_chunk, np.flatnonzero(parent_counts), operation_count)
    return result


class _Workspace(NamedTuple):
    """Scratch arrays for one variable's regression."""

    fit: IncrementalRegression
    causes: Indices  # the parents in causal order, then the effect
    retained: Indices  # the indices in `causes` that remain after backward elimination
    basis: Floats
    coordinates: Floats  # of `causes`; lower triangular
    retained_coordinates: Floats


@compile_inner
def _orthogonalise_columns(
    columns: Floats, indices: Indices, basis: Floats, coordinates: Floats
) -> None:
    """Run Gram-Schmidt on the columns at ascending `indices`. Column k is zero after element k."""
    for b in range(indices.size):
        length = min(indices[b] + 1, columns.shape[1])
        vector = basis[b, : round_up(indices[b] + 1, _SIMD_STEP)]
        set_multiple(vector[:length], 1.0, columns[indices[b]])
        for k in range(length, vector.size):
            vector[k] = 0.0
        for a in range(b):
            previous = basis[a, : round_up(indices[a] + 1, _SIMD_STEP)]
            coordinates[b, a] = compute_dot(previous, vector)
            add_multiple(vector[: previous.size], -coordinates[b, a], previous)
        coordinates[b, b] = math.sqrt(compute_dot(vector, vector) + VARIANCE_EPSILON)
        scale_in_place(vector, 1 / coordinates[b, b])


@compile_kernel
def _fit_each(
    columns: Floats,
    parents: Mask,
    required: Mask,
    effects: Indices,
    n_samples: int,
    penalty: float,
    workspace: _Workspace,
    result: LeastSquaresFit,
) -> None:
    fit, causes, coordinates = workspace.fit, workspace.causes, workspace.coordinates
    for effect in effects:
        n_causes = 0
        for cause in range(effect):
            if parents[effect, cause]:
                causes[n_causes] = cause
                n_causes += 1
        causes[n_causes] = effect
        _orthogonalise_columns(columns, causes[: n_causes + 1], workspace.basis, coordinates)
        load_coordinates(fit, coordinates, causes[:n_causes])
        remove_weak_parents(fit, required[effect], n_samples, penalty)
        for slot in range(fit.state.n_predictors):
            parent, dual_row = fit.predictors[slot], fit.dual[slot, : fit.state.n_predictors]
            result.parents[effect, parent] = True
            result.std_errors[effect, parent] = math.sqrt(
                compute_dot(dual_row, dual_row) + VARIANCE_EPSILON
            )
        _solve_coefficients(workspace, n_causes, n_samples, result)


@compile_inline
def _solve_coefficients(
    workspace: _Workspace, n_causes: int, n_samples: int, result: LeastSquaresFit
) -> None:
    """Solve for the coefficients of `result.parents`, and scale `std_errors` by the noise std.

    This uses back substitution. Coefficients from the dual basis would be close, but on nearly
    singular tables their residuals are far too large.
    """
    causes, retained = workspace.causes, workspace.retained
    effect, coordinates = causes[n_causes], workspace.retained_coordinates
    size = 0
    for index in range(n_causes):
        if result.parents[effect, causes[index]]:
            retained[size] = index
            size += 1
    retained[size] = n_causes
    _orthogonalise_columns(
        workspace.coordinates, retained[: size + 1], workspace.basis, coordinates
    )
    target = coordinates[size]
    result.residual_variances[effect] = target[size] ** 2
    noise_std = target[size] / math.sqrt(max(n_samples - size - 1, 1))
    for b in range(size - 1, -1, -1):
        coefficient = target[b] / coordinates[b, b]
        add_multiple(target[:b], -coefficient, coordinates[b])
        result.coefficients[effect, causes[retained[b]]] = coefficient
        result.std_errors[effect, causes[retained[b]]] *= noise_std
