"""The rows that a `TableClassifier` learns from, when they are all in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trivium.tables.candidates import Setting
from trivium.tables.columns import Kind, decide_columns, features_of
from trivium.tables.intake import training_rows
from trivium.tables.outcomes import warn_of_unlabelled
from trivium.tables.predictor import Predictor
from trivium.tables.target import NO_LABEL, encode_target


class HeldRows:
    """`frame` and `codes` are the labelled rows, on which the models are compared. `sizes` counts each class."""

    def __init__(self, X: Any, y: Any, kinds: Mapping[Any, Kind]) -> None:
        self._table, self.schema, named = training_rows(X, y, kinds)
        self.has_names, self.notes = self._table.has_names, list[str]()
        self.classes, self._all_codes = encode_target(self._table.labels)
        labelled = self._all_codes != NO_LABEL
        if not labelled.all():
            warn_of_unlabelled(int((~labelled).sum()), self._table.where(int(labelled.argmin())))
        self.frame, self.codes = self._table.frame.filter(labelled), self._all_codes[labelled]
        self.sizes, self.columns = np.bincount(self.codes), decide_columns(self.frame, named)

    def affordable(self, models: Sequence[str]) -> Sequence[str]:
        return models

    def fit(self, model: str, setting: Setting, seed: int) -> Predictor:
        features = features_of(self._table.frame, self.columns)
        return Predictor.fit(model, setting, features, self._all_codes, self.columns, seed)
