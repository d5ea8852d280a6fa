"""Rules for parameters, and the guarantee that a refused fit changes nothing."""

import functools
import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, cast

import numpy as np


class InvalidParameterError(ValueError, TypeError):
    """Both a ValueError and a TypeError, as scikit-learn's is."""


class Rule(NamedTuple):
    """What a parameter may be, as a test and in words. `a | b` allows either."""

    allows: Callable[[Any], bool]
    description: str

    def __or__(self, other: Rule) -> Rule:
        either = f"{self.description} or {other.description}"
        return Rule(lambda value: self.allows(value) or other.allows(value), either)


def instance_of(kind: Any, description: str) -> Rule:
    return Rule(lambda value: isinstance(value, kind), description)


def one_of(*choices: str) -> Rule:
    names = ", ".join(map(repr, choices))
    return Rule(lambda value: isinstance(value, str) and value in choices, f"a str among {{{names}}}")


def integer(least: float = -math.inf) -> Rule:
    return Rule(
        lambda value: isinstance(value, numbers.Integral) and int(value) >= least,
        f"an int in the range [{least}, inf)",
    )


def real(low: float = -math.inf, high: float = math.inf, ends: str = "[)") -> Rule:
    """A number in an interval, whose ends are written as in mathematics: "[)", "(]", "[]" or "()"."""

    def allows(value: Any) -> bool:
        return (
            isinstance(value, numbers.Real)
            and (low <= float(value) if ends[0] == "[" else low < float(value))
            and (float(value) <= high if ends[1] == "]" else float(value) < high)
        )

    return Rule(allows, f"a float in the range {ends[0]}{low}, {high}{ends[1]}")


NONE = Rule(lambda value: value is None, "None")
BOOLEAN = instance_of(bool | np.bool_, "a bool")
CALLABLE = Rule(callable, "a callable")
MAPPING = instance_of(Mapping, "a dict")
ARRAY_LIKE = Rule(
    lambda value: not np.isscalar(value) and (hasattr(value, "__len__") or hasattr(value, "__array__")),
    "an array-like",
)
N_JOBS = NONE | Rule(lambda value: isinstance(value, numbers.Integral) and value != 0, "a non-zero int")
RANDOM_STATE = NONE | integer(0) | instance_of(np.random.RandomState, "a RandomState")


def check_parameter(owner: str, name: str, value: Any, rule: Rule) -> None:
    if not rule.allows(value):
        raise InvalidParameterError(
            f"The {name!r} parameter of {owner} must be {rule.description}. Got {value!r} instead."
        )


def check_parameters(estimator: Any) -> None:
    """Hold an estimator to its `_rules`, a mapping of parameter names to rules."""
    for name, rule in estimator._rules.items():
        check_parameter(type(estimator).__name__, name, getattr(estimator, name), rule)


def note_parameters(estimator: Any) -> None:
    """Keep the values of those that shape a fit: all but `n_jobs` and the estimator's `_read_when_predicting`."""
    others = {"n_jobs", *getattr(estimator, "_read_when_predicting", ())}
    estimator._fitted_with = {name: getattr(estimator, name) for name in estimator._rules if name not in others}


def changed_parameters(estimator: Any) -> list[str]:
    """Those that were set to something else after `note_parameters`."""
    pairs = ((name, old, getattr(estimator, name)) for name, old in getattr(estimator, "_fitted_with", {}).items())
    return [
        name
        for name, old, new in pairs
        if not (old is new or (np.isscalar(old) and np.array_equal(np.asarray(old), new)))
    ]


def fitting[Method: Callable[..., Any]](method: Method) -> Method:
    """For `fit` and `partial_fit`: checks the parameters first, and on any error puts the attributes back.

    The method must therefore replace fitted arrays, never change them in place.
    """

    @functools.wraps(method)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        check_parameters(self)
        before = dict(vars(self))
        note_parameters(self)
        try:
            return method(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return cast(Method, guarded)
