"""Data for the tests, and its partitions."""

import itertools

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np


def labelled(n_rows, n_columns=3, n_classes=3, seed=0, levels=6):
    """Small whole numbers, so that rows repeat and distances tie."""
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    X = rng.integers(levels, size=(n_rows, n_columns)) + (y[:, None] == np.arange(n_columns) % n_classes) * 2.0
    return X, y


def split(values, sizes):
    """A Dask collection whose partitions have these numbers of rows."""
    if isinstance(values, np.ndarray):
        return da.from_array(values, chunks=(tuple(sizes), *values.shape[1:]))
    bounds = list(itertools.pairwise(np.r_[0, np.cumsum(sizes)]))
    if hasattr(values, "iloc"):
        return dd.from_delayed([dask.delayed(values.iloc[a:b]) for a, b in bounds], meta=values.iloc[:0])
    return da.concatenate(
        [da.from_delayed(dask.delayed(values[a:b]), (b - a, values.shape[1]), meta=values[:0]) for a, b in bounds]
    )
