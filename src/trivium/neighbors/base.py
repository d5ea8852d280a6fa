"""What the neighbour estimators share: fitting the search, and scikit-learn's ways of asking it."""

import math
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from trivium._inputs.arrays import Doubles, kernel_floats
from trivium._inputs.features import check_features
from trivium._inputs.masks import unmasked
from trivium._inputs.parameters import MAPPING, N_JOBS, NONE, Rule, integer, real
from trivium._inputs.state import SavedState
from trivium._runtime.compile import frozen
from trivium.neighbors.algorithm import ALGORITHM, Hints
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.metric_names import EXPONENT, METRIC, Measure, resolve
from trivium.neighbors.neighborhoods import distances_of, flattened, ragged, sort_nearest_first
from trivium.neighbors.search import Search

N_NEIGHBORS = integer(1) | NONE
RADIUS = real(0, math.inf, "[]") | NONE
SEARCH_RULES = {
    "algorithm": ALGORITHM,
    "leaf_size": integer(1),
    "metric": METRIC,
    "p": EXPONENT | NONE,
    "metric_params": MAPPING | NONE,
    "n_jobs": N_JOBS,
}

_USUAL_NEIGHBORS = 10  # what `auto` plans for when the estimator has no k


class NeighborsBase(BaseEstimator):
    """Holds the training rows in a `Search`."""

    _read_when_predicting: ClassVar[tuple[str, ...]] = ("n_neighbors", "radius", "ties", "weights")
    _rules: ClassVar[dict[str, Rule]]
    algorithm: str
    metric: Any
    p: float | None
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    n_features_in_: int

    def _checked(self, X: Any, *, reset: bool) -> Any:
        if self.metric == "precomputed" and sparse.issparse(X) and X.format not in ("csr", "csc", "coo", "lil"):
            raise TypeError(
                f"Sparse matrix in {X.format!r} format is not supported due to its handling of explicit zeros"
            )
        return check_features(self, X, reset=reset, accept_sparse=True)

    def _fit_search(self, X: Any) -> None:
        measure = resolve(self.metric, self.p, self.metric_params, X.shape[1])
        self._search = self._new_search(X, measure)
        self.effective_metric_, self.effective_metric_params_ = measure.name, dict(measure.params)
        self.n_samples_fit_: int = X.shape[0]

    def _new_search(self, X: Any, measure: Measure, among: Rows | None = None) -> Search:
        k = getattr(self, "n_neighbors", None) or _USUAL_NEIGHBORS
        return Search(X, measure, Hints(self.algorithm, k, self.n_jobs), among)

    def _queries(self, X: Any) -> tuple[Any, Rows | None]:
        """The rows to search for and, if X is None, the training row that each must leave out."""
        if X is not None:
            return self._checked(X, reset=False), None
        check_is_fitted(self)
        return self._search.points(), np.arange(self.n_samples_fit_)

    def _graph(self, found: Neighborhoods, mode: str) -> Any:
        values = distances_of(found) if mode == "distance" else np.ones(len(found.indices))
        kind = sparse.csr_array if get_config()["sparse_interface"] == "sparray" else sparse.csr_matrix
        return kind((values, found.indices, found.offsets), shape=(len(found.offsets) - 1, self.n_samples_fit_))

    def _state(self) -> dict[str, Any]:
        points = self._search.points()
        if sparse.issparse(points):
            return {"sparse_points": {"values": points.data, "columns": points.indices, "offsets": points.indptr}}
        return {"points": points}

    def _restore(self, state: SavedState) -> None:
        self._fit_search(self._saved_points(state))

    def _saved_points(self, state: SavedState) -> Any:
        if "sparse_points" not in state:
            points = state.array("points", (None, self.n_features_in_))
            state.require(points.size and points.dtype.kind == "f", "points", "does not hold floats")
            return kernel_floats(points)
        parts = state.group("sparse_points")
        values = parts.floats("values", (None,))
        columns = parts.indices("columns", values.shape, below=self.n_features_in_)
        offsets = parts.indices("offsets", (None,), below=len(values) + 1)
        ascending = len(offsets) > 1 and offsets[0] == 0 and offsets[-1] == len(values) and np.diff(offsets).min() >= 0
        parts.require(ascending, "offsets", "does not divide the values into rows")
        points = sparse.csr_array((values, columns, offsets), shape=(len(offsets) - 1, self.n_features_in_))
        parts.require(points.has_canonical_format, "columns", "is out of order")
        return points

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags


class KNeighborsQueries(NeighborsBase):
    """The k nearest training rows."""

    n_neighbors: int

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Find the nearest training rows, ordered by (distance, row).

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            None asks for each training row's neighbours among the others.
        n_neighbors : int, default=None
            None is the estimator's own.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only if `return_distance`.
        indices : ndarray of shape (n_queries, n_neighbors)
        """
        queries, own = self._queries(X)
        distances, rows = self._search.nearest(queries, self._k(n_neighbors), own, self.n_jobs)
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Any:
        """The result of `kneighbors` as a CSR matrix of shape (n_queries, n_samples_fit).

        `mode` is "connectivity" for ones, or "distance". Each row is stored nearest first.
        """
        _check_mode(mode)
        return self._graph(flattened(*self.kneighbors(X, n_neighbors)), mode)

    def _k(self, given: int | None = None) -> int:
        k = self.n_neighbors if given is None else given
        if not isinstance(k, (int, np.integer)):
            raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
        if k <= 0:
            raise ValueError(f"Expected n_neighbors > 0. Got {k}")
        return int(k)


class RadiusQueries(NeighborsBase):
    """The training rows at or inside a radius."""

    radius: float

    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """Find the training rows at or inside a radius.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_queries, n_features), default=None
            None asks for each training row's neighbours among the others.
        radius : float or array-like of shape (n_queries,), default=None
            None is the estimator's own.
        return_distance : bool, default=True
        sort_results : bool, default=False
            Order by (distance, row) and not by row.

        Returns
        -------
        distances : ndarray of shape (n_queries,) that holds arrays
            Only if `return_distance`.
        indices : ndarray of shape (n_queries,) that holds arrays
        """
        if sort_results and not return_distance:
            raise ValueError("return_distance must be True if sort_results is True.")
        found = self._within(X, radius, with_distances=return_distance, sort=sort_results)
        rows = ragged(found.indices, found.offsets)
        return (ragged(distances_of(found), found.offsets), rows) if return_distance else rows

    def radius_neighbors_graph(
        self, X: Any = None, radius: Any = None, mode: str = "connectivity", sort_results: bool = False
    ) -> Any:
        """The result of `radius_neighbors` as a CSR matrix of shape (n_queries, n_samples_fit).

        `mode` is "connectivity" for ones, or "distance".
        """
        _check_mode(mode)
        return self._graph(self._within(X, radius, with_distances=mode == "distance", sort=sort_results), mode)

    def _within(self, X: Any, radius: Any, *, with_distances: bool, sort: bool) -> Neighborhoods:
        queries, own = self._queries(X)
        radii = self._radii(queries.shape[0], radius)
        found = self._search.within(queries, radii, own, self.n_jobs, with_distances=bool(with_distances or sort))
        return sort_nearest_first(found, self.n_jobs) if sort else found

    def _radii(self, n_queries: int, given: Any = None) -> Doubles:
        radius = self.radius if given is None else given
        radii = np.array(unmasked(radius), np.float64)
        if radii.shape not in ((), (n_queries,)):
            raise ValueError(
                f"radius must be one number or one for each of {n_queries} queries, got shape {radii.shape}"
            )
        if not (radii.min() if radii.ndim else float(radii)) >= 0:
            raise ValueError(f"radius must be a non-negative number, got {radius!r}")
        return frozen(radii if radii.ndim else radii.repeat(n_queries))


def _check_mode(mode: str) -> None:
    if mode not in ("connectivity", "distance"):
        raise ValueError(f'Unsupported mode, must be one of "connectivity", or "distance" but got "{mode}" instead')
