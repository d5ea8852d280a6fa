"""Classification by the vote of the neighbours."""

import warnings
from typing import Any, ClassVar

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.parameters import ARRAY_LIKE, NONE, Rule
from trivium.neighbors import vote
from trivium.neighbors.base import N_NEIGHBORS, RADIUS, SEARCH_RULES
from trivium.neighbors.classifying import CLASS_WEIGHT, VotingClassifier
from trivium.neighbors.voters import ZERO_WEIGHTS, NearestVoters, RadiusVoters

_VOTE_RULES = SEARCH_RULES | {"weights": vote.WEIGHTS, "class_weight": CLASS_WEIGHT, "ties": vote.TIES}


class KNeighborsClassifier(VotingClassifier, NearestVoters):
    """The k nearest training rows vote: ŷ = argmax_c Σ wᵢ·[yᵢ = c].

    A neighbour's weight wᵢ is the product of what `weights` makes of its distance, its class's weight and its
    sample weight. Equally distant rows are taken in row order, so the answer is the same for any algorithm.

    Parameters
    ----------
    n_neighbors : int, default=5
    weights : {"uniform", "distance"} or callable, default="uniform"
        "distance" is 1 / d, and exact matches, if there are any, share the whole vote.
        A callable takes an array of distances and returns weights of the same shape.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As in `NearestNeighbors`, whose attributes it also has.
    class_weight : dict, "balanced" or list of those, default=None
        Multiplies the votes for each class. A list has one entry for each output.
    ties : {"first", "nearest"}, default="first"
        A tied vote goes to the first of the tied classes in `classes_`, or to the one with the nearest neighbour.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or a list of them for several outputs
    outputs_2d_ : bool

    Examples
    --------
    >>> from trivium import KNeighborsClassifier
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [3]], ["low", "low", "high", "high"])
    >>> model.predict([[1.1]]).tolist()
    ['low']
    >>> [neighbor.row for neighbor in model.explain([1.1]).neighbors]
    [1, 2, 0]
    """

    _rules: ClassVar[dict[str, Rule]] = _VOTE_RULES | {"n_neighbors": N_NEIGHBORS}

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
        class_weight: Any = None,
        ties: str = "first",
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.ties = ties

    def _label_without_votes(self, output: int, queries: np.ndarray) -> Any:
        raise ValueError(ZERO_WEIGHTS)


class RadiusNeighborsClassifier(VotingClassifier, RadiusVoters):
    """The training rows at or inside a radius vote: ŷ = argmax_c Σ wᵢ·[yᵢ = c] over d(x, xᵢ) ≤ radius.

    Parameters
    ----------
    radius : float, default=1.0
    outlier_label : label, list of labels or "most_frequent", default=None
        The prediction for a row that nobody votes on; a list has one for each output. With None, that is an error.
    weights, algorithm, leaf_size, p, metric, metric_params, n_jobs, class_weight, ties
        As in `KNeighborsClassifier`, whose attributes it also has.

    Attributes
    ----------
    outlier_label_ : list with one label for each output, or None

    Examples
    --------
    >>> from trivium import RadiusNeighborsClassifier
    >>> model = RadiusNeighborsClassifier(1.0, outlier_label="unknown").fit([[0], [1], [5]], ["a", "a", "b"])
    >>> model.predict([[0.5], [3], [6]]).tolist()
    ['a', 'unknown', 'b']
    """

    _rules: ClassVar[dict[str, Rule]] = _VOTE_RULES | {
        "radius": RADIUS,
        "outlier_label": Rule(np.isscalar, "a label") | ARRAY_LIKE | NONE,
    }

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: vote.Weighting = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        outlier_label: Any = None,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        class_weight: Any = None,
        ties: str = "first",
    ) -> None:
        self.radius = radius
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.outlier_label = outlier_label
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.ties = ties

    def _fit_voters(self, X: Any, row_weights: Doubles | None) -> None:
        super()._fit_voters(X, row_weights)
        self.outlier_label_ = None if self.outlier_label is None else self._outlier_labels()

    def _outlier_labels(self) -> list[Any]:
        given, n_outputs = self.outlier_label, len(self._classes)
        if isinstance(given, str) and given == "most_frequent":
            weights = [None] * n_outputs if self._row_weights is None else self._row_weights
            outputs = zip(self._classes, self._codes, weights, strict=True)
            return [classes[_first_largest(np.bincount(codes, weight))] for classes, codes, weight in outputs]
        labels = [given] * n_outputs if np.isscalar(given) else list(given)
        if len(labels) != n_outputs:
            raise ValueError(
                f"The length of outlier_label: {given} is inconsistent with the output length: {n_outputs}"
            )
        for classes, label in zip(self._classes, labels, strict=True):
            if not np.isscalar(label):
                raise TypeError(f"The outlier_label of classes {classes} is supposed to be a scalar, got {label!r}.")
            if not _fits_among(label, classes):
                raise TypeError(f"The dtype of outlier_label {label!r} is inconsistent with classes {classes} in y.")
        return labels

    def _label_without_votes(self, output: int, queries: np.ndarray) -> Any:
        if self.outlier_label_ is None:
            raise ValueError(
                f"No neighbors found for test samples {queries!r}: "
                "no class gets a vote. Use a larger radius, or give an outlier_label."
            )
        return self.outlier_label_[output]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote; a list of such arrays for several outputs. An outlier's label gets all."""
        shares = super().predict_proba(X)
        for label, each in zip(self.outlier_label_ or (), shares if self.outputs_2d_ else [shares], strict=False):
            if not each.any(axis=1).all():
                message = f"Outlier label {label} is not in training classes, so outliers get probability 0 throughout."
                warnings.warn(message, stacklevel=2)
        return shares


def _first_largest(totals: np.ndarray) -> int:
    """Totals that differ only by rounding are tied, as all are under balanced class weights."""
    return int((totals >= totals.max() * (1 - 1e-9)).argmax())


def _fits_among(label: Any, classes: np.ndarray) -> bool:
    """Whether one array can hold both without turning the classes into another kind of thing."""
    kinds = {"O": "biufUS", "f": "biuf", "i": "biu", "u": "biu"}.get(classes.dtype.kind, classes.dtype.kind)
    return np.asarray(label).dtype.kind in kinds
