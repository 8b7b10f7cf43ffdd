"""The visual encoding of nodes and edges, and the legend entries that explain it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.inference.stable import MIN_SELECTION_FREQUENCY
from rootscreen_plugin.report.drawing.colours import ColourScheme
from rootscreen_plugin.report.drawing.geometry import NODE_RADIUS, Points
from rootscreen_plugin.report.drawing.text import truncate_text
from rootscreen_plugin.results.analysis import MAX_DIFFERENCE_Q_VALUE

POSITIVE_COLOUR, NEGATIVE_COLOUR, BIDIRECTED_COLOUR = "#2a69a8", "#d5530f", "#9a6fb0"
TEXT_COLOUR, MUTED_COLOUR, HIGHLIGHT_COLOUR = "#1d2430", "#5b6472", "#ffe680"
FLAG_SYMBOL = "†"
DASH_PATTERNS = ((), (3.5, 2.0), (1.0, 2.0))
"""In line widths, for a lag of 0, 1, and 2 or more."""
ARROWHEAD_LENGTH, ARROWHEAD_WIDTH = 8.0, 5.0
SELF_LOOP_PATH = np.asarray((NODE_RADIUS + 3) * np.exp(2j * np.pi * np.linspace(0, 1, 33)), complex)
"""An autoregressive edge is drawn as a circle around its node."""
CURVE_MARKER_OUTLINE = SELF_LOOP_PATH * 7 / (NODE_RADIUS + 3)
CURVE_MARKER_PATH = 4.5 * np.linspace(-1, 1, 17) + 2.6j * np.sin(np.linspace(-np.pi, np.pi, 17))
"""A nonlinear edge has a wave in a white disc at its midpoint."""
CURVE_MARKER_LINE_WIDTH = 1.2
UNSTABLE_OPACITY, ISOLATED_OPACITY = 0.35, 0.3
HIGHLIGHT_WIDTH, NODE_OUTLINE_WIDTH = 9.0, NODE_RADIUS / 7
_MAX_LEGEND_LABEL_WIDTH = 200


def _make_polygon(n_vertices: int, radius: float, rotation: float) -> Points:
    """Return a regular polygon. `rotation` is a fraction of a full turn."""
    return np.asarray(radius * np.exp(2j * np.pi * (np.arange(n_vertices) / n_vertices + rotation)))


NODE_OUTLINES = {
    "circle": _make_polygon(32, NODE_RADIUS, 0),
    "triangle-up": _make_polygon(3, 1.3 * NODE_RADIUS, 3 / 4),
    "triangle-down": _make_polygon(3, 1.3 * NODE_RADIUS, 1 / 4),
    "pentagon": _make_polygon(5, 1.15 * NODE_RADIUS, 3 / 4),
    "covariate": _make_polygon(4, 1.35 * NODE_RADIUS, 1 / 8),
    "outcome": _make_polygon(4, 1.4 * NODE_RADIUS, 0),
}
_TABLE_SHAPES = ("circle", "triangle-up", "triangle-down", "pentagon")


def compute_edge_widths(abs_weights: Floats) -> Floats:
    """Map absolute weights to line widths, saturating at a weight of 1."""
    return np.asarray(0.7 + 2.3 * np.minimum(abs_weights, 1))


def assign_node_shapes(nodes: pd.DataFrame) -> "pd.Series[str]":
    """Return a key of `NODE_OUTLINES` for each node: its role, or else the shape of its table.

    If there are more tables than shapes, the remaining tables all get the last shape.
    """
    tables = nodes.loc[nodes["role"] == "variable", "library"]
    shapes = np.take(_TABLE_SHAPES, tables.factorize()[0], mode="clip")
    return pd.Series(shapes, tables.index).reindex(nodes.index).fillna(nodes["role"])


class LegendEntry(NamedTuple):
    """A legend entry, listed only if a drawn node or edge has `value` in its column `field`."""

    label: str
    field: str
    value: Any
    style: dict[str, Any]
    """For a node its shape and fill; for an edge the keys of `_DEFAULT_EDGE_STYLE`."""


_DEFAULT_EDGE_STYLE = {
    "colour": MUTED_COLOUR,
    "width": 1.6,
    "dash_index": 0,
    "edge_type": "undirected",
    "nonlinear": False,
    "is_unstable": False,
    "is_differential": False,
    "is_self_loop": False,
}


def build_edge_legend(weight_name: str) -> list[LegendEntry]:
    """Return the entries for edges. `weight_name` names the quantity that sets their width."""

    def build_entry(label: str, field: str, value: Any, **style: Any) -> LegendEntry:
        return LegendEntry(label, field, value, _DEFAULT_EDGE_STYLE | {field: value} | style)

    thin_width, thick_width = compute_edge_widths(np.array([0.2, 0.8]))
    return [
        build_entry("positive", "colour", POSITIVE_COLOUR),
        build_entry("negative", "colour", NEGATIVE_COLOUR),
        build_entry("cause to effect", "edge_type", "directed"),
        build_entry("direction unknown", "edge_type", "undirected"),
        build_entry("hidden common cause", "edge_type", "bidirected", colour=BIDIRECTED_COLOUR),
        build_entry("nonlinear", "nonlinear", True),
        build_entry(
            f"unstable (in under {MIN_SELECTION_FREQUENCY:.0%} of resamples)", "is_unstable", True
        ),
        build_entry(f"{weight_name} 0.2", "is_self_loop", False, width=thin_width),
        build_entry(f"{weight_name} 0.8", "is_self_loop", False, width=thick_width),
        build_entry("lag 1", "dash_index", 1, edge_type="directed"),
        build_entry("lag 2 or more", "dash_index", 2, edge_type="directed"),
        build_entry("autoregressive", "is_self_loop", True),
        build_entry(
            f"differs between groups (q ≤ {MAX_DIFFERENCE_Q_VALUE})", "is_differential", True
        ),
    ]


def build_node_legend(nodes: pd.DataFrame) -> list[LegendEntry]:
    """Return the entries for node shapes and for the flag symbol."""
    tables = nodes[nodes["role"] == "variable"].drop_duplicates("library")
    names = tables["library"].replace("", "main table").groupby(tables["shape"], sort=False)
    labels = names.agg(", ".join).to_dict() if len(tables) > 1 else {}
    entries = [
        _build_node_entry(label, "shape", shape)
        for shape, label in (labels | {"covariate": "covariate", "outcome": "outcome"}).items()
    ]
    flag_label = f"{FLAG_SYMBOL} flagged variable"
    return [*entries, LegendEntry(flag_label, "is_flagged", True, {"shape": None})]


def build_colour_legend(scheme: ColourScheme) -> list[LegendEntry]:
    """Return an entry for each fill colour of `scheme`."""
    return [_build_node_entry(label, "fill", fill) for fill, label in scheme.labels.items()]


def _build_node_entry(label: str, field: str, value: Any) -> LegendEntry:
    style = {"shape": "circle", "fill": "#ffffff", field: value}
    return LegendEntry(truncate_text(label, _MAX_LEGEND_LABEL_WIDTH), field, value, style)
