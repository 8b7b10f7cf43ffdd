"""`rootscreen fit` and `rootscreen roots`."""

from pathlib import Path
from typing import Any

import click

import rootscreen_plugin
from rootscreen_plugin.cli.console import announce_compilation, print_logged_notes, print_message
from rootscreen_plugin.cli.options import (
    AnalysisCommand,
    add_analysis_options,
    jobs_option,
    list_input_paths,
    output_directory_option,
    scheduler_option,
)
from rootscreen_plugin.core.messages import format_percent
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.io.write.destination import check_output_directory

_PREPROCESSING_OPTIONS = (
    "samples_in", "rank", "taxonomy", "counts", "min_depth", "min_prevalence", "scale",
    "drop_missing", "layer", "long_format", "seed",
)  # fmt: skip


@click.command("fit", cls=AnalysisCommand)
@output_directory_option
@add_analysis_options()
@jobs_option
@scheduler_option
def fit_network(table: Path, output_directory: Path, scheduler: str | None, **options: Any) -> None:
    """Learn the network of TABLE, and write its edges and a report."""
    from rootscreen_plugin.numerics.parallel import connect_scheduler
    from rootscreen_plugin.report.outputs import list_output_files

    file_names = list_output_files(
        has_resamples=options["bootstrap"] != 0, has_groups=options["group"] is not None
    )
    check_output_directory(output_directory, file_names, [table, *list_input_paths(options)])
    with connect_scheduler(scheduler) as client, announce_compilation(), print_logged_notes():
        analysis = rootscreen_plugin.analyse(table, client=client, progress=True, **options)
    analysis.save(output_directory)
    _print_summary(analysis)
    click.echo(
        f"See {output_directory / 'report.html'}, and {output_directory / 'edges.csv'} with the "
        "other tables in that directory."
    )


def _print_summary(analysis: "rootscreen_plugin.Analysis") -> None:
    from rootscreen_plugin.cli.associations import format_association_summary
    from rootscreen_plugin.results.analysis import MAX_DIFFERENCE_Q_VALUE

    edges, n_variables = analysis.edges(), analysis.variables()["variable"].nunique()
    for network in analysis.networks:
        prefix = f"Group {network.group!r}: " if "group" in edges else ""
        group_edges = edges[edges["group"] == network.group] if "group" in edges else edges
        is_own_lag = group_edges["source"] == group_edges["target"]
        group_edges = group_edges[~is_own_lag]
        click.echo(
            f"{prefix}{len(group_edges):,} edges among {n_variables:,} variables, "
            f"{group_edges['directed'].sum():,} of them directed."
        )
        if network.false_link_share is not None and len(group_edges):
            percentage = format_percent(network.false_link_share)
            click.echo(f"Estimated fraction of false edges: {percentage}.")
        if is_own_lag.any():
            click.echo(f"Further edges from a variable's own past: {is_own_lag.sum():,}.")
        click.echo(network.diagnostics.verdict)
    if analysis.comparison is not None:
        n_differences = (analysis.differences()["q_value"] <= MAX_DIFFERENCE_Q_VALUE).sum()
        click.echo(
            f"{n_differences:,} edges differ between the groups at q <= {MAX_DIFFERENCE_Q_VALUE}."
        )
    for line in format_association_summary(analysis):
        click.echo(line)


@click.command("roots", cls=AnalysisCommand)
@add_analysis_options(_PREPROCESSING_OPTIONS)
@click.option(
    "--all",
    "list_all",
    is_flag=True,
    help="List every variable, not only the roots and those with scores below the cut.",
)
@jobs_option
def list_roots(table: Path, *, list_all: bool, n_jobs: int | None, **option_values: Any) -> None:
    """List the variables of TABLE that no other variable causes, as CSV."""
    import numpy as np

    from rootscreen_plugin.core.config import ROBUST_CONFIG
    from rootscreen_plugin.io.read.study import read_study
    from rootscreen_plugin.io.write.files import format_csv
    from rootscreen_plugin.preprocessing.pipeline import prepare_groups, preprocess_table

    options = Options(**option_values)
    with announce_compilation():
        preprocessed = preprocess_table(read_study(table, options), options, ROBUST_CONFIG)
        (prepared,) = prepare_groups(
            preprocessed, ROBUST_CONFIG, np.random.default_rng(options.seed)
        )
        for note in prepared.notes:
            print_message(note)
        screening = rootscreen_plugin.screen_roots(prepared, n_jobs=n_jobs, progress=True)
    print_message(
        f"{len(screening.roots)} root(s). The cut at {screening.cut:.3g} proposed "
        f"{len(screening.proposed)}; verification rejected {len(screening.rejected)} and added "
        f"{len(screening.added)}."
    )
    frame = screening.to_frame()
    click.echo(format_csv(frame[frame["root"] | frame["below_cut"] | list_all]), nl=False)
