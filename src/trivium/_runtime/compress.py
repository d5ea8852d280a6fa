"""Writing out chosen lanes without a branch: the step that partitions and filters are made of."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from trivium._runtime.cpu import has_feature
from trivium._runtime.lane_type import INT32, LanesType, address_of, call_llvm, shuffle, suffix

_PIECE_BITS = 256
# AVX2 has no such instruction, and LLVM's stand-in moves the lanes one by one.
_BY_TABLE = has_feature("avx2") and not has_feature("avx512f")


def _packed_by_table(context: Any, builder: Any, piece: Any, kind: LanesType, chosen: Any) -> Any:
    """Looks up, for this pattern of bits, the permutation of 32-bit words that brings those lanes to the front."""
    words, per_lane = ir.VectorType(INT32, 8), 8 // kind.width
    orders = [
        ir.Constant(words, sorted(range(8), key=lambda word: not pattern >> word // per_lane & 1))
        for pattern in range(2**kind.width)
    ]
    table = ir.Constant(ir.ArrayType(words, len(orders)), orders)
    stored = context.insert_unique_const(builder.module, f"trivium.compress{kind.width}", table)
    order = builder.load(builder.gep(stored, [INT32(0), builder.zext(chosen, INT32)]))
    packed = call_llvm(builder, "llvm.x86.avx2.permd", words, builder.bitcast(piece, words), order)
    return builder.bitcast(packed, piece.type)


def _packed_by_llvm(_: Any, builder: Any, piece: Any, kind: LanesType, chosen: Any) -> Any:
    mask = builder.bitcast(chosen, ir.VectorType(ir.IntType(1), kind.width))
    return call_llvm(builder, f"llvm.experimental.vector.compress.{suffix(kind)}", piece.type, piece, mask, piece)


@intrinsic
def store_chosen(_: Any, array: Any, offset: Any, lanes: Any, chosen: Any) -> Any:
    """Write, in order from `offset` on, the lanes whose bit is set in `chosen`, and return the offset after them.

    What follows them is overwritten too, up to the vector's width from `offset`. Lanes have 32 or 64 bits.
    """
    kind = LanesType(lanes.dtype, _PIECE_BITS // lanes.dtype.bitwidth)
    if array.dtype != lanes.dtype or not array.mutable or kind.width > 8 or lanes.width % kind.width:
        return None
    packed = _packed_by_table if _BY_TABLE else _packed_by_llvm

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        target, at, vector, word = values
        for first in range(0, lanes.width, kind.width):
            piece = shuffle(builder, vector, vector, list(range(first, first + kind.width)))
            its_bits = builder.trunc(builder.lshr(word, word.type(first)), ir.IntType(kind.width))
            address = address_of(context, builder, array, (target, at), kind)
            builder.store(packed(context, builder, piece, kind, its_bits), address, align=1)
            at = builder.add(at, builder.ctpop(builder.zext(its_bits, at.type)))
        return at

    return types.intp(array, types.intp, lanes, types.int64), emit
