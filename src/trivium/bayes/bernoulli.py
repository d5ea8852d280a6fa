"""The Bernoulli likelihood, and the estimator that uses it alone."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from trivium._inputs.arrays import Doubles, aligned_zeros
from trivium._inputs.csr import canonical_csr, is_canonical
from trivium._inputs.parameters import NONE, Rule, real
from trivium._runtime.compile import frozen
from trivium.bayes.counts import Counts, Rows
from trivium.bayes.event_kernels import AS_GIVEN, IF_ABOVE, has_repeats
from trivium.bayes.events import LARGEST, Events, Sums, log_table, split_infinite
from trivium.bayes.multinomial import CountingNB
from trivium.bayes.posterior import Adder, Input, Likelihood, dense_row, skipped_term
from trivium.bayes.smoothing import SMOOTHING_RULES, Ratios
from trivium.trace.bayes import BayesTerm

_ROUNDING = 2.0**-40  # a difference between two sums of weights that is this small a part of them is none


def presences(X: Input, threshold: float | None, owner: str) -> Events:
    # Entries that repeat a cell must be added up before it is judged, but merely unsorted ones need no sorting.
    if not (isinstance(X, np.ndarray) or is_canonical(X)):
        scratch = np.full(X.shape[1], -1, X.indptr.dtype)
        X = canonical_csr(X) if has_repeats(frozen(X.indices), frozen(X.indptr), scratch) else X
    if threshold is None:
        return Events(X, (AS_GIVEN, 0.0, 0.0, 1.0), owner)
    if X.dtype.type is np.float32 and threshold < float(np.finfo(np.float32).max):
        threshold = float(np.float32(threshold))  # so that a cell of 0.1 is not above a threshold of 0.1
    return Events(X, (IF_ABOVE, float(threshold), -LARGEST, LARGEST), owner)


def count_presences(X: Events, rows: Rows) -> Sums:
    present, met_gap = X.sum_by_class(rows)
    return Sums(present, X.gaps().sum_by_class(rows)[0] if met_gap else None)


class _Switches:
    """Σ (on if present else off), as the sum with all off and a change for each one present: sparse rows stay cheap."""

    def __init__(self, on: Doubles, off: Doubles, n_classes: int) -> None:
        self._all_off, self._off, self._n_classes = np.einsum("ij->j", off), off, n_classes
        self._change = frozen(np.subtract(on, off, out=aligned_zeros(on.shape, np.float64)))

    def total(self, X: Events, start: int, stop: int) -> Doubles:
        total = np.empty((stop - start, len(self._all_off)))
        total[:] = self._all_off
        if X.add_product(start, stop, self._change, self._n_classes, total):
            np.negative(total, out=total)
            X.gaps().add_product(start, stop, self._off, self._n_classes, total)
            np.negative(total, out=total)
        return total


class BernoulliLikelihood(Likelihood):
    def __init__(self, sums: Sums, class_totals: Doubles, alphas: Doubles) -> None:
        self._sums, self._class_totals, self._alphas = sums, class_totals[:, None], alphas
        self._on = log_table(partial(self._ratios, True), *sums.events.shape)
        self.logs = self._on[0][:, : len(class_totals)].T

    @cached_property
    def _switches(self) -> tuple[_Switches, _Switches | None]:
        """Of the finite logarithms, and of the infinite ones if there are any."""
        (on, on_finite), (off, off_finite) = self._on, log_table(partial(self._ratios, False), *self.logs.shape)
        if on_finite and off_finite:
            return _Switches(on, off, len(self.logs)), None
        (on, never_on), (off, never_off) = split_infinite(on), split_infinite(off)
        return _Switches(on, off, len(self.logs)), _Switches(never_on, never_off, len(self.logs))

    def _ratios(self, present: bool, features: slice) -> Ratios:
        counts, totals, alphas = self._sums.events[:, features], self._class_totals, self._alphas[features]
        if self._sums.gaps is not None:
            totals = self._less(totals, self._sums.gaps[:, features])
        return Ratios(counts if present else self._less(totals, counts), totals, alphas, 2 * alphas, 2)

    def _less(self, whole: Doubles, part: Doubles) -> Doubles:
        rest = whole - part
        rest[rest <= _ROUNDING * self._class_totals] = 0
        return rest

    def adder(self, X: Events) -> Adder:
        finite, impossible = self._switches

        def add(start: int, stop: int, scores: Doubles) -> None:
            scores += finite.total(X, start, stop)
            if impossible is not None:
                scores[impossible.total(X, start, stop) > _ROUNDING] = -np.inf

        return add

    def terms(self, row: Events) -> Iterator[tuple[int, BayesTerm]]:
        cells = dense_row(row.X)
        for feature, (cell, present) in enumerate(zip(cells.tolist(), row.read(cells)[0].tolist(), strict=True)):
            if math.isnan(cell):
                yield feature, skipped_term("bernoulli", "missing", len(self.logs))
                continue
            ratios = partial(self._ratios, features=slice(feature, feature + 1))
            if present.is_integer():
                own = ratios(bool(present))
                logs, frequencies = own.logs(), own.frequencies()
            else:
                logs, frequencies = (1 - present) * ratios(False).logs() + present * ratios(True).logs(), None
            yield feature, BayesTerm("bernoulli", "", None, tuple(logs[:, 0].tolist()), frequencies)


class BernoulliNB(CountingNB):
    """Naive Bayes for features that are present or absent: P(xⱼ = 1 | c) = (N_cj + alpha) / (N_c + 2·alpha).

    An absent feature is evidence too; a gap is not.

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1
        Additive smoothing; 0 is maximum likelihood.
    force_alpha : bool, default=True
        If False, an alpha below 1e-10 is raised to that, with a warning.
    binarize : float or None, default=0
        A value above it is present. With None, values must lie between 0 and 1, and count as they are.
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
        N_cj and log P(xⱼ = 1 | c).
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had names.

    Examples
    --------
    >>> from trivium import BernoulliNB
    >>> BernoulliNB().fit([[1, 0], [0, 1]], ["a", "b"]).predict_proba([[1, 0]])
    array([[0.8, 0.2]])
    """

    _rules: ClassVar[dict[str, Rule]] = {**SMOOTHING_RULES, "binarize": NONE | real(0)}

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
        prior_alpha: float = 0.0,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.binarize = binarize
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha

    def _events(self, X: Input) -> Events:
        return presences(X, self.binarize, type(self).__name__)

    def _tally(self, inputs: Sequence[Input], rows: Rows) -> tuple[Sums]:
        return (count_presences(inputs[0], rows),)

    def _likelihoods(self, counts: Counts) -> Sequence[Likelihood]:
        (sums,) = counts.statistics
        likelihood = BernoulliLikelihood(sums, counts.class_totals, self._alphas())
        self.feature_count_, self.feature_log_prob_ = sums.events, likelihood.logs
        return (likelihood,)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = False
        return tags
