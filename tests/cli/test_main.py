"""Behaviour common to all commands."""

from click.testing import CliRunner

from helpers.datasets import make_chain, run_python
from rootscreen_plugin.cli.main import main


def test_standard_output_is_utf_8_in_any_locale(tmp_path):
    make_chain().rename(columns={"a": "β"}).to_csv(tmp_path / "data.csv", index=False)
    result = CliRunner(charset="cp1252").invoke(main, ["roots", str(tmp_path / "data.csv")])
    assert "\nβ,".encode() in result.stdout_bytes


def test_help_does_not_import_numpy():
    script = """
import sys
from rootscreen_plugin.cli.main import main
main(["fit", "--help"], standalone_mode=False)
print("numpy" in sys.modules)
"""
    assert run_python("-c", script).endswith("False\n")
