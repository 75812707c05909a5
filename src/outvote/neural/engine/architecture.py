"""The shape of one network, and where its parameters lie in one flat vector."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array

# Columns of `Architecture.layers`: two levels, then where each parameter starts.
SOURCE, TARGET, MATRIX, BIAS, INPUT_SCALE, OUTPUT_SCALE = range(6)


class Layer(NamedTuple):
    """Views of one layer's parameters. Member k computes `(x * s[k]) @ W.T * r[k] + b[k]`."""

    matrix: np.ndarray  # W: (outputs, inputs)
    bias: np.ndarray  # b: (members, outputs)
    input_scale: np.ndarray  # s: (members, inputs)
    output_scale: np.ndarray  # r: (members, outputs)


def decaying_widths(columns: int, decays: Sequence[float], depth: int) -> np.ndarray:
    """Each member's width at levels 0 to `depth`, shrinking by its own decay from the input."""
    return np.array([[max(1, int(columns / r**i)) for i in range(depth + 1)] for r in decays])


@dataclass(frozen=True, eq=False)
class Architecture(Record):
    """Autoencoders of several widths and depths that share one matrix in each layer.

    `widths[k, i]` is member k's width at level i, and level 0 is the input. A narrow member uses
    the first units of each level. With `nested`, every level is the bottleneck of one autoencoder
    and the scales are learnt. Without it there is only the deepest one and the scales stay at 1,
    which makes a single member an ordinary autoencoder. Without `sigmoid` the output is linear.
    """

    widths: np.ndarray
    nested: bool = True
    sigmoid: bool = True

    def __post_init__(self) -> None:
        check_array("widths", self.widths, np.int64, None, None)
        sane = 1 <= self.widths.min() <= self.widths.max() < 2**24
        if not sane or self.depth < 1 or (self.widths[:, 0] != self.columns).any():
            raise ValueError("members need one input width and at least one hidden level")

    @property
    def members(self) -> int:
        return len(self.widths)

    @property
    def columns(self) -> int:
        return int(self.widths[0, 0])

    @property
    def depth(self) -> int:
        return self.widths.shape[1] - 1

    @property
    def bottlenecks(self) -> range:
        return range(1 if self.nested else self.depth, self.depth + 1)

    @cached_property
    def layers(self) -> np.ndarray:
        """Row i is the encoder from level i, and row `depth + i` the decoder back to level i."""
        sizes = np.array([[math.prod(shape) for shape in layer] for layer in self._shapes])
        # All matrices come first, then all biases, so that fixed scales are one slice at the end.
        ends = sizes.T.cumsum().reshape(sizes.T.shape).T
        return np.ascontiguousarray(np.c_[self._levels, ends - sizes], np.int64)

    @cached_property
    def size(self) -> int:
        """The number of parameters."""
        return sum(math.prod(shape) for layer in self._shapes for shape in layer)

    @property
    def learnt(self) -> int:
        """How many of the parameters, from the first, training changes."""
        return self.size if self.nested else int(self.layers[0, INPUT_SCALE])

    @cached_property
    def products(self) -> int:
        """Multiplications in one row's forward pass through every member and depth."""
        per_level = (self.widths[:, :-1] * self.widths[:, 1:]).sum(axis=0)
        return int(per_level.sum() + sum(per_level[:level].sum() for level in self.bottlenecks))

    def unpack(self, parameters: np.ndarray) -> list[Layer]:
        """Views into one parameter vector, or into a stack of them. Tensors work as well."""

        def view(start: int, shape: tuple[int, int]) -> np.ndarray:
            flat = parameters[..., start : start + math.prod(shape)]
            return flat.reshape(*parameters.shape[:-1], *shape)

        starts = self.layers[:, MATRIX:].tolist()
        return [Layer(*map(view, *layer)) for layer in zip(starts, self._shapes, strict=True)]

    def initial_parameters(self, rng: np.random.Generator) -> np.ndarray:
        parameters = np.ones(self.size, np.float32)
        for layer in self.unpack(parameters):
            bound = layer.matrix.shape[1] ** -0.5
            for array in (layer.matrix, layer.bias):
                array[:] = (rng.random(array.shape, np.float32) - 0.5) * (2 * bound)
            if self.nested:
                for array in (layer.input_scale, layer.output_scale):
                    array[:] = rng.normal(1, 0.5, array.shape)
        return parameters

    def mirrored(self, parameters: np.ndarray) -> np.ndarray:
        """An equally likely start, whose outputs err to the other side of a half."""
        twin = parameters.copy()
        output = self.unpack(twin)[self.depth]
        output.matrix[:], output.bias[:] = -output.matrix, -output.bias
        return twin

    @property
    def _levels(self) -> list[tuple[int, int]]:
        inward = [(level, level + 1) for level in range(self.depth)]
        return inward + [(target, source) for source, target in inward]

    @cached_property
    def _shapes(self) -> list[list[tuple[int, int]]]:
        widest, k = self.widths.max(axis=0).tolist(), self.members
        sizes = [(widest[source], widest[target]) for source, target in self._levels]
        return [[(n_out, n_in), (k, n_out), (k, n_in), (k, n_out)] for n_in, n_out in sizes]
