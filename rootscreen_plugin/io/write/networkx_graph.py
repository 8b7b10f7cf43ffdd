"""Conversion of an analysis to a networkx graph of its directed edges."""

from typing import TYPE_CHECKING

import pandas as pd

from rootscreen_plugin.core.messages import emit_warning, format_count, format_list
from rootscreen_plugin.core.table import format_lag_suffix

if TYPE_CHECKING:
    import networkx as nx


def convert_to_networkx(
    variables: pd.DataFrame, edges: pd.DataFrame, group: str | None
) -> "nx.DiGraph[str]":
    """Return the DAG of one group's directed `edges`, and warn of the edges that it leaves out.

    Those are listed, as pairs of names, in the graph attributes "undirected" and "bidirected".
    A lagged cause is a node of its own, such as "a[t-1]".
    """
    import networkx as nx

    levels = list(variables["group"].unique()) if "group" in variables else [None]
    if group not in levels:
        raise ValueError(f"group must be one of {format_list(map(repr, levels))}, got {group!r}.")
    if group is not None:
        edges = edges[edges["group"] == group]
    network: nx.DiGraph[str] = nx.DiGraph(undirected=[], bidirected=[])
    network.add_nodes_from(variables["variable"])
    for edge in edges.to_dict("records"):
        source = edge.pop("source") + format_lag_suffix(edge.get("lag", 0))
        target = edge.pop("target")
        if edge["edge_type"] == "directed":
            network.add_edge(source, target, **{str(key): value for key, value in edge.items()})
        else:
            network.graph[edge["edge_type"]].append((source, target))
    for edge_type, pairs in network.graph.items():
        if pairs:
            emit_warning(
                f"Left out {format_count(len(pairs), f'{edge_type} edge')}, which a DiGraph cannot "
                f"hold: {format_list(f'{first} - {second}' for first, second in pairs)}. See "
                f"network.graph[{edge_type!r}]. Effects estimated without them may be confounded."
            )
    return network
