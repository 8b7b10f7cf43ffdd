"""Analyses of read counts and censored cells, whose latent values the sampler draws."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from helpers.datasets import get_skeleton
from rootscreen_plugin import (
    LogRatioTransformer,
    RootScreenLiNGAM,
    analyse,
    draw_reads,
    evaluate,
    simulate_study,
)
from rootscreen_plugin.preprocessing.reads import recover_reads


def analyse_resampled(table, **options):
    """Analyse with few resamples, since each one runs the sampler."""
    return analyse(table, bootstrap=10, n_jobs=1, **options)


@given(st.integers(0, 10**6), st.sampled_from([1, 100]))
def test_read_counts_are_recovered_from_proportions(seed, total):
    reads = np.random.default_rng(seed).poisson(np.geomspace(0.5, 500, 60), (20, 60)).astype(float)
    np.testing.assert_array_equal(
        recover_reads(total * reads / reads.sum(axis=1, keepdims=True)), reads
    )


def simulate_sparse_reads(seed, n_taxa=40, n_samples=500):
    """Return a true graph and its read counts, of which about 40% are zero."""
    truth = simulate_study(None, n_taxa, n_samples, seed)
    return truth, draw_reads(2 * truth.data, (150, 1500), spread=1.5, seed=seed)


@pytest.mark.parametrize("form", ["reads", "percentages"])
def test_analyse_outperforms_log_ratios_on_sparse_reads(form):
    shd = false_edge_count = log_ratio_shd = 0
    for truth, reads in map(simulate_sparse_reads, range(2, 5)):
        assert 0.3 < (reads == 0).mean(axis=None) < 0.55
        table = reads if form == "reads" else 100 * reads.div(reads.sum(axis=1), axis=0)
        expected = truth.graph_.edges()
        edges = analyse_resampled(table, counts=True, min_depth=0).edges()
        shd += evaluate(expected, edges).shd
        false_edge_count += len(get_skeleton(edges) - get_skeleton(expected))
        ratios = LogRatioTransformer(min_depth=0).fit_transform(table)
        log_ratio_shd += evaluate(expected, RootScreenLiNGAM().fit(ratios).edges()).shd
    assert shd < min(log_ratio_shd / 2, 40)  # of 176 edges
    assert false_edge_count <= 5


def test_analyse_finds_no_edges_from_depth_and_closure():
    logs = np.random.default_rng(0).laplace(0, 1, (500, 40))
    assert len(analyse_resampled(draw_reads(logs, (300, 30_000), 1.5, 0), counts=True).edges()) <= 1


def test_analyse_is_robust_to_one_extra_read_and_to_table_order():
    reads = simulate_sparse_reads(3)[1]
    edges, perturbed = analyse_resampled(reads, counts=True).edges(), reads.copy()
    perturbed.iloc[7, 7] += 1
    assert (
        len(get_skeleton(edges) ^ get_skeleton(analyse_resampled(perturbed, counts=True).edges()))
        <= 2
    )
    reversed_edges = analyse_resampled(reads.iloc[::-1, ::-1], counts=True).edges()
    assert (
        len(edges.merge(reversed_edges, on=["source", "target"]))
        == len(edges)
        == len(reversed_edges)
    )


def test_analyse_does_not_inflate_the_out_degree_of_rare_taxa():
    frames = []
    for truth, reads in map(simulate_sparse_reads, range(4, 7)):
        variables = (
            analyse_resampled(reads, counts=True, min_depth=0).variables().set_index("variable")
        )
        out_degree = pd.Series((truth.adjacency_matrix_ != 0).sum(axis=0), truth.data.columns)
        frames.append(variables.assign(excess=variables["children"] - out_degree))
    taxa = pd.concat(frames)
    rare = taxa[taxa["prevalence"] < 0.5]
    assert len(rare) >= 10
    assert rare["excess"].mean() < 0.2
    assert spearmanr(taxa["prevalence"], taxa["excess"]).statistic > -0.15


@pytest.mark.parametrize(("censored_fraction", "min_precision"), [(0.3, 0.9), (0.7, 0.7)])
@pytest.mark.parametrize("is_logged", [True, False])
def test_analyse_censors_cells_at_a_detection_limit(censored_fraction, min_precision, is_logged):
    truth = simulate_study(None, 25, 600, seed=1)
    limits = truth.data.quantile(censored_fraction)
    table = (
        truth.data.clip(limits, axis=1) if is_logged else np.exp(truth.data) * (truth.data > limits)
    )
    result = analyse_resampled(table)
    assert result.variables()["flags"].str.contains("detection limit").all()
    score = evaluate(truth, result)
    assert score.skeleton_precision >= min_precision
    assert score.skeleton_recall >= 0.6


@pytest.mark.parametrize("sizes", [(20, 20), (50, 12)])
def test_analyse_fits_a_depth_for_each_stacked_library(sizes):
    truths = [simulate_study(None, size, 400, size) for size in (sizes[0], sizes[1] + 1)]
    first, second = (draw_reads(t.data, (2e3, 1e5), 1.0, seed) for seed, t in enumerate(truths))
    result = analyse(first.join(second.add_prefix("its_")), counts=True, bootstrap=0)
    variables, edges = result.variables(), result.edges()
    is_its = variables["variable"].str.startswith("its_")
    assert pd.crosstab(is_its, variables["library"]).to_numpy().max(axis=1).sum() == len(variables)
    assert variables["library"].nunique() == 2
    assert edges["source"].str.startswith("its_").equals(edges["target"].str.startswith("its_"))
    assert "library" not in analyse(first, counts=True, bootstrap=0).variables()
