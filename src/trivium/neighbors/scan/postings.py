"""The kernels of a sparse scan.

A distance grows with a total over the columns, and that total is the point's own, plus the query's own, less
an overlap from each column that both use. Lists of the points that use each column find the overlaps.
"""

import math
from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import unsigned
from trivium._runtime.lanes import absolute, bits, lane, load, lowest_bit, splat, store
from trivium.neighbors.distances import lp_term
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import COSINE, HAMMING, Metric
from trivium.neighbors.scan.copies import Ranks
from trivium.neighbors.scan.definitions import distance, lift_and_length
from trivium.neighbors.scan.heaps import VACANT, Pairs, replace_greatest

#: Arrays with a value for each point are padded to a multiple of this.
WIDTH = 8


class Compressed(NamedTuple):
    """The arrays of a CSR or CSC matrix."""

    starts: Integers
    places: Integers
    values: Floats


class Tolerance(NamedTuple):
    """A computed total t is within `relative` · (|t| + both own totals) + `absolute` of the true one.

    Totals above `largest` say nothing, since their distances may overflow.
    """

    relative: float
    absolute: float
    largest: float


@kernel
def measure_lengths(starts: Integers, values: Floats, lengths: Doubles) -> None:
    for row in range(len(lengths)):
        lengths[row, 0], lengths[row, 1] = lift_and_length(values[starts[row] : starts[row + 1]])


@helper
def _term(metric: Metric, gap: float, column: int) -> float:
    return np.float64(gap != 0) if metric.kind == HAMMING else lp_term(metric, abs(np.float64(gap)), column)


@helper
def _own_total(metric: Metric, matrix: Compressed, row: int) -> float:
    if metric.kind == COSINE:
        return 0.5
    total = 0.0
    for at in range(matrix.starts[row], matrix.starts[row + 1]):
        total += _term(metric, matrix.values[at], matrix.places[at])
    return total


@kernel
def own_totals(metric: Metric, points: Compressed, start: int, stop: int, totals: Doubles) -> None:
    for row in range(start, stop):
        totals[row] = _own_total(metric, points, row)


@helper
def _add_overlaps(metric: Metric, rows: Integers, values: Floats, column: int, value: float, overlaps: Doubles) -> None:
    if metric.kind == COSINE or (metric.kind != HAMMING and metric.p == 2):
        factor = value if metric.kind == COSINE else 2 * _term(metric, 1.0, column) * value
        for at in range(len(rows)):
            overlaps[unsigned(rows[at])] += factor * values[at]
    else:
        own = _term(metric, value, column)
        for at in range(len(rows)):
            both = own + _term(metric, values[at], column)
            overlaps[unsigned(rows[at])] += both - _term(metric, values[at] - value, column)


@kernel
def list_candidates(
    metric: Metric,
    tolerance: Tolerance,
    index: tuple[Integers, Floats, Doubles, Ranks, np.uint16],
    queries: Compressed,
    spans: Rows,
    cuts: Doubles,
    first_query: int,
    scratch: tuple[Doubles, Doubles, Doubles, Rows],
    pairs: Pairs,
) -> tuple[int, int]:
    """List the pairs whose total may be within the query's cut, and among its k least if k is not 0.

    `spans` says which postings belong to each stored value of the queries. Cosine needs no totals, as all are ½.
    Returns the number of pairs and the query to go on from.
    """
    rows, values, totals, ranks, rank_limit = index
    overlaps, lower_bounds, upper_bounds, held = scratch
    k, count, work = len(held), 0, 0
    for query in range(first_query, len(cuts)):
        if count + len(ranks) > len(pairs) or work > 2**22:
            return count, query
        for row in range(0, len(ranks), WIDTH):
            store(overlaps, row, splat(-0.0, WIDTH))  # the sign tells "nothing added" from "adds up to 0"
        for at in range(queries.starts[query], queries.starts[query + 1]):
            start, stop = spans[at, 0], spans[at, 1]
            _add_overlaps(
                metric, rows[start:stop], values[start:stop], queries.places[at], queries.values[at], overlaps
            )
            work += stop - start
        work += len(ranks)
        for slot in range(k):
            upper_bounds[slot], held[slot] = math.inf, VACANT

        own, cut, found, disjoint = _own_total(metric, queries, query), cuts[query], 0, 0
        for first in range(0, len(ranks), WIDTH):
            both = (splat(0.5, WIDTH) if metric.kind == COSINE else load(totals, first, WIDTH)) + own
            total = both - load(overlaps, first, WIDTH)
            doubt = (absolute(total) + both) * tolerance.relative + tolerance.absolute
            # An overflow makes the bound NaN, which rules nothing out.
            mask = ~bits(total - doubt > cut) & bits(load(ranks, first, WIDTH) < rank_limit)
            while mask:
                at = lowest_bit(mask)
                mask &= mask - 1
                row, upper = first + at, lane(total + doubt, at)
                if k and metric.kind == COSINE and overlaps[row] == 0 and math.copysign(1, overlaps[row]) < 0:
                    disjoint += 1  # these are all at exactly 1, so only the first k matter
                    if disjoint > k:
                        continue
                pairs[count + found, 1], lower_bounds[found] = row, lane(total - doubt, at)
                found += 1
                if k and upper < min(upper_bounds[0], tolerance.largest):
                    replace_greatest(upper_bounds, held, k, upper, row)
                    cut = upper_bounds[0]
        listed = count
        for at in range(found):
            pairs[count, 0], pairs[count, 1] = query, pairs[listed + at, 1]
            count += not lower_bounds[at] > cut
    return count, len(cuts)


@kernel
def measure(
    metric: Metric,
    points: Compressed,
    lengths: Doubles,
    n_columns: int,
    queries: Compressed,
    pairs: Pairs,
    scratch: Doubles,
    out: Doubles,
) -> None:
    """Gathers the columns that either vector uses, and gives them to the dense definition."""
    point, query, weights = scratch[0], scratch[1], scratch[2]
    for pair in range(len(pairs)):
        number, row, size = pairs[pair, 0], pairs[pair, 1], 0
        i, i_stop = np.int64(points.starts[row]), points.starts[row + 1]
        j, j_stop = np.int64(queries.starts[number]), queries.starts[number + 1]
        while i < i_stop or j < j_stop:
            in_point = points.places[i] if i < i_stop else n_columns
            in_query = queries.places[j] if j < j_stop else n_columns
            column = min(in_point, in_query)
            point[size] = points.values[i] if in_point == column else 0.0
            query[size] = queries.values[j] if in_query == column else 0.0
            if len(metric.weights):
                weights[size] = metric.weights[column]
            i += in_point == column
            j += in_query == column
            size += 1
        gathered = Metric(metric.kind, metric.p, weights[: size if len(metric.weights) else 0], metric.box)
        out[pair] = distance(gathered, point[:size], query[:size], lengths, row, n_columns)
