"""The labels and rows that particular programs add to an otherwise plain table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Literal

from rootscreen_plugin.io.read.grid import Grid

type ContentHint = Literal["taxa", "genes", "features", "measurements", "assigned", ""]
"""What a format says about its values.

"taxa": abundances. "features": counts, if they are integers. "genes": the same, or estimated
counts. "measurements": not counts. "assigned": the table was read before, and keeps its kinds.
"""

SINGLE_SAMPLE_HEADINGS = {
    "RSEM": ("effective_length", "expected_count"),
    "Salmon": ("EffectiveLength", "NumReads"),
    "kallisto": ("eff_length", "est_counts"),
    "STAR": ("unstranded", "stranded_first"),
}
"""The headings of files whose columns are statistics of one sample."""

_READ_COUNTERS = {
    "HTSeq": "(X?__)?(no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique)",
    "STAR": "N_(unmapped|multimapping|noFeature|ambiguous)",
}
READ_COUNTER = re.compile("|".join(_READ_COUNTERS.values()))
"""The label of a row that counts the reads assigned to no gene."""

CLASS_LABEL = re.compile(
    r"(?i:(class[ _.]?)?labels?|class(es)?|groups?|factors|condition|treatment|phenotype"
    r"|disease|diagnosis|genotype|cohort)"
)
"""The label of the row below the sample ids that holds their classes, as for MetaboAnalyst."""

_SAMPLE_SUFFIXES = {
    "Bracken": r"(\.bracken(\.\w+)?)?_num",
    "HUMAnN": r"_Abundance(-\w+)?",
}
SAMPLE_SUFFIX = re.compile(f"({'|'.join(_SAMPLE_SUFFIXES.values())})$")
"""What a profiler appends to each sample id, in a table of abundances with samples in columns."""


def find_read_counters(names: Sequence[str]) -> list[int]:
    """Find the counters of unassigned reads. A lone "ambiguous" may be any variable."""
    indices = list(compress(range(len(names)), map(READ_COUNTER.fullmatch, names)))
    return indices if any("_" in names[k] for k in indices) else []


def find_derived_columns(headings: list[str]) -> set[str]:
    """Find the columns that restate a sample: Bracken has a `_frac` for each `_num`."""
    return {f"{name.removesuffix('_num')}_frac" for name in headings if name.endswith("_num")}


def is_mothur_shared(grid: Grid) -> bool:
    return bool(re.fullmatch(r"label group num\w+", " ".join(grid.headings[:3]).lower()))


def convert_mothur_shared(grid: Grid) -> Grid:
    """Keep the first of the tables that a .shared file stacks by label. "Group" is the sample."""
    labels = grid.get_stripped_column(0)
    if len(set(labels)) > 1:
        grid = grid.select_rows(labels == labels[0])
        grid = grid.add_note(f"Kept mothur's first label, {labels[0]}.", code="mothur-label")
    return replace(
        grid,
        headings=["sample", *grid.headings[3:]],
        cells=grid.cells.remove_column(2).remove_column(0),
        widths=grid.widths - 2,
    )
