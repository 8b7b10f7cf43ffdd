"""Execution of independent jobs on local threads, another joblib backend, or a Dask cluster."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import batched
from queue import Empty, SimpleQueue
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from rootscreen_plugin.core.memory import limit_jobs_by_memory
from rootscreen_plugin.core.messages import build_missing_extra_error
from rootscreen_plugin.numerics.workers import resolve_thread_count

_CONNECT_TIMEOUT_SECONDS = 10
_WORKER_TIMEOUT_SECONDS = 20  # Long enough for a loaded machine to restart dead workers.
_POLL_INTERVAL_SECONDS = 0.5
_CONNECTION_LOST_MESSAGE = "The Dask scheduler was lost, or it cancelled the jobs."
# In samples × variables². A smaller fit is mostly Python code, and threads contend for the GIL.
_MIN_THREADED_TABLE_SIZE = 3e6
# Per process. With this many, waiting for the last job is a small fraction of a batch's time.
_JOBS_PER_BATCH = 8


def choose_job_count(
    n_jobs: int | None, n_samples: int, n_variables: int, uses_sampler: bool = False
) -> int:
    """Return how many resamples of a table of this shape to fit concurrently on this machine.

    `uses_sampler` says that each job draws latent values, which needs more memory.
    """
    uses_threads = getattr(get_active_backend(prefer="threads")[0], "uses_threads", False)
    if n_jobs is None and uses_threads and n_samples * n_variables**2 < _MIN_THREADED_TABLE_SIZE:
        return 1
    return limit_jobs_by_memory(resolve_thread_count(n_jobs), n_samples, n_variables, uses_sampler)


def run_jobs[Result](
    job: Callable[[Any, Any], Result],
    shared: Any,
    items: Sequence[Any],
    n_jobs: int | None,
    client: Any = None,
) -> Iterator[Result]:
    """Yield `job(shared, item)` for each of `items`, in order of completion.

    A Dask `client`, or an enclosing `joblib.parallel_config(backend=...)`, selects the backend.
    """
    backend = get_active_backend(prefer="threads")[0]
    client = client or getattr(backend, "client", None)
    if client is not None:
        worker_timeout = getattr(backend, "wait_for_workers_timeout", _WORKER_TIMEOUT_SECONDS)
        with backend.retrieval_context():  # Inside a Dask task, this frees the worker's thread.
            yield from _run_on_cluster(job, shared, items, client, worker_timeout)
        return
    calls = [joblib.delayed(job)(shared, item) for item in items]
    n_workers = resolve_thread_count(n_jobs)
    options = {"n_jobs": n_workers, "prefer": "threads", "batch_size": 1}
    if backend.supports_return_generator:
        yield from joblib.Parallel(**options, return_as="generator_unordered")(calls)
        return
    with joblib.Parallel(**options) as parallel:
        for batch in batched(calls, _JOBS_PER_BATCH * n_workers):
            yield from parallel(batch)


def _run_on_cluster[Result](
    job: Callable[[Any, Any], Result],
    shared: Any,
    items: Sequence[Any],
    client: Any,
    worker_timeout: float,
) -> Iterator[Result]:
    """Submit jobs to Dask directly. joblib runs them locally if the cluster has one thread."""
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    completed: SimpleQueue[Any] = SimpleQueue()
    pending = set()
    try:
        # As a task result, `shared` is sent once, and the scheduler can restore it if workers die.
        # Scattered data would be lost with them.
        shared_future = client.submit(_Opaque.get_value, _Opaque(shared), pure=False)
        for item in items:
            future = client.submit(_run_job, job, shared_future, _Opaque(item), pure=False)
            future.add_done_callback(completed.put)
            pending.add(future)
        while pending:
            future = _wait_for_future(completed, client, worker_timeout)
            pending.remove(future)
            yield future.result()
    except (CancelledError, CommClosedError) as error:
        raise ConnectionError(_CONNECTION_LOST_MESSAGE) from error
    except KilledWorker as error:
        raise ChildProcessError(
            "Several Dask workers died while running the same job. They may need more memory."
        ) from error
    except Exception:
        _check_scheduler(client)  # A closed client raises several exception types.
        raise
    finally:
        for future in pending:
            future.release()


def _wait_for_future(completed: SimpleQueue[Any], client: Any, worker_timeout: float) -> Any:
    """Return the next completed future.

    Raises TimeoutError after `worker_timeout` seconds without workers, where Dask would block
    indefinitely. A `worker_timeout` of 0 disables this.
    """
    last_worker_time = time.monotonic()
    while True:
        try:
            return completed.get(timeout=_POLL_INTERVAL_SECONDS)
        except Empty:
            _check_scheduler(client)
        if client.nthreads():
            last_worker_time = time.monotonic()
        elif 0 < worker_timeout < time.monotonic() - last_worker_time:
            raise TimeoutError(
                f"The Dask cluster at {client.scheduler.address} has had no workers for "
                f"{worker_timeout:g} seconds. Start a worker, or run without the cluster."
            )


def _check_scheduler(client: Any) -> None:
    if client.status != "running":
        raise ConnectionError(_CONNECTION_LOST_MESSAGE)


class _Opaque:
    """A wrapper that stops Dask from traversing a value for task keys."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def get_value(self) -> Any:
        return self._value


def _run_job[Result](job: Callable[[Any, Any], Result], shared: Any, item: _Opaque) -> Result:
    return job(shared, item.get_value())


@contextmanager
def connect_scheduler(address: str | None) -> Iterator[Any]:
    """Provide a client of the Dask scheduler at `address`, or None if `address` is None."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise build_missing_extra_error("dask") from error
    # Dask logs tracebacks for the failures that `run_jobs` reports in one line.
    for name in "distributed", "distributed.client":
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS)
    except OSError as error:
        raise ConnectionError(
            f"No Dask scheduler responds at {address}. Check the address given to --scheduler."
        ) from error
    with client:
        yield client
