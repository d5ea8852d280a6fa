"""Each query's k least (distance, row) pairs. A heap would be slower, since its branches are past predicting.

A reservoir has room for at least 2k pairs, in no order. It takes any that precede its bound, and once full is thinned
to the k least, which lowers the bound. Places not in use hold (infinity, VACANT).
"""

import math
from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, unsigned
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.pairs import VACANT, Pairs, precedes
from trivium.neighbors.scan.selection import kth_least, kth_least_double, room_for


class Reservoirs(NamedTuple):
    #: (queries, room)
    distances: Doubles
    rows: Rows
    counts: Rows
    #: Each query's bound, as a distance and a row.
    radii: Doubles
    last_rows: Rows
    scratch: Rows


def empty_reservoirs(n_queries: int, k: int) -> Reservoirs:
    shape = n_queries, room_for(k)
    return Reservoirs(
        np.full(shape, math.inf),
        np.full(shape, VACANT),
        np.zeros(n_queries, np.intp),
        np.full(n_queries, math.inf),
        np.full(n_queries, VACANT),
        np.empty(shape[1], np.intp),
    )


@helper(inline=False)
def _thin(kept: Reservoirs, query: int, k: int) -> None:
    """For a reservoir with at least k pairs."""
    distances, rows, n_nearer = kept.distances[query], kept.rows[query], 0
    radius = kth_least_double(distances, k)
    for at in range(len(rows)):
        n_nearer += distances[at] < radius
        kept.scratch[at] = rows[at] if distances[at] == radius else VACANT
    last_row = kth_least(kept.scratch, k - n_nearer)
    count = 0
    for at in range(kept.counts[query]):
        keep_rolled()
        distance, row = distances[at], rows[at]
        distances[unsigned(count)], rows[unsigned(count)] = distance, row
        count += not precedes(radius, last_row, distance, row)
    for at in range(count, len(rows)):
        distances[at], rows[at] = math.inf, VACANT
    kept.counts[query], kept.radii[query], kept.last_rows[query] = count, radius, last_row


@kernel
def thin_all(k: int, kept: Reservoirs) -> None:
    for query in range(len(kept.counts)):
        if kept.counts[query] > k:
            _thin(kept, query, k)


@kernel
def pour(pairs: Pairs, measured: Doubles, k: int, kept: Reservoirs) -> None:
    for at in range(len(pairs)):
        query, row = unsigned(pairs[at, 0]), pairs[at, 1]
        is_wanted, place = precedes(measured[at], row, kept.radii[query], kept.last_rows[query]), kept.counts[query]
        kept.distances[query, unsigned(place)] = measured[at] if is_wanted else math.inf
        kept.rows[query, unsigned(place)] = row if is_wanted else VACANT
        kept.counts[query] = place + is_wanted
        if place + is_wanted == kept.rows.shape[1]:
            _thin(kept, pairs[at, 0], k)
    for number in range(len(kept.counts)):
        if kept.counts[number] >= k and kept.last_rows[number] == VACANT:  # a first bound should not wait
            _thin(kept, number, k)
