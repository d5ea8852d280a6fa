"""What training keeps: float64 sums that can be taken from any parts of the data and merged in any order."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.labels import Codes
from trivium.bayes.row_kernels import add_weights, pick_rows


class Rows(NamedTuple):
    """The class and the weight of each training row."""

    labels: Codes
    weights: Doubles | None
    n_classes: int

    def between(self, start: int, stop: int) -> Rows:
        return Rows(self.labels[start:stop], None if self.weights is None else self.weights[start:stop], self.n_classes)

    def class_totals(self) -> Doubles:
        totals = np.zeros(self.n_classes)
        add_weights(self.labels, self.weights, totals)
        return totals

    def of_classes(self, low: int, high: int) -> np.ndarray:
        """The numbers of the rows whose labels are in a range."""
        rows = np.empty(len(self.labels), np.int32)
        return rows[: pick_rows(self.labels, low, high, rows)]


class Placement(NamedTuple):
    """Where some classes stand among more."""

    positions: np.ndarray
    n_classes: int

    def apply(self, by_class: Doubles) -> Doubles:
        """The array with rows of zeros for the other classes."""
        if len(by_class) == self.n_classes:
            return by_class
        placed = np.zeros((self.n_classes, *by_class.shape[1:]))
        placed[self.positions] = by_class
        return placed


class Statistic(Protocol):
    """What one likelihood needs to know of the rows. Its arrays have a row for each class, and are never changed."""

    def placed(self, placement: Placement) -> Self: ...

    def merge(self, other: Self) -> Self:
        """The statistic of both sets of rows, which have the same classes."""

    def state(self) -> dict[str, Any]: ...


class Layout(NamedTuple):
    """The columns that were counted. `plan` is the mixed model's."""

    n_features: int
    names: tuple[str, ...] | None
    plan: dict[Any, Any] | None = None


@dataclass(frozen=True, eq=False)
class Counts:
    """All that an estimator has learned from some rows. `Counts()` is what no rows give."""

    classes: np.ndarray | None = None
    class_totals: Any = None
    statistics: tuple[Any, ...] = ()
    layout: Any = None

    def merge(self, other: Counts) -> Counts:
        """The counts of both sets of rows. Either may lack classes, categories or words that the other has."""
        if self.classes is None or other.classes is None:
            return other if self.classes is None else self
        if self.layout != other.layout:
            raise ValueError(f"Counts of different columns cannot be merged: {self.layout} and {other.layout}")
        if isinstance(self.classes[0], str) != isinstance(other.classes[0], str):
            raise ValueError(f"Mix of label input types (string and number): {self.classes} and {other.classes}")
        classes = np.union1d(self.classes, other.classes)
        ours, theirs = (Placement(classes.searchsorted(part), len(classes)) for part in (self.classes, other.classes))
        pairs = zip(self.statistics, other.statistics, strict=True)
        return Counts(
            classes,
            ours.apply(self.class_totals) + theirs.apply(other.class_totals),
            tuple(a.placed(ours).merge(b.placed(theirs)) for a, b in pairs),
            self.layout,
        )
