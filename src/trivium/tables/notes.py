"""What a careful analyst would point out about a table and the models tried on it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from trivium._inputs.arrays import Doubles, Integers
from trivium._inputs.labels import Codes
from trivium.tables.candidates import Rows
from trivium.tables.coding import Coding
from trivium.tables.columns import Column
from trivium.tables.names import loose_name
from trivium.tables.search import Trial
from trivium.tables.wording import counted, listed, quoted

_LEAST_ROWS = 20  # with fewer, some column fits the labels by chance
_GIVEAWAY_ERRORS = 0.01


def on_classes(classes: list[Any], sizes: Integers, n_folds: int) -> Iterator[str]:
    if rare := [label for label, count in zip(classes, sizes, strict=True) if count < n_folds]:
        yield (
            f"{counted(len(rare), 'class has', 'classes have')} fewer than {n_folds} rows, "
            f"too few to score well: {listed(rare, 5)}."
        )
    yield from _on_spelling("The labels", classes)


def on_categories(coding: Coding) -> Iterator[str]:
    for name, values in coding.categories.items():
        yield from _on_spelling(f"In column {quoted(name)}, the categories", values)


def on_ids(frame: pl.DataFrame, columns: Iterable[Column]) -> Iterator[str]:
    for column in columns:
        if column.reason == "ID" and frame[column.name].dtype == pl.String:
            cells = frame[column.name].drop_nulls()
            if cells.str.contains(r"^-?\d*\.\d+$").sum() > len(cells) / 2:
                yield f"Column {quoted(column.name)} holds numbers as strings; give it the kind 'number' to use it."


def on_models(trials: Mapping[str, Trial]) -> Iterator[str]:
    weak = [model for model, trial in trials.items() if not trial.scores.beats_baseline]
    if len(weak) == len(trials) > 1:
        yield "No model clearly beats the baseline of always answering the commonest class."
    else:
        yield from (f"The {model} model does not clearly beat the baseline." for model in weak)


def on_giveaways(rows: Rows, folds: Integers) -> Iterator[str]:
    """A column that predicts the label nearly without error is often the label under another name."""
    if len(folds) < _LEAST_ROWS:
        return
    allowed = min(_GIVEAWAY_ERRORS * len(folds), (len(folds) - np.bincount(rows.codes).max()) / 10)
    splits = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(int(folds.max()) + 1)]
    telling = {}
    for name in (*rows.coding.numbers, *rows.coding.categories):
        column = rows.features[name]
        values = (column if column.dtype.is_float() else column.rank("dense").cast(pl.Float64)).to_numpy()
        values, errors = np.fmin(values, np.finfo(float).max), 0  # a gap is a value past all others
        for train, test in splits:
            predicted = _by_nearest_value(values[train], rows.codes[train], values[test])
            errors += int(np.count_nonzero(predicted != rows.codes[test]))
            if errors > allowed:
                break
        else:
            telling[name] = 1 - errors / len(folds)
    for name, accuracy in list(telling.items())[:5]:
        yield (
            f"Column {quoted(name)} gives the label away: alone it is right for {accuracy:.1%} of rows. "
            f"If it will not be known when you predict, ignore it."
        )


def _by_nearest_value(values: Doubles, codes: Codes, asked: Doubles) -> Integers:
    """The commonest class at the nearest training value."""
    distinct, value_of = np.unique(values, return_inverse=True)
    n_classes = int(codes.max()) + 1
    pairs, counts = np.unique(value_of * n_classes + codes, return_counts=True)
    commonest = np.empty(len(distinct), np.intp)
    pairs = pairs[np.argsort(counts, kind="stable")]
    commonest[pairs // n_classes] = pairs % n_classes  # the last, and so the commonest, stays
    return commonest[np.searchsorted(distinct[:-1] / 2 + distinct[1:] / 2, asked)]


def _on_spelling(subject: str, values: Iterable[Any]) -> Iterator[str]:
    alike: dict[object, list[str]] = {}
    for value in values:
        if isinstance(value, str) and len(value) > 2:  # in short codes, case often means something
            signs = value.startswith("-"), value.endswith("-")  # as in -0.5 and the grade AAA-
            alike.setdefault((loose_name(value).rstrip("."), signs), []).append(value)
    if spellings := next((group for group in alike.values() if len(group) > 1), None):
        yield f"{subject} {listed(spellings)} may be one thing spelled in several ways; they are kept apart."
