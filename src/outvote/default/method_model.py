"""What `Detector` learns from a table when it is given a method in place of its jury."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from outvote.default.checks.base import Evidence
from outvote.default.checks.blame import explain
from outvote.default.checks.model import CellModel
from outvote.default.design import level_flags, measurements
from outvote.default.model import SchemaModel, method_threshold
from outvote.default.reason import Reason
from outvote.ensembles.members import fit_and_score, member_votes, prepare_copy, raw_scores
from outvote.table.schema import Cells, Schema
from outvote.table.table import Table
from outvote.transforms.scaling import Scaling, fenced


@dataclass(frozen=True, eq=False)
class MethodModel(SchemaModel):
    """A chosen method on standardised numbers and flags. The tests of cells only supply reasons."""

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

    def cell_scores(self, deviations: np.ndarray) -> np.ndarray:
        return np.full(deviations.shape, -np.inf)

    def score(self, table: Table) -> np.ndarray:
        return raw_scores(self.method, self.coordinates(table))

    def explain(self, table: Table) -> list[list[Reason]]:
        return explain(self, table)

    def votes(self, table: Table) -> dict[str, np.ndarray]:
        return member_votes(self.method, self.coordinates(table))

    def coordinates(self, table: Table) -> np.ndarray:
        return self.matrix(self.cells.evidence(table.read(self.schema)))

    def threshold(self, scores: np.ndarray) -> float:
        return method_threshold(self.method, scores)


def _standardise(numbers: np.ndarray, flags: np.ndarray) -> Scaling:
    """Flags stay 0 or 1: standardised, a rare level would outweigh every number."""
    scaling = Scaling.standard(np.c_[fenced(numbers), flags])
    is_flag = np.arange(len(scaling.centre)) >= numbers.shape[1]
    return Scaling(np.where(is_flag, 0, scaling.centre), np.where(is_flag, 1, scaling.spread))
