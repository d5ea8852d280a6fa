"""The neighbours that shards report for a partition of queries: merging them, and the estimator's vote on them."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import frozen
from trivium.distributed.kernels import Runs, merge_runs
from trivium.neighbors.classifying import VotingClassifier
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.neighborhoods import spread
from trivium.neighbors.voters import RadiusVoters, Voters


class Candidates(NamedTuple):
    """The training rows found so far for a block of `n_queries`. `runs` leaves out those that were not asked.

    A voter brings its class code or its target, and its own weight if rows have any: the shard keeps all the others.
    """

    n_queries: int
    runs: Runs
    targets: np.ndarray | None = None
    weights: Doubles | None = None

    def offsets(self) -> Rows:
        counts = np.zeros(self.n_queries + 1, np.intp)
        counts[1:][self.runs.queries] = self.runs.counts
        return counts.cumsum(out=counts)


def merge(k: int | None, *parts: Candidates) -> Candidates:
    """Each query's first k of all the parts' candidates; with None, all of them."""
    if len(parts) == 1:
        return parts[0]
    first, second = merge(k, *parts[: len(parts) // 2]), merge(k, *parts[len(parts) // 2 :])
    n_queries = min(first.n_queries, len(first.runs.queries) + len(second.runs.queries))
    n_entries = len(first.runs.rows) + len(second.runs.rows)
    room = n_entries if k is None else min(n_entries, k * n_queries)
    sizes = n_queries, n_queries, room, room
    runs = Runs._make(np.empty(size, column.dtype) for size, column in zip(sizes, first.runs, strict=True))
    picks = np.empty(room, np.intp)
    left, right = (Runs._make(map(frozen, part.runs)) for part in (first, second))
    n_queries, n_entries = merge_runs(left, right, k or room, runs, picks)

    def picked(values: np.ndarray | None, others: Any) -> np.ndarray | None:
        return None if values is None else np.concatenate([values, others]).take(picks[:n_entries], axis=0)

    return Candidates(
        first.n_queries,
        Runs(runs.queries[:n_queries], runs.counts[:n_queries], runs.distances[:n_entries], runs.rows[:n_entries]),
        picked(first.targets, second.targets),
        picked(first.weights, second.weights),
    )


class _Handed:
    """Goes before an estimator's class. Its X is then the neighbourhoods themselves, so it searches nothing."""

    _voters = (None,)
    candidates: Candidates

    def _queries(self, found: Neighborhoods) -> tuple[Neighborhoods, None]:
        return found, None

    def _neighborhoods(
        self, voters: None, found: Neighborhoods, own: None, *, ordered: bool
    ) -> Iterator[Neighborhoods]:
        if isinstance(self, RadiusVoters) and not ordered:
            # On one machine these come by row, and a sum of floats depends on its order.
            by_row = np.lexsort(
                (self.candidates.runs.rows, spread(np.arange(self.candidates.n_queries), found.offsets))
            )
            found = Neighborhoods(found.offsets, by_row, None)
        yield found


@functools.cache
def _handed(kind: type) -> type:
    return type(kind.__name__, (_Handed, kind), {})


def vote(model: Voters, method: str, found: Candidates) -> np.ndarray:
    """The model's own `method`, run as if the candidates were its training rows."""
    assert found.targets is not None
    n_voters = len(found.targets)
    voter: Any = object.__new__(_handed(type(model)))
    vars(voter).update(
        vars(model), candidates=found, _row_weights=None if found.weights is None else found.weights[None]
    )
    if isinstance(model, VotingClassifier):
        voter._codes = [found.targets.astype(np.int32)]
    else:
        # A regressor has at least one training row, even if no query found any.
        voter._targets = (
            found.targets if n_voters else np.zeros_like(found.targets, shape=(1, *found.targets.shape[1:]))
        )
        voter.n_samples_fit_ = len(voter._targets)
    return getattr(voter, method)(Neighborhoods(found.offsets(), np.arange(n_voters), found.runs.distances))
