"""Putting neighbourhoods in order."""

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import kernel


@kernel
def sort_by_distance(offsets: Integers, rows: Integers, distances: Doubles) -> None:
    """Order each neighbourhood by (distance, row), with Shell's sort, which needs no scratch."""
    for query in range(len(offsets) - 1):
        start, stop = offsets[query], offsets[query + 1]
        gap = stop - start
        while gap > 1:
            gap = max(1, gap * 5 // 11 - 1)
            for item in range(start + gap, stop):
                at, distance, row = item, distances[item], rows[item]
                while at - gap >= start and (distance, row) < (distances[at - gap], rows[at - gap]):
                    distances[at], rows[at] = distances[at - gap], rows[at - gap]
                    at -= gap
                distances[at], rows[at] = distance, row
