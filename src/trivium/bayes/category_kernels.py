"""Counting and scoring categories that are whole numbers.

Each column has a window of numbers, `low <= value < high`. The windows lie end to end in one table, where a value's
place is `value + shift`. A row of `windows` is (low, high, shift).
"""

import numpy as np

from trivium._runtime.compile import helper, kernel
from trivium._runtime.lanes import load, prefetch, store
from trivium.bayes.posterior_kernels import WIDTH

_AHEAD = 256  # items


@kernel
def widen_ranges(X: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> None:
    """Each column's least and greatest value, gaps aside."""
    for row in range(len(X)):
        for column in range(X.shape[1]):
            value = X[row, column]
            lows[column] = value if value < lows[column] else lows[column]
            highs[column] = value if value > highs[column] else highs[column]


@helper
def _is_inside(value: float, windows: np.ndarray, column: int) -> bool:
    return bool(windows[column, 0] <= value < windows[column, 1] and np.int64(value) == value)


@kernel
def count_cells(
    X: np.ndarray, labels: np.ndarray, weights: np.ndarray | None, windows: np.ndarray, counts: np.ndarray
) -> bool:
    """Add each cell's weight to `counts[class, place]`. Gives up, with False, at a value that has no place."""
    for row in range(len(X)):
        own = counts[labels[row]]
        weight = 1.0 if weights is None else weights[row]
        prefetch(X, row * X.shape[1] + _AHEAD)
        for column in range(X.shape[1]):
            value = X[row, column]
            if _is_inside(value, windows, column):
                own[np.uint64(np.int64(value) + windows[column, 2])] += weight
            elif value == value:
                return False
    return True


@kernel
def score_cells(
    X: np.ndarray,
    windows: np.ndarray,
    lines: np.ndarray,
    unseen: np.ndarray,
    table: np.ndarray,
    found: np.ndarray,
    scores: np.ndarray,
) -> bool:
    """Add a line of `table` for each cell: `lines[place]`; `unseen[column]` outside the window; line 0 for a gap.

    `found` is scratch for one row. Returns whether X holds no infinity.
    """
    stride = scores.shape[1]
    for row in range(len(X)):
        prefetch(X, row * X.shape[1] + _AHEAD)
        for column in range(X.shape[1]):
            value = X[row, column]
            if _is_inside(value, windows, column):
                line = lines[np.uint64(np.int64(value) + windows[column, 2])]
            elif np.isinf(value):
                return False
            else:
                line = unseen[column] if value == value else 0
            found[column] = line * stride
        for first in range(0, stride, WIDTH):
            total = load(scores, row * stride + first, WIDTH)
            for column in range(X.shape[1]):
                total += load(table, found[column] + first, WIDTH)
            store(scores, row * stride + first, total)
    return True


@kernel
def number_bins(values: np.ndarray, cuts: np.ndarray, codes: np.ndarray) -> None:
    """1 + how many cuts are below each value; 0 for a gap. Cuts are few, and bisection would mispredict."""
    for row in range(len(values)):
        codes[row] = values[row] == values[row]
    for cut in cuts:
        for row in range(len(values)):
            codes[row] += values[row] > cut
