"""Memory estimates, and checks that run before the memory is allocated."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Footprint(NamedTuple):
    """The peak memory of a stage in float64 arrays, as benchmarks/memory.py measures it."""

    n_tables: float
    """Arrays of shape (n_samples, n_variables)."""
    n_matrices: float
    """Arrays of shape (n_variables, n_variables), for each group."""

    def compute_bytes(self, n_samples: int, n_variables: int, n_groups: int = 1) -> float:
        """Return the peak for a table of this size."""
        n_rows = self.n_tables * n_samples + self.n_matrices * n_groups * n_variables
        return 8 * n_rows * n_variables


FIT_FOOTPRINT = Footprint(5.5, 5.5)
LATENT_FACTOR_FOOTPRINT = Footprint(3, 8)  # in addition, during the factor search
SAMPLER_FOOTPRINT = Footprint(12, 35)
ANALYSIS_FOOTPRINT = Footprint(6, 4)  # what `analyse` holds beside a fit or the sampler
_REMEDY = "Keep fewer variables or samples, or use a larger machine."
_MAX_UNCHECKED_BYTES = 64e6  # Smaller jobs skip the system calls.
_CGROUP_MEMBERSHIP_FILE, _CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def get_available_bytes() -> int:
    """Return the minimum that the machine, the container and the process limits allow."""
    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    if psutil.LINUX:
        limits += [limit - used.rss for limit in _read_cgroup_limits()]
        for kind, n_bytes in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                limits.append(limit - n_bytes)
    return max(0, int(min(limits)))


def _read_cgroup_limits() -> Iterator[int]:
    """Yield the memory limits of the process's control group and of its ancestors.

    A container may see its own group as the root, with no intermediate directories.
    """
    with suppress(OSError):  # A kernel without control groups.
        for line in _CGROUP_MEMBERSHIP_FILE.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers:  # Version 2 has one tree for all of them.
                tree, name = _CGROUP_ROOT, "memory.max"
            elif "memory" in controllers.split(","):
                tree, name = _CGROUP_ROOT / controllers, "memory.limit_in_bytes"
            else:
                continue
            leaf = Path(path.lstrip("/"))
            for group in leaf, *leaf.parents:
                with suppress(OSError, ValueError):  # No such file, or it says "max".
                    yield int((tree / group / name).read_text())


def require_memory(required_bytes: float, job: str, remedy: str) -> None:
    """Raise MemoryError if `required_bytes` are not available for the `job`."""
    if required_bytes > _MAX_UNCHECKED_BYTES and required_bytes > (
        available := get_available_bytes()
    ):
        raise MemoryError(
            f"{job} needs about {required_bytes / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is available. {remedy}"
        )


def require_fit_memory(
    n_samples: int,
    n_variables: int,
    stages: Sequence[Footprint] = (FIT_FOOTPRINT,),
    n_groups: int = 1,
) -> None:
    """Raise MemoryError if the `stages` of a fit of this size exceed the available memory."""
    required_bytes = sum(stage.compute_bytes(n_samples, n_variables, n_groups) for stage in stages)
    job = f"A table of {n_samples:,} samples and {n_variables:,} variables"
    require_memory(required_bytes, job, _REMEDY)


def limit_jobs_by_memory(n_jobs: int, n_samples: int, n_variables: int, draws: bool = False) -> int:
    """Reduce `n_jobs` to the number of concurrent fits that the memory allows."""
    bytes_per_job = sum(
        stage.compute_bytes(n_samples, n_variables)
        for stage in ([SAMPLER_FOOTPRINT] if draws else [FIT_FOOTPRINT, LATENT_FACTOR_FOOTPRINT])
    )
    if n_jobs * bytes_per_job <= _MAX_UNCHECKED_BYTES:
        return n_jobs
    return max(1, min(n_jobs, int(get_available_bytes() / bytes_per_job)))
