"""Why a row scored as it did."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from outvote.auto.cells.base import Evidence, Finding
from outvote.auto.cells.words import Words
from outvote.auto.method_model import MethodModel
from outvote.auto.table_model import TableModel
from outvote.features.table.columns import Cells

_SUSPECTS = 8  # features of a row that are tried for their effect on its score
_MOST_REASONS = 3
_MINOR = 0.25  # a reason weaker than this share of the first is left out
_JOINT_BONUS = 0.15
_CERTAIN = 15  # deviations past which one failure is no plainer than another
_NOTABLE = 2.0  # deviations at which a cell is a reason by itself


@dataclass(frozen=True)
class Reason:
    """`columns` names the source columns, the one to blame first. `text` is in the user's units."""

    columns: tuple[str, ...]
    text: str
    features: tuple[int, ...] = field(
        default=(), repr=False, compare=False
    )  # for the report's plots

    def __str__(self) -> str:
        return self.text


class _Suspect(NamedTuple):
    deviation: float
    finding: Finding
    words: Words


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
    names = [each.column for each in model.schema.numbers] + [
        c.column for c in model.schema.categories
    ]
    reasons = []
    for own, score in zip(suspects, before, strict=True):
        drops = np.array([score - next(after) for _ in own])
        z, decisive = np.array([each.deviation for each in own]), np.zeros(len(own), bool)
        if isinstance(model, TableModel):
            decisive = model.cell_scores(z) >= min(score, 1)
        helping = [i for i in np.argsort(-drops, kind="stable") if drops[i] > _MINOR * drops.max()]
        findings = [
            own[i].finding
            for i in [*np.flatnonzero(decisive), *helping]
            if z[i] >= _NOTABLE + decisive.any()
        ]
        if not decisive.any() and len(helping) > 1 and z[helping[0]] < _NOTABLE:
            findings.insert(0, _combination([own[i] for i in helping[:_MOST_REASONS]]))
        reasons.append(_distinct(findings or [own[(helping or [0])[0]].finding], names))
    return reasons


def _combination(suspects: list[_Suspect]) -> Finding:
    """For cells that raise the score together, though none is remarkable alone."""
    features = tuple(each.finding.features[0] for each in suspects)
    cells = [
        each.words.beside_usual(f, each.finding.expected)
        for each, f in zip(suspects, features, strict=True)
    ]
    return Finding(features, f"an unusual combination: {', '.join(cells)}", np.nan)


def _suspects(
    model: TableModel | MethodModel, rows: Evidence, raw_row: Callable[[int], Mapping[str, Any]]
) -> list[list[_Suspect]]:
    """For each row, its most deviant features, each with the test that it fails worst."""
    tests, width = model.cells.tests, rows.cells.numbers.shape[1] + rows.cells.codes.shape[1]
    checks = [(test, check) for test in tests for check in range(len(test.targets))]
    targets = np.concatenate([test.targets for test in tests])
    deviations = np.hstack([test.deviations(rows) for test in tests])
    suspects = []
    for index, z in enumerate(deviations):
        row = rows.take(slice(index, index + 1))
        words = Words(model.schema, model.cells.decimals, row.cells, raw_row(index))
        # When two numbers disagree, each fails alike. Blame the one that also fails other tests.
        support = np.bincount(targets, np.log1p(z), width)[targets] - np.log1p(z)
        order = np.argsort(
            -(np.log1p(z.clip(max=_CERTAIN)) + _JOINT_BONUS * support * (z > 0)), kind="stable"
        )
        firsts = order[np.sort(np.unique(targets[order], return_index=True)[1])][:_SUSPECTS]
        suspects.append(
            [
                _Suspect(z[at], checks[at][0].describe(checks[at][1], row, words), words)
                for at in firsts
            ]
        )
    return suspects


def _repaired(cells: Cells, suspects: list[list[_Suspect]]) -> Cells:
    """A copy of the row for each suspect, with that one cell set to what was expected."""
    copies = cells.take(np.repeat(np.arange(len(suspects)), [len(each) for each in suspects]))
    first_code = copies.numbers.shape[1]
    for row, finding in enumerate(each.finding for own in suspects for each in own):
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
        if not any(
            earlier.columns[0] in columns or columns[0] in earlier.columns for earlier in reasons
        ):
            reasons.append(Reason(columns, finding.text, finding.features))
    return reasons[:_MOST_REASONS]
