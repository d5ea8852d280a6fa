"""Numbers as categories: the intervals between cuts."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import frozen
from trivium.bayes.categorical import CategoricalLikelihood
from trivium.bayes.categories import Categories
from trivium.bayes.category_kernels import number_bins
from trivium.bayes.columns import Encoded
from trivium.bayes.tally import Tallies
from trivium.trace.bayes import BayesTerm

Cuts = tuple[float, ...]

_BLOCK = 1 << 14  # rows that stay in the cache for a pass with each cut


def bin_numbers(numbers: Doubles, cuts: Cuts) -> Encoded:
    """Bin i holds cuts[i − 1] < value ≤ cuts[i]."""
    numbers, edges, codes = frozen(numbers), np.array(cuts, np.float64), np.empty(len(numbers), np.int32)
    for start in range(0, len(numbers), _BLOCK):
        number_bins(numbers[start : start + _BLOCK], edges, codes[start : start + _BLOCK])
    return Encoded([None, *range(len(cuts) + 1)], codes)


class BinnedLikelihood(CategoricalLikelihood):
    def __init__(self, tallies: Tallies, alphas: Doubles, cuts: Sequence[Cuts]) -> None:
        super().__init__(tallies, alphas, [len(own) + 1 for own in cuts])
        self._edges = [(-math.inf, *own, math.inf) for own in cuts]

    def terms(self, row: Categories) -> Iterator[tuple[int, BayesTerm]]:
        for column, term in super().terms(row):
            edges, code = self._edges[column], row.cells[0, column]
            interval = (edges[code - 1], edges[code]) if code else None
            yield column, dataclasses.replace(term, kind="binned", interval=interval)
