"""A whole network on the CPU: its gradient, its Adam steps and its reconstruction errors.

Members run one after another. Each folds its scales into dense matrices of its true widths, so
masked units cost nothing. The encoder runs once, and every depth decodes from it.
"""

import numpy as np

from outvote.kernels.jit import helper, inline, kernel, reordering
from outvote.kernels.simd import TILE, Pointer, address, advance, fill, load, store
from outvote.kernels.tiles import gather, padded
from outvote.neural.engine.architecture import (
    BIAS,
    INPUT_SCALE,
    MATRIX,
    OUTPUT_SCALE,
    SOURCE,
    TARGET,
)
from outvote.neural.engine.dense import Dense, bias_start
from outvote.neural.engine.layers import (
    hidden_forward,
    input_gradient,
    output_forward,
    weight_gradient,
)
from outvote.neural.engine.paired import pair_weights
from outvote.neural.engine.training import BETA1, BETA2, EPSILON
from outvote.neural.engine.workspace import (
    Member,
    Workspace,
    deltas_in,
    layer_of,
    member_of,
    values_in,
)

_YES, _NO = np.True_, np.False_  # numba compiles a function anew for each literal argument


@inline
def _decoder_slot(member: Member, level: int, bottleneck: int) -> int:
    return level if level == bottleneck else member.depth + 1 + level


@helper
def _shared(space: Workspace, member: Member, index: int, flat: np.ndarray) -> tuple:
    """The layer's matrix, its row stride, and this member's bias and scales within `flat`."""
    entry, inputs, outputs = space.layers[index], 0, 0
    for widths in space.widths:
        inputs, outputs = max(inputs, widths[entry[SOURCE]]), max(outputs, widths[entry[TARGET]])
    bias = address(flat, entry[BIAS] + member.number * outputs)
    s = address(flat, entry[INPUT_SCALE] + member.number * inputs)
    r = address(flat, entry[OUTPUT_SCALE] + member.number * outputs)
    return address(flat, entry[MATRIX]), inputs, bias, s, r


@reordering
def _fold(layer: Dense, parameters: tuple) -> None:
    """Multiply a member's scales into its own copy of the matrix."""
    matrix, stride, bias, s, r = parameters
    for o in range(layer.outputs):
        own, shared = advance(layer.weights, o * padded(layer.inputs)), advance(matrix, o * stride)
        scale = r[o]
        for i in range(layer.inputs):
            own[i] = shared[i] * s[i] * scale
        layer.weights[bias_start(layer) + o] = bias[o]


@reordering
def _unfold(layer: Dense, parameters: tuple, gradients: tuple) -> None:
    """Pass the gradient of a member's copy on to the parameters that it was folded from."""
    matrix, stride, _, s, r = parameters
    d_matrix, _, d_bias, d_s, d_r = gradients
    for o in range(layer.outputs):
        own, shared = advance(layer.gradient, o * padded(layer.inputs)), advance(matrix, o * stride)
        d_shared, scale, total = advance(d_matrix, o * stride), r[o], np.float32(0)
        for i in range(layer.inputs):
            d_shared[i] += own[i] * s[i] * scale
            d_s[i] += own[i] * shared[i] * scale
            total += own[i] * shared[i] * s[i]
        d_r[o] = total
        d_bias[o] = layer.gradient[bias_start(layer) + o]
    for cell in range(bias_start(layer) + padded(layer.outputs)):
        layer.gradient[cell] = 0


@helper
def _fold_member(space: Workspace, member: Member, parameters: np.ndarray) -> None:
    for index in range(2 * member.depth):
        layer = layer_of(member, index)
        _fold(layer, _shared(space, member, index, parameters))
        if layer.paired:
            pair_weights(layer, index > 0)


@helper
def _encode(member: Member, rows: int, cursor: int) -> int:
    tiles = (rows + TILE - 1) // TILE
    for level in range(member.depth):
        layer = layer_of(member, level)
        x = values_in(member, level)
        y = values_in(member, level + 1)
        cursor = hidden_forward(layer, x, y, tiles, member.masks, cursor, member.gain)
    return cursor


@helper
def _decode(member: Member, bottleneck: int, rows: int, cursor: int, training: bool) -> int:
    """Leaves the output, or in training its gradient, in the deltas of the outermost slot."""
    tiles, x = (rows + TILE - 1) // TILE, values_in(member, bottleneck)
    for level in range(bottleneck - 1, 0, -1):
        layer = layer_of(member, member.depth + level)
        y = values_in(member, member.depth + 1 + level)
        cursor = hidden_forward(layer, x, y, tiles, member.masks, cursor, member.gain)
        x = y
    truth, result = member.slots, deltas_in(member, member.depth + 1)
    output_forward(layer_of(member, member.depth), x, truth, result, rows, member.sigmoid, training)
    return cursor


@helper
def _backward(member: Member, index: int, source: int, target: int, rows: int, add: bool) -> None:
    layer, x, delta = layer_of(member, index), values_in(member, source), deltas_in(member, target)
    weight_gradient(layer, x, delta, rows)
    if source:  # the data need no gradient
        tiles = (rows + TILE - 1) // TILE
        input_gradient(layer, x, delta, deltas_in(member, source), tiles, member.gain, add)


@helper
def _member_gradient(member: Member, shallowest: int, rows: int, cursor: int) -> int:
    cursor = _encode(member, rows, cursor)
    # Deepest first, so that a level's gradient is complete when the encoder passes it outwards.
    for bottleneck in range(member.depth, 0, -1):
        if bottleneck >= shallowest:
            cursor = _decode(member, bottleneck, rows, cursor, _YES)
            for level in range(bottleneck):
                source = _decoder_slot(member, level + 1, bottleneck)
                add = source == bottleneck and bottleneck < member.depth
                _backward(member, member.depth + level, source, member.depth + 1 + level, rows, add)
        _backward(member, bottleneck - 1, bottleneck - 1, bottleneck, rows, _NO)
    return cursor


@helper
def _gradient(
    space: Workspace,
    X: np.ndarray,
    batch: np.ndarray,
    rows: int,
    cursor: int,
    parameters: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """The gradient of half the squared error, summed over rows, columns, depths and members."""
    for cell in range(len(gradient)):
        gradient[cell] = 0
    for number in range(len(space.widths)):
        member, width = member_of(space, number), X.shape[1]
        if number < len(batch):  # a single list of rows serves every member
            chosen = address(batch, number * batch.shape[1])
            gather(address(X, 0), width, chosen, rows, member.slots, padded(width))
        _fold_member(space, member, parameters)
        cursor = _member_gradient(member, space.shallowest, rows, cursor)
        for index in range(2 * member.depth):
            shared = _shared(space, member, index, parameters)
            _unfold(layer_of(member, index), shared, _shared(space, member, index, gradient))


@inline
def _flush(value: np.float32, least: np.float32) -> np.float32:
    """Weight decay drives unused weights towards denormals, which are very slow on some CPUs."""
    return value if abs(value) > least else np.float32(0)


@reordering
def _adam(state: np.ndarray, count: int, scale: float, rate: float, decay: float, t: int) -> None:
    f4, size = np.float32, state.shape[1]
    weights, gradient = address(state, 0), address(state, size)
    means, squares = address(state, 2 * size), address(state, 3 * size)
    stride, correction = f4(rate / (1 - BETA1 ** float(t))), f4(1 / (1 - BETA2 ** float(t)))
    for i in range(count):
        g = _flush(gradient[i] * f4(scale) + weights[i] * f4(decay), f4(1e-17))
        mean = means[i] = _flush(f4(BETA1) * means[i] + f4(1 - BETA1) * g, f4(1e-25))
        square = squares[i] = _flush(f4(BETA2) * squares[i] + f4(1 - BETA2) * g * g, f4(1e-35))
        change = stride * mean / (np.sqrt(square * correction) + f4(EPSILON))
        weights[i] = _flush(weights[i] - change, f4(1e-10))


@kernel
def train_steps(
    space: Workspace,
    X: np.ndarray,
    batches: np.ndarray,
    sizes: np.ndarray,
    cursors: np.ndarray,
    state: np.ndarray,
    learnt: int,
    loss_weight: float,
    rate: float,
    decay: float,
    steps_done: int,
) -> None:
    """One Adam step for each batch. `state` is parameters, gradient and Adam's two moments."""
    for step in range(len(batches)):
        _gradient(space, X, batches[step], sizes[step], cursors[step], state[0], state[1])
        scale = 2 * loss_weight / (sizes[step] * len(space.widths))
        _adam(state, learnt, scale, rate, decay, steps_done + step + 1)


@kernel
def add_errors(
    space: Workspace,
    X: np.ndarray,
    order: np.ndarray,
    parameters: np.ndarray,
    errors: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Add each member's squared error over all depths to `errors`, laid out (member, row).

    `order` counts up to the size of a batch. Unless it is empty, `cells` is laid out (output or
    squared error, row, column), and gets the sums of both over members and depths.
    """
    width, batch = X.shape[1], len(order)
    for number in range(len(space.widths)):
        member = member_of(space, number)
        _fold_member(space, member, parameters)
        for first in range(0, len(X), batch):
            rows = min(batch, len(X) - first)
            if number == 0 or batch < len(X):
                source = address(X, first * width)
                gather(source, width, address(order, 0), rows, member.slots, padded(width))
            cursor = _encode(member, rows, first)
            for bottleneck in range(space.shallowest, member.depth + 1):
                _decode(member, bottleneck, rows, cursor, _NO)
                _add_row_errors(member, rows, address(errors, number * errors.shape[1] + first))
                if cells.size:
                    _add_cells(member, rows, cells, first)


@helper
def _add_row_errors(member: Member, rows: int, errors: Pointer) -> None:
    output, width = deltas_in(member, member.depth + 1), member.widths[0]
    for first in range(0, rows, TILE):
        total, start = fill(0.0), first * padded(width)
        for at in range(start, start + width * TILE, TILE):
            error = load(output, at) - load(member.slots, at)
            total = total + error * error
        store(errors, first, load(errors, first) + total)


@helper
def _add_cells(member: Member, rows: int, cells: np.ndarray, first: int) -> None:
    output, width = deltas_in(member, member.depth + 1), member.widths[0]
    for row in range(rows):
        for column in range(width):
            at = (row & -TILE) * padded(width) + column * TILE + row % TILE
            error = output[at] - member.slots[at]
            cells[0, first + row, column] += output[at]
            cells[1, first + row, column] += error * error
