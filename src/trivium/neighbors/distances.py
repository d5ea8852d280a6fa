"""The one float64 definition of each distance. Every search reports exactly these numbers.

Sums run over the columns in order, and no multiply is fused with an add, so a distance is the same
on every processor. A point is `points[at], points[at + step], …` in a flat array, which covers rows
and columns alike. Points and queries are as `Metric.embed` gives them.
"""

import math

import numpy as np

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime.compile import helper
from trivium.neighbors.metrics import HAVERSINE, Metric

#: A sum of powers below this may have lost terms to underflow.
SMALLEST_SOUND_SUM = 2.0**-900


@helper
def _gap(metric: Metric, coordinate: float, query: Doubles, column: int) -> float:
    gap = abs(np.float64(coordinate) - query[np.uint64(column)])
    if len(metric.box):
        return min(gap, metric.box[column] - gap) if gap < math.inf else gap
    return gap


@helper
def lp_term(metric: Metric, gap: float, column: int) -> float:
    """w · gapᵖ for one column; for p = ∞, the gap itself unless its weight is zero."""
    weight = metric.weights[column] if len(metric.weights) else 1.0
    if weight == 0:
        return 0.0
    if metric.p == 2:
        return weight * (gap * gap)
    if metric.p == 1:
        return weight * gap
    return gap if metric.p == math.inf else weight * gap**metric.p


@helper
def lp_root(metric: Metric, total: float) -> float:
    if metric.p == 2:
        return math.sqrt(total)
    return total if metric.p == 1 or metric.p == math.inf else total ** (1 / metric.p)


@helper(inline=False)
def lp_distance(metric: Metric, points: Floats, at: int, step: int, query: Doubles) -> float:
    """(Σ w·gapᵖ)^(1/p). A sum that overflows or underflows is taken again in units of the largest gap."""
    total = largest = 0.0
    for column in range(len(query) if metric.p < math.inf else 0):
        total += lp_term(metric, _gap(metric, points[np.uint64(at + column * step)], query, column), column)
    if SMALLEST_SOUND_SUM <= total < math.inf:
        return lp_root(metric, total)
    for column in range(len(query)):
        if not len(metric.weights) or metric.weights[column] > 0:
            largest = max(largest, _gap(metric, points[np.uint64(at + column * step)], query, column))
    if metric.p == math.inf or largest == 0 or largest == math.inf:
        return largest
    total = 0.0
    for column in range(len(query)):
        total += lp_term(metric, _gap(metric, points[at + column * step], query, column) / largest, column)
    return largest * lp_root(metric, total)


@helper
def arc(chord: float) -> float:
    """The angle between two unit vectors that lie `chord` apart."""
    return 2 * math.asin(min(1.0, chord / 2))


@helper
def spatial_distance(metric: Metric, points: Floats, at: int, step: int, query: Doubles) -> float:
    """An Lp or haversine distance: those that a tree can search by."""
    straight = lp_distance(metric, points, at, step, query)
    return arc(straight) if metric.kind == HAVERSINE else straight
