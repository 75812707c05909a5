"""When rows come: stretches without any, and bursts of many."""

import numpy as np
from scipy.special import betaln

from outvote.default.checks.surprise import minority
from outvote.pipeline.across.context.calendar import HOUR, WEEK, may_change_clocks
from outvote.pipeline.across.context.events import Event, make_trace, period, runs
from outvote.pipeline.across.context.memory import Standards
from outvote.pipeline.across.context.panel import Panel
from outvote.pipeline.findings import Trace, counted
from outvote.table.kinds.number import Duration, Number
from outvote.table.kinds.time import Date
from outvote.table.times import DAY

_LEAST_MISSED = 2.5  # rows: one or two readings are lost now and then
_HABIT = 4  # so many gaps of one length are a habit
_LONGER = 4  # times a habitual gap is news
_LEAST_BURST = 4
_STRENGTHS = (2.0, 8.0, 32.0, 128.0, 1024.0)  # in rows, of what other entities say of one's bursts
_MOST_EVENTS = 500
_BARS = 60


def find_gaps(panel: Panel, sequence: Number, rules: Standards) -> list[Event]:
    """Of the whole table, and then of single entities that report at even steps."""
    stamps, firsts = np.unique(panel.times, return_index=True)
    if len(stamps) < rules.least_series:
        return []
    is_new = np.zeros(len(stamps), bool)
    is_new[stamps.searchsorted(panel.times[panel.rows >= 0])] = True
    whole = Panel(np.where(is_new, 0, -1), np.full(len(stamps), -1), stamps, panel.offsets[firsts])
    busy = _busy_time(whole, sequence)
    found = _gaps(whole, busy, sequence, rules, panel)
    if len(panel.counts) > 1 and (even := panel.is_regular & (panel.counts >= rules.least_series / 2)).any():
        own = panel if even.all() else panel[panel.each(even)]
        # An entity has missed nothing while the whole table was silent.
        lapses = np.diff(busy, prepend=busy[0])
        lapses[stamps.searchsorted([each.end for each in found])] = np.nanmedian(lapses)
        shared = lapses.cumsum()
        found += _gaps(own, shared[stamps.searchsorted(own.times)], sequence, rules, own)
        if 2 * (ends := own.times[own.starts[1:] - 1] + own.steps * 1.5 > stamps[-1]).sum() > len(ends):
            found += _silent(own, shared, whole, sequence, rules)
    return found


def _busy_time(panel: Panel, sequence: Number) -> np.ndarray:
    """A clock that runs as fast as rows usually come, so it stands still on idle nights."""
    clock, step = panel.clock, float(panel.steps[0])
    span = np.ptp(np.quantile(clock, [0.01, 0.99]))
    cycle = WEEK if span >= 1.9 * WEEK else DAY
    width = HOUR if step < DAY / 2 else DAY
    if not isinstance(sequence, Date) or span < 1.9 * cycle or step > DAY or width == cycle:
        return panel.times
    size = cycle // width
    slots = (clock // width).astype(np.int64)
    counts = np.bincount(slots % size, minlength=size).astype(float)
    rates = np.minimum(counts / np.median(counts[counts > 0]), 1)
    before = np.r_[0, rates.cumsum()]
    hours = slots // size * before[-1] + before[slots % size] + rates[slots % size] * (clock / width - slots)
    if step > width:  # rows at a few fixed hours: each of those stands for a whole step
        width = max(width, cycle / before[-1]) if panel.is_regular[0] else width
    return np.maximum.accumulate(hours * width - panel.offsets)


def _gaps(panel: Panel, busy: np.ndarray, sequence: Number, rules: Standards, of: Panel) -> list:
    lapses = panel.changes(busy)
    usual = panel.quantile(np.where(lapses > 0, lapses, np.nan), 0.5)
    missed = np.nan_to_num(lapses / panel.each(usual) - 1)
    places = np.flatnonzero(missed > _LEAST_MISSED)
    if isinstance(sequence, Date):
        is_hour = np.abs(panel.waits[places] - panel.steps[panel.owners[places]] - HOUR) < HOUR / 4
        places = places[~(is_hour & may_change_clocks(panel.clock[places - 1]))]
    if not len(places):
        return []
    # Rows that come at random leave waits with an exponential tail.
    by_chance = np.where(panel.is_regular, 0, np.log(len(panel) / rules.false_share) / np.log(2))
    habit = max(_HABIT, len(panel.counts) // 4, minority(len(panel)) // 8)
    limits = np.maximum(_LONGER * np.sort(missed)[-habit:][0], 1.5 * by_chance).clip(_LEAST_MISSED)
    ratios = missed[places] / limits[panel.owners[places]]
    # A few stray dates are wrong themselves, and a later file may begin when it likes.
    sides = np.minimum(panel.ranks[places], panel.counts[panel.owners[places]] - panel.ranks[places])
    is_stray = (sides < minority(len(panel)) / 2) & (missed[places] > panel.counts[panel.owners[places]] / 4)
    kept = (ratios > 1) & ~is_stray & (panel.rows[places - 1] >= 0) & (panel.rows[places] >= 0)
    found = []
    for index in np.flatnonzero(kept)[np.argsort(-ratios[kept])[:_MOST_EVENTS]]:
        place = places[index]
        first, last = (sequence.spell(time, exact=True) for time in panel.clock[place - 1 : place + 1])
        told = f"no rows between {first} and {last}"
        if isinstance(sequence, Date):
            told += f", which is {Duration('').spell(panel.waits[place])}"
        found.append(_gap(panel, place - 1, panel.times[place], ratios[index], told, sequence, of))
    return found


def _silent(panel: Panel, shared: np.ndarray, whole: Panel, sequence: Number, rules: Standards) -> list:
    """Entities that stop while most go on."""
    lasts = panel.starts[1:] - 1
    busy = shared[whole.times.searchsorted(panel.times)]
    lapses = panel.changes(busy)
    longest = np.fmax.reduceat(lapses, panel.starts[:-1]).clip(min=1e-9)
    ratios = (shared[-1] - busy[lasts]) / (_LONGER * longest)
    is_recent = panel.times[lasts] + 2 * panel.steps >= whole.times[whole.rows >= 0].min()
    stopped = np.flatnonzero((ratios > 1) & is_recent & (panel.rows[lasts] >= 0))
    if len(stopped) > max(_HABIT, len(lasts) // 20):  # entities come and go here
        return []
    return [
        _gap(
            panel, lasts[each], whole.times[-1], ratios[each],
            f"no rows after {sequence.spell(panel.clock[lasts[each]], exact=True)}, while others go on",
            sequence, panel,
        )
        for each in stopped
    ]


def _gap(panel: Panel, last: int, end: float, ratio: float, told: str, sequence: Number, of: Panel) -> Event:
    start, who = float(panel.times[last]), int(panel.entities[last])
    times = of.times if who < 0 else of.times[of.span(last)]
    step = float(panel.steps[panel.owners[last]])
    trace = _counts(times, start + step / 2, end - step / 2, step, panel.offsets[last], sequence)
    return Event("gap", sequence.column, who, start, float(end), float(ratio), told, trace=trace)


def _counts(times: np.ndarray, start: float, end: float, step: float, offset: float, sequence: Number) -> Trace:
    """The number of rows in each of some equal stretches around this one."""
    width = step * max(round((end - start) / step / (_BARS // 6)), 1)
    edges = start + width * np.arange(-_BARS // 2, _BARS // 2 + _BARS // 6)
    edges = edges[(edges >= times.min() - width) & (edges <= max(times.max() + width, end))]
    counts = np.histogram(times, edges)[0].astype(float)
    marks = (edges[:-1] >= start) & (edges[:-1] + width / 2 <= max(end, start + width))
    usual = counts[~marks] if not marks.all() else counts
    low, high = (np.full(len(counts), each) for each in np.quantile(usual, [0.05, 0.95]))
    return make_trace(sequence, edges[:-1] + width / 2 + offset, counts, low, high, marks, label="rows")


def find_bursts(panel: Panel, span: float, sequence: Number, rules: Standards, rivals: float) -> list[Event]:
    """Rows that follow each other far more closely, and for longer, than is the entity's habit."""
    usual, found, is_told = span / panel.counts, [], np.zeros(len(panel), bool)
    is_reading = panel.is_regular & (panel.counts >= rules.least_series / 2)
    candidates = []
    for closeness in rules.closeness:
        near = np.where(is_reading, np.fmin(usual / closeness, panel.steps / 2), usual / closeness)
        follows = panel.waits <= panel.each(near)
        starts, stops = runs(follows)
        if (stops - starts + 1 >= _LEAST_BURST).any():
            ratios = _burst_ratios(panel, follows, starts, stops, rules, rivals)
            odd = (ratios > 1) & (stops - starts + 1 >= _LEAST_BURST)
            candidates += zip(ratios[odd], starts[odd] - 1, stops[odd], strict=True)
    for ratio, first, stop in sorted(candidates, reverse=True)[:_MOST_EVENTS]:
        start, end, own = panel.times[first], panel.times[stop - 1], panel.span(first)
        if is_told[first:stop].any():
            continue
        is_told[first:stop] = True
        others = own.stop - own.start - (stop - first)
        during = period(sequence, panel.clock[first], panel.clock[stop - 1])
        told = f"a burst of {counted(int(stop - first), 'row')} {during}, and {others:,} at all other times"
        width = max(end - start, usual[panel.owners[first]] / 4) * 1.01
        trace = _counts(panel.times[own], start - width / 200, end, width, panel.offsets[first], sequence)
        who, rows = int(panel.entities[first]), panel.rows[first:stop]
        found.append(Event("burst", sequence.column, who, start, end, float(ratio), told, rows, trace=trace))
    return found


def _burst_ratios(
    panel: Panel, follows: np.ndarray, starts: np.ndarray, stops: np.ndarray, rules: Standards, rivals: float
) -> np.ndarray:
    """Each entity goes on with its own chance, which has a beta distribution over the entities."""
    owners, lengths, went_on = panel.owners[starts], stops - starts, panel.sum(follows)
    ended = panel.counts - went_on
    share = (went_on.sum() - lengths.max() + 1) / (len(panel) + 2)

    def likelihood(strength: float) -> float:
        a, b = strength * share, strength * (1 - share)
        rest = went_on.copy()
        rest[owners[lengths.argmax()]] -= lengths.max()
        return float((betaln(a + rest, b + ended) - betaln(a, b)).sum())

    strength = max(_STRENGTHS, key=likelihood)
    a = strength * share + went_on[owners] - lengths
    b = strength * (1 - share) + ended[owners] - 1
    surprise = betaln(a, b) - betaln(a + lengths, b)
    # Real batches are longer than chance makes them, so the table's own bursts set the scale.
    total, rank = ended.sum(), max(_HABIT, minority(int(ended.sum())) // 4)
    reached = np.sort(surprise)[-rank] if len(surprise) >= rank else 0
    scale = max(reached / np.log(max(total / rank, np.e)), 1)
    return surprise / scale**2 / np.log(total * rivals / rules.false_share)
