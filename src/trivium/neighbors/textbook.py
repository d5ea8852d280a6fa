"""The kd-tree as the book has it: a point in every node, in plain Python that records each step."""

import bisect
import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from trivium._inputs.arrays import Doubles, require_finite
from trivium._inputs.columns import column_names
from trivium._inputs.masks import unmasked
from trivium._inputs.parameters import check_parameter, integer, one_of, real
from trivium._runtime.compile import frozen, kernel
from trivium.neighbors.distances import lp_distance
from trivium.neighbors.metrics import Metric
from trivium.trace.kdtree import KDConstruction, KDNode, KDSearch, KDStep

#: A search goes on past this many steps, but its record does not.
MAX_STEPS = 1000

# Numbers this close count as equal, so that rounding neither chooses an axis nor prunes a side that the ball touches.
_ROUNDING = 1e-10


class TextbookKDTree:
    """The kd-tree of Li Hang's chapter 3, for teaching. It finds the same neighbours as `KDTree`, slowly.

    Each node holds the median of its points along one axis. A search goes down to a leaf and backs up; at each node
    it tries the node's point, and enters the other side only if the ball around the query reaches the split.

    Parameters
    ----------
    points : array-like of shape (n, m)
        Copied. A data frame's column names label the axes.
    axis : {"cycle", "variance"}
        Split on axis (depth mod m), or on the first axis of largest variance.
    median : {"upper", "lower"}
        Which middle point of an even count goes in the node. Equal coordinates are ordered by row.

    Attributes
    ----------
    trace_ : KDConstruction
        The nodes, in the order of building.

    Examples
    --------
    >>> tree = TextbookKDTree([(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)])
    >>> tree.query((2, 4.5))
    (1.5, 0)
    >>> [step.action for step in tree.explain((2, 4.5)).steps]
    ['descend', 'descend', 'leaf', 'backtrack', 'cross', 'leaf', 'backtrack', 'prune']
    """

    def __init__(
        self,
        points: ArrayLike,
        axis: Literal["cycle", "variance"] = "cycle",
        median: Literal["upper", "lower"] = "upper",
    ) -> None:
        check_parameter("TextbookKDTree", "axis", axis, one_of("cycle", "variance"))
        check_parameter("TextbookKDTree", "median", median, one_of("upper", "lower"))
        self._points = frozen(np.asarray(unmasked(points), np.float64).copy())  # pandas 2.2 ignores np.array's copy
        if self._points.ndim != 2 or not self._points.size:
            raise ValueError(f"points must have shape (n, m) with n and m at least 1, not {self._points.shape}")
        require_finite(self._points, "points")
        self.n, self.m = self._points.shape
        nodes = tuple(_build(self._points, np.arange(self.n), 0, axis, median))
        self.trace_ = KDConstruction(
            tuple(map(tuple, self._points.tolist())), column_names(points), axis, median, nodes
        )
        self._nodes = {node.row: node for node in nodes}

    def query(self, x: ArrayLike, k: int = 1, p: float = 2) -> tuple[Any, Any]:
        """The distances and rows of the k nearest points, for one query or an array of them.

        As in `KDTree.query`, k=1 leaves out the last axis, and a missing neighbour is (inf, n).
        """
        queries = self._check(x, k, p)
        distances = np.full((*queries.shape[:-1], k), math.inf)
        rows = np.full(distances.shape, self.n, np.intp)
        for at in np.ndindex(queries.shape[:-1]):
            found = self._search(queries[at], k, p, max_steps=0)
            distances[at][: self.n], rows[at][: self.n] = found.distances, found.rows
        if k > 1:
            return distances, rows
        return (distances.item(), rows.item()) if queries.ndim == 1 else (distances[..., 0], rows[..., 0])

    def explain(self, x: ArrayLike, k: int = 1, p: float = 2) -> KDSearch:
        """The search for one query: each descent, backtrack, crossed split and pruned side."""
        query = self._check(x, k, p)
        if query.size != self.m:
            raise ValueError(f"explain takes one query, not {query.size // self.m}")
        return self._search(query.ravel(), k, p, MAX_STEPS)

    def __str__(self) -> str:
        return str(self.trace_)

    def _repr_html_(self) -> str:
        return self.trace_._repr_html_()

    def _check(self, x: ArrayLike, k: int, p: float) -> Doubles:
        check_parameter("TextbookKDTree", "k", k, integer(1))
        check_parameter("TextbookKDTree", "p", p, real(0, math.inf, "(]"))
        queries = frozen(np.array(unmasked(x), np.float64, order="C", ndmin=1))
        if queries.shape[-1] != self.m:
            raise ValueError(f"a query must have {self.m} coordinates, as the points do, not {queries.shape[-1]}")
        require_finite(queries.reshape(-1, self.m), "x")
        return queries

    def _search(self, query: Doubles, k: int, p: float, max_steps: int) -> KDSearch:
        metric, coordinates = Metric(p=float(p)), tuple(query.tolist())
        best: list[tuple[float, int]] = []
        steps: list[KDStep] = []
        n_measured = 0

        def radius() -> float:
            return best[-1][0] if len(best) == k else math.inf

        def note(action: Any, node: KDNode, side: Any = None, distance: float | None = None) -> None:
            if len(steps) <= max_steps:
                steps.append(KDStep(action, node.row, side, distance, tuple(row for _, row in best), radius()))

        def visit(node: KDNode) -> None:
            nonlocal n_measured
            offset = coordinates[node.axis] - self.trace_.points[node.row][node.axis]
            sides = [("left", node.left), ("right", node.right)]
            (near_side, near), (far_side, far) = sides if offset < 0 else reversed(sides)
            if near is not None:
                note("descend", node, near_side)
                visit(self._nodes[near])

            distance = _distance(metric, self._points[node.row], query)
            n_measured += 1
            bisect.insort(best, (distance, node.row))
            del best[k:]
            note("leaf" if node.size == 1 else "backtrack", node, distance=distance)

            if far is not None:
                # A ball that only touches the split may hold a point as near as the last, from an earlier row.
                reaches = abs(offset) <= radius() * (1 + _ROUNDING)
                note("cross" if reaches else "prune", node, far_side, abs(offset))
                if reaches:
                    visit(self._nodes[far])

        visit(self.trace_.nodes[0])
        distances, rows = zip(*best, strict=True)
        recorded, capped = tuple(steps[:max_steps]), len(steps) > max_steps
        return KDSearch(self.trace_, coordinates, int(k), float(p), recorded, capped, n_measured, rows, distances)


def _build(points: Doubles, rows: np.ndarray, depth: int, rule: str, median: str) -> list[KDNode]:
    """The nodes of the subtree over `rows`, its root first."""
    if not len(rows):
        return []
    axis, variances = depth % points.shape[1], None
    if rule == "variance" and len(rows) > 1:
        with np.errstate(over="ignore", invalid="ignore"):
            spread = (points[rows] - points[rows[0]]).var(axis=0)
        axis, variances = int(np.argmax(spread >= spread.max() * (1 - _ROUNDING))), tuple(spread.tolist())
    rows = rows[np.lexsort((rows, points[rows, axis]))]
    middle = len(rows) // 2 if median == "upper" else (len(rows) - 1) // 2
    left = _build(points, rows[:middle], depth + 1, rule, median)
    right = _build(points, rows[middle + 1 :], depth + 1, rule, median)
    children = (side[0].row if side else None for side in (left, right))
    return [KDNode(int(rows[middle]), depth, axis, len(rows), variances, *children), *left, *right]


@kernel
def _distance(metric: Metric, point: Doubles, query: Doubles) -> float:
    return lp_distance(metric, point, 0, 1, query)
