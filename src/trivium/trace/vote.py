"""How the neighbours of one row voted."""

from dataclasses import dataclass
from typing import Any, Literal

from trivium.trace.record import Record


@dataclass(frozen=True)
class Neighbor:
    """One voter. `row` counts from 0 in the training data; `point` is None where the data is sparse or distances."""

    row: int
    point: tuple[float, ...] | None
    distance: float
    label: Any
    weight: float


@dataclass(frozen=True)
class Vote(Record):
    """What `explain(row)` returns for a neighbours classifier.

    Attributes
    ----------
    query : the row that was classified; None where the data is sparse or distances.
    feature_names : the column names seen in training, if there were any.
    metric, p : the metric's name, and its exponent if it is an Lp distance.
    radius : the reach of a radius classifier; None for k nearest neighbours.
    weighting : how distance became weight. Sample and class weights multiply it.
    neighbors : the voters, ordered by (distance, row).
    classes, tally, probabilities : each class, the sum of its voters' weights, and its share of the total.
    prediction : the label that `predict` gives.
    decided_by : "majority" if one class has the largest tally; "first" or "nearest" for the rule that settled a tie;
        "outlier" if no neighbour had a vote.
    """

    query: tuple[float, ...] | None
    feature_names: tuple[str, ...] | None
    metric: str
    p: float | None
    radius: float | None
    weighting: Literal["uniform", "distance", "custom"]
    neighbors: tuple[Neighbor, ...]
    classes: tuple[Any, ...]
    tally: tuple[float, ...]
    probabilities: tuple[float, ...]
    prediction: Any
    decided_by: Literal["majority", "first", "nearest", "outlier"]
