"""Log-ratios as a fixed, smooth function of each sample, for pipelines that cannot impute.

A sample's logs are z + offset. Let Ω be the precision matrix of z, and a the sensitivity of each
taxon to the offset, which is its prevalence. The generalised least squares estimate of the offset
is aᵀΩ logs / aᵀΩa, with error variance 1 / aᵀΩa. Subtracting it therefore gives the covariance
Ω⁻¹ − aaᵀ / aᵀΩa: the same negative bias for every pair. One common term of that variance is added
back to cancel it. Ω is unknown, so it is estimated alternately with the offsets, under a
decreasing penalty.

Taxa near the detection limit depend nonlinearly on the offset, so a polynomial in the offset is
regressed out of them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats, Indices
from rootscreen_plugin.core.memory import require_fit_memory
from rootscreen_plugin.numerics.correlation import normalise_covariance
from rootscreen_plugin.numerics.stepwise import regress_on_neighbours
from rootscreen_plugin.numerics.vectors import VARIANCE_EPSILON
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.preprocessing.reads import compute_min_detected, is_integer_valued
from rootscreen_plugin.scores.penalty import compute_ebic_penalty

_PSEUDOCOUNT = 0.5  # reads
# A taxon is near the detection limit if it has under 4 reads in more than one sample in 50.
_LOW_COUNT, _MAX_LOW_FRACTION = 3.5, 0.02
_SAMPLES_PER_TERM, _MAX_TERMS = 40, 5  # of the polynomial in the offset
# The penalty starts at 1.15⁸ ≈ 3 times its nominal value, while the bias is largest.
_N_ITERATIONS, _PENALTY_DECAY = 8, 1.15
# Of the typical variance. Without this floor, a near-constant taxon alone determines the offset.
_MIN_RELATIVE_VARIANCE = 0.05
_FREQUENCY = 5.0  # radians per standard deviation, at which cos(x) is uncorrelated with x


class _CommonTerm(NamedTuple):
    """A sum of one cosine per taxon, with variance 1: smooth, yet uncorrelated with each taxon."""

    frequencies: Floats
    slopes: Floats
    mean: float = 0
    std: float = 1

    def compute_values(self, ratios: Floats) -> Floats:
        sums = np.cos(self.frequencies * ratios).sum(axis=1) - ratios @ self.slopes
        return np.asarray((sums - self.mean) / self.std)


def _fit_common_term(ratios: Floats) -> _CommonTerm:
    variances = ratios.var(axis=0) + VARIANCE_EPSILON
    min_variance = _MIN_RELATIVE_VARIANCE * variances.mean()
    frequencies = _FREQUENCY / np.sqrt(np.maximum(variances, min_variance))
    slopes = np.mean(np.cos(frequencies * ratios) * ratios, axis=0) / variances
    sums = _CommonTerm(frequencies, slopes).compute_values(ratios)
    return _CommonTerm(frequencies, slopes, float(sums.mean()), float(sums.std()) or 1)


@dataclass(frozen=True, kw_only=True)
class LogRatioModel:
    """The fitted transform. Arrays have shape (n_taxa,) unless stated otherwise."""

    taxa: Indices
    """The input columns that are kept."""
    is_rescaled: bool
    """Proportions with zeros are divided by each sample's smallest value, about one read."""
    pseudocounts: Floats
    """The replacement for zero."""
    log_means: Floats
    offset_coefficients: Floats
    offset_range: tuple[float, float]
    trend_coefficients: Floats
    """Shape (n_terms, n_taxa): the polynomial in the offset, for taxa near the detection limit."""
    common_term: _CommonTerm
    loadings: Floats
    """The coefficient of the common term."""

    def compute_log_ratios(self, values: Floats) -> Floats:
        """Transform `values` (n_samples, n_features) to log-ratios (n_samples, n_taxa)."""
        reads = (values / compute_min_detected(values) if self.is_rescaled else values)[
            :, self.taxa
        ]
        logs = np.log(np.where(reads > 0, reads, self.pseudocounts)) - self.log_means
        offsets = logs @ self.offset_coefficients
        basis = _build_polynomial_basis(offsets, self.offset_range, len(self.trend_coefficients))
        ratios = logs - offsets[:, None] - basis @ self.trend_coefficients
        return np.asarray(ratios + np.outer(self.common_term.compute_values(ratios), self.loadings))


def fit_log_ratios(values: Floats, taxa: Indices) -> LogRatioModel:
    """Fit the transform for the columns `taxa` of `values` (n_samples, n_features)."""
    n_samples = len(values)
    require_fit_memory(n_samples, len(taxa))
    has_counts = is_integer_valued(values)
    is_rescaled = bool(not has_counts and np.mean(values[:, taxa] == 0) > _MAX_LOW_FRACTION)
    reads = (values / compute_min_detected(values) if is_rescaled else values)[:, taxa]
    min_reads = np.ones(len(taxa)) if is_rescaled else compute_min_detected(reads.T).ravel()
    pseudocounts = _PSEUDOCOUNT * min_reads
    logs = np.log(np.where(reads > 0, reads, pseudocounts))
    log_means = logs.mean(axis=0)
    logs -= log_means
    is_low = reads < _LOW_COUNT if has_counts or is_rescaled else reads == 0
    is_near_limit = is_low.mean(axis=0) > _MAX_LOW_FRACTION
    n_terms = min(2 + n_samples // _SAMPLES_PER_TERM, _MAX_TERMS)
    sensitivity = np.mean(reads > 0, axis=0)
    # Ωa, initially for an Ω proportional to the identity.
    precision_product = sensitivity / (sensitivity @ sensitivity) * len(taxa)
    with start_workers(1):
        for n_remaining in range(_N_ITERATIONS, -1, -1):
            offset_precision = precision_product @ sensitivity
            offset_coefficients = precision_product / offset_precision
            loadings = sensitivity / np.sqrt(offset_precision)
            offsets = logs @ offset_coefficients
            offset_range = float(offsets.min()), float(offsets.max())
            basis = _build_polynomial_basis(offsets, offset_range, n_terms)
            ratios = logs - offsets[:, None]
            trend_coefficients = np.linalg.lstsq(basis, ratios)[0] * is_near_limit
            ratios -= basis @ trend_coefficients
            if n_remaining:
                covariance = ratios.T @ ratios / n_samples + np.outer(loadings, loadings)
                update = _multiply_by_precision(
                    sensitivity, covariance, n_samples, _PENALTY_DECAY**n_remaining
                )
                is_first = n_remaining == _N_ITERATIONS
                precision_product = update if is_first else (precision_product + update) / 2
    return LogRatioModel(
        taxa=taxa,
        is_rescaled=is_rescaled,
        pseudocounts=pseudocounts,
        log_means=log_means,
        offset_coefficients=offset_coefficients,
        offset_range=offset_range,
        trend_coefficients=trend_coefficients,
        common_term=_fit_common_term(ratios),
        loadings=loadings,
    )


def _multiply_by_precision(
    vector: Floats, covariance: Floats, n_samples: int, penalty_factor: float
) -> Floats:
    """Multiply `vector` by a sparse estimate of the inverse of `covariance`."""
    variances = covariance.diagonal()
    correlations, std = normalise_covariance(covariance)
    penalty = penalty_factor * compute_ebic_penalty(n_samples, len(std))
    coefficients = regress_on_neighbours(correlations, n_samples, penalty)
    residual_variances = variances * (1 - (coefficients * correlations).sum(axis=1))
    product = vector - std * (coefficients @ (vector / std))
    product /= np.maximum(residual_variances, _MIN_RELATIVE_VARIANCE * np.median(variances))
    return product if product @ vector > 0 else vector / variances


def _build_polynomial_basis(offsets: Floats, bounds: tuple[float, float], n_terms: int) -> Floats:
    """Evaluate Legendre polynomials over `bounds`; they are constant outside."""
    low, high = bounds
    scaled = np.clip((2 * offsets - low - high) / (high - low + VARIANCE_EPSILON), -1, 1)
    return np.asarray(np.polynomial.legendre.legvander(scaled, n_terms - 1), float)
