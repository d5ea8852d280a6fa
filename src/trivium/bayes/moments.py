"""The Gaussian's statistic: a weight, a mean and a standard deviation for each class and feature."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from trivium._inputs.arrays import Doubles, aligned_zeros, require_finite
from trivium._inputs.layout import row_block
from trivium._inputs.state import SavedState
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.bayes.counts import Placement, Rows
from trivium.bayes.gaussian_kernels import (
    ORIGIN,
    STORED,
    TINY,
    WEIGHT,
    merge_moments,
    moments_from,
    sum_dense,
    sum_sparse,
)
from trivium.bayes.posterior import sparse_rows
from trivium.bayes.posterior_kernels import whole_vectors

_BLOCK_CELLS = 1 << 22
_LIGHTEST = 2.0**-24  # of weights that are summed together, as a share of the heaviest
_CELLS_PER_SUM = 64  # a block's own sums must be small beside its cells


class Moments(NamedTuple):
    """It holds deviations because variances overflow or vanish in extreme units. A constant's is exactly 0."""

    weights: Doubles
    means: Doubles
    deviations: Doubles

    def placed(self, placement: Placement) -> Moments:
        return Moments(*map(placement.apply, self))

    def merge(self, other: Moments) -> Moments:
        merged = Moments(*(part.copy() for part in self))
        merge_moments(*merged, *map(frozen, other))
        return merged

    def pooled(self) -> Moments:
        """The moments of all classes together, with one item for each feature."""
        pooled = np.zeros((3, 1, self.weights.shape[1]))
        merge_moments(*pooled, *map(frozen, self))
        return Moments(*pooled[:, 0])

    def state(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def restore(cls, state: SavedState, n_classes: int, n_features: int) -> Moments:
        least = {"weights": 0, "means": -np.inf, "deviations": 0}
        shape = n_classes, n_features
        return cls(*(state.floats(name, shape, least=least[name]).astype(np.float64) for name in cls._fields))


def count_moments(X: Any, rows: Rows) -> Moments:
    def count(start: int, stop: int) -> Moments:
        block = row_block(X, start, stop) if isinstance(X, np.ndarray) else X[start:stop]
        return functools.reduce(Moments.merge, (measure(block, part) for part in _by_weight(rows.between(start, stop))))

    def measure(block: Any, part: Rows) -> Moments:
        moments = _measure(block, part)
        size = np.maximum(np.abs(moments.means), moments.deviations).max(axis=0)
        if np.isfinite(size).all() and not ((size > 0) & (size < TINY)).any():
            return moments
        if np.isinf(block.data if sparse.issparse(block) else block).any():
            require_finite(X, allow_nan=True)
        return _measure_rescaled(block, part)

    n_rows, n_features = X.shape
    cells = max(_BLOCK_CELLS, _CELLS_PER_SUM * rows.n_classes * n_features)
    return functools.reduce(Moments.merge, map_blocks(count, n_rows, cells * n_rows // max(X.size, 1)))


def _by_weight(rows: Rows) -> Iterator[Rows]:
    """The rows once for each range of weights, with the others at zero: in one sum, heavy rows hide light ones."""
    weights = rows.weights
    while weights is not None and (light := (weights > 0) & (weights < float(weights.max()) * _LIGHTEST)).any():
        yield rows._replace(weights=frozen(np.where(light, 0, weights)))
        weights = frozen(np.where(light, weights, 0))
    yield rows._replace(weights=weights)


def _measure_rescaled(X: Any, rows: Rows) -> Moments:
    """For values whose squares do not fit in float64. Scaling by a power of two rounds nothing."""
    if sparse.issparse(X):
        largest = np.zeros(X.shape[1])
        np.fmax.at(largest, X.indices, np.abs(X.data))
        _, exponents = np.frexp(largest)
        scaled = sparse.csr_array((np.ldexp(X.data, -exponents[X.indices]), X.indices, X.indptr), shape=X.shape)
    else:
        _, exponents = np.frexp(np.fmax.reduce(np.abs(X), axis=0, initial=0))
        scaled = np.ldexp(X, -exponents)
    weights, means, deviations = _measure(scaled, rows)
    return Moments(weights, np.ldexp(means, exponents), np.ldexp(deviations, exponents))


def _measure(X: Any, rows: Rows) -> Moments:
    """One pass, from each class's first value. If that proves to be an outlier, a second pass from the mean."""
    moments = Moments(*(np.empty((rows.n_classes, X.shape[1])) for _ in Moments._fields))
    for origins in (None, moments.means):
        sums = _sum_from(origins, X, rows)
        if moments_from(sums, *moments):
            break
    if not sparse.issparse(X):
        return moments
    zeros, stored = np.zeros_like(moments.means), sums[:, STORED, : X.shape[1]]
    return moments.merge(Moments(np.maximum(rows.class_totals()[:, None] - stored, 0), zeros, zeros))


def _sum_from(origins: Doubles | None, X: Any, rows: Rows) -> Doubles:
    """The sums, as an array of shape (classes, planes, padded features)."""
    n_features = X.shape[1]
    for gaps in (False, True):
        sums = aligned_zeros((rows.n_classes, STORED + 1, whole_vectors(n_features)), np.float64)
        if origins is not None:
            sums[:, ORIGIN, :n_features] = origins
        needs_origin = np.full(rows.n_classes, origins is None)
        if sparse.issparse(X):
            sum_sparse(*sparse_rows(X, 0, X.shape[0]), rows.labels, rows.weights, needs_origin, sums)
            break
        if sum_dense(frozen(X), rows.labels, rows.weights, needs_origin, gaps, sums) and not gaps:
            sums[:, WEIGHT] = sums[:, WEIGHT, :1]
            break
    return sums
