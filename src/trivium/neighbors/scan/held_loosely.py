"""As `held.py`, for a large k: the keys lie in no order, and those beyond the cut are dropped when room runs out."""

import math

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, unsigned
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.held import Holding, chunk_of, guess_from, held_pairs, key_of
from trivium.neighbors.scan.pairs import Pairs
from trivium.neighbors.scan.selection import kth_least_double, room_for

#: The count of a query whose keys are mostly ties. It keeps those, and holds back no more.
_CLOSED = -1


@helper(inline=False)
def _thin(holding: Holding, counts: Rows, query: int, cuts: Doubles) -> None:
    (factor, extra), keys, count = holding.margin, holding.keys[query], 0
    cuts[query] = cut = min(cuts[query], kth_least_double(keys, holding.k) * factor + extra)
    for key in keys[: counts[query]]:
        keep_rolled()
        keys[unsigned(count)] = key
        count += key <= cut
    for at in range(count, len(keys)):
        keys[at] = math.inf
    counts[query] = count if 4 * count < 5 * holding.k else _CLOSED


@kernel
def _hold_back(holding: Holding, counts: Rows, pairs: Pairs, estimates: Doubles, cuts: Doubles) -> int:
    kept = 0
    for at in range(len(pairs)):
        query, row = unsigned(pairs[at, 0]), pairs[at, 1]
        if math.isnan(estimates[at]) or counts[query] == _CLOSED:
            pairs[unsigned(kept), 0], pairs[unsigned(kept), 1] = query, row
            kept += 1
            continue
        holding.keys[query, unsigned(counts[query])] = key_of(estimates[at], row, holding.row_mask)
        counts[query] += 1
        if counts[query] == holding.keys.shape[1]:
            _thin(holding, counts, pairs[at, 0], cuts)
    return kept


@kernel
def _thin_beyond(most: int, holding: Holding, counts: Rows, cuts: Doubles) -> None:
    """Thin the keys of each query that has more than `most`, or enough for its first cut."""
    for query in range(len(cuts)):
        if counts[query] > most or (counts[query] >= holding.k and cuts[query] == math.inf):
            _thin(holding, counts, query, cuts)


@kernel
def _lower_guesses(holding: Holding, counts: Rows, rank: int, guesses: Doubles, best: Doubles) -> None:
    """`best` is a hash table for each chunk's best key."""
    for query in range(len(guesses)):
        for slot in range(len(best)):
            best[slot] = math.inf
        for key in holding.keys[query, : max(0, counts[query])]:
            keep_rolled()
            slot = unsigned(chunk_of(key, holding.row_mask) & (len(best) - 1))
            best[slot] = min(best[slot], key)
        guesses[query] = min(guesses[query], guess_from(kth_least_double(best, rank), holding.margin))


class HeldLoosely:
    """With the methods of `HeldInOrder`."""

    def __init__(self, n_queries: int, k: int, row_mask: int, margin: tuple[float, float]) -> None:
        self._holding = Holding(k, row_mask, margin, np.full((n_queries, room_for(k)), math.inf))
        self._counts = np.zeros(n_queries, np.intp)

    def hold_back(self, pairs: Pairs, estimates: Doubles, cuts: Doubles) -> Pairs:
        kept = _hold_back(self._holding, self._counts, pairs, estimates, cuts)
        _thin_beyond(self._holding.k * 3 // 2, self._holding, self._counts, cuts)
        return pairs[:kept]

    def lower_guesses(self, rank: int, guesses: Doubles) -> None:
        if 2 * rank < self._holding.k:  # otherwise too few chunks hold keys, or the guess is hardly below the cut
            _lower_guesses(self._holding, self._counts, rank, guesses, np.empty(max(64, 2 << rank.bit_length())))

    def release(self, cuts: Doubles) -> Pairs:
        _thin_beyond(self._holding.k, self._holding, self._counts, cuts)
        return held_pairs(self._holding, self._holding.keys.shape[1])
