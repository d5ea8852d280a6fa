"""Which search structure serves a data set. The choice changes the time taken, and never an answer."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from trivium._inputs.arrays import Doubles, Floats, kernel_floats, require_finite
from trivium._inputs.parameters import one_of
from trivium.neighbors.costs import FEW_ROWS, most_measured, scan_cost, tree_cost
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
_FEW_VALUES = 2**17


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
        return SparseIndex(points, metric, hints.n_jobs)
    if hints.algorithm == "brute" or not metric.suits_tree:
        return ScanIndex(points, metric, hints.n_jobs)
    if hints.algorithm != "auto":
        return TreeIndex(points, metric)
    hints = hints._replace(k=min(hints.k, len(points)))
    is_small = len(points) < FEW_ROWS or (points.size <= _FEW_VALUES and not _tree_must_win(points, metric, hints.k))
    return (
        ScanAtFirst(points, metric, hints)
        if is_small and ScanAtFirst.allowance > 0
        else faster_index(points, metric, hints)
    )


def faster_index(points: Floats, metric: Metric, hints: Hints) -> TreeIndex | ScanIndex:
    """The tree if it prunes these points well enough to beat the scan.

    Trees of ever larger samples are tried, so data that no tree can prune is found out before the full one is built.
    """
    if _tree_must_win(points, metric, hints.k):
        return TreeIndex(points, metric)
    rng, to_beat = np.random.default_rng(0), _TREE_FAVOUR * scan_cost(points, metric, hints.k)
    n_probes = max(_FEWEST_PROBES, min(len(points) // _ROWS_PER_PROBE, _MOST_PROBES))

    def cost(tree: TreeIndex, probes: Floats, k: int) -> float:
        return tree_cost(points, metric, hints.k, tree.points_measured(probes, k))

    for size in _sample_sizes(len(points), hints.k):
        sample = kernel_floats(points[rng.choice(len(points), size + n_probes, replace=False)])
        if not np.isfinite(sample).all():
            require_finite(points)
        if _LEAST_GROWTH * cost(TreeIndex(sample[n_probes:], metric), sample[:n_probes], hints.k) > to_beat:
            return ScanIndex(points, metric, hints.n_jobs)
    tree, probes = TreeIndex(points, metric), kernel_floats(points[rng.integers(len(points), size=n_probes)])
    if cost(tree, probes, min(hints.k + 1, len(points))) < to_beat:  # one more, as each probe finds itself
        return tree
    del tree  # so that the two are never held at once
    return ScanIndex(points, metric, hints.n_jobs)


def _tree_must_win(points: Floats, metric: Metric, k: int) -> bool:
    return tree_cost(points, metric, k, most_measured(points, metric, k)) < scan_cost(points, metric, k)


def _sample_sizes(n_rows: int, k: int) -> list[int]:
    smaller = n_rows // _SAMPLE_GROWTH
    return [*_sample_sizes(smaller, k), smaller] if smaller >= max(_SMALLEST_SAMPLE, k) else []


class ScanAtFirst:
    """An `Index` of a small data set that puts off the choice.

    The tree's kernels take longer to load, let alone to compile, than a small script spends searching.
    So a process scans small sets until that has cost it about as much as loading them would.
    """

    #: The nanoseconds of scanning that this process has left. It needs no lock: every index gives the same answers,
    #: so a race can only lose an update or build an index twice.
    allowance = 5e7

    def __init__(self, points: Floats, metric: Metric, hints: Hints) -> None:
        self._metric, self._hints, self._chosen = metric, hints, False
        self._index: Index = ScanIndex(points, metric, hints.n_jobs)

    def __reduce__(self) -> tuple[Any, ...]:
        return ScanAtFirst, (self.points(), self._metric, self._hints)

    def points(self) -> Floats:
        return kernel_floats(self._index.points())

    def nearest(self, queries: Floats, k: int, n_jobs: int | None) -> tuple[Doubles, Rows]:
        return self._serving(len(queries), k).nearest(queries, k, n_jobs)

    def within(self, queries: Floats, radii: Doubles, n_jobs: int | None, *, with_distances: bool) -> Neighborhoods:
        return self._serving(len(queries), self._hints.k).within(queries, radii, n_jobs, with_distances=with_distances)

    def _serving(self, n_queries: int, k: int) -> Index:
        if not self._chosen:
            ScanAtFirst.allowance -= n_queries * scan_cost(self._index.points(), self._metric, k)
            if ScanAtFirst.allowance <= 0:
                self._index, self._chosen = faster_index(self.points(), self._metric, self._hints), True
        return self._index
