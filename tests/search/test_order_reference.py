import numpy as np
from hypothesis import given

from helpers import reference
from helpers.kernel_inputs import SEEDS, simulate_standardised
from rootscreen_plugin import RootScreenLiNGAM, screen_roots


@given(SEEDS)
def test_root_scores_match_reference(seed):
    X = simulate_standardised(seed)
    np.testing.assert_allclose(
        np.sqrt(screen_roots(X).scores), np.sqrt(reference.compute_root_scores(X)), atol=3e-6
    )


@given(SEEDS)
def test_best_first_order_matches_exhaustive_search(seed):
    X = simulate_standardised(seed, n_variables=6)
    expected = reference.find_direct_lingam_order(X)
    assert RootScreenLiNGAM("directlingam").fit(X).causal_order_ == expected
