"""Calling a kernel without Numba's dispatch, which spends longer on the types of a dozen arrays than a search takes."""

from collections.abc import Callable, Hashable
from typing import Any, cast

import numba

_entries: dict[tuple[Any, Hashable], Any] = {}


def pinned[Function: Callable[..., Any]](function: Function, variant: Hashable) -> Function:
    """The version of a kernel that the first call under this `variant` chose.

    Later calls are not checked, so `variant` must change whenever an argument's dtype, layout or kind does.
    Under NUMBA_BOUNDSCHECK=1 they are.
    """
    return cast(Function, _entries.get((function, variant)) or _first_call(function, variant))


def _first_call(function: Any, variant: Hashable) -> Callable[..., Any]:
    chosen: dict[str, tuple[Any, ...]] = {}

    def call(*arguments: Any) -> Any:
        types = tuple(map(numba.typeof, arguments))
        if chosen.setdefault("types", types) != types:
            raise TypeError(f"{function.__name__} was pinned to {chosen['types']}, and is called with {types}")
        entry = function.compile(types)
        _entries[function, variant] = call if numba.config.BOUNDSCHECK else entry
        return entry(*arguments)

    return call
