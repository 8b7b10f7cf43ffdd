"""Reading one file, frame or matrix as a table with samples in rows."""

from collections.abc import Sequence, Set
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.sparse import csr_array, issparse

from rootscreen_plugin.core.factors import add_factor_columns
from rootscreen_plugin.core.frames import convert_foreign_frame
from rootscreen_plugin.core.messages import Note, check_choice
from rootscreen_plugin.core.names import deduplicate_names, make_default_names
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.validation import convert_to_numeric, is_anndata
from rootscreen_plugin.io.read import columns, files, formats, lineages, ranks, tool_layouts
from rootscreen_plugin.io.read.anndata_tables import convert_anndata
from rootscreen_plugin.io.read.biom_tables import convert_artifact, convert_biom
from rootscreen_plugin.io.read.conversion import convert_sheet
from rootscreen_plugin.io.read.grid import Grid
from rootscreen_plugin.io.read.kinds import RawTable, assign_kinds, drop_read_counters
from rootscreen_plugin.io.read.long import read_long_layout
from rootscreen_plugin.io.read.orientation import ReadContext
from rootscreen_plugin.io.read.preambles import read_preamble_format
from rootscreen_plugin.io.read.sheet import parse_sheet
from rootscreen_plugin.io.read.taxonomy import apply_taxonomy, name_features_by_taxon
from rootscreen_plugin.io.read.wide import read_wide_layout

_REQUIRED_INPUTS = {
    "layer": "an AnnData object or an .h5ad file",
    "long_format": "a text file, workbook, Parquet file or data frame with those three columns",
}


def read_table(
    path: str | PathLike[str],
    *,
    samples_in: str | None = None,
    rank: str | None = None,
    counts: bool | None = None,
    taxonomy: Any = None,
    layer: str | None = None,
    long_format: Sequence[str] | None = None,
) -> Table:
    """Read a text, Excel, Parquet, BIOM, QIIME 2 or AnnData file, as docs/files.md describes.

    Parameters
    ----------
    path : str or path-like
        The file. Text may be compressed as .gz, .bz2 or .xz.
    samples_in : {"rows", "columns"}, optional
        The orientation of the file. Needed only if the headings and labels do not show it.
    rank : str, optional
        "kingdom" to "strain". Sums features by their lineage, or selects the rows of a profile
        that lists every rank (species by default).
    counts : bool, optional
        Whether the table holds counts or proportions. By default its format and labels decide.
    taxonomy : path-like, DataFrame or mapping, optional
        Lineages for the features.
    layer : str, optional
        The layer of an AnnData, "raw" or "X". By default the counts, where a matrix holds them.
    long_format : (str, str, str), optional
        The sample, variable and value columns of a long table. Known layouts do not need it.

    Returns
    -------
    Table
        `data` has shape (n_samples, n_variables), `samples` has every other column, and `notes`
        says how the file was interpreted.
    """
    options = Options(
        samples_in=samples_in,
        rank=rank,
        counts=counts,
        taxonomy=taxonomy,
        layer=layer,
        long_format=long_format or (),
    )
    return read_source(path, options)


def read_source(
    source: Any, options: Options, known_ids: Set[str] = frozenset(), *, is_primary: bool = True
) -> Table:
    """Read one table of a study, given the sample ids in its other files.

    `options.rank` applies to a table that is not the primary one only if it has lineages.
    """
    if options.rank is not None:
        check_choice("rank", options.rank, lineages.RANKS)
    path = files.get_path(source)
    context = ReadContext(options, known_ids, is_file=path is not None)
    with files.name_file_in_errors(path):
        raw = _read_file(path, context) if path else _convert_object(source, context)
        if not options.has_additional_tables:
            check_options_applied([raw.table], options)
        if raw.hint != "assigned":
            _check_orientation(raw, options)
            raw = drop_read_counters(raw)
    if options.taxonomy is not None:
        raw = raw._replace(table=apply_taxonomy(raw.table, options.taxonomy))
    with files.name_file_in_errors(path):
        table = assign_kinds(raw, options)
        table = ranks.reduce_to_rank(table, options.rank, require_lineages=is_primary)
    if options.rank is None:
        table = name_features_by_taxon(table, rename_all=options.taxonomy is not None)
    if raw.hint != "assigned":
        table = add_factor_columns(table).record_resolved_options(samples_in=raw.samples_in)
    if path is None:
        return table
    summary = Note(
        f"Read {table.n_samples} samples and {len(table.variables)} variables from {path.name}, "
        f"with samples in {raw.samples_in}.",
        code="read-table",
    )
    return replace(table, notes=(summary, *table.notes), source=path.name)


def check_options_applied(tables: Sequence[Table], options: Options) -> None:
    """Raise if `layer` or `long_format` is set, but was used for none of `tables`."""
    for name, required_input in _REQUIRED_INPUTS.items():
        value = getattr(options, name)
        if value and not any(name in table.resolved_options for table in tables):
            raise ValueError(
                f"{name}={value!r} (--{name.replace('_', '-')}) applies only to {required_input}. "
                "Remove the option."
            )


def _check_orientation(raw: RawTable, options: Options) -> None:
    if options.samples_in not in (None, raw.samples_in):
        raise ValueError(
            f"samples_in={options.samples_in!r} (--samples-in) does not apply, because this format "
            f"has its samples in {raw.samples_in}. Remove the option."
        )


def _read_file(path: Path, context: ReadContext) -> RawTable:
    if (matrix := formats.load_matrix(path)) is not None:
        return _convert_object(matrix, context)
    content = formats.load_cells(path)
    if isinstance(content, Grid) and tool_layouts.is_mothur_shared(content):
        sheet = parse_sheet(tool_layouts.convert_mothur_shared(content))
        return convert_sheet(sheet, context)._replace(hint="taxa")
    return _read_layout(content, context) or convert_sheet(parse_sheet(content), context)


def _read_layout(content: Grid | pd.DataFrame, context: ReadContext) -> RawTable | None:
    """Read a long table, or the layout of a known program. Return None for a plain table."""
    if isinstance(content, Grid) and (raw := read_preamble_format(content, context)):
        return raw
    content = columns.move_index_to_columns(content)
    index_by_heading = columns.index_headings(content)
    raw = read_long_layout(content, index_by_heading, context.options)
    return raw or read_wide_layout(content, index_by_heading, context)


def _convert_object(source: Any, context: ReadContext) -> RawTable:
    if isinstance(source, Table):
        return RawTable(source, hint="assigned")
    if isinstance(source, formats.Artifact):
        return convert_artifact(source, context.options)
    if hasattr(type(source), "matrix_data"):  # A biom.Table, without importing biom.
        return convert_biom(source, context.options)
    if is_anndata(source):
        return convert_anndata(source, context.options)
    samples_in = context.options.samples_in or "rows"
    is_transposed = samples_in == "columns"
    if issparse(source):
        values = csr_array(source.T if is_transposed else source)
        table = Table.from_array(values, make_default_names(values.shape[1]), has_names=False)
        return RawTable(table, samples_in, "features")
    source = convert_foreign_frame(source)
    frame = formats.convert_to_frame(source)
    if not frame.size or not (hasattr(source, "columns") or isinstance(source, dict)):
        return RawTable(convert_to_numeric(frame.T if is_transposed else frame, None), samples_in)
    if raw := _read_layout(frame, context):
        return raw
    raw = convert_sheet(parse_sheet(frame), context)
    headings = deduplicate_names(frame.columns) if raw.samples_in == "rows" else raw.table.names
    return raw._replace(table=replace(raw.table, headings=tuple(headings)))
