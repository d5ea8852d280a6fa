"""A 16-bit copy of a tree, to sift out the points that lie beyond a Euclidean limit.

With many columns a search reaches a hundred leaves, few of which hold a neighbour, and waits on memory for each.
The copy is a quarter the size of float64, and is searched breadth first, so that the next leaves can be fetched early.

Every coordinate is rounded to one grid, which moves it by at most half a cell. So over d columns the rounded query and
a rounded point are at most √d cells farther apart than the true ones. Rounding is monotonic, so a rounded box still
holds its rounded points. The sums are exact integers.

A `coarse` of None compiles all of this away. NO_COPY stands for a copy not yet made, and serves no query.
"""

import math
from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.compress import store_chosen
from trivium._runtime.hints import double, keep_rolled, signed, unsigned
from trivium._runtime.lanes import Lanes
from trivium._runtime.pairs import pair_squares
from trivium.neighbors.tree.layout import BELOW, FAN, LEAF, TOP, Int32s, Tree, slots_of

#: The data's diagonal in cells, and how far from its centre a query may lie. Gaps then fit 16 bits, and sums 32.
_CELLS = 2**14 - 1
#: A radius under this many times the rounding lets too much through.
_LEAST_RADIUS = 16
#: How far along the queue to fetch.
_AHEAD = 3


class Coarse(NamedTuple):
    """Each 32-bit word holds the cells of a pair of columns."""

    #: Leaf after leaf, each one (pairs, its points).
    points: Int32s
    #: (nodes, pairs, low and high, FAN)
    boxes: Int32s
    centre: Doubles
    #: Cells to a unit of length.
    scale: float


NO_COPY = Coarse(np.empty(0, np.int32), np.empty((0, 0, 2, FAN), np.int32), np.empty(0), math.nan)


def coarse_copy(tree: Tree) -> Coarse:
    low, high = np.array(tree.boxes[0, :, :, TOP].T, np.float64)
    diagonal, n_pairs = math.hypot(*high - low), (len(low) + 1) // 2
    if not diagonal > 0:
        return NO_COPY
    points, boxes = np.zeros(n_pairs * len(tree.rows), np.int32), np.zeros((len(tree.boxes), n_pairs, 2, FAN), np.int32)
    coarse = Coarse(points, boxes, low + (high - low) / 2, _CELLS / diagonal)
    for column in range(len(low)):
        _encode_column(tree, coarse, column)
    return coarse


@helper
def _in_cells(coarse: Coarse, value: float, column: int) -> float:
    return (double(value) - coarse.centre[column]) * coarse.scale


@helper
def _half_word(cells: float, column: int) -> int:
    """The nearest cell, in its column's half of a word.

    A NaN, which is the box of an empty child, goes to the edge of the first column: well away from the data.
    """
    cells = _CELLS * (column == 0) if math.isnan(cells) else max(-_CELLS, min(cells, _CELLS))
    return (signed(np.rint(cells)) & 0xFFFF) << column % 2 * 16


@kernel
def _encode_column(tree: Tree, coarse: Coarse, column: int) -> None:
    for child in range(len(tree.children)):
        node, lane = child // FAN, child % FAN
        for side in range(2):
            cells = _in_cells(coarse, tree.boxes[node, column, side, lane], column)
            coarse.boxes[node, column // 2, side, lane] |= _half_word(cells, column)
        start, size = slots_of(tree, child)
        at = start * coarse.boxes.shape[1] + column // 2 * size
        for place in range(0 if tree.children[child, BELOW] else size):
            cells = _in_cells(coarse, tree.columns[column, unsigned(start + place)], column)
            coarse.points[unsigned(at + place)] |= _half_word(cells, column)


@helper
def encode_query(coarse: Coarse | None, query: Doubles, words: Int32s) -> bool:
    """Write the query's cells to `words`, and return whether the copy can serve it."""
    if coarse is None:
        return False
    total, word = 0.0, 0
    for column in range(len(coarse.centre)):
        keep_rolled()
        cells = _in_cells(coarse, query[column], column)
        word = _half_word(cells, column) | (word if column % 2 else 0)
        words[column // 2], total = word, total + cells * cells
    return total <= _CELLS**2 and len(coarse.centre) > 0


@helper
def coarse_limit(coarse: Coarse | None, limit: float) -> int:
    """A coarse total above the result means a true one above `limit`. -1 if the grid does not suit the limit."""
    if coarse is None:
        return -1
    radius = math.sqrt(limit) * coarse.scale
    rounding = math.sqrt(len(coarse.centre)) * 1.001  # the thousandth is for float64's own rounding
    return signed((radius + rounding) ** 2) if _LEAST_RADIUS * rounding < radius < 2 * _CELLS else -1


@helper
def _cells(words: Lanes) -> Lanes:
    """Twice as many lanes: each word's two cells, side by side."""
    return lanes.reinterpret(words, np.int16)


@helper
def _boxes_within(coarse: Coarse, words: Int32s, limit: int, node: int) -> int:
    """A bit for each of a node's children whose box is within a coarse limit."""
    totals, n_pairs = lanes.splat(np.int32(0), FAN), coarse.boxes.shape[1]
    for pair in range(n_pairs):
        keep_rolled()
        at, mine = (node * n_pairs + pair) * 2 * FAN, _cells(lanes.splat(words[unsigned(pair)], FAN))
        low, high = _cells(lanes.load(coarse.boxes, at, FAN)), _cells(lanes.load(coarse.boxes, at + FAN, FAN))
        totals += pair_squares(lanes.minimum(lanes.maximum(mine, low), high) - mine)
    return lanes.bits(totals <= limit)


@helper
def points_within(tree: Tree, coarse: Coarse | None, words: Int32s, limit: int, leaf: int) -> int:
    """A bit for each of a leaf's first LEAF points that is within a coarse limit."""
    if coarse is None:
        return 0
    start, size = slots_of(tree, leaf)
    totals, n_pairs = lanes.splat(np.int32(0), LEAF), coarse.boxes.shape[1]
    for pair in range(n_pairs):
        keep_rolled()
        theirs = _cells(lanes.load(coarse.points, start * n_pairs + pair * size, LEAF))
        totals += pair_squares(_cells(lanes.splat(words[unsigned(pair)], LEAF)) - theirs)
    return ~lanes.bits(totals > limit) & (1 << min(size, LEAF)) - 1


@helper
def _prefetch(words: Int32s, start: int, count: int) -> None:
    for at in range(start, start + count, 16):  # a cache line at a time
        keep_rolled()
        lanes.prefetch(words, at)


@helper
def sift(
    tree: Tree, coarse: Coarse | None, words: Int32s, limit: int, queue: Int32s, n_queued: int, firsts: Int32s
) -> int:
    """Replace the children in `queue` by their leaves that have a point within a coarse limit, and count those.

    `firsts` gets the slot of the first such point in each.
    """
    if coarse is None:
        return 0
    n_pairs, n_kept, head = coarse.boxes.shape[1], 0, 0
    while head < n_queued:
        child, soon = signed(queue[unsigned(head)]), signed(queue[unsigned(min(head + _AHEAD, n_queued - 1))])
        node, head = signed(tree.children[unsigned(child), BELOW]), head + 1
        if node:
            _prefetch(coarse.boxes, signed(tree.children[unsigned(soon), BELOW]) * n_pairs * 2 * FAN, n_pairs * 2 * FAN)
            reached = _boxes_within(coarse, words, limit, node)
            n_queued = store_chosen(queue, n_queued, lanes.lane_numbers(np.int32, FAN) + node * FAN, reached)
        else:
            _prefetch(coarse.points, slots_of(tree, soon)[0] * n_pairs, n_pairs * LEAF)
            reached = points_within(tree, coarse, words, limit, child)
            # Written over what has been read, and kept only by moving on: a branch here would often be mispredicted.
            queue[unsigned(n_kept)] = child
            firsts[unsigned(n_kept)] = slots_of(tree, child)[0] + lanes.lowest_bit(reached | 1 << LEAF)
            n_kept += reached != 0
    return n_kept
