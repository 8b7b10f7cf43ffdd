"""The graphs of bootstrap resamples, kept as edge lists, and their summaries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.graph import MixedGraph
from rootscreen_plugin.core.memory import require_memory
from rootscreen_plugin.core.messages import Note
from rootscreen_plugin.results.graph import CausalGraph

_QUANTILES = (0.025, 0.5, 0.975)
_MAX_BATCH_CELLS = 4_000_000


class Resample(NamedTuple):
    """A graph as a causal order and parallel arrays with one entry per edge."""

    order: Indices
    effects: Indices
    causes: Indices
    weights: Floats

    @classmethod
    def from_graph(cls, graph: CausalGraph) -> "Resample":
        """Extract the edge list of `graph`."""
        effects, causes = graph.get_edge_indices()
        return cls(np.array(graph.order), effects, causes, graph.adjacency_matrix[effects, causes])

    def to_graph(self, names: list[str], notes: Sequence[Note] = ()) -> CausalGraph:
        """Expand the edge list into dense matrices."""
        matrix = np.zeros((len(names), len(names)))
        matrix[self.effects, self.causes] = self.weights
        parents = np.zeros(matrix.shape, bool)
        parents[self.effects, self.causes] = True
        return CausalGraph(
            names, MixedGraph.from_parents(parents), matrix, self.order.tolist(), notes
        )


@dataclass(frozen=True, eq=False)
class BootstrapResult:
    """The graphs of resamples. Only the two attributes that end in `_` are dense."""

    names: list[str]
    resamples: list[Resample]

    def graphs(self) -> Iterator[CausalGraph]:
        """Yield the graph of each resample."""
        return (resample.to_graph(self.names) for resample in self.resamples)

    @cached_property
    def adjacency_matrices_(self) -> Floats:
        """Of shape (n_resamples, n_variables, n_variables), indexed as in lingam."""
        return self._stack_matrices(graph.adjacency_matrix for graph in self.graphs())

    @cached_property
    def total_effects_(self) -> Floats:
        """Of shape (n_resamples, n_variables, n_variables), indexed as in lingam."""
        return self._stack_matrices(graph.total_effects() for graph in self.graphs())

    def edges(self, pairs: pd.DataFrame | None = None) -> pd.DataFrame:
        """Return every edge of any resample, most stable first, or add the columns to `pairs`.

        `presence` is the fraction of resamples that join the two variables either way, and
        `direction` the fraction of those that point from source to target. `weight_low`,
        `weight_median` and `weight_high` give the 95% interval among those.
        """
        n_variables, index = len(self.names), pd.Index(self.names)
        keys = np.concatenate([r.causes * n_variables + r.effects for r in self.resamples])
        weights = pd.Series(np.concatenate([r.weights for r in self.resamples])).groupby(keys)
        edge_counts = weights.size()
        if pairs is None:
            causes, effects = np.divmod(edge_counts.index.to_numpy(np.int64), n_variables)
            all_pairs = pd.DataFrame({"source": index[causes], "target": index[effects]})
            return self.edges(all_pairs).sort_values(
                ["presence", "direction"], ascending=False, ignore_index=True
            )
        causes, effects = (
            np.asarray(index.get_indexer(pd.Index(pairs[end]))) for end in ("source", "target")
        )
        if (causes < 0).any() or (effects < 0).any():
            raise ValueError("pairs names variables that the bootstrap does not have.")
        pair_keys = causes * n_variables + effects
        forward = edge_counts.reindex(pair_keys, fill_value=0).to_numpy()
        n_joined = (
            forward + edge_counts.reindex(effects * n_variables + causes, fill_value=0).to_numpy()
        )
        low, median, high = (weights.quantile(q).reindex(pair_keys).to_numpy() for q in _QUANTILES)
        return pairs.assign(
            presence=n_joined / len(self.resamples),
            direction=forward / np.where(n_joined, n_joined, np.nan),
            weight_low=low,
            weight_median=median,
            weight_high=high,
        )

    def root_frequency(self) -> "pd.Series[float]":
        """Return the fraction of resamples in which each variable has no parent."""
        n_with_parents = np.bincount(
            np.concatenate([np.unique(r.effects) for r in self.resamples]),
            minlength=len(self.names),
        )
        return pd.Series(
            1 - n_with_parents / len(self.resamples), self.names, name="root_frequency"
        )

    def total_effects(self, min_frequency: float = 0.5) -> pd.DataFrame:
        """Return the pairs that a path joins in at least this fraction of resamples.

        `effect_low`, `effect_median` and `effect_high` give the 95% interval over all resamples,
        counting those without a path as 0.
        """
        n_variables, names = len(self.names), np.array(self.names, object)
        frequency = sum(graph.total_effects() != 0 for graph in self.graphs()) / np.float64(
            len(self.resamples)
        )
        causes, effects = np.nonzero(np.transpose((frequency > 0) & (frequency >= min_frequency)))
        interval = np.empty((len(_QUANTILES), len(causes)))
        step = max(n_variables, _MAX_BATCH_CELLS // len(self.resamples))
        for part in (slice(start, start + step) for start in range(0, len(causes), step)):
            sources, column = np.unique(causes[part], return_inverse=True)
            draws = [graph.total_effects(sources)[effects[part], column] for graph in self.graphs()]
            interval[:, part] = np.quantile(draws, _QUANTILES, axis=0)
        return pd.DataFrame(
            {
                "source": names[causes],
                "target": names[effects],
                "frequency": np.asarray(frequency)[effects, causes],
                **dict(zip(("effect_low", "effect_median", "effect_high"), interval, strict=True)),
            }
        )

    def _stack_matrices(self, matrices: Iterator[Floats]) -> Floats:
        n_variables = len(self.names)
        require_dense_memory(len(self.resamples), n_variables)
        return np.fromiter(
            matrices, np.dtype((float, (n_variables, n_variables))), len(self.resamples)
        )


def require_dense_memory(n_matrices: int, n_variables: int) -> None:
    """Raise MemoryError if this many dense adjacency matrices exceed the available memory."""
    require_memory(
        8 * n_matrices * n_variables**2,
        f"Holding {n_matrices:,} dense matrices of {n_variables:,} variables",
        "The edges() and total_effects() of RootScreenLiNGAM.bootstrap need far less.",
    )
