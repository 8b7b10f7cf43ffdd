"""The cost of moving one variable through the order, with parents reselected at each position.

A variable costs 2n·H(residual) plus a penalty per parent. That is minus twice a penalised log
likelihood, which rewards both sparsity and non-Gaussianity. Up to a constant, the entropy H is

    negentropy score:  log std(residual) - J(residual), where J is the negentropy
    histogram score:   the entropy of a histogram of residual / s, plus mean log s, where the scale
                       s may depend on the prediction from the parents
"""

import math
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Array, Floats, Indices, Mask
from rootscreen_plugin.numerics import regression
from rootscreen_plugin.numerics.entropy import FLOAT32, compute_negentropy
from rootscreen_plugin.numerics.jit import compile_inline, compile_inner, compile_kernel
from rootscreen_plugin.numerics.regression import IncrementalRegression
from rootscreen_plugin.numerics.residual_shape import (
    ResidualWorkspace,
    compute_histogram_entropy,
    fit_residual_scale,
    rescale_residual,
)
from rootscreen_plugin.numerics.stepwise import (
    ParentSelection,
    compute_r2_threshold,
    compute_residual_dof,
    select_stepwise,
    store_parents,
)
from rootscreen_plugin.numerics.vectors import add_multiple, add_rows, set_multiple
from rootscreen_plugin.scores.cost import compute_residual_cost

# For the three parameters of the scale model. A null gain exceeds it once in 500 times.
_HETEROSCEDASTICITY_PENALTY = 15.0
_TIE_TOLERANCE = 0.01  # Equal costs differ by rounding errors, which depend on the row order.
_NEGENTROPY_PASSES, _HISTOGRAM_PASSES = 4, 40  # passes over the samples for one entropy
_CACHE_ENTRIES_PER_VARIABLE = 64  # More would save less time than their CPU cache misses cost.


class ScoreCache(NamedTuple):
    """A direct-mapped cache of residual costs, since a search revisits the same parent sets."""

    hash_keys: Array  # [0 as effect or 1 as cause, variable]: Zobrist keys, combined by XOR
    keys: Array
    costs: Floats


def create_score_cache(n_variables: int) -> ScoreCache:
    """Create an empty cache."""
    hash_keys = np.random.default_rng(0).integers(2**63, size=(2, n_variables))
    capacity = _CACHE_ENTRIES_PER_VARIABLE * n_variables
    return ScoreCache(hash_keys, np.zeros(capacity, np.int64), np.empty(capacity))


class ScoringState(NamedTuple):
    """The data and the state with which one group's variables are scored."""

    values: Floats  # [variable, sample], standardised
    costs: Floats  # of each variable with its current parents; infinite until computed
    use_histogram: bool
    workspace: ResidualWorkspace
    cache: ScoreCache
    operation_count: Floats  # shape (1,): a running total, in which cache hits count in full


class GroupState(NamedTuple):
    """The state of the search in one group of samples."""

    selection: ParentSelection
    scoring: ScoringState
    moving_fit: IncrementalRegression  # of the variable that moves
    other_fit: IncrementalRegression  # of the variable that it passes


class MoveParameters(NamedTuple):
    """The parameters of a pass of moves."""

    barriers: Mask  # symmetric: the pairs whose relative order is fixed
    penalty: float
    max_cost_increase: float  # A sweep stops this far above its lowest cost.
    min_gain: float
    max_operations: float


@compile_inner
def _compute_node_cost(
    selection: ParentSelection, scoring: ScoringState, fit: IncrementalRegression, penalty: float
) -> float:
    """Return the penalised cost of the target of `fit`, given its predictors."""
    n_samples, n_parents, cache = selection.n_samples, fit.state.n_predictors, scoring.cache
    total_penalty, key = 0.0, cache.hash_keys[0, fit.state.target]
    for slot in range(n_parents):
        total_penalty += penalty * n_samples / compute_residual_dof(n_samples, slot)
        key ^= cache.hash_keys[1, fit.predictors[slot]]
    n_passes = n_parents + (_HISTOGRAM_PASSES if scoring.use_histogram else _NEGENTROPY_PASSES)
    scoring.operation_count[0] += n_passes * scoring.values.shape[1]
    scoring.operation_count[0] += (n_parents + 4) * (n_parents + 8) * fit.variance.size
    index = key % cache.keys.size
    if cache.keys[index] != key:
        cache.keys[index], cache.costs[index] = key, _score_residual(scoring, fit, n_samples)
    return float(total_penalty + cache.costs[index])


@compile_inline
def _score_residual(scoring: ScoringState, fit: IncrementalRegression, n_samples: int) -> float:
    """Return 2n·H of the residual of `fit`, where `n_samples` is the effective sample size."""
    values, residual = scoring.values[fit.state.target], scoring.workspace.residual
    n_parents = fit.state.n_predictors
    for slot in range(n_parents):
        fit.slot_scratch[slot] = -regression.get_coefficient(fit, slot)
    set_multiple(residual, 1.0, values)
    add_rows(residual, fit.slot_scratch, scoring.values, fit.predictors[:n_parents])
    if scoring.use_histogram:
        return _compute_histogram_cost(scoring.workspace, values, n_samples, n_parents)
    variance = regression.get_residual_variance(fit)
    negentropy = compute_negentropy(residual, 1 / math.sqrt(variance), residual, 0.0, FLOAT32)
    return compute_residual_cost(n_samples, variance, negentropy)


@compile_inline
def _compute_histogram_cost(
    workspace: ResidualWorkspace, values: Floats, n_samples: int, n_parents: int
) -> float:
    """Return the lower of the homoscedastic cost and the penalised heteroscedastic cost."""
    cost = 2 * n_samples * compute_histogram_entropy(workspace)
    if n_parents > 0:
        set_multiple(workspace.prediction, 1.0, values)
        add_multiple(workspace.prediction, -1.0, workspace.residual)
        statistic = fit_residual_scale(workspace) * n_samples / values.size
        if statistic > _HETEROSCEDASTICITY_PENALTY / 2:
            mean_log_scale = rescale_residual(workspace)
            entropy = compute_histogram_entropy(workspace) + mean_log_scale
            cost = min(cost, 2 * n_samples * entropy + _HETEROSCEDASTICITY_PENALTY)
    return cost


@compile_inline
def _load_node(
    selection: ParentSelection,
    scoring: ScoringState,
    fit: IncrementalRegression,
    effect: int,
    penalty: float,
) -> None:
    """Set `fit` to the regression of `effect` on its parents, and compute its cost if unknown."""
    regression.reset_regression(fit, effect, selection.parents[effect])
    if scoring.costs[effect] == np.inf:
        scoring.costs[effect] = _compute_node_cost(selection, scoring, fit, penalty)


@compile_inline
def _reselect_parents(
    selection: ParentSelection,
    scoring: ScoringState,
    fit: IncrementalRegression,
    other: int,
    penalty: float,
    commit: bool,
) -> float:
    """Reselect the target's parents after its exchange with `other`, and return its new cost."""
    slot = _find_slot(fit, other)
    if slot >= 0:
        regression.remove_predictor(fit, slot)
    select_stepwise(selection, fit, penalty)
    cost = _compute_node_cost(selection, scoring, fit, penalty)
    if commit:
        store_parents(selection, fit)
        scoring.costs[fit.state.target] = cost
    return cost


@compile_inner
def _find_slot(fit: IncrementalRegression, variable: int) -> int:
    """Return the index of `variable` among the predictors, or -1."""
    for slot in range(fit.state.n_predictors):
        if fit.predictors[slot] == variable:
            return slot
    return -1


@compile_inner
def _compute_min_explained_variance(
    selection: ParentSelection, fit: IncrementalRegression, penalty: float
) -> float:
    """Return the variance of the target that an additional parent must explain."""
    min_r2 = compute_r2_threshold(selection.n_samples, fit.state.n_predictors, penalty)
    return min_r2 * regression.get_residual_variance(fit)


@compile_inner
def _sweep_group(
    group: GroupState,
    variable: int,
    path: Indices,
    penalty: float,
    max_cost_increase: float,
    commit: bool,
    cost_changes: Floats,
) -> None:
    """Move `variable` past each variable of `path`, adding cumulative changes to `cost_changes`.

    Once the cost exceeds its minimum by `max_cost_increase`, the other entries become infinite.
    With `commit`, the new parents are stored. Ranks must be even, and are restored.
    """
    selection, scoring, moving_fit, other_fit = group
    rank, initial_rank = selection.rank, selection.rank[variable]
    _load_node(selection, scoring, moving_fit, variable, penalty)
    cost = initial_cost = scoring.costs[variable]
    others_change = min_change = 0.0
    min_r2 = compute_r2_threshold(selection.n_samples, 0, penalty)
    min_explained = _compute_min_explained_variance(selection, moving_fit, penalty)
    for index in range(path.size):
        if cost - initial_cost + others_change > min_change + max_cost_increase:
            cost_changes[index] = np.inf
            continue
        other = path[index]
        if rank[other] < initial_rank:
            rank[variable] = rank[other] - 1
            affects_moving = _find_slot(moving_fit, other) >= 0
            affects_other = selection.partial_r2[other, variable] > min_r2
        else:
            rank[variable] = rank[other] + 1
            affects_moving = (
                moving_fit.covariance[other] ** 2 > min_explained * moving_fit.variance[other]
            )
            affects_other = selection.parents[other, variable]
        if affects_moving:
            cost = _reselect_parents(selection, scoring, moving_fit, other, penalty, commit)
            min_explained = _compute_min_explained_variance(selection, moving_fit, penalty)
        if affects_other:
            _load_node(selection, scoring, other_fit, other, penalty)
            others_change -= scoring.costs[other]
            others_change += _reselect_parents(
                selection, scoring, other_fit, variable, penalty, commit
            )
        cost_changes[index] += cost - initial_cost + others_change
        min_change = min(min_change, cost - initial_cost + others_change)
    rank[variable] = initial_rank


@compile_inline
def _sweep_groups(
    groups: tuple[GroupState, ...],
    variable: int,
    path: Indices,
    terms: MoveParameters,
    commit: np.bool_,  # numba would compile each Python literal separately.
    cost_changes: Floats,
) -> None:
    """Write the cost changes along `path`, summed over `groups`, to `cost_changes`."""
    for index in range(path.size):
        cost_changes[index] = 0.0
    max_cost_increase = np.inf if commit else terms.max_cost_increase
    for k in range(len(groups)):
        _sweep_group(
            groups[k], variable, path, terms.penalty, max_cost_increase, bool(commit), cost_changes
        )


@compile_inner
def _fill_path(order: Indices, start: int, direction: int, barriers: Mask, path: Indices) -> int:
    """Write the variables that order[start] may pass in `direction` to `path`; return the count."""
    variable, index, length = order[start], start + direction, 0
    while 0 <= index < order.size and not barriers[variable, order[index]]:
        path[length] = order[index]
        index, length = index + direction, length + 1
    return length


@compile_kernel
def move_variables(
    groups: tuple[GroupState, ...],
    order: Indices,
    variables: Indices,
    terms: MoveParameters,
    path: Indices,
    cost_changes: Floats,
) -> None:
    """Move each of `variables` to its position of lowest cost, modifying `order` in place.

    `path` and `cost_changes` are scratch space of shape (n_variables,).
    """
    rank = groups[0].selection.rank  # The groups share it, and the operation count.
    for variable in variables:
        if groups[0].scoring.operation_count[0] > terms.max_operations:
            return
        start = rank[variable] // 2
        best_change, best_direction, distance = -terms.min_gain, 0, 0
        for direction in (-1, 1):
            length = _fill_path(order, start, direction, terms.barriers, path)
            _sweep_groups(groups, variable, path[:length], terms, np.bool_(False), cost_changes)
            for offset in range(length):
                if cost_changes[offset] < best_change:
                    best_change = cost_changes[offset] - _TIE_TOLERANCE
                    best_direction, distance = direction, offset + 1
        if distance:
            _fill_path(order, start, best_direction, terms.barriers, path)
            _sweep_groups(groups, variable, path[:distance], terms, np.bool_(True), cost_changes)
            for offset in range(distance + 1):
                index = start + best_direction * offset
                order[index] = path[offset] if offset < distance else variable
                rank[order[index]] = 2 * index
