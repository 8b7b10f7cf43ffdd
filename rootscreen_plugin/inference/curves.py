"""The final fit of nonlinear edges: their functions, standard errors and direction evidence."""

from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.results.graph import CausalGraph, EdgeFunction
from rootscreen_plugin.scores.additive import AdditiveData, AdditiveScore
from rootscreen_plugin.scores.curvature import compute_robust_statistics
from rootscreen_plugin.scores.splines import N_TERMS, SplineBasis, build_edge_function
from rootscreen_plugin.search.dataset import StandardisedGroup

_MIN_CURVE_STATISTIC = 17.0  # One linear edge in 500 exceeds it.
# Of the variance of its effect. With many samples, a smaller deviation from a line is significant,
# but is no reason to call an edge nonlinear.
_MIN_CURVE_VARIANCE = 0.002
_RIDGE = 1e-8  # A variable with few distinct values has terms that are 0.
_MAX_LEVERAGE = 0.99  # A sample that alone determines a coefficient has a leverage of 1.


class _NodeRegression:
    """The least-squares equation of one standardised node, given which of its edges are curves."""

    def __init__(self, data: StandardisedGroup, node: int, causes: Indices, is_curve: Mask) -> None:
        self._data, self._node, self._causes = data, node, causes
        self._basis = SplineBasis(data.values[causes])
        self._slopes = self._basis.compute_slopes(data.values[causes])
        self.is_curve = is_curve.copy()
        self._fit_coefficients()

    def remove_weak_curves(self) -> None:
        """Replace curves with lines, weakest first, until all others are significant."""
        while self.is_curve.any():
            slots = np.flatnonzero(self.is_curve)
            statistics = list(map(self._test_curve, slots.tolist()))
            if min(statistics) >= _MIN_CURVE_STATISTIC:
                return
            self.is_curve[slots[np.argmin(statistics)]] = False
            self._fit_coefficients()

    def compute_mean_slopes(self) -> Floats:
        """Return the mean slope of each edge, in the units of the data."""
        return np.asarray(np.vecdot(self._coefficients, self._slopes) * self._get_scales())

    def compute_std_errors(self) -> Floats:
        """Return the heteroscedasticity-consistent (HC3) standard error of each mean slope."""
        leverages = np.minimum(np.vecdot(self._projection.T, self._design.T), _MAX_LEVERAGE)
        contrasts = np.eye(len(self._causes))[..., None] * self._slopes
        influences = contrasts[:, self._is_used] @ self._projection
        variances = np.square(influences * self._residual / (1 - leverages)).sum(axis=1)
        return np.asarray(np.sqrt(variances / self._data.ess_ratio) * self._get_scales())

    def build_functions(self) -> dict[tuple[int, int], EdgeFunction]:
        """Return the curves by (effect, cause), in the units of the data."""
        grid, terms = self._basis.tabulate_terms(self._data.values[self._causes])
        std = self._data.std
        return {
            (self._node, cause): build_edge_function(
                grid[slot], self._coefficients[slot] @ terms[slot], std[cause], std[self._node]
            )
            for slot, cause in enumerate(self._causes.tolist())
            if self.is_curve[slot]
        }

    def _get_scales(self) -> Floats:
        return np.asarray(self._data.std[self._node] / self._data.std[self._causes])

    def _fit_coefficients(self) -> None:
        self._is_used = self.is_curve[:, None] | (np.arange(N_TERMS) == 0)
        self._design, response = self._basis.terms[self._is_used], self._data.values[self._node]
        self._projection = _compute_projection(self._design)
        self._coefficients = np.zeros(self._is_used.shape)
        self._coefficients[self._is_used] = self._projection @ response
        self._residual = response - self._coefficients[self._is_used] @ self._design

    def _test_curve(self, slot: int) -> float:
        """Return the robust score statistic of one curve against a line, or 0 if it is slight."""
        is_kept = self._is_used.copy()
        is_kept[slot, 1:] = False
        design = self._basis.terms[is_kept]
        rows = np.vstack([self._data.values[self._node], self._basis.terms[slot, 1:]])
        rows -= rows @ _compute_projection(design).T @ design
        if rows[0].var() - self._residual.var() < _MIN_CURVE_VARIANCE:
            return 0.0
        return float(compute_robust_statistics(rows[:1], rows[None, 1:])[0])


def _compute_projection(design: Floats) -> Floats:
    """Return the matrix that maps a response to its coefficients on the rows of `design`."""
    gram = design @ design.T + _RIDGE * design.shape[1] * np.eye(len(design))
    return np.asarray(np.linalg.inv(gram) @ design)


def _get_fitted_edges(graph: CausalGraph, data: StandardisedGroup) -> Mask:
    """Exclude the edges at columns that are constant in `data`, such as covariates."""
    return np.asarray(graph.structure.parents & (data.std > 0) & (data.std > 0)[:, None])


def refit_curves(graph: CausalGraph, data: StandardisedGroup, is_linear: Mask) -> CausalGraph:
    """Choose a line or a curve for each edge of `graph`, and refit the equations with a choice.

    `is_linear`, of shape (n_variables,), marks the columns whose edges are always lines.
    """
    is_curvable = _get_fitted_edges(graph, data) & ~is_linear & ~is_linear[:, None]
    return refit_equations(replace(graph, functions={}), data, is_curvable.any(axis=1), is_curvable)


def refit_equations(
    graph: CausalGraph, data: StandardisedGroup, is_refitted: Mask, is_curvable: Mask
) -> CausalGraph:
    """Refit the nodes `is_refitted`, with a curve where significant among edges `is_curvable`."""
    edges, matrix = _get_fitted_edges(graph, data), graph.adjacency_matrix * graph.structure.parents
    functions = {edge: f for edge, f in graph.functions.items() if not is_refitted[edge[0]]}
    for node in np.flatnonzero(is_refitted & edges.any(axis=1)).tolist():
        causes = np.flatnonzero(edges[node])
        regression = _NodeRegression(data, node, causes, is_curvable[node, causes])
        regression.remove_weak_curves()
        matrix[node, causes] = regression.compute_mean_slopes()
        functions |= regression.build_functions()
    return replace(graph, adjacency_matrix=matrix, functions=functions)


def compute_curvature(
    graph: CausalGraph, data: StandardisedGroup, effect: int, cause: int
) -> Floats:
    """Return a curve's standardised contribution to each sample, minus that of its mean slope."""
    centred = data.values[cause] * data.std[cause]
    contributions = graph.functions[effect, cause].evaluate_at(centred)
    contributions -= graph.adjacency_matrix[effect, cause] * centred + contributions.mean()
    return np.asarray(contributions / (data.std[effect] or 1))


def estimate_std_errors(graph: CausalGraph, data: StandardisedGroup) -> Floats:
    """Return the standard errors [effect, cause] in the equations that have a curve."""
    edges, curves = _get_fitted_edges(graph, data), graph.get_curve_mask()
    std_errors = np.zeros(edges.shape)
    for node in np.flatnonzero((curves & edges).any(axis=1)).tolist():
        causes = np.flatnonzero(edges[node])
        regression = _NodeRegression(data, node, causes, curves[node, causes])
        std_errors[node, causes] = regression.compute_std_errors()
    return std_errors


def compute_additive_evidence(
    graph: CausalGraph, data: StandardisedGroup, effects: Indices, causes: Indices, workers: Workers
) -> Floats:
    """Return each edge's penalised log likelihood ratio against its reverse, a line or a curve."""
    parents = _get_fitted_edges(graph, data)
    sample_size = round(data.ess_ratio * data.values.shape[1])
    is_linear = np.zeros(len(parents), bool)
    score = AdditiveScore(AdditiveData(data.values, workers), sample_size, 0, is_linear)

    def compute_cost(node: int, toggled: int | None = None) -> float:
        candidates = np.flatnonzero(parents[node] ^ (np.arange(len(parents)) == toggled))
        is_required = np.ones(len(candidates), bool)
        return score.select_equation(node, candidates, is_required, is_required).cost

    cost_changes = [
        compute_cost(a, b) + compute_cost(b, a) - compute_cost(a) - compute_cost(b)
        for a, b in zip(effects.tolist(), causes.tolist(), strict=True)
    ]
    return np.asarray(np.array(cost_changes) / 2)
