"""The gain of a graph over independent columns, which is comparable between scales.

A monotonic transformation changes a column's entropy by exactly its log Jacobian. So independent
columns have the same cost on every scale, and the scale whose graph gains most has the lowest cost.
Comparing gains cancels the bias of the entropy estimate at every variable without parents.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.corrections.corrected_fit import CorrectedFit, find_refined_order
from rootscreen_plugin.corrections.model_cost import compute_model_cost
from rootscreen_plugin.numerics.workers import Workers
from rootscreen_plugin.search.dataset import GroupSamples, prepare_dataset
from rootscreen_plugin.search.order.layers import screen_layers
from rootscreen_plugin.search.preliminary import PreliminaryFit

_MIN_SPACING = 1e-9  # in standard deviations; it bounds the density at tied values
# In standard errors of the least-squares slope, whose error blurs a residual with a sharp boundary.
_SLOPE_OFFSETS = np.linspace(-2, 2, 9)


class GraphGain(NamedTuple):
    """The cost of independent columns minus that of a fitted graph."""

    n_determined: int
    """The number of columns that other columns determine exactly. They have no finite cost."""
    total: float
    """In units of minus twice the log likelihood, with the edge penalties deducted."""
    by_sample: Floats
    """Each sample's contribution up to a constant, for the standard error of a comparison."""


def compute_graph_gain(values: Floats, names: list[str], workers: Workers) -> GraphGain:
    """Fit a graph to `values` (n_samples, n_variables), and compare it with the empty graph.

    Residuals may have any distribution, so nonlinear relations count against a scale, and skewness
    does not. The negentropy of the order search holds only near the Gaussian, and is replaced.
    """
    dataset = prepare_dataset([GroupSamples(values)], names, workers)
    problem, n_samples = dataset.problem, len(values)
    if problem.n_variables < 2:
        return GraphGain(len(dataset.determined), 0.0, np.zeros(n_samples))
    fit = PreliminaryFit.from_ordering(problem, find_refined_order(problem, screen_layers))
    empty_fit = replace(
        fit, parents=np.zeros_like(fit.parents), coefficients=np.zeros_like(fit.coefficients)
    )
    marginal = estimate_log_densities(problem.values)
    conditional, effects = marginal.copy(), fit.parents.any(axis=1)
    conditional[effects] = _fit_residual_densities(
        problem.values[effects], fit.coefficients[effects] @ problem.values
    )
    # These negentropies omit the entropy of the Gaussian, which cancels in the gain.
    empty_cost, cost = (
        compute_model_cost(CorrectedFit.from_fit(each), n_samples, log_densities.mean(axis=1))
        for each, log_densities in ((empty_fit, marginal), (fit, conditional))
    )
    by_sample = 2 * (conditional - marginal).sum(axis=0)
    return GraphGain(len(dataset.determined), empty_cost - cost, by_sample)


def _fit_residual_densities(responses: Floats, predictions: Floats) -> Floats:
    """Return the residuals' log densities, at the slope on `predictions` that maximises them.

    All arrays are [variable, sample]. The unit is the least-squares residual's standard deviation.
    """
    residuals = responses - predictions
    residuals /= residuals.std(axis=1, keepdims=True)
    step = predictions / np.linalg.norm(predictions, axis=1, keepdims=True)
    candidates = np.array([estimate_log_densities(residuals + k * step) for k in _SLOPE_OFFSETS])
    return np.asarray(candidates[candidates.sum(axis=2).argmax(axis=0), np.arange(len(step))])


def estimate_log_densities(rows: Floats) -> Floats:
    """Estimate the log density at each value of `rows` (n_variables, n_samples) from spacings.

    The window holds a fixed number of neighbours (Ebrahimi et al. 1994), so unlike a histogram it
    resolves both a sharp boundary and a long tail.
    """
    n_samples = rows.shape[1]
    order, ranks = np.argsort(rows, axis=1), np.arange(n_samples)
    half_width = round(n_samples ** (1 / 3))
    lower, upper = np.maximum(ranks - half_width, 0), np.minimum(ranks + half_width, n_samples - 1)
    ascending = np.take_along_axis(rows, order, axis=1)
    spacings = np.maximum(ascending[:, upper] - ascending[:, lower], _MIN_SPACING)
    log_densities = np.empty(rows.shape)
    np.put_along_axis(log_densities, order, np.log((upper - lower) / (n_samples * spacings)), 1)
    return log_densities
