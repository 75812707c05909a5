"""Cells as the finite table of numbers that members take."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.record import Record
from outvote.default.checks.cells import Cells
from outvote.default.checks.checklist import Checklist
from outvote.default.checks.extremes import Extreme
from outvote.default.checks.regression import Regression
from outvote.table.column import Feature
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Cycle, Date

_FLAGS_EACH, _FLAGS_IN_ALL = 12, 400
_EXPLAINED = np.log(0.85)  # its keys must leave less of a number's error than this


@dataclass(frozen=True, eq=False)
class Design(Record):
    """Numbers with their gaps filled, then flags for each category's commonest levels."""

    numbers: list[int]
    levels: list[int]  # for each number, the place of the check whose residuals stand for it, or -1
    flags: list[tuple[int, int]]  # a category, and how many of its levels have a flag

    @classmethod
    def choose(cls, features: list[Feature], checklist: Checklist, in_groups: bool) -> Self:
        """With `in_groups`, a whole group is not odd for being dearer or larger than the others.

        Dates are left out: tomorrow's rows are later than today's, and that is not odd. Hours and
        weekdays count only where there is nothing else.
        """
        numbers = [
            index
            for index, each in enumerate(features)
            if isinstance(each, Number) and not isinstance(each, Date)
        ]
        categories = {i: each for i, each in enumerate(features) if isinstance(each, Category)}
        plain = {i: c for i, c in categories.items() if _has_usual_levels(c)}
        chosen = plain if plain or numbers else categories
        most = int(np.clip(_FLAGS_IN_ALL // max(len(chosen), 1), 2, _FLAGS_EACH))
        flags = [
            (index, len(each.levels) if isinstance(each, Cycle) else min(len(each.levels), most))
            for index, each in chosen.items()
        ]
        in_groups &= bool(categories)  # among numbers alone, nothing says that any is a label
        levels = [_level_of(i, features, checklist) if in_groups else -1 for i in numbers]
        return cls(numbers, levels, flags)

    @property
    def n_flags(self) -> int:
        return sum(count + 1 for _, count in self.flags)

    @property
    def features(self) -> list[int]:
        return [*self.numbers, *(feature for feature, _ in self.flags)]

    def groups(self, cells: Cells) -> list[np.ndarray]:
        """For each flag, the rows that have it."""
        return [
            np.flatnonzero(cells[i] == code) for i, count in self.flags for code in range(count)
        ]

    def matrix(self, checklist: Checklist, cells: Cells) -> np.ndarray:
        columns = np.empty((len(self.numbers), len(cells)))
        for column, feature, level in zip(columns, self.numbers, self.levels, strict=True):
            if level >= 0:
                column[:] = _departures(checklist, feature, level, cells)
                continue
            column[:] = cells[feature]
            if len(gaps := np.flatnonzero(~np.isfinite(column))):
                column[gaps] = np.nan_to_num(checklist.expected(feature, cells.take(gaps)))
        flags = (
            np.minimum(cells[i], count) == np.arange(count + 1)[:, None] for i, count in self.flags
        )
        return np.ascontiguousarray(np.vstack([columns, *flags]).T)


def _departures(checklist: Checklist, feature: int, level: int, cells: Cells) -> np.ndarray:
    """From each row's group, or else from the column, in deviations that are as surprising.

    A row that is alone in its group counts only by its size, since the group may be a dear one.
    """
    checks = (checklist.checks[index] for index in checklist.about[feature])
    extreme = next(each for each in checks if isinstance(each, Extreme))
    grouped = checklist.checks[level]
    assert isinstance(grouped, Regression)
    residuals, alone = grouped.residuals(cells), extreme.surprise(cells)
    is_near = alone <= checklist.limits[level] / 2
    in_group = np.isfinite(residuals) & is_near
    low, middle, high = extreme.usual
    side = np.where(in_group, residuals, cells[feature] - middle)
    # In logarithms a cent is as far as a million, so a far value also counts by its plain size.
    spans = np.abs(np.where(in_group | ~np.isfinite(side), 0, side)) / (high - low or np.inf)
    deviations = np.sqrt(2 * np.where(is_near, grouped.surprise(cells), alone))
    return np.nan_to_num(np.sign(side)) * (deviations + np.log1p(spans))


def _has_usual_levels(category: Category) -> bool:
    """Among thousands of vendors, flags for the first few would only make those look odd."""
    covered = 2 * category.counts[:_FLAGS_EACH].sum() >= category.counts.sum()
    return bool(covered) and not (isinstance(category, Cycle) or category.running)


def _level_of(feature: int, features: list[Feature], checklist: Checklist) -> int:
    checks = [(index, checklist.checks[index]) for index in checklist.about.get(feature, [])]
    alone = max((c.vagueness for _, c in checks if np.isfinite(c.vagueness)), default=-np.inf)
    for index, check in checks:
        if isinstance(check, Regression) and not (check.predictor.terms or len(check.spikes)):
            by_label = not any(isinstance(features[given], Cycle) for given in check.given)
            # What a key decides exactly leaves only its exceptions, which the check itself judges.
            explains = not check.is_exact and check.error < alone + _EXPLAINED
            return index if by_label and explains else -1
    return -1
