"""Kernel values against a fixed set of points, and a bounded cache of Gram rows."""

from dataclasses import dataclass

import numpy as np

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.perceptron.dual_kernels import TILE, polynomial_rows, rbf_rows

_PRODUCTS_PER_BLOCK = 1 << 20


@dataclass(frozen=True)
class KernelFunction:
    """Either "rbf", exp(−γ‖x − z‖²), or "poly", (γ x·z + coef0)^degree."""

    name: str
    gamma: float
    coef0: float
    degree: int


class Points:
    """Points laid out for computing a kernel function."""

    def __init__(self, points: Floats, function: KernelFunction) -> None:
        n, n_features = points.shape
        self._function, self._n_points, self.width = function, n, -(-n // TILE) * TILE
        self._tiles = np.zeros((self.width // TILE, n_features, TILE))
        for lane in range(min(n, TILE)):
            self._tiles[: len(points[lane::TILE]), :, lane] = points[lane::TILE]

    def values(self, queries: Floats) -> Doubles:
        """Queries × points."""
        out = np.empty((len(queries), self.width))
        self.fill(queries, out)
        return np.ascontiguousarray(out[:, : self._n_points])

    def fill(self, queries: Floats, out: Doubles, n_jobs: int | None = 1) -> None:
        """Write the kernel's value for each query and point, in rows padded to `width`."""
        function, arrays = self._function, (frozen(np.asarray(queries, np.float64)), frozen(self._tiles))

        def fill_tiles(first: int, last: int) -> None:
            if function.name == "rbf":
                rbf_rows(*arrays, first, last, function.gamma, out)
            elif not polynomial_rows(*arrays, first, last, function.gamma, function.coef0, function.degree, out):
                raise ValueError(
                    "Floating-point overflow in the polynomial kernel. Scale the features, or lower the degree."
                )

        per_tile = TILE * len(queries) * (queries.shape[1] + 16)
        map_blocks(fill_tiles, len(self._tiles), 1 + _PRODUCTS_PER_BLOCK // per_tile, n_jobs)


class GramCache:
    """Rows of the Gram matrix, made when asked for. Once `megabytes` are full, a new row replaces the oldest.

    Without a function, X is the Gram matrix.
    """

    def __init__(self, X: Floats, function: KernelFunction | None, megabytes: float, n_jobs: int | None) -> None:
        self._X, self._n_jobs = X, n_jobs
        self._points = None if function is None else Points(X, function)
        width = len(X) if self._points is None else self._points.width
        n_slots = int(min(len(X), max(1, megabytes * 2**20 // (8 * width))))
        self.rows = np.empty((n_slots, width))
        self.slots = np.full(len(X), -1)
        self._owners, self._n_loaded = [0] * n_slots, 0

    def load(self, row: int) -> None:
        if self.slots[row] >= 0:
            return
        slot = self._n_loaded % len(self.rows)
        if self._n_loaded >= len(self.rows):
            self.slots[self._owners[slot]] = -1
        if self._points is None:
            self.rows[slot] = self._X[:, row]  # a column, as in prediction, in case X is not symmetric
        else:
            self._points.fill(self._X[row : row + 1], self.rows[slot : slot + 1], self._n_jobs)
        self.slots[row], self._owners[slot] = slot, row
        self._n_loaded += 1
