"""Auto-detection of subject and time columns."""

import re

import numpy as np
import pandas as pd

from rootscreen_plugin.core.names import SUBJECT_HEADING_PATTERN, normalise_heading
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.visits import parse_times
from rootscreen_plugin.preprocessing.autocorrelation import compute_autocorrelations
from rootscreen_plugin.preprocessing.libraries import approximate_log_values

_SUBJECT_HEADING = re.compile(
    rf"(host|study)?({SUBJECT_HEADING_PATTERN}|infant|rat)(id|name|no|nr|num|number|code)?|hostid"
)
_TIME_HEADING = re.compile(
    r"(collection|sample|sampling|study|visit)?"
    r"(date|datetime|timestamp|time|timepoint|visit|hour|day|week|month|year)s?(no|nr|num|number)?"
)
_MIN_SUBJECTS = 3  # Two values under a subject heading are more likely to be yes and no.
_MIN_AUTOCORRELATION, _MIN_Z_SCORE = 0.3, 4.0  # large enough to matter, and not due to chance
# Rows that are merely grouped by subject or batch seldom reach it, and random walks exceed it.
_MIN_SERIAL_AUTOCORRELATION = 0.8
_MIN_SERIAL_ROWS, _MAX_SERIAL_ROWS = 30, 1000  # enough to tell, and more would only cost time


def _get_candidate_columns(table: Table) -> dict[str, "pd.Series[str]"]:
    """Return the columns of `table.samples`, then the levels of its index."""
    index = table.samples.index
    levels = {
        str(name or "the row labels"): index.get_level_values(k).to_series(index)
        for k, name in enumerate(index.names)
    }
    columns = {str(name): column for name, column in table.samples.items()}
    return columns | {name: level for name, level in levels.items() if name not in columns}


def find_subject_column(table: Table, reserved: list[str]) -> "pd.Series[str] | None":
    """Find repeated ids under a heading such as `participant_id`, or in the row labels."""
    for name, column in _get_candidate_columns(table).items():
        heading = normalise_heading(name)
        is_index = name not in table.samples and table.samples.index.nlevels == 1
        # Concatenated frames repeat their row numbers, and a series may repeat a date.
        is_text_id = column.dtype.kind == "O" and not _TIME_HEADING.fullmatch(heading)
        if (
            (_SUBJECT_HEADING.fullmatch(heading) or (is_index and is_text_id))
            and name not in reserved
            and _MIN_SUBJECTS <= column.nunique() < column.count()
        ):
            return column.rename(name)
    return None


def find_time_column(table: Table, reserved: list[str]) -> "pd.Series[str] | None":
    """Find dates, or times under a heading such as `week`; prefer the most distinct values."""
    candidates = [
        column.rename(name)
        for name, column in _get_candidate_columns(table).items()
        if name not in reserved
        and (column.dtype.kind in "mM" or _TIME_HEADING.fullmatch(normalise_heading(name)))
        and column.nunique() > 1
        and column.notna().all()
        and parse_times(column) is not None
    ]
    return max(candidates, key=lambda column: column.nunique(), default=None)


def find_autocorrelated_variables(table: Table) -> list[str]:
    """Return the names of the variables with a large and significant lag-1 autocorrelation."""
    values = approximate_log_values(table)
    autocorrelations = compute_autocorrelations(values - values.mean(axis=0), table, 1)[1]
    threshold = max(_MIN_AUTOCORRELATION, _MIN_Z_SCORE / np.sqrt(table.n_samples))
    return [table.names[k] for k in np.flatnonzero(autocorrelations > threshold)]


def has_serial_rows(table: Table) -> bool:
    """Test whether most variables drift from row to row, as in a series without a time column.

    A table that is sorted by a variable drifts too, but that variable is then the cause.
    """
    if table.n_samples < _MIN_SERIAL_ROWS:
        return False
    values = approximate_log_values(
        table.select_rows(np.arange(table.n_samples)[:_MAX_SERIAL_ROWS])
    )
    steps, variances = np.diff(values, axis=0), values.var(axis=0)
    is_sorted = ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)) & (variances > 0)
    # The mean squared step is 2·(1 − autocorrelation) times the variance.
    drifts = (steps**2).mean(axis=0) < 2 * (1 - _MIN_SERIAL_AUTOCORRELATION) * variances
    return bool(drifts.mean() > 0.5 and not is_sorted.any())
