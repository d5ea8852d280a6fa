"""Columns of categories as the kernels want them, and their counting.

Small whole numbers index a table as they are. Any other values are first replaced by codes.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from trivium._inputs.arrays import Doubles
from trivium._inputs.layout import row_block
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.bayes.category_kernels import LARGEST_CODE, count_cells, widen_ranges
from trivium.bayes.columns import Encoded, split_columns
from trivium.bayes.counts import Rows
from trivium.bayes.tally import Tallies, Tally

_BLOCK_CELLS = 1 << 20
_SAMPLE_ROWS = 2048
_SMALL_TABLE = 1 << 18
_MOST_DENSIFIED = 1 << 28


class Categories(NamedTuple):
    """Column j holds positions in `values[j]`; without `values`, the cells are numbers that stand for themselves."""

    cells: Any
    values: Sequence[list[Any]] | None = None

    @classmethod
    def of_columns(cls, columns: Sequence[Encoded]) -> Categories:
        return cls(np.stack([column.codes for column in columns]).T, [column.values for column in columns])

    @property
    def shape(self) -> tuple[int, int]:
        return self.cells.shape

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def coded(self) -> Categories:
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
        dtype = _KERNEL_DTYPES.get(self.cells.dtype, np.float64)
        if isinstance(self.cells, np.ndarray):
            return row_block(self.cells, start, stop, dtype)
        return row_block(self.cells[start:stop].toarray(), 0, stop - start, dtype)


_KERNEL_DTYPES = {np.dtype(code): np.dtype(code) for code in "bBhHiIlLqQf"} | {np.dtype(bool): np.dtype(np.uint8)}


def lay_windows(lows: Any, spans: Any) -> np.ndarray:
    lows, spans = np.asarray(lows, np.int64), np.asarray(spans, np.int64)
    return np.stack([lows, spans, spans.cumsum() - spans])


def code_windows(values: Sequence[list[Any]]) -> np.ndarray:
    return lay_windows(np.zeros(len(values)), list(map(len, values)))


def count_categories(X: Categories, rows: Rows) -> Tallies:
    for windows in _likely_windows(X, rows.n_classes):
        if windows is not None and (counts := _count_in(windows, X, rows)) is not None:
            return Tallies(
                tuple(
                    Tally.of_seen(X.values[at] if X.values else range(low, low + span), counts[:, start : start + span])
                    for at, (low, span, start) in enumerate(windows.T.tolist())
                )
            )
    return count_categories(X.coded(), rows)


def _likely_windows(X: Categories, n_classes: int) -> Iterator[np.ndarray | None]:
    """Cheapest first: a sample's ranges, with a margin, usually spare a pass over all the rows."""
    most = max(X.size, _SMALL_TABLE) // n_classes  # the table of counts must not outgrow the data
    if X.values:
        yield code_windows(X.values)
    if (step := X.shape[0] // _SAMPLE_ROWS) > 8:
        yield _number_windows(Categories(X.cells[::step]), most, margin=8)
    yield _number_windows(X, most, margin=0)


def _number_windows(X: Categories, most_places: int, margin: int) -> np.ndarray | None:
    def ranges(start: int, stop: int) -> np.ndarray:
        block = X.block(start, stop)
        limits: Any = np.finfo(block.dtype) if block.dtype.kind == "f" else np.iinfo(block.dtype)
        lows, highs = (np.full(block.shape[1], end, block.dtype) for end in (limits.max, limits.min))
        widen_ranges(block, lows, highs)
        return np.array([lows, highs], np.float64)

    found = np.array(map_blocks(ranges, X.shape[0], max(_BLOCK_CELLS // X.shape[1], 64)))
    lows, highs = found[:, 0].min(axis=0), found[:, 1].max(axis=0)
    lows, highs = np.where(lows <= highs, [lows, highs], 0)  # a column of gaps has no range
    if max(-lows.min(), highs.max()) > LARGEST_CODE or (spans := highs - lows + 1 + 2 * margin).sum() > most_places:
        return None
    return lay_windows(lows - margin, spans)


def _count_in(windows: np.ndarray, X: Categories, rows: Rows) -> Doubles | None:
    """The weight of each class at each place; None if some number has no place."""
    shape = rows.n_classes, int(windows[1].sum())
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
