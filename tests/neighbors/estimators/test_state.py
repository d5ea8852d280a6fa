import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from scipy import sparse
from sklearn.base import clone

import trivium
from trivium._inputs.state import DamagedModelError, SavedState

RNG = np.random.default_rng(0)
X, Y, WEIGHTS = RNG.random((40, 3)), RNG.integers(0, 3, (40, 2)), np.arange(40) % 3


def restored(model, state=None):
    fresh = clone(model)
    fresh.n_features_in_ = model.n_features_in_
    fresh._restore(SavedState(state or model._state()))
    return fresh


@pytest.mark.parametrize("points", [X, sparse.csr_array(X)])
@pytest.mark.parametrize("model", [trivium.NearestNeighbors(), trivium.KNeighborsTransformer()])
def test_searches_come_back(model, points):
    assert_array_equal(restored(model.fit(points)).kneighbors(), model.kneighbors())


@pytest.mark.parametrize("y", [Y, Y[:, 0]])
@pytest.mark.parametrize(
    "model",
    [
        trivium.KNeighborsClassifier(class_weight="balanced"),
        trivium.KNeighborsRegressor(weights="distance"),
        trivium.RadiusNeighborsClassifier(0.2, outlier_label="most_frequent"),
        trivium.RadiusNeighborsRegressor(),
    ],
)
def test_predictions_come_back(model, y):
    assert_array_equal(restored(model.fit(X, y, WEIGHTS)).predict(None), model.predict(None), strict=True)


@pytest.mark.parametrize("cv", [None, 3])
def test_the_choice_of_k_comes_back(cv):
    model = trivium.KNeighborsClassifierCV(6, p=[1, 2], cv=cv).fit(X, Y[:, 0])
    back = restored(model)
    assert_equal(back.cv_results_, model.cv_results_)
    assert (back.best_params_, back.n_splits_) == (model.best_params_, model.n_splits_)
    assert_array_equal(back.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    "damage",
    [
        {"points": X[:, :2]},
        {"points": X[:30]},
        {"outputs": []},
        {"outputs": [{"classes": np.arange(2), "codes": Y[:, 0]}]},
        {"row_weights": -np.ones((1, 40))},
        {"sparse_points": {"values": np.ones(2), "columns": np.array([0, 3]), "offsets": np.array([0, 2])}},
        {"sparse_points": {"values": np.ones(2), "columns": np.array([1, 0]), "offsets": np.array([0, 2])}},
        {"sparse_points": {"values": np.ones(2), "columns": np.array([0, 1]), "offsets": np.array([0, 2, 1, 2])}},
    ],
)
def test_damage_is_caught_before_any_kernel(damage):
    model = trivium.KNeighborsClassifier().fit(X, Y[:, 0])
    with pytest.raises(DamagedModelError):
        restored(model, model._state() | damage)
