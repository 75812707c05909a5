"""Cells that are odd for their group: a number given a category, or a category given another."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
from scipy import sparse

from outvote.auto.cells.base import CellTest, Evidence, Finding
from outvote.auto.cells.words import Words, share
from outvote.core.record import Record
from outvote.features.shaping import Shaping, Tails, rarity, sorted_columns
from outvote.features.table.schema import Cells, Schema

_MAX_GROUPINGS, _MAX_GROUPS, _MAX_PAIRS = 48, 1000, 64
_FEW_VALUES = 8  # a number with no more values than this also serves as a category
_SMALLEST_GROUP = 8
_PRIOR_ROWS = 30  # the weight of the pooled spread in each group's own
_UNEXPLAINED = 0.7  # a grouping must leave less than this share of a number's variance
_PAIR_BONUS = 1.2  # a broken rule says more than a rare value does


@dataclass(frozen=True, eq=False)
class Grouping(Record):
    """Splits rows by a category, by a number's few values, or by whether a number is blank."""

    feature: int
    size: int  # and the code of rows in no group
    values: np.ndarray | None = None

    def apply(self, cells: Cells) -> np.ndarray:
        if (category := self.feature - cells.numbers.shape[1]) >= 0:
            return np.minimum(cells.codes[:, category], self.size)
        numbers = cells.numbers[:, self.feature]
        if self.values is None:
            return np.isnan(numbers).astype(np.int32)
        places = np.minimum(self.values.searchsorted(numbers), self.size - 1)
        return np.where(self.values[places] == numbers, places, self.size)


def find_groupings(schema: Schema, columns: list[np.ndarray], cells: Cells) -> list[Grouping]:
    found = [
        Grouping(len(columns) + index, min(len(category.levels), _MAX_GROUPS))
        for index, category in enumerate(schema.categories)
        if len(category.levels) > 1
    ]
    for index, (number, values) in enumerate(zip(schema.numbers, columns, strict=True)):
        if len(found) >= _MAX_GROUPINGS:
            break
        if number.role != "duration" and 0.01 < 1 - len(values) / len(cells.numbers) < 0.99:
            found.append(Grouping(index, 2))
        if 1 <= np.count_nonzero(values[1:] != values[:-1]) < _FEW_VALUES:
            found.append(Grouping(index, len(few := np.unique(values)), few))
    return found[:_MAX_GROUPINGS]


@dataclass(frozen=True, eq=False)
class NumberInGroup(CellTest):
    """A number far from the median of its group, under the grouping that explains it best."""

    shaping: Shaping
    given: np.ndarray  # each check's grouping
    given_features: np.ndarray
    centres: np.ndarray  # (check, group), shaped; NaN for a group too small to know
    spreads: np.ndarray
    tails: Tails

    @classmethod
    def fit(
        cls, rows: Evidence, groupings: list[Grouping], shaping: Shaping, steps: np.ndarray
    ) -> Self | None:
        features = np.array([each.feature for each in groupings])
        left = _unexplained(rows)
        left[features[:, None] == np.arange(left.shape[1])] = np.inf
        targets = np.flatnonzero((left.min(axis=0) < _UNEXPLAINED) & np.isfinite(steps))
        if not len(targets):
            return None
        given = left.argmin(axis=0)[targets]
        size = 1 + max(groupings[index].size for index in given)
        centres, spreads = np.empty((2, len(targets), size))
        for check, (target, index) in enumerate(zip(targets, given, strict=True)):
            values, codes = rows.shaped[:, target], rows.groups[:, index]
            known = ~np.isnan(values) & (codes < groupings[index].size)
            centres[check], spreads[check] = _by_group(
                values[known], codes[known], size, steps[target]
            )
        residuals = _residuals(rows, targets, given, centres, spreads)
        tails = Tails.fit(sorted_columns(residuals), floor=0.9)
        return cls(targets, shaping, given, features[given], centres, spreads, tails)

    def usual(self, rows: Evidence) -> np.ndarray:
        """Each check's group median, shaped."""
        return self.centres[np.arange(len(self.given)), rows.groups[:, self.given]]

    def expected(self, rows: Evidence) -> np.ndarray:
        """The same in the user's units."""
        return self.shaping.invert(self.usual(rows), self.targets)

    def deviations(self, rows: Evidence) -> np.ndarray:
        parts = self.targets, self.given, self.centres, self.spreads
        return self.tails.deviations(_residuals(rows, *parts))

    def describe(self, check: int, row: Evidence, words: Words) -> Finding:
        target, given = int(self.targets[check]), int(self.given_features[check])
        usual = float(self.expected(row)[0, check])
        text = f"{words.cell(target)}; about {words.value(target, usual)} is usual"
        return Finding((target, given), f"{text} when {words.cell(given)}", usual)


def _unexplained(rows: Evidence) -> np.ndarray:
    """The share of each number's variance that each grouping leaves, with a toll for each group."""
    usable = ((rows.extremes < 5) & ~np.isnan(rows.shaped)).astype(float)
    values = np.where(usable, rows.shaped, 0)
    n, squares = np.maximum(usable.sum(axis=0), 1), np.square(values).sum(axis=0)
    total, shares = squares - values.sum(axis=0) ** 2 / n, []
    for own in rows.groups.T:
        codes = np.where(np.bincount(own)[own] >= _SMALLEST_GROUP, own, own.max() + 1)
        members = sparse.csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)))
        counts, sums = members @ usable, members @ values
        within = squares - (sums**2 / np.maximum(counts, 1)).sum(axis=0)
        shares.append(within / np.maximum(total, 1e-300) * (1 + 4 * (counts > 0).sum(axis=0) / n))
    return np.where(total > 1e-9 * squares, shares, 1)


def _by_group(values: np.ndarray, codes: np.ndarray, size: int, step: float) -> np.ndarray:
    """Each group's median, and its spread drawn towards the pooled one."""
    counts = np.bincount(codes, minlength=size)

    def quantile(of: np.ndarray, level: float) -> np.ndarray:
        places = counts.cumsum() - counts + (level * counts).astype(int)
        return of[np.lexsort((of, codes))].take(places, mode="clip")

    centres = np.where(counts >= _SMALLEST_GROUP, quantile(values, 0.5), np.nan)
    spreads = np.nan_to_num(quantile(np.abs(values - centres[codes]), 0.9) / 1.645)
    pooled = np.average(spreads**2, weights=counts * ~np.isnan(centres) + 1e-9)
    blended = (counts * spreads**2 + _PRIOR_ROWS * pooled) / (counts + _PRIOR_ROWS)
    # A median of few rows is itself uncertain.
    return np.array([centres, np.maximum(np.sqrt(blended * (1 + 2 / np.maximum(counts, 1))), step)])


def _residuals(
    rows: Evidence, targets: np.ndarray, given: np.ndarray, centres: np.ndarray, spreads: np.ndarray
) -> np.ndarray:
    places = np.arange(len(given)), rows.groups[:, given]
    return (rows.shaped[:, targets] - centres[places]) / spreads[places]


@dataclass(frozen=True, eq=False)
class RarePairings(CellTest):
    """Two levels that are each common, and almost never meet."""

    groupings: list[Grouping]
    pairs: np.ndarray  # (check, target's grouping or the given one)
    counts: list[np.ndarray]  # (target's code, given code)

    @classmethod
    def fit(cls, rows: Evidence, groupings: list[Grouping]) -> Self | None:
        found = []
        for a, b in combinations(range(len(groupings)), 2):
            shape = groupings[a].size + 1, groupings[b].size + 1
            if groupings[a].feature == groupings[b].feature or shape[0] * shape[1] > 50_000:
                continue
            joint = rows.groups[:, a] * shape[1] + rows.groups[:, b]
            counts = np.bincount(joint, minlength=shape[0] * shape[1]).reshape(shape)
            for pair, table in (((a, b), counts), ((b, a), counts.T.copy())):
                if (strongest := _pairing_deviations(table).max()) > 3:
                    found.append((strongest, pair, table))
        if not found:
            return None
        _, pairs, tables = zip(
            *sorted(found, key=lambda each: -each[0])[: 2 * _MAX_PAIRS], strict=True
        )
        targets = np.array([groupings[a].feature for a, _ in pairs])
        return cls(targets, groupings, np.array(pairs), list(tables))

    @cached_property
    def _by_codes(self) -> list[np.ndarray]:
        return [_pairing_deviations(table) for table in self.counts]

    def deviations(self, rows: Evidence) -> np.ndarray:
        checks = zip(self._by_codes, self.pairs, strict=True)
        return np.column_stack([z[rows.groups[:, a], rows.groups[:, b]] for z, (a, b) in checks])

    def describe(self, check: int, row: Evidence, words: Words) -> Finding:
        target, given = (self.groupings[index] for index in self.pairs[check])
        own, group = row.groups[0, self.pairs[check]]
        counts = self.counts[check][:, group]
        commonest = expected = float(counts[:-1].argmax())
        if target.values is not None:
            expected = target.values[int(commonest)]
        if target.values is None and target.feature < row.shaped.shape[1]:
            usual, expected = "a blank" if commonest else "a value", np.nan
        else:
            usual = words.value(target.feature, expected)
        text = (
            f"{words.cell(target.feature)}, as in {share(counts[own], counts.sum())} where "
            f"{words.cell(given.feature)}; {usual} is usual there"
        )
        return Finding((target.feature, given.feature), text, expected)


def _pairing_deviations(counts: np.ndarray) -> np.ndarray:
    """How rare each target is in each group, as far as it is rarer there than everywhere."""
    in_group = counts.sum(axis=0)
    by_chance = counts.sum(axis=1, keepdims=True) * in_group / max(counts.sum(), 1)
    z = np.minimum(rarity(counts, in_group), rarity(counts, 6 * by_chance)) + _PAIR_BONUS
    z *= by_chance >= 10 * np.maximum(counts, 0.5)
    z[-1], z[:, -1] = 0, 0
    return z
