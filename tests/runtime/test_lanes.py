import numpy as np
import pytest

from trivium._runtime import lanes
from trivium._runtime.compile import helper, kernel

WIDTH = 8


@kernel
def arithmetic(x, y, out):
    a, b = lanes.load(x, 0, WIDTH), lanes.load(y, 0, WIDTH)
    total = lanes.splat(x[0], WIDTH)
    total += a * b - 2 / b
    lanes.store(out, 0, total)
    lanes.store(out, 8, lanes.select(a < b, lanes.square_root(lanes.absolute(a)), 7))
    lanes.store(out, 16, lanes.minimum(lanes.maximum(a, 0), b))
    lanes.store(out, 24, lanes.muladd(a, 2, lanes.rounded(b)))
    lanes.store(out, 32, lanes.shift_in(a, b))
    lanes.store(out, 40, lanes.load_first(x, 5, 3, WIDTH))
    lanes.prefetch(x, 10**9)


@kernel
def fill_first(count, out):
    lanes.store_first(out, 1, count, lanes.splat(1.0, 4))


@pytest.mark.parametrize(("count", "written"), [(0, []), (3, [1, 2, 3]), (9, [1, 2, 3, 4])])
def test_a_partial_store_leaves_the_rest_alone(count, written):
    out = np.zeros(6)
    fill_first(count, out)
    assert np.flatnonzero(out).tolist() == written


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_arithmetic_rounds_as_numpy_does(dtype):
    x, y = np.random.default_rng(0).normal(0, 3, (2, WIDTH)).astype(dtype)
    out = np.empty((6, WIDTH), dtype)
    arithmetic(x, y, out)
    expected = [
        x[0] + (x * y - 2 / y),
        np.where(x < y, np.sqrt(abs(x)), 7),
        np.minimum(np.maximum(x, 0), y),
        2 * x + np.rint(y),
        [y[-1], *x[:-1]],
        [*x[5:], 0, 0, 0, 0, 0],
    ]
    np.testing.assert_array_equal(out, expected)


@kernel
def summaries(x):
    a = lanes.load(x, 0, WIDTH)
    whole = lanes.convert(a, np.int32) + lanes.lane_numbers(np.int32, WIDTH)
    negative = lanes.bits(lanes.reinterpret(a, np.int64) >> 63 != 0)
    return (
        (lanes.lane_sum(a), lanes.lane_min(a), lanes.lane_max(a), lanes.lane(a, 2)),
        (lanes.lane_sum(whole), negative, lanes.lowest_bit(negative), lanes.count_bits(negative)),
        lanes.bits((a > 0) & (a <= 4)),
    )


def test_summaries_across_lanes():
    x = np.array([1.5, -2, 3, 4, -5.5, 6, 7, 8])
    assert summaries(x) == ((22, -5.5, 8, 3), (22 + 28, 0b10010, 1, 2), 0b1101)


def test_a_helper_cannot_be_called_from_python():
    with pytest.raises(TypeError, match="only kernels"):
        helper(lambda: 1)()
