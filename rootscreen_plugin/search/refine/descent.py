"""Local search over orders: each uncertain variable moves to its position of lowest cost."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask, take_submatrix
from rootscreen_plugin.core.paths import (
    compute_indirect_ancestors,
    sort_depth_first,
    sort_topologically,
)
from rootscreen_plugin.numerics.residual_shape import create_residual_workspace
from rootscreen_plugin.numerics.residuals import GraphResiduals
from rootscreen_plugin.numerics.stepwise import create_workspace, select_parents
from rootscreen_plugin.scores.penalty import compute_search_penalty
from rootscreen_plugin.search.edges.ebic import create_parent_selection
from rootscreen_plugin.search.problem import Ordering, Problem, take_group_subsamples
from rootscreen_plugin.search.refine.moves import (
    GroupState,
    MoveParameters,
    ScoringState,
    create_score_cache,
    move_variables,
)

_DECISIVE_EVIDENCE = 20.0  # a log likelihood ratio for an edge's direction, beyond any noise
_MAX_COST_INCREASE = 30.0  # in edge penalties: a sweep stops this far above its lowest cost
_MIN_GAIN = 0.05  # above the rounding error of float32 entropies, so that moves cannot cycle
_MIN_HISTOGRAM_GAIN = 16.0  # The histogram score is noisier than negentropy, so it needs more.
_MOVES_PER_CALL = 64  # Ctrl-C is handled only between kernel calls.
_MAX_WARM_START_CHANGE = 0.1  # a fraction of the edges; real tables change by a third or more
_MAX_PASSES = 30  # A descent usually ends in under ten.
# Penalty multipliers of successive descents. Each change perturbs the last local optimum.
_PENALTY_SCHEDULE = (1.0, 2.8, 0.85, 2.0, 0.85, 1.5, 1.0)
_TOPOLOGICAL_SORTS: tuple[Callable[[Mask], Indices], ...] = (
    lambda edges: sort_topologically(edges.T)[::-1],  # each variable as late as possible
    sort_depth_first,
    sort_topologically,  # each variable as early as possible
    sort_depth_first,
)
# Dense real tables never converge, so the search needs a budget. A timeout is not reproducible.
_OPERATIONS_PER_VARIABLE = 1e8
# With thousands of variables, the first descent can need more. Its budget is reset once this
# fraction is used, if the edge count has fallen below this ratio of that at the last reset.
_RESET_BUDGET_FRACTION, _RESET_EDGE_RATIO = 0.8, 0.95
_SINGLE_DESCENT_OPERATIONS = 2e8  # enough for a complete descent on about 100 variables
_HISTOGRAM_BUDGET_FRACTION = 0.1  # That descent only reverses edges, in two or three passes.


def refine_order(
    problem: Problem,
    ordering: Ordering,
    lacks_fit: Mask | None = None,
    is_warm_start: bool = False,
) -> Ordering:
    """Improve `ordering`, and return it with its parents.

    The correlations must resolve every residual. If `is_warm_start`, the search stops after one
    descent unless that changes many edges. A final descent applies the histogram score to the
    variables in `lacks_fit` and their neighbours.
    """
    search = _OrderSearch(problem, ordering)
    max_change = _MAX_WARM_START_CHANGE if is_warm_start else 0
    schedule = (*_PENALTY_SCHEDULE[: problem.config.max_descents - 1], _PENALTY_SCHEDULE[-1])
    for stage, multiplier in enumerate(schedule):
        if stage > 0:
            search.reorder_topologically(stage)
        changed_fraction = search.descend(multiplier, can_reset_budget=stage == 0)
        problem.progress("Refining", stage + 1, len(schedule))
        has_converged = stage == 0 and changed_fraction <= max_change
        if has_converged or search.used_budget_fraction > 0.5:  # A descent would not finish.
            break
    if lacks_fit is not None and lacks_fit.any():
        search.enable_histogram_score()
        search.descend(targets=lacks_fit)
    return search.ordering


def run_descent(problem: Problem, ordering: Ordering) -> Ordering:
    """Run one descent on a small budget, for most of `refine_order`'s gain on a small table."""
    search = _OrderSearch(problem, ordering, _SINGLE_DESCENT_OPERATIONS)
    search.descend()
    return search.ordering


def run_single_pass(problem: Problem, ordering: Ordering, stage: int) -> tuple[Indices, Mask]:
    """Return the order and the edges after one pass, for values that change with each `stage`."""
    search = _OrderSearch(problem, ordering)
    search.reorder_topologically(stage)
    search.descend(_PENALTY_SCHEDULE[stage % len(_PENALTY_SCHEDULE)], max_passes=1)
    return search.order, search.edges


def _add_neighbours(variables: Mask, edges: Mask) -> Mask:
    return np.asarray(variables | edges[variables].any(axis=0) | edges[:, variables].any(axis=1))


class _OrderSearch:
    """An order, each group's parents under it, and the moves that change both."""

    def __init__(
        self, problem: Problem, ordering: Ordering, max_operations: float | None = None
    ) -> None:
        self._problem, self._min_gain = problem, _MIN_GAIN
        self._max_operations = (
            max_operations or _OPERATIONS_PER_VARIABLE * problem.n_variables * problem.n_groups
        )
        self._operation_count = np.zeros(1)
        self._rank = np.empty(problem.n_variables, np.int64)
        self._set_order(ordering.order)
        self._groups: list[GroupState] = []
        for group in range(problem.n_groups):
            selection = create_parent_selection(problem, ordering, group)._replace(rank=self._rank)
            scoring = ScoringState(
                values=np.ascontiguousarray(problem.get_group_values(group)),
                costs=np.empty(problem.n_variables),
                use_histogram=False,
                workspace=create_residual_workspace(problem.group_sizes[group]),
                cache=create_score_cache(problem.n_variables),
                operation_count=self._operation_count,
            )
            self._groups.append(
                GroupState(
                    selection, scoring, create_workspace(selection), create_workspace(selection)
                )
            )

    @cached_property
    def _subsamples(self) -> list[Floats]:
        return take_group_subsamples(self._problem)

    @property
    def used_budget_fraction(self) -> float:
        return float(self._operation_count[0]) / self._max_operations

    @property
    def ordering(self) -> Ordering:
        return Ordering(self.order, parents=[group.selection.parents for group in self._groups])

    @property
    def edges(self) -> Mask:
        """A new mask of the edges present in any group, indexed [effect, cause]."""
        return np.asarray(np.any([group.selection.parents for group in self._groups], axis=0))

    def enable_histogram_score(self) -> None:
        """Switch to the histogram score, with a separate budget."""
        self._operation_count[0] = (1 - _HISTOGRAM_BUDGET_FRACTION) * self._max_operations
        self._min_gain = _MIN_HISTOGRAM_GAIN
        for index, group in enumerate(self._groups):
            group.scoring.cache.keys[:] = 0
            self._groups[index] = group._replace(scoring=group.scoring._replace(use_histogram=True))

    def reorder_topologically(self, stage: int) -> None:
        """Switch to another topological order of the same graph, chosen by `stage`.

        Other variables that lay between two neighbours then no longer prevent their exchange.
        """
        sort_graph = _TOPOLOGICAL_SORTS[stage % len(_TOPOLOGICAL_SORTS)]
        precedence = self.edges | self._problem.constraints.after
        reversed_order = self.order[::-1]
        self._set_order(reversed_order[sort_graph(take_submatrix(precedence, reversed_order))])

    def descend(
        self,
        penalty_multiplier: float = 1.0,
        *,
        targets: Mask | None = None,
        can_reset_budget: bool = False,
        max_passes: int = _MAX_PASSES,
    ) -> float:
        """Reselect parents, move variables until none gains, and return the changed edge fraction.

        The first pass moves `targets` and their neighbours, or by default the uncertain variables.
        """
        problem = self._problem
        mean_sample_size = sum(problem.effective_sample_sizes) // problem.n_groups
        penalty = penalty_multiplier * compute_search_penalty(mean_sample_size, problem.n_variables)
        for group in self._groups:
            select_parents(group.selection, penalty, problem.workers)
            group.scoring.costs[:] = np.inf
        initial = previous = current = self.edges
        active = self._find_uncertain() if targets is None else _add_neighbours(targets, current)
        terms = MoveParameters(
            barriers=np.ascontiguousarray(problem.constraints.after | problem.constraints.after.T),
            penalty=penalty,
            max_cost_increase=_MAX_COST_INCREASE * penalty,
            min_gain=self._min_gain,
            max_operations=self._max_operations,
        )
        path, cost_changes = np.empty_like(self.order), np.empty(len(self.order))
        n_edges_at_reset = np.count_nonzero(initial)
        for _ in range(max_passes):
            variables = self.order[active[self.order]]
            for start in range(0, len(variables), _MOVES_PER_CALL):
                batch = variables[start : start + _MOVES_PER_CALL]
                move_variables(tuple(self._groups), self.order, batch, terms, path, cost_changes)
                if can_reset_budget and self.used_budget_fraction > _RESET_BUDGET_FRACTION:
                    n_edges = np.count_nonzero(self.edges)
                    can_reset_budget = bool(0 < n_edges < _RESET_EDGE_RATIO * n_edges_at_reset)
                    if can_reset_budget:
                        self._operation_count[0], n_edges_at_reset = 0, n_edges
            current = self.edges
            changed = (previous != current).any(axis=1)
            if not changed.any():
                break
            active = _add_neighbours(changed, previous | current)
            previous = current
        return int(np.count_nonzero(initial != current)) / max(int(np.count_nonzero(initial)), 1)

    def _find_uncertain(self) -> Mask:
        """Flag the endpoints of reversible edges whose direction evidence is not decisive.

        Edges are tested on a subsample, if there is one, and the undecided ones on all samples.
        """
        edges = self.edges
        effects, causes = np.nonzero(edges & ~compute_indirect_ancestors(edges, self.order))
        all_values = [group.scoring.values for group in self._groups]
        for group_values in [self._subsamples, all_values] if self._subsamples else [all_values]:
            evidence, endpoints = np.zeros(len(effects)), np.union1d(effects, causes)
            for values, group in zip(group_values, self._groups, strict=True):
                residuals = GraphResiduals(
                    values, group.selection.coefficients, self._problem.workers, endpoints
                )
                evidence += residuals.compute_direction_evidence(effects, causes)
            undecided = evidence < _DECISIVE_EVIDENCE
            effects, causes = effects[undecided], causes[undecided]
        uncertain = np.zeros(len(edges), bool)
        uncertain[effects] = uncertain[causes] = True
        return uncertain

    def _set_order(self, order: Indices) -> None:
        self.order = order.copy()  # Moves modify it in place.
        self._rank[order] = 2 * np.arange(len(order))  # Odd ranks lie between two variables.
