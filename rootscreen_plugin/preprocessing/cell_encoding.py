"""Translation of a table's cells into the counts and intervals that the sampler takes.

Measurements are standardised. Abundances are natural logs that include their library's offset.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.table import Table, Variable
from rootscreen_plugin.imputation.detection import ExcessZeros, RandomLimits
from rootscreen_plugin.imputation.kernels import UNBOUNDED, Cells
from rootscreen_plugin.preprocessing.libraries import get_libraries
from rootscreen_plugin.preprocessing.missingness import compute_observed_quantiles
from rootscreen_plugin.preprocessing.reads import compute_min_detected, is_integer_valued

_MAX_READS = 1e8  # Sampling noise is negligible far below this, the limit of single precision.
# The lower half of the observed values locates a limit; skewness distorts the upper half.
_ANCHOR_QUANTILES = np.array([0.05, 0.5])


class EncodedCells(NamedTuple):
    """The sampler's input. A measurement is `means` + `stds` × its latent value."""

    cells: Cells
    excess_zeros: ExcessZeros | None
    random_limits: RandomLimits | None
    means: Floats
    stds: Floats


def encode_cells(table: Table) -> EncodedCells:
    """Encode every column of `table`, each of which has at least two distinct values."""
    values = np.ascontiguousarray(table.values.T, float)
    is_missing, n_variables = np.isnan(values), len(values)
    matrices = (np.zeros(values.shape, np.float32) for _ in range(4))
    cells = Cells(np.zeros(n_variables, bool), *matrices)
    for taxa in get_libraries(table).values():
        _encode_library(cells, taxa, np.nan_to_num(values[taxa]))
    means, stds = np.zeros(n_variables), np.ones(n_variables)
    for index, variable in enumerate(table.variables):
        if variable.kind != "abundance":
            present = np.flatnonzero(~is_missing[index])
            encode = _encode_ordinal if variable.is_ordinal else _encode_measurement
            column = encode(values[index, present], variable, len(present) / table.n_samples)
            means[index], stds[index] = column.mean, column.std
            cells.observed[index, present] = column.initial
            cells.lower[index, present], cells.upper[index, present] = column.lower, column.upper
    cells.lower[is_missing], cells.upper[is_missing] = -UNBOUNDED, UNBOUNDED
    return EncodedCells(
        cells,
        _find_excess_zeros(values, table.variables),
        _assign_random_limits(cells, values, table.variables),
        means,
        stds,
    )


def _encode_library(cells: Cells, taxa: Indices, values: Floats) -> None:
    """Fill the rows `taxa`. Proportions are censored at their sample's smallest positive value."""
    if is_integer_valued(values):
        reads = values / np.maximum(values.max(axis=0) / _MAX_READS, 1)
        cells.is_count[taxa], logs = True, np.log(reads + 0.5)
    else:
        reads = np.sign(values)
        logs = np.log(np.maximum(values / compute_min_detected(values.T).T, 1))
        cells.lower[taxa] = np.where(reads, logs, -UNBOUNDED)
    cells.reads[taxa], cells.observed[taxa], cells.upper[taxa] = reads, logs, logs


class _Column(NamedTuple):
    """The standardisation of one measurement, and the latent values of its non-missing cells."""

    mean: float
    std: float
    initial: Floats
    lower: Floats
    upper: Floats


def _encode_measurement(values: Floats, variable: Variable, present_fraction: float) -> _Column:
    """Standardise `values` by the mean and the std that they would have without censoring."""
    is_low = (values == values.min()) & ~np.isnan(variable.limit)
    is_high = (values == values.max()) & ~np.isnan(variable.upper_limit)
    is_exact = ~(is_low | is_high)
    mean, std, scores = values.mean(), values.std(), np.zeros(len(values))
    if not is_exact.all():
        # Regression on order statistics. Starting censored cells at the limit would take the
        # sampler hundreds of sweeps to correct where most cells are censored.
        scores = _bound_normal_scores(values)[0]
        if is_exact.any() and np.ptp(values[is_exact]) > 0:
            std = values[is_exact].std() / scores[is_exact].std()
            mean = values[is_exact].mean() - std * scores[is_exact].mean()
    elif variable.low_missingness and present_fraction < 1:
        expected = compute_observed_quantiles(
            _ANCHOR_QUANTILES, 1 - present_fraction, variable.low_missingness
        )
        anchors = np.quantile(values, _ANCHOR_QUANTILES)
        std = np.ptp(anchors) / np.ptp(expected) or std
        mean = anchors[0] - std * expected[0]
    z_scores = (values - mean) / std
    lower, upper = np.where(is_low, -UNBOUNDED, z_scores), np.where(is_high, UNBOUNDED, z_scores)
    return _Column(mean, std, np.clip(scores, lower, upper), lower, upper)


def _encode_ordinal(values: Floats, variable: Variable, present_fraction: float) -> _Column:
    """Bound each level by the normal quantiles of its cumulative frequencies."""
    return _Column(values.mean(), values.std(), *_bound_normal_scores(values))


def _bound_normal_scores(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the median, the lower and the upper bound of each value's normal score."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    stops = np.cumsum(counts)
    fractions = np.array([stops - counts / 2, stops - counts, stops]) / len(values)
    median, lower, upper = np.clip(ndtri(fractions), -UNBOUNDED, UNBOUNDED)[:, levels]
    return median, lower, upper


def _find_excess_zeros(values: Floats, variables: Sequence[Variable]) -> ExcessZeros | None:
    rates = np.array([variable.excess_zero_rate for variable in variables])
    if not rates.any():
        return None
    is_candidate = (values == 0) & (rates > 0)[:, None]
    indices = np.flatnonzero(is_candidate)
    rows = indices // values.shape[1]
    zero_fractions = is_candidate.mean(axis=1)[rows]
    return ExcessZeros(indices, (rates / (1 - rates))[rows], rates[rows] / zero_fractions)


def _assign_random_limits(
    cells: Cells, values: Floats, variables: Sequence[Variable]
) -> RandomLimits | None:
    """Bound the cells that are missing because they are low, in place, and return their limits.

    A cell is missing if ρ·z + √(1 − ρ²)·ε < τ, that is, if z is below N(τ/ρ, (1 − ρ²)/ρ²).
    """
    correlations = np.array([variable.low_missingness for variable in variables])
    is_low = np.isnan(values) & (correlations > 0)[:, None]
    if not (indices := np.flatnonzero(is_low)).size:
        return None
    rows = indices // values.shape[1]
    rho, thresholds = correlations[rows], ndtri(is_low.mean(axis=1))[rows]
    limits = RandomLimits(indices, thresholds / rho, np.sqrt(1 - rho**2) / rho)
    initial = rho * ndtri(is_low.mean(axis=1) / 2)[rows]
    cells.observed.put(indices, initial)
    cells.upper.put(indices, np.maximum(limits.means + limits.stds, initial))
    return limits
