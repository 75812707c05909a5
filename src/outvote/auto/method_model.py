"""What `Detector` learns from a table when it is given a method in place of its jury."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from outvote.auto.cells.base import Evidence
from outvote.auto.cells.model import CellModel
from outvote.auto.design import level_flags, measurements
from outvote.core.record import Record
from outvote.ensembles.members import fit_and_score, member_votes, prepare_copy, raw_scores
from outvote.features.scaling import Scaling, fenced
from outvote.features.table.columns import Cells
from outvote.features.table.schema import Schema


@dataclass(frozen=True, eq=False)
class MethodModel(Record):
    """A chosen method on standardised numbers and flags. The tests of cells only supply reasons."""

    schema: Schema
    cells: CellModel
    scaling: Scaling | None  # None for a method that was fitted on the numbers as they are
    method: Any

    @classmethod
    def fit(
        cls, schema: Schema, sample: Cells, table: Cells, method: Any, seed: int, n_jobs: int | None
    ) -> tuple[Self, np.ndarray]:
        """The model, and its scores of the whole table, on which the method is fitted."""
        cells = CellModel.fit(schema, sample, n_jobs)
        rows = cells.evidence(table)
        numbers, flags = measurements(schema, cells, rows, False), level_flags(schema, rows)
        if not (numbers.size or flags.size):
            raise ValueError("the method needs a column of numbers or of categories")
        model = cls(schema, cells, _standardise(numbers, flags), prepare_copy(method, seed, n_jobs))
        X = model.matrix(rows)
        return model, fit_and_score(model.method, X)

    def matrix(self, rows: Evidence) -> np.ndarray:
        numbers = measurements(self.schema, self.cells, rows, False)
        if self.scaling is None:
            return numbers
        return self.scaling.apply(np.c_[numbers, level_flags(self.schema, rows)], np.float64)

    def row_scores(self, rows: Evidence) -> np.ndarray:
        return raw_scores(self.method, self.matrix(rows))

    def score(self, cells: Cells) -> np.ndarray:
        return self.row_scores(self.cells.evidence(cells))

    def votes(self, cells: Cells) -> dict[str, np.ndarray]:
        return member_votes(self.method, self.coordinates(cells))

    def coordinates(self, cells: Cells) -> np.ndarray:
        return self.matrix(self.cells.evidence(cells))


def _standardise(numbers: np.ndarray, flags: np.ndarray) -> Scaling:
    """Flags stay 0 or 1: standardised, a rare level would outweigh every number."""
    scaling = Scaling.standard(np.c_[fenced(numbers), flags])
    is_flag = np.arange(len(scaling.centre)) >= numbers.shape[1]
    return Scaling(np.where(is_flag, 0, scaling.centre), np.where(is_flag, 1, scaling.spread))
