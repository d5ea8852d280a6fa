"""A block of queries on a grid, which lists the pairs that may lie within the queries' cuts."""

from collections.abc import Callable, Iterator

import numpy as np

from trivium._inputs.arrays import Doubles, Integers, aligned_zeros
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.copies import rank_limit
from trivium.neighbors.scan.encode import set_limits
from trivium.neighbors.scan.grid import Grid
from trivium.neighbors.scan.pairs import Pairs
from trivium.neighbors.scan.space import NO_LENGTHS
from trivium.neighbors.scan.sums import CHUNK, GROUP
from trivium.neighbors.scan.sweep import list_surveyed, survey, sweep
from trivium.neighbors.scan.waiting import WaitingPairs

#: The codes of a tile, which stay in the second-level cache while every group of queries meets them.
_CACHED_CODES = 2**17
_MOST_TILE_CHUNKS = 16

MOST_SURVEYED_CHUNKS = 128

#: A survey lists this many more than k, as a far point's sum may have wrapped round.
_WRAPPED = 3

#: The share of the worst rounding error that a pair is likely to have. It affects only speed.
_LIKELY_ERROR = 1 / 8


class GridQueries:
    """Pairs come in batches of about `batch`, which share one buffer. The caller may lower the cuts between batches.

    If `patient`, some pairs wait until `release`. A radius search has k = 0.
    """

    def __init__(self, grid: Grid, queries: Doubles, k: int, batch: int, *, patient: bool) -> None:
        self.grid, self._k, self._lane = grid, k, grid.resolution.lane
        groups = np.zeros((-(-len(queries) // GROUP), grid.depth, GROUP), self._lane)
        self._errors = grid.encode(queries, NO_LENGTHS, grid.power == 2, groups) + grid.error
        if spare := -len(queries) % GROUP:  # these places repeat the last query, and so rule out what it does
            groups[-1, :, -spare:] = groups[-1, :, -spare - 1, None]
        # A word has 32 bits, so a 16-bit lane goes in twice. Its sign tells `two_columns` to multiply.
        words = groups.reshape(len(groups), -1) * np.uint32(0x10001 if self._lane == np.uint16 else 1)
        self._codes = grid.panels, grid.shift, words.view(np.int32) if grid.power == 2 else words
        self._n_places = GROUP * len(groups)

        self._step = min(_MOST_TILE_CHUNKS, max(1, _CACHED_CODES // (CHUNK * queries.shape[1])))
        room = batch + GROUP * CHUNK * min(MOST_SURVEYED_CHUNKS if k else self._step, len(grid.ranks) // CHUNK)
        room = max(room, GROUP * CHUNK * self._step)
        self._out = np.empty((room, 2), np.intp), np.empty(room, self._lane), np.empty(room // CHUNK, np.intp)
        self._waiting = WaitingPairs(len(queries), room) if patient else None
        #: How many pairs have passed so far, with those that wait.
        self.passed = 0

    def limits(self, cuts: Doubles, share_of_error: float = 1.0) -> Integers:
        """For each place in the groups, the greatest sum that a point within the cut can have."""
        grid, limits = self.grid, np.zeros(self._n_places, self._lane)
        set_limits(cuts, grid.scale, self._errors, share_of_error, grid.power, grid.segments, grid.shift, limits)
        return limits

    def sweep(self, cuts: Doubles, chunks: Rows) -> Iterator[Pairs]:
        """The pairs with points in these chunks."""
        table = aligned_zeros((GROUP, self._step * CHUNK), self._lane)
        floors, points = np.zeros(len(cuts), np.intp), (chunks, self.grid.ranks, rank_limit(self._k))

        def listing(tile: int) -> tuple[int, int]:
            return sweep(self._codes, table, floors, self.limits(cuts), points, self._step, tile, self._out)

        return self._batches(listing, cuts)

    def survey(self, chunks: Rows) -> Integers:
        """Keep the sums with the points in these chunks. Returns limits that each query's few least are within."""
        self._table = np.empty((self._n_places + 1, len(chunks) * CHUNK), self._lane)  # the last row is scratch
        self._floors = np.zeros(len(self._errors), np.intp)
        self._surveyed = chunks, self.grid.ranks, rank_limit(self._k)
        limits = np.full(self._n_places, ~self._lane(0))
        survey(self._codes, self._table, limits, self._surveyed, self._step, self._k + _WRAPPED)
        return limits

    def surveyed_share(self, limits: Integers) -> float:
        """Roughly the share of the surveyed pairs that are within these limits."""
        some = slice(0, len(self._errors), len(self._errors) // 16 + 1)
        within = self._table[some] <= limits[some, None]
        return np.count_nonzero(within) / within.size

    def surveyed(self, limits: Integers, cuts: Doubles | None) -> Iterator[Pairs]:
        """The surveyed pairs within the limits that have not been listed before. None waits without `cuts`."""

        def listing(query: int) -> tuple[int, int]:
            return list_surveyed(self._table, self._floors, limits, self._surveyed, query, self._out)

        yield from self._batches(listing, cuts)
        self._floors = np.maximum(self._floors, limits[: len(self._floors)] + np.intp(1))

    def end_survey(self) -> None:
        del self._table

    def _batches(self, listing: Callable[[int], tuple[int, int]], cuts: Doubles | None) -> Iterator[Pairs]:
        (pairs, sums, _), place = self._out, 0
        while True:
            count, place = listing(place)
            self.passed += count
            if self._waiting and cuts is not None:
                yield self._waiting.keep_beyond(self.limits(cuts, _LIKELY_ERROR), pairs[:count], sums)
                if self._waiting.is_full:
                    yield from self.release(cuts)
            else:
                yield pairs[:count]
            if not place:
                return

    def release(self, cuts: Doubles) -> Iterator[Pairs]:
        """The pairs that have waited, less those that the cuts now rule out."""
        if self._waiting:
            yield from self._waiting.release(self.limits(cuts), self._out[0])
