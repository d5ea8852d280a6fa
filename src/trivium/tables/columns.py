"""What each column is to a model: a number, a category, a date, free text, or of no use."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from trivium._inputs.parameters import one_of
from trivium._inputs.state import SavedState
from trivium._inputs.tokens import has_unspaced_script, tokenize
from trivium.tables.cells import CellKind, as_strings, is_nested, native_kind
from trivium.tables.schema import TEXT

type Kind = Literal["number", "category", "date", "text", "ignore"]

CELL_KINDS: dict[Kind, CellKind] = {
    "number": "number",
    "category": "string",
    "date": "date",
    "text": "string",
    "ignore": "string",
}
KIND = one_of(*CELL_KINDS)
DATE_PARTS = {"month": "%m", "weekday": "%a", "hour": "%H"}

_SAMPLE_CELLS = 2000
_MOST_COPIES = 5
_ID_NAME = re.compile(r"(^|[\W_])(?i:u?u?id|guid)$|^(?i:id)[\W_]|[a-z](Id|ID)$|编号|序号")
_COUNTER_NAME = re.compile(r"(?i)(no\.?|nr|#|index|row|serial|unnamed: 0)")
_SECONDS_A_YEAR = 365.2425 * 86400


@dataclass(frozen=True)
class Column:
    """`reason` says why a column is ignored. `parts` are those of DATE_PARTS that a date adds to its year."""

    name: str
    kind: Kind
    reason: str = ""
    parts: tuple[str, ...] = ()

    def features(self) -> dict[str, Kind]:
        """What the models see of this column, by name."""
        if self.kind == "date":
            return {f"{self.name} (year)": "number", **{f"{self.name} ({part})": "category" for part in self.parts}}
        return {} if self.kind == "ignore" else {self.name: self.kind}

    def state(self) -> dict[str, Any]:
        return {"name": self.name, "kind": self.kind, "reason": self.reason, "parts": list(self.parts)}

    @classmethod
    def restore(cls, state: SavedState) -> Self:
        parts = state.strings("parts")
        state.require(set(parts) <= set(DATE_PARTS), "parts", "is not a list of parts of a date")
        return cls(state.value("name", TEXT), state.value("kind", KIND), state.value("reason", TEXT), tuple(parts))


def decide_columns(frame: pl.DataFrame, kinds: Mapping[str, Kind]) -> list[Column]:
    """The labels play no part, so this can see every row without leaking into cross-validation."""
    may_count = any(dtype.is_integer() for dtype in frame.dtypes) and pl.Object not in frame.dtypes
    rows = frame.filter(frame.hash_rows().is_first_distinct()) if may_count else frame
    # Copied rows would hide a running number. A table that is nearly all repeats just has few possible rows.
    rows = rows if _MOST_COPIES * len(rows) > len(frame) else frame
    columns = [_decide(rows[c.name] if c.dtype.is_numeric() else c, kinds.get(c.name)) for c in frame]
    names = Counter(name for column in columns for name in column.features())
    if clash := [name for name, count in names.items() if count > 1]:
        raise ValueError(f"column {clash[0]!r} has the name that is given to a part of a date. Rename or ignore it")
    if all(column.kind == "ignore" for column in columns):  # a lone run of numbers is a measurement after all
        counters = [c.name for c in columns if c.reason == "ID" and frame[c.name].dtype.is_numeric()]
        if len(counters) == 1 and not _ID_NAME.search(counters[0]):
            return [Column(c.name, "number") if c.name in counters else c for c in columns]
    return columns


def features_of(frame: pl.DataFrame, columns: Sequence[Column]) -> pl.DataFrame:
    """Any batch of rows as the models see it: Float64 for numbers, and strings for categories and text."""
    return pl.DataFrame([each for column in columns if column.kind != "ignore" for each in _expand(frame, column)])


def _expand(frame: pl.DataFrame, column: Column) -> Iterator[pl.Series]:
    values = frame[column.name]
    if column.kind == "date":
        year, *names = column.features()
        yield (1970 + _moments(values).dt.epoch("s") / _SECONDS_A_YEAR).alias(year)
        for name, part in zip(names, column.parts, strict=True):
            yield _date_part(values, part).alias(name)
    else:
        yield values.cast(pl.Float64) if column.kind == "number" else as_strings(values)


def _moments(dates: pl.Series) -> pl.Series:
    return dates.cast(pl.Datetime("us"))  # in UTC, if they had a zone


def _date_part(dates: pl.Series, part: str) -> pl.Series:
    return _moments(dates).dt.strftime(DATE_PARTS[part])


def _decide(values: pl.Series, wanted: Kind | None) -> Column:
    name = values.name
    if wanted == "ignore":
        return Column(name, "ignore", "as asked")
    if is_nested(values):
        return Column(name, "ignore", "nested")
    if values.null_count() == len(values):
        return Column(name, "ignore", "empty")
    filled = values.drop_nulls() if values.has_nulls() else values
    if filled.dtype.is_float() and not wanted and _has_fractions(filled):
        return Column(name, "number")
    distinct = filled.n_unique()
    if distinct == 1 and not wanted:
        return Column(name, "category") if values.has_nulls() else Column(name, "ignore", "constant")
    if native_kind(values) == "date":
        sample = _sample(filled)
        return Column(name, "date", parts=tuple(p for p in DATE_PARTS if _date_part(sample, p).n_unique() > 1))
    if wanted:
        return Column(name, wanted)
    if values.dtype == pl.String and _is_text(filled, distinct):
        return Column(name, "text")
    if _is_id(filled, distinct):
        return Column(name, "ignore", "ID")
    return Column(name, "number" if native_kind(values) == "number" else "category")


def _has_fractions(values: pl.Series) -> bool:
    """Whether the first values already show a measurement, which spares counting the distinct ones."""
    first = values.head(_SAMPLE_CELLS).to_numpy()
    return bool((first > np.floor(first)).any() and first.min() < first.max())


def _sample(values: pl.Series) -> pl.Series:
    return values.sample(_SAMPLE_CELLS, seed=0) if len(values) > _SAMPLE_CELLS else values


def _is_text(values: pl.Series, distinct: int) -> bool:
    """Phrases that seldom repeat whole; or short ones, if their words repeat where the phrases do not."""
    if distinct <= min(50, len(values) / 2):
        return False
    phrases = _sample(values).unique(maintain_order=True).to_list()
    words = sum(len(p) / 2 if has_unspaced_script(p) else len(p.split()) for p in phrases) / len(phrases)
    if words < 1.5:
        return False
    return words >= 3 or len({token for phrase in phrases for token in tokenize(phrase)}) < len(phrases) / 2


def _is_id(values: pl.Series, distinct: int) -> bool:
    count = len(values)
    if 2 * distinct <= count or count < 3:
        return False
    if values.dtype == pl.String:
        return bool(_ID_NAME.search(values.name)) or (count >= 8 and distinct > 0.9 * count)
    if not values.dtype.is_numeric() or not (values == values.floor()).all():
        return False
    if _ID_NAME.search(values.name) or (distinct == count and _COUNTER_NAME.fullmatch(values.name)):
        return True
    numbers = values.to_numpy()
    span = float(numbers.max()) - float(numbers.min()) + 1
    # A measurement would repeat: among n whole numbers in this span, about n² / 2·span pairs are equal by chance.
    return distinct == count and count**2 / (2 * span) >= (4 if span == count else 10)
