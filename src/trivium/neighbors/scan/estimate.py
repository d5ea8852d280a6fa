"""The second stage of a dense scan: straight distances summed in any order, and in float32 where the data is."""

import math

import numpy as np

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime.compile import helper, kernel
from trivium._runtime.lanes import (
    Lanes,
    absolute,
    convert,
    lane_max,
    lane_sum,
    load,
    load_first,
    maximum,
    muladd,
    prefetch,
    splat,
)
from trivium.neighbors.distances import SMALLEST_SOUND_SUM
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.heaps import VACANT, Pairs, replace_greatest

_SMALLEST_SOUND_FLOAT32 = 2.0**-100
_PAIRS_AHEAD = 6


@helper
def _add(p: float, total: Lanes, gap: Lanes) -> Lanes:
    if p == 2:
        return muladd(gap, gap, total)
    return total + absolute(gap) if p == 1 else maximum(absolute(gap), total)


@helper
def _total(p: float, point: Floats, factor: float, query: Floats, stretches: Floats, stretched: bool) -> float:
    """Σ|gap|ᵖ, or the largest gap. It is inlined with `p` and `stretched` as constants."""
    real, whole = query.dtype.type, len(query) & -32
    wide, narrow = splat(real(0), 32), splat(real(0), 8)
    for at in range(0, whole, 32):
        gaps = convert(load(point, at, 32), real) * factor - load(query, at, 32)
        wide = _add(p, wide, gaps * load(stretches, at, 32) if stretched else gaps)
    for at in range(whole, len(query), 8):
        left = len(query) - at
        gap = convert(load_first(point, at, left, 8), real) * factor - load_first(query, at, left, 8)
        narrow = _add(p, narrow, gap * load_first(stretches, at, left, 8) if stretched else gap)
    if p == math.inf:
        return max(lane_max(wide), lane_max(narrow)) if whole else lane_max(narrow)
    return lane_sum(wide) + lane_sum(narrow) if whole else lane_sum(narrow)


@helper
def _estimate(p: float, point: Floats, factor: float, query: Floats, stretches: Floats, stretched: bool) -> float:
    """NaN where overflow or underflow may have spoilt it."""
    if p == 2 and not stretched:
        total = _total(2.0, point, factor, query, stretches, False)
    elif p == 2:
        total = _total(2.0, point, 1.0, query, stretches, True)
    elif p == 1:
        total = _total(1.0, point, 1.0, query, stretches, True)
    else:
        total = _total(math.inf, point, 1.0, query, stretches, True)
    smallest = _SMALLEST_SOUND_FLOAT32 if query.itemsize == 4 else SMALLEST_SOUND_SUM
    if not smallest <= total < 2.0**1000:
        return math.nan
    return math.sqrt(np.float64(total)) if p == 2 else total


@kernel
def shortlist(
    norm: tuple[float, Floats, bool],
    margin: tuple[float, float],
    points: Floats,
    lengths: Doubles,
    queries: Floats,
    pairs: Pairs,
    cuts: Doubles,
    estimates: Doubles,
    rows: Rows,
) -> tuple[int, int]:
    """Move to the front the pairs that must be measured now. Return their number, and how many were ruled out.

    Each query holds back the k points with the least estimates, in the heaps `estimates` and `rows`, and
    lowers its cut to match. Most are later displaced by a clear margin, and so are never measured.
    """
    p, stretches, stretched = norm
    kept = ruled_out = 0
    for at in range(len(pairs)):
        ahead = pairs[np.uint64(min(at + _PAIRS_AHEAD, len(pairs) - 1)), 1] * points.shape[1]
        for column in range(0, min(points.shape[1], 128), 64 // points.itemsize):
            prefetch(points, ahead + column)
        query, row = np.uint64(pairs[at, 0]), pairs[at, 1]
        factor = lengths[row, 0] / lengths[row, 1] if len(lengths) else 1.0
        estimate = math.nan
        if 2.0**-100 < factor < 2.0**100:
            estimate = _estimate(p, points[np.uint64(row)], factor, queries[query], stretches, stretched)
        if estimate > cuts[query]:
            ruled_out += 1
            continue
        if rows.shape[1] and estimate < estimates[query, 0]:
            displaced, displaced_row = estimates[query, 0], rows[query, 0]
            replace_greatest(estimates[query], rows[query], rows.shape[1], estimate, row)
            cuts[query] = min(cuts[query], estimates[query, 0] * margin[0] + margin[1])
            if displaced_row == VACANT or displaced > cuts[query]:
                continue
            row = displaced_row
        pairs[kept, 0], pairs[kept, 1] = query, row
        kept += 1
    return kept, ruled_out
