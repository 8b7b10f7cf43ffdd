"""Graph structure, apart from parameters."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rootscreen_plugin.core.arrays import Array, Floats, Mask


@dataclass(frozen=True, eq=False)
class MixedGraph:
    """The edges among a set of variables. Each mask is indexed [effect, cause].

    Attributes
    ----------
    directed : ndarray of bool, shape (n_variables, n_variables)
        Causal edges.
    undirected : ndarray of bool, shape (n_variables, n_variables)
        Causal edges of unknown direction, each stored once, in its likelier direction. They are
        disjoint from `directed`, and the union of both is acyclic.
    bidirected : ndarray of bool, shape (n_variables, n_variables)
        Pairs with a latent common cause. It is symmetric, and may overlap the other masks.
    """

    directed: Mask
    undirected: Mask
    bidirected: Mask

    @classmethod
    def from_parents(cls, parents: Mask) -> Self:
        """Create a graph whose edges are all directed."""
        empty = np.broadcast_to(False, parents.shape)
        return cls(parents, empty, empty)

    @cached_property
    def parents(self) -> Mask:
        """The regressors of each variable: directed and undirected edges."""
        return self.directed | self.undirected


class LinearModel(NamedTuple):
    """A directed acyclic graph with its linear coefficients, indexed [effect, cause]."""

    parents: Mask
    coefficients: Floats


class Mark(IntEnum):
    """One end of an edge. a → b has a TAIL at a and an ARROW at b; a - b has two TAILs."""

    NONE = 0
    TAIL = 1
    ARROW = 2
    UNKNOWN = 3


class MarkedGraph(NamedTuple):
    """A host's graph in the form that plugins exchange.

    Attributes
    ----------
    names : list of str
    marks : ndarray of shape (n_variables, n_variables)
        [i, j] is the `Mark` at i's end of the edge between i and j.
    weights : ndarray of shape (n_variables, n_variables), optional
        The coefficients, indexed [effect, cause].
    bidirected : ndarray of bool, shape (n_variables, n_variables), optional
        The pairs that have a bidirected edge beside the edge in `marks`.
    """

    names: list[str]
    marks: Array
    weights: Floats | None = None
    bidirected: Mask | None = None


class LatentModel(NamedTuple):
    """The Gaussian graph under which latent values were drawn. Arrays follow `names`."""

    names: list[str]
    """In causal order."""
    coefficients: Floats
    """[effect, cause]: between logs of abundances and z-scores of other variables."""
    variances: Floats
    """Of the residuals."""
