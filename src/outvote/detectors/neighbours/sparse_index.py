"""Nearest neighbours among rows that are too many and too wide to be made dense."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from outvote.core.limits import refuse_excess
from outvote.core.parallel import parallel_map
from outvote.core.validation import check_array, check_count
from outvote.detectors.neighbours.index import Index, Neighbours

_PAIRS_PER_TASK = 2_000_000
_PRODUCTS_PER_PAIR = 1000  # of a dense search, in the time that this one takes for a pair
_LARGEST = 1e140  # in units; its square still adds up


@dataclass(frozen=True, eq=False)
class SparseIndex(Index):
    """Distinct rows in compressed form. Dot products shortlist them, and differences decide."""

    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray
    width: int
    counts: np.ndarray
    tolerance: float = 0.0
    tie_room: int = 20

    def __post_init__(self) -> None:
        super().__post_init__()
        check_array("starts", self.starts, np.int64, len(self.counts) + 1)
        self.rows.check_format()
        if not np.isfinite(self.values).all():
            raise ValueError("an index needs finite rows")

    @classmethod
    def build(cls, X: csr_array, tolerance: float = 0.0) -> tuple[Self, np.ndarray]:
        """The index, and which of its rows each row of X is. X is in canonical form."""
        places: dict[bytes, int] = {}
        keys = (X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr))
        inverse = np.array([places.setdefault(key, len(places)) for key in keys])
        rows = X[np.unique(inverse, return_index=True)[1]]
        parts = rows.data, rows.indices, rows.indptr.astype(np.int64)
        return cls(*parts, X.shape[1], np.bincount(inverse), tolerance), inverse

    @cached_property
    def rows(self) -> csr_array:
        return csr_array((self.values, self.columns, self.starts), (len(self.counts), self.width))

    @cached_property
    def unit(self) -> float:
        typical = np.median(np.abs(self.values)) if len(self.values) else 1
        return float(np.ldexp(0.5, np.frexp(typical)[1]))

    def _search(self, X: Any, k: int, n_jobs: int | None) -> Neighbours:
        rows, queries, count = self._scaled, self._in_units(X), len(self.counts)
        room = min(check_count("k", k) + self.tie_room, count)
        refuse_excess(
            f"Finding {k} neighbours for {X.shape[0]:,} rows among {count:,}",
            "fit on a sample of the rows",
            size=12 * X.shape[0] * room,
            products=X.shape[0] * count * _PRODUCTS_PER_PAIR,
        )
        transposed, lengths = self._transposed, _squared_lengths(rows)

        def run(start: int) -> Neighbours:
            own = queries[start : start + size]
            rough = lengths - 2 * (own @ transposed).toarray()
            near = np.argpartition(rough, room - 1)[:, :room]
            apart = own[np.arange(own.shape[0]).repeat(room)] - rows[near.ravel()]
            distances = np.sqrt(_squared_lengths(apart)).reshape(near.shape)
            order = np.lexsort((near, distances))
            near = np.take_along_axis(near, order, 1).astype(np.int32)
            return Neighbours(np.take_along_axis(distances, order, 1), near)

        size = max(1, _PAIRS_PER_TASK // (count + room * rows.nnz // count))
        found = parallel_map(run, range(0, X.shape[0], size), n_jobs)
        return Neighbours(*map(np.vstack, zip(*found, strict=True)))

    @cached_property
    def _scaled(self) -> csr_array:
        return self._in_units(self.rows)

    @cached_property
    def _transposed(self) -> csr_array:
        return csr_array(self._scaled.T)

    def _in_units(self, X: Any) -> csr_array:
        scaled = csr_array(X, copy=True)
        with np.errstate(over="ignore"):
            scaled.data = (scaled.data / self.unit).clip(-_LARGEST, _LARGEST)
        return scaled


def _squared_lengths(rows: csr_array) -> np.ndarray:
    return rows.power(2).sum(axis=1)
