"""A matrix product whose every sum runs in column order, so that a row's result is the same in any batch.

BLAS is no faster on the shapes that classifiers have, starts threads of its own, and rounds by the batch.
"""

from typing import TypeAlias

import numpy as np

from trivium._runtime.compile import frozen, helper, kernel
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium._runtime.lanes import load, muladd, store

#: The rows of `right` and `out` are padded to a multiple of this.
WIDTH = 4

_TALL = 6  # rows in a tile: with two vectors each, their sums fill twelve of the sixteen registers
_DEEP = 256  # rows of `right` in a pass, so that the strip which the tiles share stays in the nearest cache
_TWO_VECTORS, _ONE_VECTOR = (0,) * (2 * WIDTH), (0,) * WIDTH

Depth: TypeAlias = tuple[int, int]  # the first and last rows of `right` in a pass
Width: TypeAlias = tuple[int, ...]  # a tuple's length is known when compiling


def add_product(left: np.ndarray, right: np.ndarray, n_columns: int, out: np.ndarray) -> None:
    """`out += left @ right` in the first `n_columns` columns, and in their padding up to a whole vector."""
    _add_strips(frozen(left), frozen(right), n_columns, np.empty((_DEEP + 1) * 2 * WIDTH), out)


@kernel
def _add_strips(left: np.ndarray, right: np.ndarray, n_columns: int, scratch: np.ndarray, out: np.ndarray) -> None:
    strip = scratch[-signed(scratch.ctypes.data) % 64 // 8 :]  # on a cache line
    for top in range(0, len(right), _DEEP):
        depth = top, min(top + _DEEP, len(right))
        for column in range(0, n_columns, 2 * WIDTH):
            if n_columns - column > WIDTH:
                _add_strip(left, right, strip, out, column, depth, _TWO_VECTORS)
            else:
                _add_strip(left, right, strip, out, column, depth, _ONE_VECTOR)


@helper
def _add_strip(
    left: np.ndarray, right: np.ndarray, strip: np.ndarray, out: np.ndarray, column: int, depth: Depth, width: Width
) -> None:
    """A few columns of `right` are first copied together: far apart, they would evict each other from the cache."""
    for step in range(*depth):
        keep_rolled()
        store(strip, (step - depth[0]) * len(width), load(right, step * right.shape[1] + column, width))
    for row in range(0, len(left), _TALL):
        _add_tile(left, strip, out, row, column, depth, width)


@helper
def _add_tile(
    left: np.ndarray, strip: np.ndarray, out: np.ndarray, a: int, column: int, depth: Depth, width: Width
) -> None:
    """Six rows from row `a` on share each load from the strip. Any that are past the end repeat the last."""
    stride, last = out.shape[1], len(out) - 1
    b, c, d, e, f = min(a + 1, last), min(a + 2, last), min(a + 3, last), min(a + 4, last), min(a + 5, last)
    row_a, row_b, row_c, row_d, row_e, row_f = left[a], left[b], left[c], left[d], left[e], left[f]
    sum_a, sum_b = load(out, a * stride + column, width), load(out, b * stride + column, width)
    sum_c, sum_d = load(out, c * stride + column, width), load(out, d * stride + column, width)
    sum_e, sum_f = load(out, e * stride + column, width), load(out, f * stride + column, width)
    for step in range(*depth):
        keep_rolled()
        factors, at = load(strip, (step - depth[0]) * len(width), width), unsigned(step)
        sum_a, sum_b = muladd(factors, row_a[at], sum_a), muladd(factors, row_b[at], sum_b)
        sum_c, sum_d = muladd(factors, row_c[at], sum_c), muladd(factors, row_d[at], sum_d)
        sum_e, sum_f = muladd(factors, row_e[at], sum_e), muladd(factors, row_f[at], sum_f)
    store(out, a * stride + column, sum_a)
    store(out, b * stride + column, sum_b)
    store(out, c * stride + column, sum_c)
    store(out, d * stride + column, sum_d)
    store(out, e * stride + column, sum_e)
    store(out, f * stride + column, sum_f)
