"""Reading the wide tables of particular programs, in which only some columns are samples."""

import re
from dataclasses import replace
from functools import partial
from itertools import dropwhile

import numpy as np
import pandas as pd

from rootscreen_plugin.core.messages import Note, format_count, format_list
from rootscreen_plugin.core.names import normalise_heading
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.io.read import columns
from rootscreen_plugin.io.read.column_layouts import WIDE_LAYOUTS, RowFilter, WideLayout
from rootscreen_plugin.io.read.columns import Content
from rootscreen_plugin.io.read.conversion import convert_sheet
from rootscreen_plugin.io.read.kinds import RawTable
from rootscreen_plugin.io.read.orientation import ReadContext
from rootscreen_plugin.io.read.sheet import parse_sheet
from rootscreen_plugin.io.read.tool_layouts import READ_COUNTER, SINGLE_SAMPLE_HEADINGS

_N_STAR_COLUMNS = 4  # The gene, and its count under each of three assumptions about the strand.


def read_wide_layout(
    content: Content, index_by_heading: dict[str, int], context: ReadContext
) -> RawTable | None:
    """Read `content` by the first of WIDE_LAYOUTS that it matches. Return None if there is none."""
    headings = columns.get_headings(content)
    _check_not_single_sample(headings, index_by_heading)
    for layout in WIDE_LAYOUTS:
        feature = columns.find_column(index_by_heading, layout.feature)
        if feature is None or not (ids := find_sample_columns(headings, index_by_heading, layout)):
            continue
        content, notes = apply_row_filter(columns.drop_comments(content), layout.row_filter)
        if layout.has_class_counts:
            ids = {k: ids[k] for k in dropwhile(partial(_is_class_count, content), ids)}
        raw = convert_sample_columns(content, feature, ids, layout, context)
        return raw._replace(table=replace(raw.table, notes=(*raw.table.notes, *notes)))
    return None


def _check_not_single_sample(headings: list[str], index_by_heading: dict[str, int]) -> None:
    programs = [
        program
        for program, required in SINGLE_SAMPLE_HEADINGS.items()
        if set(map(normalise_heading, required)) <= index_by_heading.keys()
    ]
    if len(headings) == _N_STAR_COLUMNS and READ_COUNTER.fullmatch(headings[0]):
        programs.append("STAR")
    if programs:
        raise ValueError(
            f"it is the output of {programs[0]} for one sample. Merge the counts of all samples "
            "into one table, with a column for each sample."
        )


def find_sample_columns(
    headings: list[str], index_by_heading: dict[str, int], layout: WideLayout
) -> dict[int, str]:
    """Map the index of each sample column to its id. The result is empty if `layout` differs."""
    last = columns.find_column(index_by_heading, layout.last_annotation)
    required = set(map(normalise_heading, layout.required))
    if not required <= index_by_heading.keys() or (layout.last_annotation and last is None):
        return {}
    labels = map(normalise_heading, layout.feature)
    excluded = re.compile("|".join([layout.annotations, *required, *labels]))
    candidates = list(enumerate(headings))[0 if last is None else last + 1 :]
    for pattern in layout.sample_patterns:
        regex = re.compile(pattern, re.IGNORECASE)
        ids = {
            k: match[1]
            for k, name in candidates
            if (match := regex.fullmatch(name)) and not excluded.fullmatch(normalise_heading(name))
        }
        if len(ids) > 1:
            return ids
    return {}


def _is_class_count(content: Content, index: int) -> bool:
    """Test whether most positive cells are integers up to the number of columns."""
    codes, labels = columns.encode_column(content, index)
    values = pd.to_numeric(pd.Series(labels), errors="coerce").to_numpy(float)[codes]
    is_count = np.isin(values, range(1, len(columns.get_headings(content))))
    return bool(2 * is_count.sum() > (values > 0).sum())


def apply_row_filter(content: Content, row_filter: RowFilter | None) -> tuple[Content, list[Note]]:
    """Drop the rows that match `row_filter`. Return the rest, and a note if any was dropped."""
    if row_filter is None:
        return content, []
    index_by_heading = columns.index_headings(content)
    is_excluded = np.zeros(len(content), bool)
    for heading, pattern in row_filter.pattern_by_heading.items():
        if (index := columns.find_column(index_by_heading, [heading])) is not None:
            is_excluded |= columns.match_rows(content, index, pattern)
    if not is_excluded.any():
        return content, []
    if is_excluded.all():
        raise ValueError(f"all rows are marked as {row_filter.description}.")
    count = format_count(int(is_excluded.sum()), "row")
    note = Note(
        f"Left out {count} marked as {row_filter.description}.", code="excluded-marked-rows"
    )
    return columns.select_rows(content, ~is_excluded), [note]


def convert_sample_columns(
    content: Content,
    feature: int,
    id_by_index: dict[int, str],
    layout: WideLayout,
    context: ReadContext,
) -> RawTable:
    """Build a table from the column of feature ids at `feature`, and the given sample columns."""
    if not id_by_index:
        raise ValueError(f"the {layout.name} table has no sample columns.")
    headings = columns.get_headings(content)
    indices = [feature, *id_by_index]
    selected = columns.select_columns(content, indices, ["feature id", *id_by_index.values()])
    raw = convert_sheet(parse_sheet(selected), context.fix_orientation("columns"))
    feature_column = repr(headings[feature]) if headings[feature] else "the first column"
    text = (
        f"Recognised the {layout.name} layout: {feature_column} names the features, and columns "
        f"such as {headings[indices[1]]!r} are the samples."
    )
    if unused := [name for name in pd.Index(headings).delete(indices) if name]:
        text += f" These columns are not samples: {format_list(unused)}."
    # The layout replaces what these notes would say of the selected columns.
    replaced_codes = ("row-labels", "transposed", "title-rows")
    notes = [note for note in raw.table.notes if note.code not in replaced_codes]
    table = replace(raw.table, notes=(Note(text, code="tool-layout"), *notes))
    if layout.hint == "measurements":
        table = _drop_undetected_features(table)
    return RawTable(table, "columns", layout.hint)


def _drop_undetected_features(table: Table) -> Table:
    """Drop the features without any intensity. Other zeros stay, and mean "not detected"."""
    is_detected = np.nan_to_num(table.values).any(axis=0)
    if is_detected.all() or not is_detected.any():
        return table
    names = np.array(table.names)[~is_detected]
    return table.select_columns(np.flatnonzero(is_detected)).add_note(
        f"Left out {format_count(len(names), 'feature')} detected in no sample: "
        f"{format_list(names)}.",
        code="excluded-undetected-features",
    )
