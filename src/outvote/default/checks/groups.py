"""Numbers that are odd for their group."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from outvote.default.checks.base import CellTest, Evidence, Remark
from outvote.default.checks.groupings import Grouping
from outvote.default.checks.words import Words
from outvote.transforms.shaping import Shaping, Tails, sorted_columns

_SMALLEST_GROUP = 8
_PRIOR_ROWS = 30  # the weight of the pooled spread in each group's own
_UNEXPLAINED = 0.7  # a grouping must leave less than this share of a number's variance


@dataclass(frozen=True, eq=False)
class NumberInGroup(CellTest):
    """A number far from the median of its group, under a grouping that explains it."""

    kind = "level"
    shaping: Shaping
    given: np.ndarray  # each check's grouping
    given_features: np.ndarray
    centres: np.ndarray  # (check, group), shaped; NaN for a group too small to know
    spreads: np.ndarray
    tails: Tails

    @classmethod
    def fit_all(
        cls, rows: Evidence, groupings: list[Grouping], shaping: Shaping, steps: np.ndarray
    ) -> list[Self]:
        """One test by the best category, and one by the best number where that explains more."""
        features, width = np.array([each.feature for each in groupings]), len(steps)
        left, bar, tests = _unexplained(rows), np.full(width, _UNEXPLAINED), []
        left[(features[:, None] == np.arange(width)) | np.isnan(steps)] = np.inf
        for kind in (features >= width, features < width):
            own = np.where(kind[:, None], left, np.inf)
            if len(targets := np.flatnonzero(own.min(axis=0) < bar)):
                given = own.argmin(axis=0)[targets]
                tests.append(cls._fit(rows, groupings, shaping, steps, targets, given))
            bar = np.minimum(bar, _UNEXPLAINED * own.min(axis=0))
        return tests

    @classmethod
    def _fit(
        cls,
        rows: Evidence,
        groupings: list[Grouping],
        shaping: Shaping,
        steps: np.ndarray,
        targets: np.ndarray,
        given: np.ndarray,
    ) -> Self:
        features = np.array([each.feature for each in groupings])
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

    def departures(self, shaped: np.ndarray, rows: Evidence) -> np.ndarray:
        """How far each check's number lies from its group's median, with wide groups narrowed."""
        typical = self.spreads[:, 0]  # of a category, the commonest level
        own = self.spreads[np.arange(len(self.given)), rows.groups[:, self.given]]
        gaps = shaped[:, self.targets] - self.usual(rows)
        return np.nan_to_num(gaps / np.maximum(own / typical / 1.5, 1))

    def expected(self, rows: Evidence) -> np.ndarray:
        """The same in the user's units."""
        return self.shaping.invert(self.usual(rows), self.targets)

    def deviations(self, rows: Evidence) -> np.ndarray:
        parts = self.targets, self.given, self.centres, self.spreads
        return self.tails.deviations(_residuals(rows, *parts))

    def describe(self, check: int, expected: float, row: Evidence, words: Words) -> Remark:
        target, given = int(self.targets[check]), int(self.given_features[check])
        text = f"{words.cell(target)}; about {words.value(target, expected)} is usual"
        return Remark((target, given), f"{text} when {words.cell(given)}")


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
    spreads[np.isnan(centres)] = 0
    pooled = np.median(spreads[codes]) if len(codes) else 0
    blended = (counts * spreads**2 + _PRIOR_ROWS * pooled**2) / (counts + _PRIOR_ROWS)
    blended = np.maximum(blended, (0.9 * spreads) ** 2)  # a wide group is believed at once
    # A median of few rows is itself uncertain.
    return np.array([centres, np.maximum(np.sqrt(blended * (1 + 2 / np.maximum(counts, 1))), step)])


def _residuals(
    rows: Evidence, targets: np.ndarray, given: np.ndarray, centres: np.ndarray, spreads: np.ndarray
) -> np.ndarray:
    places = np.arange(len(given)), rows.groups[:, given]
    return (rows.shaped[:, targets] - centres[places]) / spreads[places]
