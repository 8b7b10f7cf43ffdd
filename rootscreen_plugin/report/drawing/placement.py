"""Positioning of the nodes of one connected component in boxes that do not overlap."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching, shortest_path

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.report.drawing.geometry import (
    EDGE_CLEARANCE,
    Points,
    compute_segment_distances,
    convert_to_xy,
    count_crossings,
    find_overlaps,
    make_fermat_spiral,
)

AREA_RATIO = 1.9
"""A component's area over that of its boxes. With less, edges cannot pass between the labels."""
ASPECT_RATIO = 1.7
"""The width over the height of an unconstrained layout, as on a screen."""
_MAX_STRESS_ITERATIONS = 100
_STRESS_TOLERANCE = 0.004  # The mean step, in edge lengths: under half a pixel.
_MAX_SMALL_COMPONENT = 8  # Up to this many nodes, stress minimisation leaves no dense centre.
_UNIFORMITY = 0.55  # The step towards a uniform density. At 1, clusters are no longer visible.
_MAX_SWEEPS, _N_CANDIDATES = 6, 24
_MAX_OPERATION_COUNT = 400_000  # Bounds sweeps × edges × (edges + nodes), and so the run time.


def position_nodes(box_sizes: Points, edges: Indices, width: float) -> Points:
    """Return the centres of the boxes, in a strip of `width` centred on x = 0.

    `box_sizes` has shape (n_nodes,), and `edges` (n_edges, 2): source and target indices.
    """
    n_nodes, n_edges = len(box_sizes), len(edges)
    if n_nodes == 1:
        return np.zeros(1, complex)
    spacing = float(np.sqrt(AREA_RATIO * np.mean(box_sizes.real * box_sizes.imag)))
    positions = _orient_positions(_minimise_stress(n_nodes, edges), edges)
    mean_width, mean_height = box_sizes.real.mean(), box_sizes.imag.mean()
    if n_nodes > _MAX_SMALL_COMPONENT:
        positions = _equalise_density(positions, n_nodes * spacing**2, width - mean_width)
    else:
        positions = np.asarray(
            1.1 * (positions.real * mean_width + 1j * positions.imag * mean_height), complex
        )
    max_x = np.maximum(width - box_sizes.real, 0) / 2
    _remove_overlaps(positions, box_sizes, max_x, spacing)
    if n_nodes > _MAX_SMALL_COMPONENT or n_edges > n_nodes:
        _refine_positions(positions, box_sizes, edges, max_x, spacing)
    return positions


def _minimise_stress(n_nodes: int, edges: Indices) -> Points:
    """Minimise Σ (|z_i − z_j| − d_ij)² / d_ij² by majorisation, from classical scaling.

    d is the shortest-path distance. Edges between hubs are longer, which expands the centre.
    `networkx.kamada_kawai_layout` reaches the same stress, but is 8 times slower from 100 nodes.
    """
    lengths = np.bincount(edges.ravel())[edges].min(axis=1) ** 0.3
    endpoints = edges.T.astype(np.int32)  # SciPy 1.13 takes no wider index.
    distances = shortest_path(csr_array((lengths, endpoints), (n_nodes, n_nodes)), directed=False)
    centring = np.eye(n_nodes) - 1 / n_nodes
    eigenvalues, eigenvectors = np.linalg.eigh(-centring @ distances**2 @ centring / 2)
    y, x = (eigenvectors[:, -2:] * np.sqrt(np.abs(eigenvalues[-2:]))).T
    # The jitter separates nodes that have the same neighbours.
    positions = x + 1j * y + 0.1 * make_fermat_spiral(n_nodes)
    np.fill_diagonal(distances, np.inf)
    inverse_distances, weights = 1 / distances, distances**-2
    inverse_laplacian = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1 / n_nodes)
    for _ in range(_MAX_STRESS_ITERATIONS):
        ratios = inverse_distances / np.maximum(np.abs(positions[:, None] - positions), 1e-9)
        xy, previous = convert_to_xy(positions), positions
        positions = inverse_laplacian @ (ratios.sum(axis=1)[:, None] * xy - ratios @ xy) @ [1, 1j]
        if np.abs(positions - previous).mean() < _STRESS_TOLERANCE:
            break
    return np.asarray(positions)


def _orient_positions(positions: Points, edges: Indices) -> Points:
    """Make the principal axis horizontal, and the mean edge point right and down."""
    positions = positions * np.exp(-0.5j * np.angle(np.sum(positions**2)))
    direction = np.sum(positions[edges[:, 1]] - positions[edges[:, 0]])
    return np.asarray(
        np.copysign(1, direction.real) * positions.real
        + 1j * np.copysign(1, direction.imag) * positions.imag
    )


def _equalise_density(positions: Points, area: float, max_width: float) -> Points:
    """Move the nodes towards uniform sites in a rounded rectangle, by minimum-cost assignment."""
    width = min(max_width, np.sqrt(area * ASPECT_RATIO))
    if area > width**2:  # The principal axis must be vertical.
        positions = 1j * positions.conjugate()
    disc = make_fermat_spiral(len(positions))
    superellipse = disc / (np.cos(np.angle(disc)) ** 4 + np.sin(np.angle(disc)) ** 4) ** 0.25
    sites = (superellipse.real * width + 1j * superellipse.imag * area / width) / 2
    scaled = sum(
        unit
        * coordinate(positions)
        * coordinate(sites).std()
        / max(coordinate(positions).std(), 1e-9)
        for unit, coordinate in ((1, np.real), (1j, np.imag))
    )
    # Importing scipy.optimize takes longer than a layout. This solver needs non-zero costs, and
    # whole numbers keep its comparisons exact.
    costs = 1 + np.round(np.abs(np.subtract.outer(scaled, sites)) ** 2)
    assignment = min_weight_full_bipartite_matching(csr_array(costs))[1]
    return np.asarray(scaled + _UNIFORMITY * (sites[assignment] - scaled))


def _clip_x(positions: Points, max_x: float) -> Points:
    return np.asarray(np.clip(positions.real, -max_x, max_x) + 1j * positions.imag)


def _remove_overlaps(positions: Points, box_sizes: Points, max_x: Floats, spacing: float) -> None:
    """Move each box in place to the nearest free position, from the centre outwards."""
    order, offsets = np.argsort(np.abs(positions), kind="stable"), make_fermat_spiral(96)
    for n_fixed, node in enumerate(order):
        fixed, radius = order[:n_fixed], spacing / 2
        while True:
            candidates = _clip_x(positions[node] + radius * offsets, max_x[node])
            overlaps = find_overlaps(
                candidates, box_sizes[node], positions[fixed], box_sizes[fixed]
            )
            is_free = ~overlaps.any(axis=1)
            if is_free.any():
                positions[node] = candidates[is_free.argmax()]
                break
            radius *= 2


def _refine_positions(
    positions: Points, box_sizes: Points, edges: Indices, max_x: Floats, spacing: float
) -> None:
    """Move each node in place to its lowest-cost free candidate, with decreasing step sizes."""
    n_sweeps = min(
        _MAX_SWEEPS, _MAX_OPERATION_COUNT // (len(edges) * (len(edges) + len(positions)))
    )
    offsets = make_fermat_spiral(_N_CANDIDATES)
    min_y, max_y = positions.imag.min(), positions.imag.max()
    max_x = np.minimum(max_x, np.abs(positions.real).max())
    for sweep, step_size in enumerate(np.geomspace(2.0, 0.4, n_sweeps) * spacing):
        for node in range(len(positions)):
            candidates = positions[node] + step_size * np.exp(1j * (sweep + node)) * offsets
            candidates = _clip_x(
                candidates.real + 1j * np.clip(candidates.imag, min_y, max_y), max_x[node]
            )
            overlaps = find_overlaps(candidates, box_sizes[node], positions, box_sizes)
            overlaps[:, node] = False
            candidates = candidates[~overlaps.any(axis=1)]
            if len(candidates) > 1:
                costs = _compute_position_costs(candidates, node, positions, edges, spacing)
                positions[node] = candidates[costs.argmin()]


def _compute_position_costs(
    candidates: Points, node: int, positions: Points, edges: Indices, spacing: float
) -> Floats:
    """Return the cost of each candidate position of `node`, in units of one edge crossing.

    The terms penalise crossings, uneven edge lengths, nearby nodes, other edges near `node`, its
    own edges near other nodes, and small angles between its edges.
    """
    is_incident = (edges == node).any(axis=1)
    neighbours = positions[edges[is_incident].sum(axis=1) - node]
    starts, ends = positions[edges[~is_incident]].T
    other_nodes = np.delete(positions, node)
    vectors = neighbours - candidates[:, None]
    edge_distances = compute_segment_distances(candidates[:, None], starts, ends)
    node_distances = compute_segment_distances(
        other_nodes, candidates[:, None, None], neighbours[:, None]
    )
    directions = vectors / np.abs(vectors)
    is_small_angle = np.abs(directions[:, :, None] - directions[:, None]) < 0.3  # About 17°.
    return np.asarray(
        count_crossings(candidates, neighbours, starts, ends)
        + 0.6 * ((np.abs(vectors) / spacing - 1) ** 2).sum(axis=1)
        + 0.5 * ((spacing / np.abs(candidates[:, None] - other_nodes)) ** 2).sum(axis=1)
        + 2.0 * np.maximum(1 - edge_distances / (2.5 * EDGE_CLEARANCE), 0).sum(axis=1)
        + 2.0 * np.maximum(1 - node_distances / (2.5 * EDGE_CLEARANCE), 0).sum(axis=(1, 2))
        + 0.3 * is_small_angle.sum(axis=(1, 2))
    )
