"""The estimator logic common to both hosts. Each mixin precedes the host's class in the bases."""

import copy
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from rootscreen_plugin import BootstrapResult, CausalGraph, Table
from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.messages import check_choice
from rootscreen_plugin.core.names import Column
from rootscreen_plugin.core.validation import align_columns, convert_to_table
from rootscreen_plugin.discovery.driver import fit_graphs
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.inference.bootstrap import bootstrap_graphs, draw_bootstrap_rows, draw_seeds
from rootscreen_plugin.inference.diagnostics import compute_independence_p_values
from rootscreen_plugin.inference.effects import estimate_total_effects
from rootscreen_plugin.plugins.plan import build_fit_plan
from rootscreen_plugin.results.resamples import Resample, require_dense_memory


class _BaseMixin:
    """Fits with rootscreen, and stores the results in the attributes that the host reads."""

    graphs_: list[CausalGraph]
    _random_state: Any

    def __init__(
        self,
        random_state: Any = None,
        prior_knowledge: Any = None,
        apply_prior_knowledge_softly: bool = False,
        *,
        method: str = "rootscreen",
        pruning: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        build_fit_plan([], method, pruning)  # Rejects an unknown method or pruning.
        self.method, self.pruning, self.n_jobs = method, pruning, n_jobs
        # Copy as the hosts do, so that the user can modify the matrix for another model.
        self._knowledge = copy.deepcopy(prior_knowledge)
        self._is_soft = apply_prior_knowledge_softly
        self._host.__init__(random_state, None, apply_prior_knowledge_softly)

    @property
    def _host(self) -> Any:
        """A proxy for the host's implementation of each method."""
        return super()

    @abstractmethod
    def _convert_bootstrap_result(self, result: BootstrapResult, rows: list[Indices]) -> Any:
        """Return the host's BootstrapResult. `rows` holds the row indices of each resample."""

    def _build_plan(self, names: list[str]) -> FitPlan:
        plan = build_fit_plan(names, self.method, self.pruning, self._knowledge, self._is_soft)
        masks, is_matrix = plan.knowledge, np.ndim(self._knowledge) == 2
        if masks is None or not is_matrix or not plan.method.enforces_paths:
            return plan
        # In the hosts, a 0 in both directions forbids only the edge. LongitudinalLiNGAM relies on
        # that: it sets 0 between distant visits, which paths through the other visits do join.
        is_mutual = masks.forbidden_paths & masks.forbidden_paths.T
        masks = replace(
            masks, forbidden_paths=masks.forbidden_paths & ~is_mutual, forbidden_edges=is_mutual
        )
        return replace(plan, knowledge=masks)

    def store_graphs(self, graphs: list[CausalGraph]) -> Self:
        """Make `graphs`, one for each group, the fitted state of the model."""
        self.graphs_ = graphs
        self.feature_names_in_ = np.array(graphs[0].names, object)
        self._causal_order = graphs[0].order
        self._adjacency_matrix = graphs[-1].adjacency_matrix
        return self

    def _get_fitted_graphs(self) -> list[CausalGraph]:
        if not hasattr(self, "graphs_"):
            raise ValueError("The model is not fitted yet; call fit first.")
        return self.graphs_

    def _estimate_effects(self, tables: list[Table], cause: Column, effect: Column) -> list[float]:
        graphs = self._get_fitted_graphs()
        build_plan = partial(self._build_plan, graphs[0].names)
        return estimate_total_effects(graphs, tables, cause, effect, build_plan, self.n_jobs)

    def _bootstrap_tables(self, tables: list[Table], n_sampling: int, client: Any) -> list[Any]:
        seeds = draw_seeds(n_sampling, self._random_state)
        require_dense_memory(2 * n_sampling * len(tables), len(tables[0].names))
        plan = self._build_plan(tables[0].names)
        results = bootstrap_graphs(tables, plan, seeds, self.n_jobs, client)
        rows_by_table = zip(*(draw_bootstrap_rows(tables, seed) for seed in seeds), strict=True)
        return [
            self._convert_bootstrap_result(result, list(rows))
            for result, rows in zip(results, rows_by_table, strict=True)
        ]


class SingleGroupMixin(_BaseMixin):
    """The methods of DirectLiNGAM."""

    _valid_measures: ClassVar[tuple[str, ...]] = ("pwling", "kernel")

    def __init__(
        self,
        random_state: Any = None,
        prior_knowledge: Any = None,
        apply_prior_knowledge_softly: bool = False,
        measure: str = "pwling",
        *,
        method: str = "rootscreen",
        pruning: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        check_choice("measure", measure, self._valid_measures)
        super().__init__(
            random_state,
            prior_knowledge,
            apply_prior_knowledge_softly,
            method=method,
            pruning=pruning,
            n_jobs=n_jobs,
        )
        self._measure = measure

    def fit(self, X: Any) -> Self:
        """Fit the model. Any `measure` but "pwling" runs the host's search and ignores `method`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_variables)

        Returns
        -------
        self
        """
        table = convert_to_table(X)
        plan = self._build_plan(table.names)
        if self._measure == "pwling":
            return self.store_graphs(fit_graphs([table], plan, self.n_jobs))
        matrix = None if plan.knowledge is None else plan.knowledge.to_lingam_matrix()
        # causal-learn consumes its constraints during a fit, so they are reset before each one.
        self._host.__init__(self._random_state, matrix, self._is_soft, self._measure)
        self._host.fit(table.values.astype(float))
        order = list(map(int, self._causal_order))
        return self.store_graphs(
            [CausalGraph.from_matrix(table.names, self._adjacency_matrix, order)]
        )

    def bootstrap(self, X: Any, n_sampling: int, *, client: Any = None) -> Any:
        """Fit bootstrap resamples, seeded by `random_state`, without modifying the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_variables)
        n_sampling : int
            The number of resamples.
        client : distributed.Client, optional

        Returns
        -------
        BootstrapResult
            The host's type, with matrices of shape (n_sampling, n_variables, n_variables).
        """
        table = convert_to_table(X)
        if self._measure == "pwling":
            return self._bootstrap_tables([table], n_sampling, client)[0]
        seeds = draw_seeds(n_sampling, self._random_state)
        rows = [draw_bootstrap_rows([table], seed)[0] for seed in seeds]
        graphs = [copy.copy(self).fit(table.select_rows(indices)).graphs_[0] for indices in rows]
        result = BootstrapResult(table.names, list(map(Resample.from_graph, graphs)))
        return self._convert_bootstrap_result(result, rows)

    def estimate_total_effect(self, X: Any, from_index: Column, to_index: Column) -> float:
        """Estimate a total effect by least squares on the cause and its parents.

        `X` is corrected for outliers, latent factors and clusters if the fit's data were.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_variables)
        from_index, to_index : int or str
            The cause and the effect, by column index or name.

        Returns
        -------
        float
        """
        return self._estimate_effects([convert_to_table(X)], from_index, to_index)[0]

    def get_error_independence_p_values(self, X: Any) -> Floats:
        """Run the host's independence test on the residuals, in memory linear in n_samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_variables)

        Returns
        -------
        ndarray of shape (n_variables, n_variables)
        """
        (graph,) = self._get_fitted_graphs()
        return compute_independence_p_values(graph, convert_to_table(X), self.n_jobs)


class MultiGroupMixin(_BaseMixin):
    """The methods of MultiGroupDirectLiNGAM."""

    def fit(self, X_list: Any) -> Self:
        """Fit one causal order for all groups, and separate edges for each.

        Parameters
        ----------
        X_list : list of array-like of shape (n_group_samples, n_variables)
            One table per group. A table with the same column names as the first is matched by
            name, and any other by column index.

        Returns
        -------
        self
        """
        tables = _convert_groups(X_list)
        graphs = fit_graphs(tables, self._build_plan(tables[0].names), self.n_jobs)
        self._adjacency_matrices = [graph.adjacency_matrix for graph in graphs]
        self._n_features = len(tables[0].names)
        return self.store_graphs(graphs)

    def bootstrap(self, X_list: Any, n_sampling: int, *, client: Any = None) -> list[Any]:
        """Return the result of `DirectLiNGAM.bootstrap` for each group. `X_list` is as in `fit`."""
        return self._bootstrap_tables(_convert_groups(X_list), n_sampling, client)

    def estimate_total_effect(
        self, X_list: Any, from_index: Column, to_index: Column
    ) -> list[float]:
        """Return the total effect in each group. `X_list` is as in `fit`."""
        return self._estimate_effects(_convert_groups(X_list), from_index, to_index)

    def get_error_independence_p_values(self, X_list: Any) -> Floats:
        """Return p-values of shape (n_groups, n_variables, n_variables)."""
        pairs = zip(self._get_fitted_graphs(), _convert_groups(X_list), strict=True)
        return np.array(
            [compute_independence_p_values(graph, table, self.n_jobs) for graph, table in pairs]
        )


def _convert_groups(X_list: Any) -> list[Table]:
    if not isinstance(X_list, list | tuple) or len(X_list) < 2:
        raise ValueError("X_list must be a list of at least two tables, one for each group.")
    tables = [convert_to_table(X) for X in X_list]
    names = tables[0].names
    if any(len(table.names) != len(names) for table in tables):
        raise ValueError(
            "Every table in X_list must have the same number of variables, "
            f"got {[len(table.names) for table in tables]}."
        )
    return [
        align_columns(table, names)
        if set(table.names) == set(names)
        else table.rename_variables(names)
        for table in tables
    ]
