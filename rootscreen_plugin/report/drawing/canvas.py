"""Rendering of a layout on matplotlib axes. One data unit is one layout pixel."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.report.drawing import style
from rootscreen_plugin.report.drawing.geometry import (
    Points,
    convert_to_xy,
    find_midpoint,
    trim_path,
)
from rootscreen_plugin.report.drawing.subgraph import PANEL_TITLE_HEIGHT, SubgraphLayout
from rootscreen_plugin.report.drawing.text import FONT_SIZE, measure_width

_REFERENCE_TEXT = "Faecalibacterium prausnitzii OTU_17"
_ALIGNMENTS = {1: "left", 0: "center", -1: "right"}
_HIGHLIGHT_ZORDER, _EDGE_ZORDER, _NODE_ZORDER, _LABEL_ZORDER, _ARROWHEAD_ZORDER = 1, 2, 3, 4, 5
_LABEL_BACKGROUND = {"boxstyle": "square,pad=0.05", "fc": "white", "ec": "none", "alpha": 0.6}


def blend_with_white(colours: Any, opacity: Any) -> Floats:
    """Return opaque colours: transparency darkens where lines cross, and prints badly."""
    rgba = to_rgba_array(colours)
    rgba[:, :3] = 1 - (1 - rgba[:, :3]) * np.reshape(opacity, (-1, 1))
    return np.asarray(rgba)


def _split_arrow(path: Points, width: float) -> tuple[Points, Points]:
    """Return the shortened line of an arrow along `path`, and the triangle of its head."""
    tip, line = path[-1], trim_path(path, style.ARROWHEAD_LENGTH - 1)
    direction = (tip - line[-1]) / abs(tip - line[-1])
    corner = complex(-style.ARROWHEAD_LENGTH, (style.ARROWHEAD_WIDTH + width) / 2)
    return line, tip + direction * np.array([0, corner, corner.conjugate()])


class _Rescaler(Artist):
    """An artist that is drawn first, and scales fonts and lines to the current size of the axes."""

    zorder = 0

    def __init__(self) -> None:
        super().__init__()
        self.setters: list[tuple[Callable[[Any], object], Any]] = []
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        origin, unit = self.get_transform().transform([(0, 0), (1, 0)])
        points_per_pixel = abs(unit[0] - origin[0]) / renderer.points_to_pixels(1)
        for set_size, size in self.setters:
            set_size(size * points_per_pixel)


class Canvas:
    """Axes on which panels are drawn to scale."""

    def __init__(self, ax: Axes, size: complex) -> None:
        self._ax, self._rescaler = ax, _Rescaler()
        ax.add_artist(self._rescaler)
        ax.set(xlim=(0, size.real), ylim=(size.imag, 0), aspect="equal")
        ax.set_axis_off()
        # The layout assumes Helvetica's metrics, so a wider font gets a smaller size.
        font = FontProperties(size=FONT_SIZE)
        width = TextToPath().get_text_width_height_descent(_REFERENCE_TEXT, font, ismath=False)[0]
        self._font_size = FONT_SIZE * min(1, measure_width(_REFERENCE_TEXT) / width)

    def draw_title(self, text: str, origin: complex, width: float) -> None:
        """Draw the underlined title of the panel whose top left corner is `origin`."""
        self._draw_text(text, origin + 0.4j * PANEL_TITLE_HEIGHT, 1.25, ha="left", weight="bold")
        underline = origin + 0.8j * PANEL_TITLE_HEIGHT + np.array([0, width])
        self._draw_paths([underline], 0.6, colors=style.MUTED_COLOUR)

    def draw_nodes(self, subgraph: SubgraphLayout, nodes: pd.DataFrame, origin: complex) -> None:
        """Draw `nodes`: the rows of `subgraph`, with text, fill, font_weight and opacity."""
        layout = subgraph.layout
        text_colours = blend_with_white([style.TEXT_COLOUR] * len(nodes), nodes["opacity"])
        polygons = PolyCollection(
            [
                convert_to_xy(position + style.NODE_OUTLINES[shape])
                for position, shape in zip(
                    layout.node_positions + origin, nodes["shape"], strict=True
                )
            ],
            facecolors=blend_with_white(nodes["fill"].tolist(), nodes["opacity"]),
            edgecolors=text_colours,
            zorder=_NODE_ZORDER,
        )
        self._ax.add_collection(polygons, autolim=False)
        self._rescaler.setters.append((polygons.set_linewidth, style.NODE_OUTLINE_WIDTH))
        for text, weight, colour, anchor, alignment in zip(
            nodes["text"],
            nodes["font_weight"],
            text_colours,
            *layout.compute_label_anchors(),
            strict=True,
        ):
            self._draw_text(
                text,
                anchor + origin,
                1,
                color=colour,
                bbox=_LABEL_BACKGROUND,
                weight=weight,
                ha=_ALIGNMENTS[alignment],
            )

    def draw_edges(self, subgraph: SubgraphLayout, edges: pd.DataFrame, origin: complex) -> None:
        """Draw `edges`, which are rows of `Scene.edges` whose endpoints are in `subgraph`."""
        edges = edges[::-1]  # The strongest edges are drawn last, on top.
        positions = subgraph.layout.node_positions + origin
        paths = [
            positions[np.searchsorted(subgraph.node_indices, source)] + style.SELF_LOOP_PATH
            if is_self_loop
            else subgraph.edge_paths[key] + origin
            for key, source, is_self_loop in zip(
                edges["key"], edges["source_index"], edges["is_self_loop"], strict=True
            )
        ]
        widths = edges["width"].to_numpy()
        opacities = np.where(edges["is_unstable"], style.UNSTABLE_OPACITY, 1)
        colours = blend_with_white(edges["colour"].tolist(), opacities)
        self._draw_paths(
            [paths[k] for k in np.flatnonzero(edges["is_differential"])],
            style.HIGHLIGHT_WIDTH,
            zorder=_HIGHLIGHT_ZORDER,
            colors=style.HIGHLIGHT_COLOUR,
            capstyle="round",
        )
        curves = np.flatnonzero(edges["nonlinear"])
        midpoints = [find_midpoint(paths[k]) for k in curves]
        # A bidirected path is reversed after each of its two arrowheads.
        n_arrowheads = (edges["directed"] & ~edges["is_self_loop"]) + 2 * edges["is_bidirected"]
        arrow_indices, arrowheads = np.repeat(np.arange(len(edges)), n_arrowheads), []
        for k, is_bidirected in zip(
            arrow_indices, n_arrowheads.iloc[arrow_indices] > 1, strict=True
        ):
            line, triangle = _split_arrow(paths[k], widths[k])
            paths[k] = line[::-1] if is_bidirected else line
            arrowheads.append(convert_to_xy(triangle))
        for dash_index, pattern in enumerate(style.DASH_PATTERNS):
            indices = np.flatnonzero(
                edges["dash_index"].mask(edges["is_self_loop"], 0) == dash_index
            )
            self._draw_paths(
                [paths[k] for k in indices],
                widths[indices],
                colors=colours[indices],
                linestyles=[(0, pattern or None)],
            )
        polygons = PolyCollection(
            arrowheads, facecolors=colours[arrow_indices], linewidths=0, zorder=_ARROWHEAD_ZORDER
        )
        self._ax.add_collection(polygons, autolim=False)
        if midpoints:
            self._draw_curve_markers(midpoints, colours[curves])

    def _draw_curve_markers(self, centres: list[complex], colours: Floats) -> None:
        discs = PolyCollection(
            [convert_to_xy(centre + style.CURVE_MARKER_OUTLINE) for centre in centres],
            facecolors="white",
            linewidths=0,
            zorder=_NODE_ZORDER,
        )
        self._ax.add_collection(discs, autolim=False)
        waves = [centre + style.CURVE_MARKER_PATH for centre in centres]
        self._draw_paths(waves, style.CURVE_MARKER_LINE_WIDTH, _NODE_ZORDER, colors=colours)

    def _draw_paths(
        self,
        paths: list[Points],
        widths: Floats | float,
        zorder: int = _EDGE_ZORDER,
        **properties: Any,
    ) -> None:
        if paths:
            lines = LineCollection(list(map(convert_to_xy, paths)), zorder=zorder, **properties)
            self._ax.add_collection(lines, autolim=False)
            self._rescaler.setters.append((lines.set_linewidth, widths))

    def _draw_text(self, text: str, position: complex, scale: float, **properties: Any) -> None:
        artist = self._ax.text(
            position.real,
            position.imag,
            text,
            va="center",
            parse_math=False,
            usetex=False,
            zorder=_LABEL_ZORDER,
            in_layout=False,
            **properties,
        )
        self._rescaler.setters.append((artist.set_fontsize, scale * self._font_size))
