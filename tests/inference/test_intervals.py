"""The 95% intervals of edges, and the other statements of certainty."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from helpers.analyses import analyse_cohort, analyse_grouped_visits, run_analysis
from helpers.datasets import make_chain, sequence_reads
from helpers.designs import make_noise
from helpers.paths import STORED_RESULTS
from rootscreen_plugin import BootstrapResult, FitConfig, Knowledge, Table, load_analysis
from rootscreen_plugin.inference import intervals
from rootscreen_plugin.results.resamples import Resample


@pytest.mark.parametrize("mean", [0.0, 1.5, -3.0, 4.0, 8.0])
def test_selective_intervals_cover_given_selection(mean):
    draws = np.random.default_rng(0).normal(mean, 1, 400_000)
    selected = draws[np.abs(draws) > 3][:2000]
    ones = np.ones(len(selected))
    low, high = intervals.compute_selective_intervals(selected, ones, 1e6 * ones, 3 * ones)
    assert 0.935 < np.mean((low <= mean) & (mean <= high)) < 0.99
    assert ((low < selected) & (selected < high)).all()


def test_intervals_cover_weak_edges():
    is_covered = []
    for seed in range(12):
        table = make_noise(200, range(20), seed).add_prefix("x")
        table.iloc[:, 10:] += 0.22 * table.to_numpy()[:, :10]
        edges = run_analysis(table).edges()
        is_covered += list((edges["weight_low"] < 0.22) & (edges["weight_high"] > 0.22))
    assert len(is_covered) > 20
    assert np.mean(is_covered) >= 0.85


@pytest.mark.parametrize("get_result", [analyse_cohort, analyse_grouped_visits])
def test_intervals_contain_weights(get_result):
    edges = get_result().edges().query("edge_type != 'bidirected'")
    assert edges["weight"].between(edges["weight_low"], edges["weight_high"]).all()


def test_intervals_allow_for_slopes_that_differ_by_subject():
    rng, table = np.random.default_rng(0), make_noise(1200, ["a", "b"])
    table["subject"] = np.arange(1200) // 60
    table["b"] += rng.normal(1, 0.5, 20)[table["subject"]] * table["a"]
    knowledge = Knowledge(required=[("a", "b")])
    (edge,) = run_analysis(table, subject="subject", knowledge=knowledge).edges().itertuples()
    assert edge.weight_high - edge.weight_low > 0.7 * 4 * 0.5 / np.sqrt(20)


def test_intervals_widen_with_imputation(monkeypatch):
    reads = sequence_reads(make_chain(400).join(make_noise(400, list("efghij"))), depths=(60, 120))
    edges = run_analysis(reads, counts=True).edges()
    monkeypatch.setattr(intervals, "find_latent_variables", lambda table: np.arange(0))
    ratios = edges["std_error"] / run_analysis(reads, counts=True).edges()["std_error"]
    assert 1.15 < ratios.median() < 3


def test_intervals_omit_perturbed_cells():
    result = run_analysis(make_chain(400)[["a", "b"]])
    (network,), mask = result.networks, np.zeros((400, 2), bool)
    mask[:100, 1] = True
    data = replace(network.data, values=network.data.values + 50 * mask, intervention_mask=mask)
    table = Table.from_array(data.values, "ab")
    (masked,) = intervals.add_weight_intervals(
        [replace(network, data=data)], table, [table], FitConfig(), None, 0
    )
    assert 1.05 < masked.edges()["std_error"].item() / network.edges()["std_error"].item() < 1.3


def test_edges_of_format_2_keep_resample_intervals():
    network = load_analysis(STORED_RESULTS / "result_v2.json").networks[0]
    expected = network.bootstrap.edges(network.diagnostics.edges)
    pd.testing.assert_frame_equal(network.edges()[expected.columns], expected)


@pytest.mark.parametrize(
    ("n_with_edge", "roots", "expected"), [(1, [], False), (5, [], True), (1, ["a"], True)]
)
def test_direction_needs_enough_resamples(n_with_edge, roots, expected):
    (network,) = run_analysis(make_chain()[["a", "b"]], knowledge=Knowledge(roots=roots)).networks
    full = Resample.from_graph(network.graph)
    empty = Resample(full.order, *(field[:0] for field in full[1:]))
    bootstrap = BootstrapResult(["a", "b"], [full] * n_with_edge + [empty] * (20 - n_with_edge))
    (edge,) = replace(network, bootstrap=bootstrap).edges().itertuples()
    assert edge.direction_support > 0.9
    assert edge.directed == expected
    assert np.isnan(edge.direction) != expected


def test_verdict_with_few_samples_is_not_a_good_fit():
    assert "cannot be assessed" in run_analysis(make_chain(25)).diagnostics.verdict
    assert "fits well" in run_analysis(make_chain(150)).diagnostics.verdict


def test_interval_of_curve_allows_for_sampling_of_its_cause():
    a, noise = np.random.default_rng(0).uniform(-1, 1, (2, 400))
    (edge,) = run_analysis(pd.DataFrame({"a": a, "b": 3 * a**2 + 0.1 * noise})).edges().itertuples()
    assert edge.std_error == pytest.approx(np.std(6 * a) / 20, rel=0.15)
