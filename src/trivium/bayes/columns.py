"""Tables whose cells need not be numbers, read a column at a time."""

import datetime
import decimal
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from trivium._inputs.arrays import Floats, require_finite
from trivium._inputs.factorize import Codes, factorize, factorize_series, holds_text
from trivium._inputs.features import check_columns, check_features, frame_numbers
from trivium._inputs.masks import EXACT_INTEGERS, unmasked
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks

#: A cell's meaning. Equal numbers are one value whatever their type, a date is its seconds since 1970,
#: and anything else, such as an interval, is its text.
Value = str | int | float

_BLOCK = 1 << 13


class Encoded(NamedTuple):
    """A column as `values[codes]`. The values are distinct, and the first is None, for the gaps."""

    values: list[Any]
    codes: Codes


@dataclass(frozen=True)
class Column:
    """`key` is the column's label in a data frame, and otherwise its position."""

    key: Any
    cells: np.ndarray | Encoded
    declared_categorical: bool = False

    def encoded(self) -> Encoded:
        return self.cells if isinstance(self.cells, Encoded) else _encode(self.key, *factorize(self.cells))

    def numbers(self) -> np.ndarray:
        """The cells in some numeric dtype, with NaN for a gap."""
        if isinstance(self.cells, Encoded):
            values, codes = self.cells
            if (is_text := np.array([isinstance(value, str) for value in values])).any():
                row = int(is_text[codes].argmax())
                raise ValueError(f"Column {self.key!r} must hold numbers, but row {row} holds {values[codes[row]]!r}")
            return np.array(values, np.float64).take(codes)
        return self.cells

    def take(self, rows: np.ndarray) -> Column:
        if not isinstance(self.cells, Encoded):
            return Column(self.key, self.cells[rows], self.declared_categorical)
        used, codes = np.unique(np.append(0, self.cells.codes[rows]), return_inverse=True)
        values = [self.cells.values[code] for code in used.tolist()]
        return Column(self.key, Encoded(values, codes[1:].astype(np.int32)), self.declared_categorical)


def check_table(estimator: Any, X: Any, *, reset: bool, accept_sparse: bool = False) -> Any:
    """X as a 2-d array of any dtype, a CSR array or a narwhals frame. `reset` records its columns."""
    X = unmasked(X)
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biufOU":
        check_columns(estimator, X, X.shape[1], reset=reset)
        return X
    if sparse.issparse(X):
        return check_features(estimator, X, reset=reset, accept_sparse=accept_sparse, as_counts=True)  # keeps int64
    if isinstance(frame := nw.from_native(X, eager_only=True, pass_through=True), nw.DataFrame):
        if 0 in frame.shape:
            raise ValueError(f"Found a table of shape {frame.shape}, but at least 1 sample and 1 feature are required.")
        check_columns(estimator, X, frame.shape[1], reset=reset)
        return frame
    if isinstance(X, list | tuple):
        array = np.asarray(X)
        # Numbers beside text must stay numbers, and large integers beside floats must stay distinct.
        X = np.array(X, object) if array.dtype.kind in "US" or _may_be_rounded(array) else array
        return check_table(estimator, X, reset=reset)
    return validate_data(estimator, X, reset=reset, dtype=None, ensure_all_finite=False)


def _may_be_rounded(array: np.ndarray) -> bool:
    """Whether floats are too large to have held every integer. An infinity counts, and a gap does not."""
    if array.dtype.kind != "f" or not array.size:
        return False
    return max(float(np.fmax.reduce(array, None)), -float(np.fmin.reduce(array, None))) >= EXACT_INTEGERS


def exact_numbers(frame: nw.DataFrame[Any]) -> np.ndarray | None:
    """A frame of numbers as one array, unless that might change a value."""
    array = frame_numbers(frame.to_native(), booleans=False)
    return None if array is None or _may_be_rounded(array) else array


def split_columns(table: Any) -> list[Column]:
    """The columns of an array or a frame from `check_table`."""
    if isinstance(table, np.ndarray):
        if table.dtype.kind == "f":
            require_finite(table, allow_nan=True)
        return [Column(position, _array_cells(position, cells)) for position, cells in enumerate(table.T)]
    if len(table) <= _BLOCK and (array := exact_numbers(table)) is not None:  # reaching a series costs more than a copy
        return list(map(Column, table.columns, array.T, strict=True))
    return [
        Column(key, _series_cells(key, series), series.dtype in (nw.Categorical, nw.Enum))
        for key, series in zip(table.columns, table.iter_columns(), strict=True)
    ]


def number_matrix(columns: Sequence[Column]) -> Floats:
    """The columns' numbers side by side. A block at a time, since whole columns would each sweep all the memory."""
    cells = [column.numbers() for column in columns]
    matrix = np.empty((len(cells[0]), len(cells)))
    map_blocks(
        lambda start, stop: np.stack([own[start:stop] for own in cells], 1, matrix[start:stop]), len(matrix), _BLOCK
    )
    return frozen(matrix)


def _series_cells(key: Any, series: nw.Series[Any]) -> np.ndarray | Encoded:
    dtype = series.dtype
    if dtype.is_nested():
        raise TypeError(f"Column {key!r} holds {dtype}, but each argument must be a string or a number")
    if holds_text(series):
        return _encode(key, *factorize_series(series))
    if (dtype.is_integer() or dtype == nw.Boolean) and (gaps := series.null_count()):
        if dtype == nw.Boolean or (gaps < len(series) and max(-series.min(), series.max()) > EXACT_INTEGERS):
            return _encode(key, *factorize_series(series))
        series = series.cast(nw.Float64)
    cells = series.to_numpy()
    if cells.dtype.kind == "f" and np.isinf(cells).any():
        raise _infinity(key, np.isinf(cells))
    return _array_cells(key, cells)


def _array_cells(key: Any, cells: np.ndarray) -> np.ndarray | Encoded:
    if cells.dtype.kind in "mM":
        return _seconds(cells)
    if cells.dtype.kind in "biuf":
        return cells
    try:
        distinct = factorize(cells)
    except TypeError as error:
        raise TypeError(f"Column {key!r} holds an {error}, but each argument must be a string or a number") from None
    return _encode(key, *distinct)


def _encode(key: Any, distinct: np.ndarray, codes: Codes) -> Encoded:
    code_of: dict[Value | None, int] = {None: 0}
    new_codes = [
        code_of.setdefault(cell if type(cell) is str else _meaning(cell), len(code_of)) for cell in distinct.tolist()
    ]
    if new_codes != list(range(len(new_codes))):
        codes = np.array(new_codes, np.int32).take(codes)
    if infinite := [code_of[value] for value in (math.inf, -math.inf) if value in code_of]:
        raise _infinity(key, np.isin(codes, infinite))
    return Encoded(list(code_of), codes)


def is_gap(cell: Any) -> bool:
    if cell is None or cell is np.ma.masked or type(cell).__name__ == "NAType":
        return True
    return (cell != cell) is True or (cell != cell) is np.True_


def _meaning(cell: Any) -> Value | None:
    if is_gap(cell):
        return None
    match cell:
        case bool() | np.bool_():
            return bool(cell)
        case datetime.datetime() if cell.tzinfo:
            return _meaning(cell.timestamp())
        case datetime.date() | np.datetime64():
            return _meaning(_seconds(np.datetime64(cell)))
        case datetime.timedelta() | np.timedelta64():
            return _meaning(_seconds(np.timedelta64(cell)))
        case numbers.Integral():
            return int(cell)
        case numbers.Real() | decimal.Decimal():
            number: Any = cell
            return int(number) if float(number).is_integer() else float(number)
        case bytes():
            return cell.decode(errors="backslashreplace")
    return str(cell)


def _seconds(times: Any) -> Any:
    return (times - np.datetime64(0, "s") if times.dtype.kind == "M" else times) / np.timedelta64(1, "s")


def _infinity(key: Any, where: np.ndarray) -> ValueError:
    return ValueError(f"Input X contains infinity at row {where.argmax()}, column {key!r}: values must be finite")
