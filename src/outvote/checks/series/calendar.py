"""Places in the calendar."""

import numpy as np

from outvote.table.times import DAY

HOUR, WEEK, YEAR = 3600, 7 * DAY, 365.25 * DAY
_CLOCK_CHANGES = (2, 3, 8, 9, 10)  # months, from 0, in which clocks are put forward or back


def date_parts(clock: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Years since 1970, and the month and the day from 0."""
    days = (np.nan_to_num(clock) // DAY).astype(np.int64).astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    return months.astype(int) // 12, months.astype(int) % 12, (days - months).astype(int)


def to_months_end(clock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The days that follow in the month; and the weekdays, or a month's worth on a weekend."""
    days = (np.nan_to_num(clock) // DAY).astype(np.int64).astype("datetime64[D]")
    ends = (days.astype("datetime64[M]") + 1).astype("datetime64[D]")
    working = np.where(np.is_busday(days), np.busday_count(days, ends) - 1, 31)
    return (ends - days).astype(int) - 1, working


def weekday(clock: np.ndarray) -> np.ndarray:
    """Monday is 0."""
    return (clock // DAY + 3) % 7


def repeats_date(values: np.ndarray, clock: np.ndarray) -> np.ndarray:
    """Where the values agree with the part of the date that most of them agree with."""
    year, month, day = date_parts(clock)
    parts = [year + 1970, month + 1, day + 1, month // 3 + 1, weekday(clock), weekday(clock) + 1]
    agreed = [values == part for part in parts]
    if (clock % DAY > 0).any():
        agreed.append((values == clock // 60 % 60) & (clock % HOUR > 0).any())
        # The hour may be another zone's, with or without summer time.
        ahead = (values - clock // HOUR) % 24
        usual = np.bincount(ahead[~np.isnan(ahead)].astype(int), minlength=1).argmax()
        agreed.append(((ahead - usual + 1) % 24 <= 2) & (values >= 0) & (values <= 24))
    return max(agreed, key=np.count_nonzero)


def may_change_clocks(clock: np.ndarray) -> np.ndarray:
    """Whether it is the small hours of a Sunday in spring or autumn."""
    soon = clock + HOUR
    is_night = (weekday(soon) == 6) & (soon % DAY <= 4 * HOUR)
    return is_night & is_month_of_clock_changes(soon)


def is_day_of_clock_changes(clock: np.ndarray) -> np.ndarray:
    """The mornings of the Sundays on which Europe, North America or Australia change theirs."""
    _, month, day = date_parts(clock)
    is_first, is_second, is_last = day < 7, day // 7 == 1, day >= 24
    is_due = ((month == 2) & (is_second | is_last)) | ((month == 9) & is_last)
    is_due |= np.isin(month, (3, 9, 10)) & is_first
    return is_due & (weekday(clock) == 6) & (clock % DAY < DAY / 2)


def is_month_of_clock_changes(clock: np.ndarray) -> np.ndarray:
    return np.isin(date_parts(clock)[1], _CLOCK_CHANGES)
