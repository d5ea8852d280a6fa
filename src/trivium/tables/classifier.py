"""From a table as it is to a chosen, fitted model."""

import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from trivium._inputs.arrays import Doubles, Integers
from trivium._inputs.labels import Codes
from trivium._inputs.parameters import NONE, RANDOM_STATE, Rule, fitting, integer, one_of, real
from trivium._inputs.state import SavedState
from trivium.tables import notes
from trivium.tables.candidates import MODELS, Rows
from trivium.tables.coding import Coding
from trivium.tables.columns import CELL_KINDS, KIND, Column, Kind, decide_columns, features_of
from trivium.tables.explaining import Explanation, explain_row
from trivium.tables.folds import assign_folds, copy_groups, repeats_are_natural, stratified_sample
from trivium.tables.intake import Intake, later_rows, training_rows
from trivium.tables.outcomes import count_outcomes, score_outcomes, warn_of_unlabelled
from trivium.tables.predictor import Predictor
from trivium.tables.schema import Schema
from trivium.tables.scores import Scores
from trivium.tables.search import Progress, affordable_rows, cross_validate
from trivium.tables.target import NO_LABEL, encode_target
from trivium.tables.wording import counted

_KINDS = Rule(
    lambda kinds: isinstance(kinds, Mapping) and all(map(KIND.allows, kinds.values())),
    f"a dict of columns and kinds, each {KIND.description}",
)


class TableClassifier(ClassifierMixin, BaseEstimator):
    """Prepares a table's columns, tries the three models by cross-validation, and keeps the best.

    Columns may be numbers, categories, dates or free text, with gaps. IDs and constant columns are set aside.
    The folds are shuffled and stratified, copies of a row stay in one fold, and scaling, vocabularies and bins are
    learned from each fold's training rows alone.

    Parameters
    ----------
    model : {"auto", "perceptron", "knn", "bayes"}, default="auto"
        The model whose settings to search. "auto" searches all three.
    kinds : dict, optional
        "number", "category", "date", "text" or "ignore" for any column, by name or by position from 1.
    cv : int, default=5
        The number of folds; fewer if there are fewer distinct rows.
    search_rows : int, optional
        A larger table is searched on a stratified sample of this size, and then fitted whole.
        The default is 5,000 to 50,000, by the table's width.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    best_model_ : str
    best_params_ : dict
    best_score_ : float
        The cross-validated accuracy.
    trials_ : dict of Trial
        Each model's `scores`, `fold_accuracies` and `best_setting`. A model file does not keep them.
    columns_ : list of Column
        Each column's `name` and `kind`, and the `reason` if it is ignored.
    notes_ : list of str
        What deserves a look, such as a column that gives the label away.
    training_rows_ : polars.DataFrame or None
        The rows that a k-NN model contains.
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> from trivium import TableClassifier, read_table
    >>> model = TableClassifier().fit(read_table("examples/penguins.csv"), "species")
    >>> model.best_score_ > 0.98
    True
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "model": one_of("auto", *MODELS),
        "kinds": NONE | _KINDS,
        "cv": integer(2),
        "search_rows": NONE | integer(10),
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        model: str = "auto",
        *,
        kinds: Mapping[Any, Kind] | None = None,
        cv: int = 5,
        search_rows: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.model = model
        self.kinds = kinds
        self.cv = cv
        self.search_rows = search_rows
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: Any, progress: Progress | None = None) -> Self:
        """Choose a model and fit it on all rows that have a label.

        Parameters
        ----------
        X : pandas, Polars or Arrow table, dict of columns, or 2-d array
        y : array-like of shape (n_samples,), or the name or position from 1 of a column of X
        progress : callable, optional
            Called as the work goes on, with a description and the steps done and in all.
        """
        if y is None:
            raise ValueError("This TableClassifier estimator requires y to be passed, but the target y is None.")
        table, self.schema_, kinds = training_rows(X, y, self.kinds or {})
        self.n_features_in_ = table.frame.width
        self.__dict__.pop("feature_names_in_", None)
        if table.has_names:
            self.feature_names_in_ = np.array(table.frame.columns, object)
        self.classes_, codes = encode_target(table.labels)
        labelled = codes != NO_LABEL
        if not labelled.all():
            warn_of_unlabelled(int((~labelled).sum()), table.where(int(labelled.argmin())))
        self.columns_ = decide_columns(table.frame.filter(labelled), kinds)
        if all(column.kind == "ignore" for column in self.columns_):
            reasons = ", ".join(f"{column.name!r} ({column.reason})" for column in self.columns_[:8])
            raise ValueError(f"no column is left to learn from. Set aside: {reasons}")
        self.schema_ = self.schema_.ignoring({column.name for column in self.columns_ if column.kind == "ignore"})

        progress = progress or (lambda doing, done, total: None)
        features, random = features_of(table.frame, self.columns_), check_random_state(self.random_state)
        seed = int(random.randint(2**31 - 1))
        self._search(features.filter(labelled), codes[labelled], random, seed, progress)
        self.notes_ += notes.on_ids(table.frame, self.columns_)
        best = max(self.trials_, key=lambda model: self.trials_[model].scores.accuracy)
        progress(f"Fitting {best} on all rows", 1, 1)
        self._predictor = Predictor.fit(best, self.trials_[best].best_setting, features, codes, self.columns_, seed)
        self.best_score_ = self.trials_[best].scores.accuracy
        self._commonest = int(np.bincount(codes[labelled]).argmax())
        return self

    def _search(
        self, features: pl.DataFrame, codes: Codes, random: np.random.RandomState, seed: int, progress: Progress
    ) -> None:
        models, classes = MODELS if self.model == "auto" else (self.model,), self.classes_.tolist()
        coding = Coding.decide(features, self.columns_, with_words=False)
        self.notes_ = [*notes.on_classes(classes, codes, self.cv), *notes.on_categories(coding)]
        size = self.search_rows or affordable_rows(models, coding)
        if len(codes) > size:
            sample = stratified_sample(codes, size, random)
            self.notes_.append(
                f"The search and its scores used a sample of {len(sample):,} rows; "
                f"the model is fitted on all {len(codes):,}."
            )
            features, codes = features[sample], codes[sample]
        coding = Coding.decide(features, self.columns_, with_words=self.model != "bayes")
        rows, folds = Rows(features, codes, self.columns_, coding), self._folds(features, codes, random)
        self.trials_ = cross_validate(models, rows, folds, classes, seed, progress)
        self.notes_ += [*notes.on_giveaways(rows, folds), *notes.on_models(self.trials_)]

    def _folds(self, features: pl.DataFrame, codes: Codes, random: np.random.RandomState) -> Integers:
        groups = copy_groups(features)
        if copies := len(groups) - int(groups.max()) - 1:
            if groups.any() and not repeats_are_natural(features):
                self.notes_.append(f"{counted(copies, 'row repeats', 'rows repeat')} another; copies share a fold.")
            else:
                self.notes_.append("The columns allow so few different rows that equal ones are not taken for copies.")
                groups = np.arange(len(groups))
        return assign_folds(groups, codes, min(self.cv, int(groups.max()) + 1), random)

    @property
    def best_model_(self) -> str:
        return self._predictor.model

    @property
    def best_params_(self) -> dict[str, Any]:
        return self._predictor.setting

    @property
    def training_rows_(self) -> pl.DataFrame | None:
        return self._predictor.rows

    def _has_probabilities(self) -> bool:
        return (self.best_model_ if hasattr(self, "_predictor") else self.model) != "perceptron"

    def predict(self, X: Any) -> np.ndarray:
        """A label for each row. Columns are matched by name, and an array's by position.

        It warns of categories that training never saw, and of numbers far outside the trained range.
        """
        inputs = self._inputs(self._intake(X))
        return self.classes_[self._predictor.estimator.predict(inputs)]

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Doubles:
        """Each class's probability, or its share of the vote. A perceptron has none."""
        inputs = self._inputs(self._intake(X))
        return self._predictor.estimator.predict_proba(inputs)

    def evaluate(self, X: Any, y: Any = None, *, allow_unknown_labels: bool = False) -> Scores:
        """Accuracy, the baseline, recall, precision and the confusion matrix on labelled rows.

        Parameters
        ----------
        X : table
        y : array-like of shape (n_samples,), or a column of X; by default the one that was the target in training
        allow_unknown_labels : bool, default=False
            A label that training never saw is most often a known one spelled another way, and so an error.
            With True, its rows count as wrongly predicted.
        """
        check_is_fitted(self)
        y = self.schema_.target if y is None else y
        if y is None:
            raise ValueError("the labels had no name in training, so name their column (y, or --target)")
        table = self._intake(X, y)
        outcomes = count_outcomes(table, self._predictor.estimator.predict(self._inputs(table)))
        return score_outcomes(outcomes, self.classes_, self._commonest, allow_unknown_labels)

    def explain(self, row: Any) -> Explanation:
        """Why one row gets its prediction, in the table's own columns and labels.

        `row` is a table with one row, or a dict of cells. A k-NN's neighbours are rows of `training_rows_`.
        """
        if isinstance(row, Mapping):
            row = {name: [cell] for name, cell in row.items()}
        table = self._intake(row)
        if len(table.frame) != 1:
            raise ValueError(f"explain takes one row, but got {len(table.frame)}")
        return explain_row(self._predictor, self._features(table), self.classes_.tolist())

    def _intake(self, X: Any, y: Any = None) -> Intake:
        check_is_fitted(self)
        return later_rows(X, y, self.schema_, self.columns_, by_name=hasattr(self, "feature_names_in_"))

    def _features(self, table: Intake) -> pl.DataFrame:
        features, doubts = self._predictor.coding.reconcile(features_of(table.frame, self.columns_))
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=4)
        return features

    def _inputs(self, table: Intake) -> Any:
        return self._predictor.inputs(self._features(table))

    def _state(self) -> dict[str, Any]:
        return {
            "classes": self.classes_,
            "commonest": self._commonest,
            "score": self.best_score_,
            "notes": self.notes_,
            "schema": self.schema_.state(),
            "columns": [column.state() for column in self.columns_],
            "predictor": self._predictor.state(),
        }

    def _restore(self, state: SavedState) -> None:
        self.classes_ = state.array("classes", (None,))
        self._commonest = state.value("commonest", integer(0))
        state.require(self._commonest < len(self.classes_), "commonest", "is not a class")
        self.best_score_, self.notes_ = state.value("score", real(0, 1, "[]")), state.strings("notes")
        self.schema_ = Schema.restore(state.group("schema"))
        self.columns_ = [Column.restore(column) for column in state.groups("columns")]
        features = {name: each.kind for name, each in self.schema_.types.items() if name != self.schema_.target}
        state.require([column.name for column in self.columns_] == list(features), "columns", "is not the schema's")
        agree = all(
            column.kind == "ignore" or CELL_KINDS[column.kind] == features[column.name] for column in self.columns_
        )
        state.require(agree and len(features) == self.n_features_in_, "columns", "does not agree with the schema")
        self._predictor = Predictor.restore(state.group("predictor"), self.columns_, len(self.classes_))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
