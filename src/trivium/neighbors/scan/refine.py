"""The last two stages of a dense scan, for one block of queries."""

import math
from collections.abc import Iterator

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, aligned_zeros
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import COSINE
from trivium.neighbors.scan.answers import Answers
from trivium.neighbors.scan.estimate import PLAIN_POWERS, shortlist
from trivium.neighbors.scan.heaps import Pairs
from trivium.neighbors.scan.held import MOST_HELD, hold_back, list_held, lower_guesses, no_keys
from trivium.neighbors.scan.space import Space

#: Holding a point takes time in proportion to k. It pays up to this k, and one more for every three columns.
_LEAST_HELD = 128


class Measurer:
    """Measures every pair that it is offered."""

    def __init__(self, space: Space, queries: Floats, answers: Answers) -> None:
        self._space, self._answers, self.queries = space, answers, space.embed(queries)
        self.k = answers.k
        #: The pairs that can be measured in well under a second.
        self.batch = min(2**15, 2 ** (25 if space.metric.p in PLAIN_POWERS else 22) // queries.shape[1] + 1)

    def offer(self, pairs: Pairs) -> None:
        """Take these pairs into account."""
        self._measure(pairs)

    def finish(self) -> Iterator[None]:
        yield from ()

    def _measure(self, pairs: Pairs) -> None:
        self._answers.add(pairs, self._space.distances(self.queries, pairs))


class Refiner(Measurer):
    """Measures only the pairs that an estimate cannot rule out, and keeps the cuts that a sweep needs."""

    def __init__(self, space: Space, queries: Floats, answers: Answers) -> None:
        super().__init__(space, queries, answers)
        metric, weighted = space.metric, bool(len(space.metric.weights))
        single = queries.dtype == space.points.dtype == np.float32 and metric.p in PLAIN_POWERS and not weighted
        dtype = np.float32 if single and queries.shape[1] < 2**20 else np.float64
        self._probes = aligned_zeros(self.queries.shape, dtype)
        self._probes[:] = self.queries
        if metric.kind == COSINE:
            self._probes[~self.queries.any(axis=1)] = math.nan  # a zero vector has no chord to estimate
        multipliers = metric.weights if weighted and metric.p not in PLAIN_POWERS else space.stretches
        self._norm = metric.p, multipliers.astype(self._probes.dtype), weighted
        self._margin = space.margin(self._probes.dtype)
        #: A point whose straight distance is beyond its query's cut is not wanted.
        self.cuts: Doubles = np.full(len(queries), math.inf) if answers.k else space.cuts(answers.radii, self._margin)
        self._n_held = self.k if self.k <= min(_LEAST_HELD + queries.shape[1] // 3, MOST_HELD) else 0
        self._keys = no_keys(len(queries), self._n_held)
        self._guesses = np.full(len(queries), math.inf)
        #: How many of the pairs offered so far their estimates did not rule out.
        self.confirmed = 0

    def guess(self, share: float) -> Doubles:
        """Cuts that will very likely prove wide enough, once this share of the points has been seen in random order.

        That share holds few of the k nearest, so the kth will be nearer than one of the first few so far.
        """
        expected = (self.k - 1) * share
        rank = math.ceil(expected + 2.5 * math.sqrt(expected * (1 - share)) + 1)
        if rank < self._n_held:
            lower_guesses(rank, self._space.row_mask, self._margin, self._keys, np.full(4096, -1), self._guesses)
        return np.minimum(self._guesses, self.cuts)

    def wrong_guesses(self) -> Rows:
        """After `finish`, the queries whose guesses may have hidden a neighbour."""
        return np.flatnonzero(self._space.cuts(self._answers.radii, self._margin) > self._guesses)

    def offer(self, pairs: Pairs) -> None:
        space, margin, cuts, estimates = self._space, self._margin, self.cuts, np.empty(len(pairs))
        kept = near = shortlist(self._norm, space.points, space.lengths, self._probes, cuts, pairs, estimates)
        self.confirmed += near
        if self._n_held:
            kept = hold_back(self._n_held, space.row_mask, margin, pairs[:near], estimates, cuts, self._keys)
        if kept:
            self._measure(pairs[:kept])
        if kept and self.k:  # where nothing is held, as at extreme magnitudes, only this lowers the cuts
            np.minimum(cuts, space.cuts(self._answers.radii, margin), out=cuts)

    def finish(self) -> Iterator[None]:
        """Measure the points that were held back."""
        pairs = np.empty((len(self._keys) * self._n_held, 2), np.intp)
        pairs = pairs[: list_held(self._n_held, self._space.row_mask, self._keys, pairs)]
        for start in range(0, len(pairs), self.batch):
            self._measure(pairs[start : start + self.batch])
            yield
