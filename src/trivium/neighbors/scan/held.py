"""The k points with the least estimates, which each query holds back from being measured.

Most are later displaced by a clear margin, and so are never measured at all. A point is one float64 key:
its estimate, with the row in place of the last bits. Keys stay sorted by minima and maxima alone, which
is several times faster than a heap, whose branches are past predicting. `held_loosely.py` serves a large k.
"""

import math
from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import signed, unsigned
from trivium._runtime.lanes import load, maximum, minimum, shift_in, splat, store
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.pairs import Pairs
from trivium.neighbors.scan.sums import CHUNK

_WIDTH = 16


class Holding(NamedTuple):
    k: int
    row_mask: int
    margin: tuple[float, float]
    #: A line for each query. Places not in use are infinite.
    keys: Doubles


@helper
def key_of(estimate: float, row: int, row_mask: int) -> float:
    return np.int64(np.float64(estimate).view(np.int64) & ~row_mask | row).view(np.float64)


@helper
def _row(key: float, row_mask: int) -> int:
    return signed(np.float64(key).view(np.int64) & row_mask)


@helper
def chunk_of(key: float, row_mask: int) -> int:
    return _row(key, row_mask) // CHUNK


@helper
def guess_from(key: float, margin: tuple[float, float]) -> float:
    """The margin goes on twice, so that a guess survives a tie."""
    return key * margin[0] ** 2 + 2 * margin[0] * margin[1]


@helper
def _insert(keys: Doubles, key: float) -> None:
    """Each slot takes the middle one of the new key, its own key and the key before it. The greatest drops out."""
    before = splat(0.0, _WIDTH)
    for at in range(0, len(keys), _WIDTH):
        old = load(keys, at, _WIDTH)
        store(keys, at, minimum(old, maximum(shift_in(old, before), key)))
        before = old


@kernel
def _hold_back(holding: Holding, pairs: Pairs, estimates: Doubles, cuts: Doubles) -> int:
    k, row_mask, margin, keys = holding
    kept, last = 0, unsigned(k - 1)
    for at in range(len(pairs)):
        query, row, must_measure = unsigned(pairs[at, 0]), pairs[at, 1], True
        if not math.isnan(estimates[at]):
            key = key_of(estimates[at], row, row_mask)
            displaced = max(key, keys[query, last])
            _insert(keys[query], key)
            cuts[query] = min(cuts[query], keys[query, last] * margin[0] + margin[1])
            row, must_measure = _row(displaced, row_mask), (displaced <= cuts[query]) & (displaced < math.inf)
        pairs[unsigned(kept), 0], pairs[unsigned(kept), 1] = query, row
        kept += must_measure
    return kept


@kernel
def _lower_guesses(holding: Holding, rank: int, guesses: Doubles, seen_by: Rows) -> None:
    """`seen_by` is a hash table, of −1 at first, that says which query last met each chunk."""
    for query in range(len(guesses)):
        n_chunks = 0
        for key in holding.keys[query]:
            slot = chunk_of(key, holding.row_mask) & (len(seen_by) - 1)
            n_chunks += seen_by[slot] != query
            seen_by[slot] = query
            if n_chunks == rank:
                guesses[query] = min(guesses[query], guess_from(key, holding.margin))
                break


@kernel
def _list_held(holding: Holding, n_places: int, pairs: Pairs) -> int:
    count = 0
    for query in range(len(holding.keys)):
        for key in holding.keys[query, :n_places]:
            pairs[count, 0], pairs[count, 1] = query, _row(key, holding.row_mask)
            count += key < math.inf
    return count


def held_pairs(holding: Holding, n_places: int) -> Pairs:
    pairs = np.empty((len(holding.keys) * n_places, 2), np.intp)
    return pairs[: _list_held(holding, n_places, pairs)]


class HeldInOrder:
    def __init__(self, n_queries: int, k: int, row_mask: int, margin: tuple[float, float]) -> None:
        self._holding = Holding(k, row_mask, margin, np.full((n_queries, k + -k % _WIDTH), math.inf))

    def hold_back(self, pairs: Pairs, estimates: Doubles, cuts: Doubles) -> Pairs:
        """Lower the cuts, and return the pairs that must be measured now."""
        return pairs[: _hold_back(self._holding, pairs, estimates, cuts)]

    def lower_guesses(self, rank: int, guesses: Doubles) -> None:
        """Lower each guess to just above the best key of the query's `rank`th best chunk, if it holds so many.

        Chunks are drawn at random, but their rows are not: in sorted data one chunk may hold all the neighbours.
        """
        _lower_guesses(self._holding, rank, guesses, np.full(4096, -1))

    def release(self, cuts: Doubles) -> Pairs:
        return held_pairs(self._holding, self._holding.k)
