import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from trivium import KNeighborsClassifier, KNeighborsClassifierCV, RadiusNeighborsClassifier
from trivium.trace.vote import Neighbor, Vote

TABLE = pd.DataFrame({"x": [0, 4, 1, 9], "y": [2, 0, 0, 9]})
LABELS = ["red", "red", "blue", "blue"]


@pytest.mark.parametrize(
    "row", [[0, 0], np.zeros(2), {"y": 0, "x": 0}, pd.Series({"y": 0, "x": 0}), pd.DataFrame({"x": [0], "y": [0]})]
)
def test_the_whole_record(row):
    model = KNeighborsClassifier(3, weights="distance").fit(TABLE, LABELS, sample_weight=[2, 1, 1, 1])
    assert model.explain(row) == Vote(
        query=(0, 0),
        feature_names=("x", "y"),
        metric="euclidean",
        p=2,
        radius=None,
        weighting="distance",
        neighbors=(
            Neighbor(2, (1, 0), 1, "blue", 1),
            Neighbor(0, (0, 2), 2, "red", 1),
            Neighbor(1, (4, 0), 4, "red", 0.25),
        ),
        classes=("blue", "red"),
        tally=(1, 1.25),
        probabilities=(4 / 9, 5 / 9),
        prediction="red",
        decided_by="majority",
    )


def test_a_row_with_names_is_matched_by_name():
    model = KNeighborsClassifier(1).fit(TABLE, LABELS)
    assert model.explain(pd.Series({"y": 0, "x": 4})).query == (4, 0)
    with pytest.raises(ValueError, match=r"no value for the columns \['y'\]"):
        model.explain({"x": 4})


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsClassifier(4, ties="nearest", class_weight="balanced"),
        RadiusNeighborsClassifier(0.3, weights="distance"),
        KNeighborsClassifierCV(5),
    ],
)
def test_it_agrees_with_the_prediction_and_changes_nothing(model):
    rng = np.random.default_rng(0)
    X, queries = rng.random((80, 2)), rng.random((10, 2))
    before = pickle.dumps(model.fit(X, rng.integers(0, 3, 80)))
    records = [model.explain(row) for row in queries]
    assert pickle.dumps(model) == before
    assert [record.prediction for record in records] == model.predict(queries).tolist()
    assert [list(record.probabilities) for record in records] == model.predict_proba(queries).tolist()


@pytest.mark.parametrize(("ties", "prediction"), [("first", "blue"), ("nearest", "red")])
def test_it_names_the_rule_that_settled_a_tie(ties, prediction):
    record = KNeighborsClassifier(2, ties=ties).fit(TABLE, LABELS).explain([0, 2])
    assert (record.decided_by, record.prediction) == (ties, prediction)


def test_an_outlier():
    record = RadiusNeighborsClassifier(outlier_label="none").fit(TABLE, LABELS).explain([50, 50])
    assert (record.neighbors, record.decided_by, record.prediction, record.radius) == ((), "outlier", "none", 1)


def test_sparse_rows_and_several_outputs():
    X = sparse.csr_array(TABLE.to_numpy())
    record = KNeighborsClassifier(1, metric="cosine").fit(X, [[0, 5], [0, 6], [1, 7], [1, 8]]).explain(X[3], output=1)
    assert (record.query, record.p, record.neighbors[0].point, record.prediction) == (None, None, None, 8)


@pytest.mark.parametrize(("row", "message"), [(TABLE, "one row, but got 4"), ([1, 2, 3], "3 features")])
def test_it_takes_one_whole_row(row, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(1).fit(TABLE, LABELS).explain(row)
