"""Kernels of the sharded search. Tasks call them by way of plain functions: a pickled kernel loses its disk cache."""

import math
from typing import NamedTuple

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import kernel
from trivium._runtime.hints import signed, unsigned
from trivium.neighbors.distances import spatial_distance
from trivium.neighbors.metrics import Metric

_AFTER_ALL = 2**63 - 1
_NO_ENTRY = math.inf, _AFTER_ALL


@kernel
def measure_to_box(
    metric: Metric, queries: Doubles, low: Doubles, high: Doubles, nearest: Doubles, distances: Doubles
) -> None:
    """Each query's distance to the nearest point of a box. `nearest` is scratch for that point."""
    for at in range(len(queries)):
        query = queries[at]
        for column in range(len(query)):
            nearest[column] = min(max(query[column], low[column]), high[column])
        distances[at] = spatial_distance(metric, nearest, 0, 1, query)


class Runs(NamedTuple):
    """Some queries, ascending. Each owns the next `counts` entries, which are in order of (distance, row).

    In a vote of the k nearest, `rows` holds only the number of each row's shard.
    """

    queries: Integers
    counts: Integers
    distances: Doubles
    rows: Integers


@kernel
def merge_runs(first: Runs, second: Runs, k: int, merged: Runs, picks: Integers) -> tuple[int, int]:
    """Write each query's first k entries to `merged`, and return how many queries and entries that is.

    `picks` gets the place that each entry came from, counting through `first` and then `second`.
    """
    in_first = in_second = n_queries = 0
    left = right = written = unsigned(0)
    one, split = unsigned(1), unsigned(len(first.rows))
    while in_first < len(first.queries) or in_second < len(second.queries):
        left_query = first.queries[in_first] if in_first < len(first.queries) else _AFTER_ALL
        right_query = second.queries[in_second] if in_second < len(second.queries) else _AFTER_ALL
        query, left_end, right_end = min(left_query, right_query), left, right
        if left_query == query:
            left_end, in_first = left + unsigned(first.counts[in_first]), in_first + 1
        if right_query == query:
            right_end, in_second = right + unsigned(second.counts[in_second]), in_second + 1

        count = min(k, signed(left_end - left + right_end - right))
        for _ in range(count):
            # Which is nearer cannot be foreseen, so the choice is written to need no branch.
            a, a_row = (first.distances[left], signed(first.rows[left])) if left < left_end else _NO_ENTRY
            b, b_row = (second.distances[right], signed(second.rows[right])) if right < right_end else _NO_ENTRY
            from_left = (a < b) | ((a == b) & (a_row < b_row))
            merged.distances[written], merged.rows[written] = min(a, b), a_row if from_left else b_row
            picks[written] = left if from_left else split + right
            left, right, written = left + unsigned(from_left), right + one - unsigned(from_left), written + one
        merged.queries[n_queries], merged.counts[n_queries] = query, count
        left, right, n_queries = left_end, right_end, n_queries + 1
    return n_queries, signed(written)
