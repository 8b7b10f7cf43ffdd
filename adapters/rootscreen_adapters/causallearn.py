"""causal-learn's DirectLiNGAM classes with `method=`, and conversion to and from its graphs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from rootscreen_adapters.hosts import (
    ARROW,
    ARROW_AND_ARROW,
    TAIL,
    TAIL_AND_ARROW,
    causal_learn,
    make_causal_learn_names,
)
from rootscreen_adapters.mixins import MultiGroupMixin, SingleGroupMixin
from rootscreen_plugin import BootstrapResult, Mark
from rootscreen_plugin.core.arrays import Array, Floats, Indices
from rootscreen_plugin.core.constraints import format_edges
from rootscreen_plugin.core.graph import MixedGraph
from rootscreen_plugin.core.messages import build_missing_extra_error, emit_notes, format_list
from rootscreen_plugin.core.names import deduplicate_names
from rootscreen_plugin.core.paths import compute_ancestor_matrix, sort_topologically
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.discovery.design import get_knowledge_or_empty
from rootscreen_plugin.discovery.driver import fit_tables
from rootscreen_plugin.inference.confounding import ConfounderSearch
from rootscreen_plugin.inference.orientation import mark_undirected_edges
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.plugins.plan import build_fit_plan

try:
    from causallearn.graph.Dag import Dag
    from causallearn.graph.GeneralGraph import GeneralGraph
    from causallearn.graph.GraphClass import CausalGraph
    from causallearn.graph.GraphNode import GraphNode
    from causallearn.search.FCMBased import lingam as host
except ModuleNotFoundError as error:
    raise build_missing_extra_error("causal-learn") from error


class _BootstrapMixin:
    def _convert_bootstrap_result(self, result: BootstrapResult, rows: list[Indices]) -> Any:
        return host.BootstrapResult(result.adjacency_matrices_, result.total_effects_)


class DirectLiNGAM(_BootstrapMixin, SingleGroupMixin, host.DirectLiNGAM):  # type: ignore[misc]
    """causal-learn's DirectLiNGAM, fitted by rootscreen.

    Parameters
    ----------
    random_state, prior_knowledge, apply_prior_knowledge_softly, measure
        As in causal-learn.
    method, pruning, n_jobs
        As in `RootScreenLiNGAM`.
    """


class MultiGroupDirectLiNGAM(_BootstrapMixin, MultiGroupMixin, host.MultiGroupDirectLiNGAM):  # type: ignore[misc]
    """One causal order for several groups. Takes the parameters of `DirectLiNGAM` but `measure`."""


def discover(
    X: Any,
    method: str = "rootscreen",
    *,
    background_knowledge: Any = None,
    node_names: Iterable[str] | None = None,
    pruning: str | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Fit a graph, and return it in the same type as causal-learn's `pc`.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_variables)
    method, pruning, n_jobs
        As in `RootScreenLiNGAM`.
    background_knowledge : optional
        Any type that `RootScreenLiNGAM` accepts as `prior_knowledge`.
    node_names : iterable of str, of length n_variables, optional
        By default the columns of a data frame, or else X1, X2, ... as in `pc`.

    Returns
    -------
    causallearn.graph.GraphClass.CausalGraph
        An edge is undirected if the data do not identify its direction, unless `method` is
        "directlingam", and bidirected if it is due to a latent common cause. The graph also has
        `causal_order_`, and the coefficients B[effect, cause] as `adjacency_matrix_`, of shape
        (n_variables, n_variables), with each undirected edge in its likelier direction.
    """
    table = convert_to_table(X)
    if node_names is not None or not table.has_names:
        table = table.rename_variables(_resolve_node_names(node_names, len(table.names)))
    plan = build_fit_plan(table.names, method, pruning, background_knowledge)
    with start_workers(n_jobs) as workers:
        fit = fit_tables([table], plan, workers)
        (graph,), data = fit.graphs, fit.dataset.get_standardised_group(0)
        if plan.method.config.detect_confounding:
            knowledge = get_knowledge_or_empty(plan.knowledge, len(graph.names))
            graph = ConfounderSearch(graph, data, data.std > 0, knowledge).graph
        structure = graph.structure
        if method != "directlingam":
            structure = mark_undirected_edges(graph, data, plan.knowledge, workers)
    emit_notes(graph.notes)
    result = CausalGraph(0)  # Given nodes, the constructor adds every possible edge one at a time.
    result.G = _populate_graph(GeneralGraph([]), structure, graph.names)
    result.sepset = _build_separating_sets(structure, graph.order)
    result.adjacency_matrix_, result.causal_order_ = graph.adjacency_matrix, graph.order
    return result


def to_graph(B: Any, names: Iterable[str] | None = None) -> Any:
    """Convert a coefficient matrix to a causal-learn graph.

    Parameters
    ----------
    B : array-like of shape (n_variables, n_variables)
        Indexed [effect, cause]. Each non-zero entry is an edge.
    names : iterable of str, of length n_variables, optional
        By default X1, X2, ...

    Returns
    -------
    causallearn.graph.Dag.Dag
    """
    matrix = np.asarray(B, float)
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or not np.isfinite(matrix).all():
        raise ValueError(f"B must be a finite square matrix; its shape is {matrix.shape}.")
    structure = MixedGraph.from_parents(matrix != 0)
    return _populate_graph(Dag([]), structure, _resolve_node_names(names, len(matrix)))


def from_graph(graph: Any) -> tuple[Floats, list[str]]:
    """Convert a fully directed causal-learn graph to a matrix; the inverse of `to_graph`.

    Parameters
    ----------
    graph : Dag, GeneralGraph or CausalGraph

    Returns
    -------
    B : ndarray of shape (n_variables, n_variables)
        Indexed [effect, cause], with 1 for each edge.
    names : list of str, of length n_variables
    """
    if (marked := causal_learn.rootscreen_graph(graph)) is None:
        raise ValueError(f"graph must be a causal-learn graph, got a {type(graph).__name__}.")
    names, marks = marked.names, marked.marks
    directed = (marks == Mark.ARROW) & (marks.T == Mark.TAIL)
    if marked.bidirected is not None:
        directed &= ~(marked.bidirected | marked.bidirected.T)
    if (undirected := np.tril((marks != Mark.NONE) & ~directed & ~directed.T)).any():
        raise ValueError(
            f"These edges have no single direction: {format_edges(undirected, names, '-')}."
        )
    return directed.astype(float), names


def _resolve_node_names(labels: Iterable[str] | None, n_variables: int) -> list[str]:
    names = make_causal_learn_names(n_variables) if labels is None else deduplicate_names(labels)
    if len(names) != n_variables:
        raise ValueError(f"There are {len(names)} names for {n_variables} variables.")
    return names


def _build_separating_sets(structure: MixedGraph, order: list[int]) -> Array:
    """Return `pc`'s `sepset`: for each nonadjacent pair, the parents of the later variable."""
    is_adjacent = structure.parents | structure.parents.T | structure.bidirected
    separating_sets = np.empty(is_adjacent.shape, object)
    for position, later in enumerate(order):
        parents = tuple(np.flatnonzero(structure.parents[later]).tolist())
        earlier = np.array(order[:position], np.int64)
        earlier = earlier[~is_adjacent[later, earlier]]
        entry = np.fromiter([[parents]], object)  # A plain list would be broadcast as a sequence.
        separating_sets[later, earlier] = separating_sets[earlier, later] = entry
    return separating_sets


def _encode_endpoints(structure: MixedGraph) -> Array:
    """Return the host's matrix, in which [i, j] is the endpoint at i of the edge with j."""
    directed, bidirected = structure.directed, structure.bidirected
    has_tail = structure.parents.T | structure.undirected
    return np.select(
        [bidirected & directed, bidirected & has_tail, bidirected | directed, has_tail],
        [ARROW_AND_ARROW, TAIL_AND_ARROW, ARROW, TAIL],
    )


def _populate_graph(graph: Any, structure: MixedGraph, names: list[str]) -> Any:
    """Assign the arrays of an empty host graph.

    Adding edges individually is slow, and leaves the host's ancestor matrix incomplete.
    """
    order = sort_topologically(structure.directed)
    if len(order) < len(names):
        raise ValueError(f"B has a cycle among {format_list(np.delete(np.array(names), order))}.")
    graph.nodes = [GraphNode(name) for name in names]
    graph.num_vars = len(names)
    graph.node_map = {node: index for index, node in enumerate(graph.nodes)}
    graph.graph = _encode_endpoints(structure)
    graph.dpath = compute_ancestor_matrix(structure.directed, order) + np.eye(len(names), dtype=int)
    graph.pattern = graph.pag = False
    return graph
