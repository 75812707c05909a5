"""A batch beside the earlier ones.

A change counts if it is large, beyond sampling, and far beyond how the measure has changed before.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from outvote.checks.batches import measures as of
from outvote.checks.batches.changes import LEAST_FACTOR, LEAST_SHARE
from outvote.checks.batches.forecasts import RECENT, Forecast, forecast
from outvote.checks.batches.history import Batches
from outvote.checks.batches.measures import Measure
from outvote.checks.evidence import Evidence, Scope, Trace
from outvote.checks.series.events import as_datetimes
from outvote.table.times import DAY

LEARNING = 28  # batches, after which the weekdays are known
_DEVIATIONS = 5.0  # of sampling noise
_VOLUME, _VANISHED, _SEGMENT = 1.5, 3.0, 4.0  # the least factors that count
_LARGE_SHARE, _SEGMENT_SHARE = 0.25, 0.5  # the least changes: of a label's share, and in a segment
_LEAST_MOVE = 0.25  # of the range of a number's middle eight tenths
_RISES = {of.WORDS: "words", of.SEEN: "repeated", of.ZEROS: "shift"}
_RISES |= {of.NEW: "appeared", of.NEW_KEYS: "appeared"}


class _Scale(NamedTuple):
    """On which a measure's errors are about as large at any level."""

    apply: Callable[[Any], Any]
    invert: Callable[[Any], Any]


class _Context(NamedTuple):
    rows: float  # that the measure rests on
    spread: float  # that the number usually has
    wait: float  # between batches


_SHARES = _Scale(lambda x: np.arcsin(np.sqrt(x)), lambda x: np.sin(np.clip(x, 0, np.pi / 2)) ** 2)


class Watched(NamedTuple):
    """What `watch` tells the checks of a scan."""

    changes: list[Evidence]
    odd_share: float  # of the last batch's rows; NaN while it is learning
    earlier: pl.DataFrame  # the latest rows
    is_accepted: bool  # so that nothing fails it
    notes: tuple[str, ...]


def is_judged(past: Batches) -> bool:
    """Whether it has seen a week, or many batches in less."""
    return len(past) >= LEARNING or (len(past) >= RECENT and np.ptp(past.times) >= 6 * DAY)


def find_changes(
    past: Batches, measured: dict[Measure, float], at: float, rows: int
) -> Iterator[Evidence]:
    """`rows` are those that were measured."""
    if not is_judged(past):
        return
    shared = [each for each in measured if each in past.measures]
    history = np.vstack(
        [
            past.values[:, [past.measures[each] for each in shared]],
            [measured[each] for each in shared],
        ]
    ).T
    is_known = (~np.isnan(history[:, -1 - 2 * RECENT : -1])).sum(axis=1) >= RECENT
    series = {
        each: own for each, own, known in zip(shared, history, is_known, strict=True) if known
    }
    wait = float(np.median(np.diff(past.times)))
    recent = np.nanmedian(history[is_known, -1 - 2 * RECENT : -1], axis=1)
    medians, doubted = dict(zip(series, recent.tolist(), strict=True)), {}
    for each, own in series.items():
        share = measured.get(Measure(of.SHARE, each.by, level=each.level), 1)
        spread = medians.get(Measure(of.SPREAD, each.column), 0)
        context = _Context(max(rows * share, 1), spread, wait)
        # Most are like the recent batches and the one a week before, and need no forecast.
        if any(
            _change(each, own[-1], usual, context) for usual in (medians[each], own[-1 - RECENT])
        ):
            doubted[each] = context, _scale(each, own, context)
    if not doubted:
        return
    scaled = np.array([scale.apply(series[each]) for each, (_, scale) in doubted.items()])
    found = []
    for each, own in zip(doubted, forecast(np.r_[past.times, at], scaled), strict=True):
        context, scale = doubted[each]
        usuals = [float(scale.invert(own.values[-1] - error)) for error in own.errors]
        kinds = [_change(each, measured[each], usual, context) for usual in usuals]
        if all(kinds) and min(map(abs, own.errors)) > own.limit:
            kind = _plainer(kinds[0], each, series, measured[each] / (usuals[0] or np.inf))
            found.append(_evidence(kind, each, measured[each], usuals[0], _trace(own, scale, each)))
    yield from _with_swaps([*_one_for_each_column(found)])


def _one_for_each_column(changes: list[Evidence]) -> Iterator[Evidence]:
    """A change in a single segment is told of that segment, and any other of the whole column."""
    alike = defaultdict(list)
    for each in changes:
        measure = each.measurements["measure"]
        alike[measure if measure.kind == of.SHARE else measure[:2]].append(each)
    for own in alike.values():
        counts = Counter(each.measurements["measure"].by for each in own)
        alone = [e for e in own if (by := e.measurements["measure"].by) and counts[by] == 1]
        yield (alone or own)[0]


def _with_swaps(changes: list[Evidence]) -> list[Evidence]:
    """Two numbers that each have the other's usual level have changed places."""
    levels = [e for e in changes if e.measurements["measure"][::2] == (of.LEVEL, "")]
    for first, second in combinations(levels, 2):
        one, other = first.measurements, second.measurements
        now, before = [one["after"], other["after"]], [other["before"], one["before"]]
        if np.allclose(now, before, LEAST_FACTOR - 1, 0) and {first, second} <= set(changes):
            columns = (*sorted(first.columns + second.columns),)
            swap = Evidence(Scope.BATCH, "swap", columns, variant=columns[1])
            changes = [swap, *(each for each in changes if each not in (first, second))]
    return changes


def _scale(measure: Measure, values: np.ndarray, context: _Context) -> _Scale:
    if measure.kind == of.ROWS:
        return _Scale(np.log1p, np.expm1)
    if measure.kind == of.AGE:
        return _Scale(lambda x: x, lambda x: x)
    if measure.kind != of.LEVEL:
        return _SHARES
    unit = max(context.spread, np.nanmedian(np.abs(values))) / 20 or 1
    return _Scale(lambda x: np.arcsinh(x / unit), lambda x: np.sinh(np.clip(x, -700, 700)) * unit)


def _change(measure: Measure, value: float, usual: float, context: _Context) -> str:
    """The kind of finding that it would be, or nothing if it is small or within chance."""
    kind, step = measure.kind, value - usual
    if kind == of.SPREAD or not step or np.isnan(step):
        return ""
    if kind == of.ROWS:
        is_real = 2 * abs(value**0.5 - max(usual, 0) ** 0.5) > _DEVIATIONS or not value
        return "volume" * bool(is_real and _factor(value, usual) >= _VOLUME)
    if kind == of.AGE:
        return "stale" * bool(step > 0.75 * max(context.wait, DAY / 24))
    if kind == of.LEVEL:
        if abs(step) <= _DEVIATIONS * context.spread / 2 / context.rows**0.5:
            return ""
        if measure.by:
            return "scale" * bool(min(value, usual) > 0 and _factor(value, usual) >= _SEGMENT)
        is_large = abs(step) >= _LEAST_MOVE * context.spread
        return "shift" * bool(
            is_large or (value * usual > 0 and _factor(value, usual) >= LEAST_FACTOR)
        )
    angle = abs(_SHARES.apply(value) - _SHARES.apply(usual))
    if 2 * angle * context.rows**0.5 <= _DEVIATIONS:
        return ""
    if kind == of.SHARE:
        return (
            "vanished" if usual >= _VANISHED * value else "shift" * bool(abs(step) >= _LARGE_SHARE)
        )
    if kind == of.CONSTANT:
        return "constant" * bool(value >= 0.995 and step >= LEAST_SHARE)
    least = _LARGE_SHARE if kind in (of.ZEROS, of.SEEN, of.NEW_KEYS) else LEAST_SHARE
    least = _SEGMENT_SHARE if measure.by else least
    if kind == of.BLANKS:
        return "blanks" * bool(abs(step) >= least and angle >= 0.2)
    return _RISES[kind] * bool(step >= least)


def _factor(first: float, second: float) -> float:
    low, high = sorted([abs(first), abs(second)])
    return high / low if low else np.inf


def _plainer(kind: str, measure: Measure, series: dict[Measure, np.ndarray], factor: float) -> str:
    """A number whose spread has changed by the factor of its level is in another unit."""
    spreads = series.get(Measure(of.SPREAD, measure.column))
    if kind != "shift" or measure.kind != of.LEVEL or spreads is None or not factor > 0:
        return kind
    expected = np.nanmedian(spreads[-1 - 2 * RECENT : -1]) * factor
    is_scaled = _factor(spreads[-1], expected) < LEAST_FACTOR or spreads[-1] == expected
    return "scale" if is_scaled and _factor(factor, 1) >= LEAST_FACTOR else kind


def _trace(own: Forecast, scale: _Scale, measure: Measure) -> Trace:
    unit = DAY if measure.kind == of.AGE else 0.01 if scale is _SHARES else 1
    lines = (own.values, own.expected - own.limit, own.expected + own.limit)
    values, low, high = (scale.invert(each) / unit for each in lines)
    is_last = np.arange(len(values)) == len(values) - 1
    return Trace(as_datetimes(own.times), values, low, high, is_last)


def _evidence(kind: str, measure: Measure, value: float, usual: float, trace: Trace) -> Evidence:
    facts = {"measure": measure, "after": value, "before": usual, "trace": trace}
    facts |= {"factor": value / (usual or np.inf), "value": value}
    columns = tuple(filter(None, [measure.column, measure.by]))
    variant = measure.level if kind == "vanished" or measure.by else ""
    strength = abs(value - usual) / (1 if measure.kind == of.SHARE else abs(value) + abs(usual))
    return Evidence(
        Scope.BATCH, kind, columns, strength=strength, variant=variant, measurements=facts
    )
