"""The penalised likelihood on which every correction competes with the uncorrected model.

A correction transforms the table, and a graph is fitted to the result. The cost of that model is

    n · Σ (log residual variance − 2 · negentropy)     minus twice the log likelihood of the graph
    + the search penalty · the number of edges
    + n · `CorrectedFit.cost_per_sample`               the Jacobian of the transformation
    + the penalty of the correction's parameters

So a pattern that a few edges explain, such as a hub or a treatment, stays in the graph.
"""

import math

import numpy as np

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.corrections.corrected_fit import CorrectedFit
from rootscreen_plugin.scores.cost import compute_residual_cost
from rootscreen_plugin.scores.penalty import compute_search_penalty
from rootscreen_plugin.search.problem import Ordering
from rootscreen_plugin.search.refine.descent import run_descent


def compute_model_cost(
    model: CorrectedFit, sample_size: int, negentropies: Floats | None = None
) -> float:
    """Return the penalised cost of `model`, in the units of the uncorrected table.

    Parameters
    ----------
    model : CorrectedFit
    sample_size : int
        The number of independent samples. Costs are comparable only at the same value.
    negentropies : ndarray of shape (n_variables,), optional
        Another estimate of the residuals' negentropies than that of the order search.
    """
    fit, effects = model.fit, model.effects
    explained = np.einsum("ij,ij->i", fit.coefficients, fit.problem.correlations[0])
    variances = np.maximum(1 - explained, np.finfo(float).eps) * effects.std_ratio**2
    costs = compute_residual_cost(
        sample_size, variances, fit.negentropies if negentropies is None else negentropies
    )
    # A loading has the penalty of an edge, or factors would be preferred to hubs. The penalty of
    # a weaker loading is its own test statistic.
    penalty = compute_search_penalty(sample_size, fit.problem.n_variables)
    statistics = sample_size * effects.loadings**2 / variances[:, None]
    penalties = penalty * fit.parents.sum() + np.minimum(statistics, penalty).sum()
    # The likelihood is conditional on the exogenous variables, which may be discrete.
    cost = costs[fit.problem.constraints.modelled].sum() + sample_size * model.cost_per_sample
    return float(cost + penalties)


def compute_gain(model: CorrectedFit, baseline: CorrectedFit, sample_size: int = 0) -> float:
    """Return the cost of `baseline` minus that of `model`, with edges reselected at `sample_size`.

    The default is the larger effective sample size: inflation is dependence that a model left
    unexplained.
    """
    size = sample_size or max(model.fit.effective_sample_size, baseline.fit.effective_sample_size)
    baseline_cost, model_cost = (
        compute_model_cost(each._replace(fit=each.fit.refit_at_sample_size(size)), size)
        for each in (baseline, model)
    )
    return baseline_cost - model_cost


def is_improvement(model: CorrectedFit, baseline: CorrectedFit) -> bool:
    """Test whether `model` beats `baseline` by (p/2)·log n, whichever order `baseline` starts from.

    Without that margin, nonlinear effects would let a latent factor replace any hub.
    """
    fit = baseline.fit
    min_gain = fit.problem.n_variables * math.log(model.fit.effective_sample_size) / 2
    if compute_gain(model, baseline) <= min_gain:
        return False
    # A better order alone could explain the gain.
    reordered = Ordering(model.fit.order, parents=[fit.parents | fit.parents.T])
    refined_fits = (
        fit.from_ordering(fit.problem, run_descent(fit.problem, start))
        for start in (fit.ordering, reordered)
    )
    return all(compute_gain(model, baseline._replace(fit=f)) > min_gain for f in refined_fits)
