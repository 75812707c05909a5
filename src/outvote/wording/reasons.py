"""Each row's reasons, from evidence of any scope."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from outvote.checks.evidence import WHOLE_VECTOR, Evidence, Scope
from outvote.core.faults import reporting_bugs
from outvote.table.table import Table
from outvote.wording.cells import cell_reason, combination_reason, vector_reason
from outvote.wording.columns import fault_reason
from outvote.wording.duplicates import duplicate_reason
from outvote.wording.reason import Reason
from outvote.wording.rules import RULE, breach_reason
from outvote.wording.series import event_reason

_MARKS = {
    "excused": "like a row marked fine",
    "worse": "far worse than any marked fine",
    "outdone": "less odd than rows marked fine",
}


def reasons_of(evidence: Iterable[Evidence], table: Table | None) -> defaultdict[int, list[Reason]]:
    """By row of the table, the strongest first."""
    written, found = cache(table.row if table else lambda row: {}), defaultdict(list)
    for each in evidence:
        for place, row in enumerate(each.rows.tolist()):
            found[row].append(reason_of(each, place, written(row)))
    for reasons in found.values():
        reasons.sort(key=lambda reason: -(reason.probability or 0))
    return found


def reason_of(evidence: Evidence, place: int, written: Mapping[str, Any]) -> Reason:
    """For one of the evidence's rows, whose cells are `written` so."""
    marks = evidence.measurements.get("marks")
    if marks == "raised":
        scope, kind = evidence.measurements["unmarked"]
        first = _plain(
            replace(evidence, scope=scope, kind=kind, variant=evidence.measurements["variant"]),
            place,
            written,
        )
        text, topic = f"like a row marked real: {first.text}", "is like what was marked real"
        return Reason(first.columns, text, evidence.kind, None, None, first.features, topic)
    reason = _plain(evidence, place, written)
    return replace(reason, text=f"{reason.text} ({_MARKS[marks]})") if marks else reason


def _plain(evidence: Evidence, place: int, written: Mapping[str, Any]) -> Reason:
    with reporting_bugs(evidence.kind, next(iter(evidence.columns), None)):
        if evidence.kind == RULE:
            return breach_reason(evidence, place)
        if evidence.scope == Scope.CELL:
            return cell_reason(evidence, place, written)
        if evidence.scope == Scope.COLUMN:
            return fault_reason(evidence, place)
        if evidence.scope == Scope.SERIES:
            return event_reason(evidence, place)
        if evidence.scope == Scope.DUPLICATE:
            return duplicate_reason(evidence, place)
        if evidence.kind == WHOLE_VECTOR:
            return vector_reason(evidence, place)
        return combination_reason(evidence, place, written)
