from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers.datasets import CHAIN_EDGES, get_edge_set, get_skeleton, make_chain
from rootscreen_plugin import (
    RootScreenLiNGAM,
    analyse,
    evaluate,
    load_analysis,
    simulate,
    simulate_study,
)
from rootscreen_plugin.core.config import Thresholds
from rootscreen_plugin.core.options import Options
from rootscreen_plugin.core.progress import ignore_progress
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.inference.networks import fit_networks
from rootscreen_plugin.plugins.plan import build_fit_plan


def test_analyse_resamples_by_default_and_matches_estimator_without():
    data = make_chain()
    result, single = analyse(data), analyse(data, bootstrap=0)
    edges = result.edges()
    assert get_edge_set(edges) == CHAIN_EDGES
    assert (edges[["presence", "direction", "directed"]] == 1).all(axis=None)
    assert result.settings["bootstrap"] == 20
    assert result.networks[0].false_link_share == 0
    assert single.bootstrap is None
    expected = RootScreenLiNGAM().fit(data).adjacency_matrix_
    np.testing.assert_array_equal(single.graph_.adjacency_matrix, expected)
    np.testing.assert_allclose(result.graph_.adjacency_matrix, expected)


def test_analyse_rarely_directs_gaussian_edge():
    edge_frames = [
        analyse(make_chain(400, s, "gaussian")[["a", "b"]], bootstrap=40).edges() for s in range(8)
    ]
    assert [len(edges) for edges in edge_frames] == [1] * 8
    assert pd.concat(edge_frames)["directed"].sum() <= 1


def test_analyse_directs_edges_by_majority_and_threshold():
    data = simulate_study("hidden", 20, 120, seed=0).data
    result = analyse(data, bootstrap=40, seed=3, n_jobs=1)
    edges = result.edges()
    assert 0 < edges["directed"].sum() < len(edges)
    assert edges["directed"].equals(edges["direction"] >= 0.9)
    # The fit of all rows can outvote only a narrow majority.
    assert not (edges.eval("presence * (1 - 2 * direction)") > 0.5).any()
    pd.testing.assert_frame_equal(edges, analyse(data, bootstrap=40, seed=3, n_jobs=2).edges())


def test_analyse_overestimates_false_edge_rate_on_small_tables():
    stable_errors = single_errors = n_false = n_estimated = n_reported = 0
    for truth in (simulate_study(None, 30, 120, seed) for seed in range(5)):
        result = analyse(truth.data, bootstrap=20)
        stable_errors += evaluate(truth, result).shd
        single_errors += evaluate(truth, analyse(truth.data, bootstrap=0)).shd
        n_false += len(get_skeleton(result.edges()) - get_skeleton(truth.graph_.edges()))
        n_reported += len(result.edges())
        n_estimated += len(result.edges()) * result.networks[0].false_link_share
    assert stable_errors <= 1.1 * single_errors
    assert n_false <= n_estimated <= 0.2 * n_reported


def test_analyse_removes_full_fit_factors_in_subsamples():
    truth = simulate_study("hidden", 60, 200, seed=41)
    result = analyse(truth.data, bootstrap=20)
    assert result.summary.loadings.shape[1] == 3
    assert len(get_skeleton(result.edges()) - get_skeleton(truth.graph_.edges())) <= 3


def test_analyse_keeps_confirmed_edges_absent_from_subsamples(tmp_path):
    truth = simulate("hub-effects", 300, 200, errors="mixed", seed=1)
    result, single = analyse(truth.data), analyse(truth.data, bootstrap=0)
    absent = result.edges().query("presence == 0")
    assert len(get_skeleton(absent) & get_skeleton(truth.graph_.edges())) >= 10
    assert not absent["directed"].any()
    assert evaluate(truth, result).shd <= evaluate(truth, single).shd + 2
    result.save(tmp_path)
    pd.testing.assert_frame_equal(load_analysis(tmp_path).edges(), result.edges())


@pytest.mark.parametrize("method", ["rootscreen", "rootscreen-once", "directlingam"])
def test_analyse_resamples_table_with_barely_more_rows_than_columns(method):
    data = simulate_study(None, 18, 20, seed=0).data
    assert len(analyse(data, method=method, bootstrap=10).bootstrap.resamples) == 10


def test_fit_networks_adds_stages_up_to_max_resampling_operations():
    table = convert_to_table(simulate_study("hidden", 20, 120, seed=0).data)
    plan = build_fit_plan(table.names)
    thresholds = Thresholds(max_resampling_operations=40 * 20**2)
    method = replace(plan.method, config=replace(plan.method.config, thresholds=thresholds))
    (network,), _ = fit_networks(
        table, [table], replace(plan, method=method), Options(seed=3), 1, None, ignore_progress
    )
    assert len(network.bootstrap.resamples) == 40
