"""The weights that Perceptron learns."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model

from tests.perceptron.problems import BOOK, assert_same_model, grids, noisy, plane_signs
from tests.reference import perceptron as reference
from trivium import Perceptron
from trivium.perceptron import planes as planes_module
from trivium.perceptron.planes import Block, UpdateRule, advance
from trivium.perceptron.preparation import starting_planes

IN_ORDER = {"shuffle": False, "tol": None}


def test_worked_example():
    model = Perceptron(shuffle=False).fit(*BOOK)
    assert (model.coef_.tolist(), model.intercept_.tolist()) == ([[1, 1]], [-3])
    assert (model.n_updates_, model.n_iter_, model.converged_, model.stop_reason_) == (7, 6, True, "converged")


def test_another_order_finds_another_plane():
    model = Perceptron(shuffle=False).fit(*BOOK, order=[0, 2, 2, 2, 1, 2, 2, 2, 0, 2, 2])
    assert (model.coef_.tolist(), model.intercept_.tolist()) == ([[2, 1]], [-5])


@given(grids(), st.integers(1, 6), st.sampled_from([np.asarray, sparse.csr_array]))
def test_last_average_and_best_match_the_reference(problem, epochs, layout):
    X, y = problem
    fitted = {
        keep: Perceptron(max_iter=epochs, keep=keep, **IN_ORDER).fit(layout(X), y)
        for keep in ["last", "average", "auto"]
    }
    best = Perceptron(max_iter=epochs, keep="best", **IN_ORDER).fit(X, y)
    n_updates = 0
    for plane, signs in enumerate(plane_signs(y)):
        _, updated, w, b = zip(*reference.train(X, signs, epochs), strict=True)
        last, mean = np.append(w[-1], b[-1]), np.append(np.mean(w, axis=0), np.mean(b))
        expected = {"last": last, "average": mean, "auto": mean if any(updated[-len(X) :]) else last}
        for keep, model in fitted.items():
            assert_allclose(np.append(model.coef_[plane], model.intercept_[plane]), expected[keep], atol=1e-12)
        fewest = min(reference.errors(X, signs, *seen) for seen in [(0 * X[0], 0), *zip(w, b, strict=True)])
        assert reference.errors(X, signs, best.coef_[plane], best.intercept_[plane]) == fewest
        n_updates += sum(updated)
    assert fitted["last"].n_updates_ == n_updates


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        (np.float64, {}),
        (np.float32, {"eta0": 0.7}),
        (np.float64, {"fit_intercept": False, "eta0": 0.1}),
        (np.float64, {"class_weight": "balanced"}),
        (np.float32, {"class_weight": {0: 0.3, 1: 2}}),
        (np.float64, {"penalty": "l2", "alpha": 0.02}),
        (np.float64, {"penalty": "l2", "alpha": 3}),
        (np.float64, {"penalty": "l1", "alpha": 0.01}),
        (np.float64, {"penalty": "elasticnet", "alpha": 0.02, "l1_ratio": 0.4}),
    ],
)
def test_gives_scikit_learns_weights(dtype, options, n_classes):
    """Rounded features make many scores all but tie, so any other arithmetic would soon part ways."""
    X, y = noisy(n_classes=n_classes, density=0.4)
    X, weights = X.round(1).astype(dtype), np.random.default_rng(0).integers(1, 4, len(y)) / 2
    for sample_weight in (None, weights):
        ours = Perceptron(max_iter=15, keep="last", **IN_ORDER, **options).fit(X, y, sample_weight=sample_weight)
        theirs = linear_model.Perceptron(max_iter=15, **IN_ORDER, **options).fit(X, y, sample_weight=sample_weight)
        assert ours.coef_.dtype == dtype
        assert_allclose(ours.coef_, theirs.coef_, rtol=1e-12)
        assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-6)
        assert ours.t_ == theirs.t_


@pytest.mark.parametrize("n_classes", [2, 3, 8, 11, 27])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"penalty": "l2", "alpha": 0.02},
        {"penalty": "l1", "alpha": 0.01},
        {"penalty": "elasticnet", "alpha": 0.01},
        {"update": "batch", "exact": False},
    ],
)
def test_sparse_rows_give_the_dense_model(n_classes, options):
    X, y = noisy(n_features=21, n_classes=n_classes, density=0.3)
    X, make = X.round(1), lambda: Perceptron(max_iter=10, tol=None, eta0=0.1, **options)
    dense, stored = make().fit(X, y), make().fit(sparse.csc_matrix(X), y)
    assert_same_model(dense, stored)
    assert_allclose(
        stored.decision_function(sparse.csr_array(X)), X @ dense.coef_.T.squeeze() + dense.intercept_, atol=1e-12
    )


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("alpha", "l1_ratio"), [(0.003, 1), (0.003, 0.5), (0.05, 0.1), (1e-7, 0.5), (3, 0.01)])
def test_l1_reaches_the_weights_that_a_sparse_row_skips(monkeypatch, layout, alpha, l1_ratio):
    monkeypatch.setattr(planes_module, "_NARROW", 0)
    X, y = noisy(n_features=30, n_classes=3, density=0.15)
    options = {"penalty": "elasticnet", "alpha": alpha, "l1_ratio": l1_ratio, "eta0": 0.7, "max_iter": 4, **IN_ORDER}
    last, mean = (Perceptron(keep=keep, **options).fit(layout(X), y) for keep in ("last", "average"))
    for plane, signs in enumerate(plane_signs(y)):
        visits = reference.train_penalised(X, signs, 4, 0.7, alpha * l1_ratio, alpha * (1 - l1_ratio))
        assert_allclose(last.coef_[plane], visits[-1], atol=1e-9)
        assert_array_equal(last.coef_[plane] == 0, visits[-1] == 0)
        assert_allclose(mean.coef_[plane], visits.mean(axis=0), atol=1e-6)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_threads_change_nothing_under_a_penalty(monkeypatch, layout):
    X, y = noisy(n_classes=9, density=0.3)
    monkeypatch.setattr(planes_module, "_PRODUCTS_PER_THREAD", 1000)
    options = {"penalty": "elasticnet", "alpha": 0.01, "max_iter": 3, "tol": None}
    assert_same_model(*(Perceptron(n_jobs=n_jobs, **options).fit(layout(X), y) for n_jobs in (1, 3)))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_threads_and_the_length_of_kernel_calls_change_nothing(monkeypatch, layout):
    X, y = noisy(3000, n_classes=9, density=0.9)
    alone = Perceptron(max_iter=3, tol=None, n_jobs=1).fit(layout(X), y)
    monkeypatch.setattr(planes_module, "_PRODUCTS_PER_THREAD", 1000)
    monkeypatch.setattr(planes_module, "_PRODUCTS_PER_CALL", 100_000)
    shared = Perceptron(max_iter=3, tol=None, n_jobs=3).fit(layout(X), y)
    assert_same_model(alone, shared)
    assert_array_equal(shared.predict(layout(X)), (X @ alone.coef_.T + alone.intercept_).argmax(axis=1))


def test_the_seed_decides_the_order():
    def fit(seed):
        return Perceptron(max_iter=3, tol=None, random_state=seed).fit(*noisy()).coef_

    assert_array_equal(fit(1), fit(1))
    assert_array_equal(fit(np.random.RandomState(1)), fit(np.random.RandomState(1)))
    assert not np.array_equal(fit(1), fit(2))


@pytest.mark.parametrize(
    "options",
    [{}, {"class_weight": "balanced"}, {"early_stopping": True, "tol": 0.01}, {"keep": "best"}, {"update": "batch"}],
)
def test_rows_of_weight_zero_have_no_effect(options):
    X, y = noisy(n_classes=3)
    X, kept = X.round(), np.random.default_rng(0).random(len(y)) < 0.7
    options = {"max_iter": 40, "tol": None} | options
    for rows in (kept, kept & (y != 1)):  # the second leaves a label no rows
        weighted, cut = Perceptron(**options).fit(X, y, sample_weight=rows), Perceptron(**options).fit(X[rows], y[rows])
        assert_same_model(weighted, cut)
        assert_array_equal(weighted.classes_, cut.classes_)
    with pytest.raises(ValueError, match="Only one class, 2, has rows of weight"):
        Perceptron(**options).fit(X, y, sample_weight=y == 2)


def test_more_planes_than_a_word_has_bits():
    X, y = noisy(n_classes=130)
    ours = Perceptron(max_iter=2, keep="last", n_jobs=1, **IN_ORDER).fit(X, y)
    assert_same_model(ours, linear_model.Perceptron(max_iter=2, **IN_ORDER).fit(X, y))


@pytest.mark.parametrize("n_classes", [5, 30])
def test_sparse_rows_that_are_fetched_ahead_give_the_dense_model(n_classes):
    X, y = noisy(200, 7000, n_classes, density=0.03)
    X[::7] = 0
    dense, stored = (Perceptron(max_iter=2, tol=None, n_jobs=1).fit(rows, y) for rows in (X, sparse.csr_array(X)))
    assert_same_model(dense, stored)
    assert_allclose(stored.decision_function(sparse.csr_array(X)), dense.decision_function(X))


def test_the_running_state_can_travel_between_blocks():
    X, y = noisy(n_classes=3)
    rule = UpdateRule(np.ones(3))
    state = starting_planes(X, rule)
    for _ in range(4):
        for layout, rows in [
            (np.asarray, slice(0, 70)),
            (sparse.csr_array, slice(70, 71)),
            (np.asarray, slice(71, None)),
        ]:
            block = Block(layout(X[rows]), y[rows].astype(np.int32))
            advance(state, rule, block, np.arange(len(block.codes), dtype=np.int32))
            state = pickle.loads(pickle.dumps(state))
    whole = Perceptron(max_iter=4, **IN_ORDER).fit(X, y)
    coef, intercept = state.kept(np.ones(3, bool))
    assert_array_equal(coef, whole.coef_)
    assert_array_equal(intercept, whole.intercept_)


@pytest.mark.parametrize("options", [{}, {"keep": "last"}, {"penalty": "elasticnet", "alpha": 0.01}])
def test_any_split_into_partial_fits_gives_one_epoch(options):
    X, y = noisy(n_classes=3)
    streamed = Perceptron(shuffle=False, **options)
    for rows in np.split(np.arange(len(y)), [1, 2, 50, 199]):
        streamed.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
    assert_same_model(streamed, Perceptron(max_iter=1, **IN_ORDER, **options).fit(X, y))
    assert (streamed.stop_reason_, streamed.converged_, streamed.t_) == ("partial_fit", False, 201)


def test_partial_fit_goes_on_from_fit_or_from_weights_that_the_caller_set():
    X, y = noisy()
    model = Perceptron(max_iter=2, **IN_ORDER).fit(X, y).partial_fit(X, y)
    assert_same_model(model, Perceptron(max_iter=3, **IN_ORDER).fit(X, y))
    model.coef_[:], model.intercept_[:] = 0, 0
    assert_same_model(model.partial_fit(X, y), Perceptron(max_iter=1, **IN_ORDER).fit(X, y))


def test_a_penalty_can_be_lifted_between_partial_fits():
    X, y = noisy()
    model = Perceptron(penalty="l2", alpha=0.01, shuffle=False, keep="last").partial_fit(X, y, classes=[0, 1])
    expected = Perceptron(max_iter=1, keep="last", **IN_ORDER).fit(X, y, model.coef_, model.intercept_)
    assert_allclose(model.set_params(penalty=None).partial_fit(X, y).coef_, expected.coef_)


def test_warm_start_and_initial_weights():
    X, y = noisy(n_classes=3)
    options = {"keep": "last", **IN_ORDER}
    model = Perceptron(max_iter=2, warm_start=True, **options).fit(X, y)
    coef, intercept = model.coef_, model.intercept_
    before = coef.copy()
    assert_same_model(model.fit(X, y), Perceptron(max_iter=4, **options).fit(X, y))
    assert_same_model(model, Perceptron(max_iter=2, **options).fit(X, y, coef, intercept))
    assert_array_equal(coef, before)


def test_loss_and_signed_distance():
    model = Perceptron(shuffle=False).fit(*BOOK)
    assert_allclose(model.signed_distance(BOOK[0]), np.array([3, 4, -1]) / 2**0.5)
    assert model.loss(*BOOK) == 0
    assert model.loss(BOOK[0], [-1, 1, 1]) == 3 + 1


def test_a_score_of_zero_is_the_first_class():
    assert Perceptron(shuffle=False).fit(*BOOK).predict([[1, 2]]).tolist() == [-1]


def test_prediction_takes_either_precision_and_sparse_weights():
    X, y = noisy(n_classes=3)
    model = Perceptron(max_iter=3, tol=None).fit(X, y)
    expected = model.decision_function(X)
    assert_allclose(model.decision_function(X.astype(np.float32)), expected, atol=1e-4)
    assert sparse.issparse(model.sparsify().coef_)
    assert_array_equal(model.decision_function(X), expected)
    assert isinstance(model.densify().coef_, np.ndarray)


def test_a_full_backlog_of_sparse_rows_is_settled_on_the_way(monkeypatch):
    X, y = noisy(n_classes=3, density=0.3)
    monkeypatch.setattr(planes_module, "_BACKLOG", 7)
    model = Perceptron(max_iter=5, tol=None)
    assert_array_equal(model.fit(sparse.csr_array(X), y).coef_, model.fit(X, y).coef_)
