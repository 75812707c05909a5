"""One column of some entities, judged in the way that suits it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from outvote.checks.evidence import NO_ROWS
from outvote.checks.series.baseline import judge_levels
from outvote.checks.series.clocks import find_slips
from outvote.checks.series.events import INTERPOLATED, STUCK, Event, Measured, Readings
from outvote.checks.series.lasting import find_departures
from outvote.checks.series.memory import LEVEL, METER, QUIET
from outvote.checks.series.seasons import without_trend
from outvote.checks.series.sensors import growth, interpolated, stuck
from outvote.checks.series.series import Series
from outvote.checks.series.settings import LEAST_SERIES
from outvote.checks.series.shapes import unprecedented, with_shapes
from outvote.checks.series.windows import judge_alone

_LEAST_LASTING = 6  # rows of an event in readings that time does not otherwise predict


class Extent(NamedTuple):
    """Of the whole table, which shares one allowance of false alarms and one of time."""

    n_tests: int  # its series
    shares: float  # its values, as a multiple of those that are judged here
    pool: int  # the windows that each is compared with


def judge(readings: Readings, how: str, extent: Extent) -> Measured:
    if how == LEVEL:
        return judge_levels(readings, np.ones(len(readings.panel), bool), extent.shares)
    faults, falls = [*stuck(readings, extent.n_tests)], list[Event]()
    if how == METER:
        readings, falls = growth(readings)
    else:
        faults += interpolated(readings, extent.n_tests)
    own, panel = _in_time(_without(readings, faults), extent), readings.panel
    if not len(panel):
        return own._replace(events=[*falls, *faults])
    untrended = without_trend(panel, readings.values)
    stretches = judge_alone(panel, untrended, extent.pool)
    events = unprecedented(own.events, readings, stretches)
    told = np.concatenate([NO_ROWS, *(each.rows for each in [*faults, *events])])
    departures = find_departures(readings, untrended, extent.n_tests)
    events += [each for each in departures if np.isin(each.rows, told).mean() < 0.9]
    events = with_shapes([readings], stretches, [*faults, *events], extent.n_tests)
    events = [each for each in events if each.kind not in (STUCK, INTERPOLATED)]
    if how == METER:  # the growth is odd, which no one reading need be
        events = [replace(each, values=None, expected=None, is_growth=True) for each in events]
    if how == QUIET:
        own, events = Measured.none(panel), [e for e in events if len(e.rows) >= _LEAST_LASTING]
    return own._replace(events=[*falls, *faults, *events]).scoring(panel, stretches.scores)


def _without(readings: Readings, faults: list[Event]) -> Readings:
    """A stuck or filled value is no reading, and would spoil what is learnt from the others."""
    if not faults:
        return readings
    return readings[~np.isin(readings.panel.rows, np.concatenate([each.rows for each in faults]))]


def _in_time(readings: Readings, extent: Extent) -> Measured:
    """An entity with too few rows for a series is judged by its level."""
    panel, own = readings.panel, Measured.none(readings.panel)
    if not len(panel):
        return own
    is_long = panel.each(panel.counts >= LEAST_SERIES)
    if not is_long.all():
        own = judge_levels(readings, ~is_long, extent.shares)
    if is_long.any():
        long = readings if is_long.all() else readings[is_long]
        slips = find_slips(long)
        series = Series(long, extent.n_tests, slips.ahead)
        own.events.extend([*slips.events, *series.events()])
        own.ratios[is_long], own.is_ordinary[is_long] = series.oddness, True
    return own
