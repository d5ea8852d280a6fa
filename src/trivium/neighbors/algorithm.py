"""Which search structure serves a data set. The choice changes the time taken, and never an answer."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from trivium._inputs.arrays import Doubles, Floats, kernel_floats
from trivium._inputs.parameters import one_of
from trivium.neighbors.costs import most_measured, scan_cost, tree_cost
from trivium.neighbors.index import Index, Neighborhoods, Rows
from trivium.neighbors.metric_names import Measure
from trivium.neighbors.metrics import EUCLIDEAN, Metric
from trivium.neighbors.pairwise import PairwiseIndex
from trivium.neighbors.quadratic import QuadraticIndex, quadratic_form
from trivium.neighbors.scan.index import ScanIndex
from trivium.neighbors.scan.sparse import SparseIndex
from trivium.neighbors.tree.index import TreeIndex

ALGORITHM = one_of("auto", "ball_tree", "brute", "kd_tree")

#: A probe costs as much as a query in the worse structure, so a small set gets fewer.
_FEWEST_PROBES, _MOST_PROBES, _ROWS_PER_PROBE = 6, 24, 128
_SMALLEST_SAMPLE, _SAMPLE_GROWTH = 128, 8
#: A search of all the points looks at no fewer than this many times what it does in a sample of them.
_LEAST_GROWTH = 1.3
#: A near tie in a batch goes to the tree, which answers a single row several times sooner.
_TREE_FAVOUR = 1.2
_FEW_ROWS, _FEW_VALUES = 512, 2**17
#: The nanoseconds of scanning after which a choice is worth making, besides the probes': fixed, and per coordinate.
_PATIENCE, _PATIENCE_PER_VALUE = 2e6, 6
#: A search costs about as much as this many queries, whatever its size.
_QUERIES_PER_SEARCH = 8


class Hints(NamedTuple):
    """`k` is the number of neighbours that searches are expected to ask for."""

    algorithm: str
    k: int
    n_jobs: int | None


def build_index(points: Any, measure: Measure, hints: Hints) -> Index:
    metric = measure.kernel
    needs_dense = measure.name == "haversine" or (metric is None and isinstance(measure.name, str))
    if sparse.issparse(points) and needs_dense and measure.name != "precomputed":
        raise ValueError(f"Metric {measure.name!r} not valid for sparse input. Convert X with X.toarray().")
    if form := quadratic_form(measure, points.shape[1]):
        return QuadraticIndex(points, form, lambda rows: build_index(rows, Measure("euclidean", {}, EUCLIDEAN), hints))
    if metric is None:
        return PairwiseIndex(points, measure)
    if sparse.issparse(points):
        return SparseIndex(points, metric)
    if hints.algorithm == "brute" or not metric.suits_tree:
        return ScanIndex(points, metric, hints.n_jobs)
    if hints.algorithm != "auto":
        return _full_tree(points, metric, hints)
    hints = hints._replace(k=min(hints.k, len(points)))
    must_win = _tree_must_win(points, metric, hints.k)
    is_small = len(points) < _FEW_ROWS or (points.size <= _FEW_VALUES and not must_win)
    if must_win and not (is_small and ScanAtFirst.allowance > 0):
        return _full_tree(points, metric, hints)
    return ScanAtFirst(points, metric, hints, is_small)


def _full_tree(points: Floats, metric: Metric, hints: Hints) -> TreeIndex:
    return TreeIndex(points, metric, n_jobs=hints.n_jobs)


def _faster_tree(points: Floats, metric: Metric, hints: Hints) -> TreeIndex | None:
    """The tree if it prunes these points well enough to beat the scan.

    Trees of ever larger samples are tried, so data that no tree can prune is found out before the full one is built.
    """
    if _tree_must_win(points, metric, hints.k):
        return _full_tree(points, metric, hints)
    rng, to_beat = np.random.default_rng(0), _TREE_FAVOUR * scan_cost(points, metric, hints.k)
    if tree_cost(points, metric, hints.k, 2 * hints.k) > to_beat:  # however well it prunes
        return None
    n_probes = max(_FEWEST_PROBES, min(len(points) // _ROWS_PER_PROBE, _MOST_PROBES))

    def cost(tree: TreeIndex, probes: Floats, k: int) -> float:
        return tree_cost(points, metric, hints.k, tree.points_measured(probes, k))

    for size in _sample_sizes(len(points), hints.k):
        sample = kernel_floats(points[rng.choice(len(points), size + n_probes, replace=False)])
        if _LEAST_GROWTH * cost(TreeIndex(sample[n_probes:], metric), sample[:n_probes], hints.k) > to_beat:
            return None
    tree = _full_tree(points, metric, hints)
    probes = kernel_floats(points[rng.integers(len(points), size=n_probes)])
    # One more, as each probe finds itself.
    return tree if cost(tree, probes, min(hints.k + 1, len(points))) < to_beat else None


def _tree_must_win(points: Floats, metric: Metric, k: int) -> bool:
    return tree_cost(points, metric, k, most_measured(points, metric, k)) < scan_cost(points, metric, k)


def _sample_sizes(n_rows: int, k: int) -> list[int]:
    smaller = n_rows // _SAMPLE_GROWTH
    return [*_sample_sizes(smaller, k), smaller] if smaller >= max(_SMALLEST_SAMPLE, k) else []


class ScanAtFirst:
    """An `Index` that puts off the choice, and scans until that has cost more than trying a tree would.

    Besides, the tree's kernels take longer to load, let alone to compile, than a small script spends searching.
    So a process scans small sets until that has cost it about as much as loading them would.
    """

    #: The nanoseconds of scanning that this process has left. It needs no lock: every index gives the same answers,
    #: so a race can only lose an update or build a tree twice.
    allowance = 5e7

    def __init__(self, points: Floats, metric: Metric, hints: Hints, is_small: bool) -> None:
        self._metric, self._hints, self._is_small, self._chosen = metric, hints, is_small, False
        self._query_cost = scan_cost(points, metric, hints.k)
        probe_cost = max(self._query_cost, tree_cost(points, metric, hints.k, min(len(points), _SMALLEST_SAMPLE)))
        self._patience = _PATIENCE + _PATIENCE_PER_VALUE * points.size + _MOST_PROBES * probe_cost
        self._index: Index = ScanIndex(points, metric, hints.n_jobs)

    def __reduce__(self) -> tuple[Any, ...]:
        return ScanAtFirst, (self.points(), self._metric, self._hints, self._is_small)

    def points(self) -> Floats:
        return kernel_floats(self._index.points())

    def nearest(self, queries: Floats, k: int, n_jobs: int | None) -> tuple[Doubles, Rows]:
        return self._serving(len(queries)).nearest(queries, k, n_jobs)

    def within(self, queries: Floats, radii: Doubles, n_jobs: int | None, *, with_distances: bool) -> Neighborhoods:
        return self._serving(len(queries)).within(queries, radii, n_jobs, with_distances=with_distances)

    def _serving(self, n_queries: int) -> Index:
        if not self._chosen:
            cost = (n_queries + _QUERIES_PER_SEARCH) * self._query_cost
            self._patience -= cost
            ScanAtFirst.allowance -= cost
            if self._patience <= 0 and (ScanAtFirst.allowance <= 0 or not self._is_small):
                self._chosen = True  # other threads go on scanning meanwhile
                self._index = _faster_tree(self.points(), self._metric, self._hints) or self._index
        return self._index
