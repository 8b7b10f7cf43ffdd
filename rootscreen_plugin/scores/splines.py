"""The basis in which a nonlinear edge is a regression: a natural cubic spline of its cause."""

import numpy as np

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.results.graph import EdgeFunction

_KNOT_QUANTILES = (0.02, 0.2, 0.4, 0.6, 0.8, 0.98)
N_TERMS = len(_KNOT_QUANTILES) - 1
"""The terms of a curve: the cause itself, and then the nonlinear terms."""
# A term that retains less of its variance is collinear with the earlier ones, as at tied knots.
_MIN_VARIANCE_RATIO = 1e-9
_STEP = 1e-3  # of a central difference, in standard deviations
# Quantiles resolve a curve where the samples are dense, and equal steps resolve its tails.
_N_GRID_QUANTILES, _N_GRID_STEPS = 33, 17


class SplineBasis:
    """`N_TERMS` functions of each variable, which are orthonormal on the given samples.

    Parameters
    ----------
    values : ndarray of shape (n_variables, n_samples)
        Standardised data.

    Attributes
    ----------
    terms : ndarray of shape (n_variables, N_TERMS, n_samples)
        The result of `expand_values` for `values`.
    """

    def __init__(self, values: Floats) -> None:
        n_variables, n_samples = values.shape
        indices = np.round(np.multiply(_KNOT_QUANTILES, n_samples - 1)).astype(int)
        self._knots = np.sort(values, axis=1)[:, indices, None]
        terms = self._compute_truncated_powers(values)
        self._means = terms.mean(axis=2, keepdims=True)
        terms -= self._means
        covariances = terms @ terms.mT / n_samples
        self._transform = np.tile(np.eye(N_TERMS), (n_variables, 1, 1))
        for k in range(1, N_TERMS):  # Gram-Schmidt, which leaves the linear term unchanged.
            row, earlier = self._transform[:, k : k + 1], self._transform[:, :k]
            row -= row @ covariances @ earlier.mT @ earlier
            variances = (row @ covariances @ row.mT)[:, 0, 0]
            is_kept = variances > _MIN_VARIANCE_RATIO * (covariances[:, k, k] + 1e-6)
            row /= np.sqrt(np.where(is_kept, variances, np.inf))[:, None, None]
        self.terms: Floats = self._transform @ terms

    def expand_values(self, values: Floats) -> Floats:
        """Evaluate the terms at `values` (n_variables, n_points), on a new axis 1."""
        return np.asarray(self._transform @ (self._compute_truncated_powers(values) - self._means))

    def compute_slopes(self, values: Floats) -> Floats:
        """Return each term's mean derivative over `values`, of shape (n_variables, N_TERMS)."""
        upper, lower = (self.expand_values(values + step).mean(axis=2) for step in (_STEP, -_STEP))
        return np.asarray((upper - lower) / (2 * _STEP))

    def tabulate_terms(self, values: Floats) -> tuple[Floats, Floats]:
        """Return a grid (n_variables, n_points) that spans `values`, and the terms on it."""
        quantiles = np.quantile(values, np.linspace(0, 1, _N_GRID_QUANTILES), axis=1)
        steps = np.linspace(quantiles[0], quantiles[-1], _N_GRID_STEPS)
        grid = np.sort(np.vstack([quantiles, steps]).T, axis=1)
        return grid, self.expand_values(grid)

    def _compute_truncated_powers(self, values: Floats) -> Floats:
        """Return the basis of Hastie et al. (2009, eq. 5.4), which is linear beyond the knots."""
        powers = np.maximum(values[:, None] - self._knots, 0)
        powers *= powers * powers
        widths = self._knots[:, -1:] - self._knots[:, :-1]
        ratios = (powers[:, :-1] - powers[:, -1:]) / np.where(widths > 0, widths, np.inf)
        return np.concatenate([values[:, None], ratios[:, :-1] - ratios[:, -1:]], axis=1)


def build_edge_function(
    grid: Floats, contributions: Floats, cause_std: float, effect_std: float
) -> EdgeFunction:
    """Convert a standardised curve on a `grid` with ties to the units of the data."""
    knots, indices = np.unique(grid * cause_std, return_index=True)
    return EdgeFunction(knots, contributions[indices] * effect_std)
