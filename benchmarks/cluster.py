"""Local Dask clusters, and data made on their workers."""

import atexit
import functools
import logging
import os
from unittest import mock

import dask.array as da
from distributed import Client, LocalCluster, wait


@functools.cache
def client_of(n_workers: int) -> Client:
    """Worker processes of one thread each, on loopback."""
    # Workers would inherit this process's limits, and a peer would then run more threads than there are cores.
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1"):
        cluster = LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            silence_logs=logging.CRITICAL,  # a heartbeat that crosses the shutdown is logged as an error
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        )
    client = Client(cluster, set_as_default=False)
    atexit.register(cluster.close)
    atexit.register(client.close)
    return client


def table(client: Client, n_rows: int, n_columns: int, n_parts: int, *, seed: int = 0, apart: bool = False) -> list:
    """X and y, in the workers' memory. With `apart`, each partition has its own range of the first column."""
    X = da.random.default_rng(seed).random((n_rows, n_columns), chunks=(n_rows // n_parts, -1))
    y = (X[:, 1] * 4 + X[:, 2]).astype(int)
    if apart:
        X = X.map_blocks(_into_slab, n_parts, dtype=float)
    held = client.persist([X, y])
    with client.as_current():
        wait(held)
    return held


def _into_slab(block, n_parts, block_id=None):
    block = block.copy()
    block[:, 0] = (block[:, 0] + block_id[0]) / n_parts
    return block
