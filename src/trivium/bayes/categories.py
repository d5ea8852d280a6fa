"""Columns of categories as the kernels want them, and their counting.

Small whole numbers index a table as they are. Any other values are first replaced by codes.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.bayes.category_kernels import count_cells, widen_ranges
from trivium.bayes.columns import Encoded, split_columns
from trivium.bayes.counts import Rows
from trivium.bayes.tally import Tallies, Tally

LARGEST_CODE = 2**52

_BLOCK_CELLS = 1 << 20
_SMALL_TABLE = 1 << 18
_MOST_DENSIFIED = 1 << 28


class Categories(NamedTuple):
    """Column j holds positions in `values[j]`; without `values`, the cells are numbers that stand for themselves."""

    cells: Any
    values: Sequence[list[Any]] | None = None

    @classmethod
    def of_columns(cls, columns: Sequence[Encoded]) -> "Categories":
        return cls(np.stack([column.codes for column in columns]).T, [column.values for column in columns])

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def coded(self) -> "Categories":
        if self.values is not None:
            return self
        if sparse.issparse(self.cells) and self.size > _MOST_DENSIFIED:
            raise ValueError(
                f"Sparse X of shape {self.shape} must hold small whole numbers: "
                f"other categories need it dense, which is done up to {_MOST_DENSIFIED:,} cells."
            )
        cells = self.cells.toarray() if sparse.issparse(self.cells) else self.cells
        return Categories.of_columns([column.encoded() for column in split_columns(cells)])

    def block(self, start: int, stop: int) -> np.ndarray:
        """Some rows, in C order and in a dtype that kernels know."""
        cells = self.cells[start:stop]
        cells = cells if isinstance(cells, np.ndarray) else cells.toarray()
        return frozen(np.ascontiguousarray(cells, _KERNEL_DTYPES.get(cells.dtype, np.float64)))


_KERNEL_DTYPES = {np.dtype(code): np.dtype(code) for code in "bBhHiIlLqQf"} | {np.dtype(bool): np.dtype(np.uint8)}


def lay_windows(lows: Any, spans: Any) -> np.ndarray:
    """A (low, high, shift) for each column."""
    lows, spans = np.asarray(lows, np.int64), np.asarray(spans, np.int64)
    return np.stack([lows, lows + spans, spans.cumsum() - spans - lows], axis=1)


def code_windows(values: Sequence[list[Any]]) -> np.ndarray:
    return lay_windows(np.zeros(len(values)), list(map(len, values)))


def count_categories(X: Categories, rows: Rows) -> Tallies:
    windows = code_windows(X.values) if X.values is not None else _number_windows(X, rows.n_classes)
    counts = None if windows is None else _count_in(windows, X, rows)
    if windows is None or counts is None:
        return count_categories(X.coded(), rows)
    return Tallies(
        tuple(
            Tally.of_seen(range(low, high) if X.values is None else X.values[at], counts[:, low + shift : high + shift])
            for at, (low, high, shift) in enumerate(windows.tolist())
        )
    )


def _number_windows(X: Categories, n_classes: int) -> np.ndarray | None:
    """Windows around each column's numbers, unless the table of counts would outgrow the data."""

    def ranges(start: int, stop: int) -> np.ndarray:
        block = X.block(start, stop)
        limits: Any = np.finfo(block.dtype) if block.dtype.kind == "f" else np.iinfo(block.dtype)
        lows, highs = (np.full(block.shape[1], end, block.dtype) for end in (limits.max, limits.min))
        widen_ranges(block, lows, highs)
        return np.array([lows, highs], np.float64)

    found = np.array(map_blocks(ranges, X.shape[0], max(_BLOCK_CELLS // X.shape[1], 64)))
    lows, highs = found[:, 0].min(axis=0), found[:, 1].max(axis=0)
    lows, highs = np.where(lows <= highs, [lows, highs], 0)  # a column of gaps has no range
    if max(-lows.min(), highs.max()) > LARGEST_CODE or (highs - lows + 1).sum() * n_classes > max(X.size, _SMALL_TABLE):
        return None
    return lay_windows(lows, highs - lows + 1)


def _count_in(windows: np.ndarray, X: Categories, rows: Rows) -> Doubles | None:
    """The weight of each class at each place; None if some number is not whole."""
    shape = rows.n_classes, int(windows[-1, 1] + windows[-1, 2])
    step = max(_BLOCK_CELLS // X.shape[1], 1)

    def count(start: int, stop: int) -> Doubles | None:
        counts = np.zeros(shape)
        for first in range(start, stop, step):
            last = min(first + step, stop)
            labels, weights, _ = rows.between(first, last)
            if not count_cells(X.block(first, last), labels, weights, frozen(windows), counts):
                return None
        return counts

    # Each task has a table of its own, so it takes enough rows to pay for one.
    parts: list[Any] = map_blocks(count, X.shape[0], max(step, 16 * shape[0] * shape[1] // X.shape[1]))
    return None if any(part is None for part in parts) else functools.reduce(np.add, parts)
