"""The model with latent factors f, x = Bx + Lf + e: one iteration of its fit.

Given B, the residuals (I - B)x follow an ordinary factor model. Given that model, the factors can
be removed and B estimated again.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from rootscreen_plugin.core.arrays import Floats, Indices, take_submatrix
from rootscreen_plugin.corrections.corrected_fit import CorrectedFit, OrderFinder
from rootscreen_plugin.numerics.correlation import normalise_covariance
from rootscreen_plugin.numerics.vectors import transform_covariance
from rootscreen_plugin.search.preliminary import PreliminaryFit
from rootscreen_plugin.search.problem import LatentEffects, Problem

_EIGENVALUE_MARGIN = 1.25  # Edges that a preliminary fit misses leave residuals correlated.
_N_POWER_ITERATIONS, _N_EXTRA_VECTORS = 6, 3  # enough for well-separated eigenvalues
# A fraction of a residual's variance. A factor that left less would be that variable itself.
_MIN_UNIQUENESS = 0.1


def compute_eigenvalue_threshold(n_variables: int, n_samples: int) -> float:
    """Bound the eigenvalues without factors: (1 + √(p/n))² (Marchenko-Pastur), with a margin."""
    return _EIGENVALUE_MARGIN * (1 + math.sqrt(n_variables / n_samples)) ** 2


def compute_leading_eigenpairs(covariance: Floats, n_pairs: int) -> tuple[Floats, Floats]:
    """Return the largest eigenvalues, and their eigenvectors as columns, by subspace iteration."""
    rows_by_norm = np.argsort(-np.einsum("ij,ij->i", covariance, covariance))
    basis = np.linalg.qr(covariance[rows_by_norm[: n_pairs + _N_EXTRA_VECTORS]].T).Q
    for _ in range(_N_POWER_ITERATIONS // 2):
        basis = np.linalg.qr(covariance @ (covariance @ basis)).Q
    eigenvalues, eigenvectors = np.linalg.eigh(basis.T @ covariance @ basis)
    return eigenvalues[::-1][:n_pairs], basis @ eigenvectors[:, ::-1][:, :n_pairs]


def run_factor_iteration(
    problem: Problem,
    previous: CorrectedFit | None,
    max_factors: int,
    min_eigenvalue: float,
    find_order: OrderFinder,
) -> CorrectedFit | None:
    """Fit factors to the residuals of the `previous` graph, remove them and fit a new graph.

    Without `previous`, the graph is empty. Return None if no eigenvalue exceeds `min_eigenvalue`.
    """
    n_variables, (correlations,) = problem.n_variables, problem.correlations
    unmixing, covariance = np.eye(n_variables), correlations  # I - B, and the residual covariance
    order: Indices = np.arange(n_variables)
    if previous is not None:
        order, std_ratio = previous.fit.order, previous.effects.std_ratio
        unmixing -= previous.fit.coefficients * std_ratio[:, None] / std_ratio
        covariance = transform_covariance(unmixing, correlations)
    modelled = np.flatnonzero(problem.constraints.modelled)
    unique_std, eigenvalues, eigenvectors = _fit_factor_analysis(
        take_submatrix(covariance, modelled), max_factors, min_eigenvalue
    )
    if not eigenvalues.size:
        return None
    directions = np.zeros((n_variables, len(eigenvalues)))
    directions[modelled] = unique_std[:, None] * eigenvectors
    projection = (eigenvectors.T / unique_std) @ unmixing[modelled]
    # Removing the scores entirely would leave a singular table with many false edges. They are
    # shrunk until each direction has the variance of the unique noise.
    direct_effects = directions * (1 - eigenvalues**-0.5)
    total_effects = solve_triangular(
        take_submatrix(unmixing, order), direct_effects[order], lower=True
    )[np.argsort(order)]
    scores = projection @ problem.values
    values = problem.values - total_effects @ scores
    # The covariance of `values` is a symmetric low-rank update of `correlations`.
    cross = projection @ correlations
    update = total_effects @ (cross - (cross @ projection.T) @ total_effects.T / 2)
    correlations, std_ratio = normalise_covariance(correlations - update - update.T)
    values /= std_ratio[:, None]
    problem = replace(problem, values=values, correlations=[correlations])
    loadings = directions * np.sqrt(eigenvalues - 1)
    return CorrectedFit(
        PreliminaryFit.from_ordering(problem, find_order(problem)),
        LatentEffects(loadings, scores / np.sqrt(eigenvalues)[:, None], std_ratio),
        float(np.log(eigenvalues).sum()),
    )


def _fit_factor_analysis(
    covariance: Floats, max_factors: int, min_eigenvalue: float
) -> tuple[Floats, Floats, Floats]:
    """Return the unique standard deviations ψ, and the leading eigenpairs of covariance / ψψᵀ."""
    correlations, unique_std = normalise_covariance(covariance)
    variances = unique_std**2
    eigenvalues, eigenvectors = compute_leading_eigenpairs(correlations, max_factors)
    n_factors = int(np.count_nonzero(eigenvalues > min_eigenvalue))
    eigenvalues, eigenvectors = eigenvalues[:n_factors], eigenvectors[:, :n_factors]
    for _ in range(_N_POWER_ITERATIONS if n_factors else 0):
        communalities = unique_std**2 * (eigenvectors**2 @ (eigenvalues - 1))
        unique_std = np.sqrt(np.maximum(variances - communalities, _MIN_UNIQUENESS * variances))
        scale = unique_std[:, None]
        basis = np.linalg.qr(covariance @ (eigenvectors / scale) / scale).Q
        eigenvalues, rotation = np.linalg.eigh((basis / scale).T @ covariance @ (basis / scale))
        eigenvalues, eigenvectors = eigenvalues[::-1], basis @ rotation[:, ::-1]
    signs = np.sign(eigenvectors[np.abs(eigenvectors).argmax(axis=0), np.arange(n_factors)])
    return unique_std, np.maximum(eigenvalues, 1), eigenvectors * signs
