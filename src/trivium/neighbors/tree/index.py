"""The kd-tree as an `Index`."""

import math

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles, Floats, kernel_doubles, require_finite
from trivium._runtime.compile import frozen
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.metrics import HAVERSINE, Metric
from trivium.neighbors.tree.forest import Forest
from trivium.neighbors.tree.layout import LEAF
from trivium.neighbors.tree.nearest import Wanted


def embedded_queries(queries: Floats, metric: Metric) -> Doubles:
    require_finite(queries)
    return kernel_doubles(metric.embed(queries))


def embedded_points(points: Floats, metric: Metric) -> Floats:
    if not metric.is_euclidean:  # otherwise building the tree checks them, without a pass of its own
        require_finite(points)
    return metric.embed(points)


def _is_recoverable(points: Floats, metric: Metric) -> NDArray[np.bool_]:
    """A unit vector in float64 has digits enough to give back float32 angles, if they are the principal ones."""
    if metric.kind == HAVERSINE and points.dtype == np.float32:
        return (abs(points[:, 0]) < 1.57) & (abs(points[:, 1]) < 3.14)
    return np.zeros(len(points), np.bool_)


class TreeIndex:
    def __init__(self, points: Floats, metric: Metric, leaf_size: int = LEAF, n_jobs: int | None = 1) -> None:
        embedded = embedded_points(points, metric)
        self._metric, self._forest = metric, Forest(embedded, min(leaf_size, LEAF), n_jobs=n_jobs)
        # Only the points that the tree cannot give back are held a second time.
        self._is_held = None if embedded is points else ~_is_recoverable(points, metric)
        self._held = points[:0].copy() if self._is_held is None else points[self._is_held]

    def points(self) -> Floats:
        if self._is_held is None:
            return frozen(self._forest.by_row())
        if self._is_held.all():
            return frozen(self._held)
        x, y, z = self._forest.by_row().T
        places = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).astype(np.float32)
        places[self._is_held] = self._held
        return frozen(places)

    def nearest(self, queries: Floats, k: int, n_jobs: int | None) -> tuple[Doubles, Rows]:
        return self._forest.nearest(embedded_queries(queries, self._metric), self._metric, k, n_jobs)

    def within(self, queries: Floats, radii: Doubles, n_jobs: int | None, *, with_distances: bool) -> Neighborhoods:
        queries, radii = embedded_queries(queries, self._metric), kernel_doubles(radii)
        return self._forest.within(queries, self._metric, radii, n_jobs, with_distances=with_distances)

    def points_measured(self, queries: Floats, k: int) -> float:
        """How many points a search for the nearest k looks at, on average: the fewer, the better the tree prunes."""
        out = np.empty((len(queries), k)), np.empty((len(queries), k), np.intp)
        (tree,), wanted = self._forest.trees, Wanted(math.inf, 1.0, 0, False)
        n_leaves = tree.nearest(
            embedded_queries(queries, self._metric), self._metric, wanted, *out, n_jobs=1, is_probe=True
        )
        return LEAF * n_leaves / len(queries)
