"""A primal fit over batches of rows. The perceptron is sequential, so the planes go to each batch in turn."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone

from trivium._inputs.arrays import Integers, kernel_floats, require_finite
from trivium._inputs.batches import Batch, Batches, Census, copy_columns, take_census
from trivium._inputs.features import check_features
from trivium._inputs.labels import Codes, check_target, encode_declared
from trivium._inputs.parameters import fitting
from trivium.perceptron.base import require_two_classes
from trivium.perceptron.decimals import MOST_VALUES
from trivium.perceptron.epochs import Orders, run_epochs, warn_if_cut_short
from trivium.perceptron.learners import StochasticLearner
from trivium.perceptron.planes import Block, Planes, UpdateRule, advance
from trivium.perceptron.preparation import classes_with_weight, starting_planes, update_rule
from trivium.perceptron.primal import Perceptron

_NEED_ALL_ROWS = [("early_stopping", True), ("keep", "best"), ("update", "batch"), ("trace", True)]

#: Batches are unlike if more than this share of a class's rows would have to move to spread it evenly.
_MOST_SKEW = 0.1


@fitting
def fit_batches(model: Perceptron, batches: Batches, *, most_stops: int = 0) -> Perceptron:
    """`model.fit` on all the rows. Without `shuffle` the result is the same; with it, batches and their rows shuffle.

    A run of rows of one class teaches little. So where the batches differ in their classes, a shuffled epoch goes
    round them several times, taking a share of each, as long as that makes no more than `most_stops` visits.
    """
    for name, refused in _NEED_ALL_ROWS:
        if getattr(model, name) == refused:
            raise ValueError(f"{name}={refused!r} needs all the rows at once, so it is not supported over batches.")
    census = take_census(model, batches)
    counts = census.weighty.sum(axis=0)
    classes, new_codes = classes_with_weight(census.classes, counts)
    require_two_classes(classes)
    coef, intercept = model._warm_weights(classes, None, None)
    model.classes_ = classes

    first = int(census.rows.any(axis=1).argmax())
    reader = batches.through(_with_columns, clone(model), [(first, None)])
    copy_columns(reader, model)
    blocks = batches.map(partial(_as_block, reader, census.classes, new_codes))
    outlines, sizes = zip(*filter(None, blocks.each(_outline)), strict=True)
    rowless = Block(_stacked(outlines), np.empty(0, np.int32))
    rule = update_rule(model, rowless, counts[counts > 0])
    if model._wants_exact(rule) and sum(sizes) <= MOST_VALUES:
        return _fit_whole(model, blocks, coef, intercept)

    start = starting_planes(rowless.X, rule, coef, intercept)
    n_rows = int(census.weighty.sum())
    epochs = _Epochs(np.broadcast_to(0, n_rows), model._orders(0, None).seed)
    learner = _TravellingLearner(start, rule, rowless, blocks, _tour(census, epochs.seed, most_stops), model.n_jobs)
    patience = model._patience(learner, n_rows, None)
    outcome = run_epochs(
        learner, epochs, model.max_iter, patience, penalised=rule.penalised, verbose=bool(model.verbose)
    )
    model._finish(start, learner, outcome, rowless, epochs)
    if model.tol is not None:
        warn_if_cut_short(outcome, model.max_iter)
    return model


def _fit_whole(model: Perceptron, blocks: Batches, coef: Any, intercept: Any) -> Perceptron:
    """Work in whole numbers needs one unit for all the rows, and is done only on a table small enough to fetch."""
    tables, codes, weights = zip(*filter(None, blocks.each(_itself)), strict=True)
    sample_weight = None if weights[0] is None else np.concatenate(weights)
    whole = clone(model).fit(_stacked(tables), model.classes_[np.concatenate(codes)], coef, intercept, sample_weight)
    model.__dict__.update(vars(whole))
    return model


def _itself(block: Block | None) -> Block | None:
    return block


def _stacked(tables: tuple[Any, ...]) -> Any:
    return sparse.vstack(tables, "csr") if any(map(sparse.issparse, tables)) else np.concatenate(tables)


def _with_columns(batch: Batch, model: Perceptron, _: None) -> Perceptron:
    reader = clone(model)
    check_features(reader, batch.X, reset=True, accept_sparse=True)
    reader.coef_ = None  # columns are checked only against a model that counts as fitted
    return reader


def _as_block(reader: Perceptron, labels: np.ndarray, new_codes: Codes, batch: Batch) -> Block | None:
    if not batch.n_rows:
        return None
    X, weights = check_features(reader, batch.X, reset=False, accept_sparse=True), batch.weights()
    if weights is not None and not weights.all():
        require_finite(X)  # the kernel sees only the rows that it visits
    return Block(X, new_codes[encode_declared(check_target(reader, batch.y, batch.n_rows), labels)], weights)


def _outline(block: Block | None) -> tuple[Any, int] | None:
    """The block's X without its rows, and the number of values that it stores."""
    return None if block is None else (block.X[:0].copy(), block.X.size)


class _Epochs(Orders):
    """Gives each epoch's number in place of its rows, which only the batches know. `rows` has just their count."""

    def of(self, first_epoch: int, n_epochs: int) -> Integers:
        return np.arange(first_epoch, first_epoch + n_epochs)[:, None]


class _Stop(NamedTuple):
    """One visit to a batch: which of its rows, and the seed that shuffles them."""

    rows: slice
    seed: int | None


class _Tour(NamedTuple):
    """An epoch's way through the batches that have weight."""

    batches: Integers
    n_rounds: int
    seed: int | None

    def stops(self, epoch: int) -> list[tuple[int, _Stop]]:
        if self.seed is None:
            return [(batch, _Stop(slice(None), None)) for batch in self.batches.tolist()]
        generator = np.random.default_rng([self.seed, epoch])
        return [
            (batch, _Stop(slice(turn, None, self.n_rounds), int(generator.integers(2**63))))
            for turn in generator.permutation(self.n_rounds).tolist()
            for batch in generator.permutation(self.batches).tolist()
        ]


def _tour(census: Census, seed: int | None, most_stops: int) -> _Tour:
    counts = census.weighty[:, census.weighty.any(axis=0)]
    sizes = counts.sum(axis=1)
    # Each class counts alike, so that a rare one which is all in one batch is noticed.
    skew = np.abs(counts / counts.sum(axis=0) - (sizes / sizes.sum())[:, None]).sum(axis=0) / 2
    n_rounds = min(most_stops // np.count_nonzero(sizes), sizes.max()) if skew.mean() > _MOST_SKEW else 1
    return _Tour(np.flatnonzero(sizes), max(1, int(n_rounds)), seed)


class _TravellingLearner(StochasticLearner):
    def __init__(
        self, start: Planes, rule: UpdateRule, rowless: Block, blocks: Batches, tour: _Tour, n_jobs: int | None
    ) -> None:
        super().__init__(start, rule, rowless, exact=False, pocket=False, n_jobs=n_jobs)
        self._blocks, self._tour = blocks, tour

    def learn(self, orders: Integers, active: Integers) -> None:
        stops = [stop for epoch in orders[:, 0].tolist() for stop in self._tour.stops(epoch)]
        self.planes = self._blocks.through(partial(_visit, self.rule, active, self._n_jobs), self.planes, stops).copy()


def _visit(rule: UpdateRule, active: Integers, n_jobs: int | None, block: Block, planes: Planes, stop: _Stop) -> Planes:
    n_rows = len(block.codes)
    numbers = np.arange(*stop.rows.indices(n_rows)).astype(np.int32 if n_rows < 2**31 else np.int64)
    rows: Any = numbers if block.weights is None else numbers[block.weights[stop.rows] > 0]
    planes = planes.copy()
    if isinstance(block.X, np.ndarray):
        block = block._replace(X=kernel_floats(block.X))  # a copy from another process may not be aligned
    advance(planes, rule, block, Orders(rows, stop.seed).of(0, 1)[0], active=active, n_jobs=n_jobs)
    return planes
