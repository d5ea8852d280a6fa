"""Which search structure serves a data set. The choice changes the time taken, and never an answer."""

from typing import Any, NamedTuple

from scipy import sparse

from trivium._inputs.parameters import one_of
from trivium.neighbors.index import Index
from trivium.neighbors.metric_names import Measure
from trivium.neighbors.pairwise import PairwiseIndex
from trivium.neighbors.scan.index import ScanIndex
from trivium.neighbors.scan.sparse import SparseIndex
from trivium.neighbors.tree.index import TreeIndex

ALGORITHM = one_of("auto", "ball_tree", "brute", "kd_tree")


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
    if metric is None:
        return PairwiseIndex(points, measure)
    if sparse.issparse(points):
        return SparseIndex(points, metric, hints.n_jobs)
    if hints.algorithm == "brute" or not metric.suits_tree or (hints.algorithm == "auto" and points.shape[1] > 12):
        return ScanIndex(points, metric, hints.n_jobs)
    return TreeIndex(points, metric)
