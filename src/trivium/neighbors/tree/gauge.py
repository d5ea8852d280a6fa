"""Cheap stand-ins for a metric, to discard boxes and points with.

A gauge adds up a *total* over the columns: Σ gap, Σ gap² or the largest gap, whichever is closest to
the metric. It needs no power function, and since the norms of d numbers differ by a known factor,
a total bounds the true distance on both sides. Rounding is monotonic and a box's total is summed
like a point's, so it never exceeds the total of a point inside.

Kernels take None for the plain Euclidean gauge, and Numba then compiles every other case away.
"""

import math
from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import frozen, helper
from trivium._runtime.lanes import Lanes
from trivium.neighbors.distances import SMALLEST_SOUND_SUM, arc
from trivium.neighbors.metrics import EUCLIDEAN, LP, Metric

#: Relative room for rounding. A sum of d terms, a weight's root and `pow` lose under (d + 800) · 2⁻⁵³ between them.
ROOM = 1e-9


class Gauge(NamedTuple):
    #: 1, 2 or infinity.
    norm: float
    #: What each column's gaps are multiplied by, and each column's period; empty if there are none.
    scales: Doubles
    box: Doubles
    #: least · (the gauge's norm) ≤ distance ≤ most · (the gauge's norm)
    least: float
    most: float
    on_sphere: bool
    #: Whether a total is the very sum in the metric's definition.
    is_exact: bool


def choose_gauge(metric: Metric, n_columns: int, extent: float) -> Gauge | None:
    """`extent` is the longest side of the data's box."""
    p = metric.p
    squares_fit = extent == 0 or 1e-120 < extent < 1e140
    if (metric is EUCLIDEAN or metric.is_euclidean) and squares_fit:
        return None
    norm = min([1.0, 2.0, math.inf] if squares_fit else [1.0, math.inf], key=lambda norm: abs(1 / p - 1 / norm))
    factor = math.exp(min(700, math.log(n_columns) * (1 / p - 1 / norm)))
    room = 1 + ROOM * max(1, 1 / p)
    least, most = min(1, factor) / room, max(1, factor) * room if factor < 1e300 else math.inf
    weights = metric.weights
    scales = frozen(np.where(weights > 0, weights ** (1 / p), 0)) if len(weights) else weights
    return Gauge(norm, scales, metric.box, least, most, metric.kind != LP, p == norm and not len(scales))


@helper
def add_gaps(gauge: Gauge | None, total: Lanes, gaps: Lanes, column: int) -> Lanes:
    if gauge is None:
        return total + gaps * gaps
    if len(gauge.scales):
        if gauge.scales[column] == 0:
            return total
        gaps *= gauge.scales[column]
    if gauge.norm == 2:
        return total + gaps * gaps
    return total + lanes.absolute(gaps) if gauge.norm == 1 else lanes.maximum(total, lanes.absolute(gaps))


@helper
def shorter_way(gauge: Gauge | None, direct: Lanes, opposite: Lanes, column: int) -> Lanes:
    """The gap `direct`, or the way round a periodic column to a point `opposite` away, if that is shorter."""
    if gauge is None:
        return direct
    if len(gauge.box):
        return lanes.minimum(gauge.box[column] - lanes.absolute(opposite), lanes.absolute(direct))
    return direct


@helper
def _total_at(gauge: Gauge, distance: float, factor: float) -> float:
    length = (2 * math.sin(min(distance, math.pi) / 2) if gauge.on_sphere else distance) / factor
    return length * length if gauge.norm == 2 else length


@helper
def limit_for(gauge: Gauge | None, distance: float) -> float:
    """A total above this means a distance above `distance`."""
    if gauge is None:
        return distance * distance * (1 + ROOM) + SMALLEST_SOUND_SUM
    return _total_at(gauge, distance, gauge.least) + SMALLEST_SOUND_SUM


@helper
def floor_for(gauge: Gauge | None, distance: float) -> float:
    """A total below this means a distance below `distance`."""
    if gauge is None:
        return distance * distance * (1 - ROOM) - SMALLEST_SOUND_SUM
    return _total_at(gauge, distance, gauge.most) - SMALLEST_SOUND_SUM


@helper
def ceiling_of(gauge: Gauge | None, total: float) -> float:
    """No point with this total, or a smaller one, is farther than the result."""
    if gauge is None:
        return math.sqrt(total + SMALLEST_SOUND_SUM) * (1 + ROOM)
    total += SMALLEST_SOUND_SUM
    length = (math.sqrt(total) if gauge.norm == 2 else total) * gauge.most
    return arc(length) if gauge.on_sphere else length


@helper
def least_at(gauge: Gauge | None, total: float) -> float:
    """No point with this total, or a larger one, is nearer than the result."""
    total = min(max(total - SMALLEST_SOUND_SUM, 0.0), 1e308)  # a total that overflowed may be little more
    if gauge is None:
        return math.sqrt(total) * (1 - ROOM)
    length = (math.sqrt(total) if gauge.norm == 2 else total) * gauge.least
    return arc(length) if gauge.on_sphere else length


@helper
def exact_distance(gauge: Gauge | None, total: float) -> float:
    """The distance, if the total settles it; otherwise -1, and the point has to be measured."""
    if not SMALLEST_SOUND_SUM <= total < math.inf:
        return -1.0
    if gauge is None:
        return math.sqrt(total)
    if not gauge.is_exact:
        return -1.0
    length = math.sqrt(total) if gauge.norm == 2 else total
    return arc(length) if gauge.on_sphere else length
