"""The last two stages of a dense scan, for one block of queries."""

import math
from collections.abc import Iterator

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, aligned_empty
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import COSINE
from trivium.neighbors.scan.answers import Answers
from trivium.neighbors.scan.estimate import PLAIN_POWERS, shortlist
from trivium.neighbors.scan.held import HeldInOrder
from trivium.neighbors.scan.held_loosely import HeldLoosely
from trivium.neighbors.scan.pairs import Pairs
from trivium.neighbors.scan.space import Space, zero_vectors

#: Keeping the held points in order takes time in proportion to k.
MOST_IN_ORDER = 40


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
        self._probes = aligned_empty(self.queries.shape, dtype)
        self._probes[:] = self.queries
        if metric.kind == COSINE:
            self._probes[zero_vectors(self.queries)] = math.nan  # a zero vector has no chord to estimate
        multipliers = metric.weights if weighted and metric.p not in PLAIN_POWERS else space.stretches
        self._norm = metric.p, multipliers.astype(self._probes.dtype), weighted
        self._margin = space.margin(self._probes.dtype)
        #: A point whose straight distance is beyond its query's cut is not wanted.
        self.cuts: Doubles = np.full(len(queries), math.inf) if answers.k else space.cuts(answers.radii, self._margin)
        holder = HeldInOrder if self.k <= MOST_IN_ORDER else HeldLoosely
        self._held = holder(len(queries), self.k, space.row_mask, self._margin)
        self._guesses = np.full(len(queries), math.inf)
        #: How many of the pairs offered so far their estimates did not rule out.
        self.confirmed = 0

    def guess(self, share: float) -> Doubles:
        """Cuts that will very likely prove wide enough, once this share of the points has been seen in random order.

        That share holds few of the k nearest, so the kth will be nearer than one of the first few so far.
        """
        expected = (self.k - 1) * share
        rank = math.ceil(expected + 2.5 * math.sqrt(expected * (1 - share)) + 1)
        if rank < self.k:
            self._held.lower_guesses(rank, self._guesses)
        return np.minimum(self._guesses, self.cuts)

    def wrong_guesses(self) -> Rows:
        """Once the answers are finished, the queries whose guesses may have hidden a neighbour."""
        return np.flatnonzero(self._space.cuts(self._answers.radii, self._margin) > self._guesses)

    def offer(self, pairs: Pairs) -> None:
        space, margin, cuts, estimates = self._space, self._margin, self.cuts, np.empty(len(pairs))
        near = pairs[: shortlist(self._norm, space.points, space.lengths, self._probes, cuts, pairs, estimates)]
        self.confirmed += len(near)
        due = self._held.hold_back(near, estimates, cuts) if self.k else near
        if len(due):
            self._measure(due)
        if len(due) and self.k:  # where nothing is held, as at extreme magnitudes, only this lowers the cuts
            np.minimum(cuts, space.cuts(self._answers.radii, margin), out=cuts)

    def finish(self) -> Iterator[None]:
        """Measure the points that were held back."""
        pairs = self._held.release(self.cuts) if self.k else np.empty((0, 2), np.intp)
        for start in range(0, len(pairs), self.batch):
            self._measure(pairs[start : start + self.batch])
            yield
