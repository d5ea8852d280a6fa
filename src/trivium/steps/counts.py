"""Exercises on naive Bayes."""

import contextlib
from collections.abc import Sequence
from typing import Any

import narwhals
import numpy as np
import polars as pl

from trivium._inputs.masks import unmasked
from trivium.bayes.mixed import MixedNB
from trivium.steps.inputs import given_or
from trivium.tables.names import find_column
from trivium.trace.lesson import Lesson

FIFTEEN_ROWS = (
    {"X1": [1] * 5 + [2] * 5 + [3] * 5, "X2": list("SMMSSSMMLLLMMLL")},
    [-1, -1, 1, 1, -1, -1, -1, 1, 1, 1, 1, 1, 1, 1, -1],
)

_MOST_CODES = 10


def bayes(
    X: Any = None,
    y: Any = None,
    *,
    query: Sequence[Any] | None = None,
    alpha: float | None = None,
    normal: Sequence[str] | None = None,
) -> Lesson:
    """One prediction in fractions, with the prior and the likelihoods smoothed alike.

    Parameters
    ----------
    X, y : table and labels, optional
    query : sequence
        A value for each column. Numbers may be given as text, and None or "" is a gap.
    alpha : float, optional
        The smoothing λ; by default 1. The book's example is worked with 0 as well.
    normal : sequence of str, optional
        The columns that have a normal density, by name or by position from 1; the rest hold categories. By default,
        those with a fraction in them or more than 10 different numbers.

    Examples
    --------
    >>> [round(43 * posterior, 9) for posterior in bayes(alpha=1).parts[0].posteriors]
    [28.0, 15.0]
    """
    alphas = [alpha] if alpha is not None else [0, 1] if X is None else [1]
    query = (2, "S") if X is None and query is None else query
    X, y = given_or(X, y, FIFTEEN_ROWS)
    table = _frame(X)
    if query is None or len(query) != table.width:
        raise ValueError(f"the query needs a value for each of these {table.width} columns: {table.columns}")
    if normal is None:
        measured = [column.name for column in table if _is_measurement(column)]
    else:
        measured = [find_column(table.columns, name) for name in normal]
    kinds = {name: "gaussian" if name in measured else "categorical" for name in table.columns}
    row = {column.name: _read_as(column, value) for column, value in zip(table, query, strict=True)}
    return Lesson(tuple(MixedNB(kinds=kinds, alpha=a, prior_alpha=a).fit(table, y).explain(row) for a in alphas))


def _frame(X: Any) -> pl.DataFrame:
    if isinstance(frame := narwhals.from_native(X, eager_only=True, pass_through=True), narwhals.DataFrame):
        # By way of lists, since pandas has no other way to Polars without PyArrow.
        X = {str(column.name): _cells(column) for column in frame.iter_columns()}
    if not isinstance(X := unmasked(X), dict):
        if np.array(X, object).ndim != 2:
            raise ValueError("X must be a table, with the same number of values in each row")
        X = {f"X{at}": list(column) for at, column in enumerate(zip(*X, strict=True), 1)}
    return pl.DataFrame(X, strict=False)


def _cells(column: narwhals.Series[Any]) -> list[Any]:
    return [None if gap else cell for cell, gap in zip(column.to_list(), column.is_null().to_list(), strict=True)]


def _is_measurement(column: pl.Series) -> bool:
    if not column.dtype.is_numeric():
        return False
    values = column.cast(pl.Float64).drop_nans().drop_nulls()
    return values.n_unique() > _MOST_CODES or bool((values != values.round()).any())


def _read_as(column: pl.Series, value: Any) -> Any:
    """Text from a command line, as the kind of value that the column holds."""
    if not isinstance(value, str):
        return value
    if not value:
        return None
    if column.dtype.is_numeric():
        with contextlib.suppress(ValueError):
            return int(number) if (number := float(value)).is_integer() and column.dtype.is_integer() else number
        raise ValueError(f"the query gives {value!r} for {column.name!r}, which is a column of numbers")
    if column.dtype == pl.String:
        return value
    return next((seen for seen in column.unique() if str(seen).lower() == value.lower()), value)
