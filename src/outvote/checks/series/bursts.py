"""Rows that follow each other far more closely, and for longer, than is their entity's habit."""

import numpy as np
from scipy.special import betaln

from outvote.checks.series.events import BURST, Event, count_trace, runs
from outvote.checks.series.panel import Panel
from outvote.checks.series.settings import HABIT, LEAST_SERIES
from outvote.stats.testing import FALSE_SHARE, minority
from outvote.table.kinds.number import Number

_MOST_ROWS = 0.25  # of the table
_TIED = 0.2  # of the rows share their time with their entity's last, in a list
_CLOSENESS = (16, 128, 1024)  # times faster than usual
_LEAST_BURST = 4
_STRENGTHS = (2.0, 8.0, 32.0, 128.0, 1024.0)  # in rows, of what other entities say of one's habit
_MOST_EVENTS = 500


def find_bursts(panel: Panel, span: float, sequence: Number, shares: float) -> list[Event]:
    """The table covers this `span` of time, and has `shares` times as many rows as are here."""
    usual, candidates = span / panel.counts, list[tuple[float, int, int]]()
    is_reading = panel.is_regular & (panel.counts >= LEAST_SERIES / 2)
    for closeness in _CLOSENESS:
        near = np.minimum(usual / closeness, np.where(is_reading, panel.steps / 2, np.inf))
        follows = panel.waits <= panel.each(near)
        starts, stops = runs(follows)
        if (is_long := stops - starts + 1 >= _LEAST_BURST).any():
            ratios = _ratios(panel, follows, shares)
            is_odd = is_long & (ratios > 1)
            candidates += zip(ratios[is_odd], starts[is_odd] - 1, stops[is_odd], strict=True)
    found, is_told = [], np.zeros(len(panel), bool)
    for ratio, first, stop in sorted(candidates, reverse=True)[:_MOST_EVENTS]:
        if not is_told[first:stop].any():
            is_told[first:stop] = True
            found.append(_burst(panel, first, stop, ratio, span, sequence))
    return found


def is_how_it_was_made(event: Event, panel: Panel, has_amounts: bool) -> bool:
    """Whether a burst is much of the table, or just a list's rows being entered together.

    That is how rows with one time come about, and a table's busy hours, unless money is involved.
    """
    if event.kind != BURST:
        return False
    is_alone, is_at_once = len(panel.counts) == 1, event.facts["is_at_once"]
    if is_at_once and (is_alone or not event.facts["others"] or np.mean(panel.waits == 0) > _TIED):
        return True
    return len(event.rows) > _MOST_ROWS * len(panel) or (
        (is_alone or is_at_once) and not has_amounts
    )


def _ratios(panel: Panel, follows: np.ndarray, shares: float) -> np.ndarray:
    """Each entity goes on with a chance of its own, and those have a beta distribution."""
    starts, stops = runs(follows)
    owners, lengths, went_on = panel.owners[starts], stops - starts, panel.sum(follows)
    ended, learnt = panel.counts - went_on, went_on.copy()
    learnt[owners[lengths.argmax()]] -= lengths.max()  # so that one burst cannot excuse itself
    share = (learnt.sum() + 1) / (learnt.sum() + ended.sum() + 2)

    def likelihood(strength: float) -> float:
        a, b = strength * share, strength * (1 - share)
        return float((betaln(a + learnt, b + ended) - betaln(a, b)).sum())

    strength = max(_STRENGTHS, key=likelihood)
    a = strength * share + went_on[owners] - lengths
    b = strength * (1 - share) + ended[owners] - 1
    surprise = betaln(a, b) - betaln(a + lengths, b)
    # Real batches are longer than chance makes them, and the longest ones more so again.
    total = int(ended.sum())
    rank = max(HABIT, minority(total) // 4)
    reached = np.sort(surprise)[-rank] if len(surprise) >= rank else 0
    excess = max(reached / max(np.log(total / rank), 1), 1)
    return surprise / excess**2 / np.log(total * shares / FALSE_SHARE)


def _burst(
    panel: Panel, first: int, stop: int, ratio: float, span: float, sequence: Number
) -> Event:
    start, end, times = panel.times[first], panel.times[stop - 1], panel.times[panel.span(first)]
    facts = {
        "from": panel.clock[first],
        "to": panel.clock[stop - 1],
        "others": len(times) - (stop - first),
        "is_at_once": np.mean(panel.waits[first + 1 : stop] == 0) > 0.5,
    }
    width = max(2 * (end - start), span / len(times))
    left = (start + end - width) / 2
    trace = count_trace(sequence, times, left, left + width, width, panel.offsets[first])
    who, rows = int(panel.entities[first]), panel.rows[first:stop]
    return Event(BURST, sequence.column, who, start, end, float(ratio), facts, rows, trace=trace)
