"""Iterated root screening: the roots of the residuals form the next layer of the order.

The pairwise likelihood ratio m of a root is positive against every variable with which it is
correlated, so one lost comparison (m < 0) rejects a candidate. Each candidate is tested against
only the few comparators that are most likely to reject it. J denotes negentropy.
"""

import math
from typing import NamedTuple, override

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.numerics.gram_schmidt import GramSchmidtState, get_group_size
from rootscreen_plugin.numerics.jit import compile_inner, compile_kernel
from rootscreen_plugin.numerics.ratios import compute_pooled_ratio
from rootscreen_plugin.numerics.vectors import find_argmax
from rootscreen_plugin.numerics.workers import ENTROPY_OPERATION_COUNT
from rootscreen_plugin.search.order.partial_order import PartialOrder
from rootscreen_plugin.search.problem import Ordering, Problem

# A mixture of many errors is nearly Gaussian and may win a few comparisons by chance, so a
# candidate has _COMPARATOR_SCALE / J comparators. A uniform variable, J = 0.05, has the minimum.
_COMPARATOR_SCALE, _MIN_COMPARATORS, _MAX_COMPARATORS = 0.8, 16, 100
_TYPICAL_COMPARATOR_COUNT = 3  # Most candidates are rejected early; only for load balancing.
# m is uninformative if r² is near 0 or 1, so the priority of a comparator is
# r²(_PRIORITY_R2_LIMIT - r²)·J. A limit above 1 keeps it positive for near duplicates.
_PRIORITY_R2_LIMIT = 1.1
# Downdated covariances are recomputed once a variance has shrunk by this ratio: four digits remain.
_MIN_VARIANCE_RATIO = 1e-12
# The J of a root is similar to those of recently ordered residuals. So candidates are tested first
# if their J reaches this fraction of the lowest decile of the recent ones. It mainly affects speed.
_LIKELY_ROOT_FRACTION, _RECENT_VARIABLE_COUNT = 0.6, 40
_RETEST_SCALE_RATIO = 1.02  # A rejection holds until the pair's residuals shrink by this factor.
# Once the eliminated variables exceed this fraction of the samples, residuals are so noisy that
# even roots lose narrowly, and strict screening would take one round per variable. While many
# variables remain, a sum of (n·m)² within noise is tolerated; refinement corrects the errors.
_NOISY_ELIMINATED_FRACTION, _LOSS_TOLERANCE = 0.2, 4.0


class _Comparisons(NamedTuple):
    """The inputs and the results of each variable's latest test."""

    covariances: Floats  # [group, i, j], of the residuals
    negentropy: Floats  # over all groups; positive until the variable is eliminated
    losses: Floats  # the sum of (n·m)² over lost comparisons
    last_winners: Indices  # the last comparator to which the variable lost


def screen_layers(problem: Problem) -> Ordering:
    """Order the variables layer by layer, and return the order with its R factors."""
    screening = _LayerScreening(problem)
    while screening.remaining.size:
        screening.append_layer(screening.find_next_layer())
        problem.progress("Screening", len(screening.order), problem.n_variables)
    return screening.build_ordering()


def extend_screened_order(problem: Problem, prefix: Indices, length: int) -> Indices:
    """Return the first `length` variables of the screened order that starts with `prefix`."""
    screening, layer = _LayerScreening(problem), prefix
    # The last layer is not eliminated, since its residuals would be unused.
    while len(screening.order) + len(layer) < min(length, problem.n_variables):
        screening.append_layer(layer)
        layer = screening.find_next_layer()
    return np.concatenate([screening.order, layer])[:length]


class _LayerScreening(PartialOrder):
    """A partial order that is extended by root screening."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._sizes = problem.group_sizes
        self._comparisons = _Comparisons(
            covariances=self.covariances,
            negentropy=np.zeros(problem.n_variables),
            losses=np.zeros(problem.n_variables),
            last_winners=np.arange(problem.n_variables),
        )
        self._scale_at_refresh = self.state.scale.copy()
        self._scale_at_test = np.zeros(problem.n_variables)

    def find_next_layer(self) -> Indices:
        """Return roots among the remaining variables, by descending negentropy."""
        candidates: Indices = np.flatnonzero(self.in_degree == 0)
        if len(candidates) == 1:
            return candidates
        comparisons, negentropy = self._comparisons, self.state.negentropy.mean(axis=0)
        # The sample J of a Gaussian is about 1/n.
        comparisons.negentropy[:] = (negentropy + 1 / sum(self._sizes)) * (self.in_degree >= 0)
        likely = self._find_likely_roots(candidates, negentropy)
        is_noisy = len(self.order) > _NOISY_ELIMINATED_FRACTION * min(self._sizes)
        max_strict = self.problem.config.thresholds.max_strict_screening_variables
        tolerance = _LOSS_TOLERANCE if is_noisy and len(self.remaining) > max_strict else 0.0
        for tested in candidates[likely], candidates[~likely]:
            self._test_candidates(tested, tolerance)
            accepted: Indices = tested[comparisons.losses[tested] <= tolerance]
            if accepted.size:
                accepted = accepted[np.argsort(-negentropy[accepted])]
                keep, scratch = np.ones(len(accepted), bool), np.empty(len(negentropy))
                threshold = self._dependence_threshold
                _drop_correlated(self.state, self.covariances, accepted, threshold, keep, scratch)
                return accepted.compress(keep)
        return self._find_min_loss_candidate(candidates)

    @override
    def _update_covariances(self, layer: Indices) -> None:
        """Downdate the covariances, or recompute them if too few digits would remain."""
        state, remaining = self.state, self.remaining
        variance_ratios = (self._scale_at_refresh[:, remaining] / state.scale[:, remaining]) ** 2
        if (variance_ratios < _MIN_VARIANCE_RATIO).any():
            for group, covariance in enumerate(self.covariances):
                values = state.values[remaining, state.bounds[group] : state.bounds[group + 1]]
                covariance[np.ix_(remaining, remaining)] = self.problem.workers.compute_gram(values)
            self._scale_at_refresh = state.scale.copy()
        else:
            super()._update_covariances(layer)

    def _find_min_loss_candidate(self, candidates: Indices) -> Indices:
        """Apply DirectLiNGAM's rule, for when noise has rejected every candidate."""
        losses = self._comparisons.losses
        leader = candidates[[np.argmin(losses[candidates])]]
        self._test_candidates(leader, np.inf)
        bound = losses[leader[0]]
        self._test_candidates(candidates[losses[candidates] < bound], bound)
        return candidates.take([np.argmin(losses[candidates])])

    def _find_likely_roots(self, candidates: Indices, negentropy: Floats) -> Mask:
        """Flag the `candidates` with a high J whose last rejection, if any, no longer holds."""
        recent = np.sort(negentropy[self.order[-_RECENT_VARIABLE_COUNT:]])
        min_negentropy = _LIKELY_ROOT_FRACTION * recent[len(recent) // 10] if recent.size else 0
        winners = self._comparisons.last_winners[candidates]
        rejected = (self._comparisons.losses[candidates] > 0) & (self.in_degree[winners] >= 0)
        retest_scales = _RETEST_SCALE_RATIO * self._scale_at_test[candidates]
        rejected &= self._compute_pair_scales(candidates) < retest_scales
        return np.asarray((negentropy[candidates] >= min_negentropy) & ~rejected)

    def _compute_pair_scales(self, variables: Indices) -> Floats:
        """Return 1 / (the residual std of each variable × that of its last winner)."""
        scale = self.state.scale[0]
        return np.asarray(scale[variables] * scale[self._comparisons.last_winners[variables]])

    @property
    def _dependence_threshold(self) -> float:
        """The n·r², summed over g groups, that none of p null comparators is likely to exceed.

        It is 2(log p + g), increased for the degrees of freedom used by the eliminated variables.
        """
        dof = sum(self.problem.effective_sample_sizes) * (1 - len(self.order) / min(self._sizes))
        return 2 * (math.log(len(self.remaining)) + len(self._sizes)) * sum(self._sizes) / dof

    def _test_candidates(self, candidates: Indices, max_loss: float) -> None:
        threshold, n_variables = self._dependence_threshold, self.problem.n_variables
        pair_operation_count = 2 * ENTROPY_OPERATION_COUNT * sum(self._sizes) + n_variables
        self.problem.workers.run_batches(
            lambda chunk: _update_losses(
                self.state, self._comparisons, chunk, threshold, max_loss, np.empty(n_variables)
            ),
            candidates,
            _TYPICAL_COMPARATOR_COUNT * pair_operation_count,
        )
        self._scale_at_test[candidates] = self._compute_pair_scales(candidates)


@compile_inner
def _fill_dependences(state: GramSchmidtState, covariances: Floats, i: int, out: Floats) -> None:
    """Write n·r² of `i` with each variable, summed over the groups, to `out`."""
    for j in range(out.size):
        out[j] = 0.0
    for group in range(covariances.shape[0]):
        row, scale = covariances[group, i], state.scale[group]
        weight = get_group_size(state, group) * scale[i] ** 2
        for j in range(out.size):
            out[j] += weight * (row[j] * scale[j]) ** 2


@compile_kernel
def _update_losses(
    state: GramSchmidtState,
    comparisons: _Comparisons,
    candidates: Indices,
    dependence_threshold: float,
    max_loss: float,
    priorities: Floats,
) -> None:
    """Sum each candidate's losses until they exceed `max_loss`. `priorities` is scratch space."""
    negentropy, inverse_n = comparisons.negentropy, 1 / state.values.shape[1]
    for i in candidates:
        _fill_dependences(state, comparisons.covariances, i, priorities)
        priorities[i] = 0.0
        for j in range(priorities.size):
            dependence = priorities[j]
            r2 = min(dependence * inverse_n, 1.0) if dependence > dependence_threshold else 0.0
            priorities[j] = r2 * (_PRIORITY_R2_LIMIT - r2) * negentropy[j]
        if priorities[comparisons.last_winners[i]] > 0:  # It usually wins again, ending the test.
            priorities[comparisons.last_winners[i]] = np.inf
        count = max(min(_COMPARATOR_SCALE / negentropy[i], _MAX_COMPARATORS), _MIN_COMPARATORS)
        loss = 0.0
        for _ in range(int(count)):
            j = find_argmax(priorities)
            if priorities[j] == 0 or loss > max_loss:
                break
            priorities[j] = 0.0
            ratio = compute_pooled_ratio(state, i, j, True)
            if ratio < 0:
                loss += ratio * ratio
                comparisons.last_winners[i] = j
        comparisons.losses[i] = loss


@compile_kernel
def _drop_correlated(
    state: GramSchmidtState,
    covariances: Floats,
    accepted: Indices,
    dependence_threshold: float,
    keep: Mask,
    dependences: Floats,
) -> None:
    """Clear `keep` for the loser of each correlated pair, since roots are uncorrelated."""
    for a in range(1, accepted.size):
        _fill_dependences(state, covariances, accepted[a], dependences)
        for b in range(a):
            i, j = accepted[a], accepted[b]
            if keep[a] and keep[b] and dependences[j] > dependence_threshold:
                keep[b if compute_pooled_ratio(state, i, j, True) > 0 else a] = False
