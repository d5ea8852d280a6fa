"""The categorical likelihood, and the estimator that uses it alone."""

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar

import narwhals as nw
import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.masks import unmasked
from trivium._inputs.parameters import ARRAY_LIKE, NONE, Rule, integer
from trivium._inputs.state import SavedState
from trivium._runtime.compile import frozen
from trivium.bayes.base import NaiveBayes
from trivium.bayes.categories import Categories, code_windows, count_categories, lay_windows
from trivium.bayes.category_kernels import LARGEST_CODE, score_cells
from trivium.bayes.columns import Value, check_table, exact_numbers, split_columns
from trivium.bayes.counts import Counts, Rows
from trivium.bayes.posterior import Adder, Input, Likelihood, by_feature, skipped_term
from trivium.bayes.posterior_kernels import widest_span
from trivium.bayes.smoothing import SMOOTHING_RULES, Shares, check_alpha, side_by_side
from trivium.bayes.tally import Tallies
from trivium.trace.bayes import BayesTerm

_SKIP = 0  # the table's line of zeros


class CategoricalLikelihood(Likelihood):
    """A table with a line for each category of each column.

    A column that has more categories than were seen gives an unseen value the probability of one of the others.
    """

    def __init__(self, tallies: Tallies, alphas: Doubles, least_categories: Sequence[int]) -> None:
        self._tallies, self._alphas = tallies.columns, alphas
        seen = np.array([len(tally.values) for tally in tallies.columns])
        self.sizes = np.maximum(seen, least_categories, dtype=np.int64)
        self.counts = [
            tally.counts if size == len(tally.values) else np.pad(tally.counts, [(0, 0), (0, size - len(tally.values))])
            for tally, size in zip(tallies.columns, self.sizes.tolist(), strict=True)
        ]
        ends = self.sizes.cumsum()
        self._all_logs = side_by_side(np.concatenate(self.counts, axis=1), self.sizes, alphas).logs()
        self.logs = [self._all_logs[:, start:end] for start, end in itertools.pairwise([0, *ends.tolist()])]
        self._starts = _SKIP + 1 + ends - self.sizes
        self._unseen = np.where(self.sizes > seen, self._starts + seen, _SKIP).astype(np.int32)

    @cached_property
    def _table(self) -> Doubles:
        return by_feature(np.hstack([np.zeros((len(self._all_logs), 1)), self._all_logs]))

    @cached_property
    def _line_of(self) -> list[dict[Any, int]]:
        pairs = zip(self._tallies, self._starts.tolist(), strict=True)
        return [{None: _SKIP} | tally.positions(start) for tally, start in pairs]

    def _lines(self, values: Sequence[Any]) -> np.ndarray:
        """The table's line for each of each column's values, end to end."""
        columns = zip(values, self._line_of, self._unseen.tolist(), strict=True)
        return np.array([line_of.get(value, unseen) for own, line_of, unseen in columns for value in own], np.int32)

    @cached_property
    def _for_numbers(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Windows and lines that let an array be scored as it is, if the categories are whole and close together."""
        values: list[Any] = [tally.values for tally in self._tallies]
        every = list(itertools.chain.from_iterable(values))
        if not set(map(type, every)) <= {int, bool} or max(map(abs, every), default=0) > LARGEST_CODE:
            return None
        ranges = [range(own[0], own[-1] + 1) if own else range(0) for own in values]
        if sum(map(len, ranges)) > 4096 + 4 * len(self._table):
            return None
        return lay_windows([each.start for each in ranges], list(map(len, ranges))), self._lines(ranges)

    def adder(self, X: Categories) -> Adder:
        if X.values is None and self._for_numbers:
            windows, lines = self._for_numbers
        else:
            X = X.coded()
            assert X.values is not None
            windows, lines = code_windows(X.values), self._lines(X.values)
        arrays = frozen(windows), frozen(lines), frozen(self._unseen), frozen(self._table)

        def add(start: int, stop: int, scores: Doubles) -> None:
            if not score_cells(X.block(start, stop), *arrays, widest_span(scores.shape[1]), scores):
                X.coded()  # names the infinity

        return add

    def terms(self, row: Categories) -> Iterator[tuple[int, BayesTerm]]:
        cells, values = row.coded()
        assert values is not None
        found = [own[code] for own, code in zip(values, cells[0], strict=True)]
        for column, line in enumerate(self._lines([[value] for value in found]).tolist()):
            logs, at = self.logs[column], line - self._starts[column]
            if line == _SKIP:
                yield column, skipped_term("categorical", "missing" if found[column] is None else "unseen", len(logs))
            else:
                frequencies = Shares(self.counts[column], self._alphas[column]).frequencies(at)
                yield column, BayesTerm("categorical", "", None, tuple(logs[:, at].tolist()), frequencies)


class CategoricalNB(NaiveBayes):
    """Naive Bayes for categories: P(xⱼ = a | c) = (N_{c,a} + alpha) / (N_c + Sⱼ·alpha).

    The categories of feature j are the Sⱼ values seen in training: text, any numbers, or the categoricals of a data
    frame. A gap or an unseen value is left out of the product.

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
    min_categories : int or array-like of shape (n_features,), optional
        The least Sⱼ. Where it exceeds the number seen, an unseen value counts as a category with N_{c,a} = 0.
    prior_alpha : float, default=0
        Smooths the prior: P(c) = (N_c + prior_alpha) / (N + K·prior_alpha).

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    categories_ : list of ndarray
        The values seen in each feature, sorted.
    n_categories_ : ndarray of shape (n_features,)
    category_count_, feature_log_prob_ : list of ndarray of shape (n_classes, n_categories_[j])
        The columns follow `categories_[j]`; those that `min_categories` adds come last.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had names.

    Examples
    --------
    >>> from trivium import CategoricalNB
    >>> X = [["red", "S"], ["red", "M"], ["blue", "M"], ["blue", "L"]]
    >>> CategoricalNB().fit(X, ["no", "no", "yes", "yes"]).predict_proba([["red", "XL"]])
    array([[0.75, 0.25]])
    """

    _rules: ClassVar[dict[str, Rule]] = {**SMOOTHING_RULES, "min_categories": NONE | integer(1) | ARRAY_LIKE}

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
        prior_alpha: float = 0.0,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.min_categories = min_categories
        self.prior_alpha = prior_alpha

    def _read(self, X: Any, *, reset: bool = False) -> Sequence[Input]:
        table = check_table(self, X, reset=reset, accept_sparse=True)
        if isinstance(table, nw.DataFrame):
            if (array := exact_numbers(table)) is not None:
                return (Categories(array),)
        elif table.dtype.kind in "biuf":
            return (Categories(table),)
        return (Categories.of_columns([column.encoded() for column in split_columns(table)]),)

    def _tally(self, inputs: Sequence[Input], rows: Rows) -> tuple[Tallies]:
        return (count_categories(inputs[0], rows),)

    def _likelihoods(self, counts: Counts) -> Sequence[Likelihood]:
        (tallies,) = counts.statistics
        alphas = check_alpha(self.alpha, self.n_features_in_, force=self.force_alpha)
        likelihood = CategoricalLikelihood(tallies, alphas, self._least_categories())
        self.categories_ = [_as_array(tally.values) for tally in tallies.columns]
        self.n_categories_ = likelihood.sizes
        self.category_count_ = likelihood.counts
        self.feature_log_prob_ = likelihood.logs
        return (likelihood,)

    def _least_categories(self) -> list[int]:
        least = np.asarray(0 if self.min_categories is None else unmasked(self.min_categories))
        if least.dtype.kind not in "iu":
            raise ValueError(f"'min_categories' should have integral type. Got {least.dtype} instead.")
        if least.ndim and least.shape != (self.n_features_in_,):
            raise ValueError(
                f"'min_categories' should have shape ({self.n_features_in_},) when an array-like is provided. "
                f"Got {least.shape} instead."
            )
        return np.full(self.n_features_in_, least).tolist()

    def _saved_statistics(self, states: list[SavedState], n_classes: int) -> tuple[Tallies]:
        return (Tallies.restore(states[0], n_classes, self.n_features_in_),)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = True
        tags.classifier_tags.poor_score = True
        return tags


def _as_array(values: list[Value]) -> np.ndarray:
    return np.array(values, object if values and isinstance(values[-1], str) else None)
