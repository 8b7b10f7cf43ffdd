import numpy as np
import pytest

from helpers import reference
from helpers.kernel_inputs import simulate_standardised
from rootscreen_plugin.numerics.residuals import GraphResiduals
from rootscreen_plugin.numerics.workers import start_workers


def test_direction_evidence_of_single_edge_is_n_times_pairwise_ratio():
    X = simulate_standardised(3, n_variables=2, n_samples=500)
    coefficients = np.array([[0, 0], [np.mean(X[:, 0] * X[:, 1]), 0]])
    with start_workers(1) as workers:
        residuals = GraphResiduals(X.T, coefficients, workers)
        evidence = residuals.compute_direction_evidence(np.array([1]), np.array([0]))
    expected = 500 * reference.compute_pairwise_ratio(X[:, 0], X[:, 1])
    assert evidence[0] == pytest.approx(expected, abs=1e-3)
