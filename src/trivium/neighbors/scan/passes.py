"""How a block of queries passes over a grid: a survey of the first points, then sweeps of ever more of them."""

import math
import os
import threading
from collections import defaultdict
from collections.abc import Generator, Iterator

import numpy as np

from trivium._inputs.arrays import Floats
from trivium.neighbors.metrics import COSINE
from trivium.neighbors.scan.answers import Nearest, Within
from trivium.neighbors.scan.copies import Ranks
from trivium.neighbors.scan.grid import FEW_COLUMNS, Grid, Resolution, scattered
from trivium.neighbors.scan.grid_queries import MOST_SURVEYED_CHUNKS, GridQueries
from trivium.neighbors.scan.refine import Refiner
from trivium.neighbors.scan.space import Space, zero_vectors
from trivium.neighbors.scan.sums import CHUNK, GROUP

#: Fewer queries than this do not repay the second pass that a wrong guess needs.
_LEAST_GUESSED_QUERIES = 32

#: With fewer columns than this, an estimate costs less than putting it off.
_LEAST_WAITING_COLUMNS = 256

_SURVEY_BYTES = 2**22

#: The most products between two looks for Ctrl-C.
_MOST_WORK = 2**32
_GROWTH = 0.4


class GridSearch:
    """The grid of a space, and a finer or wider one once searches have lost as much time as it takes to build."""

    def __init__(self, space: Space, ranks: Ranks, resolution: Resolution, n_jobs: int | None) -> None:
        self._space, self._ranks = space, ranks
        self._grid = Grid(space, ranks, resolution, n_jobs)
        self._scattered = scattered(math.ceil(len(space.points) / CHUNK))
        self.fine_grid: Grid | None = None
        self._cycles_lost = 0.0
        #: By process, since a child may be forked while a thread that it does not inherit is building.
        self._building: dict[int, threading.Lock] = defaultdict(threading.Lock)

    def find_within(self, queries: Floats, answers: Within) -> Iterator[None]:
        search = Refiner(self._space, queries, answers)
        yield from self._sweep(self._on_grid(self._grid, search, guessing=False), search, 0, guessing=False)

    def find_nearest(self, queries: Floats, answers: Nearest) -> Iterator[None]:
        zero = None
        if self._space.metric.kind == COSINE:
            # A zero vector is at 1 from every point, and a search would measure them all to find that out.
            zero = zero_vectors(queries)
            queries = np.where(zero.reshape(-1, 1), 1, queries) if zero.any() else queries
        guessing = len(queries) >= _LEAST_GUESSED_QUERIES
        search = yield from self._survey_and_sweep(self._grid, queries, answers, guessing=guessing)
        answers.finish()
        if guessing and len(wrong := search.wrong_guesses()):
            again = Nearest(answers.distances[wrong], answers.rows[wrong])
            yield from self._survey_and_sweep(self._grid, queries[wrong], again, guessing=False)
            again.finish()
            answers.distances[wrong], answers.rows[wrong] = again.distances, again.rows
        if zero is not None:
            answers.distances[zero], answers.rows[zero] = 1, np.arange(answers.k)

    def _on_grid(self, grid: Grid, search: Refiner, *, guessing: bool) -> GridQueries:
        n_queries, n_columns = search.queries.shape
        batch = min(search.batch, n_queries * len(self._space.points))
        patient = guessing and n_columns >= _LEAST_WAITING_COLUMNS and grid is self._grid
        return GridQueries(grid, search.queries, search.k, batch, patient=patient)

    def _survey_and_sweep(
        self, grid: Grid, queries: Floats, answers: Nearest, *, guessing: bool
    ) -> Generator[None, None, Refiner]:
        """The nearest on the grid are offered first, so that the cuts are nearly final before the others face them."""
        search = Refiner(self._space, queries, answers)
        on_grid, n_chunks = self._on_grid(grid, search, guessing=guessing), len(self._scattered)
        most_pairs = min(_SURVEY_BYTES // grid.panels.itemsize, _MOST_WORK // queries.shape[1])
        most = most_pairs // (CHUNK * max(len(queries), GROUP))
        surveyed = max(1, min(most, MOST_SURVEYED_CHUNKS, n_chunks))
        limits, cuts = on_grid.survey(self._scattered[:surveyed]), None
        for is_first in (True, False):
            if not is_first:
                cuts = search.guess(surveyed / n_chunks) if guessing else search.cuts
                limits = on_grid.limits(cuts)
            if finer := self._finer(grid, search, on_grid.surveyed_share(limits), surveyed, n_chunks):
                del on_grid, search
                answers.clear()
                return (yield from self._survey_and_sweep(finer, queries, answers, guessing=guessing))
            yield from map(search.offer, on_grid.surveyed(limits, cuts))
        on_grid.end_survey()
        yield from self._sweep(on_grid, search, surveyed, guessing=guessing)
        return search

    def _sweep(self, on_grid: GridQueries, search: Refiner, first_chunk: int, *, guessing: bool) -> Iterator[None]:
        """Offer what passes the grid, and change to a fine one if the estimates rule too much of that out."""
        # In sorted data, each row in turn would be the nearest so far. A radius search has no such trouble.
        order = self._scattered if search.k else np.arange(len(self._scattered))
        for start, stop in self._rounds(first_chunk, search.k, *search.queries.shape):
            cuts = search.guess(start / len(order)) if guessing else search.cuts
            earlier_alarms = on_grid.passed - search.confirmed
            yield from map(search.offer, on_grid.sweep(cuts, order[start:stop]))
            alarms = (on_grid.passed - search.confirmed - earlier_alarms) / ((stop - start) * CHUNK * len(cuts))
            if finer := self._finer(on_grid.grid, search, alarms, start, len(order) - stop):
                yield from map(search.offer, on_grid.release(cuts))
                on_grid = self._on_grid(finer, search, guessing=guessing)
        yield from map(search.offer, on_grid.release(search.cuts))
        yield from search.finish()

    def _rounds(self, start: int, k: int, n_queries: int, n_columns: int) -> Iterator[tuple[int, int]]:
        """Ranges of chunks between which the cuts are tightened: short at first, when the cuts shrink fastest."""
        work = max(n_queries, GROUP) * (n_columns + 8)
        # A round's fixed cost weighs against the pairs that it saves, which grow with k.
        growth = _GROWTH + (32 / n_queries + 2**12 / work) / max(1, k / 16)
        while start < len(self._scattered):
            size = min(start * growth or 16, _MOST_WORK / (work * CHUNK))
            stop = min(len(self._scattered), start + math.ceil(size))
            yield start, stop
            start = stop

    def _finer(
        self, grid: Grid, search: Refiner, false_alarms: float, chunks_seen: int, chunks_left: int
    ) -> Grid | None:
        """A fine grid, if it would repay itself where so large a share of the pairs passes this one in vain."""
        (n_queries, n_columns), n_rows = search.queries.shape, len(self._space.points)
        # While the cuts are young, any grid lets many pairs through.
        n_seen = max(chunks_seen * CHUNK, 1)
        usual = min(16, 1.5 * n_rows / n_seen) * search.k / n_seen
        estimate_cycles, extra_sweep_cycles = 25 + n_columns / 5, n_columns / 50
        saved = ((false_alarms - usual) * estimate_cycles - extra_sweep_cycles) * n_queries * chunks_left * CHUNK
        if saved <= 0 or n_columns <= FEW_COLUMNS:
            return None
        resolution = grid.finer_for(search.queries)
        if resolution.headroom <= grid.resolution.headroom:  # this grid is fine, and wide enough for the queries
            return None
        with self._building[os.getpid()]:
            if not self.fine_grid or self.fine_grid.resolution != resolution:
                self._cycles_lost += saved
                if self._cycles_lost < 10**6 + 5 * n_rows * n_columns:
                    return None
                # Only the latest is kept, which bounds the memory.
                self.fine_grid, self._cycles_lost = Grid(self._space, self._ranks, resolution, 1), 0.0
            return self.fine_grid
