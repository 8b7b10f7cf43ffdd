"""The estimation of the sampler's prior from moments."""

import numpy as np

from helpers.datasets import make_chain
from rootscreen_plugin.imputation.prior import Moments, Prior
from rootscreen_plugin.numerics.workers import start_workers


def test_reselect_parents_recovers_a_chain_from_exact_values():
    covariance = make_chain()[list("abcd")].cov().to_numpy()
    moments = Moments(covariance, covariance, 1000)
    prior = Prior.create_independent(covariance.diagonal(), 1000)
    with start_workers(1) as workers:
        for _ in range(3):
            prior = prior.reselect_parents(moments, workers, prune=True)
    np.testing.assert_array_equal(prior.parents, np.eye(4, k=-1, dtype=bool))
    np.testing.assert_allclose(prior.coefficients, 0.8 * prior.parents, atol=0.05)


def test_refit_coefficients_keeps_a_parent_with_a_zero_coefficient():
    parents, moments = np.eye(2, k=-1, dtype=bool), Moments(np.eye(2), np.eye(2), 100)
    prior = Prior.create_independent(np.ones(2), 100)
    with start_workers(1) as workers:
        prior = prior.refit_coefficients(prior.order, parents, moments, workers)
    np.testing.assert_array_equal(prior.parents, parents)
    assert not prior.coefficients.any()
