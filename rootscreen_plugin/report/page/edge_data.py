"""The binned partial residuals that the page plots. It never holds a single sample's value."""

from typing import Any

import numpy as np
import pandas as pd

from rootscreen_plugin.report.drawing.scene import Scene
from rootscreen_plugin.report.page.serialisation import serialise_cells
from rootscreen_plugin.report.partial_residuals import (
    PartialResiduals,
    ResidualModel,
    list_edge_columns,
)
from rootscreen_plugin.results.analysis import AnalysisRecord

MAX_PLOTTED_EDGES = 5000  # Each adds about 300 bytes and 0.2 ms.
_N_CURVE_POINTS = 25
_N_DIGITS = 4


def build_edge_plots(analysis: AnalysisRecord, scene: Scene) -> dict[int, dict[str, Any]]:
    """Map the rows of the strongest causal edges of `scene` to their plots."""
    plots = {}
    edges = scene.edges[~scene.edges["is_bidirected"]].head(MAX_PLOTTED_EDGES)
    scales = analysis.annotations["scale"].tolist()
    for group_index, network in enumerate(analysis.networks):
        if network.data is None:
            continue
        columns = list_edge_columns(network, analysis.annotations)
        keys = list(columns.filter(["source", "target", "lag", "level"]))
        rows = pd.merge(
            edges.loc[edges["group_index"] == group_index, keys].reset_index(),
            columns[[*keys, "effect", "cause"]],
        )
        model = ResidualModel(network, analysis.annotations)
        for index, effect, cause in (
            rows.sort_values("effect")[["index", "effect", "cause"]].to_numpy().tolist()
        ):
            if plot := _summarise_residuals(model.compute_partial_residuals(effect, cause)):
                plots[index] = plot | {
                    "units": [
                        model.describe_scale(k, scales[k], is_effect=k == effect)
                        for k in (cause, effect)
                    ]
                }
    return plots


def _summarise_residuals(partial: PartialResiduals) -> dict[str, Any] | None:
    """Return the bins, and the fitted function between the outer two, or None for fewer than two.

    Numbers are rounded as offsets from `centre`, so that a large mean costs no precision.
    """
    bins, (x, y) = partial.compute_bins(), partial.centre
    if len(bins.sizes) < 2:
        return None
    # The knots of a curve are quantiles, and so values of single samples.
    n_points = 2 if partial.function is None else _N_CURVE_POINTS
    fitted = partial.predict_at(np.linspace(bins.causes[0], bins.causes[-1], n_points))
    offsets = {
        "x": bins.causes - x,
        "y": bins.means - y,
        "errors": bins.std_errors,
        "fitted": fitted - y,
    }
    return {name: serialise_cells(array.tolist(), _N_DIGITS) for name, array in offsets.items()} | {
        "centre": serialise_cells(partial.centre, 2 * _N_DIGITS),
        "sizes": bins.sizes.tolist(),
        "rowNoun": "subject" if partial.is_between_subjects else "sample",
    }
