"""Counts into probabilities: the one additive smoothing that the prior and every counted likelihood use."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles, Integers
from trivium._inputs.masks import unmasked
from trivium._inputs.parameters import ARRAY_LIKE, BOOLEAN, NONE, real
from trivium.trace.bayes import BayesTerm, Frequency

PRIOR_RULES = {"fit_prior": BOOLEAN, "class_prior": NONE | ARRAY_LIKE, "prior_alpha": real(0)}
SMOOTHING_RULES = {"alpha": real(0) | ARRAY_LIKE, "force_alpha": BOOLEAN, **PRIOR_RULES}

_LEAST_UNFORCED_ALPHA = 1e-10


class Ratios(NamedTuple):
    """(count + alpha) / (total + total_alpha), for a class in each row. All five broadcast to the counts' shape.

    With no smoothing, a class that has no counts would give 0/0. It gets the limit as alpha shrinks: 1/n_outcomes.
    """

    counts: Doubles
    totals: Doubles
    alpha: Any
    total_alpha: Any
    n_outcomes: Any

    def values(self) -> Doubles:
        denominators = self.totals + self.total_alpha
        ratios = self.counts + self.alpha
        if denominators.all():
            return np.divide(ratios, denominators, out=ratios)
        return np.divide(ratios, denominators, out=np.ones_like(ratios) / self.n_outcomes, where=denominators > 0)

    @np.errstate(divide="ignore")
    def logs(self) -> Doubles:
        return np.log(self.values())

    def frequencies(self) -> tuple[Frequency, ...]:
        """Of a single column."""
        found = (Frequency(*numbers) for numbers in np.hstack(np.broadcast_arrays(*self[:4])).tolist())
        return tuple(each if each.denominator else Frequency(0.0, 0.0, 1.0, float(self.n_outcomes)) for each in found)


class Shares:
    """Each row of counts as a distribution over its columns. `alpha` is a number, or one for each column."""

    def __init__(self, counts: Doubles, alpha: Any) -> None:
        self.counts, self._alpha = counts, alpha
        with np.errstate(over="ignore"):
            self._totals = counts.sum(axis=1, keepdims=True)
            self._total_alpha = alpha.sum() if np.ndim(alpha) else alpha * counts.shape[1]
            _require_finite(self._totals + self._total_alpha)

    def ratios(self, columns: slice = slice(None)) -> Ratios:
        alpha = self._alpha[columns] if np.ndim(self._alpha) else self._alpha
        return Ratios(self.counts[:, columns], self._totals, alpha, self._total_alpha, self.counts.shape[1])

    def frequencies(self, column: int) -> tuple[Frequency, ...]:
        return self.ratios(slice(column, column + 1)).frequencies()


@np.errstate(over="ignore")
def side_by_side(counts: Doubles, sizes: Integers, alphas: Doubles) -> Ratios:
    """The ratios of many `Shares` at once: their counts stand side by side, in runs of `sizes` columns."""
    sizes, alphas = sizes[sizes > 0], alphas[sizes > 0]
    totals = np.add.reduceat(counts, sizes.cumsum() - sizes, axis=1)
    _require_finite(totals + alphas * sizes)
    alphas, n_outcomes = alphas.repeat(sizes), sizes.repeat(sizes)
    return Ratios(counts, totals.repeat(sizes, axis=1), alphas, alphas * n_outcomes, n_outcomes)


def _require_finite(denominators: Doubles) -> None:
    if not np.isfinite(denominators).all():
        raise ValueError("The weighted counts and alpha add up to a value too large for dtype('float64')")


def check_alpha(alpha: Any, n_features: int, *, force: bool = True) -> Doubles:
    """One alpha for each feature."""
    alphas = np.array(unmasked(alpha), np.float64)
    if alphas.ndim and alphas.shape != (n_features,):
        raise ValueError(
            "When alpha is an array, it should contains `n_features`. "
            f"Got {' × '.join(map(str, alphas.shape))} elements instead of {n_features}."
        )
    if not (np.isfinite(alphas) & (alphas >= 0)).all():
        raise ValueError("All values in alpha must be greater than 0. They may also be 0, and must be finite.")
    if not force and alphas.min() < _LEAST_UNFORCED_ALPHA:
        warnings.warn(
            f"alpha too small will result in numeric errors, setting alpha = {_LEAST_UNFORCED_ALPHA:.1e}. "
            "Use `force_alpha=True` to keep alpha unchanged.",
            stacklevel=2,
        )
        alphas = np.maximum(alphas, _LEAST_UNFORCED_ALPHA)
    return np.broadcast_to(alphas, n_features)


class Prior(NamedTuple):
    """log P(c) for each class; and the ratios behind it, with a class in each row, if it was counted."""

    logs: Doubles
    ratios: Ratios | None = None

    def term(self) -> BayesTerm:
        frequencies = None if self.ratios is None else self.ratios.frequencies()
        return BayesTerm("prior", "", None, tuple(self.logs.tolist()), frequencies)


def derive_prior(class_totals: Doubles, given: Any, alpha: float, *, fit: bool = True) -> Prior:
    """P(c): as given; else (N_c + alpha) / (N + K·alpha); or 1/K if it is not to be fitted."""
    n_classes = len(class_totals)
    if given is None:
        ratios = (Shares(class_totals[None], float(alpha)) if fit else Shares(np.ones((1, n_classes)), 0.0)).ratios()
        return Prior(ratios.logs()[0], ratios._replace(counts=ratios.counts.T))
    if alpha:
        raise ValueError("prior_alpha smooths the prior that is counted, so it cannot be used with a given prior.")
    prior = np.asarray(unmasked(given), np.float64)
    if prior.shape != (n_classes,):
        raise ValueError("Number of priors must match number of classes.")
    if not ((np.isfinite(prior) & (prior >= 0)).all() and prior.any()):
        raise ValueError(f"Priors must be non-negative. They must also be finite, and not all zero; got {prior}.")
    with np.errstate(divide="ignore"):
        return Prior(np.log(prior))
