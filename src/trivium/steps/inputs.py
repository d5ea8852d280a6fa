"""The data of an exercise: the caller's, or the book's."""

from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, require_finite
from trivium._inputs.columns import column_names
from trivium._inputs.masks import unmasked


def given_or(X: Any, y: Any, example: tuple[Any, Any]) -> tuple[Any, Any]:
    if (X is None) != (y is None):
        raise ValueError("give both X and y, or neither for the book's example")
    return example if X is None else (X, y)


def numeric(X: Any) -> tuple[Doubles, tuple[str, ...] | None]:
    """The rows, and the names of the columns."""
    points = np.asarray(unmasked(X))
    if points.dtype == np.float32:
        points = points.astype(str)  # the decimals that they print as
    points = points.astype(np.float64)
    if points.ndim != 2 or not points.size:
        raise ValueError(f"X must be a table of at least one row and column, not of shape {points.shape}")
    require_finite(points)
    return points, column_names(X)


def vector(values: Any, length: int, name: str, meaning: str) -> Doubles:
    result = np.array(unmasked(values), np.float64, ndmin=1)
    if result.shape != (length,) or not np.isfinite(result).all():
        raise ValueError(f"{name} must be {length} finite number{'s' * (length > 1)}, {meaning}, not {result.tolist()}")
    return result
