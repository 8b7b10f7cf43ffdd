"""Detection of exact linear relations among columns: duplicates, sums and constant row totals.

The correlations of a deep, dense graph are also nearly singular, but their spectrum decays
smoothly. An exact relation appears as a gap in the spectrum.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lapack, solve_triangular

from rootscreen_plugin.core.arrays import Floats, Indices, take_submatrix
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.numerics.standardise import ColumnStatistics
from rootscreen_plugin.numerics.vectors import VARIANCE_EPSILON

# The residual variance that an exact relation may have, as a fraction of a column's variance.
_FLOAT32_TOLERANCE = 1e-12  # from rounding to float32 or to seven printed digits
_FLOAT64_TOLERANCE = 1e-29
_COARSE_TOLERANCE = 1e-3  # an upper bound even for a coarsely rounded composition
# The ratio of the smallest true variance to rounding error. No smooth spectrum has so wide a gap.
_MIN_SPECTRAL_GAP = 1e5
_MIN_RELATIVE_COEFFICIENT = 1e-5  # ten times the rounding error at _FLOAT32_TOLERANCE

# Bounds on the std of a constant row total: relative to the std of the median component, and to
# the std that the total of independent components would have.
_MAX_STD_TO_COMPONENT, _MAX_STD_TO_INDEPENDENT = 0.02, 0.05
_MIN_COMPONENTS = 3  # Two columns with a constant total are only a negated duplicate.
_COMPOSITION_TOTALS, _TOTAL_TOLERANCE = (1, 100), 0.01  # rounded proportions and percentages
_RIDGE = 1e-9  # makes singular correlations invertible, and keeps the null direction dominant
# Components have equal coefficients up to rounding, and other columns have nearly zero.
_MIN_COMPONENT_COEFFICIENT = 0.9

_MIN_SAMPLES_FOR_SUMS = 10  # With fewer, a column may be the sum of two others by chance.
_SKETCH_SAMPLES = 256  # the maximum number of samples in a random projection
_SKETCH_MARGIN = 4  # in standard deviations of the projection's rounding error
_SUM_ROWS_PER_BATCH = 64  # rows of the matrix of pairwise sums, which keeps memory linear in p

# The bound on relations, and on members of one, to compare by density. Each costs an inversion.
_MAX_DENSITY_CANDIDATES = 4
# A partial correlation counts as 0 edges at 3 standard errors, rising to 1 edge at 6.
_ZERO_EDGE_STATISTIC, _FULL_EDGE_STATISTIC = 3**2, 6**2
_EDGE_COUNT_TOLERANCE = 0.75  # A smaller difference is noise, and the last column is chosen.


def find_determined_columns(
    values: Floats,
    correlations: Floats,
    statistics: ColumnStatistics,
    names: list[str],
    n_distinct_samples: int,
) -> dict[int, Floats]:
    """Find the columns that are exact linear combinations of others.

    Parameters
    ----------
    values : ndarray of shape (n_variables, n_samples)
        Standardised data.
    correlations : ndarray of shape (n_variables, n_variables)
    statistics : ColumnStatistics
    names : list of str
    n_distinct_samples : int

    Returns
    -------
    dict of int to ndarray of shape (n_variables,)
        For each determined column, its coefficients on the other columns.

    Raises
    ------
    ValueError
        If columns are compositional, with a constant row total.
    """
    n_variables, n_samples = values.shape
    _reject_constant_total(correlations, values, statistics, np.arange(n_variables), names)
    if n_variables < 2:
        return {}
    if n_distinct_samples <= n_variables:
        return _find_duplicates_and_sums(values, correlations, statistics, _FLOAT32_TOLERANCE)
    cholesky, failed = lapack.dpotrf(correlations.T, lower=1, clean=0)
    if not failed and cholesky.diagonal().min() ** 2 > _COARSE_TOLERANCE:
        return {}
    components = _find_candidate_components(correlations, statistics.std)
    _reject_constant_total(correlations, values, statistics, components, names)
    null_space = _compute_null_space(correlations)
    if null_space is None:
        return _find_duplicates_and_sums(values, correlations, statistics, _FLOAT64_TOLERANCE)
    return _choose_determined_columns(null_space, correlations, n_samples)


def _reject_constant_total(
    correlations: Floats,
    values: Floats,
    statistics: ColumnStatistics,
    components: Indices,
    names: list[str],
) -> None:
    """Raise ValueError if the `components`, in their original units, have a constant row total."""
    if len(components) < _MIN_COMPONENTS or statistics.is_binary[components].all():
        return
    std = np.zeros(len(values))
    std[components] = statistics.std[components] / statistics.std[components].max()
    if std @ correlations @ std >= _MAX_STD_TO_INDEPENDENT**2 * (std @ std):
        return
    total_std = np.std(std @ values)  # The correlations do not resolve it precisely enough.
    is_constant = total_std < _MAX_STD_TO_COMPONENT * np.median(std[components])
    # The total of rounded proportions can vary more than their rare components do.
    mean_total = statistics.mean[components].sum()
    if is_constant or np.isclose(mean_total, _COMPOSITION_TOTALS, rtol=_TOTAL_TOLERANCE).any():
        raise ValueError(
            "These columns have the same total in every row: "
            f"{format_list(names[k] for k in components)}. "
            "The table is compositional (proportions, rarefied counts or CLR values), and that "
            "closure would create false edges. Give the counts or proportions to --counts, or "
            "to LogRatioTransformer in Python."
        )


def _find_candidate_components(correlations: Floats, std: Floats) -> Indices:
    """Find the columns that tie for the largest coefficient in the minimum-variance combination.

    Coefficients are compared in the columns' original units.
    """
    relative_std = np.maximum(std / std.max(), VARIANCE_EPSILON)
    regularised = correlations + _RIDGE * np.eye(len(std))
    coefficients = lapack.dposv(regularised, relative_std, overwrite_a=1)[1] / relative_std
    dominant = coefficients[np.argmax(np.abs(coefficients * relative_std))]
    return np.flatnonzero(coefficients > _MIN_COMPONENT_COEFFICIENT * dominant)


def _find_duplicates_and_sums(
    values: Floats, correlations: Floats, statistics: ColumnStatistics, tolerance: float
) -> dict[int, Floats]:
    """Find the relations of two or three columns, for a spectrum that has no usable gap."""
    determined: dict[int, Floats] = {}

    def record_if_exact(members: list[int], relation: Floats) -> None:
        relation = relation / np.abs(relation).max()
        if not determined.keys() & members and np.var(relation @ values[members]) < tolerance:
            column = max(members)
            determined[column] = np.zeros(len(values))
            determined[column][members] = -relation / relation[members.index(column)]
            determined[column][column] = 0

    for i, j in np.argwhere(np.tril(np.abs(correlations) > 1 - _FLOAT32_TOLERANCE, -1)).tolist():
        record_if_exact([i, j], np.array([1, -np.sign(correlations[i, j])]))
    if values.shape[1] >= _MIN_SAMPLES_FOR_SUMS:
        relative_std = statistics.std / statistics.std.max()
        for members in _find_candidate_sums(values, relative_std, tolerance**0.5):
            record_if_exact(members, relative_std[members] * [1, 1, -1])
    # Substitute the predictors that were themselves found to be determined later.
    for column in sorted(determined):
        for predictor in determined.keys() & np.flatnonzero(determined[column]).tolist():
            determined[column] += determined[column][predictor] * determined[predictor]
            determined[column][predictor] = 0
    return determined


def _find_candidate_sums(values: Floats, std: Floats, precision: float) -> Iterator[list[int]]:
    """Yield the columns [a, b, c] with a + b = c in two random projections of the samples."""
    subsample = values[:, :: values.shape[1] // _SKETCH_SAMPLES + 1]
    n_samples = subsample.shape[1]
    keys, checksums = std * (subsample @ np.random.default_rng(0).normal(size=(n_samples, 2))).T
    margins = _SKETCH_MARGIN * precision * std * n_samples**0.5
    order = np.argsort(keys)
    midpoints = (keys[order[1:]] + keys[order[:-1]]) / 2
    for start in range(0, len(order), _SUM_ROWS_PER_BATCH):
        a, b = order[start : start + _SUM_ROWS_PER_BATCH, None], order[start:]
        c = order[np.searchsorted(midpoints, keys[a] + keys[b])]
        is_match = np.abs(checksums[a] + checksums[b] - checksums[c]) < margins[a] + margins[b]
        for i, j in np.argwhere(is_match & (c != a) & (c != b)):
            if i < j:
                yield [int(a[i, 0]), int(b[j]), int(c[i, j])]


def _compute_null_space(correlations: Floats) -> Floats | None:
    """Return one exact relation per row, or None if the spectrum has no gap."""
    n_variables = len(correlations)
    cholesky, pivots, rank, _ = lapack.dpstrf(correlations, tol=_FLOAT32_TOLERANCE, lower=1)
    independent, dependent = cholesky[:rank, :rank], cholesky[rank:, :rank]
    rounding_error = np.abs(1 - (dependent**2).sum(axis=1)).max(initial=0)
    if independent[-1, -1] ** 2 < _MIN_SPECTRAL_GAP * rounding_error:
        return None
    relations = np.empty((n_variables - rank, n_variables))
    slopes = solve_triangular(independent, dependent.T, lower=True, trans="T", check_finite=False)
    relations[:, pivots - 1] = np.hstack([-slopes.T, np.eye(n_variables - rank)])
    return relations


def _choose_determined_columns(
    relations: Floats, correlations: Floats, n_samples: int
) -> dict[int, Floats]:
    """Solve each relation for its last column, unless removing another leaves a sparser graph."""
    pivots: dict[int, int] = {}  # the column that each row is solved for

    def pivot_on(row: int, column: int) -> None:
        normalised = relations[row] / relations[row, column]
        relations[:] -= np.outer(relations[:, column], normalised)
        relations[row] = normalised
        pivots[row] = column

    def find_members(row: int) -> Indices:
        magnitudes = np.abs(relations[row])
        return np.flatnonzero(magnitudes > _MIN_RELATIVE_COEFFICIENT * magnitudes.max())

    for row in range(len(relations)):
        pivot_on(row, int(find_members(row)[-1]))
    for row in range(len(relations)):
        members = find_members(row)[::-1]
        is_small = max(len(relations), len(members)) <= _MAX_DENSITY_CANDIDATES
        if is_small and len(members) >= _MIN_COMPONENTS:
            others = [column for other, column in pivots.items() if other != row]
            counts = np.array(
                [_estimate_edge_count(correlations, [*others, k], n_samples) for k in members]
            )
            pivot_on(row, int(members[np.argmax(counts < counts.min() + _EDGE_COUNT_TOLERANCE)]))
    determined = {column: np.zeros(len(correlations)) for column in pivots.values()}
    for row, column in pivots.items():
        determined[column][find_members(row)] = -relations[row, find_members(row)]
        determined[column][column] = 0
    return determined


def _estimate_edge_count(correlations: Floats, excluded: list[int], n_samples: int) -> float:
    """Estimate the number of non-zero partial correlations without the `excluded` columns.

    Keeping a sum instead of one of its terms increases that number.
    """
    precision = np.linalg.inv(
        take_submatrix(correlations, np.setdiff1d(np.arange(len(correlations)), excluded))
    )
    statistics = n_samples * precision**2 / np.outer(precision.diagonal(), precision.diagonal())
    edges = (statistics - _ZERO_EDGE_STATISTIC) / (_FULL_EDGE_STATISTIC - _ZERO_EDGE_STATISTIC)
    return float(np.clip(edges, 0, 1).sum() / 2)
