"""A neighbour model whose index is in shards on the workers, and the tasks that search it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from dask.task_spec import TaskRef
from distributed import Future
from sklearn.base import clone

from trivium._inputs.arrays import Doubles, require_finite
from trivium._inputs.batches import Batch, copy_columns, require_rows, take_census
from trivium._inputs.parameters import check_parameters
from trivium._inputs.weights import balancing_weights
from trivium.distributed.batches import ClusterBatches
from trivium.distributed.candidates import Candidates, merge
from trivium.distributed.graph import Graph, row_chunks
from trivium.distributed.routing import Queries, assign_homes, at_home, in_reach, lie_apart, limit_reach
from trivium.distributed.shard import Outline, Question, Shard
from trivium.neighbors.base import NeighborsBase
from trivium.neighbors.classifiers import RadiusNeighborsClassifier
from trivium.neighbors.classifying import VotingClassifier
from trivium.neighbors.regressors import AveragingRegressor
from trivium.neighbors.voters import Voters

_NEIGHBORS_AT_ONCE = 1 << 21
_USUAL_BALL = 32  # rows inside a radius, for want of knowing


class ShardedNeighbors:
    """What `fit` makes of a neighbour estimator. Give it to `predict` or `kneighbors`.

    The shards stay on the workers while this object, or a lazy result of it, exists. It cannot outlive its client.

    Attributes
    ----------
    n_samples_fit_, n_features_in_, n_shards_ : int
    classes_ : ndarray
        Only for a classifier.
    feature_names_in_ : ndarray of str
        Only if X had column names.
    """

    def __init__(self, model: NeighborsBase, shards: Sequence[Future], outlines: Sequence[Outline]) -> None:
        self._model, self._shards = model, shards
        self._n_voters = sum(outline.n_voters for outline in outlines)
        boxes = [outline.box for outline in outlines if outline.box]
        self._boxes = boxes if len(boxes) == len(shards) and lie_apart(boxes) else None
        self.n_shards_, self.n_samples_fit_ = len(shards), model.n_samples_fit_
        copy_columns(model, self)
        if isinstance(model, VotingClassifier):
            self.classes_ = model.classes_

    def __repr__(self) -> str:
        return f"<{self._model!r} on {self.n_samples_fit_:,} rows in {self.n_shards_} shards>"

    def _question(self, k: int | None, *, for_vote: bool) -> Question:
        n_rows = self._n_voters if for_vote else self.n_samples_fit_
        if k is not None and k > n_rows:
            raise ValueError(
                f"Expected n_neighbors <= n_samples_fit, but n_neighbors = {k}, n_samples_fit = {n_rows}"
                + ("" if n_rows == self.n_samples_fit_ else " (rows of zero weight do not count)")
            )
        return Question(k, for_vote, self._model.n_jobs)

    def _answer(
        self, graph: Graph, X: Any, question: Question, finish: Callable[[Candidates], Any]
    ) -> list[list[TaskRef]]:
        """For each partition of X, the tasks that give `finish(candidates)` for its consecutive blocks."""
        answers: list[list[TaskRef]] = []
        for at, (rows, n_rows) in enumerate(zip(graph.partitions(X), row_chunks(X), strict=True)):
            whole = graph.add(_read_queries, self._model, rows, question, self._boxes is not None, partition=at)
            starts = _block_starts(n_rows, question.k)
            answers.append([])
            for start in starts:
                block = graph.add(_block, whole, slice(start, start + starts.step)) if len(starts) > 1 else whole
                found = self._find(graph, block, question)
                answers[-1].append(graph.add(_conclude, finish, question.k, *found, partition=at, first_row=start))
        return answers

    def _find(self, graph: Graph, queries: TaskRef, question: Question) -> Sequence[TaskRef]:
        """A few tasks whose `Candidates`, once merged, are the queries' neighbours.

        Where the shards lie apart, each query first visits its home shard. What it finds there limits its reach,
        and it then visits only the shards in reach. A radius is the reach from the start.
        """

        def ask(sent: Sequence[TaskRef]) -> list[TaskRef]:
            return [graph.add(Shard.search, *pair, question) for pair in zip(self._shards, sent, strict=True)]

        boxes, merge_best, found = self._boxes, partial(merge, question.k), []
        if boxes is None:
            return graph.thin(merge_best, ask([queries] * self.n_shards_))
        if question.k is not None:
            queries = graph.add(assign_homes, queries, boxes)
            found = [graph.reduce(merge_best, ask([graph.add(at_home, queries, at) for at in range(len(boxes))]))]
            queries = graph.add(limit_reach, queries, *found, question.k)
        found += ask([graph.add(in_reach, queries, at, box) for at, box in enumerate(boxes)])
        return graph.thin(merge_best, found)


def _block_starts(n_rows: Any, k: int | None) -> range:
    """Every shard reports k rows for each query, so a partition that is known to be long is searched in blocks.

    They are equal and no more than needed: the more queries a tree gets at once, the less it takes for each.
    """
    most = 1 + _NEIGHBORS_AT_ONCE // (k or _USUAL_BALL)
    return range(0, n_rows, math.ceil(n_rows / math.ceil(n_rows / most))) if n_rows > most else range(1)


def _read_queries(model: Any, X: Any, question: Question, dense: bool) -> Queries:
    if not X.shape[0]:
        return Queries(np.empty((0, model.n_features_in_)), 0, np.empty(0))
    X = model._checked(X, reset=False)
    require_finite(X, allow_nan=model.metric == "nan_euclidean")
    reach = model._radii(X.shape[0]) if question.k is None else None
    return Queries(X.toarray() if dense and not isinstance(X, np.ndarray) else X, X.shape[0], reach)


def _block(queries: Queries, rows: slice) -> Queries:
    X = queries.X[rows]
    return Queries(X, X.shape[0], None if queries.reach is None else queries.reach[rows])


def _conclude(finish: Callable[[Candidates], Any], k: int | None, *parts: Candidates) -> Any:
    """One task, since the merged candidates are many times the size of the answers and should not travel."""
    return finish(merge(k, *parts))


def fit_shards(estimator: NeighborsBase, batches: ClusterBatches, *, has_weights: bool) -> ShardedNeighbors:
    """Index each partition that has rows. The client keeps a copy of the estimator that knows all but the rows."""
    check_parameters(estimator)
    if estimator.metric == "precomputed":
        raise ValueError("metric='precomputed' is not supported on a cluster: its rows cannot be searched in shards.")
    if has_weights and not isinstance(estimator, Voters):
        raise TypeError(f"{type(estimator).__name__} takes no sample_weight.")
    batches = batches.persist()
    sizes = batches.each(_count_rows)
    require_rows(estimator, sum(sizes))
    filled = np.flatnonzero(sizes).tolist()
    model = batches.through(_with_columns, clone(estimator), [(filled[0], None)])
    model.n_samples_fit_ = sum(sizes)
    per_class = _learn_classes(model, batches) if isinstance(model, VotingClassifier) else None

    numbers = list(np.arange(len(sizes), dtype=np.min_scalar_type(len(sizes))))
    shards = batches.start(partial(_build_shard, model, per_class), numbers, np.r_[0, np.cumsum(sizes)[:-1]].tolist())
    shards = [shards[at] for at in filled]
    outlines = ClusterBatches(shards[0].client, lambda _: shards).each(_outline)
    if not any(outline.n_voters for outline in outlines):
        raise ValueError("Every training row has a weight of zero")
    if isinstance(model, AveragingRegressor):
        model._targets = np.concatenate([outline.no_targets for outline in outlines])
    return ShardedNeighbors(model, shards, outlines)


def _count_rows(batch: Batch) -> int:
    return batch.n_rows


def _with_columns(batch: Batch, estimator: NeighborsBase, _: None) -> NeighborsBase:
    model = clone(estimator)
    model._checked(batch.X, reset=True)
    if isinstance(model, VotingClassifier) and np.ndim(batch.y) == 2 and batch.y.shape[1] > 1:
        raise ValueError(f"On a cluster a classifier takes one column of labels, but y has {batch.y.shape[1]}.")
    return model


def _learn_classes(model: VotingClassifier, batches: ClusterBatches) -> Doubles | None:
    """Fit the model's labels as if each class were one row with the weight of all. Returns the class weights."""
    census = take_census(model, batches)
    classes = census.classes
    model._set_labels([(classes, np.arange(len(classes), dtype=np.int32))])
    weights = None
    if model.class_weight in ("balanced", ["balanced"]):
        weights = balancing_weights(census.weighty.sum(axis=0))
    elif (given := model._fitted_row_weights(None)) is not None:
        weights = given[0]
    if isinstance(model, RadiusNeighborsClassifier):
        model._row_weights = census.weights.sum(axis=0, keepdims=True) * (1.0 if weights is None else weights)
        model.outlier_label_ = None if model.outlier_label is None else model._outlier_labels()
    return weights


def _build_shard(
    model: NeighborsBase, per_class: Doubles | None, batch: Batch, number: np.integer, start: int
) -> Shard | None:
    return Shard(model, per_class, batch, number, start) if batch.n_rows else None


def _outline(shard: Shard) -> Outline:
    return shard.outline
