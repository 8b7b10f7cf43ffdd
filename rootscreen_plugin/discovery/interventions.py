"""The stages of a fit before and after the linear search that use interventions.

The linear search and its corrections see the data without the interventions' shifts, so they cannot
mistake those for outliers, factors or clusters. The shifts are then restored, and the order and the
edges are searched again under the intervention score.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask, take_submatrix
from rootscreen_plugin.core.graph import LinearModel, MixedGraph
from rootscreen_plugin.core.interventions import Interventions, get_intervention_mask
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.discovery.greedy_edges import add_edges_greedily
from rootscreen_plugin.discovery.linear_search import FitResult
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.numerics.shifts import estimate_shifts
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.scores.interventions import PerturbedData, fit_parents
from rootscreen_plugin.search.dataset import Dataset
from rootscreen_plugin.search.interventions import InterventionSearch


def has_interventions(tables: list[Table]) -> bool:
    """Return whether any group has a perturbed cell."""
    return any(get_intervention_mask(table) is not None for table in tables)


class InterventionModel:
    """The interventions of each group's table.

    Attributes
    ----------
    baseline_tables : list of Table
        The input of the linear search: the tables minus their shifts.
    """

    def __init__(self, tables: list[Table], plan: FitPlan) -> None:
        self._plan = plan
        self._interventions = list(map(_estimate_interventions, tables))
        self.baseline_tables = [
            replace(table, values=table.values - interventions.shifts.T)
            for table, interventions in zip(tables, self._interventions, strict=True)
        ]

    def refine_graphs(self, result: FitResult) -> FitResult:
        """Search again, starting from the `result` of the linear search on `baseline_tables`."""
        dataset = self._attach_interventions(result.dataset, result.fitted_rows)
        kept = dataset.kept
        if len(kept) < 2:
            return replace(result, dataset=dataset)
        groups = [_build_group_data(dataset, k) for k in range(len(result.graphs))]
        constraints, knowledge = dataset.problem.constraints, self._plan.knowledge
        if knowledge is not None:
            constraints = knowledge.build_constraints(False).select_variables(kept)
        search = InterventionSearch(
            groups,
            constraints,
            np.argsort(np.argsort(result.linear_order)[kept]),
            np.any([model.parents for model in result.linear_models], axis=0),
        )
        search.optimise_order()
        models = [
            _fit_model(data, self._select_parents(search, group, kept))
            for group, data in enumerate(groups)
        ]
        order = np.concatenate([dataset.constant, kept[search.order], dataset.determined])
        graphs = [
            _replace_edges(graph, model, kept, statistics.std[kept], order)
            for graph, model, statistics in zip(
                result.graphs, models, dataset.column_statistics, strict=True
            )
        ]
        return replace(
            result, graphs=graphs, dataset=dataset, linear_order=order, linear_models=models
        )

    def _attach_interventions(self, dataset: Dataset, fitted_rows: Sequence[Indices]) -> Dataset:
        """Record the interventions of the fitted rows, in the standardised units of `dataset`."""
        standardised = [
            Interventions(
                is_perturbed[:, rows],
                shifts[:, rows] / np.where(columns.std > 0, columns.std, np.inf)[:, None],
            )
            for (is_perturbed, shifts), rows, columns in zip(
                self._interventions, fitted_rows, dataset.column_statistics, strict=True
            )
        ]
        return replace(dataset, interventions=standardised)

    def _select_parents(self, search: InterventionSearch, group: int, kept: Indices) -> Mask:
        """Return one group's edges [effect, cause], except those that end a forbidden path."""
        parents = search.select_parents(group)
        if self._plan.knowledge is None:
            return parents
        forbidden_paths = take_submatrix(self._plan.knowledge.forbidden_paths, kept)
        ranks, causes = np.nonzero(parents[search.order])
        permitted = add_edges_greedily(search.order[ranks], causes, len(kept), forbidden_paths)
        return permitted | take_submatrix(self._plan.knowledge.required_edges, kept)


def _estimate_interventions(table: Table) -> Interventions:
    """Return the perturbed cells and the shifts of `table`, in its own units."""
    is_perturbed = get_intervention_mask(table)
    if is_perturbed is None:
        shape = table.values.shape[::-1]
        return Interventions(np.zeros(shape, bool), np.zeros(shape))
    return Interventions(is_perturbed.T, estimate_shifts(table.values, is_perturbed).T)


def _build_group_data(dataset: Dataset, group: int) -> PerturbedData:
    problem = dataset.problem
    return PerturbedData(
        problem.get_group_values(group),
        Interventions._make(field[dataset.kept] for field in dataset.interventions[group]),
        problem.effective_sample_sizes[group] / problem.group_sizes[group],
        problem.workers,
    )


def _fit_model(data: PerturbedData, parents: Mask) -> LinearModel:
    coefficients = np.zeros(parents.shape)
    for node in np.flatnonzero(parents.any(axis=1)).tolist():
        causes = np.flatnonzero(parents[node])
        coefficients[node, causes] = fit_parents(data, node, causes).coefficients[: len(causes)]
    return LinearModel(parents, coefficients)


def _replace_edges(
    graph: CausalGraph, model: LinearModel, kept: Indices, std: Floats, order: Indices
) -> CausalGraph:
    """Replace the edges among the columns `kept` with the standardised `model`."""
    parents, matrix = graph.structure.parents.copy(), graph.adjacency_matrix.copy()
    parents[np.ix_(kept, kept)] = model.parents
    matrix[np.ix_(kept, kept)] = model.coefficients * std[:, None] / std
    structure = MixedGraph.from_parents(parents)
    return replace(graph, structure=structure, adjacency_matrix=matrix, order=order.tolist())
