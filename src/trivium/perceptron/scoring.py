"""Scores of planes that are held still: w·x + b − threshold, with the sign that training would find."""

from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._inputs.layout import is_by_columns, row_block
from trivium._runtime.compile import frozen
from trivium._runtime.product import VECTOR_BYTES, add_product
from trivium._runtime.threads import map_blocks
from trivium.perceptron.row_kernels import WIDTH
from trivium.perceptron.rows import kernel_rows, laid_out, refuse_overflow, row_cost
from trivium.perceptron.score_kernels import pick_classes, score_columns, score_plainly, score_rows

_PRODUCTS_PER_BLOCK, _MOST_PRODUCTS = 1 << 22, 1 << 30
_FEW_PLANES, _MANY_PLANES, _MANY_WEIGHTS = 5, 16, 1024
_FEW_ROWS = 32


class Scorer:
    """Scores X, which is a CSR array or an array of any order and real dtype, a block of rows at a time.

    A few planes take each row in turn, or each column if X is stored by columns; many take a matrix product.
    """

    def __init__(self, X: Any, coef: Floats, intercepts: Doubles, threshold: float = 0.0) -> None:
        self._X, self._dense, self._n_planes = X, isinstance(X, np.ndarray), len(coef)
        single = coef.dtype.type is X.dtype.type is np.float32
        weights = laid_out(coef, self._dense, np.float32 if single else np.float64)
        self._model = frozen(weights if self._dense else weights.T), frozen(intercepts), threshold
        many = len(coef) >= _MANY_PLANES or (len(coef) > _FEW_PLANES and coef.size >= _MANY_WEIGHTS)
        self._as_product = self._dense and many
        self._table = _padded_transpose(weights) if self._as_product and len(X) > _FEW_ROWS else None
        # Each block of a product reads all the weights, so it needs many rows, short of delaying Ctrl-C.
        least = max(60, min(240, len(X) // 4, _MOST_PRODUCTS // coef.size)) if self._as_product else 16
        self._block = least + _PRODUCTS_PER_BLOCK // (row_cost(X) * (len(coef) + 8))

    def scores(self, n_jobs: int | None = None) -> Doubles:
        """Rows × planes."""
        out = np.empty((self._X.shape[0], self._n_planes))
        map_blocks(lambda start, stop: self._fill(start, out[start:stop]), len(out), self._block, n_jobs)
        return out

    def labels(self, classes: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Each row's class. Its scores never leave the cache."""
        out = np.empty(self._X.shape[0], classes.dtype)

        def label(start: int, stop: int) -> None:
            scores = np.empty((stop - start, self._n_planes))
            self._fill(start, scores)
            classes.take(best_classes(scores), out=out[start:stop], mode="clip")  # the default mode copies twice

        map_blocks(label, len(out), self._block, n_jobs)
        return out

    def _fill(self, start: int, scores: Doubles) -> None:
        X = self._X
        if not self._dense:
            finite = self._by_rows(X, start, scores)
        elif self._n_planes <= _FEW_PLANES and is_by_columns(X):
            finite = score_columns(frozen(X.T), start, *self._model, np.zeros(scores.shape[::-1]), scores)
        else:
            finite = self._by_rows(row_block(X, start, start + len(scores)), 0, scores)
        if not finite:
            refuse_overflow(X)

    def _by_rows(self, X: Any, start: int, scores: Doubles) -> bool:
        arguments = *kernel_rows(X), start, *self._model
        if not self._as_product and (X.shape[1] < WIDTH if self._dense else self._n_planes == 1):
            return score_plainly(*arguments, scores)
        products = self._products(X) if self._as_product else None
        return score_rows(*arguments, products, np.empty(self._n_planes + 2 * WIDTH), scores)

    def _products(self, rows: Floats) -> Floats:
        """w·x, rows × planes. For a few rows it is cheaper to transpose them than the weights, and rounds alike."""
        weights = self._model[0]
        rows = rows.astype(weights.dtype, copy=False)
        if self._table is not None:
            return _product(rows, self._table, len(weights))
        return _product(weights, _padded_transpose(rows), len(rows)).T[: len(rows)].copy()


def best_classes(scores: Doubles) -> Integers:
    """The code of the class with the largest score. A tie, or a lone plane's score of 0, goes to the first."""
    codes = np.empty(len(scores), np.intp)
    pick_classes(scores, codes)
    return codes


def _padded_transpose(matrix: Floats) -> Floats:
    padding = -len(matrix) % (VECTOR_BYTES // matrix.itemsize)
    table = np.zeros((matrix.shape[1], len(matrix) + padding), matrix.dtype)
    table[:, : len(matrix)] = matrix.T
    return table


def _product(left: Floats, right: Floats, n_columns: int) -> Floats:
    out = np.zeros((len(left), right.shape[1]), right.dtype)
    add_product(left, right, n_columns, out)
    return out
