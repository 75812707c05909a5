"""Stretches without rows: of the whole table, and of one entity while the others go on."""

from typing import NamedTuple

import numpy as np

from outvote.checks.series.calendar import HOUR, WEEK, may_change_clocks
from outvote.checks.series.events import GAP, Event, count_trace
from outvote.checks.series.panel import Panel
from outvote.checks.series.settings import HABIT, LEAST_SERIES, LONGER
from outvote.stats.testing import FALSE_SHARE, minority
from outvote.table.kinds.number import Number
from outvote.table.kinds.time import Date
from outvote.table.times import DAY

_LEAST_MISSED = 1.5  # steps: one reading is lost now and then
_CYCLES = 1.9  # days or weeks that show when the table is idle
_UNEVEN = 2.2  # median waits to each e-fold of chance: 1.44 at an even rate, and rates vary
_LEAVING = 0.2  # where a larger share of the entities ends early, they come and go
_AROUND = 8  # waits on each side
_MOST_EVENTS = 500


class _Timeline(NamedTuple):
    panel: Panel
    busy: np.ndarray  # its times, on a clock that stands still while no rows are due
    rows: Panel  # all that it stands for
    sequence: Number

    def gap(self, last: int, end: float, ratio: float, facts: dict[str, float]) -> Event:
        panel = self.panel
        start, who = float(panel.times[last]), int(panel.entities[last])
        times = self.rows.times if who < 0 else panel.times[panel.span(last)]
        step, offset = float(panel.steps[panel.owners[last]]), panel.offsets[last]
        trace = count_trace(self.sequence, times, start + step / 2, end - step / 2, step, offset)
        return Event(GAP, self.sequence.column, who, start, end, float(ratio), facts, trace=trace)


def find_gaps(panel: Panel, sequence: Number) -> list[Event]:
    stamps, firsts = np.unique(panel.times, return_index=True)
    if len(stamps) < LEAST_SERIES:
        return []
    is_past = ~np.isin(stamps, panel.times[panel.rows >= 0]) if panel.rows.min() < 0 else 0 * firsts
    whole = Panel(-is_past.astype(int), np.full(len(stamps), -1), stamps, panel.offsets[firsts])
    busy = _busy_time(whole) if isinstance(sequence, Date) else stamps
    found = _gaps(_Timeline(whole, busy, panel, sequence))
    is_even = panel.is_regular & (panel.counts >= LEAST_SERIES / 2)
    if len(panel.counts) == 1 or not is_even.any():
        return found
    # An entity has missed nothing while the whole table was silent.
    lapses = np.diff(busy, prepend=busy[0])
    lapses[stamps.searchsorted([each.end for each in found])] = np.median(lapses)
    busy, own = lapses.cumsum(), panel if is_even.all() else panel[panel.each(is_even)]
    line = _Timeline(own, busy[stamps.searchsorted(own.times)], own, sequence)
    found += _gaps(line)
    has_left = ~(panel.times[panel.starts[1:] - 1] + 2 * panel.steps >= stamps[-1])
    if has_left.sum() <= max(1, _LEAVING * len(has_left)):
        found += _stops(line, busy[-1], stamps[-1])
    return found


def _busy_time(panel: Panel) -> np.ndarray:
    """A clock that runs as fast as rows usually come, so it stands still on idle nights."""
    span, step = np.ptp(np.quantile(panel.clock, [0.01, 0.99])), panel.steps[0]
    cycle, width = WEEK if span >= _CYCLES * WEEK else DAY, HOUR if step < DAY / 2 else DAY
    if span < _CYCLES * cycle or step > DAY or width == cycle:
        return panel.times
    cycles, within = np.divmod(panel.clock / width, cycle // width)
    slots = within.astype(int)
    counts = np.bincount(slots, minlength=cycle // width)
    rates = np.minimum(counts / np.median(counts[counts > 0]), 1)
    before = np.r_[0, rates.cumsum()]
    passed = cycles * before[-1] + before[slots] + rates[slots] * (within - slots)
    return np.maximum.accumulate(passed * width - panel.offsets)


def _gaps(line: _Timeline) -> list[Event]:
    panel, is_dated = line.panel, isinstance(line.sequence, Date)
    lapses = panel.changes(line.busy)
    usual = panel.quantile(np.where(lapses > 0, lapses, np.nan), 0.5)
    missed = np.nan_to_num(lapses / panel.each(usual) - 1)
    odds = np.log(len(panel) / FALSE_SHARE)
    # Even one step is missed if it should have held many rows.
    least = np.clip(odds * len(panel) / len(line.rows), 0.5, _LEAST_MISSED)
    many = max(HABIT // 2, len(panel.counts) // 4, minority(len(panel)) // 8)
    habit = np.partition(missed, -min(many, len(missed)))[-min(many, len(missed))]
    limits = np.where(panel.is_regular, least, _UNEVEN * odds).clip(LONGER * habit)
    places = np.flatnonzero(missed > panel.each(limits))
    owners = panel.owners[places]
    # A few stray dates are wrong themselves, and a later file may begin when it likes.
    sides = np.minimum(panel.ranks[places], panel.counts[owners] - panel.ranks[places])
    is_excused = (sides < minority(len(panel)) / 2) & (4 * missed[places] > panel.counts[owners])
    is_excused |= (panel.rows[places - 1] < 0) | (panel.rows[places] < 0)
    # Where uneven rows thin out, as the oldest of a list do, a long wait is like those near it.
    around = lapses.take(places[:, None] + np.arange(-_AROUND, _AROUND + 1), mode="clip")
    is_thin = lapses[places] < _UNEVEN * odds * np.median(np.nan_to_num(around), axis=1)
    is_excused |= is_thin & ~panel.is_regular[owners]
    if is_dated:
        is_hour = np.abs(panel.waits[places] - panel.steps[owners] - HOUR) < HOUR / 4
        is_excused |= is_hour & may_change_clocks(panel.clock[places - 1])
    ratios, found = missed[places] / limits[owners] * ~is_excused, []
    for index in np.argsort(-ratios, kind="stable")[: min((~is_excused).sum(), _MOST_EVENTS)]:
        place = places[index]
        facts = {
            "from": panel.clock[place - 1],
            "to": panel.clock[place],
            "length": panel.waits[place],
        }
        found.append(line.gap(place - 1, panel.times[place], ratios[index], facts))
    return found


def _stops(line: _Timeline, now: float, end: float) -> list[Event]:
    """Entities that have been silent for far longer than ever before."""
    panel, lasts = line.panel, line.panel.starts[1:] - 1
    longest = np.fmax.reduceat(panel.changes(line.busy), panel.starts[:-1])
    ratios = (now - line.busy[lasts]) / LONGER / np.where(longest > 0, longest, np.inf)
    is_stopped = (ratios > 1) & (panel.rows[lasts] >= 0)
    return [
        line.gap(last, end, ratio, {"from": panel.clock[last]})
        for last, ratio in zip(lasts[is_stopped], ratios[is_stopped], strict=True)
    ]
