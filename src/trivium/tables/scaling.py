"""Coded rows as the matrix that a perceptron or k-NN takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from trivium._inputs.arrays import Doubles, Integers
from trivium._inputs.state import SavedState
from trivium.tables.coding import UNSEEN, Coded, Coding

type Scale = Literal["standard", "range", "none"]
SCALES: tuple[Scale, ...] = ("standard", "range", "none")

_LARGEST = 1e15  # so that the square of a value fits in float32
_TINY = np.finfo(float).smallest_normal


@dataclass(frozen=True)
class Spread:
    """What `Scaling` needs of some rows. Those of batches merge.

    `centres` and `squares` (of the deviations, summed) are in units of `sizes`: powers of two that keep the squares
    of huge values finite. `rows_with` counts the rows that have each word.
    """

    n_rows: int
    counts: Integers
    sizes: Doubles
    lows: Doubles
    highs: Doubles
    centres: Doubles
    squares: Doubles
    flags_seen: np.ndarray
    rows_with: Sequence[Integers]

    @classmethod
    def of(cls, rows: Coded) -> Self:
        known = ~np.isnan(rows.numbers)
        counts, values = known.sum(axis=0), np.where(known, rows.numbers, 0)
        lows = np.fmin.reduce(rows.numbers, axis=0, initial=np.inf)
        highs = np.fmax.reduce(rows.numbers, axis=0, initial=-np.inf)
        sizes = np.ldexp(0.5, np.frexp(np.maximum(np.maximum(-lows, highs), _TINY))[1])
        values /= sizes
        centres = values.sum(axis=0) / np.maximum(counts, 1)
        values = (values - centres) * known
        squares = np.einsum("ij,ij->j", values, values)
        seen = np.bincount(rows.flags[rows.flags != UNSEEN], minlength=rows.n_flags) > 0
        rows_with: list[Integers] = [np.bincount(words.indices, minlength=words.shape[1]) for words in rows.words]
        return cls(len(values), counts, sizes, lows, highs, centres, squares, seen, rows_with)

    def merge(self, other: Spread) -> Spread:
        counts, sizes = self.counts + other.counts, np.maximum(self.sizes, other.sizes)
        ours, theirs, share = self.sizes / sizes, other.sizes / sizes, other.counts / np.maximum(counts, 1)
        step = other.centres * theirs - self.centres * ours
        return Spread(
            self.n_rows + other.n_rows,
            counts,
            sizes,
            np.minimum(self.lows, other.lows),
            np.maximum(self.highs, other.highs),
            self.centres * ours + step * share,
            self.squares * ours**2 + other.squares * theirs**2 + step**2 * self.counts * share,
            self.flags_seen | other.flags_seen,
            list(map(np.add, self.rows_with, other.rows_with, strict=True)),
        )


@dataclass(frozen=True)
class Scaling:
    """Everything that is learned from training rows. A category or word that they lack gets no weight."""

    centres: Doubles
    spreads: Doubles
    flag_weights: Doubles
    word_weights: list[Doubles]

    @classmethod
    def of(cls, rows: Spread, scale: Scale) -> Self:
        sizes, ranges = rows.sizes, rows.highs / rows.sizes - rows.lows / rows.sizes
        spreads = np.sqrt(rows.squares / np.maximum(rows.counts, 1)) if scale == "standard" else ranges / 2
        # A column of zeros or gaps has no size to speak of.
        spreads = np.where(ranges > 1e-14, spreads, 1) * np.where(sizes > _TINY, sizes, 0.5)
        rarities = [_rarity(rows_with, rows.n_rows) for rows_with in rows.rows_with]
        spreads = np.ones_like(sizes) if scale == "none" else spreads
        return cls(rows.centres * sizes, spreads, rows.flags_seen.astype(float), rarities)

    def matrix(self, rows: Coded, *, as_sparse: bool) -> Any:
        """float32: the numbers, with a gap at the mean; the one-hot columns; and each text's tf-idf at unit length."""
        n_rows, n_numbers = rows.numbers.shape
        width = n_numbers + rows.n_flags
        cells = np.empty((n_rows, n_numbers + rows.flags.shape[1]), np.float32)
        with np.errstate(over="ignore"):
            numbers = rows.numbers - self.centres
            numbers /= self.spreads
        numbers[np.isnan(numbers)] = 0
        cells[:, :n_numbers] = np.clip(numbers, -_LARGEST, _LARGEST, out=numbers)
        if not (as_sparse or rows.n_flags):
            return cells
        cells[:, n_numbers:] = np.append(self.flag_weights, 0).astype(np.float32)[rows.flags]  # UNSEEN takes the last
        places = np.empty(cells.shape, np.int32)
        places[:, :n_numbers], places[:, n_numbers:] = np.arange(n_numbers), n_numbers + rows.flags.clip(0)
        offsets = np.arange(n_rows + 1, dtype=np.int32 if cells.size < 2**31 else np.int64) * cells.shape[1]
        matrix = sparse.csr_array((cells.ravel(), places.ravel(), offsets), shape=(n_rows, width))
        if not as_sparse:
            return matrix.toarray()
        matrix.eliminate_zeros()
        if rows.words:
            matrix = sparse.hstack([matrix, *map(_tf_idf, rows.words, self.word_weights, strict=True)], format="csr")
            matrix.sort_indices()
        return matrix

    def state(self) -> dict[str, Any]:
        words = np.concatenate([np.empty(0), *self.word_weights])
        return {"centres": self.centres, "spreads": self.spreads, "flags": self.flag_weights, "words": words}

    @classmethod
    def restore(cls, state: SavedState, coding: Coding) -> Self:
        sizes = [len(words) for words in coding.words.values()]
        return cls(
            state.floats("centres", (len(coding.numbers),)),
            state.floats("spreads", (len(coding.numbers),), least=float(np.nextafter(0, 1))),
            state.floats("flags", (coding.n_flags,), least=0),
            np.split(state.floats("words", (sum(sizes),), least=0), np.cumsum(sizes, dtype=int))[:-1],
        )


def _rarity(rows_with: Integers, n_rows: int) -> Doubles:
    return (1 + np.log((1 + n_rows) / (1 + rows_with))) * (rows_with > 0)


def _tf_idf(counts: sparse.csr_array, rarity: Doubles) -> sparse.csr_array:
    weights = (1 + np.log(counts.data)) * rarity[counts.indices]
    row_of = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    lengths = np.sqrt(np.bincount(row_of, weights**2, minlength=counts.shape[0]))
    weights /= np.where(lengths > 0, lengths, 1)[row_of]
    result = sparse.csr_array((weights.astype(np.float32), counts.indices, counts.indptr), counts.shape, copy=True)
    result.eliminate_zeros()
    return result
