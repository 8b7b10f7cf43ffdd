"""The edges of a single fit whose direction the data do not identify."""

import numpy as np

from rootscreen_plugin.core.arrays import Mask
from rootscreen_plugin.core.constraints import KnowledgeMasks
from rootscreen_plugin.core.graph import MixedGraph
from rootscreen_plugin.inference.diagnostics import compute_direction_support
from rootscreen_plugin.numerics.residuals import GraphResiduals
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.results.network import MIN_DIRECTION_SUPPORT
from rootscreen_plugin.search.dataset import StandardisedGroup


def mark_undirected_edges(
    graph: CausalGraph, data: StandardisedGroup, knowledge: KnowledgeMasks | None, workers: Workers
) -> MixedGraph:
    """Return the structure of `graph`, directed only where there is evidence of the direction.

    The evidence is non-Gaussian residuals in `data`, `knowledge`, or the constraints of the Markov
    equivalence class, which are all that the PC algorithm has.
    """
    parents, (effects, causes) = graph.structure.parents, graph.get_edge_indices()
    coefficients = graph.adjacency_matrix * data.std / np.where(data.std > 0, data.std, 1)[:, None]
    residuals = GraphResiduals(data.values, coefficients, workers)
    support = compute_direction_support(
        data.ess_ratio * residuals.compute_direction_evidence(effects, causes)
    )
    directed = np.zeros_like(parents)
    directed[effects, causes] = (support >= MIN_DIRECTION_SUPPORT) & residuals.is_nonzero[effects]
    if knowledge is not None:
        directed |= parents & (~knowledge.allowed.T | knowledge.required_paths)
    directed = find_compelled_edges(parents, directed)
    return MixedGraph(directed, parents & ~directed, graph.structure.bidirected)


def find_compelled_edges(parents: Mask, directed: Mask) -> Mask:
    """Extend the `directed` edges of the DAG `parents` by v-structures and Meek's rules (1995).

    Both masks are indexed [effect, cause].
    """
    directed, is_adjacent = directed.copy(), parents | parents.T
    np.fill_diagonal(is_adjacent, True)

    def is_compelled(effect: int, cause: int) -> bool:
        is_collider = (parents[effect] & ~is_adjacent[cause]).any()
        # Reversing the edge would create a v-structure (rule 1) or a cycle (rule 2).
        is_rule_1 = (directed[cause] & ~is_adjacent[effect]).any()
        is_rule_2 = (directed[effect] & directed[:, cause]).any()
        if is_collider or is_rule_1 or is_rule_2:
            return True
        # Rules 3 and 4 start from a neighbour of the cause with a directed path into the effect.
        others = np.flatnonzero(directed[effect])
        is_rule_3 = not is_adjacent[np.ix_(others, others)].all()
        is_rule_4 = (directed[others] & is_adjacent[cause] & ~is_adjacent[effect]).any()
        return bool(is_rule_3 or is_rule_4)

    n_directed = -1
    while n_directed < (n_directed := int(directed.sum())):
        for effect, cause in np.argwhere(parents & ~directed).tolist():
            directed[effect, cause] = is_compelled(effect, cause)
    return directed
