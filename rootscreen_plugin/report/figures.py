"""Figures for print, drawn with matplotlib."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont

from rootscreen_plugin.report.drawing.fonts import GlyphChecker
from rootscreen_plugin.report.drawing.network_figure import NetworkFigure
from rootscreen_plugin.report.drawing.scene import Scene, build_analysis_scene, build_graph_scene
from rootscreen_plugin.report.drawing.text import truncate_text
from rootscreen_plugin.report.drawing.view import View
from rootscreen_plugin.report.names import shorten_names
from rootscreen_plugin.results.analysis import AnalysisRecord
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.results.screening import ScreeningRecord

BLUE, ORANGE, GREY = "#2166ac", "#d95f02", "#8a8f98"
_MAX_SCORES = 40
_MAX_PIXELS = 100_000_000
_PRINT_RC_PARAMS: dict[Any, Any] = {
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "pdf.fonttype": 42,  # Journals reject Type 3 fonts.
    "svg.fonttype": "none",
    "svg.hashsalt": "rootscreen",  # With a fixed salt and no date, the bytes are reproducible.
}
_METADATA: dict[str, Any] = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}, ".png": {}}


def plot_analysis(analysis: AnalysisRecord, ax: Axes | None = None, **view: Any) -> Axes:
    """Draw the network of `analysis`, with one panel per group. `View` documents the keywords."""
    return _plot_scene(build_analysis_scene(analysis), View(**view), ax)


def plot_graph(graph: CausalGraph, ax: Axes | None = None, **view: Any) -> Axes:
    """Draw `graph` with its unstandardised weights. `View` documents the keywords."""
    return _plot_scene(build_graph_scene(graph), View(**view), ax)


def create_pyplot_figure(**options: Any) -> Figure:
    """Create a figure that pyplot manages, so that a notebook or `show` displays it."""
    import matplotlib.pyplot as plt  # Only interactive figures need a backend.

    return plt.figure(**options)


def _plot_scene(scene: Scene, view: View, ax: Axes | None) -> Axes:
    network, glyphs = NetworkFigure(scene, view), GlyphChecker()
    # Font sizes for print are too small at the default 100 dpi.
    ax = ax or network.create_axes(create_pyplot_figure(dpi=160))
    network.draw_on_axes(ax, glyphs.replace_missing)
    glyphs.warn_if_missing()
    return ax


def save_figure(
    analysis: AnalysisRecord, path: Path, view: View, font: str | None, dpi: int
) -> str:
    """Write the network to `path`, which ends in .svg, .pdf or .png, and return its caption."""
    if font is not None:
        try:
            findfont(FontProperties(family=[font]), fallback_to_default=False)
        except ValueError:
            raise ValueError(
                f"No font named {font!r} is installed. Give --font an installed font, or omit it."
            ) from None
    network, suffix = NetworkFigure(build_analysis_scene(analysis), view), path.suffix.lower()
    rc_params: Any = _PRINT_RC_PARAMS | {"font.family": [font or "sans-serif", "DejaVu Sans"]}
    with rc_context(rc_params), warnings.catch_warnings():
        figure, glyphs = Figure(), GlyphChecker()
        ax = network.create_axes(figure)
        n_pixels = np.prod(figure.get_size_inches() * dpi)
        if suffix == ".png" and n_pixels > _MAX_PIXELS:
            raise ValueError(
                f"At --dpi {dpi} the PNG would have {n_pixels:,.0f} pixels, and the limit is "
                f"{_MAX_PIXELS:,}. Lower --dpi, or write an SVG or PDF."
            )
        # An SVG stores text, and its viewer supplies the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        network.draw_on_axes(ax, str if suffix == ".svg" else glyphs.replace_missing)
        figure.savefig(
            path, dpi=dpi, bbox_inches="tight", pad_inches=0.04, metadata=_METADATA[suffix]
        )
    glyphs.warn_if_missing()
    return network.caption


def plot_scores(screening: ScreeningRecord, ax: Axes | None = None) -> Axes:
    """Plot the lowest root scores on a log axis. Scores of 0 are drawn at its left end."""
    names = shorten_names(screening.names, [""] * len(screening.names))
    finite = screening.to_frame().loc[lambda frame: np.isfinite(frame["score"])]
    lowest, glyphs = finite.head(_MAX_SCORES), GlyphChecker()
    if ax is None:
        ax = create_pyplot_figure(
            figsize=(7, 1.6 + 0.2 * len(lowest)), layout="constrained"
        ).subplots()
    scores, is_root, is_below = (lowest[name].to_numpy() for name in ("score", "root", "below_cut"))
    min_x = scores[scores > 0].min(initial=1) / 10
    x, y = np.maximum(scores, min_x), np.arange(len(lowest))
    for mask, colour, marker, label in (
        (is_root, BLUE, "o", "accepted as a root"),
        (is_below & ~is_root, ORANGE, "x", "below the threshold, but not a root"),
        (~is_below & ~is_root, GREY, ".", "above the threshold, and not a root"),
    ):
        if mask.any():
            ax.plot(x[mask], y[mask], marker, color=colour, label=label, markersize=6)
    if (x_above := x[scores > screening.cut]).size:
        threshold = np.sqrt(max(screening.cut, min_x) * x_above[0])
        label = "threshold: the largest gap"
        ax.axvline(threshold, color="black", linestyle="--", linewidth=1, label=label)
    labels = [glyphs.replace_missing(truncate_text(names[k], 220)) for k in lowest.index]
    ax.set_yticks(y, labels, parse_math=False)
    ax.set(
        xscale="log",
        ylim=(len(lowest), -1),
        xlabel="evidence that the variable has a cause, |M|"
        + (" (0 is drawn leftmost)" if (scores == 0).any() else ""),
    )
    if len(lowest) < len(finite):
        ax.set_title(f"The lowest {len(lowest)} of {len(finite):,} scores", loc="left")
    ax.grid(axis="y", color="#eceef2")
    ax.legend(frameon=False, loc="best")
    ax.spines[["top", "right"]].set_visible(False)
    glyphs.warn_if_missing()
    return ax
