"""The labels: whether they are classes at all, and matching later ones to them."""

import numpy as np
import polars as pl

from trivium._inputs.labels import Codes
from trivium.tables import limits
from trivium.tables.cell_types import FEW_VALUES, merged_spellings
from trivium.tables.cells import as_strings, is_nested
from trivium.tables.wording import counted, listed, quoted

NO_LABEL, UNKNOWN_LABEL = -1, -2

_FEW_ROWS = 10


def encode_target(labels: pl.Series, n_rows: int | None = None) -> tuple[np.ndarray, Codes]:
    """The sorted classes, and each row's position among them, or NO_LABEL.

    `n_rows` is the number of labelled rows, where `labels` has only their distinct values.
    """
    name = f"the target {quoted(labels.name)}" if labels.name else "the target"
    if is_nested(labels):
        raise ValueError(f"Unknown label type: {name} holds lists or objects, not one label for each row")
    if labels.dtype.is_float():
        labels = labels.fill_nan(None)
        if labels.is_infinite().any():
            raise ValueError(f"Input y contains infinity, which is not a class of {name}")
    elif not (labels.dtype.is_integer() or labels.dtype == pl.Boolean):
        labels = as_strings(labels)
    classes = labels.drop_nulls().unique().sort()
    if classes.is_empty():
        raise ValueError(f"{name} is empty: Input y contains NaN or gaps only")
    if len(classes) == 1:
        raise ValueError(f"{name} has only one class, {quoted(classes[0])}, so there is nothing to tell apart")
    _require_classes(name, classes, n_rows or labels.count())
    return classes.to_numpy(), (labels.rank("dense").cast(pl.Int32) - 1).fill_null(NO_LABEL).to_numpy()


def require_one_spelling(labels: pl.Series, cells: pl.Series) -> None:
    if merged := merged_spellings(labels, cells):
        raise ValueError(
            f"the target {quoted(labels.name)} spells one number in several ways: {listed(merged)}. "
            f"If these are different classes, name the column with --category; if not, spell them alike"
        )


def match_labels(labels: pl.Series, classes: np.ndarray) -> Codes:
    """Each label's position among the classes, or NO_LABEL, or UNKNOWN_LABEL."""
    known, found = as_strings(pl.Series(classes.tolist())), as_strings(labels)
    if classes.dtype == bool:
        found = found.str.to_lowercase()
    codes = found.replace_strict(known, np.arange(len(known)), default=UNKNOWN_LABEL, return_dtype=pl.Int32)
    return np.where(found.is_null().to_numpy(), NO_LABEL, codes.to_numpy()).astype(np.int32)


def _require_classes(name: str, classes: pl.Series, n_rows: int) -> None:
    values = f"{counted(len(classes), 'distinct value')} in {counted(n_rows, 'row')}"
    seldom_repeat = n_rows >= _FEW_ROWS and len(classes) > 0.8 * n_rows
    if classes.dtype.is_numeric():
        whole = (classes == classes.floor()).all()
        numbered = whole and classes[0] in (0, 1) and classes[-1] - classes[0] + 1 == len(classes)
        if seldom_repeat and whole and classes[-1] - classes[0] + 1 == n_rows:
            raise ValueError(f"{name} looks like an ID, not classes: it has {values}")
        if seldom_repeat or (len(classes) > FEW_VALUES and not numbered) or (not whole and len(classes) == n_rows):
            raise ValueError(
                f"{name} is a continuous number, not classes: it has {values}, from {classes[0]} to {classes[-1]}. "
                f"If these are classes, give them as strings, or name the column with --category"
            )
    elif seldom_repeat:
        raise ValueError(f"{name} looks like an ID, not classes: it has {values}, such as {listed(classes[:3])}")
    limits.require_at_most(len(classes), limits.CLASSES, f"classes in {name}")
