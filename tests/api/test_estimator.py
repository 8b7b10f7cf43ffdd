import doctest
import os
import pickle
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from helpers.datasets import CHAIN_EDGES, METHODS, get_edge_set, make_chain, run_python
from rootscreen_plugin import RootScreenLiNGAM, RootScreenWarning, evaluate, simulate
from rootscreen_plugin.api import estimator
from rootscreen_plugin.numerics.workers import start_workers


@parametrize_with_checks(
    [RootScreenLiNGAM()],
    expected_failed_checks=lambda _: {
        "check_dtype_object": "a bad cell is a ValueError that names its column"
    },
)
def test_estimator_passes_scikit_learn_checks(estimator, check):
    check(estimator)


def test_estimator_docstring_example():
    assert doctest.testmod(estimator) == (0, 3)


@pytest.mark.parametrize("pruning", [None, "ebic", "adaptive_lasso"])
@pytest.mark.parametrize("method", METHODS)
def test_fit_results_survive_clone_and_pickle(method, pruning):
    model = pickle.loads(
        pickle.dumps(clone(RootScreenLiNGAM(method, pruning=pruning)).fit(make_chain()))
    )
    assert (model.causal_order_, model.roots_) == ([3, 2, 1, 0], [3])
    assert list(model.edges().columns) == ["source", "target", "weight"]
    assert get_edge_set(model) == set(model.to_networkx().edges) == CHAIN_EDGES
    assert model.adjacency_matrix_[2, 3] == pytest.approx(0.8, abs=0.08)


def test_estimate_total_effect_accepts_names_and_indices():
    data = make_chain(20_000)
    model = RootScreenLiNGAM().fit(data)
    effect = model.estimate_total_effect(data, "a", "d")
    assert effect == pytest.approx(0.8**3, abs=0.03)
    assert effect == model.estimate_total_effect(data.to_numpy(), 3, 0)
    assert effect == model.estimate_total_effect(data[list("abcd")], "a", "d")
    with pytest.warns(RootScreenWarning, match="comes before"):
        model.estimate_total_effect(data, "d", "a")
    with pytest.raises(ValueError, match="no variable 'z'"):
        model.estimate_total_effect(data, "z", "a")
    with pytest.raises(ValueError, match="lacks a"):
        model.estimate_total_effect(data.rename(columns={"a": "z"}), 3, 0)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"method": "root"}, "'rootscreen', 'rootscreen-once', 'directlingam'"),
        ({"pruning": "bic"}, "'ebic'"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_fit_rejects_invalid_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        RootScreenLiNGAM(**parameters).fit(make_chain())


def test_edges_raises_before_fit():
    with pytest.raises(NotFittedError):
        RootScreenLiNGAM().edges()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n_variables", "n_samples"), [(60, 3000), (270, 1500)])
def test_fit_is_bitwise_independent_of_n_jobs(method, n_variables, n_samples):
    data = simulate("random", n_variables, n_samples, seed=1).data
    serial, parallel = (RootScreenLiNGAM(method, n_jobs=n_jobs).fit(data) for n_jobs in (1, 3))
    assert serial.causal_order_ == parallel.causal_order_
    np.testing.assert_array_equal(serial.adjacency_matrix_, parallel.adjacency_matrix_)


@given(st.integers(0, 10**6), st.sampled_from(METHODS))
def test_fit_is_invariant_to_column_order_and_units(seed, method):
    rng = np.random.default_rng(seed)
    data = simulate("random", 15, 300, edge_probability=0.3, errors="mixed", seed=seed).data
    transformed = (data * 10.0 ** rng.integers(-50, 50, 15) * rng.choice([-1, 1], 15)).iloc[
        :, rng.permutation(15)
    ]
    model = RootScreenLiNGAM(method, pruning="ebic").fit(data)
    assert get_edge_set(RootScreenLiNGAM(method, pruning="ebic").fit(transformed)) == get_edge_set(
        model
    )
    assert not np.triu(
        model.adjacency_matrix_[np.ix_(model.causal_order_, model.causal_order_)]
    ).any()


def test_fit_in_concurrent_threads_restores_blas_limits():
    truths = [simulate("random", 40, 4000, seed=seed) for seed in range(8)]
    RootScreenLiNGAM().fit(make_chain())
    before = threadpoolctl.threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda truth: RootScreenLiNGAM().fit(truth.data), truths))
    assert [evaluate(*pair).shd for pair in zip(truths, models, strict=True)] == [0] * 8
    assert threadpoolctl.threadpool_info() == before


def test_start_workers_limits_blas_in_any_thread():
    def get_blas_thread_counts():
        with start_workers(1):
            return {
                pool["num_threads"]
                for pool in threadpoolctl.threadpool_info()
                if pool["user_api"] == "blas"
            }

    assert get_blas_thread_counts() == {1}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(get_blas_thread_counts).result() == {1}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fit_after_fork():
    script = """
import multiprocessing
from rootscreen_plugin import *
def compute_shd(seed):
    truth = simulate("random", 50, 5000, seed=seed)
    return evaluate(truth, RootScreenLiNGAM().fit(truth.data)).shd
compute_shd(0)
print("SHDs", multiprocessing.get_context("fork").Pool(2).map(compute_shd, [1, 2]))
"""
    assert "SHDs [0, 0]" in run_python("-c", script)


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_fit_stops_on_sigint():
    script = """
import signal, threading
from rootscreen_plugin import *
signal.signal(signal.SIGINT, signal.default_int_handler)
data = simulate("random", 2000, 5000, root_fraction=1, seed=0).data
model = RootScreenLiNGAM("directlingam").fit(data.iloc[:, :30])
threading.Timer(2, print, ["busy"], {"flush": True}).start()
model.fit(data)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as child:
        try:
            assert child.stdout.readline() == b"busy\n"
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()


@pytest.mark.parametrize("method", METHODS)
def test_fit_peak_memory_is_below_four_tables(method):
    X = simulate("random", 30, 50_000, seed=0).data.to_numpy()
    model = RootScreenLiNGAM(method).fit(X)
    tracemalloc.start()
    model.fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert X.nbytes < peak < 4 * X.nbytes


@pytest.mark.parametrize("n_variables", [5, 60])
def test_plot_keeps_labels_as_text(n_variables):
    data = simulate("hub-causes", n_variables, 1000, seed=0).data.rename(
        columns={"x0": r"$\bad{$ 34:1"}
    )
    ax = RootScreenLiNGAM().fit(data).plot()
    ax.figure.canvas.draw()
    assert {text.get_text() for text in ax.texts} == set(data.columns)


def test_estimate_total_effect_ignores_outlier_rows():
    table = make_chain()
    table.loc[:4, ["a", "b"]] = np.outer(np.linspace(20, 30, 5), [1, -1])
    effect = RootScreenLiNGAM().fit(table).estimate_total_effect(table, "a", "c")
    assert effect == pytest.approx(0.64, abs=0.1)


def test_estimate_total_effect_adjusts_for_latent_factor():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1000, 30))
    X[:, 1] -= 0.5 * X[:, 0]
    X += np.outer(rng.normal(size=1000), np.r_[1, 1.2, rng.uniform(0.8, 1.2, 28)])
    assert RootScreenLiNGAM().fit(X).estimate_total_effect(X, 0, 1) == pytest.approx(-0.5, abs=0.12)


def test_diagnose_accepts_interventions():
    table, mask = make_chain(400), np.zeros((400, 4), bool)
    table.iloc[:50, 0], mask[:50, 0] = np.linspace(-1, 1, 50), True
    model = RootScreenLiNGAM().fit(table, interventions=mask)
    edges = model.diagnose(table, interventions=mask).edges
    assert edges["weight"].tolist() == pytest.approx([0.8] * 3, abs=0.12)
