"""Sample and class weights."""

import numbers
from typing import Any

import numpy as np
from sklearn.utils import check_array, compute_class_weight

from trivium._inputs.arrays import Doubles
from trivium._inputs.labels import Codes
from trivium._runtime.compile import frozen


def check_sample_weight(sample_weight: Any, n_rows: int, *, allow_all_zero: bool = False) -> Doubles | None:
    """One finite, non-negative weight for each row; None if none were given. Only a part of the data may weigh 0."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight")
    if weights.ndim != 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, got {weights.ndim}D array.")
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}!")
    if weights.min() < 0:
        raise ValueError(f"Negative values in data passed to `sample_weight`, at row {weights.argmin()}")
    if not (allow_all_zero or weights.any()):
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return frozen(weights)


def class_weights(class_weight: Any, classes: np.ndarray, codes: Codes) -> Doubles:
    """One weight for each class, from None, "balanced" or a mapping of labels to weights."""
    if class_weight is None:
        return np.ones(len(classes))
    weights = compute_class_weight(class_weight, classes=classes, y=classes[codes])
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must be finite and non-negative, got {class_weight!r}")
    return weights
