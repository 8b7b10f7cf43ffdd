import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from rootscreen_plugin import simulate
from rootscreen_plugin.numerics.residuals import take_subsample
from rootscreen_plugin.search.edges.ebic import select_edges_by_ebic
from rootscreen_plugin.search.order.layers import screen_layers
from rootscreen_plugin.search.order.ranking import rank_by_pairwise_ratios


@settings(max_examples=5)
@given(st.integers(0, 10**6))
def test_search_stages_are_invariant_to_row_and_column_order(make_problem, seed):
    rng = np.random.default_rng(seed)

    def run_stages(X, columns):
        first_column = np.argmin(columns)
        tall = make_problem(X)
        wide = make_problem(X[np.argsort(X[:, first_column])[:60]][rng.permutation(60)])
        ranking = rank_by_pairwise_ratios(wide)
        parents = select_edges_by_ebic(wide, ranking, 0).parents
        return {
            "layers": list(columns[screen_layers(tall).order]),
            "ranking": list(columns[ranking.order]),
            "edges": set(map(tuple, columns[np.argwhere(parents)])),
            "subsample": sorted(take_subsample(tall.values, 50)[first_column].round(9)),
        }

    X = simulate("hub-effects", 110, 400, errors="mixed", seed=seed).data.to_numpy()
    columns = rng.permutation(110)
    shuffled = X[rng.permutation(400)][:, columns]
    assert run_stages(shuffled, columns) == run_stages(X, np.arange(110))
