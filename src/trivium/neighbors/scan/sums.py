"""The sums of a group of queries with some points, on the grid. Nearly all of a large scan's time is spent here.

A vector holds one number for each point of a panel, so each line of arithmetic below serves a few dozen points.
`grid.py` describes the panels and the queries' words. All sums wrap round, which can only lower them.
"""

from typing import Any

import numpy as np

from trivium._inputs.arrays import Integers
from trivium._runtime.compile import helper
from trivium._runtime.hints import keep_rolled, unsigned
from trivium._runtime.lanes import Lanes, bits, store
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.products import in_order, like, panel_row, panel_width, two_columns

#: Queries that meet each row of a panel while it is in registers.
GROUP = 4

#: Rows of a panel in one segment: a row of constants, then two columns to a row.
SEGMENT_ROWS = 33

#: Points are visited in chunks of this many, which is a whole number of panels on any processor.
CHUNK = 64

#: Rows to a turn of the loop. The products nearly fill the processor's decoder, so the loop's own steps would show.
_UNROLLED = 8

#: A vector for each query of a group. Unlike an array, a tuple stays in registers.
type Four = tuple[Any, Any, Any, Any]


@helper
def _add_row(sums: Four, panel: Integers, words: Integers, row: int) -> Four:
    """The sums, with two more columns in them."""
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
    while row + _UNROLLED <= end:
        for step in range(_UNROLLED):
            sums = _add_row(sums, panel, words, row + step)
        row += _UNROLLED
    for last in range(row, end):
        keep_rolled()
        sums = _add_row(sums, panel, words, last)
    return sums


@helper
def _panel_at(panels: Integers, chunks: Rows, at: int) -> int:
    """The panel that starts with the point numbered `at` among those of the chunks."""
    return unsigned((chunks[unsigned(at // CHUNK)] * CHUNK + at % CHUNK) // panel_width(panels))


@helper(inline=False)
def _add_up_one_segment(panels: Integers, words: Integers, chunks: Rows, table: Integers, first: int) -> None:
    for at in range(0, len(chunks) * CHUNK, panel_width(panels)):
        sums = _segment_sums(panels[_panel_at(panels, chunks, at)], words, 0)
        for query in range(GROUP):
            store(table[query], first + at, sums[query])


@helper
def _any_within(table: Integers, at: int, limits: Integers) -> bool:
    within = 0
    for query in range(GROUP):
        within |= bits(panel_row(table[query], at) <= limits[query])
    return within != 0


@helper(inline=False)
def _add_up_segments(
    panels: Integers, shift: int, words: Integers, limits: Integers, chunks: Rows, table: Integers, first: int, row: int
) -> int:
    """In real data, neighbours are much nearer than most points, so a part of the columns often rules out a panel."""
    zeros: Lanes = like(panel_row(panels, 0), np.uint32(0))
    shifts = zeros + shift
    for at in range(first, first + len(chunks) * CHUNK, panel_width(panels)):
        panel = panels[_panel_at(panels, chunks, at - first)]
        for query in range(GROUP):
            store(table[query], at, zeros)
        # Looking costs time, and so starts just before the row at which the last panel stopped.
        row, look_from = 0, max(row - SEGMENT_ROWS, 2 * SEGMENT_ROWS)
        while row < len(panel) and (row < look_from or _any_within(table, at, limits)):
            sums = _segment_sums(panel, words, row)
            for query in range(GROUP):
                store(table[query], at, panel_row(table[query], at) + (sums[query] >> shifts))
            row += SEGMENT_ROWS
    return row


@helper
def add_up(
    panels: Integers, shift: int, words: Integers, limits: Integers, chunks: Rows, table: Integers, first: int, row: int
) -> int:
    """Write a row of the table for each query of a group: from column `first` on, its sum with each point.

    A sum that is beyond the query's limit may be left unfinished. `row` is where the last panel stopped, and
    so is the result. The two cases are functions of their own, as in a larger one the sums lose their registers.
    """
    if panels.shape[1] <= SEGMENT_ROWS:
        _add_up_one_segment(panels, words, chunks, table, first)
        return row
    return _add_up_segments(panels, shift, words, limits, chunks, table, first, row)
