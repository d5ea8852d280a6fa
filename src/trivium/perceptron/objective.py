"""A caller's function as gradient descent needs it: counted, checked and differentiated."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.masks import unmasked
from trivium.trace.descent import Surface

_RELATIVE_STEP = np.finfo(np.float64).eps ** (1 / 3)  # balances the two errors of a central difference
_HIGH = 1e5  # above this, rounding a value can hide a slope as large as the default tolerance
_SAMPLES = {1: 201, 2: 61}  # along each axis, by the number of variables


class Objective:
    """`jac` is a function, True if `fun` returns the gradient too, or else false for central differences."""

    def __init__(self, fun: Callable[..., Any], jac: Callable[..., Any] | bool | None, args: tuple[Any, ...]) -> None:
        self._fun, self._jac, self._args = fun, jac, args
        self._latest_gradient: Any = math.inf
        self.n_values = self.n_gradients = 0

    def value(self, x: Doubles) -> float:
        self.n_values += 1
        try:
            value = self._fun(x.copy(), *self._args)
        except OverflowError:  # Python's floats raise where NumPy's give infinity
            self._latest_gradient = np.full(len(x), math.inf)
            return math.inf
        if self._jac and not callable(self._jac):
            value, self._latest_gradient = value
        if isinstance(value, float):
            return float(value)
        if value is None or np.size(value) != 1:
            raise ValueError(f"fun must return one number, but returned {value!r}")
        return float(np.asarray(unmasked(value)).item())

    def gradient(self, x: Doubles) -> Doubles:
        """At the x whose value was taken last."""
        self.n_gradients += 1
        if not self._jac:
            return np.array([self._slope(x, axis) for axis in range(len(x))])
        try:
            given = self._jac(x.copy(), *self._args) if callable(self._jac) else self._latest_gradient
        except OverflowError:
            return np.full(len(x), math.inf)
        gradient = np.array(unmasked(given), np.float64).reshape(-1)
        if gradient.shape != x.shape:
            raise ValueError(f"The gradient must have {len(x)} values, as x0 has, but has {gradient.size}.")
        return gradient

    def _slope(self, x: Doubles, axis: int) -> float:
        step = _RELATIVE_STEP * max(1.0, abs(x[axis]))
        slope, height = self._difference(x, axis, step)
        if height > _HIGH and abs(slope) * step < 16 * math.ulp(height):
            # Rounding has swallowed the difference, and a slope of zero would pass for a minimum.
            slope, _ = self._difference(x, axis, step * height ** (1 / 3))
        return slope

    def _difference(self, x: Doubles, axis: int, step: float) -> tuple[float, float]:
        """The slope across x, and the size of the function there."""
        ahead, behind = x.copy(), x.copy()
        for _ in range(4):
            ahead[axis], behind[axis] = x[axis] + step, x[axis] - step
            value = self.value(ahead)
            slope = (value - self.value(behind)) / (ahead[axis] - behind[axis])
            if math.isfinite(slope):
                break
            step /= 1000  # the edge of the function's domain may be nearer than the step
        return slope, abs(value)


def sample_surface(objective: Objective, path: Doubles, values: list[float]) -> Surface | None:
    """The function around a path, centred on its lowest point to show the valley. `values` go with the path."""
    if path.shape[1] not in _SAMPLES:
        return None
    centre = path[np.argmin(values)]
    reach = np.abs(path - centre).max(axis=0)
    reach = 1.15 * np.maximum(reach, reach.max() / 2 or 1.0)
    axes = [np.linspace(c - r, c + r, _SAMPLES[len(reach)]) for c, r in zip(centre, reach, strict=True)]

    def sample(x: Doubles) -> float:
        try:
            value = objective.value(x)
        except ArithmeticError, ValueError, TypeError:  # outside its domain
            return math.nan
        return value if math.isfinite(value) else math.nan

    grid = np.atleast_2d(np.apply_along_axis(sample, 0, np.array(np.meshgrid(*axes))))
    ys = axes[1].tolist() if len(axes) == 2 else []
    return Surface(tuple(axes[0].tolist()), tuple(ys), tuple(map(tuple, grid.tolist())))
