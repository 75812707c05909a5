"""How far the windows of series lie from their nearest neighbours at other times."""

from typing import NamedTuple

import numpy as np

from outvote.core.validation import check_array, check_indices
from outvote.detectors.sampled_distance import block_distances
from outvote.kernels.jit import helper, inline, kernel
from outvote.kernels.simd import (
    TILE,
    Vector,
    address,
    fill,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    where_less,
)
from outvote.kernels.tiles import BLOCK

NEIGHBOURS = 5  # the kernel keeps each in a variable of its own


class Window(NamedTuple):
    points: int
    stride: int  # rows from one point to the next
    hop: int  # rows from one window to the next
    is_standardised: bool = False  # so that only its shape counts

    @property
    def span(self) -> int:
        return (self.points - 1) * self.stride + 1


def discord_scores(
    lines: np.ndarray,
    starts: np.ndarray,
    pooled: np.ndarray,
    apart: np.ndarray,
    window: Window,
    pool: int,
) -> np.ndarray:
    """For each row, the mean score of the windows that hold it, or NaN if none has a score.

    A window's score is its mean distance to the `NEIGHBOURS` nearest of `pool` others.

    Parameters
    ----------
    lines : float32, laid out (row, sensor)
    starts : where each series begins, and then the end of the last
    pooled : for each series, the number of its first rows from which the others are drawn
    apart : for each series, the rows that must lie between the starts of two neighbours
    """
    check_array("lines", lines, np.float32, None, None)
    check_indices("starts", starts, len(lines) + 1)
    pooled = np.minimum(pooled, np.diff(starts)).astype(np.int64)
    apart = np.maximum(apart, window.span * np.ones_like(pooled)).astype(np.int64)
    changes = np.zeros((2, len(lines) + 1))
    _add_windows(np.ascontiguousarray(lines), starts, pooled, apart, *window, pool, changes)
    sums, counts = changes.cumsum(axis=1)[:, :-1]
    return np.divide(sums.clip(0), counts, out=np.full(len(lines), np.nan), where=counts > 0)


@kernel
def _add_windows(
    lines: np.ndarray,
    starts: np.ndarray,
    pooled: np.ndarray,
    apart: np.ndarray,
    points: int,
    stride: int,
    hop: int,
    is_standardised: bool,
    most: int,
    changes: np.ndarray,
) -> None:
    """Adds each score and a one to `changes` at its window's start, and takes them off after it."""
    span, width = (points - 1) * stride + 1, points * lines.shape[1]
    pool, pool_places = np.empty((most, width), np.float32), np.empty(most + BLOCK, np.float32)
    tile, own = np.zeros((width, TILE), np.float32), np.empty(width, np.float32)
    places, found = np.zeros(TILE, np.float32), np.empty(TILE, np.float32)
    for series in range(len(pooled)):
        first, last = starts[series], starts[series + 1] - starts[series] - span
        choices = pooled[series] - span + 1
        size = min(choices, most)
        if size < NEIGHBOURS:
            continue
        for draw in range(size):
            # Multiples of the golden ratio are spread evenly, and in step with no season.
            place = draw if choices <= most else int(draw * 0.6180339887498949 % 1 * choices)
            _copy_window(lines, first + place, stride, is_standardised, pool[draw])
            pool_places[draw] = place
        pool_places[size:] = np.nan
        for start in range(0, last + hop, hop * TILE):
            count = min((last + hop - 1 - start) // hop + 1, TILE)
            for lane in range(count):
                place = min(start + lane * hop, last)
                _copy_window(lines, first + place, stride, is_standardised, own)
                places[lane] = place
                for index in range(width):
                    tile[index, lane] = own[index]
            _mean_nearest(tile, places, pool[:size], pool_places, apart[series], found)
            for lane in range(count):
                if np.isfinite(found[lane]):
                    place = first + min(start + lane * hop, last)
                    changes[0, place] += found[lane]
                    changes[0, place + span] -= found[lane]
                    changes[1, place] += 1
                    changes[1, place + span] -= 1


@helper
def _copy_window(
    lines: np.ndarray, first: int, stride: int, is_standardised: bool, window: np.ndarray
) -> None:
    points = len(window) // lines.shape[1]
    for sensor in range(lines.shape[1]):
        at, total, squares = sensor * points, 0.0, 0.0
        for point in range(points):
            window[at + point] = lines[first + point * stride, sensor]
            total += window[at + point]
        if is_standardised:
            for point in range(at, at + points):
                window[point] -= total / points
                squares += window[point] ** 2
            scale = np.float32(1 / np.sqrt(squares / points + 1e-4))
            for point in range(at, at + points):
                window[point] *= scale


@helper
def _mean_nearest(
    tile: np.ndarray,
    places: np.ndarray,
    pool: np.ndarray,
    pool_places: np.ndarray,
    apart: int,
    found: np.ndarray,
) -> None:
    (size, width), here, far = pool.shape, load(address(places, 0), 0), fill(np.inf)
    least, zone = (far, far, far, far, far), fill((apart - 0.5) ** 2)
    for first in range(0, size, BLOCK):
        block = block_distances(address(pool, 0), first, size - 1, address(tile, 0), width)
        for index in range(BLOCK):
            between = here - pool_places[first + index]  # NaN past the pool's end
            least = _with(least, where_less(zone, between * between, block[index], far))
    total = sqrt(least[0]) + sqrt(least[1]) + sqrt(least[2]) + sqrt(least[3]) + sqrt(least[4])
    store(address(found, 0), 0, total / NEIGHBOURS)


@inline
def _with(least: tuple[Vector, ...], new: Vector) -> tuple[Vector, ...]:
    """The five least of these ascending five and a new one."""
    a, b, c, d, e = least
    return (
        minimum(a, new),
        minimum(b, maximum(a, new)),
        minimum(c, maximum(b, new)),
        minimum(d, maximum(c, new)),
        minimum(e, maximum(d, new)),
    )
