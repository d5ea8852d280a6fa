"""Sparse matrices whose arrays were edited. Neither SciPy's loops nor the kernels check an index."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import get_tags

import trivium
from trivium.render.figures import plot_decision_regions

X = np.random.default_rng(0).integers(1, 4, (8, 8)) * (1.0 - np.eye(8)[::-1])
Y = np.arange(8) % 2
KINDS = [getattr(trivium, name) for name in trivium.__all__]
ESTIMATORS = [kind() for kind in KINDS if hasattr(kind, "fit") and get_tags(kind()).input_tags.sparse]
FAR = 10**8


def setting(part, at, value):
    return lambda matrix: getattr(matrix, part).__setitem__(at, value)


def replacing(part, change):
    return lambda matrix: setattr(matrix, part, change(getattr(matrix, part)))


SHORT_DATA = replacing("data", lambda data: data[:-1])
COMPRESSED = [
    setting("indices", 1, FAR),
    setting("indices", 1, -1),
    setting("indptr", 0, -FAR),
    setting("indptr", 1, FAR),
    setting("indptr", -1, FAR),
    replacing("indptr", lambda starts: np.append(starts, starts[-1])),
    replacing("indices", lambda indices: indices + 0.5),
    SHORT_DATA,
]
DAMAGE = {
    **dict.fromkeys(["csr", "csc", "bsr"], COMPRESSED),
    "coo": [setting("col", 1, FAR), setting("col", 1, -1), SHORT_DATA],
    "lil": [lambda matrix: matrix.rows[0].__setitem__(-1, FAR)],
}


def assert_refused(call, dense, *arguments):
    for layout in DAMAGE if dense.ndim == 2 else ["csr", "coo"]:
        for damage in DAMAGE[layout]:
            matrix = sparse.csr_array(dense).asformat(layout)
            damage(matrix)
            with pytest.raises(ValueError, match="malformed sparse matrix"):
                call(matrix, *arguments)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
def test_every_method_refuses_a_malformed_matrix(estimator):
    assert_refused(clone(estimator).fit, X, Y)
    if hasattr(estimator, "partial_fit"):
        assert_refused(clone(estimator).partial_fit, X, Y, [0, 1])
    model = clone(estimator).set_params(**{"n_neighbors": 2} if "n_neighbors" in estimator.get_params() else {})
    model.fit(X, Y)
    for method in "predict", "predict_proba", "decision_function", "kneighbors", "radius_neighbors", "transform":
        if hasattr(model, method):
            assert_refused(getattr(model, method), X)
    if hasattr(model, "explain"):
        assert_refused(model.explain, X[:1])
        assert_refused(model.explain, X[0])


@pytest.mark.parametrize("function", [trivium.mistake_bound, trivium.bayes_error_bounds])
def test_the_bounds_refuse_a_malformed_matrix(function):
    assert_refused(function, X, Y)


def test_the_plot_of_regions_refuses_a_malformed_matrix():
    model = trivium.GaussianNB().fit(X, Y)
    assert_refused(lambda matrix: plot_decision_regions(model, matrix, Y), X)


@pytest.mark.parametrize("kind", [trivium.GaussianNB, trivium.BernoulliNB])
def test_columns_merged_after_scipy_noted_that_none_repeats(kind):
    matrix = sparse.csr_array(X)
    assert matrix.has_canonical_format
    matrix.indices //= 2
    found, expected = (kind().fit(rows, Y).predict_joint_log_proba(rows) for rows in (matrix, matrix.toarray()))
    np.testing.assert_allclose(found, expected)


def test_columns_renumbered_after_scipy_noted_their_order():
    matrix = sparse.csr_array(X)
    assert matrix.has_canonical_format
    matrix.indices = 7 - matrix.indices
    found, expected = (
        trivium.NearestNeighbors(n_neighbors=3).fit(rows).kneighbors(sparse.csr_array(X))
        for rows in (matrix, sparse.csr_array(X[:, ::-1]))
    )
    np.testing.assert_equal(found, expected)
