"""The final coefficients and diagnostics of a graph, for any study design."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.graph import MixedGraph
from rootscreen_plugin.core.interventions import get_intervention_mask
from rootscreen_plugin.core.table import Table, Variable
from rootscreen_plugin.discovery.additive_search import find_linear_columns
from rootscreen_plugin.discovery.design import get_knowledge_or_empty
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.inference.confounding import ConfounderSearch
from rootscreen_plugin.inference.curves import refit_curves
from rootscreen_plugin.inference.diagnostics import (
    compute_direction_support,
    count_neighbours,
    diagnose_graph,
)
from rootscreen_plugin.inference.interventions import InterventionRefit
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.results.diagnostics import Diagnostics
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.scores.equations import ColumnLayout, Equations, build_equations
from rootscreen_plugin.search.dataset import StandardisedGroup
from rootscreen_plugin.search.discrete import DiscreteSearch

_LOGISTIC_VARIANCE = np.pi**2 / 3
_MIN_EXACT_FRACTION = 0.9


def describe_graph(
    graph: CausalGraph,
    table: Table,
    data: StandardisedGroup,
    plan: FitPlan,
    workers: Workers,
) -> tuple[CausalGraph, Diagnostics]:
    """Fit the curves, separate the confounded pairs, refit design edges, and diagnose all edges.

    `data` is the prepared `table` as the linear search received it.
    """
    refit = None if data.interventions is None else InterventionRefit(graph, table, data, workers)
    if refit:
        graph, data = refit.graph, refit.observational_data
    layout = ColumnLayout(table)
    knowledge = get_knowledge_or_empty(plan.knowledge, len(graph.names))
    has_no_linear_equation = layout.is_external | layout.is_discrete
    if graph.functions:
        graph = refit_curves(graph, data, find_linear_columns(table))
    confounding = None
    if plan.method.config.detect_confounding and get_intervention_mask(table) is None:
        is_testable = ~has_no_linear_equation & ~layout.is_lagged
        is_testable &= list(map(_is_mostly_exact, table.variables))
        confounding = ConfounderSearch(graph, data, is_testable, knowledge)
        graph = confounding.graph
    effects, causes = graph.get_edge_indices()
    if not has_no_linear_equation.any() and table.unadjusted_values is None:
        diagnostics = diagnose_graph(graph, data, workers)
    else:
        equations = build_equations(table, graph)
        graph, diagnostics = _diagnose_with_design(graph, equations, data, workers)
    if refit:
        diagnostics = refit.update_diagnostics(diagnostics)
    if confounding:
        diagnostics = confounding.update_diagnostics(diagnostics)

    support = np.array(diagnostics.edges["direction_support"], float)
    is_reversible = layout.is_discrete[effects] | layout.is_discrete[causes]
    is_reversible &= ~layout.is_external[effects] & ~layout.is_external[causes]
    if is_reversible.any():
        search = DiscreteSearch(graph.structure.parents[None], [equations], knowledge, workers)
        edges = layout.node_index[np.column_stack([effects, causes])[is_reversible]]
        cost_changes = np.array([search.evaluate_reversal(*edge)[0] for edge in edges])
        support[is_reversible] = compute_direction_support(cost_changes / 2)
    support[~knowledge.allowed[causes, effects] | knowledge.required_edges[effects, causes]] = 1
    diagnostics = replace(diagnostics, edges=diagnostics.edges.assign(direction_support=support))
    return graph, _drop_residual_tests(diagnostics, has_no_linear_equation | layout.is_lagged)


def _is_mostly_exact(variable: Variable) -> bool:
    """Test that few cells are censored. Their Gaussian draws would make errors seem dependent."""
    is_censored = variable.low_missingness or not np.isnan(variable.upper_limit)
    return not (variable.is_ordinal or is_censored or variable.prevalence < _MIN_EXACT_FRACTION)


def _diagnose_with_design(
    graph: CausalGraph, equations: Equations, data: StandardisedGroup, workers: Workers
) -> tuple[CausalGraph, Diagnostics]:
    """Diagnose the linear edges, refit the others, and use cluster-robust standard errors."""
    layout, parents = equations.layout, graph.structure.parents
    is_linear = ~(layout.is_external | layout.is_discrete)[:, None] & ~layout.is_external
    linear_graph = replace(
        graph,
        structure=MixedGraph.from_parents(parents & is_linear),
        adjacency_matrix=graph.adjacency_matrix * is_linear,
    )
    linear = diagnose_graph(linear_graph, data, workers)

    is_refitted = ~is_linear & equations.is_estimable
    matrix, std_errors, standardised = np.zeros((3, *parents.shape))
    for node in layout.get_nodes(parents.any(axis=1)):
        responses = layout.get_columns([node])
        causes = np.flatnonzero(parents[responses].any(axis=0))
        coefficients, variances, _ = equations.estimate_coefficients(node, causes)
        block = np.ix_(responses, causes)
        matrix[block] = np.where(is_refitted[block], coefficients.T, graph.adjacency_matrix[block])
        std_errors[block] = np.sqrt(np.where(np.isinf(variances), np.nan, variances).T)
        standardised[block] = _standardise_equation(matrix[block], node, causes, equations)
    graph = replace(graph, adjacency_matrix=matrix * parents)

    indices = graph.get_edge_indices()
    statistics = linear.edges.drop(columns=["source", "target", "weight"])
    edges = graph.edges().join(statistics.set_axis(np.flatnonzero(is_linear[indices])))
    edges["std_weight"] = edges["std_weight"].where(is_linear[indices], standardised[indices])
    edges["std_error"] = np.fmax(edges["std_error"], std_errors[indices])
    variables = linear.variables.assign(**count_neighbours(parents))
    return graph, replace(linear, variables=variables, edges=edges)


def _standardise_equation(
    coefficients: Floats, node: int, causes: Indices, equations: Equations
) -> Floats:
    """Standardise `coefficients` [response, cause]; for a discrete node, on its latent scale."""
    cause_std = np.array([equations.get_data(k, node).values[:, k].std() for k in causes])
    if equations.layout.is_discrete[node]:
        log_odds = equations.get_data(node).values[:, causes] @ coefficients.T
        node_std = np.sqrt(log_odds.var(axis=0) + _LOGISTIC_VARIANCE)[:, None]
    else:
        node_std = np.array([equations.get_data(k, node).values[:, node].std() for k in causes])
    return np.asarray(coefficients * cause_std / np.where(node_std > 0, node_std, np.inf))


def _drop_residual_tests(diagnostics: Diagnostics, column_mask: Mask) -> Diagnostics:
    """Remove the tests of the masked columns, which have no additive error term."""
    if not column_mask.any():
        return diagnostics
    variables, pairs = diagnostics.variables.copy(), diagnostics.dependent_errors
    variables.loc[column_mask, ["non_gaussianity", "gaussian_p_value"]] = np.nan
    is_dropped = pairs[["first", "second"]].isin(set(variables["variable"][column_mask]))
    kept_pairs = pairs[~is_dropped.any(axis=1)].reset_index(drop=True)
    return replace(diagnostics, variables=variables, dependent_errors=kept_pairs)
