"""Distances to many small samples, all drawn from one pool of rows, so that each is found once."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from outvote.core.record import Record
from outvote.core.validation import check_array, check_indices
from outvote.detectors.sampled_distance import block_distances, nearest_unmatched, two_least
from outvote.kernels.jit import helper, kernel
from outvote.kernels.simd import TILE, Pointer, address, advance, fill, load, store, where_less
from outvote.kernels.tiles import BLOCK, aligned_zeros, store_block, to_tiles
from outvote.operators.graph import Operator


class Nearest(NamedTuple):
    """For each row, means over the samples."""

    distance: np.ndarray  # to the sample's nearest row, skipping one exact match
    note: np.ndarray  # on that row


@dataclass(frozen=True, eq=False)
class Samples(Record):
    places: np.ndarray  # in the pool, laid out (sample, row)
    notes: np.ndarray  # a number for each row of the pool

    def __post_init__(self) -> None:
        check_array("places", self.places, np.int64, None, None)
        check_array("notes", self.notes, np.float32, None)
        check_indices("places", self.places, len(self.notes))

    @classmethod
    def draw(cls, rng: np.random.Generator, allowed: np.ndarray, count: int, size: int) -> Self:
        """From the pool's `allowed` rows, each about equally often."""
        rows = np.flatnonzero(allowed)
        size = min(size, max(2, len(rows) // 2), len(rows))
        each = len(rows) // size
        orders = rng.permuted(np.tile(rows, (-(-count // each), 1)), axis=1)
        places = orders[:, : each * size].reshape(-1, size)[:count]
        return cls(np.ascontiguousarray(places), np.zeros(len(allowed), np.float32))

    def noting(self, notes: np.ndarray) -> Self:
        return type(self)(self.places, notes.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Pool(Operator):
    """For each of some groups of `Samples`, two columns: the fields of `Nearest`."""

    rows: np.ndarray
    tolerance: float  # a row this near to one of the pool is an exact match

    def apply(self, X: np.ndarray, *groups: Samples) -> np.ndarray:
        return np.concatenate(self.nearest(to_tiles(X), *groups))[:, : len(X)].T

    def distances(self, tiles: np.ndarray, samples: Samples) -> np.ndarray:
        return self.nearest(tiles, samples)[0].distance

    def nearest(self, tiles: np.ndarray, *groups: Samples) -> list[Nearest]:
        """For each group of samples. The results run on to the end of the last tile."""
        check_array("tiles", tiles, np.float32, None, None, TILE)
        check_array("rows", self.rows, np.float32, None, tiles.shape[1])
        notes = np.array([each.notes for each in groups])
        check_array("notes", notes, np.float32, None, len(self.rows))
        places = np.concatenate([each.places.ravel() for each in groups])
        shapes = np.array([(*each.places.shape, each.notes.any()) for each in groups])
        squares = aligned_zeros(len(self.rows) + BLOCK, TILE)
        found = np.empty((len(groups), 2, len(tiles) * TILE), np.float32)
        match = np.float32(self.tolerance**2)
        _nearest(tiles, self.rows, places, shapes, notes, match, squares, found)
        return [Nearest(*each) for each in found]


@kernel
def _nearest(
    tiles: np.ndarray,
    pool: np.ndarray,
    places: np.ndarray,
    shapes: np.ndarray,
    notes: np.ndarray,
    match: np.float32,
    squares: np.ndarray,
    found: np.ndarray,
) -> None:
    (total, width), length = pool.shape, found.shape[2]
    for tile in range(len(tiles)):
        rows, own = address(tiles, tile * width * TILE), address(places, 0)
        for first in range(0, total, BLOCK):
            block = block_distances(address(pool, 0), first, total - 1, rows, width)
            store_block(address(squares, first * TILE), block)
        for group, (count, size, noted) in enumerate(shapes):
            means = address(found, 2 * group * length + tile * TILE)
            _mean_distance(address(squares, 0), own, count, size, match, means)
            if noted:
                noted_rows = address(squares, 0), address(notes, group * total)
                _mean_note(*noted_rows, own, count, size, advance(means, length))
            else:
                store(means, length, fill(0.0))
            own = advance(own, count * size)


@helper
def _mean_distance(
    squares: Pointer, places: Pointer, count: int, size: int, match: np.float32, means: Pointer
) -> None:
    total = fill(0.0)
    for start in range(0, count * size, size):
        least = second = fill(np.inf)
        for place in range(start, start + size):
            least, second = two_least(least, second, load(squares, places[place] * TILE))
        total = total + nearest_unmatched(least, second, match, size)
    store(means, 0, total / count)


@helper
def _mean_note(
    squares: Pointer, notes: Pointer, places: Pointer, count: int, size: int, means: Pointer
) -> None:
    total = fill(0.0)
    for start in range(0, count * size, size):
        least, note = fill(np.inf), fill(0.0)
        for place in range(start, start + size):
            square = load(squares, places[place] * TILE)
            note = where_less(square, least, fill(notes[places[place]]), note)
            least = where_less(square, least, square, least)
        total = total + note
    store(means, 0, total / count)
