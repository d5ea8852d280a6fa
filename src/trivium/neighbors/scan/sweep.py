"""The first stage of a dense scan: lists the pairs whose distance on the grid does not rule them out.

A sweep lists each tile's pairs as soon as it has their sums. A survey keeps the sums in a table, so that the pairs
with the least can be listed first; those give a cut that few of the others pass.
"""

from collections.abc import Iterator

import numpy as np

from trivium._inputs.arrays import Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, unsigned
from trivium._runtime.lanes import bits, load, lowest_bit, minimum, select, store
from trivium.neighbors.index import Rows
from trivium.neighbors.scan.copies import Ranks
from trivium.neighbors.scan.pairs import Pairs
from trivium.neighbors.scan.selection import above_k_least
from trivium.neighbors.scan.sums import CHUNK, GROUP, add_up

#: Chunks of points, every point's rank among its copies, and the rank from which a point is not wanted.
type Points = tuple[Rows, Ranks, np.uint16]

#: Room for pairs, for their sums, and for the places in a group's rows of a table that have a pair.
type Listing = tuple[Pairs, Integers, Rows]


@helper
def _any_within(sums: Integers, at: int, limit: int) -> bool:
    """Whether any of a chunk's sums is within the limit."""
    first = minimum(load(sums, at, 16), load(sums, at + 16, 16))
    second = minimum(load(sums, at + 32, 16), load(sums, at + 48, 16))
    return bits(minimum(first, second) <= limit) != 0


@helper(inline=False)
def _list_group(
    table: Integers, first_query: int, floors: Rows, limits: Integers, points: Points, out: Listing, count: int
) -> int:
    """Add to `count` pairs those of a group whose sums lie from their queries' floors to their limits."""
    (chunks, ranks, rank_limit), (pairs, sums, places), n_places = points, out, 0
    for member in range(min(GROUP, len(floors) - first_query)):
        row, limit = table[member], limits[first_query + member]
        for chunk in range(len(chunks) if floors[first_query + member] <= limit else 0):
            keep_rolled()
            places[unsigned(n_places)] = chunk * GROUP + member  # always written: a branch would be past predicting
            n_places += _any_within(row, chunk * CHUNK, limit)
    for place in places[:n_places]:
        chunk, member = place // GROUP, place % GROUP
        query, first_row, row = unsigned(first_query + member), chunks[unsigned(chunk)] * CHUNK, table[unsigned(member)]
        some = load(row, chunk * CHUNK, CHUNK)
        wanted = bits((some >= floors[query]) & (some <= limits[query]) & (load(ranks, first_row, CHUNK) < rank_limit))
        while wanted:
            point, at = lowest_bit(wanted), unsigned(count)
            pairs[at, 0], pairs[at, 1], sums[at] = query, first_row + point, row[unsigned(chunk * CHUNK + point)]
            count += 1
            wanted &= wanted - 1
    return count


@kernel
def sweep(
    codes: tuple[Integers, int, Integers],
    table: Integers,
    floors: Rows,
    limits: Integers,
    points: Points,
    step: int,
    first_tile: int,
    out: Listing,
) -> tuple[int, int]:
    """List the pairs whose sums lie from their queries' floors to their limits, until `out` could overflow.

    `codes` is the panels, their shift and the queries' words. A tile is `step` chunks, which fit in the cache,
    with one group of queries. Returns the number of pairs, and the tile to go on from, which is 0 at the end.
    """
    (panels, shift, words), (chunks, ranks, rank_limit), count, row = codes, points, 0, 0
    for tile in range(first_tile, (len(chunks) + step - 1) // step * len(words)):
        if count + GROUP * step * CHUNK > len(out[0]):
            return count, tile
        some, group = chunks[tile // len(words) * step :][:step], tile % len(words)
        row = add_up(panels, shift, words[group], limits[group * GROUP :], some, table, 0, row)
        count = _list_group(table, group * GROUP, floors, limits, (some, ranks, rank_limit), out, count)
    return count, 0


@kernel
def survey(
    codes: tuple[Integers, int, Integers], table: Integers, limits: Integers, points: Points, step: int, k: int
) -> None:
    """Fill the table, with a row for each query. Then lower each limit, the greatest at first, to let about k pass."""
    (panels, shift, words), (chunks, ranks, rank_limit) = codes, points
    for first in range(0, len(chunks), step):
        for group in range(len(words)):
            some, rows, own_limits = chunks[first : first + step], table[group * GROUP :], limits[group * GROUP :]
            add_up(panels, shift, words[group], own_limits, some, rows, first * CHUNK, panels.shape[1])
    for chunk in range(len(chunks)):
        unwanted = load(ranks, chunks[chunk] * CHUNK, CHUNK) >= rank_limit
        for query in range(len(limits) if bits(unwanted) else 0):
            sums = load(table[query], chunk * CHUNK, CHUNK)
            store(table[query], chunk * CHUNK, select(unwanted, limits[query], sums))
    for query in range(len(limits)):
        limits[query] = above_k_least(table[query], k, table[len(limits)])


@kernel
def list_surveyed(
    table: Integers, floors: Rows, limits: Integers, points: Points, first_query: int, out: Listing
) -> tuple[int, int]:
    """`sweep` for sums that are already in a table. Returns the number of pairs, and the query to go on from or 0."""
    count = 0
    for query in range(first_query, len(floors), GROUP):
        if count + GROUP * table.shape[1] > len(out[0]):
            return count, query
        count = _list_group(table[query:], query, floors, limits, points, out, count)
    return count, 0


@kernel
def list_all(
    n_queries: int, n_rows: int, ranks: Ranks, limit: np.uint16, first_tile: int, pairs: Pairs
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


def every_pair(n_queries: int, n_rows: int, ranks: Ranks, limit: np.uint16, batch: int) -> Iterator[Pairs]:
    """All pairs whose point ranks below the limit, in batches that share one buffer."""
    pairs, tile = np.empty((CHUNK + min(batch, n_queries * n_rows), 2), np.intp), 0
    while True:
        count, tile = list_all(n_queries, n_rows, ranks, limit, tile, pairs)
        yield pairs[:count]
        if not tile:
            return
