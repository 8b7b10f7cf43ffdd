"""The effective sample size of a table under an additive model.

Curves that a linear model misses lower its effective sample size. The same two estimates of
inflation, made on the residuals of the additive model, restore what the curves explain.
"""

import math

import numpy as np

from rootscreen_plugin.corrections.sample_size import apply_genomic_control
from rootscreen_plugin.scores.additive import AdditiveData
from rootscreen_plugin.scores.lack_of_fit import measure_lack_of_fit
from rootscreen_plugin.scores.splines import N_TERMS
from rootscreen_plugin.search.additive import AdditiveModel
from rootscreen_plugin.search.problem import Problem

_CRITICAL_LOG_INFLATION = 5.8  # over √k, 2.5 standard errors of the log median of k statistics
# Lack of fit counts once it affects 40% of the variables. Under the model, that quantile is near 8.
_LACK_OF_FIT_QUANTILE, _NULL_LACK_OF_FIT, _MIN_LACK_OF_FIT_RATIO = 0.6, 8, 1.5


def estimate_additive_sample_size(
    problem: Problem, group: int, data: AdditiveData, model: AdditiveModel, nominal_size: int
) -> int:
    """Return a size between that of the linear fit, which `problem` has, and `nominal_size`."""
    linear_size = problem.effective_sample_sizes[group]
    if linear_size >= nominal_size:
        return linear_size
    values, residuals = data.terms[::N_TERMS], model.subtract_predictions(data.terms)
    n_variables, n_subsamples = values.shape
    inflation, modelled = 1.0, problem.constraints.modelled
    is_absent = np.tril(~model.parents & ~model.parents.T, -1) & modelled & modelled[:, None]
    if (correlations := np.atleast_2d(np.corrcoef(residuals))[is_absent]).size:
        ratio = n_subsamples / apply_genomic_control(correlations, n_subsamples)
        if math.log(ratio) > _CRITICAL_LOG_INFLATION / math.sqrt(correlations.size):
            inflation = ratio

    # Each prediction is appended as a variable, which is the only parent of its effect.
    has_parents = model.parents.any(axis=1)
    rows = np.vstack([values, values - residuals])
    statistics = measure_lack_of_fit(rows, np.diag(1.0 * has_parents, n_variables), problem.workers)
    if has_parents.any():
        quantile = np.quantile(statistics.nonlinearity, _LACK_OF_FIT_QUANTILE, method="lower")
        if (ratio := float(quantile) / _NULL_LACK_OF_FIT) >= _MIN_LACK_OF_FIT_RATIO:
            inflation = max(inflation, ratio)
    n_samples = problem.group_sizes[group]
    size = int(n_samples / (1 + (inflation - 1) * n_samples / n_subsamples))
    return min(max(size, linear_size), nominal_size)
