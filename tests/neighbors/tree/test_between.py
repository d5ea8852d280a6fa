"""Searches between two trees give what measuring every pair gives, however the trees lie to each other."""

import math

import numpy as np
import pytest

from tests.reference import neighbors as reference
from trivium import KDTree

LAYOUTS = {
    "mingled": lambda rng: (rng.random((900, 3)), rng.random((700, 3))),
    "apart": lambda rng: (rng.random((900, 3)), rng.random((700, 3)) + 3),
    "touching": lambda rng: (rng.random((900, 3)), rng.random((700, 3)) + np.eye(3)[0]),
    "a speck inside": lambda rng: (rng.random((900, 3)), 0.5 + rng.random((700, 3)) / 1000),
    "clusters": lambda rng: tuple(rng.integers(0, 2, (n, 3)) + rng.normal(0, 0.01, (n, 3)) for n in (1500, 1200)),
    "copies": lambda rng: tuple(rng.integers(0, 2, (n, 3)) / 10 for n in (900, 700)),
    "one point": lambda rng: (rng.random((900, 3)), rng.random((1, 3))),
    "no points": lambda rng: (rng.random((900, 3)), rng.random((0, 3))),
    "float32 and float64": lambda rng: (rng.random((900, 3), np.float32), rng.random((700, 3)) / 3),
}
RADII = [0, 0.1, 0.3, 1.2, 9]


def edited(points, rng, **options):
    """With whole leaves emptied on one side, and slots emptied everywhere."""
    tree = KDTree(points, **options)
    tree.delete(np.flatnonzero((points[:, 1] % 1 > 0.75) | (rng.random(len(points)) < 0.1)))
    return tree


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_edited", [False, True], ids=["fresh", "edited"])
@pytest.mark.parametrize(("p", "boxsize"), [(2, None), (math.inf, None), (2, 3.5)])
def test_every_search_between_trees(layout, is_edited, p, boxsize):
    rng = np.random.default_rng(0)
    clouds = [cloud % cloud.dtype.type(3.5) if boxsize else cloud for cloud in LAYOUTS[layout](rng)]
    for order in (clouds, clouds[::-1]):
        ours, theirs = (edited(x, rng, boxsize=boxsize) if is_edited else KDTree(x, boxsize=boxsize) for x in order)
        gaps = abs(ours.data[:, None].astype(float) - theirs.data)  # NaN for a deleted point
        distances = np.linalg.norm(np.minimum(gaps, boxsize - gaps) if boxsize else gaps, p, axis=2)
        in_reach = [distances <= radius for radius in RADII]

        entries = np.sort(ours.sparse_distance_matrix(theirs, RADII[1], p, "ndarray"))
        np.testing.assert_array_equal([entries["i"], entries["j"]], in_reach[1].nonzero())
        np.testing.assert_allclose(entries["v"], distances[in_reach[1]], rtol=1e-14)
        assert ours.query_ball_tree(theirs, RADII[1], p) == [np.flatnonzero(row).tolist() for row in in_reach[1]]

        counts = [pairs.sum() for pairs in in_reach]
        assert ours.count_neighbors(theirs, RADII, p).tolist() == counts
        assert [ours.count_neighbors(theirs, radius, p) for radius in RADII] == counts
        left, right = rng.integers(1, 9, ours.n), rng.integers(1, 9, theirs.n)
        weighed = ours.count_neighbors(theirs, RADII, p, (left, right))
        assert weighed.tolist() == [left @ pairs @ right for pairs in in_reach]


def test_trees_that_are_still_in_several_parts():
    rng = np.random.default_rng(0)
    points, others = rng.random((3300, 2)), rng.random((3300, 2)) + np.array([0.98, 0])
    ours, theirs = KDTree(points[:3000]), KDTree(others[:3000])
    ours.insert(points[3000:])
    theirs.insert(others[3000:])
    in_reach = reference.all_distances(others, points) <= 0.03
    assert ours.query_ball_tree(theirs, 0.03) == [np.flatnonzero(row).tolist() for row in in_reach]
    assert len(ours.sparse_distance_matrix(theirs, 0.03, output_type="ndarray")) == in_reach.sum()
    assert len(ours._forest.trees) == len(theirs._forest.trees) == 2
    assert ours.count_neighbors(theirs, 0.03) == in_reach.sum()
