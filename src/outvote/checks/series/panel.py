"""Rows in the order of entity and time, and statistics that never reach from one to the next."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from typing import Self

import numpy as np

from outvote.stats import windows

_ENOUGH = 512  # values of an entity that settle its median
_ON_TIME = 0.15  # of a step: months differ by less, and so do loggers that are a little late


@dataclass(frozen=True, eq=False)
class Panel:
    rows: np.ndarray  # in the input; those of a saved past are negative
    entities: np.ndarray  # codes, ascending
    times: np.ndarray  # ascending within an entity
    offsets: np.ndarray  # what the writer's clock adds to the times

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, places: np.ndarray | slice) -> Self:
        own = (self.rows, self.entities, self.times, self.offsets)
        return type(self)(*(each[places] for each in own))

    @cached_property
    def starts(self) -> np.ndarray:
        """Of each entity's rows, and then their end."""
        changes = np.flatnonzero(self.entities[1:] != self.entities[:-1]) + 1
        return np.r_[0, changes, len(self)].astype(np.int64)

    @cached_property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> np.ndarray:
        """For each row, the place of its entity among those here."""
        return self.each(np.arange(len(self.counts)))

    @cached_property
    def ranks(self) -> np.ndarray:
        """For each row, how many of its entity's come before it."""
        return np.arange(len(self)) - self.each(self.starts[:-1])

    @cached_property
    def clock(self) -> np.ndarray:
        return self.times + self.offsets

    @cached_property
    def waits(self) -> np.ndarray:
        """The time since the entity's last row; NaN for its first."""
        return self.changes(self.times)

    @cached_property
    def steps(self) -> np.ndarray:
        """Each entity's usual time between rows; NaN if it has but one time."""
        return self.quantile(np.where(self.waits > 0, self.waits, np.nan), 0.5)

    @cached_property
    def is_regular(self) -> np.ndarray:
        """For each entity, whether most of its rows come a step after the last, as readings do."""
        return self.mean(np.abs(self.waits / self.each(self.steps) - 1) <= _ON_TIME) > 0.6

    def untied(self, *columns: np.ndarray) -> Self:
        """With rows of one time in an order that neither the file nor their sizes give."""
        moments = (np.diff(self.times, prepend=np.nan) != 0) | (self.ranks == 0)
        if moments.all():
            return self
        marks, moments = scrambled(columns, len(self)), moments.cumsum()
        order = np.lexsort((marks, moments))
        # Equal rows now lie together, which would pass for a series. Their places part them again.
        marks = scrambled([(marks[order] >> np.uint64(11)).astype(float), self.ranks], len(self))
        return self[order[np.lexsort((marks, moments))]]

    def span(self, place: int) -> slice:
        """The rows of the entity that has this one."""
        owner = int(self.starts.searchsorted(place, "right"))
        return slice(int(self.starts[owner - 1]), int(self.starts[owner]))

    def batches(self, size: int) -> Iterator[slice]:
        """Whole entities, about `size` rows at a time. Only one of over twice as many is cut."""
        marks = np.linspace(0, len(self), max(len(self) // size, 1) + 1).astype(int)[1:-1]
        owners = self.starts.searchsorted(marks, "right") - 1
        first, stop = self.starts[owners], self.starts[owners + 1]
        is_inside = np.minimum(marks - first, stop - marks) >= size // 2
        cuts = np.where(marks - first < stop - marks, first, stop)
        cuts = np.where(is_inside & (stop - first > 2 * size), marks, cuts)
        return starmap(slice, pairwise(np.unique(np.r_[0, cuts, len(self)]).tolist()))

    def each(self, by_entity: np.ndarray) -> np.ndarray:
        """An entity's number for each of its rows."""
        return np.repeat(by_entity, self.counts)

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts[:-1], dtype=float)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.sum(values) / self.counts

    def quantile(self, values: np.ndarray, share: float | list[float]) -> np.ndarray:
        """Of each entity's values that are not NaN, from an even spread of them if many."""
        found = quantiles(values, self.starts, np.array(share, ndmin=1), _ENOUGH)
        return found if isinstance(share, list) else found[0]

    def changes(self, values: np.ndarray) -> np.ndarray:
        result = np.diff(values, prepend=np.nan)
        result[self.starts[:-1]] = np.nan
        return result

    def moved(self, values: np.ndarray, by: int | np.ndarray) -> np.ndarray:
        """The value so many rows later, or the entity's first or last. `by` may be by entity."""
        result, each = np.empty(len(self)), np.zeros(len(self.counts), np.int64) + by
        windows.moved(np.ascontiguousarray(values, float), self.starts, each, result)
        return result

    def running_mean(self, values: np.ndarray, width: int) -> np.ndarray:
        """Centred, and held still near the ends. So is the median."""
        result = np.empty(len(self))
        windows.running_mean(np.ascontiguousarray(values, float), self.starts, width, result)
        return result

    def running_median(self, values: np.ndarray, width: int) -> np.ndarray:
        result = np.empty(len(self))
        windows.running_median(np.ascontiguousarray(values, float), self.starts, width, result)
        return result

    def running_max(self, values: np.ndarray) -> np.ndarray:
        """Of the entity's rows so far."""
        result = np.array(values, float)
        windows.running_max(result, self.starts)
        return result

    def middles(self, values: np.ndarray, phases: np.ndarray) -> np.ndarray:
        """The two middle values of the entity's other rows in the same phase; NaN without two."""
        result, phases = np.full((2, len(self)), np.nan), np.ascontiguousarray(phases, np.int64)
        windows.middles(
            np.ascontiguousarray(values, float), self.starts, phases - phases.min(), result
        )
        return result


def scrambled(columns: Iterable[np.ndarray], count: int) -> np.ndarray:
    """A hash of each row's values."""
    marks = np.zeros(count, np.uint64)
    for column in columns:
        for bits in (np.nan_to_num(column + 0.0).view(np.uint64), marks):
            marks += bits
            marks ^= marks >> np.uint64(31)
            marks *= np.uint64(0x9E3779B97F4A7C15)
    return marks


def quantiles(values: np.ndarray, starts: np.ndarray, shares: np.ndarray, most: int) -> np.ndarray:
    """Laid out (share, group), each from at most `most` of the group's values."""
    result = np.full((len(shares), len(starts) - 1), np.nan)
    windows.quantiles(np.ascontiguousarray(values, float), starts, shares, most, result)
    return result
