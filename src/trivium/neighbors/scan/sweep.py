"""The first stage of a dense scan: lists the pairs whose distance on the grid does not rule them out.

A vector holds one number for each point of a panel, so each line of arithmetic below serves a few dozen points.
`grid.py` describes the panels and the queries' words. All sums wrap round, which can only lower them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from trivium._inputs.arrays import Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import unsigned
from trivium._runtime.lanes import Lanes, bits, load, lowest_bit, maximum, minimum, store
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.copies import Ranks
from trivium.neighbors.scan.heaps import Pairs
from trivium.neighbors.scan.products import PANEL_BYTES, in_order, like, panel_row, panel_width, two_columns

#: Queries that meet each row of a panel while it is in registers.
GROUP = 4

#: Rows of a panel in one segment: a row of constants, then two columns to a row.
SEGMENT_ROWS = 33

#: Points are visited in chunks of this many, which is a whole number of panels on any processor.
CHUNK = 64

_MOST_LANES = PANEL_BYTES // 2

#: A value for each query of a group. Unlike an array, a tuple stays in registers.
Four: TypeAlias = tuple[Any, Any, Any, Any]


class Notes(NamedTuple):
    """The panels of a tile that have a point within some query's limit: for each, that query and the points' sums."""

    panels: Rows
    queries: Rows
    sums: Integers


@helper
def _add_row(sums: Four, panel: Integers, words: Integers, row: int) -> Four:
    """The sums, with two more columns in them. Nearly all of a scan's time is spent here."""
    codes, at = panel_row(panel, row * panel_width(panel)), row * GROUP
    return (
        in_order(sums[0] + in_order(two_columns(codes, words[unsigned(at)]))),
        in_order(sums[1] + in_order(two_columns(codes, words[unsigned(at + 1)]))),
        in_order(sums[2] + in_order(two_columns(codes, words[unsigned(at + 2)]))),
        in_order(sums[3] + in_order(two_columns(codes, words[unsigned(at + 3)]))),
    )


@helper
def _segment_sums(panel: Integers, words: Integers, first_row: int) -> Four:
    """One segment's sums with each query of a group. They start from the point's constant plus the query's."""
    constants, at = panel_row(panel, first_row * panel_width(panel)), first_row * GROUP
    sums = (
        constants + like(constants, words[unsigned(at)]),
        constants + like(constants, words[unsigned(at + 1)]),
        constants + like(constants, words[unsigned(at + 2)]),
        constants + like(constants, words[unsigned(at + 3)]),
    )
    row, end = first_row + 1, min(first_row + SEGMENT_ROWS, len(panel))
    while row + 1 < end:  # two rows at a time, which halves the cost of the loop itself
        sums = _add_row(sums, panel, words, row)
        sums = _add_row(sums, panel, words, row + 1)
        row += 2
    return _add_row(sums, panel, words, row) if row < end else sums


@helper
def _excess(sums: Lanes, limit: int) -> Lanes:
    """How far each sum is above the limit, or 0."""
    return maximum(sums, limit) - limit


@helper
def _any_within(sums: Four, limits: Four) -> bool:
    """Whether any point is within the limit of any query. One test for all is cheaper than one for each."""
    first = minimum(_excess(sums[0], limits[0]), _excess(sums[1], limits[1]))
    second = minimum(_excess(sums[2], limits[2]), _excess(sums[3], limits[3]))
    return bits(minimum(first, second) == 0) != 0


@helper
def _panel_sums(panel: Integers, words: Integers, shift: Lanes, limits: Four, check_from: int) -> tuple[Four, int]:
    """The total of the segments' sums, or of enough to rule out every point, and how many rows that took.

    In real data, neighbours are much nearer than most points, so a part of the columns often rules out a
    whole panel. Looking costs time, and so starts only at row `check_from`.
    """
    if len(panel) <= SEGMENT_ROWS:
        return _segment_sums(panel, words, 0), SEGMENT_ROWS
    a = b = c = d = like(shift, np.uint32(0))
    row = 0
    while True:
        sums = _segment_sums(panel, words, row)
        a, b, c, d = a + (sums[0] >> shift), b + (sums[1] >> shift), c + (sums[2] >> shift), d + (sums[3] >> shift)
        row += SEGMENT_ROWS
        if row >= len(panel) or (row >= check_from and not _any_within((a, b, c, d), limits)):
            return (a, b, c, d), row


@helper
def _note(notes: Notes, count: int, panel: int, query: int, sums: Lanes, limit: int) -> int:
    """Add a note if a sum is within the limit. One is always written, since a branch would be past predicting."""
    notes.panels[unsigned(count)], notes.queries[unsigned(count)] = panel, query
    store(notes.sums, count * panel_width(notes.sums), sums)
    return count + (bits(sums <= limit) != 0)


@helper
def _list_noted(
    notes: Notes, noted: int, limits: Integers, ranks: Ranks, rank_limit: np.uint32, out: tuple[Pairs, Integers]
) -> int:
    """Write the pairs that the notes hold, and their sums, and return their number."""
    (pairs, sums), width, count = out, panel_width(notes.sums), 0
    for note in range(noted):
        query, first_row = notes.queries[note], notes.panels[note] * width
        if query >= len(limits):  # a spare place in the last group
            continue
        wanted = bits(panel_row(notes.sums, note * width) <= limits[unsigned(query)])
        wanted &= bits(load(ranks, first_row, _MOST_LANES) < rank_limit)
        while wanted:
            point, at = lowest_bit(wanted), unsigned(count)
            pairs[at, 0], pairs[at, 1], sums[at] = query, first_row + point, notes.sums[note, unsigned(point)]
            count += 1
            wanted ^= 1 << point
    return count


@kernel
def sweep(
    index: tuple[Integers, int, Ranks, np.uint32],
    words: Integers,
    limits: Integers,
    chunks: Rows,
    step: int,
    first_tile: int,
    notes: Notes,
    pairs: Pairs,
    pair_sums: Integers,
) -> tuple[int, int]:
    """List the pairs whose sum is within the query's limit, until the chunks end or `pairs` could overflow.

    A tile is `step` chunks, which fit in the cache, with one group of queries. Returns the number of pairs,
    and the tile to go on from, which is 0 at the end.
    """
    panels, shift, ranks, rank_limit = index
    per_chunk, last = CHUNK // panel_width(panels), len(limits) - 1
    shifts = like(panel_row(panels, 0), np.uint32(0)) + shift
    count = rows_needed = 0
    for tile in range(first_tile, (len(chunks) + step - 1) // step * len(words)):
        if count + GROUP * step * CHUNK > len(pairs):
            return count, tile
        first_chunk, group = tile // len(words) * step, tile % len(words)
        query, noted = group * GROUP, 0
        # The spare places in a short last group repeat its last query.
        own = limits[query], limits[min(query + 1, last)], limits[min(query + 2, last)], limits[min(query + 3, last)]
        for place in range(first_chunk * per_chunk, min(first_chunk + step, len(chunks)) * per_chunk):
            panel = chunks[unsigned(place // per_chunk)] * per_chunk + place % per_chunk
            check_from = max(rows_needed - SEGMENT_ROWS, 2 * SEGMENT_ROWS)  # just before the last panel stopped
            sums, rows_needed = _panel_sums(panels[unsigned(panel)], words[group], shifts, own, check_from)
            if _any_within(sums, own):
                noted = _note(notes, noted, panel, query, sums[0], own[0])
                noted = _note(notes, noted, panel, query + 1, sums[1], own[1])
                noted = _note(notes, noted, panel, query + 2, sums[2], own[2])
                noted = _note(notes, noted, panel, query + 3, sums[3], own[3])
        count += _list_noted(notes, noted, limits, ranks, rank_limit, (pairs[count:], pair_sums[count:]))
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
            pairs[unsigned(count), 0], pairs[unsigned(count), 1] = query, row
            count += not len(ranks) or ranks[unsigned(row)] < limit
    return count, 0


def every_pair(n_queries: int, n_rows: int, ranks: Ranks, limit: np.uint32, batch: int) -> Iterator[Pairs]:
    """All pairs whose point ranks below the limit, in batches that share one buffer."""
    pairs, tile = np.empty((CHUNK + min(batch, n_queries * n_rows), 2), np.intp), 0
    while True:
        count, tile = list_all(n_queries, n_rows, ranks, limit, tile, pairs)
        yield pairs[:count]
        if not tile:
            return
