"""The perceptron in its dual form, with kernels."""

from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from trivium._inputs.arrays import Doubles, Floats, Integers, require_finite
from trivium._inputs.features import check_features
from trivium._inputs.labels import check_target, encode_labels
from trivium._inputs.parameters import BOOLEAN, Rule, fitting, integer, one_of, real
from trivium._inputs.state import SavedState
from trivium._runtime.threads import map_blocks
from trivium.perceptron.base import SHARED_RULES, BasePerceptron, require_two_classes
from trivium.perceptron.dual_learners import DualLearner, KernelDualLearner, LinearDualLearner
from trivium.perceptron.epochs import Outcome, Patience, floor_epochs, run_epochs, warn_if_cut_short
from trivium.perceptron.gram import GramCache, KernelFunction, Points
from trivium.perceptron.learners import StochasticLearner
from trivium.perceptron.planes import Block, UpdateRule
from trivium.perceptron.preparation import starting_planes
from trivium.perceptron.scoring import Scorer
from trivium.perceptron.tracing import as_vectors, traced_rows
from trivium.trace.perceptron import PerceptronTrace, Step

_KERNEL_VALUES_AT_ONCE = 1 << 17


class DualPerceptron(BasePerceptron):
    """The dual perceptron: f(x) = sign(Σᵢ αᵢyᵢK(xᵢ, x) + b), with αᵢ += η and b += ηyᵢ when row i is misclassified.

    More than two classes get a plane each, against the rest. With the linear kernel, the same order of rows
    gives `Perceptron`'s plane.

    Parameters
    ----------
    kernel : {"linear", "poly", "rbf", "precomputed"}, default="linear"
        x·z, (γ x·z + coef0)^degree or exp(−γ‖x − z‖²). With "precomputed", X holds each row's kernel values against
        the training rows. Only "linear" takes sparse rows.
    gamma : float, "scale" or "auto", default="scale"
        "scale" is 1 / (n_features × X.var()), and "auto" is 1 / n_features.
    degree : int, default=3
    coef0 : float, default=1.0
    cache_size : float, default=200
        Megabytes for rows of the Gram matrix. It changes the time taken, never the result.
    eta0, max_iter, tol, n_iter_no_change, shuffle, random_state, keep, trace, n_jobs
        As in `Perceptron`.
    exact : bool, default=False
        As in `Perceptron`, for the linear kernel.

    Attributes
    ----------
    alpha_ : ndarray of shape (n_rows,) for two classes, else (n_classes, n_rows)
        η × the updates on each training row; their mean over all visits if the average is kept.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    support_ : ndarray
        The training rows with α > 0 in any plane. Prediction uses no others.
    dual_coef_ : ndarray of shape (len(intercept_), len(support_))
        αᵢyᵢ for those rows.
    support_vectors_ : ndarray
        Those rows, for "poly" and "rbf".
    coef_ : ndarray of shape (len(intercept_), n_features)
        Σᵢ αᵢyᵢxᵢ, for "linear".
    classes_, converged_, stop_reason_, n_iter_, n_updates_, exact_, trace_
        As in `Perceptron`.

    Examples
    --------
    >>> model = DualPerceptron(shuffle=False).fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> model.alpha_, model.intercept_, model.coef_
    (array([2., 0., 5.]), array([-3.]), array([[1., 1.]]))
    >>> xor = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> DualPerceptron(kernel="rbf").fit(xor, [0, 1, 1, 0]).predict(xor)
    array([0, 1, 1, 0])
    """

    _rules: ClassVar[dict[str, Rule]] = SHARED_RULES | {
        "kernel": one_of("linear", "poly", "rbf", "precomputed"),
        "gamma": real(0, ends="()") | one_of("scale", "auto"),
        "degree": integer(1),
        "coef0": real(ends="()"),
        "cache_size": real(0, ends="()"),
        "exact": BOOLEAN,
    }

    def __init__(
        self,
        kernel: str = "linear",
        *,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        cache_size: float = 200,
        eta0: float = 1.0,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 5,
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = 0,
        keep: str = "auto",
        exact: bool = False,
        trace: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.cache_size = cache_size
        self.eta0 = eta0
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.shuffle = shuffle
        self.random_state = random_state
        self.keep = keep
        self.exact = exact
        self.trace = trace
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: ArrayLike, y: ArrayLike, *, order: ArrayLike | None = None) -> Self:
        """Learn α. `order`, with `shuffle=False`, lists the row numbers that each epoch visits. Rows may repeat."""
        rows = check_features(self, X, reset=True, accept_sparse=self.kernel == "linear")
        self.classes_, codes = encode_labels(check_target(self, y, rows.shape[0]))
        require_two_classes(self.classes_)
        for name in ("coef_", "support_vectors_", "_function", "_points"):  # of an earlier fit with another kernel
            self.__dict__.pop(name, None)

        block, orders = Block(rows, codes), self._orders(len(codes), order)
        learner, n_visits = self._learner(block), len(orders.rows)
        patience = None
        if self.tol is not None:
            floor = floor_epochs(n_visits)
            patience = Patience(
                lambda active: learner.mean_loss(active, n_visits), self.tol, self.n_iter_no_change, floor
            )
        outcome = run_epochs(learner, orders, self.max_iter, patience)
        self._finish(learner, outcome, block)
        if self.trace:
            self.trace_ = self._trace(learner, outcome, block, n_visits)
        if self.tol is not None:
            warn_if_cut_short(outcome, self.max_iter)
        return self

    def _learner(self, block: Block) -> DualLearner:
        X, n_classes, pocket = block.X, len(self.classes_), self.keep == "best"
        if self.kernel == "linear":
            rule = UpdateRule(np.ones(n_classes), self.eta0)
            start = starting_planes(X, rule)
            return LinearDualLearner(
                StochasticLearner(start, rule, block, exact=self.exact, pocket=pocket, n_jobs=self.n_jobs)
            )
        if self.exact:
            raise ValueError(f"exact=True needs the linear kernel, but got {self.kernel!r}.")
        require_finite(X)
        if self.kernel != "precomputed":
            self._function = self._kernel_function(self._gamma_for(X))
        elif X.shape[0] != X.shape[1]:
            raise ValueError(f"A precomputed kernel must be a square matrix, but X has shape {X.shape}.")
        gram = GramCache(X, getattr(self, "_function", None), self.cache_size, self.n_jobs)
        return KernelDualLearner(gram, block.codes, n_classes, self.eta0, pocket)

    def _gamma_for(self, X: Floats) -> float:
        if not isinstance(self.gamma, str):
            return self.gamma
        with np.errstate(over="ignore", invalid="ignore"):
            variance = float(X.var(dtype=np.float64)) if self.gamma == "scale" else 1.0
        gamma = 1 / (X.shape[1] * (variance or 1.0))
        if not 0 < gamma < np.inf:
            raise ValueError("Floating-point overflow in gamma='scale'. Scale the features, as StandardScaler does.")
        return gamma

    def _kernel_function(self, gamma: float) -> KernelFunction:
        return KernelFunction(self.kernel, float(gamma), float(self.coef0), int(self.degree))

    def _finish(self, learner: DualLearner, outcome: Outcome, block: Block) -> None:
        averaged = self._averaged_planes(outcome.converged)
        counts = learner.kept_counts(averaged, outcome.converged)
        support = np.flatnonzero(counts.any(axis=0))
        signed = np.where(block.codes[support] == learner.tallies["positive"][:, None], 1, -1) * counts[:, support]
        self._set_support(support, learner.times_eta(signed) + 0.0, len(block.codes))
        exact = False
        if isinstance(learner, LinearDualLearner):
            # The primal's own sums: adding up αᵢyᵢxᵢ again would round differently, and could cross a training row.
            self.coef_, self.intercept_ = learner.primal.kept(learner.primal.result(), averaged, outcome.converged)
            exact = learner.primal.exact
        else:
            self.intercept_ = learner.times_eta(signed.sum(axis=1))
        if hasattr(self, "_function"):
            self.support_vectors_ = block.X[support]
            self._points = Points(self.support_vectors_, self._function)
        self._report(outcome, learner.tallies, exact)

    def _set_support(self, support: Integers, dual_coef: Doubles, n_rows: int) -> None:
        self.support_, self.dual_coef_ = support, np.ascontiguousarray(dual_coef)
        alpha = np.zeros((len(dual_coef), n_rows))
        alpha[:, support] = np.abs(dual_coef)
        self.alpha_ = alpha[0] if len(alpha) == 1 else alpha

    def _check_rows(self, X: Any) -> Any:
        is_floats = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind == "f"
        if self.kernel == "precomputed" and is_floats and X.shape[1] != getattr(self, "n_features_in_", None):
            require_finite(X)  # scikit-learn's contract reports this before a wrong width
        linear = self.kernel == "linear"
        return check_features(self, X, reset=False, accept_sparse=linear, in_blocks=linear)

    def _scores(self, X: Any) -> Doubles:
        if hasattr(self, "coef_"):
            return super()._scores(X)
        if sparse.issparse(X):
            raise TypeError("Only the linear kernel takes sparse rows.")
        if not hasattr(self, "_points"):  # zeros for the other columns cost less than picking those of the support
            weights = np.zeros((len(self.intercept_), X.shape[1]))
            weights[:, self.support_] = self.dual_coef_
            return Scorer(X, weights, self.intercept_).scores(self.n_jobs)
        require_finite(X)
        scores = np.empty((len(X), len(self.intercept_)))

        def score(start: int, stop: int) -> None:
            scores[start:stop] = Scorer(self._points.values(X[start:stop]), self.dual_coef_, self.intercept_).scores(1)

        map_blocks(score, len(X), 8 + _KERNEL_VALUES_AT_ONCE // (1 + len(self.support_)), self.n_jobs)
        return scores

    def _terms(self, X: Any) -> tuple[Literal["feature", "support"], Integers, Floats, Floats]:
        if hasattr(self, "coef_"):
            return super()._terms(X)
        values = self._points.values(X)[0] if hasattr(self, "_points") else X[0, self.support_]
        return "support", self.support_, self.dual_coef_, values

    def _trace(self, learner: DualLearner, outcome: Outcome, block: Block, n_visits: int) -> PerceptronTrace:
        rows = traced_rows(block.X.shape, [update["row"] for updates in learner.first_updates for update in updates])
        runs = []
        for plane, updates in enumerate(learner.first_updates):
            counts, steps = np.zeros(len(rows)), []
            for update in updates:
                counts[np.searchsorted(rows, update["row"])] += 1
                score, intercept = learner.in_user_units(np.array([update["score"], update["intercept"]])).tolist()
                epoch, alpha = int(update["visit"]) // n_visits + 1, tuple(learner.times_eta(counts).tolist())
                steps.append(Step(epoch, (int(update["row"]),), (score,), True, alpha, intercept))
            n_updates = int(learner.tallies["n_updates"][plane])
            runs.append(self._run(plane, outcome, [0] * len(rows), 0, steps, n_updates, n_updates))

        if isinstance(learner, LinearDualLearner):
            points = learner.primal.block.X[rows].astype(np.float64)
            gram = points @ points.T / learner.primal.units.feature**2
        elif self.kernel == "precomputed":
            gram = block.X[np.ix_(rows, rows)]
        else:
            gram = Points(block.X[rows], self._function).values(block.X[rows])
        trace = self._traced("dual", block, rows, runs, with_points=self.kernel != "precomputed")
        return replace(trace, kernel=self.kernel, gram=as_vectors(gram))

    def _state(self) -> dict[str, Any]:
        state = super()._state() | {
            "support": self.support_,
            "dual_coef": self.dual_coef_,
            "n_rows": self.alpha_.shape[-1],
        }
        if hasattr(self, "coef_"):
            state["coef"] = np.ascontiguousarray(self.coef_)
        if hasattr(self, "_function"):
            state |= {"support_vectors": self.support_vectors_, "gamma": self._function.gamma}
        return state

    def _restore(self, state: SavedState) -> None:
        super()._restore(state)
        n_planes, n_rows = len(self.intercept_), state.value("n_rows", integer(1))
        state.require(n_rows < 2**31, "n_rows", "is more than a fit can have had")
        state.require(
            self.kernel != "precomputed" or n_rows == self.n_features_in_, "n_rows", "is not the kernel's size"
        )
        support = state.indices("support", (None,), below=n_rows)
        self._set_support(support, state.floats("dual_coef", (n_planes, len(support))), n_rows)
        if self.kernel == "linear":
            self.coef_ = state.floats("coef", (n_planes, self.n_features_in_))
        elif self.kernel != "precomputed":
            self.support_vectors_ = state.floats("support_vectors", (len(support), self.n_features_in_))
            self._function = self._kernel_function(state.value("gamma", real(0, ends="()")))
            self._points = Points(self.support_vectors_, self._function)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.kernel == "linear"
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags
