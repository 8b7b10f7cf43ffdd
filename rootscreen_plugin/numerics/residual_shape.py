"""A residual's histogram entropy, and its dependence on the prediction.

The negentropy J uses two moments of a residual, and assumes homoscedasticity. These kernels have
neither restriction, at about ten times the cost.
"""

import math
from typing import NamedTuple

import numpy as np

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.numerics.jit import compile_inner
from rootscreen_plugin.numerics.vectors import add_multiple, compute_dot

N_FEATURES = 3
_EPSILON = 1e-30  # keeps denominators positive
# A feature with less residual variance is collinear with the others, as for a binary variable.
_MIN_FEATURE_VARIANCE = 1e-9
_MIN_SQRT_SCALE = 0.4  # A fitted scale near 0 would turn one sample into an outlier.
# Bins are uniform in 2(√(1 + |z|) - 1), so they widen in the tails. Their width is this times
# n^(-1/3): a third of Scott's rule, because linear binning smooths, and sharp boundaries matter.
_BIN_WIDTH_FACTOR = 1.3
_N_BINS = 1024
_MAX_Z_SCORE = 60.0
_SCALES_PER_LOG = 64  # Scales lie well within 1e±4, so a product of this many cannot overflow.


class ResidualWorkspace(NamedTuple):
    """Scratch arrays for one residual at a time."""

    residual: Floats
    prediction: Floats
    scale: Floats  # [sample]: the residual's fitted scale
    prediction_features: Floats  # [feature, sample]
    residual_features: Floats  # [feature, sample]
    bin_counts: Floats


def create_residual_workspace(n_samples: int) -> ResidualWorkspace:
    """Allocate a workspace for residuals of length `n_samples`."""
    return ResidualWorkspace._make(
        [*np.empty((3, n_samples)), *np.empty((2, N_FEATURES, n_samples)), np.empty(_N_BINS)]
    )


@compile_inner
def _compute_mean_abs(x: Floats) -> float:
    total = 0.0
    for k in range(x.size):
        total += abs(x[k])
    return total / x.size + _EPSILON


@compile_inner
def expand_features(x: Floats, features: Floats) -> None:
    """Write orthonormalised u, u² and u³, for u = z / √(2 + z²) and z = x / mean |x|.

    `x` must be centred. The features are bounded, so their sample correlations are nearly normal
    however heavy the tails of `x`.
    """
    offset = 2 * _compute_mean_abs(x) ** 2
    linear, quadratic, cubic = features[0], features[1], features[2]
    for k in range(x.size):
        u = x[k] / math.sqrt(offset + x[k] * x[k])
        linear[k], quadratic[k], cubic[k] = u, u * u, u * u * u
    for a in range(N_FEATURES):
        feature, total = features[a], 0.0
        for b in range(a):
            add_multiple(feature, -compute_dot(feature, features[b]), features[b])
        for k in range(x.size):
            total += feature[k]
        mean = total / x.size
        sum_squares = compute_dot(feature, feature) - total * mean
        scale = 1 / math.sqrt(sum_squares) if sum_squares > _MIN_FEATURE_VARIANCE * x.size else 0.0
        for k in range(x.size):
            feature[k] = (feature[k] - mean) * scale


@compile_inner
def fit_residual_scale(workspace: ResidualWorkspace) -> float:
    """Regress √|residual| on the prediction's features, and store the squared fit as `scale`.

    The scale is normalised to about 1. The square root limits the influence of outliers. Returns
    the chi-squared statistic, with 3 degrees of freedom, against a constant scale.
    """
    residual, scale, features = workspace.residual, workspace.scale, workspace.prediction_features
    expand_features(workspace.prediction, features)
    for k in range(residual.size):
        scale[k] = math.sqrt(abs(residual[k]))
    inverse_mean = 1 / _compute_mean_abs(scale)
    for k in range(residual.size):
        scale[k] = scale[k] * inverse_mean - 1
    variance = compute_dot(scale, scale) / residual.size + _EPSILON
    linear, quadratic, cubic = features[0], features[1], features[2]
    a, b, c = compute_dot(scale, linear), compute_dot(scale, quadratic), compute_dot(scale, cubic)
    for k in range(residual.size):
        scale[k] = max(1 + a * linear[k] + b * quadratic[k] + c * cubic[k], _MIN_SQRT_SCALE) ** 2
    return (a * a + b * b + c * c) / variance


@compile_inner
def rescale_residual(workspace: ResidualWorkspace) -> float:
    """Divide the residual by its fitted scale, and return the mean log scale."""
    residual, scale, log_sum = workspace.residual, workspace.scale, 0.0
    for start in range(0, residual.size, _SCALES_PER_LOG):
        product = 1.0
        for k in range(start, min(start + _SCALES_PER_LOG, residual.size)):
            residual[k] /= scale[k]
            product *= scale[k]
        log_sum += math.log(product)
    return log_sum / residual.size


@compile_inner
def compute_feature_dependence(workspace: ResidualWorkspace) -> float:
    """Compute n Σ r² over the nine pairs of residual and prediction features.

    `fit_residual_scale` must have filled `prediction_features`.
    """
    features = workspace.residual_features
    expand_features(workspace.residual, features)
    total = 0.0
    for a in range(N_FEATURES):
        for b in range(N_FEATURES):
            total += compute_dot(features[a], workspace.prediction_features[b]) ** 2
    return float(total * workspace.residual.size)


@compile_inner
def compute_histogram_entropy(workspace: ResidualWorkspace) -> float:
    """Estimate the residual's differential entropy as -Σ p log(p / width). Overwrites `scale`."""
    residual, positions, counts = workspace.residual, workspace.scale, workspace.bin_counts
    n_samples, centre = residual.size, _N_BINS // 2
    std = math.sqrt(compute_dot(residual, residual) / n_samples + _EPSILON)
    half_range = 2 * (math.sqrt(1 + _MAX_Z_SCORE) - 1)
    width = max(_BIN_WIDTH_FACTOR * n_samples ** (-1 / 3), half_range / (centre - 2))
    for k in range(n_samples):
        distance = 2 * (math.sqrt(1 + min(abs(residual[k]) / std, _MAX_Z_SCORE)) - 1) / width
        positions[k] = centre + math.copysign(distance, residual[k])
    start, stop = centre - int(half_range / width) - 1, centre + int(half_range / width) + 2
    for b in range(start, stop):
        counts[b] = 0.0
    for k in range(n_samples):
        lower = int(positions[k])
        counts[lower] += lower + 1 - positions[k]
        counts[lower + 1] += positions[k] - lower
    total = 0.0
    for b in range(start, stop):
        if counts[b] > 0:
            z_width = width * (1 + abs(b - centre) * width / 2)
            # Miller's correction: each occupied bin biases the total by about -1/2 nat.
            total += min(counts[b], 1.0) / 2 - counts[b] * math.log(
                counts[b] / (n_samples * z_width)
            )
    return total / n_samples + math.log(std)
