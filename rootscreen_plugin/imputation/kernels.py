"""One Gibbs sweep over the cells whose values are latent.

Given the other variables of its sample, a cell's latent value has a Gaussian prior. Its read count
or its interval gives the likelihood. Random numbers are generated in advance, so that the
loop over samples has no branches.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rootscreen_plugin.core.arrays import Indices, Mask
from rootscreen_plugin.numerics.intrinsics import exp2
from rootscreen_plugin.numerics.jit import compile_inline, compile_inner, compile_kernel
from rootscreen_plugin.numerics.vectors import add_multiple, add_sparse_combination

Floats32 = NDArray[np.float32]

# Single precision is twice as fast, and any float64 constant would promote the whole loop.
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
_LOG2_E = np.float32(math.log2(math.e))
_MAX_LOG2_RATE, _MAX_RATE = np.float32(32), np.float32(2**32)  # above any read count
# A log rate seldom exceeds the log of its reads by more, and Newton's method is slow beyond it.
_MAX_LOG_EXCESS = np.float32(2.5)
UNBOUNDED = np.float32(1e6)
"""A finite stand-in for an infinite bound, since the kernels take differences of bounds."""


class Cells(NamedTuple):
    """The observations of the latent variables. Matrices are [variable, sample]."""

    is_count: Mask
    """Whether each variable holds read counts. If not, its cells are intervals."""
    reads: Floats32
    """The read count. For a proportion, 1 if it is positive; for a measurement, 0."""
    observed: Floats32
    """log(reads + ½), or an initial value within the interval."""
    lower: Floats32
    """The lower bound of an interval. It equals `upper` in an exact cell."""
    upper: Floats32
    """The upper bound of an interval. A count is missing if this is `UNBOUNDED`."""


class Draw(NamedTuple):
    """The state of the chain. Matrices are [variable, sample]."""

    values: Floats32
    """The latent values on the scale of `Cells.observed`, which includes the library offsets."""
    centred: Floats32
    """`values` minus their offsets and means, followed by the fully observed variables."""


@compile_kernel
def run_sweep(
    cells: Cells,
    draw: Draw,
    slopes: Floats32,
    variances: Floats32,
    normal: Floats32,
    exponential: Floats32,
    means: Floats32,
) -> None:
    """Redraw each variable j of `cells`, whose prior is N(slopes[j] @ centred, variances[j]).

    `normal` and `exponential` hold a standard variate for each cell. `means` is a workspace of
    shape (n_samples,).
    """
    for j in range(cells.is_count.size):
        for i in range(means.size):
            means[i] = 0
        add_sparse_combination(means, _ONE, slopes[j], draw.centred)
        if cells.is_count[j]:
            _draw_log_rates(cells, draw, j, means, variances[j], normal[j], exponential[j])
        else:
            _draw_interval_values(cells, draw, j, means, variances[j], normal[j], exponential[j])


@compile_inline
def _compute_exp(x: Any) -> Any:
    """Return min(exp(x), `_MAX_RATE`)."""
    return _MAX_RATE * exp2(min(x * _LOG2_E - _MAX_LOG2_RATE, _ZERO))


@compile_inner
def _draw_log_rates(
    cells: Cells,
    draw: Draw,
    j: int,
    means: Floats32,
    variance: Any,
    normal: Floats32,
    exponential: Floats32,
) -> None:
    """Take a Metropolis step on exp(y·w − exp(w) − (w − m)² / 2v), with a Laplace proposal.

    At a distance d from the point where the rate is λ, the log ratio of posterior to proposal is
    −λ (exp(d) − 1 − d − d²/2). A missing count is drawn from its prior.
    """
    reads, log_reads, upper = cells.reads[j], cells.observed[j], cells.upper[j]
    values, centred = draw.values[j], draw.centred[j]
    precision, std = _ONE / variance, np.sqrt(variance)
    for i in range(reads.size):
        prior_mean, weight = values[i] - centred[i] + means[i], reads[i] + _HALF
        mode = (weight * log_reads[i] + precision * prior_mean) / (weight + precision)
        mode = min(min(mode, prior_mean + variance * reads[i]), log_reads[i] + _MAX_LOG_EXCESS)
        rate = _compute_exp(mode)
        mode += (reads[i] - rate - precision * (mode - prior_mean)) / (rate + precision)
        rate = _compute_exp(mode)
        proposal_variance = _ONE / (rate + precision)
        gradient = reads[i] - rate - precision * (mode - prior_mean)
        new = gradient * proposal_variance + normal[i] * np.sqrt(proposal_variance)
        old = values[i] - mode
        loss = rate * (
            _compute_exp(new) - _compute_exp(old) - (new - old) * (_ONE + _HALF * (new + old))
        )
        step = new - old if loss < exponential[i] else _ZERO
        prior_step = prior_mean + std * normal[i] - values[i]
        step = prior_step if upper[i] == UNBOUNDED else step
        values[i] += step
        centred[i] += step


@compile_inner
def _draw_interval_values(
    cells: Cells,
    draw: Draw,
    j: int,
    means: Floats32,
    variance: Any,
    normal: Floats32,
    exponential: Floats32,
) -> None:
    """Take a Metropolis step on a standard Gaussian that is truncated to [a, b].

    The axis is reflected so that a + b ≤ 0. For b > 0 the proposal is the Gaussian itself.
    Otherwise it is b minus a half-normal of precision 1 + |b| + b²/2, which has approximately the
    correct mean.
    """
    lower, upper = cells.lower[j], cells.upper[j]
    values, centred = draw.values[j], draw.centred[j]
    std = np.sqrt(variance)
    for i in range(values.size):
        residual = (centred[i] - means[i]) / std
        low = residual + (lower[i] - values[i]) / std
        high = residual + (upper[i] - values[i]) / std
        sign = -_ONE if low + high > _ZERO else _ONE
        old, bound = sign * residual, min(high, -low)
        precision = _ONE - bound + _HALF * bound * bound
        new = bound - abs(normal[i]) / np.sqrt(precision)
        loss = (new - old) * (new + old - precision * (new + old - bound - bound)) * _HALF
        if bound > _ZERO:
            new, loss = normal[i], _ZERO
        is_inside = (min(low, -high) < new) & (new <= bound)
        step = sign * (new - old) * std if is_inside & (loss <= exponential[i]) else _ZERO
        values[i] += step
        centred[i] += step


@compile_kernel
def centre_strata(values: Floats32, stratum_ends: Indices) -> None:
    """Subtract each row's mean within each stratum of consecutive samples, in place."""
    for row in range(len(values)):
        start = 0
        for stop in stratum_ends:
            stratum, total = values[row, start:stop], _ZERO
            for i in range(stratum.size):
                total += stratum[i]
            mean = np.float32(total / stratum.size)
            for i in range(stratum.size):
                stratum[i] -= mean
            start = stop


@compile_kernel
def shift_library(centred: Floats32, taxa: Indices, slopes: Floats32, shift: Floats32) -> None:
    """Add `slopes` @ `centred` to `shift`, and subtract the result from the rows of `taxa`."""
    add_sparse_combination(shift, _ONE, slopes, centred)
    for j in taxa:
        add_multiple(centred[j], -_ONE, shift)
