"""The output directory of an analysis."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import pandas as pd

from rootscreen_plugin.inference.total_effects import compute_total_effects
from rootscreen_plugin.io.result_json import serialise_analysis
from rootscreen_plugin.io.write.destination import stage_outputs
from rootscreen_plugin.io.write.files import write_csv, write_dot, write_graphml, write_numeric_csv
from rootscreen_plugin.results.analysis import AnalysisRecord
from rootscreen_plugin.results.display import concat_frames, format_display_pairs
from rootscreen_plugin.results.network import Network


def list_output_files(*, has_resamples: bool = True, has_groups: bool = True) -> list[str]:
    """Return the names of the files that `save_analysis` may write for such an analysis."""
    return [
        "edges.csv", "variables.csv", "dependent_errors.csv", "factor_loadings.csv",
        "factor_scores.csv", "graph.graphml", "graph.dot", "result.json", "report.html",
        "associations.csv", "modelled_data.csv", "total_effects.csv",
        *(["bootstrap_edges.csv"] if has_resamples else []),
        *(["differences.csv"] if has_groups else []),
    ]  # fmt: skip


def save_analysis(analysis: AnalysisRecord, output_directory: str | PathLike[str]) -> None:
    """Write the tables, graph files, result.json and report, or nothing if any of them fails.

    Parameters
    ----------
    analysis : AnalysisRecord
    output_directory : path-like
        Unmodified outputs of earlier runs in it are replaced or removed.

    Raises
    ------
    FileExistsError
        If any other file would be overwritten.
    """
    from rootscreen_plugin.report.html import render_report  # Only saving needs jinja2.

    with stage_outputs(Path(output_directory), stale_names=list_output_files()) as staging:
        total_effects = [compute_total_effects(n, analysis.annotations) for n in analysis.networks]
        tables = _collect_tables(analysis, total_effects)
        for name, table in tables.items():
            write_csv(table, staging / f"{name}.csv")
        if analysis.networks[0].data is not None:
            _write_modelled_data(analysis, staging / "modelled_data.csv")
        write_graphml(tables["variables"], tables["edges"], staging / "graph.graphml")
        write_dot(tables["variables"], tables["edges"], staging / "graph.dot")
        (staging / "result.json").write_text(serialise_analysis(analysis), encoding="utf-8")
        (staging / "report.html").write_text(
            render_report(analysis, total_effects), encoding="utf-8"
        )


def _write_modelled_data(analysis: AnalysisRecord, path: Path) -> None:
    """Write the columns `sample`, `group` if there are groups, and one for each variable."""
    frames = []
    for network in analysis.networks:
        group_column = {"group": network.group} if len(analysis.networks) > 1 else {}
        frames.append(pd.DataFrame({"sample": network.get_data().sample_ids, **group_column}))
    write_numeric_csv(concat_frames(frames), analysis.get_modelled_data(), path)


def _collect_tables(
    analysis: AnalysisRecord, total_effects: list[pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """Return the CSV tables by file stem, each concatenated over the groups."""
    group_tables: dict[str, list[pd.DataFrame]] = {}
    for network, effects in zip(analysis.networks, total_effects, strict=True):
        group_column = {"group": network.group} if len(analysis.networks) > 1 else {}
        for name, table in _iterate_network_tables(network, analysis.annotations, effects):
            group_tables.setdefault(name, []).append(table.assign(**group_column))
    tables = {name: concat_frames(frames) for name, frames in group_tables.items()}
    if analysis.comparison is not None:
        tables["differences"] = analysis.differences()
    if analysis.associations is not None and len(analysis.associations):
        tables["associations"] = analysis.get_associations()
    return tables | {"edges": analysis.edges(), "variables": analysis.variables()}


def _iterate_network_tables(
    network: Network, annotations: pd.DataFrame, total_effects: pd.DataFrame
) -> Iterator[tuple[str, pd.DataFrame]]:
    names, summary = network.graph.names, network.graph.summary
    yield "dependent_errors", network.diagnostics.dependent_errors
    if (bootstrap := network.bootstrap) is not None:
        yield "bootstrap_edges", format_display_pairs(bootstrap.edges(), names, annotations)
    yield "total_effects", format_display_pairs(total_effects, names, annotations)
    if summary is not None and not summary.loadings.empty:
        yield "factor_loadings", summary.loadings.reset_index(names="variable")
        yield "factor_scores", summary.scores.reset_index(names="sample")
