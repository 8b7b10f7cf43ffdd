import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import reference
from helpers.kernel_inputs import SEEDS
from rootscreen_plugin.numerics.compiler import KernelCompiler
from rootscreen_plugin.numerics.gram_schmidt import create_gram_schmidt_state
from rootscreen_plugin.numerics.ratios import compute_pairwise_ratio
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.search.order.exact import RATIO_ERROR


@numba.njit(pipeline_class=KernelCompiler)
def compute_compiled_ratio(state, group, i, j):
    return compute_pairwise_ratio(state, group, i, j, False)


@given(
    SEEDS,
    st.lists(st.integers(20, 2500), min_size=1, max_size=3),
    st.sampled_from(["uniform", "laplace", "lognormal"]),
    st.sampled_from([0, 0.3, 1.7, 1.8, 100]),  # The float32 rows are used up to a slope of √3.
)
def test_compute_pairwise_ratio_matches_reference_in_each_group(seed, sizes, distribution, slope):
    draw_noise = getattr(np.random.default_rng(seed), distribution)
    groups = [
        reference.standardise_columns(draw_noise(size=(n, 2)) @ [[1, slope], [0, 1]]) for n in sizes
    ]
    with start_workers(1) as workers:
        state = create_gram_schmidt_state(
            np.vstack(groups).T.copy(), np.cumsum([0, *sizes]), workers
        )
    for group, X in enumerate(groups):
        expected = reference.compute_pairwise_ratio(*X.T)
        tolerance = RATIO_ERROR * (0.1 + state.negentropy[group].max() ** 0.5) * (1 + 100 / len(X))
        assert compute_compiled_ratio(state, group, 0, 1) == pytest.approx(expected, abs=tolerance)
