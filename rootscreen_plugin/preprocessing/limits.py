"""Detection of censored measurements, ordinal scores and codes for missing values."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.table import Table

# Fewer tied cells than this fraction, or this count, change no edge.
_MIN_TIED_FRACTION, _MIN_TIED_CELLS = 0.03, 5
# Ties at one value over ties at any other. Rounded or discrete columns seldom exceed it.
_MIN_TIE_RATIO = 4
_MAX_ORDINAL_LEVELS = 10  # With no more distinct values a column is discrete, and has no limit.
_MIN_ORDINAL_COLUMNS = 3  # A lone column of small integers is more often a count or a setting.
_N_GAP_LEVELS = 5  # A zero is a code if it is further from the next value than this many are.
_MAX_FILL_DEVIATION = 3.0  # from the mean or the median, in standard errors


def detect_limits(table: Table) -> Table:
    """Find the measurements whose cells are not all exact, and record how.

    Whatever the code for "not detected" (0, the limit, half of it), it only shows that the true
    value is below the smallest detected value. That value becomes the limit and replaces the code.
    A maximum with many ties is an upper limit. A mean or a median with many ties was filled in,
    and becomes missing.
    """
    candidates = np.setdiff1d(
        table.find_variables(kind="measurement"), table.find_variables(role="covariate")
    )
    min_tie_count = int(max(_MIN_TIED_CELLS, np.ceil(_MIN_TIED_FRACTION * table.n_samples)))
    ascending = np.sort(table.values[:, candidates], axis=0)
    has_ties = (ascending[min_tie_count - 1 :] == ascending[: 1 - min_tie_count]).any(axis=0)
    if not (candidates := candidates[has_ties | (ascending[0] == 0)]).size:
        return table
    values, variables = table.values.astype(float), list(table.variables)
    ordinal, filled = [], []
    for index in candidates:
        column = values[:, index]
        levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(levels) <= _MAX_ORDINAL_LEVELS:
            if len(levels) > 2 and (np.diff(levels) == 1).all():
                ordinal.append(index)
            continue
        is_tied = counts >= min_tie_count
        if (fill := _find_fill_level(levels, counts)) and is_tied[fill]:
            column[column == levels[fill]], counts[fill] = np.nan, 0
            filled.append(index)
        is_tied &= counts > _MIN_TIE_RATIO * counts[1:-1].max()
        is_separate_zero = levels[0] == 0 and levels[1] > levels[1 + _N_GAP_LEVELS] - levels[1]
        if is_tied[0] or is_separate_zero:
            np.maximum(column, levels[1], out=column)
            prevalence = float(1 - counts[0] / counts.sum())
            variables[index] = variables[index]._replace(
                limit=float(levels[1]), prevalence=prevalence
            )
        if is_tied[-1]:
            np.minimum(column, levels[-2], out=column)
            variables[index] = variables[index]._replace(upper_limit=float(levels[-2]))
    table = replace(table, values=values, variables=tuple(variables))
    if len(ordinal) >= _MIN_ORDINAL_COLUMNS:
        table = table.update_variables(ordinal, is_ordinal=True)
    if not filled:
        return table
    return table.add_note(
        "Treated the cells that equal the mean or the median as missing, since they were filled "
        f"in, in: {format_list(table.names[k] for k in filled)}.",
        code="missing-value-codes",
    )


def describe_limits(table: Table) -> Table:
    """Flag the censored and the ordinal variables, and add a note on each kind."""
    findings = [
        (
            [not np.isnan(variable.limit) for variable in table.variables],
            "detection limit",
            "detection-limits",
            "Treated the lowest value as a detection limit, below which the true value is unknown",
        ),
        (
            [not np.isnan(variable.upper_limit) for variable in table.variables],
            "upper limit",
            "upper-limits",
            "Treated the highest value as an upper limit, above which the true value is unknown",
        ),
        (
            [variable.is_ordinal for variable in table.variables],
            "ordinal",
            "ordinal-scores",
            "Treated the scores as intervals of a continuous variable with the same mean and "
            "standard deviation",
        ),
    ]
    for mask, flag, code, text in findings:
        if (columns := np.flatnonzero(mask)).size:
            names = format_list(table.names[k] for k in columns)
            table = table.add_flag(columns, flag).add_note(f"{text}, in: {names}.", code=code)
    return table


def _find_fill_level(levels: Floats, counts: Indices) -> int:
    """Return the index of the interior level that replaced missing cells, or 0 if there is none."""
    mode = 1 + int(counts[1:-1].argmax())
    if counts[mode] <= _MIN_TIE_RATIO * np.delete(counts, [0, mode, -1]).max():
        return 0
    others = np.repeat(np.delete(levels, mode), np.delete(counts, mode))
    # Rounding also makes ties, such as unchanged prices, but only by emptying an interval.
    interval_count = (
        np.ptp(levels[[mode - 1, mode + 1]]) / 2 * _estimate_density(others, levels[mode])
    )
    if counts[mode] <= _MIN_TIE_RATIO * interval_count:
        return 0
    deviation = np.abs(levels[mode] - np.array([others.mean(), np.median(others)])).min()
    return mode if deviation < _MAX_FILL_DEVIATION * others.std() / np.sqrt(len(others)) else 0


def _estimate_density(values: Floats, point: float) -> float:
    """Return the count of `values` per unit, among the quarter of them that is nearest `point`."""
    distances = np.abs(values - point)
    radius = np.quantile(distances, 0.25)
    return float(np.sum(distances <= radius) / (2 * radius))
