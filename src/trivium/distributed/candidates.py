"""The neighbours that shards report for a partition of queries: merging them, and the estimator's vote on them."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Integers
from trivium.distributed.kernels import merge_runs
from trivium.neighbors.classifying import VotingClassifier
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.voters import RadiusVoters, Voters


class Candidates(NamedTuple):
    """An entry for each pair of a query and a training row, in order of (query, distance, row).

    A voter brings its class code or its target, and its own weight if rows have any: the shard keeps all the others.
    """

    queries: Integers
    distances: Doubles
    rows: Rows
    targets: np.ndarray | None = None
    weights: Doubles | None = None

    def take(self, entries: Integers) -> "Candidates":
        return Candidates._make(None if column is None else column.take(entries, axis=0) for column in self)

    def offsets(self, n_queries: int) -> Rows:
        return np.r_[0, np.bincount(self.queries, minlength=n_queries).cumsum()]


def merge(k: int | None, *parts: Candidates) -> Candidates:
    """Each query's first k of all the parts' candidates; with None, all of them."""
    if len(parts) == 1:
        return parts[0]
    first, second = merge(k, *parts[: len(parts) // 2]), merge(k, *parts[len(parts) // 2 :])
    both = Candidates._make(None if a is None else np.concatenate([a, b]) for a, b in zip(first, second, strict=True))
    picks = np.empty(len(both.rows), np.intp)
    n_picked = merge_runs(both.queries, both.distances, both.rows, len(first.rows), k or len(picks), picks)
    return both.take(picks[:n_picked])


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
            by_row = np.lexsort((self.candidates.rows, self.candidates.queries))
            found = Neighborhoods(found.offsets, by_row, None)
        yield found


@functools.cache
def _handed(kind: type) -> type:
    return type(kind.__name__, (_Handed, kind), {})


def vote(model: Voters, method: str, found: Candidates, n_queries: int) -> np.ndarray:
    """The model's own `method`, run as if the candidates were its training rows."""
    assert found.targets is not None
    voter: Any = object.__new__(_handed(type(model)))
    vars(voter).update(
        vars(model), candidates=found, _row_weights=None if found.weights is None else found.weights[None]
    )
    if isinstance(model, VotingClassifier):
        voter._codes = [found.targets]
    else:
        # A regressor has at least one training row, even if no query found any.
        voter._targets = (
            found.targets if len(found.rows) else np.zeros_like(found.targets, shape=(1, *found.targets.shape[1:]))
        )
        voter.n_samples_fit_ = len(voter._targets)
    return getattr(voter, method)(Neighborhoods(found.offsets(n_queries), np.arange(len(found.rows)), found.distances))
