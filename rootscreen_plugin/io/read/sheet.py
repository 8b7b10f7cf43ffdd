"""Parsing a grid or a data frame into numeric and text columns."""

import re
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Array
from rootscreen_plugin.core.messages import Note, format_count, format_list
from rootscreen_plugin.core.names import deduplicate_names, make_default_names, normalise_heading
from rootscreen_plugin.io.read import cells, labels, tool_layouts
from rootscreen_plugin.io.read.grid import MAX_SAMPLED_COLUMNS, Grid

SYMMETRIC_MATRIX_ERROR = (
    "the table is a covariance or correlation matrix, or a distance matrix. Pass the samples "
    "themselves, because the direction of an edge shows only in their distribution."
)
_MAX_SUBHEADER_ROWS = 20
_MAX_LABEL_COLUMNS = 2  # Row numbers may precede the labels.
# With fewer rows or columns, a row may equal the sum or the mean of the others by chance.
_MIN_AGGREGATED_ROWS, _MIN_AGGREGATED_COLUMNS = 6, 4
# Aggregates are sought in this many last rows and first columns.
_MAX_AGGREGATE_ROWS, _MAX_AGGREGATED_COLUMNS = 4, 12


@dataclass(frozen=True)
class Sheet:
    """A parsed table in its stored orientation: the samples may be its rows or its columns."""

    headings: list[str]
    numeric_headings: list[str]
    values: Array
    """Shape (n_rows, len(numeric_headings))."""
    text: pd.DataFrame
    """Every other column. Ids are here even if they are digits, as "007" and "1.10" are labels."""
    parse_errors: dict[str, str]
    """For each column of `text` that is mostly numbers, a description of its other cells."""
    n_censored: int = 0
    subheaders: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Rows of text below the header, such as units or groups."""
    notes: tuple[Note, ...] = ()

    def format_column(self, heading: str) -> list[str]:
        """Return a text or numeric column as strings."""
        if heading in self.text:
            return cells.format_cells(self.text[heading])
        return cells.format_cells(self.values[:, self.numeric_headings.index(heading)])


def parse_sheet(content: Grid | pd.DataFrame) -> Sheet:
    """Parse the columns of `content`, and drop its summary rows."""
    sheet = _parse_grid(content) if isinstance(content, Grid) else _parse_frame(content)
    return _drop_aggregate_rows(sheet)


def _parse_grid(grid: Grid) -> Sheet:
    grid = grid.drop_comments()
    has_triangle_widths = len(grid) > 2 and set(np.diff(grid.widths)) in ({1}, {-1})
    if has_triangle_widths and len(grid.headings) - len(grid) in (0, 1):
        raise ValueError(SYMMETRIC_MATRIX_ERROR)
    grid.check_widths()
    if "" in grid.headings[1:]:
        raise ValueError(f"column {grid.headings.index('', 1) + 1} has values but no name.")
    if _is_header_data(grid):
        grid = grid.demote_header(make_default_names(len(grid.headings))).add_note(
            "The first row holds numbers, not names, so it was read as data.", code="no-header"
        )
    headings = deduplicate_names(grid.headings)
    subheaders = pd.DataFrame(_get_subheader_rows(grid), columns=headings, dtype=object)
    grid = _drop_summary_rows(grid.select_rows(np.arange(len(grid)) >= len(subheaders)))
    columns = grid.cells.columns
    ids = [k for k, name in enumerate(headings) if _is_id_column(name, columns[k], is_first=k == 0)]
    others = np.delete(np.arange(len(headings)), ids)
    parsed = cells.parse_numbers([columns[k] for k in others], grid.separator)
    text_indices = sorted([*ids, *others[~parsed.is_numeric].tolist()])
    text = {headings[k]: grid.get_stripped_column(k) for k in text_indices}
    return Sheet(
        headings,
        [headings[k] for k in others[parsed.is_numeric]],
        parsed.values,
        pd.DataFrame(text, pd.RangeIndex(len(grid)), dtype=object),
        {headings[others[k]]: error for k, error in parsed.parse_errors.items()},
        parsed.n_censored,
        subheaders,
        grid.notes,
    )


def _parse_frame(frame: pd.DataFrame) -> Sheet:
    """Parse object and string columns as the cells of a file. Keep the other dtypes."""
    n_levels = frame.index.nlevels if frame.index.nlevels > 1 else 0
    frame = frame.reset_index(allow_duplicates=True) if n_levels else frame
    headings = deduplicate_names(frame.columns)
    frame = frame.set_axis(headings, axis=1)
    subheaders = _get_class_row(frame)
    frame = frame.iloc[len(subheaders) :]
    notes = []
    for names in frame.index, *(pd.Index(frame[name]) for name in headings[:_MAX_LABEL_COLUMNS]):
        if names.dtype.kind == "O" and (mask := labels.find_summary_rows([*map(str, names)])).any():
            notes.append(_describe_summary_rows(names[mask]))
            frame = frame[~mask]
            break
    dtype_kinds = {
        name: "category" if isinstance(dtype, pd.CategoricalDtype) else dtype.kind
        for name, dtype in list(zip(headings, frame.dtypes, strict=True))[n_levels:]
        if not (
            labels.is_id_heading(name) and _is_id_column(name, cells.convert_to_cells(frame[name]))
        )
    }
    if "c" in dtype_kinds.values():
        raise ValueError("Complex data not supported.")
    text_headings = [name for name, kind in dtype_kinds.items() if kind in ("O", "U")]
    parsed = cells.parse_numbers([cells.convert_to_cells(frame[name]) for name in text_headings])
    if parsed_headings := list(compress(text_headings, parsed.is_numeric)):
        converted = pd.DataFrame(parsed.values, frame.index, parsed_headings)
        frame = pd.concat([frame.drop(columns=parsed_headings), converted], axis=1)[headings]
        dtype_kinds |= dict.fromkeys(parsed_headings, "f")
    is_numeric = np.array([dtype_kinds.get(name) in ("f", "i", "u", "b") for name in headings])
    numbers = frame if is_numeric.all() else frame.loc[:, is_numeric]
    values = numbers.to_numpy()
    return Sheet(
        headings,
        list(numbers.columns),
        values if values.dtype.kind in "fiub" else numbers.to_numpy(float, na_value=np.nan),
        frame.loc[:, ~is_numeric],
        {text_headings[k]: error for k, error in parsed.parse_errors.items()},
        parsed.n_censored,
        subheaders,
        tuple(notes),
    )


def _get_class_row(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the first row, with its label first, if it names the class of each column."""
    if len(frame) > 1:
        row = frame.iloc[:1, :]
        row = row if row.index.dtype.kind in "iu" else row.reset_index(allow_duplicates=True)
        label, *classes = cells.format_cells(row.iloc[0, :MAX_SAMPLED_COLUMNS])
        if tool_layouts.CLASS_LABEL.fullmatch(label) and cells.is_text_row(classes):
            return row
    return pd.DataFrame()


def _is_id_column(heading: str, column: cells.Cells, *, is_first: bool = False) -> bool:
    """Test for ids. Fractional numbers under "index" or "gene", say, are measurements."""
    if not labels.is_id_heading(heading):
        return False
    heading_type = labels.classify_heading(heading)
    if heading_type in ("sample", "subject") or (is_first and heading_type == "row"):
        return True
    if normalise_heading(heading) == "featureid":  # Such as an m/z value.
        return True
    return not cells.match_cells(column, r"\s*-?\d*[.,]\d*[1-9]\d*\s*").mean() > 1 / 2


def _is_header_data(grid: Grid) -> bool:
    """Test whether the header is a data row.

    Numbers are names if they follow an id heading, are consecutive integers, or are integers
    above fractional numbers.
    """
    header = grid.headings[:MAX_SAMPLED_COLUMNS]
    first_row = grid.get_row(0, MAX_SAMPLED_COLUMNS)
    numbers = list(filter(cells.NUMBER.fullmatch, header))
    below_text = [cell for name, cell in zip(header, first_row, strict=True) if name not in numbers]
    if not numbers or any(map(cells.NUMBER.fullmatch, below_text)):
        return False
    # STAR starts with a counter, and HTSeq ends with one. Neither writes a header.
    edge_labels = header[0], grid.get_row(len(grid) - 1, 1)[0]
    if any(map(tool_layouts.READ_COUNTER.fullmatch, edge_labels)) and not labels.classify_heading(
        header[0]
    ):
        return True
    if header[0] not in numbers:
        template = re.sub(r"\d+", "0", header[0])
        return template != "" and template == re.sub(r"\d+", "0", first_row[0])
    if not all(map(str.isdigit, numbers)):
        return True
    is_consecutive = set(np.diff(list(map(int, numbers)))) == {1}
    return not is_consecutive and not any(re.fullmatch(r"-?\d*[.,]\d+", c) for c in first_row)


def _get_subheader_rows(grid: Grid) -> list[list[str]]:
    """Return the first rows that have text where the last has numbers, or no number or label."""
    last_row = grid.get_row(len(grid) - 1, MAX_SAMPLED_COLUMNS)
    is_numeric = [bool(cells.NUMBER.fullmatch(cell)) for cell in last_row]
    for k in range(min(len(grid) - 1, _MAX_SUBHEADER_ROWS)):
        row = grid.get_row(k, MAX_SAMPLED_COLUMNS)
        is_unlabelled = not (row[0] or is_numeric[0] or any(map(cells.NUMBER.fullmatch, row)))
        if not (cells.is_text_row(list(compress(row, is_numeric))) or is_unlabelled):
            return [grid.get_row(index) for index in range(k)]
    return []


def _drop_summary_rows(grid: Grid) -> Grid:
    """Drop rows with the label of a summary, and footnotes: last rows with only a phrase."""
    has_phrase = cells.match_cells(grid.get_column(0), r".*\S \S+ \S.*")
    has_only_phrase = grid.find_rows_without(r".*\S.*", has_phrase, first_column=1)
    is_footnote = np.logical_and.accumulate(has_only_phrase[::-1])[::-1]
    for k in range(min(_MAX_LABEL_COLUMNS, len(grid.headings))):
        names = grid.get_stripped_column(k)
        mask = labels.find_summary_rows(names.tolist()) | is_footnote
        if mask.any() and not mask.all():
            notes = (*grid.notes, _describe_summary_rows(names[mask]))
            return replace(grid.select_rows(~mask), notes=notes)
    return grid


def _describe_summary_rows(names: "pd.Index | Array") -> Note:
    return Note(f"Left out summary rows: {format_list(names)}.", code="excluded-summary-rows")


def _drop_aggregate_rows(sheet: Sheet) -> Sheet:
    """Drop a late row of the sums or means of the rows above, and all rows after it."""
    n_rows = len(sheet.values)
    values = sheet.values[:, :_MAX_AGGREGATED_COLUMNS].astype(float)
    values[np.isinf(values) | (values == cells.BELOW_LIMIT)] = np.nan
    candidates = range(max(_MIN_AGGREGATED_ROWS, n_rows - _MAX_AGGREGATE_ROWS), n_rows)
    quartiles = pd.DataFrame(values[: candidates.start]).quantile([0.25, 0.75]).to_numpy()
    for k in candidates:
        if _is_aggregate(values[k], pd.DataFrame(values[:k]), quartiles[1] - quartiles[0]):
            note = Note(
                f"Left out the last {format_count(n_rows - k, 'row')}, as a summary of the others.",
                code="excluded-summary-rows",
            )
            return replace(
                sheet, values=sheet.values[:k], text=sheet.text.iloc[:k], notes=(*sheet.notes, note)
            )
    return sheet


def _is_aggregate(row: Array, above: pd.DataFrame, iqr: Array) -> bool:
    """Test for column sums or means. A rounded mean may be off by 1% of the interquartile range."""
    is_mean = (np.abs(above.mean().to_numpy() - row) <= iqr / 100)[iqr > 0]
    is_sum = np.isclose(above.sum(), row, rtol=1e-3, atol=0)[above.any().to_numpy()]
    return any(len(mask) >= _MIN_AGGREGATED_COLUMNS and mask.all() for mask in (is_mean, is_sum))
