"""The scratch memory in which one thread runs a network."""

from typing import NamedTuple, Self

import numpy as np

from outvote.kernels.jit import helper, inline
from outvote.kernels.simd import TILE, Pointer, address, advance
from outvote.kernels.tiles import BLOCK, aligned_zeros
from outvote.neural.engine.architecture import SOURCE, TARGET, Architecture
from outvote.neural.engine.dense import Dense
from outvote.neural.engine.paired import PAIRED_WIDTH


class Workspace(NamedTuple):
    """A network's shape, and the memory for its passes."""

    widths: np.ndarray
    layers: np.ndarray
    shallowest: int
    sigmoid: bool
    bfloat16: bool  # for the products of wide layers
    dense: np.ndarray  # (layer, one of the four matrices of a `Dense`, cell)
    slots: np.ndarray  # (slot, values or their gradient, cell): encoder, decoder, then scratch
    masks: np.ndarray  # dropout bits, one word for each unit and tile
    gain: np.float32  # what dropout multiplies the surviving units by

    @classmethod
    def create(
        cls, shape: Architecture, rows: int, masks: np.ndarray, gain: float, bfloat16: bool = False
    ) -> Self:
        room = shape.widths.max(axis=0) + BLOCK
        cells = (room[:-1] * room[1:]).max() + room.max() + TILE
        dense = aligned_zeros(2 * shape.depth, 4, -(-cells // TILE) * TILE)
        slots = aligned_zeros(2 * shape.depth + 2, 2, -(-rows // TILE) * TILE * room.max())
        layout = shape.widths, shape.layers, shape.bottlenecks[0], shape.sigmoid
        return cls(*layout, bfloat16, dense, slots, masks, np.float32(gain))


class Member(NamedTuple):
    """A workspace as one member sees it. Pointers spare the calls numba's reference counts."""

    number: int
    depth: int
    sigmoid: bool
    bfloat16: bool
    widths: Pointer
    layers: Pointer
    dense: Pointer
    dense_size: int
    slots: Pointer
    slot_size: int
    masks: Pointer
    gain: np.float32


@helper
def member_of(space: Workspace, number: int) -> Member:
    levels = space.widths.shape[1]
    return Member(
        number,
        levels - 1,
        space.sigmoid,
        space.bfloat16,
        address(space.widths, number * levels),
        address(space.layers, 0),
        address(space.dense, 0),
        space.dense.shape[2],
        address(space.slots, 0),
        space.slots.shape[2],
        address(space.masks, 0),
        space.gain,
    )


@inline
def layer_of(member: Member, index: int) -> Dense:
    entry, size = advance(member.layers, 6 * index), member.dense_size
    inputs, outputs = member.widths[entry[SOURCE]], member.widths[entry[TARGET]]
    weights = advance(member.dense, 4 * index * size)
    return Dense(
        weights,
        advance(weights, size),
        inputs,
        outputs,
        member.bfloat16 and min(inputs, outputs) >= PAIRED_WIDTH,
        advance(weights, 2 * size),
        advance(weights, 3 * size),
        values_in(member, 2 * member.depth + 1),
    )


@inline
def values_in(member: Member, slot: int) -> Pointer:
    return advance(member.slots, 2 * slot * member.slot_size)


@inline
def deltas_in(member: Member, slot: int) -> Pointer:
    return advance(member.slots, (2 * slot + 1) * member.slot_size)
