import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tests.neighbors.scan.cases import SHAPES, assert_exact, metric_for
from trivium.neighbors.metrics import EUCLIDEAN
from trivium.neighbors.scan.abreast import Abreast
from trivium.neighbors.scan.index import ScanIndex
from trivium.neighbors.scan.sparse import SparseIndex

METRICS = ["cosine", "hamming", "1", "2", "inf"]
FORMS = {"dense": (ScanIndex, np.asarray), "sparse": (SparseIndex, sparse.csr_array)}


@pytest.fixture(autouse=True)
def never_filtering(monkeypatch):
    for kind in (ScanIndex, SparseIndex):
        monkeypatch.setattr(kind, "_is_filtering_dearer", lambda *_, **__: True)


@pytest.fixture
def searches(monkeypatch):
    """The searches that go abreast when the choice is free."""
    monkeypatch.undo()
    calls, scene = [], Abreast._scene
    monkeypatch.setattr(Abreast, "_scene", lambda self, queries: calls.append(queries) or scene(self, queries))
    return calls


@pytest.mark.parametrize("listing", [False, True])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", METRICS)
def test_every_metric_on_every_shape_of_data(name, shape, form, listing, monkeypatch):
    monkeypatch.setattr(Abreast, "should_list", lambda *_: listing)
    random, (kind, convert) = np.random.default_rng(0), FORMS[form]
    data = SHAPES[shape](random, (60, 6)) * (random.random((60, 6)) < 0.7)
    data[[0, 50]] = 0
    points, queries, metric = data[15:], data[:19], metric_for(name, random, 6)
    assert_exact(kind(convert(points), metric), points, queries, metric, ks=[1, 7, 45], form=convert)


@pytest.mark.parametrize("k", [300, 1500])
def test_radii_that_shrink_while_pairs_are_listed(k):
    points, queries = np.split(np.random.default_rng(0).integers(40, size=(1570, 2)).astype(float), [1500])
    every = np.sqrt(((queries[:, None] - points) ** 2).sum(axis=2))
    index, rows = ScanIndex(points, EUCLIDEAN), every.argsort(kind="stable")[:, :k]
    assert index._abreast.should_list(k)
    np.testing.assert_array_equal(index.nearest(queries, k, None), (np.take_along_axis(every, rows, 1), rows))


@given(
    name=st.sampled_from(METRICS),
    shape=st.sampled_from(list(SHAPES)),
    size=st.sampled_from([(1, 3, 1), (2, 16, 9), (5, 65, 2), (8, 130, 3), (7, 33, 130), (150, 4, 17)]),
    dtypes=st.sampled_from([("f4", "f4"), ("f4", "f8"), ("f8", "f4")]),
    form=st.sampled_from(list(FORMS.values())),
    seed=st.integers(0, 2**32),
)
def test_any_size_dtypes_and_form_of_queries(name, shape, size, dtypes, form, seed):
    random, (n_rows, n_queries, n_columns) = np.random.default_rng(seed), size
    data = SHAPES[shape](random, (n_rows + n_queries, n_columns)).clip(-3e38, 3e38)
    points, queries = data[:n_rows].astype(dtypes[0]), data[n_rows:].astype(dtypes[1])
    metric = metric_for(name, random, n_columns)
    assert_exact(ScanIndex(points, metric), points, queries, metric, [random.integers(n_rows) + 1], form[1])


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_many_blocks_and_more_results_than_one_call_lists(n_jobs):
    random = np.random.default_rng(0)
    points, queries = random.integers(9, size=(700, 3)).astype(float), random.integers(9, size=(2500, 3)).astype(float)
    every = np.sqrt(((queries[:, None] - points) ** 2).sum(axis=2))
    index, radii = ScanIndex(points, EUCLIDEAN), random.uniform(-1, 12, len(queries))
    np.testing.assert_array_equal(index.nearest(queries, 40, n_jobs)[1], every.argsort(kind="stable")[:, :40])
    found, inside = index.within(queries, radii, n_jobs, with_distances=True), every <= radii[:, None]
    np.testing.assert_array_equal(np.diff(found.offsets), inside.sum(axis=1))
    np.testing.assert_array_equal(found.indices, inside.nonzero()[1])
    np.testing.assert_array_equal(found.distances, every[inside])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["2", "cosine", "hamming"])
@pytest.mark.parametrize(("value", "word"), [(math.nan, "NaN"), (math.inf, "infinity")])
def test_a_query_that_is_not_finite_is_named(value, word, name, form):
    (kind, convert), queries = FORMS[form], np.ones((90, 4))
    queries[83, 2] = value
    with pytest.raises(ValueError, match=f"{word} at row 83, column 2"):
        kind(convert(np.eye(4)), metric_for(name, None, 4)).nearest(convert(queries), 1, None)


@pytest.mark.parametrize(
    ("n_rows", "n_queries", "k", "expected"), [(100, 200, 5, True), (100, 1, 5, False), (20_000, 2000, 5, False)]
)
def test_it_is_chosen_for_many_queries_to_few_points(searches, n_rows, n_queries, k, expected):
    data = np.random.default_rng(0).normal(size=(n_rows + n_queries, 40))
    ScanIndex(data[:n_rows], EUCLIDEAN).nearest(data[n_rows:], k, 1)
    assert bool(searches) == expected


@pytest.mark.parametrize(("radius", "expected"), [(5, False), (9, True)])
def test_it_is_chosen_for_a_radius_that_holds_many_points(searches, radius, expected):
    points = np.random.default_rng(0).normal(size=(10_000, 40))
    ScanIndex(points, EUCLIDEAN).within(points[:600], np.full(600, radius), 1, with_distances=False)
    assert bool(searches) == expected
