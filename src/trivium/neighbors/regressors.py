"""Regression by the weighted mean of the neighbours."""

import warnings
from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from trivium._inputs.labels import check_target
from trivium._inputs.masks import unmasked
from trivium._inputs.parameters import Rule, fitting
from trivium._inputs.state import SavedState
from trivium._inputs.weights import check_sample_weight
from trivium.neighbors import vote
from trivium.neighbors.base import N_NEIGHBORS, RADIUS, SEARCH_RULES
from trivium.neighbors.voters import ZERO_WEIGHTS, NearestVoters, RadiusVoters, Voters


class AveragingRegressor(RegressorMixin, Voters):
    """What the two regressors share."""

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Index a copy of the training rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies each row's weight. Predictions pass over a row of zero weight as if it were not there.
        """
        X = self._checked(X, reset=True)
        self._targets = self._checked_targets(y, X.shape[0])
        weights = check_sample_weight(sample_weight, X.shape[0])
        self._fit_voters(X, None if weights is None else np.array([weights]))
        return self

    def _checked_targets(self, y: Any, n_rows: int) -> np.ndarray:
        if y is not None:
            y = check_array(
                unmasked(y), ensure_2d=False, dtype=[np.float64, np.float32], order="C", copy=True, input_name="y"
            )
        check_target(self, y[:, 0] if np.ndim(y) == 2 else y, n_rows)
        return y

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of the targets' variance that `predict` accounts for."""
        return super().score(X, unmasked(y), unmasked(sample_weight))

    def predict(self, X: Any) -> np.ndarray:
        """The weighted mean of the neighbours' targets. X=None leaves each training row out in turn."""
        queries, own = self._queries(X)
        targets, blocks, all_decided = self._targets.reshape(self.n_samples_fit_, -1), [], True
        for found, weights in self._weighted_neighborhoods(self._voters[0], queries, own, ordered=False):
            means, decided = vote.average(found.offsets, found.indices, self._with_row_weights(weights, found), targets)
            blocks.append(means if self._targets.ndim == 2 else means[:, 0])
            all_decided &= decided
        if not all_decided:
            self._report_no_votes()
        return np.concatenate(blocks, dtype=targets.dtype)

    @abstractmethod
    def _report_no_votes(self) -> None:
        """Warn or raise: some query has no neighbour with any weight."""

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"targets" if self._targets.ndim == 2 else "target": self._targets}

    def _restore(self, state: SavedState) -> None:
        points = self._saved_points(state)
        n_rows = points.shape[0]
        self._targets = (
            state.floats("target", (n_rows,)) if "target" in state else state.floats("targets", (n_rows, None))
        )
        self._restore_voters(state, points)


class KNeighborsRegressor(AveragingRegressor, NearestVoters):
    """The weighted mean of the k nearest training rows' targets: ŷ = Σ wᵢyᵢ / Σ wᵢ.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : {"uniform", "distance"} or callable, default="uniform"
        "distance" is 1 / d, and exact matches, if there are any, share the whole weight.
        A callable takes an array of distances and returns weights of the same shape.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As in `NearestNeighbors`, whose attributes it also has.

    Examples
    --------
    >>> from trivium import KNeighborsRegressor
    >>> KNeighborsRegressor(2).fit([[0], [1], [2], [3]], [0, 0, 1, 1]).predict([[1.5]])
    array([0.5])
    """

    _rules: ClassVar[dict[str, Rule]] = SEARCH_RULES | {"n_neighbors": N_NEIGHBORS, "weights": vote.WEIGHTS}

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: vote.Weighting = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def _report_no_votes(self) -> None:
        raise ValueError(ZERO_WEIGHTS)


class RadiusNeighborsRegressor(AveragingRegressor, RadiusVoters):
    """The weighted mean of the targets at or inside a radius: ŷ = Σ wᵢyᵢ / Σ wᵢ over d(x, xᵢ) ≤ radius.

    A row with no neighbours gets NaN, with a warning.

    Parameters
    ----------
    radius : float, default=1.0
    weights, algorithm, leaf_size, p, metric, metric_params, n_jobs
        As in `KNeighborsRegressor`, whose attributes it also has.

    Examples
    --------
    >>> from trivium import RadiusNeighborsRegressor
    >>> RadiusNeighborsRegressor(1.0).fit([[0], [1], [2], [3]], [0, 0, 1, 1]).predict([[1.5]])
    array([0.5])
    """

    _rules: ClassVar[dict[str, Rule]] = SEARCH_RULES | {"radius": RADIUS, "weights": vote.WEIGHTS}

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: vote.Weighting = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius = radius
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def _report_no_votes(self) -> None:
        warnings.warn("One or more samples have no neighbors within specified radius; predicting NaN.", stacklevel=3)
