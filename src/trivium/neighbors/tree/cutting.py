"""Cutting points in two until the parts are leaves. The points are reordered in place."""

import math

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.compress import store_chosen
from trivium._runtime.hints import double, keep_rolled, signed, unsigned
from trivium.neighbors.tree.layout import AXIS, LEFT, Links

STEP = 8
VALUES_PER_CALL = 50_000_000  # so that Ctrl-C is seen


@kernel
def transpose(points: Floats, start: int, stop: int, columns: Floats) -> bool:
    """Copy some rows into the columns, and say whether all of them were finite. Slots beyond the last get zeros."""
    finite = True
    for first in range(start, stop, 64):
        for column in range(points.shape[1]):
            for row in range(unsigned(first), unsigned(min(first + 64, stop))):
                value = points[row, column]
                columns[column, row] = value
                finite &= abs(value) < math.inf
    for column in range(len(columns)):
        for slot in range(len(points), columns.shape[1]):
            keep_rolled()
            columns[column, slot] = 0
    return finite


@helper
def _sampled_cut(columns: Floats, start: int, stop: int) -> tuple[int, float]:
    """The axis of largest variance and its mean, from a sample: nearly as good as a median, for far less."""
    n_samples = 16 if stop - start < 256 else 64
    stride = (stop - start) / n_samples
    widest, axis, value = 0.0, 0, -math.inf
    for column in range(len(columns)):
        origin = double(columns[column, start])
        total = squares = 0.0
        for sample in range(n_samples):
            offset = columns[column, unsigned(start + int((sample + 0.5) * stride))] - origin
            total += offset
            squares += offset * offset
        spread = squares - total * total / n_samples
        if spread > widest:
            widest, axis, value = spread, column, origin + total / n_samples
    return axis, value


@helper
def _midpoint_cut(columns: Floats, start: int, stop: int) -> tuple[int, float]:
    """A cut that has points on both sides, unless all of them are the same."""
    widest, axis, value = 0.0, 0, -math.inf
    for column in range(len(columns)):
        low = high = double(columns[column, start])
        for slot in range(unsigned(start), unsigned(stop)):
            keep_rolled()
            coordinate = columns[column, slot]
            low, high = coordinate if coordinate < low else low, coordinate if coordinate > high else high
        if high - low > widest:
            middle = low / 2 + high / 2
            widest, axis, value = high - low, column, middle if middle > low else high
    return axis, value


@helper
def _mark_left(columns: Floats, at: int, count: int, value: float, goes_left: NDArray[np.uint8]) -> int:
    """One bit for each of `count` coordinates: whether it is below the value. Returns how many are."""
    n_left = 0
    for step in range((count + STEP - 1) // STEP):
        keep_rolled()
        below = lanes.bits(lanes.convert(lanes.load(columns, at + step * STEP, STEP), np.float64) < value)
        goes_left[step] = below & ((1 << min(STEP, count - step * STEP)) - 1)
        n_left += lanes.count_bits(goes_left[step])
    return n_left


@helper
def _partition(values: np.ndarray, at: int, count: int, goes_left: NDArray[np.uint8], spare: np.ndarray) -> None:
    """Move the marked items to the front. Both sides keep their order, and so do copies of a point."""
    following = lanes.load(values, at + count, STEP)  # whole vectors are stored, past the end too
    left, right = at, 0
    for step in range((count + STEP - 1) // STEP):
        keep_rolled()
        items, marks = lanes.load(values, at + step * STEP, STEP), signed(goes_left[step])
        left = store_chosen(values, left, items, marks)
        right = store_chosen(spare, right, items, ~marks)
    for done in range(0, at + count - left, STEP):
        keep_rolled()
        lanes.store(values, left + done, lanes.load(spare, done, STEP))
    lanes.store(values, at + count, following)


@kernel
def cut_parts(
    columns: Floats,
    rows: NDArray[np.int32],
    leaf_size: int,
    links: Links,
    values: Doubles,
    spans: Links,
    n_parts: int,
    pending: Links,
    n_pending: int,
    scratch: tuple[NDArray[np.uint8], Floats, NDArray[np.int32]],
) -> tuple[int, int]:
    """Cut pending parts, depth first, until none is left, the arrays are full or a time slice is over.

    `links` and `values` are as in `Cuts`, and `spans` has each part's first slot and count.
    Returns the new numbers of parts and of pending ones.
    """
    goes_left, spare_values, spare_rows = scratch
    n_columns, stride = columns.shape
    budget = VALUES_PER_CALL
    while n_pending and n_parts + 2 <= len(spans) and budget > 0:
        n_pending -= 1
        part = pending[n_pending]
        start, count = signed(spans[part, 0]), signed(spans[part, 1])
        links[part, AXIS], links[part, LEFT], values[part] = 0, part, math.inf
        if count <= leaf_size:
            continue
        budget -= count * n_columns
        axis, value = _sampled_cut(columns, start, start + count)
        n_left = _mark_left(columns, axis * stride + start, count, value, goes_left)
        if n_left == 0 or n_left == count:
            axis, value = _midpoint_cut(columns, start, start + count)
            n_left = _mark_left(columns, axis * stride + start, count, value, goes_left)
            if n_left == 0:
                continue  # copies of one point make one leaf, however many they are

        for column in range(n_columns):
            _partition(columns, column * stride + start, count, goes_left, spare_values)
        _partition(rows, start, count, goes_left, spare_rows)
        links[part, AXIS], links[part, LEFT], values[part] = axis, n_parts, value
        spans[n_parts, 0], spans[n_parts, 1] = start, n_left
        spans[n_parts + 1, 0], spans[n_parts + 1, 1] = start + n_left, count - n_left
        pending[n_pending], pending[n_pending + 1] = n_parts + 1, n_parts
        n_parts, n_pending = n_parts + 2, n_pending + 2
    return n_parts, n_pending
