"""The search kernel: a tile of nearby queries walks the tree together.

With few columns the boxes prune nearly everything. With many they prune nothing, and the walk
becomes a blocked matrix product, nearest leaves first. Either way float32 only rules rows out,
with its rounding allowed for. Every distance that is kept comes from the float64 rows.
"""

from typing import NamedTuple, Self

import numpy as np

from outvote.detectors.neighbours.shortlist import ROUNDING, Shortlists, clear, propose, settle
from outvote.detectors.neighbours.tree import Tree, node_number
from outvote.kernels.jit import helper, inline, kernel
from outvote.kernels.simd import (
    TILE,
    Pointer,
    Vector,
    address,
    advance,
    fill,
    less,
    load,
    lowest_bit,
    maximum,
    sqrt,
    store,
)
from outvote.kernels.tiles import BLOCK, aligned_zeros, block_dots, first_lanes, gather, store_block

ROUGH_LIMIT = 1e15  # where float32 copies are clipped. That only shortens their distances.
_CLIPPED = np.float32(0.5 * ROUGH_LIMIT**2)


class Scratch(NamedTuple):
    """One thread's working memory."""

    tile: np.ndarray
    block: np.ndarray
    bounds: np.ndarray
    lanes: np.ndarray
    counts: np.ndarray
    ceilings: np.ndarray
    waiting_rows: np.ndarray
    waiting_floors: np.ndarray
    stack: np.ndarray

    @classmethod
    def create(cls, width: int, k: int) -> Self:
        return cls(
            aligned_zeros(width, TILE),
            aligned_zeros(BLOCK + 2, TILE),
            aligned_zeros(TILE),
            np.empty(TILE, np.int32),
            np.empty((2, TILE), np.int32),
            np.zeros((TILE, -(-k // TILE) * TILE + 1), np.float32),
            np.empty((TILE, 8 * k + 32), np.int32),
            np.empty((TILE, 8 * k + 32), np.float32),
            np.empty((64, 2), np.int64),
        )


@kernel
def search(
    tree: Tree,
    rows: np.ndarray,
    unit: float,
    queries: np.ndarray,
    rough_queries: np.ndarray,
    k: int,
    squares: np.ndarray,
    indices: np.ndarray,
    scratch: Scratch,
) -> None:
    """Fill in each query's k nearest rows, and as many tied with the last as there is room for.

    `squares` arrives full of infinity and leaves with squared distances, in multiples of `unit`.
    """
    width, room, leaves, stack = rows.shape[1], squares.shape[1], len(tree.tiles), scratch.stack
    tile, block = address(scratch.tile, 0), address(scratch.block, 0)
    for first in range(0, len(queries), TILE):
        count, rough = min(TILE, len(queries) - first), address(rough_queries, first * width)
        lists = Shortlists(
            address(rows, 0),
            address(queries, first * width),
            width,
            unit,
            k,
            address(scratch.bounds, 0),
            address(scratch.ceilings, 0),
            scratch.ceilings.shape[1],
            address(scratch.counts, 0),
            address(scratch.waiting_rows, 0),
            address(scratch.waiting_floors, 0),
            scratch.waiting_rows.shape[1],
            address(scratch.counts, TILE),
            address(squares, first * room),
            address(indices, first * room),
            room,
        )
        for query in range(count):
            scratch.lanes[query] = query
            clear(lists, query)
        gather(rough, width, address(scratch.lanes, 0), count, tile, width)
        lengths = _squared_lengths(tile, width)
        store(block, BLOCK * TILE, lengths)
        stack[0, 0], stack[0, 1], height = 0, leaves, 1
        while height:
            height -= 1
            low, high = stack[height, 0], stack[height, 1]
            node = node_number(low, high, leaves)
            box = address(tree.boxes, 2 * node * width)
            active = _may_reach(lists, tile, lengths, box) & first_lanes(count)
            if active and high - low == 1:
                leaf = address(tree.tiles, low * width * TILE)
                order, size = address(tree.order, low * TILE), len(rows) - low * TILE
                _scan_leaf(lists, rough, active, leaf, order, size, block)
            elif active:
                guide = rough[count // 2 * width + tree.split_columns[node]]
                left_first = np.int64(guide < tree.split_values[node])
                stack[height + left_first, 0], stack[height + left_first, 1] = low, node
                stack[height + 1 - left_first, 0], stack[height + 1 - left_first, 1] = node, high
                height += 2
        for query in range(count):
            settle(lists, query)


@inline
def _squared_lengths(tile: Pointer, width: int) -> Vector:
    total = fill(0.0)
    for column in range(width):
        x = load(tile, column * TILE)
        total = total + x * x
    return total


@inline
def _may_reach(lists: Shortlists, tile: Pointer, lengths: Vector, box: Pointer) -> int:
    """The queries for which the box can hold a row within their bound."""
    total = fill(0.0)
    for column in range(lists.width):
        x = load(tile, column * TILE)
        gap = maximum(maximum(box[column] - x, x - box[lists.width + column]), 0.0)
        total = total + gap * gap
    reach = sqrt(load(lists.bounds, 0)) + sqrt(lengths) * ROUNDING
    return less(total, reach * reach * (1 + (lists.width + 8) * ROUNDING))


@inline
def _next_query(active: int, otherwise: int) -> tuple[int, int]:
    return (lowest_bit(active) if active else otherwise), active & (active - 1)


@helper
def _scan_leaf(
    lists: Shortlists,
    rough: Pointer,
    active: int,
    leaf: Pointer,
    order: Pointer,
    size: int,
    block: Pointer,
) -> None:
    """`block` has four tiles of scratch, the queries' squared lengths, and one for the leaf's."""
    width, error = lists.width, np.float32((lists.width + 8) * ROUNDING)
    query_lengths, row_lengths = advance(block, BLOCK * TILE), advance(block, (BLOCK + 1) * TILE)
    store(row_lengths, 0, _squared_lengths(leaf, width))
    while active:
        waiting = active
        p, active = _next_query(active, 0)
        q, active = _next_query(active, p)
        r, active = _next_query(active, p)
        s, active = _next_query(active, p)
        dots = block_dots(rough, p * width, q * width, r * width, s * width, 1, leaf, width)
        store_block(block, dots)
        floors = block
        while waiting != active:
            query, waiting = _next_query(waiting, 0)
            lengths = load(row_lengths, 0) + query_lengths[query]
            floor = lengths * (1 - error) - load(floors, 0) * 2.0
            near = less(floor, lists.bounds[query]) & first_lanes(size)
            store(floors, 0, floor)
            while near:
                lane = lowest_bit(near)
                length = row_lengths[lane] + query_lengths[query]
                ceiling = floors[lane] + (error + error) * length if length < _CLIPPED else np.inf
                propose(lists, query, order[lane], floors[lane], ceiling)
                near &= near - 1
            floors = advance(floors, TILE)
