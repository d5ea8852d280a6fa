"""Rounds points and queries to a grid, and lays their codes out as `grid.py` describes."""

import math

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import unsigned
from trivium._runtime.lanes import (
    Lanes,
    absolute,
    convert,
    lane_sum,
    load,
    load_first,
    maximum,
    minimum,
    reinterpret,
    rounded,
    splat,
    store,
)
from trivium.neighbors.scan.sums import SEGMENT_ROWS

SEGMENT_COLUMNS = 2 * (SEGMENT_ROWS - 1)


@helper
def _two_to_a_lane(codes: Lanes, half: int) -> Lanes:
    """Four lanes from eight codes. The low bits of each hold two neighbours, of `half` bits apiece."""
    apart = reinterpret(convert(codes, np.int32) & ((1 << half) - 1), np.uint64)  # at bits 0 and 32
    return apart | (apart >> (32 - half))


@helper
def _eight(point: Floats, at: int) -> Lanes:
    return load(point, at, 8) if at + 8 <= len(point) else load_first(point, at, len(point) - at, 8)


@kernel
def encode(
    points: Floats,
    lengths: Doubles,
    axes: Doubles,
    extent: int,
    power: int,
    as_multipliers: bool,
    scratch: Integers,
    panels: Integers,
    errors: Doubles,
) -> None:
    """`axes` holds each column's centre and scale, padded to 8s. `errors` gets how far rounding moved each point.

    Codes are stored as code + extent, and `as_multipliers` as −code. With the constants, a segment
    then adds up to ⌈|x|²/2⌉ + ⌈|q|²/2⌉ − x·q, which is |x − q|²/2 or up to 1 more.
    For a power of 1 it adds up to Σx + Σq − 2 Σmin(x, q), which is Σ|x − q|.
    """
    half, n_columns = 4 * panels.itemsize, points.shape[1]
    sign, bias = (-1, 0) if as_multipliers else (1, extent)
    for row in range(len(points)):
        point, panel, lane = points[row], panels[row // panels.shape[2]], unsigned(row % panels.shape[2])
        lift, factor = (lengths[row, 0], 1 / lengths[row, 1]) if len(lengths) else (1.0, 1.0)
        moved = splat(0.0, 8)
        for segment in range((n_columns + SEGMENT_COLUMNS - 1) // SEGMENT_COLUMNS):
            start, constant = segment * SEGMENT_COLUMNS, splat(0.0, 8)
            size = min(SEGMENT_COLUMNS, n_columns - start)
            for at in range(start, start + size, 8):
                value = convert(_eight(point, at), np.float64) * lift * factor
                position = (value - load(axes[0], at, 8)) * load(axes[1], at, 8)
                position = minimum(maximum(position, -extent), extent)
                code = rounded(position)
                gap = absolute(position - code)
                moved += gap * gap if power == 2 else gap
                constant += code * (code + 2 * (extent - bias)) if power == 2 else code
                store(scratch, (at - start) // 2, _two_to_a_lane(code * sign + bias, half))
            top, n_pairs, total = segment * SEGMENT_ROWS, (size + 1) // 2, lane_sum(constant)
            # For a power of 1, every stored code has the extent added, even one that pads the last pair.
            panel[top, lane] = math.ceil(total / 2 if power == 2 else total + 2 * n_pairs * extent)
            for pair in range(n_pairs):
                panel[unsigned(top + 1 + pair), lane] = scratch[pair]
        errors[row] = math.sqrt(lane_sum(moved)) if power == 2 else lane_sum(moved)


@kernel
def set_limits(
    cuts: Doubles, scale: float, errors: Doubles, share: float, power: int, spare: int, shift: int, out: Integers
) -> None:
    """For each query, the greatest sum that a point within its cut can have, given this share of the errors."""
    most = (1 << 8 * out.itemsize) - 1
    for query in range(len(cuts)):
        reach = max(cuts[query], 0.0) * scale + errors[query] * share
        bound = ((reach * reach / 2 if power == 2 else reach) + spare) / (1 << shift)
        out[query] = int(bound) if bound < most else most
