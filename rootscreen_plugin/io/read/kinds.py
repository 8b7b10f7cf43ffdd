"""Detecting whether a table holds abundances, and which of its columns are sample metadata."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from rootscreen_plugin.core.arrays import Array, Mask
from rootscreen_plugin.core.messages import format_count, format_list
from rootscreen_plugin.core.names import normalise_heading
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.io.read import cells, labels, ranks
from rootscreen_plugin.io.read.indicators import find_indicator_columns
from rootscreen_plugin.io.read.named_columns import find_named_metadata
from rootscreen_plugin.io.read.tool_layouts import ContentHint, find_read_counters

_TAXA_HEADING = re.compile("otu|asv|tax|clade|genefamily|pathway")
_GENE_HEADING = re.compile("x?(gene|transcript).*")
_ANALYTE_HEADING = re.compile("(protein|metabolite|compound).*")
_COUNT_HEADING = re.compile("(n|num|raw|read)?(counts?|reads)")
_METADATA_NAME = re.compile(
    r"(pH|ph|(?i:age|sex|gender|bmi|weight|height|depth|temp(erature)?|salinity|moisture|dose"
    r"|lat(itude)?|lon(gitude)?|elevation|altitude|day|week|month|year|time(point)?|visit|batch"
    r"|plate|run|cage|site|rep(licate)?|treatment|shannon|richness|total(reads)?|sum|reads"
    r"|(library|lib|read|sequencing)[ _.]?(size|count|depth)))s?([ _.(].*)?"
)
_POSSIBLE_TAXON = re.compile(
    rf"{labels.MICROBE.pattern}|{labels.HASH.pattern}|.*[;|].*|X?\d+"
    r"|(?i:.*(otu|asv)[-_. ]?\d+|others?|remainder|un(classified|assigned|known|identified).*)"
)
_MIN_TAXA = 10  # This many make a table of taxa, however many other columns it has.
_MAX_RARE_PREVALENCE = 0.1  # A column that is this rarely non-zero is a taxon, whatever its name.
_SAMPLED_CELLS, _MIN_SAMPLED_ROWS = 200_000, 20
_MAX_LOG_VALUE = 30  # log2 of a billion reads.
_MAX_CLR_MEAN = 0.005  # The rounding error of two decimals.
_MIN_SKEW_RATIO = 1.5  # Mean / median is near 1 for logs, and several for abundances.
_MIN_INTEGER_FRACTION = 0.25  # Rounding to one decimal makes 0.1 of the values integers.


class RawTable(NamedTuple):
    """A table whose variable kinds are not yet assigned."""

    table: Table
    samples_in: str = "rows"
    hint: ContentHint = ""


def infer_hint(heading: str) -> ContentHint:
    """Infer the content of a table from the heading of its feature labels."""
    word = normalise_heading(heading)
    if _TAXA_HEADING.search(word):
        return "taxa"
    if labels.classify_heading(heading) != "feature" or _ANALYTE_HEADING.fullmatch(word):
        return ""
    return "genes" if _GENE_HEADING.fullmatch(word) else "features"


def infer_long_hint(variable_heading: str, value_heading: str) -> ContentHint:
    """Infer the content of a long table from the headings of its variables and values."""
    has_counts = _COUNT_HEADING.fullmatch(normalise_heading(value_heading))
    return infer_hint(variable_heading) or ("features" if has_counts else "")


def drop_read_counters(raw: RawTable) -> RawTable:
    """Drop the counters of unassigned reads that HTSeq and STAR list among the genes."""
    names = raw.table.names
    counters = find_read_counters(names)
    if not 0 < len(counters) < len(names):
        return raw
    table = raw.table.select_columns(np.delete(np.arange(len(names)), counters)).add_note(
        f"Left out {format_count(len(counters), 'counter')} of reads assigned to no gene: "
        f"{format_list(names[k] for k in counters)}.",
        code="excluded-summary-rows",
    )
    return raw._replace(table=table, hint="genes")


def has_abundances(raw: RawTable, options: Options) -> bool:
    """Test whether `assign_kinds` marks the variables as abundances."""
    return assign_kinds(raw, options).find_variables(kind="abundance").size > 0


def assign_kinds(raw: RawTable, options: Options) -> Table:
    """Mark the variables as abundances or measurements. Non-taxa among taxa become metadata."""
    table, counts, implies_taxa = raw.table, options.counts, options.implies_taxa
    if raw.hint == "assigned":
        has_counts = table.find_variables(kind="abundance").size > 0
        if counts == has_counts or (counts is None and (has_counts or not implies_taxa)):
            named = find_named_metadata(table, options, has_feature_rows=False)
            return move_to_metadata(table, named) if has_counts else table
    is_declared = bool(counts) or implies_taxa
    is_taxon = _find_taxa(table, is_declared=is_declared)
    has_taxa = (
        implies_taxa
        or raw.hint == "taxa"
        or is_taxon is not None
        or labels.has_taxon_names(table.names)
    )
    has_genes = raw.hint == "genes" or labels.is_mostly(table.names, labels.GENE_ID)
    may_be_counts = raw.hint != "measurements" and (has_taxa or has_genes or raw.hint == "features")
    if is_declared or (counts is None and may_be_counts):
        taxa = move_to_metadata(table, _find_metadata_columns(raw, is_taxon, options))
        if has_genes and not has_taxa:
            taxa = _round_estimated_counts(taxa)
        if counts is None:
            reason = _explain_not_counts(taxa, has_taxa=has_taxa)
            counts = not reason
        table = taxa if counts or implies_taxa or _has_zero_totals(taxa.values) else table
        if options.counts is None and counts:
            table = table.add_note(
                "Read the values as counts or proportions, as the format or the labels show. "
                "--no-counts reads them as measurements.",
                code="detected-counts",
            )
        elif options.counts is None and has_taxa:
            table = table.add_note(
                f"Read the values as measurements, since {reason}. --counts reads them as counts.",
                code="detected-measurements",
            )
    if unused := [name for name in table.samples if name not in options.named_columns]:
        n_unnamed = len(set(raw.table.names).difference(options.named_columns))
        table = table.add_note(
            f"Not variables, unless an option names them: {format_list(unused)}.",
            warning=2 * len(table.names) < n_unnamed,
            code="metadata-columns",
        )
    kind = "abundance" if counts else "measurement"
    changed = [k for k, variable in enumerate(table.variables) if variable.kind != kind]
    return table.update_variables(changed, kind=kind)


def _find_taxa(table: Table, *, is_declared: bool) -> Mask | None:
    """Mask the variables with a lineage or a taxon's name. Return None if they are too few.

    If the options declare that the table holds taxa, two lineages as names are enough.
    """
    mask = np.array([bool(v.lineage or labels.TAXON.fullmatch(v.name)) for v in table.variables])
    is_enough = mask.sum() >= min(_MIN_TAXA, len(mask) // 2 + 1) or (
        is_declared and sum(";" in name for name in compress(table.names, mask)) > 1
    )
    return mask if is_enough else None


def _find_metadata_columns(raw: RawTable, is_taxon: Mask | None, options: Options) -> set[int]:
    """Find the variables that an option names, or that describe samples, such as age or pH.

    Users append these as columns, so a row among the features needs stronger evidence.
    """
    table, names = raw.table, raw.table.names
    indices = find_named_metadata(table, options, has_feature_rows=raw.samples_in == "columns")
    others = range(len(names)) if is_taxon is None else np.flatnonzero(~is_taxon).tolist()
    if table.has_names and not issparse(table.values):
        binary = find_indicator_columns(table, others)
        indices.update(k for k in binary if not _is_feature_name(names[k]))
    if is_taxon is not None and raw.samples_in == "rows":
        others = [k for k in others if not _POSSIBLE_TAXON.fullmatch(names[k])]
        prevalence = np.ravel((table.values[:, others] != 0).sum(axis=0)) / table.n_samples
        indices.update(compress(others, prevalence > _MAX_RARE_PREVALENCE))
    elif is_taxon is not None or raw.samples_in == "rows":
        indices.update(k for k in others if _METADATA_NAME.fullmatch(names[k]))
        if is_taxon is None and table.has_names and not issparse(table.values):
            values = _subsample_values(table.values)
            is_fractional = (values > np.floor(values)).any(axis=0)
            if is_fractional.sum() < (values > 0).any(axis=0).sum() / 5:
                fractional = np.flatnonzero(is_fractional).tolist()
                indices.update(k for k in fractional if not labels.GENE_ID.fullmatch(names[k]))
    return indices if len(indices) < len(names) else set()


def _is_feature_name(name: str) -> bool:
    return any(p.fullmatch(name) for p in (_POSSIBLE_TAXON, labels.GENE_ID, labels.GENE))


def is_count_matrix(values: Any) -> bool:
    """Test whether a dense or sparse matrix holds counts, which may be estimated."""
    subsample = _subsample_values(values)
    is_integer = not (subsample > np.floor(subsample)).any()
    if is_integer:
        return not (subsample < 0).any() and np.nanmax(subsample, initial=0) > 1
    return _has_estimated_counts(subsample)


def _has_estimated_counts(values: Array) -> bool:
    """Test for counts with fractions of reads, as RSEM and Salmon share out ambiguous reads.

    Many such values are integers. Those above the largest fraction do not count, as they may be
    measurements printed with few significant digits.
    """
    largest_fraction = values[values > np.floor(values)].max(initial=0)
    if largest_fraction <= _MAX_LOG_VALUE or (values < 0).any():
        return False
    positive = values[(values > 0) & (values <= largest_fraction)]
    return bool((positive == np.floor(positive)).mean() > _MIN_INTEGER_FRACTION)


def _round_estimated_counts(table: Table) -> Table:
    if not _has_estimated_counts(_subsample_values(table.values)):
        return table
    return replace(table, values=np.rint(table.values)).add_note(
        "Rounded the estimated counts to integers.", code="rounded-counts"
    )


def _explain_not_counts(table: Table, *, has_taxa: bool) -> str:
    """Return why the values are not counts or proportions, or "" if they are."""
    values = _subsample_values(table.values)
    maximum = np.nanmax(values, initial=0)
    if (values < 0).any():
        return "some are negative"
    if not (values > np.floor(values)).any():
        return "" if maximum > 1 else "they are all 0 or 1"
    positive = values[values > 0]
    is_abundance = has_taxa and (
        maximum > _MAX_LOG_VALUE
        or positive.mean() > _MIN_SKEW_RATIO * np.median(positive)
        or _has_proportions(table.values)
        or ranks.has_strata(table.names)
    )
    return "" if is_abundance else "they are small and not skewed, like logs"


def _has_proportions(values: Any) -> bool:
    """Test whether the row totals fit fractions or percentages. Some taxa may be absent."""
    totals = values.sum(axis=1) if issparse(values) else np.nansum(values, axis=1)
    return bool(totals.max() < 1.01 or 90 < totals.max() < 101)


def _has_zero_totals(values: Any) -> bool:
    """Test for centred log-ratios, whose rows have a mean of 0 apart from rounding."""
    if issparse(values) or not (values < 0).any():
        return False
    return bool(np.abs(values.mean(axis=1)).max() < _MAX_CLR_MEAN)


def _subsample_values(values: Any) -> Array:
    """Return evenly spaced rows, or evenly spaced stored cells of a sparse array."""
    stored = values.data if issparse(values) else values
    step = 1 + min(stored.size // _SAMPLED_CELLS, len(stored) // _MIN_SAMPLED_ROWS)
    return np.asarray(stored[::step], float)


def move_to_metadata(table: Table, indices: Collection[int]) -> Table:
    """Move the variables at `indices` into `table.samples`."""
    if not indices:
        return table
    moved = cells.downcast_integers(table.select_columns(sorted(indices)).data)
    samples = pd.concat([table.samples.drop(columns=moved.columns, errors="ignore"), moved], axis=1)
    kept = table.select_columns(np.delete(np.arange(len(table.names)), list(indices)))
    return replace(kept, samples=samples)
