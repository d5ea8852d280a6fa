"""Cutting points in two until the parts are leaves.

Points of few columns are moved as they are cut, which keeps them together in the cache. With many columns it is
cheaper to leave them in the caller's array and to move only their `order`: the point that each slot stands for.
So a `source` is the tree's columns if there is no order, and the caller's rows if there is one.
"""

import math

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.compress import store_chosen
from trivium._runtime.hints import double, keep_rolled, signed, unsigned
from trivium.neighbors.tree.layout import AXIS, LEFT, Int32s, Links

#: Slots compared with a cut at once. Their answers are the bits of one byte.
STEP = 8
_VALUES_PER_CALL = 50_000_000  # so that Ctrl-C is seen
_GOLDEN = 0x9E3779B9  # 2³² over the golden ratio, whose multiples scatter evenly

#: As many items as a slot has coordinates that are read at once. A tuple's length is known when compiling.
type Width = tuple[int, ...]
IN_COLUMNS, IN_ROWS = (0,), (0,) * 8


@helper
def _n_columns(source: Floats, order: Int32s | None) -> int:
    return source.shape[0 if order is None else 1]


@helper
def _coordinate(source: Floats, order: Int32s | None, column: int, slot: int) -> float:
    if order is None:
        return source[unsigned(column), unsigned(slot)]
    return source[unsigned(order[unsigned(slot)]), unsigned(column)]


@helper
def _coordinates(source: Floats, order: Int32s | None, first: int, slot: int, width: Width) -> lanes.Lanes:
    """A slot's coordinates from a column on, with zeros past the last."""
    if order is None:
        return lanes.splat(double(_coordinate(source, order, first, slot)), width)
    n_columns = source.shape[1]
    values = lanes.load_first(source, order[unsigned(slot)] * n_columns + first, n_columns - first, width)
    return lanes.convert(values, np.float64)


@helper
def _sampled_cut(source: Floats, order: Int32s | None, start: int, stop: int, width: Width) -> tuple[int, float]:
    """The axis of largest variance and its mean, from a sample: nearly as good as a median, for far less."""
    n_samples = 16 if stop - start < 256 else 64
    stride = ((stop - start) << 8) // n_samples  # in 256ths of a slot
    widest, axis, value = 0.0, 0, -math.inf
    for first in range(0, _n_columns(source, order), len(width)):
        origins = _coordinates(source, order, first, start, width)
        totals = squares = origins - origins
        for sample in range(n_samples):
            keep_rolled()
            slot = start + (sample * stride + stride // 2 >> 8)
            offsets = _coordinates(source, order, first, slot, width) - origins
            totals = totals + offsets
            squares = squares + offsets * offsets
        spreads, means = squares - totals * totals / double(n_samples), origins + totals / double(n_samples)
        for at in range(len(width)):
            if lanes.lane(spreads, at) > widest:
                widest, axis, value = lanes.lane(spreads, at), first + at, lanes.lane(means, at)
    return axis, value


@helper
def _pivot_cut(source: Floats, order: Int32s | None, start: int, stop: int, last_axis: int) -> tuple[int, float]:
    """A cut that has points on both sides, unless all of them are the same: beside one point, on the axes in turn.

    A sample mostly fails because it met only copies of one point. Two such cuts to an axis set those apart.
    """
    n_columns, count = _n_columns(source, order), stop - start
    chosen = start + count * _GOLDEN % 2**32 * count // 2**32  # as if at random, so that no order of the points is slow
    for turn in range(n_columns):
        axis = (last_axis + 1 + turn) % n_columns
        pivot, next_above = double(_coordinate(source, order, axis, chosen)), math.inf
        for slot in range(unsigned(start), unsigned(stop)):
            keep_rolled()
            coordinate = double(_coordinate(source, order, axis, slot))
            if coordinate < pivot:
                return axis, pivot
            next_above = coordinate if pivot < coordinate < next_above else next_above
        if next_above < math.inf:
            return axis, next_above
    return 0, -math.inf


@helper
def _below(source: Floats, order: Int32s | None, axis: int, value: float, start: int) -> int:
    """A bit for each of the STEP slots from `start` on: whether its coordinate is below the value."""
    if order is None:
        return lanes.bits(lanes.convert(lanes.load(source, axis * source.shape[1] + start, STEP), np.float64) < value)
    below = 0
    for at in range(STEP):
        below |= signed(_coordinate(source, order, axis, start + at) < value) << at
    return below


@helper
def _mark_left(
    source: Floats, order: Int32s | None, axis: int, value: float, start: int, count: int, goes_left: NDArray[np.uint8]
) -> int:
    """One bit for each of `count` slots: whether it is below the value. Returns how many are."""
    n_left = 0
    for step in range((count + STEP - 1) // STEP):
        keep_rolled()
        below = _below(source, order, axis, value, start + step * STEP)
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
def _swap(values: np.ndarray, a: int, b: int) -> None:
    values[a], values[b] = values[b], values[a]


@helper
def _swap_strays(moved: Floats, rows: Int32s, start: int, strays: Int32s, n_pairs: int) -> None:
    """The strays ascend, so the first half of them lie on the left and the second half on the right."""
    for pair in range(unsigned(n_pairs)):
        keep_rolled()
        a, b = unsigned(start + strays[pair]), unsigned(start + strays[unsigned(n_pairs) + pair])
        _swap(rows, a, b)
        for column in range(len(moved)):
            keep_rolled()
            _swap(moved[column], a, b)


@kernel
def cut_parts(
    source: Floats,
    order: Int32s | None,
    width: Width,
    moved: Floats,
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

    `links` and `values` are as in `Cuts`, and `spans` has each part's first slot and count. `moved` and `rows` are
    rearranged: the source and its rows, or else no columns and the order.
    Returns the new numbers of parts and of pending ones.
    """
    goes_left, strays = scratch
    budget = _VALUES_PER_CALL
    while n_pending and n_parts + 2 <= len(spans) and budget > 0:
        n_pending -= 1
        part = pending[n_pending]
        start, count = signed(spans[part, 0]), signed(spans[part, 1])
        last_axis = signed(links[part, AXIS])  # a pending part has its parent's
        links[part, LEFT], values[part] = part, math.inf
        if count <= leaf_size:
            continue
        budget -= count * _n_columns(source, order)
        axis, value = _sampled_cut(source, order, start, start + count, width)
        n_left = _mark_left(source, order, axis, value, start, count, goes_left)
        if n_left == 0 or n_left == count:
            axis, value = _pivot_cut(source, order, start, start + count, last_axis)
            n_left = _mark_left(source, order, axis, value, start, count, goes_left)
            if n_left == 0:
                continue  # copies of one point make one leaf, however many they are

        _swap_strays(moved, rows, start, strays, _list_strays(goes_left, count, n_left, strays))
        links[part, AXIS], links[part, LEFT], values[part] = axis, n_parts, value
        links[n_parts, AXIS] = links[n_parts + 1, AXIS] = axis
        spans[n_parts, 0], spans[n_parts, 1] = start, n_left
        spans[n_parts + 1, 0], spans[n_parts + 1, 1] = start + n_left, count - n_left
        pending[n_pending], pending[n_pending + 1] = n_parts + 1, n_parts
        n_parts, n_pending = n_parts + 2, n_pending + 2
    return n_parts, n_pending
