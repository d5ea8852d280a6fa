"""scikit-learn's contract, bad input, and saving."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.perceptron.problems import BOOK, assert_same_model, noisy
from trivium import DualPerceptron, Perceptron
from trivium._inputs.state import DamagedModelError, SavedState

QUICK = {"max_iter": 20, "tol": None}
ORDER_MATTERS = "A weight of 2 is one double step, which two visits to the row need not be."


def expected_failures(estimator):
    if isinstance(estimator, DualPerceptron):
        return {}
    return {f"check_sample_weight_equivalence_on_{layout}_data": ORDER_MATTERS for layout in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [Perceptron(), DualPerceptron(), DualPerceptron("rbf", max_iter=20), DualPerceptron("precomputed", max_iter=20)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_has_scikit_learns_parameters():
    assert linear_model.Perceptron().get_params().items() <= Perceptron().get_params().items()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_features", [3, 11])
def test_a_value_that_is_not_finite_is_named(value, layout, n_features):
    X, y = noisy(n_features=n_features)
    model = Perceptron(**QUICK).fit(X, y)
    before = model.coef_.copy()
    X[150, 2] = value
    for call in (
        lambda X: model.fit(X, y),
        lambda X: model.fit(X, y, sample_weight=np.arange(len(y)) != 150),
        lambda X: model.partial_fit(X, y),
        lambda X: Perceptron(update="batch").fit(X, y),
        model.predict,
    ):
        with pytest.raises(ValueError, match="at row 150, column 2"):
            call(layout(X))
    assert_array_equal(model.coef_, before)


@pytest.mark.parametrize(
    "model", [Perceptron(), Perceptron(update="batch"), DualPerceptron("poly", gamma=1), DualPerceptron("rbf")]
)
def test_overflow_is_refused(model):
    with pytest.raises(ValueError, match="overflow"):
        model.fit(BOOK[0] * 1e200, BOOK[1])


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (Perceptron(), {"y": [1, 1, 1]}, "got 1 class"),
        (Perceptron(keep="first"), {}, "'keep' parameter"),
        (Perceptron(), {"order": [0, 1, 2]}, "needs shuffle=False"),
        (Perceptron(shuffle=False), {"order": [0, 1]}, "every row number from 0 to 2"),
        (Perceptron(shuffle=False), {"order": [0, 1, 2, 3]}, "every row number from 0 to 2"),
        (Perceptron(shuffle=False, update="batch"), {"order": [0, 1, 2]}, "has no order"),
        (Perceptron(), {"coef_init": [1, 2, 3]}, "coef_init does not match"),
        (Perceptron(), {"intercept_init": np.nan}, "intercept_init contains NaN"),
        (Perceptron(penalty="l2", update="batch"), {}, "penalty is not supported"),
        (Perceptron(penalty="l2", exact=True), {}, "penalty is not supported"),
        (Perceptron(class_weight={1: 0, -1: 0}), {}, "at least one class"),
        (DualPerceptron("precomputed"), {}, "square matrix"),
        (DualPerceptron("rbf", exact=True), {}, "needs the linear kernel"),
    ],
)
def test_refusals(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": BOOK[0], "y": BOOK[1]} | arguments)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("options", [{"early_stopping": True}, {"class_weight": "balanced"}, {"keep": "best"}])
def test_partial_fit_refuses_what_needs_all_the_rows(options):
    with pytest.raises(ValueError, match="not supported for partial_fit"):
        Perceptron(**options).partial_fit(*BOOK, classes=[-1, 1])


def test_labels_and_shapes_must_match_the_earlier_fit():
    model = Perceptron(warm_start=True).fit(*BOOK)
    with pytest.raises(ValueError, match=r"\[7\] in y"):
        model.partial_fit([[1, 1]], [7])
    with pytest.raises(ValueError, match="warm_start needs the classes"):
        model.fit(BOOK[0], [0, 0, 1])
    model.coef_ = np.ones((1, 1))
    with pytest.raises(ValueError, match="coef_ of shape"):
        model.predict(BOOK[0])


def restored(model, **changes):
    copy = clone(model)
    copy.n_features_in_ = model.n_features_in_
    copy._restore(SavedState(model._state() | changes))
    return copy


@pytest.mark.parametrize("model", [Perceptron(), *map(DualPerceptron, ["linear", "poly", "rbf", "precomputed"])])
def test_state_restores_the_model(model):
    X, y = noisy(30, 30, 3)
    copy = restored(model.set_params(**QUICK).fit(X, y))
    assert_array_equal(copy.decision_function(X), model.decision_function(X))
    assert vars(copy).keys() == vars(model).keys() - {"_fitted_with"}  # which `load` adds
    with pytest.raises(DamagedModelError, match="intercept"):
        restored(model, intercept=np.zeros(2))


def test_a_restored_model_goes_on_learning_as_the_original():
    X, y = noisy(n_classes=3)
    model = Perceptron(penalty="elasticnet", alpha=0.01, **QUICK).fit(X, y)
    assert_same_model(restored(model).partial_fit(X, y), model.partial_fit(X, y))
