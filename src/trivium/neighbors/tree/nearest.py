"""The nearest point, or the k nearest, of each query.

Keeping the best k in order while searching costs more than the search. So candidates within a radius
are only collected, and sorted when there are too many or at the end. The first radius comes from the
queries just before, which lie nearby. It may be a guess: if it holds under k points, the search is redone.
"""

import math
from typing import NamedTuple

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.compress import store_chosen
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.coarse import Coarse, encode_query
from trivium.neighbors.tree.gauge import Gauge, ceiling_of, limit_for
from trivium.neighbors.tree.layout import FEW_COLUMNS, LEAF, TOP, Tree, slots_of
from trivium.neighbors.tree.measuring import (
    ALL,
    LAST_KEY,
    distance_to,
    key_of,
    keys_among,
    last_rival,
    store_slots,
    total_above,
    total_to,
)
from trivium.neighbors.tree.ordering import Plan, planned, upcoming
from trivium.neighbors.tree.sorting import (
    RUN,
    Pool,
    insert,
    make_keys_distinct,
    merge_runs,
    order_by_key,
    pool_in,
)
from trivium.neighbors.tree.walk import DONE, Trail, begin_at, next_place, prefetch_home, trail_in

#: Sifting is cheap but blind to order. So a search sifts larger subtrees the longer it has run, and wastes little.
_SIFTED_PER_LEAF = 2**15


class Wanted(NamedTuple):
    #: If it is finite, only nearer points count.
    bound: float
    #: A box is skipped unless it is within this share of the k-th distance. 1 is exact.
    shrink: float
    #: The row written, beside an infinite distance, where there is no point.
    missing: int
    #: Whether the output holds the answer of a tree with lower rows, to be improved on.
    improve: bool


def pool_capacity(k: int) -> int:
    """`_search` sorts once it has over 2k + 12, and one leaf adds under k + LEAF."""
    return 3 * k + 12 + 2 * LEAF


@helper
def _has_columns(tree: Tree, queries: Doubles, fixed: tuple[int, ...] | None) -> bool:
    """Always true. But a tuple's length is a constant, so past this test the loops over the columns unroll."""
    if fixed is None:
        return True
    return queries.shape[1] == len(fixed) and len(tree.columns) == len(fixed)


@helper
def _prefetch_output(distances: Doubles, rows: Rows, row: int) -> None:
    k = distances.shape[1]
    for place in range(row * k, row * k + min(k, 32) + 7, 8):
        keep_rolled()
        lanes.prefetch(distances, place)
        lanes.prefetch(rows, place)


@helper
def _is_wanted(wanted: Wanted, distance: float) -> bool:
    return distance < wanted.bound or wanted.bound == math.inf


@kernel
def find_nearest_one(
    tree: Tree,
    metric: Metric,
    gauge: Gauge | None,
    coarse: Coarse | None,
    queries: Doubles,
    plan: Plan,
    wanted: Wanted,
    fixed: tuple[int, ...] | None,
    distances: Doubles,
    rows: Rows,
    for_trail: Doubles,
) -> int:
    """Fill the planned queries' lines of `distances` and `rows`, and return the number of leaves visited."""
    if not _has_columns(tree, queries, fixed):
        return 0
    trail, n_leaves, last_home, best_leaf = trail_in(for_trail), 0, DONE, DONE
    for step in range(len(plan)):
        row, home = planned(plan, step)
        _prefetch_output(distances, rows, upcoming(plan, step, queries))
        prefetch_home(tree, plan, step)
        query, before = queries[row], n_leaves
        sifting = _SIFTED_PER_LEAF * encode_query(coarse, query, trail.words)
        best, best_row = (distances[row, 0], rows[row, 0]) if wanted.improve else (math.inf, wanted.missing)
        # Outside the data, the leaf that served the query next door is a better start than the home.
        best_leaf, last_home = best_leaf if home == last_home != TOP else home, home
        visit = begin_at(tree, best_leaf)
        while visit.leaf != DONE:
            start, size = slots_of(tree, visit.leaf)
            # A larger leaf repeats one point.
            keys = keys_among(tree, gauge, query, start, size if size <= LEAF else 1, visit.among)
            rival = last_rival(gauge, lanes.lane_min(keys))
            last_key = min(rival, key_of(limit_for(gauge, min(best, wanted.bound))))
            # From the keys and the leaves before, so that the walk need not wait for a square root.
            limit = min(total_above(last_key), limit_for(gauge, best * wanted.shrink))
            chosen = ~lanes.bits(keys > last_key) & ALL
            while chosen:
                slot, chosen = start + lanes.lowest_bit(chosen), chosen & chosen - 1
                distance, found = distance_to(tree, metric, gauge, query, slot), signed(tree.rows[slot])
                if (distance < best or (distance == best and found < best_row)) and _is_wanted(wanted, distance):
                    best, best_row, best_leaf = distance, found, visit.leaf
            n_leaves += size > 0
            visit = next_place(tree, gauge, coarse, query, limit, trail, visit, sifting * (n_leaves - before))
        distances[row, 0], rows[row, 0] = best, best_row
    return n_leaves


@helper
def _keep_best(tree: Tree, metric: Metric, gauge: Gauge | None, query: Doubles, pool: Pool, count: int, k: int) -> int:
    """Leave the best k of the pool at its front, measured and in order, and return how many that is."""
    for start in range(0, count, RUN):
        size = min(RUN, count - start)
        blur = make_keys_distinct(pool, start, size)
        order_by_key(pool, start, size)
        last_key = signed(LAST_KEY)
        for place in range(size):
            keep_rolled()
            if place == k and count <= RUN:
                last_key = key_of(limit_for(gauge, pool.values[unsigned(k - 1)])) + blur
            if pool.spare_keys[place] > last_key:
                break  # the rest need not be measured
            slot = pool.spare_slots[place]
            insert(pool, start, start + place, distance_to(tree, metric, gauge, query, slot), slot, tree.rows)
    if count > RUN:
        merge_runs(pool, count, tree.rows)
    return min(count, k)


@helper
def _search(
    tree: Tree,
    metric: Metric,
    gauge: Gauge | None,
    coarse: Coarse | None,
    query: Doubles,
    home: int,
    k: int,
    radius: float,
    shrink: float,
    sifting: int,
    trail: Trail,
    pool: Pool,
) -> tuple[int, int]:
    """Leave in the pool the best k of the points within `radius`, and maybe of some just beyond it.

    Returns how many there are, and the number of leaves visited.
    """
    limit = box_limit = limit_for(gauge, radius)
    count = n_leaves = sorted_at = 0
    visit = begin_at(tree, home)
    while True:
        if visit.leaf != DONE:
            start, size = slots_of(tree, visit.leaf)
            n_leaves += size > 0
            # A larger leaf repeats one point, and only its first k rows can matter.
            for done in range(0, min(size, k), LEAF):
                keys = keys_among(tree, gauge, query, start + done, size - done, visit.among)
                chosen = ~lanes.bits(keys > key_of(limit)) & ALL
                if chosen or len(query) <= FEW_COLUMNS:
                    store_chosen(pool.keys, count, keys, chosen)
                    count = store_slots(pool.slots, count, start + done, chosen)

        is_overdue = (limit == math.inf and not sorted_at) or (count > k and 2 * (n_leaves - sorted_at) > k + 16)
        if visit.leaf == DONE or count > 2 * k + 12 or (count >= k and is_overdue):
            count, sorted_at = _keep_best(tree, metric, gauge, query, pool, count, k), n_leaves
            if visit.leaf == DONE:
                return count, n_leaves
            for place in range(k):
                keep_rolled()
                pool.keys[place] = key_of(total_to(tree, gauge, query, pool.slots[place]))
            limit = min(limit, limit_for(gauge, pool.values[k - 1]))
            box_limit = min(limit, limit_for(gauge, pool.values[k - 1] * shrink))
        visit = next_place(tree, gauge, coarse, query, box_limit, trail, visit, sifting * n_leaves)


@helper
def _write_merged(tree: Tree, pool: Pool, count: int, missing: int, distances: Doubles, rows: Rows) -> None:
    """Merge the pool into a line that holds lower rows. From the back, so that nothing is overwritten unread."""
    k, n_old = len(rows), 0
    while n_old < k and rows[n_old] != missing:
        n_old += 1
    for place in range(n_old + count - 1, -1, -1):
        if not count:
            break
        if n_old and distances[n_old - 1] > pool.values[count - 1]:
            n_old -= 1
            distance, row = distances[n_old], rows[n_old]
        else:
            count -= 1
            distance, row = pool.values[count], signed(tree.rows[pool.slots[count]])
        if place < k:
            distances[place], rows[place] = distance, row


@kernel
def find_nearest(
    tree: Tree,
    metric: Metric,
    gauge: Gauge | None,
    coarse: Coarse | None,
    queries: Doubles,
    plan: Plan,
    wanted: Wanted,
    fixed: tuple[int, ...] | None,
    distances: Doubles,
    rows: Rows,
    for_trail: Doubles,
    for_pool: Doubles,
) -> int:
    """As `find_nearest_one`, for as many neighbours as the output has columns."""
    if not _has_columns(tree, queries, fixed):
        return 0
    trail, pool, k = trail_in(for_trail), pool_in(for_pool), distances.shape[1]
    typical, margin, count, n_leaves = math.inf, 1.2, 0, 0
    for step in range(len(plan)):
        row, home = planned(plan, step)
        _prefetch_output(distances, rows, upcoming(plan, step, queries))
        prefetch_home(tree, plan, step)
        query, safe = queries[row], min(wanted.bound, distances[row, k - 1]) if wanted.improve else wanted.bound
        if count == k:  # the last query's neighbours are k points, so the farthest of them bounds the k-th
            farthest = 0.0
            for place in range(k):
                keep_rolled()
                total = total_to(tree, gauge, query, pool.slots[place])
                farthest = total if total > farthest else farthest
            safe = min(safe, ceiling_of(gauge, farthest))
        sifting = _SIFTED_PER_LEAF * encode_query(coarse, query, trail.words)
        radius = safe if wanted.improve else min(safe, typical * margin)
        while True:
            count, visited = _search(
                tree, metric, gauge, coarse, query, home, k, radius, wanted.shrink, sifting, trail, pool
            )
            n_leaves += visited
            if radius == safe or (count == k and pool.values[k - 1] <= radius):
                break
            radius, margin = safe, margin * 1.05
        if count == k:
            typical = pool.values[k - 1] if typical == math.inf else 0.6 * typical + 0.4 * pool.values[k - 1]
            margin = max(1.0, margin * 0.998)

        n_found = count
        while n_found and not _is_wanted(wanted, pool.values[n_found - 1]):
            n_found -= 1
        if wanted.improve:
            _write_merged(tree, pool, n_found, wanted.missing, distances[row], rows[row])
            continue
        for place in range(n_found):
            keep_rolled()
            distances[row, place], rows[row, place] = pool.values[place], tree.rows[unsigned(pool.slots[place])]
        for place in range(n_found, k):
            keep_rolled()
            distances[row, place], rows[row, place] = math.inf, wanted.missing
    return n_leaves
