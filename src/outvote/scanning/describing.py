"""Resolved evidence as findings and reasons."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from outvote.checks.evidence import Evidence, Scope
from outvote.scanning.causes import Cause
from outvote.scanning.resolve import Resolved
from outvote.table.table import Table
from outvote.wording.bars import picture
from outvote.wording.batches import batch_text
from outvote.wording.columns import holes_text
from outvote.wording.duplicates import duplicates_text
from outvote.wording.findings import Finding, also_text, blanks_text, rows_text
from outvote.wording.reason import Reason
from outvote.wording.reasons import reason_of
from outvote.wording.rules import RULE, breach_text
from outvote.wording.series import events_text, labelled_trace, layout_notes
from outvote.wording.watching import measure_trace
from outvote.wording.words import counted

_WORDED = 1000  # rows of one cause, the oddest, from which its sentence is made


class Description:
    def __init__(self, resolved: Resolved, noun: str) -> None:
        self._resolved, self._noun = resolved, noun
        self._places = {
            row: place for place, row in enumerate(resolved.examined.positions.tolist())
        }
        self._worded: dict[tuple[int, int], Reason] = {}

    @cached_property
    def findings(self) -> list[Finding]:
        found, rest = [*map(self._finding, self._resolved.causes)], self._resolved.unexplained
        if len(rest):
            rows = counted(len(rest), f"less odd {self._noun}")
            text = f"{rows} flagged, too many to be given reasons"
            found.append(
                Finding("other", "other", (), rest, text, self._resolved.scores[rest].max())
            )
        return found

    @property
    def notes(self) -> list[str]:
        resolved = self._resolved
        notes = [
            f"left out, as it was marked fine: {self._text(each)}" for each in resolved.dropped
        ]
        has_events = any(each.first.scope == Scope.SERIES for each in resolved.causes)
        return notes + (layout_notes(resolved.layout, has_events) if resolved.layout else [])

    def reasons(self, rows: np.ndarray) -> list[list[Reason]]:
        """Of these rows: those that need other rows first, then the likeliest wrong cells."""
        found: dict[int, list[tuple[float, Reason]]] = {row: [] for row in rows.tolist()}
        is_wanted = np.zeros(len(self._resolved.scores), bool)
        is_wanted[rows] = True
        for evidence in (each for cause in self._resolved.causes for each in cause.evidence):
            is_across = evidence.scope not in (Scope.CELL, Scope.COLUMN, Scope.ROW)
            for place in np.flatnonzero(is_wanted[evidence.rows]).tolist():
                reason = self._reason(evidence, place)
                found[evidence.rows[place]].append(
                    (-2 if is_across else -(reason.probability or 0), reason)
                )
        return [
            [reason for _, reason in sorted(each, key=lambda pair: pair[0])]
            for each in found.values()
        ]

    def _finding(self, cause: Cause) -> Finding:
        first, text = cause.first, self._text(cause)
        if cause.lead:
            text += also_text(cause.also, len(cause.rows), cause.shares_value)
        text += " (it was marked fine, but is much worse now)" * cause.is_worse
        text += f" (less {counted(cause.marked_fine, 'row')} marked fine)" * bool(cause.marked_fine)
        trace = labelled_trace(first) if first.scope == Scope.SERIES else measure_trace(first)
        compared = first.measurements.get("compared")
        shift = picture(first.features[0], compared) if compared else None
        return Finding(
            cause.id,
            first.kind,
            cause.columns,
            cause.rows,
            text,
            cause.weight,
            trace,
            shift,
            cause.fails,
            "error" if cause.is_error else "unusual",
        )

    def _text(self, cause: Cause) -> str:
        cause = cause.lead or cause
        first, count = cause.first, len(cause.rows)
        if first.kind == RULE:
            return breach_text(first)
        if first.kind == "hole":
            return holes_text(first)
        if first.scope == Scope.BATCH:
            return batch_text(first, [name for name in cause.columns if name not in first.columns])
        if first.scope == Scope.SERIES:
            return events_text(cause.evidence, cause.id.endswith("#rest"))
        if first.scope == Scope.DUPLICATE:
            return duplicates_text(first)
        if first.kind == "blank" and cause.columns != first.columns:
            return blanks_text(cause.columns, count, self._noun)
        cells = [(each, place) for each in cause.evidence for place in range(len(each.rows))]
        scores = np.concatenate([self._resolved.scores[each.rows] for each in cause.evidence])
        oddest = np.argsort(-scores, kind="stable")[:_WORDED]
        return rows_text([self._reason(*cells[index]) for index in oddest], count, self._noun)

    def _reason(self, evidence: Evidence, place: int) -> Reason:
        if (key := (id(evidence), place)) not in self._worded:
            self._worded[key] = reason_of(evidence, place, self._written(evidence, place))
        return self._worded[key]

    def _written(self, evidence: Evidence, place: int) -> Mapping[str, Any]:
        table = self._resolved.examined.rows
        if evidence.scope in (Scope.CELL, Scope.ROW) and isinstance(table, Table):
            return table.row(self._places[evidence.rows[place]])
        return {}
