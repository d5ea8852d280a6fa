"""Advice to the compiler, for use in kernels."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

#: An unsigned index spares Numba's test for a negative one. Mixed with a signed integer, it makes a float.
unsigned = cast(Callable[[Any], int], np.uint64)
signed = cast(Callable[[Any], int], np.int64)
double = cast(Callable[[Any], float], np.float64)


@intrinsic
def keep_rolled(_: Any) -> Any:
    """Mark the enclosing loop as short. It emits no instruction.

    LLVM unrolls and vectorises loops of unknown length. For a few rounds, that only adds branches,
    register spills and compile time. A loop whose length is a constant is still unrolled.
    """

    def emit(context: Any, builder: Any, *_: Any) -> None:
        nothing = ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", "", side_effect=True)
        builder.call(nothing, [], attrs=["convergent", "nounwind", "readnone"])

    return types.void(), emit
