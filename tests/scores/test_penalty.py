import numpy as np

from helpers import reference
from rootscreen_plugin.scores.penalty import (
    MIN_PENALTY,
    compute_adaptive_penalty,
    correct_for_tails,
)


def test_compute_adaptive_penalty_decreases_only_with_many_weak_edges():
    rng = np.random.default_rng(0)
    null, weak = rng.chisquare(1, 5000), rng.noncentral_chisquare(1, 12, 500)
    assert compute_adaptive_penalty(null, 5000, max_penalty=20) == 20
    assert MIN_PENALTY <= compute_adaptive_penalty(np.append(null, weak), 5500, max_penalty=20) < 8


def test_correct_for_tails_restores_chi_squared_null():
    X = reference.standardise_columns(np.random.default_rng(0).exponential(size=(50, 1500)))
    raw = 50 * (X.T @ X / 50)[np.triu_indices(1500, 1)] ** 2
    exponential_skewness = 2.0
    corrected = correct_for_tails(raw, np.full(raw.shape, exponential_skewness**2), 50)
    critical_value = 15.14  # of chi-squared with one degree of freedom, at 1e-4
    assert np.mean(corrected > critical_value) < 1e-4 < np.mean(raw > critical_value) / 3
