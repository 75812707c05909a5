"""A small neural network on measurements, of which any may be missing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outvote.core.validation import check_array
from outvote.kernels.jit import kernel
from outvote.kernels.simd import TILE
from outvote.kernels.tiles import aligned_zeros, project_tiles
from outvote.operators.graph import Operator

MISSING = -1e30  # stands for a measurement that does not apply, and is below every other


@dataclass(frozen=True, eq=False)
class Network(Operator):
    """A rectified layer, residual blocks of gated linear units, and a linear layer.

    The first layer sees each input's logarithm, standardised. It has one slope below zero, one
    above, and an offset for being there at all. Each later matrix has its biases in a last column.
    """

    scaling: np.ndarray  # as `standardise` takes it
    first: np.ndarray  # (input; slope below, slope above or offset; unit)
    bias: np.ndarray
    blocks: np.ndarray  # (block; all values and then all gates; unit)
    last: np.ndarray  # (output, unit)

    def __post_init__(self) -> None:
        inputs, units = len(self.first), len(self.bias)
        check_array("scaling", self.scaling, np.float32, 3, inputs)
        check_array("first", self.first, np.float16, inputs, 3, units)
        check_array("bias", self.bias, np.float16, units)
        check_array("blocks", self.blocks, np.float16, None, 2 * units, units + 1)
        check_array("last", self.last, np.float16, None, units + 1)

    def apply(self, X: np.ndarray) -> np.ndarray:
        """From float32 rows, to (row, output). Inputs past the last column of X are missing."""
        first, inputs, kinds, blocks, last = self._layers
        Z, units = standardise(X, self.scaling), len(self.bias)
        if not len(Z):
            return np.empty((0, len(last)))
        # What no row has would add only zeros, so leaving it out changes no bit of any row.
        is_used = np.r_[~np.isnan(Z).all(axis=0), np.zeros(len(self.first) - Z.shape[1], bool)]
        used = np.flatnonzero(is_used[inputs])
        tiles = aligned_zeros(-(-len(Z) // TILE), len(used) + 1, TILE)
        _expand(Z, inputs[used], kinds[used], tiles)
        hidden = aligned_zeros(len(tiles), units + 1, TILE)
        hidden[:, :-1], hidden[:, -1] = project_tiles(tiles, first.take(np.r_[used, -1], 1)), 1
        np.maximum(hidden, 0, out=hidden)
        for block in blocks:
            both = project_tiles(hidden, block)
            hidden[:, :-1] += both[:, :units] * np.maximum(both[:, units:], 0)
        found = project_tiles(hidden, last).transpose(0, 2, 1)
        return found.reshape(-1, len(last))[: len(X)].astype(float)

    @cached_property
    def _layers(self) -> tuple[np.ndarray, ...]:
        """The first layer as a matrix, with the input and the kind of each column; and the rest."""
        inputs, kinds = np.nonzero(self.first.any(axis=2))
        first = np.ascontiguousarray(np.vstack([self.first[inputs, kinds], self.bias]).T, "f4")
        return first, inputs, kinds, self.blocks.astype("f4"), self.last.astype("f4")


def standardise(X: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """The z-score of each signed `log1p(x / unit)`, within 6 of zero, or NaN if it is `MISSING`.

    `scaling` is laid out (unit, mean or deviation; column).
    """
    if X.dtype != np.float32 or X.ndim != 2 or X.shape[1] > scaling.shape[1]:
        raise ValueError(f"the network needs float32 rows of up to {scaling.shape[1]} columns")
    found = np.empty(X.shape, np.float32)
    _standardise(np.ascontiguousarray(X), scaling, found)
    return found


@kernel
def _standardise(X: np.ndarray, scaling: np.ndarray, found: np.ndarray) -> None:
    for row in range(len(X)):
        for column in range(X.shape[1]):
            own = X[row, column]
            if own <= MISSING / 2:
                found[row, column] = np.nan
            elif row and own == X[row - 1, column]:  # as are all that describe the column
                found[row, column] = found[row - 1, column]
            else:
                size = np.log(np.float32(1) + min(abs(own), np.float32(1e8)) / scaling[0, column])
                z = ((size if own > 0 else -size) - scaling[1, column]) / scaling[2, column]
                found[row, column] = min(max(z, -6), 6)


@kernel
def _expand(Z: np.ndarray, inputs: np.ndarray, kinds: np.ndarray, tiles: np.ndarray) -> None:
    """Each input's part below zero, its part above, or whether it is there; and then a one."""
    for row in range(len(Z)):
        own = tiles[row // TILE, :, row % TILE]
        for place, column in enumerate(inputs):
            z, kind = Z[row, column], kinds[place]
            if not np.isnan(z):
                own[place] = 1 if kind == 2 else z if (z > 0) == (kind == 1) else 0
        own[-1] = 1
