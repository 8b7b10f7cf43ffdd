"""Selection and layout of the subgraph that fits in a figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Indices, Mask
from rootscreen_plugin.report.drawing.geometry import Points
from rootscreen_plugin.report.drawing.layout import Layout, compute_layout
from rootscreen_plugin.report.drawing.scene import Scene, drop_self_loops, get_endpoints
from rootscreen_plugin.report.drawing.text import measure_label

PANEL_GAP, PANEL_TITLE_HEIGHT = 24.0, 28.0
MAX_PANEL_COLUMNS = 3
# The width of a laptop screen. Across a journal page it gives labels of at least 5 points.
_FIGURE_WIDTH = 1220.0
_MIN_EDGES_FOR_DENSITY_LIMIT = 70  # Fewer edges are legible at any density.
_MAX_NODES_ALL_DRAWN = 30  # Up to this many nodes, isolated nodes are drawn too.
_MAX_PINNED_NODES = 12  # In a larger network: covariates and outcomes drawn even if isolated.


class Capacity(NamedTuple):
    """The size limits of a drawn subgraph."""

    max_edges: int
    max_nodes: int
    max_edges_per_node: float = np.inf


MAX_CAPACITY = Capacity(1000, 500)
"""The largest subgraph that is drawn on request."""


def compute_default_capacity(n_panels: int) -> Capacity:
    """Return the limits within which `n_panels` panels are legible on one screen or page."""
    # Slightly more than 1 / n_columns of the single-panel limits, as narrow panels are taller.
    fraction = min(n_panels, MAX_PANEL_COLUMNS) ** -0.8
    return Capacity(round(220 * fraction), round(130 * fraction), 2.2)


@dataclass(frozen=True, eq=False)
class SubgraphLayout:
    """The layout of a part of a scene, which all groups have in common.

    Attributes
    ----------
    node_indices : ndarray of shape (n_nodes,)
        The rows of `Scene.nodes` that `layout` positions, in increasing order.
    layout : Layout
    edge_paths : dict
        The polyline of each edge, by its `key`. Self-loops have none.
    """

    node_indices: Indices
    layout: Layout
    edge_paths: dict[int, Points]


def build_edge_masks(scene: Scene) -> dict[str, Mask]:
    """Map each valid value of `View.links` to a mask of shape (n_edges,)."""
    edges, endpoints = scene.edges, get_endpoints(scene.edges)
    source_tables, target_tables = scene.nodes["library"].to_numpy()[endpoints].T
    has_role = (scene.nodes["role"] != "variable").to_numpy()[endpoints].any(axis=1)
    return {
        "all": np.ones(len(edges), bool),
        "directed": edges["directed"].to_numpy(),
        "bidirected": edges["is_bidirected"].to_numpy(),
        "nonlinear": edges["nonlinear"].to_numpy(),
        "lagged": edges["lag"].to_numpy() > 0,
        "differing": edges["is_differential"].to_numpy(),
        "between-tables": (source_tables != target_tables) & ~has_role,
        "roles": has_role,
    }


def select_strongest_edges(edges: pd.DataFrame, capacity: Capacity) -> pd.DataFrame:
    """Return the first `edges` that fit `capacity`, in all their groups, without self-loops."""
    distinct = drop_self_loops(edges).drop_duplicates("key").head(capacity.max_edges)
    node_counts = np.cumsum(~pd.Index(get_endpoints(distinct).ravel()).duplicated())[1::2]
    limits = np.maximum(capacity.max_edges_per_node * node_counts, _MIN_EDGES_FOR_DENSITY_LIMIT)
    is_within_limits = (np.arange(len(distinct)) < limits) & (node_counts <= capacity.max_nodes)
    n_selected = int(np.flatnonzero(is_within_limits).max(initial=-1)) + 1
    return edges[edges["key"].isin(distinct["key"].head(n_selected))]


def select_pinned_nodes(scene: Scene) -> list[int]:
    """Return the indices of the nodes that are drawn even if they have no edge."""
    nodes = scene.nodes
    if len(nodes) > _MAX_NODES_ALL_DRAWN:
        nodes = nodes[nodes["role"] != "variable"].head(_MAX_PINNED_NODES)
    return nodes.index.tolist()


def lay_out_subgraph(
    scene: Scene, edges: pd.DataFrame, pinned_nodes: Sequence[int], n_panels: int
) -> SubgraphLayout:
    """Lay out `edges`, which must not include self-loops, their endpoints and `pinned_nodes`."""
    distinct = edges.drop_duplicates("key")
    endpoints = get_endpoints(distinct)
    indices = np.union1d(endpoints, np.array(pinned_nodes, np.int64))
    label_sizes = np.array(list(map(measure_label, scene.nodes["label_lines"][indices])), complex)
    panel_width = (_FIGURE_WIDTH + PANEL_GAP) / min(n_panels, MAX_PANEL_COLUMNS) - PANEL_GAP
    layout = compute_layout(label_sizes, np.searchsorted(indices, endpoints), panel_width)
    return SubgraphLayout(
        indices, layout, dict(zip(distinct["key"], layout.edge_paths, strict=True))
    )
