"""The one search behind every estimator: an index, plus leaving rows out and matching sparse to dense."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from trivium._inputs.arrays import Doubles, kernel_floats, require_finite
from trivium.neighbors.algorithm import Hints, build_index
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.metric_names import Measure
from trivium.neighbors.neighborhoods import filtered, joined, spread
from trivium.neighbors.pairwise import require_square

_CELLS_MADE_DENSE = 1 << 22


def select(X: Any, rows: Rows, among: Rows, *, precomputed: bool) -> Any:
    """Some rows of X, as a model that was fitted on the rows `among` takes them."""
    if sparse.issparse(X):
        return X[rows][:, among].sorted_indices() if precomputed else X[rows]
    return kernel_floats(X[np.ix_(rows, among)] if precomputed else X[rows])


def check_before_splitting(X: Any, metric: Any) -> None:
    """Refuse training data now, since the error from a part of it would describe only that part."""
    require_finite(X, allow_nan=metric == "nan_euclidean")
    if metric == "precomputed":
        require_square(X)


class Search:
    """Searches the rows `among` of the points, or all of them. Results always count rows as the points do.

    `own` gives for each query a row that it must not find, which is how a training row is left out.
    """

    def __init__(self, points: Any, measure: Measure, hints: Hints, among: Rows | None = None) -> None:
        self.measure, self._among = measure, among
        self._precomputed = measure.name == "precomputed"
        self._is_sparse = sparse.issparse(points)
        if among is not None:
            points = select(points, among, among, precomputed=self._precomputed)
        self.size: int = points.shape[0]
        self.index = build_index(points, measure, hints)

    def points(self) -> Any:
        points = self.index.points()
        return points if self._is_sparse else kernel_floats(points)

    def nearest(self, queries: Any, k: int, own: Rows | None, n_jobs: int | None) -> tuple[Doubles, Rows]:
        if k + (own is not None) > self.size:
            raise ValueError(
                f"Expected n_neighbors {'<=' if own is None else '<'} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {self.size}, n_samples = {queries.shape[0]}"
                + ("" if self._among is None else " (rows of zero weight do not count)")
            )
        # `_matched` would pass these on whole, at a cost that shows in a search for one row.
        if type(queries) is np.ndarray and not (self._is_sparse or self._precomputed):
            distances, rows = self.index.nearest(queries, k + (own is not None), n_jobs)
        else:
            parts = [self.index.nearest(block, k + (own is not None), n_jobs) for _, block in self._matched(queries)]
            distances, rows = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        if self._among is not None:
            rows = self._among[rows]
        if own is None:
            return distances, rows
        keep = rows != own[:, None]
        # A row with more than k earlier copies does not find itself, and then the last one found is the extra one.
        keep[:, -1] &= ~keep.all(axis=1)
        return distances[keep].reshape(-1, k), rows[keep].reshape(-1, k)

    def within(
        self, queries: Any, radii: Doubles, own: Rows | None, n_jobs: int | None, *, with_distances: bool
    ) -> Neighborhoods:
        found = joined(
            [
                self.index.within(block, radii[at], n_jobs, with_distances=with_distances)
                for at, block in self._matched(queries)
            ]
        )
        if self._among is not None:
            found = found._replace(indices=self._among[found.indices])
        return found if own is None else filtered(found, found.indices != spread(own, found.offsets))

    def check_values(self, queries: Any) -> None:
        """For queries about to be split, since a block's error would count rows from the start of the block."""
        require_finite(queries, allow_nan=self.measure.name == "nan_euclidean")

    def _matched(self, queries: Any) -> Iterator[tuple[slice, Any]]:
        """The queries in the form that the index takes: whole, unless they must be made dense."""
        if self._precomputed and self._among is not None:
            yield slice(None), select(queries, np.arange(queries.shape[0]), self._among, precomputed=True)
        elif self._precomputed or isinstance(queries, np.ndarray) != self._is_sparse:
            yield slice(None), queries
        elif self._is_sparse:
            yield slice(None), sparse.csr_array(queries)
        else:
            self.check_values(queries)
            step = 1 + _CELLS_MADE_DENSE // queries.shape[1]
            for start in range(0, queries.shape[0], step):
                yield slice(start, start + step), kernel_floats(queries[start : start + step].toarray())
