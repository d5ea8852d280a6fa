"""Sample and class weights."""

import numbers
from typing import Any

import numpy as np
from sklearn.utils import check_array

from trivium._inputs.arrays import Doubles, Integers
from trivium._inputs.masks import unmasked
from trivium._runtime.compile import frozen

_HEAVIEST = 1e100  # so that sums and products of weights cannot overflow


def check_sample_weight(sample_weight: Any, n_rows: int, *, allow_all_zero: bool = False) -> Doubles | None:
    """One finite, non-negative weight for each row; None if none were given. Only a part of the data may weigh 0."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        unmasked(sample_weight), ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.ndim != 1:
        raise ValueError(f"Sample weights must be 1D array or scalar, got {weights.ndim}D array.")
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}!")
    if weights.min() < 0:
        raise ValueError(f"Negative values in data passed to `sample_weight`, at row {weights.argmin()}")
    if weights.max() > _HEAVIEST:
        raise ValueError(f"sample_weight is above {_HEAVIEST:g} at row {weights.argmax()}. Scale the weights down")
    if not (allow_all_zero or weights.any()):
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return frozen(weights)


def balancing_weights(counts: Integers) -> Doubles:
    """The class weights that even out these numbers of rows. A row of zero weight should not be counted."""
    return counts.sum() / (np.count_nonzero(counts) * np.maximum(counts, 1))


def class_weights(
    class_weight: Any, classes: np.ndarray, codes: Integers, sample_weight: Doubles | None = None
) -> Doubles:
    """One weight for each class, from None, "balanced" or a mapping of labels to weights."""
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        counted = codes if sample_weight is None else codes[sample_weight > 0]
        return balancing_weights(np.bincount(counted, minlength=len(classes)))
    labels = classes.tolist()
    unnamed = [label for label in labels if label not in class_weight]
    if unnamed and len(labels) - len(unnamed) < len(class_weight):  # a key is left over, so it is likely a typo
        raise ValueError(f"The classes, {unnamed}, are not in class_weight")
    weights = np.array([class_weight.get(label, 1) for label in labels], np.float64)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must be finite and non-negative, got {class_weight!r}")
    return weights
