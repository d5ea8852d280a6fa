import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import pairwise_distances

from tests.neighbors.scan.cases import METRICS, SHAPES, assert_exact, metric_for, reference_distances
from trivium.neighbors.metrics import COSINE, EUCLIDEAN, HAMMING, HAVERSINE, Metric
from trivium.neighbors.scan import refine, space
from trivium.neighbors.scan.index import ScanIndex


@pytest.fixture(autouse=True)
def grid_from_512_rows(monkeypatch):
    """Left alone, small searches would never reach the grid, and a survey would take all of their points."""
    monkeypatch.setattr(ScanIndex, "_is_filtering_dearer", lambda *_, **__: False)
    monkeypatch.setattr(ScanIndex, "_saved_by_grid", lambda self, *_: 1e12 * (len(self.points()) >= 512))
    monkeypatch.setattr("trivium.neighbors.scan.index.LEAST_GRID_VALUES", 0)
    monkeypatch.setattr("trivium.neighbors.scan.passes.MOST_SURVEYED_CHUNKS", 3)


@pytest.fixture
def as_released(monkeypatch):
    monkeypatch.undo()


@pytest.fixture
def work(monkeypatch):
    """Counts the pairs that reach the second and the third stage."""
    counts = {"shortlist": 0, "measure": 0}

    def count(module, name):
        stage = getattr(module, name)

        def counting(*arguments):
            counts[name] += len(arguments[-1])
            return stage(*arguments)

        monkeypatch.setattr(module, name, counting)

    count(refine, "shortlist")
    count(space, "measure")
    return counts


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def by_sorting(points, queries, k):
    """The Euclidean definition, for more points than the reference has time for."""
    totals = np.zeros((len(queries), len(points)))
    for column in range(points.shape[1]):
        totals += (points[:, column].astype(float) - queries[:, column, None]) ** 2
    rows = np.sqrt(totals).argsort(kind="stable")[:, :k]
    return np.take_along_axis(np.sqrt(totals), rows, 1), rows


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", METRICS)
def test_every_metric_on_every_shape_of_data(name, shape, monkeypatch):
    monkeypatch.setattr("trivium.neighbors.scan.passes._LEAST_GUESSED_QUERIES", 1)
    random = np.random.default_rng(0)
    data = SHAPES[shape](random, (600 + 7, 5))
    metric = metric_for(name, random, 5)
    assert_exact(ScanIndex(data[7:], metric), data[7:], data[:7], metric, ks=[1, 20])


@given(
    name=st.sampled_from(METRICS),
    shape=st.sampled_from(list(SHAPES)),
    size=st.sampled_from([(1, 1), (9, 3), (130, 250), (513, 1), (513, 9), (600, 33), (520, 140)]),
    dtypes=st.sampled_from([("f4", "f4"), ("f4", "f8"), ("f8", "f4")]),
    seed=st.integers(0, 2**32),
)
def test_any_size_and_dtypes(name, shape, size, dtypes, seed):
    random, (n_rows, n_columns) = np.random.default_rng(seed), size
    data = SHAPES[shape](random, (n_rows + 9, n_columns)).clip(-3e38, 3e38)
    points, queries = data[9:].astype(dtypes[0]), data[:9].astype(dtypes[1])
    metric = metric_for(name, random, n_columns)
    assert_exact(ScanIndex(points, metric), points, queries, metric, ks=[random.integers(n_rows) + 1, min(3, n_rows)])


@pytest.mark.parametrize("n_rows", [40, 700])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_haversine_among_float32_points_closer_than_their_unit_vectors_can_tell(n_rows, dtype):
    data = (np.array([0.01, 0.02]) + normal(n_rows + 9, 2) * 1e-7).astype(np.float32)
    points, queries, metric = data[9:], data[:9].astype(dtype), Metric(HAVERSINE)
    assert_exact(ScanIndex(points, metric), points, queries, metric, ks=[1, 9])


@pytest.mark.parametrize("n_rows", [40, 700])
def test_haversine_across_the_date_line_and_the_poles(n_rows):
    points = np.random.default_rng(0).uniform(-1, 1, (n_rows, 2)) * [math.pi / 2, math.pi]
    points[:2] = [0.1, math.pi - 1e-9], [math.pi / 2 - 1e-9, 0]
    queries = np.vstack([[[0.1, 1e-9 - math.pi], [math.pi / 2 - 1e-9, math.pi]], -points[:6]])
    metric = Metric(HAVERSINE)
    index = ScanIndex(points, metric)
    assert_exact(index, points, queries, metric, ks=[1, 9, n_rows])
    distances, rows = index.nearest(queries[:2], 1, None)
    assert rows.tolist() == [[0], [1]]
    assert distances.ravel() == pytest.approx([2e-9 * math.cos(0.1), 2e-9], rel=1e-6)


@pytest.mark.parametrize(("name", "kind"), [("cosine", COSINE), ("hamming", HAMMING), ("haversine", HAVERSINE)])
def test_the_definitions_agree_with_scikit_learn(name, kind):
    data = (normal(60, 2) * 2).round() / 4
    data[[0, 30]] = 0
    expected = pairwise_distances(data[:10].copy(), data[10:], metric=name)
    distances, _ = ScanIndex(data[10:], Metric(kind)).nearest(data[:10], 50, None)
    np.testing.assert_allclose(distances, np.sort(expected), atol=1e-14)


def test_a_zero_vector_is_at_cosine_distance_one_and_cheap_to_search_for(work):
    points, queries = normal(2000, 8), normal(9, 8, seed=1)
    points[5] = queries[::2] = 0
    index = ScanIndex(points, Metric(COSINE))
    distances, rows = index.nearest(queries, 7, None)
    assert (distances[0].tolist(), rows[0].tolist()) == ([1] * 7, list(range(7)))
    assert work["measure"] < 200
    assert_exact(index, points, queries, Metric(COSINE), ks=[7])


@pytest.mark.parametrize("abreast", [False, True])
def test_cosines_at_sixty_degrees_and_zero_vectors_among_acute_ones(abreast, monkeypatch):
    """Those are where the squared chord alone does not settle a distance."""
    monkeypatch.setattr(ScanIndex, "_is_filtering_dearer", lambda *_, **__: abreast)
    angles = np.concatenate([np.linspace(0, 0.5, 40), math.pi / 3 + np.arange(-20, 20) * 2.0**-53, np.zeros(40)])
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    points[[20, 100]] = 0
    for queries in np.tile([[1.0, 0]], (40, 1)), _with(np.tile([[1.0, 0]], (40, 1)), 35, 0):
        assert_exact(ScanIndex(points, Metric(COSINE)), points, queries, Metric(COSINE), ks=[len(points)])


def test_cosine_tells_tiny_angles_apart():
    distances, rows = ScanIndex(np.array([[1, 3e-9], [1, 1e-9], [5, 0]]), Metric(COSINE)).nearest(np.eye(2)[:1], 3, 1)
    assert rows.tolist() == [[2, 1, 0]]
    assert distances[0] == pytest.approx([0, 0.5e-18, 4.5e-18], rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("points", "query", "p", "distances", "rows"),
    [
        (1.7e9 + np.array([0, 3, 7, 12]), 1.7e9 + 11, 2, [1, 4], [3, 2]),
        ([3e4, 2e4, 1e4], 0, 100, [1e4, 2e4], [2, 1]),
        ([3e200, 2e200, 1e200], 0, 2, [1e200, 2e200], [2, 1]),
        ([9, 4, 1], 0, 0.5, [1, 4], [2, 1]),
    ],
)
def test_known_answers(points, query, p, distances, rows):
    found = ScanIndex(np.array(points, float)[:, None], Metric(p=p)).nearest(np.array([[query]], float), 2, None)
    assert [found[0].tolist(), found[1].tolist()] == [[distances], [rows]]


def test_neither_batch_nor_threads_change_an_answer():
    points, queries = (normal(rows, 128, seed=rows).astype(np.float32) + 1000 for rows in (2000, 1200))
    index = ScanIndex(points, EUCLIDEAN)
    expected = index.nearest(queries, 5, 1)
    np.testing.assert_array_equal([part[:50] for part in expected], by_sorting(points, queries[:50], 5))
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda count: index.nearest(queries[:count], 5, 3), [1, 200, 1200])
    for count, answer in zip([1, 200, 1200], found, strict=True):
        np.testing.assert_array_equal(answer, [part[:count] for part in expected])
    inside = index.within(queries, expected[0][:, -1].copy(), 3, with_distances=False)
    np.testing.assert_array_equal(inside.indices.reshape(-1, 5), np.sort(expected[1]))


@pytest.mark.parametrize("k", [40, 41, 700, 5000])
def test_large_k(k):
    points, queries = normal(5000, 6), normal(60, 6, seed=1)
    np.testing.assert_array_equal(
        ScanIndex(points, EUCLIDEAN).nearest(queries, k, None), by_sorting(points, queries, k)
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["cosine", "1", "2"])
def test_large_k_on_every_shape_of_data(name, shape, monkeypatch):
    monkeypatch.setattr("trivium.neighbors.scan.passes._LEAST_GUESSED_QUERIES", 1)
    data, metric = SHAPES[shape](np.random.default_rng(0), (1503, 4)), metric_for(name, None, 4)
    assert_exact(ScanIndex(data[3:], metric), data[3:], data[:3], metric, ks=[48, 130])


def test_a_large_k_measures_few_more_than_k(as_released, work):
    points, queries = normal(30_000, 24), normal(100, 24, seed=1)
    found = ScanIndex(points, EUCLIDEAN).nearest(queries, 200, 1)
    np.testing.assert_array_equal(found, by_sorting(points, queries, 200))
    assert 200 * len(queries) <= work["measure"] < 210 * len(queries)


def test_few_points_of_many_columns_start_on_the_fine_grid(work):
    points, queries = normal(600, 2000), normal(40, 2000, seed=1)
    index = ScanIndex(points, EUCLIDEAN)
    np.testing.assert_array_equal(index.nearest(queries, 3, 1), by_sorting(points, queries, 3))
    assert 0 < work["shortlist"] < 20 * len(queries)
    assert index._grids.fine_grid is None


def test_far_queries_widen_a_grid_that_started_fine(work):
    points, queries = normal(600, 1000), normal(200, 1000, seed=1) + 30
    index = ScanIndex(points, EUCLIDEAN)
    np.testing.assert_array_equal(index.nearest(queries, 3, 1), by_sorting(points, queries, 3))
    assert work["shortlist"] < 60 * len(queries)


@pytest.mark.parametrize("k", [10, 60])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_neighbours_beyond_a_guessed_cut_are_still_found(dtype, k, monkeypatch):
    guess = refine.Refiner.guess
    monkeypatch.setattr(refine.Refiner, "guess", lambda self, share: guess(self, share / 20))
    centres = normal(500, 8)
    points = (centres.repeat(6, axis=0) + normal(3000, 8, seed=1) / 100).astype(dtype)
    found = ScanIndex(points, EUCLIDEAN).nearest(centres.astype(dtype), k, 1)
    np.testing.assert_array_equal(found, by_sorting(points, centres.astype(dtype), k))


def test_sorted_rows_seldom_cause_a_second_search(monkeypatch):
    wrong, find = [], refine.Refiner.wrong_guesses
    monkeypatch.setattr(refine.Refiner, "wrong_guesses", lambda self: wrong.extend(find(self)) or find(self))
    points = _with(normal(20_000, 8), np.s_[:, 0], np.arange(20_000))
    queries = points[::100] + normal(200, 8, seed=1)
    found = ScanIndex(points, EUCLIDEAN).nearest(queries, 10, 1)
    np.testing.assert_array_equal(found, by_sorting(points, queries, 10))
    assert len(wrong) < 10


@pytest.mark.parametrize("room", [1, 1000])
@pytest.mark.parametrize("gap", [0, 300])
def test_pairs_that_wait_are_not_lost_when_room_runs_out_or_the_grid_changes(room, gap, monkeypatch):
    monkeypatch.setattr("trivium.neighbors.scan.waiting._ROOM_PER_QUERY", room)
    monkeypatch.setattr("trivium.neighbors.scan.passes._LEAST_WAITING_COLUMNS", 1)
    points, queries = normal(4000, 70), normal(201, 70, seed=1)
    points[::2] += gap
    index = ScanIndex(points, EUCLIDEAN)
    np.testing.assert_array_equal(index.nearest(queries, 10, 1), by_sorting(points, queries, 10))
    assert bool(index._grids.fine_grid) == bool(gap)


@pytest.mark.parametrize("dtypes", [("f8", "f8"), ("f4", "f4"), ("f4", "f8"), ("f8", "f4")])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_direct_search_on_every_shape_of_data(shape, dtypes):
    data = SHAPES[shape](np.random.default_rng(0), (75, 37))
    data = data.clip(-3e38, 3e38) if "f4" in dtypes else data
    points, queries = data[5:].astype(dtypes[0]), data[2:7].astype(dtypes[1])
    assert_exact(ScanIndex(points, EUCLIDEAN), points, queries, EUCLIDEAN, ks=[1, 5, 33, 70])


@pytest.mark.parametrize("dtypes", [("f8", "f8"), ("f4", "f4"), ("f4", "f8")])
@pytest.mark.parametrize("angle", [1, 1e-4, 1e-7, 1e-16])
def test_a_direct_search_by_cosine_among_nearly_parallel_points(angle, dtypes, work):
    data = (normal(1, 37, seed=1) + normal(75, 37) * angle) * np.geomspace(1e-20, 1e20, 75)[:, None]
    data[2] = 0
    points, queries, metric = data[5:].astype(dtypes[0]), data[2:7].astype(dtypes[1]), Metric(COSINE)
    index = ScanIndex(points, metric)
    index.nearest(queries, 1, None)
    assert work["measure"] == 0
    assert_exact(index, points, queries, metric, ks=[1, 5, 33, 70])


def test_the_grid_is_built_once_searches_have_paid_for_it(as_released):
    points, query = normal(5000, 600), normal(1, 600, seed=1)
    index, expected, built = ScanIndex(points, EUCLIDEAN), by_sorting(points, query, 3), []
    for _ in range(30):
        np.testing.assert_array_equal(index.nearest(query, 3, 1), expected)
        built.append(index._grids is not None)
    assert (built[0], built[-1]) == (False, True)


@pytest.mark.parametrize(("gap", "k", "most"), [(0, 10, 25), (0, 100, 250), (3000, 10, 200)])
def test_a_survey_leaves_few_points_to_estimate(as_released, work, gap, k, most):
    points, queries = normal(2000, 16), normal(300, 16, seed=1)
    points[::2] += gap
    np.testing.assert_array_equal(ScanIndex(points, EUCLIDEAN).nearest(queries, k, 1), by_sorting(points, queries, k))
    assert work["shortlist"] < most * len(queries)


def _with(data, place, values):
    data[place] = values
    return data


AWKWARD = {
    "distinct": lambda x, q: (x, q),
    "offset": lambda x, q: (x + 1.7e9, q + 1.7e9),
    "identical": lambda x, q: (x * 0 + 1, q),
    "mostly identical": lambda x, q: (_with(x, np.arange(len(x)) % 10 > 0, 0), q),
    "outliers": lambda x, q: (_with(x, np.s_[::50], 1e9 * x[::50]), q),
    "unequal scales": lambda x, q: (x * np.geomspace(1, 1e4, 16), q * np.geomspace(1, 1e4, 16)),
    "sorted by time": lambda x, q: (_with(x, np.s_[:, 0], np.arange(len(x))), _with(q, np.s_[:, 0], 19_000)),
    "two far clusters": lambda x, q: (_with(x, np.s_[::2], x[::2] + 200), q),
    "far queries": lambda x, q: (x, q + 20),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_the_filters_hold_up_on_awkward_data(name, as_released, work):
    points, queries = AWKWARD[name](normal(20_000, 16), normal(200, 16, seed=1))
    distances, rows = ScanIndex(points, EUCLIDEAN).nearest(queries, 5, 1)
    np.testing.assert_array_equal([distances[:10], rows[:10]], by_sorting(points, queries[:10], 5))
    assert work["shortlist"] < 0.06 * 20_000 * 200
    assert work["measure"] < 2 * 5 * 200


@pytest.mark.parametrize("n_rows", [5, 700])
@pytest.mark.parametrize(("value", "word"), [(math.nan, "NaN"), (-math.inf, "infinity")])
def test_a_value_that_is_not_finite_is_named(n_rows, value, word):
    good = normal(n_rows, 4)
    bad = _with(good.copy(), (3, 2), value)
    message = f"{word} at row 3, column 2"
    with pytest.raises(ValueError, match=message):
        ScanIndex(bad, EUCLIDEAN)
    with pytest.raises(ValueError, match=message):
        ScanIndex(good, EUCLIDEAN).nearest(bad, 1, None)
    with pytest.raises(ValueError, match=message):
        ScanIndex(good, EUCLIDEAN).within(bad, np.ones(n_rows), None, with_distances=True)


@pytest.mark.parametrize(
    ("metric", "n_columns", "message"),
    [
        (Metric(box=np.ones(3)), 3, "periodic box"),
        (Metric(HAVERSINE), 3, "2 dimensions"),
        (Metric(weights=np.ones(2)), 3, "2 weights for 3 columns"),
        (EUCLIDEAN, 4, "4 columns"),
    ],
)
def test_what_does_not_fit_is_refused(metric, n_columns, message):
    with pytest.raises(ValueError, match=message):
        ScanIndex(normal(5, 3), metric).nearest(normal(1, n_columns), 1, None)


def test_no_queries():
    index = ScanIndex(normal(600, 3), EUCLIDEAN)
    assert [part.shape for part in index.nearest(np.empty((0, 3)), 2, None)] == [(0, 2), (0, 2)]
    assert [part.tolist() for part in index.within(np.empty((0, 3)), np.empty(0), 1, with_distances=True)] == [
        [0],
        [],
        [],
    ]


def test_it_owns_its_points_and_pickles():
    points, queries = normal(600, 5), normal(9, 5, seed=1)
    index, original = ScanIndex(points, EUCLIDEAN), points.copy()
    points[:] = 0
    for each in (index, pickle.loads(pickle.dumps(index))):
        np.testing.assert_array_equal(each.points(), original)
        np.testing.assert_array_equal(each.nearest(queries, 3, None), by_sorting(original, queries, 3))


def test_integer_points_and_sparse_queries():
    points, queries = np.random.default_rng(0).integers(256, size=(2, 600, 5), dtype=np.uint8)
    index, queries = ScanIndex(points, EUCLIDEAN), queries[:9].astype(float)
    expected = reference_distances(points, queries, EUCLIDEAN).min(axis=1, keepdims=True)
    np.testing.assert_array_equal(index.nearest(sparse.csr_array(queries), 1, None)[0], expected)


@pytest.mark.parametrize("n_columns", [1, 4, 65])
def test_memory_is_bounded(n_columns, as_released):
    points, queries = normal(50_000, n_columns).astype(np.float32), normal(2000, n_columns, seed=1) + 20
    ScanIndex(points[:9000], EUCLIDEAN).nearest(queries, 1, 1)  # compiling takes memory too
    tracemalloc.start()
    try:
        index = ScanIndex(points, EUCLIDEAN)
        tracemalloc.reset_peak()
        index.nearest(queries, 1, 1)
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 2.5 * points.nbytes + 16 * len(points)
    assert peak - kept < 8e6


@pytest.mark.parametrize("n_columns", [2, 7, 64, 65, 130])
def test_the_manhattan_bound_is_sound_and_close(n_columns, work):
    points, queries, metric = normal(2000, n_columns), normal(4, n_columns, seed=1), Metric(p=1.0)
    radii = np.sort(reference_distances(points, queries, metric))[:, 9].copy()
    found = ScanIndex(points, metric).within(queries, radii, None, with_distances=True)
    assert np.diff(found.offsets).tolist() == [10] * 4
    assert work["shortlist"] < 4 * 100


@pytest.mark.parametrize("p", [1.0, 2.0])
def test_narrow_columns_are_left_off_the_grid_unless_they_have_a_rare_large_value(p):
    scales, metric = np.repeat([1, 1e-3], [4, 16]), Metric(p=p)
    points, queries = normal(1500, 20) * scales, normal(6, 20, seed=1) * scales
    points[777, 10] = queries[0, 10] = queries[1, 11] = 3
    index = ScanIndex(points, metric)
    assert_exact(index, points, queries, metric, ks=[1, 20])
    assert index._grids._grid._columns.tolist() == [0, 1, 2, 3, 10]
