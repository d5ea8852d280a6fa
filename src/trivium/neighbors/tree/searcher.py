"""One tree and its searches: plans the queries, hands out scratch, and spreads the work over threads."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from trivium._inputs.arrays import Doubles, Floats, Integers
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks, thread_count
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import Metric
from trivium.neighbors.tree.boxing import remove_rows
from trivium.neighbors.tree.building import build_tree
from trivium.neighbors.tree.coarse import NO_COPY, Coarse, coarse_copy
from trivium.neighbors.tree.counting import Weights, count_shells, weigh_children
from trivium.neighbors.tree.gauge import Gauge, choose_gauge
from trivium.neighbors.tree.layout import ABSENT, BELOW, COUNT, FAN, FEW_COLUMNS, LEAF, START, TOP, Cuts, Tree
from trivium.neighbors.tree.nearest import Wanted, find_nearest, find_nearest_one, pool_capacity
from trivium.neighbors.tree.ordering import MOST_IN_ORDER, Plan, put_in_order
from trivium.neighbors.tree.sorting import pool_space
from trivium.neighbors.tree.walk import trail_space
from trivium.neighbors.tree.within import Found, find_within

Result = TypeVar("Result")

_LEAST_WORTH_ORDERING = 256
_LEAST_WORTH_SIFTING = 512
_POINTS_COPIED_PER_QUERY = 1024
_RESULTS_PER_CALL = 2**15
_FIRST_BLOCK_NANOSECONDS = 500_000_000


class Searcher:
    """Points and queries are embedded already, and queries are finite, read-only float64."""

    _coarse, _n_unsifted = NO_COPY, 0

    def __init__(self, points: Floats, rows: Integers, leaf_size: int) -> None:
        self.tree, self.cuts, self._n_levels, self._extent = build_tree(points, rows, leaf_size)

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

    def contents(self) -> tuple[Floats, NDArray[np.int32]]:
        """The points and their rows, in the order of the leaves."""
        held = slice(len(self)) if len(self) == self.n_slots else self.tree.rows != ABSENT
        return self.tree.columns.T[held], self.tree.rows[held]

    def _leaf_of_slots(self) -> Rows:
        children = self.tree.children
        leaves = np.flatnonzero(children[:, BELOW] == 0)
        leaves = leaves[np.argsort(children[leaves, START])]
        return np.repeat(leaves, children[leaves, COUNT])

    # ---- searching

    def _gauge(self, metric: Metric) -> Gauge | None:
        return choose_gauge(metric, len(self.tree.columns), self._extent)

    def _coarse_for(self, gauge: Gauge | None, n_queries: int) -> Coarse | None:
        """The copy is made once enough queries have come, since the last edit, to pay for it."""
        if gauge is not None or len(self.tree.columns) <= FEW_COLUMNS:
            return None
        if self._coarse is NO_COPY and self.n_slots >= _LEAST_WORTH_SIFTING:
            self._n_unsifted += n_queries
            if self._n_unsifted * _POINTS_COPIED_PER_QUERY > self.n_slots:
                self._coarse, self._n_unsifted = coarse_copy(self.tree), 0
        return self._coarse

    def _plan(self, queries: Doubles, n_jobs: int | None) -> Plan:
        n_queries = len(queries)
        if n_queries < _LEAST_WORTH_ORDERING:
            return np.arange(n_queries, dtype=np.int64)  # every home is TOP
        plan = np.empty(n_queries, np.int64)
        share = min(max(8192, -(-n_queries // thread_count(n_jobs))), MOST_IN_ORDER)
        map_blocks(functools.partial(put_in_order, self.cuts, queries, plan), n_queries, share, n_jobs)
        return plan

    def _each_block(
        self, task: Callable[[Plan], Result], plan: Plan, gauge: Gauge | None, n_measured: int, n_jobs: int | None
    ) -> list[Result]:
        """The first block is short enough for Ctrl-C even if nothing is pruned.

        A query may take the distances of `n_measured` points one by one, or of all if the gauge is not exact.
        """
        n_columns, n_slots = self.tree.columns.shape
        if gauge is not None and not gauge.is_exact:
            n_measured = n_slots
        most_nanoseconds = n_columns * n_slots // 2 + min(n_measured, n_slots) * (200 + 10 * n_columns)
        first_block = min(1024, 1 + _FIRST_BLOCK_NANOSECONDS // most_nanoseconds)
        if len(plan) <= first_block:
            return [task(plan)]
        return map_blocks(lambda start, stop: task(plan[start:stop]), len(plan), first_block, n_jobs, paced=True)

    def nearest(
        self, queries: Doubles, metric: Metric, wanted: Wanted, distances: Doubles, rows: Rows, n_jobs: int | None
    ) -> int:
        """See `find_nearest`."""
        gauge, k = self._gauge(metric), rows.shape[1]
        coarse = self._coarse_for(gauge, len(queries))
        fixed = (0,) * queries.shape[1] if gauge is None and queries.shape[1] in (2, 3) else None

        def search(plan: Plan) -> int:
            common = (
                self.tree,
                metric,
                gauge,
                coarse,
                queries,
                plan,
                wanted,
                fixed,
                trail_space(self.tree, coarse, self._n_levels),
            )
            if k == 1:
                return find_nearest_one(*common, distances, rows)
            return find_nearest(*common, pool_space(pool_capacity(k)), distances, rows)

        return sum(self._each_block(search, self._plan(queries, n_jobs), gauge, k, n_jobs))

    def within(
        self, queries: Doubles, metric: Metric, radii: Doubles, with_distances: bool, n_jobs: int | None
    ) -> tuple[Rows, list[Found]]:
        """How many points each query has in reach, and those points."""
        return self._within(queries, self._plan(queries, n_jobs), metric, radii, False, with_distances, n_jobs)

    def pairs(self, metric: Metric, radius: float) -> Rows:
        """The rows, lower first, of each pair of points in reach. No row may have been removed."""
        points, rows = self.contents()
        plan = self._leaf_of_slots().astype(np.int64) << 32 | np.arange(len(rows))
        queries, radii = frozen(np.ascontiguousarray(points, np.float64)), frozen(np.full(len(rows), radius))
        counts, parts = self._within(queries, plan, metric, radii, True, False, 1)
        firsts, seconds = np.repeat(rows, counts), np.concatenate([rows[:0], *(part.rows for part in parts)])
        return np.stack([np.minimum(firsts, seconds), np.maximum(firsts, seconds)], axis=1, dtype=np.intp)

    def _within(
        self,
        queries: Doubles,
        plan: Plan,
        metric: Metric,
        radii: Doubles,
        onward: bool,
        with_distances: bool,
        n_jobs: int | None,
    ) -> tuple[Rows, list[Found]]:
        gauge, counts = self._gauge(metric), np.empty(len(queries), np.intp)
        coarse = self._coarse_for(gauge, len(queries))

        def search(plan: Plan) -> list[Found]:
            parts, trail, room = (
                [],
                trail_space(self.tree, coarse, self._n_levels),
                min(2048 * len(plan), _RESULTS_PER_CALL),
            )
            while len(plan):
                distances, rows = np.empty(room), np.empty(room, np.int32)
                done, used = find_within(
                    self.tree, metric, gauge, coarse, queries, plan, radii, onward, trail, distances, rows, counts
                )
                parts.append(Found(plan[:done], distances[: used if with_distances else 0].copy(), rows[:used].copy()))
                plan = plan[done:]
                if done < 8:  # the query that did not fit is searched again, so keep that rare
                    room = min(4 * room, 8 * len(self) + _RESULTS_PER_CALL)
            return parts

        return counts, [part for parts in self._each_block(search, plan, gauge, 0, n_jobs) for part in parts]

    def count(
        self,
        queries: Doubles,
        metric: Metric,
        radii: Doubles,
        weights: tuple[Doubles, Doubles] | None,
        tally: np.ndarray,
        n_jobs: int | None,
    ) -> None:
        """See `count_shells`. `weights` are those of the queries and of the rows."""
        gauge, weighed = self._gauge(metric), None
        if weights is not None:
            weighed = Weights(*weights, np.empty(len(self.tree.children)))
            weigh_children(self.tree, weighed)

        def search(plan: Plan) -> None:
            pending = np.empty(self._n_levels * FAN, np.uint32)
            count_shells(self.tree, metric, gauge, queries, plan, radii, weighed, pending, tally)

        on_edges = self.n_slots if radii.shape[1] > 1 else self.n_slots // 16  # in boxes that a radius cuts
        self._each_block(search, self._plan(queries, n_jobs), gauge, on_edges, n_jobs)

    # ---- deleting

    @functools.cached_property
    def _directory(self) -> tuple[Rows, NDArray[np.int32]]:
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
