"""Sparse least squares on the indicators of subjects and batches, and on smooth terms."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.sparse import block_array, block_diag, csr_array, hstack
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, cg

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.core.sparse import encode_one_hot

_RELATIVE_TOLERANCE = 1e-9  # of a column's scale; anything smaller is rounding error
_MIN_WITHIN_FRACTION = 0.5  # of a batch contrast's variance, to estimate it within subjects alone
_MAX_DENSE_REGRESSORS = 400  # With more, conjugate gradients beat the cubic eigendecomposition.
_SOLVER_TOLERANCE = 1e-12  # of the unit-norm columns, so that residuals meet `_RELATIVE_TOLERANCE`


class Projection:
    """The least-squares fit of columns on three kinds of regressor, each with a row per sample.

    The indicators are orthogonal and are absorbed first (Frisch-Waugh-Lovell), so the cost is
    linear in the number of subjects, where a dense solver's would be cubic.

    Parameters
    ----------
    indicators : sparse array
        Columns that share no row, and whose span has the intercept.
    batches : sequence of sparse array
        The level indicators of each further categorical.
    terms : sparse array
        Numeric regressors.
    """

    def __init__(
        self, indicators: csr_array, batches: Sequence[csr_array], terms: csr_array
    ) -> None:
        self._indicators, _ = _normalise_columns(indicators)
        self._regressors, self._norms = _normalise_columns(hstack([*batches, terms], "csr"))
        self._batches, self._n_terms = batches, terms.shape[1]
        self._overlap = self._indicators.T @ self._regressors
        self._is_dense = len(self._norms) <= _MAX_DENSE_REGRESSORS

    @property
    def rank(self) -> int:
        """The degrees of freedom of the fit.

        With many batch levels it is an upper bound, which is exact for two categoricals.
        """
        n_rows, n_indicators = self._indicators.shape
        if self._is_dense:
            return int(n_indicators + (self._eigenpairs[0] > _RELATIVE_TOLERANCE).sum())
        return int(min(n_indicators + len(self._norms) - self._components.shape[1], n_rows))

    def compute_coefficients(self, values: Floats) -> Floats:
        """Return shape (n_regressors, n_variables). Unidentified contrasts get zero."""
        return np.asarray(
            self._solve_normalised(self._demean_values(values)) / self._norms[:, None]
        )

    def compute_residuals(self, values: Floats) -> Floats:
        residuals = self._demean_values(values)
        if (coefficients := self._solve_normalised(residuals)).size:
            residuals -= self._regressors @ coefficients
            residuals += self._indicators @ (self._overlap @ coefficients)
        low, high = values.min(axis=0), values.max(axis=0)
        # The largest residual that rounding can leave of a constant column.
        rounding_error = len(values) * np.spacing(np.maximum(-low, high))
        tolerance = _RELATIVE_TOLERANCE * (high - low) + rounding_error
        residuals[:, (np.abs(residuals) <= tolerance).all(axis=0)] = 0
        return residuals

    def get_between_contrasts(self) -> csr_array:
        """Return, as columns, the regressor contrasts that vary mostly between the indicators.

        With many batch levels, only those that vary entirely between the indicators are found.
        """
        if not self._is_dense:
            return self._components
        eigenvalues, contrasts = self._eigenpairs
        is_between = eigenvalues < _MIN_WITHIN_FRACTION
        return csr_array(contrasts[:, is_between] / self._norms[:, None])

    @cached_property
    def _eigenpairs(self) -> tuple[Floats, Floats]:
        """Each contrast's fraction of variance within the indicators, and the contrasts."""
        gram = self._regressors.T @ self._regressors - self._overlap.T @ self._overlap
        eigenvalues, contrasts = np.linalg.eigh(gram.toarray())
        return eigenvalues, contrasts

    @cached_property
    def _components(self) -> csr_array:
        """[regressor, component]: the sets of a batch's levels that shared indicators connect."""
        blocks = []
        for batch in self._batches:
            incidence = abs(batch.T) @ abs(self._indicators)
            graph = block_array([[None, incidence], [incidence.T, None]])
            labels = connected_components(graph, directed=False)[1][: batch.shape[1]]
            blocks.append(encode_one_hot(labels))
        return csr_array(block_diag([*blocks, csr_array((self._n_terms, 0))]))

    def _demean_values(self, values: Floats) -> Floats:
        means = self._indicators @ (self._indicators.T @ values)
        return np.asarray(np.subtract(values, means, out=means))

    def _solve_normalised(self, demeaned: Floats) -> Floats:
        """Return the coefficients of the unit-norm regressors."""
        products = self._regressors.T @ demeaned
        if not self._is_dense:
            norms = np.linalg.norm(demeaned, axis=0)
            return np.asarray(self._solve_iteratively(products / np.where(norms, norms, 1)) * norms)
        eigenvalues, contrasts = self._eigenpairs
        is_identified = eigenvalues > _RELATIVE_TOLERANCE
        contrasts = contrasts[:, is_identified]
        return np.asarray(contrasts / eigenvalues[is_identified] @ (contrasts.T @ products))

    def _solve_iteratively(self, products: Floats) -> Floats:
        """Solve the normal equations of all columns as one block-diagonal system."""
        gram, overlap = csr_array(self._regressors.T @ self._regressors), self._overlap

        def apply_gram(vector: Floats) -> Floats:
            matrix = vector.reshape(products.shape)
            return np.ravel(gram @ matrix - overlap.T @ (overlap @ matrix))

        operator = LinearOperator((products.size, products.size), apply_gram, dtype=float)
        tolerance = _SOLVER_TOLERANCE * np.sqrt(products.shape[1])
        solution, _ = cg(operator, products.ravel(), rtol=0, atol=tolerance)
        return np.asarray(solution.reshape(products.shape))


def _normalise_columns(matrix: csr_array) -> tuple[csr_array, Floats]:
    """Return `matrix` with columns of unit norm, and the norms, with 1 for a zero column."""
    norms = np.sqrt(np.ravel(matrix.multiply(matrix).sum(axis=0)))
    norms = np.where(norms > 0, norms, 1)
    return csr_array(matrix.multiply(1 / norms)), norms
