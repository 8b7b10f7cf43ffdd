"""Plane geometry on complex numbers.

A position is x + iy, with y increasing downwards. A size is width + i height. Units are pixels.
"""

import numpy as np
from numpy.typing import NDArray

from rootscreen_plugin.core.arrays import Floats, Mask

type Points = NDArray[np.complex128]

NODE_RADIUS = 6.0
EDGE_CLEARANCE = 14.0
"""The minimum distance from an edge to the centre of any node that is not one of its endpoints."""
LABEL_OFFSET = NODE_RADIUS + 4
"""The distance from the centre of a node to its label."""


def convert_to_xy(points: Points) -> Floats:
    """Return the coordinates of `points`, with shape (n_points, 2)."""
    return np.column_stack([points.real, points.imag])


def find_overlaps(
    centres: Points, size: complex, other_centres: Points, other_sizes: Points
) -> Mask:
    """Test a box of `size` at each centre against each other box: shape (n_centres, n_others)."""
    offsets, min_offsets = centres[:, None] - other_centres, (size + other_sizes) / 2
    return (np.abs(offsets.real) < min_offsets.real) & (np.abs(offsets.imag) < min_offsets.imag)


def compute_segment_distances(points: Points, starts: Points, ends: Points) -> Floats:
    """Return the distances from points to line segments. The three arrays are broadcast."""
    vectors = ends - starts
    relative = (points - starts) * (1 / vectors)
    return np.asarray(np.abs(relative - np.clip(relative.real, 0, 1)) * np.abs(vectors))


def count_crossings(points: Points, targets: Points, starts: Points, ends: Points) -> Floats:
    """Count, for each point, the crossings of its lines to all `targets` with the segments.

    Each segment is mapped to [0, 1] on the real axis, where a crossing is a change of sign of the
    imaginary part at a real part inside (0, 1).
    """
    scale = 1 / (ends - starts)
    p, q = (points[:, None, None] - starts) * scale, (targets[:, None] - starts) * scale
    delta_y, cross_product = q.imag - p.imag, p.real * q.imag - q.real * p.imag
    is_crossing = (p.imag * q.imag < -1e-9) & (cross_product * (delta_y - cross_product) > 0)
    return np.asarray(is_crossing.sum(axis=(1, 2)), float)


def make_fermat_spiral(n_points: int) -> Points:
    """Return points that cover the unit disc uniformly, in order of increasing radius."""
    indices = np.arange(n_points)
    return np.asarray(np.sqrt(indices / n_points) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * indices))


def compute_bounding_box(centres: Points, sizes: Points) -> tuple[complex, complex]:
    """Return the top left and bottom right corners of the box that encloses all the boxes."""
    low, high = centres - sizes / 2, centres + sizes / 2
    return complex(low.real.min(), low.imag.min()), complex(high.real.max(), high.imag.max())


def compute_arc_lengths(path: Points) -> Floats:
    """Return the cumulative length of a polyline at each of its vertices."""
    return np.concatenate([[0], np.cumsum(np.abs(np.diff(path)))])


def trim_path(path: Points, length: float) -> Points:
    """Remove `length` from the end of a polyline."""
    arc_lengths = compute_arc_lengths(path)
    end = arc_lengths[-1] - length
    return np.append(path[arc_lengths < end], np.interp(end, arc_lengths, path))


def find_midpoint(path: Points) -> complex:
    """Return the point at half the length of a polyline."""
    arc_lengths = compute_arc_lengths(path)
    return complex(np.interp(arc_lengths[-1] / 2, arc_lengths, path))
