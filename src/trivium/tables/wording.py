"""Counts and lists as they appear in notes and errors."""

from collections.abc import Iterable
from typing import Any


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def quoted(value: Any) -> str:
    """A user's value, short enough for one line and with control characters escaped."""
    return repr(value[:57] + "..." if isinstance(value, str) and len(value) > 60 else value)


def listed(values: Iterable[Any], most: int = 8) -> str:
    values = list(values)
    shown = ", ".join(map(quoted, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
