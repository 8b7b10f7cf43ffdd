"""The edges that one linear model cannot test: at covariates, discrete variables and in series.

The linear search runs on the residuals of all covariates, however weak their effects. Then the
edges at discrete variables are searched, and each covariate's direct effects are tested.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtr

from rootscreen_plugin.core.arrays import Indices, Mask, take_submatrix
from rootscreen_plugin.core.constraints import KnowledgeMasks
from rootscreen_plugin.core.graph import MixedGraph
from rootscreen_plugin.core.paths import sort_depth_first
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.visits import has_times
from rootscreen_plugin.discovery.linear_search import FitResult
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.numerics.glm import compute_q_values
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.scores.equations import ColumnLayout, Equations
from rootscreen_plugin.scores.local import FALSE_EDGE_RATE, compute_parent_penalty
from rootscreen_plugin.search.discrete import DiscreteSearch


def needs_design_model(table: Table, plan: FitPlan) -> bool:
    """Return whether `table` has edges that the linear search alone cannot test."""
    layout = ColumnLayout(table)
    return _confirms_edges(table, plan) or bool((layout.is_external | layout.is_discrete).any())


class DesignModel:
    """The stages of a fit before and after the linear search that account for the study design.

    Attributes
    ----------
    linear_tables : list of Table
        The input of the linear search: adjusted for covariates, with external columns set to 0.
    linear_plan : FitPlan
        The plan of the linear search, whose knowledge forbids the edges that it cannot test.
    """

    def __init__(self, tables: list[Table], plan: FitPlan) -> None:
        self._equations = [Equations(table) for table in tables]
        self._layout = self._equations[0].layout
        self._knowledge = get_knowledge_or_empty(plan.knowledge, len(tables[0].names))
        self._confirms_edges = _confirms_edges(tables[0], plan)
        self.linear_tables = [
            replace(
                table,
                values=np.where(self._layout.is_external, 0, equations.samples.adjusted_values),
                adjustment_dof=table.adjustment_dof + len(equations.samples.covariates),
            )
            for table, equations in zip(tables, self._equations, strict=True)
        ]
        self.linear_plan = replace(plan, knowledge=self._build_linear_knowledge())

    def refine_graphs(self, result: FitResult) -> FitResult:
        """Complete the graphs that the linear search found for `linear_tables`."""
        dataset = result.dataset
        edges = np.array([graph.structure.parents for graph in result.graphs])
        for group, equations in enumerate(self._equations):
            sample_size = dataset.problem.effective_sample_sizes[group]
            equations.samples.effective_sample_size = sample_size + len(
                equations.samples.covariates
            )
            if self._confirms_edges:
                is_unconfirmed = _find_unconfirmed_edges(result.graphs[group], equations)
                edges[group] &= ~is_unconfirmed | self._knowledge.required_edges
        search = DiscreteSearch(edges, self._equations, self._knowledge, dataset.problem.workers)
        search.optimise_edges()
        graphs = list(map(self._refit_graph, result.graphs, search.edges, self._equations))
        order = self._sort_columns(result.linear_order, graphs)
        # An endpoint was constant in the linear search, but root screening must not report it.
        constant = dataset.constant[~self._layout.is_endpoint[dataset.constant]]
        return replace(
            result,
            graphs=[replace(graph, order=order) for graph in graphs],
            dataset=replace(dataset, constant=constant),
        )

    def _build_linear_knowledge(self) -> KnowledgeMasks:
        """Forbid edges at external columns, and edges into discrete ones that can be reversed."""
        knowledge, layout = self._knowledge, self._layout
        is_external = layout.is_external[:, None] | layout.is_external
        is_reversible = knowledge.allowed.T & ~knowledge.required_edges
        is_forbidden = is_external | (layout.is_discrete[:, None] & is_reversible)
        return replace(
            knowledge,
            required_paths=knowledge.required_paths & ~is_external,
            required_edges=knowledge.required_edges & ~is_external,
            forbidden_edges=knowledge.forbidden_edges | is_forbidden,
        )

    def _refit_graph(self, graph: CausalGraph, edges: Mask, equations: Equations) -> CausalGraph:
        """Return `graph` with `edges`, and with the covariate effects that pass their test.

        A linear equation whose parents are unchanged keeps its coefficients.
        """
        layout, matrix = self._layout, graph.adjacency_matrix.copy()
        covariates = np.flatnonzero(layout.is_covariate)
        has_new_parents = (edges != graph.structure.parents).any(axis=1)
        is_refitted = layout.is_discrete | layout.is_endpoint | has_new_parents
        is_tested = self._knowledge.allowed[:, covariates] & ~layout.is_lagged[:, None]
        p_values = np.ones(is_tested.shape)
        nodes = layout.get_nodes(is_refitted | is_tested.any(axis=1)).tolist()
        regressors = {node: np.append(np.flatnonzero(edges[node]), covariates) for node in nodes}
        for node, estimate in equations.estimate_each(regressors).items():
            responses, causes = layout.get_columns([node]), np.flatnonzero(edges[node])
            if is_refitted[node]:
                matrix[np.ix_(responses, causes)] = estimate.coefficients[: len(causes)].T
            coefficients, variances, dof = (field[len(causes) :] for field in estimate)
            matrix[np.ix_(responses, covariates)] = coefficients.T
            with np.errstate(divide="ignore", invalid="ignore"):
                level_p_values = 2 * stdtr(dof, -np.abs(coefficients) / np.sqrt(variances))
            # A Bonferroni correction over the levels of a categorical node.
            p_values[responses] = np.nan_to_num(len(responses) * level_p_values.min(axis=1), nan=1)
        is_selected = self._knowledge.required_edges[:, covariates]
        if is_tested.any():
            is_selected[is_tested] |= compute_q_values(p_values[is_tested]) <= FALSE_EDGE_RATE
        parents = edges & equations.is_estimable
        parents[:, covariates] = is_selected & equations.is_estimable[:, covariates]
        matrix[~parents] = 0
        return replace(graph, structure=MixedGraph.from_parents(parents), adjacency_matrix=matrix)

    def _sort_columns(self, linear_order: Indices, graphs: list[CausalGraph]) -> list[int]:
        """Put covariates first and endpoints last, and keep `linear_order` where edges allow."""
        tier = self._layout.is_endpoint.astype(int) - self._layout.is_covariate
        preferred = linear_order[np.argsort(tier[linear_order], kind="stable")]
        edges = np.any([graph.structure.parents for graph in graphs], axis=0)
        return list(preferred[sort_depth_first(take_submatrix(edges, preferred))].tolist())


def get_knowledge_or_empty(knowledge: KnowledgeMasks | None, n_variables: int) -> KnowledgeMasks:
    empty = np.zeros((n_variables, n_variables), bool)
    return knowledge or KnowledgeMasks(empty, empty, empty, empty)


def _confirms_edges(table: Table, plan: FitPlan) -> bool:
    is_series = table.design.within_subjects or has_times(table)
    return plan.method.config.confirm_series_edges and is_series


def _find_unconfirmed_edges(graph: CausalGraph, equations: Equations) -> Mask:
    """Return the edges that fail a test with variances clustered by subject or by time block.

    The linear search tests all edges at one sample size. A variable that is autocorrelated, or that
    varies in only some subjects, has a smaller effective sample size than the others.
    """
    parents = graph.structure.parents
    is_unconfirmed = np.zeros_like(parents)
    min_statistic = compute_parent_penalty(1, len(parents))
    effects = np.flatnonzero(parents.any(axis=1) & ~equations.layout.is_discrete).tolist()
    causes = {effect: np.flatnonzero(parents[effect]) for effect in effects}
    slopes = graph.adjacency_matrix.copy()
    for (effect, cause), function in graph.functions.items():  # the slope of equal variance
        values = equations.samples.adjusted_values[:, cause]
        slopes[effect, cause] = function.evaluate_at(values).std() / values.std()
    for effect, estimate in equations.estimate_each(causes).items():
        squares = slopes[effect, causes[effect]] ** 2
        is_unconfirmed[effect, causes[effect]] = squares < min_statistic * estimate.variances[:, 0]
    return is_unconfirmed
