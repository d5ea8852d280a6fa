"""The scan of sparse points. It gives the same bits as the dense scan of the same numbers."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from trivium._inputs.arrays import Doubles, Floats, Integers, require_finite
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.neighbors.index import Rows
from trivium.neighbors.metrics import COSINE, HAMMING, HAVERSINE, LP, Metric
from trivium.neighbors.scan.answers import Answers, Scan, all_finite
from trivium.neighbors.scan.copies import rank_copies, rank_limit
from trivium.neighbors.scan.heaps import Pairs
from trivium.neighbors.scan.postings import (
    WIDTH,
    Compressed,
    Tolerance,
    list_candidates,
    measure,
    measure_lengths,
    own_totals,
)
from trivium.neighbors.scan.space import NO_LENGTHS, has_bounds
from trivium.neighbors.scan.sweep import every_pair

_VALUES_PER_CALL = 2**21


def _arrays(matrix: Any) -> Compressed:
    return Compressed(frozen(matrix.indptr), frozen(matrix.indices), frozen(matrix.data))


def _compact_copy(matrix: Any) -> Any:
    kind = sparse.get_index_dtype(maxval=max(*matrix.shape, matrix.nnz))
    return sparse.csr_array((matrix.data.copy(), matrix.indices.astype(kind), matrix.indptr.astype(kind)), matrix.shape)


def _longest_row(matrix: Compressed) -> int:
    return int(np.diff(matrix.starts).max())


def _unit_values(matrix: Compressed) -> tuple[Doubles, Doubles]:
    """The stored values of the rows' unit vectors, and each row's lift and length."""
    sizes = np.diff(matrix.starts)
    lengths = np.empty((len(sizes), 2))
    measure_lengths(matrix.starts, matrix.values, lengths)
    with np.errstate(under="ignore"):
        return frozen(matrix.values * lengths[:, 0].repeat(sizes) / lengths[:, 1].repeat(sizes)), frozen(lengths)


def _tolerance(metric: Metric, n_columns: int, dtype: np.dtype) -> Tolerance | None:
    """None for a metric that totals cannot bound."""
    if metric.p == math.inf or not has_bounds(metric):
        return None
    relative = (n_columns + 1024) * (1 + metric.p) * 2.0**-51
    if metric.kind == COSINE:
        relative += float(np.finfo(dtype).eps)  # the postings hold unit vectors in the data's precision
    exponent = 900 * min(metric.p, 1)
    return Tolerance(relative, 2.0**-exponent, 2.0**exponent) if relative < 2**-4 else None


class _Postings:
    """The points' rows and values, column by column."""

    def __init__(self, points: Compressed, n_columns: int) -> None:
        n_rows = len(points.starts) - 1
        # Hashed features can have far more columns than values. Then each value keeps its column instead.
        self._has_starts = n_columns <= len(points.values)
        if self._has_starts:
            self._columns, self.rows, self.values = _arrays(sparse.csr_array(points[::-1], (n_rows, n_columns)).tocsc())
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


class SparseIndex(Scan):
    """An `Index` of CSR points, for Lp, cosine and Hamming distances."""

    def __init__(self, points: Any, metric: Metric, n_jobs: int | None = None) -> None:
        if metric.kind == HAVERSINE:
            raise ValueError("Haversine distance needs dense input")
        n_rows, n_columns = points.shape
        super().__init__(n_columns, metric)
        if not all_finite(points.data):
            require_finite(points)
        self._points = _compact_copy(points)
        self._rows = rows = _arrays(self._points)
        self._longest = _longest_row(rows)
        words = np.hstack([array[:, None].view(np.uint32) for array in (rows.places, rows.values)])
        padded = -(-n_rows // WIDTH) * WIDTH
        self._ranks = rank_copies(words, rows.starts.astype(np.intp) * words.shape[1], padded, n_jobs)

        values: Floats
        values, self._lengths = _unit_values(rows) if metric.kind == COSINE else (rows.values, NO_LENGTHS)
        self._tolerance = _tolerance(self._metric, n_columns, points.dtype)
        if self._tolerance:
            self._totals = np.zeros(0 if metric.kind == COSINE else padded)
            block = max(1, _VALUES_PER_CALL // (self._longest + 1))
            n_totals = min(n_rows, len(self._totals))
            map_blocks(
                lambda start, stop: own_totals(self._metric, rows, start, stop, self._totals), n_totals, block, n_jobs
            )
            with np.errstate(under="ignore"):
                self._postings = _Postings(rows._replace(values=values.astype(points.dtype, copy=False)), n_columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseIndex, (self._points, self._metric)

    def points(self) -> Any:
        return sparse.csr_array(self._rows[::-1], shape=self._points.shape)

    def _block_size(self, n_queries: int, n_jobs: int | None) -> int:
        return min(1024, max(8, 2**22 // len(self._ranks)))

    def _search(self, queries: Any, answers: Answers) -> Iterator[None]:
        queries = sparse.csr_array(queries) if isinstance(queries, np.ndarray) else queries
        starts, places = (frozen(array.astype(np.intp)) for array in (queries.indptr, queries.indices))
        block = Compressed(starts, places, frozen(queries.data.astype(np.float64)))
        if self._metric.kind == COSINE:
            block = block._replace(values=_unit_values(block)[0])
        scratch = np.empty((3, self._longest + _longest_row(block) + 1))
        batch = max(1, _VALUES_PER_CALL // scratch.shape[1])
        everything = every_pair(queries.shape[0], self._points.shape[0], self._ranks, rank_limit(answers.k), 2**15)
        for pairs in self._candidates(block, answers) if self._tolerance else everything:
            for start in range(0, len(pairs) or 1, batch):
                some = pairs[start : start + batch]
                measured = np.empty(len(some))
                measure(self._metric, self._rows, self._lengths, self._n_columns, block, some, scratch, measured)
                answers.add(some, measured)
                yield

    def _candidates(self, queries: Compressed, answers: Answers) -> Iterator[Pairs]:
        metric, tolerance, n_rows, k = self._metric, self._tolerance, len(self._ranks), answers.k
        assert tolerance is not None
        with np.errstate(over="ignore", under="ignore"):
            radii = np.maximum(answers.radii, 0)
            cuts = radii**metric.p if metric.kind == LP else radii * (self._n_columns if metric.kind == HAMMING else 1)
        cuts[cuts > tolerance.largest] = math.inf
        index = self._postings.rows, self._postings.values, self._totals, self._ranks, rank_limit(k)
        scratch = np.empty(n_rows), np.empty(n_rows), np.empty(k), np.empty(k, np.intp)
        spans = self._postings.spans(queries.places)
        pairs, query = np.empty((n_rows + 2**14, 2), np.intp), 0
        while query < len(cuts):
            count, query = list_candidates(metric, tolerance, index, queries, spans, cuts, query, scratch, pairs)
            yield pairs[:count]
