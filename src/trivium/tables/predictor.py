"""The chosen model, fitted on all rows, with the preparation that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from trivium._inputs.labels import Codes
from trivium._inputs.parameters import MAPPING, one_of
from trivium._inputs.state import SavedState
from trivium.tables.candidates import MODELS, Setting, inseparable_allowed, is_sparse, make_estimator
from trivium.tables.coding import Coded, Coding
from trivium.tables.columns import Column
from trivium.tables.model_file import describe, rebuild
from trivium.tables.scaling import SCALES, Scaling, Spread
from trivium.tables.target import NO_LABEL


@dataclass
class Predictor:
    """`estimator` predicts positions among the classes. Naive Bayes takes the features as they are, with no `scaling`.

    For k-NN, `rows` and `codes` are the training table, unlabelled rows too, so that a neighbour can be shown.
    """

    model: str
    setting: Setting
    coding: Coding
    estimator: Any
    scaling: Scaling | None = None
    rows: pl.DataFrame | None = None
    codes: Codes | None = None

    @classmethod
    def fit(
        cls, model: str, setting: Setting, features: pl.DataFrame, codes: Codes, columns: Sequence[Column], seed: int
    ) -> Self:
        labelled = codes != NO_LABEL
        rows = features.filter(labelled)
        coding = Coding.decide(rows, columns, with_words=model != "bayes")
        predictor = cls(model, setting, coding, make_estimator(model, setting, columns, seed))
        X = rows
        if model != "bayes":
            coded = coding.apply(rows)
            predictor.scaling = Scaling.of(Spread.of(coded), setting["scale"])
            X = predictor._matrix(coded)
        with inseparable_allowed():
            predictor.estimator.fit(X, codes[labelled])
        if model == "knn":
            predictor.rows, predictor.codes = features, codes
        return predictor

    def inputs(self, features: pl.DataFrame) -> Any:
        """Any batch of features as the estimator takes them."""
        return self._matrix(self.coding.apply(features)) if self.scaling else features

    def _matrix(self, coded: Coded) -> Any:
        assert self.scaling
        return self.scaling.matrix(coded, as_sparse=is_sparse(self.model, self.coding, len(coded.numbers)))

    def state(self) -> dict[str, Any]:
        state = {"model": self.model, "setting": self.setting, "coding": self.coding.state()}
        if self.scaling:
            state["scaling"] = self.scaling.state()
        if self.rows is None:
            return state | {"estimator": describe(self.estimator)}
        return state | {"codes": np.asarray(self.codes) + 1, "rows": [_column_state(column) for column in self.rows]}

    @classmethod
    def restore(cls, state: SavedState, columns: Sequence[Column], n_classes: int) -> Self:
        model, setting = state.value("model", one_of(*MODELS)), state.value("setting", MAPPING)
        if model != "bayes":
            state.group("setting").value("scale", one_of(*SCALES))
        coding = Coding.restore(state.group("coding"), columns)
        scaling = None if model == "bayes" else Scaling.restore(state.group("scaling"), coding)
        predictor = cls(model, setting, coding, make_estimator(model, setting, columns, 0), scaling)
        kinds = {name: kind for column in columns for name, kind in column.features().items()}
        if model == "knn":
            codes = predictor.codes = state.indices("codes", (None,), below=n_classes + 1).astype(np.int32) - 1
            saved = zip(kinds.items(), state.groups("rows"), strict=True)
            predictor.rows = pl.DataFrame([_saved_column(each, *feature, len(codes)) for feature, each in saved])
            labelled = codes != NO_LABEL
            predictor.estimator.fit(predictor.inputs(predictor.rows.filter(labelled)), codes[labelled])
        else:
            estimator = rebuild(state.group("estimator"))
            width = len(coding.sources()) if scaling else len(kinds)
            fits = type(estimator) is type(predictor.estimator) and estimator.n_features_in_ == width
            state.require(fits, "estimator", "does not take the table's features")
            predictor.estimator = estimator
        classes = predictor.estimator.classes_
        fits = classes.dtype.kind == "i" and np.array_equal(classes, range(n_classes))
        state.require(fits, "estimator", "does not have the table's classes")
        return predictor


def _column_state(column: pl.Series) -> dict[str, Any]:
    if column.dtype.is_float():
        return {"numbers": column.to_numpy()}
    codes = column.rank("dense").fill_null(0).cast(pl.Int32).to_numpy()
    return {"values": column.drop_nulls().unique().sort().to_list(), "codes": codes}


def _saved_column(state: SavedState, name: str, kind: str, n_rows: int) -> pl.Series:
    if kind == "number":
        numbers = state.array("numbers", (n_rows,))
        state.require(numbers.dtype == np.float64 and not np.isinf(numbers).any(), "numbers", "does not hold numbers")
        return pl.Series(name, numbers, nan_to_null=True)
    values = pl.Series(name, [None, *state.strings("values")], pl.String)
    return values.gather(state.indices("codes", (n_rows,), below=len(values)))
