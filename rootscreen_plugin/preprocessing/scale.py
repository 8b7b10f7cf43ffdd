"""Selection of a linear or a log scale for measurements."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.config import FitConfig
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.corrections.graph_gain import GraphGain, compute_graph_gain
from rootscreen_plugin.corrections.outliers import clean_outliers
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.preprocessing.canonical import compute_canonical_order
from rootscreen_plugin.preprocessing.observations import impute_latent_values
from rootscreen_plugin.preprocessing.reads import compute_min_detected

_MAX_ORDINAL_LEVELS = 10  # With no more distinct values, a column is ordinal or categorical.
_MAX_CENSORED_FRACTION = 0.75  # With more samples at its minimum, a column is not scored.
_MIN_TAIL_CENSORING = 2 / 3  # With more cells censored, the graphs' scores mislead on the scale.
_MIN_LIMIT_RATIO = 0.1  # of the median detected value; values clipped at 0 come far closer to it
_MAX_LIMIT_SPANS = 4  # Gaussian draws below a higher limit are seldom negative.
_MAX_SCORED_COLUMNS, _MAX_SCORED_ROWS = 100, 3000  # More would cost time and not change the choice.
# Gains are in nats per sample and column. Below the first, logs hardly change a column; the second
# is that of a log-normal whose logs have a standard deviation of about 0.5.
_MIN_GAIN, _MIN_LOGNORMAL_GAIN = 0.01, 0.2
# A scale wins by this many standard errors (Vuong 1989), and this fraction of its graph's gain.
_MIN_SIGMAS, _MIN_RELATIVE_GAIN = 2.0, 0.1
_MIN_LOGNORMAL_ADVANTAGE = -0.5  # In a tie, logs may trail by one standard error.


class _ScaleChoice(NamedTuple):
    """Masks over the columns of one joined table."""

    is_logged: Mask
    is_ambiguous: Mask
    """The columns whose other scale fits about equally well."""


def select_scale(table: Table, options: Options, config: FitConfig) -> Table:
    """Log-transform the measurements of each joined table as `options.scale` requires."""
    is_automatic = options.scale == "auto"
    libraries = dict.fromkeys(v.library for v in table.variables if v.kind == "measurement")
    if not is_automatic and table.find_variables(kind="abundance").size:
        table = table.add_note(
            f"--scale {options.scale} applies only to measurements. Counts and proportions are "
            "always fitted as log abundances.",
            warning=not libraries,
            code="scale-ignored-for-abundances",
        )
    if options.scale == "none" or (is_automatic and not config.select_scale):
        return table
    for library in libraries:
        columns = table.find_variables(kind="measurement", library=library)
        block = convert_to_table(table.select_columns(columns))
        choice = _choose_scale(block) if is_automatic else _require_log_scale(block)
        if (logged := columns[choice.is_logged]).size:
            table = _apply_log_scale(table, logged)
        if ambiguous := [table.names[k] for k in columns[choice.is_ambiguous]]:
            table = replace(table, ambiguous_scales=(*table.ambiguous_scales, *ambiguous)).add_note(
                f"The table fits about equally well with and without logs of "
                f"{format_list(ambiguous)}, so their edges are directed only where both scales "
                "agree. --scale log or --scale none chooses one.",
                code="ambiguous-scale",
            )
    return table


def swap_ambiguous_scales(table: Table) -> Table:
    """Return the preprocessed `table` with each of its `ambiguous_scales` on the other scale."""
    ambiguous = np.flatnonzero(np.isin(table.names, table.ambiguous_scales))
    logged = np.intersect1d(ambiguous, table.find_variables(scale="log"))
    linear = np.setdiff1d(ambiguous, logged)
    values = _take_logs(table.values, linear)
    values[:, logged] = np.exp(values[:, logged])
    table = table.update_variables(logged, scale="linear").update_variables(linear, scale="log")
    return replace(table, values=values)


def _apply_log_scale(table: Table, columns: Indices) -> Table:
    has_zeros = (table.values[:, columns] == 0).any()
    zeros = " A zero counts as half its column's smallest positive value." if has_zeros else ""
    return replace(
        table.update_variables(columns, scale="log"), values=_take_logs(table.values, columns)
    ).add_note(
        f"Took natural logs of {format_list(table.names[k] for k in columns)}; their weights are "
        f"in log units.{zeros} --scale none fits the values as they are.",
        code="log-scale",
    )


def _take_logs(values: Floats, columns: Mask | Indices) -> Floats:
    """Return a copy with `columns` as logs. Zero becomes half the smallest positive value."""
    result, block = values.astype(float), values[:, columns]
    result[:, columns] = np.log(np.maximum(block, compute_min_detected(block.T).T / 2))
    return result


def _count_distinct(values: Floats) -> Indices:
    return np.asarray(1 + np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0))


def _require_log_scale(table: Table) -> _ScaleChoice:
    """Select the columns for scale="log": all but binary ones, whose scale is irrelevant."""
    mask = _count_distinct(table.values) > 2
    if (negative := np.flatnonzero(mask & (table.values.min(axis=0) < 0))).size:
        names = format_list(table.names[k] for k in negative)
        raise ValueError(f"--scale log cannot take logs of the negative values in {names}.")
    return _ScaleChoice(mask, np.zeros_like(mask))


def _choose_scale(table: Table) -> _ScaleChoice:
    """Select the columns for scale="auto": none, the skewed ones, or all that allow logs."""
    minima = table.values.min(axis=0)
    no_columns = np.zeros(len(minima), bool)
    if (minima < 0).all():
        return _ScaleChoice(no_columns, no_columns)
    values = table.values.astype(float, copy=False)
    is_continuous = _count_distinct(values) > _MAX_ORDINAL_LEVELS
    is_eligible = is_continuous & (minima >= 0)
    gains = np.zeros(len(minima))
    gains[is_eligible] = _compute_lognormal_gains(values[:, is_eligible])
    is_skewed = gains > _MIN_GAIN
    if not is_skewed.any():
        return _ScaleChoice(no_columns, no_columns)
    if is_skewed.sum() > 1 and _has_high_limits(values[:, is_skewed]):
        return _ScaleChoice(is_skewed, is_skewed)
    is_lognormal = bool(np.median(gains[is_skewed]) > _MIN_LOGNORMAL_GAIN)
    has_density = is_continuous & (np.mean(values == minima, axis=0) < _MAX_CENSORED_FRACTION)
    scored = np.flatnonzero(has_density)
    scored = scored[_find_most_correlated(values[:, scored], is_eligible[scored])]
    if len(scored) < 2 or not is_skewed[scored].any():
        # No graph can be scored, so the marginal distributions decide.
        is_lognormal &= bool(is_eligible.sum() > 1) and _has_symmetric_logs(values[:, is_skewed])
        return _ScaleChoice(is_skewed & is_lognormal, is_skewed)

    samples = _draw_scored_samples(table.select_columns(scored))
    candidates = [is_skewed, is_skewed | (has_density & is_eligible)]
    winner, advantage = _compare_scales(samples, [mask[scored] for mask in candidates])
    if abs(advantage) > 1:
        return _ScaleChoice(candidates[winner] & (advantage > 0), no_columns)
    # Least squares is more efficient on the scale on which the columns are nearly Gaussian.
    is_lognormal &= _has_symmetric_logs(values[:, scored[is_skewed[scored]]])
    is_lognormal &= advantage > _MIN_LOGNORMAL_ADVANTAGE
    return _ScaleChoice(candidates[winner] & is_lognormal, candidates[winner])


def _has_high_limits(values: Floats) -> bool:
    """Test whether most columns are upper tails far above 0, as sparse intensities are.

    A tail does not show the shape of its distribution, and logs give it no long left tail.
    """
    minima = values.min(axis=0)
    detected = np.where(values > minima, values, np.nan)
    is_tail = np.isnan(detected).mean(axis=0) > _MIN_TAIL_CENSORING
    is_high = minima > _MIN_LIMIT_RATIO * np.nanmedian(detected, axis=0)
    return bool((is_tail & is_high).mean() > 0.5)


def _has_symmetric_logs(values: Floats) -> bool:
    """Test whether most columns are nearer to a log-normal than to a Weibull distribution.

    The logs of the latter have a long left tail. The probability plots omit each column's minimum,
    so censoring biases neither.
    """
    frame = pd.DataFrame(values)
    levels = (frame.rank() - 0.5) / len(frame)
    logs = frame.where(frame > frame.min()).transform(np.log)
    normal, weibull = levels.transform(ndtri), (-(1 - levels).transform(np.log)).transform(np.log)
    return bool((logs.corrwith(normal) > logs.corrwith(weibull)).mean() > 0.5)


def _compute_lognormal_gains(values: Floats) -> Floats:
    """Compute each column's mean log likelihood ratio of log-normal to normal.

    Cells at the minimum, which may be censored, are ignored.
    """
    scaled = np.where(values > values.min(axis=0), values / values.max(axis=0), np.nan)
    logs = np.log(scaled)
    gains = np.log(np.nanstd(scaled, axis=0) / np.nanstd(logs, axis=0)) - np.nanmean(logs, axis=0)
    return np.asarray(gains)


def _find_most_correlated(values: Floats, log_mask: Mask) -> Indices:
    """Find the columns that correlate most with another, at most one per four samples."""
    max_columns = max(min(_MAX_SCORED_COLUMNS, len(values) // 4), 2)
    if values.shape[1] <= max_columns:
        return np.arange(values.shape[1])
    correlations = np.abs(np.corrcoef(_take_logs(values, log_mask).T, dtype=np.float32))
    np.fill_diagonal(correlations, 0)
    return np.argsort(-correlations.max(axis=1).round(4), kind="stable")[:max_columns]


def _draw_scored_samples(table: Table) -> Table:
    """Draw the rows to score, and spread rounded cells halfway to the adjacent values.

    That gives them a density. Cells at a lower limit extend below it as far as equally many cells
    extend above it, if that interval ends near 0. Other censored cells stay tied.
    """
    rows, columns = compute_canonical_order(table.values, table.names)
    rng = np.random.default_rng(0)
    values = table.values[rng.permutation(rows)[:_MAX_SCORED_ROWS]].astype(float)
    for index in columns:
        column = values[:, index]
        levels, indices, counts = np.unique(column, return_inverse=True, return_counts=True)
        bounds = np.concatenate([levels[:1], (levels[1:] + levels[:-1]) / 2, levels[-1:]])
        span = np.ptp(np.sort(column)[counts[0] - 1 : 2 * counts[0]])
        if span / 2 < levels[0] < _MAX_LIMIT_SPANS * span:
            # Gaussian draws would be negative, which would count against the linear scale.
            bounds[0] = max(levels[0] - span, 0)
            table = table.update_variables([index], limit=math.nan)
        variable = table.variables[index]
        is_rounded = (counts > 1) & ~np.isin(levels, [variable.limit, variable.upper_limit])
        draws = rng.uniform(bounds[indices], bounds[indices + 1])
        column[:] = np.where(is_rounded[indices], draws, column)
    return replace(Table.from_array(values, table.names), variables=table.variables)


def _compare_scales(table: Table, log_masks: list[Mask]) -> tuple[int, float]:
    """Return the index of the best of `log_masks`, and its advantage over the linear scale.

    The advantage is in units of the margin that a scale needs to win.
    """
    cleaned = clean_outliers(table.values)
    table = replace(table, values=cleaned.values).select_rows(~cleaned.outlier_rows)

    def compute_gain(log_mask: Mask) -> GraphGain:
        # Censored cells that count as exact would favour the scale on which they are causes.
        rescaled = replace(table, values=_take_logs(table.values, log_mask))
        completed = impute_latent_values(rescaled, np.random.default_rng(0))
        with start_workers(1) as workers:
            return compute_graph_gain(completed.values, table.names, workers)

    winner, best = 0, compute_gain(log_masks[0])
    if n_added := int(log_masks[1].sum() - log_masks[0].sum()):
        other = compute_gain(log_masks[1])
        min_gain = 2 * table.n_samples * _MIN_GAIN * n_added
        if (other.n_determined, other.total - min_gain) > (best.n_determined, best.total):
            winner, best = 1, other
    return winner, _compute_advantage(best, compute_gain(np.zeros_like(log_masks[0])))


def _compute_advantage(first: GraphGain, second: GraphGain) -> float:
    if first.n_determined != second.n_determined:
        return math.copysign(math.inf, first.n_determined - second.n_determined)
    differences = first.by_sample - second.by_sample
    std_error = float(differences.std()) * math.sqrt(len(differences))
    margin = max(_MIN_SIGMAS * std_error, _MIN_RELATIVE_GAIN * max(first.total, second.total))
    return (first.total - second.total) / margin if margin > 0 else 0.0
