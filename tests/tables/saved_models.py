"""One small fitted object of each kind that can be saved, and an answer from each."""

import warnings

import numpy as np
import polars as pl

import trivium

NAMES = sorted(name for name in trivium.__all__ if hasattr(getattr(trivium, name), "_restore"))
CASES = [*(name for name in NAMES if name != "TableClassifier"), "table-bayes", "table-knn", "table-perceptron"]

X = (np.arange(24)[:, None] * [1, 5, 7] % [4, 7, 9]).astype(float)
LABELS = np.where(X @ [3, -1, 1] > 5, "yes", "no")
QUERIES = X[::5] + np.array([0, 1, 0])
TABLE = pl.DataFrame(
    {
        "id": range(24),
        "size": [None, *X[1:, 0]],
        "colour": [["red", "green", None][int(x) % 3] for x in X[:, 1]],
        "day": [f"2024-0{int(x) + 1}-15" for x in X[:, 2]],
        "note": [f"they said {label} on visit {n}" for n, label in enumerate(LABELS)],
        "label": LABELS,
    }
)
_PARAMETERS = {
    "DualPerceptron": {"kernel": "rbf"},
    "RadiusNeighborsClassifier": {"radius": 4.0},
    "RadiusNeighborsRegressor": {"radius": 4.0},
}


def make(case):
    if case.startswith("table-"):
        return trivium.TableClassifier(case.removeprefix("table-")).fit(TABLE, "label")
    kind = getattr(trivium, case)
    if case.endswith("KDTree"):
        return kind(X)
    with warnings.catch_warnings(action="ignore"):
        return kind(**_PARAMETERS.get(case, {})).fit(X, X[:, 0] if case.endswith("Regressor") else LABELS)


def answer(model):
    """Numbers that depend on all that the model learned."""
    if isinstance(model, trivium.TableClassifier):
        if hasattr(model, "predict_proba"):
            return model.predict_proba(TABLE[::5])
        return np.array([model.explain(TABLE[row]).planes[0].score for row in range(5)])
    if hasattr(model, "query"):
        return np.array([model.query(query, k=3) for query in QUERIES])
    method = next(
        name for name in ("predict_proba", "decision_function", "predict", "kneighbors") if hasattr(model, name)
    )
    return np.array(getattr(model, method)(QUERIES))
