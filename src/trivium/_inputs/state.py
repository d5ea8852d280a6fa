"""What a model file holds for one object, checked piece by piece as the object takes it back.

A class that can be saved has two methods:

    def _state(self) -> dict[str, Any]           # arrays, JSON values, or dicts and lists of those
    def _restore(self, state: SavedState) -> None

The file itself keeps an estimator's parameters, `n_features_in_` and `feature_names_in_`, and sets them
before `_restore`. Save only what cannot be derived, since every key is part of the format for good.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trivium._inputs.parameters import Rule

type Shape = tuple[int | None, ...]


class DamagedModelError(ValueError):
    """A model file whose parts do not fit together."""


class SavedState:
    """Untrusted values by name. A None in a shape stands for any length."""

    def __init__(self, values: Any, path: str = "") -> None:
        self._values, self._path = values, path
        self.require(isinstance(values, Mapping), "", "is not a group of named values")

    def __contains__(self, name: str) -> bool:
        return self._values.get(name) is not None

    def require(self, holds: Any, name: str, problem: str) -> None:
        if not holds:
            raise DamagedModelError(f"the model file is damaged: {self._path + name!r} {problem}")

    def value(self, name: str, rule: Rule) -> Any:
        value = self._values.get(name)
        self.require(rule.allows(value), name, f"is not {rule.description}")
        return value

    def group(self, name: str) -> SavedState:
        return SavedState(self._values.get(name), f"{self._path}{name}.")

    def groups(self, name: str) -> list[SavedState]:
        items = self._values.get(name)
        self.require(isinstance(items, list), name, "is not a list")
        return [SavedState(item, f"{self._path}{name}.{at}.") for at, item in enumerate(items)]

    def strings(self, name: str) -> list[str]:
        items = self._values.get(name)
        self.require(isinstance(items, list) and all(isinstance(item, str) for item in items), name, "is not text")
        return items

    def array(self, name: str, shape: Shape) -> np.ndarray:
        """An array of any dtype, such as labels."""
        array = self._values.get(name)
        self.require(isinstance(array, np.ndarray), name, "is not an array")
        fits = array.ndim == len(shape) and all(n in (None, m) for n, m in zip(shape, array.shape, strict=True))
        self.require(fits, name, f"has shape {array.shape} in place of {shape}")
        return np.asarray(array, order="C")

    def floats(self, name: str, shape: Shape, *, least: float = -np.inf) -> np.ndarray:
        """Finite float32 or float64 values."""
        array = self.array(name, shape)
        self.require(array.dtype in (np.float32, np.float64), name, "does not hold floats")
        self.require((np.isfinite(array) & (array >= least)).all(), name, "holds an impossible value")
        return array

    def indices(self, name: str, shape: Shape, *, below: int) -> np.ndarray:
        """Integers in `range(below)`."""
        array = self.array(name, shape)
        self.require(array.dtype in (np.int32, np.int64), name, "does not hold integers")
        self.require(((array >= 0) & (array < below)).all(), name, "holds an index out of range")
        return array
