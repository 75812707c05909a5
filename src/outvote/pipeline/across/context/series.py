"""From the members' votes to events: where each begins and ends, and what to call it."""

from dataclasses import replace

import numpy as np

from outvote.default.checks.forms import Form
from outvote.pipeline.findings import Trace
from outvote.pipeline.across.context.events import Course, Event, runs
from outvote.pipeline.across.context.members import DEPARTURE, SHIFT, SPIKE, VARIABILITY, vote
from outvote.pipeline.across.context.memory import Standards
from outvote.pipeline.across.context.seasons import adjust
from outvote.table.kinds.time import Date

_MOST_EVENTS = 2000  # in one column of one batch; the strongest come first
_ONSET = 8  # rows that are flagged for a change that lasts, since the rest are the new normal
_LOUDER = 1.25  # a short stretch understates its noise by so much
_LASTING = 16  # rows at the end of a series that show a change to last


class Series:
    """Explains the highest vote, silences the votes that this accounts for, and goes on."""

    def __init__(self, course: Course, rules: Standards, rivals: int) -> None:
        self._course, self._rules, panel = course, rules, course.panel
        self._adjusted = adjust(panel, course.values, isinstance(course.sequence, Date))
        self._votes = vote(panel, self._adjusted.values, _steps(course, rivals**rules.heaviness), rules, rivals)
        self._open = np.ones((len(self._votes.members), len(panel)), bool)
        self._louder: list[tuple[int, float, float, float]] = []
        self._told = np.zeros(len(panel), bool)

    @property
    def oddness(self) -> np.ndarray:
        """Of each row's own value, as a multiple of the limit."""
        members = self._votes.members
        return np.max([each.ratios for each in members if each.width == 1], axis=0)

    def account_for(self, places: np.ndarray) -> Trace | None:
        """Rows that another check has explained start no event here."""
        self._silence(places[0], places[-1] + 1)
        shown = self._course.around(places[0], places[-1])
        earlier = self._votes.level[max(places[0] - len(places), shown.start)]
        return self._course.trace(shown, *self._band(shown, earlier), places)

    def _silence(self, first: int, stop: int, kinds: tuple[str, ...] | None = None) -> None:
        """No member that sees one of these rows starts another event."""
        own = self._course.panel.span(first)
        for is_open, member in zip(self._open, self._votes.members, strict=True):
            if kinds is None or member.kind in kinds:
                reach = max(member.width, 2) - 1
                is_open[max(first - reach, own.start) : min(stop + reach, own.stop)] = False
        self._told[first:stop] |= kinds is None

    def events(self) -> list[Event]:
        members, combined, found = self._votes.members, self._votes.combined, list[Event]()
        places = np.flatnonzero(combined > 1)
        ratios = np.array([each.ratios[places] for each in members])
        # A change in variability is what is left when nothing else explains it.
        ratios[[each.kind == VARIABILITY for each in members]] *= 0.999
        leaders = ratios.argmax(axis=0)
        is_vague = np.array([each.kind == VARIABILITY for each in members])[leaders]
        for index in np.lexsort((-combined[places], is_vague)).tolist():
            place, leader = int(places[index]), leaders[index]
            if self._open[leader, place] and len(found) < _MOST_EVENTS:
                kind, width, heights, _ = members[leader]
                explain = self._change if kind in (SHIFT, VARIABILITY) else self._departure
                found += explain(kind, width, place, float(heights[place]), float(combined[place]))
        return [each for each in found if not self._is_drowned(each)]

    def _band(self, shown: slice, level: np.ndarray | float | None = None) -> list[np.ndarray]:
        """In the user's units."""
        level = self._votes.level[shown] if level is None else level
        below, above = self._votes.band[:, shown]
        return [self._adjusted.restore(edge, shown) for edge in (level - below, level + above)]

    def _is_drowned(self, event: Event) -> bool:
        """Noise that has grown louder is one event, and not many spikes."""
        return event.kind in ("spike", "dip") and any(
            who == event.entity and start <= event.start <= end and event.ratio < factor
            for who, start, end, factor in self._louder
        )

    def _departure(self, kind: str, width: int, place: int, height: float, ratio: float) -> list:
        """The stretch that lies at least half as far out as the peak does."""
        own, values = self._course.panel.span(place), self._adjusted.values
        reach = self._rules.level // 2 if kind == DEPARTURE else self._rules.spike // 2
        near = slice(max(place - reach, own.start), min(place + reach + 1, own.stop))
        level = (self._votes.level if kind == DEPARTURE else self._votes.nearby)[near]
        excess = np.sign(height) * (values[near] - level)
        at = place - near.start
        window = slice(max(at - width // 2, 0), at + (width + 1) // 2)
        peak = window.start + int(excess[window].argmax())
        bar = excess[window].mean() / 2
        gains = np.where(self._told[near], -np.inf, np.minimum(excess - bar, bar))
        if self._told[near.start + peak]:
            return []
        first = near.start + peak - int(gains[peak::-1].cumsum().argmax())
        stop = near.start + peak + int(gains[peak:].cumsum().argmax()) + 1
        if stop - first >= _LASTING and (first == own.start) != (stop == own.stop):
            edge = first if stop == own.stop else stop
            size = np.median(excess[first - near.start : stop - near.start]) * np.sign(height)
            width = min(stop - first, self._rules.shifts[0])
            return self._change(SHIFT, width, edge, size if edge == first else -size, ratio)
        return self._excursion(first, stop, level[first - near.start : stop - near.start], ratio)

    def _excursion(self, first: int, stop: int, level: np.ndarray, ratio: float) -> list[Event]:
        course, places = self._course, np.arange(first, stop)
        self._silence(first, stop)
        values, spell = course.values[first:stop], course.number.spell
        expected = self._adjusted.restore(level, slice(first, stop))
        own = course.values[course.panel.span(first)]
        expected = expected.clip(own.min(), own.max())
        worst = int(np.abs(values - expected).argmax())
        is_high = values[worst] > expected[worst]
        value, usual = spell(values[worst], exact=True), spell(expected[worst])
        told = f"is {value} {course.on(first)}, where about {usual} was expected"
        if len(places) > 1:
            told = (
                f"is too {'high' if is_high else 'low'} in {len(places):,} rows "
                f"{course.during(first, stop - 1)}, reaching {value} where about {usual} was "
                "expected"
            )
        shown = course.around(first, stop - 1)
        middle = self._votes.level[shown].copy()
        middle[first - shown.start : stop - shown.start] = level
        trace = course.trace(shown, *self._band(shown, middle), places)
        kind = "spike" if is_high else "dip"
        event = course.event(kind, places, ratio, told, trace=trace)
        return [replace(event, values=values.copy(), expected=expected)]

    def _change(self, kind: str, width: int, place: int, height: float, ratio: float) -> list:
        """Of two levels that meet here, the one that lasts less long is the event."""
        course, own = self._course, self._course.panel.span(place)
        line = (self._adjusted.values if kind == SHIFT else self._votes.unrest)[own]
        at, average = place - own.start, np.median if kind == SHIFT else np.mean
        near = slice(max(at - width, 0), at + width)
        if not 0 < at < len(line):
            return []
        before, after = average(line[near.start : at]), average(line[at : near.stop])
        sides = np.clip((line - (before + after) / 2) / (abs(after - before) / 2 + 1e-300), -2, 2)
        sides *= np.sign(height)
        at = near.start + 1 + int(sides[near][:-1].cumsum().argmin())
        first, stop = at - _lasts(-sides[at - 1 :: -1], width), at + _lasts(sides[at:], width)
        if first > 0 and (stop == len(line) or at - first < stop - at):  # this is the way back
            at, stop, before, after = first, at, after, before
        first, stop, ends = own.start + at, own.start + stop, stop < len(line)
        self._silence(place, place + 1, (kind,))
        if self._told[first:stop].mean() > 0.5 or self._told[first]:
            return []
        if kind == SHIFT and ends and stop - first <= self._rules.level // 2:
            return self._excursion(first, stop, np.full(stop - first, before), ratio)
        places = np.arange(first, min(first + _ONSET, stop))
        self._silence(first, places[-1] + 1)
        self._silence(stop - 1, stop, (SPIKE, SHIFT, VARIABILITY) if ends else ())
        if kind == SHIFT:  # the level lags behind where a change is near an end or another
            lags = np.abs(self._votes.level[own] - np.where(sides > 0, *sorted([before, after])[:: -1 if height > 0 else 1]))
            for start, end in zip(*runs(lags > abs(after - before) / 2), strict=True):
                if end - start >= _ONSET and abs(own.start + start - first) < self._rules.level:
                    self._silence(own.start + start, own.start + end, (DEPARTURE,))
        earlier = slice(max(first - 2 * width, own.start), first)
        later = slice(first, min(first + 2 * width, stop))
        moves = (np.abs(np.diff(self._adjusted.values[each])) for each in (earlier, later))
        quiet, loud = (float(np.median(each)) if len(each) else 0.0 for each in moves)
        times = course.panel.times[[first, stop - 1]]
        self._louder.append((course.panel.entities[first], *times, _LOUDER * loud / (quiet or np.inf)))
        until = f", until {course.on(stop - 1).partition(' ')[2]}" if ends else ""
        shown = course.around(earlier.start, later.stop - 1)
        if kind == SHIFT:
            now = self._adjusted.values[later]
            new = float(np.median(course.values[later]))
            old = float(np.median(self._adjusted.restore(now - np.median(now) + before, later)))
            told = (
                f"{'rose' if new > old else 'fell'} from about {course.number.spell(old)} to "
                f"{course.number.spell(new)} {course.on(first)}{until or ' and stayed there'}"
            )
            band = self._band(shown, np.where(np.r_[shown] < first, self._votes.level[shown], before))
        else:
            old, new = (np.abs(np.diff(course.values[each])).mean() for each in (earlier, later))
            told = (
                f"became {'more erratic' if new > old else 'steadier'} {course.on(first)}{until}: "
                f"it moves by about {course.number.spell(new)} from row to row, and before by "
                f"{course.number.spell(old)}"
            )
            band = self._band(shown)
        trace = course.trace(shown, *band, np.arange(first, min(stop, shown.stop)))
        return [course.event(kind, places, ratio, told, trace=trace)]


def _steps(course: Course, crowding: float) -> np.ndarray:
    """A series that mostly rests, as rainfall does, is measured by how it moves when it does."""
    panel, moves = course.panel, np.abs(course.panel.changes(course.values))
    step = Form.candidates(np.sort(course.values), course.number.decimals)[0].step
    is_resting = (panel.mean(moves == 0) > 0.5) & (panel.sum(moves > 0) >= _LASTING)
    if not is_resting.any():
        return np.full(len(panel.counts), step / 2)
    return np.where(is_resting, crowding * panel.quantile(np.where(moves > 0, moves, np.nan), 0.5), step / 2)


def _lasts(sides: np.ndarray, patience: int) -> int:
    """How long they stay mostly positive: until their sum has fallen `patience` from its best."""
    sums = sides.clip(-1, 1).cumsum()
    fallen = np.maximum.accumulate(sums) - sums > patience / 2
    stop = int(fallen.argmax()) if fallen.any() else len(sums)
    best = int(sums[: max(stop, 1)].argmax()) + 1
    return len(sums) if not fallen.any() and len(sums) - best < _ONSET else best
