"""Findings and rows that were marked fine, whether the model or a survey would raise them."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from outvote.default.detector import Detector
from outvote.default.reason import Reason
from outvote.pipeline.across.survey import Conclusion
from outvote.pipeline.collector import Held
from outvote.pipeline.findings import Finding, counted, identify
from outvote.pipeline.marks import MarkedFinding

ACCEPTED = "accepted"  # in a detector's memory: by id, a finding's weight, its rows, and all rows
_HEAVIER = 0.25  # in weight: as a cell goes from just past its limit to clear of it
_TIMES_AS_MANY, _BY_CHANCE = 3, 5  # rows


def remember(memory: dict[str, Any], findings: Iterable[MarkedFinding], total: int) -> None:
    accepted = dict(memory.pop(ACCEPTED, {}))
    for each in findings:
        accepted[each.id] = each.weight, each.size, total
        if each.is_real:
            del accepted[each.id]
    memory |= {ACCEPTED: accepted} if accepted else {}


class Sifted(NamedTuple):
    kept: Sequence[Finding] = ()
    dropped: Sequence[Finding] = ()  # as a whole
    released: np.ndarray = np.empty(0, int)  # the rows that no finding holds any longer
    notes: Sequence[str] = ()

    @classmethod
    def of(
        cls, findings: list[Finding], memory: dict[str, Any], total: int, fine: np.ndarray
    ) -> Self:
        """Of an input of `total` rows, among which those that are `fine` were marked so."""
        kept, dropped, notes = [], [], []
        for each in findings:
            marked, rows = memory.get(ACCEPTED, {}).get(each.id), np.setdiff1d(each.rows, fine)
            all_are_fine = len(each.rows) and not len(rows)
            if all_are_fine or (marked and not _is_worse(each, total, *marked)):
                dropped.append(each)
                notes.append(f"left out, as it was marked fine: {each.text}")
                continue
            text = each.text + " (it was marked fine, but is much worse now)" * bool(marked)
            if left_out := len(each.rows) - len(rows):
                text += f" (less {counted(left_out, 'row')} marked fine)"
            kept.append(replace(each, rows=rows, text=text))
        return cls(kept, dropped, np.setdiff1d(_rows(findings), _rows(kept)), notes)

    def heard(self, reasons: list[Reason]) -> list[Reason]:
        """A row's reasons without those of dropped findings, unless it has no others."""
        ids = {each.id for each in self.dropped}
        blanks = (each for each in self.dropped if each.id.startswith("blank:"))
        ids |= {f"blank:{name}" for each in blanks for name in each.columns}  # as they were merged
        return [each for each in reasons if identify(each) not in ids] or reasons

    def concluded(self, conclusion: Conclusion) -> Conclusion:
        """A survey gives reasons only for the rows that its findings still hold."""
        ids = {each.id for each in conclusion.findings}
        held = set(_rows([each for each in self.kept if each.id in ids]).tolist())
        return conclusion._replace(reasons=lambda row: conclusion.reasons(row) * (row in held))


def weighed_without_marks(
    findings: list[Finding], surveyed: Set[str], detector: Detector, oddest: Held
) -> tuple[list[Finding], np.ndarray]:
    """The findings in their order, and the rows that were marked fine.

    Marks rescale scores, so weights leave them out, to compare from one review to the next.
    """
    if detector.feedback_ is None:
        return findings, np.empty(0, int)
    traits = detector.traits(oddest.rows)

    def weighed(finding: Finding) -> Finding:
        own = traits.scores[np.isin(oddest.positions, finding.rows)]
        weight = own.max(initial=detector.threshold_)
        return finding if finding.id in surveyed else replace(finding, weight=weight)

    return [*map(weighed, findings)], oddest.positions[detector.feedback_.are_fine(traits)]


def _is_worse(finding: Finding, total: int, weight: float, size: int, total_then: int) -> bool:
    most = _TIMES_AS_MANY * size * max(total / total_then, 1) + _BY_CHANCE
    return finding.weight > weight + _HEAVIER or len(finding.rows) > most


def _rows(findings: Sequence[Finding]) -> np.ndarray:
    return np.concatenate([np.empty(0, int), *(each.rows for each in findings)])
