"""The guarantees of the layout, checked by direct geometry."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rootscreen_plugin.report.drawing.geometry import (
    EDGE_CLEARANCE,
    NODE_RADIUS,
    find_overlaps,
    trim_path,
)
from rootscreen_plugin.report.drawing.layout import compute_layout


def make_random_network(n_nodes, n_edges, seed):
    """Pairs of nodes may repeat in either direction, as they do with lags."""
    rng = np.random.default_rng(seed)
    edges = rng.integers(n_nodes, size=(n_edges, 2))
    sizes = rng.uniform(5, 150, n_nodes) + 13j * rng.integers(1, 3, n_nodes)
    return sizes, edges[edges[:, 0] != edges[:, 1]]


def check_layout(sizes, edges, width):
    layout = compute_layout(sizes, edges, width)
    for line, endpoints in zip(layout.edge_paths, edges, strict=True):
        assert np.abs(line[[0, -1]] - layout.node_positions[endpoints]).max() < 3 * NODE_RADIUS
        points = np.linspace(line[:-1], line[1:], 200 // len(line) + 2).ravel()
        others = np.delete(layout.node_positions, endpoints)
        assert np.abs(points[:, None] - others).min(initial=np.inf) >= EDGE_CLEARANCE - 1
    boxes = [*zip(layout.label_positions, sizes, strict=True)]
    boxes += [(position, 2 * NODE_RADIUS * (1 + 1j)) for position in layout.node_positions]
    for (a, size_a), (b, size_b) in combinations(boxes, 2):
        gap = np.abs([(a - b).real, (a - b).imag]) * 2
        assert gap[0] >= (size_a + size_b).real or gap[1] >= (size_a + size_b).imag
    for centre, size in boxes:
        low, margin = centre - size / 2, layout.size - centre - size / 2
        assert min(low.real, low.imag, margin.real, margin.imag) >= 0
    return layout


@settings(max_examples=25)
@given(st.integers(1, 20), st.integers(0, 40), st.integers(0, 999), st.sampled_from([300, 1200]))
def test_compute_layout_avoids_overlaps_in_random_networks(n_nodes, n_edges, seed, width):
    check_layout(*make_random_network(n_nodes, n_edges, seed), width)


def test_compute_layout_avoids_overlaps_in_dense_network():
    check_layout(*make_random_network(150, 500, 0), 1200)


@pytest.mark.parametrize("is_star", [True, False])
def test_compute_layout_fits_star_and_chain_in_width(is_star):
    edges = np.array([(0 if is_star else k - 1, k) for k in range(1, 50)])
    assert check_layout(np.full(50, 80 + 26j), edges, 900).size.real < 1000


def test_compute_layout_is_deterministic():
    first, second = (compute_layout(*make_random_network(30, 45, 1), 1200) for _ in range(2))
    assert np.array_equal(first.label_positions, second.label_positions)
    assert all(map(np.array_equal, first.edge_paths, second.edge_paths))


def test_compute_layout_separates_parallel_edges():
    layout = compute_layout(np.full(2, 30 + 13j), np.array([(0, 1), (0, 1), (1, 0)]), 1200)
    midpoints = [line.mean() for line in layout.edge_paths]
    assert min(abs(a - b) for a, b in combinations(midpoints, 2)) > 3


def test_compute_layout_keeps_labels_off_arrowheads():
    layout = compute_layout(*make_random_network(60, 110, 2), 1200)
    paths = [*layout.edge_paths, *(path[::-1] for path in layout.edge_paths)]
    heads = np.array([trim_path(path, 5)[-1] for path in paths])
    assert not find_overlaps(heads, 4 + 4j, layout.label_positions, layout.label_sizes).any()
