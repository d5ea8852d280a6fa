"""What the multinomial, complement and Bernoulli likelihoods share: sums of events, and scores linear in them."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np
from scipy import sparse

from trivium._inputs.arrays import Doubles, aligned_zeros, kernel_floats, require_finite
from trivium._inputs.layout import row_block
from trivium._inputs.state import SavedState
from trivium._runtime.compile import frozen
from trivium._runtime.product import add_product
from trivium._runtime.threads import map_blocks, thread_count
from trivium.bayes.counts import Placement, Rows
from trivium.bayes.event_kernels import (
    AS_GIVEN,
    IF_GAP,
    MET_GAP,
    MET_OUT_OF_RANGE,
    Reading,
    read_cells,
    score_sparse,
    sum_dense,
    sum_sparse,
    take_logs,
)
from trivium.bayes.posterior import Input, sparse_rows
from trivium.bayes.posterior_kernels import padded, widest_span
from trivium.bayes.smoothing import Ratios

LARGEST = float(np.finfo(np.float64).max)
COUNTS: Reading = (AS_GIVEN, 0.0, 0.0, LARGEST)
GAPS: Reading = (IF_GAP, 0.0, -LARGEST, LARGEST)

_THREADED_CELLS = 1 << 18
_SLAB_CELLS = 1 << 26
_CACHED_SUMS = 1 << 16


class Sums(NamedTuple):
    """The weight of each feature's events in each class, and of its gaps where they matter and there were any."""

    events: Doubles
    gaps: Doubles | None = None

    def placed(self, placement: Placement) -> Sums:
        return Sums(placement.apply(self.events), None if self.gaps is None else placement.apply(self.gaps))

    def merge(self, other: Sums) -> Sums:
        gaps = [part.gaps for part in (self, other) if part.gaps is not None]
        return Sums(self.events + other.events, functools.reduce(np.add, gaps) if gaps else None)

    def state(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def restore(cls, state: SavedState, n_classes: int, n_features: int) -> Sums:
        names = cls._fields if "gaps" in state else cls._fields[:1]
        return cls(*(state.floats(name, (n_classes, n_features), least=0).astype(np.float64) for name in names))


class Events(NamedTuple):
    """An array or a CSR array, and how to read its cells. `owner` names the estimator in errors."""

    X: Input
    reading: Reading
    owner: str

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape

    @property
    def size(self) -> int:
        return self.X.size

    def gaps(self) -> Events:
        return Events(self.X, GAPS, self.owner)

    def sum_by_class(self, rows: Rows) -> tuple[Doubles, bool]:
        """The weighted sums, and whether there was a gap."""
        (n_rows, n_features), n_classes = self.shape, rows.n_classes
        sums = np.zeros((n_classes, n_features))
        # Threads share out the classes, not the rows: there is one table and nothing to merge, and each sum is taken
        # in the order of the rows. Small shares keep their sums in the cache, but each must look at every label.
        n_shares = max(thread_count(None), min(sums.size // _CACHED_SUMS, self.size // n_rows))
        share = n_classes if self.size < _THREADED_CELLS else -(-n_classes // n_shares)

        def add_slab(start: int, stop: int) -> int:
            X, slab = self.X, rows.between(start, stop)
            if isinstance(X, np.ndarray):
                dtype = np.int64 if X.dtype == np.int64 else None  # the usual counts need no copy
                add: Any = functools.partial(sum_dense, row_block(X, start, stop, dtype, n_jobs=None))
            else:
                add = functools.partial(sum_sparse, *sparse_rows(X, start, stop))

            def add_share(low: int, high: int) -> int:
                return add(slab.labels, slab.weights, slab.of_classes(low, high), self.reading, sums)

            return functools.reduce(operator.or_, map_blocks(add_share, n_classes, share))

        slabs = map_blocks(add_slab, n_rows, max(_SLAB_CELLS * n_rows // max(self.size, 1), 1), n_jobs=1)
        return sums, self._met_gap(functools.reduce(operator.or_, slabs))

    def add_product(self, start: int, stop: int, table: Doubles, n_classes: int, scores: Doubles) -> bool:
        """Add those rows' counts times `table` to `scores`. Returns whether there was a gap."""
        X = self.X
        if isinstance(X, np.ndarray):
            counts, met_gap = self.read(row_block(X, start, stop).reshape(-1))
            add_product(counts.reshape(stop - start, -1), table, n_classes, scores)
        else:
            indptr = X.indptr[start : stop + 1]
            entries = slice(indptr[0], indptr[-1])
            counts, met_gap = self.read(X.data[entries])
            score_sparse(
                counts, frozen(X.indices[entries]), frozen(indptr), frozen(table), widest_span(table.shape[1]), scores
            )
        return met_gap

    def read(self, cells: np.ndarray) -> tuple[Doubles, bool]:
        """Some of the cells as counts, and whether there was a gap."""
        counts = np.empty(len(cells))
        met_gap = self._met_gap(read_cells(frozen(cells), self.reading, counts))
        return frozen(counts), met_gap

    def _met_gap(self, flags: int) -> bool:
        if flags & MET_OUT_OF_RANGE:
            self._refuse()
        return bool(flags & MET_GAP)

    def _refuse(self) -> NoReturn:
        require_finite(self.X, allow_nan=True)
        X = kernel_floats(self.X) if isinstance(self.X, np.ndarray) else self.X
        cells = sparse.coo_array(X)  # comparing a sparse matrix would first add up its repeated entries
        negative = cells.data < 0
        at = (negative if negative.any() else cells.data > 1).argmax()
        row, column = cells.row[at], cells.col[at]
        problem = "Negative values" if negative.any() else "Values above 1, with binarize=None,"
        raise ValueError(f"{problem} in data passed to {self.owner} (input X), at row {row}, column {column}.")


def log_table(ratios_of: Callable[[slice], Ratios], n_classes: int, n_features: int) -> tuple[Doubles, bool]:
    """Logarithms of ratios, as `by_feature` lays them out, and whether all are finite."""
    table = aligned_zeros((n_features, padded(n_classes)), np.float64)

    def fill(start: int, stop: int) -> bool:
        return take_logs(np.ascontiguousarray(ratios_of(slice(start, stop)).values()), table[start:stop])

    piece = max(_CACHED_SUMS // n_classes, 1)  # it stays in the cache
    return table, all(map_blocks(fill, n_features, piece))


def split_infinite(table: Doubles) -> tuple[Doubles, Doubles]:
    """The table with 0 for each infinity, and one with 1 for each.

    Without smoothing a log-probability may be infinite. The two are summed apart, since 0 × ∞ and ∞ − ∞ are NaN.
    """
    infinite = np.isinf(table)
    return np.where(infinite, 0.0, table), infinite.astype(np.float64)
