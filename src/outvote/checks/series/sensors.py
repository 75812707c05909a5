"""Faults of instruments: a value that sticks, and a meter that runs backwards."""

from dataclasses import replace

import numpy as np

from outvote.checks.series.events import BACKWARDS, STUCK, Event, Readings, runs
from outvote.checks.series.memory import SeriesSettings

_HABIT = 3  # runs as long, or falls to the start, that make it a habit
_LEAST_RUN = 5
_CERTAIN = 3.0  # times the limit, for what needs no statistics


def stuck(readings: Readings, settings: SeriesSettings, n_tests: int) -> list[Event]:
    """Runs of one value that neither the entity's other repeats nor its other runs explain."""
    panel, repeats = readings.panel, readings.panel.changes(readings.values) == 0
    starts, stops = runs(repeats)
    if not len(starts):
        return []
    owners, lengths = panel.owners[starts], stops - starts
    others = panel.counts[owners] - lengths - 1
    chance = (panel.sum(repeats)[owners] - lengths + 1) / (others + 2)
    limit = np.log(panel.counts[owners] * n_tests / settings.false_share) / -np.log(chance)
    order = np.lexsort((-lengths, owners))
    nth = owners.searchsorted(owners) + _HABIT - 1
    habit = np.where(
        nth < owners.searchsorted(owners, "right"), lengths[order.take(nth, mode="clip")], 0
    )
    longest = np.zeros(len(panel.counts), int)
    np.maximum.at(longest, owners, lengths)
    many = max(settings.habit, int(settings.habit_entities * len(longest)))
    if len(longest) >= 2 * many:  # what many entities do is a habit too
        habit = np.maximum(habit, np.sort(longest)[-many])
    ratios = lengths / np.maximum(np.maximum(limit, settings.longer * habit), _LEAST_RUN - 1.5)
    found = []
    for index in np.flatnonzero((ratios > 1) & (others >= settings.least_series / 2)):
        first, stop = int(starts[index]), int(stops[index])
        facts = readings.during(first - 1, stop - 1) | {
            "value": readings.values[first],
            "count": stop - first + 1,
        }
        places, shown = np.arange(first, stop), readings.around(first, stop - 1)
        usual = np.quantile(np.delete(readings.values[shown], places - shown.start), [0.05, 0.95])
        trace = readings.trace(
            shown, (np.full(shown.stop - shown.start, each) for each in usual), places
        )
        found.append(readings.event(STUCK, places, ratios[index], facts, trace))
    return found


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
