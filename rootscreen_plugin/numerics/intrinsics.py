"""Branch-free exp2, log1p and max in float32 or float64, so that loops vectorise.

numba would widen the integer arithmetic to 64 bits and call the scalar maths library, so these
operations are emitted as LLVM IR.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.polynomial import Chebyshev, Polynomial

from rootscreen_plugin.core.arrays import CACHE_LINE
from rootscreen_plugin.numerics.jit import define_intrinsic

BLOCK_SIZE = 1024  # elements of a stack buffer, which must fit the L1 cache
_FMA_FLAGS = ("contract",)
_MIN_EXPONENT = -100  # 2**-100 is far below rounding error, and still a normal float32.


def _fit_polynomial(function: Any, degree: int, low: float, high: float) -> list[float]:
    """Return the power-series coefficients of the Chebyshev interpolant on [low, high]."""
    return list(Chebyshev.interpolate(function, degree, [low, high]).convert(kind=Polynomial).coef)


# Coefficients by bit width, in ascending powers, with errors below 1e-7 and 1e-15. The argument of
# exp2 is reduced to [-1/2, 1/2].
_EXP2_COEFFICIENTS = {
    32: _fit_polynomial(np.exp2, 5, -0.5, 0.5),
    64: [math.log(2) ** k / math.factorial(k) for k in range(13)],
}
# 2 atanh(z) / z as a polynomial in z², where z² = (x / (4 + x))² is at most 1/9.
_ATANH_COEFFICIENTS = {
    32: _fit_polynomial(lambda z2: 2 * np.arctanh(np.sqrt(z2)) / np.sqrt(z2), 4, 0, 1 / 9),
    64: [2 / (2 * k + 1) for k in range(16)],
}


def _emit_polynomial(builder: Any, coefficients: list[float], x: Any) -> Any:
    """Emit Horner's scheme for `coefficients` at `x`."""
    total = x.type(float(coefficients[-1]))
    for coefficient in reversed(coefficients[:-1]):
        product = builder.fmul(total, x, flags=_FMA_FLAGS)
        total = builder.fadd(product, x.type(float(coefficient)), flags=_FMA_FLAGS)
    return total


def _emit_call(builder: Any, name: str, arguments: Any, fastmath: tuple[str, ...] = ()) -> Any:
    """Emit a call to an LLVM intrinsic whose arguments and result have one type."""
    float_type = arguments[0].type
    signature = ir.FunctionType(float_type, [float_type] * len(arguments))
    function = builder.module.declare_intrinsic(name, [float_type], signature)
    return builder.call(function, arguments, fastmath=fastmath)


@define_intrinsic(np.exp2)
def exp2(_: Any, exponent: Any) -> Any:
    """Compute 2**exponent, for exponent <= 0."""

    def generate_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (x,) = arguments
        int_type = ir.IntType(exponent.bitwidth)
        mantissa_bits = int_type(int(np.finfo(f"float{exponent.bitwidth}").nmant))
        lower_bound = x.type(_MIN_EXPONENT)
        x = builder.select(builder.fcmp_ordered(">", x, lower_bound), x, lower_bound)
        rounded = _emit_call(builder, "llvm.rint", [x])
        mantissa = _emit_polynomial(
            builder, _EXP2_COEFFICIENTS[exponent.bitwidth], builder.fsub(x, rounded)
        )
        shifted = builder.shl(builder.fptosi(rounded, int_type), mantissa_bits)
        return builder.bitcast(builder.add(builder.bitcast(mantissa, int_type), shifted), x.type)

    return exponent(exponent), generate_ir


@define_intrinsic(lambda value, offset: offset + np.log1p(value / 2))
def add_log1p_half(_: Any, value: Any, offset: Any) -> Any:
    """Compute offset + log(1 + value / 2) by 2 atanh(value / (4 + value)), for value in [-1, 2]."""

    def generate_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, addend = arguments
        z = builder.fdiv(x, builder.fadd(x, x.type(4)))
        series = _emit_polynomial(builder, _ATANH_COEFFICIENTS[value.bitwidth], builder.fmul(z, z))
        return builder.fadd(builder.fmul(z, series, flags=_FMA_FLAGS), addend, flags=_FMA_FLAGS)

    return value(value, value), generate_ir


@define_intrinsic(max)
def compute_max(_: Any, first: Any, second: Any) -> Any:
    """Return the larger of two floats. A reduction with numba's `max` does not vectorise."""

    def generate_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _emit_call(builder, "llvm.maxnum", arguments, fastmath=("nnan", "nsz"))

    return first(first, first), generate_ir


@define_intrinsic(lambda value, prototype: type(prototype)(value))
def cast_like(_: Any, value: Any, prototype: Any) -> Any:
    """Cast `value` to the type of `prototype`."""

    def generate_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[0], value, prototype)

    return prototype(value, prototype), generate_ir


@define_intrinsic(lambda prototype: np.empty(BLOCK_SIZE, type(prototype)))
def allocate_stack_buffer(_: Any, prototype: Any) -> Any:
    """Return a pointer to BLOCK_SIZE elements of the type of `prototype` on the caller's stack."""

    def generate_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = cgutils.alloca_once(builder, context.get_data_type(prototype), size=BLOCK_SIZE)
        pointer.align = CACHE_LINE
        return pointer

    return types.CPointer(prototype)(prototype), generate_ir
