"""The second stage of a fit: search the standardised dataset, and return to the user's units."""

from dataclasses import dataclass, field, replace

import numpy as np

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.core.graph import LinearModel, MixedGraph
from rootscreen_plugin.discovery.constrained_search import run_constrained_search
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.search.dataset import Dataset


@dataclass(frozen=True)
class FitResult:
    """The graphs of a fit, with the state of the linear search for inference on them.

    Attributes
    ----------
    graphs : list of CausalGraph
        One for each group, in the user's units, with a common order.
    dataset : Dataset
        The input of the linear search, after corrections. Covariates and endpoints are constant in
        it. Its workers are valid only as long as the caller's.
    linear_order : ndarray of shape (n_columns,)
        The order that the linear search found.
    linear_models : list of LinearModel
        Each group's standardised model among the columns `dataset.kept`.
    nominal_sample_sizes : list of int
        Each group's effective sample size before corrections.
    fitted_rows : list of ndarray of int
        For each group, the table row of each sample of `dataset`. Set by `fit_tables`.
    """

    graphs: list[CausalGraph]
    dataset: Dataset
    linear_order: Indices
    linear_models: list[LinearModel]
    nominal_sample_sizes: list[int]
    fitted_rows: list[Indices] = field(default_factory=list)


def run_linear_search(dataset: Dataset, plan: FitPlan) -> FitResult:
    """Order the variables and select the edges. Constants come first, determined columns last."""
    original = dataset.problem
    problem, kept_order, models = run_constrained_search(dataset, plan)
    dataset = dataset.replace_problem(replace(problem, constraints=original.constraints))
    order, graphs = _build_graphs(dataset, kept_order, models, plan)
    return FitResult(graphs, dataset, order, models, original.effective_sample_sizes)


def replace_models(
    result: FitResult, kept_order: Indices, models: list[LinearModel], plan: FitPlan
) -> FitResult:
    """Return `result` with another order and other models of the columns `dataset.kept`."""
    order, graphs = _build_graphs(result.dataset, kept_order, models, plan)
    return replace(result, graphs=graphs, linear_order=order, linear_models=models)


def _build_graphs(
    dataset: Dataset, kept_order: Indices, models: list[LinearModel], plan: FitPlan
) -> tuple[Indices, list[CausalGraph]]:
    """Return the order of all columns, and each group's graph."""
    order = np.concatenate([dataset.constant, dataset.kept[kept_order], dataset.determined])
    return order, [
        _build_graph(dataset, group, model, order, plan) for group, model in enumerate(models)
    ]


def _build_graph(
    dataset: Dataset, group: int, model: LinearModel, order: Indices, plan: FitPlan
) -> CausalGraph:
    """Expand a standardised `model` to all columns, in the user's units."""
    std, relations = dataset.column_statistics[group].std, dataset.relations[group]
    matrix = np.zeros((len(std), len(std)))
    parents = np.zeros(matrix.shape, bool)
    # An exact relation has no mask: it lists only the columns that it needs.
    for block_effects, (rows, columns), coefficients in (
        (dataset.kept, np.nonzero(model.parents), model.coefficients),
        (dataset.determined, np.nonzero(relations), relations),
    ):
        effects, causes = block_effects[rows], dataset.kept[columns]
        parents[effects, causes] = True
        matrix[effects, causes] = coefficients[rows, columns] * std[effects] / std[causes]
    if plan.knowledge is not None:
        parents &= plan.knowledge.allowed
        matrix[~parents] = 0
    return CausalGraph(dataset.names, MixedGraph.from_parents(parents), matrix, order.tolist())
