"""Columns of times, which are scored by their date, hour, weekday and distance from another."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from outvote.table.column import Column, CountValues, Feature, Reader, Role, quoted
from outvote.table.kinds.category import Category
from outvote.table.kinds.number import (
    MOST,
    Duration,
    Number,
    common_words,
    count_decimals,
    has_clock,
    some_cells,
)
from outvote.table.kinds.unscored import FEW_ROWS
from outvote.table.kinds.written import Written
from outvote.table.numbers import STRAY, find_unit
from outvote.table.times import DAY, is_temporal, may_be_times, parse_times, utc_offsets

_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_HOURS = [f"{hour:02}:00" for hour in range(24)]
_MOST_INTERVALS = 6
_NEARLY_ALL = 0.99
_TIME_NAME = re.compile(r"time|date|epoch|(^|_)(ts|at)$", re.IGNORECASE)
_ZEROS = r" 00:00:00$|(?<=:\d\d):00$"
_CALENDAR = -62_135_596_800, 253_402_214_400  # the seconds that Python's dates can hold


@dataclass(frozen=True, eq=False)
class Date(Number):
    """Seconds since 1970, or since midnight."""

    noun = "date"

    def read(self, reader: Reader) -> np.ndarray:
        return self._without_words(reader.times(self.column), reader)

    def spell(self, value: float, exact: bool = False) -> str:
        moment = datetime(1970, 1, 1) + timedelta(seconds=float(np.clip(value, *_CALENDAR)))
        if 0 <= value <= DAY:
            return moment.time().isoformat("minutes")
        return moment.isoformat(" ", "minutes") if exact and value % DAY else str(moment.date())

    def phrase(self, value: float, cell: Any) -> str:
        if isinstance(cell, str) and np.isfinite(value) and not cell.strip().isdecimal():
            return f"{self.column} is {quoted(cell)}"
        if isinstance(cell, date | time):
            return f"{self.column} is {re.sub(_ZEROS, '', str(cell))}"
        return super().phrase(value, cell)

    def replacement(self, value: float) -> str | None:
        return self.spell(value, exact=value <= DAY)


@dataclass(frozen=True, eq=False)
class Interval(Duration):
    since: str = ""  # the column of the earlier time
    heeds_zones: bool = True  # so that a clock change between the two adds no hour

    def read(self, reader: Reader) -> np.ndarray:
        waits = _known(reader.times(self.column)) - _known(reader.times(self.since))
        if not self.heeds_zones:
            return waits
        later, earlier = (utc_offsets(reader.columns[name]) for name in (self.column, self.since))
        return waits - np.nan_to_num(later - earlier)

    def phrase(self, value: float, cell: Any) -> str:
        return super().phrase(value, cell) + f" after {self.since}" * bool(np.isfinite(value))

    def replacement(self, value: float) -> str | None:
        return None


@dataclass(frozen=True, eq=False)
class Cycle(Category):
    """A time's place in the day or the week. The last code stands for no time."""

    step: ClassVar[int]  # in seconds
    start: ClassVar[int]  # the place at which 1970 began

    @classmethod
    def of(cls, name: str, labels: list[str], times: np.ndarray) -> Self:
        counts = np.bincount(
            cls._places(times[np.isfinite(times)], len(labels)), minlength=len(labels) + 1
        )
        return cls(name, [*labels], labels, counts)

    @classmethod
    def _places(cls, times: np.ndarray, count: int) -> np.ndarray:
        known = np.isfinite(times)
        places = (np.where(known, times, 0) // cls.step + cls.start) % count
        return np.where(known, places, count).astype(int)

    def read(self, reader: Reader) -> np.ndarray:
        return self._places(reader.times(self.column), len(self.levels))

    def phrase(self, value: float, cell: Any) -> str:
        known = value < len(self.levels)
        return f"{self.column} is {self._when(int(value)) if known else 'blank'}"

    def replacement(self, value: float) -> str | None:
        return None

    def _when(self, code: int) -> str:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Hour(Cycle):
    step, start, noun = 3600, 0, "hour"

    def _when(self, code: int) -> str:
        return f"between {code:02}:00 and {code + 1:02}:00"


@dataclass(frozen=True, eq=False)
class Weekday(Cycle):
    step, start, noun = DAY, 3, "weekday"

    def _when(self, code: int) -> str:
        return f"on a {self.labels[code]}"


@dataclass(frozen=True, eq=False)
class ClockDigits(Date):
    """A time of day that is written as 905 or 2330."""

    def read(self, reader: Reader) -> np.ndarray:
        return _from_clock_digits(reader.numbers(self.column, ""))

    def replacement(self, value: float) -> str | None:
        return f"{value // 3600:.0f}{value % 3600 // 60:02.0f}"


@dataclass(frozen=True, eq=False)
class ClockHour(Hour):
    def read(self, reader: Reader) -> np.ndarray:
        return self._places(_from_clock_digits(reader.numbers(self.column, "")), len(self.levels))


@dataclass(frozen=True, eq=False)
class TimeColumn(Column):
    kind = "time"
    usual_why = "dates or times"

    @property
    def role(self) -> Role:
        return "time"

    @classmethod
    def recognise(cls, name: str, sample: Reader) -> Column | None:
        is_time = sample.recall(holds_times, name) or _holds_clock_digits(name, sample)
        return cls(name, cls.usual_why) if is_time else None

    @classmethod
    def features(
        cls, columns: Sequence[Self], sample: Reader, count_values: CountValues
    ) -> Sequence[Feature]:
        clocks = [each.name for each in columns if _holds_clock_digits(each.name, sample)]
        times = {each.name: sample.times(each.name) for each in columns if each.name not in clocks}
        dates = [
            Date(name, "", count_decimals(own), common_words(sample.columns[name], own))
            for name, own in times.items()
        ]
        cycles = [each for name, own in times.items() for each in _cycles(name, own)]
        for name in clocks:
            dates.append(ClockDigits(name, "", 0, []))
            cycles.append(ClockHour.of(name, _HOURS, dates[-1].read(sample)))
        return [*dates, *_intervals(times), *cycles, *map(Written, times)]


def _from_clock_digits(numbers: np.ndarray) -> np.ndarray:
    hours, minutes = np.divmod(numbers.clip(-1, 9999), 100)
    is_time = (numbers >= 0) & (numbers <= 2400) & (minutes < 60) & (minutes % 1 == 0)
    return np.where(is_time | np.isnan(numbers), 3600 * hours + 60 * minutes, STRAY)


def _holds_clock_digits(name: str, sample: Reader) -> bool:
    """No quantity with so many values stays clear of every 60 to 99."""
    column = sample.columns[name]
    if not (column.dtype.is_numeric() or column.dtype == pl.String) or has_clock(column):
        return False
    numbers = sample.numbers(name, "")
    times = _from_clock_digits(numbers[~np.isnan(numbers)][:2000])
    known = times[np.isfinite(times)]
    varied = len(np.unique(known % 3600)) >= 12 and len(np.unique(known // 3600)) >= 8
    return varied and len(known) >= max(_NEARLY_ALL * len(times), 2 * FEW_ROWS)


def holds_times(name: str, sample: Reader) -> bool:
    column = sample.columns[name]
    if not column.count():
        return False
    if is_temporal(column) or not (column.dtype.is_numeric() or column.dtype == pl.String):
        return is_temporal(column)

    def share_of_times() -> float:
        times = parse_times(some_cells(column), sample.spelling.date_order or "dmy")
        return np.isfinite(times).sum() / max((~np.isnan(times)).sum(), 1)

    values = sample.numbers(name, find_unit(column))
    numbers = values[np.isfinite(values)]
    if column.dtype.is_numeric() or len(numbers) >= MOST * (~np.isnan(values)).sum():
        likely = len(numbers) > 0 and (has_clock(column) or _may_count_time(name, numbers))
        return likely and share_of_times() >= _NEARLY_ALL
    cells = some_cells(column)
    return may_be_times(cells) and not _are_seasons(cells) and share_of_times() >= MOST


def _are_seasons(cells: pl.Series) -> bool:
    """Such as 2009-10 and 2010-11, which would pass for months."""
    first, second = cells.str.extract_groups(r"^\s*\d\d(\d\d)[-/](\d\d)\s*$").struct.unnest()
    follows = (first.cast(pl.Int32) + 1) % 100 == second.cast(pl.Int32)
    return first.drop_nulls().n_unique() > 1 and follows.sum() >= MOST * len(cells)


def _may_count_time(name: str, numbers: np.ndarray) -> bool:
    """Large amounts look like seconds since 1970, so those also need a name or an order."""
    middle = np.median(numbers)
    if 19e6 < middle < 21e6:
        return bool((numbers == numbers.round()).all() and len(numbers) >= 5)
    in_order = len(numbers) >= FEW_ROWS and (np.diff(numbers) >= 0).all()
    return bool(
        middle > 6e8 and (_TIME_NAME.search(name) or (in_order and np.ptp(numbers) < middle / 10))
    )


def _known(times: np.ndarray) -> np.ndarray:
    return np.where(times == STRAY, np.nan, times)


def _span(times: np.ndarray) -> float:
    """The length of the middle nine tenths."""
    known = times[np.isfinite(times)]
    return float(np.ptp(np.quantile(known, [0.05, 0.95]))) if len(known) else np.inf


def _intervals(times: dict[str, np.ndarray]) -> list[Interval]:
    """For each time, the distance from the earlier column that it follows closely, if any."""
    intervals, names = [], list(times)[: _MOST_INTERVALS + 1]
    for place, name in enumerate(names[1:], 1):
        gaps = {other: _known(times[name]) - _known(times[other]) for other in names[:place]}
        since = min(gaps, key=lambda other: _span(gaps[other]))
        if _span(gaps[since]) < 0.7 * min(_span(times[name]), _span(times[since])):
            intervals.append(Interval(name, "", count_decimals(gaps[since]), None, since))
    return intervals


def _cycles(name: str, times: np.ndarray) -> list[Cycle]:
    """The hour and the weekday, if the rows cover enough days to tell what is usual."""
    known, cycles = times[np.isfinite(times)], list[Cycle]()
    if (known % DAY).any() and (_span(known) >= DAY or (0 <= known.min() <= known.max() < DAY)):
        cycles.append(Hour.of(name, _HOURS, known))
    if len(known) and _span(known) >= 14 * DAY:
        cycles.append(Weekday.of(name, _WEEKDAYS, known))
    return cycles
