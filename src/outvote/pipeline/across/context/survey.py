"""The survey: find the layout, judge every column and the arrivals, and settle the scores."""

from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from outvote.core.parallel import parallel_map
from outvote.default.checks.cells import listed
from outvote.pipeline.across.context.acquittal import Charges
from outvote.pipeline.across.context.bursts import find_bursts
from outvote.pipeline.across.context.calendar import repeats_date
from outvote.pipeline.across.context.events import Course, Event, Verdicts
from outvote.pipeline.across.context.gaps import find_gaps
from outvote.pipeline.across.context.history import History
from outvote.pipeline.across.context.judging import judge
from outvote.pipeline.across.context.memory import (
    LEVEL,
    METER,
    SERIES,
    Layout,
    Past,
    Standards,
)
from outvote.pipeline.across.context.spool import Spool
from outvote.pipeline.across.context.structure import (
    AUTO,
    asked_for,
    candidates,
    find_layout,
    quantities,
)
from outvote.pipeline.across.context.telling import Teller
from outvote.pipeline.across.survey import Conclusion, Setting, Survey
from outvote.table.table import Table

MEMORY = "context"
_BATCH = 100_000  # rows that are judged together
_MOST_TRACES = 50  # of one column's events in a batch, since only the strongest are told singly
_ALMOST = 0.999  # of the limit, for an odd row that belongs to no event
_LARGEST = 1e30  # values are held here, so that their sums stay finite in single precision
_MOST_NAMED = 6
_MOST_IN_A_BURST = 0.25  # of the rows: more at one time are how the table was made


class Context(Survey):
    """Judges each row by its entity's other rows and by its neighbours in time."""

    options = ("entity", "sequence")

    def __init__(
        self, setting: Setting, entity: str | None, sequence: str | None, past: Past | None
    ) -> None:
        self._setting, self._asked, self._past = setting, (entity, sequence), past
        self._rules = past.standards if past else Standards()
        self._spool = Spool([each.name for each in setting.schema.columns], setting.total)

    @classmethod
    def begin(cls, setting: Setting) -> Self | None:
        entity, sequence = (
            asked_for(setting.schema, setting.options, name) for name in cls.options
        )
        if entity == sequence not in (AUTO, None):
            raise ValueError(f"the column {entity!r} cannot be both the entity and the sequence")
        past = None if setting.is_training else setting.detector.memory_.get(MEMORY)
        if past:
            known = [" / ".join(past.layout.entity) or None, past.layout.sequence]
            if entity in (AUTO, known[0]) and sequence in (AUTO, known[1]):
                return cls(setting, entity, sequence, past)
        elif not setting.is_training and entity in (AUTO, None) and sequence in (AUTO, None):
            return None
        keys, times = candidates(setting.schema, entity, sequence)
        is_worthwhile = times or (keys and quantities(setting.schema))
        return cls(setting, entity, sequence, None) if is_worthwhile else None

    def see(self, part: Table) -> None:
        self._spool.add(part)

    def conclude(self, scores: np.ndarray) -> Conclusion:
        setting, past, spool = self._setting, self._past, self._spool
        try:
            layout = past.layout if past else find_layout(spool, setting.schema, *self._asked)
            if not (layout.columns or layout.sequence):
                return Conclusion(scores)
            history = History(spool, setting.schema, layout, past)
            if not (history.panel.rows >= 0).any():
                return Conclusion(scores)
            if setting.is_training:
                setting.detector.memory_[MEMORY] = history.remembered(self._rules)
            return self._judge(scores, layout, history)
        finally:
            spool.close()

    def _judge(self, scores: np.ndarray, layout: Layout, history: History) -> Conclusion:
        detector, ramp, panel = self._setting.detector, self._rules.ramp, history.panel
        detector = detector.without(set_aside := self._setting.set_aside)
        charges = Charges(detector, self._spool, scores, layout, self._past is not None)
        is_cleared, oddness = charges.is_answerable.copy(), np.zeros(len(scores), np.float32)
        is_held = (scores > detector.threshold_) & ~is_cleared
        events = self._arrivals(history)
        for column, how in layout.columns.items():
            if column in set_aside:
                continue
            values, is_ordinary = history.values(column), np.zeros(len(scores), bool)
            values[charges.void(column)] = np.nan
            work = partial(self._batch, history, column, how, values.clip(-_LARGEST, _LARGEST))
            for own in parallel_map(work, panel.batches(_BATCH), detector.n_jobs):
                events += own.events
                oddness[own.rows] = np.fmax(oddness[own.rows], own.ratios)
                is_ordinary[own.rows] = own.is_ordinary
            is_cleared[charges.about(column)] &= is_ordinary[charges.about(column)]
        self._clear_frame(is_cleared, charges, layout, history)
        # The model has already said what is wrong with a lone row that it holds for more than this.
        events = [each for each in events if len(each.rows) != 1 or not is_held[each.rows[0]]]
        for event in events:
            oddness[event.rows] = np.maximum(oddness[event.rows], max(event.ratio, 1.001))
        raised = detector.threshold_ * ramp.apply(oddness.astype(float))
        lowered = np.where(is_cleared & (oddness < 1), np.minimum(scores, 0), scores)
        scores = np.where(raised > 0, np.maximum(lowered, raised), lowered)
        codes = np.unique([each.entity for each in events if each.entity >= 0]).astype(int)
        labels = dict(zip(codes.tolist(), history.labels(codes), strict=True))
        teller = Teller(events, layout, labels, history.numbers)
        findings = teller.findings(scores, ramp, len(panel.counts))
        claimed = np.flatnonzero(charges.is_answerable & (oddness > 1)).tolist()
        notes = _notes(layout, history, bool(events))
        return Conclusion(scores, findings, teller.reasons, notes, claimed)

    def _arrivals(self, history: History) -> list[Event]:
        panel, sequence = history.panel, history.sequence
        if sequence is None:
            return []
        events = find_gaps(panel, sequence, self._rules)
        span = float(np.ptp(np.quantile(panel.times, [0.01, 0.99])))
        for batch in panel.batches(_BATCH) if span else ():
            own, shares = panel[batch], len(panel) / (batch.stop - batch.start)
            events += _of_this_file(find_bursts(own, span, sequence, self._rules, shares))
        return [each for each in events if len(each.rows) <= _MOST_IN_A_BURST * len(panel)]

    def _batch(
        self, history: History, column: str, how: str, values: np.ndarray, batch: slice
    ) -> Verdicts:
        """Of this file's rows alone."""
        panel, width = history.panel[batch], len(history.numbers)
        panel = panel[~np.isnan(values[panel.rows])]
        if not (panel.rows >= 0).any():
            return Verdicts.none(panel[:0])
        readings, number = values[panel.rows], history.numbers[column]
        course = Course(panel, readings, number, history.sequence, number.resolution(readings))
        rivals = width * max(len(history.panel.counts), len(history.panel) // _BATCH)
        own = judge(course, how, self._rules, rivals, width * len(history.panel) / len(panel))
        events = sorted(_of_this_file(own.events), key=lambda each: -each.ratio)
        events[_MOST_TRACES:] = [replace(each, trace=None) for each in events[_MOST_TRACES:]]
        is_new = own.rows >= 0
        ratios = own.ratios[is_new].clip(max=_ALMOST).astype(np.float32)
        return Verdicts(own.rows[is_new], ratios, own.is_ordinary[is_new], events)

    def _clear_frame(
        self, is_cleared: np.ndarray, charges: Charges, layout: Layout, history: History
    ) -> None:
        """A later date is ordinary among others, and so is a new entity with regular readings."""
        if not self._past:
            return
        panel = history.panel
        is_reading = panel.each(panel.is_regular & (panel.counts > 4))
        is_known = panel.each(panel.sum(panel.rows < 0) > 0)
        is_near = np.fmin(panel.waits, panel.moved(panel.waits, 1)) <= 2 * panel.each(panel.steps)
        tests = dict.fromkeys(layout.entity, is_known | is_reading)
        tests |= dict.fromkeys(layout.columns, is_known)  # the model judges a new one's level
        tests |= {layout.sequence: is_near} if layout.sequence else {}
        passed = {name: panel.rows[passes] for name, passes in tests.items()}
        new = panel[panel.rows >= 0]
        for name in layout.calendar:
            own = self._spool.values(quantities(self._setting.schema)[name])
            passed[name] = new.rows[repeats_date(own[new.rows], new.clock)]
        for name, rows in passed.items():
            is_cleared[np.setdiff1d(charges.about(name), rows)] = False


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


def _notes(layout: Layout, history: History, has_events: bool) -> list[str]:
    who = f"each {' / '.join(layout.entity)}" if layout.entity else ""
    order = f"in the order of {layout.sequence}" + (f", for {who}" if who else "")
    ways = {
        LEVEL: f"against the level of {who}",
        SERIES: order,
        METER: f"as a running total {order}",
    }
    notes = []
    for how, way in ways.items():
        if names := [name for name, own in layout.columns.items() if own == how]:
            count = f" ({len(history.panel.counts):,} in all)" * bool(who)
            subject = f"{listed(names, _MOST_NAMED)} {'were' if names[1:] else 'was'}"
            notes.append(f"{subject} judged {way}{count}")
    if not notes and has_events:
        notes.append(f"rows were followed {order}")
    if notes and (earlier := int((history.panel.rows < 0).sum())):
        notes.append(f"this follows on from {earlier:,} rows that the model remembers")
    return notes
