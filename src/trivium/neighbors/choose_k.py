"""Choosing k. The first k of the 50 nearest neighbours are the k nearest, so one search scores every k."""

import itertools
import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted
lazy from scipy.stats import rankdata
lazy from sklearn.metrics import check_scoring
lazy from sklearn.model_selection import LeaveOneOut, StratifiedGroupKFold, check_cv

from trivium._inputs.accuracy import Classifier
from trivium._inputs.arrays import Doubles
from trivium._inputs.features import check_features
from trivium._inputs.labels import Codes, check_target, encode_labels
from trivium._inputs.parameters import CALLABLE, NONE, Rule, fitting, instance_of, integer
from trivium._inputs.state import SavedState
from trivium._inputs.weights import check_sample_weight, class_weights
from trivium.neighbors import vote
from trivium.neighbors.base import SEARCH_RULES
from trivium.neighbors.classifiers import KNeighborsClassifier
from trivium.neighbors.classifying import CLASS_WEIGHT
from trivium.neighbors.index import Neighborhoods, Rows
from trivium.neighbors.metric_names import EXPONENT, takes_p
from trivium.neighbors.neighborhoods import distances_of, first_k, flattened
from trivium.neighbors.search import Search, check_before_splitting, select
from trivium.trace.vote import Vote

#: Training and test rows. Leave-one-out is one fold that tests on its training rows, written as None.
type Fold = tuple[Rows, Rows | None]

_SHARED = ("algorithm", "leaf_size", "metric", "metric_params", "n_jobs", "class_weight", "ties")


class _Task(NamedTuple):
    """All the rows. `weights` and `class_weight` weigh their votes, and `importance` their scores."""

    X: Any
    y: np.ndarray
    weights: Doubles | None
    class_weight: Any
    importance: Doubles | None


def _listed(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return value.ravel().tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _one_or_more(rule: Rule) -> Rule:
    return rule | Rule(lambda value: bool(_listed(value)) and all(map(rule.allows, _listed(value))), "a list of those")


class KNeighborsClassifierCV(Classifier, BaseEstimator):
    """A `KNeighborsClassifier` whose k, p and vote weights are chosen by cross-validation.

    The scores are those of a grid search, but each fold is searched once for each p, whatever the number of ks.

    Parameters
    ----------
    n_neighbors : int or list of int, default=50
        The ks to try. An int means every k up to it, or up to as many as the training folds allow.
    weights : str, callable or list of those, default="uniform"
    p : float or list of float, default=2
    cv : int, splitter or iterable of (train, test), default=None
        None is leave-one-out, which takes a single search. An int is that many stratified folds.
    scoring : str or callable, default=None
        As in `GridSearchCV`; None is accuracy, with each row weighted as its vote is. Leave-one-out scores all
        of its predictions together.
    algorithm, leaf_size, metric, metric_params, n_jobs, class_weight, ties
        As in `KNeighborsClassifier`.

    Attributes
    ----------
    best_params_ : dict
        `n_neighbors`, `p` and `weights`. Among equal scores the first in `cv_results_` wins.
    best_score_ : float
    best_index_ : int
    best_estimator_ : KNeighborsClassifier
        Fitted on all rows; it makes the predictions.
    cv_results_ : dict of arrays
        As in `GridSearchCV`, without the times, and for leave-one-out without a column for each split.
    n_splits_ : int
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from trivium import KNeighborsClassifierCV
    >>> KNeighborsClassifierCV(p=[1, 2]).fit(*load_wine(return_X_y=True)).best_params_
    {'n_neighbors': 1, 'p': 1, 'weights': 'uniform'}
    """

    _rules: ClassVar[dict[str, Rule]] = SEARCH_RULES | {
        "n_neighbors": _one_or_more(integer(1)),
        "weights": _one_or_more(vote.WEIGHTS),
        "p": _one_or_more(EXPONENT) | NONE,
        "cv": NONE
        | integer(2)
        | Rule(lambda cv: not isinstance(cv, str) and (hasattr(cv, "split") or np.iterable(cv)), "a splitter or folds"),
        "scoring": NONE | instance_of(str, "a str") | CALLABLE,
        "class_weight": CLASS_WEIGHT,
        "ties": vote.TIES,
    }

    def __init__(
        self,
        n_neighbors: int | Sequence[int] = 50,
        *,
        weights: vote.Weighting | Sequence[vote.Weighting] = "uniform",
        p: float | Sequence[float] | None = 2,
        cv: Any = None,
        scoring: Any = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        class_weight: Any = None,
        ties: str = "first",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.p = p
        self.cv = cv
        self.scoring = scoring
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.ties = ties

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score every candidate, then fit the best on all rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
            Weighs both the votes and the scores.
        groups : array-like of shape (n_samples,), default=None
            Rows of one group stay in one fold. It needs `cv`.
        """
        points = check_features(self, X, reset=True, accept_sparse=True)
        check_before_splitting(points, self.metric)
        labels = check_target(self, y, points.shape[0])
        weights = check_sample_weight(sample_weight, len(labels))
        if len(_listed(self.p)) > 1 and (not takes_p(self.metric) or "p" in (self.metric_params or {})):
            raise ValueError("Several values of p need metric='minkowski', with no p in metric_params")
        classes, codes = encode_labels(labels)
        class_weight = self._one_class_weight()
        costs = class_weights(class_weight, classes, codes, weights)
        if isinstance(class_weight, Mapping):  # with every class named, a fold may lack any of them
            class_weight = dict(zip(classes.tolist(), costs, strict=True))
        votes = vote.combined(weights, costs[codes])
        # Plain accuracy would favour the smallest k, whose vote the class weights cannot change.
        importance = votes if self.scoring is None else weights
        folds = self._folds(points, codes, groups)
        if importance is not None and not all(
            importance[train if test is None else test].any() for train, test in folds
        ):
            raise ValueError("cv gave a fold whose test rows all have a weight of zero, so it has no score")
        ks, task = self._ks(folds, votes > 0), _Task(points, labels, weights, class_weight, importance)
        scores = [[self._fold_scores(task, fold, p, ks) for fold in folds] for p in _listed(self.p)]
        # From (p, fold, weights, k) to one row for each candidate, in the order of a grid search.
        self._set_results(ks, np.transpose(scores, (3, 0, 2, 1)).reshape(-1, len(folds)), len(labels))
        self.best_estimator_ = self._classifier(KNeighborsClassifier, **self.best_params_).fit(X, labels, weights)
        self.classes_ = self.best_estimator_.classes_
        return self

    @property
    def _leaves_one_out(self) -> bool:
        return self.cv is None or isinstance(self.cv, LeaveOneOut)

    @property
    def _scores_accuracy(self) -> bool:
        return self.scoring in (None, "accuracy")

    def _one_class_weight(self) -> Any:
        if not isinstance(self.class_weight, list):
            return self.class_weight
        if len(self.class_weight) != 1:
            raise ValueError(f"class_weight has {len(self.class_weight)} entries, but there is one output")
        return self.class_weight[0]

    def _folds(self, points: Any, codes: Codes, groups: Any) -> Sequence[Fold]:
        rows = np.arange(len(codes))
        if self._leaves_one_out:
            if groups is not None:
                raise ValueError("groups needs folds: set cv to a number, or to a splitter such as GroupKFold")
            return [(rows, None)]
        grouped = groups is not None and isinstance(self.cv, numbers.Integral)
        splitter = StratifiedGroupKFold(self.cv) if grouped else check_cv(self.cv, codes, classifier=True)
        folds = [(rows[train], rows[test]) for train, test in splitter.split(points, codes, groups)]
        if not folds:
            raise ValueError("cv gave no folds. Was it an iterator that has been used up?")
        if not all(len(train) and len(test) for train, test in folds):
            raise ValueError("cv gave a fold with no training rows or no test rows")
        return folds

    def _ks(self, folds: Sequence[Fold], votes: np.ndarray) -> list[int]:
        if not isinstance(self.n_neighbors, numbers.Integral):
            return _listed(self.n_neighbors)
        most = min(int(votes[train].sum()) - (test is None) for train, test in folds)
        return list(range(1, max(1, min(int(self.n_neighbors), most)) + 1))

    def _classifier(self, kind: type[KNeighborsClassifier], **candidate: Any) -> Any:
        return kind(**{name: getattr(self, name) for name in _SHARED} | candidate)

    def _fold_scores(self, task: _Task, fold: Fold, p: float, ks: list[int]) -> Doubles:
        """The score of each weighting and k."""
        (X, y, weights, class_weight, importance), (train, test) = task, fold
        precomputed = self.metric == "precomputed"
        model = self._classifier(_FoldClassifier, n_neighbors=max(ks), p=p, class_weight=class_weight)
        model.fit(
            select(X, train, train, precomputed=precomputed), y[train], None if weights is None else weights[train]
        )
        queries = None if test is None else select(X, test, train, precomputed=precomputed)
        tested = train if test is None else test
        truth, importance = y[tested], None if importance is None else importance[tested]
        weightings = _listed(self.weights)
        # A caller's weights may depend on k, as weights relative to the kth distance do.
        if self._scores_accuracy and not any(map(callable, weightings)):
            return model.accuracy_by_k(queries, truth, importance, weightings)[:, np.subtract(ks, 1)]

        asked = X if queries is None else queries
        model.remember(asked, leave_out=queries is None)
        scorer = check_scoring(model, self.scoring)
        options = {} if importance is None else {"sample_weight": importance}
        return np.array(
            [
                [scorer(model.set_params(n_neighbors=k, weights=w), asked, truth, **options) for k in ks]
                for w in weightings
            ]
        )

    def _set_results(self, ks: list[int], scores: Doubles, n_rows: int) -> None:
        self._ks_tried, self._scores = ks, scores
        grid = {"n_neighbors": ks, "p": _listed(self.p), "weights": _listed(self.weights)}
        params = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
        means = scores.mean(axis=1)
        if np.isnan(means).all():
            raise ValueError(f"scoring={self.scoring!r} gave NaN for every candidate")
        results: dict[str, Any] = {
            f"param_{name}": np.ma.array(
                [each[name] for each in params], object if name == "weights" else None, mask=False
            )
            for name in grid
        }
        results["params"] = params
        if self._leaves_one_out:
            # Each split scores 0 or 1 in accuracy; other scores are not defined for a single row.
            spread = np.sqrt(means * (1 - means)) if self._scores_accuracy else np.full_like(means, np.nan)
        else:
            results |= {f"split{at}_test_score": column.copy() for at, column in enumerate(scores.T)}
            spread = scores.std(axis=1)
        ranks = rankdata(-np.where(np.isnan(means), -np.inf, means), method="min").astype(np.int32)
        self.cv_results_ = results | {"mean_test_score": means, "std_test_score": spread, "rank_test_score": ranks}
        self.n_splits_ = n_rows if self._leaves_one_out else scores.shape[1]
        self.best_index_ = int(ranks.argmin())
        self.best_params_, self.best_score_ = params[self.best_index_], float(means[self.best_index_])

    def _best(self) -> KNeighborsClassifier:
        if not hasattr(self, "best_estimator_"):  # asked first because `check_is_fitted` costs more than one row does
            check_is_fitted(self)
        return self.best_estimator_

    def predict(self, X: Any) -> np.ndarray:
        """The best classifier's predictions."""
        return self._best().predict(X)

    def predict_proba(self, X: Any) -> Doubles:
        """Each class's share of the best classifier's vote."""
        return self._best().predict_proba(X)

    def explain(self, row: Any) -> Vote:
        """Show the best classifier's vote on one row."""
        return self._best().explain(row)

    def _state(self) -> dict[str, Any]:
        return {"ks": np.array(self._ks_tried, np.int64), "scores": self._scores, "best": self.best_estimator_._state()}

    def _restore(self, state: SavedState) -> None:
        ks = state.indices("ks", (None,), below=np.iinfo(np.int32).max)
        scores = state.array("scores", (len(ks) * len(_listed(self.p)) * len(_listed(self.weights)), None))
        state.require(scores.size and scores.dtype == np.float64 and ks.all(), "scores", "does not score each k")
        best = self._classifier(KNeighborsClassifier)
        vars(best).update({name: value for name, value in vars(self).items() if name.endswith("_in_")})
        self._set_results(ks.tolist(), scores, 0)
        best.set_params(**self.best_params_)._restore(state.group("best"))
        self.best_estimator_, self.classes_ = best, best.classes_
        if self._leaves_one_out:
            self.n_splits_ = best.n_samples_fit_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = KNeighborsClassifier(metric=self.metric).__sklearn_tags__().input_tags
        return tags


class _FoldClassifier(KNeighborsClassifier):
    """Fitted with the largest k, it answers for every smaller one from a single search."""

    _asked: Any = None

    def accuracy_by_k(self, X: Any, y: np.ndarray, importance: Doubles | None, weightings: list[Any]) -> Doubles:
        """For each weighting, the accuracy of k = 1, 2, …"""
        k, classes = self._k(), self.classes_
        # A class that the training rows lack is never predicted.
        truth = np.where(np.isin(y, classes), np.searchsorted(classes, y), len(classes)).astype(np.int32)
        importance = np.ones(len(y)) if importance is None else importance
        hits, start = np.zeros((len(weightings), k)), 0
        for found in self._neighborhoods(self._voters[0], *self._queries(X), ordered=True):
            rows, distances = found.indices.reshape(-1, k), distances_of(found).reshape(-1, k)
            block, start = slice(start, start + len(rows)), start + len(rows)
            codes = self._codes[0].take(rows)
            row_weights = None if self._row_weights is None else self._row_weights[0].take(rows)
            for at, weights in enumerate(weightings):
                winners = vote.winners_by_k(
                    distances, codes, len(classes), weights or "uniform", self.ties, row_weights
                )
                hits[at] += np.einsum("i,ik->k", importance[block], winners == truth[block, None])
        # Rounding may carry a weighted share past 1.
        return np.minimum(hits / importance.sum(), 1)

    def remember(self, X: Any, *, leave_out: bool) -> None:
        """Search now for the rows that a scorer is about to ask for, once for each candidate."""
        self._found = list(self._neighborhoods(self._voters[0], *self._queries(None if leave_out else X), ordered=True))
        self._asked = X

    def _queries(self, X: Any) -> tuple[Any, Rows | None]:
        return (X, None) if X is not None and X is self._asked else super()._queries(X)

    def _neighborhoods(
        self, voters: Search, queries: Any, own: Rows | None, *, ordered: bool
    ) -> Iterator[Neighborhoods]:
        if queries is not self._asked:
            return super()._neighborhoods(voters, queries, own, ordered=ordered)
        return (flattened(*first_k(found, self._k())) for found in self._found)
