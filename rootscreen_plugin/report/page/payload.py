"""The JSON data that the page's scripts draw and tabulate."""

from typing import Any

import numpy as np
import pandas as pd

from rootscreen_plugin.inference.associations.screening import MAX_Q_VALUE
from rootscreen_plugin.report.drawing import style, subgraph
from rootscreen_plugin.report.drawing.geometry import Points, convert_to_xy
from rootscreen_plugin.report.drawing.scene import Scene
from rootscreen_plugin.report.drawing.text import FONT_SIZE, LINE_HEIGHT
from rootscreen_plugin.report.names import shorten_name, shorten_names
from rootscreen_plugin.report.page.edge_data import build_edge_plots
from rootscreen_plugin.report.page.forest import build_forests
from rootscreen_plugin.report.page.serialisation import serialise_frame
from rootscreen_plugin.results.analysis import MAX_DIFFERENCE_Q_VALUE, AnalysisRecord
from rootscreen_plugin.results.display import concat_frames, format_display_pairs

_MAX_ROWS = 50_000  # Per table, so that the page stays within a few megabytes.
_MAX_GROUP_LAYOUTS = 6
_MAX_EFFECTS_PER_VARIABLE = 50
_NODE_COLUMNS = [
    "name", "label", "label_line", "label_lines", "shape", "role", "library", "lineage", "flags",
    "is_flagged",
]  # fmt: skip
_EDGE_COLUMNS = [
    "source_index", "target_index", "lag", "group_index", "key", "is_self_loop", "edge_type",
    "nonlinear", "is_unstable", "is_differential", "colour", "width", "dash_index", "weight",
    "weight_low", "weight_high", "std_weight", "std_error", "unit", "presence", "direction",
    "direction_support", "q_value", "level", "subject_level",
]  # fmt: skip
_EFFECT_COLUMNS = [
    "source_index", "target_index", "group_index", "lag", "level", "effect", "effect_low",
    "effect_high", "std_effect", "identified",
]  # fmt: skip
_VARIABLE_COLUMNS = ["node_index", "group", "scale", "prevalence", "total_effect"]


def build_payload(
    analysis: AnalysisRecord, scene: Scene, total_effects: list[pd.DataFrame]
) -> dict[str, Any]:
    """Return the JSON-serialisable object that model.js reads. Tables are stored by column.

    `total_effects` has the result of `compute_total_effects` for each group.
    """
    edges, names = scene.edges.head(_MAX_ROWS), pd.Index(scene.nodes["name"])
    variables = analysis.variables()
    variables["node_index"] = names.get_indexer(pd.Index(variables["variable"]))
    subsets = {
        kind: edges[mask[:_MAX_ROWS]] for kind, mask in subgraph.build_edge_masks(scene).items()
    }
    return {
        "style": _serialise_style(),
        "groups": scene.groups,
        "omittedEdgeCount": len(scene.edges) - len(edges),
        "nodes": serialise_frame(scene.nodes[_NODE_COLUMNS]),
        "edges": serialise_frame(edges.filter(_EDGE_COLUMNS)),
        "edgeSubsets": {
            kind: subset.index.tolist() for kind, subset in subsets.items() if kind != "all"
        },
        "pinnedNodes": subgraph.select_pinned_nodes(scene),
        "layouts": _build_layouts(scene, subsets),
        "edgeLegend": [entry._asdict() for entry in style.build_edge_legend(scene.weight_name)],
        "nodeLegend": [entry._asdict() for entry in style.build_node_legend(scene.nodes)],
        "colourSchemes": [
            {
                "name": scheme.name,
                "fills": scheme.fills,
                "legend": [entry._asdict() for entry in style.build_colour_legend(scheme)],
            }
            for scheme in scene.colour_schemes
        ],
        "variables": serialise_frame(variables.filter(_VARIABLE_COLUMNS)),
        "edgePlots": build_edge_plots(analysis, scene),
        "hasModelledData": analysis.networks[0].data is not None,
        "forests": build_forests(analysis, scene),
        "excluded": serialise_frame(_tabulate_exclusions(analysis)),
        **_serialise_total_effects(analysis, total_effects, names),
        "differences": serialise_frame(_tabulate_differences(analysis, names)),
        "dependentPairs": serialise_frame(_tabulate_dependent_pairs(analysis)),
    }


def _build_layouts(scene: Scene, subsets: dict[str, pd.DataFrame]) -> list[dict[str, Any]]:
    """Lay out each subset and group that no earlier layout covers, then one large layout.

    The script displays the first layout that contains all the edges that pass its filter.
    """
    n_groups, edges = len(scene.groups), subsets["all"]
    views = [(subset, n_groups) for kind, subset in subsets.items() if kind != "bidirected"]
    if 1 < n_groups <= _MAX_GROUP_LAYOUTS:
        views += [(edges[edges["group_index"] == index], 1) for index in range(n_groups)]
    requests = [(subset, n, subgraph.compute_default_capacity(n)) for subset, n in views]
    layouts: list[dict[str, Any]] = []
    for subset, n_panels, capacity in [*requests, (edges, 1, subgraph.MAX_CAPACITY)]:
        selected = subgraph.select_strongest_edges(subset, capacity)
        keys, is_large = set(selected["key"]), capacity is subgraph.MAX_CAPACITY
        if any(
            keys <= other["edgePaths"].keys() for other in (layouts[:1] if is_large else layouts)
        ):
            continue
        result = subgraph.lay_out_subgraph(
            scene, selected, subgraph.select_pinned_nodes(scene), n_panels
        )
        anchors, alignments = result.layout.compute_label_anchors()
        layouts.append(
            {
                "nodeIds": result.node_indices.tolist(),
                "positions": _serialise_points(result.layout.node_positions),
                "anchors": _serialise_points(anchors),
                "alignments": alignments.tolist(),
                "edgePaths": {
                    int(key): _serialise_points(path) for key, path in result.edge_paths.items()
                },
                "panelCount": n_panels,
                "isLarge": is_large,
            }
        )
    return layouts


def _tabulate_exclusions(analysis: AnalysisRecord) -> pd.DataFrame:
    if (excluded := analysis.excluded) is None:
        return pd.DataFrame()
    labels = list(map(shorten_name, excluded["name"], excluded["lineage"]))
    return excluded[["name", "reason"]].assign(label=labels)


def _serialise_total_effects(
    analysis: AnalysisRecord, frames: list[pd.DataFrame], names: "pd.Index[str]"
) -> dict[str, Any]:
    """Return the largest effects of each variable, and the number of all its effects by group."""
    effects = concat_frames([frame.assign(group_index=k) for k, frame in enumerate(frames)])
    effects = format_display_pairs(effects, analysis.graph_.names, analysis.annotations)
    effects = _index_endpoints(effects, names).sort_values(
        "std_effect", key=abs, ascending=False, kind="stable"
    )
    counts = np.zeros((len(frames), len(names)), np.int64)
    np.add.at(counts, (effects["group_index"], effects["source_index"]), 1)
    ranks = effects.groupby(["group_index", "source_index"]).cumcount()
    # Under the row limit, every variable keeps its largest effects.
    rows = ranks[ranks < _MAX_EFFECTS_PER_VARIABLE].nsmallest(_MAX_ROWS // 2).index
    return {
        "totalEffects": serialise_frame(effects[effects.index.isin(rows)].filter(_EFFECT_COLUMNS)),
        "totalEffectCounts": counts.tolist(),
    }


def _index_endpoints(pairs: pd.DataFrame, names: "pd.Index[str]") -> pd.DataFrame:
    return pairs.assign(
        **{f"{end}_index": names.get_indexer(pd.Index(pairs[end])) for end in ("source", "target")}
    )


def _tabulate_differences(analysis: AnalysisRecord, names: "pd.Index[str]") -> pd.DataFrame:
    if analysis.comparison is None:
        return pd.DataFrame()
    frame = analysis.differences().head(_MAX_ROWS)
    weights = {f"weight{k}": frame[f"weight_{n.group}"] for k, n in enumerate(analysis.networks)}
    columns = ["source_index", "target_index", "lag", "level", "q_value"]
    return _index_endpoints(frame, names).filter(columns).assign(**weights)


def _tabulate_dependent_pairs(analysis: AnalysisRecord) -> pd.DataFrame:
    names, lineages = analysis.graph_.names, analysis.annotations["lineage"].tolist()
    labels = dict(zip(names, shorten_names(names, lineages), strict=True))
    pairs = concat_frames(
        [n.diagnostics.dependent_errors.assign(group=n.group) for n in analysis.networks]
    )
    pairs = pairs.sort_values("statistic", ascending=False, kind="stable").head(_MAX_ROWS // 10)
    return pairs.assign(first=pairs["first"].map(labels), second=pairs["second"].map(labels))


def _serialise_style() -> dict[str, Any]:
    return {
        "fontSize": FONT_SIZE,
        "lineHeight": LINE_HEIGHT,
        "textColour": style.TEXT_COLOUR,
        "mutedColour": style.MUTED_COLOUR,
        "highlightColour": style.HIGHLIGHT_COLOUR,
        "highlightWidth": style.HIGHLIGHT_WIDTH,
        "dashPatterns": style.DASH_PATTERNS,
        "arrowheadLength": style.ARROWHEAD_LENGTH,
        "arrowheadWidth": style.ARROWHEAD_WIDTH,
        "unstableOpacity": style.UNSTABLE_OPACITY,
        "positiveColour": style.POSITIVE_COLOUR,
        "negativeColour": style.NEGATIVE_COLOUR,
        "curveMarkerOutline": _serialise_points(style.CURVE_MARKER_OUTLINE),
        "curveMarkerPath": _serialise_points(style.CURVE_MARKER_PATH),
        "curveMarkerLineWidth": style.CURVE_MARKER_LINE_WIDTH,
        "maxAssociationQValue": MAX_Q_VALUE,
        "isolatedOpacity": style.ISOLATED_OPACITY,
        "nodeOutlines": {
            shape: _serialise_points(outline) for shape, outline in style.NODE_OUTLINES.items()
        },
        "selfLoopPath": _serialise_points(style.SELF_LOOP_PATH),
        "panelGap": subgraph.PANEL_GAP,
        "panelTitleHeight": subgraph.PANEL_TITLE_HEIGHT,
        "maxPanelColumns": subgraph.MAX_PANEL_COLUMNS,
        "maxDifferenceQValue": MAX_DIFFERENCE_Q_VALUE,
    }


def _serialise_points(points: Points) -> Any:
    return convert_to_xy(points).round(1).tolist()
