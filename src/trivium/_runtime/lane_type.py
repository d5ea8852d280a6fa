"""Teaches Numba a vector type and its operators. `lanes.py` has the functions that kernels call."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

INT32 = ir.IntType(32)


class LanesType(types.Type):
    """`width` values of one `dtype`. LLVM maps it to as many of the target's registers as it takes."""

    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = types.unliteral(dtype), width
        super().__init__(f"Lanes({self.dtype}, {width})")

    @property
    def is_float(self) -> bool:
        return isinstance(self.dtype, types.Float)

    @property
    def is_signed(self) -> bool:
        return getattr(self.dtype, "signed", False)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.width))


def shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    """Lanes picked by position from `first` followed by `second`."""
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(picks)), picks))


def as_lanes(context: Any, builder: Any, value: Any, kind: Any, target: LanesType) -> Any:
    """`value` itself if it is a vector; a scalar is cast to the target's dtype and put in every lane."""
    if isinstance(kind, LanesType):
        return value
    empty = ir.Constant(context.get_value_type(target), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, target.dtype), INT32(0))
    return shuffle(builder, first, empty, [0] * target.width)


def common_lanes(*kinds: Any) -> LanesType | None:
    """The one vector type among operands that are otherwise scalars."""
    vectors = {kind for kind in kinds if not isinstance(kind, types.Number | types.Boolean)}
    only = vectors.pop() if len(vectors) == 1 else None
    return only if isinstance(only, LanesType) else None


def suffix(kind: LanesType) -> str:
    """How LLVM's intrinsics name a vector type."""
    return f"v{kind.width}{'f' if kind.is_float else 'i'}{kind.dtype.bitwidth}"


def address_of(context: Any, builder: Any, array: Any, values: Any, kind: LanesType, count: Any = None) -> Any:
    """Where `values[1]` points in the array `values[0]`, for an access to `count` items or to a whole vector."""
    view, offset = context.make_array(array)(context, builder, values[0]), values[1]
    if context.enable_boundscheck:
        last = builder.add(offset, builder.sub(count or offset.type(kind.width), offset.type(1)))
        with builder.if_then(builder.icmp_signed(">=", last, offset)):
            for index in (offset, last):
                cgutils.do_boundscheck(context, builder, index, view.nitems)
    return builder.bitcast(builder.gep(view.data, [offset]), context.get_value_type(kind).as_pointer())


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call one of LLVM's intrinsic functions by its full name."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def compare(builder: Any, symbol: str, kind: LanesType, a: Any, b: Any) -> Any:
    """As in Python, a NaN satisfies only `!=`."""
    if kind.is_float:
        return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)
    return (builder.icmp_signed if kind.is_signed else builder.icmp_unsigned)(symbol, a, b)


def _define(function: Any, emit: Callable[..., Any], *, gives_mask: bool = False) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, operands: tuple[Any, ...], _: Any) -> Any:
            if (kind := common_lanes(*operands)) is None:
                return None
            return (LanesType(types.boolean, kind.width) if gives_mask else kind)(*operands)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = common_lanes(*signature.args)
        assert kind is not None
        operands = zip(values, signature.args, strict=True)
        return emit(builder, kind, *(as_lanes(context, builder, *operand, kind) for operand in operands))

    for operands in [(LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)]:
        lower_builtin(function, *operands)(lower)


def _arithmetic(on_floats: str, on_signed: str, on_unsigned: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: LanesType, a: Any, b: Any) -> Any:
        name = on_floats if kind.is_float else on_signed if kind.is_signed else on_unsigned
        return getattr(builder, name)(a, b)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, kind, a, b: compare(builder, symbol, kind, a, b)


for _name, _instructions in {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "truediv": ("fdiv", "", ""),
    "and": ("", "and_", "and_"),
    "or": ("", "or_", "or_"),
    "xor": ("", "xor", "xor"),
    "lshift": ("", "shl", "shl"),
    "rshift": ("", "ashr", "lshr"),
}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define(getattr(operator, _form), _arithmetic(*_instructions))

for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), _comparison(_symbol), gives_mask=True)
