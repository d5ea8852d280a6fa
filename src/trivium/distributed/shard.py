"""One partition's training rows, indexed on the worker that holds them."""

from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from sklearn.base import clone

from trivium._inputs.arrays import Doubles, kernel_floats
from trivium._inputs.batches import Batch, copy_columns
from trivium._inputs.labels import check_target, encode_declared
from trivium._runtime.compile import frozen
from trivium.distributed.candidates import Candidates
from trivium.distributed.kernels import Runs
from trivium.distributed.routing import Box, Queries
from trivium.neighbors.base import NeighborsBase
from trivium.neighbors.classifying import VotingClassifier
from trivium.neighbors.neighborhoods import distances_of, filtered, flattened, sort_nearest_first, spread
from trivium.neighbors.regressors import AveragingRegressor
from trivium.neighbors.search import Search


class Question(NamedTuple):
    """The k nearest rows or, without k, all within each query's reach. A vote passes over rows of zero weight."""

    k: int | None
    for_vote: bool
    n_jobs: int | None


class Outline(NamedTuple):
    """What the client knows of a shard. `no_targets` has the type and the columns of its targets."""

    n_voters: int
    box: Box | None
    no_targets: np.ndarray | None


class Shard:
    """`model` has the columns and classes of all the data, where this is partition `number` and begins at `start`."""

    def __init__(
        self, model: NeighborsBase, class_weights: Doubles | None, batch: Batch, number: np.integer, start: int
    ) -> None:
        local = clone(model)
        copy_columns(model, local)
        X = local._checked(batch.X, reset=False)
        # Row numbers and class codes travel with every candidate, so they are as narrow as the data allows.
        self._number, self._start = number, np.int32(start) if model.n_samples_fit_ < 2**31 else np.int64(start)
        self._targets, self._weights = _targets(model, batch), batch.weights()
        if class_weights is not None:
            self._weights = class_weights[self._targets] * (1.0 if self._weights is None else self._weights)
        local._fit_search(X)
        self._all: Search = local._search
        self._voters: Search | None = self._all
        if self._weights is not None and not self._weights.all():
            among = np.flatnonzero(self._weights)
            self._voters = local._new_search(X, self._all.measure, among) if len(among) else None
        self.outline = Outline(
            self._voters.size if self._voters else 0,
            Box.around(X, self._all.measure.kernel),
            None if self._targets is None else self._targets[:0].copy(),
        )
        self._bytes = 2 * sizeof(X) + 16 * batch.n_rows

    def __sizeof__(self) -> int:
        """About what an index takes. By this the scheduler sends the queries to the shard, and not the other way."""
        return self._bytes

    def search(self, queries: Queries, question: Question) -> Candidates:
        search = self._voters if question.for_vote else self._all
        if search is None or not queries.X.shape[0]:
            runs = Runs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0, np.intp))
        else:
            runs = _search(search, queries, question)
        targets, weights = (
            values.take(runs.rows, axis=0) if question.for_vote and values is not None else None
            for values in (self._targets, self._weights)
        )
        if question.for_vote and question.k is not None:
            # This vote needs rows only to settle ties between shards, and the shards are in the order of their rows.
            rows = np.full(len(runs.rows), self._number)
        else:
            rows = np.add(runs.rows, self._start, dtype=self._start.dtype, casting="unsafe")
        counts = runs.counts.astype(np.int32 if question.k is None else np.min_scalar_type(question.k))
        return Candidates(queries.n_in_block, runs._replace(counts=counts, rows=rows), targets, weights)


def _targets(model: NeighborsBase, batch: Batch) -> np.ndarray | None:
    if isinstance(model, VotingClassifier):
        codes = encode_declared(check_target(model, batch.y, batch.n_rows), model.classes_)
        return codes.astype(np.min_scalar_type(len(model.classes_)))
    return model._checked_targets(batch.y, batch.n_rows) if isinstance(model, AveragingRegressor) else None


def _search(search: Search, queries: Queries, question: Question) -> Runs:
    X: Any = kernel_floats(queries.X) if isinstance(queries.X, np.ndarray) else queries.X
    places = np.arange(X.shape[0], dtype=np.int32) if queries.places is None else queries.places
    if question.k is None:
        balls = search.within(X, frozen(np.array(queries.reach)), None, question.n_jobs, with_distances=True)
        near = sort_nearest_first(balls, question.n_jobs)
    else:
        near = flattened(*search.nearest(X, min(question.k, search.size), None, question.n_jobs))
        if queries.reach is not None:
            near = filtered(near, distances_of(near) <= spread(queries.reach, near.offsets))
    return Runs(places, np.diff(near.offsets), distances_of(near), near.indices)
