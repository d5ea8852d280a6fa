"""Training rows that come in batches, wherever those are kept: in a file, or on the workers of a cluster."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.base import clone

from trivium._inputs.arrays import Doubles, Integers
from trivium._inputs.labels import check_target, encode_labels
from trivium._inputs.weights import check_sample_weight

_COLUMN_RECORD = ("n_features_in_", "feature_names_in_")


class Batch(NamedTuple):
    """The arguments of `fit`, for some of the rows. There may be none."""

    X: Any
    y: Any = None
    sample_weight: Any = None

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    def weights(self) -> Doubles | None:
        return check_sample_weight(self.sample_weight, self.n_rows, allow_all_zero=True)


class Batches(Protocol):
    """Batches in a fixed order. A function for them must pickle, bear a second run, and change no argument."""

    def each[Result](self, function: Callable[..., Result], *columns: Sequence[Any]) -> list[Result]:
        """`function(batch, *items)` for every batch, with its own item from each of `columns`."""

    def map(self, function: Callable[[Any], Any]) -> Batches:
        """What `function` makes of each batch, to be visited many times."""

    def through[State](self, function: Callable[..., State], state: State, steps: Iterable[tuple[int, Any]]) -> State:
        """`state = function(batch, state, detail)` for each (number of a batch, detail) in turn."""

    def reduce[Result](self, function: Callable[[Any], Result], merge: Callable[..., Result]) -> Result:
        """`merge(*self.each(function))`, with only a few results at hand at a time."""


class Census(NamedTuple):
    """The sorted classes; then, as batches × classes, the rows, those of them that have weight, and their weight."""

    classes: np.ndarray
    rows: Integers
    weighty: Integers
    weights: Doubles


def take_census(estimator: Any, batches: Batches) -> Census:
    """One pass over the labels and weights. Refuses data that has no rows, or no weight."""
    found = batches.each(partial(_count_classes, clone(estimator)))
    seen = [classes for classes, _ in found if len(classes)]
    require_rows(estimator, len(seen))
    if len({isinstance(classes[0], str) for classes in seen}) > 1:
        raise ValueError("Mix of label input types (string and number): the batches of y differ in type")
    classes = np.unique(np.concatenate(seen))
    table = np.zeros((3, len(found), len(classes)))
    for at, (own, counts) in enumerate(found):
        if len(own):
            table[:, at, classes.searchsorted(own)] = counts
    if not table[1].any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return Census(classes, table[0].astype(np.int64), table[1].astype(np.int64), table[2])


def _count_classes(estimator: Any, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    if not batch.n_rows and not np.size(batch.y):
        return np.empty(0), np.empty((3, 0))
    classes, codes = encode_labels(check_target(estimator, batch.y, batch.n_rows))
    rows, weights = np.bincount(codes), batch.weights()
    if weights is None:
        return classes, np.array([rows] * 3)
    return classes, np.array([rows, np.bincount(codes, weights > 0), np.bincount(codes, weights)])


def require_rows(estimator: Any, n_rows: int) -> None:
    if not n_rows:
        name = type(estimator).__name__
        raise ValueError(f"Found array with 0 sample(s) while a minimum of 1 is required by {name}.")


def copy_columns(source: Any, estimator: Any) -> None:
    """Give the estimator the record of X's columns that `source` has."""
    vars(estimator).pop("feature_names_in_", None)
    vars(estimator).update({name: vars(source)[name] for name in _COLUMN_RECORD if name in vars(source)})
