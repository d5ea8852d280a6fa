"""Search by measuring every pair, a block of queries at a time: for metrics without a kernel, and given distances."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
lazy from scipy.spatial.distance import cdist
lazy from sklearn.metrics import DistanceMetric, pairwise_distances

from trivium._inputs.arrays import Doubles, require_finite
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.neighbors import pairwise_kernels
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.metric_names import BOOLEAN_METRICS, Measure
from trivium.neighbors.neighborhoods import filtered, first_k, joined, sort_nearest_first, spread

_PAIRS_AT_ONCE = 1 << 18
_CELLS_AT_ONCE = 1 << 26  # pairs × columns, which bounds the time between two looks at Ctrl-C


def require_square(distances: Any) -> None:
    n_rows, n_columns = distances.shape
    if n_rows != n_columns:
        raise ValueError(f"Precomputed matrix must be square. Input is a {n_rows}x{n_columns} matrix.")


class PairwiseIndex:
    """An `Index` over SciPy's and scikit-learn's pairwise functions. A distance that is NaN counts as infinite."""

    def __init__(self, points: Any, measure: Measure) -> None:
        self._measure = measure
        self._check(points)
        if measure.name == "precomputed":
            require_square(points)
        self._points = points.copy()

    def points(self) -> Any:
        return self._points

    def nearest(self, queries: Any, k: int, n_jobs: int | None) -> tuple[Doubles, Rows]:
        def best(distances: Doubles, start: int, stop: int) -> tuple[Doubles, Rows]:
            candidates = _inside(distances, np.partition(distances, k - 1, axis=1)[:, k - 1])
            return first_k(sort_nearest_first(candidates, 1), k)

        self._check(queries)
        if self._is_graph(queries):
            return _nearest_in_graph(queries, k, n_jobs)
        distances, rows = zip(*self._reduce(queries, best, n_jobs), strict=True)
        return np.concatenate(distances), np.concatenate(rows)

    def within(self, queries: Any, radii: Doubles, n_jobs: int | None, *, with_distances: bool) -> Neighborhoods:
        self._check(queries)
        if self._is_graph(queries):
            edges = _edges(queries)
            found = filtered(edges, edges.distances <= spread(radii, edges.offsets))
        else:
            found = joined(self._reduce(queries, lambda block, start, stop: _inside(block, radii[start:stop]), n_jobs))
        return found if with_distances else found._replace(distances=None)

    def _is_graph(self, queries: Any) -> bool:
        return self._measure.name == "precomputed" and sparse.issparse(queries)

    def _check(self, matrix: Any) -> None:
        require_finite(matrix, allow_nan=self._measure.name == "nan_euclidean")
        if (
            self._measure.name == "precomputed"
            and (matrix.data if sparse.issparse(matrix) else matrix).min(initial=0) < 0
        ):
            raise ValueError("Negative values in data passed to precomputed distance matrix X.")

    def _reduce(self, queries: Any, reduce: Callable[[Doubles, int, int], Any], n_jobs: int | None) -> list[Any]:
        measure_block = self._block_function()

        def task(start: int, stop: int) -> Any:
            distances = measure_block(queries[start:stop])
            return reduce(np.fmin(distances, np.inf, dtype=np.float64), start, stop)

        n_points, n_columns = self._points.shape
        cells = 1 if self._measure.name == "precomputed" else n_columns
        block = 1 + min(_PAIRS_AT_ONCE, _CELLS_AT_ONCE // cells) // n_points
        # A caller's function holds the GIL, and may not be safe on threads.
        return map_blocks(task, queries.shape[0], block, 1 if callable(self._measure.name) else n_jobs)

    def _block_function(self) -> Callable[[Any], np.ndarray]:
        """From a block of queries to their distances from every point."""
        name, params, _ = self._measure
        if name == "precomputed":
            return lambda block: block
        dtype = bool if name in BOOLEAN_METRICS else np.float64
        points = self._points.astype(dtype, copy=False)
        if name == "nan_euclidean":
            columns = frozen(np.ascontiguousarray(points.T))
            return lambda block: _nan_euclidean(block, columns)
        if isinstance(name, DistanceMetric):
            return lambda block: name.pairwise(block.astype(dtype), points)
        if callable(name):
            return lambda block: pairwise_distances(block.astype(dtype), points, metric=name, **params)
        # SciPy dropped the first name; scikit-learn's two formulas are the same.
        name = "rogerstanimoto" if name == "sokalmichener" else name
        return lambda block: cdist(block.astype(dtype), points, name, **params)


def _nan_euclidean(queries: np.ndarray, columns: Doubles) -> Doubles:
    distances = np.zeros((len(queries), columns.shape[1]))
    pairwise_kernels.nan_euclidean(
        queries.astype(np.float64, order="C"), columns, np.empty(columns.shape[1]), distances
    )
    return distances


def _inside(distances: Doubles, radii: Doubles) -> Neighborhoods:
    n_queries, n_points = distances.shape
    at = np.flatnonzero(distances <= radii[:, None])
    return Neighborhoods(np.searchsorted(at, np.arange(n_queries + 1) * n_points), at % n_points, distances.take(at))


def _edges(graph: Any) -> Neighborhoods:
    """The stored entries of a sparse matrix of distances. A pair that is not stored is not a candidate."""
    return Neighborhoods(graph.indptr.astype(np.intp), graph.indices.astype(np.intp), graph.data.astype(np.float64))


def _nearest_in_graph(graph: Any, k: int, n_jobs: int | None) -> tuple[Doubles, Rows]:
    if (fewest := np.diff(graph.indptr).min()) < k:
        raise ValueError(
            f"{k} neighbors per samples are required, but some samples have only {fewest} neighbors "
            f"in precomputed graph matrix. Ask for fewer, or make the graph with more."
        )
    return first_k(sort_nearest_first(_edges(graph), n_jobs), k)
