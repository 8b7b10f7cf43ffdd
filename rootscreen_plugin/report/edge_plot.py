"""The partial residual plot of one edge."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.names import Column, get_variable_index
from rootscreen_plugin.report.drawing import style
from rootscreen_plugin.report.drawing.fonts import GlyphChecker
from rootscreen_plugin.report.drawing.text import truncate_text
from rootscreen_plugin.report.figures import GREY, create_pyplot_figure
from rootscreen_plugin.report.names import UNCLASSIFIED_PREFIX, shorten_names
from rootscreen_plugin.report.partial_residuals import (
    PartialResiduals,
    ResidualModel,
    list_edge_columns,
)
from rootscreen_plugin.results.analysis import AnalysisRecord
from rootscreen_plugin.results.display import get_display_names
from rootscreen_plugin.results.network import Network

_MAX_VECTOR_POINTS = 2000  # More make an SVG or PDF slow to open, so they are rasterised.
_MAX_LABEL_WIDTH = 300


def plot_edge(
    analysis: AnalysisRecord,
    source: Column,
    target: Column,
    ax: Axes | None = None,
    group: str | None = None,
) -> Axes:
    """Plot the partial residuals of an edge against its source, with the fitted function.

    Parameters
    ----------
    analysis : AnalysisRecord
    source, target : str or int
        Full or short names, or indices. "a[t-1]" selects a lag, and "stage=late" a level. By
        default the strongest edge between the two is drawn.
    ax : matplotlib.axes.Axes, optional
    group : str, optional
        The level of the group, which is required if there are groups.
    """
    network, annotations = analysis.get_network(group), analysis.annotations
    model = ResidualModel(network, annotations)
    labels = shorten_names(network.graph.names, annotations["lineage"].tolist())
    edge = _find_edge(network, annotations, labels, source, target)
    effect, cause = int(edge["effect"]), int(edge["cause"])
    partial, glyphs = model.compute_partial_residuals(effect, cause), GlyphChecker()
    if ax is None:
        ax = create_pyplot_figure(figsize=(5, 4), layout="constrained").subplots()
    _draw_partial_residuals(ax, partial, edge["weight_low"], edge["weight_high"])
    x_label, y_label = (
        glyphs.replace_missing(truncate_text(labels[column], _MAX_LABEL_WIDTH))
        + model.describe_scale(column, annotations["scale"][column], is_effect=column == effect)
        for column in (cause, effect)
    )
    ax.set_xlabel(x_label, parse_math=False)
    ax.set_ylabel(f"{y_label}, partial residual", parse_math=False)
    ax.set_title(
        f"{'Weight' if partial.function is None else 'Mean slope'} {partial.weight:.3g} "
        f"(95% CI {edge['weight_low']:.3g} to {edge['weight_high']:.3g})",
        loc="left",
        fontsize="medium",
    )
    glyphs.warn_if_missing()
    return ax


def _draw_partial_residuals(ax: Axes, partial: PartialResiduals, low: float, high: float) -> None:
    colour = style.POSITIVE_COLOUR if partial.weight > 0 else style.NEGATIVE_COLOUR
    n_rows, bins = len(partial.causes), partial.compute_bins()
    ax.scatter(
        partial.causes,
        partial.values,
        s=9,
        color=GREY,
        alpha=float(np.clip(10 / np.sqrt(n_rows), 0.1, 0.7)),
        linewidths=0,
        rasterized=n_rows > _MAX_VECTOR_POINTS,
        label="subject means" if partial.is_between_subjects else "samples",
    )
    grid = np.linspace(partial.causes.min(), partial.causes.max(), 201)
    ax.plot(grid, partial.predict_at(grid), color=colour, linewidth=2, label="fitted function")
    if partial.function is None:
        lower, upper = (partial._replace(weight=weight).predict_at(grid) for weight in (low, high))
        ax.fill_between(grid, lower, upper, color=colour, alpha=0.2, linewidth=0)
    ax.errorbar(
        bins.causes,
        bins.means,
        bins.std_errors,
        fmt="o",
        markersize=4,
        color=style.TEXT_COLOUR,
        label="binned mean ± standard error",
    )
    ax.legend(frameon=False, fontsize="small")
    ax.spines[["top", "right"]].set_visible(False)


def _find_edge(
    network: Network, annotations: pd.DataFrame, labels: list[str], source: Column, target: Column
) -> pd.Series:
    """Return the strongest row of `list_edge_columns` from `source` to `target`."""
    names = network.graph.names
    display_names = get_display_names(names, annotations).tolist()

    def find_columns(variable: Column) -> list[int]:
        if variable in display_names:
            return [k for k, name in enumerate(display_names) if name == variable]
        taxa = [label.removeprefix(UNCLASSIFIED_PREFIX) for label in labels]
        candidates = next((known for known in (names, labels, taxa) if variable in known), labels)
        column = get_variable_index(variable, candidates)
        return find_columns(names[column]) if names[column] in display_names else [column]

    sources, targets = find_columns(source), find_columns(target)
    edges = list_edge_columns(network, annotations)
    matches = edges[edges["cause"].isin(sources) & edges["effect"].isin(targets)]
    if len(matches):
        return matches.iloc[matches["std_weight"].abs().argmax()]
    pair = {names[sources[0]], names[targets[0]]}
    if (edges["cause"].isin(targets) & edges["effect"].isin(sources)).any():
        advice = "It has the reverse edge: exchange source and target."
    elif network.diagnostics.bidirected[["source", "target"]].isin(pair).all(axis=1).any():
        advice = "Their edge is bidirected, so it has no fitted function."
    else:
        causes = [labels[k] for k in edges.loc[edges["effect"].isin(targets), "cause"].unique()]
        advice = f"The sources of edges to {target!r} are: {format_list(causes) or 'none'}."
    raise ValueError(
        f"The network has no edge from source={source!r} to target={target!r}. {advice}"
    )
