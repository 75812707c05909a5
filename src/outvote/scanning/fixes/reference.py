"""A table's wrong cells among its right ones, from which repairs are worked out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from outvote.checks.cells.check import Check
from outvote.checks.columns.parsed import Parsed
from outvote.checks.evidence import NO_ROWS, Evidence, Scope
from outvote.core.seeds import generator, sample_rows
from outvote.default.detector import Detector
from outvote.operators.graph import Rows
from outvote.scanning.collector import Held, Scored
from outvote.table.column import Feature

DOUBTFUL = 0.8  # the chance of a repair that can bear another out, but cannot stand alone
_SAMPLED_CELLS, _HELD_CELLS = 400_000, 5_000_000  # of a sample, and of wrong rows at one time
_LEAST_ROWS = 2000


class Repair(NamedTuple):
    """One account of what a wrong cell should hold."""

    place: int  # among the reference's rows
    new: str
    chance: float  # that this is the right value, if the cell is wrong
    kind: str
    given: tuple[str, ...] = ()  # the other columns that it rests on


class Reference:
    """Some rows with a wrong cell, and a sample of all rows.

    Attributes
    ----------
    evidence : list of Evidence
        Of the wrong cells, with its rows given as places in `table`.
    probabilities : dict
        By column, the chance that each row's cell is wrong, or 0 where it is not held to be.
    """

    def __init__(self, model: Detector, held: Held, wrong: list[Evidence]) -> None:
        assert model.schema_ and model.cells_
        self.model, self.held, self._checks = model, held, model.cells_.checks
        self.table = Parsed(held.rows, model.schema_)
        inside = (each.only(np.isin(each.rows, held.positions)) for each in wrong)
        self.evidence = [replace(e, rows=held.positions.searchsorted(e.rows)) for e in inside]
        self.probabilities = {each.columns[0]: np.zeros(len(self.table)) for each in wrong}
        for each in self.evidence:
            np.maximum.at(self.probabilities[each.columns[0]], each.rows, _chances(each))
        self.codes, self.wrong = cache(self._codes), cache(self._wrong)

    def is_right(self, *names: str) -> np.ndarray:
        """For each row, whether nothing is held against its cells in these columns."""
        found = np.ones(len(self.table), bool)
        for name in (name for name in names if name in self.probabilities):
            found &= self.probabilities[name] == 0
        return found

    def predictions(self, name: str) -> Iterator[tuple[Check, Feature, tuple[str, ...]]]:
        """The model's checks that expect a value in this column, with the columns they rest on."""
        features = self.table.schema.features
        for check in self._checks:
            if features[check.features[0]].column == name and check.expected is not None:
                given = dict.fromkeys(features[index].column for index in check.features[1:])
                yield check, features[check.features[0]], (*given,)

    def evaluate(self, node: Any) -> np.ndarray:
        """A check's node or constant, in every row."""
        return np.broadcast_to(self._rows[node], len(self.table))

    @cached_property
    def _rows(self) -> Rows:
        return Rows(*self.table.table.as_rows(self.table.schema))

    def _codes(self, name: str) -> np.ndarray:
        """From 1 for each distinct text, in any letter case; 0 for a blank."""
        text = self.table.text(name).str.to_lowercase()
        return text.rank("dense").fill_null(0).to_numpy().astype(np.int64)

    def _wrong(self, name: str) -> np.ndarray:
        """The places of a column's wrong cells. A blank is never filled in, so it is left out."""
        return np.flatnonzero(~self.is_right(name) & (self.codes(name) > 0))


def references(
    model: Detector, scored: Scored, evidence: Iterable[Evidence]
) -> Iterator[Reference]:
    """As many as it takes to hold every wrong cell in bounded memory. One, as a rule."""
    of_cells = (e for e in evidence if e.scope in (Scope.CELL, Scope.COLUMN))
    wrong = [e.only(_chances(e) > 0.5) for e in of_cells if "probability" in e.per_row]
    wrong = [each for each in wrong if len(each.rows)]
    rows = np.unique(np.concatenate([NO_ROWS, *(each.rows for each in wrong)]))
    sampled, step = (
        max(cells // model.n_features_in_, _LEAST_ROWS) for cells in (_SAMPLED_CELLS, _HELD_CELLS)
    )
    for start in range(0, len(rows), step):
        sample = sample_rows(generator(0), len(scored.scores), sampled)
        held = scored.holding(np.union1d(sample, rows[start : start + step]))
        yield Reference(model, held, wrong)


def _chances(evidence: Evidence) -> np.ndarray:
    """That each row's first cell is wrong, or is written unlike the rest of its column."""
    is_unlike = evidence.measurements.get("blames") == "column"
    return evidence.per_row["probability"] * (evidence.per_row.get("is_wrong", True) | is_unlike)
