"""Class labels as codes 0, 1, 2, … in the order of the sorted classes."""

from typing import Any

import narwhals as nw
import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from trivium._inputs.factorize import Codes as Codes
from trivium._inputs.factorize import factorize, factorize_series, holds_text, recode
from trivium._inputs.masks import unmasked


def check_target(estimator: Any, y: Any, n_rows: int) -> np.ndarray:
    """One label for each row, as a 1-d array."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"This {name} estimator requires y to be passed, but the target y is None.")
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "T"):
        y = _as_labels(y)
    if len(y) != n_rows:
        raise ValueError(f"Found input variables with inconsistent numbers of samples: [{n_rows}, {len(y)}]")
    return y


def _as_labels(y: Any) -> np.ndarray:
    y = unmasked(y)
    series = nw.from_native(y, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        if holds_text(series):
            values, codes = factorize_series(series)
            if all(isinstance(value, str) for value in values[1:]):
                return values[codes]  # rows with one label share one object, so `factorize` need not read their text
        elif series.dtype.is_integer() or series.dtype == nw.Boolean:
            if series.null_count():
                raise _no_label(series.is_null().to_numpy().argmax())
            return series.to_numpy()  # scikit-learn would make floats of pandas' nullable types
    if isinstance(y, np.ndarray) and y.dtype.kind == "T":
        y = y.astype(object)
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind == "U" and isinstance(y, list | tuple):
        given = np.array(y, object).ravel()
        if not all(issubclass(kind, str) for kind in set(map(type, given))):
            return given  # NumPy has made text of a NaN or a number
    return labels


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, Codes]:
    """The sorted classes, and each row's position among them."""
    classes, codes = factorize(y)
    if y.dtype == object and all(isinstance(label, str) for label in classes):
        order = np.argsort(classes)
        return classes[order], recode(codes, np.argsort(order))
    if y.dtype.kind in "iubU" or (y.dtype.kind == "f" and _are_whole(classes)):
        return classes, codes
    if y.dtype == object:
        _require_text(classes, codes)
    assert_all_finite(y, input_name="y")
    check_classification_targets(y)
    return classes, codes


def _are_whole(numbers: np.ndarray) -> bool:
    return bool((np.abs(numbers) < 2.0**63).all() and (numbers == np.floor(numbers)).all())


def _require_text(labels: np.ndarray, codes: Codes) -> None:
    """Labels held as objects must all be text. They come in the order of their first rows."""
    code = next(code for code, label in enumerate(labels) if not isinstance(label, str))
    label, row = labels[code], int((codes == code).argmax())
    if label is None or str(label) in ("nan", "<NA>", "NaT"):
        raise _no_label(row)
    raise ValueError(
        f"Unknown label type: y has dtype object, so its labels must all be text, but row {row} holds {label!r}"
    )


def _no_label(row: Any) -> ValueError:
    return ValueError(f"Input y contains NaN or None at row {row}: every row needs a label")


def encode_declared(y: np.ndarray, classes: np.ndarray) -> Codes:
    """Each row's position among classes declared beforehand. Any other label is an error."""
    seen, codes = encode_labels(y)
    position = {label: code for code, label in enumerate(classes.tolist())}
    if unknown := [label for label in seen.tolist() if label not in position]:
        raise ValueError(f"The target label(s) {unknown} in y do not exist in the initial classes {classes.tolist()}")
    return recode(codes, np.array([position[label] for label in seen.tolist()]))


def declared_classes(estimator: Any, classes: Any) -> np.ndarray:
    """The classes of a `partial_fit`: given on the first call, and unchanged after it."""
    known = getattr(estimator, "classes_", None)
    if classes is None:
        if known is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return known
    declared, _ = encode_labels(_as_labels(classes))
    if known is not None and not np.array_equal(known, declared):
        raise ValueError(f"`classes={classes!r}` is not the same as on last call to partial_fit, was: {known!r}")
    return declared
