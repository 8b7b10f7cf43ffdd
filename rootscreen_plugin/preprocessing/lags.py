"""Lagged variables, and the bias of their coefficients in short series."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core import visits
from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.table import Table, format_lag_suffix
from rootscreen_plugin.numerics.vectors import VARIANCE_EPSILON

_MIN_BIAS = 0.5  # standard errors; a smaller bias is not corrected
_MAX_DISTANCE = 20  # visits; the impulse response is negligible beyond
_N_ITERATIONS = 12  # of the fixed point; with five visits, each removes a third of the error
# The innovation variance exceeds the residual variance of least squares, by a fifth with five
# visits. Without this bound on the excess, a noisy correction would diverge.
_MAX_EXCESS_VARIANCE = 0.3
_UNIT_ROOT_CORRELATION = 0.9  # between a variable and its lag


def _find_dynamic_variables(table: Table) -> Indices:
    """Return the indices of the variables that get lagged copies."""
    return np.setdiff1d(
        table.find_variables(per_subject=False, lag=0), table.find_variables(role="covariate")
    )


def add_lags(table: Table) -> Table:
    """Append the lagged variables, and keep the rows for which all lags are observed."""
    if not table.design.lags:
        return table
    row_indices = visits.find_lagged_rows(table)
    if table.design.group is not None:  # No lag crosses from one group to another.
        levels = table.samples[table.design.group].to_numpy()[row_indices]
        row_indices = row_indices[:, (levels == levels[0]).all(axis=0)]
    rows, *lagged_rows = row_indices
    dynamic = table.select_columns(_find_dynamic_variables(table))
    lagged_variables = [
        variable._replace(name=variable.name + format_lag_suffix(lag), lag=lag)
        for lag in range(1, table.design.lags + 1)
        for variable in dynamic.variables
    ]
    table = table.select_rows(rows)
    return replace(
        table,
        values=np.hstack([table.values, *(dynamic.values[indices] for indices in lagged_rows)]),
        variables=(*table.variables, *lagged_variables),
    )


def find_unit_root_lags(table: Table) -> Mask:
    """Find the lagged variables of series near a unit root, whose tests are anticonservative."""
    mask = np.array([variable.lag > 0 for variable in table.variables])
    if mask.any():
        current = table.values[:, np.tile(_find_dynamic_variables(table), table.design.lags)]
        lagged = table.values[:, mask]
        current, lagged = current - current.mean(axis=0), lagged - lagged.mean(axis=0)
        norms = np.linalg.norm(lagged, axis=0) * np.linalg.norm(current, axis=0)
        mask[np.flatnonzero(mask)] = (lagged * current).sum(axis=0) > _UNIT_ROOT_CORRELATION * norms
    return mask


def correct_nickell_bias(table: Table) -> Table:
    """Correct the bias that centring each subject gives the lag coefficients (Nickell 1981).

    A subject's mean contains later innovations, so centred lags correlate with the current one.
    With x = A·lagged + e, the expected sum of e·laggedᵀ is −Ω Σ_d c_d (A^(d−1))ᵀ, where Ω is the
    covariance of e, and c_d sums 1/T over the pairs of rows that are d visits apart in a series of
    length T. A linear function of the lags is added to x so that least squares gives the A that
    solves this.
    """
    if not (table.design.lags and table.design.within_subjects):
        return table
    pair_sums, dof = _compute_pair_sums(table), table.n_samples - table.adjustment_dof
    if pair_sums[0] < _MIN_BIAS * np.sqrt(dof):
        return table
    columns = _find_dynamic_variables(table)
    std = table.values[:, columns].std(axis=0)
    std[std == 0] = 1
    current = table.values[:, columns] / std
    lagged = table.values[:, [v.lag > 0 for v in table.variables]] / np.tile(std, table.design.lags)
    if dof > 2 * lagged.shape[1]:
        shift = _compute_shift(current, lagged, pair_sums, dof)
    else:  # There are too few rows for a full A, so all variables share one autoregression.
        n_columns = len(columns)
        pooled = lagged.reshape(len(lagged), -1, n_columns).swapaxes(1, 2).reshape(current.size, -1)
        shift = _compute_shift(
            current.reshape(-1, 1), pooled, pair_sums * n_columns, dof * n_columns
        )
    values = table.values.copy()
    values[:, columns] += shift.reshape(current.shape) * std
    # The shift is an estimate whose variance grows with c_1, so it costs degrees of freedom.
    return replace(table, values=values, adjustment_dof=table.adjustment_dof + round(pair_sums[0]))


def _compute_pair_sums(table: Table) -> Floats:
    """Compute c_1, c_2, ... as defined in `correct_nickell_bias`."""
    order = visits.sort_by_visit(table)
    subjects = visits.get_subject_indices(table)[order]
    visit_numbers = table.samples[visits.VISIT_COLUMN].to_numpy()[order]
    inverse_lengths, sums = 1 / np.bincount(subjects)[subjects], np.zeros(_MAX_DISTANCE + 1)
    for offset in range(1, _MAX_DISTANCE + 1):
        distances = visit_numbers[offset:] - visit_numbers[:-offset]
        is_pair = (subjects[offset:] == subjects[:-offset]) & (distances <= _MAX_DISTANCE)
        sums += np.bincount(distances[is_pair], inverse_lengths[offset:][is_pair], len(sums))
    return sums[1 : max(2, np.flatnonzero(sums).max(initial=0) + 1)]


def _compute_shift(current: Floats, lagged: Floats, pair_sums: Floats, dof: int) -> Floats:
    """Solve for the bias of A by fixed-point iteration, and return the term to add to `current`."""
    n_current, n_lagged = current.shape[1], lagged.shape[1]
    gram = lagged.T @ lagged
    inverse_gram = np.linalg.pinv(gram, hermitian=True)
    biased = current.T @ lagged @ inverse_gram
    residuals = current - lagged @ biased.T
    scatter = residuals.T @ residuals
    companion, correction = np.eye(n_lagged, k=-n_current), np.zeros_like(biased)
    for _ in range(_N_ITERATIONS):
        power, power_sum = np.eye(n_current, n_lagged), np.zeros_like(biased)
        for pair_sum in pair_sums:
            power_sum += pair_sum * power
            power = power @ companion.T
        excess = np.vecdot(correction @ gram, correction) / (scatter.diagonal() + VARIANCE_EPSILON)
        inflation = np.sqrt(1 + np.minimum(excess, _MAX_EXCESS_VARIANCE))
        covariance = scatter * np.outer(inflation, inflation) / (dof - n_lagged)
        correction = covariance @ power_sum @ inverse_gram
        companion[:n_current] = biased + correction
        # A spectral radius above 1 would make the powers diverge.
        companion[:n_current] /= max(1, np.abs(np.linalg.eigvals(companion)).max())
    return np.asarray(lagged @ correction.T)
