"""Edge directions that depend on a choice of scale which the data leave open.

If y = x + e with exponential x and e, then also log x = log y + u with u independent of y. Both
models are exact, and their directions are opposite.
"""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.table import Table
from rootscreen_plugin.discovery.driver import fit_tables
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.preprocessing.pipeline import prepare_groups
from rootscreen_plugin.preprocessing.scale import swap_ambiguous_scales
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.results.network import Network


def mark_scale_dependent_edges(
    networks: list[Network], table: Table, plan: FitPlan, seed: int, n_jobs: int | None
) -> list[Network]:
    """Refit the preprocessed `table` on its other scale, and mark the directions that it lacks.

    The mark is the column `scale_dependent` of `Diagnostics.edges`. Such an edge is undirected.
    """
    if not table.ambiguous_scales or all(network.diagnostics.edges.empty for network in networks):
        return networks
    rng = np.random.default_rng(seed)
    groups = prepare_groups(swap_ambiguous_scales(table), plan.method.config, rng)
    with start_workers(n_jobs) as workers:
        graphs = fit_tables(groups, plan, workers, skip_notes=True).graphs
    return [
        _mark_edges(network, graph, table) for network, graph in zip(networks, graphs, strict=True)
    ]


def _mark_edges(network: Network, other: CausalGraph, table: Table) -> Network:
    effects, causes = network.graph.get_edge_indices()
    is_ambiguous = np.isin(network.graph.names, table.ambiguous_scales)
    is_dependent = is_ambiguous[effects] | is_ambiguous[causes]
    is_dependent &= ~other.structure.parents[effects, causes]
    is_dependent &= ~network.diagnostics.edges["direction_known"].to_numpy(bool)
    edges = network.diagnostics.edges.assign(scale_dependent=is_dependent)
    return replace(network, diagnostics=replace(network.diagnostics, edges=edges))
