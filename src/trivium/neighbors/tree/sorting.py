"""Sorting the few dozen candidates of one query by (key, tag), with next to no unpredictable branches.

A heap or an insertion sort mispredicts about once for each item, which costs more than finding it did.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper

_WIDTH = 32
_RUN = 256  # ranking takes time that grows with the square of this; longer lists are merged from runs
_LAST = np.int32(2**31 - 1)


class Pool(NamedTuple):
    """Pairs of a non-negative key and a tag, and the room to sort them."""

    keys: Doubles
    tags: NDArray[np.int32]
    spare_keys: Doubles
    spare_tags: NDArray[np.int32]
    rough: NDArray[np.int32]


def new_pool(capacity: int) -> Pool:
    size = capacity + 2 * _WIDTH
    keys, tags = np.empty((2, size)), np.empty((2, size), np.int32)
    return Pool(keys[0], tags[0], keys[1], tags[1], np.empty(_RUN + _WIDTH, np.int32))


@helper
def _precedes(key: float, tag: int, other_key: float, other_tag: int) -> bool:
    return (key < other_key) | ((key == other_key) & (tag < other_tag))


@helper
def _sort_run(pool: Pool, start: int, count: int) -> None:
    keys, tags, spare_keys, spare_tags, rough = pool
    # A float's leading bits sort as an integer does. With its position below them, no two are equal.
    for at in range(0, count, _WIDTH):
        leading = lanes.convert(lanes.reinterpret(lanes.load(keys, start + at, _WIDTH), np.int64) >> 32, np.int32)
        lanes.store(
            rough, at, leading & -(_WIDTH if count <= _WIDTH else _RUN) | lanes.lane_numbers(np.int32, _WIDTH) + at
        )

    # An item's place is the number of items before it.
    for at in range(0, count, _WIDTH):
        mine, places = lanes.load(rough, at, _WIDTH), lanes.splat(np.int32(0), _WIDTH)
        for other in range(count):
            places += lanes.convert(mine > rough[other], np.int32)
        lanes.store(rough, _RUN, places)
        for lane in range(min(_WIDTH, count - at)):
            place, item = np.uint32(rough[_RUN + lane]), np.uint64(start + at + lane)
            spare_keys[place], spare_tags[place] = keys[item], tags[item]

    # Only keys that agree in their leading bits can still be out of order.
    one = np.uint64(1)
    for place in range(count):
        key, tag, at = spare_keys[place], spare_tags[place], np.uint64(start + place)
        while at > np.uint64(start) and _precedes(key, tag, keys[at - one], tags[at - one]):
            keys[at], tags[at] = keys[at - one], tags[at - one]
            at -= one
        keys[at], tags[at] = key, tag


@helper
def _merge(pool: Pool, start: int, middle: int, stop: int) -> None:
    keys, tags, spare_keys, spare_tags, _ = pool
    for at in range(np.uint64(start), np.uint64(middle)):
        spare_keys[at], spare_tags[at] = keys[at], tags[at]
    left, right = start, middle
    while left < middle:
        a, b, at = np.uint64(left), np.uint64(right), np.uint64(left + right - middle)
        from_right = (right < stop) & _precedes(keys[b], tags[b], spare_keys[a], spare_tags[a])
        keys[at], tags[at] = (keys[b], tags[b]) if from_right else (spare_keys[a], spare_tags[a])
        left, right = left + 1 - from_right, right + from_right


@helper
def sort_pool(pool: Pool, count: int) -> None:
    """Put the first `count` pairs in order."""
    for start in range(0, count, _RUN):
        _sort_run(pool, start, min(_RUN, count - start))
    length = _RUN
    while length < count:
        for start in range(0, count - length, 2 * length):
            _merge(pool, start, start + length, min(start + 2 * length, count))
        length *= 2
