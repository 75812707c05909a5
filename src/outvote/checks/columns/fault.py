"""A fault that was found in a sample, and that can be looked for in any rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from outvote.checks.columns.parsed import Parsed
from outvote.checks.evidence import Evidence, Scope
from outvote.table.text import as_text

LIKELY = 0.9  # the probability of a fault that has passed its test and has no better estimate


class Found(NamedTuple):
    rows: np.ndarray  # ascending
    expected: Sequence[str | None] | None = None  # for each, the first column's right value
    probability: np.ndarray | None = None  # for each, where the fault's own does not hold for all


@dataclass(frozen=True)
class Fault:
    """What a finder gives.

    Attributes
    ----------
    columns : tuple of str
        The one to blame first.
    locate : callable
        Gives the rows of a table that have the fault.
    blames : str
        "cell" if the first column's cell is wrong, and "row" if one of several cells is. With
        "column", the cells are right but should agree, so their rows are listed and not flagged.
    facts : mapping
        What the wording needs.
    """

    kind: str
    columns: tuple[str, ...]
    locate: Callable[[Parsed], Found]
    blames: Literal["cell", "row", "column"] = "cell"
    variant: str = ""
    facts: Mapping[str, Any] = field(default_factory=dict)
    probability: float = LIKELY

    def cases(self, table: Parsed, start: int) -> "Cases | None":
        """In a part whose first row is the input's row `start`."""
        rows, expected, probability = self.locate(table)
        if not len(rows):
            return None
        cells = pl.DataFrame([as_text(table.frame[name][rows]) for name in self.columns])
        right = pl.Series([None] * len(rows) if expected is None else expected, dtype=pl.String)
        chances = np.full(len(rows), self.probability) if probability is None else probability
        return Cases(start + rows, cells, right, chances)

    def evidence(self, parts: Sequence["Cases"], features: tuple = ()) -> Evidence:
        rows, cells, expected, chances = zip(*parts, strict=True)
        facts = {"cells": pl.concat(cells), "expected": pl.concat(expected), "blames": self.blames}
        found = np.concatenate(rows)
        per_row = {"case": np.arange(len(found)), "probability": np.concatenate(chances)}
        described = self.variant, features, {**self.facts, **facts}
        return Evidence(Scope.COLUMN, self.kind, self.columns, found, 1, *described, per_row)


class Cases(NamedTuple):
    rows: np.ndarray
    cells: pl.DataFrame  # as written
    expected: pl.Series
    probability: np.ndarray


def replacing(name: str, right: Mapping[str, str | None]) -> Callable[[Parsed], Found]:
    """A `locate` for the cells of a column whose text is a key of `right`."""
    return partial(_replaced, name, right)


def _replaced(name: str, right: Mapping[str, str | None], table: Parsed) -> Found:
    rows = table.where(name, [*right])
    return Found(rows, [right[each] for each in table.text(name)[rows]])
