"""Which shards a query must visit. One whose box lies beyond the query's reach cannot hold a neighbour."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import frozen
from trivium.distributed.candidates import Candidates
from trivium.distributed.kernels import measure_to_box
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.gauge import ROOM

#: A weight beyond this, or its inverse, magnifies what underflow loses, so that a farther point may measure nearer.
_TAME_WEIGHT = 1e40


class Box(NamedTuple):
    """The least box around a shard's points, as the metric embeds them."""

    metric: Metric
    low: Doubles
    high: Doubles

    @classmethod
    def around(cls, points: Any, metric: Metric | None) -> Box | None:
        """None where a box bounds nothing: for sparse rows, and metrics that do not grow with each column's gap."""
        if metric is None or not metric.suits_tree or not isinstance(points, np.ndarray):
            return None
        weights = metric.weights[metric.weights > 0]
        if ((weights > _TAME_WEIGHT) | (weights < 1 / _TAME_WEIGHT)).any():
            return None
        embedded = metric.embed(points)
        return cls(metric, embedded.min(axis=0).astype(np.float64), embedded.max(axis=0).astype(np.float64))

    def centre(self) -> Box:
        middle = self.low / 2 + self.high / 2
        return Box(self.metric, middle, middle)

    def distances(self, queries: Floats) -> Doubles:
        """For each query, a distance that no point of the box is under, whatever the rounding."""
        embedded = frozen(np.require(self.metric.embed(queries), np.float64, ["C", "A"]))
        distances = np.empty(len(queries))
        if len(queries):
            measure_to_box(self.metric, embedded, self.low.copy(), self.high.copy(), np.empty(len(self.low)), distances)
        return np.minimum(distances, np.finfo(np.float64).max) * (1 - ROOM) - np.finfo(np.float64).tiny


def lie_apart(boxes: Sequence[Box]) -> bool:
    """Whether skipping can pay. It cannot if every box holds the centre of every other, as with rows in no order."""
    centres = np.array([box.centre().low for box in boxes])
    return any((centres < box.low).any() or (centres > box.high).any() for box in boxes)


class Queries(NamedTuple):
    """Rows of a block of `n_in_block`, as `check_features` gives them. If some are left out, `places` numbers the rest.

    `reach` is the distance beyond which each wants nothing more; `homes` is the shard that each visits first.
    """

    X: Any
    n_in_block: int
    reach: Doubles | None = None
    places: Integers | None = None
    homes: Integers | None = None

    def among(self, wanted: np.ndarray) -> Queries:
        places = np.flatnonzero(wanted).astype(np.int32)
        reach = None if self.reach is None else self.reach[places]
        return Queries(self.X.take(places, axis=0), self.n_in_block, reach, places)


def assign_homes(queries: Queries, boxes: Sequence[Box]) -> Queries:
    """A query's home is the shard with the nearest box; among several, that with the nearest centre."""
    homes = np.zeros(len(queries.X), np.int32)
    least_gap, least_way = np.full((2, len(homes)), np.inf)
    for shard, box in enumerate(boxes):
        gap, way = box.distances(queries.X), box.centre().distances(queries.X)
        better = (gap < least_gap) | ((gap == least_gap) & (way < least_way))
        homes[better], least_gap[better], least_way[better] = shard, gap[better], way[better]
    return queries._replace(homes=homes)


def at_home(queries: Queries, shard: int) -> Queries:
    return queries.among(np.asarray(queries.homes) == shard)


def limit_reach(queries: Queries, found: Candidates, k: int) -> Queries:
    """No neighbour is farther than the k-th that the home shard found, if it found so many."""
    offsets = found.offsets()
    reach, is_full = np.full(len(queries.X), np.inf), np.diff(offsets) == k
    reach[is_full] = found.runs.distances[offsets[1:][is_full] - 1]
    return queries._replace(reach=reach)


def in_reach(queries: Queries, shard: int, box: Box) -> Queries:
    """The queries from other homes that this shard may serve. At the very limit, an earlier row would still win."""
    assert queries.reach is not None
    return queries.among((box.distances(queries.X) <= queries.reach) & (queries.homes != shard))
