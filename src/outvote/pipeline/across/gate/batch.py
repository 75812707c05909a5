"""The gate. It judges a sample of the batch before any row is scored, one cause at a time."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Self

import numpy as np
import polars as pl

from outvote.core.seeds import generator, sample_rows
from outvote.default.checks.cells import Cells, listed
from outvote.default.profile import Profile
from outvote.pipeline.across.gate.bars import picture
from outvote.pipeline.across.gate.changes import Change, find_change, percent
from outvote.pipeline.across.gate.comparing import Comparison, differs
from outvote.pipeline.across.survey import Conclusion, Setting, Survey
from outvote.pipeline.findings import Finding
from outvote.table.column import Feature
from outvote.table.kinds.category import Category
from outvote.table.kinds.time import Cycle, Date
from outvote.table.table import Table
from outvote.table.text import tidy
from outvote.table.times import DAY

_FALSE_ALARMS = 0.002  # of healthy batches, shared among all tests
_EXAMINED = 5000  # rows. Any change that is large enough to matter shows in so many.
_LEAST_FAILING, _TIMES_USUAL = 0.05, 3  # for a relation to be broken, or odd rows to be too many
_WEIGHT = 10.0  # ahead of any row
# From the most telling. What follows from an earlier one is no finding of its own.
_KINDS = [
    "swap",
    "blanks",
    "words",
    "constant",
    "scale",
    "renamed",
    "vanished",
    "appeared",
    "broken",
    "shift",
    "flood",
]
_MOST_SWAPPED = 12  # changed columns that are tried in pairs
_NO_ROWS = np.empty(0, int)


class Gate(Survey):
    is_for_any_method = True

    def __init__(self, setting: Setting, profile: Profile) -> None:
        self._setting, self._profile, self._features = setting, profile, setting.schema.features
        self._rows = setting.sample[sample_rows(generator(0), len(setting.sample), _EXAMINED)]
        self._cells = Cells(self._rows.read(setting.schema))
        self._chance = _FALSE_ALARMS / (4 * len(profile.portraits) + 1)
        self._checklist = setting.detector.checklist_
        self._findings = self._one_for_each_cause([*self._changes(), *self._broken_relations()])

    @classmethod
    def begin(cls, setting: Setting) -> Self | None:
        profile = None if setting.is_training else setting.detector.profile_
        return cls(setting, profile) if profile else None

    @property
    def set_aside(self) -> frozenset[str]:
        """A column that has changed as a whole is one finding, and no reason to flag its rows."""
        shifts = ("vanished", "shift")  # their values may still be judged one by one
        changed = {name for f in self._findings for name in f.columns if f.kind not in shifts}
        changed |= {f.columns[0] for f in self._findings if f.kind == "shift"}
        return frozenset(changed)

    def see(self, part: Table) -> None:
        pass

    def conclude(self, scores: np.ndarray) -> Conclusion:
        detector, findings, notes = self._setting.detector, self._findings, []
        usual, own = (each > detector.threshold_ for each in (detector.usual_scores_, scores))
        if (
            not findings
            and len(usual)
            and self._is_far_more(usual.sum(), len(usual), own.sum(), len(own))
        ):
            now, then = (percent(each.sum(), len(each)) for each in (own, usual))
            text = f"{now} of the rows are odd, against {then} before"
            findings = [Finding("batch:flood", "flood", (), _NO_ROWS, text, _WEIGHT, fails=True)]
        if self._checklist is None:
            notes.append(
                "this model is from outvote 0.1.0, so the batch was compared only by its blanks, "
                "its categories and three quantiles of each number, and not by its relations; "
                "scan the training file again for the rest"
            )
        return Conclusion(scores, findings, notes=notes)

    def _changes(self) -> list[Finding]:
        frame, changed = self._rows.frame([each.name for each in self._setting.schema.columns]), {}
        for portrait in self._profile.portraits:
            feature = self._features[portrait.feature]
            compared = Comparison(
                portrait, _with_blanks(feature, self._cells[portrait.feature], frame), self._chance
            )
            is_partial = isinstance(feature, Cycle) and not self._spans_a_day(feature.column)
            if feature.column in changed or is_partial:
                continue
            if change := find_change(feature, compared, frame[feature.column]):
                changed[feature.column] = change, compared
        findings = []
        for a, b in combinations([*changed][:_MOST_SWAPPED], 2):
            if a in changed and b in changed and self._are_swapped(changed[a][1], changed[b][1]):
                swap = Change("swap", f"and {b} seem to have changed places", b)
                findings.append(replace(self._finding(swap, changed.pop(a)[1]), columns=(a, b)))
                del changed[b]
        return findings + [self._finding(*each) for each in changed.values()]

    def _finding(self, change: Change, compared: Comparison) -> Finding:
        feature = self._features[compared.portrait.feature]
        name = ":".join(filter(None, ["batch", change.kind, feature.column, change.variant]))
        text, shift = f"{feature.column} {change.text}", picture(feature, compared)
        size = np.abs(np.subtract(shift.before, shift.after)).sum() / 2
        weight = _WEIGHT + len(_KINDS) - _KINDS.index(change.kind) + float(size) * 0.99
        return Finding(
            name, change.kind, (feature.column,), _NO_ROWS, text, weight, None, shift, True
        )

    def _spans_a_day(self, column: str) -> bool:
        """Some hours of a day are no sample of all."""
        for index, each in enumerate(self._features):
            if type(each) is Date and each.column == column:
                times = self._cells[index][np.isfinite(self._cells[index])]
                return bool(len(times) and np.ptp(times) >= 0.9 * DAY)
        return False

    def _are_swapped(self, first: Comparison, second: Comparison) -> bool:
        a, b = (self._features[each.portrait.feature] for each in (first, second))
        frame = self._rows.frame([each.name for each in self._setting.schema.columns])
        swapped = replace(self._rows, data=frame.rename({a.column: b.column, b.column: a.column}))
        values = (_with_blanks(each, swapped.values(each), swapped.frame()) for each in (a, b))
        pairs = zip((first, second), values, strict=True)
        return all(replace(compared, values=own).is_alike() for compared, own in pairs)

    def _broken_relations(self) -> Iterator[Finding]:
        if self._checklist is None:
            return
        rows = len(self._cells)
        learnt = self._profile.portraits[0].counts.sum() if self._profile.portraits else 0
        checks, limits = self._checklist.checks, self._checklist.limits
        for check, limit, usual in zip(checks, limits, self._profile.failures, strict=True):
            features = [self._features[index] for index in (check.target, *check.given)]
            moves_on = any(
                isinstance(f, Date) or (isinstance(f, Category) and f.running) for f in features
            )
            if not check.given or moves_on:
                continue
            failing = (check.surprise(self._cells) > limit).sum()
            if self._is_far_more(usual * learnt, learnt, failing, rows):
                first, *others = columns = tuple(dict.fromkeys(each.column for each in features))
                text = f"{first} no longer agrees with {listed(others or [first])}"
                text += f" in {percent(failing, rows)} of the rows"
                weight = _WEIGHT + len(_KINDS) - _KINDS.index("broken") + 0.99 * failing / rows
                yield Finding(
                    f"batch:broken:{first}", "broken", columns, _NO_ROWS, text, weight, fails=True
                )

    def _is_far_more(self, before: float, of_before: float, after: float, of_after: float) -> bool:
        is_large = after / of_after >= _LEAST_FAILING + _TIMES_USUAL * before / of_before
        return is_large and differs(before, of_before, after, of_after, self._chance)

    def _one_for_each_cause(self, findings: list[Finding]) -> list[Finding]:
        causes: list[Finding] = []
        for finding in sorted(findings, key=lambda each: -each.weight):
            place = next((i for i, own in enumerate(causes) if self._follows(finding, own)), None)
            if place is None:
                causes.append(finding)
            elif finding.kind != "broken" and finding.columns[0] not in causes[place].columns:
                columns = (*causes[place].columns, finding.columns[0])
                causes[place] = replace(causes[place], columns=columns)
        return [_with_its_effects(cause, findings) for cause in causes]

    def _follows(self, finding: Finding, cause: Finding) -> bool:
        """It says the same of another column, or it is vague and of a column tied to the cause."""
        if finding.kind == "broken":
            return bool(set(finding.columns) & set(cause.columns))
        tails = (each.text.removeprefix(each.columns[0]) for each in (finding, cause))
        if len(set(tails)) == 1:
            return True
        if finding.kind not in ("shift", "vanished"):
            return False
        if cause.kind == "vanished":  # the rows that are missing took other values with them
            return True
        tied = (
            {self._features[index].column for index in (check.target, *check.given)}
            for check in (self._checklist.checks if self._checklist else [])
        )
        return any(finding.columns[0] in own and own & set(cause.columns) for own in tied)


def _with_blanks(feature: Feature, values: np.ndarray, frame: pl.DataFrame) -> np.ndarray:
    """A category's blank gets its own code, even if training saw none."""
    if type(feature) is Category and len(new := np.flatnonzero(values == len(feature.levels))):
        values = values.copy()
        values[new] += tidy(frame[feature.column][new]).is_null().to_numpy()
    return values


def _with_its_effects(cause: Finding, findings: list[Finding]) -> Finding:
    own = next(each.columns for each in findings if each.id == cause.id)
    if others := [name for name in cause.columns if name not in own]:
        return replace(cause, text=f"{cause.text}; {listed(others, 5)} changed with it")
    return cause
