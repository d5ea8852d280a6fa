"""The last stage of a dense scan: the float64 distance of each pair that is left."""

import math

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled
from trivium._runtime.lanes import convert, lane, load_first, prefetch
from trivium.neighbors.distances import SMALLEST_SOUND_SUM
from trivium.neighbors.metrics import LP, Metric
from trivium.neighbors.scan.definitions import distance, lift_and_length
from trivium.neighbors.scan.heaps import Pairs

type FourRows = tuple[int, int, int, int]


@kernel
def measure_lengths(points: Floats, lengths: Doubles) -> None:
    for row in range(len(points)):
        lengths[row, 0], lengths[row, 1] = lift_and_length(points[row])


@helper
def _add_squares(total: float, point: Floats, query: Floats, at: int) -> float:
    """The total with up to four more columns. They are squared together, but added in order."""
    left = len(point) - at
    gaps = convert(load_first(point, at, left, 4), np.float64) - convert(load_first(query, at, left, 4), np.float64)
    squares = gaps * gaps
    return total + lane(squares, 0) + lane(squares, 1) + lane(squares, 2) + lane(squares, 3)


@helper
def four_sums_of_squares(
    points: Floats, rows: FourRows, queries: Floats, numbers: FourRows
) -> tuple[float, float, float, float]:
    """The Euclidean definition's sums for four pairs, side by side: alone, each would wait for every addition."""
    a = b = c = d = 0.0
    for at in range(0, points.shape[1], 4):
        keep_rolled()
        a = _add_squares(a, points[rows[0]], queries[numbers[0]], at)
        b = _add_squares(b, points[rows[1]], queries[numbers[1]], at)
        c = _add_squares(c, points[rows[2]], queries[numbers[2]], at)
        d = _add_squares(d, points[rows[3]], queries[numbers[3]], at)
    return a, b, c, d


@helper
def four_from(items: Integers, at: int) -> FourRows:
    """The last item is repeated if fewer than four are left."""
    last = len(items) - 1
    return items[at], items[min(at + 1, last)], items[min(at + 2, last)], items[min(at + 3, last)]


@kernel
def measure(metric: Metric, points: Floats, lengths: Doubles, queries: Doubles, pairs: Pairs, out: Doubles) -> None:
    is_euclidean, sums = metric.kind == LP and metric.p == 2 and not len(metric.weights), (0.0, 0.0, 0.0, 0.0)
    for at in range(len(pairs)):
        if is_euclidean and at % 4 == 0:
            for ahead in range(at + 4, min(at + 8, len(pairs))):
                for column in range(0, min(points.shape[1], 128), 8):
                    prefetch(points, pairs[ahead, 1] * points.shape[1] + column)
            sums = four_sums_of_squares(points, four_from(pairs[:, 1], at), queries, four_from(pairs[:, 0], at))
        if SMALLEST_SOUND_SUM <= sums[at % 4] < math.inf:
            out[at] = math.sqrt(sums[at % 4])
        else:
            query, row = pairs[at, 0], pairs[at, 1]
            out[at] = distance(metric, points[row], queries[query], lengths, row, points.shape[1])
