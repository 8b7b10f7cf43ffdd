"""The full analysis: read, preprocess, search and infer."""

import inspect
from dataclasses import asdict, fields
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rootscreen_plugin.api.progress import show_progress
from rootscreen_plugin.api.result import Analysis
from rootscreen_plugin.api.screening import RootScreening
from rootscreen_plugin.core.knowledge import Knowledge
from rootscreen_plugin.core.messages import emit_notes
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.inference.associations.study import AssociationStudy
from rootscreen_plugin.inference.differences import compare_groups
from rootscreen_plugin.inference.group_prevalence import add_group_prevalence
from rootscreen_plugin.inference.identifiability import flag_gaussian_variables
from rootscreen_plugin.inference.intervals import add_weight_intervals
from rootscreen_plugin.inference.missing_information import discount_missing_cells
from rootscreen_plugin.inference.networks import fit_networks
from rootscreen_plugin.inference.scale_sensitivity import mark_scale_dependent_edges
from rootscreen_plugin.io.read.knowledge import read_knowledge
from rootscreen_plugin.io.read.study import read_study
from rootscreen_plugin.plugins.plan import build_fit_plan
from rootscreen_plugin.plugins.registry import get_method
from rootscreen_plugin.preprocessing.design import build_unfitted_notes, count_fitted_samples
from rootscreen_plugin.preprocessing.exclusions import list_excluded_variables
from rootscreen_plugin.preprocessing.knowledge import (
    extend_knowledge_to_lags,
    map_knowledge,
    note_absent_names,
)
from rootscreen_plugin.preprocessing.pipeline import prepare_groups, preprocess_table
from rootscreen_plugin.results.network import Network


def analyse(
    table: Any,
    *,
    n_jobs: int | None = None,
    client: Any = None,
    progress: bool = False,
    **option_values: Any,
) -> Analysis:
    """Run the analysis of `rootscreen fit`. Call `save` on the result to write its files.

    Parameters
    ----------
    table : path, the result of `read_table`, data frame or array
        A frame or an array has shape (n_samples, n_features).
    n_jobs : int, optional
        The number of threads. By default, one for each core.
    client : distributed.Client, optional
        The Dask cluster on which the resamples run.
    progress : bool
        Show a progress bar.
    """
    options = Options(**option_values)
    config = get_method(options.method).config
    raw = read_study(table, options)
    preprocessed = preprocess_table(raw, options, config)
    associations = AssociationStudy(raw, preprocessed, options)
    if associations.rare_taxa:
        preprocessed = preprocess_table(raw, options, config, keep=associations.rare_taxa)
    edge_tests = associations.build_edge_tests(preprocessed)
    source = options.knowledge
    raw_knowledge = read_knowledge(source) if isinstance(source, str | PathLike) else source
    knowledge = map_knowledge(raw_knowledge, raw, preprocessed)
    preprocessed = note_absent_names(raw_knowledge, raw, preprocessed)
    group_tables = prepare_groups(preprocessed, config, np.random.default_rng(options.seed))
    prepared = group_tables[0]
    lagged_knowledge = extend_knowledge_to_lags(knowledge, prepared)
    plan = build_fit_plan(
        prepared.names,
        options.method,
        options.pruning,
        lagged_knowledge,
        edge_model=options.edge_model,
    )
    emit_notes(prepared.notes)
    with show_progress(progress) as report:
        networks, screening = fit_networks(
            preprocessed, group_tables, plan, options, n_jobs, client, report, edge_tests
        )
    networks = add_weight_intervals(
        networks, preprocessed, group_tables, config, plan.knowledge, options.seed
    )
    networks = mark_scale_dependent_edges(networks, preprocessed, plan, options.seed, n_jobs)
    networks = discount_missing_cells(networks, preprocessed)
    networks = add_group_prevalence(networks, preprocessed, prepared)
    networks, prepared = flag_gaussian_variables(networks, prepared)
    emit_notes([*networks[0].graph.notes, *associations.notes])
    return Analysis(
        networks,
        pd.DataFrame(prepared.variables).drop(columns="name"),
        RootScreening(**vars(screening)),
        _build_settings(options, preprocessed, group_tables, networks[0], plan.pruning, knowledge),
        [
            *prepared.notes,
            *build_unfitted_notes(preprocessed, group_tables),
            *networks[0].graph.notes,
            *associations.notes,
        ],
        compare_groups(networks, group_tables) if len(networks) > 1 else None,
        associations.build_frame(networks),
        excluded=list_excluded_variables(raw, preprocessed, options),
    )


def _build_settings(
    options: Options,
    table: Table,
    group_tables: list[Table],
    network: Network,
    pruning: str,
    knowledge: Knowledge | None,
) -> dict[str, Any]:
    """Return the requested options, overridden by what the analysis of `table` resolved."""
    return {
        **{
            o.name: _serialise_option(getattr(options, o.name), o.metadata["kind"])
            for o in fields(options)
        },
        **table.resolved_options,
        "table": table.source,
        "samples": count_fitted_samples(table, group_tables),
        "counts": bool(table.find_variables(kind="abundance").size),
        "subject": table.design.subject or options.subject,  # "" turned detection off.
        "time": table.design.time or options.time,
        "batches": list(table.design.batches),
        "knowledge": None if knowledge is None else asdict(knowledge),
        "pruning": pruning,
        "bootstrap": 0 if network.bootstrap is None else len(network.bootstrap.resamples),
    }


def _serialise_option(value: Any, kind: str) -> Any:
    """Return the JSON form of an option's `value`. A file is recorded by its name alone."""
    if isinstance(value, tuple):
        return [_serialise_option(item, kind) for item in value]
    if kind != "file" or value is None:
        return value
    return Path(value).name if isinstance(value, str | PathLike) else "(in memory)"


def _document_options() -> None:
    """Add each option to the signature and docstring of `analyse`, for `help` and editors."""
    signature = inspect.signature(analyse)
    table, *execution, _ = signature.parameters.values()
    options = [
        inspect.Parameter(option.name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
        for option in fields(Options)
    ]
    vars(analyse)["__signature__"] = signature.replace(parameters=[table, *options, *execution])
    analyse.__doc__ = inspect.cleandoc(analyse.__doc__ or "") + "".join(
        f"\n{option.name}\n    {option.metadata['help']}" for option in fields(Options)
    )


_document_options()
