"""The published root score, |M(i)| = Σ over j of min(0, m(i, j))², and its cut."""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.numerics.gram_schmidt import GramSchmidtState, create_gram_schmidt_state
from rootscreen_plugin.numerics.jit import compile_kernel
from rootscreen_plugin.numerics.ratios import compute_pairwise_ratio
from rootscreen_plugin.numerics.workers import ENTROPY_OPERATION_COUNT
from rootscreen_plugin.search.problem import Problem

_EPSILON = 1e-10  # times the smallest positive score, as published
_BATCH_SIZE = 100  # variables between progress reports
_CACHE_BLOCK_SIZE = 4  # Each comparator is loaded once for this many variables.


def largest_jump(scores: ArrayLike) -> list[int]:
    """Apply the published cut, without verification, at the largest jump in log |M|.

    Jumps that start at zero are ignored, as published, so a sole root is missed; `screen_roots`
    corrects that.

    Parameters
    ----------
    scores : array-like of shape (n_variables,)
        The root scores M: at least two, all finite. Their signs are ignored.

    Returns
    -------
    list of int
        The indices of the scores below the jump. With fewer than two nonzero scores, the indices
        of the smallest scores.
    """
    magnitudes = np.abs(np.asarray(scores, float))
    if magnitudes.ndim != 1 or magnitudes.size < 2 or not np.isfinite(magnitudes).all():
        raise ValueError(
            "scores must be a one-dimensional array of at least two finite numbers, got shape "
            f"{magnitudes.shape} with {np.count_nonzero(~np.isfinite(magnitudes))} non-finite."
        )
    positive = np.sort(magnitudes[magnitudes > 0])
    cut = magnitudes.min()
    if len(positive) >= 2:
        # In units of the smallest positive score, so that the epsilon cannot underflow.
        log_scores = np.logaddexp(np.log(positive) - np.log(positive[0]), math.log(_EPSILON))
        cut = positive[np.argmax(np.diff(log_scores))]
    return [int(k) for k in np.flatnonzero(magnitudes <= cut)]


def compute_root_scores(problem: Problem) -> tuple[Floats, Floats]:
    """Return each variable's |M|, and the matrix of n·m(i, j), with groups weighted by size."""
    state = create_gram_schmidt_state(problem.values, problem.bounds, problem.workers)
    n_variables, n_samples = problem.values.shape
    scores, evidence = np.zeros(n_variables), np.zeros((n_variables, n_variables))
    group_fractions = np.array(problem.group_sizes) / n_samples
    for start in range(0, n_variables, _BATCH_SIZE):
        stop = min(start + _BATCH_SIZE, n_variables)
        ratios = np.zeros((problem.n_groups, stop - start, n_variables))
        problem.workers.run_batches(
            partial(_fill_ratios, state, start, ratios),
            np.arange(start, stop),
            2 * ENTROPY_OPERATION_COUNT * n_samples * stop,
        )
        scores[start:stop] += group_fractions @ (np.minimum(ratios, 0) ** 2).sum(axis=2)
        scores += group_fractions @ (np.maximum(ratios, 0) ** 2).sum(axis=1)  # m is antisymmetric.
        pooled = np.tensordot(problem.group_sizes, ratios, axes=1)
        evidence[start:stop] += pooled
        evidence[:, start:stop] -= pooled.T
        problem.progress("Scoring", stop**2 // n_variables, n_variables)
    return scores, evidence


@compile_kernel
def _fill_ratios(state: GramSchmidtState, start: int, ratios: Floats, variables: Indices) -> None:
    """Write m(i, j) to ratios[group, i - start, j], for each i of `variables` and each j < i."""
    for group in range(ratios.shape[0]):
        for offset in range(0, variables.size, _CACHE_BLOCK_SIZE):
            block = variables[offset : offset + _CACHE_BLOCK_SIZE]
            for j in range(block[-1]):
                for i in block:
                    if j < i:
                        ratios[group, i - start, j] = compute_pairwise_ratio(
                            state, group, i, j, False
                        )
