"""The subject and time of each sample, as columns that remain valid in any subset of the rows."""

from typing import Any

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.table import Table

# Columns that `number_visits` adds to `Table.samples`. Parentheses avoid clashes with the user's.
SUBJECT_COLUMN = "(subject)"  # from 0, in the order of the ids
TIME_COLUMN = "(time)"  # in units of the median interval between visits
VISIT_COLUMN = "(visit)"  # rises by 1 from a visit to the next, and by more after a missed one
_RANK_COLUMN = "(rank)"  # the index of the row when sorted by subject, time and id

_MAX_INTERVAL = 1.5  # median intervals; a longer one is nearer to two than to one
_NUMBERED_LABEL = r"^(\D*?)(-?\d+(?:\.\d+)?)(\D*)$"  # "V2", "week 12", "day-3"


def parse_times(column: "pd.Series[Any]") -> Floats | None:
    """Convert numbers, dates, ordered categories or numbered labels to floats, or return None."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        return np.asarray(column.cat.codes, float)
    if column.dtype.kind == "m":
        return np.asarray(column.to_numpy() / np.timedelta64(1, "D"), float)
    text = column.astype(str).str.strip()
    numbers = pd.to_numeric(text, errors="coerce")
    if numbers.isna().any():
        parts = text.str.extract(_NUMBERED_LABEL)
        if parts[1].notna().all() and len(parts[[0, 2]].drop_duplicates()) == 1:
            numbers = parts[1].astype(float)
            # After a prefix, a hyphen in every label is a separator and not a minus sign.
            numbers = numbers.abs() if parts[0].iloc[0] and (numbers <= 0).all() else numbers
        else:
            numbers = _parse_dates(text)
    return numbers.to_numpy(float) if np.isfinite(numbers).all() else None


def _parse_dates(text: "pd.Series[str]") -> "pd.Series[float]":
    """Return days since the first date. Dots, or a first field above 12, imply day-first dates."""
    first = text.str.extract(r"^(\d\d?)([./-])")
    is_day_first = bool((first[1] == ".").any() or (first[0].astype(float) > 12).any())
    dates = pd.to_datetime(text, errors="coerce", format="mixed", dayfirst=is_day_first, utc=True)
    return (dates - dates.min()) / pd.Timedelta(days=1)


def number_visits(table: Table, subjects: Indices, times: Floats | None) -> Table:
    """Add the subject column to `table.samples` and, given `times`, the time and visit columns."""
    if times is None:
        return table.assign_sample_columns({SUBJECT_COLUMN: subjects})
    order = np.lexsort([table.samples.index.astype(str).to_numpy(str), times, subjects])
    intervals = np.where(np.diff(subjects[order]) == 0, np.diff(times[order]), np.inf)
    positive = intervals[(intervals > 0) & np.isfinite(intervals)]
    median = np.quantile(positive, 0.5, method="lower") if positive.size else 1.0
    # A step above `lags` ensures that no lag spans a gap or two subjects.
    steps = np.where(intervals > _MAX_INTERVAL * median, table.design.lags + 1, intervals > 0)
    ranks = np.argsort(order)
    return table.assign_sample_columns(
        {
            SUBJECT_COLUMN: subjects,
            TIME_COLUMN: (times - times.min()) / median,
            VISIT_COLUMN: np.append(0, steps).cumsum()[ranks],
            _RANK_COLUMN: ranks,
        }
    )


def get_subject_indices(table: Table) -> Indices:
    """Return each row's subject, numbered consecutively from 0; all 0 if there are no subjects."""
    if SUBJECT_COLUMN not in table.samples:
        return np.zeros(table.n_samples, np.int64)
    return np.asarray(np.unique(table.samples[SUBJECT_COLUMN], return_inverse=True)[1])


def has_times(table: Table) -> bool:
    return TIME_COLUMN in table.samples


def sort_by_visit(table: Table) -> Indices:
    """Return the row indices sorted by subject, then by time."""
    return np.argsort(table.samples[_RANK_COLUMN].to_numpy())


def find_previous_rows(table: Table) -> Indices:
    """Return, for each row, the index of the same subject's previous row, or -1."""
    order, subjects = sort_by_visit(table), get_subject_indices(table)
    previous = np.full(table.n_samples, -1)
    previous[order[1:]] = np.where(np.diff(subjects[order]) == 0, order[:-1], -1)
    return previous


def find_lagged_rows(table: Table) -> Indices:
    """Return the row index at each lag from 0, for the rows whose lags are all observed.

    The result has shape (lags + 1, n_complete_rows).
    """
    order = sort_by_visit(table)
    visits = table.samples[VISIT_COLUMN].to_numpy()
    expected_visits = visits - np.arange(1, table.design.lags + 1)[:, None]
    lagged_rows = order[np.searchsorted(visits[order], expected_visits, side="right") - 1]
    is_complete = (visits[lagged_rows] == expected_visits).all(axis=0)
    return np.vstack([np.arange(table.n_samples), lagged_rows])[:, is_complete]


def select_fitted_rows(table: Table) -> dict[str, Table]:
    """Split `table` by group, and keep the rows whose lags are all observed."""
    groups = table.split_groups()
    if not table.design.lags:
        return groups
    return {level: group.select_rows(find_lagged_rows(group)[0]) for level, group in groups.items()}
