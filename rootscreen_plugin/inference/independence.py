"""Tests of independence between residuals, in memory linear in the number of samples."""

from collections.abc import Callable
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri, gammaincc

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.numerics.residuals import GraphResiduals
from rootscreen_plugin.numerics.workers import Workers

_N_FEATURES = 3
_FAMILY_WISE_ERROR_RATE = 0.01  # over all pairs of a table
_CLIP_STD = 2.5  # Bounded features keep the null distribution chi-squared under heavy tails.
_RIDGE = 1e-6  # A residual with two values has only one independent feature.
_TILE_SIZE = 128  # residuals in one matrix product, which bounds its memory
_FEATURE_OPERATION_COUNT = 30  # per sample; used to divide the work among threads
_MAX_BATCH_CELLS = 20_000  # The temporary arrays of a batch then fit in the processor's cache.
_IS_LOW_ORDER = np.array([[0, 1, 1], [1, 1, 0], [1, 0, 0]], bool)  # Other products add only noise.
_MIN_REVERSED_STATISTIC = 7.0  # A smaller statistic never indicates a hidden cause.
_KERNEL_TOLERANCE = 1e-9
_MAX_KERNEL_RANK = 200  # A univariate kernel matrix has a rank of a few dozen at that tolerance.
_BANDWIDTH_SAMPLES = 100  # lingam takes the kernel bandwidth from this many leading samples.
_MIN_HSIC_SAMPLES = 6  # The variance of the statistic has the factor n - 5.


def find_dependent_pairs(
    residuals: GraphResiduals, names: list[str], workers: Workers
) -> pd.DataFrame:
    """Return the pairs with dependent residuals, largest statistic first.

    Each residual is expanded in three bounded orthonormal features (linear, even, odd). The nine
    squared correlations between the features of two residuals sum to a chi-squared statistic.
    """
    tested = np.flatnonzero(residuals.is_nonzero)
    n_variables, n_samples = len(tested), residuals.values.shape[1]
    features = np.empty((n_variables, _N_FEATURES, n_samples), np.float32)
    slopes = np.empty((n_variables, _N_FEATURES))

    def fill_features(rows: Indices) -> None:
        for batch in split_batches(rows, n_samples):
            features[batch], slopes[batch] = _compute_features(residuals.values[tested[batch]])

    workers.run_batches(fill_features, np.arange(n_variables), _FEATURE_OPERATION_COUNT * n_samples)
    variance = _compute_null_variances(slopes)
    statistics = np.zeros((n_variables, n_variables))
    blocks = [slice(start, start + _TILE_SIZE) for start in range(0, n_variables, _TILE_SIZE)]
    tiles = list(combinations_with_replacement(blocks, 2))

    def fill_statistics(tile_indices: Indices) -> None:
        for columns, rows in (tiles[k] for k in tile_indices):
            left, right = features[rows], features[columns]
            products = left.reshape(-1, n_samples) @ right.reshape(-1, n_samples).T
            squares = products.reshape(len(left), _N_FEATURES, -1, _N_FEATURES) ** 2
            noise = variance[rows][:, :, None, :] * variance[columns].transpose(2, 0, 1)
            statistics[rows, columns] = n_samples * (squares / noise).sum(axis=(1, 3))

    tile_operation_count = n_samples * min(n_variables, _TILE_SIZE) ** 2
    workers.run_batches(fill_statistics, np.arange(len(tiles)), tile_operation_count)
    n_pairs = max(n_variables * (n_variables - 1) / 2, 1)
    critical_value = chdtri(_N_FEATURES**2, _FAMILY_WISE_ERROR_RATE / n_pairs)
    pairs = np.argwhere(np.tril(statistics > critical_value, -1))
    second, first = pairs[np.argsort(-statistics[*pairs.T])].T
    tested_names = np.array(names, object)[tested]
    return pd.DataFrame(
        {
            "first": tested_names[first],
            "second": tested_names[second],
            "statistic": statistics[second, first],
            "p_value": chdtrc(_N_FEATURES**2, statistics[second, first]),
        }
    )


def measure_edge_dependence(causes: Floats, effects: Floats, slopes: Floats) -> Floats:
    """Return each edge's dependence of residual and regressor, in its less dependent direction.

    Parameters
    ----------
    causes, effects : ndarray of shape (n_edges, n_samples)
        The centred errors at both ends. Either may be one row that all edges share.
    slopes : ndarray of shape (n_edges,)

    Returns
    -------
    ndarray of shape (n_edges,)
        For a true edge, at most chi-squared with 5 degrees of freedom.
    """
    first, second = _standardise_rows(causes), _standardise_rows(effects + slopes[:, None] * causes)
    correlations = (first * second).mean(axis=1, keepdims=True)
    forward = _measure_dependence(first, _standardise_rows(second - correlations * first))
    # Only an edge that fails in its own direction needs the other.
    failed = forward > _MIN_REVERSED_STATISTIC
    if failed.any():
        residuals = _standardise_rows((first - correlations * second)[failed])
        forward[failed] = np.minimum(
            forward[failed], _measure_dependence(second[failed], residuals)
        )
    return forward


def _standardise_rows(rows: Floats) -> Floats:
    return np.asarray(rows / np.sqrt(np.vecdot(rows, rows) / rows.shape[1] + 1e-30)[:, None])


def _measure_dependence(regressors: Floats, residuals: Floats) -> Floats:
    """Sum the squared feature correlations that correspond to third and fourth cumulants."""
    (left, left_slopes), (right, right_slopes) = map(_compute_features, (regressors, residuals))
    noise = _compute_null_variances(left_slopes) * _compute_null_variances(right_slopes).mT
    n_samples = regressors.shape[1]
    # Under heavy tails, a few samples that are extreme in both dominate a product.
    noise *= np.maximum(n_samples * np.square(left) @ np.square(right).mT, 1)
    return np.asarray(n_samples * ((left @ right.mT) ** 2 / noise)[:, _IS_LOW_ORDER].sum(axis=1))


def split_batches(rows: Indices, n_samples: int) -> list[Indices]:
    """Split the indices of `rows` of length `n_samples` into batches of bounded memory."""
    size = max(_MAX_BATCH_CELLS // n_samples, 1)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def _compute_features(residuals: Floats) -> tuple[Floats, Floats]:
    """Return features of unit norm, and the mean slope of each when scaled to unit variance.

    Their shapes are (n_residuals, n_features, n_samples) and (n_residuals, n_features).
    """
    n_residuals, n_samples = residuals.shape
    linear = np.clip(residuals, -_CLIP_STD, _CLIP_STD)
    even = np.exp(-0.5 * linear * linear)
    features = np.stack([linear, even, linear * even], axis=1)
    means = features.mean(axis=2)
    odd_slopes = means[:, 1] - np.vecdot(linear, features[:, 2]) / n_samples
    slopes = np.column_stack([np.ones(n_residuals), -means[:, 2], odd_slopes])
    features -= means[..., None]
    covariances = features @ features.mT / n_samples
    whitening = np.linalg.inv(np.linalg.cholesky(covariances + _RIDGE * np.eye(_N_FEATURES)))
    return whitening / np.sqrt(n_samples) @ features, np.vecdot(whitening, slopes[:, None])


def _compute_null_variances(slopes: Floats) -> Floats:
    """Return the factors [residual, own feature, other's feature] of each product's variance.

    Estimated coefficients add noise to a feature's product with the other's linear feature.
    """
    variances = np.ones((len(slopes), _N_FEATURES, _N_FEATURES))
    variances[:, 1:, 0] += slopes[:, 1:] ** 2
    return variances


class _KernelFactors(NamedTuple):
    """Low-rank factors of a centred Gaussian kernel matrix, and of its elementwise square."""

    centred: Floats
    squared: Floats
    squared_diagonal: Floats
    off_diagonal_mean: float


def compute_hsic_p_values(residuals: GraphResiduals) -> Floats:
    """Run the HSIC test with a gamma null (Gretton et al. 2007) on every pair, as lingam does.

    With K and L the centred kernel matrices, the statistic is ΣKL / n, summed over all entries. The
    gamma distribution has the mean and variance of HSIC under independence.
    """
    n_variables, n = residuals.values.shape
    if n < _MIN_HSIC_SAMPLES:
        raise ValueError(
            f"The independence test needs at least {_MIN_HSIC_SAMPLES} samples, and X has {n}."
        )
    kernels = {k: _factor_kernel(residuals.values[k]) for k in np.flatnonzero(residuals.is_nonzero)}
    p_values = 1 - np.eye(n_variables)
    for (i, a), (j, b) in combinations(kernels.items(), 2):
        statistic = np.square(a.centred @ b.centred.T).sum() / n
        off_diagonal = (
            np.square(a.squared @ b.squared.T).sum() - a.squared_diagonal @ b.squared_diagonal
        )
        variance = 2 * (n - 4) * (n - 5) * off_diagonal / ((n * (n - 1)) ** 2 * (n - 2) * (n - 3))
        mean = (1 - a.off_diagonal_mean) * (1 - b.off_diagonal_mean) / n
        p_values[i, j] = p_values[j, i] = gammaincc(
            mean**2 / variance, statistic * mean / (n * variance)
        )
    return p_values


def _factor_kernel(residual: Floats) -> _KernelFactors:
    n = len(residual)
    subsample = residual[:_BANDWIDTH_SAMPLES]
    if np.ptp(subsample) == 0:
        subsample = np.unique(residual)[:_BANDWIDTH_SAMPLES]
    squared_distances = np.subtract.outer(subsample, subsample) ** 2
    bandwidth = np.median(squared_distances[squared_distances > 0])
    factor = _compute_pivoted_cholesky(
        np.ones(n), lambda k: np.exp(-((residual - residual[k]) ** 2) / bandwidth)
    )
    kernel_sum = np.square(factor.sum(axis=1)).sum()
    centred = factor - factor.mean(axis=1, keepdims=True)
    diagonal = np.square(centred).sum(axis=0) ** 2
    squared = _compute_pivoted_cholesky(diagonal, lambda k: (centred[:, k] @ centred) ** 2)
    return _KernelFactors(centred, squared, diagonal, (kernel_sum - n) / (n * (n - 1)))


def _compute_pivoted_cholesky(diagonal: Floats, get_column: Callable[[int], Floats]) -> Floats:
    """Return F of shape (rank, n), with FᵀF close to the matrix with this diagonal and columns."""
    factor = np.empty((_MAX_KERNEL_RANK, len(diagonal)))
    for rank in range(_MAX_KERNEL_RANK):
        pivot = int(diagonal.argmax())
        if diagonal[pivot] < _KERNEL_TOLERANCE:
            return factor[:rank].copy()
        remainder = get_column(pivot) - factor[:rank, pivot] @ factor[:rank]
        factor[rank] = remainder / np.sqrt(diagonal[pivot])
        diagonal = diagonal - factor[rank] ** 2
    return factor
