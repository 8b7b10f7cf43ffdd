"""Reading all files or frames of a study as one table."""

from dataclasses import replace
from typing import Any

from rootscreen_plugin.core.factors import add_factor_columns
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.io.read.joins import get_sample_ids, join_tables
from rootscreen_plugin.io.read.metadata import join_metadata, read_metadata
from rootscreen_plugin.io.read.tables import check_options_applied, read_source


def read_study(source: Any, options: Options) -> Table:
    """Read `source`, and join the additional tables and the metadata that `options` names."""
    metadata = [read_metadata(item) for item in options.metadata]
    known_ids = {sample_id for item in metadata for sample_id in item.guess_sample_ids()}
    table = read_source(source, options, known_ids)
    if options.has_additional_tables:
        known_ids = set(get_sample_ids(table, "The table"))
        count_options = replace(options, samples_in=None, taxonomy=None, counts=True)
        measurement_options = replace(count_options, counts=False, rank=None)
        others = [
            read_source(item, item_options, known_ids, is_primary=False)
            for items, item_options in (
                (options.with_tables, measurement_options),
                (options.with_counts, count_options),
            )
            for item in items
        ]
        check_options_applied([table, *others], options)
        table = join_tables([table, *others], options.named_columns)
    if metadata:
        table = add_factor_columns(join_metadata(table, metadata, options))
    return _match_option_names(table, options.named_columns)


def _match_option_names(table: Table, named_columns: list[str]) -> Table:
    """Rename columns that differ from an option only in whitespace, as later lookups are exact."""
    present = {*table.names, *table.samples}
    new_names = {name.strip(): name for name in named_columns if name not in present}
    if not new_names:
        return table
    samples = table.samples.rename(columns=lambda name: new_names.get(str(name).strip(), name))
    table = table.rename_variables([new_names.get(name.strip(), name) for name in table.names])
    return replace(table, samples=samples)
