"""Putting queries in the order of the leaves that they fall in.

Neighbouring queries then find their leaves in the cache and their branches predicted, which on a
large tree is worth more than anything in the search itself.
"""


import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled
from trivium.neighbors.tree.layout import AXIS, HOME, LEFT, Cuts

#: Each item is `home << 32 | query`: the child at which a query's walk begins, and its row.
Plan = NDArray[np.int64]

_IN_STEP = 32  # descents taken together hide each other's cache misses
_AHEAD = 8
_GRID_COLUMNS = 2
MOST_IN_ORDER = 2**18


def put_in_order(cuts: Cuts, queries: Doubles, start: int, stop: int, plan: Plan) -> None:
    """Plan the steps from `start` to `stop`, which are at most MOST_IN_ORDER, for the queries in those rows."""
    part, items = queries[start:stop], plan[start:stop]
    sample = part[:: 1 + len(part) // 128, :_GRID_COLUMNS]
    _label(cuts, part, sample.min(axis=0), sample.max(axis=0), items)
    items.sort()
    _unlabel(items, start)


@helper
def _grid_cell(query: Doubles, low: Doubles, high: Doubles) -> int:
    """The place, along a Z-shaped curve, of a query's cell in a coarse grid."""
    cell = 0
    for column in range(len(low)):
        keep_rolled()
        share = (query[column] - low[column]) * high[column]
        spread = np.int64(min(share, 127.0) if share > 0 else 0.0)
        spread = (spread | spread << 4) & 0x0F0F
        spread = (spread | spread << 2) & 0x3333
        cell = cell << 1 | (spread | spread << 1) & 0x5555
    return cell


@kernel
def _label(cuts: Cuts, queries: Doubles, low: Doubles, high: Doubles, items: Plan) -> None:
    """Give each query a number to sort by: its home, then its grid cell, then its position."""
    links, values = cuts
    for column in range(len(low)):
        high[column] = 128 / (high[column] - low[column])
    for first in range(0, len(queries), _IN_STEP):
        group = range(np.uint64(first), np.uint64(min(first + _IN_STEP, len(queries))))
        for query in group:
            items[query] = 0
        moved = 1
        while moved:
            moved = 0
            for query in group:
                part = np.uint64(items[query])
                following = np.int64(links[part, LEFT]) + (queries[query, links[part, AXIS]] >= values[part])
                moved |= following ^ items[query]
                items[query] = following
        for query in group:
            home = np.int64(links[np.uint64(items[query]), HOME])
            items[query] = (home << 14 | _grid_cell(queries[query], low, high)) << 18 | np.int64(query)


@kernel
def _unlabel(items: Plan, start: int) -> None:
    for at in range(len(items)):
        items[at] = items[at] >> 32 << 32 | start + (items[at] & MOST_IN_ORDER - 1)


@helper
def planned(plan: Plan, step: int) -> tuple[int, int]:
    """The row and the home of a step's query."""
    item = plan[np.uint64(step)]
    return item & 0xFFFFFFFF, item >> 32 & 0xFFFFFFFF


@helper
def upcoming(plan: Plan, step: int, queries: Doubles) -> int:
    """The row of a query a few steps on, which is fetched now so that it is in the cache by then."""
    row, _ = planned(plan, min(step + _AHEAD, len(plan) - 1))
    lanes.prefetch(queries, row * queries.shape[1])
    lanes.prefetch(queries, (row + 1) * queries.shape[1] - 1)
    return row
