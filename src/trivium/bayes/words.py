"""Free text as counts of words, under the multinomial likelihood."""

import dataclasses
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trivium._inputs.tokens import tokenize
from trivium.bayes.columns import Encoded
from trivium.bayes.counts import Rows
from trivium.bayes.events import COUNTS, Events
from trivium.bayes.multinomial import MultinomialLikelihood
from trivium.bayes.posterior import Adder, Likelihood, skipped_term
from trivium.bayes.smoothing import Shares
from trivium.bayes.tally import Tally
from trivium.trace.bayes import BayesTerm


class Bags(NamedTuple):
    """A column of texts: `counts` has a column for each of `words`, and an entry of 1 for each occurrence."""

    words: list[str]
    counts: sparse.csr_array
    has_gap: bool

    @classmethod
    def of_texts(cls, texts: Encoded) -> Bags:
        position: dict[str, int] = defaultdict(itertools.count().__next__)
        found: list[int] = []
        ends = [0, 0]  # the first value is the gap
        for text in texts.values[1:]:
            found += map(position.__getitem__, tokenize(str(text)))
            ends.append(len(found))
        shape = len(texts.values), len(position)
        distinct = sparse.csr_array((np.ones(len(found)), np.array(found, np.int64), np.array(ends)), shape=shape)
        return cls(list(position), distinct[texts.codes], not texts.codes.all())

    @property
    def shape(self) -> tuple[int, int]:
        return self.counts.shape

    @property
    def size(self) -> int:
        return self.counts.size


def count_words(bags: Bags, rows: Rows) -> Tally:
    return Tally.of_seen(bags.words, Events(bags.counts, COUNTS, "MixedNB").sum_by_class(rows)[0])


class WordLikelihood(Likelihood):
    """The vocabulary is the words seen in training. Others are left out."""

    def __init__(self, tally: Tally, alpha: float) -> None:
        self._position, self._n_classes = tally.positions(), len(tally.counts)
        self._multinomial = MultinomialLikelihood(Shares(tally.counts, alpha))

    def adder(self, X: Bags) -> Adder:
        positions = np.array([self._position.get(word, -1) for word in X.words], np.int64)[X.counts.indices]
        known = positions >= 0
        ends = np.append(0, known.cumsum())[X.counts.indptr]
        shape = X.shape[0], len(self._position)
        counts = sparse.csr_array((np.ones(ends[-1]), positions[known], ends), shape=shape)
        return self._multinomial.adder(Events(counts, COUNTS, "MixedNB"))

    def terms(self, row: Bags) -> Iterator[tuple[int, BayesTerm]]:
        if row.has_gap:
            yield 0, skipped_term("count", "missing", self._n_classes)
        for word, count in Counter(row.words[at] for at in row.counts.indices).items():
            if word in self._position:
                term = self._multinomial.term(self._position[word], float(count))
            else:
                term = skipped_term("count", "unseen", self._n_classes)
            yield 0, dataclasses.replace(term, value=word)
