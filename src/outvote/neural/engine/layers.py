"""One dense layer on the CPU, forwards and backwards, over a batch in tiles.

Every array is padded to whole blocks. Padding is computed along with the rest and never read
into a result, so it may hold anything.
"""

from outvote.kernels.jit import helper, inline
from outvote.kernels.simd import (
    LANES,
    TILE,
    Pointer,
    Vector,
    add_totals,
    advance,
    fill,
    fill_register,
    keep,
    ldexp,
    less,
    load,
    load_register,
    maximum,
    minimum,
    store,
)
from outvote.kernels.tiles import BLOCK, block_product, first_lanes, padded, store_block
from outvote.neural.engine.dense import Dense, bias_start
from outvote.neural.engine.paired import (
    backward_block,
    forward_block,
    pair_units,
    paired_matrix_gradient,
)

MASK_POOL = 2**13  # words of pre-drawn dropout bits


@inline
def _ready(layer: Dense, tiles: Pointer, tile: int, units: int) -> Pointer:
    """One tile of the values or gradients that the layer is about to multiply."""
    start = advance(tiles, tile * padded(units) * TILE)
    if layer.paired:
        pair_units(layer, start, units)
    return start


@inline
def _affine(layer: Dense, x: Pointer, unit: int) -> tuple[Vector, ...]:
    """Four consecutive outputs for one tile, before the activation."""
    stride, bias = padded(layer.inputs), advance(layer.weights, bias_start(layer) + unit)
    if layer.paired:
        a, b, c, d = forward_block(layer, unit)
    else:
        matrix = advance(layer.weights, unit * stride)
        a, b, c, d = block_product(matrix, stride, 1, x, layer.inputs)
    return a + bias[0], b + bias[1], c + bias[2], d + bias[3]


@inline
def _sigmoid(z: Vector) -> Vector:
    """Right to 1e-6. It splits 2^t into a whole power and a polynomial in the remainder."""
    t = maximum(minimum(z * -1.442695041, 30.0), -30.0)  # further out, gradients turn denormal
    whole = (t + 12582912.0) - 12582912.0  # 1.5 * 2^23 pushes the fraction out of a float32
    f = t - whole
    power = (((f * 0.009582853 + 0.055906425) * f + 0.24024099) * f + 0.69312419) * f + 1.0
    return 1.0 / (ldexp(power, whole) + 1.0)


@helper
def hidden_forward(
    layer: Dense,
    source: Pointer,
    target: Pointer,
    tiles: int,
    masks: Pointer,
    cursor: int,
    gain: float,
) -> int:
    """ReLU, then dropout by the pool's words from `cursor` on. Returns the next cursor."""
    for tile in range(tiles):
        x = _ready(layer, source, tile, layer.inputs)
        for unit in range(0, layer.outputs, BLOCK):
            a, b, c, d = _affine(layer, x, unit)
            out = advance(target, (tile * padded(layer.outputs) + unit) * TILE)
            bits = advance(masks, cursor & (MASK_POOL - BLOCK))
            store(out, 0, keep(bits[0], maximum(a, 0.0) * gain))
            store(out, TILE, keep(bits[1], maximum(b, 0.0) * gain))
            store(out, 2 * TILE, keep(bits[2], maximum(c, 0.0) * gain))
            store(out, 3 * TILE, keep(bits[3], maximum(d, 0.0) * gain))
            cursor += BLOCK
    return cursor


@helper
def output_forward(
    layer: Dense,
    source: Pointer,
    truth: Pointer,
    result: Pointer,
    rows: int,
    sigmoid: bool,
    training: bool,
) -> None:
    """The output against the truth.

    In training, `result` gets the gradient of half the squared error before the sigmoid, if there
    is one. Otherwise it gets the output.
    """
    for tile in range((rows + TILE - 1) // TILE):
        x, real_rows = _ready(layer, source, tile, layer.inputs), first_lanes(rows - tile * TILE)
        for unit in range(0, layer.outputs, BLOCK):
            start = (tile * padded(layer.outputs) + unit) * TILE
            store_block(advance(result, start), _affine(layer, x, unit))
            for at in range(start, start + min(BLOCK, layer.outputs - unit) * TILE, TILE):
                y, slope = load(result, at), fill(1.0)
                if sigmoid:
                    y = _sigmoid(y)
                    slope = y - y * y
                if training:
                    y = keep(real_rows, (y - load(truth, at)) * slope)
                store(result, at, y)


@helper
def input_gradient(
    layer: Dense,
    source: Pointer,
    target_delta: Pointer,
    source_delta: Pointer,
    tiles: int,
    gain: float,
    add: bool,
) -> None:
    """Carry a gradient back through the layer, and through the ReLU and dropout before it."""
    stride, earlier = padded(layer.inputs), -1 if add else 0
    for tile in range(tiles):
        delta = _ready(layer, target_delta, tile, layer.outputs)
        for unit in range(0, layer.inputs, BLOCK):
            if layer.paired:
                a, b, c, d = backward_block(layer, unit)
            else:
                matrix = advance(layer.weights, unit)
                a, b, c, d = block_product(matrix, 1, stride, delta, layer.outputs)
            at = (tile * stride + unit) * TILE
            _gate(source, source_delta, at, a * gain, earlier)
            _gate(source, source_delta, at + TILE, b * gain, earlier)
            _gate(source, source_delta, at + 2 * TILE, c * gain, earlier)
            _gate(source, source_delta, at + 3 * TILE, d * gain, earlier)


@inline
def _gate(values: Pointer, deltas: Pointer, at: int, delta: Vector, earlier: int) -> None:
    if earlier:
        delta = delta + load(deltas, at)
    store(deltas, at, keep(less(0.0, load(values, at)), delta))


@helper
def weight_gradient(layer: Dense, source: Pointer, target_delta: Pointer, rows: int) -> None:
    """Add the batch's part to the gradients of the matrix and the biases."""
    stride, zero = padded(layer.inputs), fill_register(0.0)
    if layer.paired:
        paired_matrix_gradient(layer, source, target_delta, rows)
    for unit in range(0, layer.outputs, BLOCK):
        deltas = advance(target_delta, unit * TILE)
        for first in range(0, 0 if layer.paired else layer.inputs, BLOCK):
            a = b = c = d = (zero, zero, zero, zero)
            for row in range(0, rows, LANES):
                x = _block_at(advance(source, first * TILE), stride, row)
                delta = _block_at(deltas, padded(layer.outputs), row)
                a, b = _add_products(a, x, delta[0]), _add_products(b, x, delta[1])
                c, d = _add_products(c, x, delta[2]), _add_products(d, x, delta[3])
            add_totals(layer.gradient, unit * stride + first, a)
            add_totals(layer.gradient, (unit + 1) * stride + first, b)
            add_totals(layer.gradient, (unit + 2) * stride + first, c)
            add_totals(layer.gradient, (unit + 3) * stride + first, d)
        sums = (zero, zero, zero, zero)
        for row in range(0, rows, LANES):
            delta = _block_at(deltas, padded(layer.outputs), row)
            sums = _add_products(sums, delta, fill_register(1.0))
        add_totals(layer.gradient, bias_start(layer) + unit, sums)


@inline
def _block_at(tiles: Pointer, room: int, row: int) -> tuple[Vector, ...]:
    """One register of rows from each of four consecutive units."""
    at = advance(tiles, (row & -TILE) * room + (row & (TILE - 1)))
    a, b = load_register(at, 0), load_register(at, TILE)
    return a, b, load_register(at, 2 * TILE), load_register(at, 3 * TILE)


@inline
def _add_products(sums: Vector, x: Vector, y: Vector) -> tuple[Vector, ...]:
    return sums[0] + x[0] * y, sums[1] + x[1] * y, sums[2] + x[2] * y, sums[3] + x[3] * y
