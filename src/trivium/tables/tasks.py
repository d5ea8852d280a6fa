"""Batches and folds side by side. Much of each is NumPy or Polars on one core, outside Python's lock."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextvars import copy_context
from functools import partial

from trivium._runtime.threads import start_on_thread, thread_count
from trivium.tables import memory

_MOST_AT_ONCE = 4  # each holds its own rows, and has threads of its own in its kernels
_SHORT_SECONDS = 1.0


def side_by_side[Result](tasks: Iterable[Callable[[], Result]], task_bytes: int) -> Iterator[Result]:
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


def _on_threads[Result](tasks: Iterator[Callable[[], Result]], n_threads: int) -> Iterator[Result]:
    started: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            if len(started) == n_threads:
                wait(started, return_when=FIRST_COMPLETED)
            future = start_on_thread(partial(copy_context().run, task))
            if future is None:
                future = Future[Result]()
                future.set_result(task())
            started.append(future)
            if len(started) > n_threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    except GeneratorExit:
        started.clear()  # the garbage collector may close us on a task's own thread, which must not wait for itself
    finally:
        wait(started)
