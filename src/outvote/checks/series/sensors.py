"""Faults of instruments: a value that sticks or is filled in, and a meter that runs backwards."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from outvote.checks.series.events import BACKWARDS, INTERPOLATED, STUCK, Event, Readings, runs
from outvote.checks.series.panel import Panel
from outvote.checks.series.settings import HABIT, HABIT_ENTITIES, LEAST_SERIES, LONGER
from outvote.stats.testing import FALSE_SHARE

_HABIT = 3  # runs as long, or falls to the start, that make it a habit
_LEAST_RUN = 5
_CERTAIN = 3.0  # times the limit, for what needs no statistics


def stuck(readings: Readings, n_tests: int) -> Iterator[Event]:
    """Runs of one value that neither the entity's other repeats nor its other runs explain."""
    repeats = readings.panel.changes(readings.values) == 0
    for first, stop, ratio in _long_runs(readings.panel, repeats, n_tests):
        facts = {"value": readings.values[first], "count": stop - first + 1}
        yield _run(
            readings, STUCK, first, stop, ratio, facts | readings.during(first - 1, stop - 1)
        )


def interpolated(readings: Readings, n_tests: int) -> Iterator[Event]:
    """Runs along a sloping line, as exactly as the values are written."""
    panel, values = readings.panel, readings.values
    rounding = 1.01 * readings.resolution
    is_straight = np.abs(panel.changes(panel.changes(values))) <= rounding
    for third, stop, ratio in _long_runs(panel, is_straight, n_tests):
        first, last = third - 2, stop - 1  # the readings at its ends, which were real
        own = values[first:stop]
        is_line = np.abs(own - np.linspace(own[0], own[-1], len(own))).max() <= 2 * rounding
        if is_line and len(np.unique(own)) > 2:
            facts = {"before": own[0], "after": own[-1], "count": len(own)}
            facts |= readings.during(first, last)
            yield _run(readings, INTERPOLATED, first + 1, last, ratio, facts)


def _long_runs(panel: Panel, holds: np.ndarray, n_tests: int) -> Iterator[tuple[int, int, float]]:
    """The start and the stop of each, and its length as a multiple of the limit."""
    starts, stops = runs(holds)
    if not len(starts):
        return
    owners, lengths = panel.owners[starts], stops - starts
    others = panel.counts[owners] - lengths - 1
    chance = (panel.sum(holds)[owners] - lengths + 1) / (others + 2)
    limit = np.log(panel.counts[owners] * n_tests / FALSE_SHARE) / -np.log(chance)
    order = np.lexsort((-lengths, owners))
    nth = owners.searchsorted(owners) + _HABIT - 1
    habit = np.where(
        nth < owners.searchsorted(owners, "right"), lengths[order.take(nth, mode="clip")], 0
    )
    longest = np.zeros(len(panel.counts), int)
    np.maximum.at(longest, owners, lengths)
    many = max(HABIT, int(HABIT_ENTITIES * len(longest)))
    if len(longest) >= 2 * many:  # what many entities do is a habit too
        habit = np.maximum(habit, np.sort(longest)[-many])
    ratios = lengths / np.maximum(np.maximum(limit, LONGER * habit), _LEAST_RUN - 1.5)
    # What holds for most rows is how the entity is, unless a saved past shows it otherwise.
    is_new = (panel.rows[panel.starts[owners]] < 0) & (panel.rows[stops - 1] >= 0)
    is_exception = (chance < 0.5) & (is_new | (lengths < others)) & (others >= LEAST_SERIES / 2)
    for index in np.flatnonzero((ratios > 1) & is_exception):
        yield int(starts[index]), int(stops[index]), ratios[index]


def _run(
    readings: Readings, kind: str, first: int, stop: int, ratio: float, facts: dict[str, Any]
) -> Event:
    places, shown = np.arange(first, stop), readings.around(first, stop - 1)
    return readings.event(kind, places, ratio, facts, readings.trace(shown, None, places))


def growth(readings: Readings) -> tuple[Readings, list[Event]]:
    """A meter's growth in each usual step, without the rows at which it runs backwards."""
    panel, values, found = readings.panel, readings.values, []
    changes = panel.changes(values)
    changes[np.abs(changes) < readings.resolution / 2] = 0
    rates = changes / np.where(panel.waits > 0, panel.waits / panel.each(panel.steps), np.nan)
    is_reset = (changes < 0) & (values < -changes / 4)
    is_habit = is_reset & panel.each(panel.sum(is_reset) >= _HABIT)
    # Across a gap, the growth is an average that no single step need resemble.
    is_gap = panel.each(panel.is_regular) & (panel.waits > 1.5 * panel.each(panel.steps))
    rates[(changes < 0) | is_gap] = np.nan
    for first, stop in zip(*runs((changes < 0) & ~is_habit), strict=True):
        own = panel.span(first)
        places, expected = np.arange(first, stop), None
        before, last = values[first - 1], values[stop - 1]
        for culprit in (first, first - 1) if stop == first + 1 else ():  # one misread value?
            if own.start < culprit < own.stop - 1 and values[culprit + 1] >= values[culprit - 1]:
                places, rates[culprit : culprit + 2] = np.array([culprit]), np.nan
                expected = np.array([values[culprit - 1] + values[culprit + 1]]) / 2
                break
        facts = readings.during(first, stop - 1) | {"before": before, "after": last}
        shown = readings.around(first, stop - 1)
        trace = readings.trace(shown, _ahead(values, shown, first - 1, places), places)
        event = readings.event(BACKWARDS, places, _CERTAIN, facts, trace, values[places], expected)
        found.append(event)
    return replace(readings, values=rates, is_growth=True)[~np.isnan(rates)], found


def _ahead(values: np.ndarray, shown: slice, last: int, odd: np.ndarray) -> list[np.ndarray]:
    """A band from no growth to twice the usual, for the odd rows, and around the rest."""
    own = values[shown].copy()
    usual = np.median(np.abs(np.diff(own)))
    inside = odd - shown.start
    own[inside] = values[max(min(last, odd[0] - 1), shown.start)] + usual
    return [own - usual, own + usual]
