"""The last stage of a dense scan: the float64 distance of each pair that is left."""

import math

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime.compile import helper, kernel
from trivium._runtime.lanes import prefetch
from trivium.neighbors.distances import SMALLEST_SOUND_SUM
from trivium.neighbors.metrics import LP, Metric
from trivium.neighbors.scan.definitions import distance, lift_and_length
from trivium.neighbors.scan.heaps import Pairs


@kernel
def measure_lengths(points: Floats, lengths: Doubles) -> None:
    for row in range(len(points)):
        lengths[row, 0], lengths[row, 1] = lift_and_length(points[row])


@helper
def _add_square(total: float, point: Floats, query: Doubles, column: int) -> float:
    gap = point[column] - query[column]
    return total + gap * gap


@helper
def _four_sums_of_squares(points: Floats, queries: Doubles, pairs: Pairs, out: Doubles) -> None:
    """The definition's sums, side by side: alone, each would wait for every addition to end."""
    x0, x1, x2, x3 = points[pairs[0, 1]], points[pairs[1, 1]], points[pairs[2, 1]], points[pairs[3, 1]]
    q0, q1, q2, q3 = queries[pairs[0, 0]], queries[pairs[1, 0]], queries[pairs[2, 0]], queries[pairs[3, 0]]
    a = b = c = d = 0.0
    for column in range(len(x0)):
        a, b = _add_square(a, x0, q0, column), _add_square(b, x1, q1, column)
        c, d = _add_square(c, x2, q2, column), _add_square(d, x3, q3, column)
    out[0], out[1], out[2], out[3] = a, b, c, d


@kernel
def measure(metric: Metric, points: Floats, lengths: Doubles, queries: Doubles, pairs: Pairs, out: Doubles) -> None:
    summed = len(pairs) & -4 if metric.kind == LP and metric.p == 2 and not len(metric.weights) else 0
    for at in range(0, summed, 4):
        for ahead in range(at + 4, min(at + 8, len(pairs))):
            for column in range(0, min(points.shape[1], 128), 8):
                prefetch(points, pairs[ahead, 1] * points.shape[1] + column)
        _four_sums_of_squares(points, queries, pairs[at:], out[at:])
    for at in range(len(pairs)):
        if at < summed and SMALLEST_SOUND_SUM <= out[at] < math.inf:
            out[at] = math.sqrt(out[at])
        else:
            query, row = pairs[at, 0], pairs[at, 1]
            out[at] = distance(metric, points[row], queries[query], lengths, row, points.shape[1])
