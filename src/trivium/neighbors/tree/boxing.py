"""Gathering binary cuts into wide nodes, and fitting a box around each child."""

import math

import numpy as np
from numpy.typing import NDArray

from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import double, keep_rolled, signed
from trivium.neighbors.tree.layout import ABSENT, BELOW, COUNT, FAN, HOME, LEAF, LEFT, START, TOP, Links, Tree


@kernel
def gather_nodes(links: Links, spans: Links, children: Links, parents: Links, scratch: Links) -> tuple[int, int, int]:
    """Fill `children` and `parents`, which start as zeros, and each leaf's HOME.

    Nodes are numbered depth first, so a parent comes before its children and near leaves have near numbers.
    Returns the numbers of nodes, of levels, and of points in the largest leaf.
    """
    n_leaves, members, pending_parts, pending_children, levels = (
        scratch[0], scratch[1], scratch[2], scratch[3], scratch[4],
    )  # fmt: skip
    for part in range(len(links) - 1, -1, -1):
        left = links[part, LEFT]
        n_leaves[part] = 1 if left == part else n_leaves[left] + n_leaves[left + 1]

    pending_parts[0], pending_children[0], levels[0] = 0, TOP, 1
    n_pending = n_nodes = n_levels = 1
    largest_leaf = 0
    while n_pending:
        n_pending -= 1
        part, child = pending_parts[n_pending], pending_children[n_pending]
        children[child, START], children[child, COUNT] = spans[part, 0], spans[part, 1]
        links[part, HOME] = child
        if n_leaves[part] == 1:
            largest_leaf = max(largest_leaf, signed(spans[part, 1]))
            continue
        node, n_nodes = n_nodes, n_nodes + 1
        children[child, BELOW], parents[node], levels[node] = node, child, levels[child // FAN] + 1
        n_levels = max(n_levels, signed(levels[node]))

        # Open parts only until each fits a full subtree, so that the many nodes at the bottom are full.
        full_subtree = 1
        while full_subtree * FAN < n_leaves[part]:
            full_subtree *= FAN
        members[0], n_members = part, 1
        while n_members < FAN:
            largest = 0
            for lane in range(n_members):
                keep_rolled()
                largest = lane if n_leaves[members[lane]] > n_leaves[members[largest]] else largest
            if n_leaves[members[largest]] <= full_subtree:
                break
            for lane in range(n_members, largest + 1, -1):
                keep_rolled()
                members[lane] = members[lane - 1]
            members[largest] = links[members[largest], LEFT]
            members[largest + 1] = members[largest] + 1
            n_members += 1
        for lane in range(n_members - 1, -1, -1):
            keep_rolled()
            pending_parts[n_pending], pending_children[n_pending] = members[lane], node * FAN + lane
            n_pending += 1
    return n_nodes, n_levels, largest_leaf


@helper
def _fit_box(tree: Tree, child: int, first_column: int, last_column: int) -> None:
    n_columns, stride = tree.columns.shape
    below, start, count = tree.children[child, BELOW], tree.children[child, START], tree.children[child, COUNT]
    held = lanes.lane_numbers(np.int32, LEAF) < min(count, LEAF)  # a larger leaf repeats one point
    for column in range(first_column, min(last_column, n_columns)):
        keep_rolled()
        if not count:
            low = high = math.nan
        elif below:
            at = (below * n_columns + column) * 2 * FAN
            low = lanes.lane_min(lanes.minimum(lanes.load(tree.boxes, at, FAN), math.inf))
            high = lanes.lane_max(lanes.maximum(lanes.load(tree.boxes, at + FAN, FAN), -math.inf))
        else:
            values = lanes.load(tree.columns, column * stride + start, LEAF)
            low = lanes.lane_min(lanes.select(held, values, math.inf))
            high = lanes.lane_max(lanes.select(held, values, -math.inf))
        tree.boxes[child // FAN, column, 0, child % FAN] = low
        tree.boxes[child // FAN, column, 1, child % FAN] = high


@kernel
def fit_boxes(tree: Tree) -> float:
    """Returns the longest side of the box around all the points; 0 if there are none."""
    for first in range(0, len(tree.columns), 8):  # the processor fetches ahead in only so many columns
        for child in range(len(tree.children) - 1, -1, -1):
            _fit_box(tree, child, first, first + 8)
    extent = 0.0
    for column in range(len(tree.columns)):
        keep_rolled()
        side = double(tree.boxes[0, column, 1, TOP]) - tree.boxes[0, column, 0, TOP]
        extent = side if side > extent else extent
    return extent


@helper
def _is_among(ascending: NDArray[np.int64], start: int, stop: int, item: int) -> bool:
    while stop - start > 1:
        middle = (start + stop) // 2
        start, stop = (middle, stop) if ascending[middle] <= item else (start, middle)
    return ascending[start] == item


@kernel
def remove_rows(tree: Tree, doomed: NDArray[np.int64]) -> None:
    """Close up leaves over some of their rows, and shrink the counts and boxes above them.

    `doomed` ascends, and each item is `leaf << 32 | row`.
    """
    last = 0
    while last < len(doomed):
        first, leaf = last, doomed[last] >> 32
        while last < len(doomed) and doomed[last] >> 32 == leaf:
            last += 1
        start = signed(tree.children[leaf, START])
        kept, stop = start, start + tree.children[leaf, COUNT]
        for slot in range(start, stop):
            keep_rolled()
            tree.rows[kept] = tree.rows[slot]
            for column in range(len(tree.columns)):
                keep_rolled()
                tree.columns[column, kept] = tree.columns[column, slot]
            kept += not _is_among(doomed, first, last, leaf << 32 | tree.rows[slot])
        for slot in range(kept, stop):
            keep_rolled()
            tree.rows[slot] = ABSENT
        child = leaf
        while True:
            tree.children[child, COUNT] -= stop - kept
            _fit_box(tree, child, 0, len(tree.columns))
            if child == TOP:
                break
            child = signed(tree.parents[child // FAN])
