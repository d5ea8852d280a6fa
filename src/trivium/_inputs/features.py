"""An estimator's X. Plain numbers take a short path; scikit-learn handles the rest and words the errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe
from scipy import sparse
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from trivium._inputs.arrays import kernel_floats
from trivium._inputs.csr import canonical_csr, checked_structure, is_canonical, is_sound_csr
from trivium._inputs.layout import row_block
from trivium._inputs.masks import unmasked


def check_features(
    estimator: Any,
    X: Any,
    *,
    reset: bool,
    accept_sparse: bool = False,
    in_blocks: bool = False,
    as_counts: bool = False,
) -> Any:
    """X as `kernel_floats` gives it, or as sound CSR. `reset` records its columns, else they are checked.

    Values are not looked at: kernels report NaN and infinity as they go, and `require_finite` then names the place.
    `in_blocks` is for a caller that keeps nothing of X, and reads an array through `row_block`: it may get X itself.
    `as_counts` spares the output of a text vectoriser a copy and a sort: int64 stays so, and the entries of a
    sparse row stay in any order, repeats included.
    """
    X, dtypes = unmasked(X), (np.float64, np.float32, np.int64) if as_counts else (np.float64, np.float32)
    numbers = X if type(X) is np.ndarray else _unwrapped(X, accept_sparse)
    if numbers is not None and numbers.ndim == 2 and 0 not in numbers.shape and numbers.dtype.kind in "fiub":
        check_columns(estimator, X, numbers.shape[1], reset=reset)
    else:
        if not reset:
            check_is_fitted(estimator)
        X, formats = checked_structure(X), "csr" if accept_sparse else False
        numbers = validate_data(estimator, X, reset=reset, accept_sparse=formats, dtype=dtypes, ensure_all_finite=False)

    if isinstance(numbers, np.ndarray):
        return numbers if in_blocks else row_block(numbers, 0, len(numbers), n_jobs=getattr(estimator, "n_jobs", None))
    if numbers.dtype not in dtypes:
        return canonical_csr(numbers, np.float64)
    may_stay = as_counts or (in_blocks and is_canonical(numbers))
    if may_stay and all(part.flags.c_contiguous for part in (numbers.data, numbers.indices, numbers.indptr)):
        return numbers
    return canonical_csr(numbers)


def _unwrapped(X: Any, accept_sparse: bool) -> Any:
    """The array or CSR matrix that X plainly stands for, or None."""
    if isinstance(X, (list, tuple)):
        return np.asarray(X)
    if sparse.issparse(X):
        return X if accept_sparse and is_sound_csr(X) else None
    return frame_numbers(X)


def frame_numbers(X: Any, *, booleans: bool = True) -> np.ndarray | None:
    """A pandas or Polars frame as an array, if its columns all hold plain numbers. It visits no column in Python."""
    if is_pandas_dataframe(X):
        dtypes = set(X.dtypes.tolist())
        if dtypes and all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" + "b" * booleans for dtype in dtypes):
            return X.to_numpy(np.result_type(*dtypes))
    elif is_polars_dataframe(X):
        allowed = booleans or all(dtype.is_integer() or dtype.is_float() for dtype in X.dtypes)
        if allowed and (array := X.to_numpy()).dtype.kind in "fiub":
            return array.astype(np.float64) if array.dtype == np.float32 else array  # as scikit-learn reads Polars
    return None


def check_columns(estimator: Any, X: Any, n_columns: int, *, reset: bool) -> None:
    """Record the number and the names of X's columns, or hold X to that record."""
    known = getattr(estimator, "feature_names_in_", None)
    if isinstance(X, (np.ndarray, list, tuple)) or sparse.issparse(X):  # a union would take ten times as long
        if known is None and reset:
            estimator.n_features_in_ = n_columns
        if known is None and n_columns == getattr(estimator, "n_features_in_", None):
            return
    elif not reset and _has_names(X, known):
        return
    if not reset:
        check_is_fitted(estimator)
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def _has_names(X: Any, names: np.ndarray | None) -> bool:
    is_frame = is_pandas_dataframe(X) or is_polars_dataframe(X)
    return is_frame and names is not None and np.array_equal(np.asarray(X.columns, object), names)


def check_row(estimator: Any, row: Any) -> Any:
    """The row given to `explain`, as `check_features` gives a table of one row.

    It may be such a table, values in column order, or a mapping or series of column names to values.
    """
    check_is_fitted(estimator)
    if sparse.issparse(row) and row.ndim == 1:
        row = checked_structure(row).reshape(1, -1)
    if sparse.issparse(row) or np.ndim(row) == 2:
        X = check_features(estimator, row, reset=False, accept_sparse=True)
        if X.shape[0] != 1:
            raise ValueError(f"explain takes one row, but got {X.shape[0]}")
        return X
    row = unmasked(in_column_order(estimator, row))
    X = check_array(np.reshape(np.asarray(row), (1, -1)), dtype=[np.float64, np.float32], ensure_all_finite=False)
    if X.shape[1] != estimator.n_features_in_:
        owner, expected = type(estimator).__name__, estimator.n_features_in_
        raise ValueError(f"The row has {X.shape[1]} features, but {owner} is expecting {expected} features as input.")
    return kernel_floats(X)


def in_column_order(estimator: Any, row: Any) -> Any:
    """The values of a mapping or a series of column names, in the estimator's order. Any other row as it is."""
    names, keys = getattr(estimator, "feature_names_in_", None), list(row.keys()) if hasattr(row, "keys") else []
    if names is not None and any(isinstance(key, str) for key in keys):
        if missing := [name for name in names if name not in keys]:
            raise ValueError(f"The row has no value for the columns {missing}")
        return [row[name] for name in names]
    if isinstance(row, Mapping):
        raise ValueError("A row given by column names needs a model that was fitted with those names")
    return row
