"""Naive Bayes beside scikit-learn and mlpack."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn import naive_bayes

import trivium
from benchmarks.harness import Case, Race, public_data

TITLE = "Naive Bayes"


def measurements(n_rows=1_000_000, n_features=50, n_classes=10):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    X = rng.random((n_rows, n_features))
    X[:, :10] += rng.random((n_classes, 10))[y, :n_features] / 4
    return X, y


def categories(n_rows=1_000_000, n_features=20, n_classes=10):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    X = rng.integers(12, size=(n_rows, n_features))
    X[:, 0] = np.minimum(X[:, 0], y)
    return X, y


def documents(n_rows=200_000, n_words=100_000, n_classes=20, length=60, dtype=np.float64):
    """Word counts in which a word's frequency falls with its rank, as in real text."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    ranks = (n_words ** rng.random((n_rows, length))).astype(np.int32)
    ranks[:, :5] += 50 * y[:, None]
    words = rng.permutation(n_words).astype(np.int32)[ranks.ravel() % n_words]
    ends = np.arange(0, len(words) + 1, length, dtype=np.int32)
    X = sparse.csr_array((np.ones(len(words), dtype), words, ends), shape=(n_rows, n_words))
    X.sum_duplicates()
    return X, y


def as_text(y, dtype=str):
    return np.array([f"class {label}" for label in range(y.max() + 1)], dtype)[y]


def agree(ours, theirs):
    if ours.dtype.kind == "f":
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
    else:
        assert np.mean(ours == theirs) > 0.999  # a near tie may fall either way


def mlpack_fit(X, y):
    from mlpack import nbc

    return lambda: nbc(training=X, labels=y)["output_model"]


def mlpack_call(model, method, X):
    from mlpack import nbc

    return nbc(input_model=model, test=X)["predictions" if method == "predict" else "probabilities"]


def race(name, make_data, method, labels=None, rows=None):
    X, y = make_data()
    y = y if labels is None else as_text(y, labels)
    ours, theirs = getattr(trivium, name), getattr(naive_bayes, name)
    with_mlpack = name == "GaussianNB" and labels is None and X.dtype == np.float64
    if method == "fit":

        def check(model, peer):
            sample = X[:2000]
            agree(model.predict(sample), peer.predict(sample) if isinstance(peer, theirs) else mlpack_call(peer, "predict", sample))

        peers = {"scikit-learn": lambda: lambda: theirs().fit(X, y), "mlpack": partial(mlpack_fit, X, y)}
        return Race(lambda: ours().fit(X, y), peers if with_mlpack else {"scikit-learn": peers["scikit-learn"]}, check)

    queries = X if rows is None else X[:rows]
    peers = {"scikit-learn": lambda: partial(getattr(theirs().fit(X, y), method), queries)}
    if with_mlpack and rows is None:
        peers["mlpack"] = lambda: partial(mlpack_call, mlpack_fit(X, y)(), method, queries)
    return Race(partial(getattr(ours().fit(X, y), method), queries), peers, agree)


def family(name, shape, make_data, fit_target, predict_target, *, text=True):
    targets = {"fit": fit_target, "predict": predict_target, "predict_proba": predict_target}
    for method, target in targets.items():
        yield Case(f"{name} {method}, {shape}", partial(race, name, make_data, method), target)
    for method in ("fit", "predict") if text else ():
        yield Case(f"{name} {method}, {shape}, text labels", partial(race, name, make_data, method, str), targets[method])


CASES = [
    *family("GaussianNB", "1M × 50, 10 classes", measurements, 15, 15),
    *family("CategoricalNB", "1M × 20, 10 classes", categories, 10, 10),
    *family("MultinomialNB", "200k × 100k sparse, 20 classes", documents, 4, 2),
    *family("BernoulliNB", "200k × 100k sparse, 20 classes", documents, 4, 2, text=False),
    *family("ComplementNB", "200k × 100k sparse, 20 classes", documents, 4, 2, text=False),
    *(
        Case(f"{name} predict, one row", partial(race, name, partial(make_data, 1000), "predict", rows=1), 5)
        for name, make_data in [
            ("GaussianNB", measurements),
            ("CategoricalNB", categories),
            ("MultinomialNB", categories),
            ("BernoulliNB", categories),
            ("ComplementNB", categories),
        ]
    ),
]
