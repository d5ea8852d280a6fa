"""The book's example, and ordinary inputs on which other libraries give a wrong answer or none."""

from fractions import Fraction
from math import prod

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from trivium import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MixedNB, MultinomialNB

ALL = [GaussianNB, CategoricalNB, MultinomialNB, BernoulliNB, ComplementNB, MixedNB]
NAN = float("nan")

BOOK_X = list(zip([1] * 5 + [2] * 5 + [3] * 5, "SMMSSSMMLLLMMLL", strict=True))
BOOK_Y = [-1, -1, 1, 1, -1, -1, -1, 1, 1, 1, 1, 1, 1, 1, -1]


def assert_posterior(model, row, expected):
    assert_allclose(model.predict_proba([row])[0], expected, rtol=1e-12)


@pytest.mark.parametrize("model", [CategoricalNB(), MixedNB(kinds={0: "categorical"})], ids=type)
@pytest.mark.parametrize(
    ("smoothing", "factors", "joint", "posterior"),
    [
        (0, [[(6, 15), (2, 6), (3, 6)], [(9, 15), (3, 9), (1, 9)]], ["1/15", "1/45"], [3 / 4, 1 / 4]),
        (1, [[(7, 17), (3, 9), (4, 9)], [(10, 17), (4, 12), (2, 12)]], ["28/459", "5/153"], [28 / 43, 15 / 43]),
    ],
)
def test_the_books_example(model, smoothing, factors, joint, posterior):
    model.set_params(alpha=smoothing, prior_alpha=smoothing).fit(BOOK_X, BOOK_Y)
    record = model.explain((2, "S"))
    by_class = zip(*(term.frequencies for term in (record.prior, *record.terms)), strict=True)
    assert [[(each.numerator, each.denominator) for each in own] for own in by_class] == factors
    joint = list(map(Fraction, joint))
    assert [prod(Fraction(*pair) for pair in own) for own in factors] == joint
    assert_allclose(np.exp(model.predict_joint_log_proba([(2, "S")])[0]), np.array(joint, float), rtol=1e-14)
    assert np.exp(record.log_evidence) == pytest.approx(float(sum(joint)), rel=1e-14)
    assert_posterior(model, (2, "S"), posterior)
    assert record.prediction == -1


@pytest.mark.parametrize("model", [GaussianNB(), GaussianNB(var_smoothing=1e-9), MixedNB()], ids=repr)
@pytest.mark.parametrize("constant", [0, 0.1, 1.7e9])
def test_a_constant_column_says_nothing(model, constant):
    model.fit([[x, constant] for x in (0, 1, 4, 5)], [0, 0, 1, 1])
    assert_allclose(model.predict_proba([[4.5, 1e5]])[0], [np.exp(-32), 1], rtol=1e-5)


@pytest.mark.parametrize("model", [GaussianNB(), GaussianNB(var_smoothing=0.1), MixedNB()], ids=repr)
def test_when_nothing_varies_the_priors_remain(model):
    assert_posterior(model.fit(np.full((4, 2), 0.1), [0, 1, 1, 1]), [0.1, 7], [1 / 4, 3 / 4])


@pytest.mark.parametrize("smoothing", [None, 0])
def test_constant_within_a_class(smoothing):
    x = np.array([0.1, 0.1, 0.1, 1, 2])
    model = GaussianNB(var_smoothing=smoothing).fit(x[:, None], [0, 0, 0, 1, 1])
    assert_allclose(model.var_[:, 0], [x.var() / 3, 0.25])


def test_float32_is_summed_in_float64():
    X = np.random.default_rng(0).normal(5e6, 10, (200_000, 2)).astype(np.float32)
    y = np.arange(len(X)) % 2
    assert_allclose(GaussianNB().fit(X, y).var_[0], X[::2].astype(float).var(axis=0), rtol=1e-12)
    assert_array_equal(MultinomialNB().fit(X, y).feature_count_[0], X[::2].astype(float).sum(axis=0))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_an_outlier_of_little_weight_in_the_first_row_costs_no_digits(form):
    x, weights = np.array([1e9, 1, 2, 3]), np.array([1e-20, 1, 1, 1])
    model = GaussianNB().fit(form(x[:, None]), [0] * 4, weights)
    assert_allclose(model.var_.item(), np.cov(x, aweights=weights, ddof=0), rtol=1e-12)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("unit", [1e6, 1e-12, 1e200, 1e-200])
def test_units_never_matter(form, unit):
    X = np.array([[0.1, 0.2, 0.3, 0.7, 0.8, 0.9], [0, 2, 5, 1, 3, 4]]).T
    y, query = [0, 0, 0, 1, 1, 1], np.array([[0.2, 3]])
    expected = GaussianNB().fit(X, y).predict_log_proba(query)
    assert expected.argmax() == 0
    scaled = GaussianNB().fit(form(X * [1, unit]), y)
    assert_allclose(scaled.predict_log_proba(form(query * [1, unit])), expected, atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("heavy", [1e12, 1e17, 1e100])
def test_a_heavy_row_does_not_hide_the_spread_of_light_ones(form, heavy):
    model = GaussianNB().fit(form(np.array([[2.0], [1], [4], [0]])), [0] * 4, [0.1, heavy, 0.1, 0.1])
    assert_allclose(model.var_ * heavy, [[1.1]], rtol=1e-9)


def test_sparse_rows_far_from_the_origin():
    X = np.array([[1.7e9, 0], [1.7e9 + 2, 1], [1.7e9 + 3, 0], [1.7e9 + 6, 2]])
    model, queries = GaussianNB().fit(X, [0, 0, 1, 1]), np.vstack([X, [0, 1], [NAN, 0]])
    assert_allclose(model.predict_joint_log_proba(sparse.csr_array(queries)), model.predict_joint_log_proba(queries))


@pytest.mark.parametrize("kind", ALL)
def test_an_undeclared_label_is_refused(kind):
    model = kind().partial_fit([[1, 0], [0, 1]], ["ham", "spam"], classes=["ham", "spam"])
    with pytest.raises(ValueError, match=r"\['Spam'\] in y do not exist in the initial classes"):
        model.partial_fit([[1, 1]], ["Spam"])
    assert_array_equal(model.class_count_, [1, 1])


@pytest.mark.parametrize("kind", ALL)
def test_a_declared_class_with_no_rows_never_wins(kind):
    model = kind().partial_fit([[1, 0], [0, 1]], [0, 2], classes=[0, 1, 2])
    assert_array_equal(model.predict_proba([[1, 1], [9, 9]])[:, 1], 0)


@pytest.mark.parametrize("unseen", [2, -1, 0.5, 10**12, "two", NAN, None])
def test_an_unseen_category_is_skipped(unseen):
    model = CategoricalNB().fit([[0, 0], [1, 0], [1, 1], [0, 1], [1, 1]], [0, 0, 1, 1, 1])
    assert_posterior(model, [unseen, 1], [5 / 29, 24 / 29])


@pytest.mark.parametrize("code", [1, -4, 1000, 10**10, 2**63 - 1, 10**30, 0.7, 1e300, "text"])
def test_any_codes_are_categories(code):
    assert_posterior(CategoricalNB().fit([[0], [0], [0], [code]], [0, 0, 0, 1]), [code], [9 / 19, 10 / 19])


def test_no_smoothing_is_maximum_likelihood():
    assert_posterior(MultinomialNB(alpha=0).fit([[2, 0], [1, 1]], [0, 1]), [1, 0], [2 / 3, 1 / 3])
    assert_posterior(BernoulliNB(alpha=0).fit([[1, 0], [1, 1], [1, 0]], [0, 1, 1]), [1, 0], [1 / 2, 1 / 2])
    assert_posterior(ComplementNB(alpha=0).fit([[2, 0], [1, 1]], [0, 1]), [1, 0], [2 / 3, 1 / 3])
    assert_posterior(ComplementNB(alpha=0).fit([[2, 0], [1, 1]], [0, 1]), [5, 1], [0, 1])


@pytest.mark.parametrize("kind", [MultinomialNB, BernoulliNB, CategoricalNB])
def test_where_every_class_is_impossible_the_priors_remain(kind):
    model = kind(alpha=0).fit([[1, 0], [0, 1], [0, 1]], [0, 1, 1])
    assert_array_equal(model.predict_joint_log_proba([[1, 1]]), -np.inf)
    assert_posterior(model, [1, 1], [1 / 3, 2 / 3])
    assert model.predict([[1, 1]]) == 1


def test_complement_uses_a_prior_that_is_asked_for():
    assert_posterior(ComplementNB(class_prior=[0.01, 0.99]).fit([[2, 1], [1, 2]], [0, 1]), [1, 0], [1 / 67, 66 / 67])
    assert_posterior(ComplementNB(prior_alpha=1).fit([[2, 1], [1, 2], [0, 0]], [0, 1, 1]), [1, 0], [1 / 2, 1 / 2])


@pytest.mark.parametrize("kind", [GaussianNB, CategoricalNB, BernoulliNB, MixedNB])
def test_a_gap_is_left_out_of_the_statistics_and_the_product(kind):
    X = np.array([[0, 1], [NAN, 0], [1, 1], [2, 0], [0, NAN], [2, 3], [NAN, 0], [4, 0]])
    y, equal = np.array([0, 0, 0, 1, 1, 1, 1, 0]), {"priors" if kind is GaussianNB else "class_prior": [0.5, 0.5]}
    known = ~np.isnan(X[:, 0])
    alone = kind(**equal).fit(X[known, :1], y[known])
    assert_posterior(kind(**equal).fit(X, y), [2, NAN], alone.predict_proba([[2]])[0])


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("prior", [[-1, 2], [NAN, 1], [0, 0]])
def test_a_nonsensical_prior_is_refused(kind, prior):
    with pytest.raises(ValueError, match="Priors must be non-negative"):
        kind(**{"priors" if kind is GaussianNB else "class_prior": prior}).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("kind", [MultinomialNB, ComplementNB])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_negative_count_in_a_query_is_refused(kind, form):
    with pytest.raises(ValueError, match=r"Negative values in data passed to .* row 1, column 0"):
        kind().fit([[2, 1], [1, 2]], [0, 1]).predict(form([[1, 1], [-1, 0]]))


def test_a_tie_goes_to_the_first_class_in_any_order_of_columns():
    counts = np.array([1, 2, 3, 5, 8, 13, 21])
    for shift in range(1, 7):
        model = MultinomialNB().fit([counts, np.roll(counts, shift)], [0, 1])
        assert model.predict([np.ones(7)]) == 0
        assert_array_equal(model.predict_proba([np.ones(7)]), 0.5)


@pytest.mark.parametrize(
    "X", [[[2**53 + 1], [2**53], [np.nan]], sparse.csr_array([[2**53 + 1], [2**53], [2**53]])], ids=["list", "sparse"]
)
def test_large_codes_stay_distinct(X):
    assert CategoricalNB().fit(X, [0, 1, 1]).categories_[0].tolist() == [2**53, 2**53 + 1]


def test_bytes_that_are_not_text_are_categories():
    X = [[b"\xff"], [b"\xfe"]]
    assert CategoricalNB().fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_a_negative_entry_is_named_though_another_in_its_cell_outweighs_it():
    X = sparse.csr_array(([1.0, 2.0, -1.0], [0, 1, 1], [0, 1, 3]), shape=(2, 2))
    with pytest.raises(ValueError, match=r"Negative values.*row 1, column 1"):
        MultinomialNB().fit(X, [0, 1])
    assert X.nnz == 3


@pytest.mark.parametrize("row", [0, 17, 39])
@pytest.mark.parametrize("column", [0, 4])
def test_a_lone_gap_is_left_out_wherever_it_is(row, column):
    X, y = np.random.default_rng(0).random((40, 5)), np.arange(40) % 2
    X[row, column] = np.nan
    model = GaussianNB().fit(X, y)
    np.testing.assert_allclose(model.theta_, [np.nanmean(X[y == label], axis=0) for label in (0, 1)])
    np.testing.assert_allclose(model.var_, [np.nanvar(X[y == label], axis=0) for label in (0, 1)])


def test_gaussian_batches_that_hold_few_of_the_classes_give_the_whole_fit():
    random = np.random.default_rng(0)
    X, y = random.normal(1e6, size=(120, 3)), random.integers(12, size=120)
    X[random.random(X.shape) < 0.2] = NAN
    whole, streamed = GaussianNB().fit(X, y), GaussianNB()
    for start in range(0, 120, 4):
        streamed.partial_fit(X[start : start + 4], y[start : start + 4], classes=range(12))
    assert_allclose(streamed.theta_, whole.theta_, rtol=1e-14)
    assert_allclose(streamed.var_, whole.var_, rtol=1e-8)
