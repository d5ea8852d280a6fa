"""The mixed model's choice of a likelihood for each column, which is made before anything is counted."""

import itertools
import numbers
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from trivium._inputs.parameters import Rule
from trivium._inputs.tokens import has_unspaced_script
from trivium._runtime.compile import frozen
from trivium._runtime.threads import map_blocks
from trivium.bayes.bins import Cuts
from trivium.bayes.columns import Column, Encoded
from trivium.bayes.counts import Rows
from trivium.bayes.cuts import choose_cuts, columns_at_once

#: A column's kind; for a binned column, its cuts.
type Choice = str | Cuts

#: A choice for every column, in order, under its label or its position. It is valid as `kinds`.
type Plan = dict[Any, Choice]

KINDS = ("gaussian", "binned", "categorical", "bernoulli", "text")
SAMPLE_ROWS = 50_000


def kind_of(choice: Choice) -> str:
    return choice if isinstance(choice, str) else "binned"


def _is_choice(choice: Any) -> bool:
    if isinstance(choice, str):
        return choice in KINDS
    return (
        isinstance(choice, list | tuple | np.ndarray)
        and all(isinstance(cut, numbers.Real) and abs(float(cut)) < np.inf for cut in choice)
        and bool((np.diff(choice) > 0).all())
    )


CHOICE = Rule(_is_choice, f"one of {', '.join(map(repr, KINDS))} or a list of ascending cuts")


def as_choice(given: Any) -> Choice:
    return given if isinstance(given, str) else tuple(map(float, given))


def choose_plan(columns: Sequence[Column], rows: Rows, kinds: Mapping[Any, Any], random_state: Any) -> Plan:
    """Complete `kinds` from a seeded sample of the rows."""
    given = _by_position(kinds, [column.key for column in columns])
    sample = _draw_sample(rows, random_state)
    if sample is not None:
        rows = Rows(
            frozen(rows.labels[sample]), None if rows.weights is None else frozen(rows.weights[sample]), rows.n_classes
        )

    def by_cells(position: int) -> Choice | None:
        """None for numbers that may have a Gaussian or bins."""
        column = columns[position]
        if position in given:
            return given[position]
        if (kind := _kind_by_type(column)) or not _holds_text(column):
            return kind
        is_prose = _is_prose((column if sample is None else column.take(sample)).encoded(), rows)
        return "text" if is_prose else "categorical"

    def cut(positions: list[int], or_gaussian: bool, start: int, stop: int) -> list[Cuts | None]:
        numbers = [columns[position].numbers() for position in positions[start:stop]]
        block = np.array(numbers if sample is None else [own[sample] for own in numbers], np.float64)
        return choose_cuts(block, rows, or_gaussian=or_gaussian)

    choices = [by_cells(position) for position in range(len(columns))]
    for asked in (None, "binned"):
        positions = [position for position, choice in enumerate(choices) if choice == asked]
        found = map_blocks(partial(cut, positions, asked is None), len(positions), columns_at_once(rows))
        for position, cuts in zip(positions, itertools.chain(*found), strict=True):
            choices[position] = "gaussian" if cuts is None else cuts
    return {column.key: choice for column, choice in zip(columns, choices, strict=True) if choice is not None}


def _by_position(kinds: Mapping[Any, Any], keys: list[Any]) -> dict[int, Choice]:
    """A key of `kinds` is a column's label; failing that, its position, or the name that `explain` gives it."""
    position_of: dict[Any, int] = {f"x{at}": at for at, key in enumerate(keys) if not isinstance(key, str)}
    position_of |= {at: at for at, key in enumerate(keys) if isinstance(key, str)}
    position_of |= {key: at for at, key in enumerate(keys)}
    for key, choice in kinds.items():
        if key not in position_of:
            raise ValueError(f"kinds names the column {key!r}, which X does not have; its columns are {keys}")
        if not CHOICE.allows(choice):
            raise ValueError(f"The kind of column {key!r} must be {CHOICE.description}. Got {choice!r} instead.")
    return {position_of[key]: as_choice(choice) for key, choice in kinds.items()}


def _draw_sample(rows: Rows, random_state: Any) -> np.ndarray | None:
    """Some of the rows that have weight; None for all rows."""
    if len(rows.labels) <= SAMPLE_ROWS:
        return None
    weighty = np.arange(len(rows.labels)) if rows.weights is None else np.flatnonzero(rows.weights)
    return weighty[sample_positions(len(weighty), random_state)]


def sample_positions(n_rows: int, random_state: Any) -> np.ndarray:
    """The sample's places among so many rows, ascending."""
    generator = np.random.default_rng(check_random_state(random_state).randint(2**31))
    return np.sort(generator.choice(n_rows, min(SAMPLE_ROWS, n_rows), replace=False, shuffle=False))


def _kind_by_type(column: Column) -> str | None:
    if column.declared_categorical:
        return "categorical"
    if not isinstance(column.cells, Encoded):
        return "bernoulli" if column.cells.dtype == bool else None
    values = column.cells.values[1:]
    if not values:
        return "categorical"  # nothing but gaps so far; any later value can be a category
    return "bernoulli" if all(isinstance(value, bool) for value in values) else None


def _holds_text(column: Column) -> bool:
    return isinstance(column.cells, Encoded) and any(isinstance(value, str) for value in column.cells.values)


def _is_prose(texts: Encoded, rows: Rows) -> bool:
    """Whether cells are several words that often occur only once, or are many different sentences.

    The share of rows whose value occurs once estimates how often a category would be unseen, and so say nothing.
    """
    weights = np.bincount(texts.codes, rows.weights, len(texts.values))[1:]
    seen = [str(text) for text, weight in zip(texts.values[1:], weights.tolist(), strict=True) if weight]
    if not seen:
        return False
    words = sum(len(text) / 2 if has_unspaced_script(text) else len(text.split()) for text in seen) / len(seen)
    lone = weights[weights < 2].sum() / weights.sum()
    return bool((words >= 1.5 and lone > 0.2) or (words >= 5 and len(seen) >= 20))
