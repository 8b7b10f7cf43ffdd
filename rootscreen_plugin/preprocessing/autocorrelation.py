"""Autocorrelation between visits, and the AR(1) filter that removes it."""

import numpy as np
from scipy.sparse import csr_array

from rootscreen_plugin.core import visits
from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.core.table import Table

_AR_COEFFICIENT_GRID = np.linspace(0, 0.98, 50)
_MAX_LAG = 12  # visits; enough to separate a series near a unit root from the others
_MIN_INTERVAL = 0.5  # median intervals; even simultaneous samples have independent noise


def compute_autocorrelations(values: Floats, table: Table, max_lag: int) -> Floats:
    """Compute the autocorrelations of centred `values`, pooled over subjects.

    The result has shape (max_lag + 1, n_variables), and is 0 for a constant column.
    """
    order = visits.sort_by_visit(table)
    subjects, series = visits.get_subject_indices(table)[order], values[order]
    sums = np.zeros((max_lag + 1, series.shape[1]))
    for lag in range(min(max_lag + 1, int(np.bincount(subjects).max()))):
        stop = len(series) - lag
        is_same_subject = subjects[lag:] == subjects[:stop]
        sums[lag] = np.einsum("i,ij,ij->j", is_same_subject, series[lag:], series[:stop])
    return np.asarray(sums / np.where(sums[0] > 0, sums[0], np.inf))


def estimate_ar_coefficient(values: Floats, table: Table) -> float:
    """Find the ρ for which edge tests on x_t − ρ·x_(t−1) are best calibrated.

    All variables must share one filter, to preserve their linear relations. Between two
    independent series with autocorrelations r_k, the variance of the sample correlation is
    inflated by 1 + 2 Σ r_k² (Bartlett 1935). The mean square of that factor is minimised, so that
    a few strongly autocorrelated series outweigh many others.
    """
    unfiltered = compute_autocorrelations(values, table, _MAX_LAG + 1)
    unfiltered = unfiltered[:, unfiltered[0] > 0]
    padded = np.vstack([unfiltered[1], unfiltered])  # from lag −1
    rho = _AR_COEFFICIENT_GRID[:, None, None]
    filtered = (1 + rho**2) * padded[1:-1] - rho * (padded[:-2] + padded[2:])
    inflation = 1 + 2 * ((filtered[:, 1:] / filtered[:, :1]) ** 2).sum(axis=1)
    return float(_AR_COEFFICIENT_GRID[(inflation**2).sum(axis=1).argmin()])


def build_whitening_matrix(table: Table, rho: float) -> csr_array:
    """Build the (n_samples, n_samples) matrix that maps rows to innovations of equal variance.

    Those are (x_t − φ·x_s) / √(1 − φ²), where s is the previous visit and φ = ρ^(t − s).
    """
    rows, previous = np.arange(table.n_samples), visits.find_previous_rows(table)
    times = table.samples[visits.TIME_COLUMN].to_numpy()
    phi = rho ** np.maximum(times - times[previous], _MIN_INTERVAL) * (previous >= 0)
    scale = 1 / np.sqrt(1 - phi**2)
    entries = np.concatenate([scale, -phi * scale])
    indices = np.tile(rows, 2), np.concatenate([rows, np.maximum(previous, 0)])
    return csr_array((entries, indices), shape=(len(rows), len(rows)))
