"""Features as arrays: numbers, category codes and word counts.

A `Coding` is decided once from training rows and then applied to any batch.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
lazy from sklearn.feature_extraction.text import CountVectorizer

from trivium._inputs.arrays import Doubles, Integers
from trivium._inputs.parameters import BOOLEAN
from trivium._inputs.state import SavedState
from trivium._inputs.tokens import tokenize
from trivium.tables import limits
from trivium.tables.columns import Column, Kind
from trivium.tables.doubts import Doubts
from trivium.tables.schema import TEXT
from trivium.tables.wording import quoted

UNSEEN = -1
_MOST_WORDS = 100_000  # of one column; the rarest go


@dataclass(frozen=True)
class Coded:
    """A gap is NaN in `numbers`. `flags` has the one-hot column that each cell sets, or UNSEEN."""

    numbers: Doubles
    flags: Integers
    n_flags: int
    words: list[sparse.csr_array]

    def __getitem__(self, rows: Any) -> Coded:
        return Coded(self.numbers[rows], self.flags[rows], self.n_flags, [counts[rows] for counts in self.words])


@dataclass(frozen=True)
class Sightings:
    """What some training rows show of each feature, from which a `Coding` is made. Those of batches merge.

    `filled` counts each number's values, and `words` the rows that have each word.
    """

    numbers: list[str]
    extents: Doubles
    filled: Integers
    categories: dict[str, set[str]]
    with_gaps: set[str]
    words: dict[str, Counter[str]]

    def __post_init__(self) -> None:
        for name, values in self.categories.items():
            limits.require_at_most(len(values), limits.CATEGORIES, f"categories in {quoted(name)} (it can be ignored)")

    @classmethod
    def of(cls, features: pl.DataFrame, columns: Sequence[Column], *, with_words: bool) -> Self:
        numbers, categories, texts = (_named(columns, kind) for kind in ("number", "category", "text"))
        return cls(
            numbers,
            np.array([_extent(features[name].to_numpy()) for name in numbers]).reshape(-1, 3),
            np.array([features[name].count() for name in numbers], np.int64),
            {name: set(features[name].drop_nulls().unique().to_list()) for name in categories},
            {name for name in (*numbers, *categories) if features[name].has_nulls()},
            {name: _rows_with_words(features[name]) if with_words else Counter() for name in texts},
        )

    def merge(self, other: Sightings) -> Sightings:
        (lows, highs, sizes), (their_lows, their_highs, their_sizes) = self.extents.T, other.extents.T
        filled = self.filled + other.filled
        sizes = sizes + (their_sizes - sizes) * (other.filled / np.maximum(filled, 1))
        return Sightings(
            self.numbers,
            np.column_stack([np.minimum(lows, their_lows), np.maximum(highs, their_highs), sizes]),
            filled,
            {name: values | other.categories[name] for name, values in self.categories.items()},
            self.with_gaps | other.with_gaps,
            {name: _thinned(counts + other.words[name]) for name, counts in self.words.items()},
        )


@dataclass(frozen=True)
class Coding:
    """What training saw of each feature.

    `extents` has each number's least value, greatest value and mean size. `with_gaps` names the numbers and
    categories that get a one-hot column for a gap.
    """

    numbers: list[str]
    extents: Doubles
    categories: dict[str, list[str]]
    with_gaps: list[str]
    words: dict[str, list[str]]

    @classmethod
    def decide(cls, features: pl.DataFrame, columns: Sequence[Column], *, with_words: bool = True) -> Self:
        return cls.of(Sightings.of(features, columns, with_words=with_words))

    @classmethod
    def of(cls, seen: Sightings) -> Self:
        return cls(
            seen.numbers,
            np.where(seen.filled[:, None] > 0, seen.extents, 0),
            {name: sorted(values) for name, values in seen.categories.items()},
            [name for name in (*seen.numbers, *seen.categories) if name in seen.with_gaps],
            {name: sorted(word for word, _ in counts.most_common(_MOST_WORDS)) for name, counts in seen.words.items()},
        )

    @property
    def n_flags(self) -> int:
        return sum(map(len, self.categories.values())) + len(self.with_gaps)

    def sources(self) -> list[tuple[str, str | None]]:
        """For each column of a matrix, its feature and its category or word. None is a number, and "" a gap."""
        return [
            *((name, None) for name in self.numbers),
            *((name, value) for name, values in self.categories.items() for value in values),
            *((name, "") for name in self.with_gaps),
            *((name, word) for name, words in self.words.items() for word in words),
        ]

    def apply(self, features: pl.DataFrame) -> Coded:
        """The arrays are in column order, in which NumPy sums and scales a few long columns far sooner."""
        numbers = features[self.numbers].to_numpy() if self.numbers else np.empty((len(features), 0))
        flags, start = [], 0
        for name, values in self.categories.items():
            codes = features[name].cast(pl.Enum(values), strict=False).to_physical().cast(pl.Int32)
            flags.append((codes.fill_null(UNSEEN - start) if codes.has_nulls() else codes).to_numpy() + start)
            start += len(values)
        for flag, name in enumerate(self.with_gaps, start):
            flags.append(np.where(features[name].is_null().to_numpy(), flag, UNSEEN))
        words = [_count_words(features[name], words) for name, words in self.words.items()]
        return Coded(numbers, np.array(flags, np.int32).reshape(len(flags), len(features)).T, self.n_flags, words)

    def reconcile(self, features: pl.DataFrame) -> tuple[pl.DataFrame, Doubts]:
        """New rows with their categories spelled as in training, and what training never saw."""
        respelled, doubts = [], Doubts()
        for name, known in self.categories.items():
            values = features[name]
            strange = values.filter(~values.is_in(known))
            if len(strange):
                by_loose = {_loose_value(value): value for value in known}
                spelling = {value: by_loose.get(_loose_value(value)) for value in strange.unique().sort()}
                respelled.append(values.replace({value: same for value, same in spelling.items() if same}))
                if unseen := [value for value, same in spelling.items() if not same]:
                    doubts.note_categories(name, unseen, int(strange.is_in(unseen).sum()))
        for name, extent in zip(self.numbers, self.extents.tolist(), strict=True):
            doubts.note_numbers(name, features[name].to_numpy(), *extent)
        return features.with_columns(respelled), doubts

    def state(self) -> dict[str, Any]:
        gaps = set(self.with_gaps)
        features = {name: list[str]() for name in self.numbers} | self.categories | self.words
        return {
            "extents": self.extents,
            "features": [{"name": name, "values": values, "gaps": name in gaps} for name, values in features.items()],
        }

    @classmethod
    def restore(cls, state: SavedState, columns: Sequence[Column]) -> Self:
        numbers, categories, texts = (_named(columns, kind) for kind in ("number", "category", "text"))
        saved = {each.value("name", TEXT): each for each in state.groups("features")}
        state.require(list(saved) == [*numbers, *categories, *texts], "features", "does not match the columns")
        values = {name: each.strings("values") for name, each in saved.items()}
        state.require(all(len(set(each)) == len(each) for each in values.values()), "features", "repeats a value")
        return cls(
            numbers,
            state.floats("extents", (len(numbers), 3)),
            {name: values[name] for name in categories},
            [name for name in (*numbers, *categories) if saved[name].value("gaps", BOOLEAN)],
            {name: values[name] for name in texts},
        )


def _loose_value(value: str) -> str:
    """TRUE in one export is true in another, and 3 is 3.0."""
    return unicodedata.normalize("NFKC", value).casefold().removesuffix(".0")


def _named(columns: Sequence[Column], wanted: Kind) -> list[str]:
    return [name for column in columns for name, kind in column.features().items() if kind == wanted]


def _extent(values: Doubles) -> tuple[float, float, float]:
    values = values[~np.isnan(values)]
    return (values.min(), values.max(), (abs(values) / len(values)).sum()) if len(values) else (np.inf, -np.inf, 0)


def _rows_with_words(texts: pl.Series) -> Counter[str]:
    return Counter(word for text in texts.drop_nulls() for word in dict.fromkeys(tokenize(text)))


def _thinned(counts: Counter[str]) -> Counter[str]:
    """Misspellings and serial numbers never run out, so the rarest words are forgotten to bound the memory."""
    return Counter(dict(counts.most_common(5 * _MOST_WORDS))) if len(counts) > 10 * _MOST_WORDS else counts


def _count_words(texts: pl.Series, words: list[str]) -> sparse.csr_array:
    if not words:
        return sparse.csr_array((len(texts), 0), dtype=np.float32)
    counter = CountVectorizer(analyzer=tokenize, vocabulary=words, dtype=np.float32)
    return sparse.csr_array(counter.transform(texts.fill_null("")))
