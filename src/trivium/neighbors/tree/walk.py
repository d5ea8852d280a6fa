"""Visiting the leaves that may hold a point within a limit. All searches share this.

A walk starts at the leaf that the query falls in and climbs, looking into the siblings on its way, nearest first.
Started at TOP, it is the usual descent. Where the tree has a coarse copy, a subtree that is small enough is
sifted whole instead, and the few leaves that remain are visited in any order.
"""

import math
from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper
from trivium._runtime.compress import store_chosen
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium.neighbors.tree.coarse import Coarse, coarse_limit, points_within, sift
from trivium.neighbors.tree.gauge import Gauge
from trivium.neighbors.tree.layout import BELOW, COUNT, FAN, FEW_COLUMNS, TOP, Int32s, Tree, slots_of
from trivium.neighbors.tree.measuring import ALL, LAST_KEY, box_totals, key_of, keys_of
from trivium.neighbors.tree.ordering import Plan, planned

DONE = -1


class Place(NamedTuple):
    """Where a walk has got to."""

    #: The leaf to search now, or DONE; and a bit for each of its points that may be within the limit.
    leaf: int
    among: int
    #: The top of the stack; -1 when it is empty.
    level: int
    #: The highest child dealt with so far.
    above: int
    #: The part of the queue that is still to be visited.
    head: int
    tail: int


class Trail(NamedTuple):
    """What a walk remembers."""

    #: A stack of opened nodes: their numbers, their children's totals, and the keys of the children not yet visited.
    nodes: Int32s
    totals: Doubles
    keys: Int32s
    #: As `sift` takes them.
    words: Int32s
    queue: Int32s
    firsts: Int32s


def trail_space(tree: Tree, coarse: Coarse | None, n_levels: int) -> Doubles:
    """A line for each part of a `Trail`. Only their fronts are touched, unless a search reaches most of the tree."""
    return np.empty((6, n_levels * FAN if coarse is None else len(tree.children) + FAN + len(tree.columns)))


@helper
def trail_in(space: Doubles) -> Trail:
    whole = space.view(np.int32)
    return Trail(whole[0], space[1], whole[2], whole[3], whole[4], whole[5])


@helper
def _encloses(tree: Tree, gauge: Gauge | None, query: Doubles, limit: float, child: int) -> bool:
    """Whether the ball around the query is inside a child's box, so that no other child can reach it."""
    if gauge is None:
        node, lane, depth = unsigned(child // FAN), unsigned(child % FAN), math.inf
        for column in range(len(query)):
            keep_rolled()
            low, high = tree.boxes[node, column, 0, lane], tree.boxes[node, column, 1, lane]
            nearer = query[column] - low if query[column] - low < high - query[column] else high - query[column]
            depth = nearer if nearer < depth else depth
        return depth * abs(depth) > limit and tree.children[unsigned(child), COUNT] > 0
    return False


@helper
def _prefetch_child(tree: Tree, child: int) -> None:
    """Start to fetch a child's boxes or points, while the one before it is searched."""
    n_columns, stride = tree.columns.shape
    below, (start, _) = signed(tree.children[unsigned(child), BELOW]), slots_of(tree, child)
    for column in range(min(n_columns, 16)):
        keep_rolled()
        if below:
            for at in (0, FAN):
                lanes.prefetch(tree.boxes, (below * n_columns + column) * 2 * FAN + at)
        else:
            for at in (0, 8, 16, 24):
                lanes.prefetch(tree.columns, column * stride + start + at)


@helper
def _prefetch_point(tree: Tree, slot: int) -> None:
    for column in range(len(tree.columns)):
        keep_rolled()
        lanes.prefetch(tree.columns, column * tree.columns.shape[1] + slot)
    lanes.prefetch(tree.rows, slot)


@helper
def prefetch_home(tree: Tree, plan: Plan, step: int) -> None:
    """Start to fetch the leaf at which a query a few steps on begins, unless the one before it has."""
    (_, before), (_, home) = planned(plan, min(step + 3, len(plan) - 1)), planned(plan, min(step + 4, len(plan) - 1))
    if home != before:
        _prefetch_child(tree, home)
        for at in (0, 16):
            lanes.prefetch(tree.rows, slots_of(tree, home)[0] + at)


@helper
def begin_at(tree: Tree, home: int) -> Place:
    """The first place of a walk from `home`: a leaf or TOP."""
    if tree.children[unsigned(home), BELOW]:
        home = TOP + 1  # an empty leaf beside TOP, from which the walk finds TOP
    return Place(home, signed(ALL), signed(-1), home, signed(0), signed(0))


@helper
def next_place(
    tree: Tree,
    gauge: Gauge | None,
    coarse: Coarse | None,
    query: Doubles,
    limit: float,
    trail: Trail,
    place: Place,
    most_sifted: int,
    onward: bool = False,
) -> Place:
    """On to the next leaf whose box is within the limit. The limit may fall from one call to the next.

    A subtree is sifted if it has under `most_sifted` points. A walk from a leaf can go `onward`: only to later slots.
    """
    _, among, level, above, head, tail = place
    last_key, in_cells = key_of(limit) | FAN - 1, coarse_limit(coarse, limit)
    while True:
        # First the leaves that sifting left, then the stack's nearest child, and only then a step up.
        if coarse is not None and head < tail:
            leaf, head = signed(trail.queue[unsigned(head)]), head + 1
            if head + 1 < tail:
                _prefetch_point(tree, signed(trail.firsts[unsigned(head + 1)]))
            among = points_within(tree, coarse, trail.words, in_cells, leaf) if in_cells >= 0 else ALL
            if among:
                break
            continue
        among = ALL
        if level >= 0:
            keys = lanes.load(trail.keys, level * FAN, FAN)
            key = lanes.lane_min(keys)
            if key > last_key:
                level -= 1
                continue
            keys = lanes.select(keys == key, LAST_KEY, keys)
            lanes.store(trail.keys, level * FAN, keys)
            first_child, following = signed(trail.nodes[unsigned(level)]) * FAN, lanes.lane_min(keys)
            if len(query) > FEW_COLUMNS and following <= last_key:
                _prefetch_child(tree, first_child + (following & FAN - 1))
            lane = signed(key) & FAN - 1
            if trail.totals[unsigned(level * FAN + lane)] > limit:
                continue
            leaf = child = first_child + lane
            node, searched = signed(tree.children[unsigned(child), BELOW]), -1
            if not node:
                break
        elif above == TOP or _encloses(tree, gauge, query, limit, above):
            leaf = DONE
            break
        else:
            node, searched = above // FAN, above & FAN - 1
            above = child = signed(tree.parents[unsigned(node)])

        # Open `node`. With its lane in a key's lowest bits, one minimum finds the nearest child.
        # The mask also clears the sign, which the NaN of an empty child may have.
        totals, numbers = box_totals(tree, gauge, query, node), lanes.lane_numbers(np.int32, FAN)
        passed = numbers <= searched if onward else numbers == searched
        keys = lanes.select(passed, LAST_KEY, keys_of(totals) & (LAST_KEY - FAN + 1) | numbers)
        reached = ~lanes.bits(keys > last_key) & 2**FAN - 1
        if in_cells >= 0 and tree.children[unsigned(child), COUNT] < most_sifted:
            tail = store_chosen(trail.queue, 0, numbers + node * FAN, reached)
            head, tail = 0, sift(tree, coarse, trail.words, in_cells, trail.queue, tail, trail.firsts)
        elif reached:
            level += 1
            trail.nodes[unsigned(level)] = node
            lanes.store(trail.totals, level * FAN, totals)
            lanes.store(trail.keys, level * FAN, keys)
    return Place(leaf, among, level, above, head, tail)
