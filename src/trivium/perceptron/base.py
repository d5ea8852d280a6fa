"""What the primal and dual estimators share: planes against the rest, and the report of a fit."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from trivium._inputs.accuracy import Classifier
from trivium._inputs.arrays import Doubles, Floats, Integers, kernel_floats
from trivium._inputs.features import check_features, check_row
from trivium._inputs.labels import check_target, encode_declared
from trivium._inputs.masks import unmasked
from trivium._inputs.parameters import BOOLEAN, N_JOBS, NONE, RANDOM_STATE, integer, one_of, real
from trivium._inputs.state import SavedState
from trivium.perceptron.epochs import Orders, Outcome
from trivium.perceptron.planes import Block, new_tallies
from trivium.perceptron.scoring import Scorer, best_classes
from trivium.perceptron.tracing import as_vectors, feature_names
from trivium.trace.perceptron import PerceptronScore, PerceptronTrace, PlaneScore, Run, Step, StopReason, Term

SHARED_RULES = {
    "eta0": real(0, ends="()"),
    "max_iter": integer(1),
    "tol": NONE | real(0),
    "n_iter_no_change": integer(1),
    "shuffle": BOOLEAN,
    "random_state": RANDOM_STATE,
    "keep": one_of("auto", "last", "average", "best"),
    "trace": BOOLEAN,
    "n_jobs": N_JOBS,
}
_STOP_REASONS = get_args(StopReason)  # from best to worst


def require_two_classes(classes: np.ndarray) -> None:
    if len(classes) < 2:
        raise ValueError(f"The number of classes has to be greater than one; got 1 class, {classes.tolist()[0]!r}")


class BasePerceptron(Classifier, BaseEstimator):
    """A classifier with one plane for two classes, and otherwise one for each class against the rest."""

    eta0: float
    shuffle: bool
    random_state: Any
    keep: str
    n_jobs: int | None

    classes_: np.ndarray
    coef_: Any
    intercept_: Doubles
    exact_: bool

    def decision_function(self, X: ArrayLike) -> Doubles:
        """Each row's score for each class; for two classes just one, which is above 0 for the second."""
        scores = self._scores(self._check_rows(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class with the largest score. A tie, or for two classes a score of exactly 0, goes to the first."""
        rows = self._check_rows(X)
        if hasattr(self, "coef_") and not getattr(self, "exact_", False):
            return self._scorer(rows).labels(np.asarray(self.classes_), self.n_jobs)
        return self._labels(self._scores(rows))

    def loss(self, X: ArrayLike, y: ArrayLike) -> float:
        """−Σ y·score over the misclassified rows, summed over the planes."""
        scores = self._scores(self._check_rows(X))
        codes = encode_declared(check_target(self, y, len(scores)), self.classes_)
        if scores.shape[1] == 1:
            scores[:, 0] *= 1 - 2 * codes
        else:
            scores[np.arange(len(codes)), codes] *= -1
        return float(np.maximum(scores, 0, out=scores).sum())

    def explain(self, row: Any) -> PerceptronScore:
        """The terms of one row's score, for each plane. `row` is a vector, a mapping or a table of one row."""
        X = check_row(self, row)
        scores = self._scores(X)
        by, indices, weights, values = self._terms(X)
        planes = []
        for positive, line, intercept, score in zip(
            self._positives(), weights, self.intercept_, scores[0], strict=True
        ):
            parts = zip(indices.tolist(), line.tolist(), values.tolist(), strict=True)
            terms = tuple(Term(i, w, x, w * x) for i, w, x in parts if w or by == "feature")
            planes.append(PlaneScore(positive, terms, float(intercept), float(score)))
        return PerceptronScore(
            by=by,
            feature_names=feature_names(self),
            kernel=getattr(self, "kernel", None),
            threshold=getattr(self, "threshold", None),
            classes=tuple(self.classes_.tolist()),
            planes=tuple(planes),
            prediction=self._labels(scores).tolist()[0],
        )

    def _check_rows(self, X: Any) -> Any:
        return check_features(self, X, reset=False, accept_sparse=True, in_blocks=True)

    def _plane_weights(self) -> Floats:
        return self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_

    def _scorer(self, X: Any) -> Scorer:
        coef, intercepts = np.asarray(self._plane_weights()), np.ascontiguousarray(self.intercept_, np.float64)
        if coef.shape != (len(intercepts), X.shape[1]) or intercepts.ndim != 1 or len(coef) > len(self.classes_):
            raise ValueError(f"coef_ of shape {coef.shape} does not fit intercept_, classes_ and {X.shape[1]} features")
        return Scorer(X, coef, intercepts, float(getattr(self, "threshold", None) or 0))

    def _scores(self, X: Any) -> Doubles:
        """Rows × planes."""
        scores = self._scorer(X).scores(self.n_jobs)
        if getattr(self, "exact_", False):
            # The weights stand for decimals, so a score that is within their rounding of zero is a tie.
            X, coef = kernel_floats(X) if isinstance(X, np.ndarray) else X, np.abs(self._plane_weights())
            offsets = np.abs(self.intercept_, dtype=np.float64) + abs(getattr(self, "threshold", None) or 0)
            sizes = Scorer(abs(X), coef, offsets).scores(self.n_jobs)
            precision = 4 * max(np.finfo(X.dtype).eps, np.finfo(coef.dtype).eps) + X.shape[1] * 2.0**-52
            scores[np.abs(scores) <= precision * sizes] = 0
        return scores

    def _terms(self, X: Any) -> tuple[Literal["feature", "support"], Integers, Floats, Floats]:
        """For one row: what its terms run over, their indices, each plane's weights for them, and their values."""
        indices, values = (np.arange(X.shape[1]), X[0]) if isinstance(X, np.ndarray) else (X.indices, X.data)
        return "feature", indices, self._plane_weights()[:, indices], values

    def _labels(self, scores: Doubles) -> np.ndarray:
        return self.classes_.take(best_classes(scores))

    def _positives(self) -> list[Any]:
        return self.classes_[new_tallies(len(self.classes_))["positive"]].tolist()

    def _orders(self, n_rows: int, order: ArrayLike | None, weights: Doubles | None = None) -> Orders:
        """The rows of an epoch: those of positive weight, shuffled or in the order given."""
        index = np.int32 if n_rows < 2**31 else np.int64
        rows: np.ndarray
        if order is None:
            rows = np.arange(n_rows, dtype=index)
        elif self.shuffle:
            raise ValueError("An order of rows needs shuffle=False.")
        else:
            rows = np.asarray(unmasked(order))
            if rows.ndim != 1 or rows.dtype.kind not in "iu" or not np.array_equal(np.unique(rows), np.arange(n_rows)):
                raise ValueError(
                    f"order must list every row number from 0 to {n_rows - 1} at least once, and no other."
                )
        rows = (rows if weights is None else rows[weights[rows] > 0]).astype(index, copy=False)
        if not self.shuffle:
            return Orders(rows)
        if isinstance(self.random_state, int | np.integer):
            return Orders(rows, int(self.random_state) % 2**63)
        return Orders(rows, int(check_random_state(self.random_state).randint(2**31 - 1)))

    def _averaged_planes(self, converged: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return ~converged if self.keep == "auto" else np.full(len(converged), self.keep == "average")

    def _report(self, outcome: Outcome, tallies: np.ndarray, exact: bool) -> None:
        self.n_iter_ = max(outcome.n_epochs)
        self.n_updates_ = int(tallies["n_updates"].sum())
        self.converged_ = bool(outcome.converged.all())
        self.stop_reason_ = max(outcome.reasons, key=_STOP_REASONS.index)
        self.exact_ = exact
        self.__dict__.pop("trace_", None)

    def _run(
        self,
        plane: int,
        outcome: Outcome,
        start: Sequence[float],
        intercept: float,
        steps: Sequence[Step],
        n_updates: int,
        n_steps: int,
    ) -> Run:
        """One plane's part of the trace. `n_steps` is how many steps there would be without a cap."""
        averaged = self._averaged_planes(outcome.converged)[plane]
        return Run(
            positive=self._positives()[plane],
            start_weights=tuple(map(float, start)),
            start_intercept=float(intercept),
            steps=tuple(steps),
            capped=len(steps) < n_steps,
            n_updates=n_updates,
            n_epochs=outcome.n_epochs[plane],
            stop_reason=outcome.reasons[plane],
            coef=tuple(self.coef_[plane].tolist()) if hasattr(self, "coef_") else None,
            intercept=float(self.intercept_[plane]),
            kept="best" if self.keep == "best" else "average" if averaged else "last",
        )

    def _traced(
        self, form: Any, block: Block, rows: Integers, runs: Sequence[Run], *, with_points: bool = True
    ) -> PerceptronTrace:
        return PerceptronTrace(
            form=form,
            rows=tuple(rows.tolist()),
            points=as_vectors(block.X[rows]) if with_points else None,
            labels=tuple(self.classes_[block.codes[rows]].tolist()),
            n_rows=len(block.codes),
            classes=tuple(self.classes_.tolist()),
            feature_names=feature_names(self),
            eta=float(self.eta0),
            threshold=None,
            kernel=None,
            gram=None,
            exact=self.exact_,
            runs=tuple(runs),
        )

    def _state(self) -> dict[str, Any]:
        return {
            "classes": self.classes_,
            "intercept": np.asarray(self.intercept_, np.float64),
            "n_iter": self.n_iter_,
            "n_updates": self.n_updates_,
            "converged": self.converged_,
            "stop_reason": self.stop_reason_,
            "exact": self.exact_,
        }

    def _restore(self, state: SavedState) -> None:
        self.classes_ = state.array("classes", (None,))
        state.require(len(self.classes_) > 1, "classes", "has fewer than two classes")
        self.intercept_ = state.floats("intercept", (len(self._positives()),))
        self.n_iter_ = state.value("n_iter", integer(1))
        self.n_updates_ = state.value("n_updates", integer(0))
        self.converged_ = state.value("converged", BOOLEAN)
        self.stop_reason_ = state.value("stop_reason", one_of(*_STOP_REASONS))
        self.exact_ = state.value("exact", BOOLEAN)
