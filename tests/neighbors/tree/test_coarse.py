"""Sifting with the 16-bit copy changes the work, and never an answer."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.neighbors.tree.test_tree_index import SHAPES, assert_same_as_reference
from tests.reference import neighbors as reference
from trivium import KDTree
from trivium._inputs.arrays import kernel_floats
from trivium.neighbors.metrics import EUCLIDEAN
from trivium.neighbors.tree.coarse import _CELLS
from trivium.neighbors.tree.index import TreeIndex


def euclidean(points, queries):
    """Summed over the columns in order, as the definition is."""
    return np.sqrt(sum((points[:, at].astype(float) - queries[:, at, None]) ** 2 for at in range(points.shape[1])))


def is_sifted(tree):
    return all(len(searcher._coarse.centre) for searcher in tree._forest.trees)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@settings(max_examples=30)
@given(
    seed=st.integers(0, 2**32),
    shape=st.sampled_from(list(SHAPES)),
    n_columns=st.sampled_from([4, 5, 8, 11]),
    leaf_size=st.sampled_from([3, 32]),
)
def test_same_as_measuring_every_pair(dtype, seed, shape, n_columns, leaf_size):
    rng = np.random.default_rng(seed)
    points = SHAPES[shape](rng, (700, n_columns)).astype(dtype)
    beyond = points.mean(axis=0) + np.ptp(points, axis=0) * np.array([[0.6], [0.99], [-1.01], [40]])
    queries = np.vstack([points[:2], SHAPES[shape](rng, (4, n_columns)), beyond])
    index = TreeIndex(kernel_floats(points), EUCLIDEAN, leaf_size)
    assert_same_as_reference(index, queries, euclidean(points, queries), rng)
    assert is_sifted(index)


@pytest.mark.parametrize("n_columns", [4, 9, 100])
def test_points_that_rounding_moves_as_far_apart_as_it_can(n_columns):
    """In every column the query rounds down by nearly half a cell, and the point at the radius up."""
    corners = np.outer([-1, 1], np.full(n_columns, _CELLS / 2 / n_columns**0.5))  # so the cells are the integers
    steps = np.arange(20, 45)[:, None] + np.full(n_columns, 0.501)
    points = np.vstack([corners, steps, np.random.default_rng(0).uniform(-45, 45, (600, n_columns))])
    queries = np.full(steps.shape, -0.501)
    distances = euclidean(points, queries)
    radii, tree = distances[0, 2 : 2 + len(steps)], KDTree(points)
    found = tree.query_ball_flat(queries, radii, return_distance=True)
    assert is_sifted(tree)
    np.testing.assert_equal(tuple(found), reference.within(distances, radii))


def test_edits_pairs_and_pickling():
    rng = np.random.default_rng(0)
    points, queries = rng.integers(0, 6, (1500, 6)) * 1.0, rng.random((40, 6)) * 5
    points[:100] = points[0]
    tree, distances = KDTree(points), euclidean(points, queries)
    assert tree.query_pairs(1.5) == set(zip(*np.triu(euclidean(points, points) <= 1.5, 1).nonzero(), strict=True))
    for doomed in np.split(rng.permutation(1500)[:600], 3):
        tree.delete(doomed)
        distances[:, doomed] = np.inf
        np.testing.assert_equal(tree.query(queries, 9), reference.nearest(distances, 9))
        assert is_sifted(tree)
    np.testing.assert_equal(pickle.loads(pickle.dumps(tree)).query(queries, 9), reference.nearest(distances, 9))
