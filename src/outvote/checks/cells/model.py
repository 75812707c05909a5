"""Which cells of some rows are wrong, and which check gives the account of each."""

from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from outvote.checks.cells.check import SILENT, Check
from outvote.checks.evidence import Evidence, Scope
from outvote.core.faults import reporting_bugs
from outvote.core.record import Record
from outvote.operators.graph import Rows, feature
from outvote.stats.robust import nearest_slip
from outvote.table.column import Feature
from outvote.table.kinds.number import Number
from outvote.table.kinds.written import Written
from outvote.table.schema import Schema

_LAST_RESORTS = ("extreme", "rare", "format")  # they speak of a cell that no check can account for
_NEAR_ENOUGH = 0.35  # of its expected value, where undoing a slip must bring a number


@dataclass(frozen=True, eq=False)
class CellModel(Record):
    checks: list[Check]
    log_odds: Any  # a node, laid out (row, column)
    usual: dict[
        int, np.ndarray
    ]  # by feature: evenly spaced quantiles of its right cells, with the ends
    units: dict[
        int, list[float]
    ]  # by feature: the factors that many of its wrong cells were off by

    def evidence(self, schema: Schema, rows: Rows, chosen: np.ndarray) -> list[Evidence]:
        """Of the cells that are `chosen`, a mask laid out like the log odds."""
        odds, found = rows[self.log_odds], list[Evidence]()
        by_column: dict[int, list[Check]] = {}
        for check in self.checks:
            by_column.setdefault(schema.column_places[check.features[0]], []).append(check)
        for column in np.flatnonzero(chosen.any(axis=0)).tolist():
            checks, places = by_column[column], np.flatnonzero(chosen[:, column])
            with reporting_bugs(column=schema.features[checks[0].features[0]].column):
                found += self._of_column(
                    checks, schema, rows.take(places), places, odds[places], column
                )
        return found

    def middle(self, index: int) -> float:
        """A feature's median, or its commonest level, which is the first."""
        usual = self.usual.get(index, [0.0])
        return float(usual[len(usual) // 2])

    @cached_property
    def ties(self) -> list[Check]:
        """The checks that rest on other columns."""
        return [each for each in self.checks if each.features[1:]]

    def _of_column(
        self,
        checks: list[Check],
        schema: Schema,
        cells: Rows,
        places: np.ndarray,
        odds: np.ndarray,
        column: int,
    ) -> Iterator[Evidence]:
        errors = np.array(
            [np.broadcast_to(cells[each.error], len(cells)) for each in checks], float
        )
        errors = np.where(np.isnan(errors), SILENT, errors)
        fires = [
            np.ones(len(cells), bool) if c.suspect is None else cells[c.suspect] for c in checks
        ]
        ranks = np.where(fires, errors, SILENT)
        is_open = np.isinf(ranks).all(axis=0)
        for index, check in enumerate(checks):
            if given := [
                each for each in schema.column_places[[*check.features]] if each != column
            ]:
                # What only disagrees with a likelier error is that error's doing.
                ranks[index, odds[:, given].max(axis=1) > np.maximum(odds[:, column], 0)] = SILENT
            elif check.kind in _LAST_RESORTS:
                ranks[index, is_open] = -_LAST_RESORTS.index(check.kind)
        speakers = np.where(np.isinf(ranks).all(axis=0), -1, ranks.argmin(axis=0))
        for index in np.unique(speakers[speakers >= 0]).tolist():
            check, some = checks[index], np.flatnonzero(speakers == index)
            rows, features = (
                cells.take(some),
                tuple(schema.features[each] for each in check.features),
            )
            facts = {name: rows[value] for name, value in check.facts.items()}
            per_row = {
                name: facts.pop(name) for name in [*facts] if facts[name] is not check.facts[name]
            }
            per_row |= {
                "cells": cell_values(rows, check.features, features),
                "probability": expit(odds[some, column]),
            }
            per_row["expected"] = self._expected(check, checks, errors[:, some], rows, features[0])
            facts |= (
                {"usual": self.usual[check.features[0]]} if check.features[0] in self.usual else {}
            )
            facts["labels"] = ChainMap(*(each.facts.get("labels", {}) for each in checks))
            columns = tuple(dict.fromkeys(each.column for each in features))
            evidence = Evidence(
                Scope.CELL, check.kind, columns, places[some], 1, "", features, facts, per_row
            )
            yield from self._by_variant(evidence, check.features[0])

    def _expected(
        self, speaker: Check, checks: Sequence[Check], errors: np.ndarray, rows: Rows, read: Feature
    ) -> np.ndarray:
        """The speaker's, or else that of the check with the lowest error that has one."""
        index, values = speaker.features[0], np.full(len(rows), np.nan)
        if speaker.expected is not None:
            values = np.array(rows[speaker.expected], float)
        elif not isinstance(read, Written):
            lowest = np.full(len(rows), 1.0)
            for check, error in zip(checks, errors, strict=True):
                if check.features[0] == index and check.expected is not None:
                    is_better = (error < lowest) & np.isfinite(rows[check.expected])
                    values, lowest = (
                        np.where(is_better, rows[check.expected], values),
                        np.where(is_better, error, lowest),
                    )
            if index in self.usual:
                values = np.where(np.isnan(values), self.middle(index), values)
        if index in self.usual and speaker.kind not in ("dependency", "pairing"):
            values = values.clip(self.usual[index][0], self.usual[index][-1])
        return values

    def _by_variant(self, evidence: Evidence, index: int) -> Iterator[Evidence]:
        """Split by what tells findings apart: the side, the filler, or a wrong unit's factor."""
        read, kind = evidence.features[0], evidence.kind
        values, variants = evidence.per_row["cells"][:, 0], np.full(len(evidence.rows), "", object)
        kinds = np.full(len(values), kind, object)
        if kind == "filler":
            variants[:] = [read.spell(each, exact=True) for each in values]
        elif kind == "extreme" and index in self.usual:
            usual = self.usual[index]
            variants[:] = np.select(
                [values < usual[1], values > usual[-2]], ["below", "above"], "between"
            )
        elif kind == "rare":
            levels = read.levels  # type: ignore[attr-defined]
            is_blank = values == (levels.index(None) if None in levels else -1)
            variants[~is_blank], kinds[is_blank] = read.noun, "blank"  # type: ignore[attr-defined]
        elif kind == "blank":
            variants[~np.isnan(values)] = "filled"
        if (
            type(read) is Number
            and kind in ("extreme", "level", "relation")
            and index in self.usual
        ):
            evidence, is_unit = self._with_slips(evidence, index)
            variants[is_unit] = [f"{each:g}" for each in evidence.per_row["slip"][is_unit]]
            kinds[is_unit] = "unit"
        for pair in dict.fromkeys(zip(kinds, variants, strict=True)):
            part = evidence.only((kinds == pair[0]) & (variants == pair[1]))
            yield replace(
                part,
                kind=pair[0],
                variant=pair[1],
                measurements={**part.measurements, "check": kind},
            )

    def _with_slips(self, evidence: Evidence, index: int) -> tuple[Evidence, np.ndarray]:
        """A power of ten or a sign that mends a number gives a better value than any estimate."""
        values, expected = evidence.per_row["cells"][:, 0], evidence.per_row["expected"]
        usual, slips = self.usual[index], nearest_slip(values, expected)
        is_unit = np.zeros(len(values), bool)
        for unit in self.units.get(index, []):
            fits = (usual[0] / 2 <= values / unit) & (values / unit <= 2 * usual[-1])
            fits &= (slips == unit) | (evidence.kind == "extreme")
            slips, is_unit = np.where(fits, unit, slips), is_unit | fits
        is_near = np.isclose(values / slips, expected, _NEAR_ENOUGH, 0)
        slips = np.where(
            is_unit | (is_near & (usual[0] <= values / slips) & (values / slips <= usual[-1])),
            slips,
            1,
        )
        per_row = {**evidence.per_row, "slip": slips, "estimate": expected}
        per_row["expected"] = np.where(slips == 1, expected, values / slips)
        return replace(evidence, per_row=per_row), is_unit


def cell_values(rows: Rows, indices: Sequence[int], features: Sequence[Feature]) -> np.ndarray:
    """Laid out (row, feature), with NaN for a feature that is only text."""
    pairs = zip(indices, features, strict=True)
    blank = np.full(len(rows), np.nan)
    return np.array(
        [blank if isinstance(each, Written) else rows[feature(i)] for i, each in pairs], float
    ).T
