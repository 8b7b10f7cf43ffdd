"""Overflow-safe standardisation of input columns, with statistics that flag model violations."""

import math
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Array, Floats, Indices, Mask
from rootscreen_plugin.numerics.intrinsics import compute_max
from rootscreen_plugin.numerics.jit import compile_kernel
from rootscreen_plugin.numerics.vectors import compute_dot
from rootscreen_plugin.numerics.workers import Workers

_COLUMNS_PER_BLOCK = 8  # one cache line of a table row
_PASSES_PER_COLUMN = 4  # for the operation count
_MIN_RELATIVE_STD = 1e-15  # A smaller std, relative to the values' magnitude, is rounding error.
_MIN_EXPONENT = -1000  # The inverse of a smaller power of two could overflow.
# A dominant outlier accounts for this fraction of the variance. In a small sample any value may,
# so it must also have a large z-score.
_MIN_OUTLIER_VARIANCE_FRACTION, _MIN_OUTLIER_Z_SCORE = 0.5, 6
# The kurtosis of a gamma distribution is the Gaussian's plus 1.5 times its squared skewness.
_GAUSSIAN_KURTOSIS, _GAMMA_KURTOSIS_SLOPE = 3, 1.5


class ColumnStatistics(NamedTuple):
    """Statistics of the columns of one table. Each field has shape (n_variables,)."""

    mean: Floats
    std: Floats  # 0 for a constant column
    tail_index: Floats  # max(|skewness|, skewness of a gamma distribution with the same kurtosis)
    is_binary: Mask
    is_mostly_zero: Mask
    has_dominant_outlier: Mask  # one sample accounts for most of the variance

    def select_columns(self, indices: Indices) -> "ColumnStatistics":
        """Return the statistics of the columns at `indices`."""
        return ColumnStatistics._make(field[indices] for field in self)


def standardise_columns(
    table: Array, out: Floats, start: int, workers: Workers
) -> ColumnStatistics:
    """Write the standardised columns of `table` into the rows of `out`.

    Parameters
    ----------
    table : ndarray of shape (n_samples, n_variables)
    out : ndarray of shape (n_variables, at least start + n_samples)
    start : int
        The index in each row of `out` of the first sample.
    workers : Workers

    Returns
    -------
    ColumnStatistics
        The statistics of `table` in its original units.
    """
    n_samples, n_variables = table.shape
    flags = np.zeros((3, n_variables), bool)
    statistics = ColumnStatistics(*np.zeros((3, n_variables)), *flags)

    def standardise_block(first: int) -> None:
        last = min(first + _COLUMNS_PER_BLOCK, n_variables)
        out[first:last, start : start + n_samples] = table[:, first:last].T
        _standardise_rows(out, first, last, start, start + n_samples, statistics)

    workers.run_each(
        standardise_block,
        range(0, n_variables, _COLUMNS_PER_BLOCK),
        _PASSES_PER_COLUMN * n_samples * _COLUMNS_PER_BLOCK,
    )
    return statistics


@compile_kernel
def _standardise_rows(
    values: Floats, first: int, last: int, start: int, stop: int, statistics: ColumnStatistics
) -> None:
    """Standardise values[first:last, start:stop] in place, and record each row's statistics."""
    for row in range(first, last):
        x = values[row, start:stop]
        negated_low, high = -x[0], x[0]
        for k in range(x.size):
            negated_low, high = compute_max(negated_low, -x[k]), compute_max(high, x[k])
        low = -negated_low
        # Scaling by a power of two is exact, and keeps the squares from overflowing.
        unit = math.ldexp(1.0, max(math.frexp(max(high, negated_low))[1] - 1, _MIN_EXPONENT))
        inverse_unit, total, n_zeros, n_extremes = 1 / unit, 0.0, 0, 0
        for k in range(x.size):
            n_zeros += x[k] == 0
            n_extremes += (x[k] == low) | (x[k] == high)
            x[k] *= inverse_unit
            total += x[k]
        mean, mean_error = total / x.size, 0.0  # A second pass corrects the mean's rounding error.
        for k in range(x.size):
            x[k] -= mean
            mean_error += x[k]
        mean_error /= x.size
        std = math.sqrt(max(compute_dot(x, x) / x.size - mean_error * mean_error, 0.0))
        is_varying = std > _MIN_RELATIVE_STD and low < high
        scale = 1 / std if is_varying else 0.0
        sum_z3 = sum_z4 = 0.0
        for k in range(x.size):
            z = (x[k] - mean_error) * scale
            x[k] = z
            sum_z3 += z * z * z
            sum_z4 += z * z * z * z
        skewness, excess_kurtosis = sum_z3 / x.size, sum_z4 / x.size - _GAUSSIAN_KURTOSIS
        statistics.tail_index[row] = math.sqrt(
            max(skewness**2, excess_kurtosis / _GAMMA_KURTOSIS_SLOPE)
        )
        max_z = max(high * inverse_unit - mean, mean - low * inverse_unit) * scale
        statistics.mean[row] = mean * unit
        statistics.std[row] = std * unit if is_varying else 0.0
        statistics.is_binary[row] = is_varying and n_extremes == x.size
        statistics.is_mostly_zero[row] = is_varying and 2 * n_zeros > x.size
        statistics.has_dominant_outlier[row] = (
            max_z > _MIN_OUTLIER_Z_SCORE and max_z**2 > _MIN_OUTLIER_VARIANCE_FRACTION * x.size
        )
