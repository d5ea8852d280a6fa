import math
import os
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import spatial

from tests.reference import neighbors as reference
from trivium import KDTree

rng = np.random.default_rng(0)
POINTS, OTHERS = rng.random((600, 3)), rng.random((300, 3))


@pytest.fixture(params=[None, [1, 0, 1]], ids=["open", "periodic"])
def pairs_of_trees(request):
    return [[kind(data, boxsize=request.param) for data in (POINTS, OTHERS)] for kind in (KDTree, spatial.KDTree)]


@pytest.mark.parametrize("p", [1, 2, 3, math.inf])
class TestEqualsScipy:
    @pytest.mark.parametrize("k", [1, 4, 2.0, [1], [7, 2, 700]])
    @pytest.mark.parametrize("x", [OTHERS[0], OTHERS.reshape(3, 100, 3) * 2, OTHERS[:0]], ids=["one", "3-d", "none"])
    def test_query(self, pairs_of_trees, p, k, x):
        for bound in (math.inf, 0.1):
            ours, theirs = (tree.query(x, k, p=p, distance_upper_bound=bound) for tree, _ in pairs_of_trees)
            np.testing.assert_allclose(ours[0], theirs[0], rtol=1e-13, strict=True)
            np.testing.assert_array_equal(ours[1], theirs[1], strict=True)

    @pytest.mark.parametrize("r", [0.1, 0.9, np.linspace(0, 0.3, 300)])
    def test_query_ball_point(self, pairs_of_trees, p, r):
        (ours, _), (theirs, _) = pairs_of_trees
        expected = theirs.query_ball_point(OTHERS, r, p).tolist()
        assert ours.query_ball_point(OTHERS, r, p, workers=2).tolist() == expected
        assert [sorted(found) for found in ours.query_ball_point(OTHERS, r, p, return_sorted=False)] == expected
        assert ours.query_ball_point(OTHERS, r, p, return_length=True).tolist() == list(map(len, expected))
        assert ours.query_ball_point(OTHERS[-1], np.ravel(r)[-1], p) == expected[-1]
        offsets, indices, _ = ours.query_ball_flat(OTHERS, r, p)
        assert [part.tolist() for part in np.split(indices, offsets[1:-1])] == expected

    def test_between_trees(self, pairs_of_trees, p):
        (a, b), (c, d) = pairs_of_trees
        assert a.query_ball_tree(b, 0.15, p) == c.query_ball_tree(d, 0.15, p)
        assert a.query_pairs(0.15, p) == c.query_pairs(0.15, p)
        assert set(map(tuple, a.query_pairs(0.15, p, output_type="ndarray"))) == c.query_pairs(0.15, p)
        expected = c.sparse_distance_matrix(d, 0.15, p, "dict")
        for output_type in ("dict", "dok_matrix"):
            assert dict(a.sparse_distance_matrix(b, 0.15, p, output_type).items()) == pytest.approx(expected)
        for output_type in ("dok_array", "coo_array"):
            ours, theirs = (x.sparse_distance_matrix(y, 0.15, p, output_type) for x, y in pairs_of_trees)
            assert type(ours) is type(theirs)
            np.testing.assert_allclose(ours.toarray(), theirs.toarray())
        entries = a.sparse_distance_matrix(b, 0.15, p, "ndarray")
        assert {(entry["i"], entry["j"]): entry["v"] for entry in entries} == pytest.approx(expected)

    @pytest.mark.parametrize("weights", [None, (POINTS[:, 0], None), (POINTS[:, 0], OTHERS[:, 1])])
    def test_count_neighbors(self, pairs_of_trees, p, weights):
        for r, cumulative in [(0.7, True), ([0.9, 0, 0.2, 0.2, 5], True), ([0, 0.1, 0.1, 0.8, 2], False)]:
            ours, theirs = (a.count_neighbors(b, r, p, weights, cumulative) for a, b in pairs_of_trees)
            assert type(ours) is type(theirs)
            np.testing.assert_allclose(ours, theirs, rtol=1e-11, strict=True)


def test_attributes_and_pickling():
    tree = pickle.loads(pickle.dumps(KDTree(POINTS.astype(np.float32), leafsize=7, boxsize=2)))
    assert (tree.n, tree.m, tree.leafsize, tree.boxsize.tolist()) == (600, 3, 7, [2, 2, 2])
    np.testing.assert_array_equal(tree.data, POINTS.astype(np.float32), strict=True)
    np.testing.assert_array_equal([tree.mins, tree.maxes], [tree.data.min(axis=0), tree.data.max(axis=0)])
    assert KDTree(np.repeat([[0], [1]], 100, axis=0)).size == 3


def test_eps_keeps_its_promise():
    tree = KDTree(np.random.default_rng(1).random((5000, 3)))
    exact, rough = tree.query(OTHERS * 3, 5)[0], tree.query(OTHERS * 3, 5, eps=0.5)[0]
    assert (exact < rough).any()
    assert (rough <= 1.5 * exact).all()


def test_many_threads_share_a_tree():
    tree = KDTree(POINTS)
    with ThreadPoolExecutor(8) as callers:
        answers = list(callers.map(lambda _: tree.query(np.tile(OTHERS, (10, 1)), 5, workers=2), range(16)))
    np.testing.assert_equal(answers, [tree.query(np.tile(OTHERS, (10, 1)), 5)] * 16)


def test_scikit_learn_is_not_imported():
    program = "import sys, trivium; trivium.KDTree; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


PORTABLE = """
import numpy as np
from trivium import KDTree
from trivium._runtime.cpu import has_feature

assert not has_feature("avx2")
points, queries = np.random.default_rng(0).integers(0, 40, (2, 600, 5))
distances = np.sqrt(((queries[:, None] - points) ** 2).sum(axis=2))
tree = KDTree(points)
np.testing.assert_equal(tree.data, points)
np.testing.assert_equal(tree.query(queries), (distances.min(axis=1), distances.argmin(axis=1)))
"""


def test_a_processor_without_avx2():
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    run = subprocess.run([sys.executable, "-c", PORTABLE], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


class TestHardCases:
    @pytest.mark.parametrize(
        ("points", "query", "p", "distances", "indices"),
        [
            (1.7e9 + np.array([0, 3, 7, 12]), 1.7e9 + 11, 2, [1, 4], [3, 2]),
            ([3e4, 2e4, 1e4], 0, 100, [1e4, 2e4], [2, 1]),
            ([3e200, 2e200, 1e200], 0, 2, [1e200, 2e200], [2, 1]),
            ([3e-200, 2e-200, 1e-200], 0, 2, [1e-200, 2e-200], [2, 1]),
            ([9, 4, 1], 0, 0.5, [1, 4], [2, 1]),
            (np.array([250, 3, 200], np.uint8), np.uint8(0), 2, [3, 200], [1, 2]),
            (np.array([1, 2], np.float32), 1.5 + 2.0**-40, 2, [0.5 - 2.0**-40, 0.5 + 2.0**-40], [1, 0]),
            ([5], 0, 2, [5, math.inf], [0, 1]),
        ],
    )
    def test_right_values(self, points, query, p, distances, indices):
        np.testing.assert_equal(KDTree(np.reshape(points, (-1, 1))).query([query], 2, p=p), (distances, indices))

    def test_a_radius_search_at_the_nearest_distance_finds_the_point(self):
        tree = KDTree(POINTS)
        distances, indices = tree.query(OTHERS)
        assert tree.query_ball_point(OTHERS, distances).tolist() == indices[:, None].tolist()
        assert (tree.query_ball_point(OTHERS, distances, return_length=True) == 1).all()
        assert tree.query(OTHERS[0], distance_upper_bound=distances[0]) == (math.inf, 600)

    def test_counts_with_ties_and_copies(self):
        grid = np.random.default_rng(0).integers(0, 3, (700, 2)) / 10
        distances = reference.all_distances(grid, grid[:50])
        radii = np.unique(distances)
        counts = KDTree(grid[:50]).count_neighbors(KDTree(grid), radii)
        assert counts.tolist() == [(distances <= radius).sum() for radius in radii]
        close = np.triu(reference.all_distances(grid[:400], grid[:400]) <= 0.1, 1)
        assert (
            sorted(KDTree(grid[:400]).query_pairs(0.1, output_type="ndarray").tolist()) == np.argwhere(close).tolist()
        )

    def test_points_are_wrapped_into_a_periodic_box(self):
        tree = KDTree([[1.0], [-0.25], [2.5], [-1e-30]], boxsize=1)
        np.testing.assert_equal(tree.query([3.0], 4), ([0, 0, 0.25, 0.5], [0, 3, 1, 2]))

    def test_the_callers_array_may_change(self):
        points = POINTS.copy()
        tree = KDTree(points)
        points[:] = 0
        np.testing.assert_array_equal(tree.query(POINTS)[1], np.arange(600))

    def test_many_columns_and_no_points(self):
        wide = np.random.default_rng(0).random((100, 1000))
        np.testing.assert_equal(
            KDTree(wide).query(wide[:2], 3), reference.nearest(reference.all_distances(wide, wide[:2]), 3)
        )
        assert KDTree(np.empty((0, 2))).query([0, 0]) == (math.inf, 0)

    @pytest.mark.parametrize("bad", [math.nan, -math.inf])
    def test_a_value_that_is_not_finite_is_named(self, bad):
        damaged, tree = POINTS.copy(), KDTree(POINTS)
        damaged[77, 2] = bad
        for call in (KDTree, tree.query, tree.insert, lambda x: tree.query_ball_point(x, 1)):
            with pytest.raises(ValueError, match=r"row 77, column 2.*must be finite"):
                call(damaged)
        assert tree.n == 600


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: KDTree([1, 2]), r"must be of shape \(n, m\)"),
        (lambda tree: KDTree(POINTS, leafsize=0), "leafsize must be at least 1"),
        (lambda tree: KDTree(POINTS, boxsize=-1), "boxsize"),
        (lambda tree: tree.query([1, 2]), "must consist of vectors of length 3"),
        (lambda tree: tree.query(OTHERS, 0), "at least 1"),
        (lambda tree: tree.query(OTHERS, 1.5), "k must be an integer"),
        (lambda tree: tree.query(OTHERS, p=0), "p-norms"),
        (lambda tree: tree.query(OTHERS, eps=-1), "eps"),
        (lambda tree: tree.query(OTHERS, workers=0), "Invalid number of workers"),
        (lambda tree: tree.query(OTHERS, distance_upper_bound=math.nan), "distance_upper_bound"),
        (lambda tree: tree.query_ball_point(OTHERS, math.nan), "NaN"),
        (lambda tree: tree.query_pairs(1, output_type="list"), "Invalid output type"),
        (lambda tree: tree.query_ball_tree(KDTree([[1]]), 1), "different dimensionality"),
        (lambda tree: tree.query_ball_tree(KDTree(POINTS, boxsize=1), 1), "different periodic boxes"),
        (lambda tree: tree.count_neighbors(tree, [2, 1], cumulative=False), "non-decreasing"),
        (lambda tree: tree.count_neighbors(tree, 1, weights=[1]), "Number of weights"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(KDTree(POINTS))


class TestEditing:
    @given(st.integers(0, 2**32), st.sampled_from([3, 1000]))
    def test_every_query_equals_a_search_of_the_live_points(self, seed, n_values):
        rng = np.random.default_rng(seed)
        points = rng.integers(0, n_values, (rng.choice([0, 5, 2500]), 2)) * 1.0
        tree, alive = KDTree(points), np.ones(len(points), bool)
        for _ in range(6):
            new = rng.integers(0, n_values, (rng.choice([0, 1, 40, 300]), 2)) * 1.0
            assert tree.insert(new).tolist() == list(range(len(points), len(points) + len(new)))
            points, alive = np.vstack([points, new]), np.r_[alive, np.ones(len(new), bool)]
            doomed = alive & (rng.random(len(points)) < rng.choice([0, 0.02, 0.4, 1], p=[0.3, 0.4, 0.25, 0.05]))
            tree.delete(np.flatnonzero(doomed))
            alive &= ~doomed

            queries, live = rng.integers(0, n_values, (rng.choice([5, 260]), 2)), np.flatnonzero(alive)
            distances = np.sqrt(((queries[:, None] - points[live]) ** 2).sum(axis=2))
            for k in (1, 40):
                expected, at = reference.nearest(np.pad(distances, [(0, 0), (0, k)], constant_values=math.inf), k)
                found = tree.query(queries, range(1, k + 1))
                np.testing.assert_equal(found, (expected, np.r_[live, [len(points)] * k][at]))
            offsets, at, expected = reference.within(distances, n_values / 3)
            found = tree.query_ball_flat(queries, n_values / 3, return_distance=True)
            np.testing.assert_equal(tuple(found), (offsets, live[at], expected))
            np.testing.assert_equal(tree.query_ball_point(queries, n_values / 3, return_length=True), np.diff(offsets))
        np.testing.assert_array_equal(tree.data, np.where(alive[:, None], points, np.nan))

    def test_searches_between_trees_leave_out_deleted_points(self):
        tree = KDTree([[0], [1], [2], [3]])
        tree.delete([0, 2])
        tree.insert([4])
        assert tree.query_ball_tree(tree, 1) == [[], [1], [], [3, 4], [3, 4]]
        assert tree.query_pairs(2) == {(1, 3), (3, 4)}
        assert tree.count_neighbors(tree, 1, weights=[100, 1, 100, 2, 3]) == 1 + 25
        assert (tree.mins.item(), tree.maxes.item()) == (1, 4)

    def test_float64_points_in_a_float32_tree_keep_their_precision(self):
        tree = KDTree(np.zeros((3, 1), np.float32))
        tree.insert([0.1])
        assert tree.query([0.1]) == (0, 3)

    def test_an_edited_tree_from_a_read_only_map_can_be_edited(self, tmp_path):
        tree = KDTree(POINTS)
        tree.delete(0)
        joblib.dump(tree, tmp_path / "tree")
        tree = joblib.load(tmp_path / "tree", mmap_mode="r")
        tree.delete(1)
        assert tree.query_ball_point(POINTS[0], 9) == list(range(2, 600))
        with pytest.raises(IndexError):
            tree.delete(0)

    def test_deleting_takes_no_memory_for_indices_that_are_long_gone(self):
        tree = KDTree([[0]])
        tree.delete(tree.insert(np.ones((10**6, 1))))
        latest = tree.insert([[1], [2]])
        tracemalloc.start()
        tree.delete(latest[0])
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < 10**5
        assert tree.query_ball_point([0], 9) == [0, latest[1]]

    @pytest.mark.parametrize("index", [-1, 0, 600])
    def test_a_refused_delete_removes_nothing(self, index):
        tree = KDTree(POINTS)
        tree.delete(0)
        with pytest.raises(IndexError, match=f"Index {index} is not in the tree"):
            tree.delete([5, index])
        with pytest.raises(TypeError, match="integers"):
            tree.delete(np.ones(600, bool))
        assert tree.query(POINTS[5]) == (0, 5)


def test_radius_results_of_any_length_ascend_across_trees():
    points = np.random.default_rng(0).random((220_000, 1))
    tree = KDTree(points[:200_000])
    tree.insert(points[200_000:])
    radii = np.geomspace(1e-5, 0.1, 30)
    found = tree.query_ball_flat(np.full((30, 1), 0.5), radii, return_distance=True)
    np.testing.assert_equal(tuple(found), reference.within(np.tile(abs(points.T - 0.5), (30, 1)), radii))
