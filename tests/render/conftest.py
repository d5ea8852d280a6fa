import matplotlib
import numpy as np
import pandas as pd
import pytest

from trivium import DualPerceptron, KNeighborsClassifier, MixedNB, Perceptron, gradient_descent, steps

matplotlib.use("agg")

#: A name that is markup in every format at once.
MARKUP = "<b>$x_1$</b>&|*[a]*%#\\{\x1b"


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(scope="session")
def marked_up_records():
    X, y = pd.DataFrame({MARKUP: [1.0, 2, 4], "长度βΔ": [1.0, 3, 2]}), np.array([MARKUP, "好", "好"])
    return [
        steps.perceptron(X, y),
        steps.kdtree(X, query=(2, 2)),
        steps.knn(X, y, query=(1, 1), k=3),
        steps.bayes(X, y, query=(1, 1)),
        Perceptron().fit(X, y).explain(X[:1]),
    ]


@pytest.fixture(scope="session")
def records():
    """Every kind of record, in each of the shapes that is written or drawn differently."""
    random = np.random.default_rng(0)
    X, y = random.normal(size=(12, 3)), np.arange(12) % 3
    few = {"max_iter": 1, "tol": None, "trace": True}
    curved = DualPerceptron("rbf", **few).fit(X, y == 0)
    table = pd.DataFrame({"size": X[:, 0], "kind": list("abc" * 4), "note": ["red fox", "red red hen"] * 6})
    mixed = MixedNB(kinds={"size": "binned", "note": "text"}).fit(table, y)
    return {
        **{name: getattr(steps, name)() for name in ("perceptron", "dual", "descent", "kdtree", "knn", "bayes")},
        "threshold": steps.nand(epochs=1),
        "batch": steps.perceptron(batch=True, threshold=0.5, epochs=2),
        "one feature": steps.perceptron([[1], [2]], ["a", "b"], epochs=2),
        "three classes": Perceptron(**few).fit(X[:4], y[:4]).trace_,
        "curved": curved.trace_,
        "score": Perceptron(threshold=0.5, **few).fit(X, y).explain(X[0]),
        "support": curved.explain(X[0]),
        "contours": steps.descent([[1, 0, 0], [2, 0, 0]]),
        "line search": gradient_descent(lambda x: x @ x, [1, 2, 3], trace=True).trace,
        "large tree": steps.kdtree(random.random((17, 3)), axis="variance"),
        "vote": KNeighborsClassifier(3, weights="distance").fit(X, y).explain(X[0] + 0.1),
        "mixed": mixed.explain({"size": 0.1, "kind": None, "note": "red red wolf"}),
    }
