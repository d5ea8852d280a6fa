"""What the processor that Numba compiles for can do. NUMBA_CPU_NAME and NUMBA_CPU_FEATURES change it."""

from numba.core.registry import cpu_target

_triple, _, _features = cpu_target.target_context.codegen().magic_tuple()


def has_feature(name: str) -> bool:
    """Whether the target has an instruction set, by LLVM's name for it: "avx2", "avx512vnni", "dotprod"."""
    return f"+{name}" in _features.split(",")


#: Bytes in one vector register. Sixteen is the least that any 64-bit processor has.
REGISTER_BYTES = 64 if has_feature("avx512f") else 32 if has_feature("avx") else 16
