"""Exact nearest neighbours among a table's distinct rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from outvote.core.limits import refuse_excess
from outvote.core.parallel import parallel_map, rows_per_task
from outvote.core.progress import progress
from outvote.core.record import Record
from outvote.core.validation import check_array, check_count, check_number
from outvote.detectors.neighbours.search import ROUGH_LIMIT, Scratch, search
from outvote.detectors.neighbours.tree import Tree, build_tree, leaves_of
from outvote.transforms.distinct import distinct_rows
from outvote.transforms.scaling import Scaling


class Neighbours(NamedTuple):
    """For each query, distinct rows from the nearest on. Unused places are infinitely far."""

    distances: np.ndarray  # in multiples of the index's `unit`
    indices: np.ndarray


class Index(Record, ABC):
    """Distinct rows with their counts, so that duplicates cost nothing."""

    rows: Any
    counts: np.ndarray
    tolerance: float  # a query this near to a row is taken for that row
    tie_room: int  # how many rows tied with the k-th are returned beyond it

    def __post_init__(self) -> None:
        check_array("counts", self.counts, np.int64, None)
        check_count("counts", self.counts.min())
        check_number("tolerance", self.tolerance)
        check_count("tie_room", self.tie_room, 0)

    @property
    @abstractmethod
    def unit(self) -> float:
        """A power of two near the typical distance. In its multiples, squares stay in range."""

    @abstractmethod
    def _search(self, X: Any, k: int, n_jobs: int | None) -> Neighbours: ...

    def query(self, X: Any, k: int, n_jobs: int | None) -> Neighbours:
        """The k nearest distinct rows to each row of X, an exact match included."""
        found = self._search(X, k, n_jobs)
        nearest = found.distances[:, 0]
        if len(near := np.flatnonzero((nearest > 0) & (nearest <= self.tolerance / self.unit))):
            # Searching from the row itself also restores the ties among its neighbours.
            exact = self._search(self.rows[found.indices[near, 0]], k, n_jobs)
            found.distances[near], found.indices[near] = exact
        return found


@dataclass(frozen=True, eq=False)
class NeighbourIndex(Index):
    """Dense rows, in a tree."""

    rows: np.ndarray
    counts: np.ndarray
    tolerance: float = 0.0
    tie_room: int = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        check_array("rows", self.rows, np.float64, len(self.counts), None)
        if not np.isfinite(self.rows).all():
            raise ValueError("an index needs finite rows")

    @classmethod
    def build(cls, X: np.ndarray, tolerance: float = 0.0) -> tuple[Self, np.ndarray]:
        """The index, and which of its rows each row of X is."""
        first, inverse = distinct_rows(X)
        return cls(X[first], np.bincount(inverse), tolerance), inverse

    @property
    def unit(self) -> float:
        return float(self._frame.spread[0])

    def _search(self, X: np.ndarray, k: int, n_jobs: int | None) -> Neighbours:
        (n, width), k = self.rows.shape, min(check_count("k", k), len(self.rows))
        check_array("X", X, np.float64, None, width)
        room, scanned = min(k + self.tie_room, n), min(n, 64 * 2 ** (min(width, 60) / 2))
        refuse_excess(
            f"Finding {k} neighbours for {len(X):,} rows among {n:,}",
            "fit on a sample of the rows, or use Detector",
            size=12 * len(X) * room,
            products=len(X) * (scanned * width + 20 * k * k),
        )
        tree = self._tree
        order = tree.order if X is self.rows else np.argsort(leaves_of(tree, self._rough(X)))
        found = Neighbours(np.empty((len(X), room)), np.empty((len(X), room), np.int32))

        def run(chosen: np.ndarray) -> None:
            squares = np.full((len(chosen), room), np.inf)
            indices = np.zeros(squares.shape, np.int32)
            queries, scratch = X[chosen], Scratch.create(width, k)
            rough = self._rough(queries)
            search(tree, self.rows, self.unit, queries, rough, k, squares, indices, scratch)
            found.distances[chosen], found.indices[chosen] = np.sqrt(squares), indices
            advance(len(chosen))

        size = rows_per_task(scanned * width + 5000 * k)
        with progress("Finding neighbours", len(X)) as advance:
            parallel_map(run, np.split(order, range(size, len(X), size)), n_jobs)
        return found

    @cached_property
    def _frame(self) -> Scaling:
        return Scaling.uniform(self.rows)

    @cached_property
    def _tree(self) -> Tree:
        return build_tree(self._rough(self.rows))

    def _rough(self, X: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            centred = X - self._frame.centre
            centred /= self.unit
        return np.clip(centred, -ROUGH_LIMIT, ROUGH_LIMIT, out=centred).astype(np.float32)
