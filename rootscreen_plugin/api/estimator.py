"""The scikit-learn-style estimator."""

from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rootscreen_plugin.api.bootstrap_result import EstimatorBootstrapResult
from rootscreen_plugin.api.progress import show_progress
from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.core.interventions import (
    IGNORED_INTERVENTIONS_NOTE,
    assign_intervention_mask,
)
from rootscreen_plugin.core.messages import emit_notes
from rootscreen_plugin.core.names import Column
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.validation import align_columns, convert_to_table
from rootscreen_plugin.discovery.driver import fit_graphs, fit_tables
from rootscreen_plugin.discovery.plan import FitPlan
from rootscreen_plugin.inference.bootstrap import bootstrap_graphs, draw_seeds
from rootscreen_plugin.inference.description import describe_graph
from rootscreen_plugin.inference.diagnostics import (
    compute_independence_p_values,
    diagnose_graph,
    standardise_table,
)
from rootscreen_plugin.inference.effects import estimate_total_effects
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.plugins.plan import build_fit_plan
from rootscreen_plugin.plugins.registry import register_estimator_class
from rootscreen_plugin.results.diagnostics import Diagnostics
from rootscreen_plugin.results.graph import CausalGraph

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.axes import Axes


class RootScreenLiNGAM(BaseEstimator):  # type: ignore[misc]
    """Causal discovery for linear models with non-Gaussian errors.

    Parameters
    ----------
    method : str
        "rootscreen" screens layer by layer and refines the order; "rootscreen-once" is the
        published method; "directlingam" gives lingam's answers. Plugins may add more.
    prior_knowledge : Knowledge, matrix or causal-learn BackgroundKnowledge, optional
        A matrix is lingam's, indexed [effect, cause]: 1 a path, 0 no path, -1 unknown.
    apply_prior_knowledge_softly : bool
        For a matrix: let the data overrule the required paths, as in lingam.
    random_state : int, optional
        Seeds `bootstrap`. Fitting is deterministic.
    n_jobs : int, optional
        The number of threads; by default, one for each core. Results do not depend on it.
    pruning : "ebic" or "adaptive_lasso", optional
        The edge selector. By default, that of the method.
    progress : bool
        Show a progress bar.
    edge_model : "linear" or "auto"
        "auto" fits a smooth function where it beats a line, and uses it for the direction too.
        `graph_.functions` then holds the curves, and `adjacency_matrix_` their mean slopes.

    Attributes
    ----------
    causal_order_ : list of int
    adjacency_matrix_ : ndarray of shape (n_features, n_features)
        B[effect, cause], in the units of the data.
    roots_ : list of int
        The variables without parents.
    summary_ : FitSummary
        The outlier rows, the effective sample size and the latent factors.
    feature_names_in_ : ndarray of str, shape (n_features,)
        A data frame's columns, or x0, x1, ... for an array.
    n_features_in_ : int
    graph_ : CausalGraph

    Examples
    --------
    >>> from rootscreen_plugin import RootScreenLiNGAM, evaluate, simulate
    >>> truth = simulate("random", n_features=20, n_samples=2000, seed=0)
    >>> evaluate(truth, RootScreenLiNGAM().fit(truth.data)).shd
    0
    """

    def __init__(
        self,
        method: str = "rootscreen",
        prior_knowledge: Any = None,
        apply_prior_knowledge_softly: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        pruning: str | None = None,
        progress: bool = False,
        edge_model: str = "linear",
    ) -> None:
        self.method = method
        self.prior_knowledge = prior_knowledge
        self.apply_prior_knowledge_softly = apply_prior_knowledge_softly
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.pruning = pruning
        self.progress = progress
        self.edge_model = edge_model

    def fit(self, X: Any, y: None = None, *, interventions: Any = None) -> Self:
        """Learn the causal graph.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
        y : None
            Ignored.
        interventions : array of bool, shape (n_samples, n_features), optional
            True in each cell that an experiment knocked out or shifted.

        Returns
        -------
        self
        """
        table = self._assign_interventions(convert_to_table(X), interventions)
        with show_progress(self.progress) as report:
            (self.graph_,) = fit_graphs([table], self._build_plan(table), self.n_jobs, report)
        self.causal_order_ = self.graph_.order
        self.adjacency_matrix_ = self.graph_.adjacency_matrix
        self.roots_ = self.graph_.roots
        self.summary_ = self.graph_.summary
        self.feature_names_in_ = np.array(table.names, object)
        self.n_features_in_ = len(table.names)
        register_estimator_class(RootScreenLiNGAM)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def edges(self) -> pd.DataFrame:
        """Return one row per edge, with the columns source, target and weight."""
        return self._get_graph().edges()

    def to_networkx(self) -> "nx.DiGraph[str]":
        """Return a graph of named nodes, whose edges point to the effect and carry `weight`."""
        return self._get_graph().to_networkx()

    def to_lingam(self) -> Any:
        """Return the fitted model as a `lingam.DirectLiNGAM`, for any tool of that library."""
        from rootscreen_adapters.lingam import DirectLiNGAM

        return DirectLiNGAM(
            self.random_state,
            self.prior_knowledge,
            self.apply_prior_knowledge_softly,
            method=self.method,
            pruning=self.pruning,
            n_jobs=self.n_jobs,
        ).store_graphs([self._get_graph()])

    def plot(self, ax: "Axes | None" = None, **view: Any) -> "Axes":
        """Draw the graph with matplotlib. It takes the arguments of `Analysis.plot`."""
        from rootscreen_plugin.report.figures import plot_graph

        return plot_graph(self._get_graph(), ax, **view)

    def estimate_total_effect(self, X: Any, cause: Column, effect: Column) -> float:
        """Estimate the effect along all paths, by regression on the cause and its parents.

        `X` is corrected for outliers, latent factors and clusters if the fit's data were.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
        cause, effect : str or int
            Column names or indices.

        Returns
        -------
        float
            The change in `effect` per unit of `cause`.
        """
        graph = self._get_graph()
        table = align_columns(convert_to_table(X), graph.names)
        build_plan = partial(self._build_plan, table)
        return estimate_total_effects([graph], [table], cause, effect, build_plan, self.n_jobs)[0]

    def diagnose(self, X: Any, *, interventions: Any = None) -> Diagnostics:
        """Test the residuals, and compute each edge's standard error and direction support.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
        interventions : array of bool, shape (n_samples, n_features), optional
            As in `fit`.

        Returns
        -------
        Diagnostics
        """
        graph = self._get_graph()
        table = self._assign_interventions(convert_to_table(X), interventions)
        table = align_columns(table, graph.names)
        with start_workers(self.n_jobs) as workers:
            is_corrected = graph.summary is not None and graph.summary.build_notes()
            if not is_corrected and interventions is None:
                return diagnose_graph(graph, standardise_table(graph, table, workers), workers)
            # The graph describes the corrected table, so the corrections are applied again.
            plan = self._build_plan(table)
            result = fit_tables([table], plan, workers, skip_notes=True, allow_rank_deficient=True)
            data = result.dataset.get_standardised_group(0)
            if data.interventions is not None:
                return describe_graph(graph, table, data, plan, workers)[1]
            return diagnose_graph(graph, data, workers)

    def get_error_independence_p_values(self, X: Any) -> Floats:
        """Run lingam's HSIC test on each pair of residuals. `diagnose` is far faster on many.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_features, n_features)
            The p-values.
        """
        return compute_independence_p_values(self._get_graph(), convert_to_table(X), self.n_jobs)

    def bootstrap(
        self, X: Any, n_sampling: int, *, interventions: Any = None, client: Any = None
    ) -> EstimatorBootstrapResult:
        """Fit bootstrap resamples of the rows, without changing the estimator.

        Parameters
        ----------
        X : array or data frame of shape (n_samples, n_features)
        n_sampling : int
            The number of resamples.
        interventions : array of bool, shape (n_samples, n_features), optional
            As in `fit`.
        client : distributed.Client, optional
            The Dask cluster on which the resamples run.

        Returns
        -------
        BootstrapResult
            It also has lingam's queries, such as `get_paths` and `get_probabilities`.
        """
        table = self._assign_interventions(convert_to_table(X), interventions)
        seeds = draw_seeds(n_sampling, self.random_state)
        with show_progress(self.progress) as report:
            (result,) = bootstrap_graphs(
                [table], self._build_plan(table), seeds, self.n_jobs, client, report
            )
        return EstimatorBootstrapResult(result.names, result.resamples)

    def _assign_interventions(self, table: Table, interventions: Any) -> Table:
        assigned = assign_intervention_mask(table, interventions)
        if interventions is not None and self.method == "directlingam":
            emit_notes([IGNORED_INTERVENTIONS_NOTE])
            return table
        return assigned

    def _build_plan(self, table: Table) -> FitPlan:
        return build_fit_plan(
            table.names,
            self.method,
            self.pruning,
            self.prior_knowledge,
            self.apply_prior_knowledge_softly,
            self.edge_model,
        )

    def _get_graph(self) -> CausalGraph:
        check_is_fitted(self)
        return self.graph_
