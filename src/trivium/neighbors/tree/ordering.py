"""Putting queries in the order of the leaves that they fall in.

Neighbouring queries then find their leaves in the cache and their branches predicted, which on a
large tree is worth more than anything in the search itself.
"""


import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium.neighbors.tree.layout import AXIS, HOME, LEFT, Cuts

#: Each item is `home << 32 | query`: the child at which a query's walk begins, and its row.
Plan = NDArray[np.int64]

_IN_STEP = 32  # descents taken together hide each other's cache misses
_AHEAD = 8


@kernel
def find_homes(cuts: Cuts, queries: Doubles, start: int, stop: int, plan: Plan) -> None:
    links, values = cuts
    for first in range(start, stop, _IN_STEP):
        group = range(np.uint64(first), np.uint64(min(first + _IN_STEP, stop)))
        for query in group:
            plan[query] = 0
        moved = 1
        while moved:
            moved = 0
            for query in group:
                part = np.uint64(plan[query])
                following = np.int64(links[part, LEFT]) + (queries[query, links[part, AXIS]] >= values[part])
                moved |= following ^ plan[query]
                plan[query] = following
        for query in group:
            plan[query] = np.int64(links[np.uint64(plan[query]), HOME]) << 32 | np.int64(query)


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
