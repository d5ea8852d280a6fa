"""Putting neighbourhoods in order."""

import numpy as np

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, unsigned
from trivium.neighbors.tree.sorting import RUN, insert, make_keys_distinct, merge_runs, order_by_key, pool_in


@helper
def _is_in_order(distances: Doubles, rows: Integers) -> bool:
    for at in range(1, len(rows)):
        keep_rolled()
        if (distances[at - 1], rows[at - 1]) > (distances[at], rows[at]):
            return False
    return True


@kernel
def sort_by_distance(offsets: Integers, rows: Integers, distances: Doubles, space: Doubles, spare: np.ndarray) -> None:
    """Order each neighbourhood by (distance, row). `space` and `spare` are scratch for the largest."""
    pool = pool_in(space)
    for query in range(len(offsets) - 1):
        own_rows, own = rows[offsets[query] : offsets[query + 1]], distances[offsets[query] : offsets[query + 1]]
        if _is_in_order(own, own_rows):  # as when all are copies of one point
            continue
        for at in range(len(own)):
            keep_rolled()
            pool.keys[at], pool.slots[at], spare[at] = np.float32(own[at]).view(np.int32), at, own_rows[at]
        for start in range(0, len(own), RUN):
            count = min(RUN, len(own) - start)
            make_keys_distinct(pool, start, count)
            order_by_key(pool, start, count)
            for at in range(count):
                slot = pool.spare_slots[at]
                insert(pool, start, start + at, own[unsigned(slot)], slot, spare)
        merge_runs(pool, len(own), spare)
        for at in range(len(own)):
            keep_rolled()
            own[at], own_rows[at] = pool.values[at], spare[unsigned(pool.slots[at])]
