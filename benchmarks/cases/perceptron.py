"""The perceptron beside scikit-learn's and mlpack's, and the dual form beside a support vector machine."""

import warnings
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.exceptions import ConvergenceWarning

import trivium
from benchmarks.harness import Case, Race, public_data

TITLE = "Perceptron"

FIVE_EPOCHS = {"max_iter": 5, "tol": None}


def noisy_labels(X, n_classes, rng):
    """The largest of some linear scores, after noise a quarter of their size."""
    scores = X @ rng.normal(size=(X.shape[1], n_classes))
    scores -= scores.mean(axis=0)
    return (scores + rng.normal(scale=scores.std() / 4, size=scores.shape)).argmax(axis=1)


def dense(n_classes, n_rows=200_000, n_features=50, dtype=np.float64):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features)).astype(dtype)
    return X, noisy_labels(X, n_classes, rng)


@cache
def documents(n_classes, n_rows=200_000, n_words=100_000, length=50):
    """Counts of words whose frequencies follow Zipf's law."""
    rng = np.random.default_rng(0)
    ranks = (n_words ** rng.random(n_rows * length)).astype(np.int32) - 1
    words = rng.permutation(n_words).astype(np.int32)[ranks]
    starts = np.arange(n_rows + 1, dtype=np.int32) * length
    X = sparse.csr_array((np.ones(len(words)), words, starts), shape=(n_rows, n_words))
    X.sum_duplicates()
    return X, noisy_labels(X, n_classes, rng)


def no_less_accurate(X, y, allowance=0.03):
    def check(ours, theirs):
        assert ours.score(X, y) >= theirs.score(X, y) - allowance

    return check


def fit(data, **parameters):
    def prepare():
        X, y = data()
        warnings.simplefilter("ignore", ConvergenceWarning)
        return Race(
            ours=lambda: trivium.Perceptron(**parameters).fit(X, y),
            peers={"scikit-learn": lambda: lambda: linear_model.Perceptron(n_jobs=-1, **parameters).fit(X, y)},
            check=no_less_accurate(X, y),
        )

    return prepare


def fit_in_order():
    X, y = dense(10)

    def mlpack():
        from mlpack import perceptron

        return lambda: perceptron(training=X, labels=y, max_iterations=5)["output_model"]

    def check(ours, theirs):
        from mlpack import perceptron

        predictions = perceptron(input_model=theirs, test=X.copy())["predictions"]
        assert ours.score(X, y) >= np.mean(predictions == y) - 0.03

    return Race(lambda: trivium.Perceptron(shuffle=False, **FIVE_EPOCHS).fit(X, y), {"mlpack": mlpack}, check)


def partial_fits():
    X, y = dense(10, 10_000)

    def stream(model):
        for start in range(0, len(y), 100):
            model.partial_fit(X[start : start + 100], y[start : start + 100], classes=np.arange(10))
        return model.coef_

    return Race(
        ours=lambda: stream(trivium.Perceptron(shuffle=False, keep="last")),
        peers={"scikit-learn": lambda: lambda: stream(linear_model.Perceptron(shuffle=False))},
        check=np.testing.assert_array_equal,
    )


def hashed_batch():
    """A batch that touches few of the weights, as from HashingVectorizer."""
    X, y = documents(3, 100, 2**19)
    ours, theirs = (kind().partial_fit(X, y, [0, 1, 2]) for kind in (trivium.Perceptron, linear_model.Perceptron))
    peers = {"scikit-learn": lambda: lambda: theirs.partial_fit(X, y)}
    return Race(lambda: ours.partial_fit(X, y), peers, no_less_accurate(X, y, 0.1))


def frame(n_classes):
    X, y = dense(n_classes)
    return pd.DataFrame(X).add_prefix("column "), y


def predict(data, n_rows=None):
    def prepare():
        X, y = data()
        ours = trivium.Perceptron(max_iter=1, tol=None).fit(X, y)
        theirs = linear_model.Perceptron()
        theirs.coef_, theirs.intercept_, theirs.classes_ = ours.coef_, ours.intercept_, ours.classes_
        vars(theirs).update({name: value for name, value in vars(ours).items() if name.endswith("_in_")})
        rows = X[:n_rows]
        peers = {"scikit-learn": lambda: lambda: theirs.predict(rows)}
        return Race(lambda: ours.predict(rows), peers, np.testing.assert_array_equal)

    return prepare


@cache
def letter():
    table = np.loadtxt(public_data("letter-recognition.data"), str, delimiter=",")
    X, y = table[:, 1:].astype(float), table[:, 0]
    X = (X - X[:16_000].mean(axis=0)) / X[:16_000].std(axis=0)
    return X[:16_000], y[:16_000], X[16_000:], y[16_000:]


def dual_fit():
    X, y, test_X, test_y = letter()
    return Race(
        ours=lambda: trivium.DualPerceptron("rbf", gamma=0.25).fit(X, y),
        peers={"scikit-learn SVC": lambda: lambda: svm.SVC(gamma=0.25).fit(X, y)},
        check=no_less_accurate(test_X[:1000], test_y[:1000], 0.015),
    )


def dual_predict_one():
    X, y = dense(2, 1000, 10)
    ours, theirs = trivium.DualPerceptron("rbf", tol=None, max_iter=20).fit(X, y), svm.SVC().fit(X, y)
    row = X[np.abs(theirs.decision_function(X)).argmax(), None]
    peers = {"scikit-learn SVC": lambda: lambda: theirs.predict(row)}
    return Race(lambda: ours.predict(row), peers, np.testing.assert_array_equal)


CASES = [
    Case("Fit, 200k × 50, 5 epochs, 2 classes", fit(partial(dense, 2), **FIVE_EPOCHS), target=3),
    Case("Fit, the same in float32", fit(partial(dense, 2, dtype=np.float32), **FIVE_EPOCHS), target=3),
    Case("Fit, 200k × 50, 5 epochs, 10 classes", fit(partial(dense, 10), **FIVE_EPOCHS), target=6),
    Case("Fit, 200k × 50, 5 epochs, 10 classes, rows in order", fit_in_order, target=1.5),
    Case("Fit, sparse 200k × 100k, 5 epochs, 20 classes", fit(partial(documents, 20), **FIVE_EPOCHS), target=6),
    Case("Fit, sparse 200k × 100k, 5 epochs, 2 classes", fit(partial(documents, 2), **FIVE_EPOCHS)),
    Case("Fit, 10k × 784, 5 epochs, 10 classes", fit(partial(dense, 10, 10_000, 784), **FIVE_EPOCHS)),
    Case("Fit with L2, 50k × 50, 5 epochs", fit(partial(dense, 2, 50_000), penalty="l2", **FIVE_EPOCHS)),
    Case("Fit with L1, 50k × 50, 5 epochs", fit(partial(dense, 2, 50_000), penalty="l1", **FIVE_EPOCHS)),
    Case("Fit with L1, sparse 50k × 100k, 5 epochs", fit(partial(documents, 2, 50_000), penalty="l1", **FIVE_EPOCHS)),
    Case(
        "Fit with elastic net, sparse 50k × 100k, 5 epochs",
        fit(partial(documents, 2, 50_000), penalty="elasticnet", **FIVE_EPOCHS),
    ),
    Case("Fit with defaults, noisy 200k × 50", fit(partial(dense, 2))),
    Case("Fit with defaults, noisy 20k × 5", fit(partial(dense, 2, 20_000, 5))),
    # Small enough to run up to the floor of work: several times the peer's epochs.
    Case("Fit with defaults, noisy 5k × 20, 4 classes", fit(partial(dense, 4, 5_000, 20)), target=0.5),
    Case("partial_fit, 100 batches of 100 × 50, 10 classes", partial_fits),
    # Each call copies the weights and their running sum, so that a refused batch changes nothing.
    Case("partial_fit, sparse 100 × 500k, 3 classes", hashed_batch),
    Case("Predict, 200k × 50, 10 classes", predict(partial(dense, 10))),
    Case("Predict, pandas 200k × 50, 2 classes", predict(partial(frame, 2))),
    Case("Predict, 5k × 200, 200 classes", predict(partial(dense, 200, 5000, 200))),
    Case("Predict, sparse 50k × 100k, 2 classes", predict(partial(documents, 2, 50_000))),
    Case("Predict, sparse 200k × 100k, 20 classes", predict(partial(documents, 20))),
    Case("Predict one row, 50 features, 10 classes", predict(partial(dense, 10, 1000), 1), target=5),
    Case("Predict one row, pandas", predict(partial(frame, 2), 1)),
    Case("Predict one row, sparse", predict(partial(documents, 2, 50_000), 1)),
    Case("Dual, rbf: fit letter, 16k × 16, 26 classes", dual_fit, target=2),
    Case("Dual, rbf: predict one row", dual_predict_one, target=5),
]
