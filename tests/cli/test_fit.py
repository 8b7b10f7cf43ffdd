"""`rootscreen fit`."""

import pandas as pd
import pytest

from helpers.datasets import get_edge_set, make_chain


def test_fit_prints_notes_then_summary(cli, tmp_path):
    data = pd.concat(
        [make_chain(300).assign(arm="ill"), make_chain(300, seed=1).assign(arm="well")]
    )
    data.to_csv(tmp_path / "data.csv", index=False)
    arguments = ["fit", tmp_path / "data.csv", "--group", "arm", "--out", tmp_path]
    assert cli(*arguments, "--bootstrap", -1, status=1).startswith("Read 600 samples")
    output = cli(*arguments)
    assert output.count("Read 600 samples") == 1
    assert "Group 'well': 3 edges among 4 variables, 3 of them directed.\nEstimated" in output
    assert output.count("The model fits") == 2
    assert "0 edges differ" in output
    assert output.index("0 edges differ") < output.index(f"See {tmp_path / 'report.html'}")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("missing.csv", ["--drop-missing"], "missing values in b (45)"),
        ("valid.csv", ["--method", "best"], "Valid values: 'rootscreen'"),
        ("valid.csv", ["--counts"], "Negative values"),
        ("valid.csv", ["--bootstrap", "-4"], "number of resamples"),
        ("valid.csv", ["--out", "valid.csv"], "is a file"),
        ("variables.csv", ["--out", "."], "would be overwritten"),
    ],
)
def test_fit_error_prints_one_line_and_writes_nothing(
    cli, tmp_path, monkeypatch, table, options, message
):
    monkeypatch.chdir(tmp_path)
    data = make_chain(50)
    for name in "valid.csv", "variables.csv":
        data.to_csv(name, index=False)
    data.assign(b=data["b"].shift(45)).to_csv("missing.csv", index=False)
    last_line = cli("fit", table, "--out", "out", *options, status=1).splitlines()[-1]
    assert last_line.startswith("Error: ")
    assert message in last_line
    assert len(list(tmp_path.iterdir())) == 3


def test_fit_finds_known_edge_in_sachs(cli, public_data, tmp_path):
    cli("fit", public_data / "sachs.tsv", "--bootstrap", 0, "--out", tmp_path)
    assert get_edge_set(pd.read_csv(tmp_path / "edges.csv")) & {("raf", "mek"), ("mek", "raf")}
