"""Sample metadata: finding the column of sample ids, and joining on it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rootscreen_plugin.core.messages import format_count, format_list
from rootscreen_plugin.core.names import deduplicate_names
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.io.read import cells, files, formats, joins, labels
from rootscreen_plugin.io.read.grid import Grid
from rootscreen_plugin.io.read.sample_ids import match_sample_ids

type JoinKey = str | None
"""The heading of a column, or None for a frame's index."""

_QIIME_ID_HEADING = re.compile(r"(?i:id|(sample|feature)[- ]?id)|#Sample ?ID|#OTU ?ID|sample_name")


@dataclass(frozen=True)
class Metadata:
    """One metadata source. A file's cells are parsed after the join, from the matched rows only."""

    frame: pd.DataFrame
    path: Path | None = None
    separator: str | None = None
    """The delimiter of the file whose text `frame` holds, or None if its columns are typed."""
    categorical_columns: Sequence[str] = ()
    insdc_columns: Sequence[str] = ()
    """The columns in which INSDC's terms, such as "not collected", are missing values."""

    @cached_property
    def ids_by_key(self) -> dict[JoinKey, pd.Index]:
        """The values of every possible join key, as strings."""
        keys = [None, *self.frame.columns] if self.separator is None else list(self.frame.columns)
        return {
            key: joins.normalise_ids(self.frame.index if key is None else self.frame[key])
            for key in keys
        }

    def guess_sample_ids(self) -> pd.Index:
        """Return the most likely sample ids, before the table is known."""
        is_numbered = self.frame.index.dtype.kind in "iu"
        best = max(
            self.ids_by_key, key=lambda key: -1 if key is None and is_numbered else _score_key(key)
        )
        return self.ids_by_key[best]


def read_metadata(source: Any) -> Metadata:
    """Read a metadata file or frame, with its QIIME 2 directives."""
    path = files.get_path(source)
    with files.name_file_in_errors(path):
        content = formats.load_cells(source)
        if isinstance(content, Grid):
            return Metadata(
                content.to_text_frame(),
                path,
                content.separator,
                _find_declared_columns(content, "#q2:types", "categorical"),
                _find_declared_columns(content, "#q2:missing", "insdc:missing"),
            )
        frame = content.reset_index() if content.index.nlevels > 1 else content
        names = deduplicate_names(str(name).strip() for name in frame)
        return Metadata(frame.set_axis(names, axis=1), path)


def _find_declared_columns(grid: Grid, directive: str, value: str) -> list[str]:
    """Find the columns for which a QIIME 2 `directive` has `value`."""
    return [
        name
        for k in np.flatnonzero(cells.match_cells(grid.get_column(0), rf"\s*{directive}( .*)?"))
        for name, cell in zip(grid.headings, grid.get_row(int(k)), strict=True)
        if cell.lower() == value
    ]


def join_metadata(table: Table, sources: Sequence[Metadata], options: Options) -> Table:
    """Add the columns of `sources` to `table.samples`. Each may have other columns or samples."""
    ids = joins.get_sample_ids(table, "The table")
    headings = [name for source in sources for name in (source.frame.index.name, *source.frame)]
    if options.sample_id is not None and options.sample_id not in headings:
        raise ValueError(
            f"The metadata has no column {options.sample_id}. Set sample_id to one of "
            f"{format_list(filter(None, headings))}."
        )
    is_numbered = table.samples.index.dtype.kind in "iu"
    frames = [table.samples]
    is_matched = np.zeros(len(ids), bool)
    for source in sources:
        source, example = _rename_sample_ids(source, ids, options.sample_id)
        with files.name_file_in_errors(source.path):
            key = _find_join_key(source, ids, options.sample_id, is_numbered=is_numbered)
            indices = ids.get_indexer(source.ids_by_key[key])
            rows = source.frame[indices >= 0].set_axis(indices[indices >= 0])
            dropped = [""] if key in options.named_columns or not key else ["", key]
            rows = _parse_columns(rows.drop(columns=dropped, errors="ignore"), source, options)
        is_matched[rows.index] = True
        frames.append(rows.reindex(range(len(ids))))
        table = table.record_resolved_options(sample_id=key) if key else table
        key_name = "its index" if key is None else repr(key) if key else "its first column"
        table = table.add_note(
            f"Joined {source.path.name if source.path else 'metadata'} on {key_name}{example}.",
            code="joined-metadata",
        )
    if not is_matched.all() and not options.drop_missing:
        raise ValueError(
            f"The metadata lacks {format_count(int((~is_matched).sum()), 'sample')}: "
            f"{format_list(ids[~is_matched])}. --drop-missing excludes them."
        )
    samples = joins.merge_columns(frames, options.named_columns)
    return joins.drop_redundant_metadata(replace(table, samples=samples))


def _rename_sample_ids(
    source: Metadata, ids: pd.Index, sample_id: str | None
) -> tuple[Metadata, str]:
    """Replace ids that differ from the table's `ids` only by a path or a shared suffix.

    Return the metadata, and a clause with an example if they changed.
    """
    candidates = dict(source.ids_by_key)
    if source.frame.index.dtype.kind in "iu":
        candidates.pop(None, None)
    if sample_id in candidates and sample_id is not None:
        candidates = {sample_id: candidates[sample_id]}
    if any(values.isin(ids).any() for values in candidates.values()):
        return source, ""
    for key in sorted(candidates, key=_score_key, reverse=True):
        values = candidates[key]
        # "1.bam" must not match a column of ages or row numbers.
        if key != sample_id and not _score_key(key) and all(map(str.isdigit, values)):
            continue
        if new_ids := match_sample_ids(list(values), list(ids)):
            renamed = [new_ids.get(value, value) for value in values]
            if key is None:
                frame = source.frame.set_axis(pd.Index(renamed, name=source.frame.index.name))
            else:
                frame = source.frame.assign(**{key: renamed})
            old, new = next(iter(new_ids.items()))
            return replace(source, frame=frame), f", matching ids such as {old!r} to {new!r}"
    return source, ""


def _score_key(key: JoinKey) -> int:
    """Score a join key by its heading: an index, a QIIME 2 id, a sample heading, or any other."""
    if key is None:
        return 3
    return 2 if _QIIME_ID_HEADING.fullmatch(key) else int(labels.classify_heading(key) == "sample")


def _find_join_key(
    source: Metadata, ids: pd.Index, sample_id: str | None, *, is_numbered: bool
) -> JoinKey:
    """Find the column that holds the table's `ids`. Among several, `_score_key` decides."""
    candidates, index = dict(source.ids_by_key), source.frame.index
    if sample_id is not None and sample_id in (*candidates, index.name):
        key = sample_id if sample_id in candidates else None
        candidates = {key: candidates[key]}
    elif isinstance(index, pd.RangeIndex) and not is_numbered and len(candidates) > 1:
        candidates.pop(None, None)
    matches = {key: values[values.isin(ids)] for key, values in candidates.items()}
    max_matches = max(matched.nunique() for matched in matches.values())
    scores = {}
    for key, matched in matches.items():
        n_matches = matched.nunique()
        # A numeric column, such as age, may hold some numeric ids by chance.
        is_chance = all(map(str.isdigit, matched)) and 2 * n_matches <= min(len(ids), len(index))
        if 2 * n_matches > max_matches and (key == sample_id or _score_key(key) or not is_chance):
            scores[key] = (_score_key(key), matched.is_unique)
    if not scores:
        raise ValueError(
            f"No sample id is in both the table ({format_list(ids[:3])}, ...) and the metadata "
            f"({format_list(candidates[max(candidates, key=_score_key)][:3])}, ...)."
        )
    best = max(scores, key=scores.__getitem__)
    if len(duplicates := matches[best][matches[best].duplicated()].unique()):
        raise ValueError(f"The metadata repeats sample ids: {format_list(duplicates)}.")
    ties = [
        key
        for key in scores
        if scores[key] == scores[best] and not candidates[key].equals(candidates[best])
    ]
    if ties:
        raise ValueError(
            f"The table's sample ids are in several columns: {format_list([best, *ties])}. "
            "Choose one with --sample-id (sample_id= in Python)."
        )
    return best


def parse_text_frame(frame: pd.DataFrame, separator: str, options: Options) -> pd.DataFrame:
    """Parse sample attributes that a table stores as text, as the cells of a metadata file."""
    return _parse_columns(frame, Metadata(frame, separator=separator), options)


def _parse_columns(rows: pd.DataFrame, source: Metadata, options: Options) -> pd.DataFrame:
    """Parse the text of a file. Invalid numbers raise only in a column that will be fitted."""
    if source.separator is None:
        return rows
    columns = {}
    for name in rows.columns:
        try:
            columns[name] = _parse_column(rows[name], name, source)
        except ValueError as error:
            if name in (*options.covariates, *options.outcomes, *options.include, options.time):
                raise ValueError(f"column {name}: {error}") from error
            columns[name] = cells.parse_text_column(rows[name])
    return cells.downcast_integers(pd.DataFrame(columns, rows.index))


def _parse_column(column: "pd.Series[Any]", name: str, source: Metadata) -> "pd.Series[Any]":
    if name in source.insdc_columns:
        column = column.mask(column.isin(cells.INSDC_MISSING), "")
    if name in source.categorical_columns:
        return column.mask(column == "").astype("category")
    if labels.classify_heading(name) not in ("sample", "subject", "id"):
        parsed = cells.parse_numbers([cells.convert_to_cells(column)], source.separator or "")
        if parsed.parse_errors and 2 * column.nunique() > len(column):
            raise ValueError(f"some cells hold text, not numbers ({parsed.parse_errors[0]}).")
        # In a column without any number, "None" and "ND" are levels.
        if np.isfinite(parsed.values).any():
            return pd.Series(cells.fill_below_limit(parsed.values)[:, 0], column.index)
    return cells.parse_text_column(column)
