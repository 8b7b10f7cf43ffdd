"""Splitting delimited text into cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from statistics import mode

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from rootscreen_plugin.io.read import files, labels
from rootscreen_plugin.io.read.cells import NUMBER
from rootscreen_plugin.io.read.grid import (
    GEO_END_MARKER,
    GEO_RECORD,
    MAX_SAMPLED_COLUMNS,
    Grid,
    Header,
    Row,
    find_header,
)

_MAX_LINES = 20_000_000
_MAX_SAMPLED_LINES = 60
# Measured peaks in bytes: Arrow's strings and their numbers, and Python's strings and lists.
_MEMORY_PER_CELL, _MEMORY_PER_PYTHON_CELL, _MEMORY_PER_LINE = 24, 90, 200
# Above this many cells, the first rows are probed for columns of integers.
_MIN_CELLS_TO_PROBE, _N_PROBED_ROWS = 1_000_000, 20
_MIN_BLOCK_BYTES = 1 << 21
_MIN_BLOCK_BYTES_PER_COLUMN = 2000  # Arrow allocates an array for each column of each block.


def split_text(text: str) -> Grid:
    """Detect the separator and the header of `text`, and split it into a grid."""
    # A MaxQuant cell that lists evidence ids may exceed the default limit, which is process-wide.
    previous_limit = csv.field_size_limit(files.MAX_BYTES)
    try:
        return _split_lines(text)
    finally:
        csv.field_size_limit(previous_limit)


def _split_lines(text: str) -> Grid:
    n_lines = text.count("\n") + (not text.endswith("\n"))
    files.check_size(n_lines, _MAX_LINES, "lines", _MEMORY_PER_LINE)
    lines = (line for line in _iterate_lines(text) if line.strip() and not GEO_RECORD.match(line))
    head = list(islice(lines, _MAX_SAMPLED_LINES))
    separator = _detect_separator(head)
    header = find_header(_iterate_rows(text, separator))
    n_cells = n_lines * len(header.headings)
    files.check_size(n_cells, files.MAX_CELLS, "cells", _MEMORY_PER_CELL)
    if text.endswith(f"{GEO_END_MARKER}\n"):  # Arrow needs a full row.
        text = text[:-1] + separator * (len(header.headings) - 1) + "\n"
    is_padded = separator == " " or any(f'{separator} "' in line for line in head)
    grid = None if is_padded else _split_with_arrow(text, separator, header, n_lines)
    if grid is None:
        files.check_size(n_cells, files.MAX_CELLS, "cells", _MEMORY_PER_PYTHON_CELL)
        grid = Grid.from_rows(header, _iterate_rows(text, separator))
    return replace(grid, separator=separator)


def _iterate_lines(text: str) -> Iterator[str]:
    for line in re.finditer(r".*\n|.+", text):
        if len(line[0]) > files.MAX_COLUMNS:
            files.check_size(max(map(line[0].count, "\t;,| ")), files.MAX_COLUMNS, "columns", 0)
        yield line[0]


def _detect_separator(lines: list[str]) -> str:
    """Choose the separator that splits the most lines, header included, to the same width."""
    lines = [re.sub(r'"[^"]*"', '""', line).strip(" \n") for line in lines]
    n_with_tabs = sum("\t" in line for line in lines)
    if n_with_tabs and 2 * n_with_tabs >= sum(not line.startswith("#") for line in lines):
        return "\t"
    best = max(";,| ", key=lambda separator: _count_consistent_lines(lines, separator))
    if _count_consistent_lines(lines, best):
        return best
    return "\t" if n_with_tabs else ","


def _count_consistent_lines(lines: list[str], separator: str) -> int:
    """Count the lines with the usual number of separators. The header may have one fewer."""
    pattern = re.compile(" +" if separator == " " else re.escape(separator))
    counts = [len(pattern.findall(line)) for line in lines]
    usual_count = mode(counts[len(lines) // 2 :] or [0])
    if not usual_count:
        return 0
    # Spaces and bars also occur inside labels, so they must separate numbers or quoted cells.
    cells = pattern.split(lines[-1], MAX_SAMPLED_COLUMNS)[1:]
    if separator in " |" and not any(cell == '""' or NUMBER.fullmatch(cell) for cell in cells):
        return 0
    first = counts.index(usual_count)
    return counts.count(usual_count) + (first > 0 and counts[first - 1] == usual_count - 1 > 0)


def _iterate_rows(text: str, separator: str) -> Iterator[Row]:
    lines = map(str.strip, _iterate_lines(text)) if separator == " " else _iterate_lines(text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    first_line = 1
    for cells in reader:
        if reader.line_num > first_line and any(
            "\n" in cell and cell.strip() and cell.count(separator) >= max(1, len(cells) - 1)
            for cell in cells
        ):
            raise ValueError(
                f'a quote (") on line {first_line} is not closed, so its cell includes the next '
                "row. Remove the quote, or replace it with the value that it stands for."
            )
        if cells:
            yield reader.line_num, cells
        first_line = reader.line_num + 1


def _find_integer_columns(text: str, separator: str, header: Header) -> list[int]:
    """Find the columns that start with counts. Parsing them as integers halves the time."""
    body = (cells for line, cells in _iterate_rows(text, separator) if line > header.line_number)
    columns = zip(*islice(body, _N_PROBED_ROWS), strict=False)
    return [
        k
        for k, (heading, cells) in enumerate(zip(header.headings, columns, strict=False))
        if k and heading and all(map(str.isdigit, cells)) and not labels.is_id_heading(heading)
    ]


def _split_with_arrow(text: str, separator: str, header: Header, n_lines: int) -> Grid | None:
    """Split several times faster than `csv`. Return None unless each line is one full row."""
    names = [str(k) for k in range(len(header.headings))]
    line_numbers = np.arange(header.line_number, n_lines) + 1
    is_large = n_lines * len(names) > _MIN_CELLS_TO_PROBE
    probed_columns = _find_integer_columns(text, separator, header) if is_large else []
    # A later cell of a probed column may not be an integer. The second attempt reads strings.
    for integer_columns in [probed_columns, []] if probed_columns else [[]]:
        types = dict.fromkeys(names, pa.string()) | {names[k]: pa.int32() for k in integer_columns}
        try:
            cells = arrow_csv.read_csv(
                pa.BufferReader(text.encode()),
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=max(_MIN_BLOCK_BYTES, _MIN_BLOCK_BYTES_PER_COLUMN * len(names)),
                    skip_rows=header.line_number,
                    column_names=names,
                ),
                arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
                arrow_csv.ConvertOptions(check_utf8=False, column_types=types, null_values=[]),
            )
        except pa.ArrowInvalid:
            continue
        if len(cells) == len(line_numbers):
            return Grid.from_arrow(header, cells, line_numbers, np.full(len(cells), len(names)))
    return None
