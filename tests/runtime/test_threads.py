import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from trivium._runtime.threads import map_blocks, thread_count


def span(start, stop):
    return start, stop


@pytest.mark.parametrize("n_jobs", [None, 1, 2, 7, -1])
def test_blocks_come_back_in_order_whatever_the_thread_count(n_jobs):
    assert map_blocks(span, 10, 4, n_jobs) == [(0, 4), (4, 8), (8, 10)]
    assert map_blocks(span, 3, 4, n_jobs) == [(0, 3)]
    assert map_blocks(span, 0, 4, n_jobs) == []


def test_blocks_run_side_by_side():
    meeting = threading.Barrier(3, timeout=60)
    assert sorted(map_blocks(lambda *_: meeting.wait(), 3, 1, 3)) == [0, 1, 2]


def test_an_error_on_another_thread_reaches_the_caller():
    meeting, caller = threading.Barrier(2, timeout=60), threading.current_thread()

    def task(start, stop):
        meeting.wait()
        if threading.current_thread() is not caller:
            raise KeyError("from the pool")

    with pytest.raises(KeyError, match="from the pool"):
        map_blocks(task, 2, 1, 2)


def test_ctrl_c_stops_every_thread_after_its_current_block():
    started, interrupted, caller = [], threading.Event(), threading.current_thread()

    def task(start, stop):
        started.append(start)
        if threading.current_thread() is caller:
            interrupted.set()
            raise KeyboardInterrupt
        interrupted.wait(60)

    with pytest.raises(KeyboardInterrupt):
        map_blocks(task, 10**7, 1, 2)
    assert len(started) < 10**6


def test_concurrent_and_nested_callers():
    def total(n):
        return sum(map_blocks(lambda a, b: sum(map_blocks(lambda c, d: d - c, b - a, 2, 3)), n, 7, 3))

    with ThreadPoolExecutor(8) as callers:
        assert list(callers.map(total, range(100))) == list(range(100))


FORKING = """
import os, threading
from trivium._runtime.threads import map_blocks

def meet():
    meeting = threading.Barrier(2, timeout=60)
    return sorted(map_blocks(lambda *_: meeting.wait(), 2, 1, 2))

meet()
if os.fork() == 0:
    print(meet(), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_threads_of_its_own():
    assert subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True).stdout == "[0, 1]\n"


OUTLIVING = """
import threading
from trivium._runtime.threads import map_blocks

def late():
    threading.main_thread().join()
    print(map_blocks(max, 3, 1, 2))

threading.Thread(target=late).start()
"""


def test_a_thread_that_outlives_the_main_one_is_served():
    assert subprocess.run([sys.executable, "-c", OUTLIVING], capture_output=True, text=True).stdout == "[1, 2, 3]\n"


def test_thread_count(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(5), thread_count(-10_000)) == (1, 5, 1)
    for bad in (0, 1.5, "2"):
        with pytest.raises(ValueError, match="number of workers"):
            thread_count(bad)


def test_paced_blocks_cover_every_item_once():
    blocks = map_blocks(span, 100_000, 3, 2, paced=True)
    assert [start for start, _ in blocks] == [0] + [stop for _, stop in blocks[:-1]]
    assert blocks[-1][1] == 100_000
