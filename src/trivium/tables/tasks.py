"""Batches and folds side by side. Much of each is NumPy or Polars on one core, outside Python's lock."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from trivium._runtime.threads import thread_count
from trivium.tables import memory

Result = TypeVar("Result")

_MOST_AT_ONCE = 4  # each holds its own rows, and has threads of its own in its kernels
_SHORT_SECONDS = 1.0


def side_by_side(tasks: Iterable[Callable[[], Result]], task_bytes: int) -> Iterator[Result]:
    """Each task's result, in order. As many run at once as the cores and the free memory allow.

    Ctrl-C must wait for a task on another thread, so tasks run on this one until one has proved short.
    """
    n_threads = min(thread_count(None), _MOST_AT_ONCE, memory.free() // max(task_bytes, 1))
    tasks = iter(tasks)
    for task in tasks:
        began = time.perf_counter()
        result = task()
        is_short = time.perf_counter() - began < _SHORT_SECONDS
        yield result
        del task, result
        if is_short and n_threads > 1:
            yield from _on_threads(tasks, n_threads)


def _on_threads(tasks: Iterator[Callable[[], Result]], n_threads: int) -> Iterator[Result]:
    pool = ThreadPoolExecutor(n_threads, thread_name_prefix="trivium-task")
    started: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            started.append(pool.submit(copy_context().run, task))
            if len(started) > n_threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
