"""The scan of dense points.

Each pair of a query and a point passes up to three stages, each dearer and more precise than the last: a
bound from small integers (`sweep`), an estimate in floating point (`shortlist`) and the definition (`measure`).
The grid of the first stage is built once searches have lost as much time without it as it takes to build.
"""

import math
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, aligned_empty, kernel_doubles, kernel_floats, require_finite
from trivium._runtime.compile import frozen
from trivium._runtime.pinned import pinned
from trivium._runtime.threads import map_blocks, thread_count
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import COSINE, Metric
from trivium.neighbors.scan.abreast import THREAD_WORK, Abreast
from trivium.neighbors.scan.answers import Answers, Nearest
from trivium.neighbors.scan.base import Scan, all_finite
from trivium.neighbors.scan.copies import rank_copies, rank_limit
from trivium.neighbors.scan.direct import can_search_directly, key_space, search_directly
from trivium.neighbors.scan.grid import COARSE, FEW_COLUMNS, FINE
from trivium.neighbors.scan.pairs import Pairs
from trivium.neighbors.scan.passes import GridSearch
from trivium.neighbors.scan.refine import Measurer, Refiner
from trivium.neighbors.scan.space import Space
from trivium.neighbors.scan.sums import CHUNK, GROUP
from trivium.neighbors.scan.sweep import every_pair

#: Fewer coordinates than this do not repay a grid, or the time that its kernels take to compile.
LEAST_GRID_VALUES = 2**12

#: A search of no more coordinates than this skips the second stage.
_LEAST_ESTIMATED_WORK = 2**18

#: Nanoseconds that a search with the grid takes, whatever its size.
_GRID_OVERHEAD = 120_000

_CACHE_BYTES = 2**24

_NO_RANKS = frozen(np.empty(0, np.uint16))


def _finite_copy(points: Floats, n_jobs: int | None) -> Floats:
    copy = aligned_empty(points.shape, points.dtype.type)

    def copy_block(start: int, stop: int) -> bool:
        copy[start:stop] = points[start:stop]
        return all_finite(copy[start:stop])

    if not all(map_blocks(copy_block, len(points), max(1, 2**21 // points[0].nbytes), n_jobs)):
        require_finite(points)
    return frozen(copy)


def _dense(queries: Any) -> Floats:
    return kernel_floats(queries if isinstance(queries, np.ndarray) else queries.toarray())


class ScanIndex(Scan):
    """An `Index` of dense points, for any metric without a periodic box."""

    def __init__(self, points: Floats, metric: Metric, n_jobs: int | None = None) -> None:
        super().__init__(points.shape, metric)
        self._points = _finite_copy(kernel_floats(points), n_jobs)
        self._space = Space(self._points, self._metric, n_jobs)
        self._abreast = Abreast(self._points, self._metric, self._space.lengths)
        self._ranks = _NO_RANKS
        self._grids: GridSearch | None = None
        #: By process, since a child may be forked while a thread that it does not inherit is building.
        self._building: dict[int, threading.Lock] = defaultdict(threading.Lock)

        n_rows, n_columns = points.shape
        self._is_direct = can_search_directly(self._space)
        #: Nanoseconds: for a query without a grid, for one with it, and those still to be lost before it is built.
        self._plain_cost = n_rows * (2 + self._points[0].nbytes / (50 if points.nbytes < _CACHE_BYTES else 20))
        # Rounding blurs more, the more columns there are. For p = ∞, the grid's ball is also far larger than the cube.
        estimated = (10 + n_columns / 8) * (2 ** min(n_columns, 64) if self._metric.p == math.inf else 1)
        share_estimated = min(1, estimated / n_rows) if self._space.is_normed else 1
        coarse_cost = n_rows * (0.15 + n_columns / 120) + share_estimated * self._plain_cost
        fine_cost = n_rows * (0.2 + n_columns / 55) if self._space.is_normed and self._metric.p < math.inf else math.inf
        self._resolution = FINE if n_columns <= FEW_COLUMNS or (n_columns > 64 and fine_cost < coarse_cost) else COARSE
        self._swept_cost = 500 + 3 * n_columns + min(coarse_cost, fine_cost)
        #: For each point that a query keeps, and so measures.
        self._keeping_cost = 80 + n_columns * (0.35 if self._metric.sums_plainly else 0.7)
        building = 200_000 + 400 * n_columns + n_rows * (30 + 1.5 * n_columns)
        self._patience = building if points.size >= LEAST_GRID_VALUES else math.inf

    def __reduce__(self) -> tuple[Any, ...]:
        return ScanIndex, (self._points, self._metric)  # the grid's layout depends on the processor

    def points(self) -> Floats:
        return self._points

    def _is_filtering_dearer(self, cost: float, n_queries: int, n_kept: float, *, for_nearest: bool) -> bool:
        keeping = n_queries * n_kept * self._keeping_cost
        with_grid = _GRID_OVERHEAD + n_queries * self._swept_cost + keeping
        if cost > with_grid + self._saved_by_grid(n_queries, for_nearest and self._is_direct):
            return False
        if cost > with_grid:
            self._patience -= cost - with_grid
        return cost <= with_grid or self._patience > 0

    def _filter_nearest(self, queries: Any, distances: Doubles, rows: Rows, n_jobs: int | None) -> None:
        is_direct = self._is_direct and isinstance(queries, np.ndarray)
        if not is_direct or self._prepare_grid(len(rows), n_jobs, True):
            super()._filter_nearest(queries, distances, rows, n_jobs)
            return
        queries = kernel_floats(queries) if queries.dtype == self._points.dtype else kernel_doubles(queries)
        if len(rows) == 1:
            finite = self._search_directly(queries, distances, rows)
        else:
            finite = self._search_blocks_directly(queries, distances, rows, n_jobs)
        if not finite:
            require_finite(queries)

    def _search_blocks_directly(self, queries: Floats, distances: Doubles, rows: Rows, n_jobs: int | None) -> bool:
        def search(start: int, stop: int) -> bool:
            return self._search_directly(queries[start:stop], distances[start:stop], rows[start:stop])

        block = 1 + int(THREAD_WORK / (self._plain_cost + rows.shape[1] * self._keeping_cost))
        return all(map_blocks(search, len(queries), block, n_jobs, paced=True))

    def _search_directly(self, queries: Floats, distances: Doubles, rows: Rows) -> bool:
        points, (kind, p, _, _), margin = self._points, self._metric, self._space.margin(queries.dtype)
        cosine = None
        if kind == COSINE:
            cosine = self._space.lengths, np.empty(self._n_columns), np.empty(self._n_columns, queries.dtype)
        kernel = pinned(search_directly, (p == 2, kind, points.itemsize, queries.itemsize))
        return kernel(None if p == 2 else p, cosine, points, queries, margin, key_space(self._n_rows), distances, rows)

    def _saved_by_grid(self, n_queries: int, is_direct: bool) -> float:
        """In nanoseconds. Other searches than direct ones list each pair, and have overheads like those of a grid."""
        saved = n_queries * (self._plain_cost - self._swept_cost)
        return saved - _GRID_OVERHEAD if is_direct else saved + n_queries * len(self._points) * 12 - 50_000

    def _prepare_grid(self, n_queries: int, n_jobs: int | None, is_direct: bool) -> bool:
        """Whether this search is to use the grid, which is then ready."""
        saved = self._saved_by_grid(n_queries, is_direct)
        if saved > 0 and self._ranks is _NO_RANKS:
            with self._building[os.getpid()]:
                self._patience -= saved
                if self._patience <= 0 and self._ranks is _NO_RANKS:
                    self._build(n_jobs)
        return saved > 0 and self._grids is not None

    def _build(self, n_jobs: int | None) -> None:
        starts = np.arange(len(self._points) + 1) * (self._points[0].nbytes // 4)
        ranks = rank_copies(self._points, starts, len(self._points) + CHUNK, n_jobs)
        if self._space.is_normed:
            self._grids = GridSearch(self._space, ranks, self._resolution, n_jobs)
        self._ranks = ranks

    def _prepare(self, n_queries: int, k: int, n_jobs: int | None) -> int:
        """Large blocks share each pass over the points; a thread is worth starting for a few hundred microseconds."""
        self._prepare_grid(n_queries, n_jobs, False)
        n_rows, n_columns = self._points.shape
        most = max(GROUP, min(1024, 2**20 // n_columns))
        least = 2**24 // ((n_rows + 4096) * (n_columns + 16)) + 1
        if n_queries <= min(least, most):
            return most
        threads = thread_count(n_jobs)
        blocks = threads * math.ceil(n_queries / (threads * most))
        return GROUP * math.ceil(min(most, max(least, n_queries / blocks)) / GROUP)

    def _search(self, queries: Any, answers: Answers) -> Iterator[None]:
        queries = _dense(queries)
        if not self._grids or self._saved_by_grid(len(queries), False) <= 0:
            return self._offer_all(queries, answers)
        if isinstance(answers, Nearest):
            return self._grids.find_nearest(queries, answers)
        return self._grids.find_within(queries, answers)

    def _distances(self, queries: Any, pairs: Pairs) -> Doubles:
        return self._space.distances(self._space.embed(_dense(queries)), pairs)

    def _offer_all(self, queries: Floats, answers: Answers) -> Iterator[None]:
        estimating = self._space.is_normed and len(self._points) * queries.size > _LEAST_ESTIMATED_WORK
        search = (Refiner if estimating else Measurer)(self._space, queries, answers)
        for pairs in every_pair(len(queries), len(self._points), self._ranks, rank_limit(answers.k), search.batch):
            search.offer(pairs)
            yield
        yield from search.finish()
