"""The scan of sparse points. It gives the same bits as the dense scan of the same numbers."""

import math
import operator
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from trivium._inputs.arrays import Doubles, Integers, require_finite
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks, map_items, thread_count
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import COSINE, HAMMING, HAVERSINE, LP, Metric
from trivium.neighbors.scan.abreast import Abreast
from trivium.neighbors.scan.answers import Answers
from trivium.neighbors.scan.base import Scan, all_finite
from trivium.neighbors.scan.copies import rank_copies, rank_limit
from trivium.neighbors.scan.merging import measure, measure_in_turn
from trivium.neighbors.scan.pairs import Pairs
from trivium.neighbors.scan.postings import (
    WIDTH,
    Compressed,
    Tolerance,
    compressed,
    list_candidates,
    measure_lengths,
    own_totals,
)
from trivium.neighbors.scan.selection import room_for
from trivium.neighbors.scan.space import NO_LENGTHS, has_bounds
from trivium.neighbors.scan.sweep import every_pair

_VALUES_PER_CALL, _WORTH_A_THREAD = 2**21, 2**16

#: Nanoseconds that a block of queries takes, whatever its size.
_BLOCK_OVERHEAD = 100_000


def _compact_copy(matrix: Any) -> Any:
    kind = sparse.get_index_dtype(maxval=max(*matrix.shape, matrix.nnz))
    return sparse.csr_array((matrix.data.copy(), matrix.indices.astype(kind), matrix.indptr.astype(kind)), matrix.shape)


def _longest_row(matrix: Compressed) -> int:
    return int(np.diff(matrix.starts).max())


def _lengths(matrix: Compressed) -> Doubles:
    """Each row's lift and length."""
    lengths = np.empty((len(matrix.starts) - 1, 2))
    measure_lengths(matrix.starts, matrix.values, lengths)
    return frozen(lengths)


def _unit_vectors(matrix: Compressed, lengths: Doubles) -> Compressed:
    lifts, sizes = lengths.T.repeat(np.diff(matrix.starts), axis=1)
    with np.errstate(under="ignore"):
        return matrix._replace(values=frozen(matrix.values * lifts / sizes))


def _tolerance(metric: Metric, n_columns: int, dtype: np.dtype) -> Tolerance | None:
    """None for a metric that totals cannot bound."""
    if metric.p == math.inf or not has_bounds(metric):
        return None
    relative = (n_columns + 1024) * (1 + metric.p) * 2.0**-51
    if metric.kind == COSINE:
        relative += float(np.finfo(dtype).eps)  # the postings hold unit vectors in the data's precision
    exponent = 900 * min(metric.p, 1)
    return Tolerance(relative, 2.0**-exponent, 2.0**exponent) if relative < 2**-4 else None


def _sums_once(metric: Metric) -> bool:
    """Whether `measure_in_turn` serves it."""
    return metric.kind != HAMMING and metric.p < math.inf and not len(metric.weights)


def _has_exact_totals(metric: Metric, matrix: Compressed) -> bool:
    """Whether its totals with another such matrix are sums of whole numbers below 2⁵³, as with counts of words."""
    if not metric.sums_plainly:
        return metric.kind == HAMMING
    values = matrix.values
    if (values[:64] != np.rint(values[:64])).any():  # spares fractions the passes below
        return False
    largest = float(max(values.max(initial=0), -values.min(initial=0)))
    return largest * math.sqrt(_longest_row(matrix)) < 2**24 and np.array_equal(values, np.rint(values))


class _Postings:
    """The points' rows and values, column by column."""

    def __init__(self, points: Compressed, n_columns: int) -> None:
        n_rows = len(points.starts) - 1
        # Hashed features can have far more columns than values. Then each value keeps its column instead.
        self._has_starts = n_columns <= len(points.values)
        if self._has_starts:
            self._columns, self.rows, self.values = compressed(
                sparse.csr_array(points[::-1], (n_rows, n_columns)).tocsc()
            )
        else:
            order = points.places.argsort(kind="stable")
            rows = np.arange(n_rows, dtype=sparse.get_index_dtype(maxval=n_rows)).repeat(np.diff(points.starts))
            self._columns, self.rows = frozen(points.places[order]), frozen(rows[order])
            self.values = frozen(points.values[order])

    def spans(self, columns: Integers) -> Rows:
        """Where each of these columns starts and stops."""
        if self._has_starts:
            return np.column_stack([self._columns[columns], self._columns[columns + 1]]).astype(np.intp)
        columns = columns.astype(self._columns.dtype)  # or NumPy would convert the long array
        return np.column_stack([self._columns.searchsorted(columns, side) for side in ("left", "right")])


class _Filter:
    """What rules points out: their ranks among their copies and, if the metric has a tolerance, their overlaps."""

    def __init__(self, rows: Compressed, n_columns: int, metric: Metric, lengths: Doubles, n_jobs: int | None) -> None:
        n_rows, dtype = len(rows.starts) - 1, rows.values.dtype
        self._metric, self._n_rows, self._n_columns, self.longest = metric, n_rows, n_columns, _longest_row(rows)
        padded, self._tolerance = -(-n_rows // WIDTH) * WIDTH, _tolerance(metric, n_columns, dtype)

        def list_postings() -> None:
            values = _unit_vectors(rows, lengths).values if metric.kind == COSINE else rows.values
            with np.errstate(under="ignore"):
                self._postings = _Postings(rows._replace(values=values.astype(dtype, copy=False)), n_columns)

        def add_totals() -> None:
            self._totals = totals = np.zeros(0 if metric.kind == COSINE else padded)
            block = max(1, _VALUES_PER_CALL // (self.longest + 1))
            n_totals = min(n_rows, len(totals))
            map_blocks(lambda start, stop: own_totals(metric, rows, start, stop, totals), n_totals, block, n_jobs)

        def rank() -> None:
            entries = np.rec.fromarrays([rows.places, rows.values])
            starts = rows.starts.astype(np.intp) * (entries.itemsize // 4)
            self._ranks = rank_copies(np.asarray(entries), starts, padded, n_jobs)

        # The postings take longest, and only one thread can list them.
        steps = [list_postings, add_totals, rank] if self._tolerance else [rank]
        map_items(operator.call, steps, n_jobs if len(rows.values) > _WORTH_A_THREAD else 1)

    def passing(self, queries: Compressed, answers: Answers, is_exact: bool) -> Iterator[tuple[Pairs, Doubles]]:
        """Pairs that may be wanted, and their distances as `list_candidates` gives them."""
        metric, tolerance, n_rows, k = self._metric, self._tolerance, len(self._ranks), answers.k
        if tolerance is None:
            for pairs in every_pair(len(answers.radii), self._n_rows, self._ranks, rank_limit(k), 2**15):
                yield pairs, np.full(len(pairs), math.nan)
            return
        with np.errstate(over="ignore", under="ignore"):
            radii = np.maximum(answers.radii, 0)
            cuts = radii**metric.p if metric.kind == LP else radii * (self._n_columns if metric.kind == HAMMING else 1)
        cuts[cuts > tolerance.largest] = math.inf
        index = self._postings.rows, self._postings.values, self._totals, self._ranks, rank_limit(k)
        search = metric, tolerance, index, queries, self._postings.spans(queries.places), cuts, answers.with_distances
        exact_in = self._n_columns if is_exact else 0
        scratch = np.empty(n_rows), np.empty(n_rows), np.empty(room_for(k))
        pairs, distances, query = np.empty((n_rows + 2**14, 2), np.intp), np.empty(n_rows + 2**14), 0
        while query < len(cuts):
            count, query = list_candidates(*search, exact_in, k, query, scratch, (pairs, distances))
            yield pairs[:count], distances[:count]


class SparseIndex(Scan):
    """An `Index` of CSR points, for Lp, cosine and Hamming distances. The filter is built when it is first used."""

    def __init__(self, points: Any, metric: Metric) -> None:
        if metric.kind == HAVERSINE:
            raise ValueError("Haversine distance needs dense input")
        super().__init__(points.shape, metric)
        if not all_finite(points.data):
            require_finite(points)
        self._points = _compact_copy(points)
        self._rows = compressed(self._points)
        self._lengths = _lengths(self._rows) if metric.kind == COSINE else NO_LENGTHS
        self._abreast = Abreast(self._points, self._metric, self._lengths)
        self._filter: _Filter | None = None

    @cached_property
    def _is_exact(self) -> bool:
        return _has_exact_totals(self._metric, self._rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseIndex, (self._points, self._metric)

    def points(self) -> Any:
        return sparse.csr_array(self._rows[::-1], shape=self._points.shape)

    def _query_cost(self, n_kept: float) -> float:
        """In nanoseconds, for a query like the points, if they use all columns alike."""
        n_values = len(self._rows.values)
        per_row = n_values / self._n_rows
        n_measured = self._n_rows if self._metric.p == math.inf else n_kept
        is_settled = self._metric.kind == COSINE and self._points.dtype == np.float64  # see `_settled`
        steps = 1 if is_settled or self._is_exact else 3 if _sums_once(self._metric) else 6
        return self._n_rows + per_row * n_values / self._n_columns + n_measured * (60 + steps * per_row)

    def _is_filtering_dearer(self, cost: float, n_queries: int, n_kept: float, *, for_nearest: bool) -> bool:
        return cost < _BLOCK_OVERHEAD + n_queries * self._query_cost(n_kept)

    def _prepare(self, n_queries: int, k: int, n_jobs: int | None) -> int:
        if self._filter is None:  # threads that race here build equal ones
            self._filter = _Filter(self._rows, self._n_columns, self._metric, self._lengths, n_jobs)
        least = math.ceil(4 * _BLOCK_OVERHEAD / self._query_cost(k))
        share = n_queries if n_queries <= least else max(least, math.ceil(n_queries / thread_count(n_jobs)))
        return max(1, min(share, 1024, max(8, 2**22 // self._n_rows)))

    def _search(self, queries: Any, answers: Answers) -> Iterator[None]:
        assert self._filter is not None
        block = self._embedded(queries)
        longest = self._filter.longest + _longest_row(block)
        batch = max(1, _VALUES_PER_CALL // (longest + 1))
        is_exact = self._is_exact and _has_exact_totals(self._metric, block)
        for pairs, distances in self._filter.passing(block, answers, is_exact):
            for start in range(0, len(pairs) or 1, batch):
                self._measure(block, pairs[start : start + batch], longest, distances[start : start + batch])
                yield
            answers.add(pairs, distances)

    def _distances(self, queries: Any, pairs: Pairs) -> Doubles:
        block, distances = self._embedded(queries), np.full(len(pairs), math.nan)
        self._measure(block, pairs, _longest_row(self._rows) + _longest_row(block), distances)
        return distances

    def _embedded(self, queries: Any) -> Compressed:
        queries = sparse.csr_array(queries) if isinstance(queries, np.ndarray) else queries
        starts, places = (frozen(array.astype(np.intp)) for array in (queries.indptr, queries.indices))
        block = Compressed(starts, places, frozen(queries.data.astype(np.float64)))
        return _unit_vectors(block, _lengths(block)) if self._metric.kind == COSINE else block

    def _measure(self, queries: Compressed, pairs: Pairs, longest: int, distances: Doubles) -> None:
        """`longest` is the most values that a point and a query have between them."""
        metric = self._metric
        if _sums_once(metric):
            other_p, lengths = None if metric.p == 2 else metric.p, self._lengths if metric.kind == COSINE else None
            measure_in_turn(other_p, lengths, self._rows, queries, pairs, np.isnan(distances).nonzero()[0], distances)
        scratch = np.empty((3, longest + 1))
        measure(metric, self._rows, self._lengths, self._n_columns, queries, pairs, scratch, distances)
