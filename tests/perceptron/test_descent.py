import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import OptimizeResult, minimize, rosen, rosen_der

from trivium import gradient_descent


def square(x):
    return x @ x


def test_worked_example():
    result = gradient_descent(square, 1, jac=lambda x: 2 * x, eta=0.4, stop="step", tol=0.01, trace=True)
    assert isinstance(result, OptimizeResult)
    assert (result.success, result.nit, result.trace.outcome) == (True, 4, "converged")
    assert_allclose([step.point[0] for step in result.trace.steps], [0.2, 0.04, 0.008, 0.0016])
    assert_allclose([step.measure for step in result.trace.steps], [0.8, 0.16, 0.032, 0.0064])


@pytest.mark.parametrize(("stop", "n_steps"), [("gradient", 8), ("step", 7), ("value", 5)])
def test_each_stopping_rule(stop, n_steps):
    """x halves at each step: the gradient is 2x, the move x, and the change 3x²."""
    assert gradient_descent(square, 1, eta=0.25, stop=stop, tol=0.01).nit == n_steps


@pytest.mark.parametrize("jac", [None, rosen_der])
def test_line_search_solves_rosenbrock_and_never_goes_up(jac):
    result = gradient_descent(rosen, [-1.2, 1], jac=jac, trace=True)
    assert result.success
    assert_allclose(result.x, [1, 1], atol=1e-5)
    assert (np.diff([step.value for step in result.trace.steps]) <= 0).all()


@pytest.mark.parametrize(("steepness", "floor"), [(1e-4, 0), (1e8, 0), (1, 1000)])
def test_line_search_needs_no_tuning(steepness, floor):
    result = gradient_descent(lambda x: steepness * square((x - 50) * [1, 3]) + floor, [0, 0])
    assert result.success
    assert_allclose(result.x, 50, atol=0.01)


def test_line_search_stays_inside_the_domain():
    result = gradient_descent(lambda x: 100 * x - np.log(x), 3)
    assert result.success
    assert_allclose(result.x, 0.01, rtol=1e-5)


def test_as_a_method_of_minimize():
    def bowl(x, centre):
        return square(x - centre), 2 * (x - centre)

    result = minimize(bowl, [0, 0], args=(3,), jac=True, method=gradient_descent, tol=1e-9, options={"eta": 0.1})
    assert_allclose(result.x, 3, atol=1e-9)
    assert_array_equal(gradient_descent(bowl, [0, 0], 3, True, eta=0.1, tol=1e-9).x, result.x)
    limited = minimize(rosen, [0, 0], method=gradient_descent, options={"maxiter": 3})
    assert (limited.success, limited.status, limited.nit) == (False, 1, 3)
    with pytest.raises(ValueError, match="cannot use bounds"):
        minimize(rosen, [0, 0], method=gradient_descent, bounds=[(0, 1)] * 2)


def test_callbacks_and_counts():
    seen, calls = [], []

    def stop_early(intermediate_result):
        if intermediate_result.fun < 0.1:
            raise StopIteration

    result = gradient_descent(lambda x: calls.append(x) or square(x), 1, eta=0.25, callback=seen.append)
    assert (len(seen), len(calls)) == (result.nit, result.nfev)
    stopped = gradient_descent(square, 1, eta=0.25, callback=stop_early)
    assert (stopped.success, stopped.nit) == (False, 2)


@pytest.mark.parametrize("stop", ["gradient", "step", "value"])
@pytest.mark.parametrize(
    ("fun", "options", "outcome"),
    [
        (square, {"eta": 1.1}, "diverged"),
        (square, {"eta": 1, "max_iter": 50}, "max_iter"),
        (lambda x: -x, {}, "diverged"),
        (lambda x: -square(x), {"eta": 0.5}, "diverged"),
        (lambda x: math.cosh(x[0]), {"eta": 1000}, "diverged"),
        (np.sqrt, {"eta": 5}, "nan"),
        (lambda x: math.nan, {}, "nan"),
        (square, {"jac": lambda x: x * math.nan}, "nan"),
        (square, {"jac": lambda x: -2 * x}, "stalled"),
        (square, {"eta": 1e-30}, "stalled"),
    ],
)
def test_failure_is_never_success(fun, options, outcome, stop):
    result = gradient_descent(fun, 1.0, stop=stop, trace=True, **options)
    assert (result.success, result.trace.outcome) == (False, outcome)
    assert np.isfinite(result.x).all()


def test_a_start_at_the_minimum_takes_no_step():
    result = gradient_descent(square, [0, 0], stop="step", tol=0)
    assert (result.success, result.nit) == (True, 0)


def test_trace_is_capped_and_changes_nothing():
    plain, traced = (gradient_descent(square, [1, 2], eta=0.003, trace=trace) for trace in (False, True))
    assert_array_equal(plain.x, traced.x)
    assert (plain.nfev, "trace" in plain) == (traced.nfev, False)
    assert (traced.trace.capped, len(traced.trace.steps), traced.trace.n_steps) == (True, 1000, plain.nit)


def test_surface_surrounds_the_path():
    surface = gradient_descent(lambda x: x[0] ** 2 + 3 * x[1] ** 2, [2, -1], trace=True).trace.surface
    assert surface.xs[0] < 0 < 2 < surface.xs[-1]
    assert surface.values[5][9] == pytest.approx(surface.xs[9] ** 2 + 3 * surface.ys[5] ** 2)
    line = gradient_descent(lambda x: x[0] - math.log(x[0]), 4, eta=0.5, trace=True).trace.surface
    assert (line.ys, len(line.values), math.isnan(line.values[0][0])) == ((), 1, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x0": [np.nan]}, "x0 must be"),
        ({"x0": []}, "x0 must be"),
        ({"eta": 0}, "'eta' parameter"),
        ({"stop": "soon"}, "'stop' parameter"),
        ({"fun": lambda x: x}, "must return one number"),
        ({"jac": lambda x: [1]}, "must have 2 values"),
        ({"rate": 1}, "unexpected keyword argument 'rate'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gradient_descent(**{"fun": square, "x0": [1, 2]} | options)


@pytest.mark.parametrize("height", [1e6, 1e9, 1e12, -1e14])
def test_a_large_constant_does_not_hide_the_slope(height):
    result = gradient_descent(lambda x: height + (x - 3) ** 2, 0)
    assert (result.x.item() - 3) ** 2 <= 4 * np.spacing(abs(height))
