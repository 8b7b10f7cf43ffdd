"""Robust estimates of the mean shifts that interventions cause, without a graph."""

import numpy as np

from rootscreen_plugin.core.arrays import Array, Floats, Mask

MIN_REPLICATES = 5
"""The rows that a target needs for a reliable median, and to occur in almost every subsample."""
_MIN_SHIFT_Z = 3.0  # Smaller shifts resemble noise, so no correction removes them.
_MAD_TO_STD, _MEDIAN_TO_MEAN_STD_ERROR = 1.4826, 1.2533  # for a Gaussian
_N_PASSES = 2  # The second pass separates the effects of targets that share rows.


def find_unreplicated_rows(is_perturbed: Mask) -> Mask:
    """Mask the rows of `is_perturbed` [sample, variable] whose target lacks `MIN_REPLICATES`."""
    return np.asarray(is_perturbed[:, is_perturbed.sum(axis=0) < MIN_REPLICATES].any(axis=1))


def estimate_shifts(values: Array, is_perturbed: Mask) -> Floats:
    """Return the part of each cell that the interventions explain. All are [sample, variable].

    A replicated target shifts its rows by their median deviation, where that is significant, so an
    outlier among them remains detectable. In an unreplicated row, and in a perturbed cell, any
    extreme deviation is a shift.
    """
    deviations = values - np.median(values, axis=0)
    residuals = deviations.astype(float)
    conditions = np.column_stack([is_perturbed, ~is_perturbed.any(axis=1)])
    replicated = np.flatnonzero(conditions.sum(axis=0) >= MIN_REPLICATES)
    effects = np.zeros((len(replicated), values.shape[1]))
    for _ in range(_N_PASSES):
        std = estimate_robust_std(residuals)
        for effect, condition in zip(effects, replicated, strict=True):
            rows = np.flatnonzero(conditions[:, condition])
            block = residuals[rows] + effect
            median = np.median(block, axis=0)
            std_error = _MEDIAN_TO_MEAN_STD_ERROR * std / np.sqrt(len(rows))
            effect[:] = median * (np.abs(median) > _MIN_SHIFT_Z * std_error)
            residuals[rows] = block - effect
    is_unconstrained = is_perturbed | find_unreplicated_rows(is_perturbed)[:, None]
    residuals[
        is_unconstrained & (np.abs(residuals) > _MIN_SHIFT_Z * estimate_robust_std(residuals))
    ] = 0
    # A column that varies only through interventions would become constant, and leave the search.
    return np.where(np.ptp(residuals, axis=0) > 0, deviations - residuals, 0)


def estimate_robust_std(residuals: Floats) -> Floats:
    """Return each column's robust standard deviation, or the plain one if most cells are 0."""
    robust_std = _MAD_TO_STD * np.median(np.abs(residuals), axis=0)
    return np.where(robust_std > 0, robust_std, residuals.std(axis=0))
