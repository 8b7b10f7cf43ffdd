"""Prior knowledge as masks, and the constraints that it puts on a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from rootscreen_plugin.core.arrays import Floats, Indices, Mask, take_submatrix
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.paths import compute_ancestor_matrix, sort_topologically


@dataclass(frozen=True)
class Constraints:
    """What a search must obey. Every matrix is indexed [effect, cause].

    Attributes
    ----------
    allowed : ndarray of bool, shape (n_variables, n_variables)
        The edges that may exist.
    required : ndarray of bool, shape (n_variables, n_variables)
        The edges that must exist.
    after : ndarray of bool, shape (n_variables, n_variables)
        The effect must come later in the order than the cause. It is acyclic.
    soft_constraints : ndarray of shape (n_variables, n_variables) or None
        lingam's prior knowledge matrix, with NaN for unknown, if it is applied softly.
    """

    allowed: Mask
    required: Mask
    after: Mask
    soft_constraints: Floats | None = None

    @classmethod
    def create_empty(cls, n_variables: int) -> Self:
        """Create constraints that allow every acyclic graph."""
        empty = np.zeros((n_variables, n_variables), bool)
        return cls(~np.eye(n_variables, dtype=bool), empty, empty)

    @property
    def modelled(self) -> Mask:
        """The variables that may have parents. The others are exogenous, and may be dependent."""
        return np.asarray(self.allowed.any(axis=1))

    def enforce_precedence(self, order: Indices) -> Indices:
        """Return `order` with each variable delayed until those that it must follow."""
        return np.asarray(order[sort_topologically(take_submatrix(self.after, order))])

    def select_variables(self, variables: Indices) -> "Constraints":
        """Return the constraints among `variables`, in that order."""
        soft = self.soft_constraints
        return Constraints(
            take_submatrix(self.allowed, variables),
            take_submatrix(self.required, variables),
            take_submatrix(self.after, variables),
            None if soft is None else take_submatrix(soft, variables),
        )


@dataclass(frozen=True)
class KnowledgeMasks:
    """Prior knowledge as masks indexed [effect, cause]. A required edge is also a required path."""

    required_paths: Mask
    forbidden_paths: Mask
    required_edges: Mask
    forbidden_edges: Mask
    is_soft: bool = False

    @property
    def allowed(self) -> Mask:
        """The edges that may exist."""
        self_loops = np.eye(len(self.required_paths), dtype=bool)
        return np.asarray(~(self.forbidden_paths | self.forbidden_edges | self_loops))

    def to_lingam_matrix(self) -> Indices:
        """Return lingam's form, which cannot distinguish forbidden edges from forbidden paths."""
        forbidden = self.forbidden_paths | self.forbidden_edges
        return np.select([forbidden, self.required_paths], [0, 1], -1)

    def build_constraints(self, order_forbidden_paths: bool) -> Constraints:
        """Derive the constraints of a search.

        "No path from a to b" always holds if b precedes a, and lingam imposes that order. But
        several such precedences together can exclude the true graph. So unless
        `order_forbidden_paths` is set, only those are imposed that every valid graph satisfies.
        """
        allowed = self.allowed
        after = self.required_edges | (allowed & ~_find_cycle_pairs(allowed))
        if not self.is_soft:
            after |= self.required_paths
        if order_forbidden_paths:
            preferred = after | (self.forbidden_paths.T & ~self.forbidden_paths)
            after |= preferred & ~_find_cycle_pairs(preferred)
        soft = np.select([self.forbidden_paths, self.required_paths], [0.0, 1.0], np.nan)
        return Constraints(allowed, self.required_edges, after, soft if self.is_soft else None)

    def check_consistency(self, names: Sequence[str]) -> None:
        """Raise ValueError if no graph satisfies the knowledge."""
        paths = self.required_paths
        is_cyclic = (paths & _find_cycle_pairs(paths)).any(axis=1)
        if is_cyclic.any():
            members = format_list(names[k] for k in np.flatnonzero(is_cyclic).tolist())
            raise ValueError(f"The prior knowledge requires paths in a cycle through {members}.")
        implied = compute_ancestor_matrix(paths, sort_topologically(paths))
        conflicts = (implied & self.forbidden_paths) | (self.required_edges & self.forbidden_edges)
        if conflicts.any():
            raise ValueError(
                f"The prior knowledge both requires and forbids {format_edges(conflicts, names)}."
            )


def format_edges(edges: Mask, names: Sequence[str], symbol: str = "->") -> str:
    """List the `edges`, indexed [effect, cause], for a message."""
    return format_list(
        f"{names[cause]} {symbol} {names[effect]}" for effect, cause in np.argwhere(edges)
    )


def _find_cycle_pairs(edges: Mask) -> Mask:
    """Mark the pairs that are in one strongly connected component."""
    component = connected_components(csr_array(edges), connection="strong")[1]
    return np.asarray(component[:, None] == component)
