"""Where an event begins and ends, given one row of it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

ONSET = 8  # rows: the beginning of a change
_FARTHEST = 2  # times half a change: no one row counts for more in placing it
_SOUGHT = 2**14  # rows on each side, in which the way back is sought


class Change(NamedTuple):
    first: int
    stop: int
    before: float
    after: float


def locate_peak(excess: np.ndarray, place: int, limit: float = np.inf) -> slice | None:
    """The rows around this one that lie mostly half as far out as their median, or past the limit.

    It ends at any -inf.
    """
    found = slice(place, place + 1)
    for _ in range(2):  # the first round knows only the one row
        if not (bar := min(np.median(excess[found]) / 2, limit)) > 0:
            return None
        gains = np.minimum(excess - bar, bar)
        before, after = (int(each.cumsum().argmax()) for each in (gains[place::-1], gains[place:]))
        found = slice(place - before, place + after + 1)
    return found


def locate_change(
    line: np.ndarray, place: int, width: int, average: Callable[..., Any]
) -> Change | None:
    """Of the two levels that meet near here, the one that lasts less long is the event."""
    start = max(place - width, 0)
    if not 0 < place < len(line):
        return None
    before, after = float(average(line[start:place])), float(average(line[place : place + width]))
    if before == after:
        return None

    def sides(values: np.ndarray) -> np.ndarray:
        return ((2 * values - before - after) / (after - before)).clip(-_FARTHEST, _FARTHEST)

    near = line[start : min(place + width, len(line)) - 1]
    at = start + 1 + int(sides(near).cumsum().argmin())
    back = _lasts(-sides(line[at - 1 :: -1][:_SOUGHT]), width) or at
    on = _lasts(sides(line[at:][:_SOUGHT]), width) or len(line) - at
    if (edge := at - back) and (back < on or at + on == len(line)):
        left, right = average(line[max(edge - width, 0) : edge]), average(line[edge:at][:width])
        if (left - right) / (after - before) > 0.5:  # it went as abruptly, so this is the way back
            return Change(edge, at, after, before)
    return Change(at, at + on, before, after)


def _lasts(sides: np.ndarray, patience: int) -> int | None:
    """For how many rows they stay mostly positive. None if they do to the end."""
    sums = sides.clip(-1, 1).cumsum()
    has_fallen = np.maximum.accumulate(sums) - sums > max(patience / 2, ONSET)
    return int(sums[: has_fallen.argmax()].argmax()) + 1 if has_fallen.any() else None
