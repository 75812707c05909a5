"""Ways to sort the rows into groups."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

import numpy as np
from scipy.stats import rankdata

from outvote.core.record import Record
from outvote.default.checks.cells import Cells
from outvote.table.column import Feature
from outvote.table.kinds.calendar import Period
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number

_MOST_KEYS = 48
_FEW_VALUES = 16  # a number with no more is a key even if it has decimals
_GRADED = 32  # and one with more may be a mere quantity
_MOST_PAIRS = 2**18


@dataclass(frozen=True, eq=False)
class Key(Record):
    """Groups rows by a category. The code `size` is for rows in no known group."""

    feature: int
    size: int

    def codes(self, cells: Cells) -> np.ndarray:
        return np.minimum(cells[self.feature], self.size)

    def values(self, codes: np.ndarray) -> np.ndarray:
        """What the feature holds in these groups."""
        return codes.astype(float)

    @property
    def given(self) -> tuple[int, ...]:
        return (self.feature,)


@dataclass(frozen=True, eq=False)
class ValueKey(Key):
    """By the values of a number that repeats."""

    levels: np.ndarray  # ascending, and then NaN if there are blanks

    def codes(self, cells: Cells) -> np.ndarray:
        values = cells[self.feature]
        places = np.minimum(self.levels.searchsorted(values), self.size - 1)
        found = self.levels[places]
        known = (found == values) | (np.isnan(found) & np.isnan(values))
        return np.where(known, places, self.size)

    def values(self, codes: np.ndarray) -> np.ndarray:
        return self.levels[codes]


@dataclass(frozen=True, eq=False)
class PairKey(Key):
    first: Key
    second: Key
    pairs: np.ndarray  # those that were seen, ascending

    @classmethod
    def of(cls, first: Key, second: Key, cells: Cells) -> Self:
        a, b = first.codes(cells), second.codes(cells)
        known = (a < first.size) & (b < second.size)
        pairs = np.unique(a[known].astype(np.int64) * (second.size + 1) + b[known])
        return cls(first.feature, len(pairs), first, second, pairs)

    def codes(self, cells: Cells) -> np.ndarray:
        pairs = self.first.codes(cells).astype(np.int64) * (self.second.size + 1)
        pairs += self.second.codes(cells)
        places = np.minimum(self.pairs.searchsorted(pairs), self.size - 1)
        return np.where(self.pairs[places] == pairs, places, self.size)

    @property
    def given(self) -> tuple[int, ...]:
        return (*self.first.given, *self.second.given)


@dataclass(frozen=True)
class Keys:
    """All of a table's, with the training rows' codes."""

    keys: list[Key]
    codes: np.ndarray  # (key, row)

    @classmethod
    def find(cls, features: list[Feature], cells: Cells) -> Self:
        keys = [
            Key(index, len(each.levels))
            for index, each in enumerate(features)
            if isinstance(each, Category) and len(each.levels) > 1
            if not isinstance(each, Period) or each.has_seasons
        ][:_MOST_KEYS]
        ranks = cache(partial(_ranks, features, cells))
        for index, each in enumerate(features):
            if isinstance(each, Number) and len(keys) < _MOST_KEYS:
                found = _value_keys(index, each, cells[index])
                keys += [key for key in found if not _is_quantity(key, each, ranks)]
        codes = np.array([key.codes(cells) for key in keys], np.int32)
        return cls(keys, codes.reshape(len(keys), len(cells)))

    def chosen(self, choice: tuple[int, ...], cells: Cells) -> tuple[Key, np.ndarray]:
        """One key or a pair, by their places, with these rows' codes."""
        key, *other = (self.keys[index] for index in choice)
        key = PairKey.of(key, other[0], cells) if other else key
        return key, key.codes(cells)

    def is_graded(self, index: int) -> bool:
        """Whether it is a number with so many values that it may be a mere quantity."""
        return isinstance(self.keys[index], ValueKey) and self.keys[index].size > _GRADED

    def can_pair(self, first: int, second: int) -> bool:
        return first != second and self.keys[first].size * self.keys[second].size <= _MOST_PAIRS


def _ranks(features: list[Feature], cells: Cells) -> dict[int, np.ndarray]:
    """Of the plain numbers in some rows, centred and of unit length."""
    numbers = [index for index, each in enumerate(features) if type(each) is Number]
    some = np.array([cells[index][:: 1 + len(cells) // 500] for index in numbers[: 4 * _MOST_KEYS]])
    ranks = rankdata(some, axis=1, nan_policy="omit")
    ranks = np.nan_to_num(ranks - (np.isfinite(ranks).sum(axis=1, keepdims=True) + 1) / 2)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1)
    return dict(zip(numbers, ranks, strict=False))


def _is_quantity(key: Key, number: Number, ranks: Callable[[], dict[int, np.ndarray]]) -> bool:
    """A number with many values is no key if it rises and falls with another."""
    if key.size <= _GRADED or type(number) is not Number:
        return False
    own = ranks().get(key.feature)
    others = (each for index, each in ranks().items() if index != key.feature)
    return own is None or any(abs(own @ each) > 0.5 for each in others)


def _value_keys(index: int, number: Number, values: np.ndarray) -> list[Key]:
    """One if the number is whole or has few values, and most rows share theirs with others."""
    if number.decimals and len(np.unique(values[:: 1 + len(values) // 200])) > _FEW_VALUES:
        return []
    levels = np.unique(values[values != np.inf])
    repeats = 1 < len(levels) <= len(values) / 2
    return [ValueKey(index, len(levels), levels)] if repeats else []
