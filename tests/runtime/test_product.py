import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from trivium._runtime.product import add_product


@pytest.mark.parametrize(
    ("n_rows", "depth", "n_columns"), [(1, 1, 1), (5, 3, 4), (13, 256, 7), (7, 600, 10), (6, 9, 21)]
)
def test_a_product_is_added_and_rounds_alike_in_any_batch(n_rows, depth, n_columns):
    rng, stride = np.random.default_rng(0), n_columns + -n_columns % 4
    left, right = rng.normal(size=(n_rows, depth)), rng.normal(size=(depth, stride))
    out, alone = np.ones((n_rows, stride)), np.ones((1, stride))
    add_product(left, right, n_columns, out)
    add_product(left[-1:], right, n_columns, alone)
    assert_allclose(out, 1 + left @ right, atol=1e-12)
    assert_array_equal(alone, out[-1:])
