"""The k points with the least estimates, which each query holds back from being measured.

Most are later displaced by a clear margin, and so are never measured at all. A point is one float64 key:
its estimate, with the row in place of the last bits. Keys stay sorted by minima and maxima alone, which
is several times faster than a heap, whose branches are past predicting.
"""

import math

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import signed, unsigned
from trivium._runtime.lanes import load, maximum, minimum, shift_in, splat, store
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.heaps import Pairs
from trivium.neighbors.scan.sums import CHUNK

#: An insertion takes time in proportion to k, and beyond this it costs more than it saves.
MOST_HELD = 1024

_WIDTH = 16


def no_keys(n_queries: int, k: int) -> Doubles:
    return np.full((n_queries, math.ceil(k / _WIDTH) * _WIDTH), math.inf)


@helper
def _key(estimate: float, row: int, row_mask: int) -> float:
    return np.int64(np.float64(estimate).view(np.int64) & ~row_mask | row).view(np.float64)


@helper
def _row(key: float, row_mask: int) -> int:
    return signed(np.float64(key).view(np.int64) & row_mask)


@helper
def _insert(keys: Doubles, key: float) -> None:
    """Each slot takes the middle one of the new key, its own key and the key before it. The greatest drops out."""
    before = splat(0.0, _WIDTH)
    for at in range(0, len(keys), _WIDTH):
        old = load(keys, at, _WIDTH)
        store(keys, at, minimum(old, maximum(shift_in(old, before), key)))
        before = old


@kernel
def hold_back(
    k: int, row_mask: int, margin: tuple[float, float], pairs: Pairs, estimates: Doubles, cuts: Doubles, keys: Doubles
) -> int:
    """Lower the cuts, move to the front the pairs that must be measured now, and return their number."""
    kept, last = 0, unsigned(k - 1)
    for at in range(len(pairs)):
        query, row, must_measure = unsigned(pairs[at, 0]), pairs[at, 1], True
        if not math.isnan(estimates[at]):
            key = _key(estimates[at], row, row_mask)
            displaced = max(key, keys[query, last])
            _insert(keys[query], key)
            cuts[query] = min(cuts[query], keys[query, last] * margin[0] + margin[1])
            row, must_measure = _row(displaced, row_mask), (displaced <= cuts[query]) & (displaced < math.inf)
        pairs[unsigned(kept), 0], pairs[unsigned(kept), 1] = query, row
        kept += must_measure
    return kept


@kernel
def lower_guesses(
    rank: int, row_mask: int, margin: tuple[float, float], keys: Doubles, seen_by: Rows, guesses: Doubles
) -> None:
    """Lower each guess to just above the best key of the query's `rank`th best chunk, if it holds so many.

    Chunks are drawn at random, but their rows are not: in sorted data one chunk may hold all the neighbours.
    `seen_by` is a hash table, of −1 at first, that says which query last met each chunk.
    """
    factor, extra = margin
    for query in range(len(keys)):
        n_chunks = 0
        for key in keys[query]:
            slot = _row(key, row_mask) // CHUNK & (len(seen_by) - 1)
            n_chunks += seen_by[slot] != query
            seen_by[slot] = query
            if n_chunks == rank:  # the margin goes on twice, so that a guess survives a tie
                guesses[query] = min(guesses[query], key * factor**2 + 2 * factor * extra)
                break


@kernel
def list_held(k: int, row_mask: int, keys: Doubles, pairs: Pairs) -> int:
    count = 0
    for query in range(len(keys)):
        for slot in range(k):
            pairs[count, 0], pairs[count, 1] = query, _row(keys[query, slot], row_mask)
            count += keys[query, slot] < math.inf
    return count
