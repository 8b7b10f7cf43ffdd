"""Parsing cells: numbers, missing values, detection limits and dates."""

import math
import re
from collections.abc import Sequence
from itertools import batched, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rootscreen_plugin.core.arrays import Array, Mask

type Cells = Any
"""An Arrow array of strings, in which a blank cell is ""."""

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
BELOW_LIMIT = -np.finfo(float).max
"""The sentinel for a cell such as "<LOD", until the orientation shows which variable it is of."""
INSDC_MISSING = (
    "not applicable", "missing", "not collected", "not provided", "restricted access",
)  # fmt: skip
# Only these are missing in a text column, where "None", "-" or "ND" may be a level.
_MISSING_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL")
_MISSING_NUMBER = "|".join(
    [r"|n[./]?[ad]\.?|<na>|nan|null|none|unknown|-+|–|—|[.?*]|#n/a|#[a-z/0]+[!?]", *INSDC_MISSING]
    + ["filtered", "no data"]  # Spectronaut and Olink.
)
_UNSTATED_LIMIT = r"(<|below) ?(l?lo[dq]|m?dl)|bdl|bql|b?lo[dq]"
_LIMIT_PREFIX = r"^([<>]=?|[≤≥]) *"
_KEYWORD_VALUES = {
    "true": 1, "false": 0, r"\+?inf(inity)?": np.inf, "-inf(inity)?": -np.inf,
    _MISSING_NUMBER: np.nan, _UNSTATED_LIMIT: BELOW_LIMIT,
}  # fmt: skip
# A number with a unit, a currency symbol or thousands separators.
_FORMATTED_NUMBER = (
    r"[<>~$€£(]?\s*[-+]?\d[\d\s\x{a0}\x{202f}.,']*(\s*[-%$€£)]|\s[a-zµ/]+|e[-+]?\d+)?"
)
_DATE = r"\d{1,4}[-./]\d\d?[-./]\d\d(\d\d)?"
_DATE_FORMATS = (
    "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%d-%m-%Y",
    "%m-%d-%Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y",
)  # fmt: skip
_MIN_GROUPED_CELLS = 5  # Fewer cells may all have three digits after the point by chance.
_MARK_SAMPLE_SIZE = 100  # The rows and the columns that are checked for decimal marks.
_CELLS_PER_BATCH = 1_000_000  # Few calls to Arrow, and little memory for each.


class ParsedColumns(NamedTuple):
    """The result of `parse_numbers`."""

    values: Array
    """Shape (n_rows, n_numeric_columns)."""
    is_numeric: Mask
    parse_errors: dict[int, str]
    """For each column that is mostly but not all numbers: the count of other cells, and one."""
    n_censored: int
    """The number of cells that were written as a detection limit."""


def match_cells(cells: Cells, pattern: str) -> Mask:
    """Test whether each whole cell matches `pattern`, ignoring case."""
    return np.asarray(pc.match_substring_regex(cells, f"^({pattern})$", ignore_case=True))


def is_text_row(cells: Sequence[str]) -> bool:
    """Test that no cell is a number, and that some are not missing, censored or boolean."""
    return not any(NUMBER.fullmatch(cell.strip()) for cell in cells) and any(
        not re.fullmatch(f"{_MISSING_NUMBER}|{_UNSTATED_LIMIT}|[<>].*|true|false", cell.lower())
        for cell in map(str.strip, cells)
    )


def parse_numbers(columns: Sequence[Cells], separator: str = "") -> ParsedColumns:
    """Convert columns to floats: by Arrow's cast where it succeeds, and otherwise in batches.

    `separator` is the delimiter of a text file, where a point may also separate thousands.
    """
    n_rows = len(columns[0]) if columns else 0
    values = np.empty((len(columns), n_rows))
    is_numeric = np.ones(len(columns), bool)
    for k, column in enumerate(columns):
        try:
            values[k] = column.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            is_numeric[k] = False
    mark_sample = [
        columns[k][:_MARK_SAMPLE_SIZE].cast(pa.string()).to_pylist()
        for k in np.flatnonzero(is_numeric)[:_MARK_SAMPLE_SIZE]
    ]
    parse_errors, n_censored = {}, 0
    batch_size = _CELLS_PER_BATCH // max(n_rows, 1) + 1
    for batch in map(list, batched(np.flatnonzero(~is_numeric).tolist(), batch_size)):
        cells = pa.chunked_array([chunk for k in batch for chunk in columns[k].chunks], pa.string())
        parsed, is_text, is_formatted, is_censored = (
            array.reshape(len(batch), -1) for array in _parse_cells(pc.utf8_trim_whitespace(cells))
        )
        n_measured = (np.isfinite(parsed) & ~is_censored).sum(axis=1)
        is_numeric[batch] = ~is_text.any(axis=1) & ((n_measured > 0) | ~is_censored.any(axis=1))
        values[batch] = parsed
        n_censored += int(is_censored[is_numeric[batch]].sum())
        for j, k in enumerate(batch):
            n_text, n_formatted = is_text[j].sum(), is_formatted[j].sum()
            if n_text and n_measured[j] + n_formatted >= n_text - n_formatted:
                example = columns[k][int(is_text[j].argmax())].as_py()
                parse_errors[k] = f"{n_text}, such as {example.strip()[:40]!r}"
            elif is_numeric[k] and len(mark_sample) < 2 * _MARK_SAMPLE_SIZE:
                finite_rows = np.flatnonzero(np.isfinite(parsed[j]))
                mark_sample.append(columns[k].take(finite_rows[:_MARK_SAMPLE_SIZE]).to_pylist())
    _check_decimal_marks(mark_sample, separator)
    first = int(is_numeric.argmax()) if is_numeric.any() else 0
    values = values[first:] if is_numeric[first:].all() else values[is_numeric]  # A view if it can.
    return ParsedColumns(values.T, is_numeric, parse_errors, n_censored)


def _parse_cells(cells: Cells) -> tuple[Array, Mask, Mask, Mask]:
    """Return the values, and masks of the text, the formatted numbers in it, and censored cells."""
    values, is_decimal = _parse_decimals(cells)
    is_text, is_formatted, is_censored = np.zeros((3, len(cells)), bool)
    others = pc.replace_substring(cells.filter(pa.array(~is_decimal)), "\N{MINUS SIGN}", "-")
    other_values, is_parsed = _parse_decimals(pc.replace_substring_regex(others, _LIMIT_PREFIX, ""))
    has_stated_limit = is_parsed & match_cells(others, f"{_LIMIT_PREFIX}.*")
    for pattern, value in _KEYWORD_VALUES.items():
        is_keyword = match_cells(others, pattern)
        other_values[is_keyword] = value
        is_parsed |= is_keyword
    values[~is_decimal] = other_values
    is_text[~is_decimal] = ~is_parsed
    is_censored[~is_decimal] = has_stated_limit | (other_values == BELOW_LIMIT)
    is_formatted[~is_decimal] = match_cells(others, _FORMATTED_NUMBER) & ~match_cells(others, _DATE)
    return values, is_text, is_formatted & is_text, is_censored


def _parse_decimals(cells: Cells) -> tuple[Array, Mask]:
    """Return the values of the cells that match NUMBER, with NaN elsewhere, and their mask."""
    is_decimal = match_cells(cells, NUMBER.pattern)
    decimals = pc.replace_substring(cells.filter(pa.array(is_decimal)), ",", ".")
    values = np.full(len(cells), np.nan)
    values[is_decimal] = np.asarray(pc.utf8_ltrim(decimals, "+").cast(pa.float64()))
    return values, is_decimal


def _check_decimal_marks(columns: list[list[str]], separator: str) -> None:
    """Raise where it may be wrong to parse both a point and a comma as the decimal mark."""
    cells_by_mark = {
        mark: [cell.strip("<>= ") for column in columns for cell in column if mark in cell]
        for mark in ".,"
    }
    for mark, cells in cells_by_mark.items():
        grouped_integer = re.compile(rf"-?[1-9]\d{{0,2}}(\{mark}\d{{3}})+")
        if not cells or not all(map(grouped_integer.fullmatch, cells)):
            continue
        # A column printed with three decimals has a point in every cell; one of counts does not.
        is_inconsistent = len(cells) >= _MIN_GROUPED_CELLS and any(
            len({"." in cell for cell in column if cell != "0"}) == 2 for column in columns
        )
        if mark == "," or separator == ";" or (separator and is_inconsistent):
            raise ValueError(
                f"in {cells[0]!r} the {mark!r} may mark decimals or thousands. Save the numbers "
                "without thousands separators, or as .xlsx."
            )
    if all(cells_by_mark.values()):
        raise ValueError(
            f"the table mixes decimal marks, as in {cells_by_mark['.'][0]!r} and "
            f"{cells_by_mark[','][0]!r}. Use one of them throughout."
        )


def fill_below_limit(values: Array) -> Array:
    """Replace each BELOW_LIMIT with the minimum of the measured values in its column."""
    is_below = values == BELOW_LIMIT
    return np.where(is_below, np.fmin.reduce(np.where(is_below, np.nan, values)), values)


def convert_to_cells(column: "pd.Series[Any]") -> Cells:
    """Convert a column of any dtype to the text that a file would hold."""
    return pa.chunked_array([[format_cell(cell) for cell in column.astype(object)]], pa.string())


def format_cells(values: "pd.Series[Any] | pd.Index | Array") -> list[str]:
    """Apply `format_cell` to each of `values`."""
    # The call dominates on a long column of labels, so strings and integers bypass it.
    return [str(v) if type(v) in (str, int) else format_cell(v) for v in values.tolist()]


def format_cell(value: Any) -> str:
    """Format a value as a file would hold it: a missing value is blank, and 2.0 is "2"."""
    if isinstance(value, float):
        return "" if math.isnan(value) else str(value).removesuffix(".0")
    if isinstance(value, str | int):
        return str(value)
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    return str(value).removesuffix(" 00:00:00")


def parse_text_column(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Mask the missing values, and convert to dates if all formats that fit give the same ones."""
    column = column.mask(column.isin(_MISSING_TEXT))
    first = next(iter(column.dropna()), "")
    if not re.match(r"\w{1,4}[-./ ]\w{1,3},?[-./ ]\d", str(first)):
        return column
    formats = ["".join(parts) for parts in product(_DATE_FORMATS, ("", " %H:%M", " %H:%M:%S"))]
    parsed = (
        pd.to_datetime(column, format=date_format, errors="coerce", utc=True)
        for date_format in (["ISO8601"] if re.match(r"\d{4}-", str(first)) else formats)
        if pd.notna(pd.to_datetime(first, format=date_format, errors="coerce"))
    )
    candidates = [dates for dates in parsed if dates.count() == column.count()]
    if candidates and all(dates.equals(candidates[0]) for dates in candidates):
        return candidates[0].dt.tz_localize(None)
    return column


def downcast_integers(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert float columns of whole numbers to int64, so that a level prints as 2, not 2.0."""
    names = [
        name
        for name, column in frame.items()
        if column.dtype == float and (column.abs() < 2**53).all() and (column % 1 == 0).all()
    ]
    return frame.astype(dict.fromkeys(names, "int64"))
