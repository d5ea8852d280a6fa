import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trivium.neighbors.scan.answers import Nearest


@given(
    k=st.sampled_from([1, 2, 15, 16, 17, 100, 300]),
    values=st.sampled_from([[0.0], [math.inf], [0, 5e-324, 1, 1 + 2**-52, 1.7e308, math.inf], np.arange(900) / 7]),
    order=st.sampled_from(["shuffled", "farthest first", "nearest first"]),
    n_batches=st.integers(1, 40),
    seed=st.integers(0, 2**32),
)
def test_the_nearest_are_kept_in_whatever_order_they_come(k, values, order, n_batches, seed):
    random = np.random.default_rng(seed)
    table = random.choice(np.array(values, float), (3, k + random.integers(1000)))
    places = random.permutation(table.size) if order == "shuffled" else table.argsort(axis=None, kind="stable")
    answers, expected = Nearest(np.empty((3, k)), np.empty((3, k), np.intp)), table.argsort(kind="stable")[:, :k]
    distances = np.take_along_axis(table, expected, 1)
    for batch in np.array_split(places[::-1] if order == "farthest first" else places, n_batches):
        answers.add(np.column_stack(np.unravel_index(batch, table.shape)), table.ravel()[batch])
        assert (answers.radii >= distances[:, -1]).all()
    answers.finish()
    np.testing.assert_array_equal(answers.rows, expected)
    np.testing.assert_array_equal(answers.distances, distances)


def test_k_pairs_give_a_radius_at_once():
    answers = Nearest(np.empty((1, 3)), np.empty((1, 3), np.intp))
    answers.add(np.array([[0, 7], [0, 8], [0, 9]]), np.array([3.0, 1, 2]))
    assert answers.radii.tolist() == [3]
