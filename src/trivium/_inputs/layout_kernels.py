"""Rows from a table that is stored by columns, as data frames are. NumPy's copy is several times slower."""

import numpy as np

from trivium._runtime.compile import kernel
from trivium._runtime.hints import keep_rolled, unsigned
from trivium._runtime.lanes import prefetch

RUN = 8  # rows at a time: one cache line of a float64 column
_AHEAD = 32


@kernel
def gather_rows(columns: np.ndarray, first: int, rows: np.ndarray) -> None:
    """Fill `rows`, of which there are at least eight, with those of `columns.T` from row `first` on."""
    for start in range(0, len(rows), RUN):
        top = min(start, len(rows) - RUN)  # the last run overlaps the one before
        for column in range(len(columns)):
            keep_rolled()
            prefetch(columns, column * columns.shape[1] + first + top + _AHEAD)
            for row in range(RUN):
                rows[unsigned(top + row), unsigned(column)] = columns[unsigned(column), unsigned(first + top + row)]
