"""The points within a radius of each query: found in the plan's order, then placed in the caller's."""

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import kernel
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.gauge import Gauge, limit_for
from trivium.neighbors.tree.layout import COUNT, LEAF, START, Tree
from trivium.neighbors.tree.ordering import Plan, planned, upcoming
from trivium.neighbors.tree.sorting import Pool, sort_pool
from trivium.neighbors.tree.walk import DONE, Stack, collect, first_leaf, next_leaf, point_totals, settle


@kernel
def find_within(
    tree: Tree,
    metric: Metric,
    gauge: Gauge | None,
    queries: Doubles,
    plan: Plan,
    radii: Doubles,
    least_rows: Rows,
    stack: Stack,
    distances: Doubles,
    rows: NDArray[np.int32],
    counts: Rows,
) -> tuple[int, int]:
    """Write the queries' results end to end until there is no room; return the queries done and the room used.

    `least_rows`, unless empty, gives for each query the first row that it may be paired with.
    """
    used = 0
    for step in range(len(plan)):
        row, home = planned(plan, step)
        upcoming(plan, step, queries)
        query, radius, end = queries[row], radii[row], used
        limit = limit_for(gauge, radius)
        leaf, level, above = first_leaf(tree, gauge, query, limit, stack, home)
        while leaf != DONE:
            start, size = np.int64(tree.children[leaf, START]), np.int64(tree.children[leaf, COUNT])
            for done in range(0, size, LEAF):
                if end + LEAF > len(rows):
                    return step, used
                totals = point_totals(tree, gauge, query, start + done)
                end, before = collect(totals, start + done, size - done, limit, distances, rows, end), end
                if end == before:
                    break  # a larger leaf repeats one point
            leaf, level, above = next_leaf(tree, gauge, query, limit, stack, level, above)

        settle(tree, metric, gauge, query, distances, rows, used, end)
        least_row, first = least_rows[row] if len(least_rows) else 0, used
        for at in range(np.uint64(first), np.uint64(end)):
            distance, found = distances[at], rows[at]
            distances[np.uint64(used)], rows[np.uint64(used)] = distance, found
            used += (distance <= radius) & (found >= least_row)
        counts[row] = used - first
    return len(plan), used


@kernel
def place_results(
    plan: Plan,
    counts: Rows,
    distances: Doubles,
    rows: NDArray[np.int32],
    by_row: bool,
    pool: Pool,
    cursors: Rows,
    out_distances: Doubles,
    out_rows: Rows,
) -> None:
    """Copy each query's results to its cursor, and move the cursor on. Distances are left out if there are none."""
    used = 0
    for step in range(len(plan)):
        row, _ = planned(plan, step)
        count, target = counts[row], cursors[row]
        for at in range(count):
            pool.keys[at], pool.tags[at] = rows[np.uint64(used + at)], used + at
        if by_row:
            sort_pool(pool, count)
        for at in range(count):
            source = np.uint32(pool.tags[at])
            out_rows[np.uint64(target + at)] = rows[source]
            if len(distances):
                out_distances[np.uint64(target + at)] = distances[source]
        cursors[row], used = target + count, used + count
