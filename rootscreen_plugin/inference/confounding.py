"""Bidirected edges: the pairs whose dependence a hidden common cause explains."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rootscreen_plugin.core.arrays import Floats, Indices, Mask
from rootscreen_plugin.core.constraints import KnowledgeMasks
from rootscreen_plugin.core.graph import MixedGraph
from rootscreen_plugin.core.paths import compute_ancestor_matrix
from rootscreen_plugin.inference.confounded_equation import ConfoundedEquation, ConfounderCosts
from rootscreen_plugin.inference.curves import compute_curvature, refit_equations
from rootscreen_plugin.inference.diagnostics import standardise_coefficients
from rootscreen_plugin.inference.independence import measure_edge_dependence, split_batches
from rootscreen_plugin.inference.proxies import find_proxy_edges
from rootscreen_plugin.numerics.residuals import choose_subsample
from rootscreen_plugin.results.diagnostics import Diagnostics
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.scores.additive import SUBSAMPLE_SIZE
from rootscreen_plugin.scores.penalty import compute_ebic_penalty
from rootscreen_plugin.search.dataset import StandardisedGroup

# The dependence statistic of a true edge exceeds the first penalty plus 2 log(edge count) in few
# tables: 1 of 30 simulated ones. The second, which about 3% of true edges exceed, applies if
# the first finds a hidden cause and the second finds far more than chance would.
_RARE_CONFOUNDER_PENALTY, _COMMON_CONFOUNDER_PENALTY = 19.0, 10.0
_MIN_COMMON_COUNT, _MIN_COMMON_FRACTION = 5, 0.07  # confounded pairs; and per edge
_MAX_COMMON_FRACTION = 1 / 3  # Weak dependence at more edges is a misfit of the whole table.
# If two thirds of the edges exceed this statistic, their dependence has some other reason, such as
# heteroscedasticity, and says nothing about any one edge.
_MAX_TYPICAL_DEPENDENCE = 7.0
# A hidden cause bends the regression too, but by less than this fraction of the line's variance.
_MAX_CURVATURE_RATIO = 0.3
# Where hidden causes are common and curves are this rare, a slight curve is tested as a line.
_MAX_SPURIOUS_CURVE_FRACTION = 0.1
_MAX_PARENTS = 14  # The search takes their fourth power, and many parents dilute a hidden cause.
_MIN_ERROR_STD = 1e-6  # Below it, a variable is determined by its parents.


class _Model(NamedTuple):
    """A standardised mixed graph. The square arrays are indexed [effect, cause]."""

    parents: Mask
    spouses: Mask
    coefficients: Floats
    errors: Floats  # [variable, sample]
    std_errors: dict[tuple[int, int], float]  # of the edges into nodes with a spouse


class ConfounderSearch:
    """Replaces the edges that imitate hidden causes with bidirected edges.

    Parameters
    ----------
    graph : CausalGraph
    data : StandardisedGroup
    is_testable : ndarray of bool, shape (n_variables,)
        The columns that have an additive error.
    knowledge : KnowledgeMasks
        Required edges and paths stay, and a pair that is forbidden both ways gets no edge at all.

    Attributes
    ----------
    graph : CausalGraph
        The input graph after the replacement.
    """

    def __init__(
        self,
        graph: CausalGraph,
        data: StandardisedGroup,
        is_testable: Mask,
        knowledge: KnowledgeMasks,
    ) -> None:
        self._data, self._order, self._allowed = data, graph.order, knowledge.allowed
        self._sample_size = max(round(data.ess_ratio * data.values.shape[1]), 1)
        self._term_penalty = compute_ebic_penalty(self._sample_size, len(graph.names))
        errors = _compute_errors(graph, data)
        is_testable = is_testable & (errors.std(axis=1) > _MIN_ERROR_STD)
        is_tested = is_testable & is_testable[:, None] & ~_find_required_edges(graph, knowledge)
        if (without_proxies := self._replace_proxy_edges(graph, errors, is_tested)) is not None:
            graph, errors = without_proxies, _compute_errors(without_proxies, data)
        parents, coefficients = graph.structure.parents, standardise_coefficients(graph, data.std)
        self._is_tested = parents & is_tested & (parents.sum(axis=1) <= _MAX_PARENTS)[:, None]
        for edge in graph.functions:
            max_variance = _MAX_CURVATURE_RATIO * coefficients[edge] ** 2
            self._is_tested[edge] &= compute_curvature(graph, data, *edge).var() < max_variance
        initial = _Model(parents, np.zeros_like(parents), coefficients, errors, {})
        self._model = self._select_model(graph, initial)
        self.graph = self._build_graph(graph)

    def update_diagnostics(self, diagnostics: Diagnostics) -> Diagnostics:
        """Add the bidirected edges, and the variance that they add to directed ones."""
        names, errors = np.array(self.graph.names, object), self._model.errors
        rank, bidirected = np.argsort(self._order), self.graph.structure.bidirected
        is_listed = self._allowed & (~self._allowed.T | (rank[:, None] > rank))
        sources, targets = np.nonzero((bidirected & is_listed).T)
        if not sources.size:
            return diagnostics
        correlations = [
            _correlate_rows(errors, *pair)
            for pair in zip(sources.tolist(), targets.tolist(), strict=True)
        ]
        pairs = {"source": names[sources], "target": names[targets], "std_weight": correlations}
        edges = zip(*self.graph.get_edge_indices(), strict=True)
        std_errors = [self._model.std_errors.get(edge, np.nan) for edge in edges]
        return replace(
            diagnostics,
            edges=diagnostics.edges.assign(
                std_error=np.fmax(diagnostics.edges["std_error"], std_errors)
            ),
            bidirected=pd.DataFrame(pairs),
        )

    def _replace_proxy_edges(
        self, graph: CausalGraph, errors: Floats, is_tested: Mask
    ) -> CausalGraph | None:
        """Return `graph` with each edge between proxies bidirected, or None if it has none."""
        values, parents = self._data.values, graph.structure.parents
        samples = choose_subsample(values, min(values.shape[1], SUBSAMPLE_SIZE))
        size = min(self._sample_size, len(samples))
        is_proxy = is_tested & find_proxy_edges(graph, values[:, samples], errors[:, samples], size)
        if not is_proxy.any():
            return None
        graph = _replace_structure(graph, parents & ~is_proxy, is_proxy)
        return refit_equations(graph, self._data, is_proxy.any(axis=1), graph.get_curve_mask())

    def _select_model(self, graph: CausalGraph, initial: _Model) -> _Model:
        effects, causes = np.nonzero(self._is_tested)
        dependence, savings = self._screen_edges(initial, effects, causes)
        # An added 0 lets a table with one or two edges show a hidden cause.
        typical = np.quantile(np.append(dependence, 0), 1 / 3, method="lower")
        weight = self._data.ess_ratio * float(typical <= _MAX_TYPICAL_DEPENDENCE)
        penalty = _RARE_CONFOUNDER_PENALTY + 2 * math.log(max(len(effects), 1))
        costs = ConfounderCosts(self._sample_size, self._term_penalty, penalty, weight)
        suspects = effects[weight * dependence + savings > penalty]
        model = self._search_equations(initial, suspects, costs)
        if not weight or not model.spouses.any():
            return model

        if 0 < len(graph.functions) < _MAX_SPURIOUS_CURVE_FRACTION * len(effects):
            initial = initial._replace(errors=initial.errors.copy())
            for edge in filter(self._is_tested.__getitem__, graph.functions):
                initial.errors[edge[0]] += compute_curvature(graph, self._data, *edge)
            dependence, savings = self._screen_edges(initial, effects, causes)
        costs = costs._replace(confounder_penalty=_COMMON_CONFOUNDER_PENALTY)
        suspects = effects[weight * dependence + savings > _COMMON_CONFOUNDER_PENALTY]
        lenient = self._search_equations(initial, suspects, costs)
        n_found = np.count_nonzero(lenient.spouses & ~graph.get_curve_mask())
        min_count = max(_MIN_COMMON_COUNT, _MIN_COMMON_FRACTION * len(effects))
        if min_count <= n_found <= _MAX_COMMON_FRACTION * len(effects):
            model = lenient
        return model._replace(spouses=model.spouses | self._find_correlated_errors(model))

    def _screen_edges(
        self, model: _Model, effects: Indices, causes: Indices
    ) -> tuple[Floats, Floats]:
        """Return each edge's dependence statistic, and about the most that a hidden cause saves."""
        coefficients, errors = model.coefficients, model.errors
        dependence, savings = np.zeros((2, len(effects)))
        for batch in split_batches(np.arange(len(effects)), errors.shape[1]):
            effect, cause = effects[batch], causes[batch]
            first, second = errors[cause], errors[effect]
            dependence[batch] = measure_edge_dependence(first, second, coefficients[effect, cause])
            variances = first.var(axis=1)
            scales = second.var(axis=1) * variances * np.maximum(1 - variances, _MIN_ERROR_STD)
            savings[batch] = self._sample_size * (first * second).mean(axis=1) ** 2 / scales
            # A shared parent's edge can go only if it cancels most of that parent's path.
            totals = coefficients[effect] + coefficients[effect, cause, None] * coefficients[cause]
            is_cancelling = np.abs(totals) < np.abs(coefficients[effect]) / 2
            savings[batch] += self._term_penalty * is_cancelling.sum(axis=1)
        return dependence, savings

    def _search_equations(
        self, initial: _Model, suspects: Indices, costs: ConfounderCosts
    ) -> _Model:
        """In causal order, refit the `suspects` and the children of each node that changes."""
        if not suspects.size:
            return initial
        model = _Model._make(field.copy() for field in initial)
        values, std = self._data.values, self._data.std
        is_pending = np.isin(np.arange(len(values)), suspects)
        for node in filter(is_pending.__getitem__, self._order):
            causes = np.flatnonzero(model.parents[node] & (std > 0))
            response = model.errors[node] + model.coefficients[node, causes] @ values[causes]
            edges, is_fixed = model.parents[np.ix_(causes, causes)], ~self._is_tested[node, causes]
            equation = ConfoundedEquation(
                response, values[causes], model.errors[causes], edges, is_fixed, costs
            )
            terms = equation.select_terms()
            is_parent, is_spouse = np.isin(np.arange(2 * len(causes)), list(terms)).reshape(2, -1)
            if not is_spouse.any():
                continue
            slopes, std_errors = (x[: len(causes)] for x in equation.estimate_coefficients(terms))
            model.parents[node, causes], model.spouses[node, causes] = is_parent, is_spouse
            model.coefficients[node, causes] = slopes
            model.errors[node] = response - slopes @ values[causes]
            for cause, std_error in zip(causes.tolist(), std_errors, strict=True):
                model.std_errors[node, cause] = std_error * std[node] / std[cause]
            is_pending |= self._is_tested[:, node]
        return model

    def _find_correlated_errors(self, model: _Model) -> Mask:
        """Mark the nonadjacent pairs that share a spouse and have correlated errors.

        Other correlated pairs are more often an edge that the resamples did not agree on.
        """
        spouses = csr_array(model.spouses | model.spouses.T)
        pairs = np.tril((spouses @ spouses).toarray(), -1) & ~model.parents & ~model.parents.T
        pairs &= self._allowed | self._allowed.T
        for first, second in np.argwhere(pairs):
            correlation = _correlate_rows(model.errors, first, second)
            pairs[first, second] = self._sample_size * correlation**2 > self._term_penalty
        return np.asarray(pairs)

    def _build_graph(self, graph: CausalGraph) -> CausalGraph:
        model, std = self._model, self._data.std
        if not model.spouses.any():
            return graph
        matrix, functions = graph.adjacency_matrix.copy(), {}
        for effect, cause in model.std_errors:
            matrix[effect, cause] = model.coefficients[effect, cause] * std[effect] / std[cause]
        for edge, function in graph.functions.items():
            if model.parents[edge]:
                tilt = (matrix[edge] - graph.adjacency_matrix[edge]) * function.knots
                functions[edge] = function._replace(values=function.values + tilt)
        graph = _replace_structure(graph, model.parents, model.spouses)
        return replace(graph, adjacency_matrix=matrix, functions=functions)


def _correlate_rows(rows: Floats, first: int, second: int) -> float:
    return float(np.asarray(np.corrcoef(rows[[first, second]]))[0, 1])


def _compute_errors(graph: CausalGraph, data: StandardisedGroup) -> Floats:
    errors = data.values - csr_array(standardise_coefficients(graph, data.std)) @ data.values
    for effect, cause in graph.functions:
        errors[effect] -= compute_curvature(graph, data, effect, cause)
    return np.asarray(errors)


def _replace_structure(graph: CausalGraph, parents: Mask, spouses: Mask) -> CausalGraph:
    """Return `graph` with the edges `parents`, and with `spouses` added to its bidirected edges."""
    bidirected = graph.structure.bidirected | spouses | spouses.T
    structure = replace(MixedGraph.from_parents(parents), bidirected=bidirected)
    return replace(graph, structure=structure)


def _find_required_edges(graph: CausalGraph, knowledge: KnowledgeMasks) -> Mask:
    """Mark the required edges, and the edges of `graph` that lie on a required path."""
    is_required = knowledge.required_edges.copy()
    if (paths := knowledge.required_paths & ~is_required).any():
        reaches = compute_ancestor_matrix(graph.structure.parents, np.array(graph.order))
        np.fill_diagonal(reaches, True)
        for effect, cause in np.argwhere(paths):
            is_required |= reaches[effect][:, None] & reaches[:, cause]
    return is_required
