import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from helpers import reference
from helpers.kernel_inputs import SEEDS, run_stepwise_selection, simulate_standardised


@given(SEEDS, st.floats(1, 20))
def test_select_parents_reaches_local_optimum(seed, penalty):
    X = simulate_standardised(seed)
    selection = run_stepwise_selection(X, np.arange(8), penalty)
    assert not np.triu(selection.parents).any()
    for effect, cause in zip(*np.tril_indices(8, -1), strict=True):
        other_parents = [k for k in np.flatnonzero(selection.parents[effect]) if k != cause]
        statistic = reference.compute_edge_statistic(X, effect, cause, other_parents)
        assert (statistic > penalty) == selection.parents[effect, cause]
    residuals = X - X @ selection.coefficients.T
    np.testing.assert_allclose(residuals.T @ X * selection.parents, 0, atol=1e-8)
