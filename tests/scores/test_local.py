from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import chi2

from rootscreen_plugin import Table
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.scores.equations import Equations
from rootscreen_plugin.scores.local import (
    FALSE_EDGE_RATE,
    CachedScore,
    LinearScore,
    LogisticScore,
    build_local_score,
)
from rootscreen_plugin.search.parent_selection import select_parents_stepwise

N_SAMPLES = 1200
CONTINUOUS, BINARY = 4, 5
CANDIDATES = np.arange(4)
TRUE_PARENTS = frozenset({0, 1})
IS_OBSERVATIONAL = np.arange(N_SAMPLES) < N_SAMPLES // 2
every_node = pytest.mark.parametrize("node", [CONTINUOUS, BINARY])


@pytest.fixture(scope="module")
def workers():
    with start_workers(1) as started:
        yield started


def make_table(*, has_intervention=False):
    """Both nodes depend on columns 0 and 1. An intervention makes them depend on column 2."""
    rng = np.random.default_rng(0)
    causes = rng.uniform(-1, 1, (N_SAMPLES, 4))
    signal = 2 * causes[:, 0] - 1.5 * causes[:, 1]
    if has_intervention:
        signal = np.where(IS_OBSERVATIONAL, signal, 3 * causes[:, 2])
    continuous = signal + rng.uniform(-1, 1, N_SAMPLES)
    binary = signal + rng.logistic(size=N_SAMPLES) > 0
    table = Table.from_array(np.column_stack([causes, continuous, binary]), "abcdyz")
    return table.update_variables([BINARY], kind="binary")


def test_linear_score_model_matches_least_squares(workers):
    table = make_table()
    model = LinearScore(Equations(table).samples, CONTINUOUS, workers).fit_model(TRUE_PARENTS)
    design = np.column_stack([np.ones(N_SAMPLES), table.values[:, :2]])
    coefficients, (residual_sum,), *_ = np.linalg.lstsq(design, table.values[:, CONTINUOUS])
    covariance = residual_sum / N_SAMPLES * np.linalg.inv(design.T @ design)[1:, 1:]
    assert model.terms.tolist() == [0, 1]
    np.testing.assert_allclose(model.coefficients[:, 0], coefficients[1:])
    np.testing.assert_allclose(model.covariance, covariance)
    wald = coefficients[1:] ** 2 / covariance.diagonal()
    assert model.parent_statistics == pytest.approx(dict(enumerate(wald)))


def test_linear_score_prefers_causal_direction(workers):
    data = Equations(make_table()).samples
    cause, effect = (LinearScore(data, node, workers) for node in (0, CONTINUOUS))
    forward = cause.compute_cost(frozenset()) + effect.compute_cost(TRUE_PARENTS)
    backward = cause.compute_cost(frozenset({1, CONTINUOUS})) + effect.compute_cost(frozenset({1}))
    assert forward < backward - 100


def test_logistic_score_cost_is_deviance_plus_penalty():

    table = make_table()
    X, y = table.values[:, :2], table.values[:, BINARY]

    def compute_deviance(parameters):
        log_odds = parameters[0] + X @ parameters[1:]
        return 2 * (np.logaddexp(0, log_odds) - y * log_odds).sum()

    deviance = minimize(compute_deviance, np.zeros(3)).fun
    penalty = 2 * chi2.isf(FALSE_EDGE_RATE / len(table.names), 1)
    cost = LogisticScore(Equations(table).samples, BINARY).compute_cost(TRUE_PARENTS)
    assert cost == pytest.approx(deviance + penalty, abs=0.2)  # The prior adds about 0.1.


@every_node
def test_row_mask_equals_fit_of_selected_rows(node, workers):
    table = make_table(has_intervention=True)
    masked = build_local_score(Equations(table).samples, node, workers, IS_OBSERVATIONAL)
    subset = Equations(table.select_rows(IS_OBSERVATIONAL)).samples
    expected = build_local_score(subset, node, workers).fit_model(TRUE_PARENTS)
    assert masked.row_mask is IS_OBSERVATIONAL
    assert masked.compute_cost(TRUE_PARENTS) == pytest.approx(expected.cost)
    np.testing.assert_allclose(masked.fit_model(TRUE_PARENTS).coefficients, expected.coefficients)


@every_node
def test_row_mask_excludes_intervened_rows_from_selection(node, workers):
    data = Equations(make_table(has_intervention=True)).samples
    masked = build_local_score(data, node, workers, IS_OBSERVATIONAL)
    assert select_parents_stepwise(masked, CANDIDATES) == TRUE_PARENTS
    assert 2 in select_parents_stepwise(build_local_score(data, node, workers), CANDIDATES)


def test_cached_score_fits_each_parent_set_once():
    score = LogisticScore(Equations(make_table()).samples, BINARY)
    cached = CachedScore(score)
    assert cached.fit_model(TRUE_PARENTS) is cached.fit_model(frozenset([1, 0]))
    for parents in TRUE_PARENTS, frozenset({0}):
        assert cached.compute_cost(parents) == score.compute_cost(parents)


@every_node
@pytest.mark.parametrize("initial", [frozenset(), frozenset({2, 3})])
@pytest.mark.parametrize("required", [frozenset(), frozenset({3})])
def test_select_parents_stepwise_matches_exhaustive_search(node, initial, required, workers):
    score = build_local_score(Equations(make_table()).samples, node, workers)
    subsets = [required.union(c) for size in range(5) for c in combinations(range(4), size)]
    selected = select_parents_stepwise(score, CANDIDATES, initial, required)
    assert selected == min(subsets, key=score.compute_cost) == TRUE_PARENTS | required
