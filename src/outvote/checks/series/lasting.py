"""Readings that have left the level of a steady saved past, for as long as they stay away."""

from collections.abc import Iterator

import numpy as np

from outvote.checks.series.events import SHIFT, Event, Readings, runs
from outvote.checks.series.shapes import limit_for
from outvote.checks.series.stretches import locate_peak

_AVERAGED = 32  # rows
_LEAST_PAST = 8 * _AVERAGED


def find_departures(readings: Readings, untrended: np.ndarray, n_tests: int) -> Iterator[Event]:
    """A past that wanders says nothing of where the level should be, so it gives no event."""
    panel, is_past = readings.panel, readings.panel.rows < 0
    if not (is_long := panel.sum(is_past) >= _LEAST_PAST).any():
        return
    means = panel.running_mean(untrended, _AVERAGED)
    is_known = panel.moved(is_past, 2 * _AVERAGED) > 0  # which no new row reaches

    def in_past(values: np.ndarray, share: float) -> np.ndarray:
        return panel.quantile(np.where(is_known, values, np.nan), share)

    middle = panel.each(in_past(means, 0.5))
    spread = in_past(np.abs(means - middle), 0.9)
    # Means that are independent differ from each other by more than from their middle.
    is_steady = is_long & (in_past(np.abs(means - panel.moved(means, _AVERAGED)), 0.9) > spread)
    limits = panel.each(np.maximum(spread, readings.resolution / 4) * limit_for(n_tests))
    ratios = np.where(panel.each(is_steady) & ~is_past, (means - middle) / limits, 0)
    reached = 0
    for first, stop in zip(*runs(np.abs(ratios) > 1), strict=True):
        if first < reached or stop - first <= _AVERAGED:  # a spike raises just so many means
            continue
        own, peak = panel.span(first), first + int(np.abs(ratios[first:stop]).argmax())
        excess = np.sign(ratios[peak]) * (untrended[own] - middle[own])
        start = first + int(
            np.argsort(excess[first - own.start : stop - own.start])[(stop - first) // 2]
        )
        if found := locate_peak(excess, start - own.start):
            first, reached = own.start + found.start, own.start + found.stop
            yield _departure(readings, np.arange(first, reached), abs(ratios[peak]))


def _departure(readings: Readings, places: np.ndarray, ratio: float) -> Event:
    own, shown = readings.panel.span(places[0]), readings.around(places[0], places[-1])
    past = readings.values[own][readings.panel.rows[own] < 0][-_LEAST_PAST:]
    facts = readings.during(places[0], places[-1]) | {
        "has_ended": bool(places[-1] + 1 < own.stop),
        "before": np.median(past),
        "after": np.median(readings.values[places]),
    }
    band = (np.full(shown.stop - shown.start, each) for each in np.quantile(past, [0.05, 0.95]))
    return readings.event(SHIFT, places, ratio, facts, readings.trace(shown, band, places))
