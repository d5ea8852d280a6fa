"""Who votes on a prediction, and with what weight: the part that classifiers and regressors share.

Queries are served in blocks, so a prediction needs its output and a bounded scratch.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.parameters import check_parameter
from trivium._inputs.state import SavedState
from trivium.neighbors import vote
from trivium.neighbors.base import KNeighborsQueries, NeighborsBase, RadiusQueries
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.neighborhoods import distances_of, flattened, ragged, sort_nearest_first
from trivium.neighbors.search import Search

_NEIGHBORS_AT_ONCE = 1 << 21
_FEWEST_BALLS, _MOST_BALLS = 16, 1 << 14

ZERO_WEIGHTS = (
    "All neighbors of some sample is getting zero weights. "
    "The 'weights' function must give some weight to one neighbor of every sample."
)


class Voters(NeighborsBase, ABC):
    """A training row of zero weight is no voter: the next nearest takes its place, as if it had been dropped."""

    weights: vote.Weighting

    @property
    def _n_weightings(self) -> int:
        """A classifier's outputs each weigh the rows in their own way; a regressor's count as one."""
        return 1

    def _fit_voters(self, X: Any, row_weights: Doubles | None) -> None:
        """`row_weights` has a row for each weighting."""
        self._fit_search(X)
        self._row_weights = row_weights
        #: For each weighting, the search among its voters. Those with the same voters share one.
        self._voters = [self._search] * self._n_weightings
        if row_weights is None or row_weights.all():
            return
        searches: dict[bytes, Search] = {}
        for at, votes in enumerate(row_weights > 0):
            if not votes.any():
                raise ValueError("Every training row has a weight of zero")
            if not votes.all():
                if (key := votes.tobytes()) not in searches:
                    searches[key] = self._new_search(X, self._search.measure, np.flatnonzero(votes))
                self._voters[at] = searches[key]

    @abstractmethod
    def _neighborhoods(
        self, voters: Search, queries: Any, own: Rows | None, *, ordered: bool
    ) -> Iterator[Neighborhoods]:
        """The voters of consecutive blocks of queries; with distances and nearest first if `ordered`."""

    @abstractmethod
    def _custom_weights(self, function: Any, found: Neighborhoods) -> Doubles:
        """Call the function on distances shaped as scikit-learn shapes them, and flatten its answer."""

    def _weighted_neighborhoods(
        self, voters: Search, queries: Any, own: Rows | None, *, ordered: bool
    ) -> Iterator[tuple[Neighborhoods, Doubles | None]]:
        """Blocks of voters, and the weights that their distances give them."""
        uniform = self.weights in (None, "uniform")
        for found in self._neighborhoods(voters, queries, own, ordered=ordered or not uniform):
            if uniform:
                yield found, None
            elif self.weights == "distance":
                yield found, vote.inverse_distances(found.offsets, distances_of(found))
            else:
                check_parameter(type(self).__name__, "weights", self.weights, vote.WEIGHTS)  # if set since fitting
                yield found, vote.checked_weights(found.offsets, self._custom_weights(self.weights, found))

    def _with_row_weights(self, weights: Doubles | None, found: Neighborhoods, output: int = 0) -> Doubles | None:
        if self._row_weights is None:
            return weights
        return vote.combined(weights, self._row_weights[output].take(found.indices))

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"row_weights": self._row_weights}

    def _restore_voters(self, state: SavedState, points: Any) -> None:
        weights = None
        if "row_weights" in state:
            weights = state.floats("row_weights", (self._n_weightings, points.shape[0]), least=0).astype(np.float64)
        self._fit_voters(points, weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class NearestVoters(Voters, KNeighborsQueries):
    """The k nearest rows vote."""

    def _neighborhoods(
        self, voters: Search, queries: Any, own: Rows | None, *, ordered: bool
    ) -> Iterator[Neighborhoods]:
        k = self._k()
        step = 1 + _NEIGHBORS_AT_ONCE // k
        for start in range(0, queries.shape[0], step):
            block, left_out = _block(voters, queries, own, start, step)
            yield flattened(*voters.nearest(block, k, left_out, self.n_jobs))

    def _custom_weights(self, function: Any, found: Neighborhoods) -> Doubles:
        distances = distances_of(found).reshape(len(found.offsets) - 1, -1)
        return np.array(function(distances.copy()), np.float64).ravel()


class RadiusVoters(Voters, RadiusQueries):
    """The rows at or inside the radius vote."""

    def _neighborhoods(
        self, voters: Search, queries: Any, own: Rows | None, *, ordered: bool
    ) -> Iterator[Neighborhoods]:
        radii = self._radii(queries.shape[0])
        # The first block is safe even if every ball holds every row; later ones go by how full the balls were.
        start, step = 0, max(_FEWEST_BALLS, _NEIGHBORS_AT_ONCE // voters.size)
        while start < len(radii):
            block, left_out = _block(voters, queries, own, start, step)
            found = voters.within(block, radii[start : start + step], left_out, self.n_jobs, with_distances=ordered)
            yield sort_nearest_first(found, self.n_jobs) if ordered else found
            start += step
            fitting = step * _NEIGHBORS_AT_ONCE // (1 + len(found.indices))
            step = max(_FEWEST_BALLS, min(fitting, 8 * step, _MOST_BALLS))

    def _custom_weights(self, function: Any, found: Neighborhoods) -> Doubles:
        weights = function(ragged(distances_of(found).copy(), found.offsets))
        return np.concatenate([np.asarray(each, np.float64).ravel() for each in weights])


def _block(search: Search, queries: Any, own: Rows | None, start: int, size: int) -> tuple[Any, Rows | None]:
    if start == 0:
        if size >= queries.shape[0]:
            return queries, own
        search.check_values(queries)
    return queries[start : start + size], None if own is None else own[start : start + size]
