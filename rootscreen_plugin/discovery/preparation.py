"""The first stage of a fit: standardise the tables, clean outliers and check the rank."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Indices, copy_aligned
from rootscreen_plugin.core.progress import Progress
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.visits import has_times
from rootscreen_plugin.corrections.outliers import clean_outliers, is_nearly_exact
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.search.dataset import Dataset, GroupSamples, prepare_dataset
from rootscreen_plugin.search.problem import Problem

# A skewness. Outliers that could create or mask an edge exceed it in at least one column.
_MAX_CLEAN_TAIL_INDEX = 0.7
_NOISE_STD = 1e-7  # in standard deviations: too small to change a result, yet far above rounding


class RowUsage(NamedTuple):
    """Which rows of one group's table were fitted."""

    rows: Indices  # the table row of each sample of the dataset
    outlier_rows: Indices
    outlier_cell_count: int


def get_group_samples(table: Table) -> GroupSamples:
    return GroupSamples(table.values, table.sample_weight, table.adjustment_dof)


def restrict_corrections(plan: FitPlan, table: Table) -> FitPlan:
    """Disable latent clusters where subjects or times are known, as they would replace those."""
    if not (table.design.within_subjects or has_times(table)):
        return plan
    return plan.replace_config(remove_clusters=False)


def build_dataset(
    tables: list[Table],
    plan: FitPlan,
    workers: Workers,
    progress: Progress,
    *,
    allow_rank_deficient: bool,
) -> tuple[Dataset, list[RowUsage]]:
    """Return the standardised dataset that the search runs on, and each group's rows in it."""
    names, groups = tables[0].names, list(map(get_group_samples, tables))
    min_row_count = min(table.n_samples for table in tables)
    if min_row_count <= len(names) and not plan.fits_wide:
        raise _build_wide_error(plan, min_row_count, len(names))

    dataset = prepare_dataset(groups, names, workers, progress)
    row_usage = [RowUsage(group.rows, np.arange(0), 0) for group in groups]
    for k, statistics in enumerate(dataset.column_statistics):
        has_heavy_tails = statistics.tail_index.max() > _MAX_CLEAN_TAIL_INDEX
        if plan.method.config.clean_outliers and has_heavy_tails:
            groups[k], row_usage[k] = _clean_group(groups[k], dataset.problem, k)
    if any(usage.outlier_rows.size or usage.outlier_cell_count for usage in row_usage):
        del dataset  # Free a full copy of the table before the next one is allocated.
        dataset = prepare_dataset(groups, names, workers, progress)

    if dataset.problem.is_wide and not plan.fits_wide:
        if allow_rank_deficient:
            dataset = replace(dataset, problem=_add_noise(dataset.problem))
        if dataset.problem.is_wide:
            raise _build_wide_error(plan, min(dataset.problem.distinct_row_counts), len(names))
    return dataset, row_usage


def _clean_group(
    samples: GroupSamples, problem: Problem, group: int
) -> tuple[GroupSamples, RowUsage]:
    """Impute the outlier cells, and give the outlier rows a sample weight of 0."""
    impute_cells = problem.is_wide or not is_nearly_exact(problem.correlations[group])
    values, is_outlier_row, outlier_cell_count = clean_outliers(
        samples.values, impute_cells=impute_cells
    )
    weight = ~is_outlier_row * (1 if samples.sample_weight is None else samples.sample_weight)
    cleaned = samples._replace(values=values, sample_weight=weight)
    return cleaned, RowUsage(cleaned.rows, np.flatnonzero(is_outlier_row), outlier_cell_count)


def _build_wide_error(plan: FitPlan, n_samples: int, n_variables: int) -> ValueError:
    return ValueError(
        f"method={plan.method.name!r} with pruning={plan.pruning!r} needs more distinct samples "
        f"than variables, and the table has {n_samples} for {n_variables} variables. "
        "method='rootscreen' with its default pruning can fit it."
    )


def _add_noise(problem: Problem) -> Problem:
    """Restore the rank of a resample that has enough rows but too few distinct ones.

    lingam fits such resamples, and its rounding errors order the variables beyond the rank. Seeded
    noise does the same here, reproducibly.
    """
    noise = np.random.default_rng(0).standard_normal(problem.values.shape)
    noisy = replace(problem, values=copy_aligned(problem.values + _NOISE_STD * noise))
    correlations = [
        problem.workers.compute_gram(noisy.get_group_values(group))
        for group in range(len(problem.group_sizes))
    ]
    return replace(noisy, correlations=correlations, distinct_row_counts=problem.group_sizes)
