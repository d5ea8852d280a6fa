"""Passes over rows with the planes held still: scores, and the batch form's sum."""

import numpy as np

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime.compile import kernel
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


@kernel
def score_rows(
    values: Floats,
    columns: Index,
    starts: Index,
    first_row: int,
    weights: Floats,
    intercepts: Doubles,
    threshold: float,
    dots: Doubles,
    scores: Doubles,
) -> bool:
    """Fill `scores` (rows × planes) with w·x + b − threshold, from `first_row` on. Returns whether all are finite."""
    largest, finite = largest_weight(columns, weights), True
    for i in range(len(scores)):
        start, stop = row_span(starts, first_row + i, weights)
        ahead = 0, 0
        if columns is not None and i + 1 < len(scores):
            ahead = prefetch_weights(columns, starts, first_row + i + 1, weights, stop - start)
        error = dot_error(weights, largest, all_dots(values, columns, start, stop, weights, dots, ahead))
        for k in range(len(intercepts)):
            score = weights.dtype.type(dots[k]) + intercepts[k]
            if abs(score - threshold) < error + abs(threshold) * THRESHOLD_ERROR:
                score = defined_score(values, columns, start, stop, weights, k, 1.0, intercepts[k])
            scores[i, k] = score - threshold
            finite &= abs(score) < np.inf
    return finite


@kernel
def sum_rows(values: Floats, columns: Index, starts: Index, multiples: Doubles, sums: Doubles) -> None:
    """`sums` += `multiples`ᵀ X, a row at a time. BLAS would round by the layout, the processor and the threads."""
    for row in range(len(multiples)):
        start, stop = row_span(starts, row, sums)
        for k in range(len(sums)):
            if multiples[row, k]:
                add_row(values, columns, start, stop, multiples[row, k], sums, None, k)
