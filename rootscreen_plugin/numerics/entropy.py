"""Hyvärinen's approximation of negentropy, the distance of a distribution from the Gaussian.

    J(u) = 79.047 (mean log cosh u - 0.37457)² + 7.4129 (mean u exp(-u²/2))²

The entropy of a standardised variable is a constant minus J, so only J is computed.
"""

import math
from typing import Any

import numpy as np

from rootscreen_plugin.core.arrays import Array, Floats
from rootscreen_plugin.numerics.intrinsics import (
    BLOCK_SIZE,
    add_log1p_half,
    allocate_stack_buffer,
    cast_like,
    exp2,
)
from rootscreen_plugin.numerics.jit import compile_inline, compile_inner
from rootscreen_plugin.numerics.vectors import round_up

# A kernel's floating-point type is passed as a zero of that type.
type Precision = Any
FLOAT32 = np.float32(0)
FLOAT64 = np.float64(0)

_EVEN_WEIGHT, _ODD_WEIGHT, _GAUSSIAN_LOG_COSH = 79.047, 7.4129, 0.37457  # as in lingam
SIMD_LANES = 32  # two of the widest SIMD registers, of 16 float32 each
# Up to this many samples, the rounding error of zero padding would not be negligible.
MAX_UNPADDED_SAMPLES = 4 * SIMD_LANES
_LOG2_E = math.log2(math.e)
_PAIR_OFFSET = math.log(2) + 2 * _GAUSSIAN_LOG_COSH


@compile_inline
def _compute_terms(u: Any, v: Any) -> tuple[Any, Any]:
    """Sum the even and the odd term of J over two samples, with one logarithm for both.

    log cosh u = |u| + log(1 + s) - log 2, with s = exp(-2|u|), cannot overflow.
    """
    even_rate, odd_rate = cast_like(-2 * _LOG2_E, u), cast_like(-0.5 * _LOG2_E, u)
    s, t = exp2(even_rate * abs(u)), exp2(even_rate * abs(v))
    logarithm = add_log1p_half(s * t + s + (t - cast_like(1, u)), cast_like(-_PAIR_OFFSET, u))
    return abs(u) + abs(v) + logarithm, u * exp2(odd_rate * u * u) + v * exp2(odd_rate * v * v)


@compile_inline
def _sum_terms(x: Any, a: Any, y: Any, b: Any, length: int, n_padding: int) -> tuple[float, float]:
    """Sum the terms of a·x + b·y over an even `length`, in the precision of `a`.

    The last `n_padding` elements are zeros, which cost less than a scalar remainder loop. Their
    contribution is subtracted.
    """
    zero = cast_like(0, a)
    half = np.uint64(length // 2)  # An unsigned index needs no wraparound check.
    even = odd = zero
    for k in range(half):
        pair_even, pair_odd = _compute_terms(a * x[k] + b * y[k], a * x[half + k] + b * y[half + k])
        even += pair_even
        odd += pair_odd
    return even - n_padding * _compute_terms(zero, zero)[0] / 2, odd


@compile_inner
def _combine_means(even: float, odd: float) -> float:
    return _EVEN_WEIGHT * even * even + _ODD_WEIGHT * odd * odd


@compile_inner
def compute_negentropy(x: Floats, a: float, y: Floats, b: float, precision: Precision) -> float:
    """Compute J(a·x + b·y), whose argument must have mean 0 and variance 1.

    The linear combination is formed in float64, and the terms of J in `precision`.
    """
    buffer, one = allocate_stack_buffer(precision), cast_like(1, precision)
    even = odd = 0.0
    for start in range(0, x.size, BLOCK_SIZE):
        x_block, y_block = x[start : start + BLOCK_SIZE], y[start : start + BLOCK_SIZE]
        # A separate loop, because one float64 in the loop over terms would halve its SIMD width.
        for k in range(x_block.size):
            buffer[k] = a * x_block[k] + b * y_block[k]
        padded_size = round_up(x_block.size, SIMD_LANES if x.size > MAX_UNPADDED_SAMPLES else 2)
        for k in range(x_block.size, padded_size):
            buffer[k] = 0
        sums = _sum_terms(buffer, one, buffer, precision, padded_size, padded_size - x_block.size)
        even, odd = even + sums[0], odd + sums[1]
    return _combine_means(even / x.size, odd / x.size)


@compile_inner
def compute_negentropy_float32(x: Array, a: float, y: Array, b: float, n_samples: int) -> float:
    """Compute J(a·x + b·y) for float32 vectors that are zero-padded to a multiple of SIMD_LANES.

    This takes about half the time of `compute_negentropy`. The linear combination is formed in
    float32, so a·x and b·y must not nearly cancel.
    """
    even = odd = 0.0
    for start in range(0, x.size, BLOCK_SIZE):
        x_block, y_block = x[start : start + BLOCK_SIZE], y[start : start + BLOCK_SIZE]
        n_padding = max(start + x_block.size - n_samples, 0)
        sums = _sum_terms(x_block, np.float32(a), y_block, np.float32(b), x_block.size, n_padding)
        even, odd = even + sums[0], odd + sums[1]
    return _combine_means(even / n_samples, odd / n_samples)
