"""Where one member's layer lies in a thread's scratch memory."""

from typing import NamedTuple

from outvote.kernels.jit import inline
from outvote.kernels.simd import Pointer
from outvote.kernels.tiles import padded


class Dense(NamedTuple):
    """A member's layer at its true width: a matrix of (outputs, inputs) followed by the biases."""

    weights: Pointer
    gradient: Pointer  # laid out like the weights
    inputs: int
    outputs: int
    paired: bool  # whether it multiplies in bfloat16, and so uses the rest
    forward: Pointer  # the weights of neighbouring inputs, in pairs
    backward: Pointer  # those of neighbouring outputs
    scratch: Pointer


@inline
def bias_start(layer: Dense) -> int:
    return padded(layer.outputs) * padded(layer.inputs)
