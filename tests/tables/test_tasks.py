import subprocess
import sys
import threading
import time
from functools import partial

import pytest

from trivium.tables import memory, tasks
from trivium.tables.tasks import side_by_side


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(tasks, "thread_count", lambda _: 3)
    monkeypatch.setattr(tasks, "_SHORT_SECONDS", float("inf"))


def test_tasks_overlap_and_their_results_keep_the_order():
    together = threading.Barrier(3, timeout=120)

    def task(at):
        if at:
            together.wait()
            time.sleep(0.01 * (-at % 3))
        return at

    assert list(side_by_side((partial(task, at) for at in range(7)), 1)) == list(range(7))


def test_the_first_fault_is_told_and_few_tasks_start_after_it():
    started = []

    def task(at):
        started.append(at)
        if at >= 2:
            time.sleep(0.02 * (at == 2))
            raise ValueError(f"task {at}")

    with pytest.raises(ValueError, match="task 2"):
        list(side_by_side((partial(task, at) for at in range(100)), 1))
    assert max(started) <= 5


@pytest.mark.parametrize(("module", "name", "value"), [(memory, "free", lambda: 150), (tasks, "_SHORT_SECONDS", 0)])
def test_large_or_long_tasks_stay_on_the_callers_thread(module, name, value, monkeypatch):
    monkeypatch.setattr(module, name, value)
    assert set(side_by_side([threading.get_ident] * 5, 100)) == {threading.get_ident()}


def test_a_thread_that_outlives_the_main_one_is_served():
    script = """
import threading
from trivium.tables import tasks
tasks.thread_count = lambda _: 2

def late():
    threading.main_thread().join()
    print(*tasks.side_by_side([int, float, bool, list], 1))

threading.Thread(target=late).start()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "0 0.0 False []\n"
