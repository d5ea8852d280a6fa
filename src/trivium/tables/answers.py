"""A fitted `TableClassifier`'s answers for a table in batches. Each batch is answered where it is kept."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl

from trivium.tables.batched import BatchedTable
from trivium.tables.doubts import Doubts
from trivium.tables.grid import Grid
from trivium.tables.intake import Intake
from trivium.tables.names import distinct_names
from trivium.tables.outcomes import count_outcomes
from trivium.tables.progress import Progress
from trivium.tables.reading import Table
lazy from trivium.tables.classifier import TableClassifier

#: Makes a frame from a model, a batch's cells and rows, and those as the estimator takes them.
_Answer = Callable[["TableClassifier", Grid, Intake, Any], pl.DataFrame]


def predicted_rows(model: TableClassifier, table: BatchedTable, progress: Progress) -> Iterator[pl.DataFrame]:
    table = table.read_as({}, model.schema_.ignoring([model.schema_.target]))
    return _answers(_with_predictions, model, table, None, "Predicting", progress)


def counted_outcomes(
    model: TableClassifier, table: BatchedTable, target: str | int, progress: Progress
) -> Iterator[pl.DataFrame]:
    return _answers(_outcomes, model, table.read_as({}, model.schema_), target, "Scoring", progress)


def _answers(
    answer: _Answer, model: TableClassifier, table: BatchedTable, y: Any, doing: str, progress: Progress
) -> Iterator[pl.DataFrame]:
    doubts = Doubts()
    batches = table.grids.watched(doing, progress)
    for frame, more in filter(None, batches.stream(partial(_answer_batch, answer, model, table.parse, y))):
        doubts.add(more)
        yield frame
    doubts.warn()


def _answer_batch(
    answer: _Answer, model: TableClassifier, parse: Callable[[Grid], Table], y: Any, grid: Grid
) -> tuple[pl.DataFrame, Doubts] | None:
    if grid.cells.is_empty():
        return None
    rows = model._intake(parse(grid), y)
    features, doubts = model._reconciled(rows)
    return answer(model, grid, rows, model._predictor.inputs(features)), doubts


def _with_predictions(model: TableClassifier, grid: Grid, _: Intake, inputs: Any) -> pl.DataFrame:
    classes, estimator = pl.Series("prediction", model.classes_.tolist()), model._predictor.estimator
    if hasattr(model, "predict_proba"):
        shares = estimator.predict_proba(inputs)
        added = [classes.gather(shares.argmax(axis=1))]
        added += [pl.Series(f"probability_{label}", shares[:, at]) for at, label in enumerate(classes)]
    else:
        added = [classes.gather(estimator.predict(inputs))]
    names = distinct_names([*(column.name for column in added), *grid.cells.columns])[len(added) :]
    return grid.cells.rename(dict(zip(grid.cells.columns, names, strict=True))).hstack(added)


def _outcomes(model: TableClassifier, _: Grid, rows: Intake, inputs: Any) -> pl.DataFrame:
    return count_outcomes(rows, model._predictor.estimator.predict(inputs))
