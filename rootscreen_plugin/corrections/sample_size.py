"""The effective sample size of a table under a linear model.

An edge is tested by n·r², which is chi-squared under the null hypothesis. Repeated visits,
duplicate rows and drift multiply it by an inflation factor λ. Null statistics estimate λ
(genomic control; Devlin and Roeder 1999), and edges are then tested at the sample size n/λ.
"""

import math
from dataclasses import replace

import numpy as np

from rootscreen_plugin.core.arrays import Floats, take_submatrix
from rootscreen_plugin.numerics.jit import compile_kernel
from rootscreen_plugin.numerics.residual_shape import N_FEATURES, expand_features
from rootscreen_plugin.scores.lack_of_fit import measure_curvature
from rootscreen_plugin.search.preliminary import PreliminaryFit

MIN_EFFECTIVE_SAMPLE_SIZE = 12  # At this size, only near duplicates still have an edge.
_CHI2_MEDIAN = 0.455  # with one degree of freedom
_LOG_MEDIAN_STD = 2.33  # over √k, the standard error of the log of the median of k statistics
# λ is accepted if it is this many standard errors above 1, and above what the wrong order and
# missed edges of a preliminary fit cause on dense tables that obey the model (up to 1.4).
_MIN_SIGMAS, _MIN_INFLATION = 2.5, 1.5
_MAX_FEATURE_VARIABLES = 32  # Their 2,000 pairs of features estimate λ to within 5%.
_MIN_PAIRS = 10  # With fewer, one missing edge can move the median.
# Lack of fit counts once it affects 40% of the variables. Under the model, that quantile of each
# statistic is near its degrees of freedom.
_LACK_OF_FIT_QUANTILE, _MIN_LACK_OF_FIT_RATIO = 0.6, 1.5
_NULL_NONLINEARITY, _NULL_CURVATURE = 8, 3
_MAX_CURVATURE_MULTIPLE = 3  # The curvature test has far less power under heavy tails.
# Whatever the lack of fit, an edge that explains about a sixth of its effect's variance remains.
_MIN_LACK_OF_FIT_SAMPLE_SIZE = 80
_MAX_ITERATIONS = 4  # False edges mask some inflation, so λ is estimated again without them.
_UNCHANGED_SIZE_RATIO = 0.95  # Above it, two sample sizes count as equal.


def apply_genomic_control(null_correlations: Floats, n_samples: int) -> float:
    """Return n / max(λ, 1), where λ is the median of n·r² over the median of chi-squared."""
    return _CHI2_MEDIAN / max(float(np.median(null_correlations**2)), _CHI2_MEDIAN / n_samples)


def correct_sample_size(fit: PreliminaryFit) -> PreliminaryFit:
    """Reselect the edges of `fit`, which is at its nominal sample size, at n/λ."""
    size = min(_deflate_size(fit, _estimate_nonlinear_inflation(fit)), fit.effective_sample_size)
    # Iterate only if inflation shows at the nominal size. A sparser fit also omits true edges, and
    # in a dense graph their correlations would raise λ in every iteration.
    if (inflation := estimate_linear_inflation(fit)) > 1:
        for _ in range(_MAX_ITERATIONS):
            size = min(size, _deflate_size(fit, inflation))
            fit = fit.refit_at_sample_size(size)
            inflation = estimate_linear_inflation(fit)
            if _deflate_size(fit, inflation) > _UNCHANGED_SIZE_RATIO * size:
                break
    fit = fit.refit_at_sample_size(size)
    if (reduced_size := _estimate_lack_of_fit_size(fit)) < size:
        return replace(fit.refit_at_sample_size(reduced_size), independent_sample_size=size)
    return fit


def estimate_effective_sample_size(fit: PreliminaryFit) -> int:
    """Estimate the size in one step of `correct_sample_size`, from a fit at any sample size."""
    inflation = max(estimate_linear_inflation(fit), _estimate_nonlinear_inflation(fit))
    return min(_deflate_size(fit, inflation), _estimate_lack_of_fit_size(fit))


def estimate_linear_inflation(fit: PreliminaryFit) -> float:
    """Estimate λ from the residual correlations of pairs whose edge is allowed but absent."""
    # The monitored variables are in causal order, so the lower triangle has every possible edge.
    absent = take_submatrix(fit.problem.constraints.allowed & ~fit.parents, fit.monitored_variables)
    correlations = fit.residual_correlations[np.tril(absent, -1)]
    if correlations.size < _MIN_PAIRS:
        return 1.0
    return _estimate_inflation(fit, correlations, fit.problem.group_sizes[0])


def _estimate_nonlinear_inflation(fit: PreliminaryFit) -> float:
    """Estimate λ from correlations of the residuals' nonlinear features, which no edge absorbs."""
    monitored, values, n_samples = fit.monitored_variables, fit.subsample, fit.subsample.shape[1]
    monitored = monitored[:: len(monitored) // (_MAX_FEATURE_VARIABLES + 1) + 1]
    features = np.empty((len(monitored), N_FEATURES, n_samples))
    _expand_rows(values[monitored] - fit.coefficients[monitored] @ values, features)
    nonlinear = features[:, 1:].reshape(-1, n_samples)
    variables = np.arange(len(nonlinear)) // (N_FEATURES - 1)
    is_nonzero = np.asarray(nonlinear.any(axis=1))
    pairs = (variables[:, None] > variables) & is_nonzero & is_nonzero[:, None]
    inflation = _estimate_inflation(fit, (nonlinear @ nonlinear.T)[pairs], n_samples)
    return _extrapolate_inflation(fit, inflation)


def _estimate_inflation(fit: PreliminaryFit, null_correlations: Floats, n_samples: int) -> float:
    """Return λ for correlations over `n_samples`, or 1 if it is not significant."""
    if not null_correlations.size:
        return 1.0
    inflation = n_samples / apply_genomic_control(null_correlations, n_samples)
    critical_value = math.exp(_MIN_SIGMAS * _LOG_MEDIAN_STD / math.sqrt(null_correlations.size))
    # Once the samples are known to be dependent, a small λ only needs to be significant.
    is_dependent = fit.effective_sample_size < _UNCHANGED_SIZE_RATIO * fit.problem.group_sizes[0]
    threshold = max(critical_value, 1 if is_dependent else _MIN_INFLATION)
    return inflation if inflation > threshold else 1.0


def _estimate_lack_of_fit_size(fit: PreliminaryFit) -> int:
    """Divide n by the typical nonlinearity statistic, as a multiple of its null value.

    Under nonlinear effects, a linear edge no stronger than that may only approximate them.
    The statistic grows with n, so more samples do not turn small model violations into edges.
    """
    effects, _, nonlinearity = fit.lack_of_fit
    ratio = _compute_null_ratio(nonlinearity, _NULL_NONLINEARITY)
    if ratio > 1:  # Only a nonlinear mean causes false edges, and a changing shape does not.
        curvature = measure_curvature(fit.subsample, fit.coefficients, effects)
        curvature_ratio = _compute_null_ratio(curvature, _NULL_CURVATURE)
        ratio = min(ratio, 1 + _MAX_CURVATURE_MULTIPLE * (curvature_ratio - 1))
    return max(_deflate_size(fit, _extrapolate_inflation(fit, ratio)), _MIN_LACK_OF_FIT_SAMPLE_SIZE)


def _compute_null_ratio(statistics: Floats, null_value: float) -> float:
    """Divide a quantile of `statistics` by its `null_value`; 1 unless the excess is significant."""
    if not statistics.size:
        return 1.0
    ratio = float(np.quantile(statistics, _LACK_OF_FIT_QUANTILE, method="lower")) / null_value
    # A quantile of few statistics is noisy: with one, the ratio is 3.5 in 1 of 1,000 tables.
    min_ratio = max(_MIN_LACK_OF_FIT_RATIO, 1 + _MIN_SIGMAS / math.sqrt(statistics.size))
    return ratio if ratio >= min_ratio else 1.0


def _extrapolate_inflation(fit: PreliminaryFit, inflation: float) -> float:
    """Scale λ from the subsample to the whole table: λ - 1 is proportional to the sample size."""
    return float(1 + (inflation - 1) * fit.problem.group_sizes[0] / fit.subsample.shape[1])


def _deflate_size(fit: PreliminaryFit, inflation: float) -> int:
    (n_samples,) = fit.problem.group_sizes
    return min(max(int(n_samples / inflation), MIN_EFFECTIVE_SAMPLE_SIZE), n_samples)


@compile_kernel
def _expand_rows(residuals: Floats, features: Floats) -> None:
    for k in range(len(residuals)):
        expand_features(residuals[k], features[k])
