"""From the members' votes to events: where each begins and ends, and what to call it."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from outvote.checks.series.events import DIP, SHIFT, SPIKE, VARIABILITY, Event, Readings, volatility
from outvote.checks.series.members import DEPARTURE, Member, vote
from outvote.checks.series.seasons import adjust
from outvote.checks.series.settings import HEAVINESS, LEVEL_ROWS, NEARBY, SHIFTS
from outvote.checks.series.stretches import ONSET, Change, locate_change, locate_peak
from outvote.stats.robust import step_of
from outvote.table.kinds.time import Date

_MOST_EVENTS = 2000  # in one column of one batch; the strongest come first
_LASTING = 16  # rows at the end of a series that show a change to last
_LOUDER = 1.25  # a short stretch understates its noise by so much


class _Noisy(NamedTuple):
    """After a change, the noise may be louder. That is one event, and not many spikes."""

    entity: int
    start: float
    end: float
    factor: float

    def drowns(self, event: Event) -> bool:
        is_inside = event.entity == self.entity and self.start <= event.start <= self.end
        kinds = (SPIKE, DIP, SHIFT) if event.start > self.start else (SPIKE, DIP)
        return is_inside and event.kind in kinds and event.ratio < self.factor


class Series:
    """Explains the highest vote, silences the votes that this accounts for, and goes on."""

    def __init__(self, readings: Readings, n_tests: int, ahead: np.ndarray) -> None:
        """Each row's clock is `ahead` by so many seconds."""
        self._readings, panel = readings, readings.panel
        on_time = replace(panel, offsets=panel.offsets - ahead) if ahead.any() else panel
        self._adjusted = adjust(on_time, readings.values, isinstance(readings.sequence, Date))
        steps = _steps(readings, self._adjusted.values, n_tests**HEAVINESS)
        typical = panel.quantile(readings.values, 0.5)
        self._votes = vote(panel, self._adjusted.values, typical, steps, n_tests)
        self._open = np.ones((len(self._votes.members), len(panel)), bool)
        self._explained, self._noisy = np.zeros(len(panel), bool), list[_Noisy]()

    @property
    def oddness(self) -> np.ndarray:
        """Of each row's own value, as a multiple of the limit."""
        return np.max([each.ratios for each in self._votes.members if each.width == 1], axis=0)

    @cached_property
    def _departs(self) -> np.ndarray:
        """For each row, the side on which it is past the limit of its level, or 0."""
        member = next(each for each in self._votes.members if each.kind == DEPARTURE)
        return np.sign(member.heights) * (member.ratios > 1)

    def events(self) -> list[Event]:
        members, combined, found = self._votes.members, self._votes.combined, list[Event]()
        places = np.flatnonzero(combined > 1)
        leaders = np.argmax([each.ratios[places] for each in members], axis=0)
        # A change in variability is what is left when nothing else explains it.
        is_vague = np.array([each.kind == VARIABILITY for each in members])[leaders]
        for index in np.lexsort((-combined[places], is_vague)):
            place, member = int(places[index]), members[leaders[index]]
            if self._open[leaders[index], place] and len(found) < _MOST_EVENTS:
                explain = self._change if member.kind in (SHIFT, VARIABILITY) else self._departure
                found += explain(member, place, float(combined[place]))
        return [each for each in found if not any(own.drowns(each) for own in self._noisy)]

    def _departure(self, member: Member, place: int, ratio: float) -> list[Event]:
        own = self._readings.panel.span(place)
        sign = np.sign(member.heights[place])
        level = self._votes.level if member.kind == DEPARTURE else self._votes.nearby
        reach = (LEVEL_ROWS if member.kind == DEPARTURE else NEARBY) // 2
        near = slice(max(place - reach, own.start), min(place + reach + 1, own.stop))
        excess = sign * (self._adjusted.values[near] - level[near])
        limit = self._votes.bands[member.kind][int(sign > 0), place]
        found = locate_peak(
            np.where(self._explained[near], -np.inf, excess), place - near.start, limit
        )
        if found is None:
            return []
        first, stop = near.start + found.start, near.start + found.stop
        if stop - first < _LASTING or (first == own.start) == (stop == own.stop):
            return [self._excursion(first, stop, level[first:stop], ratio, member.kind)]
        usual = float(np.median(level[first:stop]))
        odd = usual + sign * float(np.median(excess[found]))
        at_end = Change(first, stop, usual, odd)
        change = at_end if stop == own.stop else Change(stop, own.stop, odd, usual)
        return self._lasting(SHIFT, change, min(stop - first, LEVEL_ROWS // 4), ratio)

    def _change(self, member: Member, place: int, ratio: float) -> list[Event]:
        own, kind = self._readings.panel.span(place), member.kind
        line, average = (
            (self._adjusted.values, np.median)
            if kind == SHIFT
            else (self._votes.volatility, np.mean)
        )
        self._silence(place, place + 1, kind)
        if not (change := locate_change(line[own], place - own.start, member.width, average)):
            return []
        first, stop = own.start + change.first, own.start + change.stop
        if (kind == SHIFT and self._explained[first]) or self._explained[first:stop].mean() > 0.5:
            return []
        if kind == SHIFT and stop < own.stop and stop - first <= LEVEL_ROWS // 2:
            is_past = np.r_[
                False, self._departs[own] == np.sign(change.after - change.before), False
            ]
            ends = own.start + np.flatnonzero(~is_past) - 1  # its edges may be under half as high
            first, stop = ends[ends < first].max() + 1, ends[ends >= stop].min()
            return [self._excursion(first, stop, np.full(stop - first, change.before), ratio)]
        return self._lasting(kind, change._replace(first=first, stop=stop), 2 * member.width, ratio)

    def _excursion(
        self, first: int, stop: int, level: np.ndarray, ratio: float, by: str = DEPARTURE
    ) -> Event:
        readings, places = self._readings, np.arange(first, stop)
        self._mark_explained(first, stop)
        values, own = readings.values[places], readings.values[readings.panel.span(first)]
        expected = self._adjusted.restore(level, slice(first, stop)).clip(own.min(), own.max())
        worst = int(np.abs(values - expected).argmax())
        is_high = values[worst] > expected[worst]
        facts = readings.during(first, stop - 1) | {
            "value": values[worst],
            "expected": expected[worst],
            "count": len(places),
        }
        shown = readings.around(first, stop - 1)
        middle = (self._votes.nearby if by == SPIKE else self._votes.level)[shown].copy()
        middle[places - shown.start] = level
        trace = readings.trace(shown, self._band(shown, middle, by), places)
        kind = SPIKE if is_high else DIP
        return readings.event(kind, places, ratio, facts, trace, values, expected)

    def _lasting(self, kind: str, change: Change, width: int, ratio: float) -> list[Event]:
        """Only its first rows are flagged, unless a saved past says what is normal."""
        readings, panel, (first, stop, before, _) = self._readings, self._readings.panel, change
        own, places = panel.span(first), np.arange(first, min(first + ONSET, stop))
        self._mark_explained(first, places[-1] + 1)
        for edge in (first, stop) if stop < own.stop else (first,):
            self._silence(edge, edge + 1, SPIKE, SHIFT, VARIABILITY)
            if kind == SHIFT:  # the running level is blurred there
                reach = LEVEL_ROWS // 2
                self._silence(max(edge - reach, own.start), min(edge + reach, own.stop), DEPARTURE)
        earlier = slice(max(first - width, own.start), first)
        later = slice(first, min(first + width, stop))
        quiet, loud = (volatility(self._adjusted.values[each]) for each in (earlier, later))
        factor = _LOUDER * loud / (quiet or np.inf)
        start, end = panel.times[[first, stop - 1]]
        self._noisy.append(_Noisy(panel.entities[first], start, end, factor))
        # A series drifts while no one looks, by about the root of the time.
        wait = np.nanmax(panel.waits[max(first - ONSET, own.start) : places[-1] + 1])
        if ratio**2 * SHIFTS[0] < wait / panel.steps[panel.owners[first]]:
            return []
        facts = readings.during(first, stop - 1) | {
            "has_ended": stop < own.stop,
            "is_louder": loud > quiet,
        }
        shown = readings.around(earlier.start, later.stop - 1)
        level = self._votes.level[shown]
        if kind == SHIFT:
            level = np.where(np.r_[shown] < earlier.start, level, before)
            old = np.median(self._adjusted.restore(np.array(before), later))
            new = np.median(readings.values[later])
        else:
            old, new = (volatility(readings.values[each]) for each in (earlier, later))
        facts |= {"before": old, "after": new}
        trace = readings.trace(
            shown, self._band(shown, level), np.arange(first, min(stop, shown.stop))
        )
        if panel.rows[own.start] < 0 <= panel.rows[places[-1]]:
            places = np.arange(first, stop)
        return [readings.event(kind, places, ratio, facts, trace)]

    def _band(self, shown: slice, level: np.ndarray, by: str = DEPARTURE) -> list[np.ndarray]:
        """In the user's units."""
        below, above = self._votes.bands[by][:, shown]
        return [self._adjusted.restore(edge, shown) for edge in (level - below, level + above)]

    def _mark_explained(self, first: int, stop: int) -> None:
        self._explained[first:stop] = True
        self._silence(first, stop, SPIKE, DEPARTURE, SHIFT)

    def _silence(self, first: int, stop: int, *kinds: str) -> None:
        """No member of these kinds that sees one of the rows starts another event."""
        own = self._readings.panel.span(first)
        for is_open, member in zip(self._open, self._votes.members, strict=True):
            if member.kind in kinds:
                reach = member.width
                is_open[max(first - reach, own.start) : min(stop + reach, own.stop)] = False


def _steps(readings: Readings, adjusted: np.ndarray, crowding: float) -> np.ndarray:
    """The least that means anything. What mostly rests, like rain, is measured by its moves."""
    panel, moves = readings.panel, np.abs(readings.panel.changes(readings.values))
    step = max(step_of(np.sort(readings.values), readings.number.decimals), readings.resolution)
    steps = np.full(len(panel.counts), step / 2)
    at_rest = readings.values == panel.each(panel.quantile(readings.values, 0.5))
    is_resting = np.maximum(panel.mean(moves == 0), panel.mean(at_rest)) > 0.5
    if (is_resting := is_resting & (panel.sum(moves > 0) >= _LASTING)).any():
        unexplained = np.abs(panel.changes(adjusted))  # a job's nightly rise is its season
        usual = panel.quantile(np.where(moves > 0, unexplained, np.nan), 0.5)
        steps[is_resting] = np.fmax(crowding * usual, steps)[is_resting]
    return steps
