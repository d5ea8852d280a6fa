"""An exercise's data from a table."""

import warnings
from collections.abc import Sequence
from typing import Any

import polars as pl

from trivium.tables.names import find_column
from trivium.tables.wording import counted, listed, quoted


def features_and_labels(
    table: pl.DataFrame, *, target: str | None, columns: Sequence[str] | None = None, numeric: bool = True
) -> tuple[pl.DataFrame, Any]:
    """X and y. Columns go by name or by position from 1, and the features are by default all but the target.

    An empty column is never a default. Rows without a label are left out with a warning, as are rows with a gap in
    a `numeric` exercise.
    """
    filled = [column.name for column in table if column.count()] or table.columns
    label = [] if target is None else [find_column(filled if target == "last" else table.columns, target)]
    names = [name for name in filled if name not in label]
    if columns is not None:
        names = list(dict.fromkeys(find_column(table.columns, name) for name in columns))
    if not names or set(label) & set(names):
        raise ValueError("the features must be one or more columns other than the target")
    words = [name for name in names if not (table[name].dtype.is_numeric() or table[name].dtype == pl.Boolean)]
    if numeric and words:
        others = [name for name in names if name not in words]
        hint = " If it has the labels, name it with --target."
        hint += f" Or choose from {listed(others, 20)} with --columns." if others else ""
        raise ValueError(f"this exercise needs numbers, but column {quoted(words[0])} does not hold them.{hint}")

    complete = pl.Series([True] * table.height)
    for name in label + names * numeric:
        complete &= table[name].is_not_null()
    if not complete.any():
        raise ValueError("every row has a gap. Choose other columns with --target or --columns.")
    if gaps := table.height - int(complete.sum()):
        warnings.warn(f"left out {counted(gaps, 'row')} with a gap, and numbered the rest from 1", stacklevel=2)
    table = table.filter(complete)
    return pl.DataFrame([table[name] for name in names]), _labels(table[label[0]]) if label else None


def _labels(column: pl.Series) -> Any:
    if column.dtype.is_float() and (column != column.round()).any():
        raise ValueError(f"column {quoted(column.name)} holds fractions, not classes. Name the labels with --target.")
    return (column if column.dtype.is_numeric() else column.cast(pl.String)).to_numpy()
