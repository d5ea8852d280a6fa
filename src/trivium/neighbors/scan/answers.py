"""What dense and sparse scans share: blocks of queries over threads, and the answers that they gather."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, require_finite
from trivium._runtime.threads import map_blocks
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.metrics import HAVERSINE, Metric
from trivium.neighbors.scan.heaps import VACANT, Pairs, keep_nearest, sort_heaps

#: The most neighbours that one block of queries keeps, which bounds its scratch when k is large.
_MOST_SLOTS = 2**18


def all_finite(values: Floats) -> bool:
    """Unlike `np.isfinite`, this makes no array as large as its input."""
    return not values.size or (math.isfinite(values.min()) and math.isfinite(values.max()))


class Nearest:
    """The k nearest points so far of a block of queries, kept in the arrays that the caller will get."""

    def __init__(self, distances: Doubles, rows: Rows) -> None:
        self.distances, self.rows, self.k = distances, rows, rows.shape[1]
        #: No point beyond this is wanted. It is a view, which shrinks as the heaps improve.
        self.radii = distances[:, 0]
        self.clear()

    def clear(self) -> None:
        self.distances.fill(math.inf)
        self.rows.fill(VACANT)

    def add(self, pairs: Pairs, measured: Doubles) -> None:
        keep_nearest(pairs, measured, self.distances, self.rows)

    def finish(self) -> None:
        sort_heaps(self.distances, self.rows)


class Within:
    """The points so far inside the radii of a block of queries. Each query's rows must come in order."""

    k = 0

    def __init__(self, radii: Doubles, with_distances: bool) -> None:
        self.radii, self._with_distances = radii, with_distances
        self._queries = [np.empty(0, np.uint16)]  # NumPy sorts 16-bit keys in linear time
        self._rows = [np.empty(0, np.intp)]
        self._distances = [np.empty(0)]

    def add(self, pairs: Pairs, measured: Doubles) -> None:
        queries, rows = pairs.T
        inside = measured <= self.radii[queries]
        self._queries.append(queries[inside].astype(np.uint16))
        self._rows.append(rows[inside])
        if self._with_distances:
            self._distances.append(measured[inside])

    def finish(self) -> tuple[Rows, Rows, Doubles]:
        """Each query's count, and the rows and distances query by query."""
        queries, distances = np.concatenate(self._queries), np.concatenate(self._distances)
        order = queries.argsort(kind="stable")
        counts = np.bincount(queries, minlength=len(self.radii))
        return counts, np.concatenate(self._rows)[order], distances[order] if self._with_distances else distances


Answers: TypeAlias = Nearest | Within
Gathered = TypeVar("Gathered", Nearest, Within)


class Scan(ABC):
    """An `Index`, given a way to search for one block of queries. These may be dense or CSR."""

    def __init__(self, n_columns: int, metric: Metric) -> None:
        if len(metric.box):
            raise ValueError("A scan cannot search a periodic box; use the kd-tree")
        if metric.kind == HAVERSINE and n_columns != 2:
            raise ValueError("Haversine distance only valid in 2 dimensions: latitude and longitude, in radians")
        if len(metric.weights) not in (0, n_columns):
            raise ValueError(f"There are {len(metric.weights)} weights for {n_columns} columns")
        self._n_columns, self._metric = n_columns, metric._replace(p=float(metric.p))

    @abstractmethod
    def _block_size(self, n_queries: int, n_jobs: int | None) -> int:
        """How many queries to serve together: at least 1, and less than 2¹⁶."""

    @abstractmethod
    def _search(self, queries: Any, answers: Answers) -> Iterator[None]:
        """Add every pair that may belong to the answers, yielding often enough for Ctrl-C."""

    def nearest(self, queries: Any, k: int, n_jobs: int | None) -> tuple[Doubles, Rows]:
        self._check(queries)
        distances, rows = np.empty((queries.shape[0], k)), np.empty((queries.shape[0], k), np.intp)
        block = min(self._block_size(len(rows), n_jobs), max(1, _MOST_SLOTS // k))
        self._gather(queries, lambda part: Nearest(distances[part], rows[part]), block, n_jobs)
        return distances, rows

    def within(self, queries: Any, radii: Doubles, n_jobs: int | None, *, with_distances: bool) -> Neighborhoods:
        self._check(queries)
        block = self._block_size(queries.shape[0], n_jobs)
        found = self._gather(queries, lambda part: Within(radii[part], with_distances), block, n_jobs)
        first_offset = np.zeros(1, np.intp), np.empty(0, np.intp), np.empty(0)
        counts, rows, distances = map(np.concatenate, zip(first_offset, *found, strict=True))
        return Neighborhoods(counts.cumsum(), rows, distances if with_distances else None)

    def _check_columns(self, queries: Any) -> None:
        if queries.shape[1] != self._n_columns:
            raise ValueError(f"The queries have {queries.shape[1]} columns, but the points have {self._n_columns}")

    def _check(self, queries: Any) -> None:
        self._check_columns(queries)
        if not all_finite(queries if isinstance(queries, np.ndarray) else queries.data):
            require_finite(queries)

    def _gather(self, queries: Any, begin: Callable[[slice], Gathered], block: int, n_jobs: int | None) -> list[Any]:
        # A block can take long on many points, so each one watches for an error or Ctrl-C elsewhere.
        abandoned = False

        def task(start: int, stop: int) -> Any:
            nonlocal abandoned
            answers = begin(slice(start, stop))
            try:
                for _ in self._search(queries[start:stop], answers):
                    if abandoned:
                        return None
            except BaseException:
                abandoned = True
                raise
            return answers.finish()

        try:
            return map_blocks(task, queries.shape[0], block, n_jobs)
        finally:
            abandoned = True
