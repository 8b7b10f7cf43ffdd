"""The thread pool of one fit, and matrix products that use it.

numba's thread pools can abort the process after a fork or under concurrent callers, so each fit
owns Python threads that run GIL-free kernels. Meanwhile BLAS is limited to one thread: its idle
threads busy-wait on the same cores, and its rounding would depend on the thread count.
"""

import math
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import combinations_with_replacement
from numbers import Integral
from typing import Any

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from rootscreen_plugin.core.arrays import Floats, Indices

# An operation is one element of one pass over a vector, and takes a fraction of a nanosecond.
MIN_OPERATIONS_PER_THREAD = 400_000  # about 0.1 ms, twice the cost of waking a thread
MAX_OPERATIONS_PER_BATCH = 400_000_000  # about 0.1 s
ENTROPY_OPERATION_COUNT = 2  # per sample of one negentropy
_MULTIPLY_ADDS_PER_OPERATION = 8  # in BLAS
# Matrix products are split into tiles that fit the L2 cache. The tile size does not depend on the
# thread count, so neither does the rounding.
_ROWS_PER_TILE, _SAMPLES_PER_TILE = 256, 1024
_SAMPLES_PER_GRAM_TILE = 2560  # for a Gram matrix with too few rows to split
# The rows² × samples above which such a matrix has enough operations for two threads.
_MIN_PARALLEL_GRAM_SIZE = 4 * _MULTIPLY_ADDS_PER_OPERATION * MIN_OPERATIONS_PER_THREAD
# With more items per thread, assigning them by value modulo the thread count balances the load.
_MAX_ROUND_ROBIN_ITEMS = 24

_count_cores = cache(joblib.cpu_count)


def resolve_thread_count(n_jobs: int | None) -> int:
    """Convert `n_jobs` to a thread count. None is all cores; negative values are as in joblib."""
    if n_jobs is None:
        return int(_count_cores())
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be a non-zero integer, got {n_jobs!r}. Use None or -1 for all cores."
        )
    return int(n_jobs if n_jobs > 0 else max(1, _count_cores() + 1 + n_jobs))


@cache
def _get_blas_controller() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _limit_blas_threads() -> Any:
    return _get_blas_controller().limit(limits=1)


def _run_in_temporary_thread(function: Callable[[], Any]) -> Any:
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


class _ProcessBlasLimit:
    """A reference-counted limit of one thread, for a BLAS whose limit is process-wide.

    The first fit to start sets it, and the last to finish restores it. threadpoolctl ignores other
    threads while the thread that set a limit is alive, so a temporary thread does both.
    """

    def __init__(self) -> None:
        self.reset_state()

    def reset_state(self) -> None:
        self._lock = threading.Lock()
        self._fit_count = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._fit_count == 0:
                self._limiter = _run_in_temporary_thread(_limit_blas_threads)
            self._fit_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._fit_count -= 1
            if self._fit_count == 0:
                _run_in_temporary_thread(self._limiter.restore_original_limits)


_process_blas_limit = _ProcessBlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_process_blas_limit.reset_state)


class Workers:
    """A thread pool for independent items. No result depends on which thread computes it."""

    def __init__(self, n_threads: int, pool: ThreadPoolExecutor) -> None:
        self._n_threads = n_threads
        self._pool = pool

    def run_chunks(
        self, task: Callable[[Indices], object], items: Indices, operation_count: float
    ) -> None:
        """Call `task` once per thread on a chunk of `items`. `operation_count` is their total.

        While there are many items, each goes to the same thread in every call, so that its data
        stays in that core's cache.
        """
        n_chunks = min(
            self._n_threads, len(items), int(operation_count / MIN_OPERATIONS_PER_THREAD)
        )
        if n_chunks <= 1:
            task(items)
            return
        assign_by_value = len(items) > _MAX_ROUND_ROBIN_ITEMS * n_chunks
        chunk_ids = (items if assign_by_value else np.arange(len(items))) % n_chunks
        futures = [self._pool.submit(task, items[chunk_ids == k]) for k in range(1, n_chunks)]
        task(items[chunk_ids == 0])
        for future in futures:
            future.result()

    def run_batches(
        self, task: Callable[[Indices], object], items: Indices, operations_per_item: float
    ) -> None:
        """Call `run_chunks` on batches short enough for Ctrl-C to take effect between them."""
        size = max(self._n_threads, int(MAX_OPERATIONS_PER_BATCH / max(operations_per_item, 1)))
        for start in range(0, len(items), size):
            batch = items[start : start + size]
            self.run_chunks(task, batch, operations_per_item * len(batch))

    def run_each[Item](
        self, task: Callable[[Item], object], items: Sequence[Item], operations_per_item: float
    ) -> None:
        """Call `task` on each of `items`, distributed as in `run_batches`."""
        self.run_batches(
            lambda chunk: [task(items[k]) for k in chunk.tolist()],
            np.arange(len(items)),
            operations_per_item,
        )

    def multiply_matrices(self, left: Floats, right: Floats) -> Floats:
        """Compute left @ right, in tiles of the columns of `right`."""
        product = np.empty((len(left), right.shape[1]))
        self.run_each(
            lambda span: np.matmul(left, right[:, span], out=product[:, span]),
            _split_range(right.shape[1], _SAMPLES_PER_TILE),
            left.size * _SAMPLES_PER_TILE / _MULTIPLY_ADDS_PER_OPERATION,
        )
        return product

    def project_out(self, basis: Floats, rows: Floats) -> Floats:
        """Regress a standardised, uncorrelated `basis` out of `rows` in place.

        Returns the slopes, indexed [row, basis vector].
        """
        n_samples = rows.shape[1]
        slopes = np.empty((len(rows), len(basis)))
        tiles = _split_range(len(rows), _ROWS_PER_TILE // 2, even_count=True)

        def project_tile(tile: slice) -> None:
            slopes[tile] = rows[tile] @ basis.T / n_samples
            for span in _split_range(n_samples, _SAMPLES_PER_TILE):
                rows[tile, span] -= slopes[tile] @ basis[:, span]

        self.run_each(
            project_tile, tiles, 2 * basis.size * tiles[0].stop / _MULTIPLY_ADDS_PER_OPERATION
        )
        return slopes

    def compute_gram(self, rows: Floats) -> Floats:
        """Compute rows @ rows.T / n_samples: the correlations, if the rows are standardised."""
        n_rows, n_samples = rows.shape
        if n_rows <= _ROWS_PER_TILE:
            return self._compute_gram_by_samples(rows)
        gram = np.empty((n_rows, n_rows))

        def compute_tile(tile: tuple[slice, slice]) -> None:
            a, b = tile
            gram[a, b] = rows[a] @ rows[b].T / n_samples
            gram[b, a] = gram[a, b].T

        self.run_each(
            compute_tile,
            list(combinations_with_replacement(_split_range(n_rows, _ROWS_PER_TILE), 2)),
            n_samples * _ROWS_PER_TILE**2 / _MULTIPLY_ADDS_PER_OPERATION,
        )
        return gram

    def _compute_gram_by_samples(self, rows: Floats) -> Floats:
        n_rows, n_samples = rows.shape
        is_parallel = n_rows**2 * n_samples > _MIN_PARALLEL_GRAM_SIZE
        spans = _split_range(n_samples, _SAMPLES_PER_GRAM_TILE, even_count=is_parallel)
        partial_sums = np.empty((len(spans), n_rows, n_rows))
        self.run_each(
            lambda k: np.matmul(rows[:, spans[k]], rows[:, spans[k]].T, out=partial_sums[k]),
            range(len(spans)),
            n_rows**2 * spans[0].stop / 2 / _MULTIPLY_ADDS_PER_OPERATION,
        )
        return np.asarray(partial_sums.sum(axis=0) / n_samples)


def _split_range(length: int, max_size: int, *, even_count: bool = False) -> list[slice]:
    """Split range(length) into equal slices. An `even_count` balances two threads."""
    step = 2 if even_count else 1
    n_slices = max(math.ceil(length / max_size / step), 1) * step
    return [slice(length * k // n_slices, length * (k + 1) // n_slices) for k in range(n_slices)]


@contextmanager
def start_workers(n_jobs: int | None) -> Iterator[Workers]:
    """Provide a thread pool for the duration of the context. Threads start on demand."""
    n_threads = resolve_thread_count(n_jobs)
    pool = ThreadPoolExecutor(max(1, n_threads - 1), "rootscreen", initializer=_limit_blas_threads)
    # Some builds of BLAS have a limit per thread.
    with _process_blas_limit, _limit_blas_threads(), pool:
        yield Workers(n_threads, pool)
