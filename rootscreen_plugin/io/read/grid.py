"""The header and the unparsed cells of a text file or a worksheet."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile, islice, takewhile, tee
from statistics import mode
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rootscreen_plugin.core.arrays import Array, Indices, Mask
from rootscreen_plugin.core.messages import Note, format_count
from rootscreen_plugin.core.names import deduplicate_names
from rootscreen_plugin.io.read import files, labels
from rootscreen_plugin.io.read.cells import NUMBER, Cells, is_text_row, match_cells

type Row = tuple[int, list[str]]
"""A line number and the cells of that line."""

MAX_SAMPLED_COLUMNS = 200
"""The number of leading cells by which a row is classified."""
GEO_RECORD = re.compile(r'\s*"?!(Series|Sample|series_matrix)_')
"""The start of a line that describes a GEO series. There may be hundreds above the header."""
GEO_END_MARKER = "!series_matrix_table_end"
_MAX_HEADER_ROWS = 40
_MEMORY_PER_COLUMN = 2000


class Header(NamedTuple):
    """The row that names the columns."""

    line_number: int
    headings: list[str]
    n_title_rows: int
    """The number of rows above it that are not comments."""
    preamble: list[list[str]]
    """The cells of all rows above it that are not blank."""


@dataclass(frozen=True)
class Grid:
    """A rectangle of cells. Short rows are padded with blanks, and long rows are truncated."""

    headings: list[str]
    cells: Any
    """An Arrow table of strings. In a large file, columns of whole numbers may be integers."""
    line_numbers: Indices
    widths: Indices
    """The number of cells in each row before padding or truncation."""
    separator: str = ""
    notes: tuple[Note, ...] = ()
    preamble: list[list[str]] = field(default_factory=list)
    """The rows above the header."""

    @classmethod
    def from_arrow(cls, header: Header, cells: Any, line_numbers: Indices, widths: Indices) -> Self:
        """Build a grid without blank rows, and without blank columns that have no heading."""
        kept = [
            k
            for k, heading in enumerate(header.headings)
            if heading or not match_cells(cells.column(k), r"\s*").all()
        ]
        widths = widths - (len(header.headings) - len(kept))
        headings = [header.headings[k] for k in kept]
        grid = cls(headings, cells.select(kept), line_numbers, widths, preamble=header.preamble)
        if header.n_title_rows:
            note = f"Skipped {format_count(header.n_title_rows, 'title row')} above the header."
            grid = grid.add_note(note, code="title-rows")
        is_blank = grid.find_rows_without(r".*\S.*", np.ones(len(grid), bool))
        return grid.select_rows(~is_blank | (widths > len(kept)))

    @classmethod
    def from_rows(cls, header: Header, rows: Iterable[Row]) -> Self:
        """Build a grid from those of `rows` that are below the header."""
        width = len(header.headings)
        line_numbers, widths, flat_cells = [], [], []
        for line_number, cells in dropwhile(lambda row: row[0] <= header.line_number, rows):
            line_numbers.append(line_number)
            is_too_long = "".join(cells[width:]).strip()
            widths.append(len(cells) if is_too_long else min(len(cells), width))
            flat_cells += cells[:width] + [""] * (width - len(cells))
        table = pa.table({str(k): pa.array(flat_cells[k::width], "string") for k in range(width)})
        return cls.from_arrow(header, table, np.array(line_numbers, int), np.array(widths, int))

    def __len__(self) -> int:
        return len(self.line_numbers)

    def get_column(self, index: int) -> Cells:
        return self.cells.column(index).cast(pa.string())

    def get_stripped_column(self, index: int) -> Array:
        """Return a column as an object array of strings without surrounding whitespace."""
        return np.asarray(pc.utf8_trim_whitespace(self.get_column(index)), object)

    def get_row(self, index: int, max_cells: int | None = None) -> list[str]:
        columns = islice(self.cells.itercolumns(), max_cells)
        return [str(column[index].as_py()).strip() for column in columns]

    def select_rows(self, mask: Mask) -> Self:
        if mask.all():
            return self
        return replace(
            self,
            cells=self.cells.filter(pa.array(mask)),
            line_numbers=self.line_numbers[mask],
            widths=self.widths[mask],
        )

    def add_note(self, text: str, *, code: str) -> Self:
        return replace(self, notes=(*self.notes, Note(text, code=code)))

    def find_rows_without(self, pattern: str, candidates: Mask, first_column: int = 0) -> Mask:
        """Mask the `candidates` in which no cell from `first_column` on matches `pattern`."""
        remaining = np.flatnonzero(candidates)
        for column in islice(self.cells.itercolumns(), first_column, None):
            if not remaining.size:
                break
            cells = column.take(remaining).cast(pa.string())
            remaining = remaining[~match_cells(cells, f"(?s){pattern}")]
        return np.isin(np.arange(len(self)), remaining)

    def drop_comments(self, *, allow_empty: bool = False) -> Self:
        """Drop the rows that start with #, unless they hold numbers as data rows do."""
        has_marker = match_cells(self.get_column(0), r"(?s)\s*#.*")
        is_comment = self.find_rows_without(rf"\s*{NUMBER.pattern}\s*", has_marker, first_column=1)
        if is_comment.all() and not allow_empty:
            raise ValueError("the table has a header but no rows below it.")
        return self.select_rows(~is_comment)

    def demote_header(self, headings: list[str]) -> Self:
        """Make the present headings the first data row, under new `headings`."""
        columns = [
            pa.chunked_array([[heading], *self.get_column(k).chunks], pa.string())
            for k, heading in enumerate(self.headings)
        ]
        return replace(
            self,
            headings=headings,
            cells=pa.table(columns, self.cells.column_names),
            line_numbers=np.r_[0, self.line_numbers],
            widths=np.r_[len(headings), self.widths],
        )

    def check_widths(self, *, allow_short: bool = False) -> None:
        """Raise if the width of a row differs from that of the header."""
        width = len(self.headings)
        is_ragged = self.widths > width if allow_short else self.widths != width
        if is_ragged.any():
            raise ValueError(
                f"line {self.line_numbers[is_ragged][0]} has "
                f"{format_count(int(self.widths[is_ragged][0]), 'cell')} where the header has "
                f"{width}. The file is ragged or truncated."
            )

    def to_text_frame(self) -> pd.DataFrame:
        """Convert to a frame of strings, without comments. Short rows end in blanks."""
        grid = self.drop_comments()
        grid.check_widths(allow_short=True)
        names = deduplicate_names(grid.headings)
        columns = {name: grid.get_stripped_column(k) for k, name in enumerate(names)}
        return pd.DataFrame(columns, dtype=object)


def find_header(rows: Iterable[Row]) -> Header:
    """Find the row with the most distinct names among the wide rows above the numbers.

    Titles are narrow, and rows of units or of groups have repeated cells.
    """
    rows, all_rows = tee(rows)
    # A comment in a single cell cannot be the header.
    filled_rows = (
        (line_number, cells)
        for line_number, cells in rows
        if _count_filled(cells) > cells[0].lstrip().startswith("#")
        and not GEO_RECORD.match(cells[0])
    )
    head = list(islice(filled_rows, _MAX_HEADER_ROWS))
    if not head:
        raise ValueError("the file is empty.")
    filled_counts = [_count_filled(cells[:MAX_SAMPLED_COLUMNS]) for _, cells in head]
    full_count = sorted(filled_counts)[3 * len(head) // 4]
    width = mode(len(cells) for _, cells in head[len(head) // 2 :])
    scores: dict[int, tuple[int, ...]] = {}
    for k, (line_number, cells) in enumerate(head):
        if 2 * filled_counts[k] < full_count:
            continue
        first_cell = cells[0].strip()
        if scores and not is_text_row(cells[:MAX_SAMPLED_COLUMNS]):
            if max(filled_counts[k], max(scores.values())[0]) >= full_count:
                break  # The data have started.
        elif not first_cell.startswith("#q2:"):
            n_names = len({cell.strip() for cell in cells[:MAX_SAMPLED_COLUMNS]} - {""})
            lacks_id_heading = n_names > 1 and (not first_cell or len(cells) == width - 1)
            is_comment = first_cell.startswith("#") and not labels.classify_heading(first_cell)
            is_adjacent = k + 1 == len(head) or head[k + 1][0] == line_number + 1
            scores[k] = (min(n_names + lacks_id_heading, full_count), not is_comment, is_adjacent)
    best = max(scores, key=scores.__getitem__, default=0)
    n_title_rows = sum(not cells[0].startswith("#") for _, cells in head[:best])
    header_line, headings = head[best]
    rows_above = takewhile(lambda row: row[0] < header_line, all_rows)
    preamble = [cells for _, cells in rows_above if _count_filled(cells)]
    return Header(header_line, _align_headings(headings, head[best + 1 :]), n_title_rows, preamble)


def _count_filled(cells: Sequence[str]) -> int:
    """Count the leading cells that are not blank. A row filled only further on counts 1."""
    n_filled = sum(bool(cell.strip()) for cell in cells[:MAX_SAMPLED_COLUMNS])
    return n_filled or any(map(str.strip, cells))


def _align_headings(cells: list[str], body: list[Row]) -> list[str]:
    """Add or remove blank headings to match the most common width of `body`."""
    files.check_size(len(cells), files.MAX_COLUMNS, "columns", _MEMORY_PER_COLUMN)
    headings = [cell.strip() for cell in cells]
    width = mode(len(row) for _, row in body) if body else 1
    if body and len(headings) == width - 1:
        # Either every row ends in a separator, or R omitted the heading of the row labels.
        has_trailing_separator = not any(row[-1].strip() for _, row in body if len(row) == width)
        return [*headings, ""] if has_trailing_separator else ["", *headings]
    while len(headings) > width and not headings[-1]:
        headings.pop()
    return headings
