"""SciPy's KDTree interface over the fast tree."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.sparse import coo_array, coo_matrix

from trivium._inputs.arrays import Doubles, Floats, kernel_floats, require_finite
from trivium._inputs.masks import unmasked
from trivium._inputs.parameters import integer
from trivium._runtime.compile import frozen
from trivium._runtime.threads import thread_count
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.metrics import EUCLIDEAN, Metric
from trivium.neighbors.tree import between
from trivium.neighbors.tree.forest import MOST_ROWS, Forest
from trivium.neighbors.tree.index import embedded_points, embedded_queries
lazy from trivium._inputs.state import SavedState


class KDTree:
    """A kd-tree for exact neighbour searches, with the interface of `scipy.spatial.KDTree`.

    Neighbours are ordered by (distance, index). Points can be inserted and deleted; searches may run
    on many threads at once, but not while the tree is being edited.

    Parameters
    ----------
    data : array-like of shape (n, m)
        The points. The tree keeps its own copy, in float32 if they are float32 and otherwise in float64.
    leafsize, compact_nodes, copy_data, balanced_tree
        SciPy's hints. They cannot change an answer, and the tree chooses its own layout.
    boxsize : float or array-like of shape (m,), optional
        Each column's period, or 0 for a column that does not wrap. Points are wrapped into the box.
    workers : int
        Threads for this first build; -1 is all of them. Edits use one.

    Attributes
    ----------
    n : int
        The indices given out so far, deleted ones included. It also marks a missing neighbour.
    m : int
        The number of columns.
    leafsize, boxsize
        As given.

    Examples
    --------
    >>> tree = KDTree([[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]])
    >>> distance, index = tree.query([2, 4.5])
    >>> float(distance), int(index)
    (1.5, 0)
    >>> tree.insert([[2, 5]])
    array([6])
    >>> tree.delete([0])
    >>> tree.query_ball_point([2, 4.5], 3.1)
    [1, 6]
    """

    def __init__(
        self,
        data: ArrayLike,
        leafsize: int = 10,
        compact_nodes: bool = True,
        copy_data: bool = False,
        balanced_tree: bool = True,
        boxsize: ArrayLike | None = None,
        *,
        workers: int | None = 1,
    ) -> None:
        points = kernel_floats(_real(data))
        if points.ndim != 2 or not points.shape[1]:
            raise ValueError(
                f"data must be of shape (n, m), where there are n points of dimension m: got {points.shape}"
            )
        self._configure(points.shape[1], leafsize, boxsize)
        self._forest = Forest(embedded_points(points, self._euclidean), n_jobs=thread_count(workers))

    def _configure(self, n_columns: int, leafsize: int, boxsize: ArrayLike | None) -> None:
        if leafsize < 1:
            raise ValueError("leafsize must be at least 1")
        self.m, self.leafsize, self._euclidean = n_columns, int(leafsize), EUCLIDEAN
        self.boxsize: Doubles | None = None
        self._data: Floats | None = None
        if boxsize is not None:
            periods = np.array(boxsize, np.float64)
            if periods.shape not in [(), (1,), (n_columns,)] or not ((periods >= 0) & (periods < math.inf)).all():
                raise ValueError(f"boxsize must be one finite, non-negative number, or {n_columns} of them")
            self.boxsize = frozen(np.resize(periods, n_columns))
            self._euclidean = Metric(box=frozen(np.where(self.boxsize > 0, self.boxsize, math.inf)))

    @property
    def n(self) -> int:
        return self._forest.n_rows

    @property
    def data(self) -> Floats:
        """The points by index, read-only; NaN for a deleted one. Gathered from the tree on first use."""
        if self._data is None:
            self._data = frozen(self._forest.by_row())
        return self._data

    @property
    def mins(self) -> Doubles:
        """The least value in each column."""
        return np.nan_to_num(np.fmin.reduce([tree.box()[0] for tree in self._forest.trees], dtype=np.float64))

    @property
    def maxes(self) -> Doubles:
        """The greatest value in each column."""
        return np.nan_to_num(np.fmax.reduce([tree.box()[1] for tree in self._forest.trees], dtype=np.float64))

    @property
    def size(self) -> int:
        """The number of nodes in the binary tree."""
        return sum(len(tree.cuts.links) for tree in self._forest.trees)

    # ---- editing

    def insert(self, points: ArrayLike) -> Rows:
        """Add one point or an (n, m) array of them, and return their indices, which continue from `n`."""
        matrix = kernel_floats(self._matrix(points)[0])
        require_finite(matrix)
        self._data = None
        return self._forest.insert(self._euclidean.embed(matrix))

    def delete(self, indices: ArrayLike) -> None:
        """Remove points. Other indices stay as they are. If one is not in the tree, nothing is removed."""
        rows = np.asarray(unmasked(indices)).ravel()
        if rows.size and rows.dtype.kind not in "iu":
            raise TypeError(f"indices must be integers, not {rows.dtype}")
        self._data = None
        self._forest.delete(rows.astype(np.intp))

    # ---- searching from points

    def query(
        self,
        x: ArrayLike,
        k: int | Sequence[int] = 1,
        eps: float = 0.0,
        p: float = 2.0,
        distance_upper_bound: float = math.inf,
        workers: int | None = 1,
    ) -> tuple[Any, Any]:
        """The nearest neighbours of each point in `x`, an array of shape (..., m).

        Parameters
        ----------
        k : int or sequence of int
            How many neighbours, or which ones, counting from 1.
        eps : float
            Allows the k-th distance to be up to 1 + eps times the true one, for speed.
        p : float
            The Minkowski norm: any p > 0, or infinity.
        distance_upper_bound : float
            Only points nearer than this count.
        workers : int
            Threads to use; -1 is all of them.

        Returns
        -------
        distances, indices : arrays of shape (..., k), without the last axis for k=1
            A missing neighbour has an infinite distance and the index `n`.
        """
        most, ranks = _ranks(k)
        matrix, shape = self._matrix(x)
        if not distance_upper_bound >= 0:
            raise ValueError(f"distance_upper_bound must be non-negative, got {distance_upper_bound}")
        if ranks is not None:
            most = min(most, len(self._forest) + 1)  # every later neighbour is missing too
        metric = self._metric(p)
        queries, bound = embedded_queries(matrix, metric), float(distance_upper_bound)
        distances, rows = self._forest.nearest(queries, metric, most, thread_count(workers), bound, _eps(eps))
        if ranks is not None:
            places = np.minimum(ranks, most) - 1
            distances, rows = distances[:, places], rows[:, places]
        if ranks is not None or most > 1:
            shape += (rows.shape[1],)
        if len(shape) == 2 and shape == rows.shape:
            return distances, rows
        return (distances.reshape(shape), rows.reshape(shape)) if shape else (distances[0, 0], rows[0, 0])

    def query_ball_point(
        self,
        x: ArrayLike,
        r: ArrayLike,
        p: float = 2.0,
        eps: float = 0.0,
        workers: int | None = 1,
        return_sorted: bool | None = None,
        return_length: bool = False,
    ) -> Any:
        """The indices at or inside distance `r` of each point in `x`: a list, or an object array of lists.

        `r` is one radius or one for each point. The lists always ascend, whatever `return_sorted` says, and
        `return_length` gives only their lengths. `query_ball_flat` is quicker where arrays will do.
        """
        matrix, shape = self._matrix(x)
        metric, n_jobs = self._metric(p), thread_count(workers)
        queries, radii = embedded_queries(matrix, metric), _radii(r, shape, eps)
        if return_length:
            return self._forest.count(queries, metric, radii, n_jobs).reshape(shape)[()]
        if not shape and len(trees := self._forest.trees) == 1:
            return trees[0].within_alone(queries, metric, radii, False)[0].tolist()
        found = self._forest.within(queries, metric, radii, n_jobs, with_distances=False)
        return np.fromiter(_lists(found, self.n), object, len(queries)).reshape(shape)[()]

    def query_ball_flat(
        self, x: ArrayLike, r: ArrayLike, p: float = 2.0, workers: int | None = 1, return_distance: bool = False
    ) -> Neighborhoods:
        """`query_ball_point` as flat arrays: `offsets`, `indices` and, on request, `distances`.

        The i-th point of `x` owns `indices[offsets[i]:offsets[i + 1]]`, in ascending order.
        """
        matrix, shape = self._matrix(x)
        metric = self._metric(p)
        queries, radii = embedded_queries(matrix, metric), _radii(r, shape)
        return self._forest.within(queries, metric, radii, thread_count(workers), with_distances=return_distance)

    # ---- searching between trees

    def query_ball_tree(self, other: KDTree, r: float, p: float = 2.0, eps: float = 0.0) -> list[list[int]]:
        """For each index of this tree, the ascending indices of `other` at or inside distance `r`."""
        self._check_other(other)
        return _lists(between.neighborhoods(self._forest, other._forest, self._metric(p), _radii(r, (), eps)), other.n)

    def query_pairs(self, r: float, p: float = 2.0, eps: float = 0.0, output_type: str = "set") -> Any:
        """The pairs (i, j), with i < j, at or inside distance `r`: a "set", or an "ndarray" of shape (pairs, 2)."""
        _check_output_type(output_type, "set", "ndarray")
        pairs = between.own_pairs(self._forest, self._metric(p), _radii(r, (), eps))
        return set(zip(*pairs.T.tolist(), strict=True)) if output_type == "set" else pairs

    def count_neighbors(
        self, other: KDTree, r: ArrayLike, p: float = 2.0, weights: Any = None, cumulative: bool = True
    ) -> Any:
        """The number of pairs, one point from each tree, at or inside each distance in `r`.

        `weights` is a pair of arrays by index, either of which may be None, or one array if `other` is this
        tree; a pair then counts for the product of its weights. If not `cumulative`, `r` must not decrease,
        and each count leaves out the pairs counted before it.
        """
        if np.ndim(r) > 1:
            raise ValueError("r must be either a single value or a one-dimensional array of values")
        radii = _radii(r, np.shape(r))
        if not cumulative and (radii[1:] < radii[:-1]).any():
            raise ValueError("r must be non-decreasing for non-cumulative counting.")
        if weights is not None and not isinstance(weights, tuple) and other is not self:
            raise ValueError("Two different trees are used. Specify weights for both in a tuple.")
        self._check_other(other)
        ours, theirs = weights if isinstance(weights, tuple) else (weights, weights)
        weighed = None if ours is None and theirs is None else (self._weights(ours), other._weights(theirs))
        order = radii.argsort(kind="stable")
        shells = between.count_pairs(self._forest, other._forest, self._metric(p), frozen(radii[order]), weighed)
        counts = np.empty_like(shells)
        counts[order] = shells.cumsum() if cumulative else shells
        return counts if np.ndim(r) else counts.item() if weighed is None else counts[0]

    def sparse_distance_matrix(
        self, other: KDTree, max_distance: float, p: float = 2.0, output_type: str = "dok_matrix"
    ) -> Any:
        """The distances up to `max_distance` between this tree's points and those of `other`.

        `output_type` is "dok_array", "coo_array", "dok_matrix", "coo_matrix", "dict", or "ndarray" with the fields
        i, j and v.
        """
        _check_output_type(output_type, "dok_array", "coo_array", "dok_matrix", "coo_matrix", "dict", "ndarray")
        self._check_other(other)
        entries = between.distance_entries(self._forest, other._forest, self._metric(p), _radii(max_distance, ()))
        if output_type == "ndarray":
            return entries
        i, j, v = entries["i"], entries["j"], entries["v"]
        if output_type == "dict":
            return dict(zip(zip(i.tolist(), j.tolist(), strict=True), v.tolist(), strict=True))

        kind = coo_array if output_type.endswith("array") else coo_matrix
        matrix = kind((v.copy(), (i, j)), shape=(self.n, other.n))
        return matrix if output_type.startswith("coo") else matrix.todok()

    # ---- checking

    def _matrix(self, x: ArrayLike) -> tuple[Floats, tuple[int, ...]]:
        """Points one to a row, and the shape that they came in."""
        points = _real(x)
        if points.shape == (self.m,):
            return points[None], ()
        if not points.ndim and self.m == 1:
            points = points[None]
        if points.shape[-1:] != (self.m,):
            raise ValueError(f"x must consist of vectors of length {self.m} but has shape {points.shape}")
        return points if points.ndim == 2 else points.reshape(-1, self.m), points.shape[:-1]

    def _metric(self, p: float) -> Metric:
        if not p > 0:
            raise ValueError(f"Only p-norms with 0<p<=infinity permitted, got p={p}")
        return self._euclidean if p == 2 else self._euclidean._replace(p=float(p))

    def _check_other(self, other: KDTree) -> None:
        if not isinstance(other, KDTree):
            raise TypeError(f"other must be a trivium.KDTree, not {type(other).__module__}.{type(other).__name__}")
        if other.m != self.m:
            raise ValueError(f"The trees have different dimensionality: {self.m} and {other.m}")
        if self._euclidean.box.tolist() != other._euclidean.box.tolist():
            raise ValueError(f"The trees have different periodic boxes: {self.boxsize} and {other.boxsize}")

    def _weights(self, weights: ArrayLike | None) -> Doubles:
        values = np.ones(self.n) if weights is None else np.array(unmasked(weights), np.float64)
        if values.shape != (self.n,):
            raise ValueError(f"Number of weights differ from the number of data points: {values.shape} for {self.n}")
        return values

    # ---- saving

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_data": None}

    def _state(self) -> dict[str, Any]:
        points, rows = self._forest.contents()
        order = np.argsort(rows)
        return {
            "points": points[order],
            "indices": rows[order].astype(np.int64),
            "n": self.n,
            "leafsize": self.leafsize,
            "boxsize": self.boxsize,
        }

    def _restore(self, state: SavedState) -> None:
        points, n_rows = kernel_floats(state.floats("points", (None, None))), state.value("n", integer(0))
        state.require(points.shape[1] > 0, "points", "has no columns")
        state.require(n_rows <= MOST_ROWS, "n", "is too large")
        rows = state.indices("indices", (len(points),), below=n_rows)
        state.require((rows[1:] > rows[:-1]).all(), "indices", "does not ascend")
        boxsize = state.floats("boxsize", (points.shape[1],), least=0) if "boxsize" in state else None
        self._configure(points.shape[1], state.value("leafsize", integer(1)), boxsize)
        self._forest = Forest(self._euclidean.embed(points), rows=rows, n_rows=operator.index(n_rows))


def _real(x: ArrayLike) -> Floats:
    array = np.asarray(unmasked(x))
    if array.dtype.kind == "c":
        raise TypeError("KDTree does not work with complex data")
    return array if array.dtype.char in "fd" else array.astype(np.float64)


def _ranks(k: int | Sequence[int]) -> tuple[int, Rows | None]:
    """The most neighbours that `k` asks for, and which of them if it is a list."""
    if type(k) is int and k > 0:
        return k, None
    ranks = np.asarray(k)
    if ranks.dtype.kind == "f" and (abs(ranks) < 2**53).all() and (ranks % 1 == 0).all():
        ranks = ranks.astype(np.intp)  # SciPy takes whole floats
    if not (ranks.size and ranks.ndim <= 1 and ranks.dtype.kind in "iu"):
        raise ValueError("k must be an integer or a sequence of integers")
    if ranks.min() < 1:
        raise ValueError(f"k must be at least 1, got {ranks.min()}")
    return int(ranks.max()), ranks.astype(np.intp) if ranks.ndim else None


def _eps(eps: float) -> float:
    if not 0 <= eps < math.inf:
        raise ValueError(f"eps must be finite and non-negative, got {eps}")
    return float(eps)


def _radii(r: ArrayLike, shape: tuple[int, ...], eps: float = 0.0) -> Doubles:
    """One radius for each point. Approximating would save no time, so `eps` only forgives rounding at the edge."""
    if type(r) is float and not (shape or eps or math.isnan(r)):
        return frozen(np.array((r,)))
    radii = np.empty(shape)
    radii[...] = unmasked(r)
    if np.count_nonzero(np.isnan(radii)):
        raise ValueError("r must be a number, not NaN")
    if _eps(eps):
        radii *= 1 + min(eps, 1e-12)
    return frozen(radii.ravel())


def _lists(found: Neighborhoods, n_rows: int) -> list[list[int]]:
    recur = len(found.indices) > 4 * n_rows  # the lists then share one Python integer for each index
    indices = np.arange(n_rows, dtype=object)[found.indices] if recur else found.indices
    spans = itertools.pairwise(found.offsets.tolist())
    if len(indices) > 8 * len(found.offsets):  # the garbage collector would walk one long list again and again
        return [indices[start:stop].tolist() for start, stop in spans]
    listed = indices.tolist()
    return [listed[start:stop] for start, stop in spans]


def _check_output_type(output_type: str, *choices: str) -> None:
    if output_type not in choices:
        raise ValueError(f"Invalid output type {output_type!r}: choose one of {', '.join(choices)}")
