"""The one compile policy. Every compiled function in the package is a `kernel` or a `helper`."""

import os
from collections.abc import Callable, Collection
from typing import Any, overload

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from trivium._runtime.cache import KernelCache

# A child forked while another thread compiles would inherit a lock that nobody will release.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def _compile_lazily(function: Callable[..., Any], fastmath: Collection[str], **options: bool) -> Any:
    return numba.njit(
        function,
        # Stated even when empty: otherwise a helper inherits the flags of its first caller.
        fastmath=set(fastmath) or False,
        error_model="numpy",
        no_cfunc_wrapper=True,
        # Without Numba's allocator, slicing an array or passing it on costs no atomic reference count.
        _nrt=False,
        **options,
    )


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](*, fastmath: Collection[str]) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, fastmath: Collection[str] = ()) -> Any:
    """Compile a function that Python calls: on first use, cached on disk, and without the GIL.

    A kernel neither allocates nor returns arrays; its caller passes outputs and scratch.
    `fastmath` lists LLVM's flags. "nnan" and "ninf" would remove the tests for NaN and inf.
    """
    if function is None:
        return lambda function: kernel(function, fastmath=fastmath)  # type: ignore[call-overload]
    dispatcher = _compile_lazily(function, fastmath, nogil=True)
    dispatcher._cache = KernelCache(function)
    return dispatcher


@overload
def helper[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def helper[Function: Callable[..., Any]](
    *, inline: bool = True, fastmath: Collection[str] = ()
) -> Callable[[Function], Function]: ...
def helper(function: Any = None, /, *, inline: bool = True, fastmath: Collection[str] = ()) -> Any:
    """Compile a function that only kernels call. `inline=False` suits a large or rarely run one."""
    if function is None:
        return lambda function: helper(function, inline=inline, fastmath=fastmath)  # type: ignore[call-overload]
    dispatcher = _compile_lazily(function, fastmath, forceinline=inline, no_cpython_wrapper=True)
    # It has no entry point for Python, and Numba would jump to address zero.
    dispatcher.__class__ = _Helper
    return dispatcher


class _Helper(CPUDispatcher):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"{self.__name__} is a helper: only kernels can call it")


def frozen[Array: np.ndarray](array: Array) -> Array:
    """A read-only view. Numba compiles once for writable and once for read-only input; this picks one."""
    if array.flags.writeable:
        array = array.view()
        array.setflags(write=False)
    return array
