"""Rows in C order, from an array in any order and of any real dtype."""

from typing import Any

import numpy as np

from trivium._inputs.arrays import kernel_floats
from trivium._inputs.layout_kernels import RUN, gather_rows
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks

_FEW_CELLS = 1 << 15  # up to here, no kernel is worth compiling
_BLOCK_CELLS = 1 << 19


def is_by_columns(X: np.ndarray) -> bool:
    """Whether X is large, and its transpose is fit for a kernel."""
    return X.size > _FEW_CELLS and X.flags.fnc and X.flags.aligned and X.dtype.isnative and X.dtype.char not in "eg"


def row_block(X: np.ndarray, start: int, stop: int, dtype: Any = None, n_jobs: int | None = 1) -> np.ndarray:
    """`X[start:stop]` as `kernel_floats` gives it, or in another `dtype`.

    A pass that takes a block at a time converts it within the cache, and needs no copy of all X.
    """
    part = X[start:stop]
    wanted = dtype if dtype is not None else np.float32 if X.dtype.type is np.float32 else np.float64
    if part.size <= _FEW_CELLS or (part.flags.c_contiguous and part.dtype == wanted):
        return kernel_floats(part) if dtype is None else frozen(np.require(part, dtype, ["C", "A"]))
    rows = np.empty(part.shape, wanted)

    def fill(first: int, last: int) -> None:
        if last - first >= RUN and is_by_columns(X):
            gather_rows(frozen(X.T), start + first, rows[first:last])
        else:
            rows[first:last] = part[first:last]

    map_blocks(fill, len(rows), max(_BLOCK_CELLS // X.shape[1], 8 * RUN), n_jobs)
    return frozen(rows)
