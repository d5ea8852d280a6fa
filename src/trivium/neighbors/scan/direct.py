"""The second stage and the third in one call, for a search too small to repay a grid."""

import math

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import helper, kernel
from trivium._runtime.hints import keep_rolled, signed, unsigned
from trivium._runtime.lanes import bits, lane, load, lowest_bit, splat
from trivium.neighbors.distances import SMALLEST_SOUND_SUM, lp_distance
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import COSINE, LP, Metric
from trivium.neighbors.scan.definitions import cosine_distance, lift_and_length
from trivium.neighbors.scan.estimate import LARGEST_FACTOR, PLAIN_POWERS, plain_total, sound_sums, squared_chord
from trivium.neighbors.scan.heaps import keep_if_nearer, sort_heap
from trivium.neighbors.scan.measure import SQUARE, TOGETHER, sums_from
from trivium.neighbors.scan.pairs import VACANT
from trivium.neighbors.scan.selection import WIDTH, above_k_least
from trivium.neighbors.scan.space import Margin, Space

#: The key of the places after the last point. It is above that of infinity.
_PADDING = 2**32 - 1

#: A key is kept for each point, and the search of one query cannot be interrupted.
_MOST_ROWS, _MOST_VALUES = 2**20, 2**27

#: The points' lifts and lengths, then room for a query's unit vector in float64 and in its own precision.
type Cosine = tuple[Doubles, Doubles, Floats]


def can_search_directly(space: Space) -> bool:
    metric, (n_rows, n_columns) = space.metric, space.points.shape
    if n_rows > _MOST_ROWS or n_rows * n_columns > _MOST_VALUES or n_columns >= 2**20:
        return False
    if metric.kind == COSINE:
        lifts, lengths = space.lengths.T
        return bool(((lifts == 1) & (lengths > 1 / LARGEST_FACTOR) & (lengths < LARGEST_FACTOR)).all())
    return metric.kind == LP and metric.p in PLAIN_POWERS and not len(metric.weights)


def key_space(n_points: int) -> Integers:
    return np.empty((2, n_points + -n_points % WIDTH), np.uint32)


@helper
def _key(total: float) -> int:
    """The high half of a float64, which is in the same order as the whole."""
    return signed(np.float64(total).view(np.int64) >> 32)


@helper
def _cut(keys: Integers, k: int, margin: Margin, query: Floats) -> int:
    """A point whose key is above this is farther than k others."""
    smallest, largest = sound_sums(query)
    kth = min(above_k_least(keys[0], k, keys[1]) + 1, _key(math.inf))
    root = math.sqrt(max(np.int64(kth << 32).view(np.float64), smallest)) * margin[0] + margin[1]
    return _key(root * root if root * root < largest else math.inf)


@helper
def _key_chords(points: Floats, query: Floats, cosine: Cosine, keys: Integers) -> None:
    """Also leaves the query's unit vector in `cosine`."""
    (lengths, unit, rounded_unit), (lift, length) = cosine, lift_and_length(query)
    for column in range(len(query)):
        unit[column] = rounded_unit[column] = query[column] * lift / length
    for row in range(len(points)):  # a zero vector is at 1 from every point, so all of them tie
        keys[0, row] = _key(squared_chord(points[row], 1 / lengths[row, 1], rounded_unit)) if lift else 0


@helper
def _list_within(keys: Integers, cut: int) -> int:
    """List in the second row of `keys` the points whose keys are within the cut, and return their number."""
    count = 0
    for first in range(0, keys.shape[1], WIDTH):
        near = bits(load(keys, first, WIDTH) <= cut)
        while near:
            keys[1, unsigned(count)] = first + lowest_bit(near)
            count += 1
            near &= near - 1
    return count


@kernel
def search_directly(
    other_p: float | None,
    cosine: Cosine | None,
    points: Floats,
    queries: Floats,
    margin: Margin,
    keys: Integers,
    distances: Doubles,
    rows: Rows,
) -> bool:
    """Returns whether the queries were finite. They are at least as precise as the points.

    `other_p` is None for the Euclidean distance and for cosine, each of which so gets a version to itself.
    """
    p = 2.0 if other_p is None else other_p
    absent, no_lengths, k = distances[0, :0], distances[:0], rows.shape[1]
    metric, sums = Metric(LP, p, absent, absent), splat(0.0, TOGETHER)
    for row in range(len(points), keys.shape[1]):
        keep_rolled()
        keys[0, row] = _PADDING
    for number in range(len(queries)):
        query, found, found_rows = queries[number], distances[number], rows[number]
        if plain_total(2.0, query, query) != 0:
            return False
        if cosine is not None:
            _key_chords(points, query, cosine, keys)
        else:
            for row in range(len(points)):
                keys[0, row] = _key(plain_total(p, points[row], query))
        near = keys[1, : _list_within(keys, _cut(keys, k, margin, query))]
        for slot in range(k):
            keep_rolled()
            found[slot], found_rows[slot] = math.inf, VACANT
        for at, row in enumerate(near):
            if other_p is None and cosine is None and at % TOGETHER == 0:
                sums = sums_from(at, signed(SQUARE), (points, no_lengths, queries[number:], near, None))
            total = lane(sums, at % TOGETHER)
            if cosine is not None:
                distance = cosine_distance(points[row], 1.0, cosine[0][row, 1], cosine[1])
            elif SMALLEST_SOUND_SUM <= total < math.inf:
                distance = math.sqrt(total)
            else:
                distance = lp_distance(metric, points[row], 0, 1, query)
            keep_if_nearer(found, found_rows, distance, signed(row))
        sort_heap(found, found_rows)
    return True
