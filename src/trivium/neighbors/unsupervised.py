"""Neighbours without a target."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from trivium._inputs.parameters import Rule, fitting, one_of
from trivium.neighbors.base import N_NEIGHBORS, RADIUS, SEARCH_RULES, KNeighborsQueries, RadiusQueries


class NearestNeighbors(KNeighborsQueries, RadiusQueries):
    """Exact search for the k nearest rows, or for all rows inside a radius.

    Neighbours are ordered by (distance, row), and the answer is the same for any algorithm, thread count or batch.

    Parameters
    ----------
    n_neighbors : int, default=5
        What `kneighbors` finds unless told otherwise.
    radius : float, default=1.0
        What `radius_neighbors` reaches unless told otherwise.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}, default="auto"
        A hint that changes only the speed. "auto" measures how well a tree prunes this data. Both tree names ask
        for the kd-tree, and get the scan where no tree serves the metric or the data is sparse.
    leaf_size : int, default=30
        A hint that changes no answer. The tree sizes its leaves for the processor's vectors.
    metric : str, callable or DistanceMetric, default="minkowski"
        Any that scikit-learn takes. Lp distances, "sqeuclidean", "seuclidean", "mahalanobis", "cosine", "haversine"
        and "hamming" run on tuned kernels. With "precomputed", X holds distances to the training rows.
    p : float, default=2
        The exponent of the Minkowski distance (Σ wⱼ·|xⱼ − yⱼ|ᵖ)^(1/p): any p > 0, or infinity.
    metric_params : dict, default=None
        The metric's own arguments, such as the column weights `w`.
    n_jobs : int, default=None
        Threads. None is every core that the process may use, for work large enough to gain.

    Attributes
    ----------
    effective_metric_ : str or callable
    effective_metric_params_ : dict
    n_samples_fit_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X had column names.

    Examples
    --------
    >>> from trivium import NearestNeighbors
    >>> search = NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [6, 8]])
    >>> search.kneighbors([[6, 8]])
    (array([[0., 5.]]), array([[2, 1]]))
    """

    _rules: ClassVar[dict[str, Rule]] = SEARCH_RULES | {"n_neighbors": N_NEIGHBORS, "radius": RADIUS}

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Index a copy of the rows of X. `y` is there for pipelines."""
        self._fit_search(self._checked(X, reset=True))
        return self


class KNeighborsTransformer(TransformerMixin, KNeighborsQueries):
    """Turn rows into a sparse graph of their nearest training rows, for estimators that take "precomputed".

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        Whether the graph holds distances or ones.
    n_neighbors : int, default=5
        In "distance" mode each row gets one more, since a training row is its own nearest neighbour.
    algorithm, leaf_size, metric, p, metric_params, n_jobs
        As in `NearestNeighbors`, whose attributes it also has.

    Examples
    --------
    >>> from trivium import KNeighborsTransformer
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [3]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 2., 0.]])
    """

    _rules: ClassVar[dict[str, Rule]] = SEARCH_RULES | {
        "n_neighbors": N_NEIGHBORS,
        "mode": one_of("distance", "connectivity"),
    }

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Index a copy of the rows of X. `y` is there for pipelines."""
        self._fit_search(self._checked(X, reset=True))
        return self

    def transform(self, X: Any) -> Any:
        """A CSR matrix of shape (n_queries, n_samples_fit), with each row stored nearest first."""
        return self.kneighbors_graph(X, self._k() + (self.mode == "distance"), self.mode)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each column of the graph, that is, for each training row."""
        check_is_fitted(self)
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # checks them against the names fitted
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{row}" for row in range(self.n_samples_fit_)], object)
