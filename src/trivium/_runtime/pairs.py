"""Squares of 16-bit integers, added in pairs: one instruction on x86, and two on Arm."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from trivium._runtime.lane_type import LanesType, shuffle


@intrinsic
def pair_squares(_: Any, lanes: Any) -> Any:
    """Half as many int32 lanes: lane i is `lanes[2i]² + lanes[2i + 1]²`."""
    if lanes.dtype != types.int16:
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        wide = builder.sext(values[0], ir.VectorType(ir.IntType(32), lanes.width))
        squares = builder.mul(wide, wide)
        return builder.add(*(shuffle(builder, squares, squares, list(range(at, lanes.width, 2))) for at in (0, 1)))

    return LanesType(types.int32, lanes.width // 2)(lanes), emit
