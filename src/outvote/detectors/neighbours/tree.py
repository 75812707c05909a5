"""A k-d tree whose leaves are tiles.

A node is a range of tiles, split at its middle. That middle numbers an inner node, and leaf t
has the number `tiles + t`.
"""

from typing import NamedTuple

import numpy as np

from outvote.kernels.jit import helper, inline, kernel
from outvote.kernels.simd import TILE
from outvote.kernels.tiles import to_tiles


class Tree(NamedTuple):
    tiles: np.ndarray  # the points, leaf by leaf
    order: np.ndarray  # which point lies at each position
    boxes: np.ndarray  # (node, lowest or highest, column)
    split_columns: np.ndarray
    split_values: np.ndarray


def build_tree(points: np.ndarray) -> Tree:
    """`points` is a float32 table."""
    leaves, order = -(-len(points) // TILE), np.arange(len(points), dtype=np.int32)
    columns, values = np.zeros(leaves, np.int64), np.zeros(leaves, np.float32)
    boxes = np.empty((2 * leaves, 2, points.shape[1]), np.float32)
    boxes[:, 0], boxes[:, 1] = np.inf, -np.inf
    _split_nodes(points, order, np.empty((2 * leaves, 2), np.int64), boxes, columns, values)
    return Tree(to_tiles(points[order]), order, boxes, columns, values)


def leaves_of(tree: Tree, points: np.ndarray) -> np.ndarray:
    """The leaf whose cell holds each point."""
    low, high = np.zeros(len(points), int), np.full(len(points), len(tree.tiles))
    for _ in range(len(tree.tiles).bit_length()):
        middle = (low + high) // 2
        values = points[np.arange(len(points)), tree.split_columns[middle]]
        left = (values < tree.split_values[middle]) & (middle > low)
        low, high = np.where(left, low, middle), np.where(left, middle, high)
    return low


@inline
def node_number(low: int, high: int, leaves: int) -> int:
    return (low + high) // 2 if high - low > 1 else leaves + low


@kernel
def _split_nodes(
    points: np.ndarray,
    order: np.ndarray,
    queue: np.ndarray,
    boxes: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> None:
    leaves, queued = len(columns), 1
    queue[0, 0], queue[0, 1] = 0, leaves
    for turn in range(2 * leaves - 1):
        low, high = queue[turn, 0], queue[turn, 1]
        node, rows = node_number(low, high, leaves), order[low * TILE : high * TILE]
        lowest, highest = boxes[node, 0], boxes[node, 1]
        for row in rows:
            for column in range(points.shape[1]):
                lowest[column] = min(lowest[column], points[row, column])
                highest[column] = max(highest[column], points[row, column])
        if high - low > 1:
            columns[node] = _most_spread_column(points, rows)
            values[node] = _select(points, columns[node], rows, (node - low) * TILE)
            queue[queued, 0], queue[queued, 1] = low, node
            queue[queued + 1, 0], queue[queued + 1, 1] = node, high
            queued += 2


@helper
def _most_spread_column(points: np.ndarray, rows: np.ndarray) -> int:
    """Judged by the gaps within some pairs of rows, since a box's sides are set by its outliers."""
    best, widest, half = 0, -1.0, len(rows) // 2
    for column in range(points.shape[1]):
        spread = 0.0
        for position in range(0, half, max(1, half // 32)):
            spread += abs(points[rows[position], column] - points[rows[position + half], column])
        if spread > widest:
            best, widest = column, spread
    return best


@helper
def _select(points: np.ndarray, column: int, rows: np.ndarray, rank: int) -> float:
    """Hoare's selection: reorder the rows around the value of that rank, and return it."""
    low, high, shuffle = 0, len(rows) - 1, 0
    while low < high:
        shuffle = (shuffle * 1103515245 + 12345) & 0x7FFFFFFF  # no order of input is slow
        pivot, i, j = points[rows[low + shuffle % (high - low + 1)], column], low, high
        while i <= j:
            while points[rows[i], column] < pivot:
                i += 1
            while points[rows[j], column] > pivot:
                j -= 1
            if i <= j:
                rows[i], rows[j] = rows[j], rows[i]
                i, j = i + 1, j - 1
        low, high = (i if j < rank else low), (j if rank < i else high)
    return points[rows[rank], column]
