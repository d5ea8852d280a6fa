"""Labels beside predictions, counted batch by batch and then scored."""

import warnings

import numpy as np
import polars as pl

from trivium._inputs.arrays import Integers
from trivium.tables import limits
from trivium.tables.intake import Intake
from trivium.tables.scores import Scores
from trivium.tables.target import NO_LABEL, UNKNOWN_LABEL, match_labels
from trivium.tables.wording import counted, listed


def count_outcomes(table: Intake, predicted: Integers) -> pl.DataFrame:
    """Each pair of `label` and `predicted` in order of appearance, with its `rows` and the place of the `first`."""
    pairs = pl.DataFrame({"label": table.labels, "predicted": predicted}).with_row_index("first")
    pairs = pairs.group_by("label", "predicted", maintain_order=True).agg(pl.first("first"), rows=pl.len())
    places = pl.Series(map(table.where, pairs["first"]), dtype=pl.String)
    return pairs.with_columns(pl.col("rows").cast(pl.Int64), first=places)


def merge_outcomes(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    pairs = pl.concat([earlier, later], how="vertical_relaxed")
    limits.require_at_most(pairs["label"].n_unique(), 2 * limits.CLASSES, "different labels")
    return pairs.group_by("label", "predicted", maintain_order=True).agg(pl.first("first"), pl.sum("rows"))


def score_outcomes(outcomes: pl.DataFrame, known: np.ndarray, commonest: int, allow_unknown_labels: bool) -> Scores:
    labels, predicted, places, rows = outcomes.select("label", "predicted", "first", "rows")
    classes, truth = known.tolist(), match_labels(labels, known)
    labelled, is_unknown = truth != NO_LABEL, truth == UNKNOWN_LABEL
    if not labelled.any():
        raise ValueError("no row has a label")
    if not labelled.all():
        warn_of_unlabelled(int(rows.filter(~labelled).sum()), places[int(labelled.argmin())])
    if is_unknown.any():
        strange = labels.filter(is_unknown)
        unknown = strange.unique().sort()
        if not (allow_unknown_labels and (truth >= 0).any()):
            way_out = "; --allow-unknown-labels counts such rows as wrong" if (truth >= 0).any() else ""
            raise ValueError(
                f"the labels differ from those of training, from {places[int(is_unknown.argmax())]} on. "
                f"Found: {listed(unknown)}. Known: {listed(classes)}{way_out}"
            )
        truth[is_unknown] = len(classes) + strange.rank("dense").to_numpy() - 1
        classes += unknown.to_list()
    return Scores.of(truth[labelled], predicted.to_numpy()[labelled], classes, commonest, rows.to_numpy()[labelled])


def warn_of_unlabelled(n_rows: int, first: str) -> None:
    warnings.warn(f"left out {counted(n_rows, 'row')} with no label, from {first}", stacklevel=4)
