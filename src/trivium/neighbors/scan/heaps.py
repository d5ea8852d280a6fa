"""Each query's k least (value, row) pairs, as a heap with the greatest first."""

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import unsigned
from trivium.neighbors.index import Rows

#: Pairs to look at: a query's number within its block, and a point's row.
type Pairs = NDArray[np.intp]

#: The row of a slot that nothing has filled. Its value is infinite.
VACANT = np.iinfo(np.intp).max


@helper
def _precedes(value: float, row: int, other_value: float, other_row: int) -> bool:
    return (value < other_value) | ((value == other_value) & (row < other_row))


@helper
def replace_greatest(values: Doubles, rows: Rows, size: int, value: float, row: int) -> None:
    """Drop the first of a heap's `size` entries, and add (value, row)."""
    slot, child = 0, 1
    while child < size:
        left, right = unsigned(child), unsigned(min(child + 1, size - 1))
        child += _precedes(values[left], rows[left], values[right], rows[right])
        greater = unsigned(child)
        if not _precedes(value, row, values[greater], rows[greater]):
            break
        values[unsigned(slot)], rows[unsigned(slot)] = values[greater], rows[greater]
        slot, child = child, 2 * child + 1
    values[unsigned(slot)], rows[unsigned(slot)] = value, row


@helper
def keep_if_nearer(distances: Doubles, rows: Rows, distance: float, row: int) -> None:
    if _precedes(distance, row, distances[0], rows[0]):
        replace_greatest(distances, rows, len(rows), distance, row)


@helper
def sort_heap(distances: Doubles, rows: Rows) -> None:
    for last in range(len(rows) - 1, 0, -1):
        greatest = distances[0], rows[0]
        replace_greatest(distances, rows, last, distances[last], rows[last])
        distances[last], rows[last] = greatest


@kernel
def keep_nearest(pairs: Pairs, measured: Doubles, distances: Doubles, rows: Rows) -> None:
    for at in range(len(pairs)):
        query = unsigned(pairs[at, 0])
        keep_if_nearer(distances[query], rows[query], measured[at], pairs[at, 1])


@kernel
def sort_heaps(distances: Doubles, rows: Rows) -> None:
    for query in range(len(rows)):
        sort_heap(distances[query], rows[query])
