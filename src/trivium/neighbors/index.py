"""What every search structure offers. All of them give bit-identical answers."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles

type Rows = NDArray[np.intp]


class Neighborhoods(NamedTuple):
    """Radius results as flat arrays: query i owns `indices[offsets[i]:offsets[i + 1]]`."""

    offsets: Rows
    indices: Rows
    distances: Doubles | None


class Index(Protocol):
    """Owns a copy of its points, pickles, and serves many threads at once.

    Points and queries are 2-d, with the same columns, and as `check_features` gives them. An index
    embeds them itself, and raises `require_finite`'s error for a NaN or an infinity in either.
    """

    def points(self) -> Any:
        """The points as they were given."""

    def nearest(self, queries: Any, k: int, n_jobs: int | None) -> tuple[Doubles, Rows]:
        """Each query's first k points by (distance, row). k is at least 1 and at most the number of points."""

    def within(self, queries: Any, radii: Doubles, n_jobs: int | None, *, with_distances: bool) -> Neighborhoods:
        """The points at or inside each query's own radius, by ascending row."""
