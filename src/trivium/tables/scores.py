"""How predictions compare with the truth."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from trivium._inputs.arrays import Doubles, Integers


@dataclass(frozen=True)
class Scores:
    """`confusion[i, j]` counts the rows of class i that were predicted as class j.

    `baseline` is the accuracy of always answering the commonest class of training. Recall and precision have an item
    for each class, which is NaN if the class never occurs or is never predicted.
    """

    classes: list[Any]
    confusion: Integers
    baseline: float

    @classmethod
    def of(cls, truth: Integers, predicted: Integers, classes: list[Any], commonest: int, rows: Any = 1) -> Self:
        """`rows` says how many rows each pair stands for."""
        confusion = np.zeros((len(classes), len(classes)), np.intp)
        np.add.at(confusion, (truth, predicted), rows)
        return cls(classes, confusion, float(confusion[commonest].sum() / confusion.sum()))

    @property
    def rows(self) -> int:
        return int(self.confusion.sum())

    @property
    def accuracy(self) -> float:
        return int(self.confusion.trace()) / self.rows

    @property
    def recall(self) -> Doubles:
        return self._hits_among(self.confusion.sum(axis=1))

    @property
    def precision(self) -> Doubles:
        return self._hits_among(self.confusion.sum(axis=0))

    @property
    def beats_baseline(self) -> bool:
        """By more than the standard error of an accuracy on this many rows."""
        return self.accuracy - self.baseline > np.sqrt(self.baseline * (1 - self.baseline) / self.rows)

    def _hits_among(self, totals: Integers) -> Doubles:
        return self.confusion.diagonal() / np.where(totals > 0, totals, np.nan)
