"""Reading edge lists."""

import re
from collections.abc import Callable
from os import PathLike
from pathlib import Path

import pandas as pd

from rootscreen_plugin.io.read import files, formats
from rootscreen_plugin.io.read.grid import Grid

FORMULA_PREFIX = re.compile(r"'*[=+\-@\t\r]")
"""The start of a label that a spreadsheet would evaluate. Exports escape it with an apostrophe."""
_HEADING_ALIASES = {"from": "source", "cause": "source", "to": "target", "effect": "target"}


def read_edges(path: str | PathLike[str]) -> pd.DataFrame:
    """Read the columns source and target, and any of weight, lag, group and edge_type."""
    with files.name_file_in_errors(Path(path)):
        grid = formats.load_cells(path)
        if not isinstance(grid, Grid):
            raise ValueError("an edge list must be a text file or a workbook.")
        grid = grid.drop_comments(allow_empty=True)
        grid.check_widths()
        headings = [_HEADING_ALIASES.get(name.lower(), name.lower()) for name in grid.headings]
        if not {"source", "target"} <= set(headings):
            raise ValueError("an edge list needs the columns source and target.")
        edges = pd.DataFrame(
            {
                name: [parse(cell) for cell in grid.get_column(headings.index(name)).to_pylist()]
                for name, parse in _PARSERS.items()
                if name in headings
            }
        )
        if (edges[["source", "target"]] == "").any(axis=None):
            raise ValueError("some edges lack a source or a target.")
    return edges


def _parse_label(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA_PREFIX.match(cell) else cell.strip()


def _parse_weight(cell: str) -> float:
    return float(cell.replace(",", ".").strip() or "nan")


_PARSERS: dict[str, Callable[[str], object]] = {
    "source": _parse_label,
    "target": _parse_label,
    "weight": _parse_weight,
    "lag": int,
    "group": _parse_label,
    "edge_type": _parse_label,
}
