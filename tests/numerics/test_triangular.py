import numpy as np
from hypothesis import given

from helpers import reference
from helpers.kernel_inputs import SEEDS, simulate_standardised
from rootscreen_plugin.numerics.triangular import compute_r_factor, fit_least_squares
from rootscreen_plugin.numerics.workers import start_workers


@given(SEEDS)
def test_fit_least_squares_matches_ols_on_retained_parents(seed):
    X, candidates = simulate_standardised(seed), np.tril(np.ones((8, 8), bool), -1)
    r_factor = compute_r_factor(X.T, X.T @ X / len(X), np.arange(8))
    with start_workers(1) as workers:
        fit = fit_least_squares(r_factor, candidates, len(X), workers, penalty=6.0)
    assert not fit.coefficients[~fit.parents].any()
    for effect in range(8):
        causes = np.flatnonzero(fit.parents[effect])
        inverse_gram = np.linalg.inv(X[:, causes].T @ X[:, causes])
        residual = reference.compute_residual(X[:, effect], X[:, causes])
        noise_variance = np.sum(residual**2) / (len(X) - len(causes) - 1)
        np.testing.assert_allclose(
            fit.coefficients[effect, causes], inverse_gram @ X[:, causes].T @ X[:, effect]
        )
        np.testing.assert_allclose(
            fit.std_errors[effect, causes], np.sqrt(noise_variance * inverse_gram.diagonal())
        )
        for cause in causes:
            other_parents = [k for k in causes if k != cause]
            assert reference.compute_edge_statistic(X, effect, cause, other_parents) > 6
