"""Measuring every pair by the definition, with a query in each lane of a vector.

A definition adds the columns in order, so one sum cannot be spread over lanes; but each lane can hold the sum of
another query. A *group* of queries fills a vector, and meets a *tile* of points while it is in registers.
"""

import math
from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.cpu import REGISTER_BYTES
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium._runtime.lanes import (
    Lanes,
    absolute,
    bits,
    load,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    square_root,
    store,
)
from trivium.neighbors.distances import SMALLEST_SOUND_SUM, lp_distance
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import COSINE, HAMMING, Metric
from trivium.neighbors.scan.definitions import SURELY_ACUTE, lift_and_length, make_unit
from trivium.neighbors.scan.pairs import Pairs
from trivium.neighbors.scan.postings import Compressed

#: Queries in a group, which are two registers of float64, and points in a tile.
GROUP, TILE = REGISTER_BYTES // 4, 4
_PAIRS = TILE * GROUP

#: What a column adds to a total.
_SQUARE, _GAP, _LARGEST_GAP, _PRODUCT, _DIFFERENCE = range(5)


class Scene(NamedTuple):
    """What a search looks at. Dense vectors have no `starts`, and their values lie row after row."""

    metric: Metric
    points: Compressed
    lengths: Doubles
    queries: Compressed
    n_rows: int
    n_columns: int
    #: The groups that share each tile, once it is unpacked.
    n_groups: int


class _Desk(NamedTuple):
    #: (TILE, GROUP): the distances from a tile to a group, and a second total where the first does not settle them.
    table: Doubles
    second: Doubles
    #: (groups, columns, GROUP)
    groups: Doubles
    #: (groups, k + 1, GROUP): the nearest so far, in order. The last place takes what drops out.
    nearest: Doubles
    nearest_rows: Integers
    #: (TILE, columns)
    tile: Doubles


def desk_space(scene: Scene, k: int) -> Doubles:
    return np.empty(8 + GROUP * (2 * TILE + scene.n_groups * (scene.n_columns + 2 * k + 2)) + TILE * scene.n_columns)


@helper
def _desk_in(space: Doubles, scene: Scene, k: int) -> _Desk:
    table = space[-signed(space.ctypes.data) % 64 // 8 :]  # on a cache line
    groups, n_places = table[2 * _PAIRS :], scene.n_groups * (k + 1) * GROUP
    nearest = groups[scene.n_groups * scene.n_columns * GROUP :]
    nearest_rows = nearest[n_places:].view(np.int32)
    return _Desk(table, table[_PAIRS:], groups, nearest, nearest_rows, nearest[2 * n_places :])


# ---- unpacking


@helper
def _unpack(vectors: Compressed, row: int, out: Doubles) -> None:
    if len(vectors.starts):
        for column in range(len(out)):
            out[column] = 0
        for at in range(unsigned(vectors.starts[row]), unsigned(vectors.starts[row + 1])):
            keep_rolled()
            out[unsigned(vectors.places[at])] = vectors.values[at]
    else:
        values = vectors.values[row * len(out) :]
        for column in range(len(out)):
            out[column] = values[column]


@helper
def _unpack_tile(scene: Scene, first_row: int, tile: Doubles) -> None:
    """Points past the last repeat it."""
    for member in range(TILE):
        keep_rolled()
        row, point = min(first_row + member, scene.n_rows - 1), tile[member * scene.n_columns :][: scene.n_columns]
        _unpack(scene.points, row, point)
        if scene.metric.kind == COSINE:
            make_unit(point, point, scene.lengths[row, 0], scene.lengths[row, 1])


@helper(inline=False)
def _unpack_groups(scene: Scene, start: int, stop: int, desk: _Desk) -> bool:
    """Put queries in lanes, and say whether they are finite. Those that fill up the last group repeat the last."""
    query, n_places = desk.tile[: scene.n_columns], stop - start + (start - stop) % GROUP
    for place in range(n_places):
        _unpack(scene.queries, min(start + place, stop - 1), query)
        if scene.metric.kind == COSINE:
            make_unit(query, query, *lift_and_length(query))
        own_lane = desk.groups[place // GROUP * GROUP * len(query) + place % GROUP :]
        for column in range(len(query)):
            keep_rolled()
            own_lane[unsigned(column * GROUP)] = query[column]
    finite = True
    for at in range(n_places * len(query)):
        finite &= abs(desk.groups[at]) < math.inf
    return finite


# ---- measuring


@helper
def _add(term: int, total: Lanes, queries: Lanes, coordinate: float) -> Lanes:
    if term == _PRODUCT:
        return total + queries * coordinate
    if term == _DIFFERENCE:
        return select(queries != coordinate, total + 1.0, total)
    gaps = queries - coordinate
    if term == _SQUARE:
        return total + gaps * gaps
    return total + absolute(gaps) if term == _GAP else maximum(absolute(gaps), total)


@helper
def _add_up_one_term(term: int, tile: Doubles, group: Doubles, n_columns: int, totals: Doubles) -> None:
    a = b = c = d = splat(0.0, GROUP)
    for column in range(n_columns):
        keep_rolled()
        queries = load(group, column * GROUP, GROUP)
        a = _add(term, a, queries, tile[unsigned(column)])
        b = _add(term, b, queries, tile[unsigned(column + n_columns)])
        c = _add(term, c, queries, tile[unsigned(column + 2 * n_columns)])
        d = _add(term, d, queries, tile[unsigned(column + 3 * n_columns)])
    store(totals, 0, a)
    store(totals, GROUP, b)
    store(totals, 2 * GROUP, c)
    store(totals, 3 * GROUP, d)


@helper(inline=False)
def _add_up(term: int, tile: Doubles, group: Doubles, n_columns: int, totals: Doubles) -> None:
    """The compiler unrolls this loop, so that each copy of the one inside has a constant term."""
    for each in (_SQUARE, _GAP, _LARGEST_GAP, _PRODUCT, _DIFFERENCE):
        if each == term:
            _add_up_one_term(signed(each), tile, group, n_columns, totals)


@helper
def _measure_cosine(desk: _Desk, group: Doubles, n_columns: int) -> None:
    """As `cosine_distance`. One of its two sums usually settles it, and the table's last values show which to try."""
    were_acute = bits(load(desk.table, 0, _PAIRS) < 0.5) != 0
    store(desk.table, 0, splat(1.0, _PAIRS))
    if were_acute:
        _add_up(signed(_SQUARE), desk.tile, group, n_columns, desk.second)
    chords = load(desk.second, 0, _PAIRS)
    if not were_acute or bits((chords == 0) | (chords > SURELY_ACUTE)):
        _add_up(signed(_PRODUCT), desk.tile, group, n_columns, desk.table)
    if not were_acute and bits(load(desk.table, 0, _PAIRS) > 0.5):
        _add_up(signed(_SQUARE), desk.tile, group, n_columns, desk.second)
    for at in range(0, _PAIRS, GROUP):
        cosines = load(desk.table, at, GROUP)
        store(desk.table, at, select(cosines > 0.5, load(desk.second, at, GROUP) / 2, minimum(1 - cosines, 2.0)))


@helper
def _measure_lp(metric: Metric, desk: _Desk, group: Doubles, n_columns: int) -> None:
    """As `lp_distance`, which is left the sums that may have overflowed or underflowed."""
    term = _SQUARE if metric.p == 2 else _GAP if metric.p == 1 else _LARGEST_GAP
    _add_up(term, desk.tile, group, n_columns, desk.table)
    unsound = 0
    for at in range(0, _PAIRS if term != _LARGEST_GAP else 0, GROUP):
        keep_rolled()
        totals = load(desk.table, at, GROUP)
        unsound |= bits((totals < SMALLEST_SOUND_SUM) | (totals == math.inf)) << at
        store(desk.table, at, square_root(totals) if term == _SQUARE else totals)
    if unsound:  # nearly always a query that equals a point, and then its zero stands
        _add_up(signed(_LARGEST_GAP), desk.tile, group, n_columns, desk.second)
        unsound &= bits(load(desk.second, 0, _PAIRS) > 0)
    while unsound:
        at, unsound = lowest_bit(unsound), unsound & unsound - 1
        point = desk.tile[at // GROUP * n_columns :][:n_columns]
        desk.table[at] = lp_distance(metric, group, at % GROUP, signed(GROUP), point)


@helper
def _measure(scene: Scene, desk: _Desk, number: int) -> None:
    """Fill the table for the group of this number."""
    metric, n_columns = scene.metric, scene.n_columns
    group = desk.groups[number * n_columns * GROUP :]
    if metric.kind == COSINE:
        _measure_cosine(desk, group, n_columns)
    elif metric.kind == HAMMING:
        _add_up(signed(_DIFFERENCE), desk.tile, group, n_columns, desk.table)
        store(desk.table, 0, load(desk.table, 0, _PAIRS) / n_columns)
    else:
        _measure_lp(metric, desk, group, n_columns)


# ---- searching


@helper
def _insert(desk: _Desk, first: int, k: int, distances: Lanes, row: int) -> None:
    """One step of an insertion sort, in every lane at once. Rows come in order, so a tie goes to the lower one."""
    at = first + min(row, k) * GROUP
    placed, placed_rows = distances, splat(np.int32(row), GROUP)
    while at > first:
        before, before_rows = load(desk.nearest, at - GROUP, GROUP), load(desk.nearest_rows, at - GROUP, GROUP)
        passes = distances < before
        if not bits(passes):
            break
        store(desk.nearest, at, select(passes, before, placed))
        store(desk.nearest_rows, at, select(passes, before_rows, placed_rows))
        placed, placed_rows = select(passes, distances, before), select(passes, np.int32(row), before_rows)
        at -= GROUP
    store(desk.nearest, at, placed)
    store(desk.nearest_rows, at, placed_rows)


@kernel
def find_nearest(scene: Scene, start: int, stop: int, space: Doubles, distances: Doubles, rows: Rows) -> bool:
    """Fill the lines of these queries, and say whether the queries were finite."""
    k = rows.shape[1]
    desk = _desk_in(space, scene, k)
    for first_query in range(start, stop, scene.n_groups * GROUP):
        n_queries = min(scene.n_groups * GROUP, stop - first_query)
        if not _unpack_groups(scene, first_query, first_query + n_queries, desk):
            return False
        for first_row in range(0, scene.n_rows, TILE):
            _unpack_tile(scene, first_row, desk.tile)
            for group in range((n_queries + GROUP - 1) // GROUP):
                _measure(scene, desk, group)
                for member in range(min(TILE, scene.n_rows - first_row)):
                    keep_rolled()
                    measured = load(desk.table, member * GROUP, GROUP)
                    _insert(desk, group * (k + 1) * GROUP, k, measured, first_row + member)
        for query in range(n_queries):
            first, line = query // GROUP * (k + 1) * GROUP + query % GROUP, unsigned(first_query + query)
            for place in range(k):
                keep_rolled()
                at = unsigned(first + place * GROUP)
                distances[line, place], rows[line, place] = desk.nearest[at], desk.nearest_rows[at]
    return True


@helper
def _list_inside(
    desk: _Desk, radii: Lanes, first_query: int, rows: range, out: tuple[Pairs, Doubles], count: int
) -> int:
    pairs, distances = out
    for member, row in enumerate(rows):
        keep_rolled()
        inside = bits(load(desk.table, member * GROUP, GROUP) <= radii)
        while inside:
            query, inside, at = lowest_bit(inside), inside & inside - 1, unsigned(count)
            pairs[at, 0], pairs[at, 1] = first_query + query, row
            distances[at], count = desk.table[unsigned(member * GROUP + query)], count + 1
    return count


@kernel
def list_within(
    scene: Scene, radii: Doubles, query: int, row: int, space: Doubles, pairs: Pairs, distances: Doubles
) -> tuple[int, int, int]:
    """List the pairs within their queries' radii, and their distances, until there is no more room.

    The queries are finite. Returns the number of pairs, and the query and the row to go on from.
    """
    desk, count = _desk_in(space, scene, signed(0)), 0
    for first_query in range(query, len(radii), scene.n_groups * GROUP):
        n_queries = min(scene.n_groups * GROUP, len(radii) - first_query)
        _unpack_groups(scene, first_query, first_query + n_queries, desk)
        for place in range(scene.n_groups * GROUP):
            keep_rolled()
            desk.nearest[place] = radii[first_query + place] if place < n_queries else -math.inf
        for first_row in range(row if first_query == query else 0, scene.n_rows, TILE):
            if count + TILE * n_queries > len(pairs):
                return count, first_query, first_row
            _unpack_tile(scene, first_row, desk.tile)
            for group in range((n_queries + GROUP - 1) // GROUP):
                _measure(scene, desk, group)
                rows, reach = (
                    range(first_row, min(first_row + TILE, scene.n_rows)),
                    load(desk.nearest, group * GROUP, GROUP),
                )
                count = _list_inside(desk, reach, first_query + group * GROUP, rows, (pairs, distances), count)
    return count, len(radii), 0
