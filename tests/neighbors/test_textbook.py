import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reference import neighbors as reference
from trivium import KDTree, TextbookKDTree
from trivium.neighbors.textbook import MAX_STEPS

SIX = [(2, 3), (5, 4), (9, 6), (4, 7), (8, 1), (7, 2)]


def tied_points(seed, n, m, scale):
    random = np.random.default_rng(seed)
    return random.integers(0, 5, (n, m)) * scale, random.integers(-2, 12, (6, m)) / 2 * scale


trees = {
    "seed": st.integers(0, 99),
    "n": st.integers(1, 60),
    "m": st.integers(1, 4),
    "k": st.integers(1, 9),
    "axis": st.sampled_from(["cycle", "variance"]),
    "median": st.sampled_from(["upper", "lower"]),
}


@given(**trees, p=st.sampled_from([0.5, 1, 2, 3, 100, math.inf]), scale=st.sampled_from([1, 0.1, 1e200, 1e-200]))
def test_neighbours_equal_the_reference(seed, n, m, k, axis, median, p, scale):
    points, queries = tied_points(seed, n, m, scale)
    expected = reference.nearest(reference.all_distances(points, queries, p=p), k)
    for found, wanted in zip(TextbookKDTree(points, axis, median).query(queries, k, p), expected, strict=True):
        np.testing.assert_array_equal(found.reshape(6, k)[:, :n], wanted)


@given(**trees, p=st.sampled_from([2, 3]))
def test_answers_equal_the_fast_trees_in_shape_and_filling(seed, n, m, k, axis, median, p):
    points, queries = tied_points(seed, n, m, 0.1)
    for x in (queries, queries[0], queries.reshape(2, 3, m)):
        ours, theirs = TextbookKDTree(points, axis, median).query(x, k, p), KDTree(points).query(x, k, p=p)
        for found, wanted in zip(ours, theirs, strict=True):
            assert np.shape(found) == np.shape(wanted)
            np.testing.assert_array_equal(found, wanted)


@given(**trees)
def test_every_point_is_either_measured_or_under_a_pruned_side(seed, n, m, k, axis, median):
    points, queries = tied_points(seed, n, m, 1)
    search = TextbookKDTree(points, axis, median).explain(queries[0], k)
    nodes = {node.row: node for node in search.tree.nodes}
    pruned = [step for step in search.steps if step.action == "prune"]
    assert search.n_measured == sum(step.action in ("leaf", "backtrack") for step in search.steps)
    assert search.n_measured + sum(nodes[getattr(nodes[step.row], step.side)].size for step in pruned) == n
    assert all(step.distance > step.radius for step in pruned)
    assert search.steps[-1].best == search.rows


def test_a_ball_that_touches_the_split_crosses_it():
    # The cube root of 4³ rounds to just under 4.
    search = TextbookKDTree([[4], [4], [4], [-4], [-9]], median="lower").explain([0], k=2, p=3)
    assert search.rows == (0, 1)


def test_the_median_and_the_axis_can_be_chosen():
    assert TextbookKDTree(SIX, median="lower").trace_.nodes[0].row == SIX.index((5, 4))
    tall = [(0, 0), (1, 50), (2, 10)]
    assert [TextbookKDTree(tall, axis).trace_.nodes[0].axis for axis in ("cycle", "variance")] == [0, 1]


def test_equal_variances_go_to_the_first_axis():
    values = [0.1, 0.2, 0.3, 0.7, 1.1]
    for shift in range(5):
        points = np.column_stack([np.roll(values, shift), values[::-1]])
        assert TextbookKDTree(points, "variance").trace_.nodes[0].axis == 0


def test_a_long_search_is_capped_and_says_so():
    points = np.random.default_rng(0).random((700, 2))
    search = TextbookKDTree(points).explain([0.5, 0.5], k=700)
    assert (search.capped, len(search.steps), len(search.rows)) == (True, MAX_STEPS, 700)
    assert "only the first 1000 steps" in str(search)


def test_the_points_are_copied_and_their_columns_name_the_axes():
    points = np.array(SIX, float)
    tree = TextbookKDTree(pd.DataFrame(points, columns=["east", "north"], copy=False))
    points[:] = 0
    assert tree.query((2, 4.5)) == (1.5, 0)
    assert "(5, 4) on north" in str(tree)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TextbookKDTree([]), "shape"),
        (lambda: TextbookKDTree([[1, math.nan]]), "NaN at row 0, column 1"),
        (lambda: TextbookKDTree(SIX, axis="widest"), "'axis'"),
        (lambda: TextbookKDTree(SIX).query([1, 2, 3]), "2 coordinates"),
        (lambda: TextbookKDTree(SIX).query([1, math.inf]), "infinity"),
        (lambda: TextbookKDTree(SIX).query([1, 2], k=0), "'k'"),
        (lambda: TextbookKDTree(SIX).query([1, 2], p=0), "'p'"),
        (lambda: TextbookKDTree(SIX).explain(SIX), "one query"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
