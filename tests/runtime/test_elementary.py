import numpy as np
from numpy.testing import assert_allclose

from trivium._runtime.compile import kernel
from trivium._runtime.elementary import exp, log
from trivium._runtime.lanes import load, store


@kernel
def apply(takes_log, values, out):
    for at in range(0, len(values), 4):
        x = load(values, at, 4)
        store(out, at, log(x) if takes_log else exp(x))


def test_exp_down_to_the_smallest_float():
    x = -np.concatenate([np.geomspace(1e-12, 800, 40_000), [0, 745, 1e300, np.inf]])
    apply(False, x, out := np.empty_like(x))
    assert_allclose(out, np.exp(x), rtol=5e-16, atol=1e-323)


def test_log_down_to_zero():
    x = np.concatenate([np.geomspace(5e-324, 1e200, 20_000), np.linspace(0, 2, 20_000), [0.5, 1, 2, 1 - 1e-16]])
    apply(True, x, out := np.empty_like(x))
    with np.errstate(divide="ignore"):
        assert_allclose(out, np.log(x), rtol=5e-16)
