"""Naive Bayes beside scikit-learn and mlpack."""

from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import naive_bayes
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OrdinalEncoder

import trivium
from benchmarks.harness import Case, Race, public_data

TITLE = "Naive Bayes"


@cache
def measurements(n_rows=1_000_000, n_features=50, n_classes=10):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    X = rng.random((n_rows, n_features))
    X[:, :10] += rng.random((n_classes, 10))[y, :n_features] / 4
    return X, y


@cache
def categories(n_rows=1_000_000, n_features=20, n_classes=10):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    X = rng.integers(12, size=(n_rows, n_features))
    X[:, 0] = np.minimum(X[:, 0], y)
    return X, y


@cache
def documents(n_rows=200_000, n_words=100_000, n_classes=20, length=60):
    """Word counts in which a word's frequency falls with its rank, as in real text."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    ranks = (n_words ** rng.random((n_rows, length))).astype(np.int32)
    ranks[:, :5] += 50 * y[:, None]
    words = rng.permutation(n_words).astype(np.int32)[ranks.ravel() % n_words]
    ends = np.arange(0, len(words) + 1, length, dtype=np.int32)
    X = sparse.csr_array((np.ones(len(words)), words, ends), shape=(n_rows, n_words))
    X.sum_duplicates()
    return X, y


def few_categories():
    return categories(1000)


@cache
def count_frame():
    X, y = categories(200_000, 50, 2)
    return pd.DataFrame(X.astype(float)).add_prefix("column "), y


def many_classes():
    return categories(5000, 200, 200)


@cache
def with_text_labels(make_data):
    X, y = make_data()
    return X, np.array([f"class {label}" for label in range(y.max() + 1)])[y]


def adult():
    table = pd.read_csv(public_data("adult.data"), header=None, skipinitialspace=True).add_prefix("column ")
    return table.iloc[:, :-1], table.iloc[:, -1]


def messages():
    table = pd.read_csv(public_data("SMSSpamCollection"), sep="\t", names=["label", "text"], quoting=3)
    return table[["text"]], table["label"]


def vectorised_messages():
    X, y = messages()
    return CountVectorizer().fit_transform(X["text"]), y


def agree(ours, theirs):
    if ours.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    else:
        assert np.mean(ours == theirs) > 0.999  # a near tie may fall either way


_fitted = {}  # the races in predicting take the models that the races in fitting made


def race(name, make_data, method, rows=None):
    X, y = make_data()

    def fit(library):
        model = _fitted[library, name, make_data] = getattr(library, name)().fit(X, y)
        return model

    def call(library):
        if method == "fit":
            return partial(fit, library)
        model = _fitted.get((library, name, make_data)) or fit(library)
        return partial(getattr(model, method), X if rows is None else X[:rows])

    def check_models(model, peer):
        agree(model.predict_proba(X[:2000]), peer.predict_proba(X[:2000]))

    return Race(call(trivium), {"scikit-learn": partial(call, naive_bayes)}, check_models if method == "fit" else agree)


def small_batch(name, make_data):
    X, y = make_data()
    batch = X[:32], y[:32]

    def call(library):
        model = getattr(library, name)().fit(X, y)
        return lambda: model.partial_fit(*batch)

    def check(model, peer):
        assert np.mean(model.predict(X[:500]) == peer.predict(X[:500])) > 0.9  # they have had more or fewer calls

    return Race(call(trivium), {"scikit-learn": partial(call, naive_bayes)}, check)


def fit_beside_mlpack():
    """Its predictions take several times as long as scikit-learn's, so it races only in fitting."""
    X, y = measurements()

    def prepare():
        from mlpack import nbc

        return lambda: partial(nbc, input_model=nbc(training=X, labels=y)["output_model"])

    def check(model, predict):
        agree(model.predict(X[:2000]), predict(test=X[:2000].copy())["predictions"])

    return Race(lambda: trivium.GaussianNB().fit(X, y), {"mlpack": prepare}, check)


def binned_and_encoded():
    numbers = KBinsDiscretizer(10, encode="ordinal", strategy="uniform"), make_column_selector(dtype_include="number")
    return make_pipeline(make_column_transformer(numbers, remainder=OrdinalEncoder()), naive_bayes.CategoricalNB())


def counted_words():
    return make_pipeline(make_column_transformer((CountVectorizer(), "text")), naive_bayes.MultinomialNB())


def race_from_a_frame(make_data, make_pipeline):
    """The models differ, so ours must only be as accurate."""
    X, y = make_data()

    def check(ours, theirs):
        assert np.mean(ours == y) >= np.mean(theirs == y) - 0.001

    peers = {"scikit-learn": lambda: lambda: make_pipeline().fit(X, y).predict(X)}
    return Race(lambda: trivium.MixedNB().fit(X, y).predict(X), peers, check)


def family(name, shape, make_data, fit_target, predict_target, *, text_labels=()):
    """Each method on integer labels, and those in `text_labels` on text too."""
    targets = {"fit": fit_target, "predict": predict_target, "predict_proba": predict_target}
    for method, target in targets.items():
        yield Case(f"{name} {method}, {shape}", partial(race, name, make_data, method), target)
    relabelled = partial(with_text_labels, make_data)
    for method in text_labels:
        yield Case(f"{name} {method}, {shape}, text labels", partial(race, name, relabelled, method), targets[method])


SPARSE = "200k × 100k sparse, 20 classes"

# The three counting estimators share the code for labels, and ComplementNB scores as MultinomialNB does.
CASES = [
    *family("GaussianNB", "1M × 50, 10 classes", measurements, 15, 15, text_labels=["fit"]),
    Case("GaussianNB fit, 1M × 50, 10 classes, beside mlpack", fit_beside_mlpack, 15),
    *family("CategoricalNB", "1M × 20, 10 classes", categories, 10, 10, text_labels=["fit", "predict"]),
    *family("MultinomialNB", SPARSE, documents, 4, 2, text_labels=["fit"]),
    *family("BernoulliNB", SPARSE, documents, 4, 2),
    *family("ComplementNB", SPARSE, documents, 4, 2),
    *(
        Case(f"{name} predict, one row of 20", partial(race, name, few_categories, "predict", rows=1), 5)
        for name in ["GaussianNB", "CategoricalNB", "MultinomialNB", "BernoulliNB"]
    ),
    Case("MultinomialNB predict, pandas 200k × 50, 2 classes", partial(race, "MultinomialNB", count_frame, "predict")),
    Case("MultinomialNB predict, 5k × 200, 200 classes", partial(race, "MultinomialNB", many_classes, "predict")),
    Case("GaussianNB partial_fit, 32 × 200, 200 classes", partial(small_batch, "GaussianNB", many_classes)),
    Case(f"MultinomialNB partial_fit, 32 more rows of {SPARSE}", partial(small_batch, "MultinomialNB", documents)),
    Case("MultinomialNB fit, SMS from CountVectorizer", partial(race, "MultinomialNB", vectorised_messages, "fit")),
    Case("MixedNB fit and predict, adult", partial(race_from_a_frame, adult, binned_and_encoded)),
    Case("MixedNB fit and predict, SMS", partial(race_from_a_frame, messages, counted_words)),
]
