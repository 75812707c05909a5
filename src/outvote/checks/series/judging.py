"""One column of some entities, judged in the way that suits it."""

from dataclasses import replace

import numpy as np

from outvote.checks.series.baseline import judge_levels
from outvote.checks.series.events import Event, Measured, Readings
from outvote.checks.series.memory import LEVEL, METER, QUIET, SeriesSettings
from outvote.checks.series.sensors import growth, stuck
from outvote.checks.series.series import Series

_LEAST_LASTING = 6  # rows of an event in readings that time does not otherwise predict


def judge(
    readings: Readings, how: str, settings: SeriesSettings, n_tests: int, shares: float
) -> Measured:
    """The table holds `n_tests` series, and `shares` times as many values as are here."""
    if how == LEVEL:
        return judge_levels(readings, np.ones(len(readings.panel), bool), settings, shares)
    faults, falls = stuck(readings, settings, n_tests), list[Event]()
    if how == METER:
        readings, falls = growth(readings)
    if faults:  # a stuck value is no reading, and would spoil what is learnt from the others
        readings = readings[
            ~np.isin(readings.panel.rows, np.concatenate([each.rows for each in faults]))
        ]
    own = _in_time(readings, settings, n_tests, shares)
    events = own.events
    if how == METER:  # the growth is odd, which no one reading need be
        events = [replace(each, values=None, expected=None, is_growth=True) for each in events]
    if how == QUIET:
        own = Measured.none(readings.panel)
        events = [each for each in events if len(each.rows) >= _LEAST_LASTING]
    return own._replace(events=[*falls, *faults, *events])


def _in_time(readings: Readings, settings: SeriesSettings, n_tests: int, shares: float) -> Measured:
    """An entity with too few rows for a series is judged by its level."""
    panel, own = readings.panel, Measured.none(readings.panel)
    if not len(panel):
        return own
    is_long = panel.each(panel.counts >= settings.least_series)
    if not is_long.all():
        own = judge_levels(readings, ~is_long, settings, shares)
    if is_long.any():
        series = Series(readings if is_long.all() else readings[is_long], settings, n_tests)
        own.events.extend(series.events())
        own.ratios[is_long], own.is_ordinary[is_long] = series.oddness, True
    return own
