"""Putting queries in the order of the leaves that they fall in.

Neighbouring queries then find their leaves in the cache and their branches predicted, which on a
large tree is worth more than anything in the search itself.
"""

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium._runtime.threads import map_blocks, thread_count
from trivium.neighbors.tree.layout import AXIS, HOME, LEFT, Cuts

#: Each item is `home << 32 | query`: the child at which a query's walk begins, and its row.
type Plan = NDArray[np.int64]

_IN_STEP = 32  # descents taken together hide each other's cache misses
_AHEAD = 8
_GRID = 2**7
_MOST_IN_ORDER = 2**32 // _GRID**2  # a query's cell and its row share 32 bits
_LEAST_WORTH_ORDERING = 96

#: The plan of a single query.
ALONE: Plan = np.zeros(1, np.int64)


def plan_for(cuts: Cuts, queries: Doubles, n_jobs: int | None) -> Plan:
    if len(queries) < _LEAST_WORTH_ORDERING:
        return np.arange(len(queries), dtype=np.int64)  # every home is TOP
    plan = np.empty(len(queries), np.int64)

    def put_in_order(start: int, stop: int) -> None:
        items = plan[start:stop]
        _label(cuts, queries[start:stop], items)
        items.sort()
        _unlabel(items, start)

    share = min(max(8192, -(-len(plan) // thread_count(n_jobs))), _MOST_IN_ORDER)
    map_blocks(put_in_order, len(plan), share, n_jobs)
    return plan


@helper
def _grid_axis(queries: Doubles, column: int) -> tuple[float, float]:
    """The origin and scale that spread a sample of the queries over the grid."""
    low = high = queries[0, column]
    for query in range(0, len(queries), 1 + len(queries) // _GRID):
        keep_rolled()
        low, high = min(low, queries[query, column]), max(high, queries[query, column])
    return low, _GRID / (high - low)


@helper
def _spaced_bits(coordinate: float, axis: tuple[float, float]) -> int:
    """A coordinate's place on the grid, with a zero between its bits. Two of these interleave to a Z-order."""
    place = (coordinate - axis[0]) * axis[1]
    word = signed(min(place, _GRID - 1.0) if place > 0 else 0.0)
    word = (word | word << 4) & 0x0F0F
    word = (word | word << 2) & 0x3333
    return (word | word << 1) & 0x5555


@kernel
def _label(cuts: Cuts, queries: Doubles, items: Plan) -> None:
    """Give each query a number to sort by: its home, its cell in a grid on the first and last columns, its row.

    The grid matters where many queries share a home, as they do outside the data.
    """
    last = queries.shape[1] - 1
    across, up = _grid_axis(queries, 0), _grid_axis(queries, last)
    links, values = cuts
    for first in range(0, len(queries), _IN_STEP):
        group = range(unsigned(first), unsigned(min(first + _IN_STEP, len(queries))))
        for query in group:
            items[query] = 0
        moved = 1
        while moved:
            moved = 0
            for query in group:
                part = unsigned(items[query])
                following = signed(links[part, LEFT]) + (queries[query, links[part, AXIS]] >= values[part])
                moved |= following ^ items[query]
                items[query] = following
        for query in group:
            home = signed(links[unsigned(items[query]), HOME])
            cell = _spaced_bits(queries[query, 0], across) << 1 | _spaced_bits(queries[query, last], up)
            items[query] = home << 32 | cell * _MOST_IN_ORDER | signed(query)


@kernel
def _unlabel(items: Plan, start: int) -> None:
    for at in range(len(items)):
        items[at] = items[at] >> 32 << 32 | start + (items[at] & _MOST_IN_ORDER - 1)


@helper
def planned(plan: Plan, step: int) -> tuple[int, int]:
    """The row and the home of a step's query."""
    item = plan[unsigned(step)]
    return item & 0xFFFFFFFF, item >> 32 & 0xFFFFFFFF


@helper
def upcoming(plan: Plan, step: int, queries: Doubles) -> int:
    """The row of a query a few steps on, which is fetched now so that it is in the cache by then."""
    row, _ = planned(plan, min(step + _AHEAD, len(plan) - 1))
    lanes.prefetch(queries, row * queries.shape[1])
    lanes.prefetch(queries, (row + 1) * queries.shape[1] - 1)
    return row
