"""Ordering and edge selection under prior knowledge."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from rootscreen_plugin.core.arrays import Indices, Mask, take_submatrix
from rootscreen_plugin.core.graph import LinearModel
from rootscreen_plugin.core.paths import compute_ancestor_matrix
from rootscreen_plugin.discovery.greedy_edges import add_edges_greedily
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.numerics.triangular import compute_r_factor
from rootscreen_plugin.search.dataset import Dataset
from rootscreen_plugin.search.edges.ebic import select_edges_by_ebic
from rootscreen_plugin.search.edges.lasso import select_edges_by_lasso
from rootscreen_plugin.search.problem import Ordering, Problem

PRUNINGS: dict[str, Callable[[Problem, Ordering, int], LinearModel]] = {
    "ebic": select_edges_by_ebic,
    "adaptive_lasso": select_edges_by_lasso,
}
"""The edge selectors, by the value of `pruning`. Each takes a problem, an order and a group."""


class _HasParents(Protocol):
    @property
    def parents(self) -> Mask: ...


def run_constrained_search(
    dataset: Dataset, plan: FitPlan
) -> tuple[Problem, Indices, list[LinearModel]]:
    """Return the corrected problem, the order, and each group's standardised model."""
    original = replace(dataset.problem, n_factors=plan.n_factors, config=plan.method.config)
    if plan.initial_order is not None:
        ranks = np.argsort(plan.initial_order)[dataset.kept]
        original = replace(original, initial_order=np.argsort(ranks))
    if original.n_variables < 2:
        zeros = np.zeros((original.n_variables, original.n_variables))
        empty_model = LinearModel(zeros.astype(bool), zeros)
        return original, np.arange(original.n_variables), [empty_model] * len(original.group_sizes)
    return search_under_knowledge(
        original,
        dataset.kept,
        plan,
        partial(_find_order, plan=plan),
        partial(_select_edges, plan=plan),
    )


def search_under_knowledge[Model: _HasParents](
    original: Problem,
    kept: Indices,
    plan: FitPlan,
    find_order: Callable[[Problem], tuple[Problem, Ordering]],
    select_edges: Callable[[Problem, Ordering], list[Model]],
) -> tuple[Problem, Indices, list[Model]]:
    """Run a search of the columns `kept`, again if its graphs have paths that `plan` forbids.

    Both callables must obey the constraints of the problem that they receive.
    """
    if plan.knowledge is None:
        problem, ordering = find_order(original)
        return problem, ordering.order, select_edges(problem, ordering)

    forbidden_paths = take_submatrix(plan.knowledge.forbidden_paths, kept)
    # Forbidden paths constrain the order only if a search without that constraint produces one.
    for constrain_order in [False, True] if plan.method.enforces_paths else [True]:
        constraints = plan.knowledge.build_constraints(constrain_order)
        problem = replace(original, constraints=constraints.select_variables(kept))
        problem, ordering = find_order(problem)
        models = select_edges(problem, ordering)
        paths = (compute_ancestor_matrix(model.parents, ordering.order) for model in models)
        if not any((ancestors & forbidden_paths).any() for ancestors in paths):
            return problem, ordering.order, models

    # Forbid the last edge of each remaining forbidden path, and select the edges again.
    while plan.method.enforces_paths:
        cuts = [_find_path_cuts(model.parents, ordering.order, forbidden_paths) for model in models]
        is_cut = np.any(cuts, axis=0) & ~problem.constraints.required
        if not is_cut.any():
            break
        constraints = replace(problem.constraints, allowed=problem.constraints.allowed & ~is_cut)
        problem = replace(problem, constraints=constraints)
        models = select_edges(problem, ordering)
    return problem, ordering.order, models


def _find_order(problem: Problem, plan: FitPlan) -> tuple[Problem, Ordering]:
    """Run the method, and add the R factors if edge selection needs them."""
    output = plan.method.order(problem)
    ordering = output if isinstance(output, Ordering) else Ordering(np.array(output, np.int64))
    if not np.array_equal(np.sort(ordering.order), np.arange(problem.n_variables)):
        raise ValueError(
            f"The method {plan.method.name!r} did not return each variable once. Its order must "
            f"be a permutation of range({problem.n_variables}), got {ordering.order}."
        )
    problem = ordering.corrected_problem or problem
    if ordering.r_factors or problem.is_wide or (ordering.parents and plan.pruning == "ebic"):
        return problem, ordering
    r_factors = [
        compute_r_factor(problem.get_group_values(group), correlations, ordering.order)
        for group, correlations in enumerate(problem.correlations)
    ]
    return problem, replace(ordering, r_factors=r_factors)


def _select_edges(problem: Problem, ordering: Ordering, plan: FitPlan) -> list[LinearModel]:
    return [
        PRUNINGS[plan.pruning](problem, ordering, group)
        for group in range(len(problem.group_sizes))
    ]


def _find_path_cuts(parents: Mask, order: Indices, forbidden_paths: Mask) -> Mask:
    """Return the edges that complete a forbidden path, once earlier such edges are removed."""
    ranks, causes = np.nonzero(parents[order])
    return parents & ~add_edges_greedily(order[ranks], causes, len(parents), forbidden_paths)
