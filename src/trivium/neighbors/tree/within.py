"""The points within a radius of each query: found in the plan's order, then placed in the caller's."""

from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, unsigned
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.coarse import Coarse, encode_query
from trivium.neighbors.tree.gauge import Gauge, limit_for
from trivium.neighbors.tree.layout import LEAF, Int32s, Tree, slots_of
from trivium.neighbors.tree.measuring import distance_to, keys_among, points_inside, store_slots
from trivium.neighbors.tree.ordering import Plan, planned, upcoming
from trivium.neighbors.tree.sorting import RUN, order_by_key, pool_in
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

    There is one radius for all queries, or one for each. `distances` is empty if they are not wanted.
    With `onward`, the queries are the tree's own slots, and each finds only later ones: every pair comes once.
    """
    trail, used = trail_in(for_trail), 0
    for step in range(len(plan)):
        row, home = planned(plan, step)
        upcoming(plan, step, queries)
        query, radius, end = queries[row], radii[min(row, len(radii) - 1)], used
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
                keys = keys_among(tree, gauge, query, start + done, size - done, visit.among)
                chosen = points_inside(tree, metric, gauge, query, start + done, keys, radius)
                end = store_slots(rows, end, start + done, chosen)
            visit = next_place(tree, gauge, coarse, query, limit, trail, visit, most_sifted, onward)

        for at in range(unsigned(used), unsigned(end)):
            keep_rolled()
            if len(distances):
                distances[at] = distance_to(tree, metric, gauge, query, rows[at])
            rows[at] = tree.rows[unsigned(rows[at])]
        counts[row], used = end - used, end
    return len(plan), used


def least_marked(n_rows: int) -> int:
    """From this many results on, a bit for every row is the quickest way to put them in order."""
    return 16 + n_rows // 256


@helper
def _place_by_marks(rows: Int32s, distances: Doubles, marks: Rows, out_rows: Rows, out_distances: Doubles) -> None:
    """A row's place is the number of marks before its own."""
    words, before = marks[0], marks[1]
    for word in range(len(words)):
        words[word] = 0
    for row in rows:
        words[unsigned(row >> 6)] |= 1 << (row & 63)
    total = 0
    for word in range(len(words)):
        before[word], total = total, total + lanes.count_bits(words[word])
    for at, row in enumerate(rows):
        place = unsigned(before[unsigned(row >> 6)] + lanes.count_bits(words[unsigned(row >> 6)] & ~(-1 << (row & 63))))
        out_rows[place] = row
        if len(distances):
            out_distances[place] = distances[at]


@kernel
def place_results(
    found: Found,
    counts: Rows,
    for_pool: Doubles,
    marks: Rows,
    fewest_marked: int,
    cursors: Rows,
    out_distances: Doubles,
    out_rows: Rows,
) -> None:
    """Copy each query's results to its cursor, and move the cursor on.

    They are put in order if there are up to RUN of them, or at least `fewest_marked`. For those, `marks` has two
    lines, each with a word for every 64 rows.
    """
    plan, distances, rows = found
    pool, used = pool_in(for_pool), 0
    for step in range(len(plan)):
        row, _ = planned(plan, step)
        count, target = counts[row], cursors[row]
        own, own_distances = rows[used : used + count], distances[used : used + count]
        cursors[row], used = target + count, used + count
        if count >= fewest_marked:
            _place_by_marks(own, own_distances, marks, out_rows[target:], out_distances[target:])
            continue
        is_sorted = 1 < count <= RUN
        if is_sorted:
            for at in range(count):
                keep_rolled()
                pool.keys[at], pool.slots[at] = own[at], at
            order_by_key(pool, 0, count)
        for at in range(count):
            keep_rolled()
            source = unsigned(pool.spare_slots[at] if is_sorted else at)
            out_rows[unsigned(target + at)] = own[source]
            if len(distances):
                out_distances[unsigned(target + at)] = own_distances[source]


@kernel
def list_pairs(found: Found, counts: Rows, names: Int32s, table: Rows) -> None:
    """Give each result a line of `table`: the query's name, the row and the distance's bits.

    Without distances, a line has only the two numbers, and the lower comes first.
    """
    plan, distances, rows = found
    floats, used = table.view(np.float64), 0
    for step in range(len(plan)):
        query, _ = planned(plan, step)
        name, results = names[query], range(unsigned(used), unsigned(used + counts[query]))
        if len(distances):
            for at in results:
                keep_rolled()
                table[at, 0], table[at, 1], floats[at, 2] = name, rows[at], distances[at]
        else:
            for at in results:
                keep_rolled()
                table[at, 0], table[at, 1] = min(name, rows[at]), max(name, rows[at])
        used += counts[query]


def sort_by_row(rows: Integers, distances: Doubles) -> None:
    """For one query's results, in place. On a long list NumPy is quicker than `place_results`."""
    if len(distances):
        order = rows.argsort()
        rows[:], distances[:] = rows[order], distances[order]
    else:
        rows.sort()
