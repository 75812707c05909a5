"""One query's nearest rows so far: a rough shortlist in float32, settled exactly in float64."""

from typing import NamedTuple

import numpy as np

from outvote.kernels.jit import helper, inline, reordering
from outvote.kernels.simd import TILE, Pointer, advance, load, maximum, minimum, store

ROUNDING = 2.0**-22  # four times float32's relative error
_FARTHEST = 1e300  # squared distances stop here, short of overflow
_UNDERFLOW = np.float32(1e-30)


class Shortlists(NamedTuple):
    """The lists of a tile of queries. All distances are squared, in multiples of `unit`."""

    rows: Pointer
    queries: Pointer
    width: int
    unit: float
    k: int
    bounds: Pointer  # each query's k-th neighbour is nearer than this
    ceilings: Pointer  # the k least upper bounds seen, sorted, after one leading zero
    ceiling_room: int
    waiting: Pointer  # how many rows wait to be settled
    waiting_rows: Pointer
    waiting_floors: Pointer  # their lower bounds
    waiting_room: int
    found: Pointer  # how many rows are settled
    squares: Pointer
    indices: Pointer
    room: int


@inline
def clear(lists: Shortlists, query: int) -> None:
    lists.bounds[query], lists.waiting[query], lists.found[query] = np.inf, 0, 0
    for place in range(1, lists.ceiling_room):
        lists.ceilings[query * lists.ceiling_room + place] = np.inf


@inline
def propose(lists: Shortlists, query: int, row: int, floor: float, ceiling: float) -> None:
    """Note a row whose squared distance lies between two bounds."""
    ceilings = advance(lists.ceilings, query * lists.ceiling_room)
    for start in range((lists.k - 1) & -TILE, -1, -TILE):  # a sorted insertion with no branch
        shifted = maximum(load(ceilings, start), ceiling + _UNDERFLOW)
        store(ceilings, start + 1, minimum(shifted, load(ceilings, start + 1)))
    lists.bounds[query] = min(lists.bounds[query], ceilings[lists.k])
    at = query * lists.waiting_room + lists.waiting[query]
    lists.waiting_rows[at], lists.waiting_floors[at] = row, floor
    lists.waiting[query] += 1
    if lists.waiting[query] == lists.waiting_room:
        settle(lists, query)


@helper
def settle(lists: Shortlists, query: int) -> None:
    """Measure the waiting rows that can still matter."""
    rows = advance(lists.waiting_rows, query * lists.waiting_room)
    floors = advance(lists.waiting_floors, query * lists.waiting_room)
    kept, bound = 0, lists.bounds[query]
    for place in range(lists.waiting[query]):
        rows[kept] = rows[place]
        kept += floors[place] < bound
    lists.waiting[query], point = 0, advance(lists.queries, query * lists.width)
    for place in range(kept):
        other = advance(lists.rows, rows[place] * lists.width)
        square = _squared_distance(point, other, lists.width, 1 / lists.unit)
        _insert(lists, query, rows[place], min(square, _FARTHEST))
    exact = lists.squares[query * lists.room + lists.k - 1]
    lists.bounds[query] = min(bound, exact * (1 + ROUNDING) + _UNDERFLOW)


@inline
def _insert(lists: Shortlists, query: int, row: int, square: float) -> None:
    """Keep the k nearest and their ties, sorted by distance and then by index."""
    squares = advance(lists.squares, query * lists.room)
    indices, found = advance(lists.indices, query * lists.room), np.int64(lists.found[query])
    if square > squares[lists.k - 1]:
        return
    if found == lists.room:
        if square == squares[found - 1] and row > indices[found - 1]:
            return
        found -= 1
    at = found
    while at and squares[at - 1] >= square:
        if squares[at - 1] == square and indices[at - 1] < row:
            break
        squares[at], indices[at] = squares[at - 1], indices[at - 1]
        at -= 1
    squares[at], indices[at] = square, row
    while squares[found] > squares[lists.k - 1]:
        squares[found] = np.inf
        found -= 1
    lists.found[query] = found + 1


@reordering
def _squared_distance(a: Pointer, b: Pointer, width: int, scale: float) -> float:
    total = 0.0
    for column in range(width):
        total += _scaled_square(a[column], b[column], scale)
    return total


@helper
def _scaled_square(a: float, b: float, scale: float) -> float:
    """Apart from the sum, so that reordering cannot move the scale past the square."""
    gap = (a - b) * scale
    return gap * gap
