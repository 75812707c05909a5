"""A clock that slipped, which shows as a daily pattern that keeps its form but not its hour."""

from typing import NamedTuple

import numpy as np

from outvote.checks.series.calendar import HOUR, is_month_of_clock_changes
from outvote.checks.series.events import SLIPPED, Event, Readings
from outvote.checks.series.stretches import ONSET
from outvote.table.kinds.time import Date
from outvote.table.times import DAY

_SIDE = 7  # days that are compared on each side, so that both have every weekday
_CLEAR = 5  # times the days' scatter, by which the hour must move
_LEAST_SLIP = 0.75 * HOUR


class Slips(NamedTuple):
    events: list[Event]
    ahead: np.ndarray  # for each row, the seconds that its clock has gained since the first


def find_slips(readings: Readings) -> Slips:
    """From the phase of each day's first harmonic."""
    panel, found = readings.panel, Slips([], np.zeros(len(readings.panel)))
    is_able = panel.is_regular & (panel.steps <= 2 * HOUR)
    is_able &= panel.counts * panel.steps >= 2 * _SIDE * DAY
    if not (isinstance(readings.sequence, Date) and is_able.any()):
        return found
    is_first = panel.changes(panel.clock // DAY) != 0
    firsts, days = np.flatnonzero(is_first), is_first.cumsum() - 1
    counts, angles = np.bincount(days), (panel.clock % DAY * (2 * np.pi / DAY)).astype(np.float32)
    centred = readings.values - (np.bincount(days, readings.values) / counts)[days]
    waves = np.add.reduceat(centred * (np.cos(angles) + 1j * np.sin(angles)), firsts)
    owners = panel.owners[firsts]
    kept = (counts * panel.steps[owners] > 0.9 * DAY) & is_able[owners] & (waves != 0)
    firsts, waves, owners = firsts[kept], waves[kept], owners[kept]
    if len(waves) < 2 * _SIDE:
        return found
    both = np.lib.stride_tricks.sliding_window_view(waves, 2 * _SIDE)
    old, new = (each.sum(axis=1, keepdims=True) for each in np.hsplit(both, 2))
    turns, growth = np.angle(new / old)[:, 0], np.abs(new / old)[:, 0]
    scatter = np.angle(np.c_[both[:, :_SIDE] / old, both[:, _SIDE:] / new]).std(axis=1)
    clarity = np.abs(turns) / (_CLEAR * scatter + 1e-9)
    is_slip = (clarity > 1) & (np.abs(turns) > 2 * np.pi * _LEAST_SLIP / DAY)
    is_slip &= (np.abs(np.log(growth)) < np.log(1.5)) & (
        owners[: len(both)] == owners[-len(both) :]
    )
    for index in sorted(np.flatnonzero(is_slip), key=lambda each: -clarity[each]):
        if is_slip[index]:
            is_slip[max(index - _SIDE, 0) : index + _SIDE] = False
            step = panel.steps[owners[index]]
            slip = round(turns[index] / (2 * np.pi) * DAY / step) * step
            first = _onset(readings, firsts[index + _SIDE], round(slip / step), round(DAY / step))
            found.ahead[first : panel.span(first).stop] += slip
            is_summer_time = abs(abs(slip) - HOUR) < HOUR / 2
            if slip and not (is_summer_time and is_month_of_clock_changes(panel.clock[[first]])[0]):
                found.events.append(_slip(readings, first, slip, clarity[index]))
    return found


def _onset(readings: Readings, about: int, lag: int, day: int) -> int:
    """The row near this one from which on last week's values fit better with the lag."""
    own = readings.panel.span(about)
    rows = np.arange(max(about - day, own.start), min(about + day, own.stop))
    earlier = (readings.values[(rows - _SIDE * day - by).clip(own.start)] for by in (0, lag))
    plain, lagged = (np.abs(readings.values[rows] - each) for each in earlier)
    return int(rows[np.r_[0, (plain - lagged).cumsum()[:-1]].argmin()])


def _slip(readings: Readings, first: int, slip: float, ratio: float) -> Event:
    places = np.arange(first, min(first + ONSET, readings.panel.span(first).stop))
    shown = readings.around(first, places[-1])
    trace = readings.trace(shown, None, places)
    return readings.event(
        SLIPPED, places, ratio, readings.during(first, first) | {"slip": slip}, trace
    )
