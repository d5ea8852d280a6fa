"""Counting, or weighing, the points in shells around each query. A box inside one shell is added whole."""

from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium._runtime.lanes import Lanes
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.gauge import Gauge, add_gaps, floor_for, least_at, limit_for, shorter_way
from trivium.neighbors.tree.layout import BELOW, COUNT, FAN, LEAF, START, Links, Tree, slots_of
from trivium.neighbors.tree.measuring import ALL, box_gaps, box_totals, distance_to, key_of, leaf_keys, points_inside
from trivium.neighbors.tree.ordering import Plan, planned, upcoming

#: The most radii that are tried on a whole leaf, before its points are measured one by one.
_MOST_TRIED = 16


class Weights(NamedTuple):
    of_rows: Doubles
    of_children: Doubles


@kernel
def weigh_children(tree: Tree, weights: Weights) -> None:
    for child in range(len(tree.children) - 1, -1, -1):
        below, start, total = tree.children[child, BELOW], tree.children[child, START], 0.0
        for part in range(FAN if below else tree.children[child, COUNT]):
            total += weights.of_children[below * FAN + part] if below else weights.of_rows[tree.rows[start + part]]
        weights.of_children[child] = total


@helper
def _farthest_totals(tree: Tree, gauge: Gauge | None, query: Doubles, node: int) -> Lanes:
    """For each child, a total that none of its points is above."""
    totals = lanes.splat(0.0, FAN)
    for column in range(len(query)):
        keep_rolled()
        nearest, farthest = box_gaps(tree, node, column, query[column])
        totals = add_gaps(gauge, totals, shorter_way(gauge, farthest, nearest, column), column)
    return totals


@helper
def _shell(radii: Doubles, distance: float) -> int:
    """The number of radii below a distance, by a binary search without branches."""
    first, span = 0, len(radii)
    while span > 1:
        half = span // 2
        first += half * (radii[unsigned(first + half - 1)] < distance)
        span -= half
    return first + (radii[unsigned(first)] < distance)


@helper
def nearest_shell(gauge: Gauge | None, radii: Doubles, nearest: float) -> int:
    """The first shell that can hold a point whose total is at least this."""
    return _shell(radii, least_at(gauge, nearest))


@helper
def is_in_shell(gauge: Gauge | None, radii: Doubles, shell: int, farthest: float) -> bool:
    """Whether every point whose total is at most this is inside the shell's outer edge."""
    return farthest < floor_for(gauge, max(radii[shell], 0.0))


@helper
def weight_of_child(tree: Tree, weights: Weights | None, child: int) -> float:
    if weights is None:
        return signed(tree.children[child, COUNT])
    return weights.of_children[child]


@helper
def weight_of_points(tree: Tree, weights: Weights | None, start: int, chosen: int) -> float:
    """`chosen` has a bit for each slot from `start` on."""
    if weights is None:
        return lanes.count_bits(chosen)
    total = 0.0
    while chosen:
        slot, chosen = unsigned(start + lanes.lowest_bit(chosen)), chosen & chosen - 1
        total += weights.of_rows[unsigned(tree.rows[slot])]
    return total


@kernel
def count_shells(
    tree: Tree,
    metric: Metric,
    gauge: Gauge | None,
    queries: Doubles,
    plan: Plan,
    radii: Doubles,
    multiples: np.ndarray,
    weights: Weights | None,
    pending: Links,
    tally: np.ndarray,
) -> None:
    """Add to `tally[line, j]` the points with `radii[line, j - 1] < distance <= radii[line, j]`.

    There is one line for all queries, or one for each; likewise of `multiples`, the times that a query counts.
    `tally` has a spare last column, for what lies beyond.
    """
    at_once = _MOST_TRIED
    if gauge is not None:
        at_once = at_once if gauge.is_exact else 1
    for step in range(len(plan)):
        row, _ = planned(plan, step)
        upcoming(plan, step, queries)
        line, multiple = min(row, len(radii) - 1), multiples[min(row, len(multiples) - 1)]
        query, edges, shells = queries[row], radii[line], tally[line]
        limit = limit_for(gauge, max(edges[-1], 0.0))
        pending[0], n_pending = 0, 1
        while n_pending:
            n_pending -= 1
            node = signed(pending[n_pending])
            nearest, farthest = box_totals(tree, gauge, query, node), _farthest_totals(tree, gauge, query, node)
            reached = lanes.bits(nearest <= limit)
            while reached:
                lane, reached = lanes.lowest_bit(reached), reached & reached - 1
                child = node * FAN + lane
                shell = nearest_shell(gauge, edges, lanes.lane(nearest, lane))
                if shell == len(edges):
                    continue
                if is_in_shell(gauge, edges, shell, lanes.lane(farthest, lane)):
                    shells[shell] += multiple * weight_of_child(tree, weights, child)
                    continue
                if tree.children[child, BELOW]:
                    pending[n_pending], n_pending = tree.children[child, BELOW], n_pending + 1
                    continue
                start, size = slots_of(tree, child)
                if size > LEAF:  # copies of one point
                    shell = _shell(edges, distance_to(tree, metric, gauge, query, start))
                    shells[shell] += multiple * weight_of_child(tree, weights, child)
                    continue

                # A few radii are each tried on the whole leaf. Beyond those, each point is measured.
                keys = leaf_keys(tree, gauge, query, start, size)
                left = ~lanes.bits(keys > key_of(limit)) & ALL
                last = min(shell + at_once, len(edges))
                while left and shell < last:
                    chosen = left & points_inside(tree, metric, gauge, query, start, keys, edges[shell])
                    shells[shell] += multiple * weight_of_points(tree, weights, start, chosen)
                    left, shell = left ^ chosen, shell + 1
                while left:
                    lane, left = lanes.lowest_bit(left), left & left - 1
                    shell = _shell(edges, distance_to(tree, metric, gauge, query, start + lane))
                    shells[unsigned(shell)] += multiple * weight_of_points(tree, weights, start, 1 << lane)
