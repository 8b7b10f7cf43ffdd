import numpy as np
import pytest

from helpers.search import create_true_ordering
from rootscreen_plugin import simulate
from rootscreen_plugin.numerics.triangular import is_well_conditioned, screen_parents
from rootscreen_plugin.search.edges import ebic


@pytest.mark.parametrize("graph", ["random", "hub-causes", "hub-effects"])
def test_select_edges_by_ebic_fits_true_edges_by_least_squares(make_problem, graph):
    truth = simulate(graph, 30, 3000, errors="mixed", seed=1)
    problem = make_problem(truth.data)
    model = ebic.select_edges_by_ebic(problem, create_true_ordering(problem, truth), 0)
    np.testing.assert_array_equal(model.parents, truth.adjacency_matrix_ != 0)
    np.testing.assert_array_equal(model.coefficients != 0, model.parents)
    residuals = problem.values - model.coefficients @ problem.values
    np.testing.assert_allclose(residuals @ problem.values.T * model.parents, 0, atol=1e-7)


@pytest.mark.parametrize("dropped_fraction", [0, 0.05])
def test_select_edges_by_ebic_recovers_unscreened_parents_of_singular_table(
    make_problem, singular_simulation, dropped_fraction, monkeypatch
):
    problem = make_problem(singular_simulation.data)
    ordering = create_true_ordering(problem, singular_simulation)
    assert not is_well_conditioned(ordering.r_factors[0])
    kept = np.random.default_rng(0).random((150, 150)) >= dropped_fraction
    monkeypatch.setattr(ebic, "screen_parents", lambda *args: screen_parents(*args) & kept)
    model = ebic.select_edges_by_ebic(problem, ordering, 0)
    expected = singular_simulation.adjacency_matrix_ != 0
    assert np.count_nonzero(model.parents != expected) <= 3  # of 4,300 edges
    np.testing.assert_array_equal(model.coefficients != 0, model.parents)
