"""Cells that are odd by themselves: extreme, blank, not a number, or of a rare category."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outvote.default.format1.evidence import CellTest, Evidence, Remark
from outvote.default.format1.phrases import Words, share
from outvote.default.format1.tails import Tails, rarity
from outvote.table.numbers import STRAY
from outvote.table.times import DAY
from outvote.transforms.shaping import Shaping

_DATE_GRACE = np.array([1, 20]) * 365 * DAY  # earlier and later than the training data
_STRAY_BONUS = 3
_HOURS_AROUND = 2


@dataclass(frozen=True, eq=False)
class Extremes(CellTest):
    """A number far from its column's median."""

    kind = "extreme"
    shaping: Shaping
    tails: Tails
    usual: np.ndarray  # (5th percentile, median or 95th; number)
    seen: np.ndarray  # (lowest or highest, number)
    is_date: np.ndarray

    def measure(self, numbers: np.ndarray, shaped: np.ndarray) -> np.ndarray:
        z = self.tails.deviations(shaped)
        if self.is_date.any():
            dates, usual = numbers[:, self.is_date], self.usual[:, self.is_date]
            earliest, latest = usual[0] - _DATE_GRACE[0], usual[2] + _DATE_GRACE[1]
            z[:, self.is_date] *= (dates < earliest) | (dates > latest)
        return z

    def deviations(self, rows: Evidence) -> np.ndarray:
        return rows.extremes

    def expected(self, rows: Evidence) -> np.ndarray:
        return np.broadcast_to(self.usual[1], rows.extremes.shape)

    def describe(self, check: int, expected: float, row: Evidence, words: Words) -> Remark:
        low, high = (words.value(check, self.usual[end, check], exact=True) for end in (0, 2))
        usual = low if low == high else f"{low} to {high}"
        if (
            low != high
            and self.usual[0, check] <= row.cells.numbers[0, check] <= self.usual[2, check]
        ):
            usual = f"about {words.value(check, expected)}"
        return Remark((check,), f"{words.cell(check)}; {usual} is usual")


@dataclass(frozen=True, eq=False)
class Gaps(CellTest):
    """A blank where blanks are rare, a value where values are, or a word among numbers."""

    kind = "blank"
    counts: np.ndarray  # (blank or stray, number)
    total: int
    medians: np.ndarray

    def deviations(self, rows: Evidence) -> np.ndarray:
        blank, stray, filled = rarity(
            np.vstack([self.counts, self.total - self.counts[0]]), self.total
        )
        numbers = rows.cells.numbers
        return np.where(
            np.isnan(numbers), blank, np.where(numbers == STRAY, stray + _STRAY_BONUS, filled)
        )

    def expected(self, rows: Evidence) -> np.ndarray:
        return np.where(np.isfinite(rows.cells.numbers), np.nan, self.medians)

    def describe(self, check: int, expected: float, row: Evidence, words: Words) -> Remark:
        if np.isfinite(row.cells.numbers[0, check]):
            text = f"{words.cell(check)}; it is blank in {share(self.counts[0, check], self.total)}"
            return Remark((check,), text)
        if row.cells.numbers[0, check] == STRAY:
            fault = f"which is not a {words.kind(check)}"
        else:
            fault = f"as in {share(self.counts[0, check], self.total)}"
        text = f"{words.cell(check)}, {fault}; about {words.value(check, expected)} is usual"
        return Remark((check,), text)


@dataclass(frozen=True, eq=False)
class RareLevels(CellTest):
    """A level that is rare where rare levels are rare. Among thousands of levels, none is."""

    kind = "rare"
    counts: list[np.ndarray]  # of each category's levels
    is_hour: list[bool]
    is_open: list[bool]  # the last code is no news: a running label's next, or a missing time

    @cached_property
    def _by_code(self) -> list[np.ndarray]:
        tables = []
        for counts, is_hour, is_open in zip(self.counts, self.is_hour, self.is_open, strict=True):
            if is_hour:
                shifts = range(-_HOURS_AROUND, _HOURS_AROUND + 1)
                alike = np.r_[np.sum([np.roll(counts[:-1], shift) for shift in shifts], axis=0), 0]
            else:  # the rows of all levels about as rare; for an unseen one, those seen once
                ordered = np.sort(counts[:-1])
                reach = ordered.searchsorted(np.r_[2 * counts[:-1], 1], "right")
                alike = np.r_[0, ordered.cumsum()][reach] + counts[-1]
            tables.append(rarity(alike, counts.sum()))
            tables[-1][-1] *= not is_open
        return tables

    def deviations(self, rows: Evidence) -> np.ndarray:
        pairs = zip(self._by_code, rows.cells.codes.T, strict=True)
        return np.column_stack([table[codes] for table, codes in pairs])

    def expected(self, rows: Evidence) -> np.ndarray:
        commonest = [counts[:-1].argmax() for counts in self.counts]
        return np.broadcast_to(commonest, rows.cells.codes.shape)

    def describe(self, check: int, expected: float, row: Evidence, words: Words) -> Remark:
        counts, code, feature = self.counts[check], row.cells.codes[0, check], self.targets[check]
        seen = f"as in {share(counts[code], counts.sum())}"
        if code == len(counts) - 1:
            seen = "which is very rare" if counts[-1] else "which was never seen before"
        text = f"{words.cell(feature)}, {seen}; {words.value(feature, expected)} is most common"
        return Remark((feature,), text)
