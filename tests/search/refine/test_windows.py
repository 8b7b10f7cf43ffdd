import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.search import count_backward_edges
from rootscreen_plugin import simulate
from rootscreen_plugin.numerics.elimination import BlockElimination
from rootscreen_plugin.numerics.triangular import compute_numerical_rank
from rootscreen_plugin.search.refine.windows import find_order_in_windows


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_block_elimination_matches_qr_in_each_group(make_problem, seed):
    rng, X = np.random.default_rng(seed), simulate("random", 20, 500, seed=seed).data.to_numpy()
    problem = make_problem(X[:200], X[200:])
    table = BlockElimination(problem.values, problem.bounds, problem.workers)
    for width in 3, 1, 9, 7:
        start = table.n_eliminated
        variables = rng.permutation(table.order[start:])[:width]
        table.move_to_front(variables)
        table.eliminate_variables(width, table.get_next_block(width + 2) if width > 3 else None)
        np.testing.assert_array_equal(table.order[start : table.n_eliminated], variables)
    for group, r_factor in enumerate(table.r_factors):
        columns = problem.get_group_values(group)[table.order].T
        expected = np.linalg.qr(columns / np.sqrt(len(columns)), mode="r")
        expected *= np.sign(expected.diagonal())[:, None]
        np.testing.assert_allclose(r_factor, expected, atol=1e-10)


@pytest.mark.parametrize("n_groups", [1, 2])
def test_find_order_in_windows_resolves_singular_table(make_problem, singular_simulation, n_groups):
    problem = make_problem(*np.split(singular_simulation.data.to_numpy(), n_groups))
    assert compute_numerical_rank(problem.correlations[0]) < problem.n_variables
    ordering = find_order_in_windows(problem)
    assert count_backward_edges(singular_simulation, ordering.order) == 0
    columns = problem.get_group_values(n_groups - 1)[ordering.order].T
    residual_std = np.abs(np.linalg.qr(columns, mode="r").diagonal()) / np.sqrt(len(columns))
    np.testing.assert_allclose(ordering.r_factors[-1].diagonal(), residual_std, rtol=1e-3)
