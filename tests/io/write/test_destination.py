"""No command overwrites or removes a user's file."""

import itertools
from pathlib import Path

import pandas as pd
import pytest

from helpers.datasets import make_chain, run_python
from rootscreen_plugin import analyse, load_analysis
from rootscreen_plugin.io.write.destination import (
    MANIFEST_NAME,
    check_output_directory,
    stage_outputs,
)
from rootscreen_plugin.report import html

FIT = ["fit", "table.csv", "--bootstrap", 2, "--out", "."]
SIMULATE = ["simulate", "-p", 4, "-n", 50, "--out", "."]
EXPERIMENT = ["experiment", "scores", "--runs", 1, "--out", "."]


@pytest.fixture(autouse=True)
def enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_chain(100).to_csv("table.csv", index=False)


def read_directory():
    return {file.name: file.read_bytes() for file in Path().iterdir()}


def write_outputs(texts, **options):
    with stage_outputs(Path(), **options) as staging:
        for name, text in texts.items():
            (staging / name).write_text(text)


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        (FIT, "variables.csv", "user content"),
        (FIT, "report.html", "user content"),
        (FIT, "total_effects.csv", "user content"),
        (FIT, "result.json", "{}"),
        (SIMULATE, "data.csv", "user content"),
        (SIMULATE, "truth.csv", "source,target,weight\na,b,1\n"),
        (EXPERIMENT, "scores.png", "user content"),
        (EXPERIMENT, "results.csv", "only,a,heading\n"),
        (EXPERIMENT, "results.csv", ""),
    ],
)
def test_command_fails_early_on_conflicting_file(cli, command, name, text):
    Path(name).write_text(text)
    before = read_directory()
    output = cli(*command, status=1)
    assert output.count("\n") == 1, output
    assert output.startswith(f"Error: {name} ")
    assert read_directory() == before


def test_save_preserves_user_files():
    Path("edges.csv").write_text("user content")
    analysis, before = analyse(make_chain(100), bootstrap=0), read_directory()
    with pytest.raises(FileExistsError, match="edges.csv would be overwritten"):
        analysis.save(".")
    assert read_directory() == before
    Path("edges.csv").rename("bootstrap_edges.csv")
    analysis.save(".")
    assert Path("bootstrap_edges.csv").read_text() == "user content"


def test_save_changes_nothing_on_failure(monkeypatch):
    def raise_disk_full(*_):
        raise OSError("disk full")

    write_outputs({"edges.csv": "earlier"})
    analysis, before = analyse(make_chain(100), bootstrap=0), read_directory()
    monkeypatch.setattr(html, "render_report", raise_disk_full)
    for target in ".", "new":
        with pytest.raises(OSError, match="disk full"):
            analysis.save(target)
    assert read_directory() == before


def test_simulate_and_fit_reuse_output_directory(cli):
    cli(*SIMULATE, "--complication", "batches")
    cli("fit", "data.csv", "--bootstrap", 2, "--out", ".")
    assert list(pd.read_csv("metadata.csv")) == ["sample_id", "batch"]
    assert pd.read_csv("metadata.csv")["sample_id"].equals(pd.read_csv("data.csv")["sample_id"])
    cli(*SIMULATE, "-p", 5)
    cli("fit", "data.csv", "--bootstrap", 0, "--out", ".")
    assert len(load_analysis(".").variables()) == 5
    assert {"metadata.csv", "bootstrap_edges.csv"}.isdisjoint(read_directory())
    assert "is an input" in cli(*FIT, "--metadata", "variables.csv", status=1)


def test_stage_outputs_preserves_modified_output():
    write_outputs({"a": "first", "b": "first", "c": "first"})
    Path("a").write_text("edits")
    with pytest.raises(FileExistsError, match="^a would"):
        write_outputs({"a": "second", "b": "second"})
    assert Path("b").read_text() == "first"
    write_outputs({"b": "second"}, stale_names=["a", "b", "c"])
    assert set(read_directory()) == {"table.csv", MANIFEST_NAME, "a", "b"}


def test_check_output_directory_rejects_symlinks_and_directories():
    write_outputs({"a": "first"})
    Path("a").rename("kept")
    Path("a").symlink_to("kept")
    Path("b").symlink_to("nowhere")
    Path("c").mkdir()
    with pytest.raises(FileExistsError, match="a, b, c would"):
        check_output_directory(Path(), "abc")


def test_stage_outputs_recovers_after_interruption(monkeypatch):
    write_outputs({"a": "first", "b": "first"})
    replace = Path.replace

    def interrupt_at_b(file, target):
        if file.name == "b":
            raise KeyboardInterrupt
        replace(file, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupt_at_b)
        with pytest.raises(KeyboardInterrupt):
            write_outputs({"a": "second", "b": "second"})
    write_outputs({"a": "third", "b": "third"})
    assert Path("a").read_text() == Path("b").read_text() == "third"


def read_outputs():
    return {path.name: path.read_text() for path in Path().glob("[a-c]")}


@pytest.mark.parametrize("failing_call", range(1, 5))
def test_stage_outputs_restores_old_files_if_a_move_fails(monkeypatch, failing_call):
    write_outputs({"a": "first", "b": "first"})
    replace, calls = Path.replace, itertools.count()

    def fail_once(file, target):
        if next(calls) == failing_call:
            raise PermissionError
        replace(file, target)

    monkeypatch.setattr(Path, "replace", fail_once)
    with pytest.raises(PermissionError):
        write_outputs({"a": "second", "b": "second"})
    assert read_outputs() == {"a": "first", "b": "first"}


@pytest.mark.parametrize("last_call", [2, 4])
def test_stage_outputs_finishes_the_save_of_a_killed_process(last_call):
    write_outputs({"a": "first", "b": "first"})
    script = f"""
import itertools, os, pathlib
from rootscreen_plugin.io.write.destination import stage_outputs
replace, calls = pathlib.Path.replace, itertools.count()
pathlib.Path.replace = lambda a, b: os._exit(0) if next(calls) == {last_call} else replace(a, b)
with stage_outputs(pathlib.Path()) as staging:
    for name in "ab":
        (staging / name).write_text("second")
"""
    run_python("-c", script)
    assert len(read_outputs()) == 1  # Never a file of each run.
    write_outputs({"c": "third"})
    assert read_outputs() == {"a": "second", "b": "second", "c": "third"}
    assert not list(Path().glob(".rootscreen-*"))


def test_stage_outputs_keeps_scratch_directory_of_running_process():
    with stage_outputs(Path()) as staging:
        (staging / "a").write_text("outer")
        write_outputs({"b": "inner"})
    assert read_outputs() == {"a": "outer", "b": "inner"}


def test_stage_outputs_without_manifest_replaces_only_identical_bytes():
    Path("a").write_text("first")
    before = read_directory()
    with pytest.raises(FileExistsError, match="^a would"):
        write_outputs({"a": "second"})
    assert read_directory() == before
    write_outputs({"a": "first"})
    assert Path(MANIFEST_NAME).read_text().endswith("  a\n")


def test_simulate_without_manifest_preserves_existing_outputs(cli):
    cli(*SIMULATE)
    Path(MANIFEST_NAME).unlink()
    before = read_directory()
    cli(*SIMULATE, "--seed", 1, status=1)
    assert read_directory() == before
