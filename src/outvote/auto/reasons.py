"""Why a row scored as it did."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from outvote.auto.cells.base import Evidence, Finding
from outvote.auto.cells.words import Words
from outvote.auto.table_model import MethodModel, TableModel
from outvote.features.table.schema import Cells

_SUSPECTS = 8  # features of a row that are tried for their effect on its score
_MOST_REASONS = 3
_MINOR = 0.25  # a reason weaker than this share of the first is left out
_JOINT_BONUS = 0.15


class Reason(NamedTuple):
    """`columns` names the source columns, the one to blame first. `text` is in the user's units."""

    columns: tuple[str, ...]
    text: str

    def __str__(self) -> str:
        return self.text


class _Suspect(NamedTuple):
    deviation: float
    finding: Finding


def explain(
    model: TableModel | MethodModel, cells: Cells, raw_row: Callable[[int], Mapping[str, Any]]
) -> list[list[Reason]]:
    """A cell that set the row's score comes first. The other suspects are put right one at a time,
    and ordered by how far that lowers the judge's score of the row.
    """
    rows = model.cells.evidence(cells)
    suspects = _suspects(model, rows, raw_row)
    before = model.row_scores(rows)
    after = iter(model.row_scores(model.cells.evidence(_repaired(cells, suspects))))
    names = [each.column for each in (*model.schema.numbers, *model.schema.categories)]
    reasons = []
    for own, score in zip(suspects, before, strict=True):
        drops = np.array([score - next(after) for _ in own])
        decisive = np.zeros(len(own), bool)
        if isinstance(model, TableModel):
            cell_scores = model.cell_scores(np.array([each.deviation for each in own]))
            decisive = cell_scores >= min(score, 1)
        order = [*np.flatnonzero(decisive)]
        order += [i for i in np.argsort(-drops, kind="stable") if drops[i] > max(_MINOR * drops.max(), 0)]
        reasons.append(_distinct([own[index].finding for index in order or [0]], names))
    return reasons


def _suspects(
    model: TableModel | MethodModel, rows: Evidence, raw_row: Callable[[int], Mapping[str, Any]]
) -> list[list[_Suspect]]:
    """For each row, its most deviant features, each with the test that it fails worst."""
    tests, width = model.cells.tests, rows.cells.numbers.shape[1] + rows.cells.codes.shape[1]
    checks = [(test, check) for test in tests for check in range(len(test.targets))]
    targets = np.concatenate([test.targets for test in tests])
    deviations = np.hstack([test.deviations(rows) for test in tests])
    alone = np.zeros((len(deviations), width))
    alone[:, : rows.extremes.shape[1]] = rows.extremes
    suspects = []
    for index, z in enumerate(deviations):
        row = rows.take(slice(index, index + 1))
        words = Words(model.schema, model.cells.decimals, row.cells, raw_row(index))
        # When two numbers disagree, each fails alike. Blame the one that also fails other tests.
        support = np.bincount(targets, np.log1p(z), width)[targets] - np.log1p(z)
        order = np.argsort(-(np.log1p(z) + _JOINT_BONUS * support * (z > 0)), kind="stable")
        firsts = order[np.sort(np.unique(targets[order], return_index=True)[1])][:_SUSPECTS]
        suspects.append([_Suspect(z[at], checks[at][0].describe(checks[at][1], row, words)) for at in firsts])
    return suspects


def _repaired(cells: Cells, suspects: list[list[_Suspect]]) -> Cells:
    """A copy of the row for each suspect, with that one cell set to what was expected."""
    copies = cells.take(np.repeat(np.arange(len(suspects)), [len(each) for each in suspects]))
    first_code = copies.numbers.shape[1]
    for row, (_, finding) in enumerate(each for own in suspects for each in own):
        if (feature := finding.features[0]) < first_code:
            copies.numbers[row, feature] = finding.expected
        else:
            copies.codes[row, feature - first_code] = finding.expected
    return copies


def _distinct(findings: list[Finding], names: list[str]) -> list[Reason]:
    """Leave out a reason that tells an earlier one's story from the other side."""
    reasons: list[Reason] = []
    for finding in findings:
        columns = tuple(dict.fromkeys(names[feature] for feature in finding.features))
        if not any(earlier.columns[0] in columns or columns[0] in earlier.columns for earlier in reasons):
            reasons.append(Reason(columns, finding.text))
    return reasons[:_MOST_REASONS]
