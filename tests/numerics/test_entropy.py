import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import reference
from helpers.kernel_inputs import SEEDS
from rootscreen_plugin.numerics.compiler import KernelCompiler
from rootscreen_plugin.numerics.entropy import FLOAT32, FLOAT64, compute_negentropy
from rootscreen_plugin.search.order.exact import RATIO_ERROR


@numba.njit(pipeline_class=KernelCompiler)
def compute_compiled_negentropy(x, precision):
    return compute_negentropy(x, 1.0, x, 0.0, precision)


@given(
    SEEDS,
    st.integers(5, 3000),
    st.sampled_from(["uniform", "laplace", "lognormal", "standard_cauchy"]),
)
def test_compute_negentropy_matches_reference_within_error_bound(seed, n_samples, distribution):
    u = reference.standardise_columns(
        getattr(np.random.default_rng(seed), distribution)(size=n_samples)
    )
    expected = reference.compute_negentropy(u)
    assert compute_compiled_negentropy(u, FLOAT64) == pytest.approx(expected, abs=1e-13)
    assert compute_compiled_negentropy(u, FLOAT32) == pytest.approx(
        expected, abs=RATIO_ERROR * (0.1 + expected**0.5)
    )
