import math
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from tests.neighbors.scan.cases import METRICS, SHAPES, assert_exact, metric_for
from trivium.neighbors.metrics import COSINE, EUCLIDEAN, HAVERSINE, LP, Metric
from trivium.neighbors.scan import sparse as module
from trivium.neighbors.scan.index import ScanIndex
from trivium.neighbors.scan.sparse import SparseIndex


@pytest.fixture(autouse=True)
def always_filtering(monkeypatch):
    monkeypatch.setattr(SparseIndex, "_is_filtering_dearer", lambda *_, **__: False)


@pytest.fixture
def unknown(monkeypatch):
    """The numbers of distances that the filter left to be measured."""
    counts, measure = [], SparseIndex._measure
    monkeypatch.setattr(SparseIndex, "_measure", lambda *all: (counts.append(np.isnan(all[-1]).sum()), measure(*all)))
    return counts


def documents(n_rows, n_columns, dtype=np.float64, seed=0):
    return sparse.random_array((n_rows, n_columns), density=6 / n_columns, format="csr", dtype=dtype, rng=seed)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", METRICS)
def test_every_metric_on_every_shape_of_data(name, shape):
    random = np.random.default_rng(0)
    data = SHAPES[shape](random, (100, 6)) * (random.random((100, 6)) < 0.4)
    data[[0, 50]] = 0
    metric = metric_for(name, random, 6)
    index = SparseIndex(sparse.csr_array(data[5:]), metric)
    assert_exact(index, data[5:], data[:5], metric, ks=[1, 20, 95], form=sparse.csr_array)


@pytest.mark.parametrize("name", ["cosine", "hamming", "1", "2", "3 weighted", "inf"])
def test_sparse_equals_dense(name):
    points, queries = documents(3000, 60, np.float32), documents(40, 60, seed=1)
    points.data[::7] = 0  # stored zeros
    metric = metric_for(name, np.random.default_rng(0), 60)
    index, dense = SparseIndex(points, metric), ScanIndex(points.toarray(), metric)
    expected = dense.nearest(queries.toarray(), 7, None)
    np.testing.assert_array_equal(index.nearest(queries, 7, None), expected)
    np.testing.assert_array_equal(index.nearest(queries.toarray(), 7, None), expected)
    radii = expected[0][:, -1] * np.tile([1, math.inf], 20)
    found = (each.within(queries, radii, None, with_distances=True) for each in (index, dense))
    for ours, theirs in zip(*found, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", ["cosine", "1", "2", "3"])
def test_long_rows_of_unequal_length_equal_dense(name):
    random = np.random.default_rng(0)
    data = (random.normal(size=(70, 900)) * (random.random((70, 900)) < random.random((70, 1)) ** 3)).astype(np.float32)
    metric = metric_for(name, random, 900)
    found = SparseIndex(sparse.csr_array(data[3:]), metric).nearest(sparse.csr_array(data[:5]), 67, None)
    np.testing.assert_array_equal(found, ScanIndex(data[3:], metric).nearest(data[:5], 67, None))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cosine_from_overlaps_on_both_sides_of_a_half(dtype):
    random = np.random.default_rng(0)
    data = (random.normal(0.5, 1, (300, 12)) * (random.random((300, 12)) < 0.4)).astype(dtype)
    index = SparseIndex(sparse.csr_array(data[9:]), Metric(COSINE))
    assert_exact(index, data[9:], data[:9], Metric(COSINE), ks=[30, 291], form=sparse.csr_array)


@pytest.mark.parametrize("p", [1.0, 2.0])
@pytest.mark.parametrize(("offset", "fraction", "is_measured"), [(0, 0, False), (2**27, 0, True), (0, 0.1, True)])
def test_small_counts_need_no_measuring(p, offset, fraction, is_measured, unknown):
    counts = np.random.default_rng(0).integers(-1, 2, (200, 12)) * 3.0 + offset
    counts[0, 0] += fraction
    index = SparseIndex(sparse.csr_array(counts[9:]), Metric(LP, p))
    assert_exact(index, counts[9:], counts[:9], Metric(LP, p), ks=[1, 150], form=sparse.csr_array)
    assert any(unknown) == is_measured


def test_points_well_inside_a_radius_are_not_measured_unless_distances_are_wanted(unknown):
    points = documents(500, 40)
    found = SparseIndex(points, EUCLIDEAN).within(points[:9], np.full(9, 2.0), None, with_distances=False)
    assert len(found.indices) > 1000
    assert sum(unknown) == 0


def test_a_billion_columns_cost_nothing():
    points, queries = documents(50, 400), documents(9, 400, seed=1)

    def spread(matrix):
        return sparse.csr_array((matrix.data, matrix.indices * 2**21, matrix.indptr), (matrix.shape[0], 2**30))

    found = SparseIndex(spread(points), EUCLIDEAN).nearest(spread(queries), 3, None)
    np.testing.assert_array_equal(found, ScanIndex(points.toarray(), EUCLIDEAN).nearest(queries, 3, None))


def test_no_stored_values():
    nothing = sparse.csr_array((3, 4))
    distances, rows = SparseIndex(nothing, Metric(COSINE)).nearest(nothing[:1], 2, None)
    assert (distances.tolist(), rows.tolist()) == ([[1, 1]], [[0, 1]])


@pytest.mark.parametrize("metric", [EUCLIDEAN, Metric(COSINE)])
def test_duplicates_and_empty_queries_are_not_measured_against_everything(metric, monkeypatch):
    sizes, measure = [], module.measure
    monkeypatch.setattr(module, "measure", lambda *arguments: (sizes.append(len(arguments[-1])), measure(*arguments)))
    distinct = documents(2000, 500)
    points = sparse.vstack([distinct, distinct[np.zeros(3000, int)]], format="csr")
    queries = sparse.vstack([distinct[:1] * 1.1, sparse.csr_array((1, 500))], format="csr")
    _, rows = SparseIndex(points, metric).nearest(queries, 3, None)
    assert rows[0].tolist() == [0, 2000, 2001]
    assert sum(sizes) < 20


def test_it_owns_its_points_and_pickles():
    points = documents(30, 20)
    index, original = SparseIndex(points, EUCLIDEAN), points.toarray()
    points.data[:] = 0
    for each in (index, pickle.loads(pickle.dumps(index))):
        np.testing.assert_array_equal(each.points().toarray(), original)
        assert_exact(each, original, original[:3], EUCLIDEAN, ks=[2])


def test_bad_input_is_named():
    good, bad = sparse.csr_array(np.eye(3)), sparse.csr_array(np.diag([1, math.nan, 1]))
    with pytest.raises(ValueError, match="NaN at row 1, column 1"):
        SparseIndex(bad, EUCLIDEAN)
    with pytest.raises(ValueError, match="NaN at row 1, column 1"):
        SparseIndex(good, EUCLIDEAN).nearest(bad, 1, None)
    with pytest.raises(ValueError, match="dense"):
        SparseIndex(good[:, :2], Metric(HAVERSINE))


@pytest.mark.parametrize("kind", [LP, COSINE])
@pytest.mark.parametrize("n_columns", [20, 20_000, 2**31 - 1])
def test_rows_of_one_value_keep_within_the_memory_limit(kind, n_columns):
    random, n_rows = np.random.default_rng(0), 20_000
    columns, starts = random.integers(n_columns, size=n_rows, dtype=np.int32), np.arange(n_rows + 1, dtype=np.int32)
    points = sparse.csr_array((random.random(n_rows, np.float32), columns, starts), (n_rows, n_columns))
    SparseIndex(points, Metric(kind)).nearest(points[:1], 1, 1)  # compiling takes memory too
    tracemalloc.start()
    try:
        index = SparseIndex(points, Metric(kind))
        index.nearest(points[:1], 1, 1)
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < (2.5 * 12 + 16) * n_rows
    assert index.nearest(points[:3], 1, 1)[0].tolist() == [[0]] * 3
