"""Tables laid out as (tile, column, row within the tile), and the block products over them.

Each product works on `BLOCK` outputs and one tile at a time. That is as many running sums as
the registers hold, and each value loaded feeds four multiplications.
"""

import math

import numpy as np

from outvote.core.jit import helper, inline, kernel
from outvote.core.simd import TILE, Pointer, Vector, address, fill, load

BLOCK = 4
_CACHE_LINE = 16  # in float32 values


@inline
def padded(count: int) -> int:
    """The count rounded up to whole blocks."""
    return (count + BLOCK - 1) & -BLOCK


@inline
def first_lanes(count: int) -> int:
    """A mask of a tile's first `count` lanes."""
    return (1 << count) - 1 if count < 64 else -1


def aligned_zeros(*shape: int) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % _CACHE_LINE
    return memory[start : start + size].reshape(shape)


def to_tiles(X: np.ndarray) -> np.ndarray:
    """The rows of X in float32 tiles, with the last tile filled up by zeros."""
    tiles = aligned_zeros(-(-len(X) // TILE), X.shape[1], TILE)
    _fill_tiles(np.require(X, np.float32, "CW"), np.arange(len(X), dtype=np.int32), tiles)
    return tiles


@kernel
def _fill_tiles(X: np.ndarray, rows: np.ndarray, tiles: np.ndarray) -> None:
    gather(address(X, 0), X.shape[1], address(rows, 0), len(rows), address(tiles, 0), X.shape[1])


@helper
def gather(X: Pointer, width: int, rows: Pointer, count: int, tiles: Pointer, room: int) -> None:
    """Copy some rows of X into tiles that have room for `room` columns."""
    for position in range(count):
        source = rows[position] * width
        target = position // TILE * room * TILE + position % TILE
        for column in range(width):
            tiles[target + column * TILE] = X[source + column]


@inline
def block_product(
    matrix: Pointer, output_step: int, input_step: int, tile: Pointer, inputs: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Four rows of a matrix times a tile. Swap the steps to multiply by the transpose."""
    a = b = c = d = fill(0.0)
    for i in range(inputs):
        x, at = load(tile, i * TILE), i * input_step
        a = a + x * matrix[at]
        b = b + x * matrix[at + output_step]
        c = c + x * matrix[at + 2 * output_step]
        d = d + x * matrix[at + 3 * output_step]
    return a, b, c, d


@inline
def block_distances(
    p: Pointer, q: Pointer, r: Pointer, s: Pointer, tile: Pointer, width: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Squared distances from four points to each row of a tile.

    Differences, unlike expanded dot products, keep exact zeros and survive large offsets.
    """
    a = b = c = d = fill(0.0)
    for i in range(width):
        x = load(tile, i * TILE)
        to_p, to_q, to_r, to_s = x - p[i], x - q[i], x - r[i], x - s[i]
        a, b, c, d = a + to_p * to_p, b + to_q * to_q, c + to_r * to_r, d + to_s * to_s
    return a, b, c, d
