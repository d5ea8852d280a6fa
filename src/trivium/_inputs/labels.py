"""Class labels as codes 0, 1, 2, … in the order of the sorted classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

Codes = NDArray[np.int32]


def check_target(estimator: Any, y: Any, n_rows: int) -> np.ndarray:
    """One label for each row, as a 1-d array."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"This {name} estimator requires y to be passed, but the target y is None.")
    if not (type(y) is np.ndarray and y.ndim == 1):
        y = column_or_1d(y, warn=True)
    if len(y) != n_rows:
        raise ValueError(f"Found input variables with inconsistent numbers of samples: [{n_rows}, {len(y)}]")
    return y


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, Codes]:
    """The sorted classes, and each row's position among them."""
    if y.dtype.kind not in "iub":
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    return classes, codes.astype(np.int32)


def encode_declared(y: np.ndarray, classes: np.ndarray) -> Codes:
    """Each row's position among classes declared beforehand. Any other label is an error."""
    seen, codes = encode_labels(y)
    position = {label: code for code, label in enumerate(classes.tolist())}
    if unknown := [label for label in seen.tolist() if label not in position]:
        raise ValueError(f"The target label(s) {unknown} in y do not exist in the initial classes {classes.tolist()}")
    return np.array([position[label] for label in seen.tolist()], np.int32)[codes]


def declared_classes(estimator: Any, classes: Any) -> np.ndarray:
    """The classes of a `partial_fit`: given on the first call, and unchanged after it."""
    known = getattr(estimator, "classes_", None)
    if classes is None:
        if known is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return known
    declared, _ = encode_labels(column_or_1d(classes))
    if known is not None and not np.array_equal(known, declared):
        raise ValueError(f"`classes={classes!r}` is not the same as on last call to partial_fit, was: {known!r}")
    return declared
