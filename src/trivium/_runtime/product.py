"""A matrix product whose every sum runs in a fixed order, so that a row's result is the same in any batch.

BLAS is no faster on the shapes that classifiers have, starts threads of its own, and rounds by the batch.
"""

import numpy as np

from trivium._runtime.compile import frozen, helper, kernel
from trivium._runtime.cpu import REGISTER_BYTES
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium._runtime.lanes import Lanes, load, muladd, splat, store

#: The rows of `right` and `out` are padded to whole vectors of this size.
VECTOR_BYTES = 32

#: Terms are summed in runs of this many, so that the strip of `right` in use stays in the nearest cache.
RUN = 256

_TALL = 6  # rows in a tile: with two registers each, their sums fill twelve of the sixteen
_MOST_VECTORS = 2 * max(REGISTER_BYTES // VECTOR_BYTES, 1)

type Run = tuple[int, int]  # where it starts and stops
type Width = tuple[int, ...]  # a number of lanes, as the length of a tuple, which is known when compiling


def add_product(left: np.ndarray, right: np.ndarray, n_columns: int, out: np.ndarray) -> None:
    """`out += left @ right` in the first `n_columns` columns, and in their padding. All three have one dtype."""
    vector = (0,) * (VECTOR_BYTES // out.itemsize)
    widest = vector * _MOST_VECTORS
    scratch = np.empty((RUN + 1) * len(widest), out.dtype)
    _add_strips(frozen(left), frozen(right), n_columns, (vector, 2 * vector, widest), scratch, out)


@kernel
def _add_strips(
    left: np.ndarray, right: np.ndarray, n_columns: int, widths: tuple[Width, ...], scratch: np.ndarray, out: np.ndarray
) -> None:
    one, two, widest = widths
    in_widest = (n_columns + len(one) - 1) // len(widest) * len(widest)
    strip = scratch[-signed(scratch.ctypes.data) % 64 // scratch.itemsize :]  # on a cache line
    for top in range(0, len(right), RUN):
        run = top, min(top + RUN, len(right))
        for column in range(0, in_widest, len(widest)):
            _add_strip(left, right, strip, out, column, run, widest)
        for column in range(in_widest, n_columns, len(two)):
            if n_columns - column > len(one):
                _add_strip(left, right, strip, out, column, run, two)
            else:
                _add_strip(left, right, strip, out, column, run, one)


@helper
def _add_strip(
    left: np.ndarray, right: np.ndarray, strip: np.ndarray, out: np.ndarray, column: int, run: Run, width: Width
) -> None:
    """A few columns of `right` are first copied together: far apart, they would evict each other from the cache."""
    for step in range(*run):
        keep_rolled()
        store(strip, (step - run[0]) * len(width), load(right, step * right.shape[1] + column, width))
    for row in range(0, len(left), _TALL):
        _add_tile(left, strip, out, row, column, run, width)


@helper
def _add_tile(
    left: np.ndarray, strip: np.ndarray, out: np.ndarray, a: int, column: int, run: Run, width: Width
) -> None:
    """Six rows from row `a` on share each load from the strip. Any that are past the end repeat the last."""
    last = len(out) - 1
    b, c, d, e, f = min(a + 1, last), min(a + 2, last), min(a + 3, last), min(a + 4, last), min(a + 5, last)
    row_a, row_b, row_c, row_d, row_e, row_f = left[a], left[b], left[c], left[d], left[e], left[f]
    sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = splat(out.dtype.type(0), width)
    for step in range(*run):
        keep_rolled()
        factors, at = load(strip, (step - run[0]) * len(width), width), unsigned(step)
        sum_a, sum_b = muladd(factors, row_a[at], sum_a), muladd(factors, row_b[at], sum_b)
        sum_c, sum_d = muladd(factors, row_c[at], sum_c), muladd(factors, row_d[at], sum_d)
        sum_e, sum_f = muladd(factors, row_e[at], sum_e), muladd(factors, row_f[at], sum_f)
    _add_to(out, a, column, sum_a, width)
    _add_to(out, a + 1, column, sum_b, width)
    _add_to(out, a + 2, column, sum_c, width)
    _add_to(out, a + 3, column, sum_d, width)
    _add_to(out, a + 4, column, sum_e, width)
    _add_to(out, a + 5, column, sum_f, width)


@helper
def _add_to(out: np.ndarray, row: int, column: int, sums: Lanes, width: Width) -> None:
    if row < len(out):
        at = row * out.shape[1] + column
        store(out, at, load(out, at, width) + sums)
