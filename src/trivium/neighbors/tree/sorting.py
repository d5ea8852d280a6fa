"""Sorting the few dozen candidates of one query, with next to no unpredictable branches.

A heap or an insertion sort mispredicts about once for each item, which costs more than finding it did.
So runs are put in the order of their integer keys by counting, `insert` mends what the keys were too
rough to tell apart, and `merge_runs` joins the runs of a long list.
"""

from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper
from trivium._runtime.hints import keep_rolled, unsigned
from trivium.neighbors.tree.layout import Int32s

RUN = 256  # counting takes time that grows with the square of this
_WIDTH = 32


class Pool(NamedTuple):
    """Candidates come in as (key, slot), and end sorted as (value, slot). Equal values go by their slots' rows."""

    keys: Int32s
    slots: Int32s
    values: Doubles
    spare_keys: Int32s
    spare_slots: Int32s
    spare_values: Doubles
    places: Int32s


def pool_space(capacity: int) -> Doubles:
    """A kernel divides this itself: done in Python, that would take longer than a search."""
    return np.empty((7, capacity + _WIDTH))


@helper
def pool_in(space: Doubles) -> Pool:
    whole = space.view(np.int32)
    return Pool(whole[0], whole[1], space[2], whole[3], whole[4], space[5], whole[6])


@helper
def make_keys_distinct(pool: Pool, start: int, count: int) -> int:
    """Put each item's position in its key's lowest bits. Returns how far that can have raised a key."""
    blur = _WIDTH if count <= _WIDTH else RUN
    for at in range(0, count, _WIDTH):
        keep_rolled()
        keys = lanes.load(pool.keys, start + at, _WIDTH)
        lanes.store(pool.keys, start + at, keys & -blur | lanes.lane_numbers(np.int32, _WIDTH) + at)
    return blur - 1


@helper
def order_by_key(pool: Pool, start: int, count: int) -> None:
    """Copy a run with distinct keys to the spare arrays, in order: an item's place is the number of smaller keys."""
    for at in range(0, count, _WIDTH):
        keep_rolled()
        mine, places = lanes.load(pool.keys, start + at, _WIDTH), lanes.splat(np.int32(0), _WIDTH)
        for other in range(start, start + count):
            keep_rolled()
            places += lanes.convert(mine > lanes.lane(lanes.load(pool.keys, other, 1), 0), np.int32)
        lanes.store(pool.places, at, places)
    for at in range(count):
        keep_rolled()
        place, item = unsigned(pool.places[at]), unsigned(start + at)
        pool.spare_keys[place], pool.spare_slots[place] = pool.keys[item], pool.slots[item]


@helper
def _precedes(value: float, slot: int, other_value: float, other_slot: int, rows: Int32s) -> bool:
    if value == other_value:
        return rows[unsigned(slot)] < rows[unsigned(other_slot)]
    return value < other_value


@helper
def insert(pool: Pool, start: int, stop: int, value: float, slot: int, rows: Int32s) -> None:
    """Add an item to those sorted from `start` to `stop`. It nearly always belongs at the end."""
    at, one = unsigned(stop), unsigned(1)
    while at > unsigned(start) and _precedes(value, slot, pool.values[at - one], pool.slots[at - one], rows):
        pool.values[at], pool.slots[at] = pool.values[at - one], pool.slots[at - one]
        at -= one
    pool.values[at], pool.slots[at] = value, slot


@helper(inline=False)
def merge_runs(pool: Pool, count: int, rows: Int32s) -> None:
    _, slots, values, _, spare_slots, spare_values, _ = pool
    length = RUN
    while length < count:
        for start in range(0, count - length, 2 * length):
            middle, stop = start + length, min(start + 2 * length, count)
            for at in range(unsigned(start), unsigned(middle)):
                spare_values[at], spare_slots[at] = values[at], slots[at]
            left, right = start, middle
            while left < middle:
                a, b, at = unsigned(left), unsigned(min(right, stop - 1)), unsigned(left + right - middle)
                from_right = (right < stop) & _precedes(values[b], slots[b], spare_values[a], spare_slots[a], rows)
                values[at], slots[at] = (values[b], slots[b]) if from_right else (spare_values[a], spare_slots[a])
                left, right = left + 1 - from_right, right + from_right
        length *= 2
