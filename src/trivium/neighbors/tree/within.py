"""The points within a radius of each query: found in the plan's order, then placed in the caller's."""

from typing import NamedTuple

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import kernel
from trivium._runtime.hints import keep_rolled, unsigned
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.coarse import Coarse, encode_query
from trivium.neighbors.tree.gauge import Gauge, limit_for
from trivium.neighbors.tree.layout import LEAF, Int32s, Tree, slots_of
from trivium.neighbors.tree.measuring import distance_to, key_of, keys_among, store_slots
from trivium.neighbors.tree.ordering import Plan, planned, upcoming
from trivium.neighbors.tree.sorting import RUN, merge_runs, order_by_key, pool_in
from trivium.neighbors.tree.walk import DONE, begin_at, next_place, trail_in


class Found(NamedTuple):
    """Radius results, end to end, of the queries in a part of a plan."""

    plan: Plan
    distances: Doubles
    rows: Int32s


@kernel
def find_within(
    tree: Tree,
    metric: Metric,
    gauge: Gauge | None,
    coarse: Coarse | None,
    queries: Doubles,
    radii: Doubles,
    onward: bool,
    counts: Rows,
    plan: Plan,
    distances: Doubles,
    rows: Int32s,
    for_trail: Doubles,
) -> tuple[int, int]:
    """Write the queries' results end to end until there is no room; return the queries done and the room used.

    With `onward`, the queries are the tree's own slots, and each finds only later ones: every pair comes once.
    """
    trail, used = trail_in(for_trail), 0
    for step in range(len(plan)):
        row, home = planned(plan, step)
        upcoming(plan, step, queries)
        query, radius, end = queries[row], radii[row], used
        # The limit never falls, so order gains nothing, and any subtree may be sifted.
        most_sifted = len(tree.rows) * encode_query(coarse, query, trail.words)
        limit = limit_for(gauge, max(radius, 0.0))
        visit = begin_at(tree, home)
        while visit.leaf != DONE:
            start, size = slots_of(tree, visit.leaf)
            if size > LEAF and distance_to(tree, metric, gauge, query, start) > radius:
                size = 0  # a larger leaf repeats one point
            elif onward and visit.leaf == home:
                start, size = row + 1, start + size - row - 1
            for done in range(0, size, LEAF):
                if end + LEAF > len(rows):
                    return step, used
                chosen = ~lanes.bits(
                    keys_among(tree, gauge, query, start + done, size - done, visit.among) > key_of(limit)
                )
                end = store_slots(rows, end, start + done, chosen)
            visit = next_place(tree, gauge, coarse, query, limit, trail, visit, most_sifted, onward)

        first = used
        for at in range(unsigned(first), unsigned(end)):
            keep_rolled()
            distance, found = distance_to(tree, metric, gauge, query, rows[at]), tree.rows[unsigned(rows[at])]
            distances[unsigned(used)], rows[unsigned(used)] = distance, found
            used += distance <= radius
        counts[row] = used - first
    return len(plan), used


@kernel
def place_results(
    found: Found,
    counts: Rows,
    by_row: bool,
    for_pool: Doubles,
    cursors: Rows,
    out_distances: Doubles,
    out_rows: Rows,
) -> None:
    """Copy each query's results to its cursor, and move the cursor on. Distances are left out if there are none."""
    plan, distances, rows = found
    pool, used = pool_in(for_pool), 0
    for step in range(len(plan)):
        row, _ = planned(plan, step)
        count, target = counts[row], cursors[row]
        for at in range(count):
            keep_rolled()
            pool.keys[at], pool.slots[at] = rows[unsigned(used + at)], used + at
        for start in range(0, count if by_row else 0, RUN):
            size = min(RUN, count - start)
            order_by_key(pool, start, size)
            for at in range(size):
                keep_rolled()
                place = unsigned(start + at)
                pool.values[place], pool.slots[place] = pool.spare_keys[at], pool.spare_slots[at]
        if by_row and count > RUN:
            merge_runs(pool, count, rows)
        for at in range(count):
            keep_rolled()
            source = unsigned(pool.slots[at])
            out_rows[unsigned(target + at)] = rows[source]
            if len(distances):
                out_distances[unsigned(target + at)] = distances[source]
        cursors[row], used = target + count, used + count
