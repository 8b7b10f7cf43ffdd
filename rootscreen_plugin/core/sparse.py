"""Conversions between dense and sparse arrays."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from rootscreen_plugin.core.arrays import Array


def to_dense(values: Any) -> Array:
    """Return a sparse or dense array as a dense one."""
    return np.asarray(values.toarray() if issparse(values) else values)


def encode_one_hot(labels: Any) -> csr_array:
    """Return indicators of shape (n_items, n_labels), with the labels in ascending order."""
    codes = np.unique(labels, return_inverse=True)[1]
    shape = len(codes), codes.max(initial=0) + 1
    return csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), shape=shape)
