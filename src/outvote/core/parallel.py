"""The thread pool: serial kernels from Python threads, safe to nest, fork and interrupt."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_WAKE_SECONDS = 0.2  # on Windows, Ctrl-C is not noticed until a wait ends
_worker = threading.local()  # has `stop` in the pool's threads
_count_cores = cache(joblib.cpu_count)  # heeds affinity and container quotas
_most_threads = ContextVar("most_threads", default=sys.maxsize)


def count_threads(n_jobs: int | None) -> int:
    """None and -1 mean every core, -2 all but one. Inside the pool there is only one."""
    if hasattr(_worker, "stop"):
        return 1
    if n_jobs is None or n_jobs < 0:
        n_jobs = max(1, _count_cores() + 1 + (n_jobs or -1))
    return min(n_jobs, _most_threads.get())


@contextmanager
def at_most(n_jobs: int | None) -> Iterator[None]:
    """Within this block nothing uses more threads, whatever a model's parts were fitted with."""
    token = _most_threads.set(count_threads(n_jobs))
    try:
        yield
    finally:
        _most_threads.reset(token)


def checkpoint() -> None:
    """Leave a long task here if Ctrl-C, or a failure in another task, has made it pointless."""
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise CancelledError


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> list[Result]:
    """`function` of each item, in order. The first failure stops the rest and is raised."""

    def run(item: Item) -> Result:
        checkpoint()
        return function(item)

    items = list(items)
    threads = min(count_threads(n_jobs), len(items))
    if threads <= 1:
        return [run(item) for item in items]
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads, "outvote", lambda: setattr(_worker, "stop", stop))
    try:
        with serial_blas():
            futures = [pool.submit(copy_context().run, run, item) for item in items]
            pending = set(futures)
            while pending:
                finished, pending = wait(pending, _WAKE_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
            return [future.result() for future in futures]
    finally:
        stop.set()
        pool.shutdown(wait=False, cancel_futures=True)


def map_rows(
    function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, size: int, n_jobs: int | None
) -> np.ndarray:
    """`function` of each slice of `size` rows, joined again."""
    slices = (X[start : start + size] for start in range(0, len(X), size))
    return np.concatenate(parallel_map(function, slices, n_jobs))


def rows_per_task(work_per_row: float, work_per_task: float = 2e8) -> int:
    """How many rows make a task of some milliseconds. Work is counted in multiplications."""
    return 64 * int(np.clip(work_per_task / max(work_per_row, 1) // 64, 1, 64))


class _BlasLimit:
    """BLAS's thread count belongs to the process, so the first user sets it and the last resets."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limit: Any = None


_blas = _BlasLimit()
_find_libraries = cache(ThreadpoolController)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _BlasLimit.__init__(_blas))


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread, so that it neither crowds the pool nor changes its rounding."""
    with _blas.lock:
        if not _blas.users:
            _blas.limit = _find_libraries().limit(limits=1, user_api="blas")
        _blas.users += 1
    try:
        yield
    finally:
        with _blas.lock:
            _blas.users -= 1
            if not _blas.users:
                _blas.limit.restore_original_limits()
