"""A shard is skipped on the word of its box, so no row may measure nearer than the box does."""

import numpy as np
import pytest

from trivium import NearestNeighbors
from trivium.distributed.routing import Box


def box_and_nearest(rows, queries, **options):
    model = NearestNeighbors(n_neighbors=1, algorithm="brute", **options).fit(rows)
    return Box.around(rows, model._search.measure.kernel), model.kneighbors(queries)[0][:, 0]


@pytest.mark.parametrize("p", [1, 1.5, 2, 3, 200, np.inf])
def test_no_row_is_nearer_than_its_box_at_any_scale(p):
    rng = np.random.default_rng(0)
    for exponent in [-322, -300, -170, -140, -3, 0, 150, 300, 307] * 6:
        scales = 10.0 ** np.minimum(exponent + rng.integers(3, size=3), 307)
        rows, queries = rng.integers(-3, 4, (2, 3)) * scales, rng.integers(-9, 10, (60, 3)) * scales
        weights = rng.choice([0, 1e-39, 0.1, 1, 7, 1e39], 3)
        box, nearest = box_and_nearest(rows, queries, p=p, metric_params={"w": weights})
        assert (box.distances(queries) <= nearest).all()


def test_the_box_of_one_row_is_as_far_as_the_row_all_round_the_sphere():
    queries = np.random.default_rng(0).uniform(-4, 4, (200, 2))
    queries[:2] = [[0.3, 1], [-0.3, 1 - np.pi]]
    box, nearest = box_and_nearest(queries[:1], queries, metric="haversine")
    assert (box.distances(queries) <= nearest).all()
    np.testing.assert_allclose(box.distances(queries), nearest, rtol=1e-8, atol=1e-300)


def test_weights_that_magnify_underflow_get_no_box():
    # The corner (1e-170, 0) would measure 1e-20, and the first row measures 1e-30.
    rows = np.array([[1e-170, 1e-30], [1, 0]])
    assert box_and_nearest(rows, np.zeros((1, 2)), metric_params={"w": [1e300, 1]})[0] is None
