"""What a case is, and how one is timed."""

import gc
import math
import os
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Call = Callable[[], Any]

_SAMPLE_SECONDS = 0.02  # a quicker call is repeated until a sample lasts this long
_LEAST_ROUNDS, _MOST_ROUNDS = 3, 15
_NAP_SECONDS, _MOST_NAPS = 0.01, 25
_SLOW_SECONDS = 10  # a slower peer is timed once


@dataclass(frozen=True)
class Race:
    """The calls to time.

    A peer is a function that imports it, does any untimed preparation and returns the call.
    `check(ours, theirs)` asserts that our result agrees with a peer's.
    """

    ours: Call
    peers: dict[str, Callable[[], Call]]
    check: Callable[[Any, Any], Any]
    #: The share of the job that a peer's call does, where all of it would take minutes. The case's name says so.
    peers_share: float = 1


@dataclass(frozen=True)
class Footprint:
    """The memory that a call takes at its peak or, with `kept`, that its result holds; and the most that it may."""

    call: Call
    limit: float
    kept: bool = False


@dataclass(frozen=True)
class Case:
    """A row of the table. `target` is the least ratio that we accept."""

    name: str
    prepare: Callable[[], Race | Footprint]
    target: float = 1
    threads: int = 2
    environment: tuple[tuple[str, str], ...] = ()


class MissingDataError(Exception):
    """A public data set that this machine does not have."""


def public_data(name: str) -> Path:
    path = Path(os.environ.get("TRIVIUM_DATA", "data"), name)
    if not path.is_file():
        raise MissingDataError(f"needs {name}")
    return path


def _wait_until_idle() -> None:
    """BLAS and OpenMP threads spin for a while after a call, and would take a core from the next contender."""
    for _ in range(_MOST_NAPS):
        used = time.process_time()
        time.sleep(_NAP_SECONDS)
        if time.process_time() - used < _NAP_SECONDS / 4:
            return


def _timed(call: Call, repeats: int = 1) -> tuple[float, Any]:
    _wait_until_idle()
    start = time.perf_counter()
    for _ in range(repeats):
        result = call()
    return (time.perf_counter() - start) / repeats, result


def measure(case: Case, seconds: float = 1.5) -> dict[str, Any]:
    """Rounds of timing go on for about `seconds`."""
    prepared = case.prepare()
    return _weigh(prepared) if isinstance(prepared, Footprint) else _run(case, prepared, seconds)


def _weigh(footprint: Footprint) -> dict[str, Any]:
    """Kernels allocate nothing, so Python's own tracing sees every array."""
    footprint.call()  # compiles
    tracemalloc.start()
    result = footprint.call()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del result
    return {"bytes": kept if footprint.kept else peak, "limit": footprint.limit}


def _run(case: Case, race: Race, seconds: float) -> dict[str, Any]:
    """The best time of each contender, over interleaved rounds, once their answers have been compared."""
    answer = race.ours()  # also compiles
    calls, best = {"trivium": race.ours}, {"trivium": _timed(race.ours)[0]}
    missing, differing = [], []
    for name, prepare in race.peers.items():
        try:
            calls[name] = prepare()
        except ImportError:
            missing.append(name)
            continue
        best[name], theirs = _timed(calls[name])
        if best[name] > _SLOW_SECONDS:
            del calls[name]
        try:
            race.check(answer, theirs)
        except AssertionError:
            differing.append(name)
    if differing and len(differing) >= (len(best) - 1) / 2:
        raise AssertionError(f"{case.name}: our answer differs from that of {', '.join(differing)}")

    gc.collect()
    deadline = time.perf_counter() + seconds
    for done in range(1, _MOST_ROUNDS + 1):
        for name, call in calls.items():
            best[name] = min(best[name], _timed(call, math.ceil(_SAMPLE_SECONDS / best[name]))[0])
        if done >= _LEAST_ROUNDS - (max(best.values()) > 1) and time.perf_counter() > deadline:
            break
        # A peer that is far behind after a warm run cannot be the fastest.
        cutoff = 1.5 * min((took for name, took in best.items() if name != "trivium"), default=0)
        calls = {name: call for name, call in calls.items() if name == "trivium" or best[name] <= cutoff}
    ours = best.pop("trivium")
    peers = {name: took / race.peers_share for name, took in best.items()}
    return {"ours": ours, "peers": peers, "missing": missing, "outvoted": differing}
