import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.neighbors import VALID_METRICS

from tests.reference import neighbors as reference
from trivium import KNeighborsClassifier, KNeighborsTransformer, NearestNeighbors
from trivium.neighbors import pairwise, quadratic, search
from trivium.neighbors.metric_names import BOOLEAN_METRICS, METRIC

RNG = np.random.default_rng(0)
X, QUERIES, W = RNG.random((60, 4)), RNG.random((9, 4)), np.array([1, 0, 2, 0.5])


def assert_measures(model, queries, distances):
    found, rows = model.kneighbors(queries, 6)
    assert_allclose(found, np.sort(distances)[:, :6], atol=1e-12)
    assert_allclose(found, np.take_along_axis(distances, rows, axis=1), atol=1e-12)
    for near, ball in zip(rows, model.radius_neighbors(queries, found[:, -1], sort_results=True)[1], strict=True):
        assert_array_equal(ball[:6], near)


def test_every_name_that_scikit_learn_takes_is_taken():
    assert [name for names in VALID_METRICS.values() for name in names if not METRIC.allows(name)] == []


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        *((name, {}) for name in ["cityblock", "chebyshev", "cosine", "sqeuclidean", "correlation", "braycurtis"]),
        ("minkowski", {"p": 3, "w": W}),
        ("chebyshev", {"w": W}),
        ("cosine", {"w": W}),
        ("seuclidean", {"V": W + 1}),
        ("mahalanobis", {"VI": np.linalg.inv(np.cov(X.T))}),
        ("mahalanobis", {"VI": np.diag(W)}),
        ("mahalanobis", {"VI": np.ones((4, 4)) + 1e-13 * np.eye(4)}),
    ],
)
def test_metrics_equal_scipys(metric, params):
    model = NearestNeighbors(metric=metric, p=None, metric_params=params).fit(X)
    assert_measures(model, QUERIES, cdist(QUERIES, X, metric, **params))


@pytest.mark.parametrize("metric", [*BOOLEAN_METRICS, "hamming"])
def test_boolean_metrics(metric):
    bits = np.random.default_rng(1).random((70, 30)) < 0.5
    theirs = cdist(bits, bits, metric) if metric == "yule" else DistanceMetric.get_metric(metric).pairwise(bits)
    assert_measures(NearestNeighbors(metric=metric).fit(bits[9:]), bits[:9], theirs[:9, 9:])


def test_haversine():
    distances = pairwise_distances(QUERIES[:, :2], X[:, :2], "haversine")
    assert_measures(NearestNeighbors(metric="haversine").fit(X[:, :2]), QUERIES[:, :2], distances)


def test_missing_values():
    holed = np.where(np.random.default_rng(2).random(X.shape) < 0.2, np.nan, X)
    model = NearestNeighbors(metric="nan_euclidean").fit(holed[9:])
    assert_measures(model, holed[:9], pairwise_distances(holed[:9], holed[9:], "nan_euclidean"))
    disjoint = NearestNeighbors(metric="nan_euclidean").fit([[np.nan, 1], [3, 1]]).kneighbors([[1, np.nan]], 2)
    assert_array_equal(disjoint, [[[8**0.5, np.inf]], [[1, 0]]])


def scaled_l1(a, b, scale):
    return scale * abs(a - b).sum()


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        (scaled_l1, {"scale": 2}),
        ("pyfunc", {"func": scaled_l1, "scale": 2}),
        (DistanceMetric.get_metric("minkowski", p=1, w=np.full(4, 2.0)), None),
    ],
)
def test_functions_and_metric_objects(metric, params):
    model = NearestNeighbors(metric=metric, metric_params=params).fit(X)
    assert_measures(model, QUERIES, 2 * cdist(QUERIES, X, "cityblock"))


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
@pytest.mark.parametrize("gap", [0, 1e9, 1e15])
def test_mahalanobis_is_exact_where_whitening_rounds(algorithm, gap):
    grid = np.random.default_rng(4).integers(0, 6, (300, 2)) + gap * (np.arange(300) % 2)[:, None]
    VI = np.array([[2.0, 1], [1, 3]])
    model = NearestNeighbors(metric="mahalanobis", metric_params={"VI": VI}, algorithm=algorithm).fit(grid)
    distances = cdist(grid, grid, "mahalanobis", VI=VI)
    assert_array_equal(model.kneighbors(grid, 20), reference.nearest(distances, 20))
    assert_array_equal(model.radius_neighbors_graph(grid, 7**0.5).toarray(), distances <= 7**0.5)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_squares_that_leave_the_range_of_floats_tie(unit):
    search = NearestNeighbors(metric="sqeuclidean").fit(np.array([[4], [3], [2], [1]]) * unit)
    assert_array_equal(search.kneighbors([[0]], 2), [[[unit * unit] * 2], [[0, 1]]])


@pytest.mark.parametrize("metric", ["canberra", "sqeuclidean"])
def test_blocks_keep_ties_in_row_order(metric, monkeypatch):
    monkeypatch.setattr(quadratic, "_CANDIDATES_AT_ONCE", 1000)
    monkeypatch.setattr(pairwise, "_PAIRS_AT_ONCE", 1000)
    grid = np.random.default_rng(3).integers(0, 3, (400, 2))
    model, distances = NearestNeighbors(metric=metric).fit(grid), cdist(grid, grid, metric)
    assert_array_equal(model.kneighbors(grid, 70), reference.nearest(distances, 70))
    radii = np.arange(400) % 3
    assert_array_equal(model.radius_neighbors_graph(grid, radii).toarray(), distances <= radii[:, None])


@pytest.mark.parametrize("sample_weight", [None, np.arange(60) % 3])
def test_given_distances_and_graphs_predict_as_coordinates_do(sample_weight):
    points, y = np.r_[X[:50], X[:10]], np.arange(60) % 4  # the copies put explicit zeros in the graph
    direct = KNeighborsClassifier(weights="distance").fit(points, y, sample_weight)
    for distances in (lambda rows: cdist(rows, points), KNeighborsTransformer(n_neighbors=25).fit(points).transform):
        model = KNeighborsClassifier(weights="distance", metric="precomputed").fit(distances(points), y, sample_weight)
        assert_allclose(model.predict_proba(distances(QUERIES)), direct.predict_proba(QUERIES))
        assert_allclose(model.predict_proba(None), direct.predict_proba(None))


def test_bad_given_distances_are_refused():
    model = NearestNeighbors(metric="precomputed")
    with pytest.raises(ValueError, match="must be square"):
        model.fit(X)
    with pytest.raises(ValueError, match="Negative values"):
        model.fit(-np.eye(3))
    with pytest.raises(TypeError, match="explicit zeros"):
        model.fit(sparse.eye_array(3))
    with pytest.raises(ValueError, match="some samples have only 1 neighbors"):
        model.fit(sparse.eye_array(3, format="csr")).kneighbors(None, 1)
    with pytest.raises(ValueError, match="expecting 3 features"):
        model.kneighbors(X, 1)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_and_dense_mix_freely(metric, monkeypatch):
    monkeypatch.setattr(search, "_CELLS_MADE_DENSE", 10)
    points, queries = X * (X > 0.3), QUERIES * (QUERIES > 0.3)
    dense = NearestNeighbors(metric=metric, radius=0.4).fit(points)
    for fitted in (points, sparse.csc_matrix(points)):
        model = NearestNeighbors(metric=metric, radius=0.4).fit(fitted)
        assert_array_equal(model.kneighbors(), dense.kneighbors())
        for asked in (queries, sparse.coo_array(queries)):
            assert_array_equal(model.kneighbors(asked), dense.kneighbors(queries))
            assert (model.radius_neighbors_graph(asked) != dense.radius_neighbors_graph(queries)).nnz == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "euclidian"}, "'metric' parameter"),
        ({"p": 0}, "'p' parameter"),
        ({"p": None}, "'p' parameter"),
        ({"metric_params": {"weights": W}}, "has 'weights'"),
        ({"metric_params": {"w": W[:3]}}, "each of the 4 features"),
        ({"metric_params": {"w": -W}}, "negative"),
        ({"metric": "seuclidean"}, "'V' parameter is required"),
        ({"metric": "seuclidean", "metric_params": {"V": W}}, "zero for column 1"),
        ({"metric": "mahalanobis", "metric_params": {"VI": np.eye(3)}}, "must have shape"),
        ({"metric": "mahalanobis", "metric_params": {"VI": np.eye(4) * np.nan}}, "NaN"),
        ({"metric": "mahalanobis", "metric_params": {"V": np.diag([1, 1, 1, -1])}}, "negative squared"),
        ({"metric": "haversine"}, "2 dimensions"),
    ],
)
def test_bad_metrics_are_refused_when_fitting(options, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors(**options).fit(X)


@pytest.mark.parametrize("metric", ["canberra", "haversine"])
def test_metrics_that_need_dense_rows_say_so(metric):
    with pytest.raises(ValueError, match="not valid for sparse input"):
        NearestNeighbors(metric=metric).fit(sparse.csr_array(X[:, :2]))


def test_the_effective_metric_is_scikit_learns():
    assert NearestNeighbors(p=1).fit(X).effective_metric_ == "manhattan"
    with pytest.warns(SyntaxWarning, match="p is found in metric_params"):
        model = NearestNeighbors(metric_params={"p": 3}).fit(X)
    assert (model.effective_metric_, model.effective_metric_params_) == ("minkowski", {"p": 3, "w": None})
