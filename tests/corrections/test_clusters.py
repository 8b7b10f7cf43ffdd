"""Undeclared clusters of samples."""

import numpy as np
import pandas as pd
import pytest

from helpers.datasets import get_skeleton
from rootscreen_plugin import RootScreenLiNGAM, analyse, simulate, simulate_study


def test_fit_detects_subjects_without_their_ids():
    model = RootScreenLiNGAM().fit(simulate_study("subjects", seed=0).data)
    assert 50 <= model.summary_.clusters <= 70
    assert "repeated subjects" in " ".join(model.graph_.notes)


@pytest.mark.parametrize("seed", range(3))
def test_fit_detects_no_clusters_in_a_dense_graph_with_few_samples(seed):
    data = simulate("random", 100, 150, errors="mixed", seed=seed).data
    assert RootScreenLiNGAM().fit(data).summary_.clusters == 0


@pytest.mark.parametrize("n_doses", [2, 12])
def test_fit_detects_no_clusters_or_factors_for_an_observed_treatment(n_doses):
    rng = np.random.default_rng(0)
    dose = rng.integers(n_doses, size=(300, 1)) * 4 / n_doses
    values = np.hstack([dose, dose + rng.laplace(size=(300, 30))])
    model = RootScreenLiNGAM().fit(values)
    assert model.summary_.clusters == model.summary_.loadings.shape[1] == 0
    assert get_skeleton(model) == {frozenset(("x0", f"x{k}")) for k in range(1, 31)}


def test_fit_detects_subjects_in_fewer_than_ten_variables():
    data = simulate_study("subjects", 9, 300, seed=1).data
    assert RootScreenLiNGAM().fit(data).summary_.clusters > 0


def test_analyse_detects_no_clusters_within_declared_subjects_and_times():
    rng, (subject, day) = np.random.default_rng(0), np.divmod(np.arange(320), 40)
    values = rng.laplace(size=(320, 40)) + 1.5 * rng.normal(size=(40, 40))[day]
    data = pd.DataFrame(values).add_prefix("v")
    assert analyse(data, bootstrap=0).summary.clusters > 0
    declared = data.assign(subject=subject, day=day)
    assert analyse(declared, subject="subject", time="day", bootstrap=0).summary.clusters == 0
