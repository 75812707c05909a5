"""One column of some entities, judged in the way that suits it."""

from dataclasses import replace

import numpy as np

from outvote.pipeline.across.context.events import Course, Event, Verdicts
from outvote.pipeline.across.context.ledger import judge_levels
from outvote.pipeline.across.context.memory import LEVEL, METER, QUIET, Standards
from outvote.pipeline.across.context.sensors import growth, stuck
from outvote.pipeline.across.context.series import Series

_LEAST_LASTING = 6  # rows of an event in readings that time does not otherwise predict


def judge(course: Course, how: str, rules: Standards, rivals: int, shares: float) -> Verdicts:
    """The table holds `rivals` series, and `shares` times as many values as are here."""
    if how == LEVEL:
        return judge_levels(course, np.ones(len(course.panel), bool), rules, shares)
    faults = stuck(course, rules, rivals)
    if how == METER:
        rates, falls = growth(course)
        own = _in_time(rates, faults, rules, rivals, shares)
        # The growth is odd, which no one reading need be.
        grown = [replace(e, values=None, expected=None, is_growth=True) for e in own.events]
        return own._replace(events=[*falls, *faults, *grown])
    own = _in_time(course, faults, rules, rivals, shares)
    if how == QUIET:
        lasting = [each for each in own.events if len(each.rows) >= _LEAST_LASTING]
        own = Verdicts.none(course.panel)._replace(events=lasting)
    return own._replace(events=[*faults, *own.events])


def _in_time(
    course: Course, faults: list[Event], rules: Standards, rivals: int, shares: float
) -> Verdicts:
    """An entity with too few rows for a series is judged by its level. Draws the `faults`."""
    panel, own = course.panel, Verdicts.none(course.panel)
    if not len(panel):
        return own
    is_long = panel.each(panel.counts >= rules.least_series)
    if not is_long.all():
        own = judge_levels(course, ~is_long, rules, shares)
    if is_long.any():
        course = replace(course, panel=panel[is_long], values=course.values[is_long])
        series, order = Series(course, rules, rivals), np.argsort(course.panel.rows if faults else [])
        for event in faults:
            at = course.panel.rows.searchsorted(event.rows, sorter=order).clip(max=len(order) - 1)
            if len(places := order[at][course.panel.rows[order[at]] == event.rows]):
                event.trace = series.account_for(places)
        own.events.extend(series.events())
        own.ratios[is_long], own.is_ordinary[is_long] = series.oddness, True
    return own
