"""Plane geometry against a reference implementation."""

import numpy as np

from rootscreen_plugin.report.drawing.geometry import count_crossings


def test_count_crossings_matches_orientation_test():
    def compute_orientation(a, b, c):
        return ((b - a).conjugate() * (c - a)).imag

    points, targets, starts, ends = np.random.default_rng(0).random((4, 9, 2)) @ [1, 1j]
    assert count_crossings(points, targets, starts, ends).tolist() == [
        sum(
            compute_orientation(p, q, a) * compute_orientation(p, q, b) < 0
            and compute_orientation(a, b, p) * compute_orientation(a, b, q) < 0
            for q in targets
            for a, b in zip(starts, ends, strict=True)
        )
        for p in points
    ]
