"""Latent factors, and their distinction from observed hubs."""

import numpy as np
import pandas as pd
import pytest

from rootscreen_plugin import (
    RootScreenLiNGAM,
    analyse,
    evaluate,
    load_analysis,
    simulate,
    simulate_study,
)


def test_analyse_reports_and_saves_factor_loadings_and_scores(tmp_path):
    truth, rng = simulate_study(seed=2), np.random.default_rng(0)
    cohort, shift = rng.integers(2, size=600), rng.normal(0, 1.5, 60)
    result = analyse(truth.data + np.outer(cohort, shift), bootstrap=0)
    assert evaluate(truth, result).shd <= 2
    result.save(tmp_path)
    direct_effects = (shift - truth.adjacency_matrix_ @ shift) / np.sqrt(1 + shift**2 / 4)
    for summary in result.summary, load_analysis(tmp_path).summary:
        assert abs(np.corrcoef(summary.scores["factor1"], cohort)[0, 1]) > 0.95
        assert abs(np.corrcoef(summary.loadings["factor1"], direct_effects)[0, 1]) > 0.95


@pytest.mark.parametrize(("n_variables", "n_samples"), [(40, 500), (300, 200)])
def test_fit_detects_no_factor_for_an_observed_hub(n_variables, n_samples):
    star = pd.DataFrame({"source": "x0", "target": [f"x{k}" for k in range(1, n_variables)]})
    truth = simulate(star, n_samples=n_samples, errors="mixed", seed=0)
    model = RootScreenLiNGAM().fit(truth.data)
    assert model.summary_.loadings.shape[1] == 0
    assert evaluate(truth, model).f1 > 0.9


@pytest.mark.parametrize(("factor_weight", "hub_weight"), [(1, 0), (0, 1)])
def test_dominant_component_is_a_factor_unless_a_variable_represents_it(factor_weight, hub_weight):
    rng = np.random.default_rng(0)
    values, loadings = rng.laplace(size=(500, 100)), rng.uniform(0.5, 1, 99)
    common = factor_weight * rng.laplace(size=500) + hub_weight * values[:, 0]
    values[:, 1:] += np.outer(common, loadings)
    model = RootScreenLiNGAM().fit(values)
    assert model.summary_.loadings.shape[1] == factor_weight
    assert model.edges()["source"].tolist() == ["x0"] * 99 * hub_weight
