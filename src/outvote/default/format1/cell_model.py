"""All tests of cells together."""

from dataclasses import dataclass

import numpy as np

from outvote.core.record import Record
from outvote.default.format1.evidence import Cells, CellTest, Evidence
from outvote.default.format1.groupings import Excuses, Grouping
from outvote.default.format1.groups import NumberInGroup
from outvote.default.format1.regressions import Relations
from outvote.default.format1.single import Extremes


@dataclass(frozen=True, eq=False)
class CellModel(Record):
    extremes: Extremes | None
    groupings: list[Grouping]
    excuses: Excuses  # from being extreme
    tests: list[CellTest]

    def evidence(self, cells: Cells) -> Evidence:
        rows = _evidence(cells, self.extremes, self.groupings)
        self.excuses.apply(rows.extremes, rows.groups)
        return rows

    def worst(self, rows: Evidence) -> np.ndarray:
        """Each row's largest deviation."""
        return np.max([test.deviations(rows).max(axis=1) for test in self.tests], axis=0)

    def filled(self, rows: Evidence) -> np.ndarray:
        """The numbers, with each gap filled by what the rest of its row suggests."""
        numbers, gaps = rows.cells.numbers, np.isnan(rows.shaped)
        if self.extremes is None or not gaps.any():
            return numbers
        guesses = np.tile(self.extremes.usual[1], (len(numbers), 1))
        for test in self.tests:
            if isinstance(test, NumberInGroup | Relations):
                expected, (low, high) = test.expected(rows), self.extremes.seen[:, test.targets]
                margin = high / 4 - low / 4
                believable = (low - margin <= expected) & (expected <= high + margin)
                guesses[:, test.targets] = np.where(believable, expected, guesses[:, test.targets])
        return np.where(gaps, guesses, numbers)


def _evidence(cells: Cells, extremes: Extremes | None, groupings: list[Grouping]) -> Evidence:
    groups = np.array([each.apply(cells) for each in groupings], np.int32)
    groups = groups.reshape(len(groupings), len(cells.numbers)).T
    if extremes is None:
        return Evidence(cells, cells.numbers, cells.numbers, groups)
    shaped = extremes.shaping.apply(cells.numbers)
    return Evidence(cells, shaped, extremes.measure(cells.numbers, shaped), groups)
