"""Naive Bayes with a likelihood for each column."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.parameters import (
    ARRAY_LIKE,
    MAPPING,
    NONE,
    RANDOM_STATE,
    Rule,
    check_parameters,
    instance_of,
    real,
)
from trivium._inputs.state import SavedState
from trivium.bayes.base import NaiveBayes
from trivium.bayes.bernoulli import BernoulliLikelihood, count_presences, presences
from trivium.bayes.bins import BinnedLikelihood, bin_numbers
from trivium.bayes.categorical import CategoricalLikelihood
from trivium.bayes.categories import Categories, count_categories
from trivium.bayes.columns import Column, check_table, number_matrix, split_columns
from trivium.bayes.counts import Counts, Layout, Rows, Statistic
from trivium.bayes.events import Sums
from trivium.bayes.gaussian import GaussianLikelihood
from trivium.bayes.moments import Moments, count_moments
from trivium.bayes.plan import CHOICE, KINDS, Plan, as_choice, choose_plan, kind_of
from trivium.bayes.posterior import Input, Likelihood
from trivium.bayes.smoothing import PRIOR_RULES, check_alpha
from trivium.bayes.tally import Tallies, Tally
from trivium.bayes.words import Bags, WordLikelihood, count_words


class _Group(NamedTuple):
    """The columns that one likelihood serves: all those of a kind, or one of text."""

    kind: str
    positions: list[int]
    choices: list[Any]

    def read(self, table: Sequence[Column]) -> Input:
        columns = [table[position] for position in self.positions]
        match self.kind:
            case "text":
                return Bags.of_texts(columns[0].encoded())
            case "categorical":
                return Categories.of_columns([column.encoded() for column in columns])
            case "binned":
                return Categories.of_columns(
                    list(map(bin_numbers, map(Column.numbers, columns), self.choices, strict=True))
                )
        matrix = number_matrix(columns)
        return matrix if self.kind == "gaussian" else presences(matrix, 0.0, "MixedNB")

    def tally(self, X: Input, rows: Rows) -> Statistic:
        counters: dict[str, Any] = {"gaussian": count_moments, "bernoulli": count_presences, "text": count_words}
        return counters.get(self.kind, count_categories)(X, rows)

    def likelihood(self, statistic: Any, class_totals: Doubles, alphas: Doubles) -> Likelihood:
        match self.kind:
            case "gaussian":
                return GaussianLikelihood(statistic)
            case "binned":
                return BinnedLikelihood(statistic, alphas, self.choices)
            case "categorical":
                return CategoricalLikelihood(statistic, alphas, [0] * len(alphas))
            case "bernoulli":
                return BernoulliLikelihood(statistic, class_totals, alphas)
        return WordLikelihood(statistic, alphas.item())

    def restore(self, state: SavedState, n_classes: int) -> Statistic:
        if self.kind == "text":
            return Tally.restore(state, n_classes)
        statistics: dict[str, Any] = {"gaussian": Moments, "bernoulli": Sums}
        return statistics.get(self.kind, Tallies).restore(state, n_classes, len(self.positions))


def _groups(plan: Plan) -> list[_Group]:
    """In the order of KINDS, which has the Gaussians first, as they must be."""
    choices, groups = list(plan.values()), []
    for kind in KINDS:
        found = [position for position, choice in enumerate(choices) if kind_of(choice) == kind]
        for positions in [[position] for position in found] if kind == "text" else [found] if found else []:
            groups.append(_Group(kind, positions, [choices[position] for position in positions]))
    return groups


class MixedNB(NaiveBayes):
    """Naive Bayes for a table as it is: P(c | x) ∝ P(c) Π P(xⱼ | c), with a likelihood that suits each column.

    Numbers and dates get a Gaussian or supervised bins, whichever tells the classes apart better in the training
    rows. Booleans are Bernoulli, free text is counts of words, and other text and categoricals are categories.
    A gap, or a category or word that training did not see, is left out of the product.

    X is a pandas, Polars or Arrow table, an array of any dtype, or a list of rows.

    Parameters
    ----------
    kinds : dict, optional
        Overrides the choice for some columns, by label or position. A kind is "gaussian", "binned", "categorical",
        "bernoulli" (present if above 0), "text", or a list of ascending cuts for bins.
    alpha : float or array-like of shape (n_features,), default=1
        Additive smoothing for every likelihood but the Gaussian; 0 is maximum likelihood.
    fit_prior : bool, default=True
        If False, the prior is uniform.
    class_prior : array-like of shape (n_classes,), optional
        P(c), in place of the classes' frequencies.
    prior_alpha : float, default=0
        Smooths the prior: P(c) = (N_c + prior_alpha) / (N + K·prior_alpha).
    random_state : int, RandomState or None, default=0
        Seeds the sample of 50,000 rows from which the choices are made, when there are more.

    Attributes
    ----------
    plan_ : dict
        Each column's kind or, if it is binned, its cuts. Given as `kinds`, it leaves nothing to choose, so any
        batches give one model. Otherwise `partial_fit` chooses from its first batch.
    kinds_ : dict
        Each column's kind, by name alone.
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had names.

    Examples
    --------
    >>> import polars as pl
    >>> from trivium import MixedNB
    >>> X = pl.DataFrame({"mass": [3.1, 3.4, 5.0, None], "island": ["Dream", "Dream", "Biscoe", "Biscoe"]})
    >>> model = MixedNB().fit(X, ["Adelie", "Adelie", "Gentoo", "Gentoo"])
    >>> model.kinds_
    {'mass': 'gaussian', 'island': 'categorical'}
    >>> model.explain({"mass": 3.3, "island": "Torgersen"}).prediction
    'Adelie'
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "kinds": NONE | MAPPING,
        "alpha": real(0) | ARRAY_LIKE,
        **PRIOR_RULES,
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        *,
        kinds: dict[Any, Any] | None = None,
        alpha: Any = 1.0,
        fit_prior: bool = True,
        class_prior: Any = None,
        prior_alpha: float = 0.0,
        random_state: Any = 0,
    ) -> None:
        self.kinds = kinds
        self.alpha = alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.prior_alpha = prior_alpha
        self.random_state = random_state

    def choose_plan(self, X: Any, y: Any, sample_weight: Any = None) -> Plan:
        """The `plan_` that `fit` would choose from these rows. Nothing is fitted.

        Before training in batches, call it on a sample of all the rows, and give the result as `kinds`.
        """
        check_parameters(self)
        table = check_table(copy.copy(self), X, reset=True)
        rows, _ = self._rows(y, sample_weight, None, table.shape[0])
        return choose_plan(split_columns(table), rows, self.kinds or {}, self.random_state)

    def _read(self, X: Any, *, reset: bool = False) -> Sequence[Input]:
        columns = split_columns(check_table(self, X, reset=reset))
        return [group.read(columns) for group in self._groups]

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any, classes: np.ndarray | None, reset: bool
    ) -> tuple[Sequence[Input], Rows, np.ndarray]:
        table = check_table(self, X, reset=reset)
        rows, classes = self._rows(y, sample_weight, classes, table.shape[0])
        columns = split_columns(table)
        if reset:
            self._follow(choose_plan(columns, rows, self.kinds or {}, self.random_state))
        return [group.read(columns) for group in self._groups], rows, classes

    def _follow(self, plan: Plan) -> None:
        self.plan_, self._groups = dict(plan), _groups(plan)
        self.kinds_ = {key: kind_of(choice) for key, choice in plan.items()}

    def _layout(self) -> Layout:
        return super()._layout()._replace(plan=self.plan_)

    def _tally(self, inputs: Sequence[Input], rows: Rows) -> tuple[Statistic, ...]:
        return tuple(group.tally(X, rows) for group, X in zip(self._groups, inputs, strict=True))

    def _likelihoods(self, counts: Counts) -> Sequence[Likelihood]:
        self._follow(counts.layout.plan)
        alphas = check_alpha(self.alpha, self.n_features_in_)
        pairs = zip(self._groups, counts.statistics, strict=True)
        return [group.likelihood(statistic, counts.class_totals, alphas[group.positions]) for group, statistic in pairs]

    def _column_groups(self) -> Sequence[Sequence[int]]:
        return [group.positions for group in self._groups]

    def _state(self) -> dict[str, Any]:
        plan = [
            {
                "column": int(key) if isinstance(key, int | np.integer) else str(key),
                "choice": choice if isinstance(choice, str) else list(choice),
            }
            for key, choice in self.plan_.items()
        ]
        return super()._state() | {"plan": plan}

    def _restore(self, state: SavedState) -> None:
        plan = {
            entry.value("column", instance_of(str | int, "a column")): as_choice(entry.value("choice", CHOICE))
            for entry in state.groups("plan")
        }
        state.require(len(plan) == self.n_features_in_, "plan", "does not match the columns")
        self._follow(plan)
        super()._restore(state)

    def _saved_statistics(self, states: list[SavedState], n_classes: int) -> tuple[Statistic, ...]:
        return tuple(group.restore(state, n_classes) for group, state in zip(self._groups, states, strict=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        return tags
