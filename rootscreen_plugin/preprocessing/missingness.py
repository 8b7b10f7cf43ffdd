"""Estimation of whether cells are missing at random or because they are low.

In the selection model, a standardised value z is missing if ρ·z + √(1 − ρ²)·ε < τ. The correlation
ρ is 0 for cells that are missing at random, and 1 for a sharp detection limit. Selection on z does
not bias the regression of another variable on z, so that variable's mean in the incomplete rows
estimates the mean of the missing values, and hence ρ.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.table import Table

_CORRELATION_GRID = np.linspace(0, 0.99, 34)
_LATENT_GRID = np.linspace(-5, 5, 401)
_MAX_TESTED_COLUMNS = 300  # More would cost time and not change the pooled estimate.
_MIN_PREDICTOR_STATISTIC = 4.5  # |z| of a correlation; chance seldom gives more in any pair
_MIN_CELLS = 3  # missing, and present, in the rows where the predictor is present
_MISFIT_VARIANCE = 0.1  # of one column's shift, for its non-Gaussian distribution
_MIN_STATISTIC, _MIN_COLUMN_STATISTIC = 9.0, 12.0  # χ² against the default, and the pooled, ρ
_MAX_RANDOM_CORRELATION = 0.5  # Below it, a lowest value is a code for missing, not a limit.
# With more cells at the limit, the rest is a tail, whose shape distorts the estimate of ρ.
_MAX_CODED_FRACTION = 0.4


def estimate_missingness(table: Table) -> Table:
    """Set `low_missingness` for the measurements of each joined table.

    Missing cells are taken as random, and cells at a detection limit as low, unless the other
    variables contradict that.
    """
    libraries = dict.fromkeys(v.library for v in table.variables if v.kind == "measurement")
    for library in libraries:
        columns = table.find_variables(kind="measurement", library=library, is_ordinal=False)
        table = _assign_correlations(_remove_false_limits(table, columns), columns)
    return table


def compute_observed_quantiles(quantiles: Floats, missing_fraction: float, rho: float) -> Floats:
    """Compute quantiles of the standardised values that are not missing."""
    margins = (rho * _LATENT_GRID - ndtri(missing_fraction)) / np.sqrt(1 - rho**2)
    density = np.exp(-(_LATENT_GRID**2) / 2) * ndtr(margins)
    cumulative = (np.cumsum(density) - density / 2) / density.sum()
    return np.asarray(np.interp(quantiles, cumulative, _LATENT_GRID))


def compute_normal_scores(values: Floats) -> Floats:
    """Map the ranks in each column to normal quantiles. NaN stays NaN."""
    frame = pd.DataFrame(values)
    return np.asarray(ndtri(((frame.rank() - 0.5) / frame.count()).to_numpy()))


def _remove_false_limits(table: Table, columns: Indices) -> Table:
    """Make the cells at a detection limit missing, if they occur whatever the true value."""
    limits = np.array([table.variables[k].limit for k in columns])
    if np.isnan(limits).all():
        return table
    is_at_limit = table.values[:, columns] <= limits
    block = np.where(is_at_limit, np.nan, table.values[:, columns])
    misfits = _compute_misfits(block, is_at_limit)
    statistics = misfits[is_at_limit.mean(axis=0) < _MAX_CODED_FRACTION].sum(axis=0)
    is_random = _CORRELATION_GRID[statistics.argmin()] < _MAX_RANDOM_CORRELATION
    if not is_random or statistics[-1] - statistics.min() < _MIN_STATISTIC:
        return table
    values, censored = table.values.astype(float), columns[~np.isnan(limits)]
    values[:, columns] = block
    return replace(table.update_variables(censored, limit=np.nan), values=values).add_note(
        "Treated the lowest value as a code for missing, since the other variables show that the "
        f"true values are not low, in: {format_list(table.names[k] for k in censored)}.",
        code="missing-value-codes",
    )


def _assign_correlations(table: Table, columns: Indices) -> Table:
    """Give each incomplete column the pooled ρ, unless its own estimate differs significantly."""
    if not (is_missing := np.isnan(table.values)[:, columns]).any():
        return table
    misfits = _compute_misfits(table.values[:, columns], is_missing)
    totals = misfits.sum(axis=0)
    pooled = totals.argmin() if totals[0] - totals.min() > _MIN_STATISTIC else 0
    is_different = misfits[:, pooled] - misfits.min(axis=1) > _MIN_COLUMN_STATISTIC
    correlations = _CORRELATION_GRID[np.where(is_different, misfits.argmin(axis=1), pooled)]
    correlations *= is_missing.any(axis=0)
    for rho in np.unique(correlations[correlations > 0]):
        table = table.update_variables(columns[correlations == rho], low_missingness=float(rho))
    return table


def _compute_misfits(values: Floats, is_missing: Mask) -> Floats:
    """Return a χ² statistic [column, ρ] for the shift of the cells `is_missing`; 0 if unknown."""
    scores = compute_normal_scores(values)
    is_present, filled = ~np.isnan(scores), np.nan_to_num(scores)
    fractions = is_missing.mean(axis=0)
    tested = np.argsort(-fractions * (1 - fractions), kind="stable")[:_MAX_TESTED_COLUMNS]
    pair_counts = is_present[:, tested].T.astype(float) @ is_present
    statistics = np.abs(filled[:, tested].T @ filled) / np.sqrt(np.maximum(pair_counts, 1))
    statistics[np.arange(len(tested)), tested] = 0
    misfits = np.zeros((values.shape[1], len(_CORRELATION_GRID)))
    for column, row in zip(tested, statistics, strict=True):
        predictor = scores[:, row.argmax()]
        unobserved = predictor[is_missing[:, column] & ~np.isnan(predictor)]
        if row.max() < _MIN_PREDICTOR_STATISTIC or len(unobserved) < _MIN_CELLS:
            continue
        is_complete = is_present[:, column] & ~np.isnan(predictor)
        x, y = scores[is_complete, column], predictor[is_complete]
        slope, intercept = np.polyfit(x, y, 1)
        shift = (unobserved.mean() - intercept) / slope
        variance = np.var(y - slope * x) / slope**2
        variance *= 1 / len(unobserved) + (1 + shift**2) / len(x)
        errors = shift - _compute_expected_shifts(fractions[column])
        misfits[column] = errors**2 / (variance + _MISFIT_VARIANCE)
    return misfits


def _compute_expected_shifts(missing_fraction: float) -> Floats:
    """Compute the mean of the missing values for each ρ, as a z-score among the observed ones."""
    threshold = ndtri(missing_fraction)
    density = np.exp(-(threshold**2) / 2) / np.sqrt(2 * np.pi)
    mills_ratio = density / (1 - missing_fraction)
    variances = 1 - _CORRELATION_GRID**2 * mills_ratio * (mills_ratio - threshold)
    return np.asarray(-_CORRELATION_GRID * mills_ratio / missing_fraction / np.sqrt(variances))
