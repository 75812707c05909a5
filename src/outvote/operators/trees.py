"""Gradient-boosted trees."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outvote.core.validation import check_array
from outvote.kernels.jit import helper, kernel
from outvote.operators.graph import Operator

_BLOCK = 64  # rows that go down a tree together, so that their loads overlap


@dataclass(frozen=True, eq=False)
class Trees(Operator):
    """The sum of complete binary trees of one depth. Node n has the children 2n and 2n + 1.

    A row whose sum falls below an exit's bound skips the later trees, and gets minus infinity.
    """

    columns: np.ndarray  # (tree, node); the root is node 1
    thresholds: np.ndarray  # a greater value goes to the second child
    leaves: np.ndarray  # (tree, leaf)
    exits: np.ndarray  # (exit; trees so far, or bound)

    def __post_init__(self) -> None:
        check_array("columns", self.columns, np.uint16, None, None)
        check_array("thresholds", self.thresholds, np.float32, *self.columns.shape)
        check_array("leaves", self.leaves, np.float32, *self.columns.shape)
        if self.exits.shape[1:] != (2,):
            raise ValueError("an exit must have a number of trees and a bound")
        if self.columns.shape[1].bit_count() != 1:
            raise ValueError("a tree must have a power of two of leaves")

    def apply(self, X: np.ndarray) -> np.ndarray:
        """From finite float32 rows."""
        if X.dtype != np.float32 or X.ndim != 2 or X.shape[1] < self._width:
            raise ValueError(f"the trees need float32 rows of {self._width} columns")
        sums = np.zeros(len(X))
        _sum_trees(X, self.columns, self.thresholds, self.leaves, self.exits, sums)
        return sums

    @cached_property
    def _width(self) -> int:
        return int(self.columns.max(initial=0)) + 1


@kernel
def _sum_trees(
    X: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    exits: np.ndarray,
    sums: np.ndarray,
) -> None:
    rows, start = np.arange(len(X)).astype(np.uint32), 0
    for stage in range(len(exits)):
        stop, bound = int(exits[stage, 0]), exits[stage, 1]
        _add_trees(X, rows, columns[start:stop], thresholds[start:stop], leaves[start:stop], sums)
        stays, start = sums[rows] >= bound, stop
        sums[rows[~stays]] = -np.inf
        rows = rows[stays]
    _add_trees(X, rows, columns[start:], thresholds[start:], leaves[start:], sums)


@helper
def _add_trees(
    X: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    leaves: np.ndarray,
    sums: np.ndarray,
) -> None:
    nodes, count, two = np.empty(_BLOCK, np.uint32), leaves.shape[1], np.uint32(2)
    for first in range(0, len(rows), _BLOCK):
        block = rows[first : first + _BLOCK]
        for tree in range(len(leaves)):
            column, threshold, width = columns[tree], thresholds[tree], 1
            nodes[:] = 1
            while width < count:
                for place in range(len(block)):
                    node = nodes[place]
                    is_greater = X[block[place], column[node]] > threshold[node]
                    nodes[place] = two * node + np.uint32(is_greater)
                width *= 2
            for place in range(len(block)):
                sums[block[place]] += leaves[tree, np.uint32(nodes[place] - count)]
