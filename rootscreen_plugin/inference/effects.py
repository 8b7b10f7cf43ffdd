"""The total effect of one variable on another, estimated from the data that the fit used."""

import hashlib
from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np

from rootscreen_plugin.core.messages import emit_warning
from rootscreen_plugin.core.names import Column, get_variable_index
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.validation import align_columns
from rootscreen_plugin.discovery.driver import fit_tables
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.numerics.glm import solve_least_squares
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.results.graph import CausalGraph

# The corrections cost a fit, and users query many pairs. So each graph keeps its latest corrected
# tables, with the digest of their input, until the graph is freed.
_corrected_tables: WeakKeyDictionary[CausalGraph, tuple[bytes, list[Table]]] = WeakKeyDictionary()


def estimate_total_effects(
    graphs: list[CausalGraph],
    tables: list[Table],
    cause: Column,
    effect: Column,
    build_plan: Callable[[], FitPlan],
    n_jobs: int | None,
) -> list[float]:
    """Regress `effect` on `cause` and its parents, and return the slope of `cause` in each group.

    If the fit of `graphs` corrected its data, `tables` are corrected first, by a fit with the plan
    that `build_plan` returns.
    """
    names, order = graphs[0].names, graphs[0].order
    source, target = get_variable_index(cause, names), get_variable_index(effect, names)
    if order.index(source) > order.index(target):
        emit_warning(
            f"{names[target]} comes before {names[source]} in the causal order, so "
            "this estimate may not be a causal effect."
        )
    tables = [align_columns(table, names) for table in tables]
    if any(map(_has_corrected_values, graphs)):
        digest, cached = _compute_digest(tables), _corrected_tables.get(graphs[0])
        if cached is None or cached[0] != digest:
            cached = digest, _correct_tables(tables, build_plan(), n_jobs)
        _corrected_tables[graphs[0]], tables = cached, cached[1]
    slopes = []
    for graph, table in zip(graphs, tables, strict=True):
        columns = [source, *np.flatnonzero(graph.structure.parents[source]), target]
        values = table.values[:, columns].astype(float)
        values -= values.mean(axis=0)
        slopes.append(float(solve_least_squares(values[:, :-1], values[:, -1:])[0, 0]))
    return slopes


def _has_corrected_values(graph: CausalGraph) -> bool:
    summary = graph.summary
    return summary is not None and bool(
        summary.set_aside or summary.wild_cells or summary.clusters or summary.loadings.size
    )


def _compute_digest(tables: list[Table]) -> bytes:
    return b"".join(hashlib.sha256(table.values.tobytes()).digest() for table in tables)


def _correct_tables(tables: list[Table], plan: FitPlan, n_jobs: int | None) -> list[Table]:
    """Return the tables without outliers, latent factors and cluster means, in their own units."""
    with start_workers(n_jobs) as workers:
        fit = fit_tables(tables, plan, workers, skip_notes=True, allow_rank_deficient=True)
    groups = map(fit.dataset.get_standardised_group, range(len(tables)))
    return [Table.from_array(group.values.T * group.std, tables[0].names) for group in groups]
