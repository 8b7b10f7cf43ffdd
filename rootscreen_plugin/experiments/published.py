"""The published experiments and their extension to scale-free graphs, as resumable runs."""

import os
import time
from dataclasses import asdict
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rootscreen_plugin.api.screening import screen_roots
from rootscreen_plugin.core.names import make_default_names
from rootscreen_plugin.core.progress import Progress, ignore_progress
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.discovery.driver import fit_graphs
from rootscreen_plugin.experiments.evaluation import compute_precision_recall_f1, evaluate
from rootscreen_plugin.experiments.simulation import Simulation, simulate
from rootscreen_plugin.io.write.destination import check_output_directory, stage_outputs
from rootscreen_plugin.io.write.files import write_csv
from rootscreen_plugin.numerics.parallel import run_jobs
from rootscreen_plugin.plugins.plan import build_fit_plan

METHODS = ("directlingam", "rootscreen-once", "rootscreen")
type Row = dict[str, Any]
"""Values by column of results.csv. A run has only the key columns."""
_KEY_COLUMNS = ["experiment", "graph", "p", "n", "root_fraction", "seed"]
_THREE_ROOT_EDGES = pd.DataFrame(
    [("x1", "x0", 3), ("x2", "x0", 4), ("x0", "x3", 6), ("x4", "x3", 4)],
    columns=["source", "target", "weight"],
)


def list_runs(experiment: str, n_seeds: int | None = None, *, quick: bool = False) -> list[Row]:
    """List the runs of an experiment by seed, so that an interrupted one covers every condition.

    Parameters
    ----------
    experiment : {"scores", "grid", "scale-free"}
    n_seeds : int, optional
        The number of runs per condition. By default 100 for "scores" and 20 for the others.
    quick : bool
        Use smaller tables, and a tenth of the default `n_seeds`.

    Returns
    -------
    list of dict
        Each has the keys experiment, graph, p, n, root_fraction and seed.
    """
    sizes = (20, 40, 60) if quick else (100, 300, 500)
    # The factors are graph, p, n and root_fraction.
    factor_levels: dict[str, list[Any]] = {
        "scores": [["three-roots"], [5], [10_000], [0.6]],
        "grid": [["random"], sizes, [2_000 if quick else 10_000], [0.1, 0.2, 0.3]],
        "scale-free": [["hub-effects", "hub-causes"], sizes, [2_000], [np.nan]],
    }
    default_n_seeds = (100 if experiment == "scores" else 20) // (10 if quick else 1)
    return [
        dict(zip(_KEY_COLUMNS, (experiment, *condition, seed), strict=True))
        for seed in range(1000, 1000 + (n_seeds or default_n_seeds))
        for condition in product(*factor_levels[experiment])
    ]


def run_experiment(
    runs: list[Row],
    output_directory: Path,
    n_jobs: int | None = None,
    client: Any = None,
    progress: Progress = ignore_progress,
) -> pd.DataFrame:
    """Execute the runs that results.csv lacks, and save that file after each one.

    Parameters
    ----------
    runs : list of dict
        From `list_runs`.
    output_directory : Path
    n_jobs : int, optional
        The number of threads per run.
    client : distributed.Client, optional
    progress : callable

    Returns
    -------
    DataFrame
        One row per run and method, earlier results included.
    """
    check_output_directory(output_directory)
    rows = _read_previous_rows(output_directory / "results.csv", runs)
    finished_keys = set(map(_get_run_key, rows))
    pending = [run for run in runs if _get_run_key(run) not in finished_keys]
    # Local runs are sequential, so that each has every core and their times are comparable.
    for n_finished, new_rows in enumerate(run_jobs(_execute_run, n_jobs, pending, 1, client), 1):
        rows = sorted(rows + new_rows, key=lambda row: (row["seed"], _get_run_key(row)))
        with stage_outputs(output_directory, resumed_names=["results.csv"]) as staging:
            write_csv(pd.DataFrame(rows), staging / "results.csv")
        progress("Runs", n_finished, len(pending))
    return pd.DataFrame(rows)


def _get_run_key(row: Row) -> tuple[str, ...]:
    """Return the condition followed by the seed, as strings so that NaN equals NaN."""
    return tuple(str(row[column]) for column in _KEY_COLUMNS)


def _read_previous_rows(path: Path, runs: list[Row]) -> list[Row]:
    if not os.path.lexists(path):
        return []
    message = f"{path} does not hold results of this experiment. Choose another output directory."
    try:
        previous = pd.read_csv(path, engine="pyarrow")  # This engine round-trips floats exactly.
    except ValueError as error:
        raise ValueError(message) from error
    rows: list[Any] = previous.to_dict("records")
    conditions = {_get_run_key(run)[:-1] for run in runs}
    has_key_columns = set(_KEY_COLUMNS) <= set(previous)
    if not has_key_columns or any(_get_run_key(row)[:-1] not in conditions for row in rows):
        raise ValueError(message)
    return rows


def _simulate_run(run: Row) -> Simulation:
    if run["graph"] == "three-roots":
        noise_std = pd.Series(12**-0.5, make_default_names(5))  # That of U(0, 1).
        return simulate(_THREE_ROOT_EDGES, n_samples=run["n"], error_sd=noise_std, seed=run["seed"])
    return simulate(
        run["graph"], run["p"], run["n"], root_fraction=run["root_fraction"], seed=run["seed"]
    )


def _time_fit(data: pd.DataFrame, method: str, n_jobs: int | None) -> tuple[Any, float]:
    """Return the fitted graph and the elapsed seconds."""
    start = time.perf_counter()
    table = convert_to_table(data)
    # Every method uses the same pruning, so that the times differ only by the order search.
    (graph,) = fit_graphs(
        [table], build_fit_plan(table.names, method, "ebic"), n_jobs, skip_notes=True
    )
    return graph, time.perf_counter() - start


@cache
def _load_kernels() -> None:
    """Compile or load the kernels before any timing. The larger table is nearly singular."""
    for n_variables, method in product((10, 60), METHODS):
        data = simulate("random", n_variables, 300, edge_probability=0.9, seed=0).data
        _time_fit(data, method, 1)


def _execute_run(n_jobs: int | None, run: Row) -> list[Row]:
    """Simulate one table, and return a row of results for each method."""
    _load_kernels()
    truth = _simulate_run(run)
    screening = screen_roots(truth.data, n_jobs=n_jobs)
    columns = np.arange(run["p"])
    common: Row = {"edges": truth.graph_.structure.parents.sum(), "roots": len(truth.roots_)}
    for stage, roots in ("cut", screening.proposed), ("verified", screening.roots):
        precision, recall, _ = compute_precision_recall_f1(
            np.isin(columns, truth.roots_), np.isin(columns, roots)
        )
        common |= {
            f"{stage}_precision": precision,
            f"{stage}_recall": recall,
            f"{stage}_exact": roots == truth.roots_,
        }
    if run["experiment"] == "scores":
        common |= {
            f"M_{name}": -score
            for name, score in sorted(zip(screening.names, screening.scores, strict=True))
        }
    rows = []
    for method in METHODS:
        graph, seconds = _time_fit(truth.data, method, n_jobs)
        metrics = asdict(evaluate(truth, graph))
        rows.append({**run, "method": method, "seconds": seconds, **metrics, **common})
    return rows
