"""The one float64 definition of the cosine and Hamming distances, and the choice among all definitions.

As in `neighbors/distances.py`, sums run over the columns in order and nothing is fused. A column
that is zero in both vectors changes no sum, so sparse and dense input give the same bits.
"""

import math

import numpy as np

from trivium._inputs.arrays import Doubles, Floats
from trivium._runtime.compile import helper
from trivium.neighbors.distances import SMALLEST_SOUND_SUM, spatial_distance
from trivium.neighbors.metrics import COSINE, HAMMING, Metric

#: Unit vectors with a squared chord up to this have a cosine above ½, however it is rounded. Zero vectors aside.
SURELY_ACUTE = 0.99


@helper
def _sum_of_squares(vector: Floats, lift: float) -> float:
    total = 0.0
    for value in vector:
        total += (value * lift) * (value * lift)
    return total


@helper(inline=False)
def lift_and_length(vector: Floats) -> tuple[float, float]:
    """The unit vector is `vector * lift / length`. The lift is a power of two that keeps the squares in range.

    A zero vector has a lift of zero, and so stays zero.
    """
    total = _sum_of_squares(vector, 1.0)
    if SMALLEST_SOUND_SUM <= total < math.inf:
        return 1.0, math.sqrt(total)
    lift = 2.0**-600 if total == math.inf else 2.0**600
    total = _sum_of_squares(vector, lift)
    return (lift, math.sqrt(total)) if total else (0.0, 1.0)


@helper
def make_unit(vector: Floats, unit: Doubles, lift: float, length: float) -> None:
    for column in range(len(vector)):
        unit[column] = vector[column] * lift / length


@helper
def cosine_distance(point: Floats, lift: float, length: float, unit_query: Doubles) -> float:
    """1 − u·v for the unit vectors, so a zero vector is at 1 from everything.

    At small angles that difference cancels, and its equal |u − v|² / 2 is taken instead.
    """
    cosine = squared_chord = 0.0
    for column in range(len(unit_query)):
        u, v = point[column] * lift / length, unit_query[column]
        cosine += u * v
        squared_chord += (u - v) * (u - v)
    return from_angle(cosine, squared_chord)


@helper
def from_angle(cosine: float, squared_chord: float) -> float:
    return squared_chord / 2 if cosine > 0.5 else min(1 - cosine, 2.0)


@helper
def hamming_distance(point: Floats, query: Doubles, n_columns: int) -> float:
    """The share of the columns that differ."""
    differing = 0
    for column in range(len(query)):
        differing += np.float64(point[column]) != query[column]
    return differing / n_columns


@helper
def distance(metric: Metric, point: Floats, query: Doubles, lengths: Doubles, row: int, n_columns: int) -> float:
    """Any metric's distance. For cosine, `query` is a unit vector and `lengths[row]` the point's lift and length."""
    if metric.kind == COSINE:
        return cosine_distance(point, lengths[row, 0], lengths[row, 1], query)
    if metric.kind == HAMMING:
        return hamming_distance(point, query, n_columns)
    return spatial_distance(metric, point, 0, 1, query)
