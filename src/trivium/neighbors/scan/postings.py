"""The kernels that filter a sparse scan.

A distance grows with a total over the columns, and that total is the point's own, plus the query's own, less
an overlap from each column that both use. Lists of the points that use each column find the overlaps.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers, kernel_floats
from trivium._runtime.compile import frozen, helper, kernel
from trivium._runtime.hints import unsigned
from trivium._runtime.lanes import absolute, bits, lane, load, lowest_bit, splat, store
from trivium.neighbors.distances import lp_root, lp_term
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import COSINE, HAMMING, Metric
from trivium.neighbors.scan.copies import Ranks
from trivium.neighbors.scan.definitions import lift_and_length
from trivium.neighbors.scan.pairs import Pairs
from trivium.neighbors.scan.selection import kth_least_double

#: Arrays with a value for each point are padded to a multiple of this.
WIDTH = 8


class Compressed(NamedTuple):
    """The arrays of a CSR or CSC matrix."""

    starts: Integers
    places: Integers
    values: Floats


def compressed(matrix: Any) -> Compressed:
    return Compressed(frozen(matrix.indptr), frozen(matrix.indices), kernel_floats(matrix.data))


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


@helper
def _settled(metric: Metric, overlap: float, values: Floats) -> float:
    """The distance if the overlap is the very sum in its definition, and otherwise NaN."""
    is_exact = metric.kind == COSINE and (values.itemsize == 8 or _is_untouched(overlap))
    return min(1 - overlap, 2.0) if is_exact and overlap <= 0.5 else math.nan


@helper
def _from_total(metric: Metric, total: float, n_columns: int) -> float:
    return total / n_columns if metric.kind == HAMMING else lp_root(metric, total)


@helper
def _is_untouched(overlap: float) -> bool:
    return overlap == 0 and math.copysign(1, overlap) < 0


@helper(inline=False)
def _keep_least(bounds: Doubles, k: int) -> float:
    """Move to the front the k least bounds, with infinities after them, and return the greatest of them."""
    cut, count = kth_least_double(bounds, k), 0
    for bound in bounds:
        bounds[unsigned(count)] = bound
        count += bound < cut
    for slot in range(count, len(bounds)):
        bounds[slot] = cut if slot < k else math.inf
    return cut


@kernel
def list_candidates(
    metric: Metric,
    tolerance: Tolerance,
    index: tuple[Integers, Floats, Doubles, Ranks, np.uint16],
    queries: Compressed,
    spans: Rows,
    cuts: Doubles,
    with_distances: bool,
    exact_in: int,
    k: int,
    first_query: int,
    scratch: tuple[Doubles, Doubles, Doubles],
    out: tuple[Pairs, Doubles],
) -> tuple[int, int]:
    """List the pairs whose total may be within the query's cut, and among its k least if k is not 0.

    `spans` says which postings belong to each stored value of the queries. Cosine needs no totals, as all are ½.
    Beside each pair goes its distance, or NaN if it has to be measured. If distances are not wanted, 0 will do for
    a pair that is surely within the cut. If no total is rounded, `exact_in` is the number of columns; otherwise 0.
    Returns the number of pairs and the query to go on from.
    """
    rows, values, totals, ranks, rank_limit = index
    overlaps, lower_bounds, upper_bounds = scratch
    (pairs, distances), count, work = out, 0, 0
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
        for slot in range(len(upper_bounds)):
            upper_bounds[slot] = math.inf

        own, cut, found, disjoint, n_held = _own_total(metric, queries, query), cuts[query], 0, 0, 0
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
                if k and metric.kind == COSINE and _is_untouched(overlaps[row]):
                    disjoint += 1  # these are all at exactly 1, so only the first k matter
                    if disjoint > k:
                        continue
                pairs[count + found, 1], lower_bounds[found] = row, lane(total - doubt, at)
                if not with_distances and upper < min(cut, tolerance.largest):
                    distances[count + found] = 0.0
                elif exact_in:
                    distances[count + found] = _from_total(metric, lane(total, at), exact_in)
                else:
                    distances[count + found] = _settled(metric, overlaps[row], values)
                found += 1
                if k and upper < min(cut, tolerance.largest):
                    upper_bounds[n_held], n_held = upper, n_held + 1
                    if n_held == len(upper_bounds):
                        cut, n_held = _keep_least(upper_bounds, k), k
        if k and n_held >= k:
            cut = min(cut, _keep_least(upper_bounds, k))
        listed = count
        for at in range(found):
            pairs[count, 0], pairs[count, 1], distances[count] = query, pairs[listed + at, 1], distances[listed + at]
            count += not lower_bounds[at] > cut
    return count, len(cuts)
