"""What the calendar and a steady trend explain of each entity's values."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from outvote.checks.series.calendar import WEEK, YEAR, date_parts, to_months_end
from outvote.checks.series.panel import Panel
from outvote.table.times import DAY

_CYCLES = 2.9  # a season must come round three times, so that two can outvote the third
_MOST_PHASES = 336
_CLOSING = 3  # days at the end of a month that each have a season of their own
_LEAST_GAIN = 0.03  # of the error on rows that are left out: less is chance
_LONGEST_LEVEL = 1025  # rows; a running median costs as many steps for each
_TREND_LAG = 6  # a slope is taken over this part of the rows, so that one shift cannot tilt it
_SPLIT = 6  # median errors, by which two ordinary rows hardly differ
_PAUSE = 16  # steps in which a level may wander as far as it moves from row to row
_SETTLED = 168  # rows that show the level on each side of a pause
_TRIED = 12  # entities on which both kinds of season are tried
_SEARCHED = 2**15  # rows in which an unknown period is sought
_LEAST_AUTOCORRELATION = 0.3  # the correlation with the last cycle that makes a period worth trying


class Adjusted(NamedTuple):
    """Values without their trend and seasons, which were `factors * values + terms`."""

    values: np.ndarray
    factors: np.ndarray
    terms: np.ndarray

    def restore(self, values: np.ndarray, rows: slice) -> np.ndarray:
        return self.factors[rows] * values + self.terms[rows]


def adjust(panel: Panel, values: np.ndarray, is_dated: bool) -> Adjusted:
    """Seasons either add to an entity's level or multiply it, whichever fits better."""
    is_positive = np.minimum.reduceat(values, panel.starts[:-1]) > 0
    some = slice(panel.starts[min(_TRIED, len(panel.counts))])
    if not is_positive.any():
        return _adjusted(panel, values, is_positive, is_dated)
    tried, own = panel[some], is_positive[:_TRIED]
    plain, logs = (
        _adjusted(tried, values[some], own & is_log, is_dated) for is_log in (False, True)
    )
    gains = _error(tried, plain.values) / _error(tried, logs.values)
    if len(tried) < len(panel):  # a few speak for all
        is_log = not own.any() or np.median(gains[own]) > 1 - _LEAST_GAIN
        return _adjusted(panel, values, is_positive & is_log, is_dated)
    return Adjusted(*np.where(panel.each(gains > 1), logs, plain))


def without_trend(panel: Panel, values: np.ndarray) -> np.ndarray:
    """What is always positive is divided by its trend, since its noise tends to grow with it."""
    is_log = panel.each(np.minimum.reduceat(values, panel.starts[:-1]) > 0)
    trend = _trend(panel, np.log(values, where=is_log, out=values.copy()))
    return np.where(is_log, values * np.exp(-trend.clip(-50, 50)), values - trend)


def _adjusted(panel: Panel, values: np.ndarray, in_logs: np.ndarray, is_dated: bool) -> Adjusted:
    is_log = panel.each(in_logs)
    total = _explained(panel, np.log(values, where=is_log, out=values.copy()), is_dated)
    factors = np.exp(((total - panel.each(panel.mean(total))) * is_log).clip(-50, 50))
    terms = total * ~is_log
    adjusted = (values - terms) / factors
    # Noise may have grown with the level during a pause, even where the seasons have not.
    for before, after in _pauses(panel):
        old, new = (np.median(values[each]) for each in (before, after))
        noise = [
            np.abs(np.diff(adjusted[each])).sum() / len(adjusted[each]) for each in (before, after)
        ]
        if 0 < old < new and 0 < noise[0] < noise[1]:
            rest = slice(after.start, panel.span(after.start).stop)
            level = np.median(adjusted[after])
            louder = min(noise[1] / noise[0], new / old)
            terms[rest] += factors[rest] * level * (1 - louder)
            factors[rest] *= louder
    return Adjusted((values - terms) / factors, factors, terms)


def _pauses(panel: Panel) -> Iterator[tuple[slice, slice]]:
    """Where this file begins long after the saved past: the rows on each side."""
    seams = np.flatnonzero((panel.rows[1:] >= 0) & (panel.rows[:-1] < 0)) + 1
    for seam in seams[panel.waits[seams] > _PAUSE * panel.steps[panel.owners[seams]]].tolist():
        own = panel.span(seam)
        yield (
            slice(max(seam - _SETTLED, own.start), seam),
            slice(seam, min(seam + _SETTLED, own.stop)),
        )


def _drifts(panel: Panel, values: np.ndarray, trend: np.ndarray) -> np.ndarray:
    """A file that comes after a pause begins at its own level, as far as a series may wander."""
    drifts = np.zeros(len(panel))
    for before, after in _pauses(panel):
        seam, earlier = after.start, values[before]
        missed = panel.waits[seam] / panel.steps[panel.owners[seam]]
        reach = np.median(np.abs(np.diff(earlier, prepend=earlier[0]))) * (missed / _PAUSE) ** 0.5
        reach += abs(trend[seam] - trend[seam - 1])  # which need not have gone on
        step = np.median(values[after]) - np.median(earlier)
        drifts[seam : panel.span(seam).stop] += np.clip(step, -reach, reach)
    return drifts


def _error(panel: Panel, values: np.ndarray) -> np.ndarray:
    return panel.mean(np.abs(values - panel.running_median(values, 33))) + 1e-300


def _explained(panel: Panel, values: np.ndarray, is_dated: bool) -> np.ndarray:
    """Trend and seasons together. An entity gets a season only if it predicts rows left out."""
    trend = _trend(panel, values)
    total = trend + _drifts(panel, values - trend, trend)
    if np.isnan(steps := panel.steps).all():
        return total
    step = float(np.nanmedian(steps))
    # A pause that is longer than all of the readings together shows no cycles.
    spans = panel.sum(np.where(panel.waits < panel.each(panel.counts * steps), panel.waits, 0))
    density = float(np.median(panel.counts / (spans + step)))
    found = []
    for period, *choices in _calendar(panel, step, spans.max()) if is_dated else ():
        width = int(np.clip(max(period, 24 * step) * density, 1, _LONGEST_LEVEL))
        phases = _best_phases(panel, values - total, choices)
        own = _season(panel, values - total, phases, width) * panel.each(spans >= _CYCLES * period)
        if own.any():
            found.append((phases, width, own))
            total = total + own
    for period in unknown_period(panel, values - total):
        phases = _phases(panel.times, period * step, round(period))
        total = total + _season(panel, values - total, phases, int(min(period, _LONGEST_LEVEL)))
    if found:  # again, now that the level is no longer blurred by the seasons, nor they by it
        total = total + _trend(panel, values - total)
        level = panel.running_median(values - total, max(width for _, width, _ in found))
        for phases, _, own in found:
            rest = values - level - total + own
            better = _by_phase(panel, rest, phases)[0]
            total = total - own + better * panel.each(panel.sum(own != 0) > 0)
    return total + _drifts(panel, values - total, trend)


def _trend(panel: Panel, values: np.ndarray) -> np.ndarray:
    lags = panel.counts // _TREND_LAG + 1
    run = panel.moved(panel.times, lags) - panel.times
    slopes = (panel.moved(values, lags) - values) / np.where(run > 0, run, np.nan)
    slopes[panel.ranks >= panel.each(panel.counts - lags)] = np.nan
    waits = np.nan_to_num(np.minimum(panel.waits, panel.each(panel.counts * panel.steps))).cumsum()
    since = waits - panel.each(waits[panel.starts[:-1]])  # no trend is drawn through years of pause
    return panel.each(np.nan_to_num(panel.quantile(slopes, 0.5))) * since


def _calendar(panel: Panel, step: float, span: float) -> Iterator[tuple[Any, ...]]:
    """Periods that the rows can show, each with one or more ways to place the rows in it.

    Coarse ones come first.
    """
    for period, least in ((DAY, step), (WEEK, DAY), (WEEK, step)):
        if 2 * step <= period <= span / _CYCLES and step <= least and (least < DAY or period > DAY):
            phases = min(round(period / least), _MOST_PHASES if period > DAY else 288)
            yield period, _phases(panel.clock, period, phases, least < DAY)
    if step >= DAY / 2 and span >= _CYCLES * YEAR / 12:
        _, month, day = date_parts(panel.clock)
        if step <= DAY:
            yield YEAR / 12, *(each.clip(max=_CLOSING) for each in to_months_end(panel.clock))
            yield YEAR / 12, day
        if span >= _CYCLES * YEAR:
            yield YEAR, 31 * month + (day if step <= DAY else day // 8 * (step < 4 * WEEK))


def _best_phases(panel: Panel, values: np.ndarray, choices: list[np.ndarray]) -> np.ndarray:
    if len(choices) == 1:
        return choices[0]
    return min(choices, key=lambda phases: _by_phase(panel, values, phases)[1].sum())


def _phases(times: np.ndarray, period: float, count: int, is_centred: bool = True) -> np.ndarray:
    """Centred on round times, so that a reading that is a little early stays in its phase."""
    return np.floor(times / period * count + 0.499 * is_centred).astype(np.int64) % count


def _season(panel: Panel, values: np.ndarray, phases: np.ndarray, width: int) -> np.ndarray:
    rest = values - panel.running_median(values, width)
    season, after = _by_phase(panel, rest, phases)
    before = np.abs(rest)
    # No outlier is to decide, but a sparse season may be far larger than most errors.
    largest = np.maximum.reduceat(np.abs(season), panel.starts[:-1])
    cap = panel.each(np.maximum(3 * panel.quantile(np.maximum(before, after), 0.95), largest))
    helps = panel.sum(after.clip(max=cap)) < (1 - _LEAST_GAIN) * panel.sum(before.clip(max=cap))
    return season * panel.each(helps)


def _by_phase(
    panel: Panel, values: np.ndarray, phases: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The median of the other rows in each one's phase, and its error."""
    lower, upper = np.nan_to_num(panel.middles(values, phases))
    errors = np.abs(values - (median := (lower + upper) / 2))
    # If its two middle values disagree, one is an outlier, and the row itself says which.
    is_split = upper - lower > _SPLIT * panel.each(panel.quantile(errors, 0.5))
    return np.where(is_split, values.clip(lower, upper), median), errors


def unknown_period(panel: Panel, values: np.ndarray) -> list[float]:
    """In steps: where the longest regular series best echoes itself, if it does."""
    longest = int(np.argmax(panel.counts * panel.is_regular))
    own = panel.span(panel.starts[longest])
    slots = ((panel.times[own] - panel.times[own.start]) / panel.steps[longest]).round()
    if not panel.is_regular[longest] or (kept := slots < _SEARCHED).sum() < 24:
        return []
    series = np.zeros(size := int(slots[kept][-1]) + 1)
    tamed = np.clip(values[own][kept], *np.quantile(values[own][kept], [0.005, 0.995]))
    series[slots[kept].astype(int)] = tamed - tamed.mean()
    autocorrelation = np.fft.irfft(np.abs(np.fft.rfft(series, 2 * size)) ** 2)[
        : int(size / _CYCLES)
    ]
    rise = autocorrelation - np.minimum.accumulate(autocorrelation)
    if (
        min(rise.max(), autocorrelation[rise.argmax()])
        <= _LEAST_AUTOCORRELATION * autocorrelation[0]
    ):
        return []
    first = int(np.argmax(rise >= 0.8 * rise.max()))
    period, cycles = float(first + autocorrelation[first : first + first // 2 + 1].argmax()), 2
    while (lag := round(cycles * period)) + 2 < len(
        autocorrelation
    ):  # later echoes give the fraction
        period, cycles = (
            (lag - 1 + int(autocorrelation[lag - 1 : lag + 2].argmax())) / cycles,
            2 * cycles,
        )
    return [period]
