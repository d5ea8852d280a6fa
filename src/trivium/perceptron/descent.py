"""Gradient descent."""

import inspect
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dnrm2
from scipy.optimize import OptimizeResult

from trivium._inputs.arrays import Doubles
from trivium._inputs.masks import unmasked
from trivium._inputs.parameters import BOOLEAN, CALLABLE, NONE, check_parameter, integer, one_of, real
from trivium.perceptron.objective import Objective, sample_surface
from trivium.trace.descent import DescentStep, DescentTrace

_RULES = {
    "fun": CALLABLE,
    "jac": NONE | BOOLEAN | CALLABLE,
    "eta": NONE | real(0, ends="()"),
    "stop": one_of("gradient", "step", "value"),
    "tol": real(0),
    "max_iter": integer(0),
    "callback": NONE | CALLABLE,
    "trace": BOOLEAN,
}
_MESSAGES = {  # in the order of `status`
    "converged": "The {measure} fell under the tolerance.",
    "max_iter": "The limit on steps was reached before the {measure} fell under the tolerance.",
    "stalled": "No step along the gradient lowers the function: rounding limits it here, or the gradient is wrong.",
    "diverged": "The descent diverged: the step is too large, or the function has no minimum.",
    "nan": "The function or its gradient was NaN.",
    "callback": "The callback raised StopIteration.",
}
_MEASURES = {"gradient": "gradient", "step": "move in x", "value": "change in the function"}

_SUFFICIENT_DECREASE = 1e-4  # Armijo's constant
_HIGHEST, _LOWEST = 1e12, -1e100  # times the size of the first value; beyond them the descent has diverged
_MOST_STEPS, _MOST_NUMBERS = 1000, 1_000_000  # in a trace


class _Place(NamedTuple):
    x: Doubles
    value: float
    gradient: Doubles


def gradient_descent(
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: Any = (),
    jac: Callable[..., Any] | bool | None = None,
    *,
    eta: float | None = None,
    stop: Literal["gradient", "step", "value"] = "gradient",
    tol: float = 1e-6,
    max_iter: int = 10_000,
    callback: Callable[..., Any] | None = None,
    trace: bool = False,
    **from_minimize: Any,
) -> OptimizeResult:
    """Minimise a function by x ← x − η∇f(x). It also serves as `method=` in `scipy.optimize.minimize`.

    Parameters
    ----------
    fun : callable
        `fun(x, *args)` gives a number, for a vector x.
    x0 : float or array-like of shape (n,)
    args : tuple, default=()
    jac : callable, True or None, default=None
        The gradient `jac(x, *args)`; True if `fun` returns the value and the gradient; None for central differences.
    eta : float or None, default=None
        A fixed step size. None halves a trial step until the function falls enough.
    stop : {"gradient", "step", "value"}, default="gradient"
        What must fall under `tol`: the gradient's length, the length of the move, or the change in the function.
    tol : float, default=1e-6
    max_iter : int, default=10_000
    callback : callable or None, default=None
        Called after each step, as `minimize` would. It may raise StopIteration.
    trace : bool, default=False
        Keep the steps in the result's `trace`. With one or two variables this also samples `fun` around the path.
    **from_minimize
        `maxiter` stands for `max_iter`, and `disp` prints the message. Hessians, bounds and constraints are refused.

    Returns
    -------
    OptimizeResult
        `x`, `fun`, `jac`, `nit`, `nfev`, `njev`, `success`, `message` and `status`: 0 converged, 1 reached
        `max_iter`, 2 stalled, 3 diverged, 4 met a NaN, 5 stopped by the callback. `x` is the last sound point.

    Examples
    --------
    >>> result = gradient_descent(lambda x: x**2, 1, eta=0.4, stop="step", tol=0.01)
    >>> result.x.round(6), result.nit
    (array([0.0016]), 4)
    """
    max_iter, verbose = from_minimize.pop("maxiter", max_iter), from_minimize.pop("disp", False)
    _refuse_the_rest(from_minimize)
    for (name, rule), value in zip(_RULES.items(), (fun, jac, eta, stop, tol, max_iter, callback, trace), strict=True):
        check_parameter("gradient_descent", name, value, rule)
    x = np.atleast_1d(np.array(unmasked(x0), np.float64))
    if x.ndim != 1 or not x.size or not np.isfinite(x).all():
        raise ValueError(f"x0 must be a finite number or a vector of them, but got {x0!r}")

    objective = Objective(fun, jac, args if isinstance(args, tuple) else (args,))
    steps: list[DescentStep] = []
    room = min(_MOST_STEPS, _MOST_NUMBERS // len(x)) if trace else 0
    with np.errstate(all="ignore"):  # overflow and NaN become the reason for stopping
        first = here = _Place(x, objective.value(x), objective.gradient(x))
        outcome, n_steps, trial = _trouble(here, first), 0, 1.0
        while outcome is None:
            if (slope := _length(here.gradient)) == 0 or (stop == "gradient" and slope < tol):
                outcome = "converged"
                break
            if n_steps == max_iter:
                outcome = "max_iter"
                break
            size, there = _move(objective, here, eta or trial, search=eta is None)
            if _same(there.x, here.x):
                outcome = "converged" if slope < tol else "stalled"
            if outcome := outcome or _trouble(there, first):
                break
            measure = _measure(objective, here, there, stop, tol)
            if len(steps) < room:
                steps.append(DescentStep(_vector(here.gradient), size, _vector(there.x), there.value, measure))
            here, trial, n_steps = there, _next_trial(here, there, size), n_steps + 1
            if callback is not None and _asks_to_stop(callback, here):
                outcome = "callback"
            elif measure < tol:
                outcome = "converged"

        result = OptimizeResult(
            x=here.x,
            fun=here.value,
            jac=here.gradient,
            nit=n_steps,
            nfev=objective.n_values,
            njev=objective.n_gradients,
            success=outcome == "converged",
            status=list(_MESSAGES).index(outcome),
            message=_MESSAGES[outcome].format(measure=_MEASURES[stop]),
        )
        if trace:
            path = np.array([first.x, *(step.point for step in steps), here.x])
            result.trace = DescentTrace(
                start=_vector(first.x),
                start_value=first.value,
                steps=tuple(steps),
                capped=n_steps > len(steps),
                n_steps=n_steps,
                end=_vector(here.x),
                end_value=here.value,
                eta=None if eta is None else float(eta),
                stop=stop,
                tol=float(tol),
                outcome=outcome,
                surface=sample_surface(objective, path, [first.value, *(step.value for step in steps), here.value]),
            )
    if verbose:
        print(result.message)
    return result


def _refuse_the_rest(options: dict[str, Any]) -> None:
    for name, value in options.items():
        if name not in ("hess", "hessp", "bounds", "constraints"):
            raise TypeError(f"gradient_descent() got an unexpected keyword argument {name!r}")
        if value is not None and not (isinstance(value, tuple | list) and not value):
            raise ValueError(f"gradient_descent cannot use {name}.")


def _length(vector: Doubles) -> float:
    return dnrm2(vector)  # NumPy's squares first, and overflows


def _same(a: Doubles, b: Doubles) -> bool:
    return not np.count_nonzero(a != b)  # on short vectors, several times quicker than `array_equal`


def _vector(array: Doubles) -> tuple[float, ...]:
    return tuple(array.tolist())


def _move(objective: Objective, here: _Place, size: float, *, search: bool) -> tuple[float, _Place]:
    """The step size taken, and where it leads. A search treats NaN as too high, so it stays inside the domain."""
    slope = _length(here.gradient)
    while True:
        x = here.x - size * here.gradient
        value = objective.value(x) if np.isfinite(x).all() else math.inf
        if not search or value <= here.value - _SUFFICIENT_DECREASE * size * slope * slope or _same(x, here.x):
            return size, _Place(x, value, objective.gradient(x) if math.isfinite(value) else here.gradient)
        size /= 2


def _next_trial(before: _Place, after: _Place, size: float) -> float:
    """Barzilai and Borwein's step, the inverse of the curvature along the last move; double if that is not positive."""
    move, change = after.x - before.x, after.gradient - before.gradient
    trial = float((move @ change) / (change @ change))
    return min(trial if trial > 0 else 2 * size, 1e300)


def _trouble(place: _Place, first: _Place) -> Any:
    if math.isnan(place.value):
        return "nan"
    scale = max(1.0, abs(first.value))
    if not _LOWEST * scale < place.value < _HIGHEST * scale:
        return "diverged"
    if np.isfinite(place.gradient).all():
        return None
    return "diverged" if np.isinf(place.gradient).any() else "nan"


def _measure(objective: Objective, before: _Place, after: _Place, stop: str, tol: float) -> float:
    if stop != "value":
        return _length(after.gradient if stop == "gradient" else after.x - before.x)
    change = abs(after.value - before.value)
    if change < tol:  # a step that jumps across a valley to the same height has not converged
        return max(change, after.value - objective.value((before.x + after.x) / 2))
    return change


def _asks_to_stop(callback: Callable[..., Any], place: _Place) -> bool:
    try:
        if set(inspect.signature(callback).parameters) == {"intermediate_result"}:
            callback(intermediate_result=OptimizeResult(x=place.x.copy(), fun=place.value))
        else:
            callback(place.x.copy())
    except StopIteration:
        return True
    return False
