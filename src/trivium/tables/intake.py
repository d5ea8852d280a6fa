"""A `TableClassifier`'s X and y as typed columns, whether they come from a file, a frame or an array."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from trivium.tables.columns import CELL_KINDS, Column, Kind
from trivium.tables.frames import as_frame, as_labels, frame_type, is_frame
from trivium.tables.names import find_column, match_names
from trivium.tables.reading import Table, parse_cells
from trivium.tables.schema import Schema
from trivium.tables.target import require_one_spelling
from trivium.tables.wording import counted, listed, quoted

_ADVICE = "Make it a gap, or give the column another kind"


@dataclass(frozen=True)
class Intake:
    """`where` names a row as the user would look for it."""

    frame: pl.DataFrame
    labels: pl.Series
    where: Callable[[int], str]
    has_names: bool = True


def training_rows(X: Any, y: Any, kinds: Mapping[Any, Kind]) -> tuple[Intake, Schema, dict[str, Kind]]:
    """The rows, the way to read later ones, and `kinds` by the columns' exact names."""
    frame, where = _frame(X)
    named = {find_column(frame.columns, column): kind for column, kind in kinds.items()}
    if isinstance(X, Table):
        schema = X.schema
    else:
        types = {c.name: frame_type(c, CELL_KINDS[named[c.name]] if c.name in named else None) for c in frame}
        schema, frame = Schema(types), parse_cells(frame, types, where, _ADVICE)
    labels = _labels(frame, y)
    if _is_column(y):
        frame = frame.drop(pl.selectors.by_name(labels.name))
        if isinstance(X, Table):
            require_one_spelling(labels, X.grid.cells[labels.name])
        if named.get(labels.name) == "ignore":
            raise ValueError(f"the target {quoted(labels.name)} cannot be ignored")
        if not frame.width:
            raise ValueError(f"the table has no column but the target, {quoted(labels.name)}")
    elif labels.name in frame.columns:
        raise ValueError(f"the target {quoted(labels.name)} is also a column of X. Drop it, or pass its name as y")
    table = Intake(frame, labels, where, isinstance(X, Table) or is_frame(X))
    return table, replace(schema, target=labels.name or None), named


def later_rows(X: Any, y: Any, schema: Schema, columns: Sequence[Column], *, by_name: bool) -> Intake:
    """The columns that a model uses, read as in training. Others may come and go."""
    frame, where = _frame(X)
    labels = pl.Series() if y is None else _labels(frame, y)
    if not (by_name and (isinstance(X, Table) or is_frame(X))):
        if _is_column(y):
            frame = frame.drop(pl.selectors.by_name(labels.name))
        if frame.width != len(columns):
            raise ValueError(
                f"X has {frame.width} features, but TableClassifier is expecting {len(columns)} features as input."
            )
        frame = frame.rename(dict(zip(frame.columns, (column.name for column in columns), strict=True)))
    used = [column.name for column in columns if column.kind != "ignore"]
    found = match_names(used, frame.columns)
    if absent := [name for name in used if name not in found]:
        raise ValueError(
            f"the model needs {counted(len(absent), 'column')} that the table lacks: {listed(absent)}. "
            f"The table has {listed(frame.columns)}"
        )
    frame = pl.DataFrame([frame[found[name]].alias(name) for name in used])
    return Intake(frame if isinstance(X, Table) else parse_cells(frame, schema.types, where, _ADVICE), labels, where)


def _frame(X: Any) -> tuple[pl.DataFrame, Callable[[int], str]]:
    return (X.frame, X.grid.where) if isinstance(X, Table) else (as_frame(X), "row {}".format)


def _is_column(y: Any) -> bool:
    return isinstance(y, str | int)


def _labels(frame: pl.DataFrame, y: Any) -> pl.Series:
    labels = frame[find_column(frame.columns, y)] if _is_column(y) else as_labels(y)
    if len(labels) != len(frame):
        raise ValueError(f"Found input variables with inconsistent numbers of samples: [{len(frame)}, {len(labels)}]")
    return labels
