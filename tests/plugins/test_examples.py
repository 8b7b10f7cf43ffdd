"""The example scripts and the example plugin."""

import os
import shutil
import sys
from importlib.util import find_spec

import pytest

from helpers.datasets import run_python
from helpers.paths import PROJECT_ROOT
from rootscreen_plugin import simulate

EXAMPLES = PROJECT_ROOT / "examples"


@pytest.mark.parametrize(
    ("script", "package", "requirement", "expected"),
    [
        ("with_lingam.py", "lingam", "the extra rootscreen[lingam]", "SHD: 0"),
        (
            "with_causal_learn.py",
            "causallearn",
            "the extra rootscreen[causal-learn]",
            "rootscreen SHD: 0",
        ),
        ("with_dowhy.py", "dowhy", "the package dowhy", "microbe on marker: 0.7"),
    ],
)
def test_example_script_prints_expected_result(script, package, requirement, expected):
    if not find_spec(package):
        pytest.skip(f"requires {requirement}")
    assert expected in run_python(EXAMPLES / script)


@pytest.fixture(scope="module")
def plugin_environment(tmp_path_factory):
    """Environment variables under which the example plugin is installed."""
    directory = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(EXAMPLES / "rootscreen-skewness", directory / "source")
    options = ["--no-index", "--no-deps", "--no-build-isolation", "--target", directory / "site"]
    run_python("-m", "pip", "install", *options, source)
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(directory / "site"), *sys.path])}


@pytest.fixture
def skewed_chain(tmp_path):
    """A simulation whose data are also in data.csv."""
    truth = simulate("chain", 4, 5000, weights=(0.8, 0.9), errors="exponential", seed=0)
    truth.data.to_csv(tmp_path / "data.csv", index=False)
    return truth


@pytest.mark.usefixtures("skewed_chain")
def test_example_plugin_on_command_line(plugin_environment, tmp_path):
    arguments = ["fit", tmp_path / "data.csv", "--method", "skewness", "--out", tmp_path / "out"]
    assert "3 edges" in run_python("-m", "rootscreen_plugin", *arguments, env=plugin_environment)


@pytest.mark.parametrize(
    ("host", "extra"),
    [("lingam", "lingam"), ("causallearn.search.FCMBased.lingam", "causal-learn")],
)
def test_example_plugin_in_host(plugin_environment, skewed_chain, tmp_path, host, extra):
    if not find_spec(host.split(".")[0]):
        pytest.skip(f"requires the extra rootscreen[{extra}]")
    script = f"""
import pandas, rootscreen_plugin, {host} as host
rootscreen_plugin.register(only="{extra}")
print(host.DirectLiNGAM(method="skewness").fit(pandas.read_csv("data.csv")).causal_order_)
"""
    output = run_python("-c", script, env=plugin_environment, cwd=tmp_path)
    assert str(skewed_chain.causal_order_) in output
