"""The network that is reported for one group of samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Mask
from rootscreen_plugin.results.diagnostics import Diagnostics
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.results.modelled_data import ModelledData
from rootscreen_plugin.results.resamples import BootstrapResult

MIN_DIRECTION_SUPPORT = 0.9
"""The direction support, or direction frequency, at which an edge is directed."""
_MIN_PRESENCE_FOR_DIRECTION = 0.25
"""The fraction of resamples that must have an edge for their agreement to direct it."""
_MIN_RESAMPLES_FOR_DIRECTION = 5
"""Their minimum number, unless they are half of all. Five agree by chance once in 16 times."""


@dataclass(frozen=True, eq=False)
class Network:
    """A graph with its statistics.

    Attributes
    ----------
    group : str
        The level of the group, or "" without groups.
    graph : CausalGraph
    diagnostics : Diagnostics
    bootstrap : BootstrapResult or None
        The graphs of the resamples.
    false_link_share : float or None
        The estimated fraction of false edges, if there are resamples.
    data : ModelledData or None
        The data that the fit used. Results of formats 1 and 2 have none.
    """

    group: str
    graph: CausalGraph
    diagnostics: Diagnostics
    bootstrap: BootstrapResult | None = None
    false_link_share: float | None = None
    data: ModelledData | None = None

    def get_data(self) -> ModelledData:
        """Return `data`, or raise ValueError if the result was saved without it."""
        if self.data is None:
            raise ValueError(
                "This result was saved in format 1 or 2, which does not hold the modelled data. "
                "To get them, refit the table."
            )
        return self.data

    def edges(self, *, is_discrete: Mask | None = None) -> pd.DataFrame:
        """Return the causal edges, in the row order of `graph.edges`, and then the bidirected ones.

        Parameters
        ----------
        is_discrete : ndarray of bool, shape (n_variables,), optional
            Resamples agree on the direction at a discrete variable even where the data do not
            identify it, as each search starts the same way. These edges need direction support.
        """
        edges = self._assign_directed(is_discrete)
        if "scale_dependent" in edges:
            edges["directed"] &= ~edges.pop("scale_dependent")
        pairs = zip(*self.graph.get_edge_indices(), strict=True)
        edges = edges.assign(
            edge_type=np.where(edges["directed"], "directed", "undirected"),
            nonlinear=np.array([pair in self.graph.functions for pair in pairs], bool),
        )
        bidirected = self.diagnostics.bidirected
        if bidirected.empty:
            return edges
        bidirected = bidirected.assign(directed=False, edge_type="bidirected", nonlinear=False)
        return pd.concat([edges, bidirected], ignore_index=True)

    def _assign_directed(self, is_discrete: Mask | None) -> pd.DataFrame:
        stored = self.diagnostics.edges
        edges = stored.drop(columns="direction_known", errors="ignore")
        is_supported = edges["direction_support"] >= MIN_DIRECTION_SUPPORT
        if self.bootstrap is None:
            return edges.assign(directed=is_supported)
        # Formats 1 and 2 store no interval. Theirs is the range of the resamples with the edge.
        interval = edges.filter(["weight_low", "weight_high"])
        edges = self.bootstrap.edges(edges.drop(columns=interval.columns))
        edges[interval.columns] = interval
        has_quorum = edges["presence"] >= _MIN_PRESENCE_FOR_DIRECTION
        is_continuous = np.ones(len(edges), bool)
        if is_discrete is not None:
            effects, causes = self.graph.get_edge_indices()
            is_continuous = ~(is_discrete[effects] | is_discrete[causes])
        is_consistent = edges["direction"] >= MIN_DIRECTION_SUPPORT
        if "direction_known" not in stored:  # Formats 1 and 2 keep the arrows they were saved with.
            return edges.assign(
                directed=is_consistent & (has_quorum & is_continuous | is_supported)
            )
        n_resamples, is_known = len(self.bootstrap.resamples), stored["direction_known"]
        has_quorum &= edges["presence"] >= min(_MIN_RESAMPLES_FOR_DIRECTION / n_resamples, 0.5)
        return edges.assign(
            direction=edges["direction"].where(has_quorum | is_known),
            directed=is_known | is_consistent & has_quorum & (is_continuous | is_supported),
        )
