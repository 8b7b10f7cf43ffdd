import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from helpers.kernel_inputs import SEEDS
from rootscreen_plugin.numerics.compiler import KernelCompiler
from rootscreen_plugin.numerics.vectors import find_argmax, multiply_sparse


@numba.njit(pipeline_class=KernelCompiler)
def find_compiled_argmax(x):
    return find_argmax(x)


@given(SEEDS, st.integers(1, 300), st.sampled_from([np.float32, np.float64]))
def test_find_argmax_returns_first_maximum(seed, size, dtype):
    x = np.random.default_rng(seed).choice([-np.inf, *range(-size, size // 8), np.inf], size)
    assert find_compiled_argmax(x.astype(dtype)) == np.argmax(x)


@given(SEEDS)
def test_multiply_sparse_matches_dense_product(seed):
    rng = np.random.default_rng(seed)
    sparse = rng.normal(size=(7, 9)) * (rng.random((7, 9)) < 0.3)
    dense = rng.normal(size=(40, 9)).T
    np.testing.assert_allclose(multiply_sparse(sparse, dense), sparse @ dense)
