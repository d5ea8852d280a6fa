"""What one query costs in each structure, in nanoseconds on one core.

The figures were fitted to timings with AVX2. Only their ratio matters, and only where the two are close.
"""

import math

from trivium._inputs.arrays import Floats
from trivium.neighbors.metrics import Metric

_CACHE_BYTES = 2**22


def _power_cost(metric: Metric) -> float:
    """Other powers than these take a call of `pow` for each coordinate that is measured exactly."""
    return 0 if metric.p in (1, 2, math.inf) else 20


def scan_cost(points: Floats, metric: Metric, k: int) -> float:
    """A cheap bound for every point, and real work for each of the few times k that pass it."""
    n_rows, n_columns = points.shape
    looseness = 1 if metric.p <= 2 else 3
    bounding = n_rows * (n_columns + 24) * 0.0065
    return 2000 + looseness * (bounding + k * (700 + 3 * n_columns)) + k * n_columns * _power_cost(metric)


def tree_cost(points: Floats, metric: Metric, k: int, measured: float) -> float:
    """`measured` is the number of points that the search looks at."""
    n_columns = points.shape[1]
    per_value = 0.35 if points.nbytes < _CACHE_BYTES else 0.6 if points.nbytes < 4 * _CACHE_BYTES else 1
    return measured * (n_columns + 5) * per_value + k * (30 + n_columns * _power_cost(metric))


def most_measured(points: Floats, k: int) -> float:
    """How many points a tree looks at if the data fills all of its dimensions, which is the worst case."""
    n_rows, n_columns = points.shape
    return min(1.5 * n_rows, 40 * math.sqrt(k) * 1.6 ** min(n_columns, 64) + 4 * k)
