"""The scan of dense points.

Each pair of a query and a point passes up to three stages, each dearer and more precise than the last: a
bound from small integers (`sweep`), an estimate in floating point (`shortlist`) and the definition (`measure`).
"""

import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, kernel_floats, require_finite
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks, thread_count
from trivium.neighbors.metrics import COSINE, Metric
from trivium.neighbors.scan.answers import Answers, Scan, all_finite
from trivium.neighbors.scan.copies import rank_copies, rank_limit
from trivium.neighbors.scan.estimate import shortlist
from trivium.neighbors.scan.grid import COARSE, FINE, Grid, GridQueries
from trivium.neighbors.scan.heaps import VACANT, Pairs
from trivium.neighbors.scan.measure import measure
from trivium.neighbors.scan.space import Space
from trivium.neighbors.scan.sweep import CHUNK, GROUP, every_pair

#: Fewer points than this do not repay a grid.
_LEAST_GRID_ROWS = 512

#: A search of fewer coordinates than this just measures every pair, and so has little to compile.
_LEAST_FILTERED_WORK = 2**14

_CACHED_CODES = 2**17
_NO_RANKS = frozen(np.empty(0, np.uint32))


def _finite_copy(points: Floats, n_jobs: int | None) -> Floats:
    copy = np.empty(points.shape, points.dtype)

    def copy_block(start: int, stop: int) -> bool:
        copy[start:stop] = points[start:stop]
        return all_finite(copy[start:stop])

    if not all(map_blocks(copy_block, len(points), max(1, 2**19 // points.shape[1]), n_jobs)):
        require_finite(points)
    return frozen(copy)


class ScanIndex(Scan):
    """An `Index` of dense points, for any metric without a periodic box."""

    def __init__(self, points: Floats, metric: Metric, n_jobs: int | None = None) -> None:
        super().__init__(points.shape[1], metric)
        self._points = _finite_copy(kernel_floats(points), n_jobs)
        self._space = space = Space(self._points, self._metric, n_jobs)
        self._ranks, self._grid, self._fine_grid = _NO_RANKS, None, None
        self._building = threading.Lock()
        if len(points) >= _LEAST_GRID_ROWS:
            starts = np.arange(len(points) + 1) * (self._points[0].nbytes // 4)
            self._ranks = rank_copies(self._points, starts, len(points) + 2 * CHUNK, n_jobs)
            if space.is_normed:
                self._grid = Grid(space, self._ranks, COARSE if space.points.shape[1] > 3 else FINE, n_jobs)
                self._scattered = np.random.default_rng(0).permutation(math.ceil(len(points) / CHUNK))

    def __reduce__(self) -> tuple[Any, ...]:
        return ScanIndex, (self._points, self._metric)  # the grid's layout depends on the processor

    def points(self) -> Floats:
        return self._points

    def _block_size(self, n_queries: int, n_jobs: int | None) -> int:
        """Large blocks share each pass over the points; a thread is worth starting for a few hundred microseconds."""
        n_rows, n_columns = self._points.shape
        most = max(GROUP, min(1024, 2**20 // n_columns))
        least = 2**24 // ((n_rows + 4096) * (n_columns + 16)) + 1
        if n_queries <= min(least, most):
            return most
        threads = thread_count(n_jobs)
        blocks = threads * math.ceil(n_queries / (threads * most))
        return GROUP * math.ceil(min(most, max(least, n_queries / blocks)) / GROUP)

    def _search(self, queries: Any, answers: Answers) -> Iterator[None]:
        queries = kernel_floats(queries if isinstance(queries, np.ndarray) else queries.toarray())
        search, limit = _Search(self._space, queries, answers), rank_limit(answers.k)
        if self._grid:
            yield from self._sweep(self._grid, search, answers.k)
        else:
            for pairs in every_pair(len(queries), len(self._points), self._ranks, limit, search.batch):
                search.offer(pairs)
                yield
        yield from search.finish()

    def _sweep(self, grid: Grid, search: "_Search", k: int) -> Iterator[None]:
        n_queries, n_columns = search.queries.shape
        step = min(16, max(1, _CACHED_CODES // (CHUNK * n_columns)))
        pairs = np.empty((GROUP * step * CHUNK + min(search.batch, n_queries * len(self._points)), 2), np.intp)
        on_grid, limit = GridQueries(grid, search.queries), rank_limit(k)
        # In sorted data, each row in turn would be the nearest so far. A radius search has no such trouble.
        order = self._scattered if k else np.arange(len(self._scattered))
        for start, stop in self._rounds(n_queries, k):
            tile = ruled_out = 0
            while True:
                count, tile = on_grid.sweep(search.cuts, limit, order[start:stop], step, tile, pairs)
                ruled_out += search.offer(pairs[:count])
                yield
                if not tile:
                    break
            # In cycles: what the coarse grid's false alarms cost, and what the fine grid would add.
            wasted, added = ruled_out * (40 + n_columns / 5), n_queries * (stop - start) * (n_columns + 8) * CHUNK / 50
            settled = start * CHUNK >= 400 * k and stop < len(order)
            if on_grid.grid.resolution is COARSE and settled and wasted > added + 10**5:
                on_grid = GridQueries(self._finer(), search.queries)

    def _rounds(self, n_queries: int, k: int) -> Iterator[tuple[int, int]]:
        """Ranges of chunks between which the cuts are tightened: short at first, when the cuts shrink fastest."""
        work = max(n_queries, GROUP) * (self._n_columns + 8)
        growth = 0.25 + 32 / n_queries + 2**12 / work  # a round's fixed cost weighs against the pairs that it saves
        start, size = 0, (k or 1024) / CHUNK
        while start < len(self._scattered):
            stop = min(len(self._scattered), start + math.ceil(min(size, 2**31 / (work * CHUNK))))
            yield start, stop
            start, size = stop, stop * growth

    def _finer(self) -> Grid:
        with self._building:
            if self._fine_grid is None:
                self._fine_grid = Grid(self._space, self._ranks, FINE, 1)
            return self._fine_grid


class _Search:
    """The last two stages, for one block of queries."""

    def __init__(self, space: Space, queries: Floats, answers: Answers) -> None:
        self._space, self._answers, self.queries = space, answers, space.embed(queries)
        metric, (n_rows, n_columns) = space.metric, space.points.shape
        plain_power = metric.p in (1, 2, math.inf)
        #: The pairs that can be measured in well under a second.
        self.batch = min(2**15, 2 ** (26 if plain_power else 22) // n_columns + 1)
        self._bounded = space.is_normed and (n_rows >= _LEAST_GRID_ROWS or n_rows * queries.size > _LEAST_FILTERED_WORK)
        self._estimating = self._bounded and plain_power
        if not self._bounded:
            return
        single = queries.dtype == space.points.dtype == np.float32 and not len(metric.weights) and n_columns < 2**16
        dtype = np.dtype(np.float32 if single else np.float64)
        self._margin = space.margin(dtype)
        #: A point whose straight distance is beyond its query's cut is not wanted.
        self.cuts: Doubles = space.cuts(answers.radii, self._margin)
        self._norm = metric.p, space.stretches.astype(dtype), bool(len(metric.weights))
        self._probes = self.queries.astype(dtype)
        if metric.kind == COSINE:
            self._probes[~self.queries.any(axis=1)] = math.nan  # a zero vector has no chord to estimate
        shape = len(queries), answers.k if self._estimating else 0
        self._estimates, self._held = np.full(shape, math.inf), np.full(shape, VACANT)

    def offer(self, pairs: Pairs) -> int:
        """Take these pairs into account, and return how many of them were of no use."""
        space, kept, ruled_out = self._space, len(pairs), 0
        if self._estimating:
            data = space.points, space.lengths, self._probes
            margin = tuple(self._margin)
            kept, ruled_out = shortlist(self._norm, margin, *data, pairs, self.cuts, self._estimates, self._held)
        if kept:
            self._measure(pairs[:kept])
            if self._bounded and self._answers.k:
                np.minimum(self.cuts, space.cuts(self._answers.radii, self._margin), out=self.cuts)
        return ruled_out

    def finish(self) -> Iterator[None]:
        """Measure the points that were held back."""
        if self._estimating:
            filled = self._held != VACANT
            pairs = np.column_stack([filled.nonzero()[0], self._held[filled]])
            for start in range(0, len(pairs), self.batch):
                self._measure(pairs[start : start + self.batch])
                yield

    def _measure(self, pairs: Pairs) -> None:
        space, measured = self._space, np.empty(len(pairs))
        measure(space.metric, space.points, space.lengths, self.queries, pairs, measured)
        self._answers.add(pairs, measured)
