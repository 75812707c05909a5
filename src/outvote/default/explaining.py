"""Reasons, from the cells to blame and from what else raises a row's score."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from outvote.default.checks.blame import NOTABLE, Blame, Fault
from outvote.default.checks.cells import Cells, Remark, Row
from outvote.default.checks.checklist import Checklist
from outvote.default.checks.slips import slip_words
from outvote.default.reason import WHOLE_ROW, Reason
from outvote.table.column import Feature
from outvote.table.kinds.number import Number
from outvote.table.table import Table

_SUSPECTS = 8  # features of a row that are tried for their effect on its score
_MOST_TOGETHER = 3
_MINOR = 0.25  # a cell that does less than this share of what the first does is left out
_NEAR = 0.02  # a lone slip is named only if undoing it comes this near to the expected value


def explain(
    table: Table,
    features: list[Feature],
    cells: Cells,
    checklist: Checklist,
    judge: Callable[[Cells], np.ndarray],
    judged: list[int],
    threshold: float,
) -> list[list[Reason]]:
    """`judge` scores whole rows by the `judged` features, and flags those above the `threshold`."""
    blame, reasons = Blame(checklist, features, cells), [list[Reason]() for _ in range(len(cells))]

    @cache
    def row(index: int) -> Row:
        return Row(features, cells.values, index, table.row(index))

    for fault in blame.faults():
        reasons[fault.row].append(_reason(fault, row(fault.row), checklist))
    if len(rest := np.flatnonzero([not each for each in reasons])):
        ranked = _ranked(blame, cells, rest, judge, judged, threshold)
        for index, (suspects, mends) in zip(rest.tolist(), ranked, strict=True):
            reasons[index] = _without_fault(suspects, mends, row(index), checklist)
    return reasons


def _reason(fault: Fault, row: Row, checklist: Checklist) -> Reason:
    check = checklist.checks[fault.check]
    remark, expected = check.describe(row, fault.expected), fault.expected
    if fault.slip != 1:
        mended, words = row[check.target] / fault.slip, slip_words(fault.slip)
        if fault.slip in check.units:
            example = f"{row.shown(check.target)} for {row.spell(check.target, mended)}"
            remark = Remark(remark.text, words, example, f"{fault.slip:g}", "unit")
        is_near = abs(mended - expected) <= _NEAR * abs(expected)
        if fault.slip in check.units or (check.given and is_near):
            remark = remark._replace(text=f"{remark.text}, so it probably {words}")
        expected = mended
    reason = _worded(remark, remark.kind or check.kind, (check.target, *check.given), row, expected)
    written = (checklist.checks[index].written(expected) for index in checklist.about[check.target])
    return replace(reason, expected=own) if (own := next(filter(None, written), None)) else reason


def _worded(remark: Remark, kind: str, about: tuple[int, ...], row: Row, expected: float) -> Reason:
    features = tuple(row.features[index] for index in about)
    blamed, value = features[0], row[about[0]]
    is_amount = isinstance(blamed, Number) and blamed.is_amount and math.isfinite(value)
    return Reason(
        tuple(dict.fromkeys(each.column for each in features)),
        remark.text,
        kind,
        None if math.isnan(expected) else blamed.replacement(expected),
        features,
        remark.topic,
        remark.example,
        remark.variant,
        float(value) if is_amount else None,
    )


def _ranked(
    blame: Blame,
    cells: Cells,
    rows: np.ndarray,
    judge: Callable[[Cells], np.ndarray],
    judged: list[int],
    threshold: float,
) -> list[tuple[list[Fault], bool]]:
    """Each row's suspects, by how far mending one lowers the score; and if one is enough."""
    if not judged:  # nothing but dates and identifiers
        worst = blame.targets[blame.ratios[:, rows].argmax(axis=0)]
        return [
            (blame.suspect(int(own), row[None]), False)
            for own, row in zip(worst, rows, strict=True)
        ]
    features = np.array(judged)
    worst = np.zeros((len(cells.values), len(rows)))
    np.maximum.at(worst, blame.targets, blame.ratios[:, rows])
    chosen = features[np.argsort(-worst[features], axis=0, kind="stable")[:_SUSPECTS]]
    copies = cells.take(np.tile(rows, len(chosen)))
    faults = np.empty(chosen.size, object)
    for feature in np.unique(chosen).tolist():
        places = np.flatnonzero(chosen.ravel() == feature)
        own = blame.suspect(feature, rows[places % len(rows)])
        values = copies[feature].copy()
        values[places] = blame.replacements(feature, own)
        copies = copies.replacing(feature, values)
        for place, fault in zip(places, own, strict=True):
            faults[place] = fault
    before, after = judge(cells.take(rows)), judge(copies).reshape(chosen.shape)
    ranked = []
    for own, score, lowered in zip(faults.reshape(chosen.shape).T, before, after.T, strict=True):
        drops = score - lowered
        order = [i for i in np.argsort(-drops, kind="stable") if drops[i] > _MINOR * drops.max()]
        if score <= threshold and own[0].ratio >= NOTABLE:  # then that cell is all there is to see
            order = []
        ranked.append((list(own[order or [0]]), bool(lowered.min() <= threshold < score)))
    return ranked


def _without_fault(
    suspects: list[Fault], mends: bool, row: Row, checklist: Checklist
) -> list[Reason]:
    """For a row in which no cell reaches its limit."""
    first = suspects[0]
    if first.ratio >= NOTABLE and (mends or len(suspects) == 1):
        return [_reason(first, row, checklist)]
    about = tuple(checklist.checks[each.check].target for each in suspects[:_MOST_TOGETHER])
    usual = (checklist.usual(feature, row) for feature in about)
    cells = ", ".join(
        f"{row.phrase(feature)}{own}" for feature, own in zip(about, usual, strict=True)
    )
    remark = Remark(f"an unusual combination: {cells}", "", cells)
    if len(about) == 1:
        check = checklist.checks[first.check]
        if check.given and not np.isnan(first.expected) and first.ratio >= NOTABLE / 2:
            cells = check.describe(row, first.expected).text
        remark = Remark(cells, "stands out", row.shown(about[0]))
    return [_worded(remark, WHOLE_ROW, about, row, np.nan)]
