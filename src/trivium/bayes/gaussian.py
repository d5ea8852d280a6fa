"""The Gaussian likelihood, and the estimator that uses it alone."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from trivium._inputs.arrays import Doubles, require_finite
from trivium._inputs.features import check_features
from trivium._inputs.layout import row_block
from trivium._inputs.parameters import ARRAY_LIKE, NONE, Rule, real
from trivium._inputs.state import SavedState
from trivium._runtime.compile import frozen
from trivium.bayes.base import NaiveBayes
from trivium.bayes.counts import Counts, Rows
from trivium.bayes.gaussian_kernels import score_dense, score_gaps, score_sparse
from trivium.bayes.moments import Moments, count_moments
from trivium.bayes.posterior import Adder, Input, Likelihood, by_feature, dense_row, skipped_term, sparse_rows
from trivium.bayes.posterior_kernels import WIDTH
from trivium.bayes.smoothing import Prior, derive_prior
from trivium.trace.bayes import BayesTerm, SkipReason

_FAR = 100.0  # in units of √2 deviations; a correction for a nearer zero loses at most four digits
_LEAST_DEVIATION = np.finfo(np.float64).tiny  # its reciprocal is finite


class _Densities:
    """log N(x; mean, deviation²) = peak − ((x − mean)·scale)², laid out for the kernels; 0 for unused features."""

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, means: Doubles, deviations: Doubles, used: np.ndarray) -> None:
        deviations = np.maximum(deviations, _LEAST_DEVIATION)
        parts = means, math.sqrt(0.5) / deviations, -np.log(deviations) - 0.5 * math.log(2 * math.pi)
        self.by_class = means, scales, peaks = tuple(np.where(used, part, 0.0) for part in parts)
        self.tables = tuple(
            np.ascontiguousarray(by_feature(part).reshape(len(used), -1, WIDTH).swapaxes(0, 1))
            for part in self.by_class
        )
        self.peak = by_feature(peaks.sum(axis=1, keepdims=True))
        far = (np.abs(means * scales) > _FAR).any(axis=0)
        self.far = np.append(np.flatnonzero(far), len(used))
        self.at_zero = by_feature(self.logs(np.zeros(len(used)))[:, ~far].sum(axis=1, keepdims=True))

    @np.errstate(over="ignore")
    def logs(self, row: Doubles) -> Doubles:
        means, scales, peaks = self.by_class
        return peaks - ((row - means) * scales) ** 2

    def adder(self, X: Input) -> Adder:
        means, scales, peaks = map(frozen, self.tables)

        def set_dense(start: int, stop: int, scores: Doubles) -> None:
            block = row_block(X, start, stop)
            if not (
                score_dense(block, means, scales, frozen(self.peak), scores)
                or score_gaps(block, means, scales, peaks, scores)
            ):
                require_finite(X, allow_nan=True)

        def set_sparse(start: int, stop: int, scores: Doubles) -> None:
            block = sparse_rows(X, start, stop)
            if not score_sparse(*block, means, scales, peaks, frozen(self.far), frozen(self.at_zero), scores):
                require_finite(X, allow_nan=True)

        return set_dense if isinstance(X, np.ndarray) else set_sparse


class GaussianLikelihood(Likelihood):
    """It sets the scores where others add to them, so it must be the first of a model's likelihoods."""

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, moments: Moments, var_smoothing: float | None = None) -> None:
        pooled = moments.pooled()
        if not np.isfinite(pooled.deviations).all():
            raise ValueError("The spread of a feature's values is too large for dtype('float64')")
        seen = moments.weights > 0
        extra = math.sqrt(var_smoothing or 0) * pooled.deviations.max()
        self.means = np.where(seen, moments.means, pooled.means)
        deviations = np.where(seen, moments.deviations, pooled.deviations)
        if extra:
            deviations = np.hypot(deviations, extra)
        elif not deviations.all():
            of_constant = pooled.deviations / np.sqrt(np.where(seen, moments.weights, 1))
            deviations = np.where(deviations > 0, deviations, of_constant)
        self._deviations, self.variances, self.epsilon = deviations, deviations**2, float(extra**2)

        self._varies, self._observed = pooled.deviations > 0, pooled.weights > 0
        self._used = self._observed if extra else self._varies

    @cached_property
    def _telling(self) -> _Densities:
        return _Densities(self.means, self._deviations, self._varies)

    @cached_property
    def _all(self) -> _Densities:
        same = (self._used == self._varies).all()
        return self._telling if same else _Densities(self.means, self._deviations, self._used)

    def adder(self, X: Input) -> Adder:
        return self._telling.adder(X)

    def joint_adder(self, X: Input) -> Adder:
        return self._all.adder(X)

    def logs(self, values: Doubles) -> Doubles:
        """Each class's log-densities: at a value for each feature, or at many values of a single feature."""
        return self._all.logs(values)

    def terms(self, row: Input) -> Iterator[tuple[int, BayesTerm]]:
        values = dense_row(row)
        columns = (part.T.tolist() for part in (self.logs(values), self.means, self.variances))
        for feature, (value, logs, means, variances) in enumerate(zip(values.tolist(), *columns, strict=True)):
            if self._used[feature] and not math.isnan(value):
                term = BayesTerm("gaussian", "", None, tuple(logs), means=tuple(means), variances=tuple(variances))
            else:
                unused: SkipReason = "constant" if self._observed[feature] else "unobserved"
                term = skipped_term("gaussian", "missing" if math.isnan(value) else unused, len(logs))
            yield feature, term


class GaussianNB(NaiveBayes):
    """Naive Bayes for measurements: P(xⱼ | c) is the normal density with the class's mean and variance.

    By default the features' units never matter. A feature that is constant over all rows drops out, and one that is
    constant within a class gets its overall variance divided by that class's row count.

    Parameters
    ----------
    priors : array-like of shape (n_classes,), optional
        P(c), in place of the classes' frequencies.
    var_smoothing : float, optional
        This share of the largest of the features' variances is added to every variance. Units then matter.
    prior_alpha : float, default=0
        Smooths the prior: P(c) = (N_c + prior_alpha) / (N + K·prior_alpha).

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)
    theta_, var_ : ndarray of shape (n_classes, n_features)
        Means and variances. A class with no value of a feature has those of all rows.
    epsilon_ : float
        What `var_smoothing` added to the variances.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had names.

    Examples
    --------
    >>> from trivium import GaussianNB
    >>> model = GaussianNB().fit([[0, 0], [1, 0], [4, 0], [5, 0]], [0, 0, 1, 1])
    >>> model.predict([[4.5, 1e5], [0.5, float("nan")]])
    array([1, 0])
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "priors": NONE | ARRAY_LIKE,
        "var_smoothing": NONE | real(0),
        "prior_alpha": real(0),
    }

    def __init__(self, *, priors: Any = None, var_smoothing: float | None = None, prior_alpha: float = 0.0) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing
        self.prior_alpha = prior_alpha

    def _read(self, X: Any, *, reset: bool = False) -> Sequence[Input]:
        return (check_features(self, X, reset=reset, accept_sparse=True, in_blocks=True),)

    def _tally(self, inputs: Sequence[Input], rows: Rows) -> tuple[Moments]:
        return (count_moments(inputs[0], rows),)

    def _prior(self, counts: Counts) -> Prior:
        prior = derive_prior(counts.class_totals, self.priors, self.prior_alpha)
        self.class_prior_ = np.array(self.priors, np.float64) if prior.ratios is None else prior.ratios.values()[:, 0]
        if prior.ratios is None and not np.isclose(self.class_prior_.sum(), 1):
            raise ValueError("The sum of the priors should be 1.")
        return prior

    def _likelihoods(self, counts: Counts) -> Sequence[Likelihood]:
        likelihood = GaussianLikelihood(counts.statistics[0], self.var_smoothing)
        self.theta_, self.var_, self.epsilon_ = likelihood.means, likelihood.variances, likelihood.epsilon
        return (likelihood,)

    def _saved_statistics(self, states: list[SavedState], n_classes: int) -> tuple[Moments]:
        return (Moments.restore(states[0], n_classes, self.n_features_in_),)
