"""A metric as data that kernels can take. `distances.py` has the definitions."""

import math
from typing import Any, NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, kernel_floats
from trivium._runtime.compile import frozen

LP, HAVERSINE, COSINE, HAMMING = range(4)

_ABSENT: Doubles = frozen(np.empty(0))


class Metric(NamedTuple):
    """`p`, `weights` and `box` belong to Lp. The arrays are read-only, with one value per column or none.

    `box` is each column's period, and infinite for a column that does not wrap.
    """

    kind: int = LP
    p: float = 2.0
    weights: Doubles = _ABSENT
    box: Doubles = _ABSENT

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, tuple(self)

    @property
    def is_euclidean(self) -> bool:
        return self.kind == LP and self.p == 2 and not len(self.weights) and not len(self.box)

    @property
    def sums_plainly(self) -> bool:
        """Whether its total is a sum of gaps or of their squares, with no weights."""
        return self.kind == LP and self.p in (1, 2) and not len(self.weights)

    @property
    def suits_tree(self) -> bool:
        return self.kind == HAVERSINE or (self.kind == LP and self.p >= 1)

    def embed(self, points: Floats) -> Floats:
        """The coordinates that distances are measured on: unit vectors for haversine, wrapped ones in a box."""
        if self.kind == HAVERSINE:
            latitude, longitude = np.array(points.T, np.float64)
            across = np.cos(latitude)
            return frozen(np.column_stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]))
        if len(self.box):
            wraps = self.box < math.inf
            outside = wraps & ((points < 0) | (points >= self.box))
            if outside.any():
                wrapped = np.where(outside, np.mod(points, np.where(wraps, self.box, 1)), points)
                return kernel_floats(np.where(wrapped == self.box, 0, wrapped))  # -1e-20 % 1 rounds to 1
        return points


def _unpickled(kind: int, p: float, weights: Doubles, box: Doubles) -> Metric:
    """Pickling makes arrays writable, for which every kernel would be compiled again."""
    return Metric(kind, p, frozen(np.array(weights)), frozen(np.array(box)))


EUCLIDEAN = Metric()
