"""What dense and sparse scans share: the choice of whether to filter, and blocks of queries over threads."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, kernel_doubles, require_finite
from trivium._runtime.threads import map_blocks
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.metrics import HAVERSINE, Metric
from trivium.neighbors.scan.abreast import Abreast
from trivium.neighbors.scan.answers import Answers, Nearest, Within
from trivium.neighbors.scan.pairs import Pairs

#: The most neighbours that one block of queries keeps, which bounds its scratch when k is large.
_MOST_SLOTS = 2**18

#: Fewer queries than this leave too many lanes empty to go abreast.
_LEAST_ABREAST = 2

#: A radius search is expected to find a few points, unless it is long enough, in nanoseconds, to repay a sample.
_USUALLY_FOUND, _WORTH_A_SAMPLE = 10, 300_000
_QUERIES_SAMPLED = _ROWS_SAMPLED = 16


def all_finite(values: Floats) -> bool:
    """Unlike `np.isfinite`, this makes no array as large as its input."""
    return not values.size or (math.isfinite(values.min()) and math.isfinite(values.max()))


class Scan(ABC):
    """An `Index`, given a way to filter the points for one block of queries. These may be dense or CSR."""

    _abreast: Abreast

    def __init__(self, shape: tuple[int, ...], metric: Metric) -> None:
        self._n_rows, self._n_columns = shape
        if len(metric.box):
            raise ValueError("A scan cannot search a periodic box; use the kd-tree")
        if metric.kind == HAVERSINE and self._n_columns != 2:
            raise ValueError("Haversine distance only valid in 2 dimensions: latitude and longitude, in radians")
        if len(metric.weights) not in (0, self._n_columns):
            raise ValueError(f"There are {len(metric.weights)} weights for {self._n_columns} columns")
        self._metric = metric if type(metric.p) is float else metric._replace(p=float(metric.p))

    @abstractmethod
    def _is_filtering_dearer(self, cost: float, n_queries: int, n_kept: float, *, for_nearest: bool) -> bool:
        """Whether a filtered search that keeps this many points for each query takes longer, in nanoseconds."""

    @abstractmethod
    def _prepare(self, n_queries: int, k: int, n_jobs: int | None) -> int:
        """Get ready to filter, and say how many queries to serve together: at least 1, and less than 2¹⁶."""

    @abstractmethod
    def _search(self, queries: Any, answers: Answers) -> Iterator[None]:
        """Add every pair that may belong to the answers, yielding often enough for Ctrl-C."""

    @abstractmethod
    def _distances(self, queries: Any, pairs: Pairs) -> Doubles:
        """By the definition."""

    def nearest(self, queries: Any, k: int, n_jobs: int | None) -> tuple[Doubles, Rows]:
        self._check_columns(queries)
        n_queries = queries.shape[0]
        distances, rows = np.empty((n_queries, k)), np.empty((n_queries, k), np.intp)
        if n_queries < _LEAST_ABREAST or not self._is_filtering_dearer(
            self._abreast.cost(n_queries, k), n_queries, k, for_nearest=True
        ):
            self._filter_nearest(queries, distances, rows, n_jobs)
        elif self._abreast.should_list(k):
            block = self._abreast.block(n_queries, k, n_jobs)
            _gather_nearest(queries, self._abreast.find_within, distances, rows, block, n_jobs)
        else:
            self._abreast.find_nearest(queries, distances, rows, n_jobs)
        return distances, rows

    def _filter_nearest(self, queries: Any, distances: Doubles, rows: Rows, n_jobs: int | None) -> None:
        block = self._prepare(len(rows), rows.shape[1], n_jobs)
        _gather_nearest(queries, self._search, distances, rows, block, n_jobs)

    def within(self, queries: Any, radii: Doubles, n_jobs: int | None, *, with_distances: bool) -> Neighborhoods:
        self._check_columns(queries)
        _check_values(queries)
        search: Callable[[Any, Within], Iterator[None]]
        if self._lists_abreast(queries, radii := kernel_doubles(radii)):
            search, block = self._abreast.find_within, self._abreast.block(len(radii), 0, n_jobs)
        else:
            search, block = self._search, self._prepare(len(radii), 0, n_jobs)
        found = _gather(queries, search, lambda part: Within(radii[part], with_distances), block, n_jobs)
        offsets = np.concatenate([np.zeros(1, np.intp), *(each.counts for each in found)]).cumsum()
        rows, distances, cursors = (
            np.empty(offsets[-1], np.intp),
            np.empty(offsets[-1] * with_distances),
            offsets.copy(),
        )

        def place(first: int, last: int) -> None:
            for number in range(first, last):
                found[number].place(cursors[number * block :], rows, distances)

        map_blocks(place, len(found), 1 + 2**16 * len(found) // (1 + len(rows)), n_jobs)
        return Neighborhoods(offsets, rows, distances if with_distances else None)

    def _lists_abreast(self, queries: Any, radii: Doubles) -> bool:
        n_queries = len(radii)
        if n_queries < _LEAST_ABREAST or (cost := self._abreast.cost(n_queries, 0)) == math.inf:
            return False
        n_found = min(_USUALLY_FOUND, self._n_rows) if cost < _WORTH_A_SAMPLE else self._sampled_count(queries, radii)
        return self._is_filtering_dearer(cost, n_queries, n_found, for_nearest=False)

    def _sampled_count(self, queries: Any, radii: Doubles) -> float:
        """About how many points a query has within its radius."""
        some = slice(None, None, -(-len(radii) // _QUERIES_SAMPLED))
        steps = np.arange(len(radii[some]) * _ROWS_SAMPLED)
        pairs = np.column_stack([steps % len(radii[some]), steps * self._n_rows // len(steps)])
        return float(np.mean(self._distances(queries[some], pairs) <= radii[some][pairs[:, 0]])) * self._n_rows

    def _check_columns(self, queries: Any) -> None:
        if queries.shape[1] != self._n_columns:
            raise ValueError(f"The queries have {queries.shape[1]} columns, but the points have {self._n_columns}")


def _check_values(queries: Any) -> None:
    if not all_finite(queries if isinstance(queries, np.ndarray) else queries.data):
        require_finite(queries)


def _gather_nearest(
    queries: Any,
    search: Callable[[Any, Nearest], Iterator[None]],
    distances: Doubles,
    rows: Rows,
    block: int,
    n_jobs: int | None,
) -> None:
    _check_values(queries)
    block = min(block, max(1, _MOST_SLOTS // rows.shape[1]))
    _gather(queries, search, lambda part: Nearest(distances[part], rows[part]), block, n_jobs)


def _gather[Gathered: (Nearest, Within)](
    queries: Any,
    search: Callable[[Any, Gathered], Iterator[None]],
    begin: Callable[[slice], Gathered],
    block: int,
    n_jobs: int | None,
) -> list[Gathered]:
    # A block can take long on many points, so each one watches for an error or Ctrl-C elsewhere.
    abandoned = False

    def task(start: int, stop: int) -> Gathered:
        nonlocal abandoned
        answers = begin(slice(start, stop))
        try:
            for _ in search(queries if stop - start == queries.shape[0] else queries[start:stop], answers):
                if abandoned:
                    return answers
        except BaseException:
            abandoned = True
            raise
        answers.finish()
        return answers

    try:
        return map_blocks(task, queries.shape[0], block, n_jobs)
    finally:
        abandoned = True
