"""A start for the factor model that needs no graph: the precision matrix as sparse minus low rank.

Given the factors, the precision S of the variables is sparse. Marginally it is S - L, where the
rank of L is the number of factors. The latent-variable graphical lasso estimates both. It is
convex, so it has no local optimum in which edges mimic a factor:

    minimise  tr(RC) - log det R + α Σ |S_ij| + β tr L,    with R = S - L and i ≠ j
"""

import numpy as np

from rootscreen_plugin.core.arrays import Floats

# α and β. β/α matters most: at 3.5 factors absorbed edges, and at 7 edges absorbed factors.
_EDGE_PENALTY, _FACTOR_PENALTY = 0.02, 0.1
_N_ITERATIONS, _ADMM_PENALTY = 30, 0.1  # 150 iterations were no more accurate.
_MIN_PRECISION = 1e-3  # Early stopping can leave S slightly indefinite.


def decompose_precision(
    correlations: Floats, n_iterations: int = _N_ITERATIONS
) -> tuple[Floats, Floats]:
    """Return S and L by ADMM: update R, S, L and the multiplier of R = S - L in turn."""
    sparse, (low_rank, multiplier) = np.eye(len(correlations)), np.zeros((2, *correlations.shape))
    shrinkage = _EDGE_PENALTY / _ADMM_PENALTY * (1 - sparse)
    for _ in range(n_iterations):
        values, vectors = np.linalg.eigh(
            sparse - low_rank - multiplier - correlations / _ADMM_PENALTY
        )
        precision = vectors * (values + np.sqrt(values**2 + 4 / _ADMM_PENALTY)) / 2 @ vectors.T
        sparse = precision + low_rank + multiplier
        sparse -= np.clip(sparse, -shrinkage, shrinkage)
        values, vectors = np.linalg.eigh(sparse - precision - multiplier)
        low_rank = vectors * np.maximum(values - _FACTOR_PENALTY / _ADMM_PENALTY, 0) @ vectors.T
        multiplier += precision - sparse + low_rank
    return sparse, low_rank


class SparseLowRankFit:
    """The directions in which the variance exceeds that implied by the sparse precision S."""

    def __init__(self, correlations: Floats) -> None:
        precisions, axes = np.linalg.eigh(decompose_precision(correlations)[0])
        scales = np.sqrt(np.maximum(precisions, _MIN_PRECISION))
        values, vectors = np.linalg.eigh((axes * scales).T @ correlations @ (axes * scales))
        self.variance_ratios: Floats = values[::-1]
        """Each direction's variance over its variance under S, in descending order."""
        self._projection = axes * scales @ vectors[:, ::-1]
        self._loadings = axes / scales @ vectors[:, ::-1]

    def compute_deflation(self, n_factors: int) -> Floats:
        """Return the matrix that removes excess variance from `n_factors` leading directions."""
        shrinkage = 1 - np.maximum(self.variance_ratios[:n_factors], 1) ** -0.5
        removed = self._loadings[:, :n_factors] * shrinkage @ self._projection[:, :n_factors].T
        return np.asarray(np.eye(len(removed)) - removed)
