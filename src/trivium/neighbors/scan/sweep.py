"""The first stage of a dense scan: lists the pairs whose distance on the grid does not rule them out.

`grid.py` describes the panels. All sums wrap round, which can only lower them.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from trivium._inputs.arrays import Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.lanes import Lanes, bits, load, lowest_bit
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.copies import Ranks
from trivium.neighbors.scan.heaps import Pairs
from trivium.neighbors.scan.products import PANEL_BYTES, like, panel_row, panel_width, two_columns

#: Queries that meet each row of a panel while it is in registers.
GROUP = 4

#: Rows of a panel in one segment: a row of constants, then two columns to a row.
SEGMENT_ROWS = 33

#: Rows are visited in chunks of this many, which is a whole number of panels on any processor.
CHUNK = 64

_MOST_LANES = PANEL_BYTES // 2

#: A value for each query of a group.
Four: TypeAlias = tuple[Any, Any, Any, Any]


@helper
def _segment_sums(panel: Integers, words: Integers, first_row: int) -> Four:
    """One segment's sums with each query of a group."""
    width = panel_width(panel)
    codes, at = panel_row(panel, first_row * width), first_row * GROUP
    a, b = codes + like(codes, words[np.uint64(at)]), codes + like(codes, words[np.uint64(at + 1)])
    c, d = codes + like(codes, words[np.uint64(at + 2)]), codes + like(codes, words[np.uint64(at + 3)])
    row, end = first_row + 1, min(first_row + SEGMENT_ROWS, len(panel))
    while row < end:
        codes, at = panel_row(panel, row * width), row * GROUP
        a += two_columns(codes, words[np.uint64(at)])
        b += two_columns(codes, words[np.uint64(at + 1)])
        c += two_columns(codes, words[np.uint64(at + 2)])
        d += two_columns(codes, words[np.uint64(at + 3)])
        row += 1
    return a, b, c, d


@helper
def _compare(panel: Integers, words: Integers, shift: Lanes, limits: Four, check_from: int) -> tuple[Four, int]:
    """Masks of the points that are within each query's limit, and how many of the panel's rows that took.

    In real data, neighbours are much nearer than most points, so a part of the columns often rules out a
    whole panel. Looking costs time, and so starts only at row `check_from`.
    """
    a = b = c = d = shift ^ shift
    row = 0
    while True:
        sums = _segment_sums(panel, words, row)
        a, b, c, d = a + (sums[0] >> shift), b + (sums[1] >> shift), c + (sums[2] >> shift), d + (sums[3] >> shift)
        row += SEGMENT_ROWS
        if row >= check_from:
            masks = bits(a <= limits[0]), bits(b <= limits[1]), bits(c <= limits[2]), bits(d <= limits[3])
            if row >= len(panel) or not masks[0] | masks[1] | masks[2] | masks[3]:
                return masks, row


@helper
def _note(notes: Integers, count: int, place: int, mask: int) -> int:
    """Keeps a mask that is not empty, without a branch: which ones are is past predicting."""
    notes[np.uint64(2 * count)], notes[np.uint64(2 * count + 1)] = place, mask
    return count + (mask != 0)


@kernel
def sweep(
    index: tuple[Integers, int, Ranks, np.uint32],
    words: Integers,
    limits: Integers,
    chunks: Rows,
    step: int,
    first_tile: int,
    notes: Integers,
    pairs: Pairs,
) -> tuple[int, int]:
    """List the pairs whose sum is within the query's limit, until the chunks end or `pairs` could overflow.

    A tile is `step` chunks, which fit in the cache, with one group of queries. Returns the number of pairs,
    and the tile to go on from, which is 0 at the end.
    """
    panels, shift, ranks, rank_limit = index
    width, count = panel_width(panels), 0
    per_chunk, needed = CHUNK // width, 0
    shifts = like(panel_row(panels, 0), np.uint32(0)) + shift
    for tile in range(first_tile, (len(chunks) + step - 1) // step * len(words)):
        if count + GROUP * step * CHUNK > len(pairs):
            return count, tile
        first, group = tile // len(words) * step, tile % len(words)
        query, last, noted = group * GROUP, len(limits) - 1, 0
        own = limits[query], limits[min(query + 1, last)], limits[min(query + 2, last)], limits[min(query + 3, last)]
        # The spare places in a short last group repeat its last query, and are not listed.
        present = -1, -int(query + 1 <= last), -int(query + 2 <= last), -int(query + 3 <= last)
        for place in range(first * per_chunk, min(first + step, len(chunks)) * per_chunk):
            panel = chunks[np.uint64(place // per_chunk)] * per_chunk + place % per_chunk
            check_from = min(max(needed - SEGMENT_ROWS, 2 * SEGMENT_ROWS), panels.shape[1])
            masks, needed = _compare(panels[np.uint64(panel)], words[group], shifts, own, check_from)
            noted = _note(notes, noted, panel * GROUP, masks[0])
            noted = _note(notes, noted, panel * GROUP + 1, masks[1] & present[1])
            noted = _note(notes, noted, panel * GROUP + 2, masks[2] & present[2])
            noted = _note(notes, noted, panel * GROUP + 3, masks[3] & present[3])
        for note in range(noted):
            place, mask = notes[np.uint64(2 * note)], notes[np.uint64(2 * note + 1)]
            first_row = place // GROUP * width
            mask &= bits(load(ranks, first_row, _MOST_LANES) < rank_limit)
            while mask:
                pairs[np.uint64(count), 0] = query + place % GROUP
                pairs[np.uint64(count), 1] = first_row + lowest_bit(mask)
                count += 1
                mask &= mask - 1
    return count, 0


@kernel
def list_all(
    n_queries: int, n_rows: int, ranks: Ranks, limit: np.uint32, first_tile: int, pairs: Pairs
) -> tuple[int, int]:
    """`sweep` without a grid. A tile is one chunk with one query, and `ranks` may be empty."""
    count = 0
    for tile in range(first_tile, (n_rows + CHUNK - 1) // CHUNK * n_queries):
        if count + CHUNK > len(pairs) or tile - first_tile > 2**20:  # copies fill no buffer, but take time
            return count, tile
        first, query = tile // n_queries * CHUNK, tile % n_queries
        for row in range(first, min(first + CHUNK, n_rows)):
            pairs[np.uint64(count), 0], pairs[np.uint64(count), 1] = query, row
            count += not len(ranks) or ranks[np.uint64(row)] < limit
    return count, 0


def every_pair(n_queries: int, n_rows: int, ranks: Ranks, limit: np.uint32, batch: int) -> Iterator[Pairs]:
    """All pairs whose point ranks below the limit, in batches that share one buffer."""
    pairs, tile = np.empty((CHUNK + min(batch, n_queries * n_rows), 2), np.intp), 0
    while True:
        count, tile = list_all(n_queries, n_rows, ranks, limit, tile, pairs)
        yield pairs[:count]
        if not tile:
            return
