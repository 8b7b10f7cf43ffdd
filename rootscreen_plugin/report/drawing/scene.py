"""The nodes and edges of a result, with the attributes that drawing needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Indices, Mask
from rootscreen_plugin.inference.associations.screening import MAX_Q_VALUE
from rootscreen_plugin.inference.stable import MIN_SELECTION_FREQUENCY
from rootscreen_plugin.report.associations import label_associations
from rootscreen_plugin.report.drawing import style
from rootscreen_plugin.report.drawing.colours import ColourScheme, build_colour_schemes
from rootscreen_plugin.report.drawing.text import truncate_label, wrap_label
from rootscreen_plugin.report.names import resolve_lineage, shorten_names
from rootscreen_plugin.results.analysis import MAX_DIFFERENCE_Q_VALUE, AnalysisRecord
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.results.network import Network

_DEFAULT_ATTRIBUTES = {
    "kind": "measurement",
    "role": "variable",
    "lineage": "",
    "library": "",
    "flags": "",
}
_BOOLEAN_COLUMNS = ("directed", "nonlinear", "is_differential", "is_unstable")


@dataclass(frozen=True, eq=False)
class Scene:
    """Everything that can be drawn of a result.

    Attributes
    ----------
    nodes : DataFrame
        One row per variable: name, label, label_line, label_lines, shape, degree, is_flagged,
        kind, role, lineage, library and flags.
    edges : DataFrame
        One row per edge and group, by decreasing `abs_weight`, with the self-loops last.
        `source_index` and `target_index` are rows of `nodes`, and `group_index` indexes `groups`.
        An edge that occurs in several groups has the same `key` in each.
    groups : list of str
        The group levels, or [""] without groups.
    colour_schemes : list of ColourScheme
        The default is first.
    weight_name : str
        The quantity of which `abs_weight` is the absolute value.
    """

    nodes: pd.DataFrame
    edges: pd.DataFrame
    groups: list[str]
    colour_schemes: list[ColourScheme]
    weight_name: str


def build_analysis_scene(analysis: AnalysisRecord) -> Scene:
    """Build the scene of all groups of `analysis`, with standardised weights."""
    variables = analysis.variables()
    attributes = variables.drop_duplicates("variable").set_index("variable")
    if "flags" in variables:  # A variable may be flagged in one group only.
        flagged = variables[variables["flags"] != ""].drop_duplicates(["variable", "flags"])
        attributes["flags"] = flagged.groupby("variable")["flags"].agg("; ".join)
    edges = analysis.edges().assign(abs_weight=lambda frame: frame["std_weight"].abs())
    if analysis.comparison is not None:
        # A categorical variable has one test per level. Reversed, the lowest q-value is kept.
        tests = analysis.differences()[::-1]
        q_values = dict(zip(_list_test_keys(tests), tests["q_value"], strict=True))
        edges["q_value"] = [q_values.get(key, np.nan) for key in _list_test_keys(edges)]
        edges["q_value"] = edges["q_value"].mask(edges["edge_type"] == "bidirected")
    edges["is_unstable"] = _find_unstable_edges(analysis, edges)
    return _build_scene(attributes, edges, analysis.networks, "standardised weight")


def build_graph_scene(graph: CausalGraph) -> Scene:
    """Build the scene of `graph`. It has no direction support, so every edge is drawn directed."""
    edges = graph.edges().assign(
        abs_weight=lambda frame: frame["weight"].abs(),
        directed=True,
        edge_type="directed",
        is_unstable=False,
        nonlinear=graph.get_curve_mask()[graph.get_edge_indices()],
    )
    return _build_scene(pd.DataFrame(index=graph.names), edges, (), "weight")


def drop_self_loops(edges: pd.DataFrame) -> pd.DataFrame:
    """Return the edges between distinct nodes."""
    return edges[~edges["is_self_loop"]]


def get_endpoints(edges: pd.DataFrame) -> Indices:
    """Return the source and target indices of `edges`, with shape (n_edges, 2)."""
    return edges[["source_index", "target_index"]].to_numpy(np.int64)


def _find_unstable_edges(analysis: AnalysisRecord, edges: pd.DataFrame) -> Mask:
    """Mark the edges that few resamples have, except significant ones at covariates and outcomes.

    A test on all samples selects those, and the resamples do not repeat it.
    """
    if "presence" not in edges:
        return np.zeros(len(edges), bool)
    is_unstable = (edges["presence"] < MIN_SELECTION_FREQUENCY).to_numpy()
    if analysis.associations is None or not is_unstable.any():
        return is_unstable
    tests = label_associations(analysis)
    tests = tests[(tests["role"] != "tables") & (tests["q_value"] <= MAX_Q_VALUE)]
    pairs, tested = (pd.MultiIndex.from_frame(f[["source", "target"]]) for f in (edges, tests))
    return is_unstable & ~(pairs.isin(tested) & np.equal(edges.get("lag", 0), 0))


def _build_scene(
    attributes: pd.DataFrame, edges: pd.DataFrame, networks: Sequence[Network], weight_name: str
) -> Scene:
    groups = [network.group for network in networks] or [""]
    edges = _annotate_edges(edges, attributes.index, groups)
    nodes = attributes.reindex(columns=list(_DEFAULT_ATTRIBUTES)).astype(object)
    nodes = nodes.fillna(_DEFAULT_ATTRIBUTES).reset_index(names="name")
    nodes["lineage"] = list(map(resolve_lineage, nodes["name"], nodes["lineage"]))
    nodes["label"] = shorten_names(nodes["name"].tolist(), nodes["lineage"].tolist())
    nodes["is_flagged"] = nodes["flags"] != ""
    flagged_labels = nodes["label"] + np.where(nodes["is_flagged"], style.FLAG_SYMBOL, "")
    nodes["label_line"] = list(map(truncate_label, flagged_labels))
    nodes["label_lines"] = list(map(wrap_label, flagged_labels))
    nodes["shape"] = style.assign_node_shapes(nodes)
    endpoints = get_endpoints(drop_self_loops(edges))
    nodes["degree"] = np.bincount(endpoints.ravel(), minlength=len(nodes))
    return Scene(nodes, edges, groups, build_colour_schemes(nodes, networks), weight_name)


def _annotate_edges(edges: pd.DataFrame, names: "pd.Index[str]", groups: list[str]) -> pd.DataFrame:
    edges = edges.assign(
        source_index=names.get_indexer(pd.Index(edges["source"])),
        target_index=names.get_indexer(pd.Index(edges["target"])),
        lag=edges.get("lag", 0),
        group_index=pd.Index(groups).get_indexer(pd.Index(edges["group"]))
        if "group" in edges
        else 0,
        is_differential=edges.get("q_value", np.nan) <= MAX_DIFFERENCE_Q_VALUE,
        is_bidirected=edges["edge_type"] == "bidirected",
        is_self_loop=edges["source"] == edges["target"],
    ).astype({"abs_weight": float, "lag": int} | dict.fromkeys(_BOOLEAN_COLUMNS, bool))
    edges = edges.sort_values(
        ["is_self_loop", "abs_weight"], ascending=[True, False], ignore_index=True
    )
    identity = ["source_index", "target_index", "lag", "is_bidirected"]
    colours = np.where(edges["weight"] > 0, style.POSITIVE_COLOUR, style.NEGATIVE_COLOUR)
    return edges.assign(
        key=edges.groupby(identity, sort=False).ngroup(),
        colour=np.where(edges["is_bidirected"], style.BIDIRECTED_COLOUR, colours),
        width=style.compute_edge_widths(edges["abs_weight"].to_numpy()),
        dash_index=np.minimum(edges["lag"], len(style.DASH_PATTERNS) - 1),
    )


def _list_test_keys(edges: pd.DataFrame) -> list[tuple[object, ...]]:
    """Identify the between-group test of each edge. At lag 0 the test ignores the direction."""
    lags = edges["lag"] if "lag" in edges else [0] * len(edges)
    return [
        (source, target, lag) if lag else tuple(sorted((source, target)))
        for source, target, lag in zip(edges["source"], edges["target"], lags, strict=True)
    ]
