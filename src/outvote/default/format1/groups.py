"""Numbers that are odd for their group."""

from dataclasses import dataclass

import numpy as np

from outvote.default.format1.evidence import CellTest, Evidence, Remark
from outvote.default.format1.phrases import Words
from outvote.default.format1.tails import Tails
from outvote.transforms.shaping import Shaping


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


def _residuals(
    rows: Evidence, targets: np.ndarray, given: np.ndarray, centres: np.ndarray, spreads: np.ndarray
) -> np.ndarray:
    places = np.arange(len(given)), rows.groups[:, given]
    return (rows.shaped[:, targets] - centres[places]) / spreads[places]
