"""Local search over the edges at binary and categorical variables.

The linear search orders the discrete variables first, where a linear model of their effects is
correct. Each of their edges is then reversed if that lowers the sum of the local scores.
"""

import numpy as np

from rootscreen_plugin.core.arrays import Mask, take_submatrix
from rootscreen_plugin.core.constraints import KnowledgeMasks
from rootscreen_plugin.core.paths import compute_ancestor_matrix, sort_topologically
from rootscreen_plugin.numerics.stepwise import select_parents_of_last
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.scores.equations import Equations
from rootscreen_plugin.scores.local import Parents, build_local_score, compute_parent_penalty
from rootscreen_plugin.search.parent_selection import select_parents_stepwise

_MAX_PASSES = 4  # Edges are rarely reversed after the second pass.
_MIN_COST_DECREASE = 0.1  # Two directions whose deviances differ by less are the same model.

type Move = dict[tuple[int, int], Parents]
"""New parent sets, keyed by (group, node)."""


class DiscreteSearch:
    """The node-level graphs of all groups, which keep a common causal order as edges change.

    Parameters
    ----------
    edges : ndarray of bool, shape (n_groups, n_columns, n_columns)
        The initial edges, indexed [group, effect, cause]. Edges from covariates are ignored.
    equations : list of Equations
        One for each group.
    knowledge : KnowledgeMasks
    workers : Workers
    """

    def __init__(
        self, edges: Mask, equations: list[Equations], knowledge: KnowledgeMasks, workers: Workers
    ) -> None:
        self._equations, self._knowledge = equations, knowledge
        self._layout = layout = equations[0].layout
        self._allowed = knowledge.allowed
        self._scores = [
            {k: build_local_score(group.get_data(k), k, workers) for k in set(layout.node_index)}
            for group in equations
        ]
        self._screening_cache: dict[tuple[int, int, Parents], Parents] = {}
        groups, effects, causes = np.nonzero(edges & ~layout.is_covariate)
        self._edges = np.zeros_like(edges)
        self._edges[groups, layout.node_index[effects], layout.node_index[causes]] = True
        self._ancestors = _compute_joint_ancestors(self._edges)

    @property
    def edges(self) -> Mask:
        """The current edges among the columns, indexed [group, effect, cause]."""
        nodes = self._layout.node_index
        return self._edges[:, nodes][:, :, nodes]

    def optimise_edges(self) -> None:
        """Select the parents of the discrete variables, and finally those of the endpoints."""
        layout = self._layout
        is_movable = layout.is_discrete & ~layout.is_endpoint
        for node in layout.get_nodes(is_movable):
            self._select_parents(node, is_movable & (layout.name_rank < layout.name_rank[node]))
        for _ in range(_MAX_PASSES):
            previous_edges = self._edges
            self._reverse_edges(is_movable)
            # Parents whose effects cancel had no edge while they were fitted as children.
            for node in layout.get_nodes(is_movable):
                self._select_parents(node, ~layout.is_external)
            if np.array_equal(self._edges, previous_edges):
                break
        for node in layout.get_nodes(layout.is_endpoint):
            is_excluded = layout.is_external | (layout.is_lagged & layout.is_per_subject[node])
            self._select_parents(node, ~is_excluded)

    def evaluate_reversal(self, effect: int, cause: int) -> tuple[float, Move]:
        """Return the change in cost from reversing an edge, and the move that reverses it.

        The discrete end's other edges on a path between the two ends are reversed with it. Each end
        of a reversed edge gets the other's parents as candidates, so that no dependence is lost.
        """
        union = np.asarray(self._edges.any(axis=0))
        is_between = self._ancestors[effect] & self._ancestors[:, cause]
        if self._layout.is_discrete[cause]:
            reversed_edges = [(int(k), cause) for k in np.flatnonzero(is_between & union[:, cause])]
        else:
            reversed_edges = [(effect, int(k)) for k in np.flatnonzero(is_between & union[effect])]
        is_required = any(self._knowledge.required_edges[edge] for edge in reversed_edges)
        if is_required or not self._allowed[cause, effect]:
            return np.inf, {}
        path_nodes = set(np.flatnonzero(is_between).tolist())
        candidates: Move = {}
        for group, group_edges in enumerate(self._edges):
            for child, parent in (edge for edge in reversed_edges if group_edges[edge]):
                shared = self._get_parents(group, child) | self._get_parents(group, parent)
                for key in (group, child), (group, parent):
                    current = candidates.get(key, self._get_parents(*key))
                    candidates[key] = current | (shared - path_nodes)
                candidates[group, child] -= {parent}
                candidates[group, parent] |= {child}
        move = {key: self._screen_parents(*key, nodes) for key, nodes in candidates.items()}
        change = sum(
            self._scores[group][node].compute_cost(parents)
            - self._scores[group][node].compute_cost(self._get_parents(group, node))
            for (group, node), parents in move.items()
        )
        return change, move

    def _select_parents(self, node: int, candidate_mask: Mask) -> None:
        """Reselect the parents of `node` in each group, among the candidates not below it."""
        candidate_mask = candidate_mask & ~self._ancestors[self._layout.node_index, node]
        candidates = np.flatnonzero(candidate_mask & self._allowed[node])
        is_required = self._knowledge.required_edges[node]
        required = frozenset(self._layout.get_nodes(candidate_mask & is_required).tolist())
        move = {}
        for group, scores in enumerate(self._scores):
            initial = self._get_parents(group, node)
            kept = required | {k for k in initial if is_required[k]}
            move[group, node] = select_parents_stepwise(scores[node], candidates, initial, kept)
        self._apply_move(move)

    def _screen_parents(self, group: int, node: int, candidates: Parents) -> Parents:
        """Return the `candidates` that a linear model selects, which is faster than the score."""
        key = group, node, candidates
        if key not in self._screening_cache:
            data, layout = self._equations[group].samples, self._layout
            columns = layout.get_columns(k for k in candidates if self._allowed[node, k])
            sample_size = int(data.effective_sample_size)
            penalty = compute_parent_penalty(1, len(layout.node_index))
            is_kept = self._knowledge.required_edges[node, columns]
            for response in layout.get_columns([node]):
                correlations = take_submatrix(data.correlations, np.append(columns, response))
                is_kept |= select_parents_of_last(correlations, sample_size, penalty)
            self._screening_cache[key] = frozenset(layout.node_index[columns[is_kept]].tolist())
        return self._screening_cache[key]

    def _reverse_edges(self, node_mask: Mask) -> None:
        """Reverse each edge at the masked nodes that lowers the cost, largest decrease first."""
        edges = np.argwhere(self._edges.any(axis=0) & (node_mask[:, None] | node_mask))
        changes = np.array([self.evaluate_reversal(*edge)[0] for edge in edges])
        n_improving = np.count_nonzero(changes < -_MIN_COST_DECREASE)
        for effect, cause in edges[np.argsort(changes)[:n_improving]]:
            if self._edges[:, effect, cause].any():
                change, move = self.evaluate_reversal(effect, cause)
                if change < -_MIN_COST_DECREASE:
                    self._apply_move(move)

    def _apply_move(self, move: Move) -> None:
        """Apply `move`, unless it creates a forbidden path."""
        if all(parents == self._get_parents(*key) for key, parents in move.items()):
            return
        edges = self._edges.copy()
        for (group, node), parents in move.items():
            edges[group, node] = False
            edges[group, node, list(parents)] = True
        ancestors = _compute_joint_ancestors(edges)
        if not (ancestors & ~self._ancestors & self._knowledge.forbidden_paths).any():
            self._edges, self._ancestors = edges, ancestors

    def _get_parents(self, group: int, node: int) -> Parents:
        return frozenset(np.flatnonzero(self._edges[group, node]).tolist())


def _compute_joint_ancestors(edges: Mask) -> Mask:
    """Return the reflexive [descendant, ancestor] matrix of the union of the groups' graphs."""
    union = np.asarray(edges.any(axis=0))
    ancestors = compute_ancestor_matrix(union, sort_topologically(union))
    return ancestors | np.eye(len(union), dtype=bool)
