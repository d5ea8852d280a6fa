"""The k points with the least estimates, which each query holds back from being measured.

Most are later displaced by a clear margin, and so are never measured at all. A point is one float64 key:
its estimate, with the row in place of the last bits. Keys stay sorted by minima and maxima alone, which
is several times faster than a heap, whose branches are past predicting.
"""

import math

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import helper, kernel
from trivium._runtime.lanes import load, maximum, minimum, shift_in, splat, store
from trivium.neighbors.scan.heaps import Pairs

#: An insertion takes time in proportion to k, and beyond this it costs more than it saves.
MOST_HELD = 1024

_WIDTH = 16


def no_keys(n_queries: int, k: int) -> Doubles:
    return np.full((n_queries, math.ceil(k / _WIDTH) * _WIDTH), math.inf)


@helper
def _insert(keys: Doubles, key: float) -> None:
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
    kept, last = 0, np.uint64(k - 1)
    for at in range(len(pairs)):
        query, row, must_measure = np.uint64(pairs[at, 0]), pairs[at, 1], True
        if not math.isnan(estimates[at]):
            key = np.int64(np.float64(estimates[at]).view(np.int64) & ~row_mask | row).view(np.float64)
            displaced = np.float64(max(key, keys[query, last]))
            _insert(keys[query], key)
            cuts[query] = min(cuts[query], keys[query, last] * margin[0] + margin[1])
            row, must_measure = displaced.view(np.int64) & row_mask, (displaced <= cuts[query]) & (displaced < math.inf)
        pairs[np.uint64(kept), 0], pairs[np.uint64(kept), 1] = query, row
        kept += must_measure
    return kept


@kernel
def list_held(k: int, row_mask: int, keys: Doubles, pairs: Pairs) -> int:
    count = 0
    for query in range(len(keys)):
        for slot in range(k):
            pairs[count, 0], pairs[count, 1] = query, np.float64(keys[query, slot]).view(np.int64) & row_mask
            count += keys[query, slot] < math.inf
    return count
