"""Tables laid out as (tile, column, row within the tile), and the block products over them.

Each product works on `BLOCK` outputs and one tile at a time. That is as many running sums as
the registers hold, and each value loaded feeds four multiplications.
"""

import math

import numpy as np

from outvote.core.validation import check_array
from outvote.kernels.jit import helper, inline, kernel
from outvote.kernels.simd import TILE, Pointer, Vector, address, advance, fill, load, store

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
    _fill_tiles(np.require(X, np.float32, ["C", "W"]), np.arange(len(X), dtype=np.int32), tiles)
    return tiles


def project(X: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """`X @ axes.T` in float32. Unlike BLAS, it gives a row the same bits in any batch."""
    by_row = project_tiles(to_tiles(X), axes).transpose(0, 2, 1)
    return np.ascontiguousarray(by_row).reshape(-1, len(axes))[: len(X)]


def project_tiles(tiles: np.ndarray, axes: np.ndarray) -> np.ndarray:
    check_array("axes", axes, np.float32, None, tiles.shape[1])
    products = aligned_zeros(len(tiles), len(axes) + BLOCK, TILE)
    _project(tiles, axes, products)
    return products[:, : len(axes)]


def weighted_squares(tiles: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each row's sum over the columns, in float64, on to the end of the last tile."""
    weights = np.ones(tiles.shape[1]) if weights is None else weights
    check_array("weights", weights, np.float64, tiles.shape[1])
    sums = np.zeros((len(tiles), TILE))
    _add_squares(np.ascontiguousarray(tiles), weights, sums)
    return sums.ravel()


@kernel
def _add_squares(tiles: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for tile in range(len(tiles)):
        own = sums[tile]
        for column in range(len(weights)):
            values, weight = tiles[tile, column], weights[column]
            for row in range(len(own)):
                own[row] += weight * np.float64(values[row]) ** 2


@kernel
def _project(tiles: np.ndarray, axes: np.ndarray, products: np.ndarray) -> None:
    matrix, width = address(axes, 0), axes.shape[1]
    last = (len(axes) - 1) * width
    for tile in range(len(tiles)):
        rows = address(tiles, tile * width * TILE)
        for axis in range(0, len(axes), BLOCK):
            p = axis * width
            q, r, s = min(p + width, last), min(p + 2 * width, last), min(p + 3 * width, last)
            out = address(products, (tile * products.shape[1] + axis) * TILE)
            store_block(out, block_dots(matrix, p, q, r, s, 1, rows, width))


@inline
def store_block(target: Pointer, block: tuple[Vector, ...]) -> None:
    store(target, 0, block[0])
    store(target, TILE, block[1])
    store(target, 2 * TILE, block[2])
    store(target, 3 * TILE, block[3])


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
def block_dots(
    matrix: Pointer, p: int, q: int, r: int, s: int, step: int, tile: Pointer, width: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Dot products of each row of a tile with four vectors that start at p, q, r and s."""
    a = b = c = d = fill(0.0)
    for i in range(width):
        x, at = load(tile, i * TILE), advance(matrix, i * step)
        a, b, c, d = a + x * at[p], b + x * at[q], c + x * at[r], d + x * at[s]
    return a, b, c, d


@inline
def block_product(
    matrix: Pointer, row_step: int, column_step: int, tile: Pointer, width: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Four rows of a matrix times a tile. Swap the steps to multiply by the transpose."""
    return block_dots(matrix, 0, row_step, 2 * row_step, 3 * row_step, column_step, tile, width)
