"""One naive Bayes prediction, term by term."""

from dataclasses import dataclass
from typing import Any, Literal

from trivium.trace.record import Record

type TermKind = Literal["prior", "gaussian", "binned", "categorical", "bernoulli", "count", "complement"]
type SkipReason = Literal["missing", "unseen", "constant", "unobserved"]


@dataclass(frozen=True)
class Frequency:
    """The probability (count + smoothing) / (total + total_smoothing), unreduced.

    The parts are whole numbers unless weights, smoothing or the data were not.
    """

    count: float
    total: float
    smoothing: float
    total_smoothing: float

    @property
    def numerator(self) -> float:
        return self.count + self.smoothing

    @property
    def denominator(self) -> float:
        return self.total + self.total_smoothing


@dataclass(frozen=True)
class BayesTerm:
    """One factor of P(c) Π P(xⱼ | c). Each tuple has an item for every class.

    Attributes
    ----------
    kind : str
        The likelihood that gave the term. "count" is a multinomial feature or a word of a text.
    feature : str
        The column's name; "x0", "x1" and so on for an array; "" for the prior.
    value : object
        The row's cell, as a plain Python value; None for the prior and for a gap. For a word of a text, the word.
    log_factors : tuple of float
        The factor's natural logarithm: -inf for a factor of 0, and 0 for a skipped feature.
    frequencies : tuple of Frequency, or None
        The factor is `frequency ** power`. None where it is no ratio of counts: a Gaussian density,
        a prior that the user gave, normalised complement weights, a skipped feature.
    power : float
        How often a "count" feature occurs in the row, the negative of that for "complement", and otherwise 1.
    means, variances : tuple of float, or None
        The parameters of a Gaussian.
    interval : (float, float), or None
        The bin of a "binned" feature: low < value <= high. The outer ends are infinite.
    skipped : str or None
        Why the feature is left out of the product: the cell is "missing"; its category or word was "unseen" in
        training; the column was "constant" in training, or "unobserved" (all gaps).
    """

    kind: TermKind
    feature: str
    value: Any
    log_factors: tuple[float, ...]
    frequencies: tuple[Frequency, ...] | None = None
    power: float = 1.0
    means: tuple[float, ...] | None = None
    variances: tuple[float, ...] | None = None
    interval: tuple[float, float] | None = None
    skipped: SkipReason | None = None


@dataclass(frozen=True)
class BayesExplanation(Record):
    """What `explain(row)` returns. Each tuple of floats has an item for every class.

    Attributes
    ----------
    classes : tuple
        The labels, as plain Python values.
    prior : BayesTerm
    terms : tuple of BayesTerm
        In the order of the columns. A text has a term for each distinct word; a count of 0 has none.
    joint_log_probabilities : tuple of float
        The model's own log P(c, x), which is the sum of the prior's and the terms' `log_factors`.
    log_evidence : float
        log P(x), the logarithm of the joint probabilities' sum. It is -inf if every class is impossible.
    posteriors : tuple of float
        The model's own P(c | x); the priors if every class is impossible.
    prediction : object
        The predicted label.
    """

    classes: tuple[Any, ...]
    prior: BayesTerm
    terms: tuple[BayesTerm, ...]
    joint_log_probabilities: tuple[float, ...]
    log_evidence: float
    posteriors: tuple[float, ...]
    prediction: Any
