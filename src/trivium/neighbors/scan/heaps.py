"""One query's k least (value, row) pairs, as a heap with the greatest first."""

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import helper
from trivium._runtime.hints import unsigned
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.pairs import precedes


@helper
def _replace_greatest(values: Doubles, rows: Rows, size: int, value: float, row: int) -> None:
    """Drop the first of a heap's `size` entries, and add (value, row)."""
    slot, child = 0, 1
    while child < size:
        left, right = unsigned(child), unsigned(min(child + 1, size - 1))
        child += precedes(values[left], rows[left], values[right], rows[right])
        greater = unsigned(child)
        if not precedes(value, row, values[greater], rows[greater]):
            break
        values[unsigned(slot)], rows[unsigned(slot)] = values[greater], rows[greater]
        slot, child = child, 2 * child + 1
    values[unsigned(slot)], rows[unsigned(slot)] = value, row


@helper
def keep_if_nearer(distances: Doubles, rows: Rows, distance: float, row: int) -> None:
    if precedes(distance, row, distances[0], rows[0]):
        _replace_greatest(distances, rows, len(rows), distance, row)


@helper
def sort_heap(distances: Doubles, rows: Rows) -> None:
    for last in range(len(rows) - 1, 0, -1):
        greatest = distances[0], rows[0]
        _replace_greatest(distances, rows, last, distances[last], rows[last])
        distances[last], rows[last] = greatest
