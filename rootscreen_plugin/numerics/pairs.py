"""The terms of Hyvärinen and Smith's pairwise likelihood ratio, which is positive if i causes j.

m(i, j) = J(i) + J(j given i) - J(j) - J(i given j)
"""

import math

from rootscreen_plugin.core.arrays import Floats
from rootscreen_plugin.numerics.entropy import Precision, compute_negentropy
from rootscreen_plugin.numerics.jit import compile_inner
from rootscreen_plugin.numerics.vectors import compute_dot

_CANCELLATION_THRESHOLD = 1e-5  # Below this, 1 - r² has lost five digits to cancellation.
# The variance of float64 rounding error. It keeps the residual of a duplicate from being scaled up.
_VARIANCE_FLOOR = 1e-30


@compile_inner
def correlate_vectors(x: Floats, x_scale: float, y: Floats, y_scale: float) -> float:
    """Compute the correlation of two centred vectors, whose scales are 1 / std."""
    return compute_dot(x, y) * x_scale * y_scale / x.size


@compile_inner
def compute_residual_negentropies(
    x: Floats,
    x_scale: float,
    y: Floats,
    y_scale: float,
    correlation: float,
    early_exit_threshold: float,
    precision: Precision,
) -> tuple[float, float]:
    """Compute J(x given y) and J(y given x) for centred vectors, whose scales are 1 / std.

    If the first is below `early_exit_threshold`, the second is replaced by its lower bound, 0.
    That halves the cost when only the sign of m(x, y) is needed.
    """
    residual_variance = 1 - correlation * correlation
    if residual_variance < _CANCELLATION_THRESHOLD:
        residual_variance = _VARIANCE_FLOOR
        for k in range(x.size):
            residual = x_scale * x[k] - correlation * y_scale * y[k]
            residual_variance += residual * residual / x.size
    scale = 1 / math.sqrt(residual_variance)
    slope = -correlation * scale
    x_given_y = compute_negentropy(x, scale * x_scale, y, slope * y_scale, precision)
    if x_given_y < early_exit_threshold:
        return x_given_y, 0.0
    return x_given_y, compute_negentropy(y, scale * y_scale, x, slope * x_scale, precision)
