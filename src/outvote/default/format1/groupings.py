"""Ways to split the rows into groups."""

from dataclasses import dataclass

import numpy as np

from outvote.core.record import Record
from outvote.default.format1.evidence import Cells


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


@dataclass(frozen=True, eq=False)
class Excuses(Record):
    """Groups that fail a check as a whole. For them it is the rule, as a large area is for land."""

    cases: np.ndarray  # (case; check, grouping or code)

    def apply(self, deviations: np.ndarray, groups: np.ndarray) -> np.ndarray:
        for check, grouping, code in self.cases.tolist():
            deviations[groups[:, grouping] == code, check] = 0
        return deviations
