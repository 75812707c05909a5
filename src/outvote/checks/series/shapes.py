"""Odd stretches as events, each told beside the most similar ordinary stretch."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from outvote.checks.series.calendar import HOUR, is_day_of_clock_changes
from outvote.checks.series.events import (
    DIP,
    SHAPE,
    SPIKE,
    Event,
    Readings,
    in_users_units,
    runs,
    volatility,
)
from outvote.checks.series.panel import Panel
from outvote.checks.series.windows import Stretches, standardised
from outvote.table.kinds.time import Date

LIMIT = 5.0  # of the agreed score: about one in twenty simulated series without a fault passes it
_MILD, _HABIT = 2, 3  # a score that ordinary stretches reach; and so many such events are a habit
_SEARCHED = 2**15  # rows on each side, in which a similar stretch is sought
_MARGIN = 128  # rows: windows show an event from so far away
_MOST_EVENTS = 20  # in one column of one batch
_PART = 0.2  # of the difference from the similar stretch, for a sensor to be named


def limit_for(n_tests: int) -> float:
    """For each of so many series, whose scores have exponential tails."""
    return float(LIMIT + np.log(n_tests))


def with_shapes(
    sensors: Sequence[Readings], stretches: Stretches, told: Sequence[Event], n_tests: int
) -> list[Event]:
    """The events `told`, and the odd stretches that they do not account for.

    Such a stretch takes the place of the spikes and dips within it. The sensors share one panel.
    """
    panel, agreed, limit = sensors[0].panel, stretches.agreed, limit_for(n_tests)
    starts, stops = runs((agreed > limit) & panel.each(panel.is_regular) & (panel.rows >= 0))
    if not len(starts):
        return list(told)
    peaks = [
        first + int(agreed[first:stop].argmax()) for first, stop in zip(starts, stops, strict=True)
    ]
    is_brief = _is_in(panel, [each for each in told if each.kind in (SPIKE, DIP)])
    is_told = _is_in(panel, [each for each in told if each.kind not in (SPIKE, DIP)])
    shapes = list[Event]()
    for peak in sorted(peaks, key=lambda each: -agreed[each])[:_MOST_EVENTS]:
        own = panel.span(peak)
        low = np.flatnonzero(np.r_[True, agreed[own] < min(agreed[peak] / 2, limit), True])
        after = low.searchsorted(peak - own.start, "right")
        odd = slice(own.start + low[after - 1], own.start + low[after] - 1)
        near = slice(max(odd.start - _MARGIN, own.start), min(odd.stop + _MARGIN, own.stop))
        if not (is_told[near].any() or is_brief[odd].mean() > 0.25 or _is_broken(sensors[0], odd)):
            is_told[odd] = True
            shapes += _shape(sensors, odd, is_brief, is_told, agreed[peak] / limit)
    inside = np.concatenate([panel.rows[:0], *(each.rows for each in shapes)])
    return [
        *(e for e in told if not (shapes and np.isin(e.rows, inside).all() and len(e.rows))),
        *shapes,
    ]


def unprecedented(events: Sequence[Event], readings: Readings, stretches: Stretches) -> list[Event]:
    """Without the events in stretches which the series has at other times too.

    A peak that did not come leaves just such a stretch, and only the calendar shows it.
    """
    if not events:
        return []
    panel, scores = readings.panel, []
    order, medians = np.argsort(panel.rows), panel.quantile(readings.values, 0.5)
    for event in events:
        places = order[panel.rows.searchsorted(event.rows, sorter=order)]
        median, is_absence = medians[panel.owners[places[0]]], False
        if event.values is not None and event.expected is not None:
            is_absence = (
                4 * np.abs(event.values - median).sum() < np.abs(event.expected - median).sum()
            )
        scores.append(np.inf if is_absence else stretches.highest[places].max())
    habits = Counter(e.entity for e, score in zip(events, scores, strict=True) if score < _MILD)
    bars = (_MILD if habits[each.entity] >= _HABIT else 1 for each in events)
    return [e for e, score, bar in zip(events, scores, bars, strict=True) if not score < bar]


def with_similar(events: Sequence[Event], readings: Readings, count: int) -> list[Event]:
    """The first `count` events' traces gain the ordinary stretch that is most like them."""
    panel, found = readings.panel, list(events)
    is_odd = _is_in(panel, events)
    for index, event in enumerate(events[:count]):
        if event.trace and event.trace.similar is None and not event.is_growth:
            drawn = _drawn(event, readings)
            shown = slice(drawn[0], drawn[-1] + 1)
            if (start := most_similar(panel, readings.values[:, None], shown, is_odd)) is not None:
                found[index] = _beside(event, readings, shown.start, start)
    return found


def most_similar(panel: Panel, lines: np.ndarray, window: slice, is_odd: np.ndarray) -> int | None:
    """The first row of the entity's nearest window that is apart from this, and has no odd row."""
    own, width = panel.span(window.start), window.stop - window.start
    first, stop = max(window.start - _SEARCHED, own.start), min(window.stop + _SEARCHED, own.stop)
    centre = np.median(lines[window], axis=0)
    series, query, size = lines[first:stop] - centre, lines[window] - centre, stop - first
    length = next_fast_len(size, True)
    spectrum = rfft(series, length, axis=0) * rfft(query, length, axis=0).conj()
    products = irfft(spectrum.sum(axis=1), length)[: size - width + 1]

    def in_windows(values: np.ndarray) -> np.ndarray:
        sums = np.r_[0, values.cumsum()]
        return sums[width:] - sums[:-width]

    is_barred = is_odd[first:stop].copy()
    is_barred[window.start - first : window.stop - first] = True
    distances = in_windows(np.square(series).sum(axis=1)) - 2 * products
    distances[in_windows(is_barred) > 0] = np.inf
    return first + int(distances.argmin()) if np.isfinite(distances).any() else None


def _is_broken(readings: Readings, rows: slice) -> bool:
    """Whether the rows' pattern may jump because of a gap, or because of summer time."""
    panel = readings.panel
    own = panel.span(rows.start)
    around = slice(
        max(rows.start - _MARGIN // 4, own.start), min(rows.stop + _MARGIN // 4, own.stop)
    )
    if (panel.waits[around] > 1.5 * np.nanquantile(panel.waits[own], 0.99)).any():
        return True
    is_hourly = (
        isinstance(readings.sequence, Date) and panel.steps[panel.owners[rows.start]] <= HOUR
    )
    return bool(is_hourly and is_day_of_clock_changes(panel.clock[around]).any())


def _shape(
    sensors: Sequence[Readings], odd: slice, is_brief: np.ndarray, is_told: np.ndarray, ratio: float
) -> Iterator[Event]:
    """None if spikes and dips, or any two rows, are most of what sets it apart."""
    panel, width = sensors[0].panel, odd.stop - odd.start
    lines = np.column_stack([standardised(panel, each.values) for each in sensors])
    if (start := most_similar(panel, lines, odd, is_brief | is_told)) is None:
        return
    squares = (lines[odd] - lines[start : start + width]) ** 2
    noise = np.square(np.diff(lines[start : start + width], axis=0)).sum() / width
    by_row, by_sensor = (squares.sum(axis=1) - 2 * noise).clip(0), squares.sum(axis=0)
    if 2 * max(by_row[is_brief[odd]].sum(), np.sort(by_row)[-2:].sum()) >= by_row.sum():
        return
    blamed, *others = np.argsort(-by_sensor, kind="stable").tolist()
    readings = sensors[blamed]
    values, usual = readings.values[odd], readings.values[start : start + width]
    facts = readings.during(odd.start, odd.stop - 1) | {
        "count": width,
        "similar_from": readings.spell(start),
        "levels": (values.mean(), usual.mean()),
        "moves": (volatility(values), volatility(usual)),
        "is_level": 2 * (values - usual).mean() ** 2 > np.square(values - usual).mean(),
        "with": [
            sensors[i].number.column for i in others if by_sensor[i] > _PART * by_sensor.sum()
        ],
    }
    shown, places = readings.around(odd.start, odd.stop - 1), np.arange(odd.start, odd.stop)
    drawing = readings.trace(shown, None, places)
    yield _beside(readings.event(SHAPE, places, ratio, facts, drawing), readings, odd.start, start)


def _drawn(event: Event, readings: Readings) -> np.ndarray:
    """The rows of its trace's points."""
    assert event.trace
    panel = readings.panel
    own = panel.span(int(panel.entities.searchsorted(event.entity)))
    times = in_users_units(readings.sequence, np.maximum.accumulate(panel.clock[own]))
    return own.start + times.searchsorted(event.trace.times).clip(max=len(times) - 1)


def _beside(event: Event, readings: Readings, row: int, like: int) -> Event:
    """With the stretch in its trace that has the row `like` where the event's has `row`."""
    if event.trace is None:
        return event
    own, others = readings.panel.span(row), _drawn(event, readings) + like - row
    is_there = (own.start <= others) & (others < own.stop)
    similar = np.where(is_there, readings.values.take(others, mode="clip"), np.nan)
    trace = event.trace._replace(similar=similar, similar_from=readings.spell(like))
    return replace(event, trace=trace)


def _is_in(panel: Panel, events: Sequence[Event]) -> np.ndarray:
    """For each row, whether an event flags it, or ends there."""
    found = np.isin(panel.rows, np.concatenate([panel.rows[:0], *(each.rows for each in events)]))
    for event in (each for each in events if each.facts.get("has_ended")):
        found |= (panel.entities == event.entity) & (panel.clock == event.facts["to"])
    return found
