"""From a query to eight boxes or a whole leaf at once, roughly; and to one point, exactly.

A *key* is the upper half of a float64 total. Keys are in the order of their totals, and twice
as many of them fit in a register. Equal keys say nothing, so only a larger key discards.

A set of lanes is an integer with a bit for each. `lowest_bit(x)` is its first member, and `x & x - 1` the rest.
"""

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime import lanes
from trivium._runtime.compile import helper
from trivium._runtime.compress import store_chosen
from trivium._runtime.hints import keep_rolled, signed
from trivium._runtime.lanes import Lanes
from trivium.neighbors.distances import SMALLEST_SOUND_SUM, spatial_distance
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.gauge import Gauge, add_gaps, ceiling_of, exact_distance, floor_for, limit_for, shorter_way
from trivium.neighbors.tree.layout import FAN, FEW_COLUMNS, LEAF, Int32s, Tree

LAST_KEY = np.int32(2**31 - 1)
#: A bit for each point of a leaf.
ALL = 2**LEAF - 1
_HALF = LEAF // 2
_MOST_TAKEN_SINGLY = 4
#: With more columns than this, the processor no longer fetches them ahead by itself.
_MOST_STREAMS = 16


@helper
def keys_of(totals: Lanes) -> Lanes:
    return lanes.convert(lanes.reinterpret(totals, np.int64) >> 32, np.int32)


@helper
def key_of(total: float) -> int:
    return lanes.lane(keys_of(lanes.splat(total, 1)), 0)


@helper
def total_above(key: int) -> float:
    """A total above all that have this key."""
    following = min(signed(key) + 1, key_of(np.inf))
    return lanes.lane(lanes.reinterpret(lanes.splat(following << 32, 1), np.float64), 0)


@helper
def last_rival(gauge: Gauge | None, key: int) -> int:
    """A point with a key above the result is farther than one with this key."""
    if gauge is None:  # one step of a key is far more than rounding, or than underflow above this floor
        return min(max(signed(key), key_of(SMALLEST_SOUND_SUM * 2.0**30)) + 1, key_of(np.inf))
    return key_of(limit_for(gauge, ceiling_of(gauge, total_above(key))))


@helper
def box_sides(tree: Tree, node: int, column: int) -> tuple[Lanes, Lanes]:
    at = (node * len(tree.columns) + column) * 2 * FAN
    low, high = lanes.load(tree.boxes, at, FAN), lanes.load(tree.boxes, at + FAN, FAN)
    return lanes.convert(low, np.float64), lanes.convert(high, np.float64)


@helper
def box_gaps(tree: Tree, node: int, column: int, coordinate: float) -> tuple[Lanes, Lanes]:
    """From a coordinate to the nearest and the farthest side of each child's box, on one axis."""
    low, high = box_sides(tree, node, column)
    nearest = lanes.minimum(lanes.maximum(coordinate, low), high) - coordinate
    return nearest, lanes.maximum(high - coordinate, coordinate - low)


@helper
def box_totals(tree: Tree, gauge: Gauge | None, query: Doubles, node: int) -> Lanes:
    """For each child, a total that none of its points is below; NaN if it has none."""
    side, _ = box_sides(tree, node, 0)
    totals = side - side  # zero or NaN, even if no column counts
    for column in range(len(query)):
        keep_rolled()
        nearest, farthest = box_gaps(tree, node, column, query[column])
        totals = add_gaps(gauge, totals, shorter_way(gauge, nearest, farthest, column), column)
    return totals


@helper
def _add_column(gauge: Gauge | None, totals: Lanes, coordinates: Lanes, query: Doubles, column: int) -> Lanes:
    gaps = lanes.convert(coordinates, np.float64) - query[column]
    return add_gaps(gauge, totals, shorter_way(gauge, gaps, gaps, column), column)


@helper
def leaf_keys(tree: Tree, gauge: Gauge | None, query: Doubles, start: int, count: int) -> Lanes:
    """The keys of the LEAF slots from `start` on; LAST_KEY after the first `count`."""
    front = back = lanes.splat(0.0, _HALF)
    for column in range(len(query)):
        at = column * tree.columns.shape[1] + start
        if len(query) > _MOST_STREAMS:
            for ahead in (0, 8, 16, 24):
                lanes.prefetch(tree.columns, at + _MOST_STREAMS * tree.columns.shape[1] + ahead)
        front = _add_column(gauge, front, lanes.load(tree.columns, at, _HALF), query, column)
        keep_rolled()  # between the halves, or all the loads come first and the registers run out
        back = _add_column(gauge, back, lanes.load(tree.columns, at + _HALF, _HALF), query, column)
    return lanes.select(lanes.lane_numbers(np.int32, LEAF) < count, keys_of(lanes.join(front, back)), LAST_KEY)


@helper
def store_slots(slots: Int32s, at: int, start: int, chosen: int) -> int:
    """Append a leaf's chosen slots."""
    return store_chosen(slots, at, lanes.lane_numbers(np.int32, LEAF) + start, chosen)


@helper
def total_to(tree: Tree, gauge: Gauge | None, query: Doubles, slot: int) -> float:
    total = lanes.splat(0.0, 1)
    for column in range(len(query)):
        keep_rolled()
        coordinate = lanes.load(tree.columns, column * tree.columns.shape[1] + slot, 1)
        total = _add_column(gauge, total, coordinate, query, column)
    return lanes.lane(total, 0)


@helper
def keys_among(tree: Tree, gauge: Gauge | None, query: Doubles, start: int, count: int, among: int) -> Lanes:
    """As `leaf_keys`, but a point with no bit in `among` may get LAST_KEY, which spares fetching it."""
    if len(query) <= FEW_COLUMNS or lanes.count_bits(among) > _MOST_TAKEN_SINGLY:
        return leaf_keys(tree, gauge, query, start, count)
    keys = lanes.splat(LAST_KEY, LEAF)
    while among:
        lane, among = lanes.lowest_bit(among), among & among - 1
        key = key_of(total_to(tree, gauge, query, start + lane))
        keys = lanes.select(lanes.lane_numbers(np.int32, LEAF) == lane, key, keys)
    return keys


@helper
def distance_to(tree: Tree, metric: Metric, gauge: Gauge | None, query: Doubles, slot: int) -> float:
    distance = exact_distance(gauge, total_to(tree, gauge, query, slot))
    if distance >= 0:
        return distance
    for column in range(len(query)):  # a query that is one of the points is common, and has a total of zero
        keep_rolled()
        if tree.columns[column, slot] != query[column]:
            return spatial_distance(metric, tree.columns.reshape(-1), signed(slot), tree.columns.shape[1], query)
    return 0.0


@helper
def points_inside(
    tree: Tree, metric: Metric, gauge: Gauge | None, query: Doubles, start: int, keys: Lanes, radius: float
) -> int:
    """A bit for each of a leaf's points that is at or inside the radius. Only those near the edge are measured."""
    reach = max(radius, 0.0)
    inside = ~lanes.bits(keys > key_of(limit_for(gauge, reach))) & ALL
    doubtful = inside & ~lanes.bits(keys < key_of(floor_for(gauge, reach)))
    while doubtful:
        lane, doubtful = lanes.lowest_bit(doubtful), doubtful & doubtful - 1
        inside ^= signed(distance_to(tree, metric, gauge, query, start + lane) > radius) << lane
    return inside
