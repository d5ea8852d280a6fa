import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tests.perceptron.problems import BOOK, GATE_INPUTS, XOR, grids, plane_signs, separable
from tests.reference.perceptron import best_margin
from trivium import Perceptron, mistake_bound


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_worked_example(layout):
    result = mistake_bound(layout(BOOK[0]), BOOK[1])
    assert (result.separable, result.bound) == (True, 117)
    assert (result.radius, result.margin) == pytest.approx((26**0.5, 4.5**-0.5))


@pytest.mark.parametrize(("X", "y"), [(GATE_INPUTS, XOR), ([[1, 2], [1, 2]], "ab"), ([[0], [0]], "ab")])
def test_not_separable(X, y):
    result = mistake_bound(X, list(y))
    assert (result.separable, result.margin, result.bound) == (False, 0, math.inf)


@given(grids(most_features=3, most_classes=2, most_rows=6), st.data())
def test_margin_is_the_exact_one_in_any_units_and_far_from_the_origin(problem, data):
    X, y = problem
    for column in X.T:
        column *= 2.0 ** data.draw(st.integers(-10, 20))
        column += data.draw(st.sampled_from([0, 1024, 1.7e9]))
    expected, result = best_margin(X, plane_signs(y)[0]), mistake_bound(X, y)
    assert result.separable == (expected > 0)
    assert result.margin == pytest.approx(expected, rel=1e-6, abs=0)


@pytest.mark.parametrize(("scale", "margin"), [(1e200, 0.2), (1e-100, 5e-101)])
def test_extreme_magnitudes(scale, margin):
    assert mistake_bound(np.arange(4)[:, None] * scale, [0, 0, 0, 1]).margin == pytest.approx(margin, rel=1e-9, abs=0)


def test_a_very_thin_gap():
    assert mistake_bound([[0], [1e-10], [1], [2]], [0, 1, 1, 1]).margin == pytest.approx(5e-11, rel=1e-4, abs=0)


@given(st.integers(0, 10_000), st.integers(1, 6), st.sampled_from([0.1, 1, 7]))
def test_updates_never_exceed_the_bound(seed, n_features, eta0):
    X, y = separable(40, n_features, seed, gap=0.1)
    model = Perceptron(random_state=seed, eta0=eta0, max_iter=10**6, tol=None).fit(X, y)
    assert model.converged_
    assert model.n_updates_ <= mistake_bound(X, y).bound


def test_a_bound_that_is_attained():
    X, y = [[1], [-1]], [1, 0]
    assert Perceptron().fit(X, y).n_updates_ == mistake_bound(X, y).bound == 2


def test_a_few_rows_among_many_decide():
    X = np.random.default_rng(0).normal(size=(20_000, 10))
    X[:, 0] += np.sign(X[:, 0])
    X[[123, 17_000]] = 0
    X[[123, 17_000], 0] = 0.01, -0.01
    y = X[:, 0] > 0
    assert mistake_bound(X, y).margin == pytest.approx(0.01)
    X[9999], y[9999] = X[5], not y[5]
    assert not mistake_bound(X, y).separable


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0], [1], [2]], [0, 1, 2], "needs two classes, but y has 3"),
        ([[0], [1]], [0, 0], "needs two classes, but y has 1"),
        ([[0], [np.nan]], [0, 1], "NaN at row 1, column 0"),
        ([[0], [1]], [0, 1, 1], "inconsistent numbers"),
        (sparse.eye_array(5000), np.arange(5000) % 2, "5,000 rows and 5,000 columns"),
    ],
)
def test_refusals(X, y, message):
    with pytest.raises(ValueError, match=message):
        mistake_bound(X, y)


@pytest.mark.parametrize("offset", [0, 1000])
def test_far_more_columns_than_rows(offset):
    """Copies of the columns, scaled to keep every inner product, leave the margin as it was."""
    X, y = np.random.default_rng(0).normal(size=(8, 8)) + offset, np.arange(8) % 2
    wide = np.tile(X, 10_000) / 100
    assert mistake_bound(wide, y) == pytest.approx(mistake_bound(X, y), rel=1e-8)
    assert not mistake_bound(wide[[0, 1, 2, 0]], [0, 1, 0, 1]).separable


@pytest.mark.parametrize("seed", range(20))
def test_a_wide_table_of_mixed_units_has_the_margin_of_its_rows_repeated(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(6, 12)) * 10.0 ** rng.integers(-6, 7, 12), np.arange(6) % 2
    assert mistake_bound(X, y) == pytest.approx(mistake_bound(np.tile(X, (3, 1)), np.tile(y, 3)), rel=1e-8)
