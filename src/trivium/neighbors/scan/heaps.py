"""Each query's k least (value, row) pairs, as a heap with the greatest first."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import unsigned
from trivium.neighbors.index import Rows

#: Pairs to look at: a query's number within its block, and a point's row.
Pairs: TypeAlias = NDArray[np.intp]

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


@kernel
def keep_nearest(pairs: Pairs, measured: Doubles, distances: Doubles, rows: Rows) -> None:
    for at in range(len(pairs)):
        query, row = pairs[at, 0], pairs[at, 1]
        if _precedes(measured[at], row, distances[query, 0], rows[query, 0]):
            replace_greatest(distances[query], rows[query], rows.shape[1], measured[at], row)


@kernel
def sort_heaps(distances: Doubles, rows: Rows) -> None:
    for query in range(len(rows)):
        for last in range(rows.shape[1] - 1, 0, -1):
            greatest = distances[query, 0], rows[query, 0]
            replace_greatest(distances[query], rows[query], last, distances[query, last], rows[query, last])
            distances[query, last], rows[query, last] = greatest
