"""Joining tables of the same samples by id."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rootscreen_plugin.core.messages import format_count, format_list
from rootscreen_plugin.core.names import deduplicate_names
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.io.read import cells, files
from rootscreen_plugin.io.read.sample_ids import match_sample_ids


def join_tables(tables: Sequence[Table], named_columns: Collection[str]) -> Table:
    """Concatenate the variables of `tables`, for the samples that all of them have."""
    stems = (files.strip_compression_suffix(Path(table.source)).stem for table in tables)
    libraries = deduplicate_names(stem or f"table{k}" for k, stem in enumerate(stems, 1))
    ids_by_library = dict(zip(libraries, map(get_sample_ids, tables, libraries), strict=True))
    primary_ids, examples_matched = list(ids_by_library[libraries[0]]), []
    # Row numbers are not ids: "1.bam" must not match the second row of a frame.
    has_row_numbers = any(isinstance(table.samples.index, pd.RangeIndex) for table in tables)
    for library in [] if has_row_numbers else libraries[1:]:
        if new_ids := match_sample_ids(list(ids_by_library[library]), primary_ids):
            renamed = [new_ids.get(name, name) for name in ids_by_library[library]]
            ids_by_library[library] = pd.Index(renamed, dtype=object)
            examples_matched.append("{!r} to {!r}".format(*next(iter(new_ids.items()))))
    matching = f", matching ids such as {format_list(examples_matched)}" * bool(examples_matched)
    shared_ids = reduce(lambda kept, ids: kept[kept.isin(ids)], ids_by_library.values())
    if shared_ids.empty:
        examples = (f"{name} ({format_list(ids[:3])}, ...)" for name, ids in ids_by_library.items())
        raise ValueError(f"No sample id is in all of {' and '.join(examples)}.")
    aligned = [
        table.select_rows(ids.get_indexer(shared_ids))
        for table, ids in zip(tables, ids_by_library.values(), strict=True)
    ]
    blocks = [table.values for table in aligned]
    joined = replace(
        aligned[0],
        values=sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr")
        if any(map(sparse.issparse, blocks))
        else np.hstack(blocks),
        variables=tuple(
            variable._replace(library=library)
            for table, library in zip(aligned, libraries, strict=True)
            for variable in table.variables
        ),
        samples=merge_columns([table.samples for table in aligned], named_columns),
        notes=tuple(note for table in aligned for note in table.notes),
        has_names=True,
    ).add_note(
        f"Joined {format_list(libraries)} on their {len(shared_ids)} shared samples{matching}.",
        code="joined-tables",
    )
    for library, ids in ids_by_library.items():
        if len(unmatched := ids[~ids.isin(shared_ids)]):
            joined = joined.add_note(
                f"Left out {format_count(len(unmatched), 'sample')} of {library} that another "
                f"table lacks: {format_list(unmatched)}.",
                warning=len(shared_ids) < min(table.n_samples for table in tables) / 2,
                code="excluded-unmatched-samples",
            )
    return drop_redundant_metadata(_prefix_duplicate_names(joined))


def get_sample_ids(table: Table, table_name: str) -> pd.Index:
    """Return the sample ids as strings. Raise if they are absent or not unique."""
    if table.source and isinstance(table.samples.index, pd.RangeIndex):
        raise ValueError(f"{table.source} has no column of sample ids to join on.")
    ids = normalise_ids(table.samples.index)
    if not ids.is_unique:
        duplicates = format_list(ids[ids.duplicated()].unique())
        raise ValueError(f"{table_name} repeats sample ids: {duplicates}.")
    return ids


def normalise_ids(labels: "pd.Index | pd.Series[Any]") -> pd.Index:
    """Convert `labels` to strings without surrounding whitespace."""
    return pd.Index([label.strip() for label in cells.format_cells(labels)], dtype=object)


def merge_columns(frames: Sequence[pd.DataFrame], named_columns: Collection[str]) -> pd.DataFrame:
    """Concatenate frames with the same rows. Columns of one name fill each other's missing values.

    Where both have a value the later one wins, but `named_columns` must agree.
    """
    columns: dict[Any, pd.Series[Any]] = {}
    for frame in frames:
        for name, column in frame.reset_index(drop=True).items():
            earlier = columns.get(name, column)
            if name in named_columns and not _is_consistent(earlier, column):
                raise ValueError(f"Two tables have a column {name}, and they differ. Rename one.")
            if (column.isna() & earlier.notna()).any():
                is_categorical = "category" in (str(earlier.dtype), str(column.dtype))
                column = column.astype(object).where(column.notna(), earlier.astype(object))
                column = column.astype("category") if is_categorical else column.infer_objects()
            columns[name] = column
    return pd.DataFrame(columns, range(len(frames[0]))).set_axis(frames[0].index)


def drop_redundant_metadata(table: Table) -> Table:
    """Drop metadata columns that equal a variable, as when one file is a table and metadata."""
    redundant = [
        name
        for k, name in enumerate(table.names)
        if name in table.samples
        and _is_consistent(table.samples[name], table.select_columns([k]).data[name])
    ]
    return replace(table, samples=table.samples.drop(columns=redundant))


def _is_consistent(first: "pd.Series[Any]", second: "pd.Series[Any]") -> bool:
    """Test whether two columns are equal as text wherever both have a value."""
    pairs = zip(normalise_ids(first), normalise_ids(second), strict=True)
    return all(left == right for left, right in pairs if left and right)


def _prefix_duplicate_names(table: Table) -> Table:
    """Prefix a variable with its library if an earlier table has its name."""
    is_duplicate = pd.Index(table.names).duplicated()
    if not is_duplicate.any():
        return table
    names = deduplicate_names(
        f"{variable.library}:{variable.name}" if needs_prefix else variable.name
        for variable, needs_prefix in zip(table.variables, is_duplicate, strict=True)
    )
    return table.rename_variables(names).add_note(
        f"Renamed duplicate variables: {format_list(np.array(names)[is_duplicate])}.",
        code="renamed-variables",
    )
