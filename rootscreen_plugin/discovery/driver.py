"""The driver of a fit, which every interface and every resample calls."""

from dataclasses import replace

from rootscreen_plugin.core.messages import emit_notes
from rootscreen_plugin.core.progress import Progress, ignore_progress
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.discovery.additive_search import drop_unused_functions, run_additive_search
from rootscreen_plugin.discovery.design import DesignModel, needs_design_model
from rootscreen_plugin.discovery.interventions import InterventionModel, has_interventions
from rootscreen_plugin.discovery.linear_search import FitResult, run_linear_search
from rootscreen_plugin.discovery.notes import annotate_graphs
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.discovery.preparation import build_dataset, restrict_corrections
from rootscreen_plugin.numerics.workers import Workers, start_workers
from rootscreen_plugin.results.graph import CausalGraph


def fit_tables(
    tables: list[Table],
    plan: FitPlan,
    workers: Workers,
    progress: Progress = ignore_progress,
    *,
    skip_notes: bool = False,
    allow_rank_deficient: bool = False,
) -> FitResult:
    """Fit one graph to each table, with a common causal order.

    Parameters
    ----------
    tables : list of Table
        One prepared table for each group, all with the same columns.
    plan : FitPlan
    workers : Workers
    progress : callable
    skip_notes : bool
        Skip the notes and summaries of the graphs, and the checks behind them.
    allow_rank_deficient : bool
        If repeated rows leave too few distinct samples for `plan`, as in a bootstrap resample, add
        negligible noise instead of raising ValueError.

    Returns
    -------
    FitResult
    """
    plan = restrict_corrections(plan, tables[0])
    design = DesignModel(tables, plan) if needs_design_model(tables[0], plan) else None
    if design:
        tables, plan = design.linear_tables, design.linear_plan
    interventions = InterventionModel(tables, plan) if has_interventions(tables) else None
    if interventions:
        tables = interventions.baseline_tables
    dataset, row_usage = build_dataset(
        tables, plan, workers, progress, allow_rank_deficient=allow_rank_deficient
    )
    result = replace(run_linear_search(dataset, plan), fitted_rows=[u.rows for u in row_usage])
    if interventions:
        result = interventions.refine_graphs(result)
    result = run_additive_search(result, tables, plan)
    if not skip_notes:
        result = annotate_graphs(result, tables, row_usage, plan.knowledge)
    return drop_unused_functions(design.refine_graphs(result)) if design else result


def fit_graphs(
    tables: list[Table],
    plan: FitPlan,
    n_jobs: int | None = None,
    progress: Progress = ignore_progress,
    *,
    skip_notes: bool = False,
) -> list[CausalGraph]:
    """Call `fit_tables` on `n_jobs` threads, emit its notes, and return only the graphs."""
    with start_workers(n_jobs) as workers:
        graphs = fit_tables(tables, plan, workers, progress, skip_notes=skip_notes).graphs
    emit_notes(graphs[0].notes)
    return graphs
