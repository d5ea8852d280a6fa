"""Asking for memory before it is needed. Shuffled rows and sparse columns defeat the processor's own guesses."""

import numpy as np

from trivium._inputs.arrays import Floats, Integers
from trivium._runtime.compile import helper
from trivium._runtime.hints import keep_rolled, unsigned
from trivium._runtime.lanes import prefetch
from trivium.perceptron.row_kernels import Index, Span, row_span

_ROWS_AHEAD = 8
_LINE_BITS = 512
_MOST_LINES = 16  # the processor follows a longer run by itself
_CACHED_ITEMS = 1 << 15


@helper
def _prefetch_span(array: np.ndarray, start: int, stop: int, item_bits: int) -> None:
    per_line = _LINE_BITS // item_bits
    at, end = start, min(stop - 1, start + _MOST_LINES * per_line)
    while at < end:
        keep_rolled()
        prefetch(array, at)
        at += per_line
    prefetch(array, stop - 1)


@helper
def prefetch_weights(columns: Integers, starts: Integers, row: int, weights: Floats, n_later: int) -> Span:
    """The weights that a sparse row will meet, but for those of its first `n_later` values, whose span is returned.

    A burst of requests stalls the processor, so `all_dots` makes those as it works on the row before.
    """
    n_planes = weights.shape[1]
    if n_planes == 1 or weights.size <= _CACHED_ITEMS:
        return 0, 0
    start, stop = row_span(starts, row, weights)
    for at in range(start + n_later, stop):
        first = columns[unsigned(at)] * n_planes
        _prefetch_span(weights, first, first + n_planes, np.finfo(weights.dtype).bits)
    return start, stop


@helper
def prefetch_rows(values: Floats, columns: Index, starts: Index, order: Integers, now: int, weights: Floats) -> int:
    """The rows that `order` will reach soon. Returns one of them, or -1 if there is no need."""
    if now + 2 * _ROWS_AHEAD >= len(order) or len(values) < _CACHED_ITEMS:
        return -1
    row = order[unsigned(now + _ROWS_AHEAD)]
    start, stop = row_span(starts, row, weights)
    _prefetch_span(values, start, stop, np.finfo(values.dtype).bits)
    if columns is not None:
        _prefetch_span(columns, start, stop, np.iinfo(columns.dtype).bits)
        prefetch(starts, order[unsigned(now + 2 * _ROWS_AHEAD)])
    return row
