import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn import neighbors as peer
from sklearn.cluster import DBSCAN
from sklearn.manifold import Isomap
from sklearn.pipeline import make_pipeline

from trivium import KNeighborsTransformer, NearestNeighbors

X, QUERIES = np.split(np.random.default_rng(0).random((130, 3)), [120])


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("method", ["kneighbors_graph", "radius_neighbors_graph"])
@pytest.mark.parametrize("queries", [QUERIES, None])
def test_graphs_equal_scikit_learns(queries, method, mode):
    ours, theirs = (
        getattr(kind(radius=0.2).fit(X), method)(queries, mode=mode)
        for kind in (NearestNeighbors, peer.NearestNeighbors)
    )
    assert type(ours) is type(theirs)
    assert_allclose(ours.toarray(), theirs.toarray())


def test_graphs_follow_the_sparse_interface_setting():
    with config_context(sparse_interface="sparray"):
        assert isinstance(KNeighborsTransformer().fit_transform(X), sparse.csr_array)


def test_radius_results_are_by_row_or_by_distance():
    search = NearestNeighbors(radius=2).fit([[2], [1], [-1], [0], [5]])
    assert search.radius_neighbors([[0]])[1][0].tolist() == [0, 1, 2, 3]
    distances, rows = search.radius_neighbors([[0], [0]], sort_results=True)
    assert (rows.shape, rows.dtype) == ((2,), object)
    assert (distances[1].tolist(), rows[1].tolist()) == ([0, 1, 1, 2], [3, 1, 2, 0])
    assert search.radius_neighbors_graph([[0]], sort_results=True).indices.tolist() == [3, 1, 2, 0]


@pytest.mark.parametrize("radius", [-1, np.nan, [1, 2, 3]])
def test_a_bad_radius_is_refused(radius):
    with pytest.raises(ValueError, match="radius must be"):
        NearestNeighbors().fit(X).radius_neighbors(QUERIES, radius)


def test_isomap_and_dbscan_take_the_graph():
    chained = make_pipeline(KNeighborsTransformer(n_neighbors=8), Isomap(n_neighbors=8, metric="precomputed"))
    assert_allclose(chained.fit_transform(X), Isomap(n_neighbors=8).fit_transform(X), atol=1e-9)
    graph = NearestNeighbors(radius=0.15).fit(X).radius_neighbors_graph(X, mode="distance", sort_results=True)
    assert_array_equal(DBSCAN(0.15, metric="precomputed").fit_predict(graph), DBSCAN(0.15).fit_predict(X))


def test_the_transformers_columns_are_named_after_training_rows():
    names = KNeighborsTransformer().fit(X).get_feature_names_out()
    assert_array_equal(names, peer.KNeighborsTransformer().fit(X).get_feature_names_out())
