"""Ordinary inputs on which other libraries go wrong, as the estimators see them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.reference import neighbors as reference
from trivium import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

every_algorithm = pytest.mark.parametrize("algorithm", ["auto", "kd_tree", "brute"])


@every_algorithm
@pytest.mark.parametrize("metric", ["euclidean", "nan_euclidean"])
def test_far_from_the_origin(algorithm, metric):
    search = NearestNeighbors(algorithm=algorithm, metric=metric).fit(1.7e9 + np.array([[0], [3], [7], [12]]))
    assert_array_equal(search.kneighbors([[1.7e9 + 11]], 2), [[[1, 4]], [[3, 2]]])


def test_one_column_is_a_timestamp():
    X = np.random.default_rng(0).normal(size=(620, 16))
    X[:, 0] += 1.7e9
    expected = reference.nearest(reference.all_distances(X[20:], X[:20]), 5)
    assert_array_equal(NearestNeighbors().fit(X[20:]).kneighbors(X[:20]), expected)


def test_the_batch_does_not_matter():
    X = (1000 + np.random.default_rng(0).normal(size=(2200, 128))).astype(np.float32)
    search = NearestNeighbors().fit(X[1200:])
    assert_array_equal(search.kneighbors(X[:200]), [each[:200] for each in search.kneighbors(X[:1200])])


@every_algorithm
def test_ties_are_ordered_by_row(algorithm):
    X = np.random.default_rng(0).integers(0, 4, (400, 3))
    search, distances = NearestNeighbors(algorithm=algorithm).fit(X), reference.all_distances(X, X[:40])
    for k in (5, 10):
        assert_array_equal(search.kneighbors(X[:40], k), reference.nearest(distances, k))


@every_algorithm
def test_a_radius_search_finds_the_point_at_its_edge(algorithm):
    X = np.random.default_rng(0).normal(size=(400, 5))
    search = NearestNeighbors(algorithm=algorithm).fit(X[200:])
    distances, rows = search.kneighbors(X[:200], 1)
    assert_array_equal(np.stack(search.radius_neighbors(X[:200], distances[:, 0], return_distance=False)), rows)


@every_algorithm
@pytest.mark.parametrize(("unit", "p"), [(1e4, 100), (1e200, 2), (1e-200, 2), (1, 0.5)])
def test_extreme_powers_and_magnitudes(algorithm, unit, p):
    distances, rows = (
        NearestNeighbors(p=p, algorithm=algorithm).fit(unit * np.array([[3], [2], [1]])).kneighbors([[0]], 2)
    )
    assert_allclose(distances, [[unit, 2 * unit]], rtol=1e-15)
    assert rows.tolist() == [[2, 1]]


@every_algorithm
def test_leave_one_out_among_identical_rows(algorithm):
    model = KNeighborsClassifier(1, algorithm=algorithm).fit(np.ones((6, 2)), [0, 1, 1, 0, 0, 0])
    assert model.predict(None).tolist() == [1, 0, 0, 0, 0, 0]


def test_leave_one_out_keeps_the_nearest_in_a_graph_without_a_diagonal():
    graph = NearestNeighbors(n_neighbors=2).fit([[0], [1], [3], [7]]).kneighbors_graph(mode="distance")
    assert NearestNeighbors(metric="precomputed").fit(graph).kneighbors(None, 1)[1].ravel().tolist() == [1, 0, 1, 2]


@every_algorithm
@pytest.mark.parametrize("metric", ["minkowski", "canberra"])
def test_the_callers_arrays_may_change_after_fitting(algorithm, metric):
    rng = np.random.default_rng(0)
    X, y, weights, w, queries = rng.random((50, 2)), rng.random(50), rng.random(50), np.ones(2), rng.random((9, 2))
    model = KNeighborsRegressor(algorithm=algorithm, metric=metric, metric_params={"w": w}).fit(X, y, weights)
    before = model.predict(queries), model.predict(None)
    for array in (X, y, weights, w):
        array[...] = rng.random(array.shape)
    assert_array_equal(model.predict(queries), before[0])
    assert_array_equal(model.predict(None), before[1])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("options", [{}, {"algorithm": "kd_tree"}, {"algorithm": "brute"}, {"metric": "canberra"}])
@pytest.mark.parametrize("n_rows", [10, 5000])
def test_a_value_that_is_not_finite_is_named(options, bad, n_rows):
    good = np.random.default_rng(0).random((n_rows, 12))
    spoiled = good.copy()
    spoiled[7, 2] = bad
    search = NearestNeighbors(**options).fit(good)
    for call in (search.kneighbors, search.radius_neighbors, search.fit):
        with pytest.raises(ValueError, match="row 7, column 2"):
            call(spoiled)
    with pytest.raises(ValueError, match="row 7, column 2"):
        search.kneighbors(sparse.csr_array(spoiled))
    assert search.kneighbors(good[3:4], 1, return_distance=False) == 3  # the refused fit lost nothing


@every_algorithm
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_a_float64_query_keeps_its_digits_on_any_data(algorithm, dtype):
    search = NearestNeighbors(algorithm=algorithm).fit(np.array([[200], [202], [0]], dtype))
    assert search.kneighbors([[201 + 1e-9]], 3, return_distance=False).tolist() == [[1, 0, 2]]


def test_sizes_get_scikit_learns_errors():
    search = NearestNeighbors().fit(np.eye(3))
    with pytest.raises(ValueError, match="Found array with 0 sample"):
        search.kneighbors(np.empty((0, 3)), 1)
    with pytest.raises(ValueError, match="Expected n_neighbors <= n_samples_fit, but n_neighbors = 4"):
        search.kneighbors(np.eye(3), 4)
    with pytest.raises(ValueError, match="Expected n_neighbors < n_samples_fit, but n_neighbors = 3"):
        search.kneighbors(None, 3)


def test_one_nearest_neighbor_on_letter(public_data):
    table = np.loadtxt(public_data("letter-recognition.data"), str, delimiter=",")
    X, y = table[:, 1:].astype(float), table[:, 0]
    assert KNeighborsClassifier(1).fit(X[:16000], y[:16000]).score(X[16000:], y[16000:]) >= 0.955
