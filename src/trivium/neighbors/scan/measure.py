"""The last stage of a dense scan: the float64 distance of each pair that is left.

A definition adds its terms in order, so one pair alone would wait for every addition. For the usual metrics, a pair's
terms are made four columns at a time. Those of four pairs are then transposed, so that each pair's sum has a lane.
"""

import math

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium._runtime.lanes import Lanes, absolute, bits, convert, join, lane, load_first, prefetch, splat, transposed
from trivium.neighbors.distances import SMALLEST_SOUND_SUM, lp_root
from trivium.neighbors.metrics import COSINE, LP, Metric
from trivium.neighbors.scan.definitions import SURELY_ACUTE, distance, from_angle, lift_and_length, make_unit
from trivium.neighbors.scan.pairs import Pairs

#: Pairs that are measured together: two vectors' worth, so that one adds while the other waits.
TOGETHER = 8

#: What a column adds to a sum. The last two are for unit vectors.
SQUARE, _GAP, _CHORD, _PRODUCT = range(4)

#: The points, their lifts and lengths, the queries, and for each pair a point's row and a query's number.
#: Without numbers, every pair has the first query.
type Sides = tuple[Floats, Doubles, Floats, Integers, Integers | None]
#: The first column and the number of columns, up to four.
type Step = tuple[int, int]


@kernel
def measure_lengths(points: Floats, lengths: Doubles) -> None:
    for row in range(len(points)):
        lengths[row, 0], lengths[row, 1] = lift_and_length(points[row])


@kernel
def make_units(vectors: Floats, units: Doubles) -> None:
    for row in range(len(vectors)):
        make_unit(vectors[row], units[row], *lift_and_length(vectors[row]))


@helper
def _columns(vectors: Floats, row: int, step: Step) -> Lanes:
    return convert(load_first(vectors, row * vectors.shape[1] + step[0], step[1], 4), np.float64)


@helper
def _query_of(numbers: Integers | None, pair: int) -> int:
    return 0 if numbers is None else numbers[pair]


@helper
def _terms(term: int, sides: Sides, pair: int, step: Step) -> Lanes:
    """Pairs past the last repeat it."""
    points, lengths, queries, rows, numbers = sides
    at = unsigned(min(pair, len(rows) - 1))
    row, number = signed(rows[at]), _query_of(numbers, at)
    point, query = _columns(points, row, step), _columns(queries, number, step)
    if term >= _CHORD:
        point = point * lengths[unsigned(row), 0] / lengths[unsigned(row), 1]
    gaps = point - query
    return point * query if term == _PRODUCT else absolute(gaps) if term == _GAP else gaps * gaps


@helper
def _add_to_four(sums: Lanes, term: int, sides: Sides, pair: int, step: Step) -> Lanes:
    a, b, c, d = transposed(
        _terms(term, sides, pair, step),
        _terms(term, sides, pair + 1, step),
        _terms(term, sides, pair + 2, step),
        _terms(term, sides, pair + 3, step),
    )
    return sums + a + b + c + d


@helper
def sums_from(first: int, term: int, sides: Sides) -> Lanes:
    """The definition's sums for TOGETHER pairs."""
    n_columns, low, high = sides[0].shape[1], splat(0.0, 4), splat(0.0, 4)
    for at in range(0, n_columns & -4, 4):
        step = at, signed(4)
        low, high = _add_to_four(low, term, sides, first, step), _add_to_four(high, term, sides, first + 4, step)
    if n_columns & 3:
        step = n_columns & -4, n_columns & 3
        low, high = _add_to_four(low, term, sides, first, step), _add_to_four(high, term, sides, first + 4, step)
    return join(low, high)


@helper(inline=False)
def _any_sums_from(first: int, term: int, sides: Sides) -> Lanes:
    """Each copy of `sums_from` is compiled with a constant term."""
    if term == SQUARE:
        return sums_from(first, signed(SQUARE), sides)
    if term == _GAP:
        return sums_from(first, signed(_GAP), sides)
    return sums_from(first, signed(_CHORD), sides) if term == _CHORD else sums_from(first, signed(_PRODUCT), sides)


@helper
def _prefetch_rows(points: Floats, rows: Integers) -> None:
    for row in rows:
        for column in range(0, min(points.shape[1], 128), 8):
            keep_rolled()
            prefetch(points, row * points.shape[1] + column)


@helper
def _measure_cosines(sides: Sides, out: Doubles) -> None:
    """As `cosine_distance`. One of its two sums usually settles it, and the last pairs show which to try."""
    were_acute = False
    for first in range(0, len(out), TOGETHER):
        _prefetch_rows(sides[0], sides[3][first + TOGETHER :][:TOGETHER])
        cosines = chords = splat(1.0, TOGETHER)
        if were_acute:
            chords = _any_sums_from(first, signed(_CHORD), sides)
        if bits((chords == 0) | (chords > SURELY_ACUTE)):
            cosines = _any_sums_from(first, signed(_PRODUCT), sides)
        if not were_acute and bits(cosines > 0.5):
            chords = _any_sums_from(first, signed(_CHORD), sides)
        were_acute = bits(cosines > 0.5) != 0
        for at in range(min(TOGETHER, len(out) - first)):
            keep_rolled()
            out[first + at] = from_angle(lane(cosines, at), lane(chords, at))


@kernel
def measure(metric: Metric, points: Floats, lengths: Doubles, queries: Doubles, pairs: Pairs, out: Doubles) -> None:
    sides = points, lengths, queries, pairs[:, 1], pairs[:, 0]
    if metric.kind == COSINE:
        _measure_cosines(sides, out)
        return
    is_plain, sums = metric.kind == LP and metric.p in (1, 2) and not len(metric.weights), splat(0.0, TOGETHER)
    for at in range(len(pairs)):
        if is_plain and at % TOGETHER == 0:
            _prefetch_rows(points, pairs[at + TOGETHER :, 1][:TOGETHER])
            sums = _any_sums_from(at, SQUARE if metric.p == 2 else _GAP, sides)
        total = lane(sums, at % TOGETHER)
        if SMALLEST_SOUND_SUM <= total < math.inf:
            out[at] = lp_root(metric, total)
        else:
            query, row = pairs[at, 0], pairs[at, 1]
            out[at] = distance(metric, points[row], queries[query], lengths, row, points.shape[1])
