"""The corrections in combination, and the configuration that enables them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers.datasets import get_edge_set, make_chain
from rootscreen_plugin import RootScreenLiNGAM, analyse, evaluate, simulate, simulate_study
from rootscreen_plugin.core.config import ROBUST_CONFIG, FitConfig, Thresholds
from rootscreen_plugin.corrections.pipeline import apply_corrections, correct_singular_problem
from rootscreen_plugin.numerics.workers import start_workers
from rootscreen_plugin.search.dataset import GroupSamples, prepare_dataset
from rootscreen_plugin.search.order.layers import screen_layers


def fit_model(data):
    return RootScreenLiNGAM().fit(data)


@pytest.fixture
def make_problem():
    with start_workers(1) as workers:

        def make(violation, config):
            data = simulate_study(violation, 60, 600, seed=0).data
            dataset = prepare_dataset([GroupSamples(data.to_numpy())], list(data), workers)
            return replace(dataset.problem, config=config)

        yield make


def correct_problem(problem):
    return apply_corrections(problem, screen_layers(problem), screen_layers).problem


def count_factors(problem):
    return sum(len(effects.scores) for effects in problem.latent_effects.values())


def count_clusters(problem):
    return sum(effects.n_clusters for effects in problem.latent_effects.values())


@pytest.mark.parametrize("violation", ["hidden", "subjects"])
def test_apply_corrections_changes_nothing_by_default(make_problem, violation):
    problem = make_problem(violation, FitConfig())
    corrected = apply_corrections(problem, screen_layers(problem), screen_layers)
    assert corrected.is_unchanged(problem)
    assert corrected.independent_sample_sizes == [600]


def test_apply_corrections_obeys_remove_latent_factors(make_problem):
    enabled = correct_problem(make_problem("hidden", FitConfig(remove_latent_factors=True)))
    assert count_factors(enabled) > 0
    assert enabled.effective_sample_sizes == [600]
    config = replace(ROBUST_CONFIG, remove_latent_factors=False)
    assert count_factors(correct_problem(make_problem("hidden", config))) == 0


def test_apply_corrections_obeys_remove_clusters(make_problem):
    enabled = correct_problem(make_problem("subjects", FitConfig(remove_clusters=True)))
    assert 50 <= count_clusters(enabled) <= 70
    assert enabled.effective_sample_sizes == [600 - count_clusters(enabled)]
    config = replace(ROBUST_CONFIG, remove_clusters=False)
    assert count_clusters(correct_problem(make_problem("subjects", config))) == 0


def test_apply_corrections_obeys_correct_sample_size(make_problem):
    enabled = correct_problem(make_problem("subjects", FitConfig(correct_sample_size=True)))
    assert enabled.effective_sample_sizes[0] < 300
    assert not enabled.latent_effects
    config = replace(ROBUST_CONFIG, remove_clusters=False, correct_sample_size=False)
    assert correct_problem(make_problem("subjects", config)).effective_sample_sizes == [600]


@pytest.mark.parametrize("is_enabled", [True, False])
def test_correct_singular_problem_obeys_correct_sample_size(make_problem, is_enabled):
    problem = make_problem("subjects", FitConfig(correct_sample_size=is_enabled))
    (sample_size,) = correct_singular_problem(
        problem, screen_layers(problem)
    ).effective_sample_sizes
    assert sample_size < 300 if is_enabled else sample_size == 600


def test_apply_corrections_obeys_max_cluster_samples(make_problem):
    assert count_clusters(correct_problem(make_problem("subjects", ROBUST_CONFIG))) > 0
    config = replace(ROBUST_CONFIG, thresholds=Thresholds(max_cluster_samples=599))
    assert count_clusters(correct_problem(make_problem("subjects", config))) == 0


@pytest.mark.parametrize(
    ("violation", "max_shd"),
    [
        (None, 1),
        ("heavy-tails", 6),
        ("wild-rows", 1),
        ("wild-cells", 6),
        ("subjects", 6),
        ("batches", 12),
        ("hidden", 30),
        ("uneven", 6),
    ],
)
def test_fit_is_accurate_under_model_violations(violation, max_shd):
    studies = [simulate_study(violation, seed=seed) for seed in range(300, 303)]
    assert sum(evaluate(study, fit_model(study.data)).shd for study in studies) <= max_shd


@pytest.mark.parametrize(
    ("violation", "n_variables", "n_samples", "max_shd"),
    [
        ("hidden", 30, 600, 15),
        ("batches", 40, 600, 10),
        ("hidden", 60, 200, 60),
        ("subjects", 120, 150, 70),
        ("subjects", 20, 300, 10),
    ],
)
def test_fit_is_accurate_in_small_studies(violation, n_variables, n_samples, max_shd):
    studies = [simulate_study(violation, n_variables, n_samples, seed) for seed in range(3)]
    assert sum(evaluate(study, fit_model(study.data)).shd for study in studies) <= max_shd


def test_fit_applies_no_correction_to_clean_data():
    model = fit_model(simulate("hub-causes", 80, 1000, seed=0).data)
    summary = model.summary_
    assert (summary.set_aside, summary.wild_cells, summary.effective_samples) == ([], 0, 1000)
    assert summary.loadings.shape == (80, 0)
    assert summary.clusters == len(model.graph_.notes) == 0


@settings(max_examples=12)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["wild-rows", "wild-cells", "subjects", "hidden", "uneven"]),
    st.sampled_from([(40, 300), (60, 50)]),
)
def test_fit_is_invariant_to_row_and_column_order(seed, violation, shape):
    data = simulate_study(violation, *shape, seed=seed).data
    shuffled = data.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    assert get_edge_set(fit_model(shuffled)) == get_edge_set(fit_model(data))


@pytest.mark.parametrize("name", ["light_tunnel", "sachs_conditions", "petshop", "syntren1"])
def test_fit_outperforms_directlingam_on_known_graphs(public_data, name):
    data = pd.read_csv(public_data / "known" / f"{name}.csv.gz").select_dtypes("number")
    truth = pd.read_csv(public_data / "known" / f"{name}.edges.csv")
    edges = fit_model(data).edges()
    baseline_edges = RootScreenLiNGAM("directlingam").fit(data).edges()
    assert evaluate(truth, edges).shd < 0.7 * evaluate(truth, baseline_edges).shd
    assert not edges["target"].isin(["red", "green", "blue"]).any()


def test_directlingam_applies_no_corrections():
    data = np.exp(simulate_study("wild-rows", 10, 300, seed=0).data / 2)
    result = analyse(data, method="directlingam", bootstrap=0)
    assert result.summary.set_aside == []
    assert set(result.variables()["scale"]) == {"linear"}


@pytest.mark.parametrize("violation", ["wild-rows", "batches"])
def test_diagnose_uses_the_corrected_table(violation):
    data = simulate_study(violation, seed=1).data
    assert len(fit_model(data).diagnose(data).dependent_errors) <= 2


def test_fit_assessment_reflects_residual_dependence():
    u, v = np.random.default_rng(1).uniform(-1, 1, (2, 3000))
    clean = make_chain(3000)
    assessments = [
        analyse(data, bootstrap=0, edge_model="linear").diagnostics.verdict
        for data in (clean, clean.assign(u=u, v=u**2 + v), clean * (1.2 + u)[:, None] ** 2)
    ]
    assert [assessment.split(":")[0] for assessment in assessments] == [
        "The model fits well",
        "The model fits in part",
        "The model fits poorly",
    ]
