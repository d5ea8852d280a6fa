"""What must hold for every estimator, on small tables with gaps, ties, constants and lonely classes."""

import pickle
from functools import partial, reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from tests.reference import bayes as reference
from trivium import BernoulliNB, CategoricalNB, ComplementNB, GaussianNB, MixedNB, MultinomialNB, load, save
from trivium.bayes.counts import Counts

COUNTED = [CategoricalNB, MultinomialNB, BernoulliNB, ComplementNB]
FIVE = [GaussianNB(), *(kind(alpha=alpha) for kind in COUNTED for alpha in (0, 0.5)), ComplementNB(alpha=0, norm=True)]
PLANNED = MixedNB(kinds=dict(enumerate(["gaussian", [0.5, 2], "categorical", "bernoulli", "text"])))

each_model = pytest.mark.parametrize("model", [*FIVE, PLANNED], ids=repr)
few_examples = settings(max_examples=15)


@st.composite
def problems(draw):
    """Training rows, their labels, and queries that also hold values unseen in training."""
    n_rows = draw(st.integers(1, 12))
    cells = st.sampled_from([0, 0, 1, 2, 3, np.nan, *draw(st.sampled_from([[], [0.25]]))])
    X = draw(arrays(float, (n_rows, 5), elements=cells, fill=st.nothing()))
    y = draw(arrays(int, n_rows, elements=st.integers(0, draw(st.integers(0, 5))), fill=st.nothing()))
    return X, y, np.vstack([X[:3], draw(arrays(float, (2, 5), elements=cells | st.just(7.0)))])


def assert_same_model(one, other, queries):
    assert_array_equal(one.classes_, other.classes_)
    joint = one.predict_joint_log_proba(queries), other.predict_joint_log_proba(queries)
    assert_allclose(*joint, rtol=1e-10, atol=1e-10)


REFERENCES = {
    GaussianNB: partial(reference.by_columns, reference.gaussian_term),
    CategoricalNB: partial(reference.by_columns, reference.categorical_term),
    BernoulliNB: partial(reference.by_columns, reference.bernoulli_term),
    MultinomialNB: reference.multinomial,
    ComplementNB: reference.complement,
}


@pytest.mark.parametrize("model", FIVE[:-1], ids=repr)
@given(problems())
def test_scores_match_the_reference(model, problem):
    X, y, queries = problem
    options = {"alpha": model.alpha} if hasattr(model, "alpha") else {}
    expected = [REFERENCES[type(model)](X.tolist(), y.tolist(), query, **options) for query in queries.tolist()]
    assert_allclose(model.fit(X, y).predict_joint_log_proba(queries), expected, rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("model", [*FIVE, PLANNED, MixedNB(alpha=0)], ids=repr)
@few_examples
@given(problems())
def test_probabilities_are_finite_sum_to_one_and_are_explained(model, problem):
    X, y, queries = problem
    probabilities = model.fit(X, y).predict_proba(queries)
    assert (probabilities >= 0).all()
    assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-14)
    assert_allclose(np.exp(model.predict_log_proba(queries)), probabilities, rtol=1e-12)
    assert_array_equal(model.predict(queries), model.classes_[probabilities.argmax(axis=1)])
    for query, joint in zip(queries, model.predict_joint_log_proba(queries), strict=True):
        record = model.explain(query)
        terms = [record.prior, *record.terms]
        assert_allclose(np.sum([term.log_factors for term in terms], axis=0), joint, rtol=1e-12, atol=1e-12)
        for term in filter(lambda term: term.frequencies, terms):
            ratios = np.array([each.numerator / each.denominator for each in term.frequencies])
            with np.errstate(divide="ignore"):
                assert_allclose(ratios**term.power, np.exp(term.log_factors), rtol=1e-12)


@each_model
@few_examples
@given(problems(), st.lists(st.integers(0, 12), max_size=8).map(sorted), st.randoms())
def test_any_batching_or_merging_gives_what_fit_gives(model, problem, borders, random):
    X, y, queries = problem
    weights = np.array([1.0, *random.choices([0, 0.3, 1, 2], k=len(y) - 1)])
    whole = clone(model).fit(X, y, weights)
    batches = [(X[rows], y[rows], weights[rows]) for rows in np.split(np.arange(len(y)), borders)]

    streamed = clone(model)
    for rows, labels, own in filter(lambda batch: len(batch[1]), batches):
        streamed.partial_fit(rows, labels, classes=y, sample_weight=own)
    assert_same_model(streamed, whole, queries)

    parts = [pickle.loads(pickle.dumps(clone(model)._count(*batch))) for batch in batches]
    random.shuffle(parts)
    halves = (reduce(Counts.merge, parts[first::2], Counts()) for first in (0, 1))
    assert_same_model(clone(model)._derive(Counts.merge(*halves)), whole, queries)


@pytest.mark.parametrize("model", [*FIVE, PLANNED, MixedNB()], ids=repr)
@few_examples
@given(problems(), st.randoms())
def test_a_weight_is_a_number_of_rows(model, problem, random):
    X, y, queries = problem
    weights = np.array(random.choices([0, 1, 2, 7], k=len(y)))
    weights[np.unique(y, return_index=True)[1]] = 2
    assert_same_model(model.fit(X, y, weights), clone(model).fit(X.repeat(weights, 0), y.repeat(weights)), queries)


@pytest.mark.parametrize("model", FIVE, ids=repr)
@few_examples
@given(problems())
def test_sparse_equals_dense(model, problem):
    X, y, queries = problem
    expected = model.fit(X, y).predict_joint_log_proba(queries)
    found = model.fit(sparse.csc_matrix(X), y).predict_joint_log_proba(sparse.csr_array(queries))
    assert_allclose(found, expected, rtol=1e-10, atol=1e-10)
    assert_allclose(model.explain(sparse.csr_array(queries[:1])).joint_log_probabilities, found[0], atol=1e-10)


@pytest.mark.parametrize("model", [*FIVE, MixedNB()], ids=repr)
@few_examples
@given(problems(), st.permutations(range(5)))
def test_reordering_columns_changes_nothing(model, problem, order):
    X, y, queries = problem
    expected = model.fit(X, y).predict_proba(queries)
    assert_allclose(model.fit(X[:, order], y).predict_proba(queries[:, order]), expected, atol=1e-10)


@pytest.mark.parametrize("model", [GaussianNB(), CategoricalNB(), BernoulliNB(), MixedNB()], ids=repr)
@given(problems(), arrays(float, 5, elements=st.sampled_from([1, 0.1, 3e7, 1e-180, 1e180])))
def test_rescaling_columns_changes_nothing(model, problem, units):
    X, y, queries = problem
    expected = model.fit(X, y).predict_proba(queries)
    assert_allclose(model.fit(X * units, y).predict_proba(queries * units), expected, atol=1e-9)


@each_model
@settings(max_examples=5)
@given(problems())
def test_a_saved_model_predicts_and_learns_as_before(tmp_path_factory, model, problem):
    X, y, queries = problem
    save(model.fit(X, y), path := tmp_path_factory.mktemp("models") / "model")
    loaded = load(path)
    assert_array_equal(loaded.predict_proba(queries), model.predict_proba(queries))
    assert_same_model(loaded.partial_fit(X[:1], y[:1]), model.partial_fit(X[:1], y[:1]), queries)


@each_model
def test_a_refused_call_leaves_the_model_as_it_was(model):
    X, y = np.arange(20.0).reshape(4, 5) % 3, [0, 1, 0, 1]
    before = pickle.dumps(model.fit(X, y))
    infinite = X.copy()
    infinite[2, 1] = np.inf
    for call, message in [
        (lambda: model.fit(infinite, y), "infinity at row 2, column 1"),
        (lambda: model.partial_fit(infinite, y), "infinity at row 2, column 1"),
        (lambda: model.predict(infinite), "infinity at row 2, column 1"),
        (lambda: model.partial_fit(X[:, :2], y), "expecting 5 features"),
        (lambda: model.partial_fit(X, [0, 1, 0, 2]), "do not exist in the initial classes"),
        (lambda: model.fit(X, y[:3]), "inconsistent numbers of samples"),
        (lambda: model.fit(X, y, [0] * 4), "non-zero"),
        (lambda: model.fit(X, y, [1e308] * 4), "Scale the weights down"),
        (lambda: model.fit(X[:0], []), "0 sample"),
        (lambda: model.explain(X), "one row"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
        assert pickle.dumps(model) == before
