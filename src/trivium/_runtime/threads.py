"""Threads over blocks. Numba's `parallel=True` is unsafe under fork and concurrent callers; this is not."""

import numbers
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

_MOST_THREADS = 256
_PACE_SECONDS = 0.01

_sharing_cores = ContextVar("sharing_cores", default=False)


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="trivium")  # threads start on demand


_pool: ThreadPoolExecutor
_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)  # a child has the pool's books but none of its threads


@contextmanager
def one_thread_by_default() -> Iterator[None]:
    """For a thread that is one of many at work: inside, `n_jobs=None` starts no more."""
    token = _sharing_cores.set(True)
    try:
        yield
    finally:
        _sharing_cores.reset(token)


def start_on_thread[Result](work: Callable[[], Result]) -> Future[Result] | None:
    """None once the main thread has ended: Python then closes the pool, though other threads may still call us."""
    try:
        return _pool.submit(work)
    except RuntimeError as error:
        if "shutdown" not in str(error):
            raise
        return None


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for; -1 is every core, -2 all but one.

    None is every core that the process may use, held to OMP_NUM_THREADS, which joblib and Dask
    set in their workers so that nested work does not oversubscribe the machine.
    """
    if n_jobs is not None and (not isinstance(n_jobs, (int, numbers.Integral)) or n_jobs == 0):
        raise ValueError(f"Invalid number of workers {n_jobs!r}: it must be a non-zero integer or None")
    if n_jobs is None and _sharing_cores.get():
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(int(n_jobs), _MOST_THREADS)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is not None:
        if os.cpu_count() is None:
            raise NotImplementedError("Cannot determine the number of cpus: give the number of workers")
        return max(1, cores + 1 + int(n_jobs))
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(limit))) if limit.isdecimal() else cores


def map_blocks[Result](
    task: Callable[[int, int], Result], n_items: int, block: int, n_jobs: int | None = None, *, paced: bool = False
) -> list[Result]:
    """Call `task(start, stop)` on consecutive blocks of `range(n_items)`; return the results in order.

    Blocks do not depend on the thread count, so neither does anything merged from them. A block
    should take 0.2 ms to 0.2 s: enough to pay for the hand-over, and short enough for Ctrl-C,
    which Python sees only between kernels. A single block runs on the caller's thread.

    `paced` is for items whose cost cannot be foreseen and whose results do not depend on the
    blocks: `block` is then only the first size, and later ones follow the clock.
    """
    if n_items <= block:
        return [task(0, n_items)] if n_items else []
    n_threads = min(thread_count(n_jobs), -(-n_items // block))
    taken, taking = 0, threading.Lock()
    results: dict[int, Result] = {}

    def stop() -> None:
        """After an error or Ctrl-C on one thread, the others take no more blocks."""
        nonlocal taken
        with taking:
            taken = n_items

    def work() -> None:
        nonlocal taken
        size = block
        try:
            while True:
                with taking:
                    start, taken = taken, taken + size
                if start >= n_items:
                    return
                began = time.perf_counter()
                results[start] = task(start, min(start + size, n_items))
                if paced:
                    growth = min(4, _PACE_SECONDS / (time.perf_counter() - began + 1e-9))
                    size = max(1, min(int(size * growth), max(block, (n_items - taken) // n_threads)))
        finally:
            stop()

    others: list[Future[None]] = []
    try:
        while len(others) < n_threads - 1 and (other := start_on_thread(work)):
            others.append(other)
        work()
    finally:
        stop()
        # One that has not started is not waited for, so nested and concurrent calls cannot deadlock.
        errors = [other.exception() for other in others if not other.cancel()]
    for error in filter(None, errors):
        raise error
    return [results[start] for start in sorted(results)]


def map_items[Item, Result](task: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None) -> list[Result]:
    """`map_blocks` where each item is a block's worth of work."""
    return map_blocks(lambda at, _: task(items[at]), len(items), 1, n_jobs)
