"""From points to a tree."""

from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers, require_finite
from trivium._runtime.pinned import pinned
from trivium._runtime.threads import map_blocks, map_items, thread_count
from trivium.neighbors.tree.boxing import fit_boxes, gather_nodes
from trivium.neighbors.tree.cutting import IN_COLUMNS, IN_ROWS, STEP, cut_parts
from trivium.neighbors.tree.layout import ABSENT, AXIS, FAN, LEAF, LEFT, Cuts, Int32s, Links, Tree
from trivium.neighbors.tree.transposing import STRIP, transpose

#: With more columns than this, cutting moves the points' order instead of the points.
_MOST_MOVED = 12

_COPIED_AT_ONCE = 2**19
#: The fewest points that repay a thread of their own.
_LEAST_SHARED = 2**14


class _Parts(NamedTuple):
    """A binary tree. `links` and `values` are as in `Cuts`, and `spans` has each part's first slot and count."""

    links: Links
    values: Doubles
    spans: Links


def build_tree(
    points: Floats, rows: Integers | None, leaf_size: int, n_jobs: int | None
) -> tuple[Tree, Cuts, int, float]:
    """The tree, its cuts, its number of levels and the longest side of its box.

    `points` are as `kernel_floats` gives them. `rows` names them, or is None if they count from 0.
    Threads change only the numbering of the cuts.
    """
    n_points, n_columns = points.shape
    slot_rows = np.arange(n_points + LEAF, dtype=np.int32)
    if n_columns <= _MOST_MOVED:
        if rows is not None:
            slot_rows[:n_points] = rows
        columns = _columns(points, None, n_jobs)
        links, values, spans = _cut(columns, None, slot_rows, leaf_size, n_jobs)
    else:
        slot_rows[n_points:] = 0  # read, and not used
        links, values, spans = _cut(points, slot_rows, slot_rows, leaf_size, n_jobs)
        columns = _columns(points, slot_rows, n_jobs)
        if rows is not None:
            slot_rows[:n_points] = rows[slot_rows[:n_points]]
    slot_rows[n_points:] = ABSENT

    most_nodes = len(spans) // 2 + 1
    children, parents = np.zeros((most_nodes * FAN, 3), np.uint32), np.zeros(most_nodes, np.uint32)
    scratch = np.empty((5, len(spans) + FAN), np.uint32)
    n_nodes, n_levels, largest_leaf = gather_nodes(links, spans, children, parents, scratch)
    if largest_leaf > LEAF:
        _order_copies(slot_rows, spans[(values == np.inf) & (spans[:, 1] > LEAF)])
    boxes = np.empty((n_nodes, n_columns, 2, FAN), points.dtype)
    _resize(n_nodes * FAN, children)
    _resize(n_nodes, parents)
    tree = Tree(columns, slot_rows, boxes, children, parents)
    return tree, Cuts(links, values), n_levels, pinned(fit_boxes, columns.itemsize)(tree)


def _columns(points: Floats, order: Int32s | None, n_jobs: int | None) -> Floats:
    n_points, n_columns = points.shape
    columns = np.empty((n_columns, n_points + LEAF), points.dtype)

    def copy(start: int, stop: int) -> bool:
        return transpose(points, order, start, min(stop, n_points), columns)

    # One more than there are, as even an empty tree has its padding.
    if not all(map_blocks(copy, n_points + 1, STRIP * (1 + _COPIED_AT_ONCE // (STRIP * n_columns)), n_jobs)):
        require_finite(points)
    return columns


def _cut(source: Floats, order: Int32s | None, rows: Int32s, leaf_size: int, n_jobs: int | None) -> _Parts:
    width, moved = (IN_COLUMNS, source) if order is None else (IN_ROWS, np.empty((0, 0), source.dtype))
    go_on = pinned(cut_parts, (width, source.itemsize))

    def cut(start: int, count: int, last_axis: int, largest: int) -> _Parts:
        """Until no part has more than `largest` points, unless they are copies of one."""
        room = 4 * count // largest + 3
        links, values = np.empty((room, 3), np.uint32), np.empty(room)
        spans, pending = np.empty((room, 2), np.uint32), np.empty(room, np.uint32)
        spans[0, 0], spans[0, 1], links[0, AXIS], pending[0] = start, count, last_axis, 0
        n_parts = n_pending = 1
        scratch = np.empty(count // STEP + 1, np.uint8), np.empty(count + STEP, np.int32)
        while n_pending:
            if n_parts + 2 > len(spans):
                _resize(2 * len(spans), links, values, spans, pending)
            n_parts, n_pending = go_on(
                source, order, width, moved, rows, largest, links, values, spans, n_parts, pending, n_pending, scratch
            )
        _resize(n_parts, links, values, spans)
        return _Parts(links, values, spans)

    n_points = len(rows) - LEAF
    if n_points < 2 * _LEAST_SHARED or (n_threads := thread_count(n_jobs)) == 1:
        return cut(0, n_points, 0, leaf_size)
    top = cut(0, n_points, 0, max(_LEAST_SHARED, n_points // n_threads * 5 // 4))
    ends = np.flatnonzero(top.values == np.inf)

    def cut_end(end: int) -> _Parts:
        start, count = top.spans[end].tolist()
        return cut(start, count, top.links[end, AXIS], leaf_size)

    return _grafted(top, ends, map_items(cut_end, ends.tolist(), n_jobs))


def _grafted(top: _Parts, ends: Integers, subtrees: list[_Parts]) -> _Parts:
    """One tree, in which each subtree's first part takes the place of a leaf of `top`, and the others follow."""
    n_parts = len(top.links)
    for end, (links, values, _) in zip(ends, subtrees, strict=True):
        links[:, LEFT] += n_parts - 1
        if len(links) > 1:
            top.links[end], top.values[end] = links[0], values[0]
        n_parts += len(links) - 1
    return _Parts(
        *(np.concatenate([own, *(each[1:] for each in rest)]) for own, *rest in zip(top, *subtrees, strict=True))
    )


def _order_copies(rows: Int32s, leaves: Links) -> None:
    """Sort the rows in each of these leaves, so that a search need look only at the first few of its copies."""
    for start, count in leaves.tolist():
        rows[start : start + count].sort()


def _resize(length: int, *arrays: np.ndarray) -> None:
    """In place, which spares a copy. They have no views."""
    for array in arrays:
        array.resize((length, *array.shape[1:]), refcheck=False)
