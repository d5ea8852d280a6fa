"""eˣ and log x on float64 lanes, within two units in the last place. The C library's take one number at a time."""

import math

import numpy as np

from trivium._runtime.compile import helper
from trivium._runtime.lanes import Lanes, muladd, reinterpret, select

_LOG_2_HIGH = math.floor(math.log(2) * 2**32) / 2**32  # short enough for its multiples to be exact
_LOG_2_LOW = 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, which is left in the low bits
_ROUNDER_BITS, _ROOT_HALF_BITS = np.array([_ROUNDER, math.sqrt(0.5)]).view(np.int64).tolist()

_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_LOG_SERIES = tuple(2 / power for power in range(21, 0, -2))


@helper
def _polynomial(coefficients: tuple[float, ...], x: Lanes) -> Lanes:
    total = muladd(x, coefficients[0], coefficients[1])
    for coefficient in coefficients[2:]:
        total = muladd(total, x, coefficient)
    return total


@helper
def exp(x: Lanes) -> Lanes:
    """For x ≤ 0, as 2ⁿ·eʳ with |r| ≤ ½ log 2."""
    vanishes = x < -746.0
    x = select(vanishes, 0.0, x)  # underflow is slow
    shifted = muladd(x, 1 / math.log(2), _ROUNDER)
    n = shifted - _ROUNDER
    r = muladd(n, -_LOG_2_LOW, muladd(n, -_LOG_2_HIGH, x))
    # 2ⁿ⁺⁶⁴ is built from its bits, since 2ⁿ itself may be too small to have an exponent.
    power = reinterpret((reinterpret(shifted, np.int64) + (1023 + 64)) << 52, np.float64)
    return select(vanishes, 0.0, _polynomial(_EXP_SERIES, r) * power * 2.0**-64)


@helper
def log(x: Lanes) -> Lanes:
    """For 0 ≤ x < 2⁹⁰⁰, as n·log 2 + log m with √½ ≤ m < √2, where log m = 2 artanh((m − 1)/(m + 1))."""
    bits = reinterpret(x * 2.0**64, np.int64)  # so that the smallest numbers have an exponent too
    exponent = (bits - _ROOT_HALF_BITS) >> 52
    m = reinterpret(bits - (exponent << 52), np.float64)
    n = reinterpret(exponent + _ROUNDER_BITS, np.float64) - (_ROUNDER + 64)
    s = (m - 1.0) / (m + 1.0)
    logarithm = muladd(n, _LOG_2_HIGH, muladd(n, _LOG_2_LOW, s * _polynomial(_LOG_SERIES, s * s)))
    return select(x == 0.0, -np.inf, logarithm)
