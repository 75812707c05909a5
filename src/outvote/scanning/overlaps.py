"""Which of several accounts of one cell is told, so that one cause makes one finding."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from outvote.checks.columns.invariants import ORDER
from outvote.checks.evidence import NO_ROWS, WHOLE_ROW, Evidence, Scope
from outvote.stats.testing import minority
from outvote.table.column import Feature
from outvote.table.kinds.category import Category

# A cell that has several of these faults is told of by the first.
_FAULTS = "displaced swap filler scientific dated encoding unit zeros alias spelling".split()  # noqa: SIM905
_FAULTS = ["orphan", "total", *_FAULTS]
_NAMED = ("filler", "unit", "spelling")  # the combiner's checks name these as well as a finder


def settle_faults(
    faults: list[Evidence], evidence: list[Evidence], events: list[Evidence]
) -> tuple[list[Evidence], list[Evidence], list[Evidence]]:
    """What remains of the columns' faults, of the model's evidence, and of the events in time.

    A fault that names what happened to a cell takes it over, with any probability that the combiner
    gave it. One that only says that some cells disagree yields to the combiner, which says which.
    Each fault gains `is_wrong`, for the rows whose first cell is held to be wrong.
    """
    blamed = defaultdict(list)
    for each in (each for each in evidence if each.scope == Scope.CELL):
        blamed[each.columns[0]].append(each)
    told, kept = defaultdict[str, np.ndarray](lambda: NO_ROWS), list[Evidence]()
    for fault in sorted(faults, key=lambda each: [*_FAULTS, each.kind].index(each.kind)):
        if fault.measurements["blames"] == "row":
            taken = [rows for n in fault.columns for rows in (told[n], *_rows(blamed[n]))]
            taken += _rows(e for e in kept if e.kind == ORDER and {*e.columns} & {*fault.columns})
        else:
            named = (each for each in blamed[fault.columns[0]] if _is_as_good(each, fault))
            taken = [_rows_of_others(kept, fault), *_rows(named)]
        fault = fault.only(~np.isin(fault.rows, np.concatenate(taken)))
        if len(fault.rows):
            kept.append(_with_verdicts(fault, blamed[fault.columns[0]]))
            if fault.measurements["blames"] != "row":
                told |= {name: np.union1d(told[name], fault.rows) for name in fault.columns}
    of_any = np.concatenate([NO_ROWS, *(each.rows for each in kept if flags_rows(each))])

    def is_told(each: Evidence) -> np.ndarray:
        rows = of_any if each.scope == Scope.ROW else told[each.columns[0]]
        if each.scope == Scope.CELL:  # what only disagrees with a faulty cell is that cell's doing
            given = np.concatenate([NO_ROWS, *(told[name] for name in each.columns[1:])])
            rows = np.r_[rows, np.intersect1d(of_any, given)]
        return np.isin(each.rows, rows)

    if kept:
        evidence = [each.only(~is_told(each)) for each in evidence]
        events = [each for each in events if not (len(each.rows) and is_told(each).all())]
    return kept, evidence, events


def only_skipped(evidence: list[Evidence], total: int) -> np.ndarray:
    """For each row, whether all that is odd in it is which of its optional cells are filled."""
    found = np.zeros(total, bool)
    for each in (e for e in evidence if e.kind == WHOLE_ROW and "marks" not in e.measurements):
        columns = zip(
            each.features, each.per_row["cells"].T, each.measurements["usual"], strict=True
        )
        found[each.rows] = np.all([_is_skipped(*column) for column in columns], axis=0)
    return found


def _is_skipped(feature: Feature, codes: np.ndarray, usual: float) -> np.ndarray:
    """Whether a label is blank here or as a rule, in a column where blanks are no accident."""
    if not isinstance(feature, Category) or None not in feature.levels:
        return np.zeros(len(codes), bool)
    blank = feature.levels.index(None)
    is_optional = feature.counts[blank] > minority(feature.counts.sum())
    return ((codes == blank) | (usual == blank)) & is_optional


def flags_rows(fault: Evidence) -> bool:
    return bool(fault.measurements["blames"] != "column")


def _rows(evidence: Iterable[Evidence]) -> list[np.ndarray]:
    return [each.rows for each in evidence]


def _rows_of_others(earlier: list[Evidence], fault: Evidence) -> np.ndarray:
    rivals = (e for e in earlier if fault.columns[0] in e.columns and e.cause != fault.cause)
    return np.concatenate([NO_ROWS, *_rows(rivals)])


def _is_as_good(account: Evidence, fault: Evidence) -> bool:
    return account.kind in _NAMED and (account.kind == fault.kind or fault.kind == "alias")


def _with_verdicts(fault: Evidence, accounts: list[Evidence]) -> Evidence:
    chances = fault.per_row["probability"].copy()
    is_wrong = np.full(len(chances), fault.measurements["blames"] == "cell")
    for each in accounts:
        _, ours, theirs = np.intersect1d(fault.rows, each.rows, return_indices=True)
        verdicts = each.per_row["probability"][theirs]
        chances[ours] = np.where(is_wrong[ours], np.maximum(chances[ours], verdicts), verdicts)
        is_wrong[ours] |= verdicts > 0.5
    return replace(fault, per_row={**fault.per_row, "probability": chances, "is_wrong": is_wrong})
