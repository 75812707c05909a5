"""The two models: with the jury, and with a chosen method."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from outvote.default.cutoff import Cutoff
from outvote.default.format1.cell_model import CellModel
from outvote.default.format1.evidence import Cells, Evidence
from outvote.default.format1.explaining import explain
from outvote.default.format1.matrix import level_flags, measurements
from outvote.default.format1.portraits import profile_of
from outvote.default.juries.seated import Jury
from outvote.default.model import SchemaModel
from outvote.default.profile import Profile
from outvote.default.reason import Reason
from outvote.ensembles.members import member_votes, raw_scores
from outvote.table.table import Table
from outvote.transforms.scaling import Scaling


def as_score(ratio: np.ndarray) -> np.ndarray:
    """Evidence beside the jury's, as a multiple of its own limit, on the scale of the scores."""
    past = np.maximum(ratio, 1)
    return np.minimum(3 * ratio - 2, 1 + 0.6 * (1 - past**-2) + 0.05 * np.log(past))


@dataclass(frozen=True, eq=False)
class _WithCells(SchemaModel, ABC):
    cells: CellModel

    @abstractmethod
    def row_scores(self, rows: Evidence) -> np.ndarray: ...

    @abstractmethod
    def cell_scores(self, deviations: np.ndarray) -> np.ndarray: ...

    def explain(self, table: Table, threshold: float) -> list[list[Reason]]:
        return explain(self, table)

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.schema, self.cells)

    def _evidence(self, table: Table) -> Evidence:
        return self.cells.evidence(Cells.read(table, self.schema))


@dataclass(frozen=True, eq=False)
class JuryAndCells(_WithCells):
    """A row's score is the higher of the jury's and its worst cell's."""

    cell_limit: float
    jury: Jury | None  # None for a table of dates alone
    cutoff: Cutoff

    def cell_scores(self, deviations: np.ndarray) -> np.ndarray:
        return as_score(deviations / self.cell_limit)

    def row_scores(self, rows: Evidence) -> np.ndarray:
        if self.jury is None:
            return np.zeros(len(rows.shaped))
        return self.cutoff.apply(self.jury.outlier_score(self._matrix(rows)))

    def score(self, table: Table) -> np.ndarray:
        rows = self._evidence(table)
        return np.maximum(self.row_scores(rows), self.cell_scores(self.cells.worst(rows)))

    def votes(self, table: Table) -> dict[str, np.ndarray]:
        rows = self._evidence(table)
        return {**member_votes(self.jury, self._matrix(rows)), "worst cell": self.cells.worst(rows)}

    def coordinates(self, table: Table) -> np.ndarray:
        rows = self._evidence(table)
        return self.jury.places(self._matrix(rows)) if self.jury else rows.extremes

    def _matrix(self, rows: Evidence) -> np.ndarray:
        numbers = measurements(self.schema, self.cells, rows, True)
        return np.c_[numbers, level_flags(self.schema, rows)]


@dataclass(frozen=True, eq=False)
class MethodAndCells(_WithCells):
    """The tests of cells only supply reasons."""

    scaling: Scaling | None  # None for a method that was fitted on the numbers as they are
    method: Any

    def cell_scores(self, deviations: np.ndarray) -> np.ndarray:
        return np.full(deviations.shape, -np.inf)

    def row_scores(self, rows: Evidence) -> np.ndarray:
        return raw_scores(self.method, self._matrix(rows))

    def score(self, table: Table) -> np.ndarray:
        return self.row_scores(self._evidence(table))

    def votes(self, table: Table) -> dict[str, np.ndarray]:
        return member_votes(self.method, self.coordinates(table))

    def coordinates(self, table: Table) -> np.ndarray:
        return self._matrix(self._evidence(table))

    def _matrix(self, rows: Evidence) -> np.ndarray:
        numbers = measurements(self.schema, self.cells, rows, False)
        if self.scaling is None:
            return numbers
        return self.scaling.apply(np.c_[numbers, level_flags(self.schema, rows)], np.float64)
