"""An estimator's X. Plain arrays take a short path; scikit-learn handles the rest and words the errors."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from trivium._inputs.arrays import kernel_floats
from trivium._inputs.masks import unmasked
from trivium._runtime.compile import frozen


def check_features(estimator: Any, X: Any, *, reset: bool, accept_sparse: bool = False, as_counts: bool = False) -> Any:
    """X as `kernel_floats` gives it, or as sound CSR. `reset` records its columns, else they are checked.

    Values are not looked at: kernels report NaN and infinity as they go, and `require_finite` then names the place.
    `as_counts` spares the output of a text vectoriser a copy and a sort: int64 stays so, and the entries of a
    sparse row stay in any order, repeats included.
    """
    X = unmasked(X)
    if _is_plain(estimator, X) and (reset or X.shape[1] == getattr(estimator, "n_features_in_", None)):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        return _dense(X, as_counts)
    if not reset:
        check_is_fitted(estimator)
    if sparse.issparse(X):
        _check_structure(X)  # before SciPy's own unchecked loops convert it
    X = validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr" if accept_sparse else False,
        dtype=[np.float64, np.float32, np.int64] if as_counts else [np.float64, np.float32],
        ensure_all_finite=False,
    )
    if not sparse.issparse(X):
        return _dense(X, as_counts)
    if as_counts and all(part.flags.c_contiguous for part in (X.data, X.indices, X.indptr)):
        return X
    return canonical_csr(X)


def _dense(X: np.ndarray, as_counts: bool) -> np.ndarray:
    return frozen(np.require(X, requirements=["C", "A"])) if as_counts and X.dtype == np.int64 else kernel_floats(X)


def _is_plain(estimator: Any, X: Any) -> bool:
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.size > 0
        and X.dtype.kind in "fiub"
        and not hasattr(estimator, "feature_names_in_")
    )


def _check_structure(X: Any) -> None:
    if X.format in ("csr", "csc") and X.ndim == 2:
        try:
            # On a second wrapper, since the check may replace the arrays of the matrix that it is given.
            type(X)((X.data, X.indices, X.indptr), shape=X.shape).check_format(full_check=True)
            if X.indptr[-1] <= 0 and X.indptr.any():  # SciPy does not look when the last pointer says "no entries"
                raise ValueError("indptr must be a non-decreasing sequence")
        except ValueError as error:
            raise ValueError(f"X is a malformed sparse matrix: {error}") from None


def canonical_csr(X: Any) -> Any:
    """Columns ascending and unrepeated in each row, and contiguous arrays. The caller's matrix is left alone."""
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return sparse.csr_array(tuple(map(np.ascontiguousarray, (X.data, X.indices, X.indptr))), shape=X.shape)


def check_row(estimator: Any, row: Any) -> Any:
    """The row given to `explain`, as `check_features` gives a table of one row.

    It may be such a table, values in column order, or a mapping or series of column names to values.
    """
    check_is_fitted(estimator)
    if sparse.issparse(row) and row.ndim == 1:
        row = row.reshape(1, -1)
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
