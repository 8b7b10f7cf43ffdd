"""Formats whose first rows describe the table below them: GCT, GEO, MS-DIAL and Olink."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rootscreen_plugin.core.messages import Note, format_count
from rootscreen_plugin.core.names import deduplicate_names
from rootscreen_plugin.io.read import columns
from rootscreen_plugin.io.read.column_layouts import MS_DIAL, OLINK_CONTROLS, WideLayout
from rootscreen_plugin.io.read.conversion import convert_sheet
from rootscreen_plugin.io.read.grid import GEO_END_MARKER, Grid
from rootscreen_plugin.io.read.kinds import RawTable
from rootscreen_plugin.io.read.metadata import parse_text_frame
from rootscreen_plugin.io.read.orientation import ReadContext
from rootscreen_plugin.io.read.sheet import parse_sheet
from rootscreen_plugin.io.read.wide import (
    apply_row_filter,
    convert_sample_columns,
    find_sample_columns,
)

type SampleAttributes = dict[str, list[str]]
"""For each attribute, its text in each column of the grid."""

_GEO_BEGIN_MARKER = "!series_matrix_table_begin"
_GEO_ATTRIBUTES = {"!Sample_title": "title", "!Sample_source_name_ch1": "source_name"}
_GCT = WideLayout("GCT", (), "genes")
_GEO = WideLayout("GEO series matrix", (), "")
_N_OLINK_HEADER_ROWS = 4
_OLINK_ASSAY_ROWS = (
    r"|panel|assay( warning)?|uniprot( ?id)?|olink ?id|unit|missing data freq\.?|normalization"
    "|(max |plate )?lod|[lu]loq|lowest quantifiable level"
)


def read_preamble_format(grid: Grid, context: ReadContext) -> RawTable | None:
    """Read one of the formats of this module. Return None for any other grid."""
    first_cells = [row[0].strip() for row in grid.preamble]
    if _GEO_BEGIN_MARKER in first_cells:
        return _read_series_matrix(grid, context)
    if len(first_cells) > 1 and first_cells[0] in ("#1.2", "#1.3") and first_cells[1].isdigit():
        return _read_gct(grid, context)
    if grid.preamble and grid.headings[0] == MS_DIAL.feature[0]:
        return _read_ms_dial(grid, context)
    first_column = [*first_cells, grid.headings[0]]
    first_column += grid.cells.column(0)[:_N_OLINK_HEADER_ROWS].to_pylist()
    if {"Assay", "OlinkID"} <= set(first_column):
        return _read_olink_wide(grid, context)
    return None


def _read_gct(grid: Grid, context: ReadContext) -> RawTable:
    """Read GCT. Line 2 counts the features and samples, and in 1.3 also their attributes."""
    sizes = [int(cell) for cell in grid.preamble[1] if cell.strip().isdigit()]
    n_annotations, n_attributes = sizes[2:] if len(sizes) == 4 else (1, 0)
    grid.check_widths()
    rows = [grid.get_row(k) for k in range(min(n_attributes, len(grid)))]
    attributes = {row[0]: row for row in rows}
    grid = grid.select_rows(np.arange(len(grid)) >= n_attributes)
    raw = _convert_grid(
        grid, range(1 + n_annotations, len(grid.headings)), attributes, _GCT, context
    )
    if len(grid) == sizes[0]:
        return raw
    text = (
        f"The GCT file declares {format_count(sizes[0], 'row')} but has {len(grid):,}. It was "
        "edited or truncated."
    )
    return raw._replace(table=raw.table.add_note(text, warning=True, code="gct-row-count"))


def _read_series_matrix(grid: Grid, context: ReadContext) -> RawTable:
    is_end = columns.match_rows(grid, 0, GEO_END_MARKER)
    if not is_end.any():
        raise ValueError(f"the series matrix has no line {GEO_END_MARKER}, so it is truncated.")
    if is_end[0]:
        raise ValueError(
            "the series matrix has no values. For sequencing studies, GEO has the counts among "
            "the supplementary files of the series."
        )
    attributes = _parse_geo_attributes(grid.preamble, len(grid.headings))
    grid = grid.select_rows(np.arange(len(grid)) < is_end.argmax())
    grid.check_widths()
    return _convert_grid(grid, range(1, len(grid.headings)), attributes, _GEO, context)


def _parse_geo_attributes(preamble: list[list[str]], width: int) -> SampleAttributes:
    """Collect titles and characteristics. One row may hold different "key: value" pairs."""
    attributes: SampleAttributes = defaultdict(lambda: [""] * width)
    for label, *row in preamble:
        for k, cell in enumerate(row[: width - 1], 1):
            if label.strip() in _GEO_ATTRIBUTES:
                attributes[_GEO_ATTRIBUTES[label.strip()]][k] = cell.strip()
            elif label.startswith("!Sample_characteristics") and ":" in cell:
                key, value = cell.split(":", 1)
                attributes[key.strip()][k] = value.strip()
    return attributes


def _read_ms_dial(grid: Grid, context: ReadContext) -> RawTable | None:
    """Read an alignment result, without its blanks, quality controls and class averages."""
    indices = list(find_sample_columns(grid.headings, columns.index_headings(grid), MS_DIAL))
    if not indices:
        return None
    grid.check_widths()
    rows = (row + [""] * len(grid.headings) for row in grid.preamble)
    attributes = {" ".join(row[indices[0] - 1].split()): row for row in rows}
    attributes.pop("", None)
    if file_types := attributes.pop("File type", None):
        indices = [k for k in indices if file_types[k].strip() == "Sample"]
    return _convert_grid(grid, indices, attributes, MS_DIAL, context)


def _read_olink_wide(grid: Grid, context: ReadContext) -> RawTable:
    """Read a row for each sample, between rows that describe the assays."""
    first_rows = map(grid.get_row, range(min(len(grid), _N_OLINK_HEADER_ROWS)))
    row_by_label = {row[0].strip(): row for row in (*grid.preamble, grid.headings, *first_rows)}
    control_assay = re.compile(OLINK_CONTROLS.pattern_by_heading["Assay"], re.IGNORECASE)
    name_by_index = {
        k: name.strip()
        for k, (name, key) in enumerate(
            zip(row_by_label["Assay"], row_by_label["OlinkID"], strict=False)
        )
        if name in ("Plate ID", "QC Warning")
        or (key.startswith("OID") and not control_assay.fullmatch(name))
    }
    grid = grid.select_rows(~columns.match_rows(grid, 0, _OLINK_ASSAY_ROWS))
    grid.check_widths(allow_short=True)
    selected = columns.select_columns(
        grid, [0, *name_by_index], ["SampleID", *name_by_index.values()]
    )
    selected, notes = apply_row_filter(selected, OLINK_CONTROLS)
    table = convert_sheet(parse_sheet(selected), context.fix_orientation("rows")).table
    text = "Recognised Olink's wide layout: the row 'Assay' names the variables."
    table = replace(table, notes=(Note(text, code="tool-layout"), *notes, *table.notes))
    return RawTable(table, "rows", "measurements")


def _convert_grid(
    grid: Grid,
    indices: Sequence[int],
    attributes: SampleAttributes,
    layout: WideLayout,
    context: ReadContext,
) -> RawTable:
    """Convert the sample columns at `indices`, with their attributes as metadata."""
    id_by_index = {k: grid.headings[k] for k in indices}
    feature = int(grid.headings[:2] == ["id", "Name"])  # GTEx numbers its rows under "id".
    raw = convert_sample_columns(grid, feature, id_by_index, layout, context)
    texts = {name: [row[k].strip() for k in indices] for name, row in attributes.items()}
    frame = pd.DataFrame(texts, deduplicate_names(id_by_index.values()), dtype=object)
    frame = frame.reindex(raw.table.samples.index, fill_value="")
    samples = parse_text_frame(frame, grid.separator, context.options)
    return raw._replace(table=replace(raw.table, samples=raw.table.samples.join(samples)))
