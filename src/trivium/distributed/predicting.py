"""Lazy predictions and neighbours, with a chunk for each partition of the queries."""

import copy
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from sklearn.utils.validation import check_is_fitted

from trivium.distributed.candidates import Candidates, vote
from trivium.distributed.graph import Graph, as_table, row_chunks
from trivium.distributed.sharded import ShardedNeighbors
from trivium.neighbors.regressors import AveragingRegressor
from trivium.neighbors.voters import NearestVoters, Voters

METHODS = ("predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba", "decision_function")


def predict(model: Any, X: Any, method: str = "predict") -> da.Array:
    """Apply a fitted model to every partition of X. Nothing runs until the result is computed.

    Parameters
    ----------
    model : what `fit` returned, or a model fitted on one machine, which is then sent to the workers
    X : Dask array or data frame of shape (n_samples, n_features)
    method : {"predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba", "decision_function"}

    Returns
    -------
    dask.array.Array
        What the method gives on one machine, split as the rows of X are.
    """
    X, graph, estimator = as_table(X), Graph(), _estimator(model)
    if method not in METHODS or not hasattr(estimator, method):
        offered = [name for name in METHODS if hasattr(estimator, name)]
        raise ValueError(f"method must be one that {type(estimator).__name__} has, {offered}, but got {method!r}")
    like = _no_answers(estimator, method)
    if isinstance(model, ShardedNeighbors):
        question = model._question(estimator._k() if isinstance(estimator, NearestVoters) else None, for_vote=True)
        blocks = model._answer(graph, X, question, partial(_elect, estimator, method, like))
        return graph.array(method, _stack, blocks, row_chunks(X), like)
    shared = graph.constant(estimator)
    parts = [(shared, rows) for rows in graph.partitions(X)]
    return graph.array(method, partial(_apply, method, like), parts, row_chunks(X), like)


def kneighbors(model: Any, X: Any, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
    """Find each row's nearest training rows, ordered by (distance, row). Nothing runs until the result is computed.

    Parameters
    ----------
    model : what `fit` returned, or a model fitted on one machine, which is then sent to the workers
    X : Dask array or data frame of shape (n_queries, n_features)
    n_neighbors : int, default=None
        None is the estimator's own.
    return_distance : bool, default=True

    Returns
    -------
    distances : dask.array.Array of shape (n_queries, n_neighbors)
        Only if `return_distance`. Give both arrays to one `dask.compute`, and the search runs once.
    indices : dask.array.Array of shape (n_queries, n_neighbors)
        Positions among all the training rows, counted through the partitions in order.
    """
    X, graph, estimator = as_table(X), Graph(), _estimator(model)
    if not hasattr(estimator, "_k"):
        raise TypeError(f"{type(estimator).__name__} has no k nearest neighbours to find.")
    k = estimator._k(n_neighbors)
    if isinstance(model, ShardedNeighbors):
        found = model._answer(graph, X, model._question(k, for_vote=False), partial(_tabulate, k))
    else:
        shared = graph.constant(estimator)
        found = [
            [graph.add(_search_whole, shared, rows, k, partition=at)] for at, rows in enumerate(graph.partitions(X))
        ]
    distances, indices = (
        graph.array(name, partial(_stack_side, side), found, row_chunks(X), np.empty((0, k), dtype))
        for side, (name, dtype) in enumerate([("distances", np.float64), ("indices", np.intp)])
    )
    return (distances, indices) if return_distance else indices


def _estimator(model: Any) -> Any:
    if isinstance(model, ShardedNeighbors):
        return model._model
    check_is_fitted(model)
    # The model may be fitted again before the result is computed. Fitting replaces arrays, so they can be shared.
    return copy.copy(model)


def _no_answers(model: Any, method: str) -> np.ndarray:
    """What the method would give for no rows: its type and its columns."""
    if isinstance(model, AveragingRegressor):
        return model._targets[:0].copy()
    classes = getattr(model, "classes_", None)
    if not isinstance(classes, np.ndarray):
        raise TypeError("predict takes a neighbour regressor, or a classifier with one column of labels.")
    if method == "predict":
        outliers = getattr(model, "outlier_label_", None)
        return (np.append(classes, outliers) if outliers else classes)[:0]
    return np.empty(0 if method == "decision_function" and len(classes) == 2 else (0, len(classes)))


def _apply(method: str, like: np.ndarray, model: Any, X: Any) -> np.ndarray:
    return _widened(getattr(model, method)(X), like) if X.shape[0] else like


def _elect(model: Voters, method: str, like: np.ndarray, found: Candidates) -> np.ndarray:
    return _widened(vote(model, method, found), like) if found.n_queries else like


def _widened(answers: np.ndarray, like: np.ndarray) -> np.ndarray:
    """Never narrowed: a pipeline may give an outlier's label that is longer than any of its classes."""
    return np.asarray(answers, np.promote_types(answers.dtype, like.dtype))


def _tabulate(k: int, found: Candidates) -> tuple[np.ndarray, np.ndarray]:
    return found.runs.distances.reshape(-1, k), found.runs.rows.astype(np.intp).reshape(-1, k)


def _stack(*blocks: np.ndarray) -> np.ndarray:
    return np.concatenate(blocks)


def _stack_side(side: int, *pairs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    return np.concatenate([pair[side] for pair in pairs])


def _search_whole(model: Any, X: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
    return model.kneighbors(X, k) if X.shape[0] else (np.empty((0, k)), np.empty((0, k), np.intp))
