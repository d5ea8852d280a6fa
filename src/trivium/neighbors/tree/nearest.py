"""The k nearest points of each query.

Keeping the best k in order while searching costs more than the search. So candidates within a limit
are only collected, and sorted when there are too many or at the end. The first limit is a guess from
the queries just before, which lie nearby; when it holds fewer than k points, the search is redone.
"""

import math
from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.gauge import Gauge, ceiling_of, limit_for
from trivium.neighbors.tree.layout import COUNT, LEAF, START, Tree
from trivium.neighbors.tree.ordering import Plan, planned, upcoming
from trivium.neighbors.tree.sorting import Pool, sort_pool
from trivium.neighbors.tree.walk import DONE, Stack, collect, first_leaf, next_leaf, point_totals, settle


class Wanted(NamedTuple):
    #: If it is finite, only nearer points count.
    bound: float
    #: A box is skipped unless it is this many times nearer than the k-th point. 1 is exact.
    slack: float
    #: The row written, beside an infinite distance, where there is no point.
    missing: int
    #: Whether the output holds another tree's answer, to be improved on.
    improve: bool


def pool_capacity(k: int) -> int:
    return 3 * k + 16 + LEAF


@helper
def _search(
    tree: Tree,
    metric: Metric,
    gauge: Gauge | None,
    query: Doubles,
    home: int,
    k: int,
    radius: float,
    slack: float,
    stack: Stack,
    pool: Pool,
    n_sorted: int,
) -> tuple[int, int]:
    """Leave the pool starting with the best k, or all, of the points within `radius` and the `n_sorted` that it had.

    It may hold farther points too. Returns how many of its first k places are filled, and the leaves visited.
    """
    limit = box_limit = limit_for(gauge, radius)
    count, n_leaves, sorted_at = n_sorted, 0, 0
    leaf, level, above = first_leaf(tree, gauge, query, box_limit, stack, home)
    while True:
        if leaf != DONE:
            n_leaves += 1
            start, size = np.int64(tree.children[leaf, START]), np.int64(tree.children[leaf, COUNT])
            totals = point_totals(tree, gauge, query, start)
            if k == 1:
                held = lanes.lane_numbers(np.int64, LEAF) < size
                nearest = lanes.lane_min(lanes.select(held, totals, math.inf))
                limit = min(limit, limit_for(gauge, ceiling_of(gauge, nearest)))
                box_limit = min(limit, box_limit)
            count = collect(totals, start, size, limit, pool.keys, pool.tags, count)
            # A larger leaf repeats one point, and only its first k rows can matter.
            if size > LEAF:
                for done in range(LEAF, min(size, k), LEAF):
                    totals = point_totals(tree, gauge, query, start + done)
                    count = collect(totals, start + done, size - done, limit, pool.keys, pool.tags, count)

        overdue = count >= k and count > n_sorted and (limit == math.inf or (n_leaves - sorted_at) * 2 > k + 16)
        if leaf == DONE or count > 2 * k + 12 or overdue:
            settle(tree, metric, gauge, query, pool.keys, pool.tags, n_sorted, count)
            if count > 1:
                sort_pool(pool, count)
            count = n_sorted = min(count, k)
            if leaf == DONE:
                return count, n_leaves
            sorted_at = n_leaves
            limit = min(limit, limit_for(gauge, pool.keys[k - 1]))
            box_limit = min(limit, limit_for(gauge, pool.keys[k - 1] / slack))
        leaf, level, above = next_leaf(tree, gauge, query, box_limit, stack, level, above)


@kernel
def find_nearest(
    tree: Tree,
    metric: Metric,
    gauge: Gauge | None,
    queries: Doubles,
    plan: Plan,
    wanted: Wanted,
    stack: Stack,
    pool: Pool,
    distances: Doubles,
    rows: Rows,
) -> int:
    """Fill the planned queries' lines of `distances` and `rows`, and return the number of leaves visited."""
    bound, slack, missing, improve = wanted
    k = distances.shape[1]
    typical, margin, n_leaves = math.inf, 1.2, 0
    for step in range(len(plan)):
        row, home = planned(plan, step)
        later = upcoming(plan, step, queries) * k
        for place in range(later, later + min(k, 32) + 7, 8):
            lanes.prefetch(distances, place)
            lanes.prefetch(rows, place)

        radius, n_known = bound if k == 1 else min(bound, typical * margin), 0
        if improve:
            for place in range(k):
                pool.keys[place], pool.tags[place] = distances[row, place], rows[row, place]
            radius, n_known = min(bound, distances[row, k - 1]), k
        while True:
            count, visited = _search(tree, metric, gauge, queries[row], home, k, radius, slack, stack, pool, n_known)
            n_leaves += visited
            if radius == bound or (count == k and pool.keys[k - 1] <= radius):
                break
            radius, margin = bound, margin * 1.03

        if count == k:
            typical = pool.keys[k - 1] if typical == math.inf else 0.75 * typical + 0.25 * pool.keys[k - 1]
            margin = max(1.0, margin * 0.9985)
        for place in range(k):
            found = place < count and (pool.keys[place] < bound or bound == math.inf)
            distances[row, place], rows[row, place] = (
                (pool.keys[place], np.int64(pool.tags[place])) if found else (math.inf, missing)
            )
    return n_leaves
