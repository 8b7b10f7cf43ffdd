"""Memory limits, on a control group tree that the tests create."""

import psutil
import pytest

from rootscreen_plugin import analyse, simulate
from rootscreen_plugin.core import memory

pytestmark = pytest.mark.skipif(not psutil.LINUX, reason="needs Linux")


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/slurm/job/step", "slurm/job/step/memory.max"),
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("0::/docker/unseen", "memory.max"),
        ("3:cpu:/\n4:memory:/slurm/job\n0::/", "memory/slurm/job/memory.limit_in_bytes"),
    ],
)
def test_require_memory_obeys_ancestor_cgroups(tmp_path, monkeypatch, membership, file):
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "_CGROUP_MEMBERSHIP_FILE", tmp_path / "cgroup")
    (tmp_path / "cgroup").write_text(membership)
    for name, limit in ("slurm/memory.max", "max"), ("other/memory.max", "1"), (file, "max"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(limit)
    memory.require_memory(1e8, "This", "")
    (tmp_path / file).write_text(f"{psutil.Process().memory_info().rss + 10**7}\n")
    with pytest.raises(MemoryError, match="0.1 GB of memory, and 0.0 GB"):
        memory.require_memory(1e8, "This", "")


def test_limit_jobs_by_memory_reduces_jobs(monkeypatch):
    job_bytes = memory.SAMPLER_FOOTPRINT.compute_bytes(1000, 1000)
    for available, expected in (100 * job_bytes, 8), (3.5 * job_bytes, 3), (job_bytes / 2, 1):
        monkeypatch.setattr(memory, "get_available_bytes", lambda available=available: available)
        assert memory.limit_jobs_by_memory(8, 1000, 1000, draws=True) == expected


def test_analyse_counts_lags_in_memory_estimate(monkeypatch):
    table = simulate("chain", 200, 300, seed=0).data
    monkeypatch.setattr(memory, "get_available_bytes", lambda: 1e8)
    with pytest.raises(MemoryError, match="300 samples and 1,200 variables needs about"):
        analyse(table, lags=5)
