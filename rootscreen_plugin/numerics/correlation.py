"""Conversion of a covariance matrix to correlations."""

import numpy as np

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.numerics.vectors import VARIANCE_EPSILON


def normalise_covariance(covariance: Floats) -> tuple[Floats, Floats]:
    """Return the correlation matrix and the standard deviations. A constant has correlation 0."""
    std = np.sqrt(
        np.abs(covariance.diagonal()) + VARIANCE_EPSILON
    )  # Rounding can make a variance negative.
    return covariance * np.outer(1 / std, 1 / std), std
