"""What `Detector` learns from a table: its columns, tests of its cells, and a judge of its rows."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from outvote.core.seeds import draw_seeds
from outvote.default.checks.base import Evidence
from outvote.default.checks.blame import explain
from outvote.default.checks.model import CellModel
from outvote.default.cutoff import Cutoff, as_score, find_cutoff, rarely_reached
from outvote.default.design import flagged_categories, level_flags, measurements
from outvote.default.jury import Jury
from outvote.default.lookalikes import lookalikes
from outvote.default.model import SchemaModel
from outvote.default.reason import Reason
from outvote.ensembles.members import member_votes
from outvote.table.schema import Cells, Schema
from outvote.table.table import Table

_LOOKALIKE_CELLS = 200_000


@dataclass(frozen=True, eq=False)
class TableModel(SchemaModel):
    """A row's score is the higher of the jury's and its worst cell's. Each has its cut-off at 1."""

    cells: CellModel
    cell_limit: float
    jury: Jury | None  # None for a table of dates alone
    cutoff: Cutoff

    @classmethod
    def fit(
        cls,
        schema: Schema,
        sample: Cells,
        clean: bool,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> tuple[Self, np.ndarray]:
        """The model, and its scores of the sample."""
        cells = CellModel.fit(schema, sample, n_jobs)
        rows = cells.evidence(sample)
        worst = cells.worst(rows)
        numbers, flags = measurements(schema, cells, rows, True), level_flags(schema, rows)
        jury, scale, votes = None, Cutoff(0.0, 1.0), np.zeros(len(worst))
        if numbers.size or flags.size:
            sizes = flags.shape[1], len(flagged_categories(schema))
            jury = Jury("clean table" if clean else "table", *sizes, draw_seeds(rng, 1)[0], n_jobs)
            votes = jury.fit(np.c_[numbers, flags]).outlier_scores_
            imitate = partial(_score_lookalikes, jury, numbers, flags, rng)
            cutoff = (
                rarely_reached(votes) if clean else find_cutoff(votes, imitate, numbers.shape[1])
            )
            scale = Cutoff.fit(votes, cutoff)
        limit = max(cells.limit(worst), rarely_reached(worst) if clean else 0)
        model = cls(schema, cells, limit, jury, scale)
        return model, np.maximum(scale.apply(votes), model.cell_scores(worst))

    def matrix(self, rows: Evidence) -> np.ndarray:
        return np.c_[
            measurements(self.schema, self.cells, rows, True), level_flags(self.schema, rows)
        ]

    def cell_scores(self, deviations: np.ndarray) -> np.ndarray:
        return as_score(deviations / self.cell_limit)

    def row_scores(self, rows: Evidence) -> np.ndarray:
        if self.jury is None:
            return np.zeros(len(rows.shaped))
        return self.cutoff.apply(self.jury.outlier_score(self.matrix(rows)))

    def explain(self, table: Table) -> list[list[Reason]]:
        return explain(self, table)

    def score(self, table: Table) -> np.ndarray:
        rows = self.cells.evidence(table.read(self.schema))
        return np.maximum(self.row_scores(rows), self.cell_scores(self.cells.worst(rows)))

    def votes(self, table: Table) -> dict[str, np.ndarray]:
        rows = self.cells.evidence(table.read(self.schema))
        return {**member_votes(self.jury, self.matrix(rows)), "worst cell": self.cells.worst(rows)}

    def coordinates(self, table: Table) -> np.ndarray:
        rows = self.cells.evidence(table.read(self.schema))
        return self.jury.view(self.matrix(rows), "log") if self.jury else rows.extremes


def _score_lookalikes(
    jury: Jury, numbers: np.ndarray, flags: np.ndarray, rng: np.random.Generator, rows: np.ndarray
) -> np.ndarray:
    count = int(np.clip(min(_LOOKALIKE_CELLS // jury.n_features_in_, 2 * len(flags)), 500, 2000))
    copies = flags[rng.integers(len(flags), size=count)]
    if numbers.size:
        copies = np.c_[lookalikes(numbers, rows, count, rng), copies]
    return jury.outlier_score(copies)
