"""Small problems that several test files use."""

import numpy as np
from hypothesis import strategies as st

BOOK = np.array([[3.0, 3], [4, 3], [1, 1]]), np.array([1, 1, -1])
GATE_INPUTS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
NAND, XOR = np.array([1, 1, 1, 0]), np.array([0, 1, 1, 0])


def noisy(n_rows=200, n_features=13, n_classes=2, seed=0, density=1.0, noise=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)) * (rng.random((n_rows, n_features)) < density)
    scores = X @ rng.normal(size=(n_features, n_classes)) + noise * rng.normal(size=(n_rows, n_classes))
    y = scores.argmax(axis=1)
    y[:n_classes] = np.arange(n_classes) if noise else y[:n_classes]
    return X, y


def separable(n_rows=60, n_features=3, seed=0, gap=0.3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    scores = X @ rng.normal(size=n_features)
    scores -= np.median(scores)
    clear = np.abs(scores) > gap * scores.std()
    return X[clear], (scores[clear] > 0).astype(int)


@st.composite
def grids(draw, most_features=19, most_classes=4, most_rows=12):
    """Small whole numbers, so that ties are common. Every class is present."""
    n_classes = draw(st.integers(2, most_classes))
    n_rows, n_features = draw(st.integers(n_classes, most_rows)), draw(st.integers(1, most_features))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    return rng.integers(-3, 4, (n_rows, n_features)).astype(float), rng.permutation(np.arange(n_rows) % n_classes)


def plane_signs(y):
    """±1 for each plane and row."""
    classes = np.unique(y)
    return [np.where(y == label, 1, -1).tolist() for label in (classes[1:] if len(classes) == 2 else classes)]


def assert_same_model(a, b):
    np.testing.assert_array_equal(a.coef_, b.coef_)
    np.testing.assert_array_equal(a.intercept_, b.intercept_)
