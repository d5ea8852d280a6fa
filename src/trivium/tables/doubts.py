"""What new rows have that training never saw, counted batch by batch and then told once."""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from trivium._inputs.arrays import Doubles
from trivium.tables import limits
from trivium.tables.wording import counted, listed, quoted

_LEAST_SHRUNK = 30  # fewer numbers may all be small by chance


@dataclass
class Doubts:
    """`rows` counts by (column, doubt): "unseen" categories, and numbers that are "far", "shrunk" or "usual"."""

    rows: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: dict[tuple[str, str], str] = field(default_factory=dict)
    unseen: dict[str, set[str]] = field(default_factory=dict)

    def note_categories(self, name: str, values: list[str], n_rows: int) -> None:
        self.unseen[name], self.rows[name, "unseen"] = set(values), n_rows

    def note_numbers(self, name: str, values: Doubles, low: float, high: float, size: float) -> None:
        """Training had numbers from `low` to `high`, of this mean `size`."""
        reach = high / 2 - low / 2
        found = {"far": (values < low - reach) | (values > high + reach)}
        # A change to a larger unit shrinks values toward 0, which may be well within reach.
        if low > reach / 500:
            found["far"] |= (values > 0) & (values < low / 10)
        elif (abs(values) > size / 100).any():
            self.rows[name, "usual"] = 1
        else:
            found["shrunk"] = found["far"] | (abs(values) > 0)
        for doubt, rows in found.items():
            if rows.any():
                self.rows[name, doubt] = int(rows.sum())
                self.examples[name, doubt] = f"{low:g} to {high:g}, such as {values[rows][0]:g}"

    def add(self, later: Doubts) -> None:
        self.rows += later.rows
        self.examples |= {key: words for key, words in later.examples.items() if key not in self.examples}
        for name, values in later.unseen.items():
            if len(seen := self.unseen.setdefault(name, set())) < limits.CATEGORIES:
                seen |= values

    def warn(self) -> None:
        for name, values in self.unseen.items():
            rows, shown = counted(self.rows[name, "unseen"], "row"), listed(sorted(values), 5)
            _warn(f"column {quoted(name)} has categories not seen in training, in {rows}: {shown}")
        if far := list(self._far_columns()):
            more = f"; and so has {counted(len(far) - 5, 'more column')}" if len(far) > 5 else ""
            _warn(f"{'; '.join(far[:5])}{more}. Are the units the same?")

    def _far_columns(self) -> Iterator[str]:
        for name in dict.fromkeys(name for name, _ in self.examples):
            has_shrunk = self.rows[name, "shrunk"] >= _LEAST_SHRUNK and not self.rows[name, "usual"]
            if (key := (name, "shrunk" if has_shrunk else "far")) in self.examples:
                yield (
                    f"column {quoted(name)} has values far outside the trained range of {self.examples[key]}, "
                    f"in {counted(self.rows[key], 'row')}"
                )


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=6)
