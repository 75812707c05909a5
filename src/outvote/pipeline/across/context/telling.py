"""Events as findings and reasons. What happened at once, in several columns or entities, is one."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from outvote.default.checks.cells import listed
from outvote.default.cutoff import Ramp
from outvote.default.reason import WHOLE_ROW, Reason
from outvote.pipeline.across.context.events import (
    BACKWARDS,
    BURST,
    GAP,
    STUCK,
    UNLIKE,
    VARIABILITY,
    Event,
)
from outvote.pipeline.across.context.memory import Layout
from outvote.pipeline.findings import Finding, counted
from outvote.table.column import quoted
from outvote.table.kinds.number import Number

_MOST_TOLD = 8  # findings of one kind and column; weaker events share one more
_LASTING = 0.25  # added to the weight of an event for each tenfold of its rows
_NOUNS = {VARIABILITY: "change", STUCK: "stuck spell", BACKWARDS: "fall", UNLIKE: "case"}


class Teller:
    def __init__(
        self,
        events: list[Event],
        layout: Layout,
        labels: Mapping[int, str],
        numbers: Mapping[str, Number],
    ) -> None:
        self._events = sorted(events, key=lambda e: (-e.ratio, e.start, e.entity, e.column))
        self._layout, self._labels, self._numbers = layout, labels, numbers
        rows = np.concatenate([np.empty(0, int), *(each.rows for each in self._events)])
        sizes = np.array([len(each.rows) for each in self._events], int)
        self._firsts, self._order = sizes.cumsum() - sizes, np.argsort(rows, kind="stable")
        self._rows = rows[self._order]

    def findings(self, scores: np.ndarray, ramp: Ramp, entities: int) -> list[Finding]:
        found, seen, told = [], Counter[str](), Counter[tuple[str, str]]()
        rest = defaultdict[tuple[str, str], list[Event]](list)
        for group in _together(self._events, entities):
            first = group[0]
            told[first.kind, first.column] += 1
            if told[first.kind, first.column] > _MOST_TOLD:
                rest[first.kind, first.column] += group
                continue
            others = {each.entity for each in group} - {first.entity}
            who = None if others else self._labels.get(first.entity)
            name = ":".join(filter(None, [first.kind, first.column, who]))
            seen[name] += 1
            name += f"#{seen[name]}" * (seen[name] > 1)
            text = self._sentence(first)
            if columns := [*dict.fromkeys(e.column for e in group if e.column != first.column)]:
                text += f"; {listed(columns, 4)} {'are' if columns[1:] else 'is'} odd then too"
            if others:
                text += f"; so it is for {counted(len(others), 'other')} at that time"
            found.append(self._finding(name, group, text, scores, ramp))
        for (kind, column), group in rest.items():
            count = counted(len(group), f"lesser {_NOUNS.get(kind, kind)}")
            text = f"{column} has {count}, such as this: {self._sentence(group[0])}"
            finding = self._finding(f"{kind}:{column}#rest", group, text, scores, ramp)
            found.append(replace(finding, weight=1.0))
        return found

    def reasons(self, row: int) -> list[Reason]:
        found = []
        for place in self._order[slice(*self._rows.searchsorted([row, row + 1]))].tolist():
            index = int(self._firsts.searchsorted(place, "right")) - 1
            found.append(self._reason(self._events[index], place - self._firsts[index]))
        return found

    def _reason(self, event: Event, place: int) -> Reason:
        columns, text = self._columns([event]), self._sentence(event)
        if event.kind == BURST:  # no one cell of it is wrong
            return Reason(columns, text, WHOLE_ROW)
        number = self._numbers[event.column]
        if event.values is None or event.expected is None:
            return Reason(columns, text, event.kind, None, (number,))
        value, expected = event.values[place], event.expected[place]
        if len(event.rows) > 1:
            shown, usual = number.spell(value, exact=True), number.spell(expected)
            text = f"{self._subject(event)} is {shown}, where about {usual} was expected"
        return Reason(columns, text, event.kind, number.replacement(expected), (number,))

    def _finding(
        self, name: str, group: list[Event], text: str, scores: np.ndarray, ramp: Ramp
    ) -> Finding:
        first, rows = group[0], np.unique(np.concatenate([each.rows for each in group]))
        weight = scores[rows].max(initial=float(ramp.apply(np.array(first.ratio))))
        weight += _LASTING * np.log10(max(len(rows), 1))
        return Finding(name, first.kind, self._columns(group), rows, text, weight, first.trace)

    def _columns(self, group: list[Event]) -> tuple[str, ...]:
        entity = self._layout.entity if group[0].entity >= 0 else []
        names = [*(each.column for each in group), *entity, self._layout.sequence]
        return tuple(dict.fromkeys(filter(None, names)))

    def _who(self, event: Event) -> str:
        label = self._labels.get(event.entity)
        return f"{' / '.join(self._layout.entity)} {quoted(label)}" if label else ""

    def _subject(self, event: Event) -> str:
        what = f"the growth of {event.column}" if event.is_growth else event.column
        return f"{what} for {who}" if (who := self._who(event)) else what

    def _sentence(self, event: Event) -> str:
        if event.kind in (GAP, BURST):
            return f"{self._who(event) or event.column} has {event.told}"
        return f"{self._subject(event)} {event.told}"


def _together(events: list[Event], entities: int) -> list[list[Event]]:
    """Events that share a row; and those of one kind that most entities have at one time."""
    groups, by_row, by_kind = list[list[Event]](), dict[int, list[Event]](), defaultdict(list)
    for event in events:
        rows = event.rows.tolist() if event.kind != UNLIKE or len(event.rows) == 1 else []
        group = next((by_row[row] for row in rows if row in by_row), None)
        if group is None:
            groups.append(group := [])
            by_kind[event.kind, event.column].append(group)
        group.append(event)
        by_row |= dict.fromkeys(rows, group)
    for (kind, _), own in by_kind.items():
        if kind == UNLIKE or 2 * len(own) <= entities or entities < 2:
            continue
        starts, ends = np.array([(group[0].start, group[0].end) for group in own]).T
        for group, start, end in zip(own, starts, ends, strict=True):
            near = np.flatnonzero((starts <= end) & (ends >= start) & bool(group))
            alike = [own[index] for index in near if own[index]]
            if 2 * len({each[0].entity for each in alike}) > entities:
                for other in alike:
                    if other is not group:
                        group += other
                        other.clear()
    return [group for group in groups if group]
