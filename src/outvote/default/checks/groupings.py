"""Ways to split the rows into groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from outvote.core.record import Record
from outvote.table.kinds.number import Duration
from outvote.table.schema import Cells, Schema

_MAX_GROUPINGS, _MAX_GROUPS = 48, 1000
_FEW_VALUES = 8  # a number with no more values than this also serves as a category
_SMALLEST_EXCUSED = 15
_FAILING = 3.5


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
        if not isinstance(number, Duration) and 0.01 < 1 - len(values) / len(cells.numbers) < 0.99:
            found.append(Grouping(index, 2))
        if 1 <= np.count_nonzero(values[1:] != values[:-1]) < _FEW_VALUES:
            found.append(Grouping(index, len(few := np.unique(values)), few))
    return found[:_MAX_GROUPINGS]


@dataclass(frozen=True, eq=False)
class Excuses(Record):
    """Groups that fail a check as a whole. For them it is the rule, as a large area is for land."""

    cases: np.ndarray  # (case; check, grouping or code)

    @classmethod
    def find(
        cls,
        deviations: np.ndarray,
        targets: np.ndarray,
        groups: np.ndarray,
        groupings: list[Grouping],
    ) -> Self:
        (rows, checks), cases = np.nonzero(deviations > _FAILING), []
        for index, (codes, grouping) in enumerate(zip(groups.T, groupings, strict=True)):
            pairs, failures = np.unique(
                checks * (grouping.size + 1) + codes[rows], return_counts=True
            )
            check, code = np.divmod(pairs, grouping.size + 1)
            size = np.bincount(codes)[code]
            usual = (2 * failures > size) & (size >= _SMALLEST_EXCUSED) & (code < grouping.size)
            usual &= targets[check] != grouping.feature
            cases += [
                (one, index, level) for one, level in zip(check[usual], code[usual], strict=True)
            ]
        return cls(np.array(cases, np.int64).reshape(-1, 3))

    def apply(self, deviations: np.ndarray, groups: np.ndarray) -> np.ndarray:
        for check, grouping, code in self.cases.tolist():
            deviations[groups[:, grouping] == code, check] = 0
        return deviations
