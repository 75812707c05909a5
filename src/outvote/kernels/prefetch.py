"""A hint to the processor's cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def prefetch(typing: Any, pointer: Any, offset: Any) -> Any:
    """Start bringing a cache line in, to be written."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        line = builder.bitcast(builder.gep(args[0], args[1:]), cgutils.voidptr_t)
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [line.type, word, word, word])
        call = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(call, [line, word(1), word(3), word(1)])

    return types.void(pointer, types.intp), emit
