"""What the tests of cells take and give."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from outvote.core.record import Record
from outvote.default.format1.phrases import Words
from outvote.table.schema import Schema
from outvote.table.table import Table


class Cells(NamedTuple):
    numbers: np.ndarray  # (row, number)
    codes: np.ndarray  # (row, category)

    @classmethod
    def read(cls, table: Table, schema: Schema) -> "Cells":
        values, count = table.read(schema), len(schema.numbers)
        parts = np.array(values[:count], float), np.array(values[count:], np.int32)
        return cls(*(np.ascontiguousarray(part.reshape(-1, len(table)).T) for part in parts))

    def take(self, rows: np.ndarray | slice) -> "Cells":
        return Cells(self.numbers[rows], self.codes[rows])


class Evidence(NamedTuple):
    """Rows, with what several tests need of them."""

    cells: Cells
    shaped: np.ndarray  # the numbers made symmetric; NaN where there is none
    extremes: np.ndarray  # their deviations, each by itself
    groups: np.ndarray  # (row, grouping)

    def take(self, rows: np.ndarray | slice) -> "Evidence":
        return Evidence(self.cells.take(rows), *(part[rows] for part in self[1:]))


class Remark(NamedTuple):
    features: tuple[int, ...]  # the one to blame first
    text: str


@dataclass(frozen=True, eq=False)
class CellTest(Record, ABC):
    targets: np.ndarray  # the feature that each of its checks is about

    kind: ClassVar[str]

    @abstractmethod
    def deviations(self, rows: Evidence) -> np.ndarray:
        """Laid out (row, check)."""

    @abstractmethod
    def expected(self, rows: Evidence) -> np.ndarray:
        """The value or code that would be usual for each check's target, laid out likewise."""

    @abstractmethod
    def describe(self, check: int, expected: float, row: Evidence, words: Words) -> Remark:
        """Put one check of a single row into words."""
