"""From a table as it is to a chosen, fitted model."""

from collections.abc import Iterator, Mapping
from functools import reduce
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
from trivium._inputs.weights import check_sample_weight
from trivium.tables import notes
from trivium.tables.answers import counted_outcomes, predicted_rows
from trivium.tables.batched import BatchedTable, target_column
from trivium.tables.batched_training import BatchedRows
from trivium.tables.candidates import MODELS, Rows
from trivium.tables.coding import Coding
from trivium.tables.columns import CELL_KINDS, KIND, Column, Kind, features_of
from trivium.tables.doubts import Doubts
from trivium.tables.explaining import Explanation, explain_row
from trivium.tables.folds import assign_folds, copy_groups, repeats_are_natural, stratified_sample
from trivium.tables.forking import require_polars_threads
from trivium.tables.intake import Intake, later_rows
from trivium.tables.outcomes import count_outcomes, merge_outcomes, score_outcomes
from trivium.tables.predictor import Predictor
from trivium.tables.progress import Progress, no_progress
from trivium.tables.schema import Schema
from trivium.tables.scores import Scores
from trivium.tables.search import LEAST_ROWS, affordable_rows, cross_validate
from trivium.tables.target import NO_LABEL, match_labels
from trivium.tables.training import HeldRows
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
        X : pandas, Polars or Arrow table, dict of columns, 2-d array, or what `scan_table` gives
        y : array-like of shape (n_samples,), or the name or position from 1 of a column of X
        progress : callable, optional
            Called as the work goes on, with a description and the steps done and in all.
        """
        if y is None:
            raise ValueError("This TableClassifier estimator requires y to be passed, but the target y is None.")
        progress, random = progress or no_progress, check_random_state(self.random_state)
        seed = int(random.randint(2**31 - 1))
        rows = (
            BatchedRows(X, target_column(y), self.kinds or {}, self.search_rows or LEAST_ROWS, seed, progress)
            if isinstance(X, BatchedTable)
            else HeldRows(X, y, self.kinds or {})
        )
        self.classes_, self.columns_, self.n_features_in_ = rows.classes, rows.columns, rows.frame.width
        self.__dict__.pop("feature_names_in_", None)
        if rows.has_names:
            self.feature_names_in_ = np.array(rows.frame.columns, object)
        if all(column.kind == "ignore" for column in self.columns_):
            reasons = ", ".join(f"{column.name!r} ({column.reason})" for column in self.columns_[:8])
            raise ValueError(f"no column is left to learn from. Set aside: {reasons}")
        self.schema_ = rows.schema.ignoring({column.name for column in self.columns_ if column.kind == "ignore"})

        self._search(rows, random, seed, progress)
        self.notes_ += [*notes.on_ids(rows.frame, self.columns_), *rows.notes]
        best = max(self.trials_, key=lambda model: self.trials_[model].scores.accuracy)
        progress(f"Fitting {best} on all rows", 1, 1)
        self._predictor = rows.fit(best, self.trials_[best].best_setting, seed)
        self.best_score_ = self.trials_[best].scores.accuracy
        self._commonest = int(rows.sizes.argmax())
        return self

    def _search(
        self, training: HeldRows | BatchedRows, random: np.random.RandomState, seed: int, progress: Progress
    ) -> None:
        models, classes = training.affordable(MODELS if self.model == "auto" else (self.model,)), self.classes_.tolist()
        features, codes = features_of(training.frame, self.columns_), training.codes
        coding = Coding.decide(features, self.columns_, with_words=False)
        self.notes_ = [*notes.on_classes(classes, training.sizes, self.cv), *notes.on_categories(coding)]
        size = self.search_rows or affordable_rows(models, coding)
        if len(codes) > size:
            sample = stratified_sample(codes, size, random)
            features, codes = features[sample], codes[sample]
        if len(codes) < (n_rows := training.sizes.sum()):
            self.notes_.append(
                f"The search and its scores used a sample of {len(codes):,} rows; "
                f"the model is fitted on all {n_rows:,}."
            )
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

    def predict_batches(self, X: BatchedTable, progress: Progress | None = None) -> Iterator[pl.DataFrame]:
        """What `trivium predict` writes, for each batch of a table from `scan_table`.

        A frame has the rows as they were spelled, a `prediction`, and a `probability_LABEL` for each class unless the
        model is a perceptron. Warnings come after the last batch.
        """
        check_is_fitted(self)
        if not isinstance(X, BatchedTable):
            raise TypeError(f"predict_batches takes what scan_table gives, not a {type(X).__name__}")
        return predicted_rows(self, X, progress or no_progress)

    def evaluate(
        self, X: Any, y: Any = None, *, allow_unknown_labels: bool = False, progress: Progress | None = None
    ) -> Scores:
        """Accuracy, the baseline, recall, precision and the confusion matrix on labelled rows.

        Parameters
        ----------
        X : table, or what `scan_table` gives
        y : array-like of shape (n_samples,), or a column of X; by default the one that was the target in training
        allow_unknown_labels : bool, default=False
            A label that training never saw is most often a known one spelled another way, and so an error.
            With True, its rows count as wrongly predicted.
        progress : callable, optional
            As for `fit`; called for each batch.
        """
        check_is_fitted(self)
        y = self.schema_.target if y is None else y
        if y is None:
            raise ValueError("the labels had no name in training, so name their column (y, or --target)")
        if isinstance(X, BatchedTable):
            outcomes = reduce(merge_outcomes, counted_outcomes(self, X, target_column(y), progress or no_progress))
        else:
            table = self._intake(X, y)
            outcomes = count_outcomes(table, self._predictor.estimator.predict(self._inputs(table)))
        return score_outcomes(outcomes, self.classes_, self._commonest, allow_unknown_labels)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, with labels read as `fit` reads them. One that training never saw counts as wrong."""
        table = self._intake(X, y)
        predicted = self._predictor.estimator.predict(self._inputs(table))
        weights = check_sample_weight(sample_weight, len(predicted))
        scores = score_outcomes(count_outcomes(table, predicted), self.classes_, self._commonest, True)
        if weights is None:
            return scores.accuracy
        truth = match_labels(table.labels, self.classes_)
        return float(weights[truth == predicted].sum() / weights[truth != NO_LABEL].sum())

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
        if isinstance(X, BatchedTable):
            raise TypeError("a table in batches may have more answers than memory holds, so use predict_batches")
        return later_rows(X, y, self.schema_, self.columns_, by_name=hasattr(self, "feature_names_in_"))

    def _reconciled(self, table: Intake) -> tuple[pl.DataFrame, Doubts]:
        return self._predictor.coding.reconcile(features_of(table.frame, self.columns_))

    def _features(self, table: Intake) -> pl.DataFrame:
        features, doubts = self._reconciled(table)
        doubts.warn()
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
        require_polars_threads()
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
