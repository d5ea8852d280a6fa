"""The one step of the filter that depends on the processor.

A lane of 16 or 32 bits holds one point's codes for two columns, one in each half, and a word holds a query's.
`two_columns` is then, for all the points of a panel at once, `x[0] * q[0] + x[1] * q[1]`, or its like for p = 1.
x86 has an instruction for the products, which LLVM does not find unaided; so these functions emit LLVM's code.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from trivium._runtime.cpu import has_feature
from trivium._runtime.lane_type import LanesType, address_of, as_lanes, call_llvm, shuffle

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


def _registers(builder: Any, lanes: Any) -> list[Any]:
    """The two registers that hold a panel's row."""
    count = lanes.type.count
    return [shuffle(builder, lanes, lanes, list(range(at, at + count // 2))) for at in (0, count // 2)]


def _joined(builder: Any, registers: list[Any]) -> Any:
    return shuffle(builder, registers[0], registers[1], list(range(2 * registers[0].type.count)))


def _products(builder: Any, unsigned: Any, signed: Any) -> Any:
    """low · low + high · high in each lane. The grid keeps that inside a signed lane, where x86 would saturate."""
    bits = unsigned.type.element.width
    if _INSTRUCTIONS:
        name = f"llvm.x86.{_INSTRUCTIONS[bits]}"
        operands = zip(_registers(builder, unsigned), _registers(builder, signed), strict=True)
        products = [call_llvm(builder, name, a.type, _halves(builder, a), _halves(builder, b)) for a, b in operands]
        return _joined(builder, products)
    half, low_half = _filled(signed, bits // 2), _filled(signed, (1 << bits // 2) - 1)
    low = builder.mul(builder.and_(unsigned, low_half), builder.ashr(builder.shl(signed, half), half))
    return builder.add(low, builder.mul(builder.lshr(unsigned, half), builder.ashr(signed, half)))


def _overlaps(builder: Any, first: Any, second: Any) -> Any:
    """−2 · (the lesser low + the lesser high) in each lane. With both codes added, that is the gap between them."""
    a, b = _halves(builder, first), _halves(builder, second)
    lesser = builder.select(builder.icmp_unsigned("<", a, b), a, b)
    return _products(builder, *(builder.bitcast(halves, first.type) for halves in (lesser, _filled(lesser, -2))))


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
        return builder.load(address_of(context, builder, panels, values, kind), align=1)

    return kind(panels, types.intp), emit


@intrinsic
def like(_: Any, lanes: Any, word: Any) -> Any:
    """A 32-bit word repeated to fill a vector of this type. Unlike a 16-bit one, it is spread by the load alone."""
    return lanes(lanes, word), lambda context, builder, _, v: _spread(context, builder, v[1], v[0])


@intrinsic
def two_columns(_: Any, codes: Any, word: Any) -> Any:
    """What two columns add to each sum: products with a signed word's codes, overlaps with an unsigned one's."""
    step = _products if word.signed else _overlaps
    return codes(codes, word), lambda context, builder, _, v: step(builder, v[0], _spread(context, builder, v[1], v[0]))


@intrinsic
def in_order(_: Any, lanes: Any) -> Any:
    """`lanes` itself, but computed before the argument of the next call. It emits no instruction.

    Left alone, LLVM puts each addition straight after its multiplication. The additions then take turns on the
    units that can multiply, which costs a tenth of the speed.
    """

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        if not _INSTRUCTIONS:
            return values[0]
        registers = _registers(builder, values[0])
        kinds = [register.type for register in registers]
        signature = ir.FunctionType(ir.LiteralStructType(kinds), kinds)
        both = builder.asm(signature, "", "=v,=v,0,1", registers, side_effect=True)
        return _joined(builder, [builder.extract_value(both, at) for at in (0, 1)])

    return lanes(lanes), emit
