"""How a perceptron learned, and how it scored one row.

Rows count from 0 in the training data, and epochs from 1. Two classes have one plane, on whose positive side
the second class lies; more classes have a plane each, against the rest.
"""

from dataclasses import dataclass
from typing import Any, Literal

from trivium.trace.record import Record

type Vector = tuple[float, ...]
StopReason = Literal["converged", "no_progress", "validation", "max_iter", "partial_fit"]


@dataclass(frozen=True)
class Step:
    """One line of the table: an update, or in the threshold form any visit to a row.

    Attributes
    ----------
    rows : the row visited; in the batch form, every misclassified row.
    scores : w·x + b for each of those rows, before the step. The threshold is not taken off.
    updated : False where the threshold form found the output right.
    weights, intercept : after the step. In the dual form, `weights` is α, one for each of the trace's `rows`.
    """

    epoch: int
    rows: tuple[int, ...]
    scores: Vector
    updated: bool
    weights: Vector
    intercept: float


@dataclass(frozen=True)
class Run:
    """The training of one plane.

    Attributes
    ----------
    positive : the class with y = +1, or with target 1 in the threshold form.
    start_weights, start_intercept : before the first step.
    steps : the first steps, in order. `capped` says that there were more.
    n_updates, n_epochs, stop_reason : of the whole run, capped or not.
    coef, intercept : the plane that the model keeps; `coef` is None unless the kernel is linear.
    kept : whether that is the last step's plane, the average over all visits, or the best one seen.
    """

    positive: Any
    start_weights: Vector
    start_intercept: float
    steps: tuple[Step, ...]
    capped: bool
    n_updates: int
    n_epochs: int
    stop_reason: StopReason
    coef: Vector | None
    intercept: float
    kept: Literal["last", "average", "best"]


@dataclass(frozen=True)
class PerceptronTrace(Record):
    """What `trace=True` leaves in `trace_`.

    Attributes
    ----------
    form : "batch" may have a threshold too.
    rows : the training rows that the trace holds, ascending: all of a small table, else those that its steps name.
    points, labels : the features and the label of each of `rows`. `points` is None for a precomputed kernel.
    n_rows : the number of training rows.
    feature_names : the column names seen in training, if there were any.
    eta, threshold : the learning rate, and the threshold of the 0/1 form or None.
    kernel, gram : in the dual form, the kernel's name and its value for each pair of `rows`; else None.
    exact : the sums were done on integers, so each number is the float nearest to the decimal worked by hand.
    runs : one for each plane.
    """

    form: Literal["primal", "threshold", "batch", "dual"]
    rows: tuple[int, ...]
    points: tuple[Vector, ...] | None
    labels: tuple[Any, ...]
    n_rows: int
    classes: tuple[Any, ...]
    feature_names: tuple[str, ...] | None
    eta: float
    threshold: float | None
    kernel: str | None
    gram: tuple[Vector, ...] | None
    exact: bool
    runs: tuple[Run, ...]


@dataclass(frozen=True)
class Term:
    """One product in a score: `weight` × `value` = `product`.

    By feature, `index` is the column, `weight` is wⱼ and `value` is xⱼ. By support row, `index` is the
    training row, `weight` is αᵢyᵢ and `value` is the kernel's K(xᵢ, x).
    """

    index: int
    weight: float
    value: float
    product: float


@dataclass(frozen=True)
class PlaneScore:
    """`score` = Σ terms + `intercept` − the threshold, if any: what `decision_function` gives for `positive`."""

    positive: Any
    terms: tuple[Term, ...]
    intercept: float
    score: float


@dataclass(frozen=True)
class PerceptronScore(Record):
    """What `explain(row)` returns for a perceptron.

    Attributes
    ----------
    by : what the terms run over. A sparse row has terms only for the columns that it stores.
    feature_names : the column names seen in training, if there were any.
    kernel : the dual form's kernel; None for the primal.
    threshold : of the 0/1 form, or None.
    planes : one for two classes, where a score above 0 means the second; else one for each, and the largest wins.
    prediction : the label that `predict` gives.
    """

    by: Literal["feature", "support"]
    feature_names: tuple[str, ...] | None
    kernel: str | None
    threshold: float | None
    classes: tuple[Any, ...]
    planes: tuple[PlaneScore, ...]
    prediction: Any
