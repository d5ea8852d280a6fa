"""A whole exercise, and the small records that only exercises need."""

from dataclasses import dataclass
from typing import Any

from trivium.trace.record import Record


@dataclass(frozen=True)
class Lesson(Record):
    """Records that are shown one after another. What the functions of `trivium.steps` return."""

    parts: tuple[Record, ...]


@dataclass(frozen=True)
class Convergence(Record):
    """The updates that one perceptron made, beside Novikoff's bound.

    Attributes
    ----------
    positive : the class that is set against the rest; None where there are only two.
    radius, margin, bound : R, γ and (R/γ)². The last two mean nothing unless the data is `separable`.
    plane : the (w, b) of the widest margin, scaled so that the nearest rows score ±1; None if there is none.
    applies : whether the run was the theorem's: from zero, a row at a time, with no threshold.
    """

    positive: Any
    separable: bool
    radius: float
    margin: float
    bound: float
    plane: tuple[float, ...] | None
    n_updates: int
    applies: bool


@dataclass(frozen=True)
class Polynomial(Record):
    """A sum of polynomials, one in each variable, with `coefficients` from the highest power down."""

    coefficients: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Distances(Record):
    """`distances[j][i]` is from `query` to `points[i]`, in the Lp distance with p = `ps[j]`."""

    query: tuple[float, ...]
    points: tuple[tuple[float, ...], ...]
    labels: tuple[Any, ...]
    ps: tuple[float, ...]
    distances: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class ErrorBracket(Record):
    """Cover and Hart: the Bayes error lies between `lower` and `upper`, given the nearest neighbour's `error`."""

    error: float
    n_classes: int
    lower: float
    upper: float
