"""`rootscreen simulate`, `evaluate` and `experiment`."""

import pandas as pd
import pytest

from helpers.datasets import METHODS, get_edge_set
from rootscreen_plugin.experiments.charts import list_chart_files


@pytest.mark.parametrize(("name", "n_runs"), [("scores", 1), ("grid", 9), ("scale-free", 6)])
def test_experiment_writes_results_and_charts(cli, tmp_path, name, n_runs):
    cli("experiment", name, "--quick", "--runs", 1, "--out", tmp_path)
    results = pd.read_csv(tmp_path / "results.csv")
    assert results["method"].value_counts().to_dict() == dict.fromkeys(METHODS, n_runs)
    assert {
        "seed",
        "seconds",
        "shd",
        "precision",
        "recall",
        "mse",
        "cut_exact",
        "verified_exact",
    } <= set(results)
    assert results.query("method == 'rootscreen'")["recall"].min() > 0.95
    for file_name in list_chart_files(name):
        assert (tmp_path / file_name).read_bytes().startswith(b"\x89PNG")


def test_simulate_fit_and_evaluate_recover_graph(cli, tmp_path):
    cli("simulate", "--graph", "hub-causes", "-p", 20, "-n", 2000, "--out", tmp_path)
    cli("fit", tmp_path / "data.csv", "--out", tmp_path / "out")
    for estimate in tmp_path / "out", tmp_path / "out" / "edges.csv":
        assert cli("evaluate", tmp_path / "truth.csv", estimate).split()[:2] == ["shd", "0"]
    assert "1 root(s)" in cli("roots", tmp_path / "data.csv")
    cli("simulate", "--graph", tmp_path / "truth.csv", "--out", tmp_path / "again")
    assert get_edge_set(pd.read_csv(tmp_path / "again" / "truth.csv")) == get_edge_set(
        pd.read_csv(tmp_path / "truth.csv")
    )
