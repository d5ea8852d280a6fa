"""Putting labels on what the kernels logged."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from trivium._inputs.arrays import Integers
from trivium.trace.perceptron import Vector

MOST_STEPS = 1000  # of one plane
MOST_NUMBERS = 1_000_000  # weights in all the steps of a trace
SMALL_TABLE = 200  # rows; a trace holds all of them


def step_capacity(n_planes: int, n_features: int) -> int:
    return max(1, min(MOST_STEPS, MOST_NUMBERS // (n_planes * n_features)))


def traced_rows(shape: tuple[int, int], named: Sequence[int]) -> Integers:
    """All rows of a small table, or else those that the steps name."""
    if shape[0] <= SMALL_TABLE and shape[0] * shape[1] <= MOST_NUMBERS:
        return np.arange(shape[0])
    return np.unique(np.array(named, int))


def as_vectors(matrix: Any) -> tuple[Vector, ...]:
    return tuple(map(tuple, (matrix if isinstance(matrix, np.ndarray) else matrix.toarray()).tolist()))


def feature_names(estimator: Any) -> tuple[str, ...] | None:
    return tuple(estimator.feature_names_in_.tolist()) if hasattr(estimator, "feature_names_in_") else None
