"""Nonlinear edges in whole fits: power, null tables, knowledge and study designs."""

import numpy as np
import pandas as pd
import pytest

from helpers.analyses import run_analysis
from helpers.datasets import get_skeleton, sequence_reads
from rootscreen_plugin import Knowledge, RootScreenLiNGAM, evaluate, simulate_study
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.discovery.additive_search import choose_resample_edge_model
from rootscreen_plugin.discovery.driver import fit_tables
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.plugins.plan import build_fit_plan


def make_quadratic_chain(n_samples=500):
    """a -> b is U-shaped and b -> c is linear. All errors are Gaussian."""
    a, b, c = np.random.default_rng(0).standard_normal((3, n_samples))
    b += a**2
    return pd.DataFrame({"c": c + 0.8 * b, "b": b, "a": a})


@pytest.mark.parametrize("kind", ["nonlinear", "monotone"])
def test_additive_search_recovers_curved_graph(kind):
    truth = simulate_study(kind, 30, seed=0)
    linear, additive = (
        evaluate(truth, RootScreenLiNGAM(edge_model=model).fit(truth.data)).shd
        for model in ("linear", "auto")
    )
    assert additive <= 2 < linear


@pytest.mark.parametrize("kind", [None, "heavy-tails", "uneven"])
def test_linear_table_has_the_same_graph_under_both_edge_models(kind):
    for seed in range(3):
        data = simulate_study(kind, 20, seed=seed).data
        linear, auto = (RootScreenLiNGAM(edge_model=m).fit(data) for m in ("linear", "auto"))
        np.testing.assert_array_equal(auto.adjacency_matrix_, linear.adjacency_matrix_)


def test_independent_skewed_columns_have_no_edges():
    assert run_analysis(np.random.default_rng(0).standard_gamma(0.7, (300, 30)) - 1).edges().empty


def test_stable_network_chooses_line_or_curve_for_each_edge():
    result = run_analysis(make_quadratic_chain(), bootstrap=10)
    edges = result.edges().set_index(["source", "target"])
    assert edges["nonlinear"].to_dict() == {("a", "b"): True, ("b", "c"): False}
    assert edges.loc[("a", "b"), "directed"]
    (function,) = result.graph_.functions.values()
    fitted = function.evaluate_at(np.array([-1.5, 0, 1.5]))
    np.testing.assert_allclose(fitted, [1.25, -1, 1.25], atol=0.3)


def test_weight_of_a_curve_is_its_mean_slope():
    cause, noise = np.random.default_rng(0).uniform(-1, 1, (2, 2000))
    table = pd.DataFrame({"a": 10 * cause, "b": 3 * cause**3 + noise})
    (edge,) = run_analysis(table).edges().itertuples()
    assert edge.nonlinear
    assert edge.weight == pytest.approx(0.3, rel=0.1)


def test_result_is_invariant_to_column_order_and_scale():
    data = simulate_study("nonlinear", 15, seed=1).data
    changed = (data * np.geomspace(0.01, 100, 15)).iloc[:, ::-1]
    assert evaluate(run_analysis(data), run_analysis(changed)).shd == 0


def test_curves_obey_prior_knowledge():
    result = run_analysis(make_quadratic_chain(), knowledge=Knowledge(tiers=[["b"], ["a"]]))
    assert not ((result.edges()["source"] == "a") & (result.edges()["target"] == "b")).any()


@pytest.mark.parametrize(
    "options",
    [{"covariates": "age"}, {"group": "arm"}, {"subject": "person", "time": "week", "lags": 1}],
    ids=lambda options: next(iter(options)),
)
def test_curve_survives_study_design_and_resampling(options):
    person, week = np.divmod(np.arange(800), 40)
    age = np.random.default_rng(1).standard_normal(800)
    samples = pd.DataFrame({"age": age, "person": person, "week": week, "arm": person % 2})
    table = make_quadratic_chain(800).join(samples.filter(options.values()))
    edges = run_analysis(table, bootstrap=4, **options).edges()
    assert set(edges.loc[edges["nonlinear"], ["source", "target"]].sum(axis=1)) == {"ab"}
    assert get_skeleton(edges) == {frozenset("ab"), frozenset("bc")}


def test_curve_is_found_in_counts():
    logs = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (400, 20))).add_prefix("t")
    logs["t1"] += 3 * logs["t0"] ** 2
    edges = run_analysis(sequence_reads(logs), counts=True, bootstrap=4).edges()
    assert edges[["source", "target", "nonlinear"]].to_numpy().tolist() == [["t0", "t1", True]]


@pytest.mark.parametrize(
    ("function", "expected"), [(np.positive, "linear"), (np.tanh, "linear"), (np.abs, "additive")]
)
def test_resamples_search_for_a_single_curve_only_if_a_line_misses_it(function, expected):
    data = simulate_study(None, 20, seed=0).data
    cause, noise = np.random.default_rng(0).uniform(-2, 2, (2, 600))
    table = convert_to_table(data.assign(cause=cause, effect=function(cause) + 0.1 * noise))
    with start_workers(1) as workers:
        fit = fit_tables([table], build_fit_plan(table.names, edge_model="auto"), workers)
    assert len(fit.graphs[0].functions) == (function is not np.positive)
    assert choose_resample_edge_model(fit) == expected
