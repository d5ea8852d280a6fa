"""A masked cell is a missing one, wherever it comes in."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import trivium
from trivium._inputs.masks import unmasked
from trivium.tables.frames import as_frame

X = np.array([[0, 1], [1, 0], [2, 9], [3, 1], [4, 0], [5, 1]])
y = np.array([0, 0, 0, 1, 1, 1])
MASKED, GAPPED = np.ma.masked_equal(X, 9), np.where(X == 9, np.nan, X)
THIRD = np.arange(6) == 2
BAYES = ["GaussianNB", "MultinomialNB", "BernoulliNB", "ComplementNB", "CategoricalNB", "MixedNB"]
OTHERS = ["Perceptron", "DualPerceptron", "KNeighborsClassifier", "KNeighborsRegressor"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (np.float32([1, 2]), np.float32([1, np.nan])),
        (np.int8([1, 2]), np.array([1, np.nan])),
        (np.array([2**60 + 1, 2]), np.array([2**60 + 1, None])),
        (np.array([True, False]), np.array([True, None])),
        (np.array(["a", "b"]), np.array(["a", None])),
        (np.array(["2020", "2021"], "M8[D]"), np.array(["2020", "NaT"], "M8[D]")),
    ],
)
def test_the_other_cells_keep_their_values(cells, expected):
    assert_array_equal(unmasked(np.ma.array(cells, mask=[0, 1])), expected, strict=True)


def test_nothing_masked_is_not_copied():
    assert np.shares_memory(unmasked(np.ma.array(X, mask=False)), X)


@pytest.mark.parametrize("name", BAYES)
def test_naive_bayes_leaves_a_masked_cell_out(name):
    model, expected = getattr(trivium, name)().fit(MASKED, y), getattr(trivium, name)().fit(GAPPED, y)
    for rows in MASKED, list(MASKED):
        assert_array_equal(model.predict_joint_log_proba(rows), expected.predict_joint_log_proba(GAPPED))
    for row in MASKED[2], list(MASKED[2]):
        assert model.explain(row).terms[1].skipped == "missing"


@pytest.mark.parametrize("name", OTHERS)
def test_other_estimators_refuse_a_masked_cell(name):
    model = getattr(trivium, name)().fit(X, y)
    for call in lambda: model.fit(MASKED, y), lambda: model.predict(MASKED), lambda: model.predict(list(MASKED)):
        with pytest.raises(ValueError, match="NaN at row 2, column 1"):
            call()


@pytest.mark.parametrize("name", ["GaussianNB", "Perceptron", "KNeighborsClassifier", "KNeighborsRegressor"])
@pytest.mark.parametrize("method", ["fit", "score"])
def test_masked_labels_and_weights_are_refused(name, method):
    call = getattr(getattr(trivium, name)().fit(X, y), method)
    with pytest.raises(ValueError, match="NaN"):
        call(X, np.ma.array(y, mask=THIRD))
    with pytest.raises(ValueError, match="sample_weight contains NaN"):
        call(X, y, sample_weight=np.ma.array(np.ones(6), mask=THIRD))


@pytest.mark.parametrize(
    "call",
    [
        lambda: trivium.KDTree(MASKED),
        lambda: trivium.KDTree(X).query(MASKED[2]),
        lambda: trivium.TextbookKDTree(MASKED),
        lambda: trivium.mistake_bound(MASKED, y),
        lambda: trivium.Perceptron().fit(X, y).explain(MASKED[2]),
        lambda: trivium.Perceptron().fit(X, y, coef_init=MASKED[2]),
        lambda: trivium.GaussianNB().fit(X, np.ma.array(list("aaabbb"), mask=THIRD)),
        lambda: trivium.gradient_descent(np.sum, MASKED[2]),
    ],
)
def test_other_calls_refuse_a_masked_cell(call):
    with pytest.raises(ValueError, match=r"NaN|finite"):
        call()


def test_a_masked_least_number_of_categories_is_refused():
    with pytest.raises(ValueError, match="integral type"):
        trivium.CategoricalNB(min_categories=MASKED[2]).fit(X, y)


@pytest.mark.parametrize("table", [MASKED, {"x0": MASKED[:, 0], "x1": MASKED[:, 1]}])
def test_a_table_has_a_gap_for_a_masked_cell(table):
    assert as_frame(table)["x1"].fill_nan(None).to_list() == [1, 0, None, 1, 0, 1]
