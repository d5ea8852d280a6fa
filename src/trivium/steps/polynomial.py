"""Exercises on gradient descent."""

import decimal
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any, Literal

import numpy as np

from trivium._inputs.arrays import Doubles
from trivium._inputs.parameters import check_parameter, real
from trivium.perceptron.descent import gradient_descent
from trivium.steps.inputs import vector
from trivium.trace.descent import DescentStep
from trivium.trace.lesson import Lesson, Polynomial

_SOUND_DIGITS = 14
_STEPS_OF_DIVERGENCE = 8  # later ones would dwarf these in the drawing
_EXACT = decimal.Context(prec=60, traps=[])


def descent(
    coefficients: Sequence[float] | Sequence[Sequence[float]] = (1, 0, 0),
    *,
    start: float | Sequence[float] | None = None,
    eta: float = 0.4,
    stop: Literal["gradient", "step", "value"] = "step",
    tol: float = 0.01,
) -> Lesson:
    """Gradient descent on a polynomial, by default θ², with a fixed step. `gradient_descent` takes any function.

    Parameters
    ----------
    coefficients : sequence of float, or a sequence of those
        From the highest power down to the constant. Several polynomials are summed, each in a variable of its own.
    start : float or sequence of float, optional
        By default 1 for each variable.
    eta, stop, tol
        As in `gradient_descent`.

    Examples
    --------
    >>> [step.point[0] for step in descent().parts[1].steps]
    [0.2, 0.04, 0.008, 0.0016]
    """
    several: Any = coefficients if len(coefficients) and np.ndim(coefficients[0]) else [coefficients]
    polynomials = tuple(tuple(map(float, polynomial)) for polynomial in several)
    if not all(polynomial and np.isfinite(polynomial).all() for polynomial in polynomials):
        raise ValueError(f"coefficients must be finite numbers, at least one for each variable, not {coefficients!r}")
    check_parameter("descent", "eta", eta, real(0, math.inf, "()"))
    check_parameter("descent", "tol", tol, real(0))
    n = len(polynomials)
    first = np.ones(n) if start is None else vector(start, n, "start", "one for each variable")
    # The descent walks on floats, and this holds the decimals that they stand for: 0.3 − 0.1 × 3 is 0, not −5.6e-17.
    decimals: dict[tuple[float, ...], list[Decimal]] = {}

    def by_hand(point: Iterable[float]) -> list[Decimal]:
        return decimals.get(tuple(point)) or list(map(_decimal, point))

    def settled(point: Iterable[float]) -> tuple[float, ...]:
        return tuple(map(float, by_hand(point)))

    def value_and_gradient(point: Doubles) -> tuple[float, Doubles]:
        with decimal.localcontext(_EXACT):
            here = by_hand(point)
            values, slopes = zip(*map(_horner, polynomials, here, strict=True), strict=True)
            gradient = np.array(slopes, float)
            there = [x - _decimal(eta) * slope for x, slope in zip(here, slopes, strict=True)]
            decimals.setdefault(tuple(point - eta * gradient), there)
            return float(sum(values)), gradient

    # A measure that equals the tolerance by hand is not under it, whichever way the floats round.
    options: dict[str, Any] = {"jac": True, "eta": eta, "stop": stop, "tol": tol * (1 - 1e-9), "trace": True}
    trace = gradient_descent(value_and_gradient, first, **options).trace
    if trace.outcome == "diverged" and trace.n_steps > _STEPS_OF_DIVERGENCE:
        opening = gradient_descent(value_and_gradient, first, max_iter=_STEPS_OF_DIVERGENCE, **options).trace
        trace = replace(trace, steps=opening.steps, surface=opening.surface, capped=True)
    steps = tuple(replace(step, point=settled(step.point), measure=_sound_measure(step, stop)) for step in trace.steps)
    return Lesson((Polynomial(polynomials), replace(trace, steps=steps, end=settled(trace.end), tol=float(tol))))


def _sound_measure(step: DescentStep, stop: str) -> float:
    """A move or a change in f is a difference of floats, whose last digits mean nothing."""
    if stop == "step":
        return step.eta * math.hypot(*step.gradient)
    size = max(step.measure, abs(step.value) if stop == "value" else 0)
    return round(step.measure, _SOUND_DIGITS - math.ceil(math.log10(size))) if 0 < size < math.inf else step.measure


def _decimal(value: float) -> Decimal:
    return Decimal(repr(float(value)))


def _horner(coefficients: Sequence[float], x: Decimal) -> tuple[Decimal, Decimal]:
    """The value and the derivative."""
    value = slope = Decimal(0)
    for coefficient in coefficients:
        value, slope = value * x + _decimal(coefficient), slope * x + value
    return value, slope
