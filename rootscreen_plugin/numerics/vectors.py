"""Loops over contiguous vectors, written so that LLVM vectorises them."""

import math
from typing import Any

import numpy as np

from rootscreen_plugin.core.arrays import Array, Floats, Indices
from rootscreen_plugin.numerics.intrinsics import compute_max
from rootscreen_plugin.numerics.jit import compile_inner, compile_kernel

# Added to a variance that may be 0. It is far below rounding error, yet its inverse is finite.
VARIANCE_EPSILON = 1e-60


@compile_inner
def round_up(length: Any, step: int) -> Any:
    """Round `length` up to a multiple of `step`, so that a SIMD loop has no scalar remainder."""
    return (length + step - 1) // step * step


@compile_inner
def compute_dot(x: Floats, y: Floats) -> float:
    """Compute x·y over the length of `x`."""
    total = 0.0
    for k in range(x.size):
        total += x[k] * y[k]
    return total


@compile_inner
def add_multiple(target: Array, multiplier: Any, x: Array) -> None:
    """Add multiplier·x to `target`, over the length of `target`."""
    for k in range(target.size):
        target[k] += multiplier * x[k]


@compile_inner
def add_rows(target: Floats, multipliers: Floats, rows: Floats, indices: Indices) -> None:
    """Add Σ multipliers[k]·rows[indices[k]] to `target`, four rows per pass."""
    n_unrolled = indices.size - indices.size % 4
    for k in range(0, n_unrolled, 4):
        x0, x1 = rows[indices[k]], rows[indices[k + 1]]
        x2, x3 = rows[indices[k + 2]], rows[indices[k + 3]]
        a0, a1, a2, a3 = multipliers[k], multipliers[k + 1], multipliers[k + 2], multipliers[k + 3]
        for j in range(target.size):
            target[j] += a0 * x0[j] + a1 * x1[j] + a2 * x2[j] + a3 * x3[j]
    for k in range(n_unrolled, indices.size):
        add_multiple(target, multipliers[k], rows[indices[k]])


@compile_inner
def add_sparse_combination(target: Array, sign: Any, coefficients: Array, rows: Array) -> None:
    """Add sign·coefficients @ rows to `target`, for sparse `coefficients`."""
    for k in range(coefficients.size):
        if coefficients[k] != 0:
            add_multiple(target, sign * coefficients[k], rows[k])


@compile_inner
def set_multiple(target: Floats, multiplier: float, x: Floats) -> None:
    """Set `target` to multiplier·x, over the length of `target`."""
    for k in range(target.size):
        target[k] = multiplier * x[k]


@compile_inner
def scale_in_place(x: Floats, multiplier: float) -> None:
    """Multiply `x` by `multiplier`. `set_multiple` does not vectorise with aliased arguments."""
    for k in range(x.size):
        x[k] *= multiplier


@compile_inner
def compute_rms(x: Floats) -> float:
    """Compute the std of a centred vector, which is at least √VARIANCE_EPSILON."""
    return math.sqrt(compute_dot(x, x) / x.size + VARIANCE_EPSILON)


@compile_inner
def standardise_in_place(x: Floats) -> float:
    """Scale `x` to mean 0 and variance 1, and return its original standard deviation."""
    total = 0.0
    for k in range(x.size):
        total += x[k]
    for k in range(x.size):
        x[k] -= total / x.size
    std = compute_rms(x)
    scale_in_place(x, 1 / std)
    return std


@compile_inner
def find_argmax(x: Floats) -> int:
    """Return the first index of the maximum. Two loops vectorise, whereas one would not."""
    maximum, index = x[0], x.size - 1
    for k in range(x.size):
        maximum = compute_max(maximum, x[k])
    for k in range(x.size):
        index = min(index, k if x[k] == maximum else x.size)
    return index


def multiply_sparse(sparse: Floats, dense: Floats) -> Floats:
    """Compute sparse @ dense, skipping the zeros of `sparse`."""
    product = np.zeros((len(sparse), dense.shape[1]))
    _add_product(np.ascontiguousarray(sparse), np.ascontiguousarray(dense), product)
    return product


def transform_covariance(transform: Floats, covariance: Floats) -> Floats:
    """Compute transform @ covariance @ transform.T, skipping the zeros of `transform`."""
    return multiply_sparse(transform, multiply_sparse(transform, covariance).T)


@compile_kernel
def _add_product(sparse: Floats, dense: Floats, out: Floats) -> None:
    for i in range(len(sparse)):
        add_sparse_combination(out[i], 1.0, sparse[i], dense)
