"""The statistic of categories and of words: how much weight each class gave to each value."""

from typing import Any, NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.parameters import Rule
from trivium._inputs.state import SavedState
from trivium.bayes.columns import Value
from trivium.bayes.counts import Placement

_VALUES = Rule(
    lambda values: isinstance(values, list) and all(isinstance(value, Value) and value == value for value in values),
    "a list of numbers and text",
)


def _in_order(values: Any) -> list[Value]:
    """Numbers, then text, each ascending."""
    try:
        return sorted(values)
    except TypeError:
        return sorted(values, key=lambda value: (isinstance(value, str), value))


class Tally(NamedTuple):
    """`counts` has a column for each of `values`, which are in order and were all seen."""

    values: list[Value]
    counts: Doubles

    @classmethod
    def of_seen(cls, values: Any, counts: Doubles) -> Tally:
        """From distinct values in any order. None, and any value without weight, is dropped."""
        column_of = {values[column]: column for column in np.flatnonzero(counts.any(axis=0)).tolist()}
        column_of.pop(None, None)
        seen = _in_order(column_of)
        return cls(seen, counts.take(np.array([column_of[value] for value in seen], np.intp), axis=1))

    def positions(self, start: int = 0) -> dict[Value, int]:
        return {value: position for position, value in enumerate(self.values, start)}

    def placed(self, placement: Placement) -> Tally:
        return Tally(self.values, placement.apply(self.counts))

    def merge(self, other: Tally) -> Tally:
        if self.values == other.values:
            return Tally(self.values, self.counts + other.counts)
        values = _in_order(dict.fromkeys(self.values + other.values))
        return Tally(values, self._spread_over(values) + other._spread_over(values))

    def _spread_over(self, values: list[Value]) -> Doubles:
        """The counts, with zeros for those of `values` that were not seen."""
        if len(values) == len(self.values):
            return self.counts
        spread = Tally(values, np.zeros((len(self.counts), len(values))))
        spread.counts[:, list(map(spread.positions().__getitem__, self.values))] = self.counts
        return spread.counts

    def state(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def restore(cls, state: SavedState, n_classes: int) -> Tally:
        values = state.value("values", _VALUES)
        state.require(values == _in_order(set(values)), "values", "is out of order")
        return cls(values, state.floats("counts", (n_classes, len(values)), least=0).astype(np.float64))


class Tallies(NamedTuple):
    """A tally for each column."""

    columns: tuple[Tally, ...]

    def placed(self, placement: Placement) -> Tallies:
        return Tallies(tuple(tally.placed(placement) for tally in self.columns))

    def merge(self, other: Tallies) -> Tallies:
        return Tallies(tuple(map(Tally.merge, self.columns, other.columns, strict=True)))

    def state(self) -> dict[str, Any]:
        return {"columns": [tally.state() for tally in self.columns]}

    @classmethod
    def restore(cls, state: SavedState, n_classes: int, n_columns: int) -> Tallies:
        columns = state.groups("columns")
        state.require(len(columns) == n_columns, "columns", f"does not have {n_columns} items")
        return cls(tuple(Tally.restore(column, n_classes) for column in columns))
