"""The one step of the filter that depends on the processor.

A lane of 16 or 32 bits holds one point's codes for two columns, one in each half.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from trivium._runtime.cpu import has_feature
from trivium._runtime.lane_type import LanesType, as_lanes, call_llvm, shuffle

# The bytes in a register, and x86's instructions that multiply halves and add them, for lanes of 16 and 32 bits.
if has_feature("avx512bw"):
    _REGISTER_BYTES, _INSTRUCTIONS = 64, {16: "avx512.pmaddubs.w.512", 32: "avx512.pmaddw.d.512"}
elif has_feature("avx2"):
    _REGISTER_BYTES, _INSTRUCTIONS = 32, {16: "avx2.pmadd.ub.sw", 32: "avx2.pmadd.wd"}
else:
    _REGISTER_BYTES, _INSTRUCTIONS = 16, {}

#: A row of a panel fills two registers.
PANEL_BYTES = 2 * _REGISTER_BYTES


def _width(panels: Any) -> int:
    return PANEL_BYTES * 8 // panels.dtype.bitwidth


def _halves(builder: Any, lanes: Any) -> Any:
    return builder.bitcast(lanes, ir.VectorType(ir.IntType(lanes.type.element.width // 2), 2 * lanes.type.count))


def _filled(like: Any, value: int) -> Any:
    return ir.Constant(like.type, [value] * like.type.count)


def _products(builder: Any, unsigned: Any, signed: Any) -> Any:
    """low · low + high · high in each lane. The grid keeps that inside a signed lane, where x86 would saturate."""
    bits, count = unsigned.type.element.width, unsigned.type.count
    if _INSTRUCTIONS:
        registers = []
        for picks in (list(range(count // 2)), list(range(count // 2, count))):
            operands = [shuffle(builder, lanes, lanes, picks) for lanes in (unsigned, signed)]
            name, result = f"llvm.x86.{_INSTRUCTIONS[bits]}", operands[0].type
            registers.append(call_llvm(builder, name, result, *(_halves(builder, lanes) for lanes in operands)))
        return shuffle(builder, registers[0], registers[1], list(range(count)))
    half, low_half = _filled(signed, bits // 2), _filled(signed, (1 << bits // 2) - 1)
    low = builder.mul(builder.and_(unsigned, low_half), builder.ashr(builder.shl(signed, half), half))
    return builder.add(low, builder.mul(builder.lshr(unsigned, half), builder.ashr(signed, half)))


def _gaps(builder: Any, first: Any, second: Any) -> Any:
    """|low − low| + |high − high| in each lane."""
    a, b = _halves(builder, first), _halves(builder, second)
    below = builder.icmp_unsigned("<", a, b)
    gaps = builder.sub(builder.select(below, b, a), builder.select(below, a, b))
    return _products(builder, *(builder.bitcast(halves, first.type) for halves in (gaps, _filled(gaps, 1))))


def _spread(context: Any, builder: Any, word: Any, lanes: Any) -> Any:
    words = as_lanes(context, builder, word, types.uint32, LanesType(types.uint32, PANEL_BYTES // 4))
    return builder.bitcast(words, lanes.type)


@intrinsic
def panel_width(_: Any, panels: Any) -> Any:
    """The number of points in a panel, as a constant."""
    return types.intp(panels), lambda context, *_: context.get_constant(types.intp, _width(panels))


@intrinsic
def panel_row(_: Any, panels: Any, offset: Any) -> Any:
    """`load`, with as many lanes as a panel has points."""
    kind = LanesType(panels.dtype, _width(panels))

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        item = builder.gep(context.make_array(panels)(context, builder, values[0]).data, [values[1]])
        return builder.load(builder.bitcast(item, context.get_value_type(kind).as_pointer()), align=1)

    return kind(panels, types.intp), emit


@intrinsic
def like(_: Any, lanes: Any, word: Any) -> Any:
    """A 32-bit word repeated to fill a vector of this type. Unlike a 16-bit one, it is spread by the load alone."""
    return lanes(lanes, word), lambda context, builder, _, v: _spread(context, builder, v[1], v[0])


@intrinsic
def two_columns(_: Any, codes: Any, word: Any) -> Any:
    """What two columns add to each point's sum: products with a signed word's codes, gaps to an unsigned one's."""
    step = _products if word.signed else _gaps
    return codes(codes, word), lambda context, builder, _, v: step(builder, v[0], _spread(context, builder, v[1], v[0]))
