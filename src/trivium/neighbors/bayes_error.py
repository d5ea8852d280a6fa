"""How low any classifier's error could go, from the error of the nearest neighbour."""

import math
from typing import Any, NamedTuple

import numpy as np

from trivium._inputs.labels import Codes, check_target, encode_labels
from trivium.neighbors.classifiers import KNeighborsClassifier
from trivium.neighbors.search import check_before_splitting, select


class BayesErrorBounds(NamedTuple):
    """A bracket around the Bayes error, which holds in the limit of many rows."""

    lower: float
    upper: float

    def __str__(self) -> str:
        return f"{self.lower:.4g} ≤ Bayes error ≤ {self.upper:.4g} (a large-sample bound)"


def bayes_error_bounds(
    X: Any,
    y: Any,
    *,
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
) -> BayesErrorBounds:
    """Bracket the Bayes error P* by Cover and Hart's inequality.

    With K classes and a leave-one-out 1-NN error P,

        (K − 1)/K · (1 − √(1 − P·K/(K − 1))) ≤ P* ≤ P.

    This is a large-sample bound. With too few rows for the number of columns, both ends come out too high.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    metric, p, metric_params, n_jobs
        As in `NearestNeighbors`.

    Returns
    -------
    lower, upper : float
        Neither exceeds (K − 1)/K, the error of a blind guess.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from trivium import bayes_error_bounds
    >>> print(bayes_error_bounds(*load_iris(return_X_y=True)))
    0.02031 ≤ Bayes error ≤ 0.04 (a large-sample bound)
    """
    model = KNeighborsClassifier(1, metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs)
    points = model._checked(X, reset=True)
    check_before_splitting(points, metric)
    classes, codes = encode_labels(check_target(model, y, points.shape[0]))
    if len(classes) < 2:
        raise ValueError("The Bayes error needs at least 2 classes, but y has only one class")
    # Ties go to the earlier row, which in a table sorted by class would favour the first class.
    order = np.random.default_rng(0).permutation(len(codes))
    distances, rows = model.fit(
        select(points, order, order, precomputed=metric == "precomputed"), codes[order]
    ).kneighbors()
    return cover_hart_bounds(_nearest_error(distances[:, 0], rows[:, 0], codes[order], len(classes)), len(classes))


def cover_hart_bounds(error: float, n_classes: int) -> BayesErrorBounds:
    """The bracket for a 1-NN error that is already known."""
    if not 0 <= error <= 1 or n_classes < 2:
        raise ValueError(f"The bound needs an error from 0 to 1 and 2 or more classes, not {error} and {n_classes}")
    blind = 1 - 1 / n_classes
    error = min(error, blind)
    return BayesErrorBounds(blind * (1 - math.sqrt(1 - error / blind)), error)


def _nearest_error(distances: np.ndarray, nearest: np.ndarray, codes: Codes, n_classes: int) -> float:
    """The 1-NN error, averaged over all copies of the nearest row, since any of them could have been the one."""
    is_copy = distances == 0
    group = np.where(is_copy, np.minimum(nearest, np.arange(len(codes))), np.arange(len(codes)))
    members = np.sort(group * n_classes + codes)
    wanted = group[nearest] * n_classes + codes
    agreeing = np.searchsorted(members, wanted, "right") - np.searchsorted(members, wanted, "left")
    counts_itself = group[nearest] == group
    return float(np.mean(1 - (agreeing - counts_itself) / (np.bincount(group)[group[nearest]] - counts_itself)))
