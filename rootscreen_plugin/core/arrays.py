"""Array types, and allocation and indexing helpers."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

CACHE_LINE = 64  # bytes


def allocate_aligned(n_rows: int, n_columns: int, dtype: DTypeLike = np.float64) -> Array:
    """Allocate a matrix that starts on a cache line, so that no vector load straddles two."""
    buffer = np.empty(n_rows * n_columns + CACHE_LINE // np.dtype(dtype).itemsize, dtype)
    start = -buffer.ctypes.data % CACHE_LINE // buffer.itemsize
    return buffer[start : start + n_rows * n_columns].reshape(n_rows, n_columns)


def copy_aligned(values: Floats) -> Floats:
    """Return a copy of a matrix that starts on a cache line."""
    copy = allocate_aligned(len(values), values.shape[1])
    copy[:] = values
    return copy


def take_submatrix(matrix: Array, variables: Indices) -> Array:
    """Return the rows and columns `variables` of a square matrix, in that order."""
    return matrix.take(variables, axis=0).take(variables, axis=1)
