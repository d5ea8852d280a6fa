"""Numeric arrays as kernels want them. Nothing here imports scikit-learn, so `KDTree` need not."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trivium._runtime.compile import frozen

type Floats = NDArray[np.floating[Any]]
type Doubles = NDArray[np.float64]
type Integers = NDArray[np.integer[Any]]


def _for_kernels(array: np.ndarray, dtype: type[np.floating[Any]]) -> Any:
    array = np.asarray(array, dtype, "C")
    return frozen(array if array.flags.aligned else array.copy())


def kernel_floats(array: np.ndarray) -> Floats:
    """C-ordered, aligned and read-only; float32 stays so and all else becomes float64. Copies only if it must."""
    return _for_kernels(array, np.float32 if array.dtype.type is np.float32 else np.float64)


def kernel_doubles(array: np.ndarray) -> Doubles:
    """As `kernel_floats`, but always float64."""
    return _for_kernels(array, np.float64)


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.generic]) -> np.ndarray:
    """Zeros that start on a cache line. A load that straddles two lines costs twice as much."""
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: tuple[int, ...], dtype: type[np.generic]) -> np.ndarray:
    return _aligned(np.empty, shape, dtype)


def _aligned(allocate: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: type[np.generic]) -> np.ndarray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = allocate(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def require_finite(matrix: Any, name: str = "X", *, allow_nan: bool = False) -> None:
    """Name the first NaN or infinity in a 2-d array or a CSR matrix.

    It costs a pass over the data, so large inputs come here only after a kernel has met such a value.
    """
    dense = isinstance(matrix, np.ndarray)
    values = matrix if dense else matrix.data
    if values.size <= 32 and math.isfinite(sum(values.ravel().tolist())):  # quicker than any call into NumPy
        return
    bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
    if not np.count_nonzero(bad):  # quicker than `any` on a single row
        return
    at = int(bad.argmax())
    if dense:
        row, column = divmod(at, matrix.shape[1])
    else:
        row, column = int(np.searchsorted(matrix.indptr, at, side="right")) - 1, matrix.indices[at]
    found = "NaN" if np.isnan(values.flat[at]) else "infinity"
    raise ValueError(
        f"Input {name} contains {found} at row {row}, column {column}: "
        f"values must be finite, check for nan or inf values"
    )
