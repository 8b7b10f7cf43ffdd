"""Coefficients, direction support and resamples under interventions."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve

from rootscreen_plugin.core.arrays import Floats, Mask
from rootscreen_plugin.core.interventions import get_intervention_mask
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.inference.diagnostics import compute_direction_support
from rootscreen_plugin.numerics.shifts import find_unreplicated_rows
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.results.diagnostics import Diagnostics
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.scores.equations import ColumnLayout
from rootscreen_plugin.scores.interventions import InterventionScore, PerturbedData, fit_parents
from rootscreen_plugin.search.dataset import StandardisedGroup


class InterventionRefit:
    """The linear equations of a graph, each fitted on the rows in which its node is unperturbed.

    Attributes
    ----------
    graph : CausalGraph
        The input graph with the refitted coefficients.
    observational_data : StandardisedGroup
        The data as they would be without interventions, for the tests of the residuals.
    """

    def __init__(
        self, graph: CausalGraph, table: Table, data: StandardisedGroup, workers: Workers
    ) -> None:
        assert data.interventions is not None
        self._data = PerturbedData(data.values, data.interventions, data.ess_ratio, workers)
        self._is_clustered = table.unadjusted_values is not None
        self._std = np.where(data.std > 0, data.std, 1)
        has_equation = (data.std > 0) & ~ColumnLayout(table).is_discrete
        self._parents = graph.structure.parents & has_equation[:, None] & (data.std > 0)
        self._coefficients, self._std_errors = np.zeros((2, *self._parents.shape))
        for node in np.flatnonzero(self._parents.any(axis=1)).tolist():
            causes = np.flatnonzero(self._parents[node])
            equation = fit_parents(self._data, node, causes)
            self._coefficients[node, causes] = equation.coefficients[: len(causes)]
            self._std_errors[node, causes] = equation.std_errors[: len(causes)]
        matrix = self._coefficients * self._std[:, None] / self._std
        self.graph = replace(
            graph, adjacency_matrix=np.where(self._parents, matrix, graph.adjacency_matrix)
        )
        self.observational_data = self._remove_interventions(data)

    def update_diagnostics(self, diagnostics: Diagnostics) -> Diagnostics:
        """Replace the standard errors and the direction support of the refitted edges."""
        effects, causes = self.graph.get_edge_indices()
        is_refitted, edges = self._parents[effects, causes], diagnostics.edges.copy()
        effects, causes = effects[is_refitted], causes[is_refitted]
        std_errors = self._std_errors[effects, causes] * self._std[effects] / self._std[causes]
        if self._is_clustered:
            std_errors = np.fmax(std_errors, edges.loc[is_refitted, "std_error"])
        evidence = np.array(list(map(self._compute_direction_evidence, effects, causes)))
        edges.loc[is_refitted, "std_error"] = std_errors
        edges.loc[is_refitted, "direction_support"] = compute_direction_support(evidence)
        return replace(diagnostics, edges=edges)

    def _compute_direction_evidence(self, effect: int, cause: int) -> float:
        """Return the log likelihood ratio of an edge against its reverse.

        Both nodes are adjusted for the parents of either, so the two directions are equivalent
        apart from interventions and non-Gaussianity.
        """
        others = np.setdiff1d(np.flatnonzero(self._parents[effect] | self._parents[cause]), cause)
        gains = []
        for node, parent in (effect, cause), (cause, effect):
            score = InterventionScore(self._data, node, np.append(others, parent))
            terms = np.append(others, others + self._data.n_variables)
            extended = np.append(terms, [parent, parent + self._data.n_variables])
            gains.append(score.fit_equation(terms).cost - score.fit_equation(extended).cost)
        return (gains[0] - gains[1]) / 2

    def _remove_interventions(self, data: StandardisedGroup) -> StandardisedGroup:
        """Redraw each perturbed cell's residual from the others of its variable, and propagate."""
        unmixing = np.eye(len(data.values)) - self._coefficients
        residuals, rng = unmixing @ data.values, np.random.default_rng(0)
        for row, is_perturbed in zip(residuals, self._data.is_perturbed, strict=True):
            if not is_perturbed.all():
                row[is_perturbed] = rng.choice(np.sort(row[~is_perturbed]), is_perturbed.sum())
        values: Floats = solve(unmixing, residuals - residuals.mean(axis=1, keepdims=True))
        std = values.std(axis=1)
        values = np.ascontiguousarray(values / np.where(std > 0, std, 1)[:, None])
        return StandardisedGroup(values, data.std * std, None, data.ess_ratio)


def is_unreplicated_screen(table: Table) -> bool:
    """Test whether most rows have a rare target, so that all subsamples would be nearly equal."""
    is_perturbed = get_intervention_mask(table)
    return is_perturbed is not None and bool(find_unreplicated_rows(is_perturbed).mean() > 0.5)


def add_unreplicated_rows(table: Table, row_mask: Mask) -> Mask:
    """Extend a subsample by the rows of rare targets, so that it has every experiment."""
    is_perturbed = get_intervention_mask(table)
    return row_mask if is_perturbed is None else row_mask | find_unreplicated_rows(is_perturbed)
