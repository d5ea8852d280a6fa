"""What the six estimators share: count, merge, derive, and then score."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from trivium._inputs.accuracy import Classifier
from trivium._inputs.arrays import Doubles
from trivium._inputs.labels import check_target, declared_classes, encode_declared, encode_labels
from trivium._inputs.parameters import check_parameters, fitting
from trivium._inputs.state import SavedState
from trivium._inputs.weights import check_sample_weight
from trivium._runtime.compile import frozen
from trivium.bayes.counts import Counts, Layout, Rows, Statistic
from trivium.bayes.explanation import explain_row
from trivium.bayes.posterior import Input, Likelihood, Posterior
from trivium.bayes.smoothing import Prior, derive_prior
from trivium.trace.bayes import BayesExplanation


class NaiveBayes(Classifier, BaseEstimator):
    """P(c | x) ∝ P(c) Π P(xⱼ | c).

    Every way of training is made of three steps, which the rest of the package may use too:

        part = model._count(X, y, sample_weight)   # leaves the model alone; the rows may be none
        counts = part.merge(other_part)            # in any order; parts may lack classes or categories
        model._derive(counts)                      # now an ordinary fitted estimator; returns itself

    Deriving reads no rows, so `clone(model).set_params(alpha=a)._derive(model._counts)` is cheap. To score the same
    rows under several such models, take `inputs = model._read(X)` once, then `other._posterior.labels(inputs)`.

    A subclass says how to `_read` X, `_tally` it, derive `_likelihoods`, and take back `_saved_statistics`.
    """

    def _read(self, X: Any, *, reset: bool = False) -> Sequence[Input]:
        """X, checked, as one input for each likelihood. `reset` records its columns."""
        raise NotImplementedError

    def _tally(self, inputs: Sequence[Input], rows: Rows) -> tuple[Statistic, ...]:
        raise NotImplementedError

    def _likelihoods(self, counts: Counts) -> Sequence[Likelihood]:
        """Also sets the attributes that show their parameters."""
        raise NotImplementedError

    def _saved_statistics(self, states: list[SavedState], n_classes: int) -> tuple[Statistic, ...]:
        raise NotImplementedError

    def _prior(self, counts: Counts) -> Prior:
        prior = derive_prior(counts.class_totals, self.class_prior, self.prior_alpha, fit=self.fit_prior)
        self.class_log_prior_ = prior.logs
        return prior

    # ---- training

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows alone.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            A gap (NaN or null) is left out of its feature's statistics.
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), optional
            How many rows each row counts for.
        """
        return self._derive(self._count(X, y, sample_weight))

    @fitting
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from more rows. Any split into batches gives the model that `fit` gives.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        classes : array-like of shape (n_classes,), optional
            Every label that will occur. The first call needs it.
        """
        before = getattr(self, "_counts", Counts())
        batch = self._count(X, y, sample_weight, declared_classes(self, classes), reset=before.classes is None)
        return self._derive(before.merge(batch))

    def _count(
        self, X: Any, y: Any, sample_weight: Any = None, classes: np.ndarray | None = None, *, reset: bool = True
    ) -> Counts:
        """The counts of these rows. Without `reset`, their columns must be those of the fitted model."""
        if getattr(X, "shape", ())[:1] == (0,) and np.size(y) == 0:
            return Counts()
        reader = copy.copy(self)
        inputs, rows, classes = reader._read_training(X, y, sample_weight, classes, reset)
        return Counts(classes, rows.class_totals(), reader._tally(inputs, rows), reader._layout())

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any, classes: np.ndarray | None, reset: bool
    ) -> tuple[Sequence[Input], Rows, np.ndarray]:
        inputs = self._read(X, reset=reset)
        return inputs, *self._rows(y, sample_weight, classes, inputs[0].shape[0])

    def _rows(self, y: Any, sample_weight: Any, classes: np.ndarray | None, n_rows: int) -> tuple[Rows, np.ndarray]:
        y = check_target(self, y, n_rows)
        classes, labels = encode_labels(y) if classes is None else (classes, encode_declared(y, classes))
        weights = check_sample_weight(sample_weight, n_rows, allow_all_zero=True)
        return Rows(frozen(labels), weights, len(classes)), classes

    def _layout(self) -> Layout:
        names = getattr(self, "feature_names_in_", None)
        return Layout(self.n_features_in_, None if names is None else tuple(names))

    def _derive(self, counts: Counts) -> Self:
        """Become the model of these counts, under the current parameters."""
        check_parameters(self)
        if counts.classes is None:
            raise ValueError(f"Found array with 0 sample(s) while a minimum of 1 is required by {type(self).__name__}.")
        if not counts.class_totals.any():
            raise ValueError("Sample weights must contain at least one non-zero number.")
        self.n_features_in_ = counts.layout.n_features
        self.__dict__.pop("feature_names_in_", None)
        if counts.layout.names is not None:
            self.feature_names_in_ = np.array(counts.layout.names, object)
        self.classes_, self.class_count_ = counts.classes, counts.class_totals
        self._posterior = Posterior(counts.classes, self._prior(counts), self._likelihoods(counts))
        self._counts = counts
        return self

    # ---- scoring

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row; the first class in a tie."""
        return self._fitted().labels(self._read(X))

    def predict_proba(self, X: Any) -> Doubles:
        """P(c | x), with a column for each of `classes_`. Where every class is impossible, the priors."""
        return self._fitted().probabilities(self._read(X))

    def predict_log_proba(self, X: Any) -> Doubles:
        """log P(c | x), with a column for each of `classes_`."""
        return self._fitted().probabilities(self._read(X), as_logs=True)

    def predict_joint_log_proba(self, X: Any) -> Doubles:
        """log P(c) + Σ log P(xⱼ | c), with a column for each of `classes_`."""
        return self._fitted().joint_logs(self._read(X))

    def explain(self, row: Any) -> BayesExplanation:
        """The prior and each feature's term for one row. They sum to its `predict_joint_log_proba`.

        Parameters
        ----------
        row : sequence, mapping of column names to values, series, or table of one row
        """
        return explain_row(self, self._fitted(), row)

    def _fitted(self) -> Posterior:
        if not hasattr(self, "_posterior"):
            check_is_fitted(self, "_posterior")
        return self._posterior

    def _column_groups(self) -> Sequence[Sequence[int]]:
        """The positions in X of each likelihood's columns."""
        return [range(self.n_features_in_)]

    # ---- model files

    def _state(self) -> dict[str, Any]:
        statistics = [statistic.state() for statistic in self._counts.statistics]
        return {"classes": self.classes_, "class_totals": self.class_count_, "statistics": statistics}

    def _restore(self, state: SavedState) -> None:
        classes = state.array("classes", (None,))
        state.require(len(classes) and (classes[:-1] < classes[1:]).all(), "classes", "is not a sorted list of labels")
        totals = state.floats("class_totals", classes.shape, least=0).astype(np.float64)
        saved = state.groups("statistics")
        state.require(len(saved) == len(self._column_groups()), "statistics", "does not match the columns")
        self._derive(Counts(classes, totals, self._saved_statistics(saved, len(classes)), self._layout()))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags
