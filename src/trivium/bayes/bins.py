"""Numbers as categories: the intervals between cuts."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.bayes.categorical import CategoricalLikelihood
from trivium.bayes.categories import Categories
from trivium.bayes.category_kernels import number_bins
from trivium.bayes.columns import Encoded
from trivium.bayes.tally import Tallies
from trivium.trace.bayes import BayesTerm

type Cuts = tuple[float, ...]

_ROUNDING = 2.0**-50  # a value on a cut stays on it, however a change of units rounds the two
_BLOCK = 1 << 15  # rows that stay in the cache for a pass with each cut


def bin_numbers(numbers: np.ndarray, cuts: Cuts) -> Encoded:
    """Bin i holds cuts[i − 1] < value ≤ cuts[i]."""
    codes = np.empty(len(numbers), np.int32)
    edges = np.array([cut + abs(cut) * _ROUNDING for cut in cuts], np.float64)

    def fill(start: int, stop: int) -> None:
        number_bins(frozen(np.ascontiguousarray(numbers[start:stop], np.float64)), edges, codes[start:stop])

    map_blocks(fill, len(numbers), _BLOCK)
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
