"""The legend of a matplotlib figure."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.path import Path

from rootscreen_plugin.report.drawing import style
from rootscreen_plugin.report.drawing.canvas import blend_with_white
from rootscreen_plugin.report.drawing.geometry import Points, convert_to_xy
from rootscreen_plugin.report.drawing.text import FONT_SIZE, measure_width

_N_ROWS = 4
_ROW_HEIGHT, _HANDLE_WIDTH = 1.55 * FONT_SIZE, 4.6 * FONT_SIZE


class Legend:
    """Columns of entries under section headings, with a caption as the title.

    Attributes
    ----------
    size : complex
        The size in layout pixels, with a margin for a wide font.
    """

    def __init__(self, sections: dict[str, list[style.LegendEntry]], caption: str) -> None:
        self._caption = caption
        self._columns = [
            ("" if start else heading, entries[start : start + _N_ROWS])
            for heading, entries in sections.items()
            for start in range(0, len(entries), _N_ROWS)
        ]
        width = sum(
            _HANDLE_WIDTH + max(map(measure_width, [heading, *(entry.label for entry in entries)]))
            for heading, entries in self._columns
        )
        self.size = complex(1.12 * max(width, measure_width(caption)), (_N_ROWS + 3) * _ROW_HEIGHT)

    def draw_below(self, ax: Axes, scale: float, sanitise_text: Callable[[str], str]) -> None:
        """Draw the legend below `ax`, at `scale` points per layout pixel."""
        handles: list[Any] = []
        labels: list[str] = []
        blank, columns = Line2D([], [], linestyle=""), self._columns or [("", [])]
        for heading, entries in columns:
            n_blanks = _N_ROWS - len(entries)
            handles += [
                blank,
                *(_make_handle(e.style, scale) for e in entries),
                *[blank] * n_blanks,
            ]
            labels += [heading, *(entry.label for entry in entries), *[""] * n_blanks]
        legend = ax.legend(
            handles,
            list(map(sanitise_text, labels)),
            ncols=len(columns),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            frameon=False,
            fontsize=FONT_SIZE * scale,
            title=self._caption,
            title_fontsize=FONT_SIZE * scale,
            columnspacing=1.2,
            labelspacing=0.4,
        )
        legend.get_title().set_color(style.MUTED_COLOUR)
        for index, text in enumerate(legend.get_texts()):
            weight = "normal" if index % (_N_ROWS + 1) else "bold"
            text.set(parse_math=False, usetex=False, weight=weight, color=style.TEXT_COLOUR)


def _make_handle(properties: dict[str, Any], scale: float) -> Line2D | tuple[Line2D, ...]:
    """Return the artists for a `LegendEntry.style`. Matplotlib superimposes those of a tuple."""
    if "shape" in properties:
        if properties["shape"] is None:
            return Line2D([], [], linestyle="")
        outline = style.NODE_OUTLINES[properties["shape"]]
        return _make_marker(
            np.append(outline, outline[:2]),
            scale,
            properties["fill"],
            style.TEXT_COLOUR,
            style.NODE_OUTLINE_WIDTH,
        )
    opacity, width = style.UNSTABLE_OPACITY if properties["is_unstable"] else 1, properties["width"]
    colour = to_hex(blend_with_white(properties["colour"], opacity)[0])
    if properties["is_self_loop"]:
        return _make_marker(style.SELF_LOOP_PATH * 2 / 3, scale, "none", colour, width)
    pattern = style.DASH_PATTERNS[properties["dash_index"]]
    artists = [Line2D([], [], lw=width * scale, ls=(0, pattern or None), color=colour)]
    if properties["is_differential"]:
        artists.insert(
            0, Line2D([], [], lw=style.HIGHLIGHT_WIDTH * scale, color=style.HIGHLIGHT_COLOUR)
        )
    for sign in {"directed": [1], "bidirected": [1, -1]}.get(properties["edge_type"], []):
        head = Path(sign * np.array([(1, 0), (0.4, 0.25), (0.4, -0.25), (1, 0)]), closed=True)
        artists.append(
            Line2D([], [], ls="", marker=head, ms=2.5 * FONT_SIZE * scale, mew=0, color=colour)
        )
    if properties["nonlinear"]:
        artists += [
            _make_marker(style.CURVE_MARKER_OUTLINE, scale, "white", "white", 0),
            _make_marker(
                style.CURVE_MARKER_PATH, scale, "none", colour, style.CURVE_MARKER_LINE_WIDTH
            ),
        ]
    return tuple(artists)


def _make_marker(path: Points, scale: float, fill: str, colour: str, line_width: float) -> Line2D:
    vertices = convert_to_xy(path.conjugate())  # A marker's y axis points up.
    return Line2D(
        [],
        [],
        linestyle="",
        marker=Path(vertices),
        markersize=2 * np.abs(vertices).max() * scale,
        markerfacecolor=fill,
        markeredgecolor=colour,
        markeredgewidth=line_width * scale,
    )
