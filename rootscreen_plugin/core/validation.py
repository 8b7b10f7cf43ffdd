"""Conversion of the user's input to a table of named numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from rootscreen_plugin.core.arrays import Array, Mask
from rootscreen_plugin.core.frames import convert_foreign_frame
from rootscreen_plugin.core.memory import require_fit_memory
from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.names import deduplicate_names, make_default_names
from rootscreen_plugin.core.table import Table

MIN_SAMPLES = 3


def is_anndata(data: Any) -> bool:
    """Recognise an AnnData without importing its package."""
    return hasattr(type(data), "obs_names")


def convert_to_table(
    data: Any,
    *,
    min_samples: int = MIN_SAMPLES,
    check_memory: bool = True,
    allow_missing: bool = False,
) -> Table:
    """Validate `data` of shape (n_samples, n_variables), and return it as a dense table.

    With `check_memory`, raise MemoryError first if a fit would exceed the available memory.
    Infinite values are rejected, and so is NaN unless `allow_missing` is set.
    """
    data = data if isinstance(data, Table) else convert_foreign_frame(data)
    if is_anndata(data):
        data = data.to_memory() if data.isbacked else data
        data = Table.from_array(data.X, deduplicate_names(data.var_names), data.obs_names)
    elif isinstance(data, np.ma.MaskedArray):
        data = np.where(data.mask, np.nan, data.data)
    labels = getattr(data, "columns", None)
    if not (isinstance(data, Table | pd.DataFrame) or issparse(data)):
        data = np.asarray(data)
    shape = data.values.shape if isinstance(data, Table) else data.shape
    _check_shape(shape, min_samples)
    if check_memory:
        require_fit_memory(*shape)
    if issparse(data):
        data = data.toarray()
    table = data if isinstance(data, Table) else convert_to_numeric(data, labels)
    if issparse(table.values):
        table = replace(table, values=table.data.to_numpy())
    _check_finite(table.values, table.names, allow_missing=allow_missing)
    return table


def convert_to_numeric(data: Any, labels: Iterable[object] | None) -> Table:
    """Convert an array or a frame to a table, in which values may still be missing."""
    names = make_default_names(data.shape[1]) if labels is None else deduplicate_names(labels)
    values = np.asarray(data)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if values.dtype.kind not in "fiub":
        values = _parse_numbers(pd.DataFrame(data), names)
    ids = data.index if isinstance(data, pd.DataFrame) else None
    return Table.from_array(values, names, ids, has_names=labels is not None)


def align_columns(table: Table, names: Sequence[str]) -> Table:
    """Return the columns `names`: by name if the table has those names, otherwise by index."""
    names = list(names)
    if table.names != names and set(table.names) >= set(names):
        index_by_name = {name: k for k, name in enumerate(table.names)}
        return table.select_columns([index_by_name[name] for name in names])
    if table.has_names and names not in (table.names, make_default_names(len(names))):
        missing = format_list(name for name in names if name not in table.names)
        raise ValueError(f"The table lacks {missing}.")
    if len(table.names) != len(names):
        raise ValueError(
            f"The table has {len(table.names)} columns where {len(names)} are expected."
        )
    return table if table.names == names else table.rename_variables(names)


def _check_shape(shape: tuple[int, ...], min_samples: int) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"Expected a table of samples by variables, not a {len(shape)}-D array. Reshape your "
            "data."
        )
    if shape[1] == 0:
        raise ValueError(
            f"The table has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )
    if shape[0] < min_samples:
        raise ValueError(
            f"The table has {shape[0]} sample(s); at least {min_samples} rows are needed."
        )


def _parse_numbers(frame: pd.DataFrame, names: list[str]) -> Array:
    values = np.empty(frame.shape, order="F")
    text_columns = []
    for k, (_, column) in enumerate(frame.items()):
        cells = column if column.dtype.kind in "fiub" else column.astype(object)
        numbers = pd.to_numeric(cells, errors="coerce")
        text = cells[numbers.isna().to_numpy() & cells.notna().to_numpy()]
        if len(text):
            text_columns.append(f"{names[k]} ({len(text)}, such as {str(text.iloc[0])[:40]!r})")
        values[:, k] = numbers.to_numpy(float, na_value=np.nan)
    if text_columns:
        raise ValueError(f"Some cells hold text, not numbers: {format_list(text_columns)}.")
    return values


def _check_finite(values: Array, names: list[str], *, allow_missing: bool) -> None:
    if values.dtype.kind != "f" or np.isfinite(values).all():
        return

    def format_columns(cells: Mask) -> str:
        counts = cells.sum(axis=0)
        return format_list(f"{names[k]} ({counts[k]})" for k in np.flatnonzero(counts))

    if infinite := format_columns(np.isinf(values)):
        raise ValueError(
            f"The table has infinite values in {infinite}. Drop those rows, or replace the values."
        )
    if not allow_missing:
        raise ValueError(
            f"The table has missing (NaN) values in {format_columns(np.isnan(values))}. Use "
            "rootscreen_plugin.analyse, which models missing cells, or drop those rows."
        )
