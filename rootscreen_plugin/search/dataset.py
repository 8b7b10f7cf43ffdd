"""Standardise tables, and exclude constant and determined columns from the search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from rootscreen_plugin.core.arrays import (
    Array,
    Floats,
    Indices,
    Mask,
    allocate_aligned,
    take_submatrix,
)
from rootscreen_plugin.core.constraints import Constraints
from rootscreen_plugin.core.interventions import Interventions
from rootscreen_plugin.core.messages import Note, format_list
from rootscreen_plugin.core.progress import Progress, ignore_progress
from rootscreen_plugin.numerics.collinearity import find_determined_columns
from rootscreen_plugin.numerics.standardise import ColumnStatistics, standardise_columns
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.search.problem import Problem

_MIN_EFFECTIVE_SAMPLE_SIZE = 4  # No edge is selected at this size, but every test is defined.
_MIN_ROWS_TO_DETECT_DUPLICATES = 20  # Fewer distinct rows may be the levels of discrete columns.
_MIN_DISTINCT_FRACTION = 0.9  # of rows or of values; it tolerates a few ties


class GroupSamples(NamedTuple):
    """The input rows of one group."""

    values: Array  # [sample, variable], finite
    sample_weight: Indices | None = None  # the multiplicity of each row
    adjustment_dof: int = 0  # degrees of freedom used by earlier adjustments

    @property
    def rows(self) -> Indices:
        """The row index of each sample, once rows are repeated by `sample_weight`."""
        indices = np.arange(len(self.values))
        return indices if self.sample_weight is None else indices.repeat(self.sample_weight)

    def repeat_rows(self) -> Array:
        """Return `values` with each row repeated by `sample_weight`."""
        return self.values if self.sample_weight is None else self.values[self.rows]

    @property
    def nominal_sample_size(self) -> int:
        """Kish's effective sample size, (Σw)² / Σw², minus `adjustment_dof`.

        Bootstrap weights double the variance of null correlations, so testing a resample at its
        row count would select many false edges.
        """
        weights = np.ones(len(self.values)) if self.sample_weight is None else self.sample_weight
        kish_size = int(weights.sum() ** 2 / (weights @ weights))
        return max(kish_size - self.adjustment_dof, min(kish_size, _MIN_EFFECTIVE_SAMPLE_SIZE))


class StandardisedGroup(NamedTuple):
    """Every column of one group, with mean 0 and variance 1. A constant column is all 0."""

    values: Floats  # [variable, sample]
    std: Floats  # in the input's units
    correlations: Floats | None = None  # if already computed
    ess_ratio: float = 1.0  # effective sample size / n_samples
    interventions: Interventions | None = None


@dataclass(frozen=True)
class Dataset:
    """A search problem, and the mapping from its variables to the input columns."""

    names: list[str]
    problem: Problem  # over the kept columns
    kept: Indices
    constant: Indices
    determined: Indices  # exact linear functions of the kept columns
    relations: list[Floats]  # the coefficients of those functions, by group: [determined, kept]
    column_statistics: list[ColumnStatistics]  # by group
    interventions: Sequence[Interventions] = ()  # by group, over all input columns

    def get_standardised_group(self, group: int) -> StandardisedGroup:
        """Return one group's values for all input columns."""
        values, std = self.problem.get_group_values(group), self.column_statistics[group].std
        ess_ratio = self.problem.effective_sample_sizes[group] / values.shape[1]
        interventions = self.interventions[group] if self.interventions else None
        if len(self.kept) == len(self.names):
            correlations = self.problem.correlations[group]
            return StandardisedGroup(values, std, correlations, ess_ratio, interventions)
        all_values = np.zeros((len(self.names), values.shape[1]))
        all_values[self.kept], all_values[self.determined] = values, self.relations[group] @ values
        return StandardisedGroup(all_values, std, None, ess_ratio, interventions)

    def replace_problem(self, problem: Problem) -> Self:
        """Return a copy with `problem`, rescaled for any latent effects removed from it."""
        statistics, relations = list(self.column_statistics), list(self.relations)
        for group, latent_effects in problem.latent_effects.items():
            std = statistics[group].std.copy()
            std[self.kept] *= latent_effects.std_ratio
            statistics[group] = statistics[group]._replace(std=std)
            relations[group] = relations[group] * latent_effects.std_ratio
        return replace(self, problem=problem, column_statistics=statistics, relations=relations)

    def build_notes(self, exogenous: Mask | None = None) -> list[Note]:
        """Build the warnings about columns. Those in `exogenous` may have any distribution."""
        modelled = np.ones(len(self.names), bool) if exogenous is None else ~exogenous
        discrete = np.any([s.is_binary | s.is_mostly_zero for s in self.column_statistics], axis=0)
        has_outlier = np.any([s.has_dominant_outlier for s in self.column_statistics], axis=0)
        findings = [
            (
                "constant-variables",
                "Constant columns are left as isolated nodes: {}.",
                self.constant[modelled[self.constant]],
            ),
            (
                "determined-variables",
                "Columns that others determine exactly are not used as parents: {}.",
                self.determined,
            ),
            (
                "binary-or-mostly-zero-variables",
                "The directions of edges at binary or mostly zero columns are unreliable: {}. If "
                "one has no causes, make it a root with Knowledge(roots=...) or --covariate.",
                self.kept[(discrete & modelled)[self.kept]],
            ),
            (
                "dominant-outlier",
                "A single outlier accounts for most of the variance, and so determines the edges, "
                "of: {}.",
                np.flatnonzero(has_outlier),
            ),
        ]
        return [
            Note(text.format(format_list(self.names[k] for k in columns)), warning=True, code=code)
            for code, text, columns in findings
            if columns.size
        ]


def prepare_dataset(
    groups: list[GroupSamples],
    names: list[str],
    workers: Workers,
    progress: Progress = ignore_progress,
) -> Dataset:
    """Standardise `groups`, and exclude each column that is constant or determined in any group."""
    bounds = np.cumsum([0, *(len(group.rows) for group in groups)])
    spans = [slice(start, stop) for start, stop in pairwise(bounds)]
    values = allocate_aligned(len(names), bounds[-1])
    statistics = [
        standardise_columns(group.repeat_rows(), values, int(span.start), workers)
        for group, span in zip(groups, spans, strict=True)
    ]
    is_varying = np.all([columns.std > 0 for columns in statistics], axis=0)
    varying = np.flatnonzero(is_varying)
    if not is_varying.all():
        values = values[varying]
    correlations = [workers.compute_gram(values[:, span]) for span in spans]
    distinct_row_counts = [
        _count_distinct_samples(values[:, span]) - group.adjustment_dof
        for group, span in zip(groups, spans, strict=True)
    ]
    coefficients_by_group = [
        find_determined_columns(
            values[:, span],
            correlations[group],
            statistics[group].select_columns(varying),
            [names[k] for k in varying],
            distinct_row_counts[group],
        )
        for group, span in enumerate(spans)
    ]
    # Both index into `varying`.
    determined = np.array(sorted(set().union(*coefficients_by_group)), np.int64)
    free = np.delete(np.arange(len(varying)), determined)
    relations: list[Floats] = [np.zeros((len(determined), len(free))) for _ in groups]
    for relation, coefficients_by_column in zip(relations, coefficients_by_group, strict=True):
        for column, coefficients in coefficients_by_column.items():
            relation[np.searchsorted(determined, column)] = coefficients[free]
    if determined.size:
        values = values[free]
        correlations = [take_submatrix(matrix, free) for matrix in correlations]
    problem = Problem(
        values=values,
        bounds=bounds,
        correlations=correlations,
        tail_index=np.array([columns.tail_index[varying[free]] for columns in statistics]),
        constraints=Constraints.create_empty(len(free)),
        distinct_row_counts=distinct_row_counts,
        effective_sample_sizes=[
            _correct_for_duplicates(values[:, span], n_distinct, group.nominal_sample_size)
            for group, span, n_distinct in zip(groups, spans, distinct_row_counts, strict=True)
        ],
        workers=workers,
        progress=progress,
    )
    return Dataset(
        names=names,
        problem=problem,
        kept=varying[free],
        constant=np.flatnonzero(~is_varying),
        determined=varying[determined],
        relations=relations,
        column_statistics=statistics,
    )


def _count_distinct_samples(values: Floats) -> int:
    """Count the distinct samples, which bound the rank of the correlation matrix."""
    n_samples: int = values.shape[1]
    if len(values) == 0 or len(np.unique(values[0])) == n_samples:
        return n_samples
    hashes = np.zeros(n_samples)
    for k, row in enumerate(values):
        hashes += np.cos(k) * row
    return len(np.unique(hashes))


def _correct_for_duplicates(values: Floats, n_distinct: int, nominal_size: int) -> int:
    """Return `n_distinct` if the repeated samples are duplicates, and otherwise `nominal_size`.

    Discrete values also repeat by chance, but then each further column distinguishes more rows. If
    all columns together distinguish hardly more rows than one does, the repeats are duplicates.
    """
    max_distinct = min(_MIN_DISTINCT_FRACTION * values.shape[1], nominal_size)
    if not _MIN_ROWS_TO_DETECT_DUPLICATES <= n_distinct < max_distinct or len(values) < 2:
        return nominal_size
    max_level_count = 1 + np.count_nonzero(np.diff(np.sort(values, axis=1), axis=1), axis=1).max()
    return n_distinct if max_level_count > _MIN_DISTINCT_FRACTION * n_distinct else nominal_size
