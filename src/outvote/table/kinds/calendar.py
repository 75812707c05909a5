"""Numbers that only count the calendar or the batch, and so move on by nature."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from outvote.table.column import Column, CountValues, Feature, Reader, Role
from outvote.table.kinds.category import Category, CategoryColumn
from outvote.table.kinds.time import holds_times

_ANY = 0, np.inf
# A name's last word, with the range that it has to keep to.
_UNITS = {
    "year|yr|fy|jahr|ann[eé]e|a[ñn]o": (1990, 2100),
    "quarter|qtr|quartal": (1, 4),
    "month|mon|monat|mois|mes": (1, 12),
    "week|wk|kw|woche|semaine|semana": (0, 53),
    "day|doy|tag|jour|d[ií]a": (1, 366),
    "hour|stunde|heure|hora": (0, 24),  # as a number, 23 would be far from 0
    "period|batch|run|load|snapshot": _ANY,
}
_RATE = re.compile(r"(^|_)(per|by|a|each|birth|born|model|built|cpu|max|avg|peak)_")
_PARTS = "year", "quarter", "month", "week", "day", "ordinal_day"
_MOST_YEARS = 3  # more are those of something else, such as births


@dataclass(frozen=True, eq=False)
class Period(Category):
    @property
    def has_seasons(self) -> bool:
        """One March is like another, but the 14th of one month is not like that of the next."""
        is_hour = "0" in self.levels and len(self.levels) <= 24
        return is_hour or len(self.levels) <= 12


@dataclass(frozen=True, eq=False)
class CalendarColumn(CategoryColumn):
    @property
    def role(self) -> Role:
        return "time"

    @classmethod
    def recognise(cls, name: str, sample: Reader, why: str = "") -> Column | None:  # type: ignore[override]
        if not (sample.columns[name].dtype.is_numeric() or sample.columns[name].dtype == pl.String):
            return None
        values = sample.numbers(name, "")
        if np.isfinite(values).mean() < 0.99 or (values[np.isfinite(values)] % 1).any():
            return None
        counts = _is_named(name, values) or _is_part_of_a_date(name, values, sample)
        return cls(name, "counts the calendar, so new values are expected") if counts else None

    @classmethod
    def features(
        cls, columns: Sequence[Self], sample: Reader, count_values: CountValues
    ) -> Sequence[Feature]:
        names = [each.name for each in columns]
        counted = zip(names, count_values(names), strict=True)
        return [Period.count(name, own, running=True) for name, own in counted]


def _is_named(name: str, values: np.ndarray) -> bool:
    words = re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()
    low, high = np.quantile(values[np.isfinite(values)], [0.01, 0.99], method="nearest")
    for unit, (least, most) in _UNITS.items():
        if re.search(rf"(^|_)({unit})(_(id|no|nr|num|number|of_[a-z]+))?$", words):
            if (least, most) == _ANY:  # it must then hold for a long stretch of rows at a time
                return bool(20 * np.count_nonzero(np.diff(values)) < len(values))
            is_recent = least < 1000 or high - low < _MOST_YEARS
            return least <= low and high <= most and is_recent and not _RATE.search(words)
    return False


def _is_part_of_a_date(name: str, values: np.ndarray, sample: Reader) -> bool:
    """Whatever it is called. A constant could be anything, so it has to vary."""
    low, high = np.nanmin(values), np.nanmax(values)
    if not (1 <= low < high <= 366 or 1990 <= low < high <= 2100):
        return False
    for other in sample.columns:
        if other != name and sample.recall(holds_times, other):
            seconds = np.nan_to_num(sample.times(other)[:500], posinf=0)
            dates = pl.from_epoch(pl.Series(seconds).cast(pl.Int64), "s").dt
            if any((getattr(dates, part)() == values[:500]).mean() > 0.7 for part in _PARTS):
                return True
    return False
