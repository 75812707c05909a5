"""Isolation forest: Liu, Ting and Zhou, ICDM 2008."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from outvote.core.base import BaseDetector, Contamination
from outvote.core.limits import refuse_excess
from outvote.core.parallel import map_rows, parallel_map, rows_per_task
from outvote.core.record import Record
from outvote.core.seeds import Seed, draw_samples, generator
from outvote.core.sparse import dense, dense_blocks, is_worth_keeping
from outvote.core.validation import check_array, check_count, check_indices
from outvote.kernels.jit import kernel

_ROWS_AT_ONCE, _CELLS_AT_ONCE = (16, 128), 4096  # so that they stay in the nearest cache
_ROWS_PER_TASK = 25_600  # in the samples of the trees that one task grows; fewer of a wide table


class IsolationForest(BaseDetector):
    """How few random cuts set a row apart, as a score in (0, 1]. About 0.5 is unremarkable.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_samples : int
        The rows that each tree grows on.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        max_samples: int = 256,
        *,
        contamination: Contamination = "auto",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit(self, X: np.ndarray) -> None:
        trees = check_count("n_estimators", self.n_estimators)
        rows = min(check_count("max_samples", self.max_samples), X.shape[0])
        refuse_excess("The forest", "lower n_estimators or max_samples", size=48 * trees * rows)
        self.forest_ = Forest.grow(X, trees, rows, generator(self.random_state), self.n_jobs)

    def _score(self, X: np.ndarray) -> np.ndarray:
        size = rows_per_task(2000 * (len(self.forest_.paths) + X.shape[1] // 4))
        forest, blocks = self.forest_.narrowed(X) if issparse(X) else (self.forest_, [X])
        paths = [map_rows(forest.relative_paths, block, size, self.n_jobs) for block in blocks]
        return 2 ** -np.concatenate(paths)

    def _takes_sparse(self, X: Any) -> bool:
        return hasattr(self, "forest_") or is_worth_keeping(X)


@dataclass(frozen=True, eq=False)
class Forest(Record):
    """Complete binary trees, so that every row takes the same steps and no branch is mispredicted.

    Node 1 is the root, and node i has the children 2i and 2i + 1. A node that does not split has
    an infinite threshold, which sends every row to its leftmost leaf.
    """

    columns: np.ndarray  # (tree, node)
    thresholds: np.ndarray  # (tree, node)
    paths: np.ndarray  # (tree, leaf), as a multiple of the average path
    width: int

    def __post_init__(self) -> None:
        check_array("paths", self.paths, np.float64, None, None)
        check_array("thresholds", self.thresholds, np.float64, *self.paths.shape)
        check_array("columns", self.columns, np.uint32, *self.paths.shape)
        check_indices("columns", self.columns, self.width)
        if self.paths.shape[1].bit_count() != 1:
            raise ValueError("the number of leaves must be a power of two")

    @classmethod
    def grow(
        cls, X: np.ndarray, trees: int, rows: int, rng: np.random.Generator, n_jobs: int | None
    ) -> Self:
        shape = trees, 2 ** math.ceil(math.log2(rows))
        columns, thresholds, paths = np.zeros(shape, np.uint32), np.empty(shape), np.empty(shape)
        average = _average_path(np.arange(rows + 1))
        step = max(1, _ROWS_PER_TASK // rows // (1 if X.shape[1] < 100 else 2))

        def grow_some(job: tuple[int, np.random.Generator]) -> None:
            first, own = job
            parts = [part[first : first + step] for part in (columns, thresholds, paths)]
            samples = draw_samples(own, X.shape[0], len(parts[0]), rows)
            (_grow_sparse_trees if issparse(X) else _grow_trees)(X, own, average, samples, *parts)

        firsts = range(0, trees, step)
        parallel_map(grow_some, zip(firsts, rng.spawn(len(firsts)), strict=True), n_jobs)
        return cls(
            columns, thresholds, paths / average[rows] if rows > 1 else paths + 1, X.shape[1]
        )

    def narrowed(self, X: Any) -> tuple[Self, Iterator[np.ndarray]]:
        """The same forest on only the columns that it cuts, and those of a sparse X, made dense."""
        used, places = np.unique(self.columns, return_inverse=True)
        columns = places.reshape(self.columns.shape).astype(np.uint32)
        return replace(self, columns=columns, width=len(used)), dense_blocks(X[:, used])

    def relative_paths(self, X: np.ndarray) -> np.ndarray:
        check_array("X", X, np.float64, None, self.width)
        totals = np.zeros(len(X))
        _add_paths(X, self.columns, self.thresholds, self.paths, totals)
        return totals / len(self.paths)


def _average_path(sizes: np.ndarray) -> np.ndarray:
    """The mean depth that a tree on so many rows would have reached."""
    m = np.maximum(sizes, 2)
    estimate = 2 * (np.log(m - 1) + np.euler_gamma) - 2 * (m - 1) / m
    return np.where(sizes > 2, estimate, sizes == 2)


def _grow_sparse_trees(
    X: Any, rng: np.random.Generator, average: np.ndarray, samples: np.ndarray, *parts: np.ndarray
) -> None:
    """Each tree grows on the columns that its own rows fill."""
    for tree, sample in enumerate(samples):
        rows, (columns, *others) = X[sample], (part[tree : tree + 1] for part in parts)
        filled = np.union1d(rows.indices, [0])
        places = np.arange(len(sample), dtype=samples.dtype)[None]
        _grow_trees(dense(rows[:, filled]), rng, average, places, columns, *others)
        columns[:] = filled[columns]


@kernel
def _grow_trees(
    X: np.ndarray,
    rng: np.random.Generator,
    average: np.ndarray,
    samples: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Split node after node, keeping each node's rows together in its tree's sample.

    It is one function, since passing arrays to a helper would cost more than most nodes do.
    """
    leaves, count, candidates = paths.shape[1], samples.shape[1], np.arange(X.shape[1])
    starts, stops, depths = np.zeros((3, 2 * leaves), np.uint32)
    values = np.empty(count)
    for tree in range(len(samples)):
        rows, stops[1], thresholds[tree] = samples[tree].astype(np.uint32), count, np.inf
        for node in range(1, leaves):
            start, stop = starts[node], stops[node]
            left, untried = stop, len(candidates) if start + 1 < stop else 0
            while untried:  # a uniform choice among the columns that vary in these rows
                pick, untried = int(rng.random() * untried), untried - 1
                column, low, high = candidates[pick], np.inf, -np.inf
                for place in range(start, stop):
                    values[place] = value = X[rows[place], np.uint32(column)]
                    low, high = min(low, value), max(high, value)
                if low < high:
                    share = rng.random()
                    cut = low * (1 - share) + high * share
                    cut, left = cut if low <= cut < high else low, start
                    for place in range(start, stop):
                        rows[place], rows[left] = rows[left], rows[place]
                        left = np.uint32(left + (values[place] <= cut))
                    columns[tree, node], thresholds[tree, node] = column, cut
                    break
                candidates[pick], candidates[untried] = candidates[untried], column
            starts[2 * node], stops[2 * node] = start, left
            starts[2 * node + 1], stops[2 * node + 1] = left, stop
            depths[2 * node] = depths[2 * node + 1] = depths[node] + (left < stop)
        for leaf in range(leaves, 2 * leaves):
            paths[tree, leaf - leaves] = depths[leaf] + average[stops[leaf] - starts[leaf]]


@kernel
def _add_paths(
    X: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    paths: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Rows descend a level at a time, so that their loads overlap. Unsigned indices never wrap."""
    size = min(max(_CELLS_AT_ONCE // X.shape[1], _ROWS_AT_ONCE[0]), _ROWS_AT_ONCE[1])
    leaves, nodes = np.uint32(paths.shape[1]), np.empty(size, np.uint32)
    for first in range(0, len(X), size):
        block, sums = X[first : first + size], totals[first : first + size]
        for tree in range(len(paths)):
            column, threshold, path = columns[tree], thresholds[tree], paths[tree]
            for row in range(len(block)):
                nodes[row] = 1
            while nodes[0] < leaves:
                for row in range(len(block)):
                    node = nodes[row]
                    nodes[row] = 2 * node + (block[row, column[node]] > threshold[node])
            for row in range(len(block)):
                sums[row] += path[np.uint32(nodes[row] - leaves)]
