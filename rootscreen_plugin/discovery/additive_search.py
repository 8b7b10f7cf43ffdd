"""The stage of a fit that refines the linear result with curves, if its residuals show any."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Indices, Mask, take_submatrix
from rootscreen_plugin.core.graph import LinearModel
from rootscreen_plugin.core.interventions import get_intervention_mask
from rootscreen_plugin.core.paths import compute_ancestor_matrix
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.corrections.additive_sample_size import estimate_additive_sample_size
from rootscreen_plugin.discovery.constrained_search import search_under_knowledge
from rootscreen_plugin.discovery.linear_search import FitResult, replace_models
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.numerics.residuals import GraphResiduals
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.scores.additive import AdditiveData, AdditiveScore, limit_samples
from rootscreen_plugin.scores.curvature import has_curvature
from rootscreen_plugin.scores.penalty import (
    compute_adaptive_penalty,
    compute_ebic_penalty,
    compute_search_penalty,
    correct_for_tails,
)
from rootscreen_plugin.scores.splines import N_TERMS, SplineBasis, build_edge_function
from rootscreen_plugin.search.additive import (
    AdditiveModel,
    EquationCache,
    find_curved_variables,
    improve_order,
    screen_candidates,
)
from rootscreen_plugin.search.problem import Ordering, Problem

MAX_VARIABLES = 1000  # The Gram matrix of their terms takes 200 MB.
# Imputed cells are drawn from a linear model, and bend any relation that differs from it.
_MIN_PREVALENCE = 0.9
# Each round screens the residuals of the last, at their sample size. If the model fits poorly and
# that size has stopped growing, later rounds only exchange orders that are equally wrong.
_MAX_ROUNDS, _MIN_ROUNDS_UNDER_MISFIT, _MIN_SIZE_GROWTH = 5, 2, 1.15
_MIN_EXPLAINED_ESS_RATIO = 0.8  # Below it, the additive model fits poorly too.
# Resamples need the search if curves are this fraction of the edges: more in a wide or poorly
# fitted table, where they are a small part of the misfit.
_MIN_CURVE_FRACTION, _MIN_CURVE_FRACTION_UNDER_MISFIT = 0.1, 0.25
# They also need it for a curve that correlates less with a line, as the linear search may miss it.
# The search takes time in proportion to their number, and cohorts have dozens.
_MIN_VISIBLE_CORRELATION, _MAX_CHEAP_CURVES = 0.7, 10


def find_linear_columns(table: Table) -> Mask:
    """Mark the columns whose edges are always lines: discrete, or often undetected."""
    return np.array([v.is_discrete or v.prevalence < _MIN_PREVALENCE for v in table.variables])


def run_additive_search(result: FitResult, tables: list[Table], plan: FitPlan) -> FitResult:
    """Search again with lines and curves. Without any curve, the linear `result` is returned."""
    if plan.edge_model == "linear" or any(get_intervention_mask(t) is not None for t in tables):
        return result
    dataset, problem = result.dataset, result.dataset.problem
    is_linear = find_linear_columns(tables[0])[dataset.kept]
    if np.count_nonzero(~is_linear) < 2 or problem.n_variables > MAX_VARIABLES:
        return result
    order = np.argsort(np.argsort(result.linear_order)[dataset.kept])
    is_curvable = ~is_linear[:, None] & ~is_linear & problem.constraints.allowed
    if plan.knowledge is not None:
        is_curvable &= take_submatrix(plan.knowledge.allowed, dataset.kept)
    if plan.edge_model == "auto" and not _detect_curvature(result, order, is_curvable):
        return result

    search = _AdditiveSearch(result, order, is_linear)
    problem, order, models = search_under_knowledge(
        problem, dataset.kept, plan, search.find_order, search.select_edges
    )
    if not any(model.curves.any() for model in models):
        return result
    problem = replace(problem, constraints=dataset.problem.constraints)
    lines = list(map(_compute_mean_slopes, models, search.data))
    result = replace_models(
        replace(result, dataset=replace(dataset, problem=problem)), order, lines, plan
    )
    graphs = [
        _attach_functions(result, group, model, search.data[group])
        for group, model in enumerate(models)
    ]
    return replace(result, graphs=graphs)


def drop_unused_functions(result: FitResult) -> FitResult:
    """Remove the functions of the edges that a later stage removed or reversed."""
    graphs = [
        replace(g, functions={k: f for k, f in g.functions.items() if g.structure.parents[k]})
        for g in result.graphs
    ]
    return replace(result, graphs=graphs)


def choose_resample_edge_model(full_fit: FitResult) -> str:
    """Return "additive" if the resamples of `full_fit` need the additive search, else "linear"."""
    curves = [function for graph in full_fit.graphs for function in graph.functions.values()]
    n_edges = sum(np.count_nonzero(model.parents) for model in full_fit.linear_models)
    problem = full_fit.dataset.problem
    ess_ratio = sum(problem.effective_sample_sizes) / sum(full_fit.nominal_sample_sizes)
    is_misfit = problem.is_wide or ess_ratio < _MIN_EXPLAINED_ESS_RATIO
    min_fraction = _MIN_CURVE_FRACTION_UNDER_MISFIT if is_misfit else _MIN_CURVE_FRACTION
    if len(curves) > min_fraction * n_edges:
        return "additive"
    if is_misfit and len(curves) > _MAX_CHEAP_CURVES:
        return "linear"
    correlations = np.array([np.asarray(np.corrcoef(*curve))[0, 1] for curve in curves])
    return "additive" if (np.abs(correlations) < _MIN_VISIBLE_CORRELATION).any() else "linear"


def _detect_curvature(result: FitResult, order: Indices, is_curvable: Mask) -> bool:
    """Test each residual against its non-descendants, of which the linear model frees it."""
    problem = result.dataset.problem
    for group, (parents, coefficients) in enumerate(result.linear_models):
        values = limit_samples(problem.get_group_values(group))
        residuals = GraphResiduals(values, coefficients, problem.workers).values
        is_absent = is_curvable & ~parents & ~compute_ancestor_matrix(parents, order).T
        if has_curvature(residuals, SplineBasis(values).terms, parents & is_curvable, is_absent):
            return True
    return False


class _AdditiveSearch:
    """The two steps of `search_under_knowledge`, from the order and the models of a linear fit."""

    def __init__(self, result: FitResult, order: Indices, is_linear: Mask) -> None:
        problem = result.dataset.problem
        self.data = [
            AdditiveData(problem.get_group_values(group), problem.workers)
            for group in range(problem.n_groups)
        ]
        self._order, self._is_linear = order, is_linear
        self._nominal_sizes = result.nominal_sample_sizes
        self._models = [AdditiveModel.from_lines(*model) for model in result.linear_models]

    def find_order(self, problem: Problem) -> tuple[Problem, Ordering]:
        """Return the problem at the sample sizes of the additive models, and their order."""
        order = problem.constraints.enforce_precedence(self._order)
        sizes, groups = problem.effective_sample_sizes, range(problem.n_groups)
        for round_count in range(1, _MAX_ROUNDS + 1):
            old_sizes, old_models = sizes, self._models
            caches = [
                self._create_cache(problem, group, size, compute_search_penalty(size, len(order)))
                for group, size in enumerate(sizes)
            ]
            is_suspect = np.any(list(map(find_curved_variables, self.data, self._models, sizes)), 0)
            order = improve_order(caches, order, problem.constraints, is_suspect & ~self._is_linear)
            self._models = [cache.build_model(order) for cache in caches]
            sizes = [
                estimate_additive_sample_size(
                    problem,
                    group,
                    self.data[group],
                    self._models[group],
                    self._nominal_sizes[group],
                )
                for group in groups
            ]
            is_misfit = sum(sizes) < _MIN_EXPLAINED_ESS_RATIO * sum(self._nominal_sizes)
            has_converged = sum(sizes) <= sum(old_sizes) and not any(
                (old.parents & new.parents.T).any()
                for old, new in zip(old_models, self._models, strict=True)
            )
            has_stalled = is_misfit and sum(sizes) < _MIN_SIZE_GROWTH * sum(old_sizes)
            if has_converged or (has_stalled and round_count >= _MIN_ROUNDS_UNDER_MISFIT):
                break
        return replace(problem, effective_sample_sizes=sizes), Ordering(order)

    def select_edges(self, problem: Problem, ordering: Ordering) -> list[AdditiveModel]:
        """Select each group's edges at the adaptive penalty, as `select_edges_by_ebic` does."""
        models, rank = [], np.argsort(ordering.order)
        is_possible = problem.constraints.allowed & (rank[:, None] > rank)
        for group, size in enumerate(problem.effective_sample_sizes):
            model, penalty = self._models[group], compute_ebic_penalty(size, len(rank))
            tail_products = np.outer(problem.tail_index[group], problem.tail_index[group])
            if not problem.is_wide:
                absent = size * model.correlate_residuals(self.data[group])[..., 0] ** 2
                statistics = np.where(model.parents, model.statistics, absent)[is_possible]
                statistics = correct_for_tails(statistics, tail_products[is_possible], size)
                penalty = compute_adaptive_penalty(statistics, len(statistics), penalty)
            model = self._create_cache(problem, group, size, penalty).build_model(ordering.order)
            # A few extreme samples could explain the edges that fail this test.
            is_robust = correct_for_tails(model.statistics, tail_products, size) >= penalty
            if (model.parents & ~is_robust).any():
                score = AdditiveScore(self.data[group], size, penalty, self._is_linear)
                kept = model.parents & is_robust
                cache = EquationCache(score, kept, problem.constraints.required, kept)
                model = cache.build_model(ordering.order)
            models.append(model)
        return models

    def _create_cache(
        self, problem: Problem, group: int, sample_size: int, penalty: float
    ) -> EquationCache:
        data, model, constraints = self.data[group], self._models[group], problem.constraints
        score = AdditiveScore(data, sample_size, penalty, self._is_linear)
        candidates = screen_candidates(data, model, sample_size, constraints.allowed)
        return EquationCache(score, candidates, constraints.required, model.parents)


def _compute_mean_slopes(model: AdditiveModel, data: AdditiveData) -> LinearModel:
    slopes = data.basis.compute_slopes(data.terms[::N_TERMS])
    return LinearModel(model.parents, np.vecdot(model.coefficients, slopes))


def _attach_functions(
    result: FitResult, group: int, model: AdditiveModel, data: AdditiveData
) -> CausalGraph:
    """Return one group's graph with the curves of `model`, in the user's units."""
    dataset = result.dataset
    kept, std = dataset.kept.tolist(), dataset.column_statistics[group].std[dataset.kept]
    grid, terms = data.basis.tabulate_terms(dataset.problem.get_group_values(group))
    functions = {
        (kept[effect], kept[cause]): build_edge_function(
            grid[cause], model.coefficients[effect, cause] @ terms[cause], std[cause], std[effect]
        )
        for effect, cause in np.argwhere(model.curves)
    }
    return replace(result.graphs[group], functions=functions)
