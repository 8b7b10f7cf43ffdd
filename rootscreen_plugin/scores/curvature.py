"""Tests of whether a residual depends on the nonlinear spline terms of another variable."""

import numpy as np
from scipy.special import chdtri

from rootscreen_plugin.core.arrays import Floats, Mask
from rootscreen_plugin.scores.splines import N_TERMS

FALSE_CURVE_RATE = 0.01
"""The probability that a linear table gets any curve by chance."""
_RIDGE = 1e-9  # A variable with few distinct values has terms that are 0.


def compute_curvature_threshold(n_tests: int) -> float:
    """Return the Bonferroni critical value of `compute_robust_statistics` for a curve."""
    return float(chdtri(N_TERMS - 1, FALSE_CURVE_RATE / max(n_tests, 1)))


def compute_robust_statistics(residuals: Floats, terms: Floats) -> Floats:
    """Return score statistics that remain chi-squared under heteroscedasticity and outliers.

    Parameters
    ----------
    residuals : ndarray of shape (n_tests, n_samples)
        The residuals of the models without the terms.
    terms : ndarray of shape (n_tests, n_terms, n_samples)
    """
    scores = terms * residuals[:, None]
    sums = scores.sum(axis=2, keepdims=True)
    covariances = scores @ scores.mT + _RIDGE * np.eye(terms.shape[1])
    return np.asarray((sums * np.linalg.solve(covariances, sums)).sum(axis=(1, 2)))


def has_curvature(residuals: Floats, terms: Floats, edges: Mask, absent_edges: Mask) -> bool:
    """Test whether a curve would improve any edge, or would be significant for any absent edge.

    Parameters
    ----------
    residuals : ndarray of shape (n_variables, n_samples)
        The standardised residuals of a linear model.
    terms : ndarray of shape (n_variables, N_TERMS, n_samples)
    edges, absent_edges : ndarray of bool, shape (n_variables, n_variables)
        Two families of tests, indexed [effect, cause].
    """
    n_variables, n_samples = residuals.shape
    statistics = sum((residuals @ terms[:, k].T) ** 2 for k in range(1, N_TERMS)) / n_samples
    for family in edges, absent_edges:
        threshold = compute_curvature_threshold(int(family.sum()))
        effects, causes = np.nonzero(family & (statistics > threshold))
        tested = np.argsort(-statistics[effects, causes])[:n_variables]
        robust = compute_robust_statistics(residuals[effects[tested]], terms[causes[tested], 1:])
        if (robust > threshold).any():
            return True
    return False
