"""Tests of partial correlations, for all pairs of two sets of columns at once.

The test is the t test of least squares, with two corrections to its null distribution:

- The effective sample size of each pair allows for autocorrelation (Clifford, Richardson and Hémon
  1989), and for variances that differ between strata.
- The skewness and kurtosis are those under permutation within strata (Zhou and Wright 2015).
  Without them, two sparse columns that share a few samples get a tiny p-value.

Each correction is a sum of products of one term per column, and so a matrix product.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr

from rootscreen_plugin.core.arrays import Floats, Indices, Mask

_MIN_UNEXPLAINED = 1e-12  # of a variance; it keeps the statistic of an exact fit finite


class RowDependence(NamedTuple):
    """The structure of the rows under the null hypothesis.

    Attributes
    ----------
    strata : sparse array of shape (n_strata, n_rows)
        Indicators of the subjects or batches, whose variances may differ.
    lagged_pairs : list of (ndarray, ndarray)
        For each lag from 1, the pairs of rows that are this many visits apart in one subject.
    """

    strata: csr_array
    lagged_pairs: list[tuple[Indices, Indices]]


class Residuals(NamedTuple):
    """Columns after adjustment.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns)
        0 in a missing cell.
    is_observed : ndarray of bool, shape (n_rows, n_columns)
    dof : int
        The number of rows minus the rank of the adjustment, which includes the intercept.
    """

    values: Floats
    is_observed: Mask
    dof: int


class PairTests(NamedTuple):
    """Regressions of each response on each predictor, of shape (n_predictors, n_responses).

    All fields are NaN for a pair that cannot be tested.
    """

    slopes: Floats
    std_errors: Floats
    p_values: Floats


class _Moments(NamedTuple):
    """The sums of unit-norm columns whose products are cumulants of their correlation."""

    second: Floats
    third: Floats
    fourth: Floats
    serial: Floats


def compute_pair_tests(
    predictors: Residuals, responses: Residuals, dependence: RowDependence
) -> PairTests:
    """Test each pair of a predictor and a response, which must have the same adjustment."""
    first, second = (_compute_moments(r.values, dependence) for r in (predictors, responses))
    within_dof = len(predictors.values) - dependence.strata.shape[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        products, predictor_squares, response_squares, dof = _sum_products(predictors, responses)
        variances = first.second.T @ second.second
        serial_inflation = np.maximum(within_dof * first.serial.T @ second.serial, 1)
        dof = dof / np.maximum(within_dof * variances * serial_inflation, 1)
        dof = np.where(dof > 1, dof, np.nan)
        # Runs of similar rows act as fewer, larger terms of the sum.
        skewness = first.third.T @ second.third / variances**1.5 * np.sqrt(serial_inflation)
        kurtosis = first.fourth.T @ second.fourth / variances**2 * serial_inflation
        correlations = products / np.sqrt(predictor_squares * response_squares)
        p_values = _compute_p_values(
            correlations, dof, np.nan_to_num(skewness), np.nan_to_num(kurtosis)
        )
        unexplained = np.maximum(1 - correlations**2, _MIN_UNEXPLAINED)
        std_errors = np.sqrt(unexplained * response_squares / predictor_squares / (dof - 1))
        slopes = np.where(np.isnan(p_values), np.nan, products / predictor_squares)
    return PairTests(slopes, std_errors, p_values)


def _sum_products(first: Residuals, second: Residuals) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the centred Σxy, Σx², Σy² and their dof, over the rows that both columns have."""
    x, y = first.values, second.values
    if first.is_observed.all() and second.is_observed.all():
        return x.T @ y, (x**2).sum(axis=0)[:, None], (y**2).sum(axis=0), np.array(first.dof, float)
    has_x, has_y = first.is_observed.astype(float), second.is_observed.astype(float)
    row_counts, x_sums, y_sums = has_x.T @ has_y, x.T @ has_y, has_x.T @ y
    return (
        x.T @ y - x_sums * y_sums / row_counts,
        (x**2).T @ has_y - x_sums**2 / row_counts,
        has_x.T @ y**2 - y_sums**2 / row_counts,
        first.dof - (len(x) - row_counts),
    )


def _compute_moments(values: Floats, dependence: RowDependence) -> _Moments:
    norms = np.linalg.norm(values, axis=0)
    values = values / np.where(norms > 0, norms, 1)
    squares, strata = values**2, dependence.strata
    sizes = np.asarray(strata.sum(axis=1))[:, None]
    second = strata @ squares
    # The excess over the expected fourth moment of a centred Gaussian sample.
    fourth = strata @ squares**2 - 3 * (sizes - 1) / (sizes * (sizes + 1)) * second**2
    weights = 1 / np.sqrt(np.maximum(sizes - 1, 1))
    serial = [squares.sum(axis=0) / np.sqrt(len(values))] + [
        np.einsum("ij,ij->j", values[earlier], values[later]) * np.sqrt(2 / len(earlier))
        for earlier, later in dependence.lagged_pairs
    ]
    third = strata @ (squares * values)
    return _Moments(weights * second, weights * third, weights * fourth, np.array(serial))


def _compute_p_values(
    correlations: Floats, dof: Floats, skewness: Floats, kurtosis: Floats
) -> Floats:
    """Return two-sided p-values. The corrections only ever raise those of the t test."""
    z_scores = np.abs(correlations) * np.sqrt(dof)
    tail_skewness = np.maximum(skewness * np.sign(correlations), 1e-6)
    # The Wilson-Hilferty transform maps a gamma variable of this skewness to a normal one.
    normalised = 6 / tail_skewness * (np.cbrt(1 + tail_skewness * z_scores / 2) - 1)
    r_squared = np.minimum(normalised + tail_skewness / 6, z_scores) ** 2 / dof
    statistics = np.sqrt((dof - 1) * r_squared / np.maximum(1 - r_squared, _MIN_UNEXPLAINED))
    # A gamma variable has the excess kurtosis 1.5·skewness², and a t variable about 6 / dof.
    remaining_kurtosis = np.maximum(kurtosis - 1.5 * tail_skewness**2, 0)
    return np.asarray(2 * stdtr(1 / (1 / (dof - 1) + remaining_kurtosis / 6), -statistics))


def combine_p_values(p_values: Floats) -> Floats:
    """Combine the tests along axis 0 by Simes's method, ignoring NaN."""
    counts = np.isfinite(p_values).sum(axis=0)
    ranks = np.arange(1, len(p_values) + 1).reshape(-1, *[1] * counts.ndim)
    return np.asarray(np.fmin.reduce(np.sort(p_values, axis=0) * counts / ranks, axis=0))
