"""Passes with the planes held still: scores, the batch form's sum, and the weights to keep."""

from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import double, keep_rolled, unsigned
from trivium._runtime.lanes import absolute, lane_sum, load, load_first
from trivium._runtime.product import RUN
from trivium.perceptron.prefetch_kernels import prefetch_weights
from trivium.perceptron.row_kernels import (
    THRESHOLD_ERROR,
    Index,
    add_row,
    all_dots,
    defined_score,
    dot_error,
    largest_weight,
    row_span,
)

_SUMS = 16  # several vectors, so that no addition waits for the one before
_ROWS = 2048  # rows whose sums stay in the nearest cache
_TILE = 256  # features


@kernel
def score_rows(
    values: Floats,
    columns: Index,
    starts: Index,
    first_row: int,
    weights: Floats,
    intercepts: Doubles,
    threshold: float,
    products: Floats | None,
    dots: Doubles,
    scores: Doubles,
) -> bool:
    """Fill `scores` (rows × planes) with w·x + b − threshold, from `first_row` on. Returns whether all are finite.

    `products` has each w·x from `add_product`, or is None to have them computed.
    """
    largest, finite = largest_weight(columns, weights), True
    for i in range(len(scores)):
        start, stop = row_span(starts, first_row + i, weights)
        if products is None:
            ahead = 0, 0
            if columns is not None and i + 1 < len(scores):
                ahead = prefetch_weights(columns, starts, first_row + i + 1, weights, stop - start)
            error = dot_error(weights, largest, all_dots(values, columns, start, stop, weights, dots, ahead))
        else:
            size = _size(values[start:stop])
            # A run of the product rounds RUN times, by half an eps each.
            error = dot_error(weights, largest, size) + RUN / 2 * double(np.finfo(weights.dtype).eps) * largest * size
        error, clear = error + abs(threshold) * THRESHOLD_ERROR, True
        for k in range(len(intercepts)):
            if products is None:
                keep_rolled()  # the planes are few
                dot: Any = weights.dtype.type(dots[k])
            else:
                dot = products[i, k]
            scores[i, k] = score = dot + intercepts[k] - threshold
            clear &= (abs(score) >= error) & (abs(score) < np.inf)
        for k in range(0 if clear else len(intercepts)):
            keep_rolled()
            if abs(scores[i, k]) < error:
                scores[i, k] = defined_score(values, columns, start, stop, weights, k, 1.0, intercepts[k]) - threshold
            finite &= abs(scores[i, k]) < np.inf
    return finite


@helper
def _size(row: Floats) -> float:
    """‖x‖₁."""
    bulk = len(row) - len(row) % _SUMS
    total = absolute(load_first(row, bulk, len(row) - bulk, _SUMS))
    for at in range(0, bulk, _SUMS):
        keep_rolled()
        total += absolute(load(row, at, _SUMS))
    return double(lane_sum(total))


@kernel
def score_plainly(
    values: Floats,
    columns: Index,
    starts: Index,
    first_row: int,
    weights: Floats,
    intercepts: Doubles,
    threshold: float,
    scores: Doubles,
) -> bool:
    """Like `score_rows`, by the definition alone. That is quicker where rows or planes do not fill a vector."""
    finite = True
    for k in range(len(intercepts)):
        for i in range(len(scores)):
            start, stop = row_span(starts, first_row + i, weights)
            score = defined_score(values, columns, start, stop, weights, k, 1.0, intercepts[k]) - threshold
            scores[i, k] = score
            finite &= abs(score) < np.inf
    return finite


@kernel
def score_columns(
    columns: np.ndarray,
    first_row: int,
    weights: Floats,
    intercepts: Doubles,
    threshold: float,
    sums: Doubles,
    scores: Doubles,
) -> bool:
    """Like `score_rows`, for the transpose of X. The rows advance together, each by the definition of a score.

    `sums` is zeroed scratch, planes × rows.
    """
    real, finite = weights.dtype.type, True
    for top in range(0, len(scores), _ROWS):
        bottom = min(top + _ROWS, len(scores))
        for feature in range(len(columns)):
            cells = columns[feature, first_row + top : first_row + bottom]
            for k in range(len(weights)):
                weight, own = weights[k, feature], sums[k, top:bottom]
                for i in range(len(cells)):
                    own[i] += weight * real(cells[i])
    for k in range(len(weights)):
        for i in range(len(scores)):
            scores[i, k] = real(sums[k, i]) + intercepts[k] - threshold
            finite &= abs(scores[i, k]) < np.inf
    return finite


@kernel
def pick_classes(scores: Doubles, codes: Integers) -> None:
    for i in range(len(scores)):
        winner, best = 0, scores[i, 0]
        for k in range(1, scores.shape[1]):
            keep_rolled()
            winner, best = (k, scores[i, k]) if scores[i, k] > best else (winner, best)
        codes[i] = best > 0 if scores.shape[1] == 1 else winner


@kernel
def mean_weights(stored: Floats, factors: Doubles, lag: Doubles, visits: Doubles, coef: Floats) -> None:
    """`coef` = `stored` × factors − `lag` / visits, with one of each for a plane. Any memory order is quick."""
    for left in range(0, coef.shape[1], _TILE):
        for k in range(len(coef)):
            factor, n = factors[k], visits[k]
            for j in range(unsigned(left), unsigned(min(left + _TILE, coef.shape[1]))):
                keep_rolled()
                coef[k, j] = stored[k, j] * factor - lag[k, j] / n if n < np.inf else stored[k, j] * factor


@kernel
def sum_rows(values: Floats, columns: Index, starts: Index, multiples: Doubles, sums: Doubles) -> None:
    """`sums` += `multiples`ᵀ X, a row at a time. BLAS would round by the layout, the processor and the threads."""
    for row in range(len(multiples)):
        start, stop = row_span(starts, row, sums)
        for k in range(len(sums)):
            if multiples[row, k]:
                add_row(values, columns, start, stop, multiples[row, k], sums, None, k)
