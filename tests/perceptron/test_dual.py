import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from tests.perceptron.problems import BOOK, GATE_INPUTS, XOR, assert_same_model, grids, noisy, plane_signs
from tests.reference import perceptron as reference
from trivium import DualPerceptron, Perceptron
from trivium.perceptron import dual_learners, gram
from trivium.perceptron.gram import GramCache, KernelFunction, Points

KERNELS = {
    "linear": lambda A, B: A @ B.T,
    "poly": lambda A, B: (0.5 * A @ B.T + 2) ** 3,
    "rbf": lambda A, B: np.exp(-0.5 * cdist(A, B, "sqeuclidean")),
}
SHAPE = {"gamma": 0.5, "coef0": 2, "degree": 3}


def test_worked_example():
    model = DualPerceptron(shuffle=False).fit(*BOOK)
    assert (model.alpha_.tolist(), model.intercept_.tolist(), model.coef_.tolist()) == ([2, 0, 5], [-3], [[1, 1]])
    assert (model.support_.tolist(), model.n_updates_, model.converged_) == ([0, 2], 7, True)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_a_kernel_separates_xor(kernel):
    model = DualPerceptron(kernel).fit(GATE_INPUTS, XOR)
    assert model.converged_
    assert_array_equal(model.predict(GATE_INPUTS), XOR)
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("keep", ["auto", "last", "average", "best"])
def test_linear_kernel_gives_the_primal_plane(keep):
    X, y = noisy(300, n_classes=3)
    options = {"keep": keep, "eta0": 0.3, "max_iter": 40, "tol": None, "random_state": 5}
    dual = DualPerceptron(**options).fit(X, y)
    assert_same_model(dual, Perceptron(**options).fit(X, y))
    signed = dual.alpha_ * plane_signs(y)
    assert_allclose(signed @ X, dual.coef_, atol=1e-9)
    assert_allclose(signed.sum(axis=1), dual.intercept_, atol=1e-9)


@given(grids(most_rows=40, most_features=5), st.sampled_from(["linear", "poly", "precomputed"]), st.integers(1, 5))
def test_alpha_matches_the_reference(problem, kernel, epochs):
    X, y = problem
    matrix = KERNELS.get(kernel, KERNELS["poly"])(X, X)
    rows, options = (
        matrix if kernel == "precomputed" else X,
        {"max_iter": epochs, "tol": None, "shuffle": False, **SHAPE},
    )
    last, mean, best = (
        DualPerceptron(kernel, keep=keep, eta0=2, **options).fit(rows, y) for keep in ("last", "average", "best")
    )
    for plane, signs in enumerate(np.array(plane_signs(y))):
        visits = 2 * reference.train_dual(matrix, signs, epochs)
        assert_array_equal(np.atleast_2d(last.alpha_)[plane], visits[-1])
        assert_allclose(np.atleast_2d(mean.alpha_)[plane], visits.mean(axis=0))
        scores = (visits * signs) @ (matrix + 1)
        assert_allclose(last.decision_function(rows).reshape(len(X), -1)[:, plane], scores[-1])
        wrong = (best.decision_function(rows).reshape(len(X), -1)[:, plane] > 0) != (signs > 0)
        assert wrong.sum() == min(*((scores > 0) != (signs > 0)).sum(axis=1), (signs > 0).sum())


def test_rbf_matches_the_reference_and_predicts_from_the_support_alone():
    (X, y), queries = noisy(100, 3, noise=0.3), noisy(50, 3, seed=1)[0]
    model = DualPerceptron("rbf", gamma=0.5, shuffle=False, max_iter=9, tol=None, keep="last").fit(X, y)
    signs = 2 * y - 1
    assert_array_equal(model.alpha_, reference.train_dual(KERNELS["rbf"](X, X), signs, 9)[-1])
    assert_array_equal(model.support_vectors_, X[model.alpha_ > 0])
    assert len(model.support_) < len(X)
    assert_allclose(model.decision_function(queries), (KERNELS["rbf"](queries, X) + 1) @ (model.alpha_ * signs))


def test_rbf_values_are_right_over_the_whole_range_and_far_from_the_origin():
    gaps = np.append(np.arange(0, 26.5, 1 / 64), [27, 1e9, 1e200])
    values = Points(1.7e9 + gaps[:, None], KernelFunction("rbf", 1.0, 0.0, 1)).values(np.array([[1.7e9]]))[0]
    assert values[0] == 1
    assert_allclose(values[:-3], np.exp(-(gaps[:-3] ** 2)), rtol=1e-15)
    assert_array_equal(values[-3:], 0)


def test_cache_size_threads_and_pauses_change_nothing(monkeypatch):
    X, y = noisy(300, 4, n_classes=3)
    options = {"kernel": "rbf", "max_iter": 10, "tol": None}
    roomy = DualPerceptron(n_jobs=1, **options).fit(X, y)
    monkeypatch.setattr(gram, "_PRODUCTS_PER_BLOCK", 2000)
    monkeypatch.setattr(dual_learners, "_PRODUCTS_PER_CALL", 500)
    for megabytes in (1e-9, 0.05):
        assert_array_equal(DualPerceptron(cache_size=megabytes, n_jobs=2, **options).fit(X, y).alpha_, roomy.alpha_)


def test_the_cache_keeps_to_its_limit():
    cache = GramCache(np.zeros((100_000, 2)), KernelFunction("rbf", 1.0, 0.0, 1), 10, 1)
    assert 9 * 2**20 < cache.rows.nbytes <= 10 * 2**20


def test_gamma_by_name():
    X, y = noisy(50, 4)
    for name, value in [("scale", 1 / (4 * X.var())), ("auto", 1 / 4)]:
        named, given_ = (DualPerceptron("rbf", gamma=gamma, tol=None, max_iter=5).fit(X, y) for gamma in (name, value))
        assert_array_equal(named.decision_function(X), given_.decision_function(X))


def test_a_refit_forgets_the_earlier_kernel():
    model = DualPerceptron().fit(*BOOK).set_params(kernel="rbf").fit(GATE_INPUTS, XOR)
    assert_array_equal(model.predict(GATE_INPUTS), XOR)
    model.set_params(kernel="precomputed").fit(np.eye(4), XOR)
    assert_array_equal(model.predict(np.eye(4)), XOR)


def test_letter(public_data):
    table = np.loadtxt(public_data("letter-recognition.data"), str, delimiter=",")
    X, y = table[:, 1:].astype(float), table[:, 0]
    X = (X - X[:16_000].mean(axis=0)) / X[:16_000].std(axis=0)
    assert DualPerceptron("rbf", gamma=0.25).fit(X[:16_000], y[:16_000]).score(X[16_000:], y[16_000:]) >= 0.955
