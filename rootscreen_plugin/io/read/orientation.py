"""Finding the column of row labels, and whether the samples are in rows or columns."""

import re
from collections.abc import Sequence, Set
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from rootscreen_plugin.core.messages import format_list
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.io.read import cells, labels, lineages, tool_layouts
from rootscreen_plugin.io.read.sample_ids import match_sample_ids
from rootscreen_plugin.io.read.sheet import Sheet

type Evidence = dict[str, str]
"""For "rows" or "columns", a description of what suggests that the samples are there."""

MIN_COUNTER_ROWS = 6
"""Fewer integers may be consecutive by chance."""
_MIN_SHORT_SAMPLE_IDS = 20  # Fewer columns called s1, s2, ... are as likely to be sensors or sera.
_N_EDGE_LABELS = 10  # Counters of unassigned reads are among this many first or last labels.
_MAX_CLASS_NUMBER = 9
_MIN_GENERA = 5  # "Healthy_donor_a" looks like a species, but such ids have few first words.
_COLUMN_DESCRIPTION = re.compile(r"(?i:\W*(units?|(data.?)?types?|descriptions?)?\W*)")
_AXES = ("rows", "columns")


class ReadContext(NamedTuple):
    """What the options and the study's other files say about a table."""

    options: Options
    known_ids: Set[str]
    """Sample ids from the metadata, or from the table that this one is joined to."""
    is_file: bool

    @property
    def named_columns(self) -> set[str]:
        return {name.strip() for name in self.options.named_columns}

    @property
    def expects_counts(self) -> bool:
        return bool(self.options.counts) or self.options.implies_taxa

    def fix_orientation(self, samples_in: str) -> Self:
        """Set `samples_in` to the orientation that a format prescribes."""
        return self._replace(options=replace(self.options, samples_in=samples_in))


class _LabelPriority(IntEnum):
    """The strength of the evidence that a column holds the row labels."""

    NONE = 0
    POSITION = 1
    COUNTER = 2
    OTHER_ID = 3  # Of the subject or the cage, where these do not repeat.
    FIRST_COLUMN = 4  # Distinct text in the first column.
    ID_HEADING = 5  # Under a heading for samples or features.
    INDEX = 6  # The index of a frame, in memory or as R and pandas write it.


class RowLabels(NamedTuple):
    """The label of each row of a sheet."""

    heading: str | None
    """The column that holds them, or None for a frame's index and for a file without labels."""
    names: list[str]
    heading_type: labels.HeadingType


def get_column_labels(sheet: Sheet, heading: str) -> RowLabels:
    """Return the cells of the column `heading` as row labels."""
    return RowLabels(heading, sheet.format_column(heading), labels.classify_heading(heading))


def find_row_labels(sheet: Sheet, context: ReadContext) -> RowLabels:
    """Choose the id column: `sample_id`, else one with known ids, else the highest priority."""
    index = sheet.text.index
    index_type = labels.classify_heading(cells.format_cell(index.name))
    is_labelled = index.dtype.kind not in "iu" or index.name
    priority = _LabelPriority.INDEX if is_labelled else _LabelPriority.POSITION
    candidates = [(priority, RowLabels(None, cells.format_cells(index), index_type))]
    for heading in dict.fromkeys([sheet.headings[0], *sheet.text.columns]):
        rows = get_column_labels(sheet, heading)
        if heading == context.options.sample_id:
            return rows
        candidates.append((_get_priority(sheet, rows), rows))
    known = [
        (priority, rows)
        for priority, rows in candidates
        if _has_majority_overlap(rows.names, context.known_ids)
        and (
            priority > _LabelPriority.COUNTER
            or (
                priority == _LabelPriority.NONE
                and len(set(rows.names)) == len(rows.names)
                and not is_row_counter(rows.names)
            )
        )
    ]
    return max(known or candidates, key=lambda candidate: candidate[0])[1]


def _get_priority(sheet: Sheet, rows: RowLabels) -> _LabelPriority:
    is_first = rows.heading == sheet.headings[0]
    n_distinct = len(set(rows.names))
    if is_row_counter(rows.names) and rows.heading_type in ("row", "time", ""):
        is_counter = rows.heading_type == "row" or (is_first and n_distinct >= MIN_COUNTER_ROWS)
        return _LabelPriority.COUNTER if is_counter else _LabelPriority.NONE
    if rows.heading not in sheet.text or (
        rows.heading in sheet.parse_errors and not rows.heading_type
    ):
        return _LabelPriority.NONE
    if 2 * n_distinct > len(rows.names):  # A few duplicates are an error, which a join reports.
        if rows.heading_type in ("sample", "feature"):
            return _LabelPriority.ID_HEADING
        if rows.heading_type in ("analyte", "lineage") and is_first:
            return _LabelPriority.FIRST_COLUMN
    if n_distinct < len(rows.names):
        return _LabelPriority.NONE
    if is_first and not all(map(str.isdigit, rows.names)):
        return _LabelPriority.INDEX if rows.heading_type == "row" else _LabelPriority.FIRST_COLUMN
    is_other_id = rows.heading_type in ("subject", "id", "row")
    return _LabelPriority.OTHER_ID if is_other_id else _LabelPriority.NONE


def is_row_counter(names: list[str]) -> bool:
    """Test whether `names` are consecutive integers from 0 or 1."""
    start = 1 if names[:1] == ["1"] else 0
    return all(name == str(k) for k, name in enumerate(names, start))


def _has_majority_overlap(names: Sequence[str], known_ids: Set[str]) -> bool:
    """Test whether most of the shorter collection is in the other."""
    return bool(known_ids) and 2 * len(known_ids & set(names)) > min(len(names), len(known_ids))


def detect_orientation(sheet: Sheet, rows: RowLabels, context: ReadContext) -> str:
    """Return "rows" or "columns", whichever are the samples. Raise if that is ambiguous.

    The first kind of evidence that is present decides: `samples_in`; ids shared with other files;
    headings, and labels that only features have; suggestive labels; the totals and the shape.
    """
    if context.options.samples_in is not None:
        return context.options.samples_in
    # MetaPhlAn 2 heads its column of clades "#SampleID", but no sample is named by a lineage.
    if labels.is_mostly(rows.names, labels.LINEAGE):
        return "columns"
    columns = sheet.numeric_headings
    is_numbered = is_row_counter(rows.names)
    rows_known = _has_majority_overlap(rows.names, context.known_ids)
    columns_known = _has_majority_overlap(columns, context.known_ids)
    if columns_known and not rows_known:
        return "columns"
    if rows_known and not columns_known and (rows.heading is not None or not is_numbered):
        return "rows"
    evidence = _find_strong_evidence(sheet, rows, context)
    if not evidence and not context.is_file:
        return "rows"
    evidence = evidence or _find_weak_evidence(sheet, rows, context)
    evidence = evidence or _find_affix_evidence(sheet, rows, context)
    if not evidence and is_numbered:  # Features need names.
        return "rows"
    evidence = evidence or _find_shape_evidence(sheet, context)
    if len(evidence) == 1:
        return next(iter(evidence))
    conflict = evidence and f": {evidence['rows']} suggest rows, and {evidence['columns']} columns"
    raise ValueError(
        f"it is ambiguous whether the samples are the {len(rows.names)} rows "
        f"({format_list(rows.names[:2])}, ...) or the {len(columns)} columns "
        f"({format_list(columns[:2])}, ...){conflict or ''}. Pass --samples-in rows or "
        "--samples-in columns (samples_in= in Python)."
    )


def _find_strong_evidence(sheet: Sheet, rows: RowLabels, context: ReadContext) -> Evidence:
    evidence = {}
    if labels.has_taxon_names(sheet.numeric_headings):
        evidence["rows"] = "the taxa in the header"
    # A frame needs more than the names of microbes, because its samples may be cultures of them.
    if labels.has_taxon_names(rows.names) and (
        context.is_file or context.expects_counts or labels.is_mostly(rows.names, labels.TAXON)
    ):
        evidence["columns"] = "the taxa that label the rows"
    if lineages.find_lineage_column(sheet.text) is not None or (
        context.options.implies_taxa and lineages.find_rank_columns(sheet.text)
    ):
        evidence["columns"] = "the lineages"
    for axis, names in ("columns", rows.names), ("rows", sheet.numeric_headings):
        if tool_layouts.find_read_counters([*names[:_N_EDGE_LABELS], *names[-_N_EDGE_LABELS:]]):
            evidence[axis] = "the counters of unassigned reads"
    class_label = _find_class_label(sheet, rows)
    if class_label and "rows" not in evidence | _find_weak_evidence(sheet, rows, context):
        evidence["columns"] = f"the classes in the row {class_label!r}"
        if tool_layouts.CLASS_LABEL.fullmatch(class_label):
            return evidence  # "Sample" in the first cell then labels the header row.
    if rows.heading_type in ("sample", "subject"):
        evidence["rows"] = "the ids and their heading"
    if rows.heading_type in ("feature", "analyte", "lineage"):
        evidence["columns"] = "the row labels and their heading"
    return evidence


def _find_class_label(sheet: Sheet, rows: RowLabels) -> str:
    """Return the label of a row below the header that assigns the columns to classes, or ""."""
    candidates = [(row.iloc[0], row.iloc[1:]) for _, row in sheet.subheaders.iterrows()]
    if rows.names and (
        tool_layouts.CLASS_LABEL.fullmatch(rows.names[0]) or _has_class_numbers(sheet)
    ):
        candidates.append((rows.names[0], sheet.values[0]))
    for label, classes in candidates:
        if 2 * len(set(classes)) <= len(classes) and not _COLUMN_DESCRIPTION.fullmatch(label):
            return str(label)
    return ""


def _has_class_numbers(sheet: Sheet) -> bool:
    """Test whether the first row has two or more small integers, above a row of fractions."""
    if len(sheet.values) < 2:
        return False
    first, second = sheet.values[:2].astype(float)
    is_numbered = np.isin(first, range(_MAX_CLASS_NUMBER + 1)).all() and len(set(first)) > 1
    return bool(is_numbered and (second > np.floor(second)).mean() > 1 / 2)


def _find_affix_evidence(sheet: Sheet, rows: RowLabels, context: ReadContext) -> Evidence:
    """Find the labels that match the known ids after a shared path or suffix is removed."""
    return {
        axis: "the ids in the other files"
        for axis, names in zip(_AXES, (rows.names, sheet.numeric_headings), strict=True)
        if not all(map(str.isdigit, context.known_ids))
        and match_sample_ids(names, context.known_ids)
    }


def _find_weak_evidence(sheet: Sheet, rows: RowLabels, context: ReadContext) -> Evidence:
    evidence = {}
    columns = sheet.numeric_headings
    for (axis, other_axis), names in (_AXES, rows.names), (_AXES[::-1], columns):
        patterns = (labels.SAMPLE, labels.SHORT_SAMPLE)
        if any(labels.estimate_match_rate(names, pattern) > 0.9 for pattern in patterns):
            evidence[axis] = f"labels such as {names[0]}"
        if _has_feature_names(names):
            evidence[other_axis] = f"labels such as {names[0]}"
    if (
        list(evidence) == ["columns"]
        and not _has_feature_names(rows.names)
        and not context.expects_counts
        and labels.is_mostly(columns, labels.SHORT_SAMPLE)
        and len(rows.names) > len(columns)
    ):
        templates = {re.sub(r"\d+", "", name) for name in labels.subsample_labels(rows.names)}
        if len(templates) == 1 or len(columns) < _MIN_SHORT_SAMPLE_IDS:
            evidence["rows"] = "the many rows"
    if "subject" in map(labels.classify_heading, sheet.text.columns):
        evidence["rows"] = "the subject ids"
    return evidence


def _has_feature_names(names: Sequence[str]) -> bool:
    """Test whether `names` are mostly hashes, gene ids, or species of several genera."""
    matches = map(labels.BINOMIAL.fullmatch, labels.subsample_labels(names))
    genera = {match["genus"] for match in matches if match}
    return (
        labels.is_mostly(names, labels.HASH)
        or labels.is_mostly(names, labels.GENE)
        or labels.is_mostly(names, labels.GENE_ID)
        or (labels.is_mostly(names, labels.BINOMIAL) and len(genera) >= _MIN_GENERA)
    )


def _find_shape_evidence(sheet: Sheet, context: ReadContext) -> Evidence:
    """Proportions and rarefied counts have equal sample totals. Measurements are tall tables."""
    if not context.expects_counts:
        return {"rows": "the many rows"} if len(sheet.values) > len(sheet.numeric_headings) else {}
    for axis, totals in ("rows", sheet.values.sum(axis=1)), ("columns", sheet.values.sum(axis=0)):
        if len(totals) > 2 and totals.std() < 0.01 * totals.mean():
            return {axis: "the equal totals"}
    return {}
