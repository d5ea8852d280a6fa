"""Which points of one tree have to be asked of another, judged box against box.

A subtree with nothing in reach asks nothing. One whose points would all get the same counts sends a single point.
"""

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import double, keep_rolled, signed
from trivium._runtime.lanes import Lanes
from trivium.neighbors.index import Rows
from trivium.neighbors.tree.counting import Weights, is_in_shell, nearest_shell, weight_of_child, weight_of_points
from trivium.neighbors.tree.gauge import Gauge, add_gaps, shorter_way
from trivium.neighbors.tree.layout import BELOW, COUNT, FAN, LEAF, TOP, Links, Tree, slots_of
from trivium.neighbors.tree.measuring import box_sides

#: How a subtree's points stand to the other tree: none reaches it, all count the same, or neither is known.
_APART, _ALIKE, _MIXED = range(3)


@helper
def _totals_between(asking: Tree, asker: int, asked: Tree, node: int, gauge: Gauge | None) -> tuple[Lanes, Lanes]:
    """For each of a node's children, the least and the greatest total between its points and the asker's."""
    nearest = farthest = lanes.splat(0.0, FAN)
    for column in range(len(asked.columns)):
        keep_rolled()
        sides = asking.boxes[asker // FAN, column]
        least, greatest = double(sides[0, asker % FAN]), double(sides[1, asker % FAN])
        low, high = box_sides(asked, node, column)
        near = lanes.maximum(lanes.maximum(low - greatest, least - high), 0.0)
        far = lanes.maximum(high - least, greatest - low)
        nearest = add_gaps(gauge, nearest, shorter_way(gauge, near, far, column), column)
        farthest = add_gaps(gauge, farthest, shorter_way(gauge, far, near, column), column)
    return nearest, farthest


@helper
def _standing(asking: Tree, asker: int, asked: Tree, gauge: Gauge | None, radii: Doubles, pending: Links) -> int:
    """Gives up at the first leaf that a radius cuts, or after as many nodes as asking every point would open."""
    pending[0], n_pending, standing = 0, 1, _APART
    for _ in range(asking.children[asker, COUNT] + 1):
        n_pending -= 1
        node = signed(pending[n_pending])
        nearest, farthest = _totals_between(asking, asker, asked, node, gauge)
        for lane in range(FAN):
            keep_rolled()
            child, shell = node * FAN + lane, nearest_shell(gauge, radii, lanes.lane(nearest, lane))
            if shell == len(radii) or not asked.children[child, COUNT]:
                continue
            if is_in_shell(gauge, radii, shell, lanes.lane(farthest, lane)):
                standing = _ALIKE
            elif asked.children[child, BELOW]:
                pending[n_pending], n_pending = asked.children[child, BELOW], n_pending + 1
            else:
                return _MIXED
        if not n_pending:
            return standing
    return _MIXED


@kernel
def choose_askers(
    asking: Tree,
    asked: Tree,
    gauge: Gauge | None,
    radii: Doubles,
    weights: Weights | None,
    askers: Links,
    pending: Links,
    slots: Rows,
    multiples: np.ndarray,
) -> int:
    """List the slots that have to ask, in ascending order, and return their number. `radii` ascend.

    `multiples` gets the number, or the weight, of the points that each stands for. If it is empty, each has to
    stand for itself. `askers` and `pending` are stacks for the two trees.
    """
    askers[0], n_askers, n_chosen = TOP, 1, 0
    while n_askers:
        n_askers -= 1
        asker = signed(askers[n_askers])
        (start, size), below = slots_of(asking, asker), signed(asking.children[asker, BELOW])
        if not size:
            continue
        # A leaf's few points are asked in less time than it takes to judge their box.
        standing = _standing(asking, asker, asked, gauge, radii, pending) if below or asker == TOP else _MIXED
        if standing == _APART:
            continue
        are_copies = not below and size > LEAF
        if len(multiples) and (standing == _ALIKE or are_copies):
            slots[n_chosen], multiples[n_chosen] = _any_slot(asking, asker), weight_of_child(asking, weights, asker)
            n_chosen += 1
        elif below:
            for lane in range(FAN - 1, -1, -1):
                keep_rolled()
                askers[n_askers], n_askers = below * FAN + lane, n_askers + 1
        else:
            for slot in range(start, start + size):
                keep_rolled()
                slots[n_chosen] = slot
                if len(multiples):
                    multiples[n_chosen] = weight_of_points(asking, weights, slot, 1)
                n_chosen += 1
    return n_chosen


@helper
def _any_slot(tree: Tree, child: int) -> int:
    """The slot of one of a child's points. Its first slot may have been emptied."""
    while tree.children[child, BELOW]:
        child = signed(tree.children[child, BELOW]) * FAN
        while not tree.children[child, COUNT]:
            child += 1
    return slots_of(tree, child)[0]
