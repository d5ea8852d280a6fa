"""Visiting, nearest first, the leaves that may hold a point within a limit. All searches share this.

A walk starts at the leaf that the query falls in and climbs, looking into the siblings on its way.
Started at TOP, it is the usual descent. Its place is two numbers: `level`, the top of a stack of
opened nodes (-1 when empty), and `above`, the highest child dealt with so far.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper
from trivium._runtime.compress import store_chosen
from trivium._runtime.lanes import Lanes
from trivium.neighbors.distances import spatial_distance
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.gauge import Gauge, add_gaps, exact_distance, shorter_way
from trivium.neighbors.tree.layout import BELOW, FAN, LEAF, TOP, Links, Tree

DONE = -1
_VISITED = np.uint32(0xFFFFFFFF)


class Stack(NamedTuple):
    """For each opened node: its number, and its children's totals, both exactly and as `_keys`."""

    nodes: Links
    totals: Doubles
    keys: NDArray[np.uint32]


def new_stack(n_levels: int) -> Stack:
    return Stack(np.empty(n_levels, np.uint32), np.empty(n_levels * FAN), np.empty(n_levels * FAN, np.uint32))


@helper
def box_sides(tree: Tree, node: int, column: int) -> tuple[Lanes, Lanes]:
    at = (node * len(tree.columns) + column) * 2 * FAN
    low, high = lanes.load(tree.boxes, at, FAN), lanes.load(tree.boxes, at + FAN, FAN)
    return lanes.convert(low, np.float64), lanes.convert(high, np.float64)


@helper
def box_gaps(tree: Tree, node: int, column: int, coordinate: float) -> tuple[Lanes, Lanes]:
    """From a coordinate to the nearest and the farthest side of each child's box, on one axis."""
    low, high = box_sides(tree, node, column)
    nearest = lanes.minimum(lanes.maximum(coordinate, low), high) - coordinate
    return nearest, lanes.maximum(high - coordinate, coordinate - low)


@helper
def box_totals(tree: Tree, gauge: Gauge | None, query: Doubles, node: int) -> Lanes:
    """For each child, a total that none of its points is below; NaN if it has none."""
    side, _ = box_sides(tree, node, 0)
    totals = side - side  # zero or NaN, even if no column counts
    for column in range(len(query)):
        nearest, farthest = box_gaps(tree, node, column, query[column])
        totals = add_gaps(gauge, totals, shorter_way(gauge, nearest, farthest, column), column)
    return totals


@helper
def point_totals(tree: Tree, gauge: Gauge | None, query: Doubles, start: int) -> Lanes:
    """The totals of the LEAF slots from `start` on."""
    totals = lanes.splat(0.0, LEAF)
    for column in range(len(query)):
        coordinates = lanes.load(tree.columns, column * tree.columns.shape[1] + start, LEAF)
        gaps = lanes.convert(coordinates, np.float64) - query[column]
        totals = add_gaps(gauge, totals, shorter_way(gauge, gaps, gaps, column), column)
    return totals


@helper
def _keys(totals: Lanes) -> Lanes:
    """Integers in the order of the totals, NaN last: a float's upper half, with the lane in the lowest bits.

    One integer minimum then gives both the nearest child's total, roughly, and which child it is.
    """
    upper = lanes.convert(lanes.reinterpret(totals, np.uint64) >> 32, np.uint32)
    return upper & -FAN | lanes.lane_numbers(np.uint32, FAN)


@helper
def next_leaf(
    tree: Tree, gauge: Gauge | None, query: Doubles, limit: float, stack: Stack, level: int, above: int
) -> tuple[int, int, int]:
    """The next leaf whose box is within the limit, or DONE; and the walk's new place."""
    last_key = lanes.lane(_keys(lanes.splat(limit, FAN)), FAN - 1)
    while True:
        if level >= 0:
            keys = lanes.load(stack.keys, level * FAN, FAN)
            key = lanes.lane_min(keys)
            if key > last_key:
                level -= 1
                continue
            lanes.store(stack.keys, level * FAN, lanes.select(keys == key, _VISITED, keys))
            lane = np.int64(key) % FAN
            if stack.totals[np.uint64(level * FAN + lane)] > limit:
                continue
            child = np.int64(stack.nodes[np.uint64(level)]) * FAN + lane
            node, searched = np.int64(tree.children[child, BELOW]), -1
            if not node:
                return child, level, above
        elif above == TOP:
            return DONE, level, above
        else:
            node, searched = above // FAN, above % FAN
            above = np.int64(tree.parents[np.uint64(node)])

        totals = box_totals(tree, gauge, query, node)
        others = lanes.lane_numbers(np.int32, FAN) != searched
        if lanes.bits(totals <= limit) & lanes.bits(others):
            level += 1
            stack.nodes[np.uint64(level)] = node
            lanes.store(stack.totals, level * FAN, totals)
            lanes.store(stack.keys, level * FAN, lanes.select(others, _keys(totals), _VISITED))


@helper
def first_leaf(
    tree: Tree, gauge: Gauge | None, query: Doubles, limit: float, stack: Stack, home: int
) -> tuple[int, int, int]:
    """Like `next_leaf`, for a walk that begins at `home`: a leaf or TOP."""
    if not tree.children[np.uint64(home), BELOW]:
        return home, -1, home
    return next_leaf(tree, gauge, query, limit, stack, -1, TOP + 1)  # TOP's empty sibling, from which it is found


@helper
def collect(
    totals: Lanes, start: int, count: int, limit: float, keys: Doubles, tags: NDArray[np.int32], at: int
) -> int:
    """Append the total and slot of those among a leaf's first `count` points that are within the limit."""
    chosen = lanes.bits(totals <= limit) & ((1 << min(count, LEAF)) - 1)
    store_chosen(keys, at, totals, chosen)
    return store_chosen(tags, at, lanes.lane_numbers(np.int32, LEAF) + start, chosen)


@helper
def settle(
    tree: Tree,
    metric: Metric,
    gauge: Gauge | None,
    query: Doubles,
    keys: Doubles,
    tags: NDArray[np.int32],
    start: int,
    stop: int,
) -> None:
    """Turn collected totals into distances, and slots into rows."""
    for at in range(np.uint64(start), np.uint64(stop)):
        slot, distance = np.uint32(tags[at]), exact_distance(gauge, keys[at])
        if distance < 0:
            distance = spatial_distance(metric, tree.columns.reshape(-1), slot, tree.columns.shape[1], query)
        keys[at], tags[at] = distance, tree.rows[slot]
