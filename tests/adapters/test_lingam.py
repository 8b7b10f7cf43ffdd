"""Comparisons with the installed lingam."""

import inspect

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from helpers.datasets import make_chain
from rootscreen_plugin import RootScreenLiNGAM, evaluate, register, simulate

lingam = pytest.importorskip("lingam", reason="requires the extra rootscreen[lingam]")
from rootscreen_adapters.lingam import DirectLiNGAM, MultiGroupDirectLiNGAM  # noqa: E402


def assert_same_fit(actual, reference):
    assert actual.causal_order_ == list(reference.causal_order_)
    np.testing.assert_array_equal(actual.adjacency_matrix_ != 0, reference.adjacency_matrix_ != 0)
    np.testing.assert_allclose(
        actual.adjacency_matrix_, reference.adjacency_matrix_, rtol=1e-8, atol=1e-6
    )


@pytest.mark.parametrize("seed", range(12))
def test_directlingam_matches_host_on_simulations(seed):
    options = {
        "edge_probability": 0.3,
        "errors": ["mixed", "gaussian", "uniform"][seed % 3],
        "standardise": seed % 2,
    }
    X = simulate("random", 18, [25, 100, 400, 1500][seed % 4], seed=seed, **options).data
    assert_same_fit(RootScreenLiNGAM("directlingam").fit(X), lingam.DirectLiNGAM().fit(X))


@pytest.mark.parametrize("name", ["sachs.tsv", "abalone.tsv", "auto_mpg.tsv", "sp500_close.csv"])
def test_directlingam_matches_host_on_public_tables(public_data, name):
    X = pd.read_csv(public_data / name, sep="," if name.endswith("csv") else "\t").astype(float)
    X = np.log(X.iloc[:, :25]).diff().dropna() if name.startswith("sp500") else X
    assert_same_fit(RootScreenLiNGAM("directlingam").fit(X), lingam.DirectLiNGAM().fit(X))


def draw_partial_knowledge(truth, seed):
    rng = np.random.default_rng(seed)
    knowledge = np.where(rng.random((8, 8)) < 0.2, truth.graph_.total_effects() != 0, -1)
    knowledge[truth.causal_order_[seed % 2]] = (
        0 if seed % 3 else knowledge[truth.causal_order_[seed % 2]]
    )
    knowledge[:, truth.causal_order_[-1]] = 0
    return knowledge


@pytest.mark.parametrize("is_soft", [False, True])
def test_directlingam_matches_host_with_prior_knowledge(is_soft):
    n_compared = 0
    for seed in range(16):
        truth = simulate("random", 8, 150, edge_probability=0.4, errors="mixed", seed=seed)
        knowledge = draw_partial_knowledge(truth, seed)
        actual = RootScreenLiNGAM("directlingam", knowledge, is_soft).fit(truth.data)
        try:
            reference = lingam.DirectLiNGAM(None, knowledge, is_soft).fit(truth.data)
        except ValueError:  # lingam crashes when its ordering constraints form a cycle.
            continue
        assert_same_fit(actual, reference)
        n_compared += 1
    assert n_compared >= 10


@pytest.mark.parametrize("is_soft", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_multi_group_directlingam_matches_host(seed, is_soft):
    truth = simulate("random", 8, 900, edge_probability=0.4, errors="mixed", seed=seed)
    groups = np.split(truth.data.to_numpy(), [100, 400])
    knowledge = draw_partial_knowledge(truth, seed) if is_soft else None
    actual = MultiGroupDirectLiNGAM(None, knowledge, is_soft, method="directlingam").fit(groups)
    reference = lingam.MultiGroupDirectLiNGAM(None, knowledge, is_soft).fit(groups)
    assert actual.causal_order_ == list(reference.causal_order_)
    np.testing.assert_allclose(actual.adjacency_matrices_, reference.adjacency_matrices_, atol=1e-6)
    endpoints = actual.causal_order_[0], actual.causal_order_[-1]
    np.testing.assert_allclose(
        actual.estimate_total_effect(groups, *endpoints),
        reference.estimate_total_effect(groups, *endpoints),
    )


def test_bootstrap_with_fewer_distinct_rows_than_variables():
    """Beyond the rank of such a resample, rounding errors determine lingam's order."""
    X = simulate("random", 18, 30, errors="mixed", seed=1).data.to_numpy()
    result = DirectLiNGAM(0, method="directlingam").bootstrap(X, 25)
    assert np.isfinite(result.total_effects_).all()
    distinct_row_counts = [len(set(rows)) for rows in result.resampled_indices_]
    resample_index = np.argmin(distinct_row_counts)
    assert distinct_row_counts[resample_index] < 18
    reference = lingam.DirectLiNGAM().fit(X[result.resampled_indices_[resample_index]])
    identified_variables = reference.causal_order_[: distinct_row_counts[resample_index] - 2]
    np.testing.assert_allclose(
        result.adjacency_matrices_[resample_index][identified_variables],
        reference.adjacency_matrix_[identified_variables],
        atol=1e-4,
    )


def test_total_effects_and_p_values_match_host():
    X = simulate("random", 5, 400, edge_probability=0.6, errors="mixed", seed=1).data
    actual, reference = DirectLiNGAM(method="directlingam").fit(X), lingam.DirectLiNGAM().fit(X)
    endpoints = actual.causal_order_[1], actual.causal_order_[-1]
    assert actual.estimate_total_effect(X, *endpoints) == pytest.approx(
        reference.estimate_total_effect(X, *endpoints)
    )
    np.testing.assert_allclose(
        actual.get_error_independence_p_values(X),
        reference.get_error_independence_p_values(X),
        atol=1e-5,
    )


def test_adapter_works_with_host_utilities():
    X = make_chain()
    model = DirectLiNGAM().fit(X)
    effects = lingam.CausalEffect(model).estimate_effects_on_prediction(
        X.to_numpy(),
        0,
        LinearRegression().fit(X.to_numpy()[:, 1:], X["d"]),
    )
    assert np.argmax(effects[:, 0]) == 1
    assert "a -> b" in lingam.utils.make_dot(model.adjacency_matrix_, labels=list(X.columns)).source


def test_register_default_applies_inside_longitudinal_lingam(monkeypatch):
    fitted_methods = []
    fit = DirectLiNGAM.fit
    monkeypatch.setattr(
        DirectLiNGAM, "fit", lambda self, X: fitted_methods.append(self.method) or fit(self, X)
    )
    time_points = [make_chain(seed=seed).to_numpy() for seed in range(3)]
    with register(default="rootscreen"):
        model = lingam.LongitudinalLiNGAM(n_lags=1).fit(time_points)
    assert set(fitted_methods) == {"rootscreen"}
    assert model.adjacency_matrices_[2][0][2, 3] == pytest.approx(0.8, abs=0.1)


def test_register_does_not_patch_subclasses():
    with register(default="rootscreen"):
        assert type(lingam.MultiGroupDirectLiNGAM()) is MultiGroupDirectLiNGAM

        class Custom(lingam.DirectLiNGAM):
            pass

        assert type(Custom()) is Custom


def test_evaluate_accepts_host_model():
    truth = simulate("chain", 5, 2000, seed=0)
    assert evaluate(truth, lingam.DirectLiNGAM().fit(truth.data)).recall == 1


def test_longitudinal_lingam_with_prior_knowledge_keeps_lagged_edges():
    visits = list(np.random.default_rng(0).uniform(-1, 1, (4, 500, 3)))
    for visit in range(1, 4):
        visits[visit] += 0.7 * visits[visit - 1]
    if "prior_knowledge" not in inspect.signature(lingam.LongitudinalLiNGAM).parameters:
        pytest.skip("this version of LongitudinalLiNGAM takes no prior_knowledge")
    with register(default="rootscreen"):
        model = lingam.LongitudinalLiNGAM(prior_knowledge=np.full((4, 2, 3, 3), -1))
        lagged = model.fit(visits).adjacency_matrices_[1:, 1]
    np.testing.assert_allclose(lagged, np.tile(0.7 * np.eye(3), (3, 1, 1)), atol=0.12)


def test_estimator_works_with_host_utilities():
    X = make_chain().to_numpy()
    model, predictor = RootScreenLiNGAM().fit(X), LinearRegression().fit(X[:, 1:], X[:, 0])
    actual, converted, expected = (
        lingam.CausalEffect(fitted).estimate_effects_on_prediction(X, 0, predictor)
        for fitted in (model, model.to_lingam(), lingam.DirectLiNGAM().fit(X))
    )
    np.testing.assert_allclose([actual, converted], [expected] * 2, atol=1e-6)
    assert "x3 -> x2" in lingam.utils.make_dot(model.adjacency_matrix_).source


def test_estimator_bootstrap_answers_host_queries():
    result = RootScreenLiNGAM(random_state=0, n_jobs=1).bootstrap(make_chain(), 4)
    assert isinstance(result.to_lingam(), lingam.BootstrapResult)
    paths = result.get_paths(3, 0)
    assert (paths["path"][0], paths["probability"][0]) == ([3, 2, 1, 0], 1)
    assert paths["effect"][0] == pytest.approx(0.512, abs=0.1)
    counts = result.get_causal_direction_counts(n_directions=3)
    assert set(zip(counts["from"], counts["to"], strict=True)) == {(3, 2), (2, 1), (1, 0)}
    assert result.get_probabilities().diagonal(1).tolist() == [1, 1, 1]
    assert result.get_directed_acyclic_graph_counts(n_dags=1)["count"][0] >= 2
    assert len(result.get_total_causal_effects()["effect"]) == 6
