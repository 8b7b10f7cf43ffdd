import numpy as np
import pytest

from helpers.datasets import get_skeleton
from helpers.designs import make_series, make_study
from helpers.observations import draw_mask, fit_once, make_pairs
from rootscreen_plugin import analyse, draw_reads


@pytest.mark.parametrize(("n_subjects", "n_visits"), [(1, 600), (15, 40), (1500, 5)])
def test_lags_with_gaps_irregular_times_and_shuffled_rows(n_subjects, n_visits):
    table = make_series(n_subjects, n_visits).sample(frac=0.9, random_state=0)
    table["day"] = 7 * table["day"] + np.random.default_rng(0).integers(-1, 2, len(table))
    edges = analyse(table, subject="subject", time="day", lags=1).edges()
    actual = edges.set_index(["source", "target", "lag"])["weight"].to_dict()
    expected = {("a", "a", 1): 0.5, ("a", "b", 1): 0.6, ("b", "c", 0): 0.7}
    assert actual == pytest.approx(expected, abs=0.12)
    assert edges["directed"].all()


@pytest.mark.parametrize(("n_variables", "n_samples"), [(28, 200), (12, 100), (40, 300)])
def test_nickell_correction_does_not_diverge(n_variables, n_samples):
    truth, table = make_study("subjects", n_variables, n_samples)
    edges = analyse(table, lags=1, bootstrap=4).edges()
    assert edges["weight"].abs().max() < 2
    false_edges = get_skeleton(edges.query("source != target")) - get_skeleton(truth.graph_.edges())
    assert len(false_edges) <= 3


def test_lags_allow_directlingam_resamples_with_few_degrees_of_freedom():
    table = make_study("subjects", 14, 80)[1]
    table["subject"], table["time"] = np.divmod(np.arange(80), 5)
    result = analyse(table, subject="subject", lags=1, method="directlingam", bootstrap=4)
    assert len(result.bootstrap.resamples) == 4


def make_lagged_pairs():
    """Return 12 series of 30 visits in row order, with v0[t-1] -> v1 and v2[t-1] -> v3."""
    table = make_pairs(360, 20, weight=0)
    table.iloc[1:, [1, 3]] += 0.9 * table.iloc[:-1, [0, 2]].to_numpy()
    return table, np.arange(360) // 30


@pytest.mark.parametrize("loss", ["missing cells", "dropped rows", "shallow samples"])
def test_lagged_weights_are_unbiased_by_missing_data(loss):
    table, subjects = make_lagged_pairs()
    is_lost = draw_mask(table, 0.2)
    if loss == "missing cells":
        table, options = table.mask(is_lost), {}
    elif loss == "dropped rows":
        table, options = table.assign(v19=table["v19"].mask(is_lost[:, 0])), {"drop_missing": True}
    else:
        table, options = draw_reads(table, seed=0), {"counts": True}
        table[is_lost[:, 0]] = draw_reads(make_lagged_pairs()[0], (30, 300), seed=0)[is_lost[:, 0]]
    result = fit_once(table.assign(subject=subjects), subject="subject", lags=1, **options)
    actual = result.edges().set_index(["source", "target", "lag"])["weight"].to_dict()
    assert actual == pytest.approx({("v0", "v1", 1): 0.9, ("v2", "v3", 1): 0.9}, abs=0.13)
