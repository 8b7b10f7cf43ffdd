"""Conversion of frames and arrays to the compact JSON of the page."""

import math
from collections.abc import Iterable
from typing import Any

import pandas as pd


def serialise_cells(cells: Iterable[Any], n_digits: int = 6) -> list[Any]:
    """Round floats to `n_digits` significant digits, more than the page displays. NaN is null."""
    return [
        (float(f"{cell:.{n_digits}g}") if math.isfinite(cell) else None)
        if isinstance(cell, float)
        else cell
        for cell in cells
    ]


def serialise_frame(frame: pd.DataFrame) -> dict[str, list[Any]]:
    """Return the columns of `frame` by name."""
    return {str(name): serialise_cells(column.tolist()) for name, column in frame.items()}
