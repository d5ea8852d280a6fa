"""The answers that a block of queries gathers."""

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium.neighbors.index import Rows
from trivium.neighbors.neighborhoods import flattened, sort_nearest_first
from trivium.neighbors.scan.pairs import Pairs
from trivium.neighbors.scan.reservoirs import empty_reservoirs, pour, thin_all
from trivium.neighbors.scan.within_kernels import Inside, keep_inside, place_inside


class Nearest:
    """The k nearest points so far of a block of queries. `finish` leaves them in the caller's C-ordered arrays."""

    with_distances = True

    def __init__(self, distances: Doubles, rows: Rows) -> None:
        self.distances, self.rows, self.k = distances, rows, rows.shape[1]
        self.clear()

    def clear(self) -> None:
        self._kept, self._is_finished = empty_reservoirs(len(self.rows), self.k), False
        #: No point beyond this is wanted. It shrinks in place as points are added.
        self.radii = self._kept.radii

    def add(self, pairs: Pairs, measured: Doubles) -> None:
        pour(pairs, measured, self.k, self._kept)

    def finish(self) -> None:
        if self._is_finished:
            return
        thin_all(self.k, self._kept)
        self.distances[:], self.rows[:] = self._kept.distances[:, : self.k], self._kept.rows[:, : self.k]
        del self._kept
        sort_nearest_first(flattened(self.distances, self.rows), 1)
        self.radii, self._is_finished = self.distances[:, -1], True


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
