"""Cache invalidation of compiled kernels, and execution with the JIT disabled."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers.datasets import METHODS, run_python
from rootscreen_plugin.numerics import jit

SOURCES = {
    "__init__": "",
    "jit": Path(jit.__file__).read_text(encoding="utf-8"),
    "constants": "UNITS = 1",
    "records": "from typing import NamedTuple\nclass Pair(NamedTuple):\n first: int\n second: int",
    "leaf": "from toy.jit import compile_inner\n@compile_inner\ndef get_ten(): return 10",
    "branch": "from toy.jit import compile_inner\nfrom toy import leaf\n"
    "@compile_inner\ndef call_leaf(): return leaf.get_ten()",
    "uncompiled": "def get_one(): return 1",
    "by_call": "from toy.jit import compile_inner, compile_kernel\n"
    "from toy.branch import call_leaf\n"
    "@compile_kernel\ndef run_kernel(): return call_branch()\n"
    "@compile_inner\ndef call_branch(): return call_leaf()",
    "by_constant": "from toy.jit import compile_kernel\nfrom toy.constants import UNITS\n"
    "@compile_kernel\ndef run_kernel(): return UNITS",
    "by_record": "from toy.jit import compile_kernel\nfrom toy.records import Pair\n"
    "@compile_kernel\ndef run_kernel(pair): return pair.first",
    "independent": "from toy.jit import compile_kernel\nfrom toy.uncompiled import get_one\n"
    "@compile_kernel\ndef run_kernel(): return 0",
}
PROGRAM = """
from toy import by_call, by_constant, by_record, independent
pair = by_record.Pair(3, 4)
print(by_call.run_kernel(), by_constant.run_kernel(), by_record.run_kernel(pair), end=" ")
print(independent.run_kernel())
print(*(len(module.run_kernel.stats.cache_hits) for module in (by_call, independent)))
"""


@pytest.mark.parametrize("read_only", [False, True])
def test_compile_kernel_recompiles_only_when_a_dependency_changes(tmp_path, read_only):
    package = tmp_path / "toy"
    package.mkdir()
    for name, source in SOURCES.items():
        (package / f"{name}.py").write_text(source + "\n", encoding="utf-8")
    if read_only:
        (package / "__pycache__").touch()  # Unlike permissions, a file also blocks root.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    environment |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}

    def run_program():
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    def edit_module(name, old, new):
        (package / f"{name}.py").write_text(SOURCES[name].replace(old, new) + "\n")

    assert run_program().splitlines() == ["10 1 3 0", "0 0"]
    edit_module("leaf", "10", "20")
    edit_module("constants", "1", "2")
    edit_module("records", "first: int\n second", "second: int\n first")
    edit_module("uncompiled", "1", "2")
    assert run_program().splitlines() == ["20 2 4 0", "0 1"]


def test_kernels_run_with_jit_disabled():
    script = f"""
from rootscreen_plugin import RootScreenLiNGAM, evaluate, screen_roots, simulate
truth = simulate("hub-effects", 5, 400, seed=3)
models = [RootScreenLiNGAM(method).fit(truth.data) for method in {METHODS}]
models[0].diagnose(truth.data)
distances = [evaluate(truth, model).shd for model in models]
print(distances, screen_roots(truth.data).roots == truth.roots_)
"""
    output = run_python("-c", script, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert "[0, 0, 0] True" in output
