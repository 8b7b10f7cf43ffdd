"""Outlier rows and cells: values that the process behind the other samples did not generate.

A genuine extreme value is one variable's noise term. It propagates to that variable's effects, and
leaves the rest of the row typical. So a row is an outlier if it is extreme throughout, and a cell
is an outlier if it is extreme while the variables that correlate with it are not.
"""

import math
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Array, Floats, Indices, Mask
from rootscreen_plugin.numerics.triangular import compute_numerical_rank
from rootscreen_plugin.numerics.vectors import VARIANCE_EPSILON

_MIN_SAMPLES = 20  # Fewer samples cannot estimate the percentiles that define an outlier.
_BLOCK_CELL_COUNT = 2**15  # fits in the cache
_QUANTILE_LEVELS = (0.05, 0.2, 0.5, 0.8, 0.95)
_GAUSSIAN_RANGE = 1.683  # from the 20th percentile to the 80th, in standard deviations
_GAUSSIAN_QUARTILE = 0.6745
# A row's magnitude is its mean |z|, each capped so that one cell cannot make it an outlier. An
# outlier row has at least twice the median, and a probability of 1 in 300,000 under a log-normal.
_MAX_Z, _MIN_ROW_RATIO, _MIN_ROW_SIGMAS = 10.0, 2.0, 4.5
# Cells are tested against an exponential tail through the column's quantiles. Each limit is the
# expected number of genuine cells beyond it, and a minimum robust z. No cell changes unless one
# outlier passes the detection limit; then every cell beyond the candidate limit is tested.
_DETECTION_COUNT, _MIN_DETECTION_Z = 0.01, 8.0
_CANDIDATE_COUNT, _MIN_CANDIDATE_Z = 10.0, 6.0
# A correlated column confirms a cell if its own |z| exceeds this and half of the predicted value,
# and if its correlation is among the strongest.
_MIN_CONFIRMING_Z = 3.0
# A heavy-tailed column is often extreme by itself, so its value must also be this improbable.
_MAX_CONFIRMING_PROBABILITY = 0.001
# Correlations below this value, or below this many standard errors, predict too little to be used.
_MIN_CORRELATION, _MIN_CORRELATION_SIGMAS = 0.15, 4.0
_MIN_SENTINEL_COLUMNS = 3  # Two columns may be duplicates.
# Above this correlation a cell's row is excluded, unless that excludes over this fraction of rows.
_MAX_IMPUTATION_CORRELATION, _MAX_EXCLUDED_FRACTION = 0.9, 0.25
# A table is nearly exact if this fraction of the variables has less than this residual variance.
# Real tables have no such variable.
_MIN_EXACT_FRACTION, _MAX_EXACT_VARIANCE = 0.1, 1e-3


class OutlierResult(NamedTuple):
    """The outliers of one table."""

    values: Array
    """[sample, variable], with each outlier cell predicted from its most correlated column.
    It is the input array itself if there is no outlier cell."""
    outlier_rows: Mask
    outlier_cell_count: int


class _ColumnQuantiles(NamedTuple):
    """Each column's quantiles at `_QUANTILE_LEVELS`."""

    q05: Floats
    q20: Floats
    median: Floats
    q80: Floats
    q95: Floats

    @property
    def robust_std(self) -> Floats:
        return np.asarray((self.q80 - self.q20) / _GAUSSIAN_RANGE)

    def compute_z(self, values: Array) -> Floats:
        """Return robust z-scores, which are 0 throughout a column that is mostly one value."""
        z = np.subtract(values, self.median, dtype=float)
        z /= np.where(self.robust_std > 0, self.robust_std, np.inf)
        return np.asarray(z)

    def is_extreme(self, z: Floats, probability: float, min_z: float = 0) -> Mask:
        """Test for |z| above `min_z`, and rarer than `probability` under an exponential tail."""
        # From the 80th percentile to the 95th, the tail probability falls by a factor of 4.
        n_steps = max(math.log(_QUANTILE_LEVELS[0] / probability, 4), 0)
        upper = np.maximum(self.compute_z(self.q95 + n_steps * (self.q95 - self.q80)), min_z)
        lower = np.minimum(self.compute_z(self.q05 - n_steps * (self.q20 - self.q05)), -min_z)
        return np.asarray((z > upper) | (z < lower))


def clean_outliers(values: Array, *, impute_cells: bool = True) -> OutlierResult:
    """Flag the outlier rows of `values`, and impute the outlier cells of the other rows.

    Parameters
    ----------
    values : ndarray of shape (n_samples, n_variables)
        Finite values. They are not modified.
    impute_cells : bool
        If False, the rows of outlier cells are flagged instead, provided that they are few.
    """
    n_samples = len(values)
    if n_samples < _MIN_SAMPLES:
        return OutlierResult(values, np.zeros(n_samples, bool), 0)
    quantiles = _ColumnQuantiles(*_compute_quantiles(values.T, _QUANTILE_LEVELS))
    z = quantiles.compute_z(values)
    outlier_rows = _find_outlier_rows(z)
    z[outlier_rows] = 0
    is_detected = quantiles.is_extreme(z, _DETECTION_COUNT / z.size, _MIN_DETECTION_Z)
    if not is_detected.any():
        return OutlierResult(values, outlier_rows, 0)

    # From here on, the first axis of an array runs over the candidate cells.
    rows, columns = np.nonzero(quantiles.is_extreme(z, _CANDIDATE_COUNT / z.size, _MIN_CANDIDATE_Z))
    row_z = z[rows]
    np.clip(z, quantiles.compute_z(quantiles.q05), quantiles.compute_z(quantiles.q95), out=z)
    correlations = _correlate_columns(z, outlier_rows, columns)
    is_rare = quantiles.is_extreme(row_z, _MAX_CONFIRMING_PROBABILITY)
    is_outlier = _is_unconfirmed(row_z, is_rare, columns, correlations, n_samples)
    is_outlier |= _is_sentinel(values[rows, columns], columns)
    if not is_detected[rows, columns][is_outlier].any():
        return OutlierResult(values, outlier_rows, 0)

    # In a nearly duplicated column, the imputation error would far exceed the true residuals.
    is_imputable = impute_cells & (np.abs(correlations).max(axis=1) <= _MAX_IMPUTATION_CORRELATION)
    excluded_rows = outlier_rows.copy()
    excluded_rows[rows[is_outlier & ~is_imputable]] = True
    if excluded_rows.mean() <= _MAX_EXCLUDED_FRACTION:
        outlier_rows = excluded_rows
    cells = np.flatnonzero(is_outlier & ~outlier_rows[rows])
    rows, columns = rows[cells], columns[cells]
    predictors = np.abs(correlations[cells]).argmax(axis=1)
    predictor_z = np.clip(row_z[cells, predictors], -_MIN_CONFIRMING_Z, _MIN_CONFIRMING_Z)
    imputed_z = correlations[cells, predictors] * predictor_z
    cleaned = values.astype(float)
    cleaned[rows, columns] = quantiles.median[columns] + imputed_z * quantiles.robust_std[columns]
    return OutlierResult(cleaned, outlier_rows, len(cells))


def is_nearly_exact(correlations: Floats) -> bool:
    """Test whether many variables have residuals far smaller than any imputation error."""
    rank = compute_numerical_rank(correlations, _MAX_EXACT_VARIANCE)
    return rank < (1 - _MIN_EXACT_FRACTION) * len(correlations)


def _compute_quantiles(rows: Array, levels: tuple[float, ...]) -> Floats:
    """Return quantiles [level, row], symmetric under negation, faster than np.quantile does."""
    ordered = np.array(rows, float, order="C")
    ordered.sort(axis=1)
    positions = np.array(levels) * (rows.shape[1] - 1)
    indices = positions.astype(int)
    lower, upper = ordered[:, indices], ordered[:, indices + 1]
    return np.asarray((lower + (positions - indices) * (upper - lower)).T)


def _find_outlier_rows(z: Floats) -> Mask:
    blocks = np.array_split(z, z.size // _BLOCK_CELL_COUNT + 1)
    magnitudes = np.concatenate([np.minimum(np.abs(b), _MAX_Z).mean(axis=1) for b in blocks])
    median, quartile = _compute_quantiles(magnitudes[None], (0.5, 0.75))[:, 0]
    if median == 0:
        return np.zeros(len(z), bool)
    ratio = max((quartile / median) ** (_MIN_ROW_SIGMAS / _GAUSSIAN_QUARTILE), _MIN_ROW_RATIO)
    return np.asarray(magnitudes > ratio * median)


def _correlate_columns(z: Floats, ignored_rows: Mask, columns: Indices) -> Floats:
    """Correlate each of `columns` with every other column, setting weak correlations to 0.

    `z` is overwritten.
    """
    kept_rows = ~ignored_rows
    z -= kept_rows @ z / kept_rows.sum()
    z[ignored_rows] = 0
    norms = np.sqrt(np.einsum("ij,ij->j", z, z)) + VARIANCE_EPSILON
    distinct, inverse = np.unique(columns, return_inverse=True)
    correlations = z.take(distinct, axis=1).T @ z / norms[distinct, None] / norms
    correlations[np.arange(len(distinct)), distinct] = 0
    threshold = max(_MIN_CORRELATION, _MIN_CORRELATION_SIGMAS / math.sqrt(kept_rows.sum()))
    correlations[np.abs(correlations) < threshold] = 0
    return np.asarray(correlations[inverse])


def _is_unconfirmed(
    row_z: Floats, is_rare: Mask, columns: Indices, correlations: Floats, n_samples: int
) -> Mask:
    """Find the cells that predict an extreme value in some column, but that no column confirms.

    `row_z`, `is_rare` and `correlations` are [cell, variable].
    """
    cell_z = row_z[np.arange(len(row_z)), columns]
    predicted = correlations * cell_z[:, None]
    confirms = row_z * np.sign(predicted) > np.maximum(_MIN_CONFIRMING_Z, np.abs(predicted) / 2)
    confirms &= np.abs(correlations) > np.abs(correlations).max(axis=1, keepdims=True) / 2
    # A cell that dominates its column's variance would mask all its edges, so it is always tested.
    is_testable = (np.abs(predicted) > _MIN_CONFIRMING_Z).any(axis=1) | (cell_z**2 > n_samples)
    return np.asarray(is_testable & ~(confirms & is_rare).any(axis=1))


def _is_sentinel(cell_values: Array, columns: Indices) -> Mask:
    """Find values such as -999 that recur in several columns, and must not confirm each other."""
    once_per_column = np.unique(np.column_stack([cell_values, columns]), axis=0)[:, 0]
    values, column_counts = np.unique_counts(once_per_column)
    return np.isin(cell_values, values[column_counts >= _MIN_SENTINEL_COLUMNS])
