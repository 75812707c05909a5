"""The evidence that its owner's rules say is no finding."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from outvote.checks.evidence import Evidence, Scope
from outvote.scanning.collector import Held
from outvote.scanning.rules.blanks import is_among
from outvote.scanning.rules.file import ColumnRules, Rules
from outvote.table.kinds.category import Category

# These say only that a value is odd in itself, which one that is allowed cannot be.
_OF_VALUE = ("rare", "spelling", "format", "alias", "filler", "stray", "extreme", "unit")
_SLIPS = ("spelling", "format")  # a new value may be allowed, and still be a slip


class Silence:
    """It sorts evidence, and keeps in `silenced` what it took out."""

    def __init__(self, rules: Rules, examined: Held) -> None:
        self._columns = {name.strip().casefold(): own for name, own in rules.columns.items()}
        self._examined, self.silenced = examined, list[Evidence]()

    def sift(self, evidence: Iterable[Evidence]) -> list[Evidence]:
        kept = []
        for each in evidence:
            own = self._columns.get("".join(each.columns[:1]).strip().casefold())
            if own and _is_silenced(each, own):
                self.silenced.append(each)
            elif (is_allowed := self._is_allowed(each, own)).any():
                self.silenced.append(each.only(is_allowed))
                kept += [] if is_allowed.all() else [each.only(~is_allowed)]
            else:
                kept.append(each)
        return kept

    def _is_allowed(self, evidence: Evidence, own: ColumnRules | None) -> np.ndarray:
        """For each row, whether all that is odd is a value that its owner allows."""
        found = np.zeros(len(evidence.rows), bool)
        if own and own.allowed and evidence.kind in _OF_VALUE and len(found):
            found |= is_among(self._cells(evidence, 0), own.allowed)
        if own and own.allow_new and evidence.kind == "rare":
            found[:] = True
        if evidence.scope not in (Scope.CELL, Scope.ROW) or not self._columns:
            return found
        # The model has learnt nothing of a new value, so what rests on one says nothing.
        for place, feature in enumerate(evidence.features):
            rules = self._columns.get(feature.column.strip().casefold())
            if rules and type(feature) is Category:
                is_new = evidence.per_row["cells"][:, place] == len(feature.levels)
                if not (rules.allow_new and evidence.kind not in _SLIPS):
                    cells = self._cells(evidence, evidence.columns.index(feature.column))
                    is_new &= is_among(cells, rules.allowed)
                found |= is_new
        return found

    def _cells(self, evidence: Evidence, place: int) -> pl.Series:
        """Its rows' cells in one of its columns."""
        if evidence.scope == Scope.COLUMN:
            return evidence.measurements["cells"].to_series(place)[evidence.per_row["case"]]
        positions, order = self._examined.positions, np.argsort(self._examined.positions)
        rows = self._examined.rows[order[positions.searchsorted(evidence.rows, sorter=order)]]
        return rows.frame()[evidence.columns[place]]


def _is_silenced(evidence: Evidence, own: ColumnRules) -> bool:
    is_expected = evidence.kind == "appeared" and (own.allow_new or bool(own.allowed))
    return is_expected or evidence.kind in own.silence or own.role == "ignore"
