"""The multinomial likelihood, and the estimator that uses it alone."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.features import check_features
from trivium._inputs.parameters import Rule
from trivium._inputs.state import SavedState
from trivium.bayes.base import NaiveBayes
from trivium.bayes.counts import Counts, Rows
from trivium.bayes.events import COUNTS, Events, Sums, log_table, split_infinite
from trivium.bayes.posterior import Adder, Input, Likelihood, dense_row, skipped_term
from trivium.bayes.smoothing import SMOOTHING_RULES, Shares, check_alpha
from trivium.trace.bayes import BayesTerm, TermKind


class MultinomialLikelihood(Likelihood):
    """Σ xⱼ·weightⱼ, where a weight is the logarithm of the feature's share of the class's events."""

    _kind: ClassVar[TermKind] = "count"
    _sign: ClassVar[int] = 1

    def __init__(self, shares: Shares) -> None:
        self._shares: Shares | None = shares
        logs, finite = log_table(shares.ratios, *shares.counts.shape)
        table = self._weigh(logs)
        self.weights = table[:, : len(shares.counts)].T
        self._infinite: Doubles | None
        self._finite, self._infinite = (table, None) if finite else split_infinite(table)

    def _weigh(self, logs: Doubles) -> Doubles:
        return logs

    def adder(self, X: Events) -> Adder:
        def add(start: int, stop: int, scores: Doubles) -> None:
            X.add_product(start, stop, self._finite, len(self.weights), scores)
            if self._infinite is not None:
                infinities = np.zeros_like(scores)
                X.add_product(start, stop, self._infinite, len(self.weights), infinities)
                scores[infinities > 0] = -self._sign * np.inf

        return add

    def terms(self, row: Events) -> Iterator[tuple[int, BayesTerm]]:
        counts = dense_row(row.X)
        row.read(counts)
        for feature in np.flatnonzero(counts).tolist():
            yield feature, self.term(feature, counts[feature].item())

    def term(self, feature: int, count: float) -> BayesTerm:
        if math.isnan(count):
            return skipped_term(self._kind, "missing", len(self.weights))
        logs = tuple(count * weight for weight in self.weights[:, feature].tolist())
        frequencies = None if self._shares is None else self._shares.frequencies(feature)
        return BayesTerm(self._kind, "", None, logs, frequencies, power=self._sign * count)


class CountingNB(NaiveBayes):
    """An estimator whose cells count events."""

    def _read(self, X: Any, *, reset: bool = False) -> Sequence[Input]:
        return (self._events(check_features(self, X, reset=reset, accept_sparse=True, in_blocks=True, as_counts=True)),)

    def _events(self, X: Input) -> Events:
        return Events(X, COUNTS, type(self).__name__)

    def _tally(self, inputs: Sequence[Input], rows: Rows) -> tuple[Sums]:
        return (Sums(inputs[0].sum_by_class(rows)[0]),)

    def _alphas(self) -> Doubles:
        return check_alpha(self.alpha, self.n_features_in_, force=self.force_alpha)

    def _saved_statistics(self, states: list[SavedState], n_classes: int) -> tuple[Sums]:
        return (Sums.restore(states[0], n_classes, self.n_features_in_),)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.classifier_tags.poor_score = True
        return tags


class MultinomialNB(CountingNB):
    """Naive Bayes for counts, such as of words: P(x | c) ∝ Π θ_cj^xⱼ, with θ_cj = (N_cj + alpha) / Σⱼ (N_cj + alpha).

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1
        Additive smoothing; 0 is maximum likelihood.
    force_alpha : bool, default=True
        If False, an alpha below 1e-10 is raised to that, with a warning.
    fit_prior : bool, default=True
        If False, the prior is uniform.
    class_prior : array-like of shape (n_classes,), optional
        P(c), in place of the classes' frequencies.
    prior_alpha : float, default=0
        Smooths the prior: P(c) = (N_c + prior_alpha) / (N + K·prior_alpha).

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
        N_cj and log θ_cj.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had names.

    Examples
    --------
    >>> from trivium import MultinomialNB
    >>> MultinomialNB(alpha=0).fit([[2, 0], [1, 1]], [0, 1]).predict_proba([[1, 0]]).round(3)
    array([[0.667, 0.333]])
    """

    _rules: ClassVar[dict[str, Rule]] = SMOOTHING_RULES

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        prior_alpha: float = 0.0,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha

    def _likelihoods(self, counts: Counts) -> Sequence[Likelihood]:
        self.feature_count_ = counts.statistics[0].events
        likelihood = MultinomialLikelihood(Shares(self.feature_count_, self._alphas()))
        self.feature_log_prob_ = likelihood.weights
        return (likelihood,)
