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
    faults, falls = stuck(course, rules, rivals), list[Event]()
    if how == METER:
        course, falls = growth(course)
    if faults:  # a stuck value is no reading, and would spoil what is learnt from the others
        course = course[~np.isin(course.panel.rows, np.concatenate([each.rows for each in faults]))]
    own = _in_time(course, rules, rivals, shares)
    events = own.events
    if how == METER:  # the growth is odd, which no one reading need be
        events = [replace(each, values=None, expected=None, is_growth=True) for each in events]
    if how == QUIET:
        own = Verdicts.none(course.panel)
        events = [each for each in events if len(each.rows) >= _LEAST_LASTING]
    return own._replace(events=[*falls, *faults, *events])


def _in_time(course: Course, rules: Standards, rivals: int, shares: float) -> Verdicts:
    """An entity with too few rows for a series is judged by its level."""
    panel, own = course.panel, Verdicts.none(course.panel)
    if not len(panel):
        return own
    is_long = panel.each(panel.counts >= rules.least_series)
    if not is_long.all():
        own = judge_levels(course, ~is_long, rules, shares)
    if is_long.any():
        series = Series(course if is_long.all() else course[is_long], rules, rivals)
        own.events.extend(series.events())
        own.ratios[is_long], own.is_ordinary[is_long] = series.oddness, True
    return own
