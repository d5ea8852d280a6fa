"""The last stage of a sparse scan: each pair's distance, from a merge of the columns that either vector uses.

A step of a merge waits for the step before it, so for the usual metrics four pairs take their steps in turn.
"""

import math
from typing import NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import double, keep_rolled, signed, unsigned
from trivium.neighbors.distances import SMALLEST_SOUND_SUM, lp_root, lp_term
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import COSINE, LP, Metric
from trivium.neighbors.scan.definitions import distance, from_angle
from trivium.neighbors.scan.pairs import Pairs
from trivium.neighbors.scan.postings import Compressed

_PAST_THE_END = 2**63 - 1
_FACTORS = np.array([0.0, 1.0])

#: The metric, the points and the queries.
type Sides = tuple[Metric, Compressed, Compressed]


class _Merge(NamedTuple):
    #: The point's next stored value and its end; the same for the query.
    i: int
    i_stop: int
    j: int
    j_stop: int
    #: What makes the point a unit vector, for cosine.
    lift: float
    length: float
    total: float


@helper
def _begin(sides: Sides, lengths: Doubles | None, pair: Rows) -> _Merge:
    (_, points, queries), number, row = sides, pair[0], pair[1]
    lift, length = (1.0, 1.0) if lengths is None else (lengths[row, 0], lengths[row, 1])
    i, i_stop = signed(points.starts[row]), signed(points.starts[row + 1])
    return _Merge(i, i_stop, signed(queries.starts[number]), signed(queries.starts[number + 1]), lift, length, 0.0)


@helper
def _safe_steps(merge: _Merge) -> int:
    """So many steps cannot pass the end of either vector."""
    return min(merge.i_stop - merge.i, merge.j_stop - merge.j)


@helper
def _step(sides: Sides, merge: _Merge) -> _Merge:
    """Add the next column's term. Whose column it is would be a toss-up for a branch, so factors of 0 or 1 decide."""
    (metric, points, queries), (i, i_stop, j, j_stop, lift, length, total) = sides, merge
    lead = signed(points.places[unsigned(i)]) - signed(queries.places[unsigned(j)])
    in_point, in_query = signed(lead <= 0), signed(lead >= 0)
    u, v = points.values[unsigned(i)] * _FACTORS[in_point], queries.values[unsigned(j)] * _FACTORS[in_query]
    total += u * lift / length * v if metric.kind == COSINE else lp_term(metric, abs(u - v), 0)
    return _Merge(i + in_point, i_stop, j + in_query, j_stop, lift, length, total)


@helper
def _finish(sides: Sides, merge: _Merge) -> float:
    """The distance, or NaN if one sum does not settle it."""
    while _safe_steps(merge):
        merge = _step(sides, merge)
    (metric, points, queries), total = sides, merge.total
    if metric.kind == COSINE:
        return from_angle(total, math.nan)
    for at in range(unsigned(merge.i), unsigned(merge.i_stop)):
        keep_rolled()
        total += lp_term(metric, abs(double(points.values[at])), 0)
    for at in range(unsigned(merge.j), unsigned(merge.j_stop)):
        keep_rolled()
        total += lp_term(metric, abs(queries.values[at]), 0)
    return lp_root(metric, total) if SMALLEST_SOUND_SUM <= total < math.inf else math.nan


@kernel
def measure_in_turn(
    other_p: float | None,
    lengths: Doubles | None,
    points: Compressed,
    queries: Compressed,
    pairs: Pairs,
    chosen: Rows,
    out: Doubles,
) -> None:
    """Measure the chosen pairs, as far as one sum settles them, under a finite p without weights or by cosine.

    Cosine has `lengths`. `other_p` is None for it and for p = 2, each of which so gets a version to itself.
    """
    metric = Metric(LP if lengths is None else COSINE, 2.0 if other_p is None else other_p, out[:0], out[:0])
    sides, last = (metric, points, queries), len(chosen) - 1
    for first in range(0, len(chosen), 4):
        at = chosen[first], chosen[min(first + 1, last)], chosen[min(first + 2, last)], chosen[min(first + 3, last)]
        a, b = _begin(sides, lengths, pairs[at[0]]), _begin(sides, lengths, pairs[at[1]])
        c, d = _begin(sides, lengths, pairs[at[2]]), _begin(sides, lengths, pairs[at[3]])
        n_steps = 1
        while n_steps:
            n_steps = min(_safe_steps(a), _safe_steps(b), _safe_steps(c), _safe_steps(d))
            for _ in range(n_steps):
                keep_rolled()
                a, b, c, d = _step(sides, a), _step(sides, b), _step(sides, c), _step(sides, d)
        for member, merge in enumerate((a, b, c, d)):
            out[at[member]] = _finish(sides, merge)


@helper
def _align(metric: Metric, points: Compressed, row: int, queries: Compressed, number: int, scratch: Doubles) -> int:
    """Write the point, the query and any weights in the columns that either vector uses, and count those."""
    i, i_stop = signed(points.starts[row]), signed(points.starts[row + 1])
    j, j_stop, size = signed(queries.starts[number]), signed(queries.starts[number + 1]), 0
    while i < i_stop or j < j_stop:
        in_point = signed(points.places[unsigned(i)]) if i < i_stop else _PAST_THE_END
        in_query = signed(queries.places[unsigned(j)]) if j < j_stop else _PAST_THE_END
        # A value that must wait is written one place on, and overwritten next round: a branch would be a toss-up.
        scratch[0, unsigned(size)] = scratch[1, unsigned(size)] = 0
        if i < i_stop:
            scratch[0, unsigned(size + (in_point > in_query))] = points.values[unsigned(i)]
        if j < j_stop:
            scratch[1, unsigned(size + (in_query > in_point))] = queries.values[unsigned(j)]
        if len(metric.weights):
            scratch[2, size] = metric.weights[min(in_point, in_query)]
        i, j, size = i + (in_point <= in_query), j + (in_query <= in_point), size + 1
    return size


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
    """Replace each NaN in `out` by the dense definition, on the columns that either vector uses."""
    for pair in range(len(pairs)):
        if not math.isnan(out[pair]):
            continue
        row = pairs[pair, 1]
        size = _align(metric, points, row, queries, pairs[pair, 0], scratch)
        aligned = Metric(metric.kind, metric.p, scratch[2][: size if len(metric.weights) else 0], metric.box)
        out[pair] = distance(aligned, scratch[0][:size], scratch[1][:size], lengths, row, n_columns)
