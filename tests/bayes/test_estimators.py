"""The five classes beside scikit-learn's, on inputs large enough for blocks and threads, and their own options."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score

import trivium
from trivium import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MultinomialNB
from trivium._inputs.state import DamagedModelError, SavedState
from trivium.bayes import categories, events, moments, posterior

LIKE_THE_PEER = [
    ("GaussianNB", {"var_smoothing": 1e-3}),
    ("CategoricalNB", {"alpha": 0.3, "min_categories": 9}),
    ("MultinomialNB", {"alpha": np.linspace(0.1, 2, 35), "fit_prior": False}),
    ("BernoulliNB", {"binarize": 2.5}),
    ("ComplementNB", {}),
    ("ComplementNB", {"norm": True}),
]
ATTRIBUTES = (
    "theta_ var_ epsilon_ class_prior_ class_count_ class_log_prior_ feature_count_ feature_all_ feature_log_prob_"
)


@pytest.fixture
def small_blocks(monkeypatch):
    for module in (categories, moments, posterior):
        monkeypatch.setattr(module, "_BLOCK_CELLS", 1000)
    monkeypatch.setattr(categories, "_SAMPLE_ROWS", 10)
    for limit in ("_THREADED_CELLS", "_SLAB_CELLS"):
        monkeypatch.setattr(events, limit, 5000)
    monkeypatch.setattr(events, "_CACHED_SUMS", 20)


def table(n_classes):
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(801, 35))
    X[:, 3] = 0
    return X, np.array([f"class {n}" for n in range(n_classes)])[rng.integers(n_classes, size=len(X))]


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("name", "options"), LIKE_THE_PEER)
@pytest.mark.parametrize(("n_classes", "form"), [(2, np.asfortranarray), (37, sparse.csr_array), (5, np.float32)])
def test_answers_and_attributes_equal_scikit_learns(name, options, n_classes, form):
    X, y = table(n_classes)
    ours, theirs = getattr(trivium, name)(**options).fit(form(X), y), getattr(naive_bayes, name)(**options).fit(X, y)
    for attribute in [*ATTRIBUTES.split(), "category_count_", "n_categories_"]:
        if hasattr(theirs, attribute):
            assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), rtol=1e-11, atol=1e-13)
    X[0, 0] = 8
    for method in ("predict_proba", "predict_log_proba", "predict_joint_log_proba"):
        assert_allclose(getattr(ours, method)(form(X)), getattr(theirs, method)(X), rtol=1e-10)
    assert_array_equal(ours.predict(form(X)), theirs.predict(X), strict=True)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(("name", "options"), LIKE_THE_PEER)
def test_threads_change_no_bit(name, options, monkeypatch):
    X, y = table(5)
    weights, answers = np.random.default_rng(0).random(len(y)), []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        answers.append(getattr(trivium, name)(**options).fit(X, y, weights).predict_proba(X))
    assert_array_equal(*answers)


@pytest.mark.parametrize("kind", [GaussianNB, CategoricalNB, MultinomialNB, BernoulliNB, ComplementNB])
@pytest.mark.parametrize("columns", [[2, 0, 2, 1, 0], [2, 0, 2, 1, 2]])
def test_sparse_entries_may_be_unsorted_or_repeated(kind, columns):
    X, y = sparse.csr_array(([1, 2, 3, 4, 5], columns, [0, 2, 5, 5]), shape=(3, 3)), [0, 1, 1]
    expected = kind().fit(X.toarray(), y).predict_joint_log_proba(X.toarray())
    assert_allclose(kind().fit(X, y).predict_joint_log_proba(X), expected)
    assert X.indices.tolist() == columns


@pytest.mark.parametrize(("part", "at", "value"), [("indices", 0, 7), ("indptr", 1, 9), ("indptr", 2, 0)])
def test_a_malformed_sparse_matrix_is_refused(part, at, value):
    X = sparse.csr_array(np.eye(2))
    getattr(X, part)[at] = value
    with pytest.raises(ValueError, match="malformed"):
        MultinomialNB().fit(X, [0, 1])


def test_the_default_gaussian_beats_scikit_learns_on_digits():
    X, y = load_digits(return_X_y=True)
    ours, theirs = (cross_val_score(kind(), X, y).mean() for kind in (GaussianNB, naive_bayes.GaussianNB))
    assert ours > theirs + 0.02


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("rare", [500, -(2**63), 0.5])
def test_a_category_that_a_sample_would_miss_is_counted(rare):
    X = np.array([[0], [rare]] + [[1]] * 1000)
    model = CategoricalNB().fit(X, [0] * len(X))
    assert dict(zip(model.categories_[0], model.category_count_[0][0], strict=True)) == {0: 1, rare: 1, 1: 1000}


@pytest.mark.parametrize(
    "form",
    [
        lambda cells: np.array(cells, object)[:, None],
        lambda cells: pd.DataFrame({"a": cells}),
        lambda cells: pd.DataFrame({"a": pd.Categorical(cells, sorted(set(cells) - {None}, reverse=True))}),
        lambda cells: pl.DataFrame({"a": cells}),
        lambda cells: pl.DataFrame({"a": cells}, {"a": pl.Categorical}),
        lambda cells: pl.DataFrame({"a": cells}, {"a": pl.Enum(["z", "c", "b", "a"])}),
        lambda cells: pl.DataFrame({"a": cells}).to_arrow(),
    ],
)
def test_categories_are_matched_by_value_not_by_code(form):
    model = CategoricalNB().fit(form(["b", "a", None, "b"]), [1, 0, 0, 1])
    assert model.categories_[0].tolist() == ["a", "b"]
    assert_allclose(model.predict_proba(form(["c", "b", None]))[:, 1], [1 / 2, 9 / 13, 1 / 2])
    assert_allclose(model.predict_proba(form([None])), 1 / 2)


@pytest.mark.parametrize("frame", [pl.DataFrame, lambda columns: pd.DataFrame(columns, dtype="Int64")])
def test_large_codes_beside_gaps_stay_distinct(frame):
    codes = [2**60, 2**60 + 1]
    assert CategoricalNB().fit(frame({"a": [*codes, None]}), [0, 1, 1]).categories_[0].tolist() == codes


def test_intervals_are_categories():
    X = pd.DataFrame({"age": pd.cut([5, 15, 16, 99], [0, 10, 20])})
    model = CategoricalNB().fit(X, [0, 1, 1, 0])
    assert model.categories_[0].tolist() == ["(0, 10]", "(10, 20]"]
    assert model.explain(X.iloc[1]).terms[0].frequencies[1].count == 2


def test_a_spread_beyond_float64_is_refused():
    with pytest.raises(ValueError, match="too large"):
        GaussianNB().fit([[-1.7e308], [1.7e308]], [0, 1])


@pytest.mark.parametrize("kind", [CategoricalNB, BernoulliNB])
def test_alpha_for_each_feature(kind):
    X, y = table(2)
    alone = [kind(alpha=alpha, fit_prior=False).fit(X[:, [at]], y) for at, alpha in enumerate([0.5, 300])]
    expected = sum(model.predict_joint_log_proba(X[:, [at]]) for at, model in enumerate(alone)) + np.log(2)
    model = kind(alpha=[0.5, 300], fit_prior=False).fit(X[:, :2], y)
    assert_allclose(model.predict_joint_log_proba(X[:, :2]), expected)


def test_an_unforced_alpha_is_raised():
    with pytest.warns(UserWarning, match="alpha too small"):
        model = MultinomialNB(alpha=0, force_alpha=False).fit([[1, 0]], [0])
    assert_allclose(np.exp(model.feature_log_prob_[0, 1]), 1e-10)


def test_bernoulli_thresholds_and_fractions():
    X = np.array([[0.1], [0.5]], np.float32)
    assert_array_equal(BernoulliNB(binarize=0.1).fit(X, [0, 1]).feature_count_, [[0], [1]])
    model = BernoulliNB(binarize=None).fit(X, [0, 1])
    assert_allclose(model.predict_proba(X), naive_bayes.BernoulliNB(binarize=None).fit(X, [0, 1]).predict_proba(X))
    record = model.explain(X[1])
    assert_allclose(np.add(record.prior.log_factors, record.terms[0].log_factors), record.joint_log_probabilities)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GaussianNB(priors=[0.5, 0.6]), "sum of the priors should be 1"),
        (GaussianNB(priors=[1]), "Number of priors must match"),
        (GaussianNB(var_smoothing=-1), "'var_smoothing' parameter"),
        (MultinomialNB(alpha=[1, 1, 1]), "Got 3 elements instead of 2"),
        (MultinomialNB(alpha=[1, -1]), "values in alpha must be greater than 0"),
        (ComplementNB(class_prior=[0.5, 0.5], prior_alpha=1), "prior_alpha"),
        (BernoulliNB(binarize=None), "Values above 1.*row 1, column 0"),
        (CategoricalNB(min_categories=[1.5, 2]), "integral type"),
        (CategoricalNB(min_categories=[2]), "should have shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0, 1], [2, 0]], [0, 1])


def test_counts_of_other_columns_or_labels_do_not_merge():
    counts = GaussianNB()._count([[1, 2]], [0])
    with pytest.raises(ValueError, match="different columns"):
        counts.merge(GaussianNB()._count([[1]], [0]))
    with pytest.raises(ValueError, match="string and number"):
        counts.merge(GaussianNB()._count([[1, 2]], ["a"]))


@pytest.mark.parametrize("kind", [GaussianNB, CategoricalNB, BernoulliNB, trivium.MixedNB])
@pytest.mark.parametrize("damage", [{"classes": np.array([1, 0])}, {"statistics": []}, {"statistics": [{}]}, {}])
def test_a_state_that_does_not_fit_is_refused(kind, damage):
    state = kind().fit([[0, 1], [2, 0]], [0, 1])._state() | damage
    blank = kind()
    blank.n_features_in_ = 2 if damage else 3
    with pytest.raises(DamagedModelError):
        blank._restore(SavedState(state))


@pytest.mark.parametrize("kind", [GaussianNB, MultinomialNB, BernoulliNB, CategoricalNB])
def test_a_large_array_in_column_order_gives_the_same_model(kind):
    X, y = np.random.default_rng(0).integers(4, size=(3001, 23)), np.arange(3001) % 5
    expected, by_columns = kind().fit(X.astype(float), y).predict_joint_log_proba(X), np.asfortranarray(X)
    assert_allclose(kind().fit(by_columns, y).predict_joint_log_proba(by_columns), expected, rtol=1e-13)
