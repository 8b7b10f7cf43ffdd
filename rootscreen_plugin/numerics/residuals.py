"""The residuals of a fitted graph, and their evidence for the direction of each edge."""

import math

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask, allocate_aligned
from rootscreen_plugin.numerics.entropy import FLOAT32, compute_negentropy
from rootscreen_plugin.numerics.jit import compile_kernel
from rootscreen_plugin.numerics.pairs import compute_residual_negentropies, correlate_vectors
from rootscreen_plugin.numerics.vectors import (
    add_multiple,
    add_sparse_combination,
    compute_rms,
    set_multiple,
    standardise_in_place,
)
from rootscreen_plugin.numerics.workers import ENTROPY_OPERATION_COUNT, Workers

_ROUNDING_ERROR = 1e-15  # of a standardised float64 value, with a margin
# The fractional part of this multiple of a sample's squared norm is pseudorandom, yet far above
# the rounding error of that norm.
_HASH_MULTIPLIER = 1000 * math.pi


def choose_subsample(values: Floats, n_samples: int) -> Indices:
    """Return the sorted indices of `n_samples` samples of standardised `values` [variable, sample].

    Samples are selected by a hash of their values, so the subsample is pseudorandom and does not
    depend on the order of samples or variables.
    """
    hashes = np.modf(_HASH_MULTIPLIER * np.einsum("ij,ij->j", values, values))[0]
    return np.sort(np.argpartition(hashes, n_samples - 1)[:n_samples])


def take_subsample(values: Floats, n_samples: int) -> Floats:
    """Return the samples of `values` that `choose_subsample` selects."""
    return values.take(choose_subsample(values, n_samples), axis=1)


class GraphResiduals:
    """The residuals of a linear model.

    Parameters
    ----------
    values : ndarray of shape (n_variables, n_samples)
        Standardised data.
    coefficients : ndarray of shape (n_variables, n_variables)
        Indexed [effect, cause].
    workers : Workers
    variables : ndarray of int, optional
        The variables whose residuals are computed; by default, all.

    Attributes
    ----------
    values : ndarray of shape (n_variables, n_samples)
        The standardised residuals.
    std : ndarray of shape (n_variables,)
        Their standard deviations before standardisation.
    negentropy : ndarray of shape (n_variables,)
    """

    def __init__(
        self,
        values: Floats,
        coefficients: Floats,
        workers: Workers,
        variables: Indices | None = None,
    ) -> None:
        n_variables, n_samples = values.shape
        self.values = allocate_aligned(n_variables, n_samples)
        self.std, self.negentropy = np.zeros((2, n_variables))
        self._coefficients, self._workers = coefficients, workers
        values = np.ascontiguousarray(values)
        mean_parent_count = np.count_nonzero(coefficients) / n_variables
        workers.run_batches(
            lambda chunk: _compute_residuals(
                values, coefficients, chunk, self.values, self.std, self.negentropy
            ),
            np.arange(n_variables) if variables is None else variables,
            n_samples * (1 + ENTROPY_OPERATION_COUNT + mean_parent_count / 2),
        )

    @property
    def is_nonzero(self) -> Mask:
        """False for a constant or exactly determined variable, whose residual is rounding error."""
        tolerance = _ROUNDING_ERROR * (1 + np.abs(self._coefficients).sum(axis=1))
        return np.asarray(self.std > tolerance)

    def compute_direction_evidence(self, effects: Indices, causes: Indices) -> Floats:
        """Compute the log likelihood ratio of each edge's direction against the reverse.

        It is n·m(e_cause, e_effect + coefficient·e_cause) for residuals e: the pairwise ratio
        after adjusting for all other variables. It therefore depends on non-Gaussianity alone.
        """
        slopes = self._coefficients[effects, causes] * self.std[causes] / self.std[effects]
        effects, causes = effects.copy(), causes.copy()  # Contiguous, for one kernel signature.
        evidence, n_samples = np.empty(len(slopes)), self.values.shape[1]
        self._workers.run_batches(
            lambda chunk: _compute_direction_evidence(
                self.values,
                self.negentropy,
                effects,
                causes,
                slopes,
                chunk,
                evidence,
                np.empty(n_samples),
            ),
            np.arange(len(slopes)),
            3 * ENTROPY_OPERATION_COUNT * n_samples,  # three negentropies per edge
        )
        return evidence


@compile_kernel
def _compute_residuals(
    values: Floats,
    coefficients: Floats,
    effects: Indices,
    residuals: Floats,
    std: Floats,
    negentropies: Floats,
) -> None:
    for effect in effects:
        residual = residuals[effect]
        set_multiple(residual, 1.0, values[effect])
        add_sparse_combination(residual, -1.0, coefficients[effect], values)
        std[effect] = standardise_in_place(residual)
        negentropies[effect] = compute_negentropy(residual, 1.0, residual, 0.0, FLOAT32)


@compile_kernel
def _compute_direction_evidence(
    residuals: Floats,
    negentropies: Floats,
    effects: Indices,
    causes: Indices,
    slopes: Floats,
    edges: Indices,
    evidence: Floats,
    outcome: Floats,
) -> None:
    """Fill `evidence` at `edges`. `outcome` is scratch space of shape (n_samples,)."""
    for edge in edges:
        cause = residuals[causes[edge]]
        set_multiple(outcome, 1.0, residuals[effects[edge]])
        add_multiple(outcome, slopes[edge], cause)
        scale = 1 / compute_rms(outcome)
        correlation = correlate_vectors(cause, 1.0, outcome, scale)
        backward, forward = compute_residual_negentropies(
            cause, 1.0, outcome, scale, correlation, 0.0, FLOAT32
        )
        reverse = compute_negentropy(outcome, scale, outcome, 0.0, FLOAT32) + backward
        evidence[edge] = outcome.size * (negentropies[causes[edge]] + forward - reverse)
