"""Pivoting a long table, which has a row for each sample and variable."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rootscreen_plugin.core.arrays import Array, Indices, Mask
from rootscreen_plugin.core.messages import Note, format_count, format_list
from rootscreen_plugin.core.names import normalise_heading
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.io.read import cells, columns, files, kinds, lineages
from rootscreen_plugin.io.read.column_layouts import LONG_LAYOUTS, LongLayout
from rootscreen_plugin.io.read.columns import Content
from rootscreen_plugin.io.read.conversion import fill_censored_cells
from rootscreen_plugin.io.read.grid import Grid
from rootscreen_plugin.io.read.kinds import RawTable
from rootscreen_plugin.io.read.metadata import parse_text_frame
from rootscreen_plugin.io.read.wide import apply_row_filter

_MEMORY_PER_CELL = 16
_N_PROBED_ROWS = 1000  # Most columns that vary do so within the first rows.


class LongColumns(NamedTuple):
    """The indices of the three columns of a long table."""

    sample: int
    variable: int
    value: int


class _Axis(NamedTuple):
    """The samples or the variables of a long table."""

    codes: Indices
    """For each row, an index into `labels`."""
    labels: list[str]
    rows: Indices
    """For each label, one row that has it."""

    def determines_column(self, content: Content, index: int) -> bool:
        """Test whether the column `index` is constant within each label."""
        return all(
            columns.has_equal_cells(content, index, self.rows[codes])
            for codes in (self.codes[:_N_PROBED_ROWS], self.codes)
        )


def read_long_layout(
    content: Content, index_by_heading: dict[str, int], options: Options
) -> RawTable | None:
    """Pivot by `options.long_format`, or else by one of LONG_LAYOUTS. Otherwise return None."""
    layout, indices = _match_layout(index_by_heading)
    if requested := _find_requested_columns(content, index_by_heading, options):
        indices, layout = requested, layout._replace(variable_name=())
    if indices is None:
        return None
    content, notes = apply_row_filter(columns.drop_comments(content), layout.row_filter)
    raw = _pivot_table(content, indices, layout, options)
    sample, variable, value = (columns.get_headings(content)[k] for k in indices)
    text = (
        f"Pivoted the {layout.name} table: {sample!r} names the samples, {variable!r} the "
        f"variables, and {value!r} holds the values."
    )
    notes = [*(content.notes if isinstance(content, Grid) else ()), *notes]
    table = replace(raw.table, notes=(Note(text, code="pivoted"), *notes, *raw.table.notes))
    if requested:
        table = table.record_resolved_options(long_format=[sample, variable, value])
    return raw._replace(table=table)


def _match_layout(index_by_heading: dict[str, int]) -> tuple[LongLayout, LongColumns | None]:
    for layout in LONG_LAYOUTS:
        found = [
            index
            for headings in (layout.sample, layout.variable, layout.value)
            if (index := columns.find_column(index_by_heading, headings)) is not None
        ]
        if len(found) == len(LongColumns._fields):
            return layout, LongColumns(*found)
    return LongLayout("long", (), (), ()), None


def _find_requested_columns(
    content: Content, index_by_heading: dict[str, int], options: Options
) -> LongColumns | None:
    """Find the columns of `long_format`. In a study of several tables, it may describe another."""
    headings = columns.get_headings(content)
    index_by_name = {
        name: headings.index(name) if name in headings else index_by_heading[word]
        for name in options.long_format
        if (word := normalise_heading(name)) in index_by_heading
    }
    if len(set(index_by_name.values())) == len(LongColumns._fields):
        return LongColumns(*index_by_name.values())
    if options.long_format and not options.has_additional_tables:
        absent = [name for name in options.long_format if name not in index_by_name]
        raise ValueError(
            f"long_format (--long-format) must name three columns, but the table has no column "
            f"{format_list(absent or options.long_format)}. It has {format_list(headings)}."
        )
    return None


def _pivot_table(
    content: Content, indices: LongColumns, layout: LongLayout, options: Options
) -> RawTable:
    headings = columns.get_headings(content)
    samples, variables = (_encode_axis(content, k, layout) for k in indices[:2])
    if "" in samples.labels or "" in variables.labels:
        is_blank = columns.match_rows(content, indices.sample, "")
        is_blank |= columns.match_rows(content, indices.variable, "")
        description = f"without {headings[indices.sample]} or {headings[indices.variable]}"
        if is_blank.all():
            raise ValueError(f"all rows are {description}.")
        raw = _pivot_table(columns.select_rows(content, ~is_blank), indices, layout, options)
        text = f"Left out {format_count(int(is_blank.sum()), 'row')} {description}."
        return raw._replace(table=raw.table.add_note(text, code="excluded-unlabelled-rows"))
    values, n_censored = _parse_values(content, indices.value)
    shape = len(samples.labels), len(variables.labels)
    coordinates = samples.codes, variables.codes
    matrix = csr_array((values, coordinates), shape)  # This sums the values of repeated pairs.
    if matrix.nnz < len(values):
        is_kept = _select_unique_pairs(samples, variables, values, headings, indices, layout)
        values, coordinates = values[is_kept], (samples.codes[is_kept], variables.codes[is_kept])
        matrix = csr_array((values, coordinates), shape)
    metadata, annotations = _split_attributes(content, indices, samples, variables, options)
    names = _name_variables(variables.labels, annotations, layout)
    table = Table(matrix, lineages.build_variables(names, annotations), metadata)
    hint = layout.hint or kinds.infer_long_hint(headings[indices.variable], headings[indices.value])
    raw = RawTable(table, hint=hint)
    n_absent = shape[0] * shape[1] - matrix.nnz
    # Tables of counts omit their zeros, and may be far too large as a dense array.
    is_zero_filled = n_absent > 0 and kinds.has_abundances(raw, options)
    if not is_zero_filled or n_censored or np.isnan(values).any():
        files.check_size(shape[0] * shape[1], files.MAX_CELLS, "pivoted cells", _MEMORY_PER_CELL)
        dense = np.full(shape, 0.0 if is_zero_filled else np.nan)
        dense[coordinates] = values
        table = fill_censored_cells(replace(table, values=dense), n_censored)
    if n_absent:
        table = table.add_note(
            f"Read {format_count(n_absent, 'cell')} without a row in the long table as "
            f"{'zero' if is_zero_filled else 'missing'}.",
            code="absent-pairs",
        )
    return raw._replace(table=table)


def _encode_axis(content: Content, index: int, layout: LongLayout) -> _Axis:
    codes, labels = columns.encode_column(content, index)
    if layout.is_sorted_by_value:
        keys = [re.sub(r"\d+", lambda match: match[0].zfill(20), label) for label in labels]
        order = np.argsort(np.array(keys, object))
        codes, labels = np.argsort(order)[codes], [labels[k] for k in order]
    rows = np.empty(len(labels), np.int64)
    rows[codes] = np.arange(len(codes))
    return _Axis(codes, labels, rows)


def _parse_values(content: Content, index: int) -> tuple[Array, int]:
    """Return the numbers in a column, and how many of them were written as a detection limit."""
    if isinstance(content, Grid):
        parsed = cells.parse_numbers([content.cells.column(index)], content.separator)
    elif (column := content.iloc[:, index]).dtype.kind in "fiub":
        return column.to_numpy(float, na_value=np.nan), 0
    else:
        parsed = cells.parse_numbers([cells.convert_to_cells(column)])
    if not parsed.is_numeric[0]:
        detail = f" ({parsed.parse_errors[0]})" if parsed.parse_errors else ""
        raise ValueError(
            f"the value column {columns.get_headings(content)[index]!r} holds text, not "
            f"numbers{detail}. --long-format takes the sample, variable and value, in that order."
        )
    return parsed.values[:, 0], parsed.n_censored


def _select_unique_pairs(
    samples: _Axis,
    variables: _Axis,
    values: Array,
    headings: list[str],
    indices: LongColumns,
    layout: LongLayout,
) -> Mask:
    """Mask one row of each pair. Raise on repeated pairs, unless the layout repeats one value."""
    n_variables = len(variables.labels)
    rows = pd.DataFrame({"pair": samples.codes * n_variables + variables.codes, "value": values})
    if layout.repeats_values:
        rows = rows.dropna().drop_duplicates()
    if len(repeated := rows["pair"][rows["pair"].duplicated()].unique()):
        pairs = (
            f"({samples.labels[pair // n_variables]}, {variables.labels[pair % n_variables]})"
            for pair in repeated
        )
        raise ValueError(
            f"the table repeats {format_count(len(repeated), 'pair')} of "
            f"{headings[indices.sample]} and {headings[indices.variable]}: {format_list(pairs)}. "
            "Give replicates distinct ids, or keep one row for each pair."
        )
    is_kept = np.zeros(len(values), bool)
    is_kept[rows.index] = True
    return is_kept


def _split_attributes(
    content: Content, indices: LongColumns, samples: _Axis, variables: _Axis, options: Options
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the other columns that are constant within a sample, and within a variable."""
    sample_columns, variable_columns = [], []
    for k, heading in enumerate(columns.get_headings(content)):
        is_named = heading in options.named_columns
        if not heading or (k in indices and not is_named):
            continue
        if not is_named and variables.determines_column(content, k):
            variable_columns.append(k)
        elif samples.determines_column(content, k):
            sample_columns.append(k)
        elif is_named:
            raise ValueError(
                f"an option names the column {heading!r}, but it varies within a sample of the "
                "long table. Name a column with one value for each sample."
            )
    metadata = columns.extract_frame(content, samples.rows, sample_columns)
    if isinstance(content, Grid):
        metadata = parse_text_frame(metadata, content.separator, options)
    ids = pd.Index(samples.labels, dtype=object)
    return metadata.set_axis(ids), columns.extract_frame(content, variables.rows, variable_columns)


def _name_variables(ids: list[str], annotations: pd.DataFrame, layout: LongLayout) -> list[str]:
    """Use the layout's readable names. A name that several ids share becomes "name (id)"."""
    index = columns.find_column(columns.index_headings(annotations), layout.variable_name)
    if index is None:
        return ids
    names = cells.format_cells(annotations.iloc[:, index])
    counts = Counter(names)
    return [
        f"{name} ({key})" if name and counts[name] > 1 else name or key
        for name, key in zip(names, ids, strict=True)
    ]
