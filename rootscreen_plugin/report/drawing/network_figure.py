"""A matplotlib figure of a network: one panel per group, above one legend."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rootscreen_plugin.core.messages import format_count
from rootscreen_plugin.report.drawing import style
from rootscreen_plugin.report.drawing.canvas import Canvas
from rootscreen_plugin.report.drawing.legend import Legend
from rootscreen_plugin.report.drawing.scene import Scene, drop_self_loops, get_endpoints
from rootscreen_plugin.report.drawing.subgraph import (
    MAX_PANEL_COLUMNS,
    PANEL_GAP,
    PANEL_TITLE_HEIGHT,
    lay_out_subgraph,
    select_pinned_nodes,
    select_strongest_edges,
)
from rootscreen_plugin.report.drawing.text import FONT_SIZE, truncate_text
from rootscreen_plugin.report.drawing.view import View

_PAGE_WIDTH = 510.0  # In points: 180 mm, two columns of a journal.
_MIN_FONT_POINTS, _MAX_FONT_POINTS = 5.0, 10.0  # These limits take precedence over the page width.
_MIN_PANEL_WIDTH, _MIN_PANEL_HEIGHT = 160, 30


class NetworkFigure:
    """The part of `scene` that `view` selects, laid out for drawing.

    Attributes
    ----------
    caption : str
        The numbers of edges and variables drawn, and the filter.
    """

    def __init__(self, scene: Scene, view: View) -> None:
        filtered, focus = view.filter_edges(scene), view.find_focus_nodes(scene)
        scheme = view.get_colour_scheme(scene)
        self._titles = {index: scene.groups[index] for index in view.find_groups(scene)}
        n_panels = len(self._titles)
        edges = select_strongest_edges(filtered, view.get_capacity(n_panels))
        self._subgraph = lay_out_subgraph(
            scene, edges, focus or select_pinned_nodes(scene), n_panels
        )
        indices = self._subgraph.node_indices
        self_loops = filtered[filtered["is_self_loop"] & filtered["source_index"].isin(indices)]
        self._edges = pd.concat([edges, self_loops])
        is_bold = (scene.nodes["role"] != "variable") | scene.nodes.index.isin(focus)
        self._nodes = scene.nodes.assign(
            fill=scheme.fills, font_weight=np.where(is_bold, "bold", "normal")
        ).iloc[indices]

        self.caption = (
            f"{format_count(len(edges), 'edge', len(drop_self_loops(scene.edges)))} among "
            f"{format_count(len(indices), 'variable', len(scene.nodes))}"
            + view.describe_filter()
            + (", the strongest that fit" if len(edges) < len(drop_self_loops(filtered)) else "")
        )
        sections = {
            "Edges": _filter_entries(style.build_edge_legend(scene.weight_name), self._edges),
            "Variables": _filter_entries(style.build_node_legend(scene.nodes), self._nodes),
            scheme.name.capitalize(): _filter_entries(
                style.build_colour_legend(scheme), self._nodes
            ),
        }
        self._legend = Legend(sections, self.caption) if view.legend else None

        layout_size = self._subgraph.layout.size
        self._title_height = PANEL_TITLE_HEIGHT if any(self._titles.values()) else 0
        self._panel_width = max(layout_size.real, _MIN_PANEL_WIDTH)
        panel_height = max(layout_size.imag, _MIN_PANEL_HEIGHT) + self._title_height
        n_columns = 2 if n_panels == 4 else MAX_PANEL_COLUMNS
        rows, columns = np.divmod(np.arange(n_panels), n_columns)
        x, y = columns * (self._panel_width + PANEL_GAP), rows * (panel_height + PANEL_GAP)
        self._origins = x + 1j * y
        self._size = complex(x.max() + self._panel_width, y.max() + panel_height)

    def create_axes(self, figure: Figure) -> Axes:
        """Resize the empty `figure` for print, and add the axes to draw on."""
        legend_size = self._legend.size if self._legend else 0j
        width, height = max(self._size.real, legend_size.real), self._size.imag + legend_size.imag
        font_points = np.clip(FONT_SIZE * _PAGE_WIDTH / width, _MIN_FONT_POINTS, _MAX_FONT_POINTS)
        inches_per_pixel = font_points / FONT_SIZE / 72
        figure.set_size_inches(width * inches_per_pixel, height * inches_per_pixel)
        return figure.add_axes((0, legend_size.imag / height, 1, self._size.imag / height))

    def draw_on_axes(self, ax: Axes, sanitise_text: Callable[[str], str]) -> None:
        """Draw the panels and the legend. `sanitise_text` is applied to all user-supplied text."""
        if self._legend:
            width = max(self._size.real, self._legend.size.real)
            scale = min(ax.bbox.width * 72 / ax.figure.dpi / width, _MAX_FONT_POINTS / FONT_SIZE)
            self._legend.draw_below(ax, scale, sanitise_text)
        canvas = Canvas(ax, self._size)
        texts = [sanitise_text("\n".join(lines)) for lines in self._nodes["label_lines"]]
        for origin, (group_index, title) in zip(self._origins, self._titles.items(), strict=True):
            if title:
                text = sanitise_text(truncate_text(title, 0.7 * self._panel_width))
                canvas.draw_title(text, origin, self._panel_width)
            edges = self._edges[self._edges["group_index"] == group_index]
            has_edge = self._nodes.index.isin(get_endpoints(drop_self_loops(edges)).ravel())
            opacity = np.where(has_edge | (len(self._titles) == 1), 1, style.ISOLATED_OPACITY)
            nodes = self._nodes.assign(text=texts, opacity=opacity)
            canvas.draw_edges(self._subgraph, edges, origin + 1j * self._title_height)
            canvas.draw_nodes(self._subgraph, nodes, origin + 1j * self._title_height)


def _filter_entries(
    entries: list[style.LegendEntry], drawn: pd.DataFrame
) -> list[style.LegendEntry]:
    return [entry for entry in entries if (drawn[entry.field] == entry.value).any()]
