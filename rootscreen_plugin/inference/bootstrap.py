"""Fits of resampled rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.core.progress import Progress, ignore_progress
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.discovery.driver import fit_tables
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.discovery.warm_start import add_warm_start
from rootscreen_plugin.numerics.parallel import choose_job_count, run_jobs
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.results.resamples import BootstrapResult, Resample

MAX_RESAMPLES = 100_000


def draw_seeds(n_sampling: int, random_state: Any) -> list[int]:
    """Draw one seed per resample, so that results do not depend on where or when each runs."""
    if not isinstance(n_sampling, Integral) or not 0 < n_sampling <= MAX_RESAMPLES:
        raise ValueError(
            "The number of resamples (bootstrap or n_sampling) must be an integer in "
            f"[1, {MAX_RESAMPLES}], got {n_sampling!r}."
        )
    if random_state is None or isinstance(random_state, np.random.RandomState):
        from sklearn.utils import check_random_state

        random_state = check_random_state(random_state).randint(2**31 - 1)
    return list(np.random.default_rng(random_state).integers(2**63, size=n_sampling).tolist())


def draw_bootstrap_rows(tables: list[Table], seed: int) -> list[Indices]:
    """Draw the row indices of one resample of each table, with replacement."""
    generator = np.random.default_rng(seed)
    return [generator.integers(table.n_samples, size=table.n_samples) for table in tables]


def bootstrap_graphs(
    tables: list[Table],
    plan: FitPlan,
    seeds: list[int],
    n_jobs: int | None = None,
    client: Any = None,
    progress: Progress = ignore_progress,
) -> list[BootstrapResult]:
    """Fit one bootstrap resample for each seed, and return one result for each table."""
    names, resamples = tables[0].names, []
    with start_workers(n_jobs) as workers:
        if plan.method.config.warm_start:
            # No variable holds this fit, so its copy of the table is freed before resampling.
            plan = add_warm_start(
                plan, fit_tables(tables, plan, workers, skip_notes=True, allow_rank_deficient=True)
            )
        n_jobs = choose_job_count(n_jobs, sum(table.n_samples for table in tables), len(names))
        for graphs in run_jobs_in_order(_fit_bootstrap_job, (tables, plan), seeds, n_jobs, client):
            resamples.append(graphs)
            progress("Bootstrap", len(resamples), len(seeds))
    return [BootstrapResult(names, list(group)) for group in zip(*resamples, strict=True)]


def fit_resample(tables: list[Table], plan: FitPlan) -> list[Resample]:
    """Fit one resample of all groups on one thread, and keep only the edge lists."""
    with start_workers(1) as workers:
        result = fit_tables(tables, plan, workers, skip_notes=True, allow_rank_deficient=True)
    return [Resample.from_graph(graph) for graph in result.graphs]


def run_jobs_in_order[Shared, Item, Result](
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    n_jobs: int | None,
    client: Any,
) -> Iterator[Result]:
    """Yield `function(shared, item)` in the order of `items`, whichever job finishes first."""
    finished: dict[int, Result] = {}
    next_index, indexed_items = 0, list(enumerate(items))
    for index, result in run_jobs(_run_indexed, (function, shared), indexed_items, n_jobs, client):
        finished[index] = result
        while next_index in finished:
            yield finished.pop(next_index)
            next_index += 1


def _run_indexed(task: tuple[Callable[..., Any], Any], job: tuple[int, Any]) -> tuple[int, Any]:
    (function, shared), (index, item) = task, job
    return index, function(shared, item)


def _fit_bootstrap_job(shared: tuple[list[Table], FitPlan], seed: int) -> list[Resample]:
    tables, plan = shared
    weighted = [
        replace(table, sample_weight=np.bincount(rows, minlength=table.n_samples))
        for table, rows in zip(tables, draw_bootstrap_rows(tables, seed), strict=True)
    ]
    return fit_resample(weighted, plan)
