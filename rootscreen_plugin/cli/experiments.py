"""`rootscreen evaluate`, `simulate` and `experiment`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import rootscreen_plugin
from rootscreen_plugin.cli.console import announce_compilation
from rootscreen_plugin.cli.options import (
    EXISTING_PATH,
    jobs_option,
    output_directory_option,
    scheduler_option,
)
from rootscreen_plugin.io.write.destination import check_output_directory, stage_outputs


@click.command("evaluate")
@click.argument("truth", type=EXISTING_PATH)
@click.argument("estimate", type=EXISTING_PATH)
def evaluate_graphs(truth: Path, estimate: Path) -> None:
    """Score ESTIMATE against TRUTH.

    Each is an edge list (source, target, and optionally weight and edge_type), a result.json, or
    an output directory of `fit`.
    """
    from rootscreen_plugin.io.read.edges import read_edges

    graphs = [
        rootscreen_plugin.load_analysis(path)
        if path.is_dir() or path.suffix.lower() == ".json"
        else read_edges(path)
        for path in (truth, estimate)
    ]
    for name, value in asdict(rootscreen_plugin.evaluate(*graphs)).items():
        click.echo(f"{name:<22}{value if isinstance(value, int) else format(value, '.4g')}")


@click.command("simulate", context_settings={"show_default": True})
@output_directory_option
@click.option(
    "--graph",
    default="random",
    help="random, hub-causes, hub-effects, chain, or the path of an edge list.",
)
@click.option("-p", "--variables", "n_features", default=100)
@click.option("-n", "--samples", "n_samples", default=1000)
@click.option("--root-fraction", default=0.2, help="For random graphs.")
@click.option("--edge-probability", default=0.15, help="For random graphs.")
@click.option("--attachments", default=2, help="For hub graphs: the edges per added variable.")
@click.option(
    "--weights",
    type=(float, float),
    default=(0.5, 1.5),
    help="The range of the absolute coefficients.",
)
@click.option(
    "--errors",
    default="uniform",
    help="The noise distribution: uniform, laplace, exponential, gumbel, t5, gaussian or mixed.",
)
@click.option("--standardise", is_flag=True, help="Scale each variable as it is generated.")
@click.option(
    "--complication",
    help="A model violation: heavy-tails, wild-rows, wild-cells, subjects, batches, hidden, "
    "uneven, unlogged, nonlinear, monotone or confounded.",
)
@click.option("--seed", type=click.IntRange(0), default=0)
def simulate_data(output_directory: Path, graph: str, **options: Any) -> None:
    """Write simulated samples (data.csv) and their true graph (truth.csv).

    If the samples have subjects and times, or batches, these are written to metadata.csv.
    """
    from rootscreen_plugin.experiments.simulation import GRAPH_TYPES, simulate
    from rootscreen_plugin.io.read.edges import read_edges
    from rootscreen_plugin.io.write.files import write_csv

    check_output_directory(output_directory, ["data.csv", "truth.csv"])
    is_edge_list = graph not in GRAPH_TYPES and Path(graph).is_file()
    simulation = simulate(read_edges(graph) if is_edge_list else graph, **options)
    tables = {"data.csv": simulation.data, "truth.csv": simulation.edges()}
    if not simulation.samples.empty:
        for name, table in ("data.csv", simulation.data), ("metadata.csv", simulation.samples):
            tables[name] = table.rename(index="sample{}".format).reset_index(names="sample_id")
    with stage_outputs(output_directory, stale_names=["metadata.csv"]) as staging:
        for name, table in tables.items():
            write_csv(table, staging / name)
    click.echo(f"Wrote {', '.join(str(output_directory / name) for name in tables)}")


@click.command("experiment")
@click.argument("name", type=click.Choice(["scores", "grid", "scale-free"]))
@output_directory_option
@click.option("--quick", is_flag=True, help="Use small sizes and few runs.")
@click.option(
    "--runs",
    "n_seeds",
    type=click.IntRange(1, 10_000),
    help="The runs per condition.  [default: 20, or 100 for scores]",
)
@jobs_option
@scheduler_option
def run_named_experiment(
    name: str,
    output_directory: Path,
    *,
    quick: bool,
    n_seeds: int | None,
    n_jobs: int | None,
    scheduler: str | None,
) -> None:
    """Run an experiment, or resume it, and write results.csv and figures."""
    from rootscreen_plugin.api.progress import show_progress
    from rootscreen_plugin.experiments.charts import list_chart_files, save_charts
    from rootscreen_plugin.experiments.published import list_runs, run_experiment
    from rootscreen_plugin.numerics.parallel import connect_scheduler

    check_output_directory(output_directory, list_chart_files(name))
    runs = list_runs(name, n_seeds, quick=quick)
    with (
        connect_scheduler(scheduler) as client,
        announce_compilation(),
        show_progress(True) as progress,
    ):
        results = run_experiment(runs, output_directory, n_jobs, client, progress)
    save_charts(name, results, output_directory)
    metrics = results.groupby(["graph", "p", "method"])[["seconds", "shd", "precision", "recall"]]
    click.echo(metrics.mean().round(3).to_string())
