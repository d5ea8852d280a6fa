"""The threshold and batch forms, and short decimals worked exactly."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.perceptron.problems import BOOK, GATE_INPUTS, NAND, assert_same_model, grids, noisy, plane_signs
from tests.reference import perceptron as reference
from trivium import Perceptron
from trivium.perceptron import mistakes

GATE = {"threshold": 0.5, "eta0": 0.1, "shuffle": False}


@pytest.mark.parametrize("layout", [np.asarray, np.float32, sparse.csr_array])
def test_nand(layout):
    X = layout(GATE_INPUTS)
    model = Perceptron(**GATE).fit(X, NAND)
    assert_array_equal(model.coef_, np.array([[-0.2, -0.1]], X.dtype))
    assert (model.intercept_.item(), model.n_updates_, model.n_iter_, model.exact_) == (0.8, 20, 9, True)
    # In floats 0.8 − 0.2 − 0.1 is above 0.5.
    assert model.decision_function(X)[3] == 0
    assert_array_equal(model.predict(X), NAND)


def test_rounding_settles_no_tie():
    assert Perceptron(**GATE).fit(GATE_INPUTS, [0, 0, 1, 0]).n_updates_ == 5
    assert Perceptron(exact=False, **GATE).fit(GATE_INPUTS, [0, 0, 1, 0]).n_updates_ == 7


def test_partial_fits_stay_exact():
    model = Perceptron(keep="last", **GATE)
    for row in list(range(4)) * 9:
        model.partial_fit(GATE_INPUTS[[row]], NAND[[row]], classes=[0, 1])
    assert_same_model(model, Perceptron(**GATE).fit(GATE_INPUTS, NAND))


@given(grids(most_features=9, most_rows=6), st.sampled_from([None, 0, 0.5, -0.025]), st.sampled_from([0.1, 0.25, 3]))
def test_short_decimals_match_fractions(problem, threshold, eta):
    X, y = problem[0] / 10, problem[1]
    options = {"threshold": threshold, "eta0": eta, "max_iter": 8, "shuffle": False, "tol": None, "exact": True}
    by_row, batch = (Perceptron(update=update, keep="last", **options).fit(X, y) for update in ("stochastic", "batch"))
    batch_mean = Perceptron(update="batch", keep="average", **options).fit(X, y)
    points, rule = reference.fractions(X), (Fraction(str(eta)), threshold and Fraction(str(threshold)))
    for plane, signs in enumerate(plane_signs(y)):
        steps = reference.train_batch(points, signs, 8, *rule)
        for model, (*_, w, b) in [(by_row, reference.train(points, signs, 8, *rule)[-1]), (batch, steps[-1])]:
            assert (model.coef_[plane].tolist(), model.intercept_[plane]) == (list(map(float, w)), float(b))
            scores = model.decision_function(X).reshape(len(X), -1)[:, plane]
            assert_array_equal(np.sign(scores), np.sign(points @ w + b - (rule[1] or 0)))
        assert_allclose(batch_mean.coef_[plane], np.mean([w for _, w, _ in steps], axis=0).astype(float), atol=1e-12)


def test_a_start_with_more_places_than_the_data():
    model = Perceptron(exact=True, shuffle=False, eta0=0.1).fit(*BOOK, coef_init=[0.005, -0.01], intercept_init=0.0001)
    assert (model.coef_.tolist(), model.intercept_.tolist()) == ([[0.105, 0.09]], [-0.2999])


def test_other_numbers_are_left_as_floats():
    X, y = noisy()
    model = Perceptron(threshold=0.5, max_iter=3, tol=None, shuffle=False, keep="last").fit(X, y)
    assert not model.exact_
    assert_array_equal(model.coef_[0], reference.train(X, plane_signs(y)[0], 3, threshold=0.5)[-1][2])
    assert_allclose(model.decision_function(X), X @ model.coef_[0] + model.intercept_ - 0.5)
    assert_array_equal(model.predict(X), model.decision_function(X) > 0)


def test_batch_form_in_pieces_and_on_sparse_rows(monkeypatch):
    X, y = noisy(n_classes=3, density=0.5)
    whole = Perceptron(update="batch", max_iter=10, tol=None).fit(X, y)
    monkeypatch.setattr(mistakes, "_SCORES_AT_ONCE", 100)
    assert_same_model(Perceptron(update="batch", max_iter=10, tol=None).fit(sparse.csr_array(X), y), whole)


def test_batch_form_counts_a_weight_as_copies_of_the_row():
    X, y = noisy()
    copies, model = np.arange(len(y)) % 3, Perceptron(update="batch", max_iter=10, tol=None)
    assert_allclose(model.fit(X, y, sample_weight=copies).coef_, model.fit(X.repeat(copies, 0), y.repeat(copies)).coef_)
