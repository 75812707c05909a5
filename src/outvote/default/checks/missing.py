"""Cells of a number or a time that hold none."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from outvote.default.checks.cells import Cells, Remark, Row, share
from outvote.default.checks.check import Check, Training
from outvote.default.checks.surprise import rarity
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Interval
from outvote.table.numbers import STRAY


@dataclass(frozen=True, eq=False)
class Blank(Check):
    """A blank where blanks are rare, or a value where values are."""

    surprises: tuple[float, float]  # of a value, and of a blank
    blanks: int
    rows: int  # 0 if only a sample was counted

    kind = "blank"
    is_plain = True

    def surprise(self, cells: Cells) -> np.ndarray:
        return np.where(np.isnan(cells[self.target]), self.surprises[1], self.surprises[0])

    def describe(self, row: Row, expected: float) -> Remark:
        said, shown = row.phrase(self.target), row.shown(self.target)
        if not np.isnan(row[self.target]):
            blank = share(self.blanks, self.rows) if self.rows else "nearly all rows"
            return Remark(
                f"{said}; it is blank in {blank}", "has a value, which is rare,", shown, "filled"
            )
        seen = f"as in {share(self.blanks, self.rows)}" if self.rows else "which is rare"
        return Remark(f"{said}, {seen}{about(row, self.target, expected)}", f"is {shown}", "")


@dataclass(frozen=True, eq=False)
class Stray(Check):
    """A word among numbers. One that many rows have is read as a blank, and does not come here."""

    cost: float

    kind = "stray"
    is_plain = True

    def surprise(self, cells: Cells) -> np.ndarray:
        return self.cost * (cells[self.target] == STRAY)

    def describe(self, row: Row, expected: float) -> Remark:
        fault = f"is not a {row.features[self.target].noun}"  # type: ignore[attr-defined]
        text = f"{row.phrase(self.target)}, which {fault}{about(row, self.target, expected)}"
        return Remark(text, fault, row.shown(self.target))


def about(row: Row, feature: int, expected: float) -> str:
    return "" if np.isnan(expected) else f"; about {row.spell(feature, expected)} is usual"


def fit_blanks(training: Training) -> list[Check]:
    @cache
    def surprises(blanks: int) -> tuple[float, float]:
        counts = np.array([rows - blanks, blanks])
        filled, blank = rarity(counts, counts, counts.max(), rows).tolist()
        return filled, blank

    def fit(feature: int) -> Check:
        blanks = int(np.count_nonzero(np.isnan(training.cells[feature])))
        return Blank(feature, surprises(blanks), blanks, rows * training.is_whole)

    rows = len(training.cells)
    return [*map(fit, _read_directly(training))]


def fit_strays(training: Training) -> list[Check]:
    """No ordinary cell is one, so it is as surprising as two cells that each reach the limit."""
    cost = 2 * training.strictest
    return [Stray(feature, cost) for feature in _read_directly(training)]


def _read_directly(training: Training) -> list[int]:
    return sorted(set(training.of_type(Number)) - set(training.of_type(Interval)))
