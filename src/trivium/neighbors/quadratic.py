"""Squared Euclidean and Mahalanobis distances, which rank rows as a Euclidean search of the same or whitened rows does.

That holds only up to rounding, so the search merely proposes candidates, and the definition decides among them.

The margin. Scale the d columns so that the form has a unit diagonal, and let λ be its least eigenvalue. Relative to
the form's value, its Cholesky factor and the definition's sums each err by at most about d²·ε/λ. Whitening moves a row
z by at most d^1.5·ε·‖z‖/√λ, and a point at r from a query q has ‖z‖ ≤ ‖q‖ + r. So the two distances differ by less than
ρ·(r + ‖q‖), with ρ = 4·(d + 2)²·ε/λ. A k-nearest search converts in both directions, and so needs that twice.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, kernel_floats, require_finite
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.neighbors.index import Index, Neighborhoods, Rows
from trivium.neighbors.metric_names import Measure
from trivium.neighbors.neighborhoods import (
    distances_of,
    filtered,
    first_k,
    flattened,
    joined,
    sort_nearest_first,
    spread,
)
from trivium.neighbors.quadratic_kernels import measure_balls

_WIDEST_MARGIN = 1e-3
#: Below the first distance squares lose their digits, and above the second they may overflow.
_LEAST_SOUND, _MOST_SOUND = 1e-140, 1e140
_CANDIDATES_AT_ONCE, _FEWEST_BALLS = 1 << 22, 16
_PRODUCTS_AT_ONCE = 1 << 20
_ABSENT = frozen(np.empty((0, 0)))


class Form(NamedTuple):
    """`matrix` is `whitening @ whitening.T`; both are empty for the squared Euclidean distance."""

    matrix: Doubles
    whitening: Doubles
    margin: float


def quadratic_form(measure: Measure, n_columns: int) -> Form | None:
    """None for any other metric, and for a matrix too near to singular for the margin to be of use."""
    margin = 12 * (n_columns + 2) ** 2 * float(np.finfo(float).eps)  # 2ρ, with room for terms of higher order
    if measure.name == "sqeuclidean" and not measure.params:
        return Form(_ABSENT, _ABSENT, margin)
    if measure.name != "mahalanobis":
        return None
    matrix = (measure.params["VI"] + measure.params["VI"].T) / 2
    if not matrix.diagonal().min() > 0:
        return None
    scales = np.sqrt(matrix.diagonal())
    scaled = matrix / scales / scales[:, None]
    least = np.linalg.eigvalsh(scaled)[0]
    if margin > least * _WIDEST_MARGIN:
        return None
    return Form(matrix, scales[:, None] * np.linalg.cholesky(scaled), margin / least)


class QuadraticIndex:
    """An `Index` for a `Form`, over the Euclidean one that `build` makes."""

    def __init__(self, points: Floats, form: Form, build: Callable[[Floats], Index]) -> None:
        require_finite(points)
        self._points, self._form = points.copy(), form
        # The margin grows with a query's distance from the centre, so the centre should lie among the rows.
        self._centre = np.median(points[:: 1 + len(points) // 64], axis=0).astype(np.float64)
        self._euclidean = build(self._whitened(points))

    def points(self) -> Floats:
        return self._points

    def nearest(self, queries: Floats, k: int, n_jobs: int | None) -> tuple[Doubles, Rows]:
        require_finite(queries)
        whitened = self._whitened(queries)
        straight, rows = self._euclidean.nearest(whitened, min(k + 1, len(self._points)), n_jobs)
        reach = self._widened(straight[:, k - 1], whitened)
        # Where even the next row is in reach, others may be too.
        doubtful = np.flatnonzero((straight[:, k:] <= reach[:, None]).any(axis=1))
        found = self._measured(queries, flattened(straight[:, :k], rows[:, :k]), n_jobs)
        distances, rows = first_k(sort_nearest_first(found, n_jobs), k)
        for start in range(0, len(doubtful), self._balls_at_once):
            some = doubtful[start : start + self._balls_at_once]
            found = self._in_reach(queries[some], whitened[some], reach[some], n_jobs)
            distances[some], rows[some] = first_k(sort_nearest_first(found, n_jobs), k)
        return distances, rows

    def within(self, queries: Floats, radii: Doubles, n_jobs: int | None, *, with_distances: bool) -> Neighborhoods:
        require_finite(queries)
        whitened, parts = self._whitened(queries), []
        reach = self._widened(radii if self._form.matrix.size else np.sqrt(radii), whitened)
        for start in range(0, len(queries), self._balls_at_once):
            some = slice(start, start + self._balls_at_once)
            found = self._in_reach(queries[some], whitened[some], reach[some], n_jobs)
            found = filtered(found, distances_of(found) <= spread(radii[some], found.offsets))
            parts.append(found if with_distances else found._replace(distances=None))
        return joined(parts)

    @property
    def _balls_at_once(self) -> int:
        return max(_FEWEST_BALLS, _CANDIDATES_AT_ONCE // len(self._points))

    def _whitened(self, rows: Floats) -> Floats:
        return kernel_floats((rows - self._centre) @ self._form.whitening if self._form.matrix.size else rows)

    def _widened(self, straight: Doubles, whitened: Floats) -> Doubles:
        offset = abs(whitened).sum(axis=1) if self._form.matrix.size else 0
        reach = straight + self._form.margin * (straight + offset) + _LEAST_SOUND
        return np.where(reach < _MOST_SOUND, reach, np.inf)

    def _in_reach(self, queries: Floats, whitened: Floats, reach: Doubles, n_jobs: int | None) -> Neighborhoods:
        found = self._euclidean.within(frozen(whitened), frozen(reach), n_jobs, with_distances=False)
        return self._measured(queries, found, n_jobs)

    def _measured(self, queries: Floats, found: Neighborhoods, n_jobs: int | None) -> Neighborhoods:
        matrix, points = frozen(self._form.matrix), frozen(self._points)
        doubles: Doubles = frozen(np.asarray(queries, np.float64))
        n_queries, n_columns = queries.shape
        distances = np.empty(len(found.indices))

        def task(start: int, stop: int) -> None:
            offsets, gaps = found.offsets[start : stop + 1], np.empty(n_columns)
            measure_balls(matrix, points, doubles[start:stop], offsets, found.indices, gaps, distances)

        products = 1 + len(distances) * (n_columns + matrix.size)
        map_blocks(task, n_queries, 1 + _PRODUCTS_AT_ONCE * n_queries // products, n_jobs)
        return found._replace(distances=distances)
