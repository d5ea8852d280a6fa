"""Neighbours by measuring every pair and sorting."""

import math

import numpy as np


def lp_distance(x, query, p=2, weights=None, box=None):
    weights = [1.0] * len(x) if weights is None else [float(weight) for weight in weights]
    gaps = [abs(float(a) - float(b)) for a, b in zip(x, query, strict=True)]
    if box is not None:
        gaps = [min(gap, float(period) - gap) for gap, period in zip(gaps, box, strict=True)]
    terms = [(weight, gap) for weight, gap in zip(weights, gaps, strict=True) if weight > 0]
    largest = max((gap for _, gap in terms), default=0.0)
    if p == math.inf or largest in (0, math.inf):
        return largest

    def total(unit):
        result = 0.0
        for weight, gap in terms:
            result += weight * _power(gap / unit, p)
        return result

    unit = 1.0 if 2.0**-900 <= total(1.0) < math.inf else largest
    return unit * _power(total(unit), 1 / p, root=True)


def _power(base, exponent, root=False):
    try:
        if root:
            return math.sqrt(base) if exponent == 0.5 else base**exponent
        return base * base if exponent == 2 else base**exponent
    except OverflowError:
        return math.inf


def all_distances(points, queries, distance=lp_distance, **options):
    rows = [[distance(x, query, **options) for x in points.tolist()] for query in queries.tolist()]
    return np.array(rows, np.float64).reshape(len(queries), len(points))


def nearest(distances, k):
    rows = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, rows, axis=1), rows


def within(distances, radii):
    """Offsets, rows and distances."""
    inside = distances <= np.reshape(radii, (-1, 1))
    return np.r_[0, inside.sum(axis=1).cumsum()], inside.nonzero()[1], distances[inside]
