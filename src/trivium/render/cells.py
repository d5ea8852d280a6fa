"""How one value is written, whatever the format."""

import math
import numbers
import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

#: A longer vector is cut short in print. Data frames and JSON keep it whole.
LONGEST_VECTOR = 12

# Control characters, line separators, overrides of direction, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_RAISED = str.maketrans("-0123456789()", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True)
class Formula:
    """Digits and operators with no user's text among them, such as 3/9 × 4/9. A data frame takes `value`."""

    text: str
    value: float | None = None


def is_short(value: float, digits: int = 10) -> bool:
    """Whether this is a decimal of few digits and at most eight places, but for the rounding of floats."""
    return math.isfinite(value) and float(f"{value:.14g}") == round(float(f"{value:.{digits}g}"), 8)


def number(value: float) -> str:
    """A short decimal in full, and any other to four places or four digits. Never with trailing zeros."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞" if value > 0 else "-∞"
    if value == 0:
        return "0"
    if not 1e-6 <= abs(value) < 1e15:
        return re.sub(r"e\+?(-?)0*", r"e\1", f"{value:.4g}")
    digits = f"{value:.14g}" if is_short(value) else f"{value:.4f}" if abs(value) >= 0.1 else f"{value:.4g}"
    digits = f"{Decimal(digits):f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def plain(text: object) -> str:
    """One line in which nothing can steer a terminal: such characters are spelled out, as in \\x1b."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def show(cell: object) -> str:
    """A number, a vector (any tuple), a formula or a label as one line of text. None is blank."""
    if cell is None:
        return ""
    if isinstance(cell, Formula):
        return cell.text
    if isinstance(cell, tuple):
        items = [show(item) for item in cell[:LONGEST_VECTOR]] + ["…"] * (len(cell) > LONGEST_VECTOR)
        return f"({', '.join(items)})"
    if isinstance(cell, numbers.Real) and not isinstance(cell, numbers.Integral):
        return number(float(cell))
    return plain(cell)


def is_numeric(cell: object) -> bool:
    return isinstance(cell, numbers.Real | tuple | Formula) and not isinstance(cell, bool)


def raised(text: object) -> str:
    """Digits, minus and parentheses as a superscript."""
    return str(text).translate(_RAISED)


def lowered(count: int) -> str:
    return str(count).translate(_LOWERED)


def row_name(row: int) -> str:
    """Rows count from 1 in print, as in the book."""
    return f"x{row + 1}"


def feature_name(names: tuple[str, ...] | None, column: int) -> str:
    return names[column] if names else "x" + raised(f"({column + 1})")


def signed_sum(terms: Iterable[tuple[float, str]]) -> str:
    """[(3, "x"), (-1, "y"), (0, "")] as 3x - y."""
    text = ""
    for factor, symbol in terms:
        if factor:
            sign = (" - " if text else "-") if factor < 0 else " + " if text else ""
            text += sign + ("" if abs(factor) == 1 and symbol else number(abs(factor))) + symbol
    return text or "0"
