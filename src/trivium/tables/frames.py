"""Whatever a caller hands over, as Polars."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils.validation import check_array, column_or_1d

from trivium._inputs.masks import unmasked
from trivium.tables import limits
from trivium.tables.cells import NUMBER_GAPS, STRING_GAPS, CellKind, CellType, as_strings, cleaned, native_kind
from trivium.tables.forking import require_polars_threads
from trivium.tables.names import require_usable
from trivium.tables.wording import listed


def is_frame(X: Any) -> bool:
    is_columns = isinstance(X, Mapping) and not sparse.issparse(X)
    return is_columns or nw.dependencies.is_into_dataframe(X) or isinstance(X, pl.LazyFrame)


def as_frame(X: Any) -> pl.DataFrame:
    """A frame, a dict of columns or a 2-d array, whose columns are then named x0, x1 and so on."""
    require_polars_threads()
    if not is_frame(X := unmasked(X)):
        rows = np.array(X, object) if isinstance(X, list) else X  # else one word would turn every number into text
        array = check_array(rows, dtype=None, ensure_all_finite=False)
        frame = pl.DataFrame([_series(f"x{at}", column) for at, column in enumerate(array.T)])
    elif nw.dependencies.is_pandas_dataframe(X):
        if X.columns.has_duplicates:
            raise ValueError(f"columns share a name: {listed(X.columns[X.columns.duplicated()])}")
        frame = pl.DataFrame([_pandas_column(str(name), column) for name, column in X.items()])
    else:
        frame = X.collect() if isinstance(X, pl.LazyFrame) else pl.DataFrame(X, strict=False)
    limits.require_at_most(frame.width, limits.COLUMNS, "columns")
    require_usable(frame.columns)
    if frame.is_empty():
        raise ValueError("the table is empty")
    return cleaned(frame)


def as_labels(y: Any) -> pl.Series:
    """Its name is empty unless the labels came with one."""
    if isinstance(y, pl.Series):
        return y
    if nw.dependencies.is_pandas_series(y):
        return _pandas_series("" if y.name is None else str(y.name), y)
    return _series("", column_or_1d(unmasked(y), warn=True))


def frame_type(column: pl.Series, wanted: CellKind | None) -> CellType:
    """A frame's dtypes are trusted, except that dates often stay behind as strings."""
    kind = wanted or native_kind(column)
    if column.dtype == pl.String and not wanted and column.str.contains(r"^\d{4}-\d\d-\d\d").all() and column.count():
        kind = "string" if len(CellType("date").parse(column)[1]) else "date"
    if kind != "string":
        return CellType(kind, NUMBER_GAPS)
    # What this frame keeps as a value is a value in later files too.
    is_words = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    kept = set(column.unique().cast(pl.String)).intersection(STRING_GAPS) if is_words else set()
    return CellType(kind, tuple(mark for mark in STRING_GAPS if mark not in kept))


def _pandas_column(name: str, column: Any) -> pl.Series:
    series = _pandas_series(name, column)
    return as_strings(series).cast(pl.Categorical) if column.dtype.name == "category" else series


def _pandas_series(name: str, column: Any) -> pl.Series:
    """Through NumPy, since Polars' own conversion needs PyArrow."""
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return _series(name, column.to_numpy())
    if column.dtype.name in ("str", "string"):  # one Python object for each value, not for each row
        codes, distinct = column.factorize()
        return pl.Series(name, [None, *distinct.tolist()], pl.String).gather(codes + 1)
    return _series(name, column.to_numpy(dtype=object, na_value=None))


def _series(name: str, values: np.ndarray) -> pl.Series:
    if values.dtype.kind in "Mm":
        return pl.Series(name, values.astype(f"{values.dtype.kind}8[us]"))
    if values.dtype.kind in "biuf":
        return pl.Series(name, values.astype(values.dtype.newbyteorder("="), copy=False))
    cells = [None if isinstance(cell, float) and cell != cell else cell for cell in values.tolist()]
    try:
        return pl.Series(name, cells)
    except TypeError, OverflowError, pl.exceptions.PolarsError:
        is_number = all(isinstance(cell, int | float | np.number | None) for cell in cells)
        return pl.Series(name, [cell if cell is None else float(cell) if is_number else str(cell) for cell in cells])
