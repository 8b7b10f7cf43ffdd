"""The partial residuals of edges, and their means in bins of the cause."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.table import DISCRETE_KINDS
from rootscreen_plugin.numerics.glm import fit_logistic, regress_out
from rootscreen_plugin.results.display import format_display_pairs
from rootscreen_plugin.results.graph import EdgeFunction
from rootscreen_plugin.results.modelled_data import ModelledData
from rootscreen_plugin.results.network import Network

MIN_BIN_SIZE = 5
"""The fewest samples in a bin, so that no mean discloses the value of one sample."""
_MAX_BIN_COUNT = 10  # Deciles resolve a curve with five terms.
_MIN_PROBABILITY = 1e-3  # A working residual is the reciprocal of a fitted probability.


class Bins(NamedTuple):
    """Summaries of consecutive ranges of the cause. Each array has shape (n_bins,)."""

    sizes: Indices
    causes: Floats
    means: Floats
    std_errors: Floats


class PartialResiduals(NamedTuple):
    """The effect of an edge, without the contributions of its other causes and the covariates.

    Attributes
    ----------
    causes, values : ndarray of shape (n_rows,)
        The cause and the partial residual. In a logistic equation the latter is in log odds.
    sample_weight : ndarray of shape (n_rows,)
        The relative precision of each partial residual.
    centre : tuple of float
        The mean cause, and the partial residual at which the edge contributes 0.
    weight : float
    function : EdgeFunction or None
        The curve of a nonlinear edge.
    is_between_subjects : bool
        The rows are subject means, not samples.
    """

    causes: Floats
    values: Floats
    sample_weight: Floats
    centre: tuple[float, float]
    weight: float
    function: EdgeFunction | None
    is_between_subjects: bool

    def predict_at(self, causes: Floats) -> Floats:
        """Return the fitted function at `causes`."""
        centred = causes - self.centre[0]
        return self.centre[1] + _compute_contribution(centred, self.weight, self.function)

    def compute_bins(self) -> Bins:
        """Summarise quantile bins of the cause, each of at least `MIN_BIN_SIZE` rows."""
        order = np.argsort(self.causes)
        causes, weights = self.causes[order], self.sample_weight[order]
        starts, fitted = _find_bin_starts(causes), self.predict_at(causes)
        sizes, residuals = np.diff(starts, append=len(causes)), self.values[order] - fitted
        # Only the residuals are weighted: one sample could dominate a weighted mean of the cause.
        cause_sums, fitted_sums, totals, residual_sums = np.add.reduceat(
            [causes, fitted, weights, weights * residuals], starts, axis=1
        )
        if not starts.size:
            return Bins(sizes, totals, totals, totals)
        offsets = residual_sums / totals
        squares = np.add.reduceat((weights * (residuals - np.repeat(offsets, sizes))) ** 2, starts)
        std_errors = np.sqrt(squares * sizes / (sizes - 1)) / totals
        return Bins(sizes, cause_sums / sizes, fitted_sums / sizes + offsets, std_errors)


def _find_bin_starts(sorted_values: Floats) -> Indices:
    """Return the first index of each bin. Equal values share a bin."""
    n_rows = len(sorted_values)
    if n_rows < MIN_BIN_SIZE:
        return np.arange(0)
    candidates = 1 + np.flatnonzero(sorted_values[1:] != sorted_values[:-1])
    if len(candidates) >= _MAX_BIN_COUNT:
        quantiles = sorted_values[np.arange(1, _MAX_BIN_COUNT) * n_rows // _MAX_BIN_COUNT - 1]
        candidates = np.searchsorted(sorted_values, quantiles, side="right")
    starts = [0]
    for index in candidates.tolist():
        if min(index - starts[-1], n_rows - index) >= MIN_BIN_SIZE:
            starts.append(index)
    return np.array(starts)


def _compute_contribution(centred: Floats, weight: float, function: EdgeFunction | None) -> Floats:
    return weight * centred if function is None else function.evaluate_at(centred)


def list_edge_columns(network: Network, annotations: pd.DataFrame) -> pd.DataFrame:
    """Return the causal edges under display names, with the graph's columns `effect`, `cause`."""
    effects, causes = network.graph.get_edge_indices()
    edges = network.diagnostics.edges.assign(effect=effects, cause=causes)
    return format_display_pairs(edges, network.graph.names, annotations)


class ResidualModel:
    """The equations of `network` on its modelled data. `annotations` describes the columns."""

    def __init__(self, network: Network, annotations: pd.DataFrame) -> None:
        self._graph, self._data = network.graph, network.get_data()
        self._is_covariate = (annotations["role"] == "covariate").to_numpy()
        self._is_per_subject = annotations["per_subject"].to_numpy(bool)
        is_current = (annotations["lag"] == 0).to_numpy() & ~self._is_covariate
        self._is_logistic = annotations["kind"].isin(DISCRETE_KINDS).to_numpy() & is_current
        self._factors = annotations["factor"].to_numpy()
        self._latest: dict[tuple[int, bool], tuple[Floats, Floats, float]] = {}

    def describe_scale(self, column: int, scale: str, *, is_effect: bool = False) -> str:
        """Return the suffix of an axis label for `column`, whose annotation is `scale`."""
        if is_effect and self._is_logistic[column]:
            return " (log odds)"
        return " (log)" if scale == "log" else ""

    def compute_partial_residuals(self, effect: int, cause: int) -> PartialResiduals:
        """Return those of one edge. Consecutive calls for one `effect` share its residuals."""
        data, is_between = self._data, False
        if data.subject_means is not None and self._is_per_subject[[effect, cause]].any():
            data, is_between = data.subject_means, True
        rows: Indices | slice = slice(None)
        if data.intervention_mask is not None and not data.intervention_mask[:, effect].all():
            rows = np.flatnonzero(~data.intervention_mask[:, effect])
        if (effect, is_between) not in self._latest:
            self._latest = {(effect, is_between): self._fit_equation(data, effect, rows)}
        residuals, sample_weight, intercept = self._latest[effect, is_between]
        causes = _get_observed_column(data, cause)
        partial = PartialResiduals(
            causes[rows],
            residuals,
            sample_weight,
            (float(causes.mean()), intercept),
            float(self._graph.adjacency_matrix[effect, cause]),
            self._graph.functions.get((effect, cause)),
            is_between,
        )
        return partial._replace(values=residuals + partial.predict_at(partial.causes))

    def _sum_contributions(self, data: ModelledData, effect: int) -> Floats:
        total, graph = np.zeros(len(data.values)), self._graph
        for cause in np.flatnonzero(graph.structure.parents[effect]).tolist():
            total += _compute_contribution(
                data.values[:, cause] - data.values[:, cause].mean(),
                graph.adjacency_matrix[effect, cause],
                graph.functions.get((effect, cause)),
            )
        return total

    def _fit_equation(
        self, data: ModelledData, effect: int, rows: Indices | slice
    ) -> tuple[Floats, Floats, float]:
        """Return the residuals, their precisions and the intercept, given the edges' weights."""
        # Every equation adjusts for all covariates, also for those without an edge.
        covariates = data.values[:, self._is_covariate & ~self._graph.structure.parents[effect]]
        covariates = covariates[rows][:, np.ptp(covariates[rows], axis=0) > 0]
        covariates = covariates - covariates.mean(axis=0)
        if self._is_logistic[effect]:
            return self._fit_logistic_equation(data, effect, rows, covariates)
        residuals = (data.values[:, effect] - self._sum_contributions(data, effect))[rows]
        intercept = float(residuals.mean())
        residuals = residuals - intercept
        if covariates.size:
            residuals = regress_out(residuals[:, None], covariates)[:, 0]
        return residuals, np.ones(len(residuals)), intercept

    def _fit_logistic_equation(
        self, data: ModelledData, effect: int, rows: Indices | slice, covariates: Floats
    ) -> tuple[Floats, Floats, float]:
        """Use the working residuals of the level `effect` against the reference level."""
        factor, columns = self._factors[effect], [effect]
        if factor:
            is_level = self._is_logistic & (self._factors == factor)
            columns += [k for k in np.flatnonzero(is_level).tolist() if k != effect]
        levels = np.column_stack([_get_observed_column(data, k) for k in columns])[rows]
        offset = np.column_stack([self._sum_contributions(data, k) for k in columns])[rows]
        fitted = levels - fit_logistic(covariates, levels, offset).residuals
        level, reference = np.maximum([fitted[:, 0], 1 - fitted.sum(axis=1)], _MIN_PROBABILITY)
        residuals = levels[:, 0] / level - (1 - levels.sum(axis=1)) / reference
        intercept = float(np.mean(np.log(level / reference) - offset[:, 0]))
        return residuals, level * reference / (level + reference), intercept


def _get_observed_column(data: ModelledData, column: int) -> Floats:
    """Return a column of `data`, with its original levels if it is discrete."""
    if (slots := np.flatnonzero(data.observed_columns == column)).size:
        return data.observed_values[:, slots[0]]
    return data.values[:, column]
