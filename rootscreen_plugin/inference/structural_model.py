"""The equations of a network, as changes in the mean of each column of the modelled data.

A discrete column's mean is a probability, so the slopes into it are not its log odds.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, eye_array
from scipy.sparse.linalg import splu
from scipy.special import softmax

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.table import DISCRETE_KINDS
from rootscreen_plugin.numerics.glm import regress_out
from rootscreen_plugin.results.display import get_typed_edges, strip_lags
from rootscreen_plugin.results.graph import EdgeFunction
from rootscreen_plugin.results.network import Network

Solver = Callable[[Floats], Floats]
"""Maps shifts to changes at the same visit, both of shape (n_columns, n_queries)."""
_N_CALIBRATION_STEPS = 50  # Each removes a fixed fraction of the error in the level frequencies.
_TAIL_QUANTILES = (0.1, 0.9)  # The slope of a curve beyond these is the slope of its extrapolation.


class _LogisticEquation:
    """The probabilities of the levels of one discrete variable in each row."""

    def __init__(self, log_odds: Floats, frequencies: Floats) -> None:
        """The graph stores no intercepts, so they are chosen to give the observed `frequencies`."""
        self._log_odds = np.column_stack([log_odds, np.zeros(len(log_odds))])
        expected = np.maximum(np.append(frequencies, 1 - frequencies.sum()), 1e-6)
        for _ in range(_N_CALIBRATION_STEPS):
            self._log_odds += np.log(expected / softmax(self._log_odds, axis=1).mean(axis=0))
        self.probabilities = self.predict_probabilities(np.zeros(len(frequencies)))

    def predict_probabilities(self, log_odds_change: Floats) -> Floats:
        """Return an array of shape (n_rows, n_levels), without the reference level."""
        log_odds = self._log_odds.copy()
        log_odds[:, :-1] += log_odds_change
        return np.asarray(softmax(log_odds, axis=1)[:, :-1])

    def compute_slopes(self, coefficients: Floats) -> Floats:
        """Return the derivatives of `probabilities` by a cause with these `coefficients`."""
        return self.probabilities * (coefficients - (self.probabilities @ coefficients)[:, None])


class _Curve:
    """A nonlinear edge at the observed values `inputs` of its cause."""

    def __init__(self, function: EdgeFunction, inputs: Floats, mean_slope: float) -> None:
        self._function, self._inputs = function, inputs
        slopes = function.compute_slopes(inputs)
        self.row_slopes: Floats = slopes - slopes.mean() + mean_slope
        low, high = np.quantile(inputs, _TAIL_QUANTILES)
        self._end_slopes = slopes[inputs <= low].mean(), slopes[inputs >= high].mean()

    def compute_change(self, shift: Floats | float, *, extrapolate: bool) -> Floats:
        """Without `extrapolate`, the function is constant beyond the observed range."""
        shifted, knots = self._inputs + shift, self._function.knots
        change = self._function.evaluate_at(shifted) - self._function.evaluate_at(self._inputs)
        if extrapolate:
            excess = shifted - np.clip(
                shifted, np.minimum(knots[0], self._inputs), np.maximum(knots[-1], self._inputs)
            )
            change += excess * np.where(excess < 0, *self._end_slopes)
        return change


class StructuralModel:
    """The causal edges of `network`, whose columns `annotations` describes.

    Attributes
    ----------
    edges : DataFrame
        The rows of `Network.edges` that are not bidirected.
    effects, causes, slopes : ndarray of shape (n_edges,)
        The ends of each edge, and the mean change of its effect per unit of its cause.
    row_slopes : dict of int to ndarray of shape (n_rows,)
        The slope in each row, for the edges that are nonlinear or have a discrete effect.
    lags, present_columns : ndarray of int, shape (n_columns,)
        The lag of each column, and the column of the same variable at lag 0.
    is_static, is_logistic : ndarray of bool, shape (n_columns,)
        The column has no lagged copies; it has a logistic equation.
    link_slopes : ndarray of shape (n_columns,)
        The mean change of each column per unit of its linear predictor.
    """

    def __init__(self, network: Network, annotations: pd.DataFrame) -> None:
        self.network, self.annotations, graph = network, annotations, network.graph
        self.n_columns = len(graph.names)
        self.lags: Indices = annotations["lag"].to_numpy(np.int64)
        self.max_lag = int(self.lags.max())
        self.present_columns: Indices = pd.Index(graph.names).get_indexer(
            pd.Index(strip_lags(graph.names, annotations))
        )
        self.is_static: Mask = np.bincount(self.present_columns, minlength=self.n_columns) == 1
        self.covariates = np.flatnonzero(annotations["role"] == "covariate")
        self.is_discrete: Mask = annotations["kind"].isin(DISCRETE_KINDS).to_numpy()
        self.is_logistic: Mask = self.is_discrete & graph.structure.parents.any(axis=1)
        self.effects, self.causes = graph.get_edge_indices()
        self.edges = get_typed_edges(network, annotations).iloc[: len(self.effects)]
        self.incoming_edges: list[list[int]] = [[] for _ in graph.names]
        for edge, effect in enumerate(self.effects.tolist()):
            self.incoming_edges[effect].append(edge)
        self._weights = graph.adjacency_matrix[self.effects, self.causes]
        self.slopes, self.link_slopes = self._weights.copy(), np.ones(self.n_columns)
        self.row_slopes: dict[int, Floats] = {}
        self._curves: dict[int, _Curve] = {}
        self._equations: dict[int, tuple[_LogisticEquation, Indices]] = {}
        if network.data is not None:
            self._add_curves()
            self._add_logistic_equations()
        for edge, slopes in self.row_slopes.items():
            self.slopes[edge] = slopes.mean()

    @cached_property
    def centred_values(self) -> Floats:
        """The modelled data minus their means, of shape (n_rows, n_columns)."""
        values = self.network.get_data().restore_observed_values()
        return values - values.mean(axis=0)

    @cached_property
    def column_std(self) -> Floats:
        """The standard deviation of each column; NaN if it is 0 or there are no modelled data."""
        std = np.zeros(self.n_columns) if self.network.data is None else self.centred_values.std(0)
        return np.where(std > 0, std, np.nan)

    def _add_curves(self) -> None:
        for edge in np.flatnonzero(self.edges["nonlinear"]).tolist():
            effect, cause = int(self.effects[edge]), int(self.causes[edge])
            # The curves were fitted after the adjustment for covariates.
            inputs = self.centred_values[:, [cause]]
            if self.covariates.size:
                inputs = regress_out(inputs, self.centred_values[:, self.covariates])
            function = self.network.graph.functions[effect, cause]
            self._curves[edge] = _Curve(function, inputs[:, 0], self._weights[edge])
            self.row_slopes[edge] = self._curves[edge].row_slopes

    def _add_logistic_equations(self) -> None:
        data, matrix = self.network.get_data(), self.network.graph.adjacency_matrix
        factors = self.annotations["factor"].to_numpy()
        for column in np.flatnonzero(self.is_logistic).tolist():
            is_level = (factors == factors[column]) & (self.lags == 0)
            levels = np.flatnonzero(is_level) if factors[column] else np.array([column])
            is_between = self.annotations["per_subject"].iloc[column]
            values = (is_between and data.subject_means or data).restore_observed_values()
            values = values[np.arange(len(data.units)) % len(values)]
            equation = _LogisticEquation(values @ matrix[levels].T, values[:, levels].mean(axis=0))
            self._equations[column], level = (equation, levels), levels.tolist().index(column)
            probabilities = equation.probabilities[:, level]
            self.link_slopes[column] = np.mean(probabilities * (1 - probabilities))
            for edge in self.incoming_edges[column]:
                coefficients, inputs = (
                    matrix[levels, self.causes[edge]],
                    values[:, [self.causes[edge]]],
                )
                if self.is_discrete[self.causes[edge]]:  # the difference between 1 and 0
                    slopes = equation.predict_probabilities((1 - inputs) * coefficients)
                    slopes -= equation.predict_probabilities(-inputs * coefficients)
                else:
                    slopes = equation.compute_slopes(coefficients)
                self.row_slopes[edge] = slopes[:, level]

    def build_solver(self, slopes: Floats, edges: tuple[Indices, Indices] | None = None) -> Solver:
        """Return the linear model with `slopes` on these (effects, causes), by default its own."""
        shape = self.n_columns, self.n_columns
        matrix = csc_array((slopes, edges or (self.effects, self.causes)), shape)
        # In an acyclic graph every diagonal pivot is 1, and pairs without a path stay exactly 0.
        factors = splu(
            eye_array(self.n_columns, format="csc") - matrix,
            "MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
        solve: Solver = factors.solve
        return solve

    def compute_responses(self, solve: Solver, shifts: Floats) -> Floats:
        """Return the changes [lag, column, query] at the visit of `shifts` and at later ones.

        The shift of a static column persists. Any other is applied at one visit.
        """
        responses = [solve(shifts)]
        for visit in range(1, self.max_lag + 1):
            inputs = shifts * self.is_static[:, None]
            for lag in range(1, visit + 1):
                is_copy = self.lags == lag
                inputs[is_copy] = responses[visit - lag][self.present_columns[is_copy]]
            responses.append(solve(inputs))
        return np.array(responses)

    def propagate_rows(
        self, shifts: Floats, *, is_finite: bool, extrapolate: bool = True
    ) -> Floats:
        """Apply `shifts` of shape (n_columns, 1) to each row, and return the mean changes.

        Each row keeps its residuals. Unless `is_finite`, the result is the derivative at shift 0.
        """
        changes: dict[int, Floats | float] = {
            column: shifts[column, 0] for column in np.flatnonzero(shifts).tolist()
        }
        causes = self.causes.tolist()
        for column in self.network.graph.order:
            log_odds, terms = [], []
            for edge in self.incoming_edges[column]:
                if (change := changes.get(causes[edge])) is None:
                    continue
                if is_finite and edge in self._curves:
                    terms.append(self._curves[edge].compute_change(change, extrapolate=extrapolate))
                elif is_finite and column in self._equations and not self.is_discrete[causes[edge]]:
                    levels = self._equations[column][1]
                    coefficients = self.network.graph.adjacency_matrix[levels, causes[edge]]
                    log_odds.append(np.outer(change, coefficients))
                else:
                    terms.append(self.row_slopes.get(edge, self.slopes[edge]) * change)
            if log_odds:
                equation, levels = self._equations[column]
                shifted = equation.predict_probabilities(sum(log_odds[1:], log_odds[0]))
                terms.append((shifted - equation.probabilities)[:, levels.tolist().index(column)])
            if terms:
                changes[column] = sum(terms, changes.get(column, 0.0))
        means = np.zeros_like(shifts)
        means[list(changes), 0] = [np.mean(change) for change in changes.values()]
        return means
