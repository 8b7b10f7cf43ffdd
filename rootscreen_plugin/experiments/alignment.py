"""Conversion of two graphs of any supported type to arrays with the same axes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Array, Floats, Mask
from rootscreen_plugin.core.graph import Mark
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.names import deduplicate_names, make_default_names
from rootscreen_plugin.plugins.registry import convert_foreign_graph, get_hosts
from rootscreen_plugin.results.analysis import AnalysisRecord
from rootscreen_plugin.results.graph import CausalGraph

_EDGE_COLUMNS = ["source", "target", "weight"]
_UNGROUPED = ("",)


class LayeredGraph(NamedTuple):
    """A graph as one square matrix for each group and lag.

    Attributes
    ----------
    names : list of str, of length n_variables
    marks : ndarray of shape (n_groups, n_lags, n_variables, n_variables)
        [group, lag, i, j] is the `Mark` at i's end of the edge between i and j. A lagged edge has
        only its arrowhead. Bidirected edges are excluded.
    bidirected : ndarray of bool, of the same shape
        The pairs with a hidden common cause, marked in at least one direction.
    coefficients : ndarray of the same shape, or None
        Indexed [group, lag, effect, cause].
    groups : tuple of str, of length n_groups
    lags : tuple of int, of length n_lags
        In increasing order, starting with 0.
    is_edge_list : bool
        Whether the source was an edge list, so that `names` lacks any isolated variables.
    """

    names: list[str]
    marks: Array
    bidirected: Mask
    coefficients: Floats | None
    groups: tuple[str, ...] = _UNGROUPED
    lags: tuple[int, ...] = (0,)
    is_edge_list: bool = False


def align_graphs(truth: Any, estimate: Any) -> tuple[LayeredGraph, LayeredGraph]:
    """Convert the arguments of `evaluate` to graphs with the same variables, groups and lags.

    A graph without groups is repeated for each group. If `truth` has no lags, the lagged edges of
    `estimate` are dropped.
    """
    truth, estimate = _convert_graph(truth), _convert_graph(estimate)
    true_names, estimated_names = _match_variables(truth, estimate)
    group_sets = [set(graph.groups) for graph in (truth, estimate) if graph.groups != _UNGROUPED]
    if len(group_sets) == 2 and not set.intersection(*group_sets):
        raise ValueError(
            f"The graphs have no group in common: truth has {format_list(truth.groups)}, and "
            f"estimate has {format_list(estimate.groups)}."
        )
    groups = tuple(sorted(set().union(*group_sets))) or _UNGROUPED
    lags = truth.lags if truth.lags == (0,) else tuple(sorted({*truth.lags, *estimate.lags}))
    return (
        _reindex_graph(truth, groups, lags, true_names),
        _reindex_graph(estimate, groups, lags, estimated_names),
    )


def _convert_graph(graph: Any) -> LayeredGraph:
    if isinstance(graph, AnalysisRecord):
        nodes = list(graph.variables()["variable"].unique())
        groups = [network.group for network in graph.networks]
        return _convert_edges(graph.edges(), nodes, groups, keep_zero_weights=True)
    if isinstance(graph, list | set) and all(isinstance(edge, tuple) for edge in graph):
        n_columns = max(map(len, graph), default=2)
        graph = pd.DataFrame(list(graph), columns=_EDGE_COLUMNS[:n_columns])
    if isinstance(graph, pd.DataFrame):
        return _convert_frame(graph)
    if isinstance(graph, np.ndarray | list):
        return _convert_matrix(graph)
    if (marked := convert_foreign_graph(graph)) is not None:
        coefficients = None if marked.weights is None else marked.weights[None, None]
        bidirected = (marked.marks == Mark.ARROW) & (marked.marks.T == Mark.ARROW)
        marks = np.where(bidirected, np.int8(Mark.NONE), marked.marks)
        if marked.bidirected is not None:
            bidirected |= marked.bidirected
        return LayeredGraph(marked.names, marks[None, None], bidirected[None, None], coefficients)
    graph = getattr(graph, "graph_", graph)
    if isinstance(graph, CausalGraph):
        marks = _compute_marks(graph.structure.parents[None, None])
        arrays = graph.structure.bidirected[None, None], graph.adjacency_matrix[None, None]
        return LayeredGraph(deduplicate_names(graph.names), marks, *arrays)
    if hasattr(graph, "is_directed"):  # networkx
        rows = [
            {**attributes, "source": source, "target": target}
            for source, target, attributes in graph.to_directed().edges(data=True)
        ]
        edges = pd.DataFrame(rows, columns=None if rows else _EDGE_COLUMNS)
        return _convert_edges(edges, list(graph))
    # Either a host's fitted estimator or an array-like.
    return _convert_matrix(
        getattr(graph, "adjacency_matrix_", graph), getattr(graph, "feature_names_in_", None)
    )


def _convert_frame(frame: pd.DataFrame) -> LayeredGraph:
    """Convert an edge list or a labelled adjacency matrix."""
    if {"source", "target"} <= set(frame.columns):
        nodes = list(dict.fromkeys([*frame["source"], *frame["target"]]))
        return _convert_edges(frame, nodes)._replace(is_edge_list=True)
    if set(frame.index) == set(frame.columns):
        frame = frame.loc[frame.columns]
    return _convert_matrix(
        frame, None if isinstance(frame.columns, pd.RangeIndex) else frame.columns
    )


def _convert_matrix(matrix: Any, labels: Any = None) -> LayeredGraph:
    """Convert lingam's B[effect, cause], in which each non-zero coefficient is an edge."""
    try:
        values = np.asarray(matrix, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Cannot read a graph from this {type(matrix).__name__}.") from error
    if values.ndim != 2 or values.shape[0] != values.shape[1] or not np.isfinite(values).all():
        raise ValueError(
            "A graph must be a fitted model, an edge list or a finite square matrix, got an array "
            f"of shape {values.shape}."
        )
    names = make_default_names(len(values)) if labels is None else deduplicate_names(labels)
    layers = values[None, None]
    return LayeredGraph(names, _compute_marks(layers != 0), np.zeros(layers.shape, bool), layers)


def _convert_edges(
    edges: pd.DataFrame,
    nodes: list[Any],
    known_groups: Sequence[str] = (),
    *,
    keep_zero_weights: bool = False,
) -> LayeredGraph:
    """Convert a frame with one row per edge. `known_groups` are included even without edges.

    External edge lists may enumerate absent edges with a weight of 0, so such rows are edges only
    with `keep_zero_weights`.
    """
    edges = edges.assign(group=edges.get("group", ""), lag=edges.get("lag", 0))
    edges = edges.astype({"group": str, "lag": int})
    groups = tuple(sorted({*known_groups, *edges["group"]})) or _UNGROUPED
    lags = (0, *sorted(set(edges["lag"]) - {0}))
    axes = {"group": groups, "lag": lags, "target": nodes, "source": nodes}
    indices = np.array(
        [
            pd.Index(list(labels), tupleize_cols=False).get_indexer(pd.Index(edges[column]))
            for column, labels in axes.items()
        ]
    )
    edge_mask, bidirected = np.zeros([2, *map(len, axes.values())], bool)
    is_causal = find_causal_rows(edges)
    edge_mask[*indices[:, is_causal]] = bidirected[*indices[:, ~is_causal]] = True
    coefficients = None
    if "weight" in edges and edges["weight"][is_causal].notna().all():
        coefficients = np.zeros(edge_mask.shape)
        coefficients[*indices[:, is_causal]] = edges["weight"][is_causal]
        edge_mask &= keep_zero_weights | (coefficients != 0)
    marks = _compute_marks(edge_mask)
    return LayeredGraph(deduplicate_names(nodes), marks, bidirected, coefficients, groups, lags)


def find_causal_rows(edges: pd.DataFrame) -> Mask:
    """Mark the rows of an edge list whose `edge_type`, if it has one, is not "bidirected"."""
    return np.asarray(edges.reindex(columns=["edge_type"])["edge_type"] != "bidirected")


def _compute_marks(edge_mask: Mask) -> Array:
    """Convert a mask [group, lag, effect, cause] to marks.

    At lag 0, an edge given in both directions is undirected, and self-loops are ignored.
    """
    marks: Array = edge_mask * np.int8(Mark.ARROW)
    for group_edges, group_marks in zip(edge_mask[:, 0], marks[:, 0], strict=True):
        group_marks[group_edges.T] = Mark.TAIL
        np.fill_diagonal(group_marks, Mark.NONE)
    return marks


def _match_variables(first: LayeredGraph, second: LayeredGraph) -> tuple[list[str], list[str]]:
    """Return each graph's names for the common variables, in corresponding order.

    Variables match by name, or by column index if a graph has only generated names.
    """
    if first.is_edge_list and second.is_edge_list:
        if first.names and second.names and set(first.names).isdisjoint(second.names):
            raise ValueError("The two edge lists have no variable in common.")
        names = list(dict.fromkeys(first.names + second.names))
        return names, names
    if first.is_edge_list:
        return _match_variables(second, first)[::-1]
    if second.is_edge_list or len(second.names) == len(first.names):
        if set(second.names) <= set(first.names):
            return first.names, first.names
        namings = _list_generated_names(len(first.names))
        first_names = next(filter(set(first.names).issuperset, namings), first.names)
        for names in namings:
            if set(second.names) <= set(names):
                return first_names, names
        if first_names in namings and not second.is_edge_list:
            return first_names, second.names
    unmatched = set(second.names) - set(first.names) or set(first.names) - set(second.names)
    raise ValueError(
        f"The graphs have different variables. Only one has {format_list(sorted(unmatched))}."
    )


def _list_generated_names(n_variables: int) -> list[list[str]]:
    """Return each known naming of unlabelled columns: x0, x1, ...; the hosts'; and 0, 1, ..."""
    host_names = [
        host.column_names(n_variables) for host in get_hosts().values() if host.column_names
    ]
    return [make_default_names(n_variables), *host_names, list(map(str, range(n_variables)))]


def _reindex_graph(
    graph: LayeredGraph, groups: tuple[str, ...], lags: tuple[int, ...], names: list[str]
) -> LayeredGraph:
    """Rearrange the axes of a graph to the given labels. A label that it lacks has no edges."""
    axes: list[Sequence[Any]] = [graph.groups, graph.lags, graph.names, graph.names]
    source_groups = _UNGROUPED * len(groups) if graph.groups == _UNGROUPED else groups
    new_axes: list[Sequence[Any]] = [source_groups, lags, names, names]

    def reindex_array(array: Array) -> Array:
        for axis, (labels, new_labels) in enumerate(zip(axes, new_axes, strict=True)):
            if labels != new_labels:
                # A missing label has the index -1, which selects the zeros appended to the axis.
                padding = [(0, int(other_axis == axis)) for other_axis in range(array.ndim)]
                indices = pd.Index(labels).get_indexer(pd.Index(new_labels))
                array = np.pad(array, padding).take(indices, axis)
        return array

    coefficients = None if graph.coefficients is None else reindex_array(graph.coefficients)
    marks, bidirected = reindex_array(graph.marks), reindex_array(graph.bidirected)
    return LayeredGraph(names, marks, bidirected, coefficients, groups, lags)
