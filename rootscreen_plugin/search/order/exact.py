"""DirectLiNGAM's order by branch and bound, which leaves most pairs unscored.

A candidate's loss, the sum of min(0, m)² over its comparators, can only grow as pairs are added. So
the search always extends the lowest partial sum, by the comparator with the highest expected loss,
and stops when no partial sum is below a complete one. Near ties are resolved in float64.
m denotes the pairwise likelihood ratio, and J negentropy.
"""

import math
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Array, Floats, Indices, Mask
from rootscreen_plugin.core.constraints import Constraints
from rootscreen_plugin.numerics.entropy import FLOAT64, compute_negentropy
from rootscreen_plugin.numerics.gram_schmidt import GramSchmidtState, get_group_row, get_group_size
from rootscreen_plugin.numerics.jit import compile_inner, compile_kernel
from rootscreen_plugin.numerics.pairs import compute_residual_negentropies, correlate_vectors
from rootscreen_plugin.numerics.ratios import compute_pair_correlation, compute_pair_negentropies
from rootscreen_plugin.numerics.vectors import find_argmax
from rootscreen_plugin.numerics.workers import ENTROPY_OPERATION_COUNT, MAX_OPERATIONS_PER_BATCH
from rootscreen_plugin.search.order.partial_order import PartialOrder
from rootscreen_plugin.search.problem import Ordering, Problem

# The measured bound on the float32 kernel's error in m is RATIO_ERROR·(_ERROR_OFFSET + √(max J)),
# times 1 + _SMALL_SAMPLE_SIZE / n because rounding errors do not average out over few samples.
RATIO_ERROR, _ERROR_OFFSET, _SMALL_SAMPLE_SIZE = 2.5e-6, 0.1, 100
# Downdated covariances save a pass over each pair until variances have shrunk by this factor.
_MAX_VARIANCE_SHRINKAGE = 1e4
# A candidate scores a batch of one pair plus this fraction of those that it has scored in this
# step. Its samples then stay in the CPU cache, at the cost of a few unnecessary pairs.
_BATCH_FRACTION = 0.25


class _StepState(NamedTuple):
    """The state of one step's search for the candidate with the lowest loss."""

    remaining: Indices
    unaffected: Mask  # known not to depend on any candidate, so not regressed on them
    covariances: Floats  # [group, i, j], of the residuals
    ratios: Floats  # [group, i, j]: m(i, j), or infinity until it is computed in this step
    last_ratios: Array  # [i, j]: the last m(i, j) computed in any step and group, or 0
    priorities: Array  # [i, j]: the expected -m(i, j), once is_ranked[i]
    last_winners: Indices  # the comparator of each candidate's largest recent loss; tested first
    counted: Mask  # [i, j]: j is in the partial sum of i, or is not a comparator
    lower_bounds: Floats  # on each partial sum, given `ratio_error`
    upper_bounds: Floats
    n_uncounted: Indices  # the comparators that are not yet in each partial sum
    n_scored: Indices  # the pairs computed for each candidate
    is_ranked: Mask
    best_bound: Floats  # shape (1,), shared by the threads: the lowest complete upper bound
    ratio_error: float  # the bound on the kernel's error in m


def find_exact_order(problem: Problem) -> Ordering:
    """Return the same order as lingam's DirectLiNGAM."""
    return complete_exact_order(problem, np.arange(0))


def complete_exact_order(problem: Problem, roots: Indices) -> Ordering:
    """Order `roots` first, as one layer, and then the other variables one at a time."""
    n_variables, partial = problem.n_variables, PartialOrder(problem)
    partial.append_layer(roots)
    ratios = np.empty_like(partial.covariances)
    last_ratios, priorities = np.zeros((2, n_variables, n_variables), np.float32)
    last_winners = np.arange(n_variables)
    while (remaining := partial.remaining).size:
        candidates, unaffected = _find_candidates(problem.constraints, remaining, partial.in_degree)
        if len(candidates) > 1:
            ratios[:, remaining] = np.inf
            step = _StepState(
                remaining=remaining,
                unaffected=unaffected,
                covariances=partial.covariances,
                ratios=ratios,
                last_ratios=last_ratios,
                priorities=priorities,
                last_winners=last_winners,
                counted=np.eye(n_variables, dtype=bool) | (partial.in_degree < 0),
                lower_bounds=np.zeros(n_variables),
                upper_bounds=np.zeros(n_variables),
                n_uncounted=np.full(n_variables, len(remaining) - 1),
                n_scored=np.zeros(n_variables, np.int64),
                is_ranked=np.zeros(n_variables, bool),
                best_bound=np.full(1, np.inf),
                ratio_error=_compute_ratio_error(problem, partial.state.negentropy[:, remaining]),
            )
            candidates = _find_most_exogenous(problem, partial.state, step, candidates)
        partial.append_layer(candidates)
        problem.progress("Ordering", len(partial.order), n_variables)
    return partial.build_ordering()


def _find_candidates(
    constraints: Constraints, remaining: Indices, in_degree: Indices
) -> tuple[Indices, Mask]:
    """Return the variables that may come next, and the mask of those unaffected by all of them.

    These are lingam's rules for hard and soft prior knowledge.
    """
    unaffected = np.zeros(len(in_degree), bool)
    if constraints.soft_constraints is None:
        return np.flatnonzero(in_degree == 0), unaffected
    knowledge = constraints.soft_constraints[np.ix_(remaining, remaining)]
    no_path = (knowledge == 0) | np.eye(len(remaining), dtype=bool)
    eligible = no_path.all(axis=1)
    if not eligible.any():
        eligible = ~(((knowledge == 1) & ~no_path).any(axis=1) | no_path.all(axis=0))
    if not eligible.any():
        eligible[:] = True
    unaffected[remaining] = ~eligible & no_path[:, eligible].all(axis=1)
    return remaining[eligible], unaffected


def _compute_ratio_error(problem: Problem, negentropies: Floats) -> float:
    error = RATIO_ERROR * (_ERROR_OFFSET + math.sqrt(negentropies.max()))
    return error * (1 + _SMALL_SAMPLE_SIZE / min(problem.group_sizes))


def _find_most_exogenous(
    problem: Problem, state: GramSchmidtState, step: _StepState, candidates: Indices
) -> Indices:
    """Return the candidate with the lowest loss, as an array of shape (1,)."""
    pair_operation_count = 2 * ENTROPY_OPERATION_COUNT * state.values.shape[1] + len(step.remaining)
    operation_count = pair_operation_count * len(step.remaining)
    max_pairs = MAX_OPERATIONS_PER_BATCH // pair_operation_count + 1

    def extend_chunk(indices: Indices) -> None:
        _extend_partial_sums(state, step, candidates[indices], max_pairs, np.empty(len(indices)))

    while step.n_uncounted[candidates].any():
        problem.workers.run_chunks(extend_chunk, np.arange(len(candidates)), operation_count)
        complete = candidates[step.n_uncounted[candidates] == 0]
        step.best_bound[0] = step.upper_bounds[complete].min(initial=np.inf)
        candidates = candidates[step.lower_bounds[candidates] <= step.best_bound[0]]
    if len(candidates) > 1:
        problem.workers.run_batches(
            lambda chunk: _recompute_losses(state, step, chunk), candidates, operation_count
        )
    return candidates.take([np.argmin(step.lower_bounds[candidates])])


@compile_inner
def _rank_comparators(state: GramSchmidtState, step: _StepState, i: int) -> None:
    """Fill the priorities of `i`, after counting the pairs that other candidates have scored.

    Eliminating one variable changes little, so a pair's last ratio is the best estimate. Without
    one, a cause wins by about r²·J, and noise adds about |r|·√((J(i) + J(j)) / n) to either side.
    """
    counted, ratios, last_ratios = step.counted[i], step.ratios[-1, i], step.last_ratios[i]
    for j in step.remaining:
        if ratios[j] < np.inf and not counted[j]:
            _count_pair(state, step, i, j)
    negentropies, scale, covariances = state.negentropy[0], state.scale[0], step.covariances[0, i]
    i_negentropy, i_scale, inverse_n = negentropies[i], scale[i], 1 / state.bounds[1]
    priorities = step.priorities[i]
    for j in range(priorities.size):  # Over all variables and without branches, to vectorise.
        abs_r = abs(covariances[j]) * i_scale * scale[j]
        noise = math.sqrt((i_negentropy + negentropies[j]) * inverse_n)
        estimate = abs_r * (abs_r * negentropies[j] + noise)
        priority = -last_ratios[j] if last_ratios[j] != 0 else estimate
        priorities[j] = -np.inf if counted[j] else priority
    step.is_ranked[i] = True


@compile_inner
def _count_pair(state: GramSchmidtState, step: _StepState, i: int, j: int) -> None:
    """Add a scored pair to the partial sum of `i`."""
    previous_bound = step.lower_bounds[i]
    for group in range(state.bounds.size - 1):
        ratio = step.ratios[group, i, j]
        step.lower_bounds[i] += _compute_loss(state, group, ratio + step.ratio_error)
        step.upper_bounds[i] += _compute_loss(state, group, ratio - step.ratio_error)
    if step.lower_bounds[i] > 2 * previous_bound:  # This loss exceeds the sum of the others.
        step.last_winners[i] = j
    step.counted[i, j] = True
    step.n_uncounted[i] -= 1
    if step.n_uncounted[i] == 0:
        step.best_bound[0] = min(step.best_bound[0], step.upper_bounds[i])


@compile_inner
def _score_pair(state: GramSchmidtState, step: _StepState, i: int, j: int) -> None:
    """Compute m(i, j) in each group that lacks it, and add the pair to the partial sum of `i`.

    Each ratio is stored by a single write, so threads share them without a lock. An unaffected `j`
    is its own residual. For a clearly positive m, only a lower bound is stored.
    """
    for group in range(state.bounds.size - 1):
        if step.ratios[group, i, j] < np.inf:
            continue
        scales = state.scale[group, i] * state.scale[group, j]
        correlation = step.covariances[group, i, j] * scales
        if scales > _MAX_VARIANCE_SHRINKAGE * (1 - correlation**2):
            correlation = compute_pair_correlation(state, group, i, j)
        is_regressed = not step.unaffected[j]
        gap = state.negentropy[group, i] - is_regressed * state.negentropy[group, j]
        i_given_j, j_given_i = compute_pair_negentropies(
            state, group, i, j, correlation, gap - step.ratio_error
        )
        ratio = step.ratios[group, i, j] = gap - i_given_j + is_regressed * j_given_i
        step.last_ratios[i, j] = ratio
        if j_given_i > 0:
            step.ratios[group, j, i] = step.last_ratios[j, i] = -ratio
    _count_pair(state, step, i, j)
    step.n_scored[i] += 1


@compile_inner
def _score_batch(state: GramSchmidtState, step: _StepState, i: int) -> None:
    """Add a few pairs to the partial sum of `i`. The first pair prunes most candidates."""
    if not step.counted[i, step.last_winners[i]]:
        _score_pair(state, step, i, step.last_winners[i])
        return
    if not step.is_ranked[i]:
        _rank_comparators(state, step, i)
        return  # Its partial sum may no longer be the lowest.
    for _ in range(min(1 + int(_BATCH_FRACTION * step.n_scored[i]), step.n_uncounted[i])):
        if step.lower_bounds[i] > step.best_bound[0]:
            return
        j = find_argmax(step.priorities[i])
        step.priorities[i, j] = -np.inf
        _score_pair(state, step, i, j)


@compile_kernel
def _extend_partial_sums(
    state: GramSchmidtState,
    step: _StepState,
    candidates: Indices,
    max_pairs: int,
    negated_sums: Floats,
) -> None:
    """Score about `max_pairs` pairs, lowest partial sum first. `negated_sums` is scratch space.

    Threads may score a pair twice or read a stale bound; neither changes the result.
    """
    for k, i in enumerate(candidates):
        negated_sums[k] = -step.lower_bounds[i] if step.n_uncounted[i] else -np.inf
    n_pairs = 0
    while n_pairs < max_pairs:
        k = find_argmax(negated_sums)
        i = candidates[k]
        if step.n_uncounted[i] == 0 or step.lower_bounds[i] > step.best_bound[0]:
            return
        previous_count = step.n_scored[i]
        _score_batch(state, step, i)
        n_pairs += step.n_scored[i] - previous_count
        negated_sums[k] = -step.lower_bounds[i] if step.n_uncounted[i] else -np.inf


@compile_inner
def _compute_loss(state: GramSchmidtState, group: int, ratio: float) -> float:
    """Return min(0, ratio)², weighted by the group's fraction of the samples."""
    fraction = get_group_size(state, group) / state.values.shape[1]
    return float(fraction * ratio * ratio) if ratio < 0 else 0.0


@compile_kernel
def _recompute_losses(state: GramSchmidtState, step: _StepState, candidates: Indices) -> None:
    """Set `lower_bounds` to the float64 losses, summed over the pairs where m may be negative."""
    for i in candidates:
        step.lower_bounds[i] = 0.0
        for group in range(state.bounds.size - 1):
            x, scale = get_group_row(state, group, i), state.scale[group]
            i_negentropy = compute_negentropy(x, scale[i], x, 0.0, FLOAT64)
            for j in step.remaining:
                if j != i and step.ratios[group, i, j] < step.ratio_error:
                    y = get_group_row(state, group, j)
                    correlation = correlate_vectors(x, scale[i], y, scale[j])
                    i_given_j, j_given_i = compute_residual_negentropies(
                        x, scale[i], y, scale[j], correlation, 0.0, FLOAT64
                    )
                    ratio = i_negentropy - i_given_j
                    if not step.unaffected[j]:
                        ratio += j_given_i - compute_negentropy(y, scale[j], y, 0.0, FLOAT64)
                    step.lower_bounds[i] += _compute_loss(state, group, ratio)
