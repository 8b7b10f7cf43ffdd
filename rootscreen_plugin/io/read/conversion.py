"""Converting a sheet to a table with samples in rows, and its other columns as metadata."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Array, Indices
from rootscreen_plugin.core.messages import Note, format_count, format_list
from rootscreen_plugin.core.names import normalise_heading
from rootscreen_plugin.core.table import Kind, Table, Variable
from rootscreen_plugin.io.read import cells, labels, lineages, orientation, tool_layouts
from rootscreen_plugin.io.read.grid import MAX_SAMPLED_COLUMNS
from rootscreen_plugin.io.read.kinds import RawTable, infer_hint, move_to_metadata
from rootscreen_plugin.io.read.long_detection import check_not_long
from rootscreen_plugin.io.read.orientation import ReadContext, RowLabels
from rootscreen_plugin.io.read.sheet import SYMMETRIC_MATRIX_ERROR, Sheet

_NO_NUMBERS_ERROR = "the table has no numeric columns."


def convert_sheet(sheet: Sheet, context: ReadContext) -> RawTable:
    """Validate `sheet`, detect its orientation, and build its table."""
    rows = orientation.find_row_labels(sheet, context)
    check_not_long(sheet, context.named_columns)
    _check_numeric(sheet, rows, context)
    _check_not_symmetric(sheet.values)
    notes = list(sheet.notes)
    if rows.heading is not None:
        column = repr(rows.heading) if rows.heading else "the first column"
        notes.append(Note(f"Took the row labels from {column}.", code="row-labels"))
    if orientation.detect_orientation(sheet, rows, context) == "rows":
        raw = RawTable(_convert_sample_rows(sheet, rows, context))
    else:
        raw = _convert_sample_columns(sheet, rows)
        if not context.is_file:
            notes.append(Note("Took the frame's columns to be the samples.", code="transposed"))
    table = fill_censored_cells(raw.table, sheet.n_censored)
    table = move_to_metadata(table, _find_empty_columns(table.values).tolist())
    if not table.values.size:
        raise ValueError(_NO_NUMBERS_ERROR)
    return raw._replace(table=replace(table, notes=(*notes, *table.notes)))


def fill_censored_cells(table: Table, n_censored: int) -> Table:
    """Replace cells such as "<LOD" with their variable's minimum, and note all censored cells."""
    if not n_censored:
        return table
    return replace(table, values=cells.fill_below_limit(table.values)).add_note(
        f"Read {format_count(n_censored, 'cell')} such as <0.1 or <LOD as equal to the detection "
        "limit: the number given, or else the variable's minimum.",
        code="censored-cells",
    )


def _check_numeric(sheet: Sheet, rows: RowLabels, context: ReadContext) -> None:
    """Raise on text among numbers, which must never silently turn a variable into metadata."""
    has_taxa = labels.is_mostly(sheet.numeric_headings, labels.TAXON)
    errors = [
        f"{name} ({error})"
        for name, error in sheet.parse_errors.items()
        if name != rows.heading
        and name not in context.named_columns
        and not normalise_heading(name).endswith("taxid")
        and (not has_taxa or labels.TAXON.fullmatch(name))
    ]
    if errors:
        raise ValueError(f"some cells hold text, not numbers: {format_list(errors)}.")
    if not sheet.numeric_headings:
        raise ValueError(_NO_NUMBERS_ERROR)


def _check_not_symmetric(values: Array) -> None:
    """Raise on a symmetric matrix, or on one triangle of it."""
    size = len(values)
    if values.shape != (size, size) or size < 3 or values.dtype.kind not in "fi":
        return
    block = values[:MAX_SAMPLED_COLUMNS, :MAX_SAMPLED_COLUMNS].astype(float)
    is_symmetric = np.isclose(block, block.T) | (np.isnan(block) != np.isnan(block.T))
    if (is_symmetric | np.eye(len(block), dtype=bool)).all() and np.nanstd(block) > 0:
        raise ValueError(SYMMETRIC_MATRIX_ERROR)


def _convert_sample_rows(sheet: Sheet, rows: RowLabels, context: ReadContext) -> Table:
    index = sheet.text.index
    if rows.heading is not None:
        index = pd.Index(rows.names, dtype=object, name=rows.heading or None)
    is_only_id = rows.heading_type in ("sample", "row") and index.is_unique
    metadata = {
        name: cells.parse_text_column(column) if column.dtype.kind == "O" else column
        for name, column in sheet.text.set_axis(index).items()
        if name and (name != rows.heading or name in context.named_columns or not is_only_id)
    }
    variables = tuple(map(Variable, sheet.numeric_headings))
    table = Table(sheet.values, variables, pd.DataFrame(metadata, index))
    # A row counter, and a time that distinguishes a subject's visits, belong to the design.
    has_visits = any(
        labels.classify_heading(name) == "subject" and not sheet.text[name].is_unique
        for name in sheet.text.columns
    )
    design_columns = [
        k
        for k, name in enumerate(sheet.numeric_headings)
        if name == rows.heading
        or (name == "Label" and sheet.headings[:2] == [rows.heading, name])  # For MetaboAnalyst.
        or (has_visits and labels.classify_heading(name) == "time")
        or (
            name == sheet.headings[0]
            and len(index) >= orientation.MIN_COUNTER_ROWS
            and orientation.is_row_counter(sheet.format_column(name))
        )
    ]
    if len(sheet.subheaders):
        note = f"Skipped {format_count(len(sheet.subheaders), 'row')} of text below the header."
        table = table.add_note(note, code="subheader-rows")
    return move_to_metadata(table, design_columns)


def _convert_sample_columns(sheet: Sheet, rows: RowLabels) -> RawTable:
    if rows.heading is None and sheet.text.index.dtype.kind in "iu" and len(sheet.text.columns):
        # Names that repeat, such as genera, are not ids, but are better than row numbers.
        rows = orientation.get_column_labels(sheet, sheet.text.columns[0])
    indices = _find_sample_columns(sheet, rows)
    headings = [sheet.numeric_headings[k] for k in indices]
    is_profile = all(map(tool_layouts.SAMPLE_SUFFIX.search, headings))
    ids = [tool_layouts.SAMPLE_SUFFIX.sub("", name) if is_profile else name for name in headings]
    samples = pd.DataFrame(index=pd.Index(ids, dtype=object))
    for _, row in sheet.subheaders.iterrows():
        samples[row.iloc[0] or "label"] = cells.parse_text_column(row.loc[headings]).to_numpy()
    values = sheet.values if len(indices) == sheet.values.shape[1] else sheet.values[:, indices]
    hint = "taxa" if is_profile else infer_hint(rows.heading or str(sheet.text.index.name or ""))
    # `assign_kinds` decides. Starting from the likely kind saves rebuilding every variable.
    kind: Kind = "abundance" if hint else "measurement"
    variables = lineages.build_variables(rows.names, sheet.text, kind)
    table = Table(values.T, variables, samples)
    used = {*headings, rows.heading, *(sheet.text if table.lineages else ())}
    if unused := [name for name in sheet.headings if name not in used]:
        note = f"These columns are not samples: {format_list(unused)}."
        table = table.add_note(note, code="annotation-columns")
    if tool_layouts.CLASS_LABEL.fullmatch(rows.names[0]):  # The classes are numbered.
        table = move_to_metadata(table, [0])
    return RawTable(table, "columns", hint)


def _find_sample_columns(sheet: Sheet, rows: RowLabels) -> list[int]:
    """Find the numeric columns that are neither empty nor annotations of the features."""
    headings = sheet.numeric_headings
    excluded = {
        rows.heading,
        *(headings[k] for k in _find_empty_columns(sheet.values)),
        *tool_layouts.find_derived_columns(headings),
    }
    return [
        k
        for k, name in enumerate(headings)
        if name not in excluded
        and labels.classify_heading(name) not in ("total", "annotation", "analyte")
    ]


def _find_empty_columns(values: Array) -> Indices:
    candidates = np.flatnonzero(np.isnan(values[:1]).all(axis=0))  # Avoids a scan of every cell.
    return np.compress(np.isnan(values[:, candidates]).all(axis=0), candidates)
