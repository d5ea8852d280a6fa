"""Kernels of the sharded search. Tasks call them by way of plain functions: a pickled kernel loses its disk cache."""

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import kernel
from trivium._runtime.hints import unsigned
from trivium.neighbors.distances import spatial_distance
from trivium.neighbors.metrics import Metric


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


@kernel
def merge_runs(queries: Integers, distances: Doubles, rows: Integers, split: int, k: int, picks: Integers) -> int:
    """Merge two runs that are each in order of (query, distance, row); the second starts at `split`.

    Writes the places of each query's first k entries to `picks`, and returns how many there are.
    """
    middle, end, one = unsigned(split), unsigned(len(queries)), unsigned(1)
    left, right = unsigned(0), middle
    n_picked, query, taken = 0, -1, 0
    for _ in range(len(queries)):
        from_left = right == end
        if left < middle and right < end:
            is_nearer = (distances[left] < distances[right]) | (
                (distances[left] == distances[right]) & (rows[left] < rows[right])
            )
            from_left = (queries[left] < queries[right]) | ((queries[left] == queries[right]) & is_nearer)
        at = left if from_left else right
        left, right = left + unsigned(from_left), right + one - unsigned(from_left)
        taken = taken + 1 if queries[at] == query else 1
        query, picks[n_picked] = queries[at], at
        n_picked += taken <= k
    return n_picked
