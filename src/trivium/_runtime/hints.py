"""Advice to the compiler. It never changes a result."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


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
