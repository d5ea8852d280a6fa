"""The one vote: neighbours in; weights, tallies, winners and averages out. Nothing here searches.

Query i owns the entries `offsets[i]:offsets[i + 1]` of each flat array, nearest first.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Floats
from trivium._inputs.labels import Codes
from trivium._inputs.parameters import CALLABLE, NONE, check_parameter, one_of
from trivium._runtime.compile import frozen
from trivium.neighbors import vote_kernels
from trivium.neighbors.index import Rows
from trivium.neighbors.neighborhoods import even_offsets, spread

type Weighting = str | Callable[[Any], Any] | None

WEIGHTS = one_of("uniform", "distance") | CALLABLE | NONE
TIES = one_of("first", "nearest")

_EQUAL = np.empty(0)
_TAME = 1e150


class Count(NamedTuple):
    """Unless `decided`, some winners are NOBODY: no neighbour of theirs had any weight."""

    winners: Codes
    #: A row for each query, if they were asked for.
    tallies: Doubles
    decided: bool
    #: The class that leads after each neighbour.
    leaders: Codes


def inverse_distances(offsets: Rows, distances: Doubles) -> Doubles:
    """1 / d. Where the nearest distance is so small or large that sums would overflow, nearest / d.

    Exact matches are the limit of that rule: they have weight 1, and all others 0.
    """
    if not len(distances) or (distances.min() > 1 / _TAME and distances.max() < _TAME):
        return 1 / distances
    nearest = spread(distances.take(offsets[:-1], mode="clip"), offsets)
    unit = np.where((nearest > 1 / _TAME) & (nearest < _TAME), 1, nearest)
    return np.divide(unit, distances, out=np.ones_like(distances), where=distances != unit)


def checked_weights(offsets: Rows, weights: Doubles) -> Doubles:
    """What a caller's function returned. Infinite weights, as 1 / d² gives exact matches, share their query's vote."""
    if len(weights) != offsets[-1]:
        raise ValueError(f"The 'weights' function returned {len(weights)} weights for {offsets[-1]} distances")
    if np.isfinite(weights).all():
        return weights
    if not (weights > -np.inf).all():
        raise ValueError("The 'weights' function returned NaN or minus infinity")
    infinite = weights == np.inf
    has_infinite = np.diff(np.r_[0, infinite.cumsum()][offsets]) > 0
    return np.where(spread(has_infinite, offsets), infinite, weights)


def count(
    offsets: Rows, codes: Codes, weights: Doubles | None, n_classes: int, ties: str, *, with_tallies: bool = False
) -> Count:
    """Count the votes of neighbours whose classes are `codes`, each of which must be in `range(n_classes)`."""
    n_queries = len(offsets) - 1
    leaders, winners = np.empty(len(codes), np.int32), np.empty(n_queries, np.int32)
    tallies = np.zeros((n_queries if with_tallies else 0, n_classes))
    scratch = np.zeros(n_classes), np.empty(n_classes, np.int64)
    weights = _EQUAL if weights is None else weights
    decided = vote_kernels.count_votes(offsets, codes, weights, ties == "nearest", *scratch, leaders, winners, tallies)
    return Count(winners, tallies, decided, leaders)


def average(offsets: Rows, rows: Rows, weights: Doubles | None, targets: Floats) -> tuple[Doubles, bool]:
    """The weighted mean of `targets[rows]` for each query, and whether all have one. Without weight it is NaN."""
    means = np.zeros((len(offsets) - 1, targets.shape[1]))
    weights = _EQUAL if weights is None else weights
    return means, vote_kernels.average_targets(offsets, rows, weights, frozen(targets), means)


def winners_by_k(
    distances: Doubles,
    codes: np.ndarray,
    n_classes: int,
    weights: str = "uniform",
    ties: str = "first",
    row_weights: Doubles | None = None,
) -> Codes:
    """The prediction for every k at once: column k - 1 has the class that the first k neighbours elect.

    `distances` is as `kneighbors` returns it. `codes` and `row_weights` have the same shape, and hold each
    neighbour's class and its own positive weight. `weights` is "uniform" or "distance".
    """
    check_parameter("winners_by_k", "weights", weights, one_of("uniform", "distance"))
    check_parameter("winners_by_k", "ties", ties, TIES)
    if codes.shape != distances.shape or codes.min() < 0 or codes.max() >= n_classes:
        raise ValueError(f"Each distance needs a class code in range({n_classes})")
    offsets = even_offsets(*codes.shape)
    votes = inverse_distances(offsets, distances.ravel()) if weights == "distance" else None
    if row_weights is not None:
        votes = combined(votes, row_weights.reshape(codes.size))
    flat_codes = np.asarray(codes, np.int32).ravel()
    return count(offsets, flat_codes, votes, n_classes, ties).leaders.reshape(codes.shape)


def combined(weights: Doubles | None, factors: Doubles) -> Doubles:
    return factors if weights is None else weights * factors
