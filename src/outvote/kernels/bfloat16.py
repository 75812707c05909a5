"""Pairs of bfloat16, each pair in the place of one float32, and their dot products.

Where the processor multiplies them natively, it does twice as many in a cycle. Sums stay float32.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from outvote.kernels.jit import inline
from outvote.kernels.simd import (
    FEATURES,
    LANES,
    TILE,
    Pointer,
    Vector,
    VectorType,
    fill,
    load,
    shuffle,
)

NATIVE = "+avx512bf16" in FEATURES
_HALF_TILE = VectorType(TILE // 2)


def _words(lanes: int) -> ir.VectorType:
    return ir.VectorType(ir.IntType(32), lanes)


def _join(builder: Any, first: Any, second: Any) -> Any:
    words = _words(lanes := first.type.count)
    low, high = (
        builder.add(builder.bitcast(each, words), words([0x8000] * lanes))  # rounds to nearest
        for each in (first, second)
    )
    low, high = builder.lshr(low, words([16] * lanes)), builder.and_(high, words([-65536] * lanes))
    return builder.bitcast(builder.or_(low, high), first.type)


@intrinsic
def pair(typing: Any, first: Any, second: Any) -> Any:
    """Each lane of one vector, paired with the same lane of another."""
    return first(first, second), lambda _, builder, __, args: _join(builder, *args)


@intrinsic
def pair_neighbours(typing: Any, tile: Any) -> Any:
    """Lanes 0 and 1 as a pair, then 2 and 3, and so on: half a tile."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = (shuffle(builder, args[0], args[0], list(range(i, TILE, 2))) for i in (0, 1))
        return _join(builder, *halves)

    return _HALF_TILE(tile), emit


def _add_native(builder: Any, *operands: Any) -> Any:
    """One instruction for each register of the tile."""
    floats, words = ir.VectorType(ir.FloatType(), LANES), _words(LANES)
    instruction = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(floats, [floats, words, words]),
        "llvm.x86.avx512bf16.dpbf16ps.512",
    )
    parts = []
    for start in range(0, TILE, LANES):
        sums, *pairs = (shuffle(builder, v, v, list(range(start, start + LANES))) for v in operands)
        parts.append(builder.call(instruction, [sums, *(builder.bitcast(v, words) for v in pairs)]))
    while len(parts) > 1:
        both = list(range(2 * parts[0].type.count))
        parts = [shuffle(builder, a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _add_portably(builder: Any, sums: Any, *pairs: Any) -> Any:
    words = _words(TILE)
    for unpack, constant in ((builder.shl, 16), (builder.and_, -65536)):
        halves = (unpack(builder.bitcast(each, words), words([constant] * TILE)) for each in pairs)
        sums = builder.fadd(sums, builder.fmul(*(builder.bitcast(h, sums.type) for h in halves)))
    return sums


@intrinsic
def _add_dots(typing: Any, sums: Any, x: Any, y: Any) -> Any:
    add: Any = _add_native if NATIVE else _add_portably
    return sums(sums, x, y), lambda _, builder, __, args: add(builder, *args)


@inline
def paired_product(
    matrix: Pointer, row_step: int, column_step: int, tile: Pointer, pairs: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """`tiles.block_product` of a matrix and a tile that both hold pairs."""
    a = b = c = d = fill(0.0)
    for i in range(pairs):
        x, at = load(tile, i * TILE), i * column_step
        a = _add_dots(a, x, fill(matrix[at]))
        b = _add_dots(b, x, fill(matrix[at + row_step]))
        c = _add_dots(c, x, fill(matrix[at + 2 * row_step]))
        d = _add_dots(d, x, fill(matrix[at + 3 * row_step]))
    return a, b, c, d
