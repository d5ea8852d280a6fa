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

Weighting = str | Callable[[Any], Any] | None

WEIGHTS = one_of("uniform", "distance") | CALLABLE | NONE
TIES = one_of("first", "nearest")

#: The winner of a query in which no neighbour had any weight.
NOBODY = -1

_EQUAL = frozen(np.empty(0))
_TAME = 1e150


class Count(NamedTuple):
    """`leaders` has the class that leads after each neighbour; `tallies` has a row for each query, if asked for."""

    winners: Codes
    leaders: Codes
    tallies: Doubles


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
    leaders = np.empty(len(codes) + 1, np.int32)
    tallies = np.zeros((n_queries if with_tallies else 0, n_classes))
    vote_kernels.count_votes(
        frozen(offsets),
        frozen(codes),
        _EQUAL if weights is None else frozen(weights),
        ties == "nearest",
        np.zeros(n_classes),
        np.empty(n_classes, np.int64),
        leaders[1:],
        tallies,
    )
    winners = leaders.take(offsets[1:])
    winners[offsets[1:] == offsets[:-1]] = NOBODY
    return Count(winners, leaders[1:], tallies)


def average(offsets: Rows, rows: Rows, weights: Doubles | None, targets: Floats) -> Doubles:
    """The weighted mean of `targets[rows]` for each query; NaN where the weights add up to nothing."""
    sums, totals = np.zeros((len(offsets) - 1, targets.shape[1])), np.zeros(len(offsets) - 1)
    vote_kernels.sum_targets(
        frozen(offsets), frozen(rows), _EQUAL if weights is None else frozen(weights), frozen(targets), sums, totals
    )
    totals[totals == 0] = np.nan
    sums /= totals[:, None]
    return sums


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
