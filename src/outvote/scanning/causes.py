"""Evidence that has one cause, gathered into what will be one finding."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from outvote.checks.evidence import NO_ROWS, Evidence, Scope
from outvote.checks.series.events import BACKWARDS, UNLIKE

_MOST_EVENTS = 8  # findings of one kind and column; weaker events share one more
_ALIKE, _MOST_ALIKE = (UNLIKE, BACKWARDS), 3  # more of these say the same, so all share one
# Changes of a batch, from the most telling. What follows from an earlier one is no finding.
CHANGES = """schema repeated missed volume stale swap blanks words constant scale renamed vanished
    appeared broken shift flood""".split()  # noqa: SIM905
_VAGUE = ("shift", "vanished")
_OF_CELLS = (Scope.CELL, Scope.COLUMN, Scope.ROW, Scope.SERIES)
_SAME_ROWS, _COMPARED = 0.8, 200  # Jaccard's index; and the rows of a cause that find its like


@dataclass(frozen=True)
class Cause:
    """The first of its evidence is what the finding is about."""

    id: str
    evidence: list[Evidence]
    columns: tuple[str, ...]
    weight: float = 1.0
    fails: bool = False
    is_worse: bool = False  # than when it was marked fine
    marked_fine: int = 0  # rows that were left out of it
    is_error: bool = False
    also: tuple[str, ...] = ()  # the columns of other causes in the same rows, which it took in
    shares_value: bool = False  # those have its filler, and in any rows

    @classmethod
    def of(cls, evidence: list[Evidence], name: str = "") -> Self:
        return cls(name or evidence[0].cause, evidence, evidence[0].columns)

    @property
    def first(self) -> Evidence:
        return self.evidence[0]

    @property
    def lead(self) -> Self | None:
        """Itself without the causes that it took in, if it took any."""
        own = [each for each in self.evidence if self.also and each.columns[0] not in self.also]
        return self.of(own, self.id) if own else None

    @cached_property
    def rows(self) -> np.ndarray:
        return np.unique(np.concatenate([NO_ROWS, *(each.rows for each in self.evidence)]))

    def keeping(self, is_kept: np.ndarray) -> Self:
        """With only the rows that this mask over the whole input keeps."""
        kept = [each.only(is_kept[each.rows]) for each in self.evidence]
        pairs = zip(self.evidence, kept, strict=True)
        return replace(
            self,
            evidence=[new for old, new in pairs if len(new.rows) or not len(old.rows)] or kept[:1],
        )


def of_rows(evidence: Iterable[Evidence], scores: np.ndarray) -> list[Cause]:
    """Cells and rows by their kind and column. Columns that are blank in the same rows are one."""
    alike = defaultdict(list)
    for each in sorted((e for e in evidence if len(e.rows)), key=lambda e: -scores[e.rows].max()):
        alike[each.cause].append(each)
    merged: dict[object, Cause] = {}
    for cause in map(Cause.of, alike.values()):
        key = cause.rows.tobytes() if cause.id == f"blank:{cause.columns[0]}" else cause.id
        if earlier := merged.get(key):
            earlier, later = sorted([earlier, cause], key=lambda each: each.id)
            columns = tuple(dict.fromkeys(e.columns[0] for e in earlier.evidence + later.evidence))
            cause = Cause(earlier.id, earlier.evidence + later.evidence, columns)
        merged[key] = cause
    return [*merged.values()]


def merged(causes: list[Cause], accepted: Container[str]) -> list[Cause]:
    """Causes in different columns are one if they have nearly the same rows, or the same filler.

    The earliest leads. A cause that is `accepted` stays apart, since the mark on it says nothing
    of the others.
    """
    fillers = {_one_value(each) for each in causes if each.first.kind == "filler"}
    kept, by_row, by_filler = list[Cause](), dict[int, int](), dict[str, int]()
    for cause in causes:
        if cause.first.scope not in _OF_CELLS or cause.fails or cause.id in accepted:
            kept.append(cause)
            continue
        rows, value = cause.rows[:_COMPARED].tolist(), _one_value(cause)
        places = dict.fromkeys(by_row[row] for row in rows if row in by_row)
        alike = (each for each in places if _are_alike(kept[each], cause))
        if (place := by_filler.get(value, next(alike, None))) is not None:
            kept[place] = _joined(kept[place], cause, value in by_filler)
            continue
        by_row |= dict.fromkeys(rows, len(kept))
        by_filler |= {value: len(kept)} if value in fillers else {}
        kept.append(cause)
    return kept


def _joined(lead: Cause, other: Cause, shares_value: bool) -> Cause:
    blamed = (each.columns[0] for each in other.evidence if each.columns[0] != lead.columns[0])
    return replace(
        lead,
        evidence=lead.evidence + other.evidence,
        columns=(*dict.fromkeys([*lead.columns, *other.columns]),),
        also=(*dict.fromkeys([*lead.also, *blamed]),),
        shares_value=shares_value and (lead.shares_value or not lead.also),
    )


def _one_value(cause: Cause) -> str:
    """The filler, or the one number that all of its far cells hold; or else nothing."""
    first = cause.first
    if first.kind == "filler":
        return re.sub(r"\.0+$", "", first.variant)
    if any(each.kind != "extreme" for each in cause.evidence):
        return ""
    cells = np.concatenate([each.per_row["cells"][:, 0] for each in cause.evidence])
    return f"{cells[0]:,g}" if len(np.unique(cells)) == 1 else ""


def _are_alike(lead: Cause, other: Cause) -> bool:
    if {e.columns[0] for e in (lead.lead or lead).evidence} & {
        e.columns[0] for e in other.evidence
    }:
        return False
    shared = len(np.intersect1d(lead.rows, other.rows, assume_unique=True))
    return shared > _SAME_ROWS * (len(lead.rows) + len(other.rows) - shared)


def of_events(events: list[Evidence], entities: int) -> Iterator[Cause]:
    """What happened at once, in several columns or entities, is one."""

    def order(event: Evidence) -> tuple:
        return (
            -event.strength,
            event.measurements["start"],
            event.measurements["entity"],
            event.columns[0],
        )

    def cause(name: str, group: list[Evidence]) -> Cause:
        names = [*(each.columns[0] for each in group), *group[0].columns]
        return Cause(name, group, tuple(dict.fromkeys(names)))

    seen, told = Counter[str](), Counter[tuple[str, str]]()
    rest: defaultdict[tuple[str, str], list[Evidence]] = defaultdict(list)
    groups = _together(sorted(events, key=order), entities)
    totals = Counter((group[0].kind, group[0].columns[0]) for group in groups)
    for group in groups:
        first = group[0]
        told[key := (first.kind, first.columns[0])] += 1
        if told[key] > _MOST_EVENTS or (first.kind in _ALIKE and totals[key] > _MOST_ALIKE):
            rest[key] += group
            continue
        is_alone = len({each.measurements["entity"] for each in group}) == 1
        name = ":".join(filter(None, [*key, first.measurements["label"] if is_alone else None]))
        seen[name] += 1
        yield cause(name + f"#{seen[name]}" * (seen[name] > 1), group)
    yield from (cause(f"{kind}:{column}#rest", group) for (kind, column), group in rest.items())


def _together(events: list[Evidence], entities: int) -> list[list[Evidence]]:
    """Events that share a row; and those of one kind that most entities have at one time."""
    groups, by_row, by_kind = list[list[Evidence]](), dict[int, list[Evidence]](), defaultdict(list)
    for event in events:
        rows = event.rows.tolist() if event.kind != UNLIKE or len(event.rows) == 1 else []
        group = next((by_row[row] for row in rows if row in by_row), None)
        if group is None:
            groups.append(group := [])
            by_kind[event.kind, event.columns[0]].append(group)
        group.append(event)
        by_row |= dict.fromkeys(rows, group)
    for (kind, _), same_kind in by_kind.items():
        if kind == UNLIKE or 2 * len(same_kind) <= entities or entities < 2:
            continue
        starts, ends = (
            np.array([g[0].measurements[name] for g in same_kind]) for name in ("start", "end")
        )
        for group, start, end in zip(same_kind, starts, ends, strict=True):
            near = np.flatnonzero((starts <= end) & (ends >= start) & bool(group))
            alike = [same_kind[index] for index in near if same_kind[index]]
            if 2 * len({each[0].measurements["entity"] for each in alike}) > entities:
                for other in (each for each in alike if each is not group):
                    group += other
                    other.clear()
    return [group for group in groups if group]


def of_changes(changes: list[Evidence], ties: list[set[str]]) -> list[Cause]:
    """A batch's changes, each with those that follow from it. `ties` are related columns."""
    causes: list[Cause] = []
    for change in sorted(changes, key=lambda each: (CHANGES.index(each.kind), -each.strength)):
        place = next((i for i, cause in enumerate(causes) if _follows(change, cause, ties)), None)
        if place is None:
            causes.append(replace(Cause.of([change]), fails=True))
        elif change.kind not in ("broken", "flood"):
            columns = tuple(dict.fromkeys([*causes[place].columns, *change.columns[:1]]))
            causes[place] = replace(causes[place], columns=columns)
    return causes


def unrelated(changes: list[Evidence], causes: list[Cause]) -> list[Evidence]:
    """The changes, less the broken relations and the flood that follow from these causes."""
    return [
        each
        for each in changes
        if each.kind not in ("broken", "flood") or not any(_follows(each, c, []) for c in causes)
    ]


def _follows(change: Evidence, cause: Cause, ties: list[set[str]]) -> bool:
    """It is the same change in another column, or it is vague and of a column tied to the cause."""
    if change.kind in ("broken", "flood"):
        return change.kind == "flood" or bool(set(change.columns) & set(cause.columns))
    if cause.first.kind == "repeated" and change.kind in ("repeated", "stale"):
        return True
    if change.kind in _VAGUE and change.columns[0] in cause.columns:
        return True
    if change.kind == cause.first.kind == "stale":
        return True
    if change.kind == cause.first.kind and change.kind in ("blanks", "scale", "constant"):
        name = {"blanks": "after", "scale": "factor", "constant": "value"}[change.kind]
        return bool(np.isclose(change.measurements[name], cause.first.measurements[name], 0.03))
    if change.kind not in _VAGUE:
        return False
    if cause.first.kind in (
        "vanished",
        "volume",
    ):  # the rows that are missing took other values with them
        return True
    return any(change.columns[0] in tied and tied & set(cause.columns) for tied in ties)


def absorbed(changes: list[Cause], others: list[Cause]) -> list[Cause]:
    """The rows that are odd because their column changed as a whole go into that one finding."""
    changes, kept = [*changes], []
    for cause in others:
        if cause.first.scope not in _OF_CELLS:
            kept.append(cause)
            continue
        rest = []
        for each in cause.evidence:
            place = next((i for i, change in enumerate(changes) if _is_effect(each, change)), None)
            if place is None:
                rest.append(each)
            else:
                changes[place] = replace(changes[place], evidence=[*changes[place].evidence, each])
        kept += [replace(cause, evidence=rest)] if rest else []
    return [*changes, *kept]


def _is_effect(evidence: Evidence, change: Cause) -> bool:
    kind, changed = change.first.kind, set(change.columns)
    if kind in ("vanished", "schema") or (
        kind == "shift" and evidence.kind not in ("extreme", "level", "relation", "combination")
    ):
        return False
    is_tied = evidence.scope in (Scope.ROW, Scope.COLUMN) or evidence.kind in (
        "relation",
        "level",
        "dependency",
        "pairing",
    )
    return bool(changed & set(evidence.columns if is_tied else evidence.columns[:1]))
