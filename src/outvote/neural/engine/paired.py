"""A wide layer's three products in bfloat16. Each pairs its operands along the axis that it sums.

Weights, activations and gradients are kept in float32, and rounded only on their way in here.
"""

from outvote.kernels.bfloat16 import pair, pair_neighbours, paired_product
from outvote.kernels.jit import helper, inline
from outvote.kernels.prefetch import prefetch
from outvote.kernels.simd import (
    LANES,
    TILE,
    Pointer,
    Vector,
    advance,
    fill,
    load,
    load_register,
    store,
)
from outvote.kernels.tiles import BLOCK, padded
from outvote.neural.engine.dense import Dense, bias_start

PAIRED_WIDTH = 96  # in a narrower layer, pairing costs what it saves


@helper
def pair_weights(layer: Dense, backward: bool) -> None:
    for cell in range(0, bias_start(layer), TILE):
        store(layer.forward, cell // 2, pair_neighbours(load(layer.weights, cell)))
    stride, pairs = padded(layer.inputs), padded(layer.outputs) // 2
    for place in range(pairs if backward else 0):
        for first in range(0, layer.inputs, LANES):
            at = advance(layer.weights, 2 * place * stride + first)
            both = pair(load_register(at, 0), load_register(at, stride))
            store(layer.backward, first * pairs + place * LANES, both)


@helper
def pair_units(layer: Dense, tile: Pointer, units: int) -> None:
    """Ready one tile for `forward_block` or `backward_block`."""
    for unit in range(0, units, 2):
        second = load(tile, (unit + 1) * TILE) if unit + 1 < units else fill(0.0)
        store(layer.scratch, unit // 2 * TILE, pair(load(tile, unit * TILE), second))


@inline
def forward_block(layer: Dense, unit: int) -> tuple[Vector, ...]:
    stride = padded(layer.inputs) // 2
    matrix = advance(layer.forward, unit * stride)
    return paired_product(matrix, stride, 1, layer.scratch, (layer.inputs + 1) // 2)


@inline
def backward_block(layer: Dense, unit: int) -> tuple[Vector, ...]:
    start = (unit & -LANES) * (padded(layer.outputs) // 2) + (unit & (LANES - 1))
    matrix = advance(layer.backward, start)
    return paired_product(matrix, 1, LANES, layer.scratch, (layer.outputs + 1) // 2)


@helper
def paired_matrix_gradient(layer: Dense, source: Pointer, delta: Pointer, rows: int) -> None:
    """Here a tile holds inputs, not rows. Past the last input it is zero, and so adds nothing."""
    stride, pairs = padded(layer.inputs), (rows + TILE - 1) // TILE * (TILE // 2)
    by_input, by_row = layer.scratch, advance(layer.scratch, TILE * pairs)
    deltas = advance(by_row, TILE * pairs)
    _pair_rows(delta, padded(layer.outputs), padded(layer.outputs), pairs, deltas)
    for first in range(0, layer.inputs, TILE):
        count = min(TILE, layer.inputs - first)
        _pair_rows(advance(source, first * TILE), stride, count, pairs, by_input)
        for place in range(pairs):
            store(by_row, place * TILE, fill(0.0))
            for lane in range(count):
                by_row[place * TILE + lane] = by_input[lane * pairs + place]
        for unit in range(0, layer.outputs, BLOCK):
            matrix = advance(deltas, unit * pairs)
            cells = advance(layer.gradient, unit * stride + first)
            for output in range(BLOCK):  # these lie too far apart for the processor to foresee
                for lane in range(0, TILE + 1, LANES):
                    prefetch(cells, output * stride + lane)
            a, b, c, d = paired_product(matrix, pairs, 1, by_row, (rows + 1) // 2)
            store(cells, 0, load(cells, 0) + a)
            store(cells, stride, load(cells, stride) + b)
            store(cells, 2 * stride, load(cells, 2 * stride) + c)
            store(cells, 3 * stride, load(cells, 3 * stride) + d)


@helper
def _pair_rows(tiles: Pointer, room: int, units: int, pairs: int, target: Pointer) -> None:
    """Lay some units out as (unit, pair of rows)."""
    for place in range(0, pairs, TILE // 2):
        for unit in range(units):
            values = load(tiles, 2 * place * room + unit * TILE)
            store(target, unit * pairs + place, pair_neighbours(values))
