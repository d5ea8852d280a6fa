"""Every way of scoring gives w·x + b, with the sign of the definition."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from trivium import Perceptron


def fitted(n_classes, n_features, n_rows=1100):
    """Tenths, so that many scores are zero but for their rounding."""
    rng = np.random.default_rng(0)
    X, model = rng.integers(-1, 2, size=(n_rows, n_features)) / 10, Perceptron()
    model.classes_, model.n_features_in_ = np.arange(n_classes), n_features
    model.coef_ = rng.integers(-3, 4, size=(n_classes if n_classes > 2 else 1, n_features)) / 10
    model.intercept_ = rng.integers(-2, 3, size=len(model.coef_)) / 100
    return model, X


@pytest.mark.parametrize(("n_classes", "n_features"), [(2, 33), (3, 33), (7, 33), (7, 300), (21, 33), (21, 3)])
@pytest.mark.parametrize(("dtype", "atol"), [(np.float64, 1e-12), (np.float32, 1e-5)])
def test_any_order_and_batch_gives_the_signs_of_sparse_rows(n_classes, n_features, dtype, atol):
    model, X = fitted(n_classes, n_features)
    X, model.coef_ = X.astype(dtype), model.coef_.astype(dtype)
    expected = model.decision_function(sparse.csr_array(X))
    assert_allclose(expected, np.squeeze(X @ model.coef_.T + model.intercept_), atol=atol)
    for rows in X, np.asfortranarray(X), X[:5]:
        scores = model.decision_function(rows)
        assert_allclose(scores, expected[: len(rows)], atol=atol)
        assert_array_equal(np.sign(scores), np.sign(expected[: len(rows)]))
        assert_array_equal(model.predict(rows), scores.argmax(axis=1) if n_classes > 2 else scores > 0)
    assert_array_equal(model.decision_function(X[:5]), model.decision_function(X)[:5])


@pytest.mark.parametrize(("n_classes", "order"), [(2, "F"), (7, "F"), (21, "C")])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_every_way_names_a_bad_cell(n_classes, order, value):
    model, X = fitted(n_classes, 33)
    X[1070, 4], model.coef_[:, 4] = value, 0
    with pytest.raises(ValueError, match="row 1070, column 4"):
        model.predict(np.asarray(X, order=order))


def test_reading_the_weights_between_batches_changes_nothing():
    _, X = fitted(2, 9, 60)
    y, read, unread = np.arange(60) % 3, Perceptron(), Perceptron()
    assert not hasattr(unread, "coef_")
    for rows in np.split(np.arange(60), 4):
        assert read.partial_fit(X[rows], y[rows], [0, 1, 2]).coef_.any()
        unread = pickle.loads(pickle.dumps(unread.partial_fit(X[rows], y[rows], [0, 1, 2])))
    assert_array_equal(read.coef_, unread.coef_)
