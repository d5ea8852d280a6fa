"""The search that filters nothing. It is the quickest where many queries meet few points, or want many of them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, kernel_floats, require_finite
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks, thread_count
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import HAVERSINE, Metric
from trivium.neighbors.scan.abreast_kernels import GROUP, TILE, Scene, desk_space, find_nearest, list_within
from trivium.neighbors.scan.answers import Within
from trivium.neighbors.scan.estimate import PLAIN_POWERS
from trivium.neighbors.scan.postings import Compressed, compressed

#: The search of one group cannot be interrupted, and each thread holds a group's queries in float64.
_MOST_VALUES, _MOST_COLUMNS = 2**26, 2**16

#: The groups that are served together stay in the cache.
_MOST_GROUPS, _GROUPS_BYTES = 4, 2**19

#: Nanoseconds of work that repay a thread.
THREAD_WORK = 200_000

_MOST_QUERIES, _MOST_LISTED = 2**12, 2**14

_DENSE = frozen(np.empty(0, np.int32))


def _vectors(matrix: Any) -> Compressed:
    if isinstance(matrix, np.ndarray):
        return Compressed(_DENSE, _DENSE, kernel_floats(matrix).reshape(-1))
    return compressed(matrix)


def group_cost(shape: tuple[int, ...], metric: Metric, k: int) -> float:
    """Nanoseconds for a group to keep its nearest k, or to list points if k is 0; infinite where it cannot search."""
    n_rows, n_columns = shape
    is_plain = metric.kind != HAVERSINE and metric.p in PLAIN_POWERS and not len(metric.weights)
    if not is_plain or n_rows * n_columns > _MOST_VALUES or n_columns > _MOST_COLUMNS:
        return math.inf
    # Among the first points, some lane always has one to insert.
    inserted = min(n_rows, GROUP * k * (1 + math.log1p(n_rows / (GROUP * k + 1))))
    return n_rows * (8 + 0.6 * n_columns) + 0.8 * k * inserted + GROUP * (10 + 0.6 * n_columns + k)


class Abreast:
    """Points and queries are dense or CSR. `lengths` has each point's lift and length, for cosine."""

    def __init__(self, points: Any, metric: Metric, lengths: Doubles) -> None:
        self._points, self._metric, self._lengths = points, metric, lengths

    def cost(self, n_queries: int, k: int) -> float:
        return -(-n_queries // GROUP) * group_cost(self._points.shape, self._metric, k)

    def block(self, n_queries: int, k: int, n_jobs: int | None) -> int:
        """The queries that are worth a thread. Where even one group is, a few queries are shared out too."""
        together = self._n_groups() * GROUP
        if n_queries > GROUP and self.cost(GROUP, k) > THREAD_WORK:
            return min(together, GROUP * math.ceil(n_queries / (GROUP * thread_count(n_jobs))))
        return together * min(math.ceil(THREAD_WORK / self.cost(together, k)), _MOST_QUERIES // together)

    def find_nearest(self, queries: Any, distances: Doubles, rows: Rows, n_jobs: int | None) -> None:
        scene, k = self._scene(queries), rows.shape[1]

        def search(start: int, stop: int) -> bool:
            return find_nearest(scene, start, stop, desk_space(scene, k), distances, rows)

        if not all(map_blocks(search, len(rows), self.block(len(rows), k, n_jobs), n_jobs)):
            require_finite(queries)

    def find_within(self, queries: Any, answers: Within) -> Iterator[None]:
        scene, radii = self._scene(queries), answers.radii
        room = min(_MOST_LISTED, len(radii) * (scene.n_rows + TILE))
        space, pairs, measured = desk_space(scene, 0), np.empty((room, 2), np.intp), np.empty(room)
        query = row = 0
        while query < len(radii):
            count, query, row = list_within(scene, radii, query, row, space, pairs, measured)
            answers.add(pairs[:count], measured[:count])
            yield

    def _n_groups(self) -> int:
        n_rows, n_columns = self._points.shape
        return max(1, min(_MOST_GROUPS, _GROUPS_BYTES // (8 * GROUP * n_columns), _MOST_VALUES // (n_rows * n_columns)))

    def _scene(self, queries: Any) -> Scene:
        points, (n_rows, n_columns) = _vectors(self._points), self._points.shape
        return Scene(self._metric, points, self._lengths, _vectors(queries), n_rows, n_columns, self._n_groups())
