"""Bootstrap results and failures on joblib backends and local Dask clusters."""

import os
import signal
import subprocess
import sys
import time

import joblib
import numpy as np
import pandas as pd
import pytest

from rootscreen_plugin import RootScreenLiNGAM, simulate
from rootscreen_plugin.core.validation import convert_to_table
from rootscreen_plugin.inference.bootstrap import bootstrap_graphs, draw_seeds
from rootscreen_plugin.numerics import parallel
from rootscreen_plugin.plugins.plan import build_fit_plan

DATA = simulate("random", 10, 120, edge_probability=0.4, weights=(0.2, 0.8), seed=0).data


def bootstrap_matrices(n_resamples=12, client=None, n_jobs=None):
    model = RootScreenLiNGAM(random_state=5, n_jobs=n_jobs)
    return model.bootstrap(DATA, n_resamples, client=client).adjacency_matrices_


def assert_matrices_close(actual, expected):
    """Allow for rounding differences between newly compiled and cached kernels."""
    np.testing.assert_allclose(actual, expected, rtol=1e-10)


def start_local_cluster(n_workers, *, processes):
    distributed = pytest.importorskip("distributed", reason="requires the dask extra")
    return distributed.LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        processes=processes,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
    )


@pytest.fixture(scope="module")
def client():
    with start_local_cluster(2, processes=True) as cluster, cluster.get_client() as client:
        yield client


def count_executed_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("backend", ["multiprocessing", "loky", "sequential"])
def test_run_jobs_result_is_independent_of_joblib_backend(backend):
    with joblib.parallel_config(backend=backend, max_nbytes=0):  # Arrays become read-only memmaps.
        actual = bootstrap_matrices(20, n_jobs=2)
    assert_matrices_close(actual, bootstrap_matrices(20))


def test_run_jobs_uses_single_threaded_cluster():
    with start_local_cluster(1, processes=False) as cluster, cluster.get_client() as client:
        assert_matrices_close(bootstrap_matrices(client=client), bootstrap_matrices())
        assert count_executed_tasks(client) >= 12
        with joblib.parallel_config(backend="dask"):
            (nested,) = joblib.Parallel()([joblib.delayed(bootstrap_matrices)()])
        assert_matrices_close(nested, bootstrap_matrices())


def test_run_jobs_times_out_without_workers(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_WORKER_TIMEOUT_SECONDS", 0.1)
    DATA.to_csv(tmp_path / "data.csv", index=False)
    with start_local_cluster(0, processes=False) as cluster:
        options = ["--scheduler", cluster.scheduler_address, "--out", tmp_path / "out"]
        assert "no workers" in cli("fit", tmp_path / "data.csv", *options, status=1).split("\n")[-2]
    assert not (tmp_path / "out").exists()


def test_run_jobs_reports_lost_scheduler_in_one_line(tmp_path):
    with start_local_cluster(0, processes=False) as cluster:
        options = ["--scheduler", cluster.scheduler_address, "--out", tmp_path]
        process = subprocess.Popen(
            [sys.executable, "-m", "rootscreen_plugin", "experiment", "scores", *options],
            stderr=subprocess.PIPE,
            text=True,
        )
        while not cluster.scheduler.tasks and process.poll() is None:
            time.sleep(0.05)
    stderr = process.communicate(timeout=60)[1]
    assert stderr == "Error: The Dask scheduler was lost, or it cancelled the jobs.\n"
    assert process.returncode == 1


def test_run_jobs_cluster_result_matches_local(client):
    initial_task_count = count_executed_tasks(client)
    assert_matrices_close(bootstrap_matrices(client=client), bootstrap_matrices())
    with joblib.parallel_config(backend="dask", client=client):
        remote = bootstrap_matrices()
    assert_matrices_close(remote, bootstrap_matrices())
    assert count_executed_tasks(client) - initial_task_count >= 24


def test_run_jobs_sends_shared_data_once(client):
    table = convert_to_table(simulate("chain", 5, 40_000, seed=0).data)
    cloudpickle = pytest.importorskip("cloudpickle", reason="requires the dask extra")
    sizes = []
    submit = client._graph_to_futures

    def record_graph_size(graph, *args, **kwargs):
        sizes.append(len(cloudpickle.dumps(graph)))
        return submit(graph, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "_graph_to_futures", record_graph_size)
        bootstrap_graphs([table], build_fit_plan(table.names), draw_seeds(8, 0), client=client)
    assert len(sizes) == 9
    assert table.values.nbytes < sum(sizes) < 1.5 * table.values.nbytes


@pytest.mark.parametrize("n_killed", [1, 2])
def test_run_jobs_recovers_from_killed_workers(client, n_killed):
    client.wait_for_workers(2)
    worker_pids = list(client.run(os.getpid).values())[:n_killed]

    def kill_workers(stage, n_completed, n_total):
        while n_completed == 5 and worker_pids:
            os.kill(worker_pids.pop(), signal.SIGKILL)

    table = convert_to_table(DATA)
    (result,) = bootstrap_graphs(
        [table], build_fit_plan(table.names), draw_seeds(60, 5), None, client, kill_workers
    )
    assert not worker_pids
    assert_matrices_close(result.adjacency_matrices_, bootstrap_matrices(60))


def test_scheduler_option_output_matches_local(client, cli, tmp_path):
    client.wait_for_workers(2)
    DATA.to_csv(tmp_path / "data.csv", index=False)
    for name, options in ("local", []), ("remote", ["--scheduler", client.scheduler.address]):
        cli("fit", tmp_path / "data.csv", "--bootstrap", 6, "--out", tmp_path / name, *options)
        cli("experiment", "scores", "--runs", 2, "--out", tmp_path / name, *options)
    for file in "edges.csv", "results.csv":
        local, remote = (
            pd.read_csv(tmp_path / name / file).drop(columns="seconds", errors="ignore")
            for name in ("local", "remote")
        )
        pd.testing.assert_frame_equal(local, remote)
