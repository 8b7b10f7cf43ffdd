"""Access to the columns of a grid or a data frame, before they are parsed."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Indices, Mask
from rootscreen_plugin.core.names import normalise_heading
from rootscreen_plugin.io.read import cells
from rootscreen_plugin.io.read.grid import Grid

type Content = Grid | pd.DataFrame


class EncodedColumn(NamedTuple):
    """A dictionary-encoded column: row k holds `labels[codes[k]]`."""

    codes: Indices
    labels: list[str]


def get_headings(content: Content) -> list[str]:
    """Return the headings as stripped strings."""
    if isinstance(content, Grid):
        return content.headings
    return [str(heading).strip() for heading in content.columns]


def index_headings(content: Content) -> dict[str, int]:
    """Map each normalised heading to the index of its first column."""
    words = list(map(normalise_heading, get_headings(content)))
    return {word: k for k, word in reversed(list(enumerate(words)))}


def find_column(index_by_heading: dict[str, int], headings: Iterable[str]) -> int | None:
    """Return the index of the first of `headings` that is present."""
    words = map(normalise_heading, headings)
    return next((index_by_heading[word] for word in words if word in index_by_heading), None)


def move_index_to_columns(content: Content) -> Content:
    """Make the index of a frame its first columns, unless it only numbers the rows."""
    if isinstance(content, Grid) or (content.index.dtype.kind in "iu" and not content.index.name):
        return content
    names = [name or "" for name in content.index.names]
    return pd.concat(
        [
            content.index.to_frame(index=False).set_axis(names, axis=1),
            content.reset_index(drop=True),
        ],
        axis=1,
    )


def drop_comments(content: Content) -> Content:
    """Drop the comment rows of a grid, and raise if its other rows are ragged."""
    if isinstance(content, Grid):
        content = content.drop_comments()
        content.check_widths()
    return content


def encode_column(content: Content, index: int) -> EncodedColumn:
    """Encode a column by its stripped text, with the labels in order of first occurrence."""
    if isinstance(content, Grid):
        encoded = content.cells.column(index).dictionary_encode().combine_chunks()
        codes, values = encoded.indices.to_numpy(), encoded.dictionary.to_pylist()
    else:
        codes, uniques = pd.factorize(content.iloc[:, index], use_na_sentinel=False)
        values = uniques.tolist()
    texts = np.array([cells.format_cell(value).strip() for value in values], object)
    merged_codes, labels = pd.factorize(texts)
    return EncodedColumn(merged_codes[codes], labels.tolist())


def has_equal_cells(content: Content, index: int, rows: Indices) -> bool:
    """Test whether row k equals row `rows[k]` in the column `index`, for each k in that range."""
    if isinstance(content, Grid):
        texts = content.cells.column(index)
        return bool(texts[: len(rows)].equals(texts.take(rows)))
    column = content.iloc[:, index].reset_index(drop=True)
    return column.iloc[: len(rows)].equals(column.take(rows).reset_index(drop=True))


def match_rows(content: Content, index: int, pattern: str) -> Mask:
    """Mask the rows whose cell in the column `index` matches `pattern`, ignoring case."""
    codes, labels = encode_column(content, index)
    regex = re.compile(pattern, re.IGNORECASE)
    return np.array([bool(regex.fullmatch(label)) for label in labels], bool)[codes]


def select_rows(content: Content, mask: Mask) -> Content:
    """Keep the rows in `mask`."""
    if isinstance(content, Grid):
        return content.select_rows(mask)
    return content if mask.all() else content[mask]


def select_columns(content: Content, indices: Sequence[int], headings: list[str]) -> Content:
    """Keep the columns at `indices`, under new `headings`."""
    if isinstance(content, pd.DataFrame):
        return content.iloc[:, list(indices)].set_axis(headings, axis=1).reset_index(drop=True)
    widths = np.full(len(content), len(indices))
    return replace(content, headings=headings, cells=content.cells.select(indices), widths=widths)


def extract_frame(content: Content, rows: Indices, indices: Sequence[int]) -> pd.DataFrame:
    """Return these rows and columns as a frame. The cells of a grid stay text."""
    headings = get_headings(content)
    if isinstance(content, pd.DataFrame):
        columns = {headings[k]: content.iloc[rows, k].reset_index(drop=True) for k in indices}
        return pd.DataFrame(columns, range(len(rows)))
    texts = {
        headings[k]: [str(cell).strip() for cell in content.cells.column(k).take(rows).to_pylist()]
        for k in indices
    }
    return pd.DataFrame(texts, range(len(rows)), dtype=object)
