"""Dense points under a metric, seen as a space with an Lp norm, in which bounds are easy to state.

A straight distance is the Lp distance itself, or for cosine and haversine the chord between unit vectors.
"""

import math

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles, Floats, kernel_floats
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import COSINE, HAMMING, HAVERSINE, Metric
from trivium.neighbors.scan.estimate import PLAIN_POWERS, POWER_ERROR
from trivium.neighbors.scan.measure import make_units, measure, measure_lengths
from trivium.neighbors.scan.pairs import Pairs

NO_LENGTHS: Doubles = frozen(np.empty((0, 2)))


#: (factor, extra): a point whose estimate is above `value * factor + extra` is farther than one with `value`.
type Margin = tuple[float, float]


def has_bounds(metric: Metric) -> bool:
    """Whether an Lp distance is sure to be near its value in exact arithmetic; weights of 1e300 can undo that."""
    largest_exponent = abs(np.log2(metric.weights[metric.weights > 0])).max(initial=0) if len(metric.weights) else 0
    return metric.p >= 2**-10 and bool(largest_exponent <= 64 * min(metric.p, 1))


def _lengths(points: Floats, n_jobs: int | None) -> Doubles:
    lengths = np.empty((len(points), 2))
    block = max(1, 2**20 // points.shape[1])
    map_blocks(lambda start, stop: measure_lengths(points[start:stop], lengths[start:stop]), len(points), block, n_jobs)
    return frozen(lengths)


def _unit_vectors(vectors: Floats) -> Doubles:
    units = np.empty(vectors.shape)
    make_units(kernel_floats(vectors), units)
    return units


def zero_vectors(vectors: Floats) -> NDArray[np.bool_]:
    is_zero = vectors[:, 0] == 0  # which spares most rows a second look
    is_zero[is_zero] = ~vectors[is_zero].any(axis=1)
    return is_zero


class Space:
    def __init__(self, points: Floats, metric: Metric, n_jobs: int | None) -> None:
        self.metric, self._given = metric, points
        #: Unit vectors for haversine, in the data's own precision. That is enough for the first two stages.
        self.points: Floats = frozen(metric.embed(points).astype(points.dtype, copy=False))
        self._is_rounded = metric.kind == HAVERSINE and points.dtype == np.float32
        self.lengths = _lengths(points, n_jobs) if metric.kind == COSINE else NO_LENGTHS
        self.is_normed = metric.kind != HAMMING and has_bounds(metric)
        n_columns = self.points.shape[1]
        #: The bits of an estimate that give way to its row.
        self.row_mask = (1 << len(points).bit_length()) - 1
        #: Columns stretched by these need no weights.
        self.stretches = np.ones(n_columns)
        if self.is_normed and len(metric.weights):
            self.stretches = np.where(metric.weights > 0, metric.weights ** (1 / metric.p), 0)
        #: The grid measures in the norm of this power, which is at most `norm_ratio` times the Lp norm.
        self.power = 2 if metric.p >= 2 else 1
        self.norm_ratio = n_columns ** max(0, 1 / self.power - 1 / metric.p)
        self._margins = {4: self._margin(2.0**-24), 8: self._margin(2.0**-53)}

    def coordinates(self, rows: Rows) -> Doubles:
        return self._in_doubles(self.points[rows])

    def embed(self, queries: Floats) -> Doubles:
        return frozen(self._in_doubles(self.metric.embed(queries)))

    def _in_doubles(self, vectors: Floats) -> Doubles:
        return _unit_vectors(vectors) if self.metric.kind == COSINE else vectors.astype(np.float64, copy=False)

    def distances(self, queries: Doubles, pairs: Pairs) -> Doubles:
        """By the definition, from embedded queries."""
        points, measured = self.points, np.empty(len(pairs))
        if self._is_rounded:
            points = self.metric.embed(self._given[pairs[:, 1]])
            pairs = np.column_stack([pairs[:, 0], np.arange(len(pairs))])
        measure(self.metric, points, self.lengths, queries, pairs, measured)
        return measured

    def margin(self, dtype: np.dtype) -> Margin:
        """The margin for estimates made in this precision."""
        return self._margins[dtype.itemsize]

    def _margin(self, unit: float) -> Margin:
        n_columns = self.points.shape[1]
        relative = (n_columns / 32 + 24) * unit + (n_columns + 1024) * 2.0**-53 / min(self.metric.p, 1)
        relative += self.row_mask * 2.0**-52
        if self.metric.p not in PLAIN_POWERS:
            relative += POWER_ERROR / min(self.metric.p, 1)
        absolute = 4 * unit + (n_columns + 16) * 2.0**-52 if self.metric.kind == COSINE else 2.0**-1022
        if self._is_rounded:
            absolute = 4 * 2.0**-24
        return 1 + 3 * relative, 3 * absolute

    def cuts(self, radii: Doubles, margin: Margin) -> Doubles:
        """The straight distances, widened by the margin, beyond which no point is within the radii."""
        with np.errstate(over="ignore", under="ignore"):
            if self.metric.kind == COSINE:
                radii = np.sqrt(2 * np.maximum(radii, 0))
            elif self.metric.kind == HAVERSINE:
                radii = 2 * np.sin(radii.clip(0, math.pi) / 2)
            return radii * margin[0] + margin[1]
