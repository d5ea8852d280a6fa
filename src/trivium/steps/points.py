"""Exercises on neighbours.

Short decimals are searched as whole numbers, so that equal distances come out equal, and the records are then
put back in the caller's units.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.parameters import check_parameter, integer, real
from trivium.neighbors.bayes_error import cover_hart_bounds
from trivium.neighbors.classifiers import KNeighborsClassifier
from trivium.neighbors.textbook import TextbookKDTree
from trivium.perceptron.decimals import denominator
from trivium.perceptron.tracing import as_vectors
from trivium.steps.inputs import given_or, numeric, vector
from trivium.tables.wording import counted
from trivium.trace.lesson import Distances, ErrorBracket, Lesson
from trivium.trace.record import Record

SIX_POINTS = [(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)]
TWO_POINTS = [(5, 1), (4, 4)], ["A", "B"]

_QUERY = "one for each feature"


def kdtree(
    X: Any = None,
    *,
    query: Sequence[float] | None = None,
    k: int = 1,
    p: float = 2,
    axis: Literal["cycle", "variance"] = "cycle",
    median: Literal["upper", "lower"] = "upper",
) -> Lesson:
    """Build the book's kd-tree, and search it if there is a query. The parameters are those of `TextbookKDTree`.

    Examples
    --------
    >>> tree, search = kdtree(query=(2, 4.5)).parts
    >>> tree.points[search.rows[0]], search.distances
    ((2.0, 3.0), (1.5,))
    """
    if X is None:
        X, query = SIX_POINTS, (2, 4.5) if query is None else query
    points, names = numeric(X)
    if query is None and (k, p) != (1, 2):
        raise ValueError("k and p belong to a search, which needs a query")
    target = points[0] if query is None else vector(query, points.shape[1], "query", _QUERY)
    unit, whole_points, whole_target = _whole(points, target)

    tree = TextbookKDTree(whole_points, axis, median)
    nodes = tuple(
        replace(node, variances=node.variances and tuple(variance / unit**2 for variance in node.variances))
        for node in tree.trace_.nodes
    )
    built = replace(tree.trace_, points=as_vectors(points), feature_names=names, nodes=nodes)
    if query is None:
        return Lesson((built,))
    search = tree.explain(whole_target, k, p)
    steps = tuple(
        replace(step, distance=step.distance and step.distance / unit, radius=step.radius / unit)
        for step in search.steps
    )
    distances = tuple(distance / unit for distance in search.distances)
    return Lesson((built, replace(search, tree=built, query=tuple(target.tolist()), steps=steps, distances=distances)))


def knn(
    X: Any = None,
    y: Any = None,
    *,
    query: Sequence[float] | None = None,
    k: int = 1,
    p: float = 2,
    compare: Sequence[float] | None = None,
    error: float | None = None,
) -> Lesson:
    """The distance to every row, and the vote of the nearest k.

    Parameters
    ----------
    X, y : table and labels, optional
    query : sequence of float
    k : int
    p : float
        The vote uses the Lp distance.
    compare : sequence of float, optional
        More values of p for the table of distances.
    error : float, optional
        An error rate of the nearest neighbour, from which to bracket the Bayes error.

    Examples
    --------
    >>> [knn(p=p).parts[1].neighbors[0].point for p in (2, 3)]
    [(5.0, 1.0), (4.0, 4.0)]
    """
    if X is None:
        query = (1, 1) if query is None else query
        compare, error = (1, 2, 3, 4, math.inf) if compare is None else compare, 0.18 if error is None else error
    X, y = given_or(X, y, TWO_POINTS)
    points, names = numeric(X)
    if query is None:
        raise ValueError(f"a query is needed: {points.shape[1]} numbers, {_QUERY}")
    target = vector(query, points.shape[1], "query", _QUERY)
    check_parameter("knn", "k", k, integer(1))
    if k > len(points):
        raise ValueError(f"k is {k}, but the table has only {counted(len(points), 'row')}")
    ps = tuple(sorted({float(p), *map(float, () if compare is None else compare)}))
    for each in ps:
        check_parameter("knn", "p", each, real(0, math.inf, "(]"))
    unit, whole_points, whole_target = _whole(points, target)

    def fitted(p: float) -> KNeighborsClassifier:
        return KNeighborsClassifier(k, p=p, algorithm="brute").fit(whole_points, y)

    def distances_in(p: float) -> tuple[float, ...]:
        (distances,), (rows,) = fitted(p).kneighbors(whole_target[None], len(points))
        return tuple((distances[rows.argsort()] / unit).tolist())

    vote, rows = fitted(p).explain(whole_target), as_vectors(points)
    voters = tuple(replace(voter, point=rows[voter.row], distance=voter.distance / unit) for voter in vote.neighbors)
    parts: list[Record] = [
        Distances(tuple(target.tolist()), rows, tuple(np.ravel(y).tolist()), ps, tuple(map(distances_in, ps))),
        replace(vote, query=tuple(target.tolist()), feature_names=names, neighbors=voters),
    ]
    if error is not None:
        parts.append(ErrorBracket(error, len(vote.classes), *cover_hart_bounds(error, len(vote.classes))))
    return Lesson(tuple(parts))


def _whole(points: Doubles, query: Doubles) -> tuple[int, Doubles, Doubles]:
    """The power of ten that makes whole numbers of them, and those numbers; or 1 and the same, if there is none."""
    every = np.append(points, query)
    unit = denominator(every)
    if unit is None or unit * np.abs(every).max() > 2**50:
        return 1, points, query
    return unit, np.rint(points * unit), np.rint(query * unit)
