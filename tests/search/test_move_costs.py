import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import reference
from helpers.kernel_inputs import SEEDS, run_stepwise_selection, simulate_standardised
from rootscreen_plugin import RootScreenLiNGAM, simulate
from rootscreen_plugin.numerics.residual_shape import create_residual_workspace
from rootscreen_plugin.numerics.stepwise import create_workspace
from rootscreen_plugin.search.refine.moves import (
    GroupState,
    MoveParameters,
    ScoringState,
    create_score_cache,
    move_variables,
)


@given(SEEDS, st.integers(0, 7))
def test_move_changes_cost_by_reported_amount(seed, variable):
    X, penalty, order = simulate_standardised(seed), 8.0, np.arange(8)
    selection = run_stepwise_selection(X, 2 * order, penalty)
    initial_cost = reference.compute_graph_cost(X, selection.parents, penalty)
    scoring = ScoringState(
        X.T.copy(),
        np.full(8, np.inf),
        False,
        create_residual_workspace(len(X)),
        create_score_cache(8),
        np.zeros(1),
    )
    group = GroupState(selection, scoring, create_workspace(selection), create_workspace(selection))
    terms = MoveParameters(np.zeros((8, 8), bool), penalty, np.inf, 0.05, np.inf)
    changes = np.zeros(8)
    move_variables((group,), order, np.array([variable]), terms, np.zeros(8, int), changes)
    distance = abs(order.tolist().index(variable) - variable)
    reported_change = changes[distance - 1] if distance else 0
    assert reported_change <= 0
    final_cost = reference.compute_graph_cost(X, selection.parents, penalty)
    assert final_cost - initial_cost == pytest.approx(reported_change, abs=0.01)
    np.testing.assert_array_equal(selection.rank[order], 2 * np.arange(8))
    assert not np.triu(selection.parents[np.ix_(order, order)]).any()


def create_single_entry_cache(n_variables):
    return create_score_cache(n_variables)._replace(keys=np.zeros(1, np.int64), costs=np.empty(1))


@settings(max_examples=5)
@given(SEEDS)
def test_score_cache_does_not_change_fit(seed):
    data = simulate("random", 30, 150, errors="mixed", seed=seed).data
    cached = RootScreenLiNGAM().fit(data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "rootscreen_plugin.search.refine.descent.create_score_cache", create_single_entry_cache
        )
        uncached = RootScreenLiNGAM().fit(data)
    np.testing.assert_allclose(cached.adjacency_matrix_, uncached.adjacency_matrix_)
