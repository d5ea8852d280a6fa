"""From points to a tree."""

from typing import cast

import numpy as np

from trivium._inputs.arrays import Floats, Integers, require_finite
from trivium.neighbors.tree.boxing import fit_boxes, gather_nodes
from trivium.neighbors.tree.cutting import IN_COLUMNS, IN_ROWS, STEP, VALUES_PER_CALL, cut_parts, transpose
from trivium.neighbors.tree.layout import ABSENT, AXIS, FAN, LEAF, Cuts, Int32s, Links, Tree

#: With more columns than this, cutting moves the points' order instead of the points.
_MOST_MOVED = 12


def build_tree(points: Floats, rows: Integers, leaf_size: int) -> tuple[Tree, Cuts, int, float]:
    """The tree, its cuts, its number of levels and the longest side of its box. `rows` names the points."""
    n_points, n_columns = points.shape
    slot_rows = np.empty(n_points + LEAF, np.int32)
    slot_rows[:n_points], slot_rows[n_points:] = rows, ABSENT
    if n_columns <= _MOST_MOVED:
        columns = _columns(points, None)
        cuts, spans = _cut(columns, None, slot_rows, leaf_size)
    else:
        order = np.arange(len(slot_rows), dtype=np.int32)
        order[n_points:] = 0  # read, and not used
        cuts, spans = _cut(points, order, order, leaf_size)
        columns, slot_rows[:n_points] = _columns(points, order), rows[order[:n_points]]

    most_nodes = len(spans) // 2 + 1
    children, parents = np.zeros((most_nodes * FAN, 3), np.uint32), np.zeros(most_nodes, np.uint32)
    scratch = np.empty((5, len(spans) + FAN), np.uint32)
    n_nodes, n_levels, largest_leaf = gather_nodes(cuts.links, spans, children, parents, scratch)
    if largest_leaf > LEAF:
        _order_copies(slot_rows, spans[(cuts.values == np.inf) & (spans[:, 1] > LEAF)])
    boxes = np.empty((n_nodes, n_columns, 2, FAN), points.dtype)
    tree = Tree(columns, slot_rows, boxes, children[: n_nodes * FAN].copy(), parents[:n_nodes].copy())
    return tree, cuts, n_levels, fit_boxes(tree)


def _columns(points: Floats, order: Int32s | None) -> Floats:
    n_points, n_columns = points.shape
    columns, block = np.empty((n_columns, n_points + LEAF), points.dtype), max(1, VALUES_PER_CALL // n_columns)
    for start in range(0, n_points + 1, block):
        if not transpose(points, order, start, min(start + block, n_points), columns):
            require_finite(points)
    return columns


def _cut(source: Floats, order: Int32s | None, rows: Int32s, leaf_size: int) -> tuple[Cuts, Links]:
    n_slots, n_points = len(rows), len(rows) - LEAF
    room = 4 * n_points // leaf_size + 3
    links, values = np.empty((room, 3), np.uint32), np.empty(room)
    spans, pending = np.zeros((room, 2), np.uint32), np.zeros(room, np.uint32)
    spans[0, 1], links[0, AXIS] = n_points, 0
    n_parts = n_pending = 1
    scratch = np.empty(n_slots // STEP, np.uint8), np.empty(n_slots, np.int32)
    width, moved = (IN_COLUMNS, source) if order is None else (IN_ROWS, np.empty((0, 0), source.dtype))
    while n_pending:
        if n_parts + 2 > len(spans):
            links, values, spans, pending = _doubled(links), _doubled(values), _doubled(spans), _doubled(pending)
        n_parts, n_pending = cut_parts(
            source, order, width, moved, rows, leaf_size, links, values, spans, n_parts, pending, n_pending, scratch
        )
    return Cuts(links[:n_parts].copy(), values[:n_parts].copy()), spans[:n_parts]


def _order_copies(rows: Int32s, leaves: Links) -> None:
    """Sort the rows in each of these leaves, so that a search need look only at the first few of its copies."""
    for start, count in leaves.tolist():
        rows[start : start + count].sort()


def _doubled[Array: np.ndarray](full: Array) -> Array:
    return cast(Array, np.concatenate([full, full]))
