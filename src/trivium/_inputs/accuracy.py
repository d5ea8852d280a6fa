"""A classifier's `score`, with labels and weights checked as `fit` checks them."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
lazy from sklearn.metrics import accuracy_score

from trivium._inputs.labels import check_target, encode_labels
from trivium._inputs.masks import unmasked
from trivium._inputs.weights import check_sample_weight


class Classifier(ClassifierMixin):
    """scikit-learn's mixin sorts both sets of labels to compare them, which takes longer than predicting."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows, or of their weight, that `predict` labels as y does."""
        predicted = self.predict(X)
        weights = check_sample_weight(sample_weight, len(predicted))
        if predicted.ndim > 1:
            return accuracy_score(unmasked(y), predicted, sample_weight=weights)
        y = check_target(self, y, len(predicted))
        labels, _ = encode_labels(y)
        if len(kinds := {_kind(labels), _kind(self.classes_)}) > 1:
            mix = " and ".join(sorted(kinds, reverse=True))
            raise ValueError(f"Mix of label input types ({mix}): {labels} and {self.classes_}")
        right = predicted == y
        return float(np.count_nonzero(right) / len(right) if weights is None else weights[right].sum() / weights.sum())


def _kind(labels: np.ndarray) -> str:
    """Labels of two kinds are never equal, so comparing them would score 0 without a word."""
    return "string" if isinstance(labels[0], str) else "date" if isinstance(labels[0], np.datetime64) else "number"
