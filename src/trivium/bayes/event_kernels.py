"""Sums and linear scores over cells that count events, for dense and CSR rows.

A `reading` is (how, threshold, low, high): how a cell becomes a count, and the range that cells must lie in.
Each kernel returns the flags of what it met.
"""

from typing import TypeAlias

import numpy as np

from trivium._runtime.compile import helper, kernel
from trivium._runtime.lanes import load, muladd, prefetch, store
from trivium.bayes.posterior_kernels import WIDTH

Reading: TypeAlias = tuple[int, float, float, float]

AS_GIVEN, IF_ABOVE, IF_GAP = range(3)
MET_GAP, MET_OUT_OF_RANGE = 1, 2


@helper
def _count(value: float, reading: Reading) -> float:
    how, threshold, _, _ = reading
    if how == AS_GIVEN:
        return float(value) if value == value else 0.0
    return 1.0 if (value > threshold if how == IF_ABOVE else value != value) else 0.0


@helper
def _flags(value: float, reading: Reading) -> int:
    _, _, low, high = reading
    return MET_GAP * (value != value) | MET_OUT_OF_RANGE * ((value < low) | (value > high))


@kernel
def sum_dense(
    X: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None,
    reading: Reading,
    first_class: int,
    sums: np.ndarray,
) -> int:
    """Add up the rows of the classes that `sums` has room for, from `first_class` on."""
    flags = 0
    for row in range(len(labels)):
        if 0 <= labels[row] - first_class < len(sums):
            own, cells = sums[labels[row] - first_class], X[row]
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
    reading: Reading,
    first_class: int,
    sums: np.ndarray,
) -> int:
    """Like `sum_dense`."""
    flags = 0
    for row in range(len(labels)):
        if 0 <= labels[row] - first_class < len(sums):
            own = sums[labels[row] - first_class]
            weight = 1.0 if weights is None else weights[row]
            for at in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                flags |= _flags(data[at], reading)
                own[np.uint64(indices[at])] += weight * _count(data[at], reading)
    return flags


@kernel
def read_cells(cells: np.ndarray, reading: Reading, counts: np.ndarray) -> int:
    flags = 0
    for at in range(len(cells)):
        flags |= _flags(cells[at], reading)
        counts[at] = _count(cells[at], reading)
    return flags


@kernel
def score_sparse(
    counts: np.ndarray, indices: np.ndarray, indptr: np.ndarray, table: np.ndarray, scores: np.ndarray
) -> None:
    """Add the product of CSR rows and `table`. `counts` and `indices` begin at the first row's entries."""
    stride, last = scores.shape[1], len(indices) - 1
    for row in range(len(scores)):
        start, stop = indptr[row] - indptr[0], indptr[row + 1] - indptr[0]
        for first in range(0, stride, WIDTH):
            total = load(scores, row * stride + first, WIDTH)
            for at in range(np.uint64(start), np.uint64(stop)):
                prefetch(table, indices[np.uint64(min(np.int64(at) + stop - start, last))] * stride + first)
                total = muladd(load(table, indices[at] * stride + first, WIDTH), counts[at], total)
            store(scores, row * stride + first, total)
