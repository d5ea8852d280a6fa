"""Complement naive Bayes: a class scores by how badly the other classes explain the row."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.parameters import BOOLEAN, Rule
from trivium.bayes.counts import Counts
from trivium.bayes.multinomial import CountingNB, MultinomialLikelihood
from trivium.bayes.posterior import Likelihood
from trivium.bayes.smoothing import SMOOTHING_RULES, Prior, Shares
from trivium.trace.bayes import TermKind


class ComplementLikelihood(MultinomialLikelihood):
    _kind: ClassVar[TermKind] = "complement"
    _sign: ClassVar[int] = -1

    def _weigh(self, logs: Doubles) -> Doubles:
        return np.negative(logs, out=logs)


class NormalisedComplementLikelihood(ComplementLikelihood):
    """Each class's weights sum to 1, so they are no longer logarithms of frequencies."""

    def _weigh(self, logs: Doubles) -> Doubles:
        self._shares = None
        totals = logs.sum(axis=0)
        # As alpha shrinks to 0, the weights that grow without bound share the whole.
        for label in np.flatnonzero(np.isinf(totals)):
            logs[:, label] = np.isinf(logs[:, label])
            totals[label] = logs[:, label].sum()
        return np.divide(logs, np.where(totals == 0, 1, totals), out=logs)


class ComplementNB(CountingNB):
    """Naive Bayes for counts in unbalanced classes: the score of c is −Σ xⱼ log θ_cj, with θ from the other classes.

    The score has no prior unless `class_prior` or `prior_alpha` asks for one.

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1
        Additive smoothing; 0 is maximum likelihood.
    force_alpha : bool, default=True
        If False, an alpha below 1e-10 is raised to that, with a warning.
    fit_prior : bool, default=True
        If False, `class_log_prior_` is uniform.
    class_prior : array-like of shape (n_classes,), optional
        P(c), whose logarithm is added to the score.
    norm : bool, default=False
        Whether to scale each class's weights to sum to 1.
    prior_alpha : float, default=0
        If positive, the logarithm of P(c) = (N_c + prior_alpha) / (N + K·prior_alpha) is added to the score.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)
        Each class's own counts, and its weights.
    feature_all_ : ndarray of shape (n_features,)
        The counts over all classes.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had names.

    Examples
    --------
    >>> from trivium import ComplementNB
    >>> ComplementNB().fit([[2, 1], [1, 2]], ["a", "b"]).predict_proba([[1, 0]])
    array([[0.6, 0.4]])
    """

    _rules: ClassVar[dict[str, Rule]] = {**SMOOTHING_RULES, "norm": BOOLEAN}

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        norm: bool = False,
        prior_alpha: float = 0.0,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.norm = norm
        self.prior_alpha = prior_alpha

    def _prior(self, counts: Counts) -> Prior:
        prior = super()._prior(counts)
        if self.class_prior is not None or self.prior_alpha:
            return prior
        # A class with no rows yet has every row in its complement, and must not win by that.
        return Prior(np.where(prior.logs > -np.inf, 0.0, -np.inf))

    def _likelihoods(self, counts: Counts) -> Sequence[Likelihood]:
        self.feature_count_ = counts.statistics[0].events
        self.feature_all_ = self.feature_count_.sum(axis=0)
        kind = NormalisedComplementLikelihood if self.norm else ComplementLikelihood
        likelihood = kind(Shares(self.feature_all_ - self.feature_count_, self._alphas()))
        self.feature_log_prob_ = likelihood.weights
        return (likelihood,)
