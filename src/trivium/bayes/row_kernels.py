"""Passes over the rows' labels."""

import numpy as np

from trivium._runtime.compile import kernel
from trivium._runtime.hints import unsigned


@kernel
def add_weights(labels: np.ndarray, weights: np.ndarray | None, totals: np.ndarray) -> None:
    for row in range(len(labels)):
        totals[unsigned(labels[row])] += 1.0 if weights is None else weights[row]


@kernel
def pick_rows(labels: np.ndarray, low: int, high: int, rows: np.ndarray) -> int:
    """List, without a branch, the rows whose labels are in a range, and return how many they are."""
    found = 0
    for row in range(len(labels)):
        rows[unsigned(found)] = row
        found += (labels[row] >= low) & (labels[row] < high)
    return found
