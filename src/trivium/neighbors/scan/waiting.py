"""Pairs that pass the first stage only by its allowance for rounding, and so can wait.

Rounding seldom moves a distance by more than a sliver of that allowance, so such a pair is unlikely to lower
its query's cut. By the end the cut has shrunk, and most of them are ruled out without their points being read.
"""

from collections.abc import Iterator

import numpy as np

from trivium._inputs.arrays import Integers
from trivium._runtime.compile import kernel
from trivium._runtime.hints import unsigned
from trivium.neighbors.scan.pairs import Pairs

#: About 5 MB for a full block of queries.
_ROOM_PER_QUERY = 384


@kernel
def _set_aside(pairs: Pairs, sums: Integers, limits: Integers, entries: Integers) -> int:
    """Move to the front the pairs within their limits, and return their number. The rest become entries."""
    kept = 0
    for at in range(len(pairs)):
        query, row = pairs[at, 0], pairs[at, 1]
        front, aside = unsigned(kept), unsigned(at - kept)
        pairs[front, 0], pairs[front, 1] = query, row
        entries[aside, 0], entries[aside, 1], entries[aside, 2] = query, row, sums[at]
        kept += sums[at] <= limits[unsigned(query)]
    return kept


@kernel
def _list_within(entries: Integers, limits: Integers, pairs: Pairs) -> int:
    count = 0
    for at in range(len(entries)):
        pairs[unsigned(count), 0], pairs[unsigned(count), 1] = entries[at, 0], entries[at, 1]
        count += entries[at, 2] <= limits[entries[at, 0]]
    return count


class WaitingPairs:
    """Takes up to `batch` pairs at a time, for as long as it is not full."""

    def __init__(self, n_queries: int, batch: int) -> None:
        self._room, self._count = _ROOM_PER_QUERY * n_queries, 0
        self._entries = np.empty((self._room + batch, 3), np.uint32)  # query, row, sum

    @property
    def is_full(self) -> bool:
        return self._count >= self._room

    def keep_beyond(self, limits: Integers, pairs: Pairs, sums: Integers) -> Pairs:
        """Keep the pairs whose sums are beyond their queries' limits, and return the others."""
        within = _set_aside(pairs, sums, limits, self._entries[self._count :])
        self._count += len(pairs) - within
        return pairs[:within]

    def release(self, limits: Integers, buffer: Pairs) -> Iterator[Pairs]:
        """Give up all the pairs, and yield those within the limits in batches that share the buffer."""
        entries, self._count = self._entries[: self._count], 0
        for start in range(0, len(entries), len(buffer)):
            yield buffer[: _list_within(entries[start : start + len(buffer)], limits, buffer)]
