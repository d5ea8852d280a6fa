"""How the book's kd-tree was built, and how it was searched. A node goes by the row of its point, from 0."""

from dataclasses import dataclass
from typing import Literal

from trivium.trace.record import Record


@dataclass(frozen=True)
class KDNode:
    """One point, and the split through it.

    Attributes
    ----------
    size : the number of points in the subtree, this one included.
    variances : of those points along each axis, if that is how the axis was chosen.
    left, right : the children's rows. Left points are at or below the split, and right points at or above it.
    """

    row: int
    depth: int
    axis: int
    size: int
    variances: tuple[float, ...] | None
    left: int | None
    right: int | None


@dataclass(frozen=True)
class KDConstruction(Record):
    """A `TextbookKDTree`'s `trace_`. `nodes` are in the order of building: a node, its left side, its right side."""

    points: tuple[tuple[float, ...], ...]
    feature_names: tuple[str, ...] | None
    axis: Literal["cycle", "variance"]
    median: Literal["upper", "lower"]
    nodes: tuple[KDNode, ...]


@dataclass(frozen=True)
class KDStep:
    """One thing done at the node of `row`.

    Attributes
    ----------
    action : "descend" to the query's side; try the point of a "leaf", or of another node in a "backtrack";
        "cross" the split to the other side, or "prune" that side.
    side : the side entered or pruned; None when a point is tried.
    distance : to the point tried, or to the split crossed or pruned; None in a descent.
    best : the rows of the nearest points so far, nearest first.
    radius : of the ball after the step; infinite until k points are held.
    """

    action: Literal["descend", "leaf", "backtrack", "cross", "prune"]
    row: int
    side: Literal["left", "right"] | None
    distance: float | None
    best: tuple[int, ...]
    radius: float


@dataclass(frozen=True)
class KDSearch(Record):
    """What `TextbookKDTree.explain` returns.

    Attributes
    ----------
    steps : the first steps, in order. `capped` says that there were more.
    n_measured : how many points the whole search measured.
    rows, distances : the neighbours, ordered by (distance, row).
    """

    tree: KDConstruction
    query: tuple[float, ...]
    k: int
    p: float
    steps: tuple[KDStep, ...]
    capped: bool
    n_measured: int
    rows: tuple[int, ...]
    distances: tuple[float, ...]
