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
from trivium.neighbors.scan.answers import Answers
from trivium.neighbors.scan.estimate import PLAIN_POWERS
from trivium.neighbors.scan.postings import Compressed, compressed

#: The search of one group cannot be interrupted, and each thread holds a group's queries in float64.
_MOST_VALUES, _MOST_COLUMNS = 2**26, 2**16

#: The groups that are served together stay in the cache.
_MOST_GROUPS, _GROUPS_BYTES = 8, 2**21

#: Nanoseconds of work that repay a thread.
THREAD_WORK = 200_000

_MOST_QUERIES, _MOST_LISTED = 2**12, 2**14

_DENSE = frozen(np.empty(0, np.int32))


def _vectors(matrix: Any) -> Compressed:
    if isinstance(matrix, np.ndarray):
        return Compressed(_DENSE, _DENSE, kernel_floats(matrix).reshape(-1))
    return compressed(matrix)


def _inserting_cost(n_rows: int, k: int) -> float:
    """For a group. Among the first points, some lane always has one to insert."""
    return 0.85 * k * min(n_rows, GROUP * k * (1 + math.log1p(n_rows / (GROUP * k + 1)))) + 3 * GROUP * k


def _listing_cost(n_rows: int, k: int) -> float:
    """For a group that lists its pairs, and leaves the choice among them to its answers."""
    if not k:
        return math.inf
    return 5000 + GROUP * (n_rows + 19 * min(n_rows, k * (1 + 1.45 * math.log(n_rows / k))))


def group_cost(shape: tuple[int, ...], metric: Metric, k: int) -> float:
    """Nanoseconds for a group to keep its nearest k, or to list points if k is 0; infinite where it cannot search."""
    n_rows, n_columns = shape
    is_plain = metric.kind != HAVERSINE and metric.p in PLAIN_POWERS and not len(metric.weights)
    if not is_plain or n_rows * n_columns > _MOST_VALUES or n_columns > _MOST_COLUMNS:
        return math.inf
    keeping = min(_inserting_cost(n_rows, k), _listing_cost(n_rows, k))
    return n_rows * (10 + 0.5 * n_columns) + GROUP * (10 + 1.5 * n_columns) + keeping


class Abreast:
    """Points and queries are dense or CSR. `lengths` has each point's lift and length, for cosine."""

    def __init__(self, points: Any, metric: Metric, lengths: Doubles) -> None:
        self._points, self._metric, self._lengths = points, metric, lengths
        n_rows, n_columns = points.shape
        most = min(_MOST_GROUPS, _GROUPS_BYTES // (8 * GROUP * n_columns), _MOST_VALUES // (n_rows * n_columns))
        self._n_groups = max(1, most)

    def cost(self, n_queries: int, k: int) -> float:
        (n_rows, n_columns), n_groups = self._points.shape, -(-n_queries // GROUP)
        unpacking = 0.6 * n_rows * n_columns * -(-n_groups // self._n_groups)
        return unpacking + n_groups * group_cost(self._points.shape, self._metric, k)

    def should_list(self, k: int) -> bool:
        """Whether so many are wanted that `find_within` serves better than `find_nearest`."""
        return _listing_cost(self._points.shape[0], k) < _inserting_cost(self._points.shape[0], k)

    def block(self, n_queries: int, k: int, n_jobs: int | None) -> int:
        """The queries that are worth a thread. Where even one group is, a few queries are shared out too."""
        together = self._n_groups * GROUP
        if n_queries > GROUP and self.cost(GROUP, k) > THREAD_WORK:
            return min(together, GROUP * math.ceil(n_queries / (GROUP * thread_count(n_jobs))))
        return together * min(math.ceil(THREAD_WORK / self.cost(together, k)), _MOST_QUERIES // together)

    def find_nearest(self, queries: Any, distances: Doubles, rows: Rows, n_jobs: int | None) -> None:
        scene, k = self._scene(queries), rows.shape[1]

        def search(start: int, stop: int) -> bool:
            return find_nearest(scene, start, stop, desk_space(scene, k), distances, rows)

        if not all(map_blocks(search, len(rows), self.block(len(rows), k, n_jobs), n_jobs)):
            require_finite(queries)

    def find_within(self, queries: Any, answers: Answers) -> Iterator[None]:
        """Add the pairs within the answers' radii. Those of a search for the nearest shrink meanwhile."""
        scene, radii = self._scene(queries), frozen(answers.radii)
        room = min(_MOST_LISTED, len(radii) * (scene.n_rows + TILE))
        space, pairs, measured = desk_space(scene, 0), np.empty((room, 2), np.intp), np.empty(room)
        query = row = 0
        while query < len(radii):
            count, query, row = list_within(scene, radii, query, row, space, pairs, measured)
            answers.add(pairs[:count], measured[:count])
            yield

    def _scene(self, queries: Any) -> Scene:
        points, (n_rows, n_columns) = _vectors(self._points), self._points.shape
        return Scene(self._metric, points, self._lengths, _vectors(queries), n_rows, n_columns, self._n_groups)
