"""The last stage of a dense scan: the float64 distance of each pair that is left.

A definition adds its terms in order, so one pair alone would wait for every addition. For the usual metrics, four
columns' terms are made together, and a few pairs are added up side by side.
"""

import math

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, signed
from trivium._runtime.lanes import Lanes, absolute, convert, lane, load_first, prefetch
from trivium.neighbors.distances import SMALLEST_SOUND_SUM, lp_root
from trivium.neighbors.metrics import COSINE, LP, Metric
from trivium.neighbors.scan.definitions import distance, from_angle, lift_and_length
from trivium.neighbors.scan.heaps import Pairs

type FourRows = tuple[int, int, int, int]
type FourSums = tuple[float, float, float, float]
#: The first column and the number of columns, up to four.
type Step = tuple[int, int]
#: A cosine and a squared chord.
type Angle = tuple[float, float]


@kernel
def measure_lengths(points: Floats, lengths: Doubles) -> None:
    for row in range(len(points)):
        lengths[row, 0], lengths[row, 1] = lift_and_length(points[row])


@helper
def _columns(vectors: Floats, row: int, step: Step) -> Lanes:
    return convert(load_first(vectors, row * vectors.shape[1] + step[0], step[1], 4), np.float64)


@helper
def _add_in_order(total: float, terms: Lanes) -> float:
    return total + lane(terms, 0) + lane(terms, 1) + lane(terms, 2) + lane(terms, 3)


@helper
def _add_gaps(total: float, squared: bool, points: Floats, row: int, queries: Floats, number: int, step: Step) -> float:
    gaps = absolute(_columns(points, row, step) - _columns(queries, number, step))
    return _add_in_order(total, gaps * gaps if squared else gaps)


@helper
def _add_to_four(
    sums: FourSums, squared: bool, points: Floats, rows: FourRows, queries: Floats, numbers: FourRows, step: Step
) -> FourSums:
    return (
        _add_gaps(sums[0], squared, points, rows[0], queries, numbers[0], step),
        _add_gaps(sums[1], squared, points, rows[1], queries, numbers[1], step),
        _add_gaps(sums[2], squared, points, rows[2], queries, numbers[2], step),
        _add_gaps(sums[3], squared, points, rows[3], queries, numbers[3], step),
    )


@helper
def four_sums(squared: bool, points: Floats, rows: FourRows, queries: Floats, numbers: FourRows) -> FourSums:
    """The definition's sums for four pairs, with p = 2 or p = 1."""
    sums, left = (0.0, 0.0, 0.0, 0.0), points.shape[1] % 4
    for at in range(0, points.shape[1] - left, 4):
        keep_rolled()
        sums = _add_to_four(sums, squared, points, rows, queries, numbers, (at, signed(4)))
    return _add_to_four(sums, squared, points, rows, queries, numbers, (points.shape[1] - left, left))


@helper
def four_from(items: Integers, at: int) -> FourRows:
    """The last item is repeated if fewer than four are left."""
    last = len(items) - 1
    return items[at], items[min(at + 1, last)], items[min(at + 2, last)], items[min(at + 3, last)]


@helper
def _add_to_angle(sums: Angle, points: Floats, lengths: Doubles, queries: Doubles, pair: Pairs, step: Step) -> Angle:
    number, row = pair[0], pair[1]
    u, v = _columns(points, row, step) * lengths[row, 0] / lengths[row, 1], _columns(queries, number, step)
    return _add_in_order(sums[0], u * v), _add_in_order(sums[1], (u - v) * (u - v))


@helper
def _measure_cosines(points: Floats, lengths: Doubles, queries: Doubles, pairs: Pairs, out: Doubles) -> None:
    """As `cosine_distance`, for two pairs at a time."""
    left = points.shape[1] % 4
    for first in range(0, len(pairs), 2):
        second, a, b = min(first + 1, len(pairs) - 1), (0.0, 0.0), (0.0, 0.0)
        _prefetch_rows(points, pairs[first + 4 : first + 6])
        for at in range(0, points.shape[1] - left, 4):
            keep_rolled()
            a = _add_to_angle(a, points, lengths, queries, pairs[first], (at, signed(4)))
            b = _add_to_angle(b, points, lengths, queries, pairs[second], (at, signed(4)))
        last = points.shape[1] - left, left
        out[first] = from_angle(*_add_to_angle(a, points, lengths, queries, pairs[first], last))
        out[second] = from_angle(*_add_to_angle(b, points, lengths, queries, pairs[second], last))


@helper
def _prefetch_rows(points: Floats, pairs: Pairs) -> None:
    for row in pairs[:, 1]:
        for column in range(0, min(points.shape[1], 128), 8):
            prefetch(points, row * points.shape[1] + column)


@kernel
def measure(metric: Metric, points: Floats, lengths: Doubles, queries: Doubles, pairs: Pairs, out: Doubles) -> None:
    if metric.kind == COSINE:
        _measure_cosines(points, lengths, queries, pairs, out)
        return
    is_plain, sums = metric.kind == LP and metric.p in (1, 2) and not len(metric.weights), (0.0, 0.0, 0.0, 0.0)
    for at in range(len(pairs)):
        if is_plain and at % 4 == 0:
            _prefetch_rows(points, pairs[at + 4 : at + 8])
            sums = four_sums(metric.p == 2, points, four_from(pairs[:, 1], at), queries, four_from(pairs[:, 0], at))
        if SMALLEST_SOUND_SUM <= sums[at % 4] < math.inf:
            out[at] = lp_root(metric, sums[at % 4])
        else:
            query, row = pairs[at, 0], pairs[at, 1]
            out[at] = distance(metric, points[row], queries[query], lengths, row, points.shape[1])
