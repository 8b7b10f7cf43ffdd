"""The repeated fits of stability selection, and the work that they share.

A start that all fits shared would make them agree falsely. So a few fits start independently, and
the others continue those in turn:

- Each repeated fit of all rows estimates its own model of the latent values. A subsample starts
  from one of these models, and tests its edges again.
- Each of the first subsamples searches its own order. A later one starts from one of these orders.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Indices
from rootscreen_plugin.core.graph import LatentModel
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.inference.bootstrap import fit_resample, run_jobs_in_order
from rootscreen_plugin.inference.interventions import add_unreplicated_rows
from rootscreen_plugin.inference.subsamples import SubsampleSplitter
from rootscreen_plugin.numerics.parallel import choose_job_count
from rootscreen_plugin.preprocessing.pipeline import prepare_groups
from rootscreen_plugin.results.resamples import Resample

N_INDEPENDENT_SUBSAMPLES = 20
"""The subsamples that search their own order: enough to show a direction that is 90% stable."""
# The votes average out the errors of a shorter search, and a continued order needs one descent.
_N_INDEPENDENT_DESCENTS, _N_CONTINUED_DESCENTS = 3, 1
# Each latent model is a local optimum. With only the initial five, a tenth of a real cohort's
# edges changed with the seed.
_N_INITIAL_MODELS, _SUBSAMPLES_PER_MODEL = 5, 10
_ALL_ROWS = 2  # the value of `_Job.subset` that is neither side of a split


class _Job(NamedTuple):
    seed: int
    subset: int
    """0 or 1 for a side of the seed's split, or `_ALL_ROWS`."""
    latent_model: LatentModel | None = None
    initial_order: Indices | None = None


class _JobInput(NamedTuple):
    """What all jobs share."""

    table: Table
    splitter: SubsampleSplitter
    plan: FitPlan


class Resampler:
    """Runs the fits of one analysis. Each yields one graph for each group.

    Parameters
    ----------
    table : Table
        As preprocessed.
    prepared : Table
        The first group of the fit of all rows.
    splitter : SubsampleSplitter
    plan : FitPlan
    seeds : list of int
        One for each subsample.
    n_jobs : int or None
    client : distributed.Client or None
    """

    def __init__(
        self,
        table: Table,
        prepared: Table,
        splitter: SubsampleSplitter,
        plan: FitPlan,
        seeds: list[int],
        n_jobs: int | None,
        client: Any,
    ) -> None:
        self._input, self._seeds, self._client = _JobInput(table, splitter, plan), seeds, client
        self._is_imputed = prepared.latent_model is not None
        self._n_jobs = choose_job_count(
            n_jobs, table.n_samples, len(prepared.names), self._is_imputed
        )
        self._latent_models = [prepared.latent_model]
        self._orders: list[Indices] = []

    def repeat_full_fit(self, n_subsamples: int) -> Iterator[list[Resample]]:
        """Fit all rows again, until there are enough latent models for `n_subsamples`."""
        if not self._is_imputed:  # The fits would be equal.
            return
        # Few subsamples get fewer repeats, which would otherwise be most of their time.
        n_repeats = min(round(n_subsamples / _N_INITIAL_MODELS), _N_INITIAL_MODELS - 1)
        n_repeats = max(n_repeats, (n_subsamples - 1) // _SUBSAMPLES_PER_MODEL)
        seeds = self._seeds[len(self._latent_models) - 1 : n_repeats]
        for graphs, latent_model in self._run_jobs([_Job(seed, _ALL_ROWS) for seed in seeds]):
            self._latent_models.append(latent_model)
            yield graphs

    def fit_subsamples(self, total: int) -> Iterator[list[Resample]]:
        """Fit further subsamples, until there are `total`."""
        for stop in min(total, N_INDEPENDENT_SUBSAMPLES), total:
            jobs = list(map(self._build_subsample_job, range(len(self._orders), stop)))
            for graphs, _ in self._run_jobs(jobs):
                self._orders.append(graphs[0].order)
                yield graphs

    def _build_subsample_job(self, index: int) -> _Job:
        model_index = index // _SUBSAMPLES_PER_MODEL
        if model_index < _N_INITIAL_MODELS:  # The first subsamples take turns.
            model_index = index % min(len(self._latent_models), _N_INITIAL_MODELS)
        is_continued = index >= N_INDEPENDENT_SUBSAMPLES
        return _Job(
            self._seeds[index // 2],
            index % 2,
            self._latent_models[model_index] if self._is_imputed else None,
            self._orders[index % N_INDEPENDENT_SUBSAMPLES] if is_continued else None,
        )

    def _run_jobs(self, jobs: list[_Job]) -> Iterator[tuple[list[Resample], LatentModel | None]]:
        if jobs:
            yield from run_jobs_in_order(_fit_job, self._input, jobs, self._n_jobs, self._client)


def _fit_job(job_input: _JobInput, job: _Job) -> tuple[list[Resample], LatentModel | None]:
    table, splitter, plan = job_input
    if job.subset != _ALL_ROWS:
        row_mask = splitter.draw_row_mask(job.seed, is_complement=job.subset == 1)
        table = table.select_rows(add_unreplicated_rows(table, row_mask))
    plan = plan.replace_config(max_descents=_N_INDEPENDENT_DESCENTS)
    if job.initial_order is not None and plan.method.config.warm_start:
        plan = replace(plan, initial_order=job.initial_order)
        plan = plan.replace_config(max_descents=_N_CONTINUED_DESCENTS)
    groups = prepare_groups(
        replace(table, latent_model=job.latent_model),
        plan.method.config,
        np.random.default_rng([job.seed, 1 + job.subset]),
    )
    return fit_resample(groups, plan), groups[0].latent_model
