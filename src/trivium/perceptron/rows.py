"""Dense or CSR rows, and the weights that meet them, as `row_kernels` wants both."""

from typing import Any, NoReturn

import numpy as np

from trivium._inputs.arrays import Floats, Integers, require_finite
from trivium._runtime.compile import frozen


def kernel_rows(X: Any) -> tuple[Floats, Integers | None, Integers | None]:
    if isinstance(X, np.ndarray):
        return frozen(X.reshape(-1)), None, None
    return frozen(X.data), frozen(X.indices), frozen(X.indptr)


def laid_out(array: np.ndarray, by_plane: bool, dtype: Any = None) -> np.ndarray:
    """Planes × features, with each plane together, as dense rows want, or else each feature."""
    return np.asarray(array, dtype, order="C" if by_plane else "F")


def row_cost(X: Any) -> int:
    """About what scoring one row against one plane costs, in products."""
    return 16 + (X.shape[1] if isinstance(X, np.ndarray) else 4 * X.nnz // X.shape[0])


def refuse_overflow(X: Any) -> NoReturn:
    require_finite(X)
    raise ValueError(
        "Floating-point overflow: a score is too large to hold. Scale the features, as StandardScaler does."
    )
