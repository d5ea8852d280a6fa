"""What kernels do with one row, dense or sparse: score it against every plane, or add it to one.

A row is `values[start:stop]`. For dense data `columns` is None and `weights` is planes × features; for sparse
data it is features × planes, so that one stored value meets all its weights in a cache line or two.

A score has one definition: the products summed in column order, in float64. Dense rows are summed faster, and
again by the definition when that could change the sign. So dense and sparse rows, on any processor, make the
same mistakes and learn the same weights.
"""

from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import helper
from trivium._runtime.hints import double, keep_rolled, signed, unsigned
from trivium._runtime.lanes import (
    Lanes,
    absolute,
    convert,
    lane_max,
    lane_numbers,
    lane_sum,
    load,
    load_first,
    maximum,
    muladd,
    prefetch,
    select,
    splat,
    store,
)

#: CSR's index arrays, or None for dense data. Numba drops the branch that does not apply.
type Index = Any

#: Where a row starts and stops in `values`.
type Span = tuple[int, int]

WIDTH = 8

#: Adding the intercept rounds a score that is near the threshold by less than this share of it.
THRESHOLD_ERROR = 2.0**-51


@helper
def row_span(starts: Index, row: int, weights: Floats) -> Span:
    if starts is None:
        return row * weights.shape[1], (row + 1) * weights.shape[1]
    return signed(starts[unsigned(row)]), signed(starts[unsigned(row + 1)])


@helper
def cell(columns: Index, plane: int, feature: int) -> tuple[int, int]:
    """Where a weight is. Unsigned indices spare Numba's test for negative ones."""
    if columns is None:
        return unsigned(plane), unsigned(feature)
    return unsigned(feature), unsigned(plane)


@helper
def feature_at(columns: Index, start: int, at: int) -> int:
    if columns is None:
        return at - start
    return columns[unsigned(at)]


@helper
def dot_in_order(values: Floats, columns: Index, start: int, stop: int, weights: Floats, plane: int) -> float:
    total = 0.0
    for at in range(start, stop):
        keep_rolled()
        total += weights[cell(columns, plane, feature_at(columns, start, at))] * values[unsigned(at)]
    return total


@helper
def _features(values: Floats, at: int, weights: Floats) -> Lanes:
    return convert(load(values, at, WIDTH), weights.dtype.type)


@helper
def _dense_dots(values: Floats, start: int, weights: Floats, dots: Doubles) -> float:
    n_planes, n = weights.shape
    # The last vector ends with the row, and drops the features that the one before it has covered.
    last = n - WIDTH
    tail = _features(values, start + last, weights)
    tail = select(lane_numbers(weights.dtype.type, WIDTH) >= -n % WIDTH, tail, 0)
    size, total = absolute(tail), tail * load(weights, last, WIDTH)
    for j in range(0, last, WIDTH):
        keep_rolled()
        x = _features(values, start + j, weights)
        size += absolute(x)
        total = muladd(x, load(weights, j, WIDTH), total)
    dots[0] = lane_sum(total)

    # Three planes at a time share each load of the row.
    for plane in range(1, n_planes, 3):
        second, third = min(plane + 1, n_planes - 1), min(plane + 2, n_planes - 1)
        a = tail * load(weights, plane * n + last, WIDTH)
        b = tail * load(weights, second * n + last, WIDTH)
        c = tail * load(weights, third * n + last, WIDTH)
        for j in range(0, last, WIDTH):
            keep_rolled()
            x = _features(values, start + j, weights)
            a = muladd(x, load(weights, plane * n + j, WIDTH), a)
            b = muladd(x, load(weights, second * n + j, WIDTH), b)
            c = muladd(x, load(weights, third * n + j, WIDTH), c)
        dots[unsigned(plane)], dots[unsigned(second)], dots[unsigned(third)] = lane_sum(a), lane_sum(b), lane_sum(c)
    return lane_sum(size)


@helper
def _sparse_dots(
    values: Floats, columns: Integers, start: int, stop: int, weights: Floats, dots: Doubles, ahead: Span
) -> None:
    n_planes, to_ahead = weights.shape[1], ahead[0] - start
    if n_planes < WIDTH:
        total = splat(0.0, WIDTH)
        for at in range(start, stop):
            keep_rolled()
            if at + to_ahead < ahead[1]:
                line = columns[unsigned(at + to_ahead)] * n_planes
                prefetch(weights, line)
                prefetch(weights, line + n_planes - 1)
            lanes = load_first(weights, columns[unsigned(at)] * n_planes, n_planes, WIDTH)
            total += convert(lanes * values[unsigned(at)], np.float64)
        store(dots, 0, total)
        return
    # Three vectors of planes in a pass; those that would reach past the last plane overlap the one before.
    last = n_planes - WIDTH
    for plane in range(0, n_planes, 3 * WIDTH):
        first, second, third = min(plane, last), min(plane + WIDTH, last), min(plane + 2 * WIDTH, last)
        a = b = c = splat(0.0, WIDTH)
        for at in range(start, stop):
            keep_rolled()
            if at + to_ahead < ahead[1]:
                line = columns[unsigned(at + to_ahead)] * n_planes
                prefetch(weights, line + first)
                prefetch(weights, line + second)
                prefetch(weights, line + third)
                prefetch(weights, line + third + WIDTH - 1)
            line, value = columns[unsigned(at)] * n_planes, values[unsigned(at)]
            a += convert(load(weights, line + first, WIDTH) * value, np.float64)
            b += convert(load(weights, line + second, WIDTH) * value, np.float64)
            c += convert(load(weights, line + third, WIDTH) * value, np.float64)
        store(dots, first, a)
        store(dots, second, b)
        store(dots, third, c)


@helper
def all_dots(
    values: Floats, columns: Index, start: int, stop: int, weights: Floats, dots: Doubles, ahead: Span
) -> float:
    """Put w·x for every plane in `dots`, which has WIDTH items to spare. Returns ‖x‖₁ if they are inexact, else 0.

    `ahead` comes from `prefetch_weights`, or is empty.
    """
    if columns is None:
        if stop - start >= WIDTH:
            return _dense_dots(values, start, weights, dots)
        for plane in range(len(weights)):
            keep_rolled()
            dots[plane] = dot_in_order(values, columns, start, stop, weights, plane)
    elif weights.shape[1] == 1:
        dots[0] = dot_in_order(values, columns, start, stop, weights, 0)
    else:
        _sparse_dots(values, columns, start, stop, weights, dots, ahead)
    return 0.0


@helper
def largest_weight(columns: Index, weights: Floats) -> float:
    """For `dot_error`, which sparse rows do not need."""
    if columns is not None:
        return 0.0
    largest = splat(weights.dtype.type(0), WIDTH)
    for at in range(0, weights.size, WIDTH):
        keep_rolled()
        largest = maximum(absolute(load_first(weights, at, weights.size - at, WIDTH)), largest)
    return double(lane_max(largest))


@helper
def dot_error(weights: Floats, largest: float, size: float) -> float:
    """How far `all_dots` can be from the definition, given max |wⱼ| and the `size` that it returned.

    A sum in which no term passes through more than m roundings errs by under m·eps·Σ|wⱼxⱼ|. The fast sum has
    n / WIDTH of them and a few to join its lanes; the definition has n, in float64.
    """
    n, limits = weights.shape[1], np.finfo(weights.dtype)
    return ((n / WIDTH + 8) * limits.eps + n * 2.0**-52) * largest * size + n * limits.tiny * (size > 0)


@helper
def add_row(
    values: Floats, columns: Index, start: int, stop: int, step: float, target: Floats, layout: Index, plane: int
) -> float:
    """A plane of `target` += step·x. `layout` is None if that is planes × features.

    Returns the largest new magnitude where `dot_error` needs it.
    """
    n = stop - start
    if columns is None and n >= WIDTH:
        # The last vector overlaps the one before, so it is read before that one is written.
        last = plane * n + n - WIDTH
        tail = _moved(values, stop - WIDTH, step, target, last)
        largest = absolute(tail)
        for j in range(0, n - WIDTH, WIDTH):
            keep_rolled()
            moved = _moved(values, start + j, step, target, plane * n + j)
            store(target, plane * n + j, moved)
            largest = maximum(largest, absolute(moved))
        store(target, last, tail)
        return lane_max(largest)
    for at in range(start, stop):
        keep_rolled()
        target[cell(layout, plane, feature_at(columns, start, at))] += double(values[unsigned(at)]) * step
    return 0.0


@helper
def _moved(values: Floats, at: int, step: float, target: Floats, where: int) -> Lanes:
    change = convert(load(values, at, WIDTH), np.float64) * step
    return convert(convert(load(target, where, WIDTH), np.float64) + change, target.dtype.type)


@helper
def defined_score(
    values: Floats, columns: Index, start: int, stop: int, weights: Floats, plane: int, scale: float, intercept: float
) -> float:
    return float(weights.dtype.type(dot_in_order(values, columns, start, stop, weights, plane) * scale) + intercept)
