"""Sums and linear scores over cells that count events, for dense and CSR rows.

A `reading` is (how, threshold, low, high): how a cell becomes a count, and the range that cells must lie in.
Each kernel returns the flags of what it met.
"""

import numpy as np

from trivium._runtime.compile import helper, kernel
from trivium._runtime.elementary import log
from trivium._runtime.hints import double, keep_rolled, unsigned
from trivium._runtime.lanes import load, load_first, muladd, prefetch, splat, store, store_first
from trivium.bayes.posterior_kernels import Span, add_span, load_span

type Reading = tuple[int, float, float, float]

AS_GIVEN, IF_ABOVE, IF_GAP = range(3)
MET_GAP, MET_OUT_OF_RANGE = 1, 2

_ROWS_AHEAD, _ENTRIES_AHEAD = 3, 24
_LOG_WIDTH = 16  # the series is one long chain of steps, so several vectors must take them together
_LINE = 8  # float64 values in a cache line


@helper
def _count(value: float, reading: Reading) -> float:
    how, threshold, _, _ = reading
    if how == AS_GIVEN:
        return double(value) if value == value else 0.0
    return 1.0 if (value > threshold if how == IF_ABOVE else value != value) else 0.0


@helper
def _flags(value: float, reading: Reading) -> int:
    _, _, low, high = reading
    return MET_GAP * (value != value) | MET_OUT_OF_RANGE * ((value < low) | (value > high))


@kernel
def sum_dense(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, rows: np.ndarray, reading: Reading, sums: np.ndarray
) -> int:
    """Add the counts in some rows to their classes' sums."""
    flags = 0
    for row in rows:
        own, cells = sums[labels[row]], X[row]
        weight = 1.0 if weights is None else weights[row]
        for feature in range(len(cells)):
            flags |= _flags(cells[feature], reading)
            own[feature] += weight * _count(cells[feature], reading)
    return flags


@kernel
def sum_sparse(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None,
    rows: np.ndarray,
    reading: Reading,
    sums: np.ndarray,
) -> int:
    """Like `sum_dense`."""
    _, _, low, high = reading
    flags, last = 0, len(rows) - 1
    for turn, row in enumerate(rows):
        prefetch(indptr, rows[min(turn + 2 * _ROWS_AHEAD, last)])
        coming = rows[min(turn + _ROWS_AHEAD, last)]
        for at in range(indptr[coming], min(indptr[coming + 1], indptr[coming] + 16 * _LINE), _LINE):
            prefetch(data, at)
            prefetch(indices, at)
        own = sums[labels[row]]
        weight = 1.0 if weights is None else weights[row]
        for at in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
            if not low <= data[at] <= high:
                flags |= _flags(data[at], reading)
            own[unsigned(indices[at])] += weight * _count(data[at], reading)
    return flags


@kernel
def has_repeats(indices: np.ndarray, indptr: np.ndarray, last_entry: np.ndarray) -> bool:
    """Whether some row has two entries in a column. `last_entry` is scratch: -1 for each column."""
    found = False
    for row in range(len(indptr) - 1):
        start = indptr[row]
        for at in range(unsigned(start), unsigned(indptr[row + 1])):
            column = unsigned(indices[at])
            found |= last_entry[column] >= start
            last_entry[column] = at
    return found


@kernel
def take_logs(ratios: np.ndarray, table: np.ndarray) -> bool:
    """Fill `table` with the logarithms of `ratios`, transposed; `ratios` is lost. Returns whether all are finite."""
    finite = True
    for at in range(0, ratios.size - _LOG_WIDTH + 1, _LOG_WIDTH):
        store(ratios, at, log(load(ratios, at, _LOG_WIDTH)))
    rest = ratios.size % _LOG_WIDTH
    if rest:
        at = ratios.size - rest
        store_first(ratios, at, rest, log(load_first(ratios, at, rest, _LOG_WIDTH)))
    for feature in range(len(table)):
        for label in range(len(ratios)):
            keep_rolled()
            table[feature, label] = ratios[label, feature]
            finite &= ratios[label, feature] > -np.inf
    return finite


@kernel
def read_cells(cells: np.ndarray, reading: Reading, counts: np.ndarray) -> int:
    flags = 0
    for at in range(len(cells)):
        flags |= _flags(cells[at], reading)
        counts[at] = _count(cells[at], reading)
    return flags


@kernel
def score_sparse(
    counts: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    table: np.ndarray,
    span: Span,
    scores: np.ndarray,
) -> None:
    """Add the product of CSR rows and `table`, for as many classes at once as `span` says.

    `counts` and `indices` begin at the first row's entries.
    """
    stride, last = scores.shape[1], unsigned(len(indices) - 1)
    for row in range(len(scores)):
        start, stop = unsigned(indptr[row] - indptr[0]), unsigned(indptr[row + 1] - indptr[0])
        for first in range(0, stride, len(span[0])):
            total = splat(0.0, span[1])
            for at in range(start, stop):
                coming = indices[min(at + unsigned(_ENTRIES_AHEAD), last)] * stride + first
                for line in range(0, len(span[0]), _LINE):
                    prefetch(table, coming + line)
                total = muladd(load_span(table, indices[at] * stride + first, span), counts[at], total)
            add_span(scores, row, first, total, span)
