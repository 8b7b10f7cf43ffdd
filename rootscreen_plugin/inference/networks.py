"""From a preprocessed table to the reported networks: one full fit, then stability selection."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rootscreen_plugin.core.arrays import Mask
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.progress import Progress
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.discovery.driver import fit_tables
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.discovery.screening import screen_dataset
from rootscreen_plugin.discovery.warm_start import add_warm_start
from rootscreen_plugin.inference import stable
from rootscreen_plugin.inference.associations.edges import add_tested_edges
from rootscreen_plugin.inference.associations.selection import DeclaredEdgeTests
from rootscreen_plugin.inference.bootstrap import draw_seeds
from rootscreen_plugin.inference.description import describe_graph
from rootscreen_plugin.inference.interventions import is_unreplicated_screen
from rootscreen_plugin.inference.modelled_data import build_modelled_data
from rootscreen_plugin.inference.resampling import N_INDEPENDENT_SUBSAMPLES, Resampler
from rootscreen_plugin.inference.subsamples import MIN_UNITS, SubsampleSplitter
from rootscreen_plugin.numerics.workers import Workers, start_workers
from rootscreen_plugin.preprocessing.lags import find_unit_root_lags
from rootscreen_plugin.results.diagnostics import Diagnostics
from rootscreen_plugin.results.network import Network
from rootscreen_plugin.results.resamples import BootstrapResult, Resample
from rootscreen_plugin.results.screening import ScreeningRecord
from rootscreen_plugin.search.dataset import StandardisedGroup

# By default, subsamples are added up to each of these counts, until few edges are undecided.
_STAGES = (N_INDEPENDENT_SUBSAMPLES, 40, 60, 100, 200)
# Curves or interventions multiply the time of a subsample, and later stages gain no accuracy there.
_MAX_COSTLY_STAGES = 3
_MAX_UNDECIDED_FRACTION = 0.02  # Fewer undecided edges would not change a reader's conclusions.
_MIN_RELIABLE_ESS_RATIO = 0.8  # Below it, no test on all rows is accepted without resamples.


class _GroupEvidence:
    """The fits of one group so far, starting from the network of its first fit of all rows."""

    def __init__(self, network: Network, table: Table, data: StandardisedGroup) -> None:
        self._network, self._table, self._data = network, table, data
        self.full_fits = [Resample.from_graph(network.graph)]
        self.subsample_fits: list[Resample] = []
        nominal_ratio = 1 - table.adjustment_dof / table.n_samples
        self._is_inflated = data.ess_ratio < _MIN_RELIABLE_ESS_RATIO * nominal_ratio
        # The variables whose residuals violate the model, so that their edge tests are invalid.
        self.is_misspecified = _find_dependent_variables(network.diagnostics) | self._is_inflated
        self.is_misspecified |= find_unit_root_lags(table)

    def _count_votes(self) -> tuple[stable.EdgeVotes, stable.EdgeVotes]:
        """Return the edges of the subsamples, and those that the full fits confirm."""
        confirming = stable.count_confirming_votes(self.full_fits, self.is_misspecified)
        return stable.count_edge_votes(self.subsample_fits), confirming

    def has_converged(self) -> bool:
        fraction = stable.estimate_undecided_fraction(
            *self._count_votes(), len(self.subsample_fits)
        )
        return fraction <= _MAX_UNDECIDED_FRACTION

    def build_stable_network(
        self, plan: FitPlan, std_correction: float, workers: Workers
    ) -> Network:
        names = self._network.graph.names
        votes = stable.select_stable_edges(*self._count_votes())
        parents = stable.select_acyclic_edges(votes, names, plan.knowledge)
        votes = votes.select_edges(parents[votes.effects, votes.causes])
        order = stable.find_consensus_order(parents, self.subsample_fits)
        graph = stable.refit_graph(self._network.graph, votes, order, self._data, workers)
        graph, diagnostics = describe_graph(graph, self._table, self._data, plan, workers)
        votes = votes.select_edges(graph.structure.parents[votes.effects, votes.causes])
        # Dependence without inflation is mostly heteroscedasticity, which causes no false edges.
        is_misfit = _find_dependent_variables(diagnostics) & self._is_inflated
        is_confounded = graph.structure.bidirected.any(axis=1)
        return Network(
            self._network.group,
            graph,
            diagnostics,
            BootstrapResult(names, stable.scale_deviations(self.subsample_fits, std_correction)),
            stable.estimate_false_edge_rate(votes, self._table, is_misfit, is_confounded),
            self._network.data,
        )


def _find_dependent_variables(diagnostics: Diagnostics) -> Mask:
    """Mark the variables whose residual depends on another variable's."""
    pairs = diagnostics.dependent_errors[["first", "second"]].to_numpy()
    return np.asarray(diagnostics.variables["variable"].isin(pairs.ravel()))


def fit_networks(
    table: Table,
    group_tables: list[Table],
    plan: FitPlan,
    options: Options,
    n_jobs: int | None,
    client: Any,
    progress: Progress,
    edge_tests: Sequence[DeclaredEdgeTests] = (),
) -> tuple[list[Network], ScreeningRecord]:
    """Return a network for each group, and the root scores.

    `table` is preprocessed, and `group_tables` is the result of `prepare_groups` on all its rows.
    `edge_tests` has the tests of each group's edges at covariates and outcomes, if there are any.
    """
    seeds = draw_seeds(options.bootstrap or _STAGES[-1], options.seed)
    with start_workers(n_jobs) as workers:
        full_fit = fit_tables(group_tables, plan, workers, progress)
        screening = screen_dataset(full_fit.dataset)
        data = [full_fit.dataset.get_standardised_group(k) for k in range(len(group_tables))]
        networks = [
            Network(
                name,
                *describe_graph(graph, group_tables[k], data[k], plan, workers),
                data=build_modelled_data(group_tables[k], data[k], full_fit.fitted_rows[k]),
            )
            for k, (name, graph) in enumerate(
                zip(table.split_groups(), full_fit.graphs, strict=True)
            )
        ]

        def complete_networks() -> list[Network]:
            if not edge_tests or plan.method.name == "directlingam":
                return networks
            groups = zip(networks, edge_tests, group_tables, data, strict=True)
            return [add_tested_edges(*group, plan, workers) for group in groups]

        if options.bootstrap == 0 or (options.bootstrap is None and is_unreplicated_screen(table)):
            return complete_networks(), screening
        ess_ratio = max(group.ess_ratio for group in data)
        splitter = SubsampleSplitter.from_tables(
            table, group_tables, ess_ratio, fits_wide=plan.fits_wide
        )
        if stages := _choose_stages(options, plan, splitter, len(group_tables[0].names)):
            evidence = list(map(_GroupEvidence, networks, group_tables, data))
            resample_plan = add_warm_start(plan, full_fit)
            if resample_plan.edge_model == "additive" or full_fit.dataset.interventions:
                stages = stages[:_MAX_COSTLY_STAGES]
            resampler = Resampler(
                table, group_tables[0], splitter, resample_plan, seeds, n_jobs, client
            )
            _collect_fits(evidence, resampler, stages, progress)
            networks = [
                group.build_stable_network(plan, splitter.std_correction, workers)
                for group in evidence
            ]
        return complete_networks(), screening


def _choose_stages(
    options: Options, plan: FitPlan, splitter: SubsampleSplitter, n_variables: int
) -> list[int]:
    """Return the subsample counts at which to check convergence; none for a single fit."""
    if options.bootstrap is not None:
        return [options.bootstrap]
    if len(splitter.strata) < MIN_UNITS or plan.method.name == "directlingam":
        return []
    max_operations = plan.method.config.thresholds.max_resampling_operations
    return [_STAGES[0], *(n for n in _STAGES[1:] if n * n_variables**2 <= max_operations)]


def _collect_fits(
    evidence: list[_GroupEvidence], resampler: Resampler, stages: list[int], progress: Progress
) -> None:
    """Add fits to each group's evidence, stage by stage, until all groups have converged."""
    for stage in stages:
        for graphs in resampler.repeat_full_fit(stage):
            for group, graph in zip(evidence, graphs, strict=True):
                group.full_fits.append(graph)
        for graphs in resampler.fit_subsamples(stage):
            for group, graph in zip(evidence, graphs, strict=True):
                group.subsample_fits.append(graph)
            progress("Resampling", len(evidence[0].subsample_fits), stage)
        if all(group.has_converged() for group in evidence):
            return
