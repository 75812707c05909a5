"""Why a row scored as it did."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple, Protocol

import numpy as np

from outvote.default.format1.cell_model import CellModel
from outvote.default.format1.evidence import Cells, CellTest, Evidence, Remark
from outvote.default.format1.phrases import Words
from outvote.default.reason import WHOLE_ROW, Reason
from outvote.table.schema import Schema
from outvote.table.table import Table

_SUSPECTS = 8  # features of a row that are tried for their effect on its score
_MOST_REASONS = 3
_MINOR = 0.25  # a reason weaker than this share of the first is left out
_JOINT_BONUS = 0.15
_CERTAIN = 15  # deviations past which one failure is no plainer than another
_NOTABLE = 2.0  # deviations at which a cell is a reason by itself


class Judge(Protocol):
    @property
    def schema(self) -> Schema: ...

    @property
    def cells(self) -> CellModel: ...

    def row_scores(self, rows: Evidence) -> np.ndarray: ...

    def cell_scores(self, deviations: np.ndarray) -> np.ndarray: ...


class _Suspect(NamedTuple):
    feature: int
    deviation: float
    expected: float
    test: CellTest
    check: int


def explain(model: Judge, table: Table) -> list[list[Reason]]:
    """A cell that set the row's score comes first. The other suspects are put right one at a time,
    and ordered by how far that lowers the judge's score of the row.
    """
    rows = model.cells.evidence(cells := Cells.read(table, model.schema))
    suspects = _suspects(model, rows)
    before = model.row_scores(rows)
    after = iter(model.row_scores(model.cells.evidence(_repaired(cells, suspects))))
    reasons = []
    for index, (own, score) in enumerate(zip(suspects, before, strict=True)):
        row = rows.take(slice(index, index + 1))
        words = Words(model.schema, [*row.cells.numbers[0], *row.cells.codes[0]], table.row(index))
        drops = np.array([score - next(after) for _ in own])
        z = np.array([each.deviation for each in own])
        decisive = model.cell_scores(z) >= min(score, 1)
        helping = [i for i in np.argsort(-drops, kind="stable") if drops[i] > _MINOR * drops.max()]
        ranked = dict.fromkeys([*np.flatnonzero(decisive), *helping])
        blamed = [own[i] for i in ranked if z[i] >= _NOTABLE + decisive.any()]
        findings = []
        if not decisive.any() and len(helping) > 1 and z[helping[0]] < _NOTABLE:
            findings.append(_combination([own[i] for i in helping[:_MOST_REASONS]], words))
        elif not blamed:
            blamed = [own[(helping or [0])[0]]]
        told = (_reason(each, row, words) for each in blamed)
        reasons.append(list(islice(_distinct(chain(findings, told)), _MOST_REASONS)))
    return reasons


def _combination(suspects: list[_Suspect], words: Words) -> Reason:
    """For cells that raise the score together, though none is remarkable alone."""
    cells = ", ".join(words.beside_usual(each.feature, each.expected) for each in suspects)
    remark = Remark(tuple(each.feature for each in suspects), f"an unusual combination: {cells}")
    return _worded(remark, words, WHOLE_ROW)


def _suspects(model: Judge, rows: Evidence) -> list[list[_Suspect]]:
    """For each row, its most deviant features, each with the test that it fails worst."""
    tests, width = model.cells.tests, rows.cells.numbers.shape[1] + rows.cells.codes.shape[1]
    checks = [(test, check) for test in tests for check in range(len(test.targets))]
    targets = np.concatenate([test.targets for test in tests])
    deviations = np.hstack([test.deviations(rows) for test in tests])
    expected = np.hstack([test.expected(rows) for test in tests])
    suspects = []
    for z, usual in zip(deviations, expected, strict=True):
        # When two numbers disagree, each fails alike. Blame the one that also fails other tests.
        support = np.bincount(targets, np.log1p(z), width)[targets] - np.log1p(z)
        order = np.argsort(
            -(np.log1p(z.clip(max=_CERTAIN)) + _JOINT_BONUS * support * (z > 0)), kind="stable"
        )
        firsts = order[np.sort(np.unique(targets[order], return_index=True)[1])][:_SUSPECTS]
        suspects.append([_Suspect(int(targets[i]), z[i], usual[i], *checks[i]) for i in firsts])
    return suspects


def _repaired(cells: Cells, suspects: list[list[_Suspect]]) -> Cells:
    """A copy of the row for each suspect, with that one cell set to what was expected."""
    copies = cells.take(np.repeat(np.arange(len(suspects)), [len(each) for each in suspects]))
    first_code = copies.numbers.shape[1]
    for row, suspect in enumerate(each for own in suspects for each in own):
        if suspect.feature < first_code:
            copies.numbers[row, suspect.feature] = suspect.expected
        else:
            copies.codes[row, suspect.feature - first_code] = suspect.expected
    return copies


def _reason(suspect: _Suspect, row: Evidence, words: Words) -> Reason:
    remark = suspect.test.describe(suspect.check, suspect.expected, row, words)
    known = np.isfinite(suspect.expected)
    expected = words.features[suspect.feature].replacement(suspect.expected) if known else None
    return _worded(remark, words, suspect.test.kind, expected)


def _worded(remark: Remark, words: Words, kind: str, expected: str | None = None) -> Reason:
    features = tuple(words.features[index] for index in remark.features)
    columns = tuple(dict.fromkeys(each.column for each in features))
    return Reason(columns, remark.text, kind, expected, features)


def _distinct(reasons: Iterable[Reason]) -> Iterator[Reason]:
    """Leave out a reason that tells an earlier one's story from the other side."""
    told: list[tuple[str, ...]] = []
    for reason in reasons:
        if not any(each[0] in reason.columns or reason.columns[0] in each for each in told):
            told.append(reason.columns)
            yield reason
