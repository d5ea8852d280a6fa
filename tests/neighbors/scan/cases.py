"""Metrics and kinds of data, and the comparison of an index with the reference."""

import math

import numpy as np

from tests.reference import neighbors as reference
from tests.reference.scan import cosine_distance, hamming_distance
from trivium._runtime.compile import frozen
from trivium.neighbors.metrics import COSINE, HAMMING, HAVERSINE, Metric

METRICS = ["cosine", "hamming", "0.002", "0.5", "1", "1.5", "2", "3", "100", "inf"]
METRICS += ["0.5 weighted", "1 weighted", "2 weighted", "3 weighted", "inf weighted", "2 wildly"]

SHAPES = {
    "normal": lambda random, size: random.normal(size=size),
    "ties": lambda random, size: random.integers(-1, 2, size).astype(float),
    "near ties": lambda random, size: random.integers(1, 3, size) * (1 + random.integers(4, size=size) * 2.0**-52),
    "duplicates": lambda random, size: random.normal(size=(20, size[1]))[random.integers(20, size=size[0])],
    "offset": lambda random, size: random.normal(size=size) + 1.7e9,
    "outliers": lambda random, size: random.standard_cauchy(size) ** 3,
    "unequal scales": lambda random, size: random.normal(size=size) * np.geomspace(1e-6, 1e6, size[1]),
    "huge": lambda random, size: random.uniform(-1, 1, size) * 1.7e308,
    "large": lambda random, size: random.normal(size=size) * 1e154,
    "small": lambda random, size: random.normal(size=size) * 1e-22,
    "subnormal": lambda random, size: random.integers(-9, 9, size) * 5e-324,
    "any magnitude": lambda random, size: random.normal(size=size) * 10 ** random.uniform(-300, 300, (size[0], 1)),
}


def metric_for(name, random, n_columns):
    if name in ("cosine", "hamming"):
        return Metric(COSINE if name == "cosine" else HAMMING)
    p, _, weighting = name.partition(" ")
    if not weighting:
        return Metric(p=float(p))
    weights = 10 ** random.uniform(*((-300, 300) if weighting == "wildly" else (-2, 2)), n_columns)
    weights[1::4] = 0
    return Metric(p=float(p), weights=frozen(weights))


def reference_distances(points, queries, metric):
    if metric.kind in (COSINE, HAMMING):
        return reference.all_distances(points, queries, cosine_distance if metric.kind == COSINE else hamming_distance)
    weights = metric.weights if len(metric.weights) else None
    straight = reference.all_distances(metric.embed(points), metric.embed(queries), p=metric.p, weights=weights)
    if metric.kind == HAVERSINE:
        return np.array([[2 * math.asin(min(1, chord / 2)) for chord in row] for row in straight.tolist()])
    return straight


def assert_exact(index, points, queries, metric, ks, form=np.asarray):
    """The k nearest; and the points within exactly the kth distance, and within the float just below it."""
    every = reference_distances(points, queries, metric)
    for k in ks:
        distances, rows = reference.nearest(every, k)
        found = index.nearest(form(queries), int(k), None)
        np.testing.assert_array_equal(found[1], rows)
        np.testing.assert_array_equal(found[0], distances)
        for radii in (distances[:, -1].copy(), np.nextafter(distances[:, -1], -1)):
            inside = index.within(form(queries), radii, None, with_distances=True)
            for ours, expected in zip(inside, reference.within(every, radii), strict=True):
                np.testing.assert_array_equal(ours, expected)
            bare = index.within(form(queries), radii, None, with_distances=False)
            assert (bare.offsets.tolist(), bare.indices.tolist()) == (inside.offsets.tolist(), inside.indices.tolist())
