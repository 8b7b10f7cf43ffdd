from dataclasses import replace

import numpy as np

from helpers.search import count_backward_edges
from rootscreen_plugin import simulate
from rootscreen_plugin.core.arrays import take_submatrix
from rootscreen_plugin.core.config import FitConfig, Thresholds
from rootscreen_plugin.search.order.layers import extend_screened_order, screen_layers


def test_screen_layers_orders_roots_first_without_backward_edges(make_problem):
    for seed in range(5):
        truth = simulate("random", 40, 4000, edge_probability=0.2, seed=seed)
        problem = make_problem(truth.data)
        ordering = screen_layers(problem)
        # A root that loses a comparison by chance moves to a later layer.
        assert len(set(truth.roots_) - set(ordering.order[: len(truth.roots_)])) <= 1
        assert count_backward_edges(truth, ordering.order) == 0
        (r_factor,) = ordering.r_factors
        assert not np.tril(r_factor, -1).any()
        expected = take_submatrix(problem.correlations[0], ordering.order)
        np.testing.assert_allclose(r_factor.T @ r_factor, expected, atol=1e-12)


def test_extend_screened_order_keeps_prefix(make_problem):
    truth = simulate("chain", 6, 3000, seed=0)
    order = truth.causal_order_
    assert (
        list(extend_screened_order(make_problem(truth.data), np.array(order[:2]), 4)) == order[:4]
    )


def test_screen_layers_obeys_order_constraints(make_problem):
    truth = simulate("chain", 6, 3000, seed=0)
    problem, first, last = make_problem(truth.data), truth.causal_order_[0], truth.causal_order_[-1]
    after = np.zeros((6, 6), bool)
    after[first, last] = True
    constrained = replace(problem, constraints=replace(problem.constraints, after=after))
    order = list(screen_layers(constrained).order)
    assert order.index(last) < order.index(first)


def test_screen_layers_needs_fewer_rounds_above_strict_threshold(make_problem):
    problem = make_problem(simulate("hub-effects", 100, 150, errors="mixed", seed=0).data)

    def count_rounds(max_strict):
        reports = []
        config = FitConfig(thresholds=Thresholds(max_strict_screening_variables=max_strict))
        screen_layers(replace(problem, config=config, progress=lambda *args: reports.append(args)))
        return len(reports)

    assert count_rounds(0) < count_rounds(100)
