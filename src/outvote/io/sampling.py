"""What a model learns from, if a table is read in parts: a sample, and counts of all values."""

from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from outvote.core.seeds import Seed, generator
from outvote.table.table import LEAST_FILLED, count_values

_MOST_COUNTED = 2_000_000  # distinct values of one column
Counts = list[pl.DataFrame]  # for each of some columns, its values and their counts


class Reservoir:
    """A uniform sample of the rows, which does not depend on how they are cut into parts.

    Each column's first few filled cells are in it too, so that no column is missed. All rows stay
    while there are at most `whole` of them, and otherwise `size`.
    """

    def __init__(self, seed: Seed, columns: list[str], whole: int, size: int) -> None:
        self._rng, self._columns, self._whole, self._size = generator(seed), columns, whole, size
        self._held, self._keys = list[pl.DataFrame](), np.empty(0)
        self._filled = Counter[str]()
        self._bar = 1.0  # a row stays while its random key is among the lowest
        self.total = 0

    def add(self, part: pl.DataFrame, first_filled: Callable[[str], np.ndarray]) -> None:
        """`first_filled` gives a column's first rows in this part that have a value."""
        new, filled = self._rng.random(len(part)), self._filled
        for name in [name for name in self._columns if filled[name] < LEAST_FILLED]:
            new[first := first_filled(name)[: LEAST_FILLED - filled[name]]] = 0
            filled[name] += len(first)
        self.total += len(part)
        self._held.append(compact(part.filter(new < self._bar)))
        keys = self._keys = np.r_[self._keys, new[new < self._bar]]
        if self.total > self._whole and len(keys) > self._size:
            self._bar = np.partition(keys, self._size)[self._size] or float(np.finfo(float).tiny)
            self._held = [compact(self.rows().filter(keys < self._bar))]
            self._keys = keys[keys < self._bar]

    def rows(self) -> pl.DataFrame:
        return pl.concat(self._held)


def counts_of(part: pl.DataFrame, names: list[str]) -> Counts:
    return [count_values(part[name]).cast({"count": pl.Int64}) for name in names]


def added(parts: Iterable[Counts]) -> Counts:
    """Of very many values, only the commonest are kept."""
    totals: Counts = []
    for counts in parts:
        pairs = zip(totals or [each.clear() for each in counts], counts, strict=True)
        totals = [_commonest(pl.concat(pair).group_by("value").sum()) for pair in pairs]
    return totals


def _commonest(counts: pl.DataFrame) -> pl.DataFrame:
    if len(counts) > _MOST_COUNTED:
        counts = counts.top_k(_MOST_COUNTED // 2, by=["count", "value"])
    return compact(counts)


def pick(parts: Iterable[pl.DataFrame], rows: np.ndarray) -> pl.DataFrame:
    """These ascending rows, counted over all parts."""
    start, found = 0, []
    for part in parts:
        found.append(compact(part[rows[(start <= rows) & (rows < start + len(part))] - start]))
        start += len(part)
    return pl.concat(found, how="vertical_relaxed")


def compact(frame: pl.DataFrame) -> pl.DataFrame:
    """A few rows picked from a part would otherwise keep all of the part's text alive."""
    return frame.with_columns(pl.col(pl.String) + "")
