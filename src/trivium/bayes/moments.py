"""The Gaussian's statistic: a weight, a mean and a standard deviation for each class and feature."""

import functools
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from trivium._inputs.arrays import Doubles, aligned_zeros, require_finite
from trivium._inputs.layout import row_block
from trivium._inputs.state import SavedState
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.bayes.counts import Placement, Rows
from trivium.bayes.gaussian_kernels import ORIGIN, SQUARES, STORED, SUM, WEIGHT, sum_dense, sum_sparse
from trivium.bayes.posterior import sparse_rows
from trivium.bayes.posterior_kernels import whole_vectors

_BLOCK_CELLS = 1 << 22
_CELLS_PER_SUM = 64  # a block's own sums must be small beside its cells
_TINY = 1e-130  # below this, the square of a difference between two values may underflow
_CANCELLED = 1e-3  # a variance this small a part of the mean square has lost three digits


class Moments(NamedTuple):
    """It holds deviations because variances overflow or vanish in extreme units. A constant's is exactly 0."""

    weights: Doubles
    means: Doubles
    deviations: Doubles

    def placed(self, placement: Placement) -> "Moments":
        return Moments(*map(placement.apply, self))

    def merge(self, other: "Moments") -> "Moments":
        present = np.flatnonzero(other.weights.any(axis=1))
        if 2 * len(present) > len(self.weights):
            return self._merged_by_cell(other)
        # A small batch holds few of the classes, and leaves the others as they are.
        ours, theirs = (Moments(*(part[present] for part in side)) for side in (self, other))
        merged = Moments(*map(np.copy, self))
        for whole, part in zip(merged, ours._merged_by_cell(theirs), strict=True):
            whole[present] = part
        return merged

    def _merged_by_cell(self, other: "Moments") -> "Moments":
        weights = self.weights + other.weights
        ours, theirs = (_divide(part.weights, weights) for part in (self, other))
        shift = other.means - self.means
        # Stepping from the heavier side keeps a light outlier from rounding the mean away.
        means = np.where(ours >= theirs, self.means + theirs * shift, other.means - ours * shift)
        ours, theirs = np.sqrt(ours), np.sqrt(theirs)
        spreads = np.array([ours * self.deviations, theirs * other.deviations, ours * theirs * shift])
        return Moments(weights, means, _lengths(spreads))

    def pooled(self) -> "Moments":
        """The moments of all classes together, with one item for each feature."""
        weights = self.weights.sum(axis=0)
        shares = _divide(self.weights, weights)
        origins = self.means[shares.argmax(axis=0), np.arange(len(weights))]
        means = origins + (shares * (self.means - origins)).sum(axis=0)
        spreads = np.sqrt(shares) * np.array([self.deviations, self.means - means])
        return Moments(weights, means, _lengths(spreads.reshape(-1, len(means))))

    def state(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def restore(cls, state: SavedState, n_classes: int, n_features: int) -> "Moments":
        least = {"weights": 0, "means": -np.inf, "deviations": 0}
        shape = n_classes, n_features
        return cls(*(state.floats(name, shape, least=least[name]).astype(np.float64) for name in cls._fields))


def _lengths(parts: Doubles) -> Doubles:
    """√Σ parts² over the first axis. `hypot` is slow, so it serves only where the squares overflow or vanish."""
    with np.errstate(over="ignore"):
        lengths = np.sqrt(np.square(parts).sum(axis=0))
    extreme = ~((lengths > _TINY) & (lengths < np.inf)) & parts.any(axis=0)
    if extreme.any():
        lengths[extreme] = np.hypot.reduce(parts[:, extreme], axis=0)
    return lengths


def _divide(parts: Doubles, wholes: Doubles) -> Doubles:
    return parts / (wholes + (wholes == 0))


def count_moments(X: Any, rows: Rows) -> Moments:
    def count(start: int, stop: int) -> Moments:
        block = row_block(X, start, stop) if isinstance(X, np.ndarray) else X[start:stop]
        part = rows.between(start, stop)
        moments = _measure(block, part)
        size = np.maximum(np.abs(moments.means), moments.deviations).max(axis=0)
        if np.isfinite(size).all() and not ((size > 0) & (size < _TINY)).any():
            return moments
        if np.isinf(block.data if sparse.issparse(block) else block).any():
            require_finite(X, allow_nan=True)
        return _measure_rescaled(block, part)

    n_rows, n_features = X.shape
    cells = max(_BLOCK_CELLS, _CELLS_PER_SUM * rows.n_classes * n_features)
    return functools.reduce(Moments.merge, map_blocks(count, n_rows, cells * n_rows // max(X.size, 1)))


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


@np.errstate(over="ignore", invalid="ignore")
def _measure(X: Any, rows: Rows) -> Moments:
    """One pass, from each class's first value. If that proves to be an outlier, a second pass from the mean."""
    means = None
    for _ in range(2):
        sums = _sum_from(means, X, rows)
        offsets, mean_squares = (_divide(sums[plane], sums[WEIGHT]) for plane in (SUM, SQUARES))
        means, variances = sums[ORIGIN] + offsets, mean_squares - offsets**2
        if not (variances < _CANCELLED * mean_squares).any():
            break
    assert means is not None
    moments = Moments(sums[WEIGHT].copy(), means, np.sqrt(np.maximum(variances, 0)))
    if not sparse.issparse(X):
        return moments
    zeros = np.zeros_like(means)
    return moments.merge(Moments(np.maximum(rows.class_totals()[:, None] - sums[STORED], 0), zeros, zeros))


def _sum_from(origins: Doubles | None, X: Any, rows: Rows) -> Doubles:
    """The sums, as an array of shape (planes, classes, features)."""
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
    return sums[..., :n_features].swapaxes(0, 1)
