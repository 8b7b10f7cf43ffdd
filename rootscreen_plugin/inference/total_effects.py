"""Total effects and predicted changes in a network, with their intervals."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.inference.effect_bounds import CoefficientUncertainty, GraphAmbiguity
from rootscreen_plugin.inference.structural_model import StructuralModel
from rootscreen_plugin.results.network import Network

_MAX_RESAMPLES = 60  # More change the limits little, and the cost is proportional.
# Each limit ignores this fraction of the resamples. A subsample has half the data, so its graph
# varies more than that of a new study would, and 2.5% would be conservative.
_TRIMMED_FRACTION = 0.05
_MAX_BATCH_CELLS = 4_000_000


class Effects(NamedTuple):
    """Changes in the mean of each column. Each field is indexed [lag, column, query]."""

    estimate: Floats
    """Under the reported graph, with each undirected edge in its likelier direction. It is NaN
    beyond a discrete variable if the result has no modelled data."""
    ci_low: Floats
    ci_high: Floats
    range_low: Floats
    range_high: Floats
    """The range of the estimate over the readings of the undirected and bidirected edges."""
    has_path: Mask
    frequency: Floats
    """The fraction of the resamples that have a path."""
    median: Floats
    """Over the resamples, with 0 for those without a path."""


class EffectEstimator:
    """Estimates the effects in `network`, whose columns `annotations` describes."""

    def __init__(self, network: Network, annotations: pd.DataFrame) -> None:
        self.model = model = StructuralModel(network, annotations)
        self.ambiguity = GraphAmbiguity(model)
        self._solve = model.build_solver(model.slopes)
        self._count_paths = model.build_solver(np.ones(len(model.slopes)))
        self._uncertainty = CoefficientUncertainty(model, self._solve)
        resamples = network.bootstrap.resamples[:_MAX_RESAMPLES] if network.bootstrap else []
        # The resamples store log odds. An edge of the reported graph keeps its own conversion.
        weights = network.graph.adjacency_matrix[model.effects, model.causes]
        ratios = np.tile(model.link_slopes[:, None], model.n_columns)
        is_binary = (annotations["kind"].to_numpy()[model.effects] == "binary") & (weights != 0)
        edges = model.effects[is_binary], model.causes[is_binary]
        ratios[edges] = model.slopes[is_binary] / weights[is_binary]
        self._resample_solvers = [
            model.build_solver(r.weights * ratios[r.effects, r.causes], (r.effects, r.causes))
            for r in resamples
        ]

    def estimate_effects(
        self, causes: Indices, shifts: Floats | None = None, *, paths_only: bool = False
    ) -> Effects:
        """Return one query for each of `causes`, per unit, or one for all their `shifts` at once.

        With `paths_only`, the limits are valid only where `has_path`, and cost less.
        """
        model = self.model
        unit_shifts = np.zeros((model.n_columns, len(causes)))
        unit_shifts[causes, np.arange(len(causes))] = 1
        inputs = unit_shifts if shifts is None else unit_shifts @ shifts[:, None]
        has_path = model.compute_responses(self._count_paths, abs(inputs)) != 0
        linear = model.compute_responses(self._solve, inputs)
        estimate, curve_margins = self._apply_nonlinear_edges(linear, inputs, has_path, shifts)
        margins = np.hypot(self._uncertainty.compute_margins(linear), curve_margins)

        offsets = self._compute_graph_offsets(causes, unit_shifts, paths_only=paths_only)
        if shifts is not None:
            scaled = offsets * shifts
            offsets = np.where(shifts < 0, scaled[[1, 0, 3, 2]], scaled).sum(axis=-1, keepdims=True)
        # The limits come from mean slopes. Those that are not 0 move with the nonlinear estimate.
        limits = linear + offsets
        is_zero = abs(limits) <= 1e-9 * abs(linear)
        limits = np.where(is_zero & (offsets != 0), 0, estimate + offsets)
        range_low, range_high = np.minimum(limits[0], estimate), np.maximum(limits[1], estimate)
        ci_low = np.minimum(estimate - margins, limits[2] - margins * (limits[2] != 0))
        ci_high = np.maximum(estimate + margins, limits[3] + margins * (limits[3] != 0))

        frequency, median = np.full((2, *linear.shape), np.nan)
        if self._resample_solvers:
            draws = np.stack(
                [model.compute_responses(s, inputs) for s in self._resample_solvers], -1
            )
            is_varying = has_path if paths_only else np.ones_like(has_path)
            draws = draws[is_varying]
            frequency[is_varying] = np.mean(draws != 0, axis=1)
            draws = np.sort(draws + (draws != 0) * (estimate - linear)[is_varying, None])
            n_trimmed, median[is_varying] = (
                int(_TRIMMED_FRACTION * draws.shape[1]),
                np.median(draws, 1),
            )
            ci_low[is_varying] = np.minimum(ci_low[is_varying], draws[:, n_trimmed])
            ci_high[is_varying] = np.maximum(ci_high[is_varying], draws[:, -1 - n_trimmed])
        if model.network.data is None and model.is_logistic.any():
            is_unknown = self._find_log_odds_paths(inputs)
            for field in estimate, ci_low, ci_high, range_low, range_high, median:
                field[is_unknown] = np.nan
        return Effects(
            estimate, ci_low, ci_high, range_low, range_high, has_path, frequency, median
        )

    def _apply_nonlinear_edges(
        self, linear: Floats, inputs: Floats, has_path: Mask, shifts: Floats | None
    ) -> tuple[Floats, Floats]:
        """Return the mean changes over the rows, and how far extrapolation moves them."""
        model, estimate, margins = self.model, linear.copy(), np.zeros_like(linear)
        varying_causes = model.causes[list(model.row_slopes)]
        # The mean of a path's slope is the product of the means, unless two of its slopes vary.
        n_varying = has_path[:, varying_causes].sum(axis=(0, 1))
        for query in np.flatnonzero(n_varying > (shifts is None)):
            propagate = partial(model.propagate_rows, is_finite=shifts is not None)
            estimate[..., [query]] = model.compute_responses(propagate, inputs[:, [query]])
            if shifts is not None:
                clipped = model.compute_responses(partial(propagate, extrapolate=False), inputs)
                margins = abs(clipped - estimate)
        return estimate, margins

    def _compute_graph_offsets(
        self, causes: Indices, unit_shifts: Floats, *, paths_only: bool
    ) -> Floats:
        """Return range_low, range_high, ci_low and ci_high minus the linear effects per unit."""
        model = self.model
        offsets = np.zeros((4, model.max_lag + 1, *unit_shifts.shape))
        if self.ambiguity.is_doubtful.any():
            negative, positive = self.ambiguity.sum_doubtful_paths(unit_shifts)
            offsets[:] = -positive, -negative, -positive, -negative
        if model.network.data is None:
            return offsets
        linear, has_path = self._solve(unit_shifts), self._count_paths(unit_shifts) != 0
        for query, cause in enumerate(causes.tolist()):
            targets = ambiguous = self.ambiguity.find_ambiguous_targets(cause)
            if paths_only:
                targets = ambiguous[has_path[ambiguous, query]]
            else:  # An effect too weak for an edge is not known to be 0.
                targets = np.union1d(
                    ambiguous, self._find_unconnected_targets(cause, has_path[:, query])
                )
            if not targets.size:
                continue
            slopes, margins = self.ambiguity.regress_on_cause(cause, targets)
            differences = slopes - linear[targets, query]
            alternatives = differences * np.isin(targets, ambiguous)
            current = offsets[:, 0, targets, query]
            offsets[:, 0, targets, query] = (
                np.minimum(current[0], alternatives),
                np.maximum(current[1], alternatives),
                np.minimum(current[2], differences - margins),
                np.maximum(current[3], differences + margins),
            )
        return offsets

    def _find_unconnected_targets(self, cause: int, has_path: Mask) -> Indices:
        """Return the columns without a path from `cause` that could nevertheless be its effects."""
        model = self.model
        is_ancestor = np.arange(model.n_columns) == cause
        for column in reversed(model.network.graph.order):
            if is_ancestor[column]:
                is_ancestor[model.causes[model.incoming_edges[column]]] = True
        roles = model.annotations["role"].to_numpy()
        is_possible = (roles != "covariate") & (model.lags == 0) & (roles[cause] != "outcome")
        if factor := model.annotations["factor"].iloc[cause]:
            is_possible &= model.annotations["factor"].to_numpy() != factor
        return np.flatnonzero(is_possible & ~is_ancestor & ~has_path)

    def _find_log_odds_paths(self, inputs: Floats) -> Mask:
        """Mark the responses with a path that has an edge into a discrete variable."""
        model = self.model
        count_linear_paths = model.build_solver((~model.is_logistic[model.effects]).astype(float))
        n_paths, n_linear_paths = (
            model.compute_responses(count, abs(inputs))
            for count in (self._count_paths, count_linear_paths)
        )
        return ~np.isclose(n_paths, n_linear_paths, rtol=1e-12, atol=0)


def compute_total_effects(network: Network, annotations: pd.DataFrame) -> pd.DataFrame:
    """Return the total effect of every pair that a path of the reported graph joins.

    Returns
    -------
    DataFrame
        `source` and `target` are names in the graph, so a source may be lagged. The other columns
        are effect, effect_low, effect_high, std_effect, identified, range_low and range_high, and
        after resampling frequency and effect_median.
    """
    estimator = EffectEstimator(network, annotations)
    model = estimator.model
    causes = np.unique(model.present_columns[model.causes])
    n_cells = len(causes) * model.n_columns * (model.max_lag + 1) * _MAX_RESAMPLES
    batches = np.array_split(causes, min(n_cells // _MAX_BATCH_CELLS, len(causes)) + 1)
    frames = [frame for batch in batches for frame in _iterate_frames(estimator, batch)]
    frame = pd.concat(frames, ignore_index=True)
    return frame if network.bootstrap else frame.drop(columns=["frequency", "effect_median"])


def _iterate_frames(estimator: EffectEstimator, causes: Indices) -> Iterator[pd.DataFrame]:
    model, effects = estimator.model, estimator.estimate_effects(causes, paths_only=True)
    names = np.array(model.network.graph.names, object)
    std = model.column_std
    for lag in range(model.max_lag + 1):
        source_columns = np.full(model.n_columns, -1)
        source_columns[model.present_columns[model.lags == lag]] = np.flatnonzero(model.lags == lag)
        is_listed = effects.has_path[lag].T & (model.lags == 0)
        is_listed &= (source_columns[causes] >= 0)[:, None]
        is_listed &= source_columns[causes, None] != np.arange(model.n_columns)
        queries, targets = np.nonzero(is_listed)
        rows = Effects._make(field[lag, targets, queries] for field in effects)
        yield pd.DataFrame(
            {
                "source": names[source_columns[causes[queries]]],
                "target": names[targets],
                "effect": rows.estimate,
                "effect_low": rows.ci_low,
                "effect_high": rows.ci_high,
                "std_effect": rows.estimate * std[causes[queries]] / std[targets],
                "identified": rows.range_low == rows.range_high,
                "range_low": rows.range_low,
                "range_high": rows.range_high,
                "frequency": rows.frequency,
                "effect_median": rows.median,
            }
        )
