import numpy as np
import pandas as pd
import pytest

from helpers.datasets import METHODS, get_edge_set, make_chain
from rootscreen_plugin import RootScreenLiNGAM, largest_jump, screen_roots, simulate

ONE_ROOT = [(3, 0, 3), (3, 2, 6), (0, 1, 3), (2, 1, 2), (0, 5, 4), (0, 4, 8), (2, 4, -1)]
THREE_ROOTS = [(1, 0, 3), (2, 0, 4), (0, 3, 6), (4, 3, 4)]


def simulate_example(edges, n_samples, seed):
    frame = pd.DataFrame(
        [(f"x{a}", f"x{b}", w) for a, b, w in edges], columns=["source", "target", "weight"]
    )
    error_std = pd.Series(12**-0.5, sorted({*frame["source"], *frame["target"]}))
    data = simulate(frame, n_samples=n_samples, error_sd=error_std, seed=seed).data
    return data[error_std.index], get_edge_set(frame)


@pytest.mark.parametrize(
    ("edges", "n_samples", "roots"), [(ONE_ROOT, 1000, [3]), (THREE_ROOTS, 10_000, [1, 2, 4])]
)
def test_screen_roots_on_published_examples(edges, n_samples, roots):
    wrong_graph_count = 0
    for seed in range(50):
        data, truth = simulate_example(edges, n_samples, seed)
        model = RootScreenLiNGAM().fit(data)
        assert screen_roots(data).roots == roots
        assert get_edge_set(model) >= truth
        wrong_graph_count += get_edge_set(model) != truth
    assert wrong_graph_count <= 1


@pytest.mark.parametrize("method", METHODS)
def test_estimator_finds_three_roots(method):
    data, truth = simulate_example(THREE_ROOTS, 10_000, 0)
    model = RootScreenLiNGAM(method).fit(data)
    assert (model.roots_, get_edge_set(model)) == ([1, 2, 4], truth)


def test_screen_roots_reports_rejected_variables():
    screening = screen_roots(simulate_example(ONE_ROOT, 1000, 0)[0])
    assert screening.scores[3] == 0
    assert screening.proposed == largest_jump(screening.scores)
    assert screening.rejected == sorted(set(screening.proposed) - {3}) != []
    assert screening.cut == screening.scores[screening.proposed].max()
    assert screening.plot().get_legend() is not None


@pytest.mark.parametrize(
    ("n_variables", "root_fraction"), [(100, 0.1), (100, 0.2), (100, 0.3), (300, 0.1)]
)
def test_screen_roots_finds_true_roots_on_grid(n_variables, root_fraction):
    truth = simulate("random", n_variables, 10_000, root_fraction=root_fraction, seed=n_variables)
    assert screen_roots(truth.data).roots == truth.roots_


def test_screen_roots_rejects_false_roots_of_small_samples():
    n_false_proposed = n_false_verified = 0
    for seed in range(10):
        truth = simulate("hub-effects", 100, 300, errors="t5", seed=seed)
        screening = screen_roots(truth.data)
        n_false_proposed += len(set(screening.proposed) - set(truth.roots_))
        n_false_verified += len(set(screening.roots) - set(truth.roots_))
    assert n_false_verified <= 12 < n_false_proposed / 7


def test_screen_roots_rejects_descendant_with_cancelling_paths():
    edges = [(0, 1, 1), (1, 2, 1), (0, 2, -1), (2, 3, 1), (1, 4, 1)]
    for seed in range(10):
        assert screen_roots(simulate_example(edges, 2000, seed)[0]).roots == [0]


@pytest.mark.parametrize("seed", [3, 11])
def test_screen_roots_rejects_descendant_that_passes_pairwise_tests(seed):
    truth = simulate("hub-causes", 500, 2000, seed=seed)
    assert screen_roots(truth.data).roots == truth.roots_


def test_screen_roots_accepts_all_independent_columns():
    assert screen_roots(np.random.default_rng(0).uniform(size=(1000, 20))).roots == list(range(20))


def test_screen_roots_with_two_columns():
    assert screen_roots(make_chain()[["b", "a"]]).roots == [1]


@pytest.mark.parametrize(("n_variables", "seed"), [(100, 1009), (100, 1013), (500, 1010)])
def test_screen_roots_rejects_nearly_determined_descendant(n_variables, seed):
    truth = simulate("hub-causes", n_variables, 2000, seed=seed)
    assert screen_roots(truth.data).roots == truth.roots_
