"""Naive Bayes on rows that come in batches: the plan and the model that `fit` would make of them all."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from trivium._inputs.arrays import Doubles, Integers
from trivium._inputs.batches import Batch, Batches, take_census
from trivium._inputs.labels import Codes
from trivium._inputs.parameters import check_parameters, fitting
from trivium._runtime.compile import frozen
from trivium.bayes.base import NaiveBayes
from trivium.bayes.columns import Column, Encoded, check_table, split_columns
from trivium.bayes.counts import Counts, Rows
from trivium.bayes.mixed import MixedNB
from trivium.bayes.plan import SAMPLE_ROWS, Plan, choose_plan, sample_positions


class _Sample(NamedTuple):
    columns: list[Column]
    labels: Codes
    weights: Doubles | None


@fitting
def fit_bayes_batches(model: NaiveBayes, batches: Batches) -> NaiveBayes:
    counter = clone(model)
    if isinstance(model, MixedNB):
        counter.set_params(kinds=plan_batches(model, batches))
    return model._derive(batches.reduce(partial(_count, counter), _merge_counts))


def _count(model: NaiveBayes, batch: Batch) -> Counts:
    return model._count(*batch) if batch.n_rows else Counts()


def _merge_counts(*parts: Counts) -> Counts:
    return reduce(Counts.merge, parts)


def plan_batches(model: MixedNB, batches: Batches) -> Plan:
    """Two passes: one to count the rows, and one to fetch the sample. Give the result as `kinds`."""
    check_parameters(model)
    census = take_census(model, batches)
    picks: list[Integers | None] = [None] * len(census.rows)
    if census.rows.sum() > SAMPLE_ROWS:
        starts = np.r_[0, census.weighty.sum(axis=1).cumsum()]
        positions = sample_positions(int(starts[-1]), model.random_state)
        shares = np.split(positions, positions.searchsorted(starts[1:-1]))
        picks = [share - start for share, start in zip(shares, starts[:-1], strict=True)]
    samples = list(filter(None, batches.each(partial(_sample, clone(model), census.classes), picks)))

    first, *others = ([column.key for column in sample.columns] for sample in samples)
    if different := next((keys for keys in others if keys != first), None):
        raise ValueError(f"Every batch must have the same columns, but one has {first} and another {different}")
    columns = [_joined(parts) for parts in zip(*(sample.columns for sample in samples), strict=True)]
    labels = frozen(np.concatenate([sample.labels for sample in samples]))
    given = [sample.weights for sample in samples if sample.weights is not None]
    rows = Rows(labels, frozen(np.concatenate(given)) if given else None, len(census.classes))
    return choose_plan(columns, rows, model.kinds or {}, model.random_state)


def _sample(model: MixedNB, classes: np.ndarray, batch: Batch, picks: Integers | None) -> _Sample | None:
    """`picks` counts among the rows that have weight; None takes all rows."""
    if not batch.n_rows:
        return None
    columns = split_columns(check_table(clone(model), batch.X, reset=True))
    (labels, weights, _), _ = model._rows(batch.y, batch.sample_weight, classes, batch.n_rows)
    if picks is None:
        return _Sample(columns, labels, weights)
    if weights is not None:
        picks = np.flatnonzero(weights)[picks]
        weights = weights[picks]
    return _Sample([_taken(column, picks) for column in columns], labels[picks], weights)


def _taken(column: Column, rows: Integers) -> Column:
    """A column's kind depends on the types of all its values, so one of each type stays, though no row holds it."""
    taken = column.take(rows)
    if isinstance(column.cells, Encoded) and isinstance(taken.cells, Encoded):
        held = set(map(type, taken.cells.values))
        taken.cells.values.extend({type(v): v for v in column.cells.values if type(v) not in held}.values())
    return taken


def _joined(parts: Sequence[Column]) -> Column:
    key, categorical = parts[0].key, any(part.declared_categorical for part in parts)
    arrays = [part.cells for part in parts if isinstance(part.cells, np.ndarray)]
    if len(arrays) == len(parts):
        return Column(key, np.concatenate(arrays), categorical)
    code_of: dict[Any, int] = {None: 0}
    codes = [
        np.array([code_of.setdefault(value, len(code_of)) for value in values], np.int32).take(own)
        for values, own in (
            part.encoded() for part in parts if not isinstance(part.cells, np.ndarray) or part.cells.size
        )
    ]
    return Column(key, Encoded(list(code_of), np.concatenate(codes)), categorical)
