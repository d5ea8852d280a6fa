"""One tree and its searches: plans the queries, hands out scratch, and spreads the work over threads."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles, Floats, Integers, kernel_doubles
from trivium._runtime.pinned import pinned
from trivium._runtime.threads import map_blocks
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.boxing import remove_rows
from trivium.neighbors.tree.building import build_tree
from trivium.neighbors.tree.coarse import NO_COPY, Coarse, coarse_copy
from trivium.neighbors.tree.counting import Weights, count_shells, weigh_children
from trivium.neighbors.tree.facing import choose_askers
from trivium.neighbors.tree.gauge import Gauge, choose_gauge
from trivium.neighbors.tree.layout import (
    ABSENT,
    BELOW,
    COUNT,
    FAN,
    FEW_COLUMNS,
    LEAF,
    START,
    TOP,
    Cuts,
    Int32s,
    Links,
    Tree,
)
from trivium.neighbors.tree.nearest import Wanted, find_nearest, find_nearest_one, pool_capacity
from trivium.neighbors.tree.ordering import ALONE, Plan, plan_for
from trivium.neighbors.tree.sorting import pool_space
from trivium.neighbors.tree.walk import trail_space
from trivium.neighbors.tree.within import Found, find_within, sort_by_row

_LEAST_WORTH_SIFTING = 512
_RESULTS_PER_CALL = 2**15
#: A first block should pay for starting a thread, and be short enough for Ctrl-C even if nothing is pruned.
_USUAL_FIRST_NANOSECONDS, _LONGEST_FIRST_NANOSECONDS = 4e5, 5e8
#: The kernels' `fixed`, for the numbers of columns that get unrolled versions.
_FIXED = {2: (0, 0), 3: (0, 0, 0)}


def _points_copied_per_query(n_columns: int) -> int:
    """The points that can be put in a coarse copy in the time that it saves one query."""
    return 2 ** min(n_columns + 2, 10)


class Searcher:
    """Points and queries are embedded already. Queries are finite; they and radii come from `kernel_doubles`."""

    _coarse, _n_unsifted = NO_COPY, 0

    def __init__(self, points: Floats, rows: Integers | None, leaf_size: int, n_jobs: int | None = 1) -> None:
        self.tree, self.cuts, self._n_levels, self._extent = build_tree(points, rows, leaf_size, n_jobs)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_directory", "_coarse")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # joblib hands its workers read-only maps, which could not be edited and would be compiled for anew.
        for name, kind in [("tree", Tree), ("cuts", Cuts)]:
            state[name] = kind(*(np.require(array, requirements=["C", "W"]) for array in state[name]))
        vars(self).update(state)

    def __len__(self) -> int:
        return int(self.tree.children[TOP, COUNT])

    @property
    def n_slots(self) -> int:
        return len(self.tree.rows) - LEAF

    def box(self) -> Floats:
        """The least and the greatest value in each column; NaN if there are no points."""
        return self.tree.boxes[0, :, :, TOP].T

    def contents(self) -> tuple[Floats, Int32s]:
        """The points and their rows, in the order of the leaves."""
        held = slice(len(self)) if len(self) == self.n_slots else self.tree.rows != ABSENT
        return self.tree.columns.T[held], self.tree.rows[held]

    def _leaf_of_slots(self) -> Rows:
        children = self.tree.children
        leaves = np.flatnonzero(children[:, BELOW] == 0)
        leaves = leaves[np.argsort(children[leaves, START])]
        return np.repeat(leaves, children[leaves, COUNT])

    # ---- searching

    def _aids(self, metric: Metric, n_queries: int) -> tuple[Gauge | None, Coarse | None, Hashable]:
        """The gauge; the coarse copy, if the search can use one; and all that the kernels' types depend on."""
        columns, gauge = self.tree.columns, self._gauge(metric)
        if gauge is not None:
            return gauge, None, columns.itemsize
        if len(columns) <= FEW_COLUMNS:
            return None, None, (columns.itemsize, len(columns))
        # The copy is made once enough queries have come, since the last edit, to pay for it.
        if self._coarse is NO_COPY and self.n_slots >= _LEAST_WORTH_SIFTING:
            self._n_unsifted += n_queries
            if self._n_unsifted * _points_copied_per_query(len(columns)) > self.n_slots:
                self._coarse, self._n_unsifted = coarse_copy(self.tree), 0
        return None, self._coarse, (columns.itemsize, "many columns")

    def _each_block[Result](
        self,
        task: Callable[[Plan], Result],
        queries: Doubles,
        gauge: Gauge | None,
        n_measured: int,
        n_jobs: int | None,
        plan: Plan | None = None,
    ) -> list[Result]:
        """Call `task` on the parts of a plan. A query is expected to measure `n_measured` points one by one."""
        if plan is None:
            if len(queries) == 1:
                return [task(ALONE)]
            plan = plan_for(self.cuts, queries, n_jobs)
        n_columns, n_slots = self.tree.columns.shape
        at_most = n_slots if gauge is not None and not gauge.is_exact else min(n_measured, n_slots)
        longest = n_columns * n_slots // 2 + at_most * (200 + 10 * n_columns)
        usual = min(longest, 10 * (3 + n_measured) * 1.6 ** min(n_columns, 16))
        first_block = 1 + int(min(_USUAL_FIRST_NANOSECONDS / usual, _LONGEST_FIRST_NANOSECONDS / longest))
        return map_blocks(lambda start, stop: task(plan[start:stop]), len(plan), first_block, n_jobs, paced=True)

    def nearest(
        self,
        queries: Doubles,
        metric: Metric,
        wanted: Wanted,
        distances: Doubles,
        rows: Rows,
        n_jobs: int | None,
        *,
        is_probe: bool = False,
    ) -> int:
        """See `find_nearest`. A probe counts leaves, so it makes no coarse copy: that would hide most of them."""
        gauge, coarse, variant = self._aids(metric, 0 if is_probe else len(queries))
        tree, k = self.tree, rows.shape[1]
        fixed = _FIXED.get(len(tree.columns)) if gauge is None else None

        def search(plan: Plan) -> int:
            common = tree, metric, gauge, coarse, queries, plan, wanted, fixed, distances, rows
            trail = trail_space(tree, coarse, self._n_levels)
            if k == 1:
                return pinned(find_nearest_one, variant)(*common, trail)
            return pinned(find_nearest, variant)(*common, trail, pool_space(pool_capacity(k)))

        return sum(self._each_block(search, queries, gauge, k, n_jobs))

    def within(
        self,
        queries: Doubles,
        metric: Metric,
        radii: Doubles,
        with_distances: bool,
        n_jobs: int | None,
        onward: Plan | None = None,
    ) -> tuple[Rows, list[Found]]:
        """How many points each query has in reach, and those points. `onward` is a plan for the tree's own slots."""
        counts = np.empty(len(queries), np.intp)
        gauge, find = self._finder(queries, metric, radii, with_distances, onward is not None, counts)

        def search(plan: Plan) -> list[Found]:
            parts, room = [], _RESULTS_PER_CALL
            while True:
                done, rows, distances = find(plan, room)
                parts.append(Found(plan[:done], distances.copy(), rows.copy()))
                if done == len(plan):
                    return parts
                plan = plan[done:]
                if done < 8:  # the query that did not fit is searched again, so keep that rare
                    room = min(4 * room, 8 * len(self) + _RESULTS_PER_CALL)

        return counts, [part for parts in self._each_block(search, queries, gauge, 0, n_jobs, onward) for part in parts]

    def within_alone(
        self, query: Doubles, metric: Metric, radius: Doubles, with_distances: bool
    ) -> tuple[Int32s, Doubles]:
        """One query's rows and distances, ordered by row. They are views of much larger arrays."""
        _, find = self._finder(query, metric, radius, with_distances, False, np.empty(1, np.intp))
        done, rows, distances = find(ALONE, _RESULTS_PER_CALL)
        if not done:
            _, rows, distances = find(ALONE, len(self) + LEAF)
        sort_by_row(rows, distances)
        return rows, distances

    def _finder(
        self, queries: Doubles, metric: Metric, radii: Doubles, with_distances: bool, onward: bool, counts: Rows
    ) -> tuple[Gauge | None, Callable[[Plan, int], tuple[int, Int32s, Doubles]]]:
        """The gauge, and `find_within` for a plan and room for so many results."""
        gauge, coarse, variant = self._aids(metric, len(queries))
        common = self.tree, metric, gauge, coarse, queries, radii, onward, counts

        def find(plan: Plan, room: int) -> tuple[int, Int32s, Doubles]:
            distances, rows = np.empty(room * with_distances), np.empty(room, np.int32)
            trail = trail_space(self.tree, coarse, self._n_levels)
            done, used = pinned(find_within, variant)(*common, plan, distances, rows, trail)
            return done, rows[:used], distances[:used]

        return gauge, find

    def pairs(self, metric: Metric, radius: Doubles) -> tuple[Rows, list[Found]]:
        """As `within`, with the slots for queries, each of which finds only later ones. None may have been emptied."""
        plan = self._leaf_of_slots().astype(np.int64) << 32 | np.arange(self.n_slots)
        return self.within(kernel_doubles(self.contents()[0]), metric, radius, False, 1, onward=plan)

    def weighed(self, of_rows: Doubles | None) -> Weights | None:
        if of_rows is None:
            return None
        weights = Weights(of_rows, np.empty(len(self.tree.children)))
        weigh_children(self.tree, weights)
        return weights

    def count(
        self,
        queries: Doubles,
        metric: Metric,
        radii: Doubles,
        multiples: np.ndarray,
        weights: Weights | None,
        tally: np.ndarray,
        n_jobs: int | None,
        plan: Plan | None = None,
    ) -> None:
        """See `count_shells`."""
        gauge = self._gauge(metric)

        def search(plan: Plan) -> None:
            count_shells(self.tree, metric, gauge, queries, plan, radii, multiples, weights, self._stack(), tally)

        on_edges = self.n_slots if radii.shape[1] > 1 else self.n_slots // 16  # in boxes that a radius cuts
        self._each_block(search, queries, gauge, on_edges, n_jobs, plan)

    def facing(
        self, asked: Searcher, metric: Metric, radii: Doubles, multiples: np.ndarray, weights: Weights | None = None
    ) -> Rows:
        """The slots that have to be asked of another tree. See `choose_askers`."""
        slots, stacks = np.empty(len(self), np.intp), (self._stack(), asked._stack())
        gauge = asked._gauge(metric)
        return slots[: choose_askers(self.tree, asked.tree, gauge, radii, weights, *stacks, slots, multiples)]

    def queries_at(self, slots: Rows) -> Doubles:
        return kernel_doubles(self.tree.columns.take(slots, axis=1).T)

    def _gauge(self, metric: Metric) -> Gauge | None:
        return choose_gauge(metric, len(self.tree.columns), self._extent)

    def _stack(self) -> Links:
        return np.empty(self._n_levels * FAN, np.uint32)

    # ---- deleting

    @functools.cached_property
    def _directory(self) -> tuple[Rows, Int32s]:
        """The rows in ascending order, and the leaf of each, or ABSENT once it is removed."""
        rows = self.tree.rows[self.tree.rows != ABSENT]
        entries = np.sort(rows.astype(np.int64) << 32 | self._leaf_of_slots())
        return entries >> 32, entries.astype(np.int32)

    def holds(self, rows: Rows) -> NDArray[np.bool_]:
        known, leaves = self._directory
        if not len(known):
            return np.zeros(len(rows), np.bool_)
        at = known[:-1].searchsorted(rows)
        return (known[at] == rows) & (leaves[at] != ABSENT)

    def remove(self, rows: Rows) -> None:
        """Take out rows that it holds."""
        known, leaves = self._directory
        at = known.searchsorted(rows)
        remove_rows(self.tree, np.sort(leaves[at].astype(np.int64) << 32 | rows))
        leaves[at] = ABSENT
        self._coarse, self._n_unsifted = NO_COPY, 0
