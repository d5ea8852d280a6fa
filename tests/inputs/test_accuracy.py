import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

from trivium import GaussianNB

X = np.array([[0], [1], [2], [7], [8], [9]])


@pytest.mark.parametrize("kind", [np.array, list, pd.Series, lambda y: pd.Series(y, dtype="category")])
@pytest.mark.parametrize("labels", [[3, 5, 8], [3.0, 5.0, 8.0], ["a", "b", "unseen"]])
@pytest.mark.parametrize("weights", [None, [1, 2, 0, 4, 0.5, 6]])
def test_score_is_the_accuracy(kind, labels, weights):
    model, y = GaussianNB().fit(X, np.repeat(labels[:2], 3)), kind([labels[code] for code in (0, 1, 0, 1, 2, 1)])
    assert model.score(X, y, weights) == pytest.approx(accuracy_score(y, model.predict(X), sample_weight=weights))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (list("000111"), "string and number"),
        (X[:, 0].astype("M8[D]"), "number and date"),
        (X[:, 0] / 2, "continuous"),
        ([0], "samples"),
    ],
)
def test_score_refuses_labels_of_another_kind(y, message):
    with pytest.raises(ValueError, match=message):
        GaussianNB().fit(X, [0, 0, 0, 1, 1, 1]).score(X, y)
