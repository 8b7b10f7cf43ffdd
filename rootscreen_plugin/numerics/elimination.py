"""Block Gram-Schmidt, for an order that is known in advance.

Matrix products read the table once per block, whereas `gram_schmidt` reads it once per layer.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rootscreen_plugin.core.arrays import Array, Floats, Indices, allocate_aligned
from rootscreen_plugin.numerics.jit import compile_kernel
from rootscreen_plugin.numerics.vectors import standardise_in_place
from rootscreen_plugin.numerics.workers import Workers

# A basis computed from a Cholesky factor is orthogonal to within 1e-16 / pivot², here 1e-10.
_MIN_PIVOT = 1e-3
_GATHER_OPERATION_COUNT = 6  # per sample


def compute_leading_factors(correlations: list[Floats], min_pivot: float) -> list[Floats]:
    """Compute each group's upper Cholesky factor, truncated to a common size.

    The factors end before the first pivot that is at most `min_pivot` in any group.
    """
    r_factors, size = [], len(correlations[0])
    for matrix in correlations:
        r_factor, failed_minor = lapack.dpotrf(matrix)
        pivots = r_factor.diagonal()[: failed_minor - 1 if failed_minor else None]
        size = min(size, int(np.argmin(np.append(pivots > min_pivot, False))))
        r_factors.append(r_factor)
    return [r_factor[:size, :size] for r_factor in r_factors]


class ResidualBlock(NamedTuple):
    """The residuals of the next variables to eliminate, standardised within each group."""

    values: Floats  # [variable, sample], with the groups concatenated
    bounds: Indices  # group g has samples bounds[g] to bounds[g + 1]
    std: Floats  # [group, variable], before standardisation
    correlations: list[Floats]


class BlockElimination:
    """The residuals of the remaining variables, given those that have been eliminated.

    Parameters
    ----------
    values : ndarray of shape (n_variables, n_samples)
        Standardised within each group. It is copied.
    bounds : ndarray of shape (n_groups + 1,)
        Group g has samples bounds[g] to bounds[g + 1].
    workers : Workers

    Attributes
    ----------
    order : ndarray of shape (n_variables,)
        The eliminated variables, then the remaining ones in their planned order.
    n_eliminated : int
    factors : list of ndarray of shape (n_variables, n_variables)
        For each group, the first `n_eliminated` rows of R, with RᵀR the correlations in `order`.
    """

    def __init__(self, values: Floats, bounds: Indices, workers: Workers) -> None:
        self.order: Indices = np.arange(len(values))
        self.n_eliminated = 0
        self.r_factors: list[Floats] = [np.zeros((len(values), len(values))) for _ in bounds[1:]]
        self._residuals = values.copy()
        self._spans = [slice(start, stop) for start, stop in pairwise(bounds)]
        self._workers = workers

    def get_next_block(self, size: int, subsamples: list[Indices] | None = None) -> ResidualBlock:
        """Return the next `size` variables, on all samples or on each group's `subsamples`."""
        rows = self._residuals[self.n_eliminated :][:size]
        subsamples = subsamples or [np.arange(span.stop - span.start) for span in self._spans]
        sample_indices = np.concatenate(
            [span.start + indices for span, indices in zip(self._spans, subsamples, strict=True)]
        ).view(np.uint64)  # An unsigned index needs no wraparound check.
        bounds = np.cumsum([0, *map(len, subsamples)])
        values = allocate_aligned(len(rows), bounds[-1])
        std = np.empty((len(subsamples), len(rows)))
        self._workers.run_batches(
            lambda chunk: _gather_samples(rows, sample_indices, bounds, chunk, values, std),
            np.arange(len(rows)),
            _GATHER_OPERATION_COUNT * len(sample_indices),
        )
        correlations = [self._workers.compute_gram(values[:, a:b]) for a, b in pairwise(bounds)]
        for matrix in correlations:
            np.fill_diagonal(matrix, 1)
        return ResidualBlock(values, bounds, std, correlations)

    def move_to_front(self, variables: Indices) -> None:
        """Swap `variables`, in the given order, with the first of the remaining variables."""
        for target, variable in enumerate(variables.tolist(), self.n_eliminated):
            source = int(np.argmax(self.order == variable))
            if source != target:
                columns = [r_factor[: self.n_eliminated].T for r_factor in self.r_factors]
                for array in self.order, self._residuals, *columns:
                    array[target], array[source] = array[source], array[target].copy()

    def eliminate_variables(self, count: int, block: ResidualBlock | None = None) -> None:
        """Regress the next `count` variables out of all later ones.

        `block` is their `get_next_block` on all samples, if the caller has already computed it.
        """
        stop, workers = self.n_eliminated + count, self._workers
        while (start := self.n_eliminated) < stop:
            block = block or self.get_next_block(stop - start)
            leading = [matrix[: stop - start, : stop - start] for matrix in block.correlations]
            block_factors = compute_leading_factors(leading, _MIN_PIVOT)
            size = len(block_factors[0])
            end = self.n_eliminated = start + size
            for group, span in enumerate(self._spans):
                rows, r_factor = self._residuals[:, span], self.r_factors[group]
                r_factor[start:end, start:end] = block_factors[group] * block.std[group, :size]
                if end < len(rows):
                    whitening = lapack.dtrtri(block_factors[group])[0].T
                    basis = workers.multiply_matrices(whitening, block.values[:size, span])
                    r_factor[start:end, end:] = workers.project_out(basis, rows[end:]).T
            block = None


@compile_kernel
def _gather_samples(
    rows: Floats,
    sample_indices: Array,
    bounds: Indices,
    row_indices: Indices,
    out: Floats,
    std: Floats,
) -> None:
    """Copy the indexed samples of the indexed rows to `out`, standardised within each group."""
    for row in row_indices:
        for group in range(bounds.size - 1):
            start, stop = bounds[group], bounds[group + 1]
            source, x, indices = rows[row], out[row, start:stop], sample_indices[start:stop]
            for k in range(x.size):
                x[k] = source[indices[k]]
            std[group, row] = standardise_in_place(x)
