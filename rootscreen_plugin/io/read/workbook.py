"""Reading the cells of an Excel workbook."""

import warnings
from contextlib import closing
from pathlib import Path
from typing import Any

from rootscreen_plugin.io.read.cells import format_cell
from rootscreen_plugin.io.read.files import check_archive_size, check_size
from rootscreen_plugin.io.read.grid import Grid, Row, find_header

# A workbook of this size takes a minute or two to read, and is slow in Excel too.
MAX_WORKBOOK_CELLS = 15_000_000
MAX_WORKBOOK_BYTES = 500_000_000
_MEMORY_PER_CELL = 100
_MAX_EXCEL_ROWS = 1_048_576


def read_workbook(path: Path) -> Grid:
    """Read the visible worksheet with the most filled cells."""
    import openpyxl

    check_archive_size(path, MAX_WORKBOOK_BYTES)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # They concern styles, not values.
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as workbook:
            visible = (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible")
            rows_by_title = {sheet.title: _read_rows(sheet) for sheet in visible}
    sizes = {
        title: sum(len(cells) - cells.count("") for _, cells in rows)
        for title, rows in rows_by_title.items()
    }
    title = max(sizes, key=sizes.__getitem__)
    rows = rows_by_title[title]
    width = max((len(cells) for _, cells in rows), default=0)
    check_size(len(rows) * width, MAX_WORKBOOK_CELLS, "cells", _MEMORY_PER_CELL)
    margin = min((next(k for k, cell in enumerate(cells) if cell) for _, cells in rows), default=0)
    rows = [(line, cells[margin:] + [""] * (width - len(cells))) for line, cells in rows]
    grid = Grid.from_rows(find_header(rows), rows)
    if sum(size > 0 for size in sizes.values()) > 1:
        note = f"Read the largest of the workbook's visible sheets, {title!r}."
        return grid.add_note(note, code="worksheet")
    return grid


def _read_rows(worksheet: Any) -> list[Row]:
    """Read each row that is not blank, up to its last filled cell."""
    worksheet.reset_dimensions()  # Otherwise one formatted cell far to the right widens every row.
    rows, n_cells = [], 0
    for line, values in enumerate(
        worksheet.iter_rows(max_row=_MAX_EXCEL_ROWS, values_only=True), 1
    ):
        if not values:  # Up to a million empty rows may precede a stray cell.
            continue
        n_cells += len(values)
        check_size(n_cells, MAX_WORKBOOK_CELLS, "cells", 0)
        cells = ["" if value is None else format_cell(value).strip() for value in values]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append((line, cells))
    return rows
