"""What one query costs in each structure, in nanoseconds on one core.

The figures were fitted to timings with AVX2. Only their ratio matters, and only where the two are close:
the tree's cost spans orders of magnitude with how well it prunes. The `knn` benchmarks check the choice.
"""

import math
from typing import NamedTuple

from trivium._inputs.arrays import Floats
from trivium.neighbors.metrics import Metric
from trivium.neighbors.scan.abreast import group_cost
from trivium.neighbors.scan.abreast_kernels import GROUP
from trivium.neighbors.scan.index import LEAST_GRID_VALUES
from trivium.neighbors.scan.refine import MOST_IN_ORDER
from trivium.neighbors.tree.layout import FEW_COLUMNS
from trivium.neighbors.tree.sorting import RUN

_CACHE_BYTES = 2**24


class _PerValue(NamedTuple):
    """For each coordinate: of a point that is only looked at, and of one of the k that are kept."""

    scan_looks: float
    scan_keeps: float
    tree_looks: float
    tree_keeps: float


_BY_EXPONENT = {
    1: _PerValue(0.02, 1.0, 0.26, 16),
    2: _PerValue(0.009, 0.7, 0.2, 16),
    math.inf: _PerValue(0.35, 3, 0.26, 16),
}
_OTHER_EXPONENTS = _PerValue(0.035, 150, 0.6, 110)
#: For one coordinate of a point that is measured by the definition, with an exponent that needs `pow`.
_POWER = 16
#: After so many points, a Euclidean search of a wide tree goes on in its 16-bit copy.
_UNSIFTED = 600
#: `group_cost` leaves out the unpacking of the points, and a call's own cost.
_WITH_OVERHEAD = 1.4


def scan_cost(points: Floats, metric: Metric, k: int) -> float:
    (n_rows, n_columns), each = points.shape, _BY_EXPONENT.get(metric.p, _OTHER_EXPONENTS)
    look = 0.15 + n_columns * each.scan_looks
    if points.size < LEAST_GRID_VALUES:
        look = 2 + n_columns * 0.15 if metric.is_euclidean else 20 + n_columns * max(0.15, each.scan_looks)
    keep = 35 * math.log2(1 + n_rows / k) + 0.6 * min(k, MOST_IN_ORDER) + n_columns * each.scan_keeps
    filtered = 700 + n_rows * look + k * keep
    return min(filtered, _WITH_OVERHEAD * group_cost(points.shape, metric, k) / GROUP)


def tree_cost(points: Floats, metric: Metric, k: int, measured: float) -> float:
    """`measured` is the number of points that the search looks at."""
    n_columns, each = points.shape[1], _BY_EXPONENT.get(metric.p, _OTHER_EXPONENTS)
    uncached = min(1, points.nbytes / _CACHE_BYTES)
    look = each.tree_looks + 0.35 * uncached
    sifted = max(0, measured - _UNSIFTED) if metric.is_euclidean and n_columns > FEW_COLUMNS else 0
    if 1 < metric.p < 2:  # with more columns, the tree's cheap bound spares ever fewer points the definition
        look += min(_POWER, n_columns**2 / 64)
    kept_for_a_while = k * math.log2(1 + measured / k) / 5
    looking = (measured - sifted) * (2 + n_columns * look) + sifted * (0.2 + n_columns * (0.035 + 0.06 * uncached))
    return looking + kept_for_a_while * (0.4 * min(k, RUN) + n_columns * each.tree_keeps)


def most_measured(points: Floats, metric: Metric, k: int) -> float:
    """How many points a tree looks at if the data fills all of its dimensions, which is the worst case."""
    n_rows, n_columns = points.shape
    per_column = 1.6 if metric.p >= 2 else 1.85  # a pointed ball reaches more boxes
    return min(1.5 * n_rows, 40 * math.sqrt(k) * per_column ** min(n_columns, 64) + 4 * k)
