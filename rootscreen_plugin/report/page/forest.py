"""The data of the forest plots of associations."""

from typing import Any

import pandas as pd
from scipy.special import ndtri

from rootscreen_plugin.inference.associations.screening import MAX_Q_VALUE
from rootscreen_plugin.report.associations import label_associations
from rootscreen_plugin.report.drawing.scene import Scene
from rootscreen_plugin.report.names import shorten_name
from rootscreen_plugin.report.page.serialisation import serialise_frame
from rootscreen_plugin.results.analysis import AnalysisRecord
from rootscreen_plugin.results.display import get_display_names

_MAX_ROWS = 1000  # Per family. Two tables can have 100,000 discoveries.
_N_ROWS_WITHOUT_DISCOVERY = 5  # They show how far the strongest tests are from significance.


def build_forests(analysis: AnalysisRecord, scene: Scene) -> list[dict[str, Any]]:
    """Return a forest for each covariate, outcome and pair of tables, the main finding first."""
    if analysis.associations is None or analysis.associations.empty:
        return []
    names, annotations = analysis.graph_.names, analysis.annotations
    node_indices = pd.Series(scene.nodes.index, scene.nodes["name"])
    node_indices = (
        get_display_names(names, annotations).map(node_indices).combine_first(node_indices)
    )
    labels = _get_labels(analysis, scene, node_indices)
    stds = _get_linear_stds(analysis)
    forests = []
    for family, tests in label_associations(analysis).groupby("family", sort=False):
        discoveries = tests[tests["q_value"] <= MAX_Q_VALUE]
        rows = (
            discoveries.head(_MAX_ROWS)
            if len(discoveries)
            else tests.head(_N_ROWS_WITHOUT_DISCOVERY)
        )
        role, margins = tests["role"].iloc[0], ndtri(0.975) * rows["std_error"]
        frame = rows[["level", "effect", "q_value", "direct"]].assign(
            low=rows["effect"] - margins,
            high=rows["effect"] + margins,
            scale=_compute_axis_scales(rows, stds),
            via=rows["via"].astype(object).map(lambda via: _find_nodes(via, node_indices)),
        )
        for end in "source", "target":
            frame[f"{end}_index"] = rows[end].map(node_indices).fillna(-1).astype(int)
            frame[f"{end}_label"] = [labels.get(name) or shorten_name(name) for name in rows[end]]
        forests.append(
            {
                "name": shorten_name(str(family)),
                "role": role,
                "description": _describe_effect(str(family), tests.iloc[0], analysis),
                "isRescaled": bool((frame["scale"] != 1).any()),
                "testCount": len(tests),
                "discoveryCount": len(discoveries),
                "directCount": int(discoveries["direct"].sum()),
                "rows": serialise_frame(frame),
            }
        )
    return sorted(
        forests,
        key=lambda f: (not f["discoveryCount"], f["role"] != "outcome", -f["discoveryCount"]),
    )


def _get_labels(
    analysis: AnalysisRecord, scene: Scene, node_indices: "pd.Series[int]"
) -> dict[str, str]:
    """Map names to labels, including the rare taxa that were tested but are not in the network."""
    labels = dict(zip(node_indices.index, scene.nodes["label"][node_indices], strict=True))
    if (excluded := analysis.excluded) is None or analysis.associations is None:
        return labels
    tested = {*analysis.associations["source"].unique(), *analysis.associations["target"].unique()}
    rare = excluded[excluded["name"].isin(tested)]
    return labels | dict(
        zip(rare["name"], map(shorten_name, rare["name"], rare["lineage"]), strict=True)
    )


def _get_linear_stds(analysis: AnalysisRecord) -> "pd.Series[float]":
    """Return the standard deviation of each variable that is on a linear scale, by name."""
    is_linear = (analysis.annotations["scale"] == "linear").to_numpy()
    stds = analysis.get_modelled_data().loc[:, is_linear].std()
    return stds[stds > 0]


def _compute_axis_scales(rows: pd.DataFrame, stds: "pd.Series[float]") -> "pd.Series[float]":
    """Return the factor that makes each effect independent of its variables' linear units."""
    sources, targets = (rows[end].map(stds).astype(float).fillna(1) for end in ("source", "target"))
    scales = (sources / targets).mask(rows["role"] == "covariate", 1 / targets)
    return scales.mask(rows["role"] == "outcome", sources.mask(rows["is_discrete"], 1 / sources))


def _find_nodes(via: str, node_indices: "pd.Series[int]") -> list[int]:
    """Return the nodes that `via` names, with -1 for a level of the group."""
    return [int(node_indices.get(name, -1)) for name in _split_names(via, node_indices.index)]


def _split_names(text: str, names: "pd.Index[str]") -> list[str]:
    """Split `text` at "; " into the longest of `names`, as a lineage contains that separator."""
    parts, result = text.split("; ") if text else [], []
    while parts:
        length = next((n for n in range(len(parts), 1, -1) if "; ".join(parts[:n]) in names), 1)
        result.append("; ".join(parts[:length]))
        parts = parts[length:]
    return result


def _describe_effect(family: str, test: pd.Series, analysis: AnalysisRecord) -> str:
    """Return the meaning of the effects in the family that has the row `test`."""
    if test["role"] == "tables":
        return "Change in the second variable per unit of the first"
    # Every level of the group but its reference is the source of some tests.
    levels = {f"{analysis.settings['group']}={network.group}" for network in analysis.networks}
    untested = sorted(levels.difference(analysis.get_associations()["source"].unique()))
    for reference in [*analysis.settings.get("reference", ()), *untested]:
        column, _, level = reference.partition("=")
        if family.startswith(f"{column}="):
            return f"Difference of {family} from {level}"
    if test["is_discrete"] or test["level"]:
        return f"Difference between {family} and the reference level"
    if test["role"] == "outcome":
        return f"Change in {shorten_name(family)} per unit of the variable"
    return f"Change in the variable per unit of {shorten_name(family)}"
