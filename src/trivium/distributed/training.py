"""Fitting on a cluster: each family in the way that its mathematics allows."""

from typing import Any

from distributed import Client, get_client

from trivium.bayes.base import NaiveBayes
from trivium.bayes.batches import fit_bayes_batches
from trivium.distributed.batches import ClusterBatches
from trivium.distributed.sharded import fit_shards
from trivium.neighbors.base import NeighborsBase
from trivium.perceptron.batches import fit_batches
from trivium.perceptron.primal import Perceptron

_MOST_STOPS = 256  # in a perceptron's epoch; each costs the scheduler a few milliseconds


def fit(estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None, client: Client | None = None) -> Any:
    """Fit an estimator on rows that stay on a cluster's workers.

    Parameters
    ----------
    estimator : any naive Bayes, `Perceptron`, or a neighbour estimator
    X : Dask array or data frame of shape (n_samples, n_features)
    y, sample_weight : Dask array or series of shape (n_samples,)
        Split as X is. If X is an array with known chunks, they may be split in any way, or be in memory.
    client : distributed.Client, optional
        By default, the current one.

    Returns
    -------
    model
        For naive Bayes and the perceptron, `estimator` itself, fitted: an ordinary model that needs no cluster.
        For a neighbour estimator, which is left as it was, a `ShardedNeighbors`.
    """
    if not isinstance(estimator, NaiveBayes | Perceptron | NeighborsBase):
        raise TypeError(
            f"{type(estimator).__name__} cannot be fitted on a cluster. Naive Bayes, Perceptron and the neighbour "
            f"estimators with a fixed k or radius can."
        )
    batches = ClusterBatches.of(client or current_client(), X, y, sample_weight)
    if isinstance(estimator, NaiveBayes):
        return fit_bayes_batches(estimator, batches)
    if isinstance(estimator, Perceptron):
        return fit_batches(estimator, batches.persist(), most_stops=_MOST_STOPS)
    return fit_shards(estimator, batches, has_weights=sample_weight is not None)


def current_client() -> Client:
    try:
        return get_client()
    except ValueError:
        raise ValueError("There is no Dask client: start one with distributed.Client(), or pass client=") from None
