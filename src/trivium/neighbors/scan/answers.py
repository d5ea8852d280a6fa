"""The answers that a block of queries gathers."""

import math

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.heaps import VACANT, Pairs, keep_nearest, sort_heaps
from trivium.neighbors.scan.within_kernels import Inside, keep_inside, place_inside


class Nearest:
    """The k nearest points so far of a block of queries, kept in the arrays that the caller will get."""

    with_distances = True

    def __init__(self, distances: Doubles, rows: Rows) -> None:
        self.distances, self.rows, self.k = distances, rows, rows.shape[1]
        #: No point beyond this is wanted. It is a view, which shrinks as the heaps improve.
        self.radii = distances[:, 0]
        self.clear()

    def clear(self) -> None:
        self.distances.fill(math.inf)
        self.rows.fill(VACANT)

    def add(self, pairs: Pairs, measured: Doubles) -> None:
        keep_nearest(pairs, measured, self.distances, self.rows)

    def finish(self) -> None:
        sort_heaps(self.distances, self.rows)


class Within:
    """The points so far inside the radii of a block of queries. Each query's rows must come in order."""

    k = 0

    def __init__(self, radii: Doubles, with_distances: bool) -> None:
        self.radii, self.with_distances = radii, with_distances
        self.counts: Rows = np.zeros(len(radii), np.intp)
        self._parts: list[Inside] = []

    def add(self, pairs: Pairs, measured: Doubles) -> None:
        packed, distances = np.empty(len(pairs), np.int64), np.empty(len(pairs) * self.with_distances)
        count = keep_inside(pairs, measured, self.radii, self.counts, packed, distances)
        self._parts.append(
            (packed, distances) if count == len(pairs) else (packed[:count].copy(), distances[:count].copy())
        )

    def finish(self) -> None:
        pass

    def place(self, cursors: Rows, rows: Rows, distances: Doubles) -> None:
        """Write out each query's results from its cursor on."""
        for part in self._parts:
            place_inside(part, cursors, rows, distances)


type Answers = Nearest | Within
