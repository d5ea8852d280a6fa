"""Cutting points in two until the parts are leaves. The points are reordered in place."""

import math

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.compress import store_chosen
from trivium._runtime.hints import double, keep_rolled, signed, unsigned
from trivium.neighbors.tree.layout import AXIS, LEFT, Int32s, Links

STEP = 8
VALUES_PER_CALL = 50_000_000  # so that Ctrl-C is seen


@kernel
def transpose(points: Floats, start: int, stop: int, columns: Floats) -> bool:
    """Copy some rows into the columns, and say whether all of them were finite. Slots beyond the last get zeros."""
    n_columns, zeros = points.shape[1], lanes.load_first(points, 0, 0, 16)
    for first in range(start, stop, 64):
        last = min(first + 64, stop)
        for at in range(first * n_columns, last * n_columns, 16):
            values = lanes.load_first(points, at, last * n_columns - at, 16)
            zeros += values - values  # NaN unless finite
        for column in range(n_columns):
            for row in range(unsigned(first), unsigned(last)):
                columns[column, row] = points[row, column]
    for column in range(len(columns)):
        for slot in range(len(points), columns.shape[1]):
            keep_rolled()
            columns[column, slot] = 0
    return lanes.lane_sum(zeros) == 0


@helper
def _sampled_cut(columns: Floats, start: int, stop: int) -> tuple[int, float]:
    """The axis of largest variance and its mean, from a sample: nearly as good as a median, for far less."""
    n_samples = 16 if stop - start < 256 else 64
    stride = ((stop - start) << 8) // n_samples  # in 256ths of a slot
    widest, axis, value = 0.0, 0, -math.inf
    for column in range(len(columns)):
        origin = double(columns[column, start])
        total = squares = 0.0
        for sample in range(n_samples):
            keep_rolled()
            offset = columns[column, unsigned(start + (sample * stride + stride // 2 >> 8))] - origin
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
def _list_strays(goes_left: NDArray[np.uint8], count: int, n_left: int, strays: Int32s) -> int:
    """List the positions that are on the wrong side of `n_left`. Each side has the same number, which is returned."""
    n_strays = 0
    for step in range((count + STEP - 1) // STEP):
        keep_rolled()
        positions = lanes.lane_numbers(np.int32, STEP) + step * STEP
        n_strays = store_chosen(strays, n_strays, positions, goes_left[step] ^ lanes.bits(positions < n_left))
    return n_strays // 2


@helper
def _swap_strays(values: np.ndarray, strays: Int32s, n_pairs: int) -> None:
    for pair in range(unsigned(n_pairs)):
        keep_rolled()
        a, b = np.uint32(strays[pair]), np.uint32(strays[unsigned(n_pairs) + pair])
        values[a], values[b] = values[b], values[a]


@kernel
def cut_parts(
    columns: Floats,
    rows: Int32s,
    leaf_size: int,
    links: Links,
    values: Doubles,
    spans: Links,
    n_parts: int,
    pending: Links,
    n_pending: int,
    scratch: tuple[NDArray[np.uint8], Int32s],
) -> tuple[int, int]:
    """Cut pending parts, depth first, until none is left, the arrays are full or a time slice is over.

    `links` and `values` are as in `Cuts`, and `spans` has each part's first slot and count.
    Returns the new numbers of parts and of pending ones.
    """
    goes_left, strays = scratch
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

        n_pairs = _list_strays(goes_left, count, n_left, strays)
        for column in range(n_columns):
            _swap_strays(columns[column, start:], strays, n_pairs)
        _swap_strays(rows[start:], strays, n_pairs)
        links[part, AXIS], links[part, LEFT], values[part] = axis, n_parts, value
        spans[n_parts, 0], spans[n_parts, 1] = start, n_left
        spans[n_parts + 1, 0], spans[n_parts + 1, 1] = start + n_left, count - n_left
        pending[n_pending], pending[n_pending + 1] = n_parts + 1, n_parts
        n_parts, n_pending = n_parts + 2, n_pending + 2
    return n_parts, n_pending
