"""The tree gives, bit for bit, what measuring every pair gives."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics.pairwise import haversine_distances

from tests.reference import neighbors as reference
from trivium._inputs.arrays import kernel_floats
from trivium._runtime.compile import frozen
from trivium.neighbors.metrics import EUCLIDEAN, HAVERSINE, Metric
from trivium.neighbors.tree.between import count_pairs
from trivium.neighbors.tree.forest import Forest
from trivium.neighbors.tree.index import TreeIndex, embedded_queries
from trivium.neighbors.tree.layout import COUNT
from trivium.neighbors.tree.ordering import plan_for

SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "grid": lambda rng, size: rng.integers(0, 4, size) * 1.0,
    "tenths": lambda rng, size: rng.integers(0, 9, size) / 10,
    "mostly one point": lambda rng, size: rng.normal(size=size) * (rng.random((size[0], 1)) < 0.2),
    "far from the origin": lambda rng, size: 1.7e9 + rng.integers(0, 50, size) * 64.0,
    "heavy tails": lambda rng, size: rng.lognormal(0, 8, size) * rng.choice([-1, 1], size),
    "unequal columns": lambda rng, size: rng.normal(size=size) * 1000.0 ** np.arange(size[1]),
}


@st.composite
def clouds(draw, dtype=np.float64):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape, n_columns = SHAPES[draw(st.sampled_from(list(SHAPES)))], draw(st.integers(1, 5))
    points = shape(rng, (draw(st.sampled_from([1, 2, 31, 33, 90, 400])), n_columns)).astype(dtype)
    queries = np.vstack([points[:3], shape(rng, (5, n_columns)), shape(rng, (2, n_columns)) + 30])
    return rng, kernel_floats(points), kernel_floats(queries)


def assert_same_as_reference(index, queries, distances, rng):
    # Many queries are put in order and start at their own leaf; a few start at the top.
    repeats, n_jobs = rng.choice([1, 120]), rng.choice([1, 2])
    queries, distances = kernel_floats(np.tile(queries, (repeats, 1))), np.tile(distances, (repeats, 1))
    n_points = distances.shape[1]
    for k in {1, min(7, n_points), rng.integers(1, n_points + 1)}:
        np.testing.assert_equal(index.nearest(queries, k, n_jobs), reference.nearest(distances, k))
    radii = distances[np.arange(len(queries)), rng.integers(0, n_points, len(queries))]  # a point on each edge
    found = index.within(queries, radii, n_jobs, with_distances=True)
    np.testing.assert_equal(tuple(found), reference.within(distances, radii))


def assert_same_counts(index, queries, distances, rng):
    edges = np.sort(rng.choice(distances.ravel(), rng.choice([1, 3, 60])))
    asking = Forest(embedded_queries(queries, index._metric))
    shells = count_pairs(asking, index._forest, index._metric, frozen(edges), None)
    assert shells.cumsum().tolist() == [(distances <= edge).sum() for edge in edges]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@settings(max_examples=80)
@given(data=st.data(), leaf_size=st.sampled_from([1, 5, 32]))
def test_euclidean(dtype, data, leaf_size):
    rng, points, queries = data.draw(clouds(dtype))
    index = TreeIndex(points, EUCLIDEAN, leaf_size)
    assert_same_as_reference(index, queries, reference.all_distances(points, queries), rng)
    np.testing.assert_array_equal(index.points(), points, strict=True)


@settings(max_examples=150)
@given(
    clouds(),
    st.sampled_from([0.5, 1, 1.2, 1.7, 2, 3, 100, math.inf]),
    st.sampled_from(["plain", "weights", "box", "huge", "tiny"]),
    st.sampled_from([2, 32]),
)
def test_every_lp(cloud, p, variant, leaf_size):
    rng, points, queries = cloud
    options = {}
    if variant == "weights" and p >= 1:
        options["weights"] = frozen(rng.choice([0, 0.3, 1, 7], points.shape[1]))
    elif variant == "box":
        options["box"] = frozen(rng.choice([0.7, 3, math.inf], points.shape[1]))
    elif variant in ("huge", "tiny"):
        points, queries = (kernel_floats(x * (1e200 if variant == "huge" else 1e-200)) for x in (points, queries))
    metric = Metric(p=float(p), **options)
    distances = reference.all_distances(metric.embed(points), metric.embed(queries), p=p, **options)
    index = TreeIndex(points, metric, leaf_size)
    assert_same_as_reference(index, queries, distances, rng)
    assert_same_counts(index, queries, distances, rng)


def test_sums_that_overflow_or_underflow_among_ordinary_ones():
    points = kernel_floats(np.array([[3e-200], [1.0], [1e-200], [2e-200], [0.0]]))
    queries = kernel_floats(np.array([[0.0], [1e200], [-1.7e308]]))
    distances = reference.all_distances(points, queries)
    assert_same_as_reference(TreeIndex(points, EUCLIDEAN, 1), queries, distances, np.random.default_rng(0))


def test_distinct_sums_with_one_root_are_a_tie():
    points = kernel_floats(np.array([[1, 2.0**-26], [1, 0]]))
    distances, rows = TreeIndex(points, EUCLIDEAN).nearest(kernel_floats(np.zeros((1, 2))), 1, 1)
    assert (distances.item(), rows.item()) == (1, 0)


def test_more_neighbours_than_one_sorted_run():
    rng = np.random.default_rng(0)
    points = kernel_floats(rng.integers(0, 30, (40_000, 2)) * 1.0)
    distances = np.sqrt(((points[:3, None] - points) ** 2).sum(axis=2))
    index = TreeIndex(points, EUCLIDEAN)
    for k in (300, 5000, 40_000):
        np.testing.assert_equal(index.nearest(points[:3], k, 1), reference.nearest(distances, k))
    radii = np.array([50.0, 0, 9])
    np.testing.assert_equal(
        tuple(index.within(points[:3], radii, 1, with_distances=True)), reference.within(distances, radii)
    )


def test_haversine_across_the_date_line_and_the_poles():
    rng = np.random.default_rng(0)
    places = np.column_stack([np.arcsin(rng.uniform(-1, 1, 2000)), rng.uniform(-np.pi, np.pi, 2000)])
    queries = np.radians([[0, 180], [0, -179.9], [90, 0], [-90, 77], [89.5, -120]])
    index = TreeIndex(kernel_floats(places), Metric(HAVERSINE))
    expected_distances, expected_rows = reference.nearest(haversine_distances(queries, places), 8)
    distances, rows = index.nearest(kernel_floats(queries), 8, 1)
    np.testing.assert_array_equal(rows, expected_rows)
    np.testing.assert_allclose(distances, expected_distances, rtol=1e-12)
    found = index.within(kernel_floats(queries), distances[:, -1], 1, with_distances=False)
    np.testing.assert_array_equal(found.indices, np.sort(rows).ravel())
    assert len(index.within(kernel_floats(queries), np.full(5, 4.0), 1, with_distances=False).indices) == 5 * 2000
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(index)).points(), places)


@pytest.mark.parametrize("share_of_copies", [0.95, 1])
def test_copies_of_a_point_cost_no_more_work_than_distinct_points(share_of_copies):
    rng = np.random.default_rng(0)
    distinct = kernel_floats(rng.random((50_000, 3)))
    copies = kernel_floats(np.where(rng.random((50_000, 1)) < share_of_copies, 0.5, distinct))
    work = [TreeIndex(points, EUCLIDEAN).points_measured(points[:1000], 10) for points in (copies, distinct)]
    assert work[0] <= work[1] < 500


@pytest.mark.parametrize("n_columns", [3, 13])
def test_copies_are_set_apart_in_a_few_cuts(n_columns):
    """Each cut passes over all the copies, so shedding the other points one at a time would take quadratic time."""
    points = np.zeros((50_000, n_columns))
    points[:300, 1] = (-2.0) ** -np.arange(300)
    index = TreeIndex(kernel_floats(points), EUCLIDEAN)
    counts = index._forest.trees[0].tree.children[:, COUNT]
    assert np.count_nonzero(counts >= 49_700) <= 3
    assert index.nearest(points[-1:], 2, 1)[1].tolist() == [[300, 301]]


@pytest.mark.parametrize("n_columns", [3, 13])
@pytest.mark.parametrize("shape", ["normal", "grid", "mostly one point"])
def test_threads_build_the_same_tree(shape, n_columns):
    points = kernel_floats(SHAPES[shape](np.random.default_rng(0), (200_001, n_columns)))
    one, several = (Forest(points, n_jobs=n_jobs) for n_jobs in (1, 5))
    for ours, expected in zip(several.trees[0].tree, one.trees[0].tree, strict=True):
        np.testing.assert_array_equal(ours, expected)
    np.testing.assert_array_equal(several.by_row(), points)
    queries = kernel_floats(points[::1000] + 0.01)
    homes = [plan_for(forest.trees[0].cuts, queries, 1) for forest in (one, several)]
    np.testing.assert_array_equal(*homes)


@pytest.mark.parametrize("widest", [1.5, 7])
def test_float32_places_come_back_bit_for_bit(widest):
    rng = np.random.default_rng(0)
    places = rng.uniform(-widest, widest, (20_000, 2)) * 10.0 ** rng.choice([0, 0, -3, -42], (20_000, 2))
    places = kernel_floats(np.vstack([places, np.radians([[90, 10], [-90, 0], [5, 180], [5, -180]])]).astype("f4"))
    np.testing.assert_array_equal(TreeIndex(places, Metric(HAVERSINE)).points(), places, strict=True)


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from(list(SHAPES)), st.sampled_from([13, 21]), st.sampled_from([1, 33, 150]))
def test_many_columns(seed, shape, n_columns, n_points):
    rng = np.random.default_rng(seed)
    points, queries = (kernel_floats(SHAPES[shape](rng, (size, n_columns))) for size in (n_points, 3))
    index = TreeIndex(points, EUCLIDEAN)
    assert_same_as_reference(index, queries, reference.all_distances(points, queries), rng)
    np.testing.assert_array_equal(index.points(), points)


@pytest.mark.parametrize("n_columns", [2, 13])
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_values_that_are_not_finite_are_named(n_columns, bad):
    points = np.random.default_rng(0).random((300, n_columns))
    points[7::2, 1] = bad
    with pytest.raises(ValueError, match="row 7, column 1"):
        TreeIndex(kernel_floats(points), EUCLIDEAN)
