"""Points that can be inserted and deleted, kept as a few trees of falling size.

New points make a small tree, which absorbs the trees before it until the next is several times
larger, so a point is rebuilt only a logarithmic number of times. Later trees hold later rows.
"""

import functools
import math

import numpy as np

from trivium._inputs.arrays import Doubles, Floats, Integers, kernel_floats
from trivium._runtime.threads import map_blocks, map_items
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.layout import LEAF
from trivium.neighbors.tree.nearest import Wanted
from trivium.neighbors.tree.searcher import Searcher
from trivium.neighbors.tree.sorting import RUN, pool_space
from trivium.neighbors.tree.within import Found, least_marked, place_results, sort_by_row

MOST_ROWS = 2**31 - 1
_SIZE_RATIO = 6
_SMALLEST_KEPT_APART = 256


def _check_room(n_rows: int) -> None:
    if n_rows > MOST_ROWS:
        raise ValueError(f"A tree gives out at most {MOST_ROWS:,} indices, and this one would need {n_rows:,}")


class Forest:
    """Points and queries are as `Searcher` takes them. Searches may overlap one another, but not an edit."""

    def __init__(
        self,
        points: Floats,
        leaf_size: int = LEAF,
        rows: Integers | None = None,
        n_rows: int | None = None,
        n_jobs: int | None = 1,
    ) -> None:
        #: Rows given out so far, deleted ones included.
        self.n_rows = len(points) if n_rows is None else n_rows
        _check_room(self.n_rows)
        self._leaf_size = leaf_size
        self.trees = [Searcher(points, rows, leaf_size, n_jobs)]
        self._extra_searches = 0

    def __len__(self) -> int:
        return sum(map(len, self.trees))

    def contents(self) -> tuple[Floats, Integers]:
        """The points and their rows, in no set order."""
        return _joined([tree.contents() for tree in self.trees])

    def by_row(self) -> Floats:
        """Every row's point; NaN for a deleted one."""
        points, rows = self.contents()
        table = np.full((self.n_rows, points.shape[1]), np.nan, points.dtype)
        table[rows] = points
        return table

    # ---- editing

    def insert(self, points: Floats) -> Rows:
        _check_room(self.n_rows + len(points))
        rows = np.arange(self.n_rows, self.n_rows + len(points))
        kept, size = list(self.trees), len(points)
        parts: list[tuple[Floats, Integers]] = [(points, rows)]
        while kept and len(kept[-1]) < max(_SIZE_RATIO * size, _SMALLEST_KEPT_APART):
            size += len(kept[-1])
            parts.insert(0, kept.pop().contents())
        if len(points):
            self.trees, self.n_rows = [*kept, Searcher(*_joined(parts), self._leaf_size)], self.n_rows + len(points)
        return rows

    def delete(self, rows: Rows) -> None:
        rows = np.sort(rows)  # so that looking them up stays in the cache
        held = [tree.holds(rows) for tree in self.trees]
        if not (anywhere := np.logical_or.reduce(held)).all():
            raise IndexError(f"Index {rows[~anywhere][0]} is not in the tree: it was deleted, or never given out")
        for tree, here in zip(self.trees, held, strict=True):
            if here.any():
                tree.remove(rows[here])
        # Half-empty leaves would cost a query more than rebuilding costs the deletions.
        left = [tree for tree in self.trees if len(tree)] or self.trees[:1]
        self.trees = [self._rebuilt([tree]) if 2 * len(tree) < tree.n_slots else tree for tree in left]

    def _rebuilt(self, trees: list[Searcher]) -> Searcher:
        return Searcher(*_joined([tree.contents() for tree in trees]), self._leaf_size)

    def trees_for(self, n_queries: int) -> list[Searcher]:
        """Joins the trees once searching them all has cost about as much as joining them would."""
        trees = self.trees
        if len(trees) > 1:
            self._extra_searches += n_queries * (len(trees) - 1)
            if self._extra_searches > len(self):
                self._extra_searches = 0
                self.trees = trees = [self._rebuilt(trees)]
        return trees

    # ---- searching

    def nearest(
        self, queries: Doubles, metric: Metric, k: int, n_jobs: int | None, bound: float = math.inf, eps: float = 0.0
    ) -> tuple[Doubles, Rows]:
        """The first k points nearer than `bound`; (inf, `n_rows`) fills the places left over."""
        shape = len(queries), k
        distances, rows = np.empty(shape), np.empty(shape, np.intp)
        for number, tree in enumerate(self.trees_for(len(queries))):
            wanted = Wanted(bound, 1 / (1 + eps), self.n_rows, number > 0)
            tree.nearest(queries, metric, wanted, distances, rows, n_jobs)
        return distances, rows

    def within(
        self, queries: Doubles, metric: Metric, radii: Doubles, n_jobs: int | None, *, with_distances: bool
    ) -> Neighborhoods:
        """`radii` has one radius for all queries, or one for each."""
        if len(queries) == len(self.trees) == 1:  # nothing to place
            found, distances = self.trees[0].within_alone(queries, metric, radii, with_distances)
            offsets, rows, distances = np.array((0, len(found))), found.astype(np.intp), distances.copy()
        else:
            results = self.found_within(queries, metric, radii, with_distances, n_jobs)
            offsets, rows, distances = _placed(results, self.n_rows, with_distances, n_jobs)
        return Neighborhoods(offsets, rows, distances if with_distances else None)

    def found_within(
        self, queries: Doubles, metric: Metric, radii: Doubles, with_distances: bool, n_jobs: int | None
    ) -> list[tuple[Rows, list[Found]]]:
        """Each tree's results, as it finds them."""
        return [tree.within(queries, metric, radii, with_distances, n_jobs) for tree in self.trees_for(len(queries))]

    def count(self, queries: Doubles, metric: Metric, radii: Doubles, n_jobs: int | None) -> Rows:
        """The number of points within each query's own radius."""
        tally = np.zeros((len(queries), 2), np.intp)
        for tree in self.trees_for(len(queries)):
            tree.count(queries, metric, radii[:, None], np.ones(1, np.intp), None, tally, n_jobs)
        return tally[:, 0]

    def whole(self) -> Searcher:
        """All the points in one tree, with no slot emptied."""
        trees = self.trees
        return trees[0] if len(trees) == 1 and len(trees[0]) == trees[0].n_slots else self._rebuilt(trees)


def _placed(
    results: list[tuple[Rows, list[Found]]], n_rows: int, with_distances: bool, n_jobs: int | None
) -> tuple[Rows, Rows, Doubles]:
    """The offsets, rows and distances of each tree's results, in the order of the queries."""
    totals = functools.reduce(np.add, [counts for counts, _ in results])
    offsets = np.zeros(len(totals) + 1, np.intp)
    np.add.accumulate(totals, out=offsets[1:])
    rows, distances = np.empty(offsets[-1], np.intp), np.empty(offsets[-1] * with_distances)
    cursors, fewest_marked = offsets[:-1].copy(), least_marked(n_rows)

    def place(counts: Rows, part: Found) -> None:
        marks = np.empty((2, n_rows // 64 + 1 if len(part.rows) >= fewest_marked else 0), np.intp)
        place_results(part, counts, pool_space(RUN), marks, fewest_marked, cursors, distances, rows)

    def sort(first: int, last: int) -> None:
        for start, stop in zip(offsets[long[first:last]].tolist(), cursors[long[first:last]].tolist(), strict=True):
            sort_by_row(rows[start:stop], distances[start:stop])

    for counts, parts in results:
        map_items(functools.partial(place, counts), parts, n_jobs)
    if len(rows) > RUN:
        long = np.flatnonzero(sum((counts > RUN) & (counts < fewest_marked) for counts, _ in results))
        map_blocks(sort, len(long), 64, n_jobs, paced=True)
    return offsets, rows, distances


def _joined(parts: list[tuple[Floats, Integers]]) -> tuple[Floats, Integers]:
    points, rows = zip(*parts, strict=True)
    joined = np.empty((sum(map(len, rows)), points[0].shape[1]), np.result_type(*points))
    return kernel_floats(np.concatenate(points, out=joined)), np.concatenate(rows)
