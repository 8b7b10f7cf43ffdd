"""Filtering and annotation of the counts or proportions in a table."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.sparse import issparse

from rootscreen_plugin.core.memory import require_fit_memory
from rootscreen_plugin.core.messages import format_count
from rootscreen_plugin.core.options import MIN_PREVALENCE, Options
from rootscreen_plugin.core.sparse import to_dense
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.preprocessing import filters
from rootscreen_plugin.preprocessing.libraries import get_libraries, split_stacked_libraries
from rootscreen_plugin.preprocessing.reads import recover_reads

_MIN_SAMPLES = 20
_MIN_TAXA = 3  # Two taxa have one log-ratio, and so no network.
# In simulations, fewer samples lose most edges, and fewer taxa add false ones.
_MIN_RELIABLE_SAMPLES, _MIN_RELIABLE_TAXA = 100, 20


def filter_abundances(table: Table, options: Options, keep: Collection[str] = ()) -> Table:
    """Exclude the low-depth samples and rare taxa of each library, and make the values dense.

    The taxa named in `keep` are exempt from `options.min_prevalence`, unless they are constant.
    """
    if get_libraries(table):
        return _annotate_taxa(
            split_stacked_libraries(_apply_filters(table, options, keep), options)
        )
    is_set = {
        "min_depth": options.min_depth is not None,
        "min_prevalence": options.min_prevalence != MIN_PREVALENCE,
    }
    if ignored := [name for name in is_set if is_set[name]]:
        table = table.add_note(
            f"Ignored {' and '.join(ignored)}: the table was read as measurements, and only counts "
            "and proportions are filtered. --counts reads it as counts.",
            warning=True,
            code="ignored-options",
        )
    if issparse(table.values):
        require_fit_memory(table.n_samples, len(table.names))
        table = replace(table, values=to_dense(table.values).astype(float, copy=False))
    return table


def _apply_filters(table: Table, options: Options, keep: Collection[str]) -> Table:
    """Keep the samples that reach `min_depth` in every library and the common taxa, as reads."""
    libraries = get_libraries(table)
    blocks = {name: table.select_columns(taxa) for name, taxa in libraries.items()}
    depth_filters = {
        name: filters.filter_for_count_model(block.values, block.names, options.min_depth)
        for name, block in blocks.items()
    }
    row_mask = np.all([depth_filter.row_mask for depth_filter in depth_filters.values()], axis=0)
    if row_mask.sum() < _MIN_SAMPLES:
        min_depths = " and ".join(f"{min_depth:g}" for min_depth, _ in depth_filters.values())
        raise ValueError(
            f"Too few samples remain: {row_mask.sum()} of {len(row_mask)} sample(s) have a total "
            f"of at least {min_depths} (min_depth), and a network needs {_MIN_SAMPLES} or more."
        )
    column_mask = np.ones(len(table.names), bool)
    for name, taxa in libraries.items():
        values = blocks[name].values[row_mask]
        is_common = filters.find_modelled_taxa(
            values, blocks[name].names, options.min_depth, options.min_prevalence
        )
        exempt = np.flatnonzero([taxon in keep for taxon in blocks[name].names])
        is_common[exempt] = filters.find_common_taxa(values[:, exempt], 0)
        column_mask[taxa] = is_common
        of_library = f" of {name}" if len(libraries) > 1 else ""
        if is_common.sum() < _MIN_TAXA:
            raise ValueError(
                f"Too few taxa remain: {is_common.sum()} of {len(taxa)} feature(s){of_library} "
                f"vary and occur in at least {options.min_prevalence:.0%} of the samples "
                f"(min_prevalence), and log-ratios need {_MIN_TAXA} or more."
            )
        table = table.add_note(
            f"Modelled the log abundances of {is_common.sum()} taxa{of_library} in "
            f"{row_mask.sum()} samples.",
            code="log-abundances",
        )
        if n_shallow := int(np.count_nonzero(~depth_filters[name].row_mask)):
            table = table.add_note(
                f"Left out {format_count(n_shallow, 'sample')}{of_library} with a total below "
                f"{depth_filters[name].min_depth:g}.",
                code="excluded-shallow-samples",
            )
        if n_rare := int(np.count_nonzero(~is_common)):
            table = table.add_note(
                f"Left out {format_count(n_rare, 'feature')}{of_library} with a constant value or "
                f"a prevalence below {options.min_prevalence:.0%}.",
                code="excluded-rare-taxa",
            )
    require_fit_memory(int(row_mask.sum()), int(column_mask.sum()))
    table = table.select_columns(np.flatnonzero(column_mask)).select_rows(row_mask)
    values = to_dense(table.values).astype(float, copy=False)
    for taxa in get_libraries(table).values():
        values[:, taxa] = recover_reads(values[:, taxa])
    return replace(table, values=values)


def _annotate_taxa(table: Table) -> Table:
    """Record the prevalence of each taxon, and add notes on what limits the accuracy."""
    taxa, variables = table.find_variables(kind="abundance"), list(table.variables)
    prevalences = filters.compute_prevalence(table.values[:, taxa])
    for index, prevalence in zip(taxa, prevalences, strict=True):
        variables[index] = variables[index]._replace(scale="log", prevalence=float(prevalence))
    table = replace(table, variables=tuple(variables))
    if table.n_samples < _MIN_RELIABLE_SAMPLES:
        table = table.add_note(
            f"With only {table.n_samples} samples, most edges will be missed and directions are "
            "weak.",
            warning=True,
            code="few-samples",
        )
    if (n_taxa := min(map(len, get_libraries(table).values()))) < _MIN_RELIABLE_TAXA:
        table = table.add_note(
            f"With only {n_taxa} taxa, closure cannot be fully removed and may leave false edges.",
            warning=True,
            code="few-taxa",
        )
    if (sparse_taxa := taxa[prevalences < 0.5]).size:
        table = table.add_flag(sparse_taxa, "mostly zero").add_note(
            f"Flagged {sparse_taxa.size} of the taxa as mostly zero. They are measured poorly, so "
            "some of their edges will be missed.",
            code="mostly-zero-taxa",
        )
    return table
