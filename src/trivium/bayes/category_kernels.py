"""Counting and scoring categories that are whole numbers.

Each column has a window of numbers, `low <= value < low + span`. The windows lie end to end in one table, where a
value's place is `start + value - low`. The rows of `windows` are the lows, the spans and the starts.
"""

import numpy as np

from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium._runtime.lanes import prefetch, splat
from trivium.bayes.posterior_kernels import Span, add_span, load_span

LARGEST_CODE = 2**52

_ROWS_AHEAD = 12
_STRIP = 32  # columns taken together, so that their part of the table stays in the cache


@kernel
def widen_ranges(X: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> None:
    """Each column's least and greatest value, gaps aside."""
    for row in range(len(X)):
        for column in range(X.shape[1]):
            value = X[row, column]
            lows[column] = value if value < lows[column] else lows[column]
            highs[column] = value if value > highs[column] else highs[column]


@helper
def _offset(value: float, low: int) -> int:
    """value − low. Where that is negative or not whole, the result is beyond any span."""
    if isinstance(value, (np.float32, np.float64, np.uint64)) and not (
        abs(value) <= LARGEST_CODE and signed(value) == value
    ):
        return unsigned(-1)
    return unsigned(signed(value)) - unsigned(low)


@helper
def _prefetch_ahead(X: np.ndarray, row: int, left: int, right: int) -> None:
    for column in range(left, right, 8):
        keep_rolled()
        prefetch(X, (row + _ROWS_AHEAD) * X.shape[1] + column)


@kernel
def count_cells(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, windows: np.ndarray, counts: np.ndarray
) -> bool:
    """Add each cell's weight to `counts[class, place]`. Gives up, with False, at a value that has no place."""
    lows, spans, starts = windows[0], windows[1], windows[2]
    for left in range(0, X.shape[1], _STRIP):
        right = min(left + _STRIP, X.shape[1])
        for row in range(len(X)):
            own, cells = counts[unsigned(labels[row])], X[row]
            weight = 1.0 if weights is None else weights[row]
            _prefetch_ahead(X, row, left, right)
            for column in range(unsigned(left), unsigned(right)):
                offset = _offset(cells[column], lows[column])
                if offset < unsigned(spans[column]):
                    own[unsigned(starts[column]) + offset] += weight
                elif not np.isnan(cells[column]):
                    return False
    return True


@kernel
def score_cells(
    X: np.ndarray,
    windows: np.ndarray,
    lines: np.ndarray,
    unseen: np.ndarray,
    table: np.ndarray,
    span: Span,
    scores: np.ndarray,
) -> bool:
    """Add a line of `table` for each cell: `lines[place]`; `unseen[column]` outside the window; line 0 for a gap.

    It sums as many classes at once as `span` says. Returns whether X holds no infinity.
    """
    lows, spans, starts = windows[0], windows[1], windows[2]
    stride = scores.shape[1]
    for left in range(0, X.shape[1], _STRIP):
        right = min(left + _STRIP, X.shape[1])
        for first in range(0, stride, len(span[0])):
            for row in range(len(X)):
                cells = X[row]
                _prefetch_ahead(X, row, left, right)
                total = splat(0.0, span[1])
                for column in range(unsigned(left), unsigned(right)):
                    offset = _offset(cells[column], lows[column])
                    if offset < unsigned(spans[column]):
                        line = lines[unsigned(starts[column]) + offset]
                    elif np.isinf(cells[column]):
                        return False
                    else:
                        line = 0 if np.isnan(cells[column]) else unseen[column]
                    total += load_span(table, line * stride + first, span)
                add_span(scores, row, first, total, span)
    return True


@kernel
def number_bins(values: np.ndarray, cuts: np.ndarray, codes: np.ndarray) -> None:
    """1 + how many cuts are below each value; 0 for a gap. Cuts are few, and bisection would mispredict."""
    for row in range(len(values)):
        codes[row] = values[row] == values[row]
    for cut in cuts:
        for row in range(len(values)):
            codes[row] += values[row] > cut
