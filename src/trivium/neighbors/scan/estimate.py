"""The second stage of a dense scan: straight distances summed in any order, and in float32 where the data is."""

import math

import numpy as np

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, unsigned
from trivium._runtime.lanes import (
    Lanes,
    absolute,
    convert,
    lane_max,
    lane_sum,
    load,
    load_first,
    maximum,
    minimum,
    muladd,
    prefetch,
    reinterpret,
    rounded,
    select,
    splat,
)
from trivium.neighbors.distances import SMALLEST_SOUND_SUM
from trivium.neighbors.scan.pairs import Pairs

_SOUND_FLOAT32 = 2.0**-100, 2.0**126
_LARGEST_SOUND = 2.0**900
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_LN2 = math.log(2)
_PAIRS_AHEAD, _COLUMNS_AHEAD = 6, 128


#: The values of p that need no `_power`.
PLAIN_POWERS = (1, 2, math.inf)

#: `_power` is off by a share of at most this, times p if p is above 1.
POWER_ERROR = 2.0**-16

#: A point has no estimate for cosine if it takes a factor beyond this, or its inverse, to make it a unit vector.
LARGEST_FACTOR = 2.0**100


@helper
def _power(bases: Lanes, p: float) -> Lanes:
    """Nearly basesᵖ, as 2^(p·log₂ base), many times faster than the library's scalar function.

    Powers are held between 2⁻¹⁰²⁰ and 2¹⁰²⁰, where a sum is no longer trusted anyway.
    """
    lifted = reinterpret(bases * 2.0**54, np.int64)  # no longer subnormal
    exponent = (lifted - _ROOT_HALF_BITS) >> 52
    mantissa = reinterpret(lifted - (exponent << 52), np.float64)  # between √½ and √2
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    logarithm = ratio * muladd(muladd(square, 2 / 5, 2 / 3), square, 2) * (1 / _LN2)
    wanted = (logarithm + convert(convert(exponent - 54, np.int32), np.float64)) * p
    wanted = select(bases > 0, minimum(maximum(wanted, -1020), 1020), -1020)
    whole = rounded(wanted)
    x = (wanted - whole) * _LN2
    series = muladd(muladd(muladd(muladd(muladd(x, 1 / 120, 1 / 24), x, 1 / 6), x, 1 / 2), x, 1), x, 1)
    scale = reinterpret(convert(convert(whole, np.int32) + 1023, np.int64) << 52, np.float64)
    return select(bases < 2.0**960, series * scale, math.inf)


@helper(inline=False)
def _sum_of_powers(p: float, point: Floats, query: Floats, weights: Floats) -> float:
    total = splat(0.0, 8)
    for at in range(0, len(query), 8):
        left = len(query) - at
        gap = convert(load_first(point, at, left, 8), np.float64) - convert(load_first(query, at, left, 8), np.float64)
        total += _power(absolute(gap), p) * convert(load_first(weights, at, left, 8), np.float64)
    return lane_sum(total)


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
        keep_rolled()
        gaps = convert(load(point, at, 32), real) * factor - load(query, at, 32)
        wide = _add(p, wide, gaps * load(stretches, at, 32) if stretched else gaps)
    for at in range(whole, len(query), 8):
        keep_rolled()
        left = len(query) - at
        gap = convert(load_first(point, at, left, 8), real) * factor - load_first(query, at, left, 8)
        narrow = _add(p, narrow, gap * load_first(stretches, at, left, 8) if stretched else gap)
    if p == math.inf:
        return max(lane_max(wide), lane_max(narrow)) if whole else lane_max(narrow)
    if whole == len(query):
        return lane_sum(wide)
    return lane_sum(wide) + lane_sum(narrow) if whole else lane_sum(narrow)


@helper
def plain_total(p: float, point: Floats, query: Floats) -> float:
    """Σ|gap|ᵖ for p = 1 or 2, or the largest gap, in the query's precision."""
    if p == 2:
        return _total(2.0, point, 1.0, query, query, False)
    return _total(1.0, point, 1.0, query, query, False) if p == 1 else _total(math.inf, point, 1.0, query, query, False)


@helper
def squared_chord(point: Floats, factor: float, unit_query: Floats) -> float:
    """`factor` makes the point a unit vector."""
    return _total(2.0, point, factor, unit_query, unit_query, False)


@helper
def sound_sums(query: Floats) -> tuple[float, float]:
    """The range in which a sum in the query's precision has lost nothing to underflow or overflow."""
    return _SOUND_FLOAT32 if query.itemsize == 4 else (SMALLEST_SOUND_SUM, _LARGEST_SOUND)


@helper
def _estimate(p: float, point: Floats, factor: float, query: Floats, stretches: Floats, stretched: bool) -> float:
    """NaN where overflow or underflow may have spoilt it."""
    if p == 2 and not stretched:
        total = _total(2.0, point, factor, query, stretches, False)
    elif p == 2:
        total = _total(2.0, point, 1.0, query, stretches, True)
    elif p == 1:
        total = _total(1.0, point, 1.0, query, stretches, True)
    elif p == math.inf:
        total = _total(math.inf, point, 1.0, query, stretches, True)
    else:
        total = _sum_of_powers(p, point, query, stretches)
    smallest, largest = sound_sums(query)
    if not smallest <= total < largest:
        return math.nan
    root = math.sqrt(np.float64(total)) if p == 2 else total if p == 1 or p == math.inf else total ** (1 / p)
    return root if SMALLEST_SOUND_SUM <= root < _LARGEST_SOUND else math.nan


@kernel
def shortlist(
    norm: tuple[float, Floats, bool],
    points: Floats,
    lengths: Doubles,
    queries: Floats,
    cuts: Doubles,
    pairs: Pairs,
    estimates: Doubles,
) -> int:
    """Move to the front the pairs whose estimates are not beyond their cuts, and return their number.

    `norm` is p, a multiplier for each column, and whether there are weights. The multipliers stretch the gaps
    if p is 1, 2 or ∞. For any other p they are the weights, since a stretched gap could underflow and still count.
    """
    p, stretches, stretched = norm
    kept, n_columns = 0, points.shape[1]
    for at in range(len(pairs)):
        ahead = pairs[unsigned(min(at + _PAIRS_AHEAD, len(pairs) - 1)), 1]
        for column in range(0, min(n_columns, _COLUMNS_AHEAD), 8):
            prefetch(points, ahead * n_columns + column)
        if len(lengths):
            prefetch(lengths, 2 * ahead)
        query, row = unsigned(pairs[at, 0]), unsigned(pairs[at, 1])
        factor = lengths[row, 0] / lengths[row, 1] if len(lengths) else 1.0
        estimate = math.nan
        if 1 / LARGEST_FACTOR < factor < LARGEST_FACTOR:
            estimate = _estimate(p, points[row], factor, queries[query], stretches, stretched)
        place = unsigned(kept)
        pairs[place, 0], pairs[place, 1], estimates[place] = query, row, estimate
        kept += not estimate > cuts[query]
    return kept
