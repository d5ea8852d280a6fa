"""Dask, on worker processes of one thread each that already hold the data."""

from functools import partial

import numpy as np
from sklearn import naive_bayes, neighbors

import trivium
from benchmarks.cluster import client_of, table
from benchmarks.harness import Case, Race

TITLE = "Dask"


def gaussian_fit():
    client = client_of(2)
    X, y = table(client, 1_000_000, 32, 8)

    def dask_ml():
        from dask_ml.naive_bayes import GaussianNB

        def fit():
            model = GaussianNB(classes=np.arange(5)).fit(X, y)
            return client.compute([model.theta_, model.sigma_, model.class_prior_], sync=True)[0]

        return fit

    def incremental():
        from dask_ml.wrappers import Incremental

        def fit():
            with client.as_current():
                return Incremental(naive_bayes.GaussianNB()).fit(X, y, classes=np.arange(5)).theta_

        return fit

    return Race(
        lambda: trivium.distributed.fit(trivium.GaussianNB(), X, y, client=client).theta_,
        {"dask-ml": dask_ml, "dask-ml Incremental": incremental},
        np.testing.assert_allclose,
    )


def sharded_prediction(n_workers, n_rows, n_columns, n_queries, n_shards=2):
    client = client_of(n_workers)
    X, y = table(client, n_rows, n_columns, n_shards)
    queries, _ = table(client, n_queries, n_columns, 4, seed=1)
    model = trivium.distributed.fit(trivium.KNeighborsClassifier(), X, y, client=client)
    return lambda: client.compute(trivium.distributed.predict(model, queries), sync=True)


def prediction(n_rows, n_columns, n_queries, n_shards):
    """The peer cannot shard: each worker is given the whole fitted model beforehand."""

    def replicated():
        client = client_of(2)
        X, y = client.compute(table(client, n_rows, n_columns, n_shards), sync=True)
        queries, _ = table(client, n_queries, n_columns, 4, seed=1)
        model = client.scatter(neighbors.KNeighborsClassifier().fit(X, y), broadcast=True)
        return lambda: client.compute(queries.map_blocks(_predict, model, drop_axis=1, meta=y[:0]), sync=True)

    ours = sharded_prediction(2, n_rows, n_columns, n_queries, n_shards)
    return Race(ours, {"Dask with scikit-learn": replicated}, np.testing.assert_array_equal)


def _predict(block, model):
    return model.predict(block)


def workers(*shape):
    peers = {"one worker": lambda: sharded_prediction(1, *shape)}
    return Race(sharded_prediction(2, *shape), peers, np.testing.assert_array_equal)


CASES = [
    Case("GaussianNB fit, 1M × 32 in 8 partitions", gaussian_fit, 3),
    Case("5-NN predict, 1M × 3 in 2 shards, 400k queries", partial(prediction, 1_000_000, 3, 400_000, 2), 3),
    Case("5-NN predict, 200k × 32 in 4 shards, 3k queries", partial(prediction, 200_000, 32, 3000, 4), 3),
    Case("Two workers: 5-NN predict, 1M × 3, 1M queries", partial(workers, 1_000_000, 3, 1_000_000), 1.6),
    Case("Two workers: 5-NN predict, 8M × 3, 4M queries", partial(workers, 8_000_000, 3, 4_000_000), 1.6),
    Case("Two workers: 5-NN predict, 200k × 32, 10k queries", partial(workers, 200_000, 32, 10_000), 1.6),
]
