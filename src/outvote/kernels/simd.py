"""Vectors of float32 for numba kernels, with ordinary arithmetic operators.

A *tile* holds one value for each of `TILE` rows and fills a few registers; a *register* holds
`LANES` values. LLVM lowers both to whatever the processor has. Every lane runs the same
instructions, which is why a row's result never depends on its neighbours in a batch.

Nothing here checks bounds. Callers validate shapes before a kernel runs.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, overload, register_model

# What type checkers see of values that exist only inside kernels.
Vector = Any
Pointer = Any

FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# Four tiles of running sums must fit in half of the registers.
LANES, TILE = (16, 64) if "+avx512f" in FEATURES else (8, 16)

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        self.llvm = ir.VectorType(_FLOAT, lanes)
        super().__init__(f"float32x{lanes}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


_TILE, _REGISTER = VectorType(TILE), VectorType(LANES)


def shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes))


def _operands(context: Any, builder: Any, kinds: Any, values: Any, vector: VectorType) -> list:
    """The values as vectors, with each scalar copied to every lane."""
    operands = []
    for kind, value in zip(kinds, values, strict=True):
        if kind != vector:
            scalar = context.cast(builder, value, kind, types.float32)
            first = builder.insert_element(vector.llvm(None), scalar, _INT(0))
            value = shuffle(builder, first, first, [0] * vector.llvm.count)
        operands.append(value)
    return operands


def _cell(builder: Any, pointer: Any, offset: Any, llvm: ir.VectorType) -> Any:
    return builder.bitcast(builder.gep(pointer, [offset]), llvm.as_pointer())


@intrinsic
def address(typing: Any, array: Any, offset: Any) -> Any:
    """A pointer to an element of a contiguous array, counting through all of its axes.

    The array must come from Python: numba frees a kernel's own arrays after their last mention.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])

    return types.CPointer(array.dtype)(array, types.intp), emit


@intrinsic
def advance(typing: Any, pointer: Any, offset: Any) -> Any:
    """The pointer, `offset` elements later."""
    return pointer(pointer, types.intp), lambda _, builder, __, args: builder.gep(args[0], args[1:])


def _loader(vector: VectorType) -> Any:
    @intrinsic
    def load(typing: Any, pointer: Any, offset: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_cell(builder, args[0], args[1], vector.llvm), align=4)

        return vector(pointer, types.intp), emit

    return load


def _filler(vector: VectorType) -> Any:
    @intrinsic
    def fill(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _operands(context, builder, signature.args, args, vector)[0]

        return vector(value), emit

    return fill


load, load_register = _loader(_TILE), _loader(_REGISTER)
fill, fill_register = _filler(_TILE), _filler(_REGISTER)


@intrinsic
def store(typing: Any, pointer: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _cell(builder, args[0], args[1], vector.llvm), align=4)

    return types.void(pointer, types.intp, vector), emit


def _lanewise(build: Callable[[Any, Any, Any], Any], result: Any = None) -> Any:
    """An operation on two vectors, or on a vector and a number."""

    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, VectorType) else b

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return build(builder, *_operands(context, builder, signature.args, args, vector))

        return (result or vector)(a, b), emit

    return operation


def _define_operator(symbol: Any, instruction: str) -> None:
    # "contract" lets a product and a sum fuse into one instruction.
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))

    @overload(symbol, jit_options={"forceinline": True})
    def on_vectors(a, b):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        if isinstance(a, VectorType) or isinstance(b, VectorType):
            return lambda a, b: apply(a, b)
        return None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _bits_where_less(builder: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(a.type.count))
    return builder.zext(bits, ir.IntType(64))


def _times_power_of_two(builder: Any, a: Any, exponent: Any) -> Any:
    integers = ir.VectorType(_INT, a.type.count)
    shifted = builder.shl(builder.fptosi(exponent, integers), integers([23] * a.type.count))
    return builder.bitcast(builder.add(builder.bitcast(a, integers), shifted), a.type)


minimum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
maximum = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
less = _lanewise(_bits_where_less, types.int64)  # one bit for each lane, the first lane lowest
ldexp = _lanewise(_times_power_of_two)  # the result must be a normal number


@intrinsic
def where_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args[:2]), *args[2:])

    return a(a, b, then, otherwise), emit


@intrinsic
def sqrt(typing: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.sqrt.v{vector.llvm.count}f32"
        shape = ir.FunctionType(vector.llvm, [vector.llvm])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)

    return vector(vector), emit


@intrinsic
def keep(typing: Any, bits: Any, vector: Any) -> Any:
    """The vector where a lane's bit is set, and zero elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = vector.llvm.count
        own_bits = builder.trunc(args[0], ir.IntType(lanes))
        mask = builder.bitcast(own_bits, ir.VectorType(ir.IntType(1), lanes))
        return builder.select(mask, args[1], vector.llvm(None))

    return vector(types.int64, vector), emit


@intrinsic
def add_totals(typing: Any, pointer: Any, offset: Any, vectors: Any) -> Any:
    """Add the sum of each of four vectors to four consecutive numbers in memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def add_pairs(a: Any, b: Any, lanes: int) -> Any:
            even, odd = (shuffle(builder, a, b, list(range(i, 2 * lanes, 2))) for i in (0, 1))
            return builder.fadd(even, odd)

        a, b, c, d = cgutils.unpack_tuple(builder, args[2])
        lanes = a.type.count
        sums = add_pairs(add_pairs(a, b, lanes), add_pairs(c, d, lanes), lanes)
        while sums.type.count > 4:
            sums = add_pairs(sums, sums, sums.type.count // 2)
        cell = _cell(builder, args[0], args[1], sums.type)
        builder.store(builder.fadd(builder.load(cell, align=4), sums), cell, align=4)

    return types.void(pointer, types.intp, vectors), emit


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda _, b, __, args: b.cttz(args[0], cgutils.true_bit)
