"""Putting neighbourhoods in order."""

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import kernel
from trivium.neighbors.tree.sorting import Pool, sort_pool


@kernel
def sort_by_distance(offsets: Integers, rows: Integers, distances: Doubles, pool: Pool) -> None:
    """Order each neighbourhood by (distance, row). The pool must have room for the largest."""
    for query in range(len(offsets) - 1):
        start, size = offsets[query], offsets[query + 1] - offsets[query]
        for at in range(size):
            pool.keys[at], pool.tags[at] = distances[start + at], rows[start + at]
        sort_pool(pool, size)
        for at in range(size):
            distances[start + at], rows[start + at] = pool.keys[at], pool.tags[at]
