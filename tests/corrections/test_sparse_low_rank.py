"""The latent-variable graphical lasso."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rootscreen_plugin import simulate_study
from rootscreen_plugin.corrections.sparse_low_rank import decompose_precision


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_decompose_precision_meets_the_optimality_conditions(seed):
    correlations = simulate_study("hidden", 12, 500, seed).data.corr().to_numpy()
    sparse, low_rank = decompose_precision(correlations, n_iterations=1500)
    gradient = np.linalg.inv(sparse - low_rank) - correlations
    support = (sparse != 0) & ~np.eye(12, dtype=bool)
    np.testing.assert_allclose(gradient[support], 0.02 * np.sign(sparse[support]), atol=1e-3)
    np.testing.assert_allclose(gradient.diagonal(), 0, atol=1e-3)
    assert np.abs(gradient).max() < 0.021
    assert np.linalg.eigvalsh(gradient).min() > -0.101
    np.testing.assert_allclose(gradient @ low_rank, -0.1 * low_rank, atol=1e-3)
