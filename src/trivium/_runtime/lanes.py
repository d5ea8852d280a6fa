"""Portable SIMD for kernels: short vectors that LLVM lowers to whatever the processor has.

    total = splat(0.0, 8)                      # eight float64 lanes
    for at in range(0, len(x), 8):
        gap = load(x, at, 8) - centre          # a scalar operand goes to every lane
        total += gap * gap
    far = bits(total > limit)                  # bit i says what lane i found

`+ - * / & | ^ << >>` and comparisons work lane by lane, and round as scalars do; only `muladd` may fuse.
A width is a compile-time constant: a literal, a module's integer, or a tuple that stands for its length.
An offset counts items from the start of a C-ordered array of any shape, and is checked only under NUMBA_BOUNDSCHECK=1.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from trivium._runtime.lane_type import (
    INT32,
    LanesType,
    address_of,
    as_lanes,
    call_llvm,
    common_lanes,
    compare,
    shuffle,
    suffix,
)

#: For annotations. A vector exists only in compiled code.
type Lanes = Any

_with_constants = intrinsic(prefer_literal=True)


def _sized(dtype: Any, width: Any) -> LanesType | None:
    if isinstance(width, types.UniTuple):
        return LanesType(dtype, width.count)
    return LanesType(dtype, width.literal_value) if isinstance(width, types.IntegerLiteral) else None


def _first_lanes(context: Any, builder: Any, count: Any, width: int) -> tuple[Any, Any]:
    """`count` held to the width, and the mask of that many lanes."""
    count = builder.select(builder.icmp_signed("<", count, count.type(width)), count, count.type(width))
    counts = as_lanes(context, builder, count, types.intp, LanesType(types.int32, width))
    return count, builder.icmp_signed("<", ir.Constant(counts.type, list(range(width))), counts)


# ---- memory


@_with_constants
def load(_: Any, array: Any, offset: Any, width: Any) -> Any:
    """The `width` items from `offset` on."""
    if array.layout != "C" or (kind := _sized(array.dtype, width)) is None:
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(address_of(context, builder, array, values, kind), align=1)

    return kind(array, types.intp, width), emit


@_with_constants
def load_first(_: Any, array: Any, offset: Any, count: Any, width: Any) -> Any:
    """Like `load`, but reads at most `count` items, and leaves the other lanes zero."""
    if array.layout != "C" or (kind := _sized(array.dtype, width)) is None:
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        count, mask = _first_lanes(context, builder, values[2], kind.width)
        address = address_of(context, builder, array, values, kind, count)
        zeros = ir.Constant(context.get_value_type(kind), None)
        name = f"llvm.masked.load.{suffix(kind)}.p0"
        return call_llvm(builder, name, zeros.type, address, INT32(1), mask, zeros)

    return kind(array, types.intp, types.intp, width), emit


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write every lane, from `offset` on."""
    if array.layout != "C" or not array.mutable or array.dtype != lanes.dtype:
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], address_of(context, builder, array, values, lanes), align=1)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def store_first(_: Any, array: Any, offset: Any, count: Any, lanes: Any) -> Any:
    """Like `store`, but writes at most `count` lanes. Some processors are slow at it unless `count` is a constant."""
    if array.layout != "C" or not array.mutable or array.dtype != lanes.dtype:
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        count, mask = _first_lanes(context, builder, values[2], lanes.width)
        address = address_of(context, builder, array, values, lanes, count)
        call_llvm(builder, f"llvm.masked.store.{suffix(lanes)}.p0", ir.VoidType(), values[3], address, INT32(1), mask)

    return types.void(array, types.intp, types.intp, lanes), emit


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to bring an item's cache line in. Any offset is safe."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        item = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        for_reading, keep_close, data = INT32(0), INT32(3), INT32(1)
        address = builder.bitcast(item, cgutils.voidptr_t)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, data)

    return types.void(array, types.intp), emit


# ---- making and converting


@_with_constants
def splat(_: Any, value: Any, width: Any) -> Any:
    """`value` in every lane."""
    if (kind := _sized(value, width)) is None:
        return None
    return kind(value, width), lambda context, builder, _, v: as_lanes(context, builder, v[0], value, kind)


@_with_constants
def lane_numbers(_: Any, dtype: Any, width: Any) -> Any:
    """0, 1, 2 and so on."""
    if (kind := _sized(dtype.instance_type, width)) is None:
        return None
    numbers = list(range(kind.width))
    return kind(dtype, width), lambda context, *_: ir.Constant(context.get_value_type(kind), numbers)


@intrinsic
def convert(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same numbers in another dtype. Floats become integers by dropping the fraction, and must fit."""
    kind = LanesType(dtype.instance_type, lanes.width)
    widens = kind.dtype.bitwidth > getattr(lanes.dtype, "bitwidth", 1)
    if lanes.is_float and kind.is_float:
        instruction = "fpext" if widens else "fptrunc"
    elif lanes.is_float:
        instruction = "fptosi" if kind.is_signed else "fptoui"
    elif kind.is_float:
        instruction = "sitofp" if lanes.is_signed else "uitofp"
    else:
        instruction = ("sext" if lanes.is_signed else "zext") if widens else "trunc"

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], context.get_value_type(kind))

    return kind(lanes, dtype), emit


@intrinsic
def reinterpret(_: Any, lanes: Any, dtype: Any) -> Any:
    """The same bits as another dtype, as `ndarray.view` gives."""
    kind = LanesType(dtype.instance_type, lanes.width * lanes.dtype.bitwidth // dtype.instance_type.bitwidth)
    return kind(lanes, dtype), lambda context, builder, _, v: builder.bitcast(v[0], context.get_value_type(kind))


# ---- lane by lane


def _lanewise(emit: Callable[..., Any], *operands: Any) -> Any:
    """The signature and code of `emit(builder, kind, *vectors)`, with scalar operands spread over the lanes."""
    if (kind := common_lanes(*operands)) is None:
        return None

    def spread(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pairs = zip(values, operands, strict=True)
        return emit(builder, kind, *(as_lanes(context, builder, *pair, kind) for pair in pairs))

    return kind(*operands), spread


def _llvm(name: str) -> Callable[..., Any]:
    return lambda builder, kind, *v: call_llvm(builder, f"llvm.{name}.{suffix(kind)}", v[0].type, *v)


def _pick(symbol: str) -> Callable[..., Any]:
    return lambda builder, kind, a, b: builder.select(compare(builder, symbol, kind, a, b), a, b)


@intrinsic
def muladd(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once where the processor can and twice elsewhere."""
    return _lanewise(_llvm("fmuladd"), a, b, c)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller; `b` where either is NaN."""
    return _lanewise(_pick("<"), a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger; `b` where either is NaN."""
    return _lanewise(_pick(">"), a, b)


@intrinsic
def absolute(_: Any, floats: Any) -> Any:
    return _lanewise(_llvm("fabs"), floats)


@intrinsic
def square_root(_: Any, floats: Any) -> Any:
    return _lanewise(_llvm("sqrt"), floats)


@intrinsic
def rounded(_: Any, floats: Any) -> Any:
    """The nearest whole number; the even one in a tie."""
    return _lanewise(_llvm("rint"), floats)


@intrinsic
def select(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` where the mask holds and `b` elsewhere."""
    if (kind := common_lanes(a, b)) is None:
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        chosen = as_lanes(context, builder, values[1], a, kind)
        return builder.select(values[0], chosen, as_lanes(context, builder, values[2], b, kind))

    return kind(mask, a, b), emit


# ---- across lanes


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    """One lane's value."""
    return lanes.dtype(lanes, types.intp), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def shift_in(_: Any, lanes: Any, before: Any) -> Any:
    """Every lane moved up by one. Lane 0 takes `before`: a scalar, or the last lane of a vector."""
    picks = list(range(lanes.width - 1, 2 * lanes.width - 1))
    return _lanewise(lambda builder, _, a, b: shuffle(builder, b, a, picks), lanes, before)


@intrinsic
def join(_: Any, first: Any, second: Any) -> Any:
    """Two vectors of one kind, end to end."""
    picks = list(range(2 * first.width))
    kind = LanesType(first.dtype, len(picks))
    return kind(first, first), lambda _, builder, __, values: shuffle(builder, values[0], values[1], picks)


@intrinsic
def transposed(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four vectors of four lanes, with rows for columns: the first result holds lane 0 of each."""

    def emit(context: Any, builder: Any, signature: Any, v: Any) -> Any:
        mixed = [[shuffle(builder, v[i], v[i + 1], [at, at + 4, at + 2, at + 6]) for i in (0, 2)] for at in (0, 1)]
        columns = [shuffle(builder, low, high, [at, at + 1, at + 4, at + 5]) for at in (0, 2) for low, high in mixed]
        return context.make_tuple(builder, signature.return_type, columns)

    return (types.UniTuple(a, 4)(a, a, a, a), emit) if a.width == 4 else None


def _folded(combine: Callable[..., Any], lanes: LanesType) -> Any:
    """Combines the two halves until one lane is left: a fixed order, so every processor rounds alike."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector, width = values[0], lanes.width
        while width := width // 2:
            halves = (shuffle(builder, vector, vector, list(range(at, at + width))) for at in (0, width))
            vector = combine(builder, lanes, *halves)
        return builder.extract_element(vector, INT32(0))

    return lanes.dtype(lanes), emit


@intrinsic
def lane_sum(_: Any, lanes: Any) -> Any:
    return _folded(lambda builder, kind, a, b: (builder.fadd if kind.is_float else builder.add)(a, b), lanes)


@intrinsic
def lane_min(_: Any, lanes: Any) -> Any:
    return _folded(_pick("<"), lanes)


@intrinsic
def lane_max(_: Any, lanes: Any) -> Any:
    return _folded(_pick(">"), lanes)


# ---- masks as integers


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """An integer whose bit i is lane i of a comparison."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])
