"""What is scored of a time: its date, its hour, its weekday, and its distance from another."""

from typing import Literal

import numpy as np

from outvote.features.table.columns import Category, Number
from outvote.features.table.numbers import STRAY
from outvote.features.table.times import DAY

WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_MOST_DURATIONS = 6


def known_times(times: np.ndarray) -> np.ndarray:
    return np.where(times == STRAY, np.nan, times)


def _span(times: np.ndarray) -> float:
    """The length of the middle nine tenths."""
    known = times[np.isfinite(times)]
    return float(np.ptp(np.quantile(known, [0.05, 0.95]))) if len(known) else np.inf


def time_numbers(times: dict[str, np.ndarray]) -> list[Number]:
    """Each date, and the time from the earlier column that it follows closely, if there is one."""
    numbers = [Number(name, "date") for name in times]
    names = list(times)[: _MOST_DURATIONS + 1]
    for place, name in enumerate(names[1:], 1):
        spans = {
            other: _span(known_times(times[name]) - known_times(times[other]))
            for other in names[:place]
        }
        since = min(spans, key=spans.__getitem__)
        if spans[since] < 0.7 * min(_span(times[name]), _span(times[since])):
            numbers.append(Number(name, "duration", since))
    return numbers


def time_codes(times: np.ndarray, role: str) -> np.ndarray:
    """The last code stands for no time."""
    size, count, start = (3600, 24, 0) if role == "hour" else (DAY, 7, 3)  # 1970 began on Thursday
    known = np.isfinite(times)
    return np.where(known, (np.where(known, times, 0) // size + start) % count, count).astype(int)


def time_categories(name: str, times: np.ndarray) -> list[Category]:
    """The hour and the weekday, if the rows cover enough days to tell what is usual."""
    known, labels = times[np.isfinite(times)], dict[Literal["hour", "weekday"], list[str]]()
    if (known % DAY).any() and (_span(known) >= DAY or (0 <= known.min() <= known.max() < DAY)):
        labels["hour"] = [f"{hour:02}:00" for hour in range(24)]
    if len(known) and _span(known) >= 14 * DAY:
        labels["weekday"] = WEEKDAYS
    return [
        Category(
            name,
            role,
            [*each],
            each,
            np.bincount(time_codes(known, role), minlength=len(each) + 1),
        )
        for role, each in labels.items()
    ]
