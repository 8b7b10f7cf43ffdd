import numpy as np
import pytest

from helpers import reference
from rootscreen_plugin.numerics.gram_schmidt import create_gram_schmidt_state, eliminate_variables
from rootscreen_plugin.numerics.workers import start_workers


@pytest.mark.parametrize("layer_size", [1, 3, 4, 5, 32, 41])
def test_eliminate_variables_leaves_least_squares_residuals(layer_size):
    X = reference.standardise_columns(np.random.default_rng(layer_size).uniform(size=(1700, 50)))
    with start_workers(2) as workers:
        state = create_gram_schmidt_state(X.T.copy(), np.array([0, len(X)]), workers)
        eliminate_variables(state, np.arange(layer_size), np.arange(layer_size, 50), workers)
    for k in range(50):
        expected = reference.compute_residual(X[:, k], X[:, : min(k, layer_size)])
        np.testing.assert_allclose(state.values[k], expected, atol=1e-10)
        assert state.negentropy[0, k] == pytest.approx(
            reference.compute_negentropy(expected / expected.std()), abs=1e-6
        )
