"""Routing of edges around nodes, and positioning of labels away from edges."""

from collections import defaultdict

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.report.drawing.geometry import (
    EDGE_CLEARANCE,
    LABEL_OFFSET,
    NODE_RADIUS,
    Points,
    compute_arc_lengths,
    find_overlaps,
)

_CELL_SIZE = 2.0
_SAMPLING_STEP = 4.0  # The distance between the points at which a curve is tested.
_OBSTACLE_RADIUS = EDGE_CLEARANCE + 3  # With a margin for the cell size and the sampling step.
_MIN_LABEL_DISTANCE = LABEL_OFFSET + 8  # A label must be clearly nearest to its own node.
_ENDPOINT_GAP = NODE_RADIUS + 3  # An edge ends this far from the centre of its node.
_PARALLEL_EDGE_GAP = 9.0  # The distance between the midpoints of edges with the same endpoints.
_ANGLE_TOLERANCE = np.radians(2.5)  # A simplified curve keeps one vertex per turn of this angle.
# A label must not cover either end of an edge, as a bidirected one has two arrowheads.
_ARROWHEAD_LENGTH, _ARROWHEAD_COST = 10.0, 60
_FAR_LABEL_OFFSET = _ENDPOINT_GAP + _ARROWHEAD_LENGTH + 2  # Beyond all the arrowheads of a hub.
_MAX_AMPLITUDE = 64.0
# A curve deviates from its chord by a·sin(πt) + b·sin(2πt). Each row is (a, b), as fractions of
# the maximum amplitude.
_STRAIGHT_LINE = np.zeros((1, 2))
_ARCS = np.array([(a, 0) for a in np.linspace(-1, 1, 17)])
_S_CURVES = np.array(
    [(a, b) for a in np.linspace(-1, 1, 13) for b in (-0.5, -0.3, -0.15, 0.15, 0.3, 0.5)]
)
# The costs of a sample point inside a label or a node, and of the maximum a and b.
_LABEL_COST, _NODE_COST, _AMPLITUDE_COSTS = 1.0, 1000.0, np.array([7.0, 14.0])
# The directions from a node to its label, in order of preference. The first is always free.
_LABEL_DIRECTIONS = np.array([
    1j, -1j, 1, -1,
    1 + 1j, -1 + 1j, 1 - 1j, -1 - 1j,
    0.6 + 1j, -0.6 + 1j, 0.6 - 1j, -0.6 - 1j,
    1 + 0.6j, -1 + 0.6j, 1 - 0.6j, -1 - 0.6j,
])  # fmt: skip


class _Raster:
    """A grid of values that covers the layout."""

    def __init__(self, size: complex, fill_value: float = 0) -> None:
        shape = int(size.imag / _CELL_SIZE) + 1, int(size.real / _CELL_SIZE) + 1
        self.cells = np.full(shape, fill_value, np.float32)

    def get_indices(self, points: Points) -> tuple[Indices, Indices]:
        """Return the rows and columns of `points`. Points outside the grid map to its border."""
        n_rows, n_columns = self.cells.shape
        return (
            np.minimum(np.maximum(points.imag / _CELL_SIZE, 0), n_rows - 1).astype(np.intp),
            np.minimum(np.maximum(points.real / _CELL_SIZE, 0), n_columns - 1).astype(np.intp),
        )

    def sum_boxes(self, centres: Points, sizes: Points) -> Floats:
        """Return the sum of the cells in each box, from a summed-area table."""
        sums = np.pad(self.cells, (1, 0)).cumsum(axis=0, dtype=float).cumsum(axis=1)
        top, left = self.get_indices(centres - sizes / 2)
        bottom, right = np.add(self.get_indices(centres + sizes / 2), 1)
        return np.asarray(
            sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        )

    def get_slices(self, centre: complex, size: complex) -> tuple[slice, slice]:
        """Return the rows and columns that a box covers."""
        low, high = (centre - size / 2) / _CELL_SIZE, (centre + size / 2) / _CELL_SIZE + 1 + 1j
        return (
            slice(max(int(low.imag), 0), int(high.imag)),
            slice(max(int(low.real), 0), int(high.real)),
        )


def route_edges(
    nodes: Points, edges: Indices, labels: Points, label_sizes: Points, layout_size: complex
) -> list[Points]:
    """Return a polyline per edge that stays `EDGE_CLEARANCE` from all nodes but its endpoints.

    `nodes` and `labels` are centres, of shape (n_nodes,). `edges` has shape (n_edges, 2).
    """
    obstacles, costs = _Raster(layout_size, -1), _Raster(layout_size)
    offsets = np.arange(-_OBSTACLE_RADIUS, _OBSTACLE_RADIUS + 1)
    square = np.add.outer(offsets, 1j * offsets)
    disc = square[np.abs(square) <= _OBSTACLE_RADIUS]
    for index, (node, label, label_size) in enumerate(zip(nodes, labels, label_sizes, strict=True)):
        obstacles.cells[obstacles.get_indices(node + disc)] = index
        costs.cells[costs.get_slices(label, label_size)] = _LABEL_COST
    costs.cells[[0, -1]] = costs.cells[:, [0, -1]] = _NODE_COST**2
    used_amplitudes: dict[tuple[int, int], list[float]] = defaultdict(list)
    paths = {}
    # Short edges have the smallest amplitudes to choose from, so they are routed first.
    for edge in np.argsort(np.abs(nodes[edges[:, 0]] - nodes[edges[:, 1]]), kind="stable"):
        source, target = edges[edge].tolist()
        endpoints = min(source, target), max(source, target)
        path = _select_curve(nodes, endpoints, obstacles, costs, used_amplitudes[endpoints])
        for point in path[[1, 2, -3, -2]].tolist():  # The arrowheads of two edges must not overlap.
            costs.cells[costs.get_slices(point, 4 + 4j)] += _LABEL_COST
        paths[edge] = _simplify_curve(path if source < target else path[::-1])
    return [paths[edge] for edge in range(len(edges))]


def _select_curve(
    nodes: Points,
    endpoints: tuple[int, int],
    obstacles: _Raster,
    costs: _Raster,
    used_amplitudes: list[float],
) -> Points:
    """Return the least curved path that avoids other nodes, and append to `used_amplitudes`.

    `obstacles` holds the index of the node at each cell, or -1. `used_amplitudes` are those of
    the other edges between the same `endpoints`.
    """
    start, end = nodes[list(endpoints)]
    length = abs(end - start)
    n_points = int(length / _SAMPLING_STEP) + 4
    t = np.linspace(_ENDPOINT_GAP / length, 1 - _ENDPOINT_GAP / length, n_points)
    basis = np.sin(np.pi * np.outer([1, 2], t)) * 1j * (end - start) / length
    for shapes, max_cost in (_STRAIGHT_LINE, _LABEL_COST), (_ARCS, _NODE_COST), (_S_CURVES, np.inf):
        amplitudes = shapes * min(0.22 * length + 8, _MAX_AMPLITUDE)
        curves = start + t * (end - start) + amplitudes @ basis
        cells = costs.get_indices(curves)
        hit_nodes = obstacles.cells[cells]
        collisions = (hit_nodes >= 0) & (hit_nodes != endpoints[0]) & (hit_nodes != endpoints[1])
        is_too_close = np.abs(amplitudes[:, :1] - used_amplitudes) < _PARALLEL_EDGE_GAP
        curve_costs = (
            _NODE_COST * collisions.sum(axis=1)
            + 2 * np.sqrt(costs.cells[cells].sum(axis=1))  # Concave: no long detour for a label.
            + _NODE_COST * is_too_close.sum(axis=1)
            + np.abs(shapes) @ _AMPLITUDE_COSTS
        )
        best = curve_costs.argmin()
        if curve_costs[best] < max_cost:
            break
    used_amplitudes.append(amplitudes[best, 0])
    if not collisions[best].any():
        return np.asarray(curves[best])
    blocking_nodes = np.unique(hit_nodes[best, collisions[best]]).astype(np.intp)
    return _insert_detours(curves[best], nodes[blocking_nodes])


def _insert_detours(curve: Points, obstacles: Points) -> Points:
    """Replace each part of `curve` inside an obstacle with the shorter arc of its boundary."""
    for centre in obstacles:
        inside = np.flatnonzero(np.abs(curve - centre) < _OBSTACLE_RADIUS)
        if inside.size:
            first, last = max(inside[0] - 1, 0), min(inside[-1] + 1, len(curve) - 1)
            entry_offset, exit_offset = curve[[first, last]] - centre
            sweep = np.linspace(0, np.angle(exit_offset / entry_offset), 12)
            arc = centre + _OBSTACLE_RADIUS * np.exp(1j * (np.angle(entry_offset) + sweep))
            curve = np.concatenate([curve[: first + 1], arc[1:-1], curve[last:]])
    return curve


def _simplify_curve(curve: Points) -> Points:
    """Keep the endpoints, and one vertex per `_ANGLE_TOLERANCE` of cumulative turning."""
    steps = np.diff(curve)
    turn_counts = np.cumsum(np.abs(np.angle(steps[1:] / steps[:-1]))) // _ANGLE_TOLERANCE
    return np.asarray(curve[np.concatenate([[True], np.diff(turn_counts, prepend=0) > 0, [True]])])


def position_labels(
    nodes: Points, label_sizes: Points, edge_paths: list[Points], layout_size: complex
) -> Points:
    """Return the centre of each label, on the side of its node where it covers the fewest edges.

    Every label starts below its node, inside the node's box, and moves only to a free position.
    """
    coverage = _Raster(layout_size)
    for path in edge_paths:
        arc_lengths = compute_arc_lengths(path)
        end_distances = np.arange(0, arc_lengths[-1], _CELL_SIZE)
        cells = coverage.get_indices(np.interp(arc_lengths[-1] - end_distances, arc_lengths, path))
        is_end = np.minimum(end_distances, arc_lengths[-1] - end_distances) < _ARROWHEAD_LENGTH
        coverage.cells[cells] += np.where(is_end, _ARROWHEAD_COST, 1)
    directions = np.tile(_LABEL_DIRECTIONS, 2)
    gaps = np.repeat([LABEL_OFFSET, _FAR_LABEL_OFFSET], len(_LABEL_DIRECTIONS)) * (1 + 1j)
    gaps *= np.where(np.abs(directions) > 1.4, 0.7, 1)  # 0.7 on diagonals.
    offsets = label_sizes[:, None] / 2 + gaps
    candidates = (
        nodes[:, None] + directions.real * offsets.real + 1j * directions.imag * offsets.imag
    )
    # A distant label is harder to attribute, so only an arrowhead justifies it.
    costs = 0.5 * np.arange(len(directions)) + _ARROWHEAD_COST * (gaps.real > LABEL_OFFSET)
    costs = costs + coverage.sum_boxes(candidates, label_sizes[:, None] + 3 + 3j)
    labels = candidates[:, 0].copy()
    node_sizes = np.full(len(nodes), 2 * _MIN_LABEL_DISTANCE * (1 + 1j))
    layout_box = np.array([layout_size / 2]), np.array([layout_size])
    # Labels move in order of decreasing gain. A second pass uses the positions that became free.
    for node in np.tile(np.argsort(costs.min(axis=1) - costs[:, 0], kind="stable"), 2):
        centres, size = candidates[node], label_sizes[node]
        conflicts = find_overlaps(centres, size + 10 + 7j, labels, label_sizes)
        conflicts |= find_overlaps(centres, size, nodes, node_sizes)
        # The node's own column tests containment in the layout, as an overlap of negated size.
        conflicts[:, node] = ~find_overlaps(centres, -size, *layout_box)[:, 0]
        free_costs = np.where(conflicts.any(axis=1), np.inf, costs[node])
        if np.isfinite(free_costs.min()):
            labels[node] = centres[free_costs.argmin()]
    return np.asarray(labels)
