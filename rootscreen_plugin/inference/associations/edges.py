"""Insertion of the tested edges at covariates and outcomes into a network."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Mask, take_submatrix
from rootscreen_plugin.core.paths import sort_depth_first
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.discovery.design import get_knowledge_or_empty
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.inference.associations.selection import DeclaredEdgeTests
from rootscreen_plugin.inference.description import describe_graph
from rootscreen_plugin.inference.stable import find_counted_edges
from rootscreen_plugin.numerics.glm import solve_least_squares
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.results.network import Network
from rootscreen_plugin.scores.equations import ColumnLayout, Equations
from rootscreen_plugin.scores.local import FALSE_EDGE_RATE
from rootscreen_plugin.search.dataset import StandardisedGroup

_MIN_STATISTIC = 6.63  # chi-squared at p = 0.01; imputation noise leaves true edges above it


def add_tested_edges(
    network: Network,
    tests: DeclaredEdgeTests,
    table: Table,
    data: StandardisedGroup,
    plan: FitPlan,
    workers: Workers,
) -> Network:
    """Return `network` with the edges that pass `tests`, fitted to the prepared `table`."""
    old = network.graph.structure.parents
    equations = Equations(table)
    allowed = get_knowledge_or_empty(plan.knowledge, len(old)).allowed & equations.is_estimable
    added = _confirm_edges(tests.add_edges(old, allowed) & ~old, old, equations)
    if not added.any():
        return network
    graph = _insert_edges(network.graph, added, equations.layout, data)
    graph, diagnostics = describe_graph(graph, table, data, plan, workers)
    if (rate := network.false_link_share) is not None:
        counts = [find_counted_edges(table, *np.nonzero(edges)).sum() for edges in (old, added)]
        rate = float(np.average([rate, FALSE_EDGE_RATE], weights=counts))
    return replace(network, graph=graph, diagnostics=diagnostics, false_link_share=rate)


def _confirm_edges(added: Mask, old: Mask, equations: Equations) -> Mask:
    """Keep the `added` edges that the modelled values support too.

    The observed values measure each cause with error, so that its neighbours seem to add to it.
    """
    layout, confirmed = equations.layout, np.zeros_like(added)
    for node in layout.get_nodes(added.any(axis=1)):
        causes = np.flatnonzero(old[node] | added[node])
        coefficients, variances, _ = equations.estimate_coefficients(node, causes)
        is_supported = (coefficients**2 > _MIN_STATISTIC * variances).any(axis=1)
        columns = layout.get_columns(layout.node_index[causes[is_supported]])
        confirmed[np.ix_(layout.get_columns([node]), columns)] = True
    return added & confirmed


def _insert_edges(
    graph: CausalGraph, added: Mask, layout: ColumnLayout, data: StandardisedGroup
) -> CausalGraph:
    """Add edges, and refit the continuous outcomes. `describe_graph` fits the other new edges."""
    structure = replace(graph.structure, directed=graph.structure.directed | added)
    matrix, is_linear = graph.adjacency_matrix.copy(), ~layout.is_external
    for effect in np.flatnonzero(is_linear & added[:, is_linear].any(axis=1)):
        causes = np.flatnonzero(structure.parents[effect] & is_linear)
        coefficients = solve_least_squares(data.values[causes].T, data.values[[effect]].T)[:, 0]
        matrix[effect, causes] = coefficients * data.std[effect] / data.std[causes]
    order = np.array(graph.order)
    order = order[sort_depth_first(take_submatrix(structure.parents, order))]
    return replace(graph, structure=structure, adjacency_matrix=matrix, order=order.tolist())
