"""Model checks and edge statistics of a fitted graph."""

import numpy as np
import pandas as pd

from rootscreen_plugin.core.arrays import Floats, Indices, Mask, take_submatrix
from rootscreen_plugin.core.table import Table
from rootscreen_plugin.core.validation import align_columns
from rootscreen_plugin.inference.curves import (
    compute_additive_evidence,
    compute_curvature,
    estimate_std_errors,
)
from rootscreen_plugin.inference.independence import compute_hsic_p_values, find_dependent_pairs
from rootscreen_plugin.numerics.residuals import GraphResiduals
from rootscreen_plugin.numerics.standardise import standardise_columns
from rootscreen_plugin.numerics.triangular import (
    LeastSquaresFit,
    compute_r_factor,
    fit_least_squares,
)
from rootscreen_plugin.numerics.workers import Workers, start_workers
from rootscreen_plugin.results.diagnostics import Diagnostics
from rootscreen_plugin.results.graph import CausalGraph
from rootscreen_plugin.search.dataset import StandardisedGroup

# The search picks the likelier direction, so even Gaussian data show a log ratio of about 1.
_EVIDENCE_SCALE = 8.0


def standardise_table(graph: CausalGraph, table: Table, workers: Workers) -> StandardisedGroup:
    """Standardise the columns of `table`, in the order of `graph.names`."""
    table = align_columns(table, graph.names)
    values = np.empty(table.values.shape[::-1])
    return StandardisedGroup(values, standardise_columns(table.values, values, 0, workers).std)


def regress_on_parents(
    data: StandardisedGroup, parents: Mask, order: Indices, n_samples: int, workers: Workers
) -> LeastSquaresFit:
    """Fit each variable on its `parents`. The result is indexed by position in `order`."""
    values, correlations = data.values, data.correlations
    if correlations is None:
        correlations = workers.compute_gram(values)
    r_factor = compute_r_factor(values, correlations, order)
    return fit_least_squares(r_factor, take_submatrix(parents, order), n_samples, workers)


def compute_direction_support(evidence: Floats) -> Floats:
    """Map the log likelihood ratio of each edge against its reverse to the interval [0, 1]."""
    return np.asarray(np.tanh(np.maximum(evidence, 0) / _EVIDENCE_SCALE))


def count_neighbours(parents: Mask) -> dict[str, Mask | Indices]:
    """Return the columns of `Diagnostics.variables` that depend on the edges alone."""
    return {
        "root": np.asarray(~parents.any(axis=1)),
        "parents": parents.sum(axis=1),
        "children": parents.sum(axis=0),
    }


def diagnose_graph(graph: CausalGraph, data: StandardisedGroup, workers: Workers) -> Diagnostics:
    """Test the residuals of `graph` on `data`, and compute the statistics of each edge."""
    sample_size = round(data.ess_ratio * data.values.shape[1])
    rank, parents = np.argsort(graph.order), graph.structure.parents
    coefficients = standardise_coefficients(graph, data.std)
    residuals = GraphResiduals(linearise_values(graph, data), coefficients, workers)
    negentropy = np.where(residuals.is_nonzero, residuals.negentropy, np.nan)
    variables = {
        "variable": graph.names,
        "order": rank,
        **count_neighbours(parents),
        "non_gaussianity": negentropy,
        "gaussian_p_value": np.exp(-sample_size * negentropy),
    }
    effects, causes = graph.get_edge_indices()
    fit = regress_on_parents(data, parents, np.array(graph.order), sample_size, workers)
    std_errors = fit.std_errors[rank[effects], rank[causes]]
    evidence = data.ess_ratio * residuals.compute_direction_evidence(effects, causes)
    std_errors *= data.std[effects] / data.std[causes]
    if graph.functions:
        is_curved = graph.get_curve_mask().any(axis=1)[effects]
        curved_edges = effects[is_curved], causes[is_curved]
        std_errors[is_curved] = estimate_std_errors(graph, data)[curved_edges]
        evidence[is_curved] = compute_additive_evidence(graph, data, *curved_edges, workers)
    edges = graph.edges().assign(
        std_weight=coefficients[effects, causes],
        std_error=std_errors,
        direction_support=compute_direction_support(evidence) * residuals.is_nonzero[effects],
    )
    pairs = find_dependent_pairs(residuals, graph.names, workers)
    return Diagnostics(pd.DataFrame(variables), edges, pairs, sample_size=sample_size)


def compute_independence_p_values(
    graph: CausalGraph, table: Table, n_jobs: int | None = None
) -> Floats:
    """Return the HSIC p-value of each pair of residuals, of shape (n_variables, n_variables)."""
    with start_workers(n_jobs) as workers:
        data = standardise_table(graph, table, workers)
        values, coefficients = (
            linearise_values(graph, data),
            standardise_coefficients(graph, data.std),
        )
        return compute_hsic_p_values(GraphResiduals(values, coefficients, workers))


def linearise_values(graph: CausalGraph, data: StandardisedGroup) -> Floats:
    """Return the values that the residuals of `graph` would give if each curve were its slope."""
    if not graph.functions:
        return data.values
    coefficients, offsets = standardise_coefficients(graph, data.std), np.zeros(data.values.shape)
    for effect, cause in graph.functions:
        offsets[effect] += compute_curvature(graph, data, effect, cause)
    for effect in graph.order:
        causes = np.flatnonzero(coefficients[effect])
        offsets[effect] += coefficients[effect, causes] @ offsets[causes]
    return data.values - offsets


def standardise_coefficients(graph: CausalGraph, std: Floats) -> Floats:
    """Return the adjacency matrix for variables divided by `std`."""
    effects, causes = graph.get_edge_indices()
    coefficients = np.zeros(graph.adjacency_matrix.shape)
    coefficients[effects, causes] = (
        graph.adjacency_matrix[effects, causes] * std[causes] / np.where(std > 0, std, 1)[effects]
    )
    return coefficients
