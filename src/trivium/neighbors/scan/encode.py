"""Rounds points and queries to a grid, and lays their codes out as `grid.py` describes."""

import math
import sys

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.lanes import (
    absolute,
    convert,
    lane_sum,
    load,
    load_first,
    maximum,
    minimum,
    rounded,
    splat,
    store,
)
from trivium.neighbors.scan.sweep import SEGMENT_ROWS

_LARGEST = sys.float_info.max
_SEGMENT_PAIRS = SEGMENT_ROWS - 1


@helper
def _round(point: Floats, lift: float, factor: float, axes: Doubles, extent: int, power: int, codes: Integers) -> float:
    """Fill `codes`, and return how far the clipped point was moved, in the norm of the given power."""
    moved = splat(0.0, 8)
    for at in range(0, len(point), 8):
        value = convert(load_first(point, at, len(point) - at, 8), np.float64) * lift * factor
        offset = minimum(maximum(value - load(axes[0], at, 8), -_LARGEST), _LARGEST)  # 0 × inf would be NaN
        position = minimum(maximum(offset * load(axes[1], at, 8), -extent), extent)
        code = rounded(position)
        store(codes, at, convert(code, np.int32))
        gap = absolute(position - code)
        moved += gap * gap if power == 2 else gap
    return math.sqrt(lane_sum(moved)) if power == 2 else lane_sum(moved)


@kernel
def encode(
    points: Floats,
    lengths: Doubles,
    axes: Doubles,
    extent: int,
    power: int,
    as_multipliers: bool,
    codes: Integers,
    panels: Integers,
    errors: Doubles,
) -> None:
    """`axes` holds each column's centre and scale. It and the scratch `codes` are padded to a multiple of 8.

    Codes are stored as code + extent, and `as_multipliers` as −code. With the constants, a segment
    then adds up to ⌈|x|²/2⌉ + ⌈|q|²/2⌉ − x·q, which is |x − q|²/2 or up to 1 more.
    """
    half, n_pairs = 4 * panels.itemsize, (points.shape[1] + 1) // 2
    sign, bias = (-1, 0) if as_multipliers else (1, extent)
    for row in range(len(points)):
        lift, factor = (lengths[row, 0], 1 / lengths[row, 1]) if len(lengths) else (1.0, 1.0)
        errors[row] = _round(points[row], lift, factor, axes, extent, power, codes)
        panel, lane = panels[row // panels.shape[2]], np.uint64(row % panels.shape[2])
        for segment in range((n_pairs + _SEGMENT_PAIRS - 1) // _SEGMENT_PAIRS):
            squares = total = 0
            for pair in range(segment * _SEGMENT_PAIRS, min((segment + 1) * _SEGMENT_PAIRS, n_pairs)):
                low, high = np.int64(codes[np.uint64(2 * pair)]), np.int64(codes[np.uint64(2 * pair + 1)])
                squares += low * low + high * high
                total += low + high
                both = (sign * low + bias) & ((1 << half) - 1) | (sign * high + bias) << half
                panel[np.uint64(pair + segment + 1), lane] = both
            constant = (squares + 1) // 2 + (extent * total if as_multipliers else 0)
            panel[segment * SEGMENT_ROWS, lane] = constant if power == 2 else 0


@kernel
def set_limits(cuts: Doubles, scale: float, errors: Doubles, power: int, spare: int, shift: int, out: Integers) -> None:
    """For each query, the greatest sum that a point within its cut can have."""
    most = (1 << 8 * out.itemsize) - 1
    for query in range(len(cuts)):
        reach = max(cuts[query], 0.0) * scale + errors[query]
        bound = ((reach * reach / 2 if power == 2 else reach) + spare) / (1 << shift)
        out[query] = int(bound) if bound < most else most
