"""Radius results, from the order in which a scan meets them to the order of the queries."""

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import kernel
from trivium._runtime.hints import unsigned
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.pairs import Pairs

#: `row << 16 | query` for each pair, and the distances, or none if they are not wanted.
type Inside = tuple[NDArray[np.int64], Doubles]


@kernel
def keep_inside(
    pairs: Pairs, measured: Doubles, radii: Doubles, counts: Rows, packed: NDArray[np.int64], distances: Doubles
) -> int:
    """List the pairs within their queries' radii, add them to the queries' counts, and return their number."""
    count = 0
    for at in range(len(pairs)):
        query = pairs[at, 0]
        packed[unsigned(count)] = pairs[at, 1] << 16 | query
        if len(distances):
            distances[unsigned(count)] = measured[at]
        is_inside = measured[at] <= radii[unsigned(query)]
        counts[unsigned(query)] += is_inside
        count += is_inside
    return count


@kernel
def place_inside(inside: Inside, cursors: Rows, out_rows: Rows, out_distances: Doubles) -> None:
    packed, distances = inside
    for at in range(len(packed)):
        query = unsigned(packed[at] & 0xFFFF)
        out_rows[unsigned(cursors[query])] = packed[at] >> 16
        if len(distances):
            out_distances[unsigned(cursors[query])] = distances[at]
        cursors[query] += 1
