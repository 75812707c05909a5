"""The check of series and entities: find the layout, and measure every column and the arrivals."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from outvote.checks.across import WATCHED, Setting, TableCheck
from outvote.checks.evidence import Evidence, Scope
from outvote.checks.series.bursts import find_bursts, is_how_it_was_made
from outvote.checks.series.calendar import repeats_date
from outvote.checks.series.events import UNLIKE, Event, Measured, Readings
from outvote.checks.series.gaps import find_gaps
from outvote.checks.series.history import History
from outvote.checks.series.judging import Extent, judge
from outvote.checks.series.memory import LEVEL, METER, QUIET, SERIES, STATE, Layout, Past
from outvote.checks.series.panel import Panel
from outvote.checks.series.shapes import LIMIT, with_similar
from outvote.checks.series.spool import Spool
from outvote.checks.series.structure import (
    AUTO,
    asked_for,
    find_layout,
    possible_columns,
    quantities,
)
from outvote.checks.series.together import judge_sensors
from outvote.checks.series.windows import pool_size
from outvote.core.cluster import spread_prepared
from outvote.core.faults import reporting_bugs
from outvote.stats.fillers import are_fillers
from outvote.table.table import Table

MEMORY = "context"
# The kinds of its evidence of context.
LAYOUT, READING, STRETCH, FRAME = "layout", "reading", "stretch", "frame"
_BATCH = 100_000  # rows that are measured together
_MOST_TRACES = 50  # of one column's events in a batch, since only the strongest are told singly
_MOST_COMPARED = 8  # of those, that are drawn beside a similar stretch
_WATCHED_VALUES = 30_000  # of the past, that are carried from one small batch to the next
_ALMOST = 0.999  # of the limit, for an odd row that belongs to no event
_SLIGHT = 1 / 3  # of the limit: a reading that is less odd does not raise its row
_LARGEST = 1e30  # values are held here, so that their sums stay finite in single precision


class SeriesCheck(TableCheck):
    """Measures each row against its entity's other rows and its neighbours in time.

    It gives events, and for each column the rows that are not plainly ordinary in their context.
    """

    name, options = "series", ("entity", "sequence")

    def __init__(
        self, setting: Setting, entity: str | None, sequence: str | None, past: Past | None
    ) -> None:
        self._setting, self._asked, self._past = setting, (entity, sequence), past
        self._spool = Spool([each.name for each in setting.schema.columns], setting.total)

    @classmethod
    def begin(cls, setting: Setting) -> Self | None:
        entity, sequence = (
            asked_for(setting.schema, setting.options, name) for name in cls.options
        )
        if entity == sequence not in (AUTO, None):
            raise ValueError(f"the column {entity!r} cannot be both the entity and the sequence")
        past = None if setting.is_training else setting.memory.get(MEMORY)
        if past:
            known = [" / ".join(past.layout.entity) or None, past.layout.sequence]
            if entity in (AUTO, known[0]) and sequence in (AUTO, known[1]):
                return cls(setting, entity, sequence, past)
        elif not setting.is_training and entity in (AUTO, None) and sequence in (AUTO, None):
            return None
        keys, times = possible_columns(setting.schema, entity, sequence)
        is_worthwhile = times or (keys and quantities(setting.schema))
        return cls(setting, entity, sequence, None) if is_worthwhile else None

    def see(self, part: Table) -> None:
        self._spool.add(part)

    def measure(self) -> list[Evidence]:
        setting, past, spool = self._setting, self._past, self._spool
        try:
            layout = past.layout if past else find_layout(spool, setting.schema, *self._asked)
            if not (layout.columns or layout.sequence):
                return []
            history = History(spool, setting.schema, layout, past)
            if not (history.panel.rows >= 0).any():
                return []
            if setting.is_training:
                setting.memory[MEMORY] = history.remembered()
            elif WATCHED in setting.options:  # every night pays for what is kept
                room = max(_WATCHED_VALUES, 8 * history.width * setting.total)
                setting.memory[MEMORY] = history.remembered(room)
            return [*self._evidence(layout, history)]
        finally:
            spool.close()

    def _evidence(self, layout: Layout, history: History) -> Iterator[Evidence]:
        events, panel = self._arrivals(history), history.panel
        facts = {
            "layout": layout,
            "entities": len(panel.counts),
            "earlier": int((panel.rows < 0).sum()),
        }
        yield Evidence(
            Scope.CONTEXT, LAYOUT, (), measurements=facts | {"is_later": self._past is not None}
        )
        judged = {name: how for name, how in layout.columns.items() if how != STATE}
        cubes, voters = np.zeros((2, self._spool.total), np.float32)
        for column, how in judged.items():
            strength, is_ordinary = (
                np.zeros(self._spool.total, np.float32),
                np.zeros(self._spool.total, bool),
            )
            cut = partial(_batch, history, column, _readings(history.values(column)))
            with reporting_bugs(column=column):
                for measured in spread_prepared(_judged, how, cut, panel.batches(_BATCH)):
                    events += measured.events
                    strength[measured.rows], is_ordinary[measured.rows] = (
                        np.nan_to_num(measured.ratios),
                        measured.is_ordinary,
                    )
                    cubes[measured.in_windows] += measured.stretches**3
                    voters[measured.in_windows] += 1
            if how != QUIET:
                rows = np.flatnonzero(~is_ordinary | (strength > _SLIGHT))
                per_row = {"strength": strength[rows], "is_ordinary": is_ordinary[rows]}
                yield Evidence(Scope.CONTEXT, READING, (column,), rows, per_row=per_row)
        alone = np.cbrt(cubes / voters.clip(1))  # a fault may show in one sensor of many
        together, counted = self._together(layout, history, events)
        ways = set(layout.columns.values())
        is_ordered = ways & {SERIES, METER} or QUIET not in ways  # else time predicts nothing
        if is_ordered and len(rows := np.flatnonzero((voters > 0) | counted)):
            strengths = ((alone + together) / (LIMIT * (1 + counted)))[rows]
            covered = {*layout.entity, layout.sequence, *layout.calendar}
            covered |= {name for name, how in layout.columns.items() if how != LEVEL}
            read = {each.column for each in self._setting.schema.features}
            facts = {"share": len(read & covered) / len(read)}
            yield Evidence(
                Scope.CONTEXT, STRETCH, (), rows, 1.0, "", (), facts, {"strength": strengths}
            )
        yield from self._frame(layout, history) if self._past else ()
        codes = np.unique([each.entity for each in events if each.entity >= 0]).astype(int)
        labels = dict(zip(codes.tolist(), history.labels(codes), strict=True))
        odd = Counter[str]()
        for each in events:
            odd[each.column] += len(each.rows)
        for each in events:
            yield _as_evidence(each, layout, history, labels.get(each.entity), odd[each.column])

    def _arrivals(self, history: History) -> list[Event]:
        panel, sequence = history.panel, history.sequence
        if sequence is None or history.is_in_row_order:
            return []
        events = find_gaps(panel, sequence)
        span = float(np.ptp(np.quantile(panel.times, [0.01, 0.99])))
        for batch in panel.batches(_BATCH) if span else ():
            part, shares = panel[batch], len(panel) / (batch.stop - batch.start)
            events += _of_this_file(find_bursts(part, span, sequence, shares))
        has_amounts = any(each.is_amount for each in quantities(self._setting.schema).values())
        return [each for each in events if not is_how_it_was_made(each, panel, has_amounts)]

    def _together(
        self, layout: Layout, history: History, events: list[Event]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's score from all sensors at once, and whether it has one. Adds to `events`."""
        found, counted = np.zeros(self._spool.total, np.float32), np.zeros(self._spool.total, bool)
        columns = {n: how for n, how in layout.columns.items() if how in (SERIES, QUIET, STATE)}
        if len(columns) < 2 and STATE not in columns.values():
            return found, counted
        values = {name: history.values(name) for name in columns}
        values |= {name: _readings(values[name]) for name in columns if columns[name] != STATE}

        def cut(batch: slice) -> tuple[list[Readings], list[Readings], Extent]:
            panel, sensors, states = history.panel[batch], list[Readings](), list[Readings]()
            for name, how in columns.items():
                (states if how == STATE else sensors).append(
                    history.readings(name, panel, values[name])
                )
            return sensors, states, _extent(history, panel)

        for own in spread_prepared(_judged_together, events, cut, history.panel.batches(_BATCH)):
            events += _of_this_file(own.events)
            found[own.in_windows], counted[own.in_windows] = own.stretches, True
        return found, counted

    def _frame(self, layout: Layout, history: History) -> Iterator[Evidence]:
        """A later date is ordinary among others, and so is a new entity with regular readings."""
        panel = history.panel
        is_reading = panel.each(panel.is_regular & (panel.counts > 4))
        is_known = history.is_known[panel.rows]
        is_near = np.fmin(panel.waits, panel.moved(panel.waits, 1)) <= 2 * panel.each(panel.steps)
        tests = dict.fromkeys(layout.entity, is_known | is_reading)
        tests |= dict.fromkeys(layout.columns, is_known)  # a new one's level has no context
        tests |= {layout.sequence: is_near} if layout.sequence else {}
        passed = {name: panel.rows[passes] for name, passes in tests.items()}
        new = panel[panel.rows >= 0]
        for name in layout.calendar:
            values = self._spool.values(quantities(self._setting.schema)[name])
            passed[name] = new.rows[repeats_date(values[new.rows], new.clock)]
        for name, ordinary in passed.items():
            rows = np.setdiff1d(np.arange(self._spool.total), ordinary, assume_unique=True)
            per_row = {"strength": np.zeros(len(rows)), "is_ordinary": np.zeros(len(rows), bool)}
            yield Evidence(Scope.CONTEXT, FRAME, (name,), rows, per_row=per_row)


def _batch(
    history: History, column: str, values: np.ndarray, batch: slice
) -> tuple[Readings, Extent] | Measured:
    """What there is to judge in some entities; or the result, if this file has nothing."""
    panel = history.panel[batch]
    panel = panel[~np.isnan(values[panel.rows])]
    if not (panel.rows >= 0).any():
        return Measured.none(panel[:0])
    return history.readings(column, panel, values), _extent(history, panel)


def _judged(how: str, batch: tuple[Readings, Extent] | Measured) -> Measured:
    """Of this file's rows alone."""
    if isinstance(batch, Measured):
        return batch
    readings, extent = batch
    found = judge(readings, how, extent)
    events = sorted(_of_this_file(found.events), key=lambda each: -each.ratio)
    events[_MOST_TRACES:] = [replace(each, trace=None) for each in events[_MOST_TRACES:]]
    if how != LEVEL and events:
        events = with_similar(events, readings, _MOST_COMPARED)
    is_new = found.rows >= 0
    ratios = found.ratios[is_new].clip(max=_ALMOST).astype(np.float32)
    own = found.rows[is_new], ratios, found.is_ordinary[is_new], events
    return Measured(*own, found.in_windows, found.stretches)


def _judged_together(
    events: list[Event], batch: tuple[list[Readings], list[Readings], Extent]
) -> Measured:
    sensors, states, extent = batch
    return judge_sensors(sensors, states, events, extent)


def _extent(history: History, judged: Panel) -> Extent:
    width, whole = history.width, history.panel
    n_tests = width * max(len(whole.counts), len(whole) // _BATCH)
    return Extent(n_tests, width * len(whole) / len(judged), pool_size(width * len(whole)))


def _readings(values: np.ndarray) -> np.ndarray:
    """NaN for a filler such as -999 that lies farther from the other values than they spread."""
    values = values.clip(-_LARGEST, _LARGEST)
    if (is_filler := are_fillers(values)).any() and len(
        others := values[~is_filler & ~np.isnan(values)]
    ):
        low, high = np.quantile(others, [0.01, 0.99])
        values[is_filler & ((values < 2 * low - high) | (values > 2 * high - low))] = np.nan
    return values


def _as_evidence(
    event: Event, layout: Layout, history: History, label: str | None, odd: int
) -> Evidence:
    """The more `odd` rows a column has, the likelier that they are how it truly went."""
    names = [event.column, *event.facts.get("with", ()), *(layout.entity * (event.entity >= 0))]
    names += [] if history.is_in_row_order else [layout.sequence]
    number = history.numbers.get(event.column)
    facts = event.facts | {
        "start": event.start,
        "end": event.end,
        "entity": event.entity,
        "label": label,
    }
    facts |= {"entity_columns": layout.entity, "sequence": history.sequence}
    facts |= {"is_growth": event.is_growth, "trace": event.trace}
    per_row = {}
    if event.values is not None and event.expected is not None:
        doubt = odd if event.kind == UNLIKE else odd**0.5  # those each stand for a row or two
        chances = np.full(len(event.rows), event.ratio / (event.ratio + doubt))
        per_row = {"values": event.values, "expected": event.expected, "probability": chances}
    columns, features = tuple(dict.fromkeys(filter(None, names))), (number,) if number else ()
    return Evidence(
        Scope.SERIES, event.kind, columns, event.rows, event.ratio, "", features, facts, per_row
    )


def _of_this_file(events: list[Event]) -> list[Event]:
    """Without the rows of the past, which were reported in their time."""
    kept = []
    for event in events:
        if (is_new := event.rows >= 0).any():
            values, expected = (
                each if each is None else each[is_new] for each in (event.values, event.expected)
            )
            kept.append(replace(event, rows=event.rows[is_new], values=values, expected=expected))
    return kept
