"""Copying points from rows into the tree's columns, four points by four columns at a time."""

from trivium._inputs.arrays import Floats
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium.neighbors.tree.layout import Int32s

#: Slots whose points stay in the nearest cache while all their columns are copied.
STRIP = 64


@helper
def _row(order: Int32s | None, slot: int) -> int:
    return slot if order is None else signed(order[unsigned(slot)])


@helper
def _four(points: Floats, order: Int32s | None, slot: int, column: int) -> lanes.Lanes:
    """A slot's coordinates from a column on. Slots past the last repeat it."""
    n_points, n_columns = points.shape
    return lanes.load_first(points, _row(order, min(slot, n_points - 1)) * n_columns + column, n_columns - column, 4)


@kernel
def transpose(points: Floats, order: Int32s | None, start: int, stop: int, columns: Floats) -> bool:
    """Fill some slots, and say whether their points are finite. `start` is a multiple of STRIP.

    `order` gives each slot's point, or is None for the points' own order. The last call gives the padding zeros.
    """
    (n_columns, n_slots), zeros = columns.shape, lanes.splat(points.dtype.type(0), 4)
    for first in range(start, stop, STRIP):
        for column in range(0, n_columns, 4):
            if order is not None and column % 8 == 0:  # the processor cannot foresee the next rows
                for slot in range(first + STRIP, min(first + 2 * STRIP, stop)):
                    keep_rolled()
                    lanes.prefetch(points, _row(order, slot) * n_columns + column)
            for slot in range(first, min(first + STRIP, stop), 4):
                keep_rolled()
                a, b = _four(points, order, slot, column), _four(points, order, slot + 1, column)
                c, d = _four(points, order, slot + 2, column), _four(points, order, slot + 3, column)
                zeros += (a * 0 + b * 0) + (c * 0 + d * 0)  # NaN from here on, unless they are finite
                turned = lanes.transposed(a, b, c, d)
                for step in range(4):
                    if column + step < n_columns:
                        lanes.store(columns, (column + step) * n_slots + slot, turned[step])
    for column in range(n_columns if stop == len(points) else 0):
        for slot in range(stop, n_slots):
            keep_rolled()
            columns[column, slot] = 0
    return lanes.lane_sum(zeros) == 0
