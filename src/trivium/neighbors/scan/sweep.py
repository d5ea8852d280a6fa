"""The first stage of a dense scan: lists the pairs whose distance on the grid does not rule them out.

`grid.py` describes the panels. All sums wrap round, which can only lower them.
"""

import numpy as np

from trivium._inputs.arrays import Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.lanes import Lanes, bits, load, lowest_bit
from trivium.neighbors.scan.copies import Ranks
from trivium.neighbors.scan.heaps import Pairs
from trivium.neighbors.scan.products import PANEL_BYTES, like, panel_row, two_columns

#: Queries that meet each row of a panel while it is in registers.
GROUP = 4

#: Rows of a panel in one segment: a row of constants, then two columns to a row.
SEGMENT_ROWS = 33

#: Every range of rows starts at a multiple of this, which is a whole number of panels on any processor.
ROW_STEP = 64

_MOST_LANES = PANEL_BYTES // 2


@helper
def _sums(panels: Integers, panel: int, words: Integers, shift: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """One panel's sums with each query of a group."""
    depth, width = panels.shape[1], PANEL_BYTES // panels.itemsize
    total_a = total_b = total_c = total_d = shift ^ shift
    first = 0
    while first < depth:
        codes, at = panel_row(panels, (panel * depth + first) * width), np.uint64(first)
        a, b = codes + like(codes, words[at, 0]), codes + like(codes, words[at, 1])
        c, d = codes + like(codes, words[at, 2]), codes + like(codes, words[at, 3])
        for row in range(first + 1, min(first + SEGMENT_ROWS, depth)):
            codes, word = panel_row(panels, (panel * depth + row) * width), words[np.uint64(row)]
            a += two_columns(codes, word[0])
            b += two_columns(codes, word[1])
            c += two_columns(codes, word[2])
            d += two_columns(codes, word[3])
        total_a += a >> shift
        total_b += b >> shift
        total_c += c >> shift
        total_d += d >> shift
        first += SEGMENT_ROWS
    return total_a, total_b, total_c, total_d


@helper
def _append(pairs: Pairs, count: int, query: int, first_row: int, mask: int) -> int:
    while mask:
        pairs[np.uint64(count), 0], pairs[np.uint64(count), 1] = query, first_row + lowest_bit(mask)
        count += 1
        mask &= mask - 1
    return count


@kernel
def sweep(
    panels: Integers,
    words: Integers,
    limits: Integers,
    shift: int,
    ranks: Ranks,
    rank_limit: int,
    span: tuple[int, int, int],
    first_tile: int,
    pairs: Pairs,
) -> tuple[int, int]:
    """List the pairs whose sum is within the query's limit, until the span ends or `pairs` could overflow.

    `span` is a range of rows whose step fits in the cache; a tile is one such step with one group of
    queries. Returns the number of pairs, and the tile to go on from, which is 0 at the end.
    """
    start, stop, step = span
    width, count = PANEL_BYTES // panels.itemsize, 0
    zeros = like(panel_row(panels, 0), np.uint32(0))
    for tile in range(first_tile, (stop - start + step - 1) // step * len(words)):
        if count + GROUP * step > len(pairs):
            return count, tile
        first, group = start + tile // len(words) * step, tile % len(words)
        # The last group may be short. Its spare lanes repeat its last query, and are not listed.
        query, members = group * GROUP, len(limits) - group * GROUP
        limit_a, limit_b = limits[query], limits[query + min(1, members - 1)]
        limit_c, limit_d = limits[query + min(2, members - 1)], limits[query + min(3, members - 1)]
        for panel in range(first // width, (min(first + step, stop) + width - 1) // width):
            a, b, c, d = _sums(panels, panel, words[group], zeros + shift)
            a, b, c, d = a <= limit_a, b <= limit_b, c <= limit_c, d <= limit_d
            if not bits(a | b | c | d):
                continue
            row = panel * width
            wanted = bits(load(ranks, row, _MOST_LANES) < rank_limit)
            masks = bits(a), bits(b), bits(c), bits(d)
            for member in range(min(members, GROUP)):
                count = _append(pairs, count, query + member, row, wanted & masks[member])
    return count, 0


@kernel
def list_all(
    n_queries: int, ranks: Ranks, rank_limit: int, span: tuple[int, int, int], first_tile: int, pairs: Pairs
) -> tuple[int, int]:
    """`sweep` without a grid. A tile has one query, and `ranks` may be empty."""
    start, stop, step = span
    count = 0
    for tile in range(first_tile, (stop - start + step - 1) // step * n_queries):
        if count + step > len(pairs):
            return count, tile
        first, query = start + tile // n_queries * step, tile % n_queries
        for row in range(first, min(first + step, stop)):
            pairs[np.uint64(count), 0], pairs[np.uint64(count), 1] = query, row
            count += not len(ranks) or ranks[np.uint64(row)] < rank_limit
    return count, 0
