"""A fitted graph: names, structure and coefficients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.graph import MixedGraph
from rootscreen_plugin.core.messages import Note
from rootscreen_plugin.results.summary import FitSummary

if TYPE_CHECKING:
    import networkx as nx


class EdgeFunction(NamedTuple):
    """The additive contribution of a cause to its effect, as a piecewise linear function.

    Attributes
    ----------
    knots : ndarray of shape (n_knots,)
        Increasing values of the cause minus its mean, on the fitted scale.
    values : ndarray of shape (n_knots,)
        The contribution at each knot, in the units of the effect, with mean 0 over the samples.
    """

    knots: Floats
    values: Floats

    def evaluate_at(self, centred_cause: Floats) -> Floats:
        """Interpolate between the knots. Beyond them the function is constant."""
        return np.asarray(np.interp(centred_cause, self.knots, self.values))

    def compute_slopes(self, centred_cause: Floats) -> Floats:
        """Return the derivative, interpolated between its values at the knots."""
        gradient = np.gradient(self.values, self.knots)
        return np.asarray(np.interp(centred_cause, self.knots, gradient))


@dataclass(frozen=True, eq=False)
class CausalGraph:
    """Named variables, the edges among them, and the edges' coefficients.

    Attributes
    ----------
    names : list of str
    structure : MixedGraph
        Which edges exist. A coefficient of 0 does not remove an edge.
    adjacency_matrix : ndarray of shape (n_variables, n_variables)
        The coefficients in the units of the data, indexed [effect, cause].
    order : list of int
        A causal order.
    notes : sequence of Note
    summary : FitSummary or None
        The corrections that the fit applied.
    functions : mapping of (effect, cause) to EdgeFunction
        The nonlinear edges. Their entry in `adjacency_matrix` is the mean slope.
    """

    names: list[str]
    structure: MixedGraph
    adjacency_matrix: Floats
    order: list[int]
    notes: Sequence[Note] = ()
    summary: FitSummary | None = None
    functions: Mapping[tuple[int, int], EdgeFunction] = field(default_factory=dict)

    @classmethod
    def from_matrix(cls, names: list[str], matrix: Floats, order: list[int]) -> Self:
        """Create a graph from lingam's form, in which each non-zero coefficient is an edge."""
        return cls(names, MixedGraph.from_parents(matrix != 0), matrix, order)

    @property
    def roots(self) -> list[int]:
        """The indices of the variables without parents."""
        return [int(k) for k in np.flatnonzero(~self.structure.parents.any(axis=1))]

    def get_edge_indices(self) -> tuple[Indices, Indices]:
        """Return the effects and the causes of the edges, in the row order of `edges`."""
        causes, effects = np.nonzero(self.structure.parents.T)
        return effects, causes

    def get_curve_mask(self) -> Mask:
        """Mark the nonlinear edges, indexed [effect, cause]."""
        mask = np.zeros(self.adjacency_matrix.shape, bool)
        for edge in self.functions:
            mask[edge] = True
        return mask

    def edges(self) -> pd.DataFrame:
        """Return one row per edge, with the columns source, target and weight."""
        effects, causes = self.get_edge_indices()
        names = np.array(self.names, object)
        weights = self.adjacency_matrix[effects, causes]
        return pd.DataFrame({"source": names[causes], "target": names[effects], "weight": weights})

    def to_networkx(self) -> "nx.DiGraph[str]":
        """Return a graph whose edges point from cause to effect and carry `weight`."""
        import networkx as nx

        network: nx.DiGraph[str] = nx.DiGraph()
        network.add_nodes_from(self.names)
        network.add_weighted_edges_from(self.edges().itertuples(index=False, name=None))
        return network

    def total_effects(self, causes: Indices | None = None) -> Floats:
        """Return (I - B)⁻¹ - I: the products of coefficients, summed over all paths.

        Parameters
        ----------
        causes : ndarray of shape (n_causes,), optional
            The columns to compute. By default, all.

        Returns
        -------
        ndarray of shape (n_variables, n_causes)
        """
        order = np.array(self.order, np.int64)
        direct = self.adjacency_matrix[order]
        total = solve_triangular(
            -direct[:, order],
            direct if causes is None else direct[:, causes],
            lower=True,
            unit_diagonal=True,
            check_finite=False,
        )
        return np.asarray(total[np.argsort(order)])
