"""Stability selection: from the graphs of many resamples to one acyclic graph."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from rootscreen_plugin.core.arrays import Floats, Indices, Mask, take_submatrix
from rootscreen_plugin.core.constraints import KnowledgeMasks
from rootscreen_plugin.core.graph import MixedGraph
from rootscreen_plugin.core.paths import sort_depth_first
from rootscreen_plugin.core.table import Table, format_lag_suffix
from rootscreen_plugin.discovery.greedy_edges import add_edges_greedily
from rootscreen_plugin.inference.diagnostics import regress_on_parents
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.results.resamples import Resample
from rootscreen_plugin.scores.equations import ColumnLayout
from rootscreen_plugin.search.dataset import StandardisedGroup

MIN_SELECTION_FREQUENCY = 0.65
"""The selection frequency at which a skeleton edge is reported without other evidence.

On tables with known graphs, errors rise below it. Above it, cohorts of a hundred lose many edges.
It is a whole number of resamples at every stage, so the threshold stays fixed as more are added.
"""
# An edge is also reported if its frequencies among the subsamples and among the fits of all rows
# sum to this. On simulated reads, nine in ten of the edges just above it are true.
MIN_FREQUENCY_SUM = 0.89
# Of the full fits' vote on a direction. They have more rows than subsamples, but repeat each other.
_FULL_FIT_WEIGHT = 0.5
# The false fractions of the stable edges into a variable that fails the model's checks: on the
# median table with a known graph, and on simulations with hidden causes.
_MISFIT_FALSE_RATE, _CONFOUNDED_FALSE_RATE = 0.2, 0.12


class EdgeVotes(NamedTuple):
    """The skeleton edges of several graphs, each in its majority direction.

    Each field has shape (n_edges,).
    """

    pair_keys: Indices
    """An identifier of the pair of variables that does not depend on the direction."""
    effects: Indices
    causes: Indices
    selection_frequency: Floats
    """The fraction of the graphs that have the edge in either direction."""
    direction_frequency: Floats
    """The fraction of those that have it in this direction."""
    first_graph: Indices
    """The index of the first graph that has the edge."""
    coefficients: Floats
    """The mean over the graphs that have it in this direction."""

    @property
    def direction_margin(self) -> Floats:
        """The net fraction of the graphs in which the higher index is the effect."""
        sign = np.sign(self.effects - self.causes)
        return np.asarray(sign * self.selection_frequency * (2 * self.direction_frequency - 1))

    def look_up(self, values: Floats | Indices, pair_keys: Indices) -> Floats:
        """Return the entry of `values` for each of `pair_keys`, or 0 if no graph has the pair."""
        return pd.Series(values, self.pair_keys).reindex(pair_keys, fill_value=0).to_numpy()

    def select_edges(self, selection: Mask | Indices) -> "EdgeVotes":
        return EdgeVotes._make(np.asarray(field)[selection] for field in self)


def count_edge_votes(graphs: list[Resample]) -> EdgeVotes:
    """Count each skeleton edge. If its directions tie, the first graph that has it decides."""
    effects = np.concatenate([graph.effects for graph in graphs])
    causes = np.concatenate([graph.causes for graph in graphs])
    coefficients = np.concatenate([graph.weights for graph in graphs])
    graph_indices = np.repeat(np.arange(len(graphs)), [len(graph.effects) for graph in graphs])
    keys = np.minimum(effects, causes) * len(graphs[0].order) + np.maximum(effects, causes)
    pair_keys, first, pair_indices, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    matches_first = effects == effects[first][pair_indices]
    n_matching = np.bincount(pair_indices, matches_first, len(pair_keys))
    is_reversed = 2 * n_matching < counts
    is_majority = matches_first != is_reversed[pair_indices]
    n_majority = np.maximum(n_matching, counts - n_matching)
    coefficient_sums = np.bincount(pair_indices, is_majority * coefficients, len(pair_keys))
    return EdgeVotes(
        pair_keys=pair_keys,
        effects=np.where(is_reversed, causes[first], effects[first]),
        causes=np.where(is_reversed, effects[first], causes[first]),
        selection_frequency=counts / len(graphs),
        direction_frequency=n_majority / counts,
        first_graph=graph_indices[first],
        coefficients=coefficient_sums / n_majority,
    )


def count_confirming_votes(full_fits: list[Resample], is_misspecified: Mask) -> EdgeVotes:
    """Count the edges of the fits of all rows, except those at misspecified variables."""
    votes = count_edge_votes(full_fits)
    return votes.select_edges(~is_misspecified[votes.effects] & ~is_misspecified[votes.causes])


def _compute_thresholds(confirming: EdgeVotes, pair_keys: Indices) -> Floats:
    """Return the selection frequency among the subsamples that each of `pair_keys` needs."""
    support = confirming.look_up(confirming.selection_frequency, pair_keys)
    return np.minimum(MIN_FREQUENCY_SUM - support, MIN_SELECTION_FREQUENCY)


def select_stable_edges(votes: EdgeVotes, confirming: EdgeVotes) -> EdgeVotes:
    """Return the edges that the subsamples' `votes` and the full fits support together.

    A confirmed edge may be in no subsample: a hub's many parents can be too weak for any of them.
    """
    keys = confirming.pair_keys
    margins = votes.look_up(votes.direction_margin, keys)
    margins = margins + _FULL_FIT_WEIGHT * confirming.direction_margin
    # The full fits supply the edges that the subsamples lack, or direct the other way.
    is_supplied = margins * votes.look_up(np.sign(votes.effects - votes.causes), keys) <= 0
    supplied = confirming._replace(
        selection_frequency=votes.look_up(votes.selection_frequency, keys)
    ).select_edges(is_supplied)
    others = votes.select_edges(~np.isin(votes.pair_keys, supplied.pair_keys))
    merged = EdgeVotes._make(map(np.concatenate, zip(others, supplied, strict=True)))
    thresholds = _compute_thresholds(confirming, merged.pair_keys)
    return merged.select_edges(merged.selection_frequency >= thresholds)


def estimate_undecided_fraction(votes: EdgeVotes, confirming: EdgeVotes, n_resamples: int) -> float:
    """Return the expected number of decisions that more resamples would change, per stable edge."""
    thresholds = _compute_thresholds(confirming, votes.pair_keys)
    frequency = votes.selection_frequency
    std_error = np.sqrt(frequency * (1 - frequency) / n_resamples)
    with np.errstate(divide="ignore"):
        n_undecided = ndtr(-np.abs(frequency - thresholds) / std_error)[thresholds > 0].sum()
    return float(n_undecided / max(len(select_stable_edges(votes, confirming).pair_keys), 1))


def find_counted_edges(table: Table, effects: Indices, causes: Indices) -> Mask:
    """Mark the edges in the count that users see.

    It omits a variable's edges from its own lags, and has one edge for all levels of a variable.
    """
    nodes = ColumnLayout(table).node_index
    names = np.array([v.name.removesuffix(format_lag_suffix(v.lag)) for v in table.variables])
    is_first_level = (nodes[effects] == effects) & (nodes[causes] == causes)
    return np.asarray(is_first_level & (names[effects] != names[causes]))


def estimate_false_edge_rate(
    votes: EdgeVotes, table: Table, is_misfit: Mask, is_confounded: Mask
) -> float:
    """Return the expected fraction of false edges among the counted edges.

    An edge is false by chance if two subsamples would both miss it. An edge into a variable in
    either mask, of shape (n_variables,), can also repeat for the wrong reason.
    """
    votes = votes.select_edges(find_counted_edges(table, votes.effects, votes.causes))
    chance = (1 - votes.selection_frequency) ** 2
    risks = np.maximum(_MISFIT_FALSE_RATE * is_misfit, _CONFOUNDED_FALSE_RATE * is_confounded)
    rates = chance + (1 - chance) * risks[votes.effects]
    return float(rates.mean()) if rates.size else 0.0


def select_acyclic_edges(
    votes: EdgeVotes, names: list[str], knowledge: KnowledgeMasks | None
) -> Mask:
    """Return the mask [effect, cause] of the edges added by priority without closing a cycle."""
    priority = votes.selection_frequency * votes.direction_frequency
    if knowledge is not None:
        priority += knowledge.required_edges[votes.effects, votes.causes]
    name_rank = np.argsort(np.argsort(names))
    tie_breakers = name_rank[votes.effects], name_rank[votes.causes], votes.first_graph
    ranking = np.lexsort([*tie_breakers, -priority])
    return add_edges_greedily(votes.effects[ranking], votes.causes[ranking], len(names))


def find_consensus_order(parents: Mask, resamples: list[Resample]) -> Indices:
    """Return a causal order of `parents` that otherwise follows the mean rank in `resamples`."""
    rank_sums = sum(np.argsort(resample.order) for resample in resamples)
    preferred = np.argsort(rank_sums, kind="stable")
    return preferred[sort_depth_first(take_submatrix(parents, preferred))]


def refit_graph(
    graph: CausalGraph, votes: EdgeVotes, order: Indices, data: StandardisedGroup, workers: Workers
) -> CausalGraph:
    """Replace the edges of `graph` with `votes`, and fit them to `data` by least squares.

    An edge at a column that is constant in `data` keeps its mean coefficient from the resamples.
    """
    is_fitted = (data.std[votes.effects] > 0) & (data.std[votes.causes] > 0)
    parents = np.zeros(graph.adjacency_matrix.shape, bool)
    parents[votes.effects, votes.causes] = is_fitted
    fit = regress_on_parents(data, parents, order, data.values.shape[1], workers)
    matrix = take_submatrix(fit.coefficients, np.argsort(order))
    parents &= matrix != 0  # `fit_least_squares` reports a dropped, collinear parent as 0.
    matrix *= data.std[:, None]
    matrix /= np.where(data.std > 0, data.std, np.inf)
    unfitted = votes.select_edges(~is_fitted)
    parents[unfitted.effects, unfitted.causes] = True
    matrix[unfitted.effects, unfitted.causes] = unfitted.coefficients
    structure = MixedGraph.from_parents(parents)
    return replace(graph, structure=structure, adjacency_matrix=matrix, order=order.tolist())


def scale_deviations(resamples: list[Resample], factor: float) -> list[Resample]:
    """Multiply the deviation of each coefficient from its edge's mean by `factor`."""
    n_variables = len(resamples[0].order)
    keys = np.concatenate([graph.effects * n_variables + graph.causes for graph in resamples])
    coefficients = pd.Series(np.concatenate([graph.weights for graph in resamples]))
    coefficients += (factor - 1) * (coefficients - coefficients.groupby(keys).transform("mean"))
    boundaries = np.cumsum([len(graph.weights) for graph in resamples])[:-1]
    parts = np.split(coefficients.to_numpy(), boundaries)
    return [graph._replace(weights=part) for graph, part in zip(resamples, parts, strict=True)]
