"""The scan of dense points.

Each pair of a query and a point passes up to three stages, each dearer and more precise than the last: a
bound from small integers (`sweep`), an estimate in floating point (`shortlist`) and the definition (`measure`).
"""

import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from trivium._inputs.arrays import Floats, aligned_zeros, kernel_floats, require_finite
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks, thread_count
from trivium.neighbors.metrics import COSINE, Metric
from trivium.neighbors.scan.answers import Answers, Nearest, Scan, all_finite
from trivium.neighbors.scan.copies import rank_copies, rank_limit
from trivium.neighbors.scan.grid import COARSE, FINE, Grid, GridQueries, Resolution
from trivium.neighbors.scan.refine import Measurer, Refiner
from trivium.neighbors.scan.space import Space
from trivium.neighbors.scan.sweep import CHUNK, GROUP, every_pair

#: Fewer points than this do not repay a grid.
_LEAST_GRID_ROWS = 512

#: A search of no more pairs than this skips the first stage, and one of no more coordinates the second too.
_LEAST_SWEPT_PAIRS, _LEAST_ESTIMATED_WORK = 2**12, 2**18

#: Fewer queries than this do not repay the second pass that a wrong guess needs.
_LEAST_GUESSED_QUERIES = 32

#: With fewer columns than this, an estimate costs less than putting it off.
_LEAST_WAITING_COLUMNS = 256

_NO_RANKS = frozen(np.empty(0, np.uint32))


def _finite_copy(points: Floats, n_jobs: int | None) -> Floats:
    copy = aligned_zeros(points.shape, points.dtype.type)

    def copy_block(start: int, stop: int) -> bool:
        copy[start:stop] = points[start:stop]
        return all_finite(copy[start:stop])

    if not all(map_blocks(copy_block, len(points), max(1, 2**19 // points.shape[1]), n_jobs)):
        require_finite(points)
    return frozen(copy)


def _saved_by_fine_grid(false_alarms: int, start: int, stop: int, k: int, n_queries: int, n_columns: int) -> float:
    """The cycles for each row that a fine grid would have saved on these chunks. Building one costs 5 a column."""
    usual = 16 * k * n_queries / max(start * CHUNK, 1)  # while the cuts are young, any grid lets many pairs through
    excess = false_alarms / ((stop - start) * CHUNK) - usual
    estimate_cycles, extra_sweep_cycles = 25 + n_columns / 5, n_columns / 50
    return excess * estimate_cycles - n_queries * extra_sweep_cycles


class ScanIndex(Scan):
    """An `Index` of dense points, for any metric without a periodic box."""

    def __init__(self, points: Floats, metric: Metric, n_jobs: int | None = None) -> None:
        super().__init__(points.shape[1], metric)
        self._points = _finite_copy(kernel_floats(points), n_jobs)
        self._space = space = Space(self._points, self._metric, n_jobs)
        self._ranks = _NO_RANKS
        self._grid: Grid | None = None
        self._fine_grid: Grid | None = None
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
        if not self._grid or len(queries) * len(self._points) <= _LEAST_SWEPT_PAIRS:
            yield from self._offer_all(queries, answers)
        elif isinstance(answers, Nearest):
            yield from self._find_nearest(self._grid, queries, answers)
        else:
            yield from self._sweep(self._grid, Refiner(self._space, queries, answers), 0, guessing=False)

    def _offer_all(self, queries: Floats, answers: Answers) -> Iterator[None]:
        estimating = self._space.is_normed and len(self._points) * queries.size > _LEAST_ESTIMATED_WORK
        search = (Refiner if estimating else Measurer)(self._space, queries, answers)
        for pairs in every_pair(len(queries), len(self._points), self._ranks, rank_limit(answers.k), search.batch):
            search.offer(pairs)
            yield
        yield from search.finish()

    def _find_nearest(self, grid: Grid, queries: Floats, answers: Nearest) -> Iterator[None]:
        k, zero = answers.k, None
        if self._metric.kind == COSINE:
            # A zero vector is at 1 from every point, and a search would measure them all to find that out.
            zero = ~queries.any(axis=1)
            queries = np.where(zero.reshape(-1, 1), 1, queries)
        search, guessing = Refiner(self._space, queries, answers), len(queries) >= _LEAST_GUESSED_QUERIES
        yield from self._sweep(grid, search, k, guessing=guessing)
        if guessing and len(wrong := search.wrong_guesses()):
            again = Nearest(answers.distances[wrong], answers.rows[wrong])
            yield from self._sweep(grid, Refiner(self._space, queries[wrong], again), k, guessing=False)
            answers.distances[wrong], answers.rows[wrong] = again.distances, again.rows
        if zero is not None:
            answers.distances[zero], answers.rows[zero] = 1, np.arange(k)[::-1]

    def _sweep(self, grid: Grid, search: Refiner, k: int, *, guessing: bool) -> Iterator[None]:
        """Offer what passes the grid, and change to a fine one if the estimates rule too much of that out."""
        n_queries, n_columns = search.queries.shape
        batch = min(search.batch, n_queries * len(self._points))
        patient = guessing and n_columns >= _LEAST_WAITING_COLUMNS
        on_grid = GridQueries(grid, search.queries, rank_limit(k), batch, patient=patient)
        # In sorted data, each row in turn would be the nearest so far. A radius search has no such trouble.
        order = self._scattered if k else np.arange(len(self._scattered))
        for start, stop in self._rounds(n_queries, k):
            cuts = search.guess(start / len(order)) if guessing else search.cuts
            earlier_alarms = on_grid.passed - search.confirmed
            yield from map(search.offer, on_grid.sweep(cuts, order[start:stop]))
            if on_grid.grid.resolution is not COARSE:
                continue
            alarms = on_grid.passed - search.confirmed - earlier_alarms
            saved = _saved_by_fine_grid(alarms, start, stop, k, n_queries, n_columns) * (1 - stop / len(order))
            if saved > 0 and (finer := self._finer(grid.finer_for(search.queries), build=saved > 5 * n_columns)):
                yield from map(search.offer, on_grid.release(cuts))
                on_grid = GridQueries(finer, search.queries, rank_limit(k), batch, patient=False)
        yield from map(search.offer, on_grid.release(search.cuts))
        yield from search.finish()

    def _rounds(self, n_queries: int, k: int) -> Iterator[tuple[int, int]]:
        """Ranges of chunks between which the cuts are tightened: short at first, when the cuts shrink fastest."""
        work = max(n_queries, GROUP) * (self._n_columns + 8)
        growth = 0.25 + 32 / n_queries + 2**12 / work  # a round's fixed cost weighs against the pairs that it saves
        start, size = 0, (k or 1024) / CHUNK
        while start < len(self._scattered):
            stop = min(len(self._scattered), start + math.ceil(min(size, 2**31 / (work * CHUNK))))
            yield start, stop
            start, size = stop, stop * growth

    def _finer(self, resolution: Resolution, *, build: bool) -> Grid | None:
        """Only the latest fine grid is kept, which bounds the memory."""
        with self._building:
            if not self._fine_grid or self._fine_grid.resolution != resolution:
                if not build:
                    return None
                self._fine_grid = Grid(self._space, self._ranks, resolution, 1)
            return self._fine_grid
