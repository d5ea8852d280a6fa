"""The perceptron in its primal form."""

from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from trivium._inputs.arrays import Doubles, require_finite
from trivium._inputs.features import check_features
from trivium._inputs.labels import check_target, declared_classes, encode_declared, encode_labels
from trivium._inputs.parameters import BOOLEAN, MAPPING, NONE, Rule, fitting, integer, one_of, real
from trivium._inputs.state import SavedState
from trivium._inputs.weights import check_sample_weight
from trivium.perceptron.base import SHARED_RULES, BasePerceptron, require_two_classes
from trivium.perceptron.epochs import Orders, Outcome, Patience, floor_epochs, run_epochs, warn_if_cut_short
from trivium.perceptron.learners import BatchLearner, PrimalLearner, StochasticLearner
from trivium.perceptron.planes import Block, Planes, UpdateRule
from trivium.perceptron.preparation import classes_with_weight, hold_out, starting_planes, update_rule, validation_error
from trivium.perceptron.tracing import traced_rows
from trivium.trace.perceptron import PerceptronTrace

_LEAST_BATCH_STEPS = 100  # before a lack of progress may end a batch fit, which moves once an epoch


class Perceptron(BasePerceptron):
    """The perceptron: f(x) = sign(w·x + b), with w += ηyx and b += ηy at each row where y(w·x + b) ≤ 0.

    More than two classes get a plane each, against the rest, all learned in one pass over the rows.

    Parameters
    ----------
    penalty : {None, "l2", "l1", "elasticnet"}, default=None
    alpha : float, default=0.0001
        The penalty's strength.
    l1_ratio : float, default=0.15
        The share of L1 in "elasticnet".
    fit_intercept : bool, default=True
    max_iter : int, default=1000
        The most epochs. Without a penalty, an epoch with no mistake ends the fit sooner.
    tol : float or None, default=1e-3
        After about 200,000 row visits, stop once the mean loss has not fallen by this much for
        `n_iter_no_change` epochs. None also silences the warning at `max_iter`.
    shuffle : bool, default=True
        Visit the rows in a new order each epoch.
    verbose : int, default=0
        Print the progress.
    eta0 : float, default=1.0
        The learning rate η.
    n_jobs : int or None, default=None
        Threads; None is every core. The result does not depend on it.
    random_state : int, RandomState or None, default=0
    early_stopping : bool, default=False
        Hold out `validation_fraction` of the rows, and apply `tol` to the accuracy on those from the first epoch.
    validation_fraction : float, default=0.1
    n_iter_no_change : int, default=5
    class_weight : dict, "balanced" or None, default=None
    warm_start : bool, default=False
        Start `fit` from `coef_` and `intercept_`.
    keep : {"auto", "last", "average", "best"}, default="auto"
        The final weights, their mean over all visits, or the pocket: those with the fewest training errors.
        "auto" is the final weights of a plane that converged, and otherwise the mean.
    threshold : float or None, default=None
        The 0/1 form: the output is 1 if w·x + b > threshold, and a wrong output updates the weights.
    update : {"stochastic", "batch"}, default="stochastic"
        A step for each misclassified row, or one an epoch for the sum over them all.
    exact : bool or "auto", default="auto"
        Work a small table of short decimals in whole numbers, so that rounding settles no tie. "auto" does so in
        the threshold and batch forms, and otherwise rounds as scikit-learn does.
    trace : bool, default=False
        Keep the steps in `trace_`.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray
        After `fit`, only the labels that have a row of weight above zero.
    converged_ : bool
        Whether the last epoch of every plane had no mistake.
    stop_reason_ : {"converged", "no_progress", "validation", "max_iter", "partial_fit"}
        With several planes, the last in this list that applies to any.
    n_iter_, n_updates_ : int
        The epochs of the slowest plane, and the updates of all planes together.
    t_ : float
        One more than the rows visited.
    exact_ : bool
        Whether the work was done in whole numbers.
    trace_ : PerceptronTrace

    Examples
    --------
    >>> model = Perceptron(shuffle=False).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.coef_, model.intercept_, model.n_updates_
    (array([[1., 1.]]), array([-3.]), 7)
    """

    _rules: ClassVar[dict[str, Rule]] = SHARED_RULES | {
        "penalty": NONE | one_of("l2", "l1", "elasticnet"),
        "alpha": real(0),
        "l1_ratio": real(0, 1, "[]"),
        "fit_intercept": BOOLEAN,
        "verbose": BOOLEAN | integer(0),
        "early_stopping": BOOLEAN,
        "validation_fraction": real(0, 1, "()"),
        "class_weight": NONE | MAPPING | one_of("balanced"),
        "warm_start": BOOLEAN,
        "threshold": NONE | real(ends="()"),
        "update": one_of("stochastic", "batch"),
        "exact": BOOLEAN | one_of("auto"),
    }

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 0.0001,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        keep: str = "auto",
        threshold: float | None = None,
        update: str = "stochastic",
        exact: bool | str = "auto",
        trace: bool = False,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.eta0 = eta0
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.keep = keep
        self.threshold = threshold
        self.update = update
        self.exact = exact
        self.trace = trace

    @fitting
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        order: ArrayLike | None = None,
    ) -> Self:
        """Learn from dense or sparse rows, starting at `coef_init` and `intercept_init`, or at zero.

        `order`, with `shuffle=False`, lists the row numbers that each epoch visits. Rows may repeat.
        """
        rows = check_features(self, X, reset=True, accept_sparse=True)
        classes, codes = encode_labels(check_target(self, y, rows.shape[0]))
        weights = check_sample_weight(sample_weight, len(codes))
        if weights is not None:
            classes, new_codes = classes_with_weight(classes, np.bincount(codes[weights > 0], minlength=len(classes)))
            codes = new_codes[codes]
        require_two_classes(classes)
        coef_init, intercept_init = self._warm_weights(classes, coef_init, intercept_init)
        if order is not None and self.update == "batch":
            raise ValueError("update='batch' takes all rows at once, so it has no order.")
        self.classes_ = classes

        block = Block(rows, codes, weights)
        rule, held_out = update_rule(self, block), None
        if self.early_stopping:
            block, held_out = hold_out(block, self.validation_fraction, self.random_state)
        orders = self._orders(len(codes), order, block.weights)
        start = starting_planes(rows, rule, coef_init, intercept_init)
        learner = self._learner(start, rule, block)
        patience = self._patience(learner, len(orders.rows), held_out)
        outcome = run_epochs(
            learner, orders, self.max_iter, patience, penalised=rule.penalised, verbose=bool(self.verbose)
        )
        self._finish(start, learner, outcome, block, orders)
        if self.tol is not None:
            warn_if_cut_short(outcome, self.max_iter)
        return self

    @fitting
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Run one epoch over these rows. The first call must list all the `classes`.

        One batch cannot show convergence, so `keep="auto"` gives the mean over all calls. Without shuffling, any
        split of the rows into calls gives the model of `fit` with `max_iter=1` and `keep="average"`.
        """
        for name, refused in [("early_stopping", True), ("class_weight", "balanced"), ("keep", "best")]:
            if getattr(self, name) == refused:
                raise ValueError(
                    f"{name}={refused!r} needs all the rows at once, so it is not supported for partial_fit."
                )
        first_call = not self.__sklearn_is_fitted__()
        rows = check_features(self, X, reset=first_call, accept_sparse=True)
        self.classes_ = declared_classes(self, classes)
        require_two_classes(self.classes_)
        codes = encode_declared(check_target(self, y, rows.shape[0]), self.classes_)

        block = Block(rows, codes, check_sample_weight(sample_weight, len(codes)))
        orders = self._orders(len(codes), None, block.weights)
        rule = update_rule(self, block)
        start = starting_planes(rows, rule) if first_call else self._resumed(rows, rule)
        learner = self._learner(start, rule, block)
        numbers = start.tallies["number"]
        learner.learn(orders.of(int(start.tallies["visits"].max()), 1), numbers)
        if self.verbose:
            print(f"-- {learner.tallies['n_updates'].sum()} updates so far")
        outcome = Outcome([1] * len(numbers), ["partial_fit"] * len(numbers), np.zeros(len(numbers), bool))
        self._finish(start, learner, outcome, block, orders)
        return self

    @cached_property
    def coef_(self) -> Any:
        """The weights. After `partial_fit` they are worked out when first read: a batch may touch few of them."""
        if not self.__sklearn_is_fitted__():
            raise AttributeError(f"This {type(self).__name__} has no coef_, since it is not fitted yet.")
        return self._planes.kept(self._averaged)[0]

    def signed_distance(self, X: ArrayLike) -> Doubles:
        """Each row's distance to each plane, positive on the side of its class: `decision_function` over ‖w‖."""
        scores = self.decision_function(X)
        lengths = np.hypot.reduce(self._plane_weights().astype(np.float64), axis=1, initial=0)
        if not lengths.all():
            raise ValueError("The weights are all zero, so there is no plane to measure a distance to.")
        return scores / lengths

    def sparsify(self) -> Self:
        """Hold `coef_` as a sparse array, which is smaller to keep if most weights are zero."""
        check_is_fitted(self)
        self.coef_ = sparse.csr_array(self.coef_)
        return self

    def densify(self) -> Self:
        """Hold `coef_` as a NumPy array again."""
        check_is_fitted(self)
        self.coef_ = self._plane_weights()
        return self

    def _warm_weights(self, classes: np.ndarray, coef: Any, intercept: Any) -> tuple[Any, Any]:
        """Where a fit starts: at what is given, or else under `warm_start` at the fitted weights."""
        if not (self.warm_start and hasattr(self, "coef_")):
            return coef, intercept
        if not np.array_equal(classes, self.classes_):
            raise ValueError(f"warm_start needs the classes {self.classes_.tolist()}, but got {classes.tolist()}")
        return self._plane_weights() if coef is None else coef, self.intercept_ if intercept is None else intercept

    def _wants_exact(self, rule: UpdateRule) -> bool:
        if self.exact == "auto":
            return (self.threshold is not None or self.update == "batch") and not rule.penalised
        if self.exact and rule.penalised:
            raise ValueError("A penalty is not supported with exact=True: the weights would not stay short decimals.")
        return bool(self.exact)

    def _resumed(self, X: Any, rule: UpdateRule) -> Planes:
        """A copy of the running state; or, if the caller has changed the weights since, a fresh start from those."""
        if (
            hasattr(self, "_planes")
            and np.array_equal(self._planes.kept_intercepts(self._averaged), self.intercept_)
            and (
                "coef_" not in vars(self) or np.array_equal(self._planes.kept(self._averaged)[0], self._plane_weights())
            )
        ):
            return self._planes.copy(self.n_jobs)
        return starting_planes(X, rule, self._plane_weights(), self.intercept_)

    def _learner(self, start: Planes, rule: UpdateRule, block: Block) -> PrimalLearner:
        if rule.penalised and self.update == "batch":
            raise ValueError("A penalty is not supported with update='batch'.")
        if block.weights is not None and not block.weights.all():
            require_finite(block.X)  # the kernel sees only the rows that it visits
        kind = BatchLearner if self.update == "batch" else StochasticLearner
        learner = kind(
            start.copy() if self.trace else start,
            rule,
            block,
            exact=self._wants_exact(rule),
            pocket=self.keep == "best",
            n_jobs=self.n_jobs,
        )
        if self.trace:
            learner.start_trace()
        return learner

    def _patience(self, learner: PrimalLearner, n_rows: int, held_out: Block | None) -> Patience | None:
        if self.tol is None:
            return None
        if held_out is not None:
            measure = validation_error(learner, held_out, self.threshold, averaged=self.keep in ("auto", "average"))
            return Patience(measure, self.tol, self.n_iter_no_change, reason="validation")
        floor = max(floor_epochs(n_rows), _LEAST_BATCH_STEPS if self.update == "batch" else 0)
        return Patience(lambda active: learner.objective(active, n_rows), self.tol, self.n_iter_no_change, floor)

    def _finish(self, start: Planes, learner: PrimalLearner, outcome: Outcome, block: Block, orders: Orders) -> None:
        self._planes, self._averaged = learner.result(), self._averaged_planes(outcome.converged)
        if outcome.reasons[0] == "partial_fit":
            self.__dict__.pop("coef_", None)
            self.intercept_ = self._planes.kept_intercepts(self._averaged)
        else:
            self.coef_, self.intercept_ = learner.kept(self._planes, self._averaged, outcome.converged)
        self.t_ = float(self._planes.tallies["visits"].max() + 1)
        self._report(outcome, self._planes.tallies, learner.exact)
        if self.trace:
            self.trace_ = self._trace(start, learner, outcome, block, len(orders.rows))

    def _trace(
        self, start: Planes, learner: PrimalLearner, outcome: Outcome, block: Block, n_visits: int
    ) -> PerceptronTrace:
        form: Any = "batch" if self.update == "batch" else "primal" if self.threshold is None else "threshold"
        runs = []
        for plane, (coef, intercept) in enumerate(zip(*start.latest(), strict=True)):
            n_updates = int(learner.tallies["n_updates"][plane] - start.tallies["n_updates"][plane])
            n_steps = outcome.n_epochs[plane] * n_visits if form == "threshold" else n_updates
            runs.append(self._run(plane, outcome, coef, intercept, learner.steps(plane, n_visits), n_updates, n_steps))
        rows = traced_rows(block.X.shape, [row for run in runs for step in run.steps for row in step.rows])
        trace = self._traced(form, block, rows[block.codes[rows] >= 0], runs)
        return replace(trace, threshold=None if self.threshold is None else float(self.threshold))

    def _state(self) -> dict[str, Any]:
        running = {"planes": self._planes.state(), "averaged": self._averaged.astype(np.int32)}
        return super()._state() | {"coef": np.ascontiguousarray(self._plane_weights())} | running

    def _restore(self, state: SavedState) -> None:
        super()._restore(state)
        self.coef_ = state.floats("coef", (len(self.intercept_), self.n_features_in_))
        self._planes = Planes.restored(state.group("planes"), len(self.classes_), self.n_features_in_)
        self._averaged = state.indices("averaged", self.intercept_.shape, below=2).astype(bool)
        self.t_ = float(self._planes.tallies["visits"].max() + 1)

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in vars(self) or "_planes" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
