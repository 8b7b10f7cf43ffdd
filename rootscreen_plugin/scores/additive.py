"""The node score of an additive model, in which each parent enters as a line or as a curve."""

import math
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.numerics.jit import compile_inner, compile_kernel
from rootscreen_plugin.numerics.residual_shape import (
    ResidualWorkspace,
    compute_histogram_entropy,
    create_residual_workspace,
    fit_residual_scale,
    rescale_residual,
)
from rootscreen_plugin.numerics.residuals import take_subsample
from rootscreen_plugin.numerics.vectors import add_multiple, set_multiple
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.scores.splines import N_TERMS, SplineBasis

SUBSAMPLE_SIZE = 2048
"""The samples that determine the knots and the shape of a residual."""
CURVE_PENALTY = 13.0
"""The penalty of a curve beyond that of a line, which one linear edge in 90 exceeds."""
# A residual's scale may follow its prediction. That is tried above a statistic that 1 in 50
# homoscedastic residuals exceeds, and costs about the BIC of its three parameters.
_MIN_SCALE_STATISTIC, _SCALE_PENALTY = 10.0, 20.0
_RIDGE = 1e-8  # keeps the pivots of collinear terms positive
_MIN_GAIN = 1e-6  # above rounding error, so that selection terminates


class AdditiveData:
    """The spline terms of one group's variables, and their Gram matrix.

    Parameters
    ----------
    values : ndarray of shape (n_variables, n_samples)
        Standardised data.
    workers : Workers

    Attributes
    ----------
    basis : SplineBasis
    terms : ndarray of shape (n_variables * N_TERMS, n_subsamples)
        The terms on at most `SUBSAMPLE_SIZE` samples. Variable k is row k * N_TERMS.
    gram : ndarray of shape (n_variables * N_TERMS, n_variables * N_TERMS)
        Their covariances on all samples.
    """

    def __init__(self, values: Floats, workers: Workers) -> None:
        n_variables, n_samples = values.shape
        self.basis = basis = SplineBasis(limit_samples(values))
        self.terms: Floats = basis.terms.reshape(n_variables * N_TERMS, -1)
        if n_samples <= SUBSAMPLE_SIZE:
            self.gram: Floats = workers.compute_gram(self.terms)
            return
        self.gram, means = np.zeros((len(self.terms),) * 2), np.zeros(len(self.terms))
        for chunk in np.array_split(values, math.ceil(n_samples / SUBSAMPLE_SIZE), axis=1):
            terms = basis.expand_values(chunk).reshape(len(self.terms), -1)
            self.gram += workers.compute_gram(terms) * (chunk.shape[1] / n_samples)
            means += terms.sum(axis=1) / n_samples
        self.gram -= np.outer(means, means)


def limit_samples(values: Floats) -> Floats:
    """Return at most `SUBSAMPLE_SIZE` samples of `values` (n_variables, n_samples)."""
    return values if values.shape[1] <= SUBSAMPLE_SIZE else take_subsample(values, SUBSAMPLE_SIZE)


class AdditiveEquation(NamedTuple):
    """The selected equation of one node.

    Attributes
    ----------
    cost : float
    term_counts : ndarray of int, shape (n_candidates,)
        0 for no edge, 1 for a line and `N_TERMS` for a curve.
    coefficients : ndarray of shape (n_candidates, N_TERMS)
    statistics : ndarray of shape (n_candidates,)
        Each parent's likelihood ratio statistic, less the extra penalty of a curve.
    """

    cost: float
    term_counts: Indices
    coefficients: Floats
    statistics: Floats


class AdditiveScore:
    """Selects and scores the parents of any node, at one sample size and one penalty per line.

    Parameters
    ----------
    data : AdditiveData
    sample_size : int
    penalty : float
    is_linear : ndarray of bool, shape (n_variables,)
        The variables at which every edge is a line.
    """

    def __init__(
        self, data: AdditiveData, sample_size: int, penalty: float, is_linear: Mask
    ) -> None:
        self._data, self._sample_size, self._is_linear = data, float(sample_size), is_linear
        self._penalties = np.full(N_TERMS + 1, float(penalty))  # by term count
        self._penalties[[0, N_TERMS]] = 0, penalty + CURVE_PENALTY
        self._workspace = create_residual_workspace(data.terms.shape[1])

    def select_equation(
        self, node: int, candidates: Indices, is_required: Mask, is_initial: Mask
    ) -> AdditiveEquation:
        """Add, remove and change parents by steepest descent, from lines at `is_initial`."""
        size = len(candidates) * N_TERMS + 1
        term_counts = (is_initial | is_required).astype(np.int64)
        coefficients, statistics = np.zeros((len(candidates), N_TERMS)), np.zeros(len(candidates))
        matrix, block = np.empty((size, size)), np.empty((N_TERMS, N_TERMS + 1))
        cost = _select_equation(
            self._data.gram, self._data.terms, node, candidates, is_required, self._is_linear,
            self._sample_size, self._penalties, matrix, block, self._workspace,
            term_counts, coefficients, statistics,
        )  # fmt: skip
        return AdditiveEquation(cost, term_counts, coefficients, statistics)


@compile_inner
def _sweep_terms(matrix: Floats, offset: int, old_count: int, new_count: int) -> None:
    """Change a parent's term count with the sweep operator (Goodnight 1979).

    The last row of `matrix` is the response: it holds the coefficients and the residual variance.
    """
    for k in range(offset + min(old_count, new_count), offset + max(old_count, new_count)):
        inverse = 1 / matrix[k, k]
        for i in range(len(matrix)):
            if i != k:
                add_multiple(matrix[i], -matrix[i, k] * inverse, matrix[k])
        for i in range(len(matrix)):
            matrix[i, k] = matrix[k, i] = matrix[k, i] * abs(inverse)
        matrix[k, k] = -inverse


@compile_inner
def _compute_deviance_change(
    matrix: Floats, offset: int, old_count: int, new_count: int, block: Floats
) -> float:
    """Return the change in log residual variance that `_sweep_terms` would cause."""
    start, size = offset + min(old_count, new_count), abs(new_count - old_count)
    last = len(matrix) - 1
    for i in range(size):
        for j in range(size):
            block[i, j] = matrix[start + i, start + j]
        block[i, size] = matrix[start + i, last]
    variance = matrix[last, last]
    for k in range(size):
        variance -= block[k, size] ** 2 / block[k, k]
        for i in range(k + 1, size):
            for j in range(i, size + 1):
                block[i, j] -= block[k, i] * block[k, j] / block[k, k]
    return math.log(max(variance, _RIDGE) / max(matrix[last, last], _RIDGE))


@compile_kernel
def _select_equation(
    gram: Floats,
    terms: Floats,
    node: int,
    candidates: Indices,
    is_required: Mask,
    is_linear: Mask,
    sample_size: float,
    penalties: Floats,
    matrix: Floats,
    block: Floats,
    workspace: ResidualWorkspace,
    term_counts: Indices,
    coefficients: Floats,
    statistics: Floats,
) -> float:
    """Fill the last three arguments and return the cost. `matrix` and `block` are scratch space."""
    last = len(matrix) - 1
    for i in range(last + 1):
        row = gram[
            node * N_TERMS if i == last else candidates[i // N_TERMS] * N_TERMS + i % N_TERMS
        ]
        for slot in range(len(candidates)):
            for k in range(N_TERMS):
                matrix[i, slot * N_TERMS + k] = row[candidates[slot] * N_TERMS + k]
        matrix[i, last] = row[node * N_TERMS]
        matrix[i, i] += _RIDGE
    for slot in range(len(candidates)):
        _sweep_terms(matrix, slot * N_TERMS, 0, term_counts[slot])

    for _ in range(last):
        best_change, best_slot, best_count = -_MIN_GAIN, -1, 0
        for slot in range(len(candidates)):
            old = term_counts[slot]
            max_count = 1 if is_linear[node] or is_linear[candidates[slot]] else N_TERMS
            for new in (0, 1, N_TERMS):
                if new != old and is_required[slot] <= new <= max_count:
                    change = _compute_deviance_change(matrix, slot * N_TERMS, old, new, block)
                    change = sample_size * change + penalties[new] - penalties[old]
                    if new == 0:
                        statistics[slot] = change + penalties[1]
                    if change < best_change:
                        best_change, best_slot, best_count = change, slot, new
        if best_slot < 0:
            break
        _sweep_terms(matrix, best_slot * N_TERMS, term_counts[best_slot], best_count)
        term_counts[best_slot] = best_count

    residual, penalty = workspace.residual, 0.0
    set_multiple(residual, 1.0, terms[node * N_TERMS])
    for slot in range(len(candidates)):
        penalty += penalties[term_counts[slot]]
        for k in range(term_counts[slot]):
            coefficients[slot, k] = matrix[last, slot * N_TERMS + k]
            add_multiple(residual, -coefficients[slot, k], terms[candidates[slot] * N_TERMS + k])
    cost = 2 * sample_size * compute_histogram_entropy(workspace)
    if term_counts.size:
        set_multiple(workspace.prediction, 1.0, terms[node * N_TERMS])
        add_multiple(workspace.prediction, -1.0, residual)
        if fit_residual_scale(workspace) * sample_size > _MIN_SCALE_STATISTIC * residual.size:
            entropy = rescale_residual(workspace)
            entropy += compute_histogram_entropy(workspace)
            cost = min(cost, 2 * sample_size * entropy + _SCALE_PENALTY)
    return cost + penalty
