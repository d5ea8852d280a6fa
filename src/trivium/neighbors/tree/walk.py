"""Visiting, nearest first, the leaves that may hold a point within a limit. All searches share this.

A walk starts at the leaf that the query falls in and climbs, looking into the siblings on its way.
Started at TOP, it is the usual descent. Its place is two numbers: `level`, the top of a stack of
opened nodes (-1 when empty), and `above`, the highest child dealt with so far.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium.neighbors.tree.gauge import Gauge
from trivium.neighbors.tree.layout import BELOW, COUNT, FAN, FEW_COLUMNS, START, TOP, Tree
from trivium.neighbors.tree.measuring import LAST_KEY, box_totals, key_of, keys_of

DONE = -1


class Stack(NamedTuple):
    """For each opened node: its number, its children's totals, and the keys of those not yet visited."""

    nodes: NDArray[np.int32]
    totals: Doubles
    keys: NDArray[np.int32]


StackSpace = tuple[NDArray[np.int32], Doubles]


def stack_space(n_levels: int) -> StackSpace:
    return np.empty((2, n_levels * FAN), np.int32), np.empty(n_levels * FAN)


@helper
def stack_in(space: StackSpace) -> Stack:
    integers, totals = space
    return Stack(integers[0], totals, integers[1])


@helper
def slots_of(tree: Tree, leaf: int) -> tuple[int, int]:
    """A leaf's first slot and its number of points."""
    return signed(tree.children[unsigned(leaf), START]), signed(tree.children[unsigned(leaf), COUNT])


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
    below, start = signed(tree.children[unsigned(child), BELOW]), signed(tree.children[unsigned(child), START])
    for column in range(min(n_columns, 16)):
        keep_rolled()
        if below:
            for at in (0, FAN):
                lanes.prefetch(tree.boxes, (below * n_columns + column) * 2 * FAN + at)
        else:
            for at in (0, 8, 16, 24):
                lanes.prefetch(tree.columns, column * stride + start + at)


@helper
def next_leaf(
    tree: Tree,
    gauge: Gauge | None,
    query: Doubles,
    limit: float,
    stack: Stack,
    level: int,
    above: int,
    onward: bool = False,
) -> tuple[int, int, int]:
    """The next leaf whose box is within the limit, or DONE; and the walk's new place.

    A walk from a leaf can go `onward`: only to the leaves with later slots.
    """
    last_key = key_of(limit) | FAN - 1
    while True:
        if level >= 0:
            keys = lanes.load(stack.keys, level * FAN, FAN)
            key = lanes.lane_min(keys)
            if key > last_key:
                level -= 1
                continue
            keys = lanes.select(keys == key, LAST_KEY, keys)
            lanes.store(stack.keys, level * FAN, keys)
            following = lanes.lane_min(keys)
            if len(query) > FEW_COLUMNS and following <= last_key:
                _prefetch_child(tree, signed(stack.nodes[unsigned(level)]) * FAN + (following & FAN - 1))
            lane = signed(key) & FAN - 1
            if stack.totals[unsigned(level * FAN + lane)] > limit:
                continue
            child = signed(stack.nodes[unsigned(level)]) * FAN + lane
            node, searched = signed(tree.children[child, BELOW]), -1
            if not node:
                return child, level, above
        elif above == TOP or _encloses(tree, gauge, query, limit, above):
            return DONE, level, above
        else:
            node, searched = above // FAN, above & FAN - 1
            above = signed(tree.parents[unsigned(node)])

        # With its lane in a key's lowest bits, one minimum finds the nearest child. A NaN may have either sign.
        totals, numbers = box_totals(tree, gauge, query, node), lanes.lane_numbers(np.int32, FAN)
        passed = numbers <= searched if onward else numbers == searched
        keys = lanes.select(passed, LAST_KEY, keys_of(totals) & (LAST_KEY - FAN + 1) | numbers)
        if lanes.bits(keys > last_key) != 2**FAN - 1:
            level += 1
            stack.nodes[unsigned(level)] = node
            lanes.store(stack.totals, level * FAN, totals)
            lanes.store(stack.keys, level * FAN, keys)


@helper
def begin_at(tree: Tree, home: int) -> tuple[int, int, int]:
    """What `next_leaf` would return first, for a walk from `home`: a leaf or TOP."""
    if tree.children[unsigned(home), BELOW]:
        return TOP + 1, -1, TOP + 1  # an empty leaf beside TOP, from which the walk finds TOP
    return home, -1, home
