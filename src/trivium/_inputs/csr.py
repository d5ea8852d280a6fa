"""Sparse X, checked before any unchecked loop reads it: ours, or SciPy's."""

from typing import Any

import numpy as np
from scipy import sparse


def is_sound_csr(X: Any) -> bool:
    """Whether X is a CSR matrix whose three arrays a kernel can take as they are. SciPy's own check is slower."""
    if X.format != "csr" or X.ndim != 2:
        return False
    (n_rows, n_columns), indices, indptr = X.shape, X.indices, X.indptr
    return bool(
        all(part.ndim == 1 and part.flags.c_contiguous for part in (X.data, indices, indptr))
        and indices.dtype == indptr.dtype
        and indices.dtype in (np.int32, np.int64)
        and len(indptr) == n_rows + 1
        and indptr[0] == 0
        and indptr[-1] == len(indices) == len(X.data)
        and not np.count_nonzero(indptr[1:] < indptr[:-1])
        # Read as unsigned, a negative index is too large.
        and indices.view(f"u{indices.itemsize}").max(initial=0) < min(n_columns, 256**indices.itemsize // 2)
    )


def is_canonical(X: Any) -> bool:
    """Whether the columns ascend strictly in each row of a sound CSR matrix.

    SciPy's `has_canonical_format` is a note on the caller's matrix, and outlives any edit to its indices.
    """
    in_order = np.empty(len(X.indices) + 1, bool)
    np.greater(X.indices[1:], X.indices[:-1], out=in_order[1:-1])
    in_order[X.indptr] = True
    return bool(in_order.all())


def checked_structure(X: Any) -> Any:
    """A sparse matrix on the same arrays, once they are known to fit together. Anything else as it is.

    SciPy's constructors check little, and nothing stops a caller from editing the arrays afterwards.
    """
    if not sparse.issparse(X) or X.format in ("dok", "dia"):  # these two hold no index that could be out of range
        return X
    try:
        if X.format == "coo":
            _require_integers(*X.coords)
            return type(X)((X.data, X.coords), shape=X.shape)
        X = X.tocsr() if X.format == "lil" else X
        _require_integers(X.indices, X.indptr)
        X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
        X.check_format(full_check=True)
        if X.indptr[-1] <= 0 and X.indptr.any():  # SciPy does not look when the last pointer says "no entries"
            raise ValueError("indptr must be a non-decreasing sequence")
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}") from None
    return X


def _require_integers(*indices: np.ndarray) -> None:
    if any(part.dtype.kind not in "iu" for part in indices):
        raise ValueError("its indices must be integers")


def canonical_csr(X: Any, dtype: Any = None) -> Any:
    """Columns ascending and unrepeated in each row, and contiguous arrays. The caller's matrix is left alone."""
    data, indices, indptr = np.ascontiguousarray(X.data, dtype), *map(np.ascontiguousarray, (X.indices, X.indptr))
    result = sparse.csr_array((data, indices, indptr), shape=X.shape)
    if not result.has_canonical_format:  # unlike X, a new matrix has no stale note
        result = result.copy()
        result.sum_duplicates()
    return result
