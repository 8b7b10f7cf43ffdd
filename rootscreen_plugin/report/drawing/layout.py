"""Deterministic layout of a network: node positions, label positions and edge paths."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.report.drawing.geometry import LABEL_OFFSET, Points, compute_bounding_box
from rootscreen_plugin.report.drawing.placement import AREA_RATIO, ASPECT_RATIO, position_nodes
from rootscreen_plugin.report.drawing.routing import position_labels, route_edges
from rootscreen_plugin.report.drawing.text import LINE_HEIGHT

# Holds a node above two lines of text, and lets an edge pass between any two nodes.
_MIN_BOX_SIZE = 52 + 52j
_DENSE_EDGES_PER_NODE = 1.8  # Above this ratio the boxes are enlarged, so that more edges pass.
_SKYLINE_RESOLUTION = 10.0
_COMPONENT_GAP = 16.0
_NODE_MARGIN = 2 * LABEL_OFFSET * (1 + 1j)


@dataclass(frozen=True, eq=False)
class Layout:
    """Positions as x + iy, in pixels from the top left corner.

    Attributes
    ----------
    size : complex
    node_positions : ndarray of shape (n_nodes,)
    label_positions : ndarray of shape (n_nodes,)
        The centres of the labels. No label overlaps another label or a node.
    label_sizes : ndarray of shape (n_nodes,)
    edge_paths : list of ndarray
        A polyline per edge, from source to target, that avoids all other nodes.
    """

    size: complex
    node_positions: Points
    label_positions: Points
    label_sizes: Points
    edge_paths: list[Points]

    def compute_label_anchors(self) -> tuple[Points, Indices]:
        """Return each label's anchor point and alignment: 1 (left), 0 (centre) or -1 (right)."""
        offsets = (self.label_positions - self.node_positions).real
        half_widths = self.label_sizes.real / 2
        alignments = np.sign(offsets).astype(np.int64) * (np.abs(offsets) > half_widths)
        return self.label_positions - alignments * half_widths, alignments


def compute_layout(label_sizes: Points, edges: Indices, width: float) -> Layout:
    """Lay out labelled nodes and their edges.

    Parameters
    ----------
    label_sizes : ndarray of shape (n_nodes,)
    edges : ndarray of shape (n_edges, 2)
        Source and target indices, without self-loops.
    width : float
        The target width. It is exceeded only if the largest connected component would otherwise
        be much taller than wide.
    """
    if not len(label_sizes):
        return Layout(0j, label_sizes, label_sizes, label_sizes, [])
    min_size = _MIN_BOX_SIZE * np.clip(len(edges) / len(label_sizes) / _DENSE_EDGES_PER_NODE, 1, 2)
    box_sizes = np.maximum(label_sizes.real + LABEL_OFFSET, min_size.real) + 1j * min_size.imag
    # Width is reserved for labels that move to the outer side of their nodes.
    centres = _pack_components(box_sizes, edges, width - label_sizes.real.mean())
    low, high = compute_bounding_box(centres, box_sizes)
    margin = _NODE_MARGIN + label_sizes.real.max() / 2
    nodes = centres - low + margin - 1j * LINE_HEIGHT
    size = high - low + 2 * margin
    initial_labels = position_labels(nodes, label_sizes, list(nodes[edges]), size)
    paths = route_edges(nodes, edges, initial_labels, label_sizes, size)
    labels = position_labels(nodes, label_sizes, paths, size)

    # Crop to the content.
    points = np.concatenate([nodes, *paths])
    low, high = compute_bounding_box(
        np.concatenate([labels, points]),
        np.concatenate([label_sizes + 8 + 8j, np.full(len(points), _NODE_MARGIN)]),
    )
    return Layout(high - low, nodes - low, labels - low, label_sizes, [p - low for p in paths])


def _pack_components(box_sizes: Points, edges: Indices, width: float) -> Points:
    """Position each connected component, and pack them from the top in decreasing size."""
    n_nodes = len(box_sizes)
    # Keep one edge per pair of nodes.
    edges = edges[np.unique(np.sort(edges, axis=1), axis=0, return_index=True)[1]]
    adjacency = csr_array((np.ones(len(edges)), edges.T), (n_nodes, n_nodes))
    components = connected_components(adjacency, directed=False)[1]
    areas = np.bincount(components, AREA_RATIO * box_sizes.real * box_sizes.imag)
    width = max(
        min(width, np.sqrt(1.4 * ASPECT_RATIO * areas.sum())),
        np.sqrt(0.7 * areas.max()),
        2 * box_sizes.real.max(),
    )
    skyline = np.zeros(int(width / _SKYLINE_RESOLUTION) + 3)
    centres = np.zeros(n_nodes, complex)
    for component in np.argsort(-np.bincount(components), kind="stable"):
        members = np.flatnonzero(components == component)
        local_edges = np.searchsorted(members, edges[components[edges[:, 0]] == component])
        positions = position_nodes(box_sizes[members], local_edges, width)
        centres[members] = _insert_component(positions, box_sizes[members], local_edges, skyline)
    return centres


def _insert_component(
    positions: Points, box_sizes: Points, edges: Indices, skyline: Floats
) -> Points:
    """Translate a component to the highest free position, and update `skyline` in place.

    `skyline` holds the largest occupied y in each column of the layout.
    """
    box_sizes = box_sizes + _COMPONENT_GAP
    positions = positions - compute_bounding_box(positions, box_sizes)[0]
    edge_points = np.linspace(positions[edges[:, 0]], positions[edges[:, 1]], 12).ravel()
    centres = np.concatenate([positions, edge_points])
    half_sizes = np.concatenate([box_sizes, np.full(len(edge_points), _MIN_BOX_SIZE)]) / 2
    n_columns = int(np.ceil((centres + half_sizes).real.max() / _SKYLINE_RESOLUTION))
    column_x = (np.arange(n_columns) + 0.5) * _SKYLINE_RESOLUTION
    in_column = np.abs(column_x[:, None] - centres.real) < half_sizes.real + _SKYLINE_RESOLUTION / 2
    top = np.where(in_column, (centres - half_sizes).imag, np.inf).min(axis=1)
    bottom = np.where(in_column, (centres + half_sizes).imag, -np.inf).max(axis=1)
    y_offsets = (sliding_window_view(skyline, n_columns) - top).max(axis=1)
    start = int(y_offsets.argmin())
    window = slice(start, start + n_columns)
    skyline[window] = np.maximum(skyline[window], y_offsets[start] + bottom + _COMPONENT_GAP)
    return np.asarray(positions + complex(start * _SKYLINE_RESOLUTION, y_offsets[start]))
